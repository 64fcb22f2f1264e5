//! Tells an exception, and a return from one, from the way that code takes by itself.

use super::level::LevelOrigin;
use super::threads::Thread;
use crate::code::{Block, Code};
use crate::isa::Kind;
use crate::protocol::{FpuFrame, Raised};
use crate::settings::Family;

/// What the plugin has said of how a block was reached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Signs {
    /// The exception of a Cortex-M in whose handler the block runs, or 0.
    pub(crate) handler: u16,
    /// What became of the FPU's registers, if a handler starts at the block.
    pub(crate) fpu: FpuFrame,
    /// Why the exception was raised, if the block is a vector.
    pub(crate) vector: Option<Raised>,
    /// The stack pointer, if the block before it may have gone over to another stack.
    pub(crate) stack: Option<u64>,
}

/// What has happened between two blocks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Event {
    /// The first block has led to the second by itself.
    None,
    Entry(LevelOrigin),
    /// A handler has ended, and another has started at once.
    TailChain(LevelOrigin),
    /// This many handlers have ended.
    Return(usize),
    /// A handler has ended that began before the trace did.
    ReturnFromUnseen,
}

/// What has happened between `from`, the last block of the thread's top level, and `to`.
pub(super) fn between(
    code: &Code,
    thread: &Thread,
    from: &Block,
    to: &Block,
    signs: &Signs,
    is_late: bool,
) -> Event {
    match code.functions.family() {
        Family::CortexM if signs.handler != 0 || thread.top.exception != 0 => {
            by_number(thread, from, to, signs.handler)
        }
        _ if is_late
            && thread.below.is_empty()
            && signs.vector.is_none()
            && leaves_a_handler(from, to) =>
        {
            Event::ReturnFromUnseen
        }
        family => by_address(code, family, thread, from, to, signs.vector),
    }
}

/// Whether an instruction that can end a handler has stayed in its function. s390x and x86 also use such
/// instructions to jump within a function, and Arm's have conditions.
fn stays(from: &Block, to: &Block) -> bool {
    from.shares_function_with(to) && (to.first_function != 0 || to.start == from.end)
}

fn leaves_a_handler(from: &Block, to: &Block) -> bool {
    from.exit().kind == Kind::ExceptionReturn && !stays(from, to)
}

/// Finds the event on a Cortex-M, which tells the number of the exception that it is handling.
fn by_number(thread: &Thread, from: &Block, to: &Block, number: u16) -> Event {
    const NON_MASKABLE: u16 = 2;
    const PENDSV: u16 = 14;
    let top = &thread.top;
    let origin = if number == NON_MASKABLE || number >= PENDSV {
        LevelOrigin::Interrupt
    } else {
        LevelOrigin::Raised
    };
    let (exit, is_taken) = (from.exit(), !top.skipped_its_last(from));
    if number == top.exception {
        // The number does not change where a handler is taken again as it ends.
        let is_indirect = matches!(exit.kind, Kind::Return | Kind::Jump) && exit.target.is_none();
        let is_again = is_indirect && is_taken && to.start == top.entry;
        return if is_again {
            Event::TailChain(origin)
        } else {
            Event::None
        };
    }
    if let Some(place) = thread
        .below
        .iter()
        .rposition(|level| level.exception == number)
    {
        return Event::Return(thread.below.len() - place);
    }
    if number == 0 {
        return Event::Return(0);
    }
    let has_ended =
        top.exception != 0 && exit.kind == Kind::Return && is_taken && top.frames.is_empty();
    if has_ended {
        Event::TailChain(origin)
    } else {
        Event::Entry(origin)
    }
}

/// Finds the event from addresses alone. An exception shows as a vector, or as a jump to where the last
/// instruction does not lead.
fn by_address(
    code: &Code,
    family: Family,
    thread: &Thread,
    from: &Block,
    to: &Block,
    vector: Option<Raised>,
) -> Event {
    let (top, kind) = (&thread.top, from.exit().kind);
    let origin = match (vector, kind) {
        // x86's `int` can go through the gate of any interrupt.
        (_, Kind::Trap) if family == Family::X86_64 => LevelOrigin::Raised,
        (Some(Raised::ByInterrupt), _) => LevelOrigin::Interrupt,
        (Some(Raised::ByCode), _) | (_, Kind::Trap | Kind::Unknown) => LevelOrigin::Raised,
        _ => LevelOrigin::Interrupt,
    };
    let returns = match family {
        Family::CortexM => kind == Kind::Return && top.frames.is_empty() && to.start != from.end,
        _ => kind == Kind::ExceptionReturn,
    };
    if let Some(below) = thread.below.last().filter(|_| returns) {
        return match vector {
            _ if below.expects(code, to.start) => Event::Return(1),
            Some(_) => Event::TailChain(origin),
            None if stays(from, to) => Event::None,
            None => Event::Return(1),
        };
    }
    let is_exception = match vector {
        Some(_) => kind == Kind::Trap || !top.expects(code, to.start),
        None => kind != Kind::ExceptionReturn && !from.can_lead_to(to.start),
    };
    if is_exception {
        Event::Entry(origin)
    } else {
        Event::None
    }
}
