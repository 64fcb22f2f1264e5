//! One PMU as data: enough to parse, place and list its events, on it or far from it.

use super::dialect;
use super::{Catalog, CounterSet, Identity};

/// A PMU's ID registers, counters and catalogs.
#[derive(Clone, Copy, Debug)]
pub struct PmuInfo {
    /// The family and the ID registers.
    pub identity: Identity,
    /// The counters that events may use.
    pub counters: CounterSet,
    /// The width of the narrowest counter, in bits.
    pub width: u8,
    /// Its built-in catalog.
    pub catalog: &'static Catalog,
    /// A catalog of your own, which is searched first.
    pub custom: Option<&'static Catalog>,
}

impl PmuInfo {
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

    /// The PMU that a driver found, if the catalogs of its family are built in.
    pub fn identified(identity: Identity, counters: CounterSet, width: u8) -> Option<Self> {
        Some(Self {
            identity,
            counters,
            width,
            catalog: Catalog::named(dialect::of(identity.family)?.catalog(&identity))?,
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
}
