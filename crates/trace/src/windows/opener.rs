//! Opens a window on each pass through some stretches of code, and closes it at that pass's end.

use super::inlined::InlinedCalls;
use super::roster::{Case, Roster};
use super::spans::Spans;
use super::whole::Whole;
use super::{Choices, Pieces, Stretch};
use crate::analysis::{Analysis, Role, Window};
use crate::code::{Code, PerBlock};
use crate::flow::{End, Follower, Step};
use barebench_timing::{Effect, EffectKind, Passage};

/// A chain of tail calls can go on for ever. Past so many open calls, further turns count as a loop.
const MOST_TAIL_CALLS: usize = 4096;

/// A call that has not returned.
struct CallWindow {
    window: Window,
    /// The address at which the call began.
    entry: u64,
    stretch: usize,
    /// How many frames the level had when the call began.
    frames: usize,
    /// How many frames the level had when the call went on in a part that the compiler split off.
    frames_of_part: Option<usize>,
}

/// The open windows of one level.
#[derive(Default)]
struct LevelWindows {
    /// The calls that have not returned. The innermost comes last.
    calls: Vec<CallWindow>,
    inlined: InlinedCalls,
}

impl LevelWindows {
    /// Opens a window if a call of a function starts at a step.
    fn reach_function(
        &mut self,
        subject: usize,
        pieces: &Pieces,
        code: &Code,
        step: &Step<'_>,
        roster: &mut Roster<impl Analysis>,
    ) {
        let is_part = pieces.parts.contains(&step.block.linked_start());
        if !is_part && !pieces.entries.contains(&step.block.linked_start()) {
            return;
        }
        if is_part && self.inlined.leads_to(subject, step) {
            return;
        }
        let is_after_a_label = |address| {
            (code.functions.containing(address)).is_some_and(|function| function.is_label)
        };
        let is_from_elsewhere = || step.called_from.is_some_and(|jump| !is_after_a_label(jump));
        let has_room = self.calls.len() < MOST_TAIL_CALLS;
        // Only a call in the same frame or in the caller's can be this one.
        let near = self
            .calls
            .iter_mut()
            .rev()
            .take_while(|call| call.frames + 1 >= step.frames);
        for call in near.filter(|call| call.stretch == subject) {
            if is_part && *call.frames_of_part.get_or_insert(step.frames) == step.frames {
                return;
            }
            // A jump back to the start is a loop, unless another function makes it. A bare label shows no other function.
            if call.frames >= step.frames {
                if call.entry == step.block.linked_start() && has_room && is_from_elsewhere() {
                    break;
                }
                return;
            }
        }
        self.calls.extend(
            roster
                .open(subject, Case::at(step), step, is_part)
                .map(|window| CallWindow {
                    window,
                    entry: step.block.linked_start(),
                    stretch: subject,
                    frames: step.frames,
                    frames_of_part: is_part.then_some(step.frames),
                }),
        );
    }
}

pub(super) struct Opener<A> {
    pub(super) roster: Roster<A>,
    stretches: Vec<Stretch>,
    /// Whether any stretch [marks](Stretch::marks) a block.
    is_marked: PerBlock<bool>,
    has_copies: bool,
    /// The open windows of each level, by the level's number.
    levels: Vec<LevelWindows>,
    spans: Spans,
    whole: Option<Whole>,
    is_by_core: bool,
}

impl<A: Analysis> Opener<A> {
    pub(super) fn new(choices: Choices, analysis: A) -> Self {
        let Choices {
            stretches,
            most_calls,
            is_by_core,
            ..
        } = choices;
        let whole = stretches
            .iter()
            .enumerate()
            .find_map(|(number, stretch)| match *stretch {
                Stretch::Whole {
                    most_instructions,
                    is_split,
                } => Some(Whole::new(number, most_instructions, is_split)),
                _ => None,
            });
        let has_copies = |stretch: &Stretch| matches!(stretch, Stretch::Function(pieces) if !pieces.inlined.is_empty());
        Self {
            roster: Roster::new(stretches.len(), most_calls, analysis),
            has_copies: stretches.iter().any(has_copies),
            spans: Spans::new(stretches.len(), is_by_core),
            whole,
            is_by_core,
            stretches,
            is_marked: PerBlock::default(),
            levels: Vec::new(),
        }
    }

    pub(super) fn cuts(&self) -> Vec<u64> {
        self.stretches.iter().flat_map(Stretch::cuts).collect()
    }

    /// Closes the windows that are left once every level has ended. Gives the spans that were given up.
    pub(super) fn finish(&mut self) -> Vec<usize> {
        self.spans
            .close(None, Role::Unended, false, &mut self.roster);
        if let Some(whole) = &mut self.whole {
            whole.close(&mut self.roster);
        }
        self.spans.crossing()
    }

    /// Takes a step of a block that has no cut inside it.
    #[inline(always)]
    fn take(&mut self, code: &Code, step: &Step<'_>) {
        let marks = |stretch: &Stretch| stretch.marks(step.block.linked_start());
        let is_marked = *self
            .is_marked
            .get(step.block, || self.stretches.iter().any(marks));
        let may_leave_a_copy = || {
            self.levels
                .get(step.level as usize)
                .is_some_and(|open| open.inlined.is_in_a_copy())
        };
        if (is_marked || (self.has_copies && may_leave_a_copy())) && !step.is_retry {
            self.reach(code, step, is_marked);
        }
        if let Some(whole) = &mut self.whole {
            whole.reach(step, &mut self.roster);
        }
        self.roster.analysis.step(step);
        self.spans.previous = step.block.start..step.block.end;
    }

    #[inline(never)]
    fn take_in_pieces(&mut self, code: &Code, whole: &Step<'_>) {
        let mut first = 0;
        for &piece in &whole.block.pieces {
            let block = &code[piece];
            let places = first..first + block.instructions.len() as u16;
            let own = whole
                .effects
                .iter()
                .filter(|effect| places.contains(&effect.place));
            let own = own.map(|&effect| Effect {
                place: effect.place - first,
                ..effect
            });
            // The trace has the stack pointer only where that changes, and a span needs it at both of its
            // ends.
            let stack_pointer = whole
                .effects
                .iter()
                .rfind(|effect| effect.kind == EffectKind::StackPointer && effect.place <= first)
                .map(|&effect| Effect { place: 0, ..effect });
            let effects: Vec<_> = stack_pointer.into_iter().chain(own).collect();
            self.take(
                code,
                &Step {
                    block,
                    effects: &effects,
                    next: if block.end == whole.block.end {
                        whole.next
                    } else {
                        Some(block.end)
                    },
                    called_from: whole.called_from.filter(|_| first == 0),
                    is_retry: whole.is_retry && first == 0,
                    ..*whole
                },
            );
            first = places.end;
        }
    }

    /// Closes the spans that end at a step, and opens the windows that start there.
    #[inline(never)]
    fn reach(&mut self, code: &Code, step: &Step<'_>, is_marked: bool) {
        let (address, level) = (step.block.linked_start(), step.level as usize);
        if self.levels.len() <= level {
            self.levels.resize_with(level + 1, LevelWindows::default);
        }
        let (open, roster) = (&mut self.levels[level], &mut self.roster);
        let stretches = if is_marked {
            self.stretches.as_slice()
        } else {
            &[]
        };
        let mut copies = Vec::new();
        for (subject, stretch) in stretches.iter().enumerate() {
            if let Stretch::Function(pieces) = stretch {
                let own = pieces
                    .inlined
                    .iter()
                    .enumerate()
                    .filter(|(_, copy)| copy.holds(address));
                copies.extend(own.map(|(place, copy)| ((subject, place), copy)));
            }
        }
        open.inlined.reach(step, &copies, roster);
        for (subject, stretch) in stretches.iter().enumerate() {
            match stretch {
                Stretch::Function(pieces) => {
                    open.reach_function(subject, pieces, code, step, roster)
                }
                Stretch::Between { from, to } => {
                    if to.contains(&address) {
                        self.spans.end(subject, step, roster);
                    }
                    if from.contains(&address) {
                        self.spans.begin(subject, step, roster);
                    }
                }
                Stretch::Whole { .. } => {}
            }
        }
    }
}

impl<A: Analysis> Follower for Opener<A> {
    #[inline(always)]
    fn step(&mut self, code: &Code, step: &Step<'_>) {
        if step.block.pieces.is_empty() {
            self.take(code, step);
        } else {
            self.take_in_pieces(code, step);
        }
    }

    fn pass(&mut self, passage: Passage) {
        self.roster.analysis.pass(passage);
    }

    fn switched_stacks(&mut self) {
        self.roster.analysis.switch_stacks();
    }

    #[inline]
    fn returned(&mut self, level: u32, frames: usize) {
        self.spans.note_return(level, frames);
        let Some(open) = self.levels.get_mut(level as usize) else {
            return;
        };
        open.inlined
            .close_from(frames, Role::Call, &mut self.roster);
        while let Some(call) = open.calls.pop_if(|call| call.frames >= frames) {
            self.roster.close(call.window, Role::Call);
        }
    }

    fn ended(&mut self, level: u32, end: End) {
        let mut open = self
            .levels
            .get_mut(level as usize)
            .map(std::mem::take)
            .unwrap_or_default();
        let (of_calls, of_spans) = match end {
            End::Returned => (Role::Call, Role::Unended),
            End::Running => (Role::Unended, Role::Unended),
            End::Waiting => (Role::Waiting, Role::Waiting),
        };
        open.inlined.close_from(0, of_calls, &mut self.roster);
        for call in open.calls.into_iter().rev() {
            self.roster.close(call.window, of_calls);
        }
        self.spans.note_return(level, 0);
        if !self.is_by_core {
            self.spans.close(
                Some(level),
                of_spans,
                end == End::Returned,
                &mut self.roster,
            );
            self.roster.analysis.forget(level);
        }
    }
}
