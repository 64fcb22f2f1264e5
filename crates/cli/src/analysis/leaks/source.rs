//! From the address of a leak to a line that its author can change.

use barebench_trace::{Decoded, Frame, Program};
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

/// How many instructions a listing shows before a leak, and how many after.
const BEFORE: usize = 3;
const AFTER: usize = 2;

pub(super) struct SourceMap<'a> {
    program: &'a Program,
    frames: RefCell<HashMap<u64, Rc<[Frame]>>>,
    /// Each function's decoded instructions, by the function's address.
    instructions: RefCell<HashMap<u64, Rc<[Decoded]>>>,
}

/// Whether a frame's code was written by the user or by the author of a dependency.
fn is_theirs(frame: &Frame) -> bool {
    frame.is_users() && !frame.is_harness()
}

fn has_line(frame: &Frame) -> bool {
    frame.line.as_ref().is_some_and(|(_, line)| *line > 0)
}

impl<'a> SourceMap<'a> {
    pub(super) fn new(program: &'a Program) -> Self {
        Self {
            program,
            frames: RefCell::default(),
            instructions: RefCell::default(),
        }
    }

    /// The functions that the debug information puts an instruction in, but for the harness and
    /// what is inlined from Rust's own library. The innermost comes first.
    pub(super) fn frames(&self, address: u64) -> Rc<[Frame]> {
        let find = || {
            self.program
                .main_frames(address)
                .into_iter()
                .filter(|frame| !frame.is_harness())
        };
        self.frames
            .borrow_mut()
            .entry(address)
            .or_insert_with(|| find().collect())
            .clone()
    }

    /// The innermost frame that the user can change, and the whole stack. So `==` on slices is
    /// blamed on its line, and `memcmp` shows above it.
    pub(super) fn blame(&self, addresses: &[u64]) -> (Frame, Vec<Frame>) {
        let stack: Vec<_> = addresses
            .iter()
            .flat_map(|&address| self.nearest_frames(address).to_vec())
            .collect();
        let culprit = stack
            .iter()
            .find(|frame| is_theirs(frame))
            .or(stack.first());
        let unknown = || Frame {
            function: "the body".into(),
            line: None,
        };
        (culprit.cloned().unwrap_or_else(unknown), stack)
    }

    /// The frames of an instruction, or of a neighbour if it has no line. The compiler gives no line,
    /// and perhaps no function, to a branch of its own making. Such a branch gets the frames of the
    /// nearest instruction that has a line and lies inside the same functions.
    fn nearest_frames(&self, address: u64) -> Rc<[Frame]> {
        let own = self.frames(address);
        if own
            .first()
            .is_some_and(|frame| has_line(frame) || frame.line.is_none())
        {
            return own;
        }
        let mut others: Vec<_> = self
            .instructions(address)
            .iter()
            .map(Decoded::address)
            .collect();
        others.sort_by_key(|other| other.abs_diff(address));
        let fits = |frames: &Rc<[Frame]>| {
            let outer = frames.iter().rev().map(|frame| &frame.function);
            let shared = own
                .iter()
                .rev()
                .zip(outer)
                .filter(|(own, function)| own.function == **function);
            frames
                .first()
                .is_some_and(|frame| is_theirs(frame) && has_line(frame))
                && shared.count() == own.len()
        };
        let nearest = others
            .into_iter()
            .map(|other| self.frames(other))
            .find(fits);
        nearest.unwrap_or(own)
    }

    fn instructions(&self, address: u64) -> Rc<[Decoded]> {
        let start = self.program.function_at(address).unwrap_or_default().start;
        self.instructions
            .borrow_mut()
            .entry(start)
            .or_insert_with(|| self.program.instructions_around(address).collect())
            .clone()
    }

    /// An instruction among its neighbours, or alone if constants in the code hide those.
    pub(super) fn listing(&self, address: u64) -> Vec<Decoded> {
        let all = self.instructions(address);
        match all.binary_search_by_key(&address, Decoded::address) {
            Ok(place) => {
                all[place.saturating_sub(BEFORE)..all.len().min(place + 1 + AFTER)].to_vec()
            }
            Err(_) => self
                .program
                .instruction_at(address)
                .into_iter()
                .collect::<Vec<_>>(),
        }
    }
}
