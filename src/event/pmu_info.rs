//! One PMU as data: enough to parse, place and list its events, on it or far from it.

use super::{Catalog, CounterSet, Event, Family, Identity, What};
use core::fmt;

static TIMER_CATALOG: Catalog = Catalog {
    name: "timer",
    title: "a timer, as this CPU offers no performance counters",
    manual: "",
    family: Family::Timer,
    identity: [0; 8],
    counters: CounterSet::NONE,
    width: 0,
    companion: None,
    events: &[],
};

/// A PMU's ID registers, counters and catalogs.
///
/// ```
/// # #[cfg(feature = "catalog-x86")] {
/// use barebench::event::PmuInfo;
///
/// let skylake = PmuInfo::named("skl").unwrap();
/// let spec = skylake.parse("cycles:k, br_inst_retired.conditional").unwrap();
/// assert_eq!(spec.name(1).to_string(), "BR_INST_RETIRED:CONDITIONAL");
/// assert_eq!(spec.place().unwrap().passes(), 1);
/// # }
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PmuInfo {
    /// The family and the ID registers.
    pub identity: Identity,
    /// The counters that events may use.
    pub counters: CounterSet,
    /// The width of the narrowest counter, in bits.
    pub width: u8,
    /// The PMU's built-in catalog.
    pub catalog: &'static Catalog,
    /// A catalog of your own, which is searched first.
    pub custom: Option<&'static Catalog>,
}

impl PmuInfo {
    /// A timer in place of a PMU. It knows the generic names, and no others.
    pub const TIMER: Self = Self {
        identity: Identity {
            family: Family::Timer,
            words: [0; 8],
        },
        counters: CounterSet::NONE,
        width: 0,
        catalog: &TIMER_CATALOG,
        custom: None,
    };

    /// A typical part of the PMU with this name, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        let catalog = Catalog::named(name.trim())?;
        let companion = catalog.companion.and_then(Catalog::named);
        Some(Self {
            identity: Identity {
                family: catalog.family,
                words: catalog.identity,
            },
            counters: catalog.counters | companion.map_or(CounterSet::NONE, |other| other.counters),
            width: catalog.width,
            catalog,
            custom: None,
        })
    }

    /// The catalogs in the order in which names are looked up.
    pub fn catalogs(&self) -> impl Iterator<Item = &'static Catalog> + Clone + use<> {
        let companion = self.catalog.companion.and_then(Catalog::named);
        [self.custom, Some(self.catalog), companion]
            .into_iter()
            .flatten()
    }

    /// A name for an event that was chosen in code: the catalog's, or else its number.
    pub fn name_of(&self, event: Event) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            let What::Native {
                family,
                config,
                extra,
            } = event.what
            else {
                return fmt::Display::fmt(&event, f);
            };
            let catalogs = self.catalogs().filter(|catalog| catalog.family == family);
            let mut rows = catalogs.flat_map(Catalog::rows);
            match rows.find(|(entry, mask)| entry.values(*mask) == (config, extra)) {
                Some((entry, None)) => write!(f, "{}{}", entry.name, event.levels),
                Some((entry, Some(mask))) => {
                    write!(f, "{}:{}{}", entry.name, mask.name, event.levels)
                }
                None => fmt::Display::fmt(&event, f),
            }
        })
    }
}
