//! From steps and windows to figures. An analysis is pure: it knows nothing of where they come from.

mod any_model;
pub(crate) mod caches;
pub(crate) mod costs;
pub(crate) mod footprint;
pub(crate) mod gaps;
pub(crate) mod inspection;
pub(crate) mod layout;
pub(crate) mod leaks;
mod misses;
pub(crate) mod profile;
pub(crate) mod room;
pub(crate) mod survey;
pub(crate) mod timeline;
mod waits;

use crate::{Contexts, Error, Step};
use barebench_timing::Passage;

/// What a window holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The empty body, which gives the overhead.
    Empty,
    /// A benchmark's first call, which finds the caches cold and nothing set up.
    First,
    /// Any other call that is measured. For the leak check, one with a secret of its own.
    Call,
    /// The call with which the leak check compares the others.
    Reference,
    /// A call with the reference's secret, which shows whether the body repeats itself.
    Control,
    /// Given only as a window closes: its code was still running when the trace ended, or never got to its
    /// end.
    Unended,
    /// Only as a window closes: its thread was waiting for others when the trace ended.
    Waiting,
    /// Only as a window closes: there have been enough calls without it.
    Surplus,
}

/// One call, or one pass through a span. Windows may lie inside each other, and overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    /// What the window holds.
    pub role: Role,
    /// The number of the benchmark, function or span that the window measures.
    pub(crate) subject: usize,
    /// A small number that no other open window has.
    pub(crate) slot: usize,
    /// The thread or interrupt whose steps belong to the window.
    pub(crate) strand: u32,
}

impl Window {
    /// A window that no other overlaps, and whose steps are all its own.
    pub(crate) fn alone(role: Role) -> Self {
        Self {
            role,
            subject: 0,
            slot: 0,
            strand: 0,
        }
    }
}

/// Works out figures. It is given `open`, any steps, and `close` for each window, and then `finish`.
/// After that it may be used again, for the next benchmark.
pub trait Analysis {
    /// What the analysis finds.
    type Outcome;

    /// The chains of calls to start from. By default none are kept.
    fn contexts(&self) -> Contexts {
        Contexts::new(false)
    }

    /// Code has run that the analysis is not shown.
    fn skip(&mut self) {}

    /// Opens a window, which starts with the next step of its strand.
    fn open(&mut self, window: Window);

    /// A block has run, inside windows or not.
    fn step(&mut self, step: &Step<'_>);

    /// The strand of the last step enters or leaves a handler.
    fn pass(&mut self, _passage: Passage) {}

    /// The core sleeps for so many cycles, after the next step.
    fn sleep(&mut self, _cycles: u64) {}

    /// A span has come to the step at which it ends, which is no part of it.
    fn arrive(&mut self, _window: Window, _end: &Step<'_>) {}

    /// The stack that the function of the last step has gone over to is another thread's.
    fn switch_stacks(&mut self) {}

    /// No step of this strand will come, until its number is used for another.
    fn forget(&mut self, _strand: u32) {}

    /// Says whether the steps that follow belong to an open window. They do not where a caller's code lies
    /// among that of an inlined function. A window is running as it opens and closes.
    fn set_running(&mut self, _window: Window, _is_running: bool) {}

    /// The window has had its last step.
    fn close(&mut self, window: Window);

    /// Whether the analysis wants no more windows, which ends the boot.
    fn is_done(&self) -> bool {
        false
    }

    /// Gives what was found since it was made or last finished.
    fn finish(&mut self, contexts: &Contexts) -> Result<Self::Outcome, Error>;
}

/// A figure for each window of one benchmark or function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ByCall<T> {
    /// The figure of the empty body.
    pub empty: Option<T>,
    /// The figure of a benchmark's first call.
    pub first: Option<T>,
    /// The figures of the other calls, in the order in which they ended.
    pub calls: Vec<T>,
}

impl<T> ByCall<T> {
    pub(crate) fn add(&mut self, role: Role, figure: T) {
        match role {
            Role::Empty => self.empty = Some(figure),
            Role::First => self.first = Some(figure),
            Role::Call | Role::Reference | Role::Control => self.calls.push(figure),
            Role::Unended | Role::Waiting | Role::Surplus => {}
        }
    }

    /// One part of each figure.
    pub fn map<U>(&self, part: impl Fn(&T) -> U) -> ByCall<U> {
        ByCall {
            empty: self.empty.as_ref().map(&part),
            first: self.first.as_ref().map(&part),
            calls: self.calls.iter().map(&part).collect(),
        }
    }
}

/// An item of a list, which grows to have it.
fn slot<T: Default>(list: &mut Vec<T>, index: usize) -> &mut T {
    if list.len() <= index {
        list.resize_with(index + 1, T::default);
    }
    &mut list[index]
}
