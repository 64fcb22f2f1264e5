//! Numbers the windows on some stretches, counts them, and tells an analysis of each.

use crate::analysis::{Analysis, Role, Window};
use crate::{Owner, Step};
use barebench_timing::EffectKind;
use rustc_hash::FxHashMap;

/// The cases of all stretches together. Windows of any further case go to their stretch's own row.
pub const MOST_CASES: usize = 256;

/// What sets some windows apart from the others of their stretch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Case {
    /// A register had this value as the windows opened.
    Value(u64),
    /// The windows are all the work of one thread or handler, which first ran at this address.
    Owner(Owner, u64),
}

impl Case {
    /// The case of a window that opens at this step, if the trace has a register's value there.
    pub(super) fn at(step: &Step<'_>) -> Option<Self> {
        let effect = step
            .effects
            .iter()
            .find(|effect| effect.place == 0 && effect.kind == EffectKind::Register)?;
        Some(Self::Value(effect.value))
    }
}

/// The windows that an analysis sees as one subject.
#[derive(Clone, Debug, Default)]
pub struct Row {
    /// The number of the windows' stretch.
    pub stretch: usize,
    /// What sets the windows apart. `None` for the stretch's own row, which has the stretch's number.
    pub case: Option<Case>,
    /// How many windows have opened.
    pub windows: usize,
    /// Some windows were of calls that were inlined, wholly or in part, and so may have more instructions
    /// than could be told from their callers'.
    pub is_partial: bool,
    /// In a span's own row: the passes whose function returned, and that did not end before the next began.
    pub abandoned: usize,
    /// In a span's own row: a pass jumped to one of its ends, and later came to another.
    pub may_end_early: bool,
}

pub(super) struct Roster<A> {
    pub(super) analysis: A,
    most_calls: usize,
    /// How many windows of each stretch have closed.
    pub(super) ended: Vec<usize>,
    /// The stretches that have had fewer than `most_calls`.
    pub(super) wanting: usize,
    pub(super) rows: Vec<Row>,
    cases: FxHashMap<(usize, Case), usize>,
    pub(super) has_too_many_cases: bool,
    /// The level in which the window of each slot opened.
    levels_of_slots: Vec<u32>,
    free_slots: Vec<usize>,
    /// How many windows are open and not paused, by their stretch and level. There are several in a recursion.
    running: FxHashMap<(usize, u32), usize>,
    /// A window has opened or closed since this was last cleared.
    pub(super) has_news: bool,
}

impl<A: Analysis> Roster<A> {
    pub(super) fn new(stretches: usize, most_calls: usize, analysis: A) -> Self {
        Self {
            analysis,
            most_calls,
            ended: vec![0; stretches],
            wanting: stretches,
            rows: (0..stretches)
                .map(|stretch| Row {
                    stretch,
                    ..Row::default()
                })
                .collect(),
            cases: FxHashMap::default(),
            has_too_many_cases: false,
            levels_of_slots: Vec::new(),
            free_slots: Vec::new(),
            running: FxHashMap::default(),
            has_news: false,
        }
    }

    /// Whether each stretch has had either all its windows or none.
    pub(super) fn awaits_first_windows(&self) -> bool {
        self.rows
            .iter()
            .all(|row| row.windows == 0 || self.ended[row.stretch] >= self.most_calls)
    }

    pub(super) fn stretch_of(&self, window: Window) -> usize {
        self.rows[window.subject].stretch
    }

    /// Opens a window whose first step this is. `None` if the stretch has had enough calls.
    pub(super) fn open(
        &mut self,
        stretch: usize,
        case: Option<Case>,
        step: &Step<'_>,
        is_partial: bool,
    ) -> Option<Window> {
        if self.ended[stretch] >= self.most_calls {
            return None;
        }
        let subject = case
            .and_then(|case| self.row_of(stretch, case))
            .unwrap_or(stretch);
        let slot = self.free_slots.pop().unwrap_or_else(|| {
            self.levels_of_slots.push(0);
            self.levels_of_slots.len() - 1
        });
        self.levels_of_slots[slot] = step.level;
        let window = Window {
            role: Role::Call,
            subject,
            slot,
            strand: step.strand,
        };
        self.analysis.open(window);
        *self.running_with(window) += 1;
        self.rows[subject].windows += 1;
        self.rows[subject].is_partial |= is_partial;
        self.has_news = true;
        Some(window)
    }

    fn row_of(&mut self, stretch: usize, case: Case) -> Option<usize> {
        if let Some(&row) = self.cases.get(&(stretch, case)) {
            return Some(row);
        }
        if self.cases.len() == MOST_CASES {
            self.has_too_many_cases = true;
            return None;
        }
        self.cases.insert((stretch, case), self.rows.len());
        self.rows.push(Row {
            stretch,
            case: Some(case),
            ..Row::default()
        });
        Some(self.rows.len() - 1)
    }

    /// The count of the running windows that have the stretch and the level of this one.
    fn running_with(&mut self, window: Window) -> &mut usize {
        let key = (self.stretch_of(window), self.levels_of_slots[window.slot]);
        self.running.entry(key).or_default()
    }

    pub(super) fn pause(&mut self, window: Window) {
        *self.running_with(window) -= 1;
        self.analysis.set_running(window, false);
    }

    pub(super) fn resume(&mut self, window: Window) {
        *self.running_with(window) += 1;
        self.analysis.set_running(window, true);
    }

    /// Closes a window that is not paused.
    pub(super) fn close(&mut self, mut window: Window, role: Role) {
        let running = self.running_with(window);
        *running -= 1;
        let outer_calls = *running;
        let ended = &mut self.ended[self.rows[window.subject].stretch];
        window.role = if *ended >= self.most_calls {
            Role::Surplus
        } else if role == Role::Call && *ended + outer_calls >= self.most_calls {
            // The outer calls of a recursion began first, cost most and return last, so the room is kept for them.
            self.rows[window.subject].windows -= 1;
            Role::Surplus
        } else {
            role
        };
        if window.role == Role::Call {
            *ended += 1;
            self.wanting -= usize::from(*ended == self.most_calls);
        }
        self.analysis.close(window);
        self.free_slots.push(window.slot);
        self.has_news = true;
    }

    /// Closes a window as if it had never opened.
    pub(super) fn abandon(&mut self, window: Window) {
        let stretch = self.stretch_of(window);
        self.rows[stretch].abandoned += 1;
        self.rows[window.subject].windows -= 1;
        self.close(window, Role::Surplus);
    }

    /// No more windows of this stretch are wanted.
    pub(super) fn retire(&mut self, stretch: usize) {
        let ended = std::mem::replace(&mut self.ended[stretch], self.most_calls);
        self.wanting -= usize::from(ended < self.most_calls);
    }
}
