//! The windows on the inlined copies of functions, in one level of a thread.
//!
//! A copy has no call and no return, and its caller's instructions may lie among its own. So its window
//! runs only on its own instructions and on what those call. It closes when the copy is entered again,
//! or when its host returns.

use super::roster::Roster;
use crate::analysis::{Analysis, Role, Window};
use crate::{InlinedCopy, Step};

/// A copy, by the number of its subject and its place among that subject's.
pub(super) type CopyId = (usize, usize);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Control {
    Copy,
    Host,
    /// The copy has ended by jumping to another function, which returns in its host's place.
    TailCall,
}

struct InlinedWindow {
    window: Window,
    copy: CopyId,
    /// How many frames the level had in the copy's host.
    frames: usize,
    control: Control,
    /// The call has come to the copy's entry. Some instructions may have been moved before the entry.
    has_entered: bool,
}

/// The open windows on inlined copies. The innermost comes last.
#[derive(Default)]
pub(super) struct InlinedCalls(Vec<InlinedWindow>);

impl InlinedCalls {
    /// Whether the next step may take control out of a copy.
    #[inline(always)]
    pub(super) fn is_in_a_copy(&self) -> bool {
        self.0.iter().any(|open| open.control == Control::Copy)
    }

    /// Whether a part of a subject that starts at this step goes on with a call that a copy has begun.
    pub(super) fn leads_to(&self, subject: usize, step: &Step<'_>) -> bool {
        self.0
            .iter()
            .filter(|open| open.copy.0 == subject)
            .any(|open| match open.control {
                Control::Copy => open.frames + 1 == step.frames,
                Control::TailCall => open.frames == step.frames,
                Control::Host => false,
            })
    }

    /// Pauses, resumes and opens windows for a step. `copies` are the copies that hold the step's block.
    pub(super) fn reach(
        &mut self,
        step: &Step<'_>,
        copies: &[(CopyId, &InlinedCopy)],
        roster: &mut Roster<impl Analysis>,
    ) {
        let is_left = |open: &&mut InlinedWindow| {
            open.frames == step.frames
                && open.control == Control::Copy
                && copies.iter().all(|(id, _)| *id != open.copy)
        };
        for open in self.0.iter_mut().filter(is_left) {
            if step.block.start == step.block.first_function {
                open.control = Control::TailCall;
            } else {
                open.control = Control::Host;
                roster.pause(open.window);
            }
        }
        for &(id, copy) in copies {
            self.enter(step, id, step.block.linked_start() == copy.entry, roster);
        }
    }

    fn enter(
        &mut self,
        step: &Step<'_>,
        copy: CopyId,
        is_entry: bool,
        roster: &mut Roster<impl Analysis>,
    ) {
        if let Some(place) = self
            .0
            .iter()
            .position(|open| open.copy == copy && open.frames == step.frames)
        {
            let open = &mut self.0[place];
            let was_in_the_host =
                std::mem::replace(&mut open.control, Control::Copy) == Control::Host;
            if was_in_the_host {
                roster.resume(open.window);
            }
            // A jump to the entry from inside the copy is a loop of its own.
            if !(is_entry && was_in_the_host && open.has_entered) {
                open.has_entered |= is_entry;
                return;
            }
            roster.close(self.0.remove(place).window, Role::Call);
        }
        self.0.extend(
            roster
                .open(copy.0, None, step, true)
                .map(|window| InlinedWindow {
                    window,
                    copy,
                    frames: step.frames,
                    control: Control::Copy,
                    has_entered: is_entry,
                }),
        );
    }

    /// Closes the windows whose hosts had at least this many frames. Those that are running get `role`.
    #[inline]
    pub(super) fn close_from(
        &mut self,
        frames: usize,
        role: Role,
        roster: &mut Roster<impl Analysis>,
    ) {
        while let Some(open) = self.0.pop_if(|open| open.frames >= frames) {
            if open.control == Control::Host {
                roster.resume(open.window);
                roster.close(open.window, Role::Call);
            } else {
                roster.close(open.window, role);
            }
        }
    }
}
