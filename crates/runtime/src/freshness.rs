//! Sees to it that no benchmark finds what another has left.

use barebench_wire::Options;

/// What is done about the state that a benchmark leaves in memory.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Remedy {
    /// Nothing is done, because nobody could start the image again.
    None,
    /// The boot ends if memory has changed.
    Pause,
    /// Memory is put back, and the boot ends only if that fails.
    Restore,
    /// The boot ends after each benchmark.
    AlwaysPause,
}

pub(crate) struct Freshness {
    remedy: Remedy,
    #[cfg_attr(
        not(target_os = "none"),
        expect(dead_code, reason = "nothing resets a process")
    )]
    awaits_reset: bool,
    is_spoiled: bool,
}

impl Freshness {
    /// Chooses the remedy from the options. `is_alone` says that no scheduler runs beside the benchmarks. A
    /// scheduler's state must not be put back.
    pub(crate) fn new(options: &Options<'_>, is_alone: bool) -> Self {
        let remedy = if options.always_pauses {
            Remedy::AlwaysPause
        } else if options.traced && is_alone {
            Remedy::Restore
        } else if options.isolated {
            Remedy::Pause
        } else {
            Remedy::None
        };
        Self {
            remedy,
            awaits_reset: options.awaits_reset,
            is_spoiled: false,
        }
    }

    /// Whether the next benchmark needs another boot.
    pub(crate) fn is_spoiled(&self) -> bool {
        self.is_spoiled
    }
}

core::cfg_select! {
    target_os = "none" => {
        use crate::kernel::{self, State};

        impl Freshness {
            /// Runs a benchmark, and undoes it or notes that it has left something.
            #[inline(always)]
            pub(crate) fn around(&mut self, benchmark: impl FnOnce()) {
                let before = self.prepare();
                benchmark();
                self.is_spoiled = !self.is_fresh_again(&before);
            }

            #[inline(never)]
            fn prepare(&self) -> Option<State> {
                if matches!(self.remedy, Remedy::None | Remedy::AlwaysPause) {
                    return None;
                }
                State::now().inspect(|state| {
                    if self.remedy == Remedy::Restore {
                        state.save();
                    }
                })
            }

            #[inline(never)]
            fn is_fresh_again(&self, before: &Option<State>) -> bool {
                let Some(before) = before else {
                    return self.remedy == Remedy::None;
                };
                if self.remedy != Remedy::Restore {
                    return State::now().as_ref() == Some(before);
                }
                kernel::reset_interrupt_mask();
                // SAFETY: the benchmark has returned, and no scheduler runs. If it has left a device
                // or a handler at work, the tracer drops all that follows.
                State::now().as_ref() == Some(before) || unsafe { before.restore() }
            }

            /// Ends the boot, so that another runs the benchmark with this index.
            pub(crate) fn pause(&self, index: u32, announce: impl FnOnce()) -> ! {
                if self.awaits_reset {
                    kernel::await_reset(index, announce);
                }
                announce();
                kernel::power_off(0)
            }
        }
    }
    _ => {
        impl Freshness {
            /// Runs a benchmark. A process's statics are mixed with those of its libraries, so changes to
            /// them go unseen.
            pub(crate) fn around(&mut self, benchmark: impl FnOnce()) {
                benchmark();
                self.is_spoiled = self.remedy == Remedy::AlwaysPause;
            }

            pub(crate) fn pause(&self, _index: u32, announce: impl FnOnce()) -> ! {
                announce();
                crate::system::power_off(0)
            }
        }
    }
}
