//! The harness, set up for this board.

use crate::boards::{Board, Selected};
use crate::console::Reporter;
use crate::macros::system;
use crate::{failure, options};
use barebench::pmu::Backend;
use barebench::{Directed, Platform, Pmu};
use barebench_wire::Cause;
use core::fmt::Display;

/// A harness with the runner's options.
///
/// # Safety
/// Call it from the program's `main`, and use the harness there.
pub unsafe fn harness(samples: &mut [u64; 4096]) -> Directed<'_, impl Backend, Reporter> {
    let options = or_stop(options::options()).unwrap_or_else(system::default_options);
    let pmu = or_stop(if options.emulated {
        Pmu::take_emulated()
    } else {
        Pmu::take()
    });
    if options.sampling_period.is_some() {
        Selected::prepare_sampling();
    }
    // SAFETY: `main` runs on the stack that this guard lies under.
    let platform = unsafe { Platform::new().stack_limit(system::stack_guard().end) };
    #[cfg(feature = "heap")]
    let platform = platform.heap_use(crate::heap::totals);
    Directed::new(
        pmu,
        Reporter,
        samples,
        platform,
        options,
        Selected::evict_caches,
    )
}

/// Ends the report and powers off.
pub fn finish(harness: Directed<'_, impl Backend, Reporter>) -> ! {
    Selected::power_off(u8::from(!harness.finish()))
}

fn or_stop<T>(result: Result<T, impl Display>) -> T {
    result.unwrap_or_else(|error| {
        failure::stop_in(Cause::Panic, format_args!("cannot start: {error}"), None)
    })
}
