//! The names of a PMU's own events.
//!
//! The build script turns the tables under `events/` into statics, which the `catalog-*` features
//! select. A catalog can also be put together at run time, from leaked data.

use super::{CounterSet, Family};

mod builtin {
    include!(concat!(env!("OUT_DIR"), "/catalogs.rs"));
}

/// The events of one model of PMU.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Catalog {
    /// The name that `--pmu` and `pmu::EVENT` take.
    pub name: &'static str,
    /// The CPU, as its vendor calls it.
    pub title: &'static str,
    /// The vendor's manual that describes the events.
    pub manual: &'static str,
    /// The register layout.
    pub family: Family,
    /// The ID registers of a typical part, for when none is at hand.
    pub identity: [u32; 8],
    /// The counters of a typical part.
    pub counters: CounterSet,
    /// The width of a typical part's narrowest counter, in bits.
    pub width: u8,
    /// The name of a catalog whose events may be counted with these, such as the uncore's.
    pub companion: Option<&'static str>,
    /// The events.
    pub events: &'static [Entry],
}

/// One event of a catalog.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// The event's name.
    pub name: &'static str,
    /// The event's other names.
    pub aliases: &'static [&'static str],
    /// The selector, without unit masks.
    pub config: u64,
    /// The value of a second register.
    pub extra: u64,
    /// The counters that can count the event.
    pub counters: CounterSet,
    /// Words, or `key=value` pairs, that the family gives a meaning to.
    pub tags: &'static [&'static str],
    /// The event's unit masks.
    pub masks: &'static [Mask],
    /// What the event counts. May be empty.
    pub description: &'static str,
}

/// One unit mask of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mask {
    /// The mask's name, which may hold dots.
    pub name: &'static str,
    /// The mask's other names.
    pub aliases: &'static [&'static str],
    /// The bits that the mask adds to the selector.
    pub config: u64,
    /// The bits that the mask adds to the second register.
    pub extra: u64,
    /// The counters that can count the event with this mask.
    pub counters: CounterSet,
    /// The mask's group. Each group from which a spec names no mask gets its defaults.
    pub group: u8,
    /// Whether the mask is one of its group's defaults.
    pub default: bool,
    /// Which of the event's other masks this one goes with.
    pub combines: Combines,
    /// Words, or `key=value` pairs, that the family gives a meaning to.
    pub tags: &'static [&'static str],
    /// What the mask selects. May be empty.
    pub description: &'static str,
}

/// Which of an event's other unit masks a mask goes with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Combines {
    /// It goes with any other mask.
    Freely,
    /// It goes only with masks of other groups.
    AcrossGroups,
    /// It goes with no other mask, not even the defaults of other groups.
    Never,
    /// It goes with no other mask, and its `config` and `extra` stand in place of the event's.
    Replaces,
}

impl Catalog {
    /// The catalogs that the `catalog-*` features select.
    pub fn all() -> &'static [&'static Self] {
        builtin::ALL
    }

    /// The built-in catalog with this name, in any letter case.
    pub fn named(name: &str) -> Option<&'static Self> {
        let mut all = Self::all().iter().copied();
        all.find(|catalog| catalog.name.eq_ignore_ascii_case(name))
    }

    /// The event with this name or alias, in any letter case.
    pub fn by_name(&self, name: &str) -> Option<&'static Entry> {
        let mut events = self.events.iter();
        events.find(|entry| entry.names().any(|own| own.eq_ignore_ascii_case(name)))
    }

    /// The event, and the unit mask if it has any, that give just this selector.
    pub fn by_code(&self, config: u64) -> Option<(&'static Entry, Option<&'static Mask>)> {
        self.rows()
            .find(|(entry, mask)| entry.values(*mask).0 == config)
    }

    /// Each event that has no unit mask, and each other event with each of its masks.
    pub fn rows(&self) -> impl Iterator<Item = (&'static Entry, Option<&'static Mask>)> + use<> {
        self.events.iter().flat_map(|entry| {
            let bare = entry.masks.is_empty().then_some((entry, None));
            let masked = entry.masks.iter().map(move |mask| (entry, Some(mask)));
            bare.into_iter().chain(masked)
        })
    }
}

impl Entry {
    /// An event with no alias, unit mask or description, which any counter can count.
    pub const fn new(name: &'static str, config: u64) -> Self {
        Self {
            name,
            aliases: &[],
            config,
            extra: 0,
            counters: CounterSet::ANY,
            tags: &[],
            masks: &[],
            description: "",
        }
    }

    /// The event's name, then its aliases.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        core::iter::once(self.name).chain(self.aliases.iter().copied())
    }

    /// The unit mask with this name or alias, in any letter case.
    pub fn mask(&self, name: &str) -> Option<&'static Mask> {
        let mut masks = self.masks.iter();
        masks.find(|mask| mask.names().any(|own| own.eq_ignore_ascii_case(name)))
    }

    /// The value of the tag `key=value`, or `""` for the bare word `key`.
    pub fn tag(&self, key: &str) -> Option<&'static str> {
        tag(self.tags, key)
    }

    /// The selector and the second register, with one unit mask or none.
    pub fn values(&self, mask: Option<&Mask>) -> (u64, u64) {
        match mask {
            None => (self.config, self.extra),
            Some(mask) if mask.combines == Combines::Replaces => (mask.config, mask.extra),
            Some(mask) => (self.config | mask.config, self.extra | mask.extra),
        }
    }
}

impl Mask {
    /// A mask that combines freely, is no default, and that any counter can count.
    pub const fn new(name: &'static str, config: u64) -> Self {
        Self {
            name,
            aliases: &[],
            config,
            extra: 0,
            counters: CounterSet::ANY,
            group: 0,
            default: false,
            combines: Combines::Freely,
            tags: &[],
            description: "",
        }
    }

    /// The mask's name, then its aliases.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        core::iter::once(self.name).chain(self.aliases.iter().copied())
    }

    /// The value of the tag `key=value`, or `""` for the bare word `key`.
    pub fn tag(&self, key: &str) -> Option<&'static str> {
        tag(self.tags, key)
    }
}

fn tag(tags: &[&'static str], key: &str) -> Option<&'static str> {
    tags.iter().find_map(|tag| {
        let (own, value) = tag.split_once('=').unwrap_or((tag, ""));
        (own == key).then_some(value)
    })
}
