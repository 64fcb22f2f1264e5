//! Events by number, with a method for each field that the PMU has.

use super::selector;
use crate::event::{CounterSet, Event, Family, Levels, What};

macro_rules! selector_event {
    ($(#[$doc:meta])* $name:ident, $family:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[must_use]
        pub struct $name {
            config: u64,
            extra: u64,
            levels: Levels,
            counters: CounterSet,
        }

        impl $name {
            const fn from_config(config: u64) -> Self {
                Self {
                    config,
                    extra: 0,
                    levels: Levels::ALL,
                    counters: CounterSet::ANY,
                }
            }

            const fn with(mut self, bits: u64) -> Self {
                self.config |= bits;
                self
            }

            /// Counts the cycles in which the event happens at least `least` times.
            pub const fn counter_mask(mut self, least: u8) -> Self {
                self.config &= !selector::COUNTER_MASK;
                self.with((least as u64) << 24)
            }

            /// Counts the cycles in which the event happens fewer times than the counter mask.
            pub const fn invert(self) -> Self {
                self.with(selector::INVERT)
            }

            /// Counts the times that the condition becomes true, not the cycles that it holds.
            pub const fn edge(self) -> Self {
                self.with(selector::EDGE)
            }

            /// Pins the event to one counter, numbered as in [`CounterSet`].
            pub const fn on(mut self, counter: u8) -> Self {
                self.counters.0 &= CounterSet::only(counter).0;
                self
            }

            /// The same event, to mix with events of other types.
            pub const fn event(self) -> Event {
                Event {
                    what: What::Native {
                        family: Family::$family,
                        config: self.config,
                        extra: self.extra,
                    },
                    levels: self.levels,
                    counters: self.counters,
                }
            }
        }

        impl From<$name> for Event {
            fn from(typed: $name) -> Self {
                typed.event()
            }
        }
    };
}

selector_event! {
    /// An event of an Intel core, from Core 2 on.
    ///
    /// ```
    /// use barebench::{Levels, event::x86::IntelEvent};
    ///
    /// // Cycles in ring 0 in which no micro-operation was issued.
    /// const STALLS: IntelEvent =
    ///     IntelEvent::new(0x0e, 0x01).counter_mask(1).invert().at(Levels::KERNEL);
    /// ```
    IntelEvent, IntelCore
}

impl IntelEvent {
    /// The event with this number and unit mask.
    pub const fn new(event: u8, unit_mask: u8) -> Self {
        Self::from_config((unit_mask as u64) << 8 | event as u64)
    }

    /// What a fixed counter counts: 0 instructions, 1 cycles, 2 reference cycles, 3 slots.
    pub const fn fixed(number: u8) -> Self {
        Self::new(0, number.wrapping_add(1))
    }

    /// Counts at these levels only.
    pub const fn at(self, levels: Levels) -> Self {
        Self { levels, ..self }
    }

    /// Counts for both threads of the core.
    pub const fn any_thread(self) -> Self {
        self.with(selector::ANY_THREAD)
    }

    /// The value for the offcore-response, load-latency or front-end register, whichever the
    /// event uses.
    pub const fn filter(self, extra: u64) -> Self {
        Self { extra, ..self }
    }
}

selector_event! {
    /// An event of the uncore of Nehalem or Westmere. It counts for the whole package.
    UncoreEvent, IntelUncore
}

impl UncoreEvent {
    /// Cycles of the uncore's clock, on its fixed counter.
    pub const CLOCK: Self = Self::new(0xff, 0);

    /// The event with this number and unit mask.
    pub const fn new(event: u8, unit_mask: u8) -> Self {
        Self::from_config((unit_mask as u64) << 8 | event as u64)
    }

    /// Clears the occupancy of the event's queue when the counter is set up.
    pub const fn reset_occupancy(self) -> Self {
        self.with(selector::RESET_OCCUPANCY)
    }

    /// The value for the address and opcode match register, which event 0x35 uses.
    pub const fn filter(self, extra: u64) -> Self {
        Self { extra, ..self }
    }
}

selector_event! {
    /// An event of an AMD core, from K8 on.
    AmdEvent, Amd
}

impl AmdEvent {
    /// The event with this 12-bit number and unit mask. No core accepts a larger number.
    pub const fn new(event: u16, unit_mask: u8) -> Self {
        let event = event as u64;
        Self::from_config(event >> 8 << 32 | (unit_mask as u64) << 8 | event & 0xff)
    }

    /// Counts at these levels only.
    pub const fn at(self, levels: Levels) -> Self {
        Self { levels, ..self }
    }

    /// Counts only while a guest runs.
    pub const fn guest_only(self) -> Self {
        self.with(selector::GUEST_ONLY)
    }

    /// Counts only while no guest runs.
    pub const fn host_only(self) -> Self {
        self.with(selector::HOST_ONLY)
    }
}
