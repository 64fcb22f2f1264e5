//! What only cpustat's syntax has: settings that stand alone, and counters named by number.

use super::error::{Fault, Problem};
use super::item::Item;
use super::syntax;
use crate::event::{CounterSet, PmuInfo, families};

/// A token such as `sys` or `umask1=4`. It applies to one counter, or else to every event.
pub(super) struct Setting<'a> {
    pub(super) token: &'a str,
    pub(super) key: &'a str,
    pub(super) value: Option<&'a str>,
    pub(super) counter: Option<u8>,
}

impl<'a> Setting<'a> {
    /// Reads a token as a setting. None if it is no setting, and so must be an event.
    pub(super) fn parse(pmu: &PmuInfo, token: &'a str) -> Option<Self> {
        let (word, value) = syntax::key_and_value(token);
        let (key, digits) = word.split_at(
            word.trim_end_matches(|letter: char| letter.is_ascii_digit())
                .len(),
        );
        let counter = match digits {
            "" => None,
            _ => Some(syntax::counter(digits)?),
        };
        syntax::spelling(keys(pmu), key).map(|_| Self {
            token,
            key,
            value,
            counter,
        })
    }
}

/// Every word that can start a setting.
pub(super) fn keys(pmu: &PmuInfo) -> impl Iterator<Item = &'static str> {
    let attributes = |catalog| families::dialect_of(catalog).attributes(pmu);
    let names = pmu
        .catalogs()
        .flat_map(attributes)
        .flat_map(|attribute| attribute.names);
    ["sys", "nouser"].iter().chain(names).copied()
}

pub(super) fn settings<'a>(pmu: &PmuInfo, list: &'a str) -> impl Iterator<Item = Setting<'a>> {
    syntax::tokens(list).filter_map(|token| Setting::parse(pmu, token))
}

/// Checks the pins. Events without one stay free, unless a setting names a counter that no pin
/// does: then they are pinned where cpustat would put them, each above the last.
pub(super) fn settle_pins<'a>(
    pmu: &PmuInfo,
    list: &'a str,
    items: &mut [Item<'a>],
) -> Result<(), Fault<'a>> {
    let mut pinned = CounterSet::NONE;
    for (item, pin) in items.iter().filter_map(|item| Some((item, item.pin?))) {
        if !pmu.counters.contains(pin) {
            return Err(Problem::NoSuchCounter.at(item.token));
        } else if pinned.contains(pin) {
            return Err(Problem::RepeatedPin(pin).at(item.token));
        }
        pinned = pinned | CounterSet::only(pin);
    }
    let stray = |pinned: CounterSet| {
        settings(pmu, list).find(|setting| {
            setting
                .counter
                .is_some_and(|counter| !pinned.contains(counter))
        })
    };
    if stray(pinned).is_none() {
        return Ok(());
    }

    let mut highest = None;
    for item in items {
        if item.pin.is_none() {
            let free = |&counter: &u8| Some(counter) > highest && !pinned.contains(counter);
            item.pin = Some(first_capable(
                pmu,
                list,
                *item,
                pmu.counters.iter().filter(free),
            )?);
        }
        highest = highest.max(item.pin);
        pinned = pinned | item.pin.map_or(CounterSet::NONE, CounterSet::only);
    }
    stray(pinned).map_or(Ok(()), |setting| {
        Err(Problem::UnusedCounter.at(setting.token))
    })
}

fn first_capable<'a>(
    pmu: &PmuInfo,
    list: &'a str,
    item: Item<'a>,
    counters: impl Iterator<Item = u8>,
) -> Result<u8, Fault<'a>> {
    let mut first_fault = None;
    for counter in counters {
        let pin = Some(counter);
        match (Item { pin, ..item }).event(pmu, list, None) {
            Ok(_) => return Ok(counter),
            Err(fault) if matches!(fault.problem, Problem::WrongCounter(_)) => {}
            // The settings for this counter may be meant for another event.
            Err(fault) if matches!(fault.problem, Problem::NeedsMask(_)) => {
                first_fault.get_or_insert(fault);
            }
            Err(fault) => return Err(fault),
        }
    }
    Err(first_fault.unwrap_or(Problem::NoCounterLeft.at(item.text)))
}
