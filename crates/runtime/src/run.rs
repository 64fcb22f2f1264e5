//! The harness, set up for this board.

use crate::console::{self, Reporter};
use crate::freshness::Freshness;
use crate::{failure, options, pmu, system};
use barebench::{Bencher, BoardHarness, Machine, Platform};
use barebench_wire::{Action, Cause};
use core::fmt::Display;

/// The benchmarks of one image, run as its options say.
///
/// The suite's work is not generic, so the harness is compiled here once, and not with every change to a
/// benchmark. A benchmark therefore cannot change how the harness is compiled.
pub struct Suite {
    harness: BoardHarness<'static, pmu::Driver, Reporter>,
    freshness: Freshness,
}

/// Aligns the frame that holds it, so that no other benchmark moves an input within a cache line.
#[cfg_attr(not(microcontroller), repr(align(64)))]
struct Anchor(#[expect(dead_code, reason = "it only takes room")] u8);

impl Suite {
    /// Runs `list`, which names the benchmarks, and powers off.
    ///
    /// # Safety
    /// Call it once. `is_alone` must be false if other code has been started, such as a scheduler.
    pub unsafe fn run(list: fn(&mut Self), is_alone: bool) -> ! {
        // SAFETY: the caller's promise.
        let mut suite = unsafe { Self::start(is_alone) };
        list(&mut suite);
        system::power_off(u8::from(!suite.harness.finish()))
    }

    /// Reads the options, takes the PMU and builds the harness. Never inlined, so that its copies of the
    /// options leave the stack before a benchmark runs.
    #[inline(never)]
    unsafe fn start(is_alone: bool) -> Self {
        let mut options = or_stop(options::options()).unwrap_or_else(system::default_options);
        if options.awaits_reset {
            options.first = options.first.max(system::resumes_at());
        }
        console::set_build(options.build);
        let pmu = or_stop(pmu::take(options.emulated));
        if options.sampling_period.is_some() {
            system::prepare_sampling();
        }
        // SAFETY: this runs once.
        let samples = unsafe { system::samples() };
        let mut platform = Platform::new();
        // A scheduler of the user's may have given this code a stack of its own.
        if system::stack().contains(&(&raw const platform).addr()) {
            // SAFETY: the harness runs on this stack.
            platform = unsafe { platform.stack_limit(system::stack().start) };
        }
        #[cfg(feature = "heap")]
        let platform = platform.heap_use(crate::heap::totals);
        let machine = Machine {
            evict_caches: system::evict_caches,
            fingerprint: system::fingerprint,
            with_interrupts: crate::traps::WITH_INTERRUPTS,
        };
        let report = match options.action {
            Action::List => Reporter::Names,
            _ if !options::filled() && options.samples.is_some() => Reporter::Trial,
            _ => Reporter::Results,
        };
        Self {
            freshness: Freshness::new(&options, is_alone),
            harness: BoardHarness::new(pmu, report, samples, platform, options, machine),
        }
    }

    /// One benchmark.
    pub fn bench(&mut self, name: &str, mut benchmark: impl FnMut(&mut Bencher<'_>)) {
        self.one(name, None, &mut benchmark);
    }

    /// Makes a counter wrap, and reports what it did.
    #[inline]
    pub fn try_wrap(&mut self) {
        self.harness.try_wrap();
    }

    /// A benchmark for each argument.
    pub fn cases<A: Display + Clone>(
        &mut self,
        name: &str,
        arguments: impl IntoIterator<Item = A>,
        mut benchmark: impl FnMut(&mut Bencher<'_>, A),
    ) {
        for argument in arguments {
            self.one(name, Some(&argument), &mut |b| {
                benchmark(b, argument.clone())
            });
        }
    }

    #[inline(never)]
    fn one(
        &mut self,
        stem: &str,
        case: Option<&dyn Display>,
        benchmark: &mut dyn FnMut(&mut Bencher<'_>),
    ) {
        let Some(index) = self.harness.select(stem, case) else {
            return;
        };
        if self.freshness.is_spoiled() {
            self.freshness.pause(index, || self.harness.pause());
        }
        core::hint::black_box(&mut Anchor(0));
        self.freshness
            .around(|| self.harness.run(index, stem, case, benchmark));
    }
}

fn or_stop<T>(result: Result<T, impl Display>) -> T {
    result.unwrap_or_else(|error| {
        failure::stop_in(Cause::Panic, format_args!("cannot start: {error}"), None)
    })
}
