//! The checks that every back end must pass, whatever its architecture.
//!
//! A model implements [`ModelledCore`], and [`conformance!`](crate::conformance!) makes a test of each
//! check. The checks use the library's public API only, and panic when they fail.

pub mod checks;

use barebench::pmu::{Backend, Call, KNOWN_LOOP_INSTRUCTIONS};
use barebench::{Event, Generic};
use core::fmt::Debug;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// A stretch of code, as a PMU sees it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    /// The instructions, among them the loads and branches.
    pub instructions: u64,
    /// The cycles that the instructions take.
    pub cycles: u64,
    /// The loads.
    pub loads: u64,
    /// The branches.
    pub branches: u64,
    /// Whether the code runs unprivileged, and not at the driver's own level.
    pub user: bool,
}

impl Work {
    /// Arithmetic at two cycles an instruction, so that swapped counters show.
    pub const fn plain(instructions: u64) -> Self {
        Self {
            instructions,
            cycles: 2 * instructions,
            loads: 0,
            branches: 0,
            user: false,
        }
    }

    /// The work of the self-test's loop, if that is what `call` is. Other calls report their
    /// work themselves, through [`ModelledCore::execute`].
    pub fn of_known_loop(call: &Call<'_>) -> Option<Self> {
        let rounds = call.known_loop_rounds()? as u64;
        Some(Self {
            loads: rounds,
            branches: rounds,
            ..Self::plain(rounds * KNOWN_LOOP_INSTRUCTIONS)
        })
    }

    /// This work as it runs on silicon, where each branch takes a cycle longer than arithmetic.
    pub const fn on_silicon(self) -> Self {
        Self {
            cycles: self.cycles + self.branches,
            ..self
        }
    }
}

/// A core number that no other model has. Tests run side by side, and tokens are per core.
pub fn fresh_core() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    NEXT.fetch_add(1, Relaxed)
}

/// One modelled core. A driver borrows it while the checks act on it, so it keeps its state in cells.
pub trait ModelledCore {
    /// The driver under test.
    type Driver<'a>: Backend
    where
        Self: 'a;
    /// Every register that a driver must leave as it found it. Counts that go on running, or that
    /// software cannot write, are left out.
    type State: PartialEq + Debug;

    /// Detects the PMU afresh.
    fn driver(&self) -> Self::Driver<'_>;

    /// Two events that fit together, and count [`Work::cycles`] and [`Work::instructions`].
    fn events(&self) -> [Event; 2] {
        [Generic::Cycles.into(), Generic::Instructions.into()]
    }

    /// Counts the work on whichever counters are enabled. The work may be 2^60 instructions long.
    fn execute(&self, work: Work);

    /// A copy of the registers.
    fn state(&self) -> Self::State;

    /// Leaves the worst that earlier firmware could: other events, dividers, set flags, and counts
    /// just short of wrapping.
    fn leave_used(&self);

    /// Makes the PMU take every write as before, and count nothing.
    fn break_counters(&self);

    /// Spoils the count of instructions as other firmware might, in the way with this number.
    /// False if there are no more ways.
    fn tamper(&self, way: usize) -> bool;
}

/// Makes a module `$name` with a test for each check. `$machine` is evaluated for each new core.
#[macro_export]
macro_rules! conformance {
    ($name:ident, $machine:expr) => {
        $crate::conformance!(
            $name, $machine;
            passes_the_self_test,
            measures_known_work_exactly,
            a_true_zero_is_a_value,
            counts_only_between_start_and_stop,
            reads_and_resets_while_running,
            the_inline_window_adds_a_constant,
            ignores_what_earlier_firmware_left,
            puts_everything_back,
            a_long_count_is_right_or_overflowed,
            a_dead_counter_gives_a_reason,
            tampering_gives_a_reason,
            a_foreign_event_gives_a_reason_and_spares_the_rest,
            filters_by_level_or_says_that_it_cannot,
            a_full_set_is_right_or_refused,
            a_core_has_one_token,
            emulated_cycles_never_pass_for_real
        );
    };
    ($name:ident, $machine:expr; $($check:ident),*) => {
        mod $name {
            #[allow(unused_imports)]
            use super::*;
            $(
                #[test]
                fn $check() {
                    $crate::conformance::checks::$check(|| $machine);
                }
            )*
        }
    };
}
