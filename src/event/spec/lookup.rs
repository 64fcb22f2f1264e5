//! Finds the event that a name or a number stands for.

use super::error::{Fault, Problem};
use super::syntax::{self, spelling, trim};
use crate::event::{Catalog, Entry, Generic, PmuInfo, families};

/// libpfm's prefix for perf's generic events.
const GENERIC_PREFIX: &str = "perf";

/// The start of an event.
pub(super) struct Head<'a> {
    pub(super) catalog: &'static Catalog,
    pub(super) base: Base,
    /// What follows the name after a dot.
    pub(super) masks: Option<&'a str>,
}

/// An event before its masks and attributes, with the spelling that matched.
#[derive(Clone, Copy)]
pub(super) enum Base {
    Generic(Generic, &'static str),
    Native(&'static Entry, &'static str),
    Raw(u64),
    /// Terms give the whole selector.
    Blank,
}

/// Whether the word names any PMU at all.
pub(super) fn is_pmu(word: &str) -> bool {
    let prefixes = |catalog| families::dialect_of(catalog).prefixes().iter().copied();
    let all = Catalog::all().iter().copied();
    let known = all.flat_map(|catalog| prefixes(catalog).chain([catalog.name]));
    spelling(known.chain([GENERIC_PREFIX]), word).is_some()
}

/// The catalogs in which a name is looked up.
pub(super) struct Scope<'p> {
    pmu: &'p PmuInfo,
    /// The catalog that a prefix chose. A custom one of its family stands in for it.
    chosen: Option<&'static Catalog>,
}

impl<'p> Scope<'p> {
    pub(super) fn any(pmu: &'p PmuInfo) -> Self {
        Self { pmu, chosen: None }
    }

    pub(super) fn of<'a>(pmu: &'p PmuInfo, prefix: &'a str) -> Result<Self, Fault<'a>> {
        if prefix.eq_ignore_ascii_case(GENERIC_PREFIX) {
            return Ok(Self::any(pmu));
        }
        let answers = |catalog: &&'static Catalog| {
            let prefixes = families::dialect_of(catalog).prefixes().iter().copied();
            spelling(prefixes.chain([catalog.name]), prefix).is_some()
        };
        let catalog = pmu
            .catalogs()
            .find(answers)
            .ok_or(Problem::OtherPmu.at(prefix))?;
        let chosen = Some(catalog);
        Ok(Self { pmu, chosen })
    }

    pub(super) fn blank<'a>(&self) -> Head<'a> {
        Head {
            catalog: self.chosen.unwrap_or(self.pmu.catalog),
            base: Base::Blank,
            masks: None,
        }
    }

    /// Looks an event up. `next` is the word after the name. Of events with one name, the one that has
    /// `next` as a unit mask wins; then the generic one, unless a prefix chose a catalog.
    pub(super) fn find<'a>(
        &self,
        name: &'a str,
        next: Option<&str>,
    ) -> Result<Head<'a>, Fault<'a>> {
        let natives = || {
            let in_scope = |catalog: &&Catalog| {
                self.chosen
                    .is_none_or(|chosen| chosen.family == catalog.family)
            };
            self.pmu
                .catalogs()
                .filter(in_scope)
                .filter_map(|catalog| native(catalog, name))
        };
        let has_mask = |head: &Head<'_>| match (head.base, head.masks.or(next)) {
            (Base::Native(entry, _), Some(mask)) => entry.mask(mask).is_some(),
            _ => false,
        };
        let generic = || {
            let generic = Generic::from_name(name)?;
            Some(Base::Generic(generic, spelling(generic.names(), name)?))
        };
        let with = |base| Head {
            base,
            ..self.blank()
        };
        natives()
            .find(has_mask)
            .or_else(|| generic().filter(|_| self.chosen.is_none()).map(with))
            .or_else(|| natives().next())
            .or_else(|| generic().map(with))
            .or_else(|| syntax::raw_event(name).map(Base::Raw).map(with))
            .ok_or(match name {
                "" => Problem::Empty.at(name),
                _ => Problem::UnknownEvent.at(name),
            })
    }
}

/// The event with this name or, in perf's way, with what stands before its first dot.
fn native<'a>(catalog: &'static Catalog, name: &'a str) -> Option<Head<'a>> {
    let find = |name, masks| {
        let entry = catalog.by_name(name)?;
        let base = Base::Native(entry, spelling(entry.names(), name)?);
        Some(Head {
            catalog,
            base,
            masks,
        })
    };
    find(name, None).or_else(|| {
        let (name, masks) = name.split_once('.')?;
        find(trim(name), Some(trim(masks)))
    })
}
