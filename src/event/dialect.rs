//! What the parser, the encoder and the listing need to know of a family of PMUs.
//!
//! Each of them is written once, against [`Dialect`]. Drivers never use this module, so an image that uses no
//! event's name links none of it.

use super::{
    Catalog, CounterSet, Entry, Event, Generic, Identity, Levels, Mapping, Mask, PmuInfo, What,
};
use crate::plan::{Choice, Slot};
use core::fmt;

/// The most attributes that a family may have.
pub(crate) const MAX_ATTRIBUTES: usize = 24;
/// The most unit masks on one event.
pub(crate) const MAX_MASKS: usize = 48;

/// Why a family refuses an event: the cause, then the remedy.
pub(crate) type Refusal = &'static str;

/// One family's rules. Every [`Event`] given to it is native and of this family.
pub(crate) trait Dialect: Sync {
    /// The name of the catalog for a core with these ID registers.
    fn catalog(&self, identity: &Identity) -> &'static str;

    /// What may stand for the catalog's name in `pmu::EVENT` and `pmu/terms/`.
    fn prefixes(&self) -> &'static [&'static str] {
        &["cpu"]
    }

    /// The selector bits that a table or a raw number may set.
    fn config_bits(&self) -> u64;

    /// Whether this core has the catalog's event. If not, the listing leaves it out.
    fn implements(&self, _pmu: &PmuInfo, _entry: &Entry) -> bool {
        true
    }

    /// Whether a catalog of this very core has the event with this selector.
    fn confirms(&self, _pmu: &PmuInfo, _config: u64) -> bool {
        false
    }

    /// The attributes and modifiers, beyond the privilege levels.
    fn attributes(&self, pmu: &PmuInfo) -> &'static [Attribute];

    /// What the driver counts for a generic event, keeping its levels and its pin.
    fn generic(&self, pmu: &PmuInfo, generic: Generic, asked: Event) -> Option<Mapping>;

    /// Whether two unit masks select the same and differ in modifiers only, so that they combine.
    fn are_variants(&self, _one: &Mask, _other: &Mask) -> bool {
        false
    }

    /// Checks one parsed event, and adds what its attributes and tags imply.
    fn finish(&self, _pmu: &PmuInfo, draft: &Draft) -> Result<Event, Refusal> {
        Ok(draft.event())
    }

    /// Checks and adjusts the events of one spec together; these may be generic or of a companion
    /// family. A refusal comes with the place of the event at fault.
    fn link(&self, _pmu: &PmuInfo, _events: &mut [Event]) -> Result<(), (usize, Refusal)> {
        Ok(())
    }

    /// The typed event's [`Demand::choice`](crate::plan::Demand::choice).
    fn choice(&self, pmu: &PmuInfo, event: &Event, number: u8) -> Option<Choice>;

    /// Gives each register value that the driver would program, under its key in `encode`.
    fn registers(
        &self,
        pmu: &PmuInfo,
        event: &Event,
        slot: Slot,
        emit: &mut dyn FnMut(&'static str, u64),
    );

    /// What people call this member of a [`CounterSet`].
    fn counter_name(&self, counter: u8) -> CounterName {
        match counter {
            CounterSet::UNCORE.. => CounterName::Indexed("uncore", counter - CounterSet::UNCORE),
            CounterSet::FIXED.. => CounterName::Indexed("fixed", counter - CounterSet::FIXED),
            _ => CounterName::Number(counter.into()),
        }
    }

    /// The counter that `encode` shows for a placed event.
    fn placed_on(&self, _event: &Event, slot: Slot) -> CounterName {
        self.counter_name(slot.counter)
    }

    /// The heading that the listing puts an event under, where counters do not group them.
    fn heading(&self, _entry: &Entry) -> Option<&'static str> {
        None
    }

    /// What the listing says of the counters, where their number would mislead.
    fn counters_summary(&self, _pmu: &PmuInfo) -> Option<&'static str> {
        None
    }

    /// Whether the SMT siblings of a core share its counters.
    fn siblings_share_counters(&self, _pmu: &PmuInfo) -> bool {
        false
    }

    /// Paragraphs for the end of the listing.
    fn notes(&self, _pmu: &PmuInfo) -> &'static [&'static str] {
        &[]
    }
}

/// What people call a counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CounterName {
    /// A number alone.
    Number(u16),
    /// A name, such as `cycle`.
    Named(&'static str),
    /// A kind and a number, such as `fixed0`.
    Indexed(&'static str, u8),
}

impl fmt::Display for CounterName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Named(name) => f.write_str(name),
            Self::Indexed(kind, number) => write!(f, "{kind}{number}"),
        }
    }
}

/// A setting that a spec may give an event: `:c=2`, `/cmask=2/` and `,cmask=2` are all the same.
/// With no value it is 1.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Attribute {
    /// The attribute's names in all three syntaxes, in lower case. The first is the one for
    /// [`Draft::attribute`].
    pub(crate) names: &'static [&'static str],
    /// The attribute's width. Larger values are refused.
    pub(crate) bits: u8,
    pub(crate) field: Field,
    pub(crate) description: &'static str,
}

impl Attribute {
    pub(crate) fn max(&self) -> u64 {
        CounterSet::first(self.bits).0
    }
}

/// Where the parser puts an attribute's value, in place of what was there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    /// In the selector, from this bit up.
    Config(u8),
    /// In the selector, from this bit up. The event then needs no named unit mask and gets no default one.
    UnitMask(u8),
    /// In the second register, from this bit up.
    Extra(u8),
    /// In the second register, from this bit up. The event then needs no named unit mask and gets no default
    /// one.
    ExtraMask(u8),
    /// Nowhere: [`Dialect::finish`] reads it.
    Other,
}

/// One event of a spec, with its unit masks, their defaults and its attributes applied.
#[derive(Clone, Debug)]
pub(crate) struct Draft {
    pub(crate) catalog: &'static Catalog,
    /// None for a raw number, for `cpu/event=…/` and for a generic event with attributes.
    pub(crate) entry: Option<&'static Entry>,
    pub(crate) masks: heapless::Vec<&'static Mask, MAX_MASKS>,
    pub(crate) config: u64,
    pub(crate) extra: u64,
    /// The counters that the entry, its masks and a pin all allow.
    pub(crate) counters: CounterSet,
    pub(crate) levels: Levels,
    pub(super) attributes: &'static [Attribute],
    pub(super) values: [Option<u64>; MAX_ATTRIBUTES],
}

impl Draft {
    /// The value that the spec gave to the attribute with this first name.
    pub(crate) fn attribute(&self, name: &str) -> Option<u64> {
        let mut given = self.attributes.iter().zip(self.values);
        given
            .find_map(|(attribute, value)| value.filter(|_| attribute.names.first() == Some(&name)))
    }

    /// A tag of one of the masks, or else of the entry.
    pub(crate) fn tag(&self, key: &str) -> Option<&'static str> {
        let of_mask = self.masks.iter().find_map(|mask| mask.tag(key));
        of_mask.or_else(|| self.entry?.tag(key))
    }

    /// The event as it stands.
    pub(crate) fn event(&self) -> Event {
        Event {
            what: What::Native {
                family: self.catalog.family,
                config: self.config,
                extra: self.extra,
            },
            levels: self.levels,
            counters: self.counters,
        }
    }
}
