//! The windows between two instructions.
//!
//! A window has the work of one strand. A span that begins in one strand and ends in another is noticed and
//! given up, to be followed in a trace that has all of a core in one strand.

use super::roster::{Case, Roster};
use crate::Step;
use crate::analysis::{Analysis, Role, Window};
use std::ops::Range;

/// A span that has never ended in its own strand is taken to cross once others have come to its end this
/// often.
const MOST_STRAY_ENDS: u64 = 256;

struct SpanWindow {
    window: Window,
    /// The level in which the span began. `frames` is how many frames that level had then.
    level: u32,
    frames: usize,
    /// The function in which the span began has returned.
    has_left: bool,
    /// Another strand has come to the span's end meanwhile.
    was_overtaken: bool,
}

/// What has become of one stretch.
#[derive(Clone, Copy, Default)]
struct History {
    /// How often a strand came to the span's end without having begun the span.
    stray_ends: u64,
    /// A handler has begun the span and returned.
    was_abandoned: bool,
    crosses: bool,
    /// The end at which its last pass closed, if a jump led there and no pass has begun since.
    end_jumped_to: Option<u64>,
}

pub(super) struct Spans {
    open: Vec<SpanWindow>,
    /// The history of each stretch, by the stretch's number.
    histories: Vec<History>,
    /// A strand is all that a core runs, so no span is given up.
    are_by_core: bool,
    /// The addresses of the step before the present one.
    pub(super) previous: Range<u64>,
}

impl Spans {
    pub(super) fn new(stretches: usize, are_by_core: bool) -> Self {
        Self {
            open: Vec::new(),
            histories: vec![History::default(); stretches],
            are_by_core,
            previous: 0..0,
        }
    }

    fn find(&self, stretch: usize, strand: u32, roster: &Roster<impl Analysis>) -> Option<usize> {
        self.open.iter().rposition(|open| {
            open.window.strand == strand && roster.stretch_of(open.window) == stretch
        })
    }

    pub(super) fn begin(
        &mut self,
        stretch: usize,
        step: &Step<'_>,
        roster: &mut Roster<impl Analysis>,
    ) {
        self.histories[stretch].end_jumped_to = None;
        while let Some(place) = self.find(stretch, step.strand, roster) {
            let open = &self.open[place];
            if open.was_overtaken {
                return self.give_up(stretch, roster);
            } else if open.has_left {
                roster.abandon(self.open.remove(place).window);
            } else if open.level == step.level && step.frames > open.frames {
                // Each level of a recursion has a pass of its own.
                break;
            } else {
                // A loop may start where the span does.
                return;
            }
        }
        let window = roster.open(stretch, Case::at(step), step, false);
        self.open.extend(window.map(|window| SpanWindow {
            window,
            level: step.level,
            frames: step.frames,
            has_left: false,
            was_overtaken: false,
        }));
    }

    /// The calls of a level that had at least so many frames below them have returned.
    #[inline]
    pub(super) fn note_return(&mut self, level: u32, frames: usize) {
        for open in self
            .open
            .iter_mut()
            .rev()
            .filter(|open| open.level == level)
        {
            if open.frames < frames {
                break;
            }
            open.has_left = true;
        }
    }

    pub(super) fn end(
        &mut self,
        stretch: usize,
        step: &Step<'_>,
        roster: &mut Roster<impl Analysis>,
    ) {
        let address = step.block.start;
        while let Some(place) = self.find(stretch, step.strand, roster) {
            let open = self.open.remove(place);
            // An inner level of a recursion has returned early, and this is the end of an outer one.
            if open.has_left && self.find(stretch, step.strand, roster).is_some() {
                roster.abandon(open.window);
                continue;
            }
            self.histories[stretch].end_jumped_to =
                (self.previous.end != address).then_some(address);
            roster.analysis.arrive(open.window, step);
            return roster.close(open.window, Role::Call);
        }
        // A mark that is the last thing in a conditional block has the address of what follows the block.
        if let Some(earlier) = self.histories[stretch].end_jumped_to.take() {
            roster.rows[stretch].may_end_early |=
                earlier != address && earlier != self.previous.start;
        }
        let mut is_awaited = false;
        for open in self
            .open
            .iter_mut()
            .filter(|open| roster.stretch_of(open.window) == stretch)
        {
            open.was_overtaken = true;
            is_awaited = true;
        }
        let history = &mut self.histories[stretch];
        history.stray_ends += 1;
        if history.was_abandoned
            || (is_awaited && roster.ended[stretch] == 0 && history.stray_ends >= MOST_STRAY_ENDS)
        {
            self.give_up(stretch, roster);
        }
    }

    /// Closes the windows of a strand that has ended, or with `None` all. `has_returned` says that the strand
    /// is a handler's, which has returned.
    pub(super) fn close(
        &mut self,
        strand: Option<u32>,
        role: Role,
        has_returned: bool,
        roster: &mut Roster<impl Analysis>,
    ) {
        let is_over =
            |open: &mut SpanWindow| strand.is_none_or(|strand| open.window.strand == strand);
        for open in self.open.extract_if(.., is_over).collect::<Vec<_>>() {
            let stretch = roster.stretch_of(open.window);
            roster.close(open.window, role);
            let history = &mut self.histories[stretch];
            history.was_abandoned |= has_returned;
            // The block before an interrupt is shown after it, so an end can seem to come before its
            // beginning.
            let ends_only_elsewhere = history.stray_ends > 0 && roster.ended[stretch] == 0;
            if ends_only_elsewhere || (has_returned && open.was_overtaken) {
                self.give_up(stretch, roster);
            }
        }
    }

    fn give_up(&mut self, stretch: usize, roster: &mut Roster<impl Analysis>) {
        if !self.are_by_core {
            self.histories[stretch].crosses = true;
            roster.retire(stretch);
        }
    }

    /// The numbers of the stretches that were given up.
    pub(super) fn crossing(&self) -> Vec<usize> {
        (0..self.histories.len())
            .filter(|&stretch| self.histories[stretch].crosses)
            .collect()
    }
}
