//! Events as the plain numbers that travel in options and records.

use super::wire::EventCode;
use crate::event::{CounterSet, Event, Family, Generic, Levels, What};

impl From<Event> for EventCode {
    fn from(event: Event) -> Self {
        let (family, config, extra) = match event.what {
            What::Generic(generic) => (None, generic as u64, 0),
            What::Native {
                family,
                config,
                extra,
            } => (Some(family as u8), config, extra),
        };
        Self {
            family,
            config,
            extra,
            counters: event.counters.0,
            levels: event.levels.bits(),
        }
    }
}

impl Event {
    /// The event behind a code; none if the code is from a later release.
    #[doc(hidden)]
    pub fn from_code(code: EventCode) -> Option<Self> {
        let what = match code.family {
            None => What::Generic(Generic::from_code(code.config)?),
            Some(family) => What::Native {
                family: Family::from_code(family)?,
                config: code.config,
                extra: code.extra,
            },
        };
        Some(Self {
            what,
            levels: Levels::from_bits(code.levels),
            counters: CounterSet(code.counters),
        })
    }
}
