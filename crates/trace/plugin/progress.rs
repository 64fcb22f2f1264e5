//! A counter that translated code adds to, with no call where it can, to show how far a block has got.

use crate::abi::{self, Handle};
use crate::before_9;
use std::ffi::{c_int, c_uint, c_void};

const ADD: c_int = 0;

/// The counter of [`Progress::Called`].
static mut PASSED: u64 = 0;

unsafe extern "C" fn on_place(_: c_uint, _: *const c_void) {
    // SAFETY: all cores run in one thread.
    unsafe { PASSED += 1 }
}

/// One number in each core's entry of a scoreboard.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Score {
    board: Handle,
    offset: usize,
}

type NewBoard = unsafe extern "C" fn(entry_bytes: usize) -> Handle;
type Find = unsafe extern "C" fn(board: Handle, core: c_uint) -> *const u64;
type AddBefore = unsafe extern "C" fn(instruction: Handle, operation: c_int, Score, amount: u64);

type CallBefore = unsafe extern "C" fn(instruction: Handle, abi::OnExecute, c_int, *const c_void);

pub(crate) enum Progress {
    PerCore {
        score: Score,
        find: Find,
        add_before: AddBefore,
    },
    /// Counts by a callback. It serves several cores, as QEMU 10 and 11 lose all but a block's first inline
    /// addition on any core but the first.
    Called(CallBefore),
    Shared(before_9::Counter),
}

impl Progress {
    pub(crate) fn new(cores: u32) -> Option<Self> {
        // SAFETY: each function has this type in every QEMU that has it.
        unsafe {
            let Some(new_board) = abi::function::<NewBoard>(c"qemu_plugin_scoreboard_new") else {
                return before_9::Counter::new().map(Self::Shared);
            };
            if cores > 1 {
                return abi::function(c"qemu_plugin_register_vcpu_insn_exec_cb").map(Self::Called);
            }
            Some(Self::PerCore {
                score: Score {
                    board: new_board(size_of::<u64>()),
                    offset: 0,
                },
                find: abi::function(c"qemu_plugin_scoreboard_find")?,
                add_before: abi::function(c"qemu_plugin_register_vcpu_insn_exec_inline_per_vcpu")?,
            })
        }
    }

    /// Has the counter grow by one each time that this instruction is about to run.
    ///
    /// # Safety
    /// The instruction is being translated.
    pub(crate) unsafe fn count_before(&self, instruction: Handle) {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::PerCore {
                    score, add_before, ..
                } => add_before(instruction, ADD, *score, 1),
                Self::Called(call_before) => {
                    call_before(instruction, on_place, abi::NO_REGISTERS, std::ptr::null());
                }
                Self::Shared(counter) => counter.count_before(instruction),
            }
        }
    }

    /// Where a running core's counter is. QEMU moves it only as it adds a core, and then translates
    /// all code anew.
    pub(crate) fn of(&self, core: u32) -> *const u64 {
        match self {
            // SAFETY: the board has an entry for each core that has started.
            Self::PerCore { score, find, .. } => unsafe { find(score.board, core) },
            Self::Called(_) => &raw const PASSED,
            Self::Shared(counter) => counter.address(),
        }
    }
}
