//! Which dialect each family speaks, and what a [`PmuInfo`] asks of its own.

use super::dialect::Dialect;
use super::{Catalog, CounterSet, Event, Family, Identity, Mapping, PmuInfo, What};
use crate::plan::Choice;

/// The dialect of a family, if its catalogs are built in.
pub(crate) fn dialect(family: Family) -> Option<&'static dyn Dialect> {
    match family {
        #[cfg(feature = "catalog-x86")]
        Family::IntelCore => Some(&super::x86::dialect::Selectors(Family::IntelCore)),
        #[cfg(feature = "catalog-x86")]
        Family::IntelUncore => Some(&super::x86::dialect::Selectors(Family::IntelUncore)),
        #[cfg(feature = "catalog-x86")]
        Family::Amd => Some(&super::x86::dialect::Selectors(Family::Amd)),
        #[cfg(feature = "catalog-x86")]
        Family::NetBurst => Some(&super::netburst::dialect::NetBurst),
        #[cfg(feature = "catalog-s390x")]
        Family::S390x => Some(&super::s390x::dialect::S390x),
        Family::Timer => Some(&super::timer::TimerDialect),
        #[cfg(feature = "catalog-arm")]
        Family::Arm => Some(&super::arm::Arm),
        #[cfg(feature = "catalog-arm")]
        Family::CortexM => Some(&super::cortex_m::dialect::CortexM),
        #[cfg(feature = "catalog-riscv")]
        Family::RiscV => Some(&super::riscv::dialect::RiscV),
        #[allow(unreachable_patterns, reason = "it depends on the features")]
        _ => None,
    }
}

/// The dialect of a catalog. Without its family's feature, only generic events can be named.
pub(crate) fn dialect_of(catalog: &Catalog) -> &'static dyn Dialect {
    dialect(catalog.family).unwrap_or(&super::timer::TimerDialect)
}

impl PmuInfo {
    /// The PMU that a driver found, if the catalogs of its family are built in.
    pub fn identified(identity: Identity, counters: CounterSet, width: u8) -> Option<Self> {
        let catalog = match identity.family {
            Family::Timer => Self::TIMER.catalog,
            family => Catalog::named(dialect(family)?.catalog(&identity))?,
        };
        Some(Self {
            identity,
            counters,
            width,
            catalog,
            custom: None,
        })
    }

    /// What this PMU counts for an event; none if the event is generic and has no counterpart.
    pub fn native(&self, event: Event) -> Option<Mapping> {
        match event.what {
            What::Generic(generic) => self.dialect_for(&event).generic(self, generic, event),
            What::Native { .. } => Some(Mapping { event, exact: true }),
        }
    }

    /// Whether this PMU's own catalogs have a native event, so that a 0 from it is true.
    #[doc(hidden)]
    pub fn confirms(&self, event: Event) -> bool {
        match event.what {
            What::Native { config, .. } => self.dialect_for(&event).confirms(self, config),
            What::Generic(_) => false,
        }
    }

    pub(super) fn dialect_for(&self, event: &Event) -> &'static dyn Dialect {
        let own = match event.what {
            What::Native { family, .. } => dialect(family),
            What::Generic(_) => None,
        };
        own.unwrap_or(dialect_of(self.catalog))
    }

    pub(super) fn choice(&self, native: &Event, number: u8) -> Option<Choice> {
        self.dialect_for(native).choice(self, native, number)
    }

    /// The counters that can count a native event here.
    pub(crate) fn reach(&self, native: &Event) -> CounterSet {
        let choices = (0..=u8::MAX).map_while(|number| self.choice(native, number));
        choices.fold(CounterSet::NONE, |reach, choice| reach | choice.counters) & self.counters
    }
}
