//! Applies unit masks, attributes and privilege levels to one event.

use super::cpustat::Setting;
use super::error::{Fault, Problem};
use super::lookup::{Base, Head};
use super::syntax::{self, key_and_value, spelling, trim};
use crate::event::dialect::{Dialect, Draft, Field, MAX_ATTRIBUTES};
use crate::event::families;
use crate::event::{
    Catalog, Combines, CounterSet, Entry, Event, Generic, Levels, Mapping, Mask, PmuInfo, What,
};
use core::fmt;

/// The modifiers that choose privilege levels. A family's attribute of the same name wins.
pub(super) const LEVELS: [(&str, Levels); 5] = [
    ("u", Levels::USER),
    ("k", Levels::KERNEL),
    ("hv", Levels::HYPERVISOR),
    ("h", Levels::HYPERVISOR),
    ("el3", Levels::MONITOR),
];

/// perf's terms for the whole selector and the whole second register.
const WHOLE: [&str; 2] = ["config", "config1"];

pub(super) struct Builder<'a, 'b> {
    pmu: &'b PmuInfo,
    dialect: &'static dyn Dialect,
    text: &'a str,
    base: Base,
    draft: Draft,
    whole: [Option<u64>; 2],
    included: u8,
    excluded: u8,
    name: Option<&'b mut dyn fmt::Write>,
}

impl<'a, 'b> Builder<'a, 'b> {
    pub(super) fn new(
        pmu: &'b PmuInfo,
        Head { catalog, base, .. }: Head<'a>,
        text: &'a str,
        name: Option<&'b mut dyn fmt::Write>,
    ) -> Self {
        let dialect = families::dialect_of(catalog);
        let draft = Draft {
            catalog,
            entry: match base {
                Base::Native(entry, _) => Some(entry),
                _ => None,
            },
            masks: heapless::Vec::new(),
            config: 0,
            extra: 0,
            counters: CounterSet::ANY,
            levels: Levels::ALL,
            attributes: dialect.attributes(pmu),
            values: [None; MAX_ATTRIBUTES],
        };
        let mut builder = Self {
            pmu,
            dialect,
            text,
            base,
            draft,
            whole: [None; 2],
            included: 0,
            excluded: 0,
            name,
        };
        match base {
            Base::Generic(_, name) | Base::Native(_, name) => builder.say(format_args!("{name}")),
            Base::Raw(_) | Base::Blank => {}
        }
        builder
    }

    /// Adds to the event's name. A name is written only once its event has been built, and a sink
    /// that fails has no use for the rest.
    fn say(&mut self, part: fmt::Arguments<'_>) {
        self.name.take_if(|name| name.write_fmt(part).is_err());
    }

    fn say_modifier(&mut self, name: &str, value: Option<&str>) {
        match value {
            Some(value) => self.say(format_args!(":{name}={}", syntax::plain(value))),
            None => self.say(format_args!(":{name}")),
        }
    }

    /// Starts writing the name, after a part that the caller has written as it was typed.
    pub(super) fn continue_name(&mut self, name: Option<&'b mut dyn fmt::Write>) {
        self.name = name;
    }

    /// Applies a word as a unit mask or, failing that, as a modifier.
    pub(super) fn word(&mut self, word: &'a str) -> Result<(), Fault<'a>> {
        if let Some(mask) = self.draft.entry.and_then(|entry| entry.mask(word)) {
            let name = spelling(mask.names(), word).unwrap_or(mask.name);
            self.say(format_args!(":{name}"));
            return self.add_mask(mask).map_err(|problem| problem.at(word));
        }
        let (key, value) = key_and_value(word);
        if key.contains('.') {
            return word.split('.').try_for_each(|part| self.word(trim(part)));
        }
        let unknown = Problem::UnknownWord(self.draft.entry, self.draft.attributes);
        if key.is_empty() {
            Err(Problem::Empty.at(word))
        } else if let Some(outcome) = self.modifier(key, value) {
            outcome.map_err(|problem| problem.at(word))
        } else if value.is_none() && is_run_of_levels(key) {
            key.split_inclusive(|_| true)
                .try_for_each(|letter| self.word(letter))
        } else if value.is_none() && syntax::number(key).is_some() {
            let outcome = self.modifier("umask", Some(key)).unwrap_or(Err(unknown));
            outcome.map_err(|problem| problem.at(word))
        } else {
            Err(unknown.at(key))
        }
    }

    pub(super) fn setting(&mut self, setting: &Setting<'a>) -> Result<(), Fault<'a>> {
        let outcome = match (spelling(["sys", "nouser"], setting.key), setting.value) {
            (Some(_), Some(_)) => Err(Problem::TakesNoValue),
            (Some("sys"), None) if self.included == 0 => Ok(()),
            (Some("sys"), None) => self.level("k", Levels::KERNEL, 1),
            (Some(_), None) => self.level("u", Levels::USER, 0),
            (None, value) => self
                .modifier(setting.key, value)
                .unwrap_or(Err(Problem::NotForAll)),
        };
        outcome.map_err(|problem| problem.at(setting.token))
    }

    /// Applies the attribute, whole register or privilege level called `key`. None if no modifier has this
    /// name.
    fn modifier(&mut self, key: &str, value: Option<&str>) -> Option<Result<(), Problem>> {
        let number = value.map_or(Ok(1), |text| syntax::number(text).ok_or(Problem::BadNumber));
        let mut attributes = self.draft.attributes.iter().zip(0..MAX_ATTRIBUTES);
        let is_key = |name: &str| name.eq_ignore_ascii_case(key);
        if let Some((attribute, place)) =
            attributes.find(|(attribute, _)| attribute.names.iter().any(|name| is_key(name)))
        {
            let name = spelling(attribute.names.iter().copied(), key)?;
            Some(number.and_then(|number| {
                self.say_modifier(name, value);
                if number > attribute.max() {
                    return Err(Problem::TooLarge(attribute.max()));
                }
                set_once(&mut self.draft.values[place], number)
            }))
        } else if let Some(place) = WHOLE.iter().position(|name| is_key(name)) {
            Some(number.and_then(|number| {
                self.say_modifier(WHOLE[place], value);
                set_once(&mut self.whole[place], number)
            }))
        } else {
            let &(name, level) = LEVELS.iter().find(|(name, _)| is_key(name))?;
            Some(number.and_then(|number| self.level(name, level, number)))
        }
    }

    fn level(&mut self, name: &str, level: Levels, value: u64) -> Result<(), Problem> {
        match value {
            0 => self.excluded |= level.bits(),
            1 => self.included |= level.bits(),
            _ => return Err(Problem::TooLarge(1)),
        }
        self.say(format_args!(
            ":{name}{}",
            if value == 0 { "=0" } else { "" }
        ));
        match self.included & self.excluded {
            0 => Ok(()),
            _ => Err(Problem::Contradiction),
        }
    }

    fn add_mask(&mut self, mask: &'static Mask) -> Result<(), Problem> {
        let excludes = |one: &Mask, other: &Mask| match one.combines {
            Combines::Freely => false,
            Combines::AcrossGroups => {
                one.group == other.group && !self.dialect.are_variants(one, other)
            }
            Combines::Never | Combines::Replaces => true,
        };
        let masks = &mut self.draft.masks;
        if masks.iter().any(|other| core::ptr::eq(*other, mask)) {
            Ok(())
        } else if let Some(other) = masks
            .iter()
            .find(|other| excludes(mask, other) || excludes(other, mask))
        {
            Err(Problem::MasksClash(other.name))
        } else {
            masks.push(mask).or(Err(Problem::TooManyMasks))
        }
    }

    pub(super) fn finish(mut self, pin: Option<u8>) -> Result<Event, Fault<'a>> {
        self.build(pin).map_err(|problem| problem.at(self.text))
    }

    fn build(&mut self, pin: Option<u8>) -> Result<Event, Problem> {
        let wanted = if self.included == 0 {
            Levels::ALL.bits()
        } else {
            self.included
        };
        self.draft.levels = Levels::from_bits(wanted & !self.excluded);
        if self.draft.levels.bits() == 0 {
            return Err(Problem::NoLevel);
        }
        self.draft.counters = pin.map_or(CounterSet::ANY, CounterSet::only);

        let is_plain = self
            .draft
            .values
            .iter()
            .chain(&self.whole)
            .all(Option::is_none);
        let event = match self.base {
            Base::Generic(generic, _) if is_plain => self.asked(generic),
            _ => self.native()?,
        };
        let fits = |native: Mapping| !self.pmu.reach(&native.event).is_empty();
        match pin {
            Some(pin) if self.pmu.native(event).is_some_and(|native| !fits(native)) => {
                Err(Problem::WrongCounter(pin))
            }
            _ => Ok(event),
        }
    }

    fn asked(&self, generic: Generic) -> Event {
        Event {
            what: What::Generic(generic),
            levels: self.draft.levels,
            counters: self.draft.counters,
        }
    }

    fn native(&mut self) -> Result<Event, Problem> {
        let pin = self.draft.counters;
        match self.base {
            Base::Generic(generic, _) => match self.pmu.native(self.asked(generic)) {
                Some(Mapping {
                    event:
                        Event {
                            what: What::Native { config, extra, .. },
                            ..
                        },
                    exact: true,
                }) => {
                    self.draft.config = config;
                    self.draft.extra = extra;
                }
                _ => return Err(Problem::InexactGeneric),
            },
            Base::Native(..) => self.apply_masks()?,
            Base::Raw(config) => self.draft.config = config,
            Base::Blank => {}
        }
        let draft = &mut self.draft;
        draft.config = self.whole[0].unwrap_or(draft.config);
        draft.extra = self.whole[1].unwrap_or(draft.extra);
        let is_raw = matches!(self.base, Base::Raw(_)) || self.whole[0].is_some();
        if is_raw && draft.config & !self.dialect.config_bits() != 0 {
            return Err(Problem::ReservedBits(self.dialect.config_bits()));
        }
        for (attribute, value) in draft.attributes.iter().zip(draft.values) {
            let (register, shift) = match attribute.field {
                Field::Config(shift) | Field::UnitMask(shift) => (&mut draft.config, shift),
                Field::Extra(shift) | Field::ExtraMask(shift) => (&mut draft.extra, shift),
                Field::Other => continue,
            };
            if let Some(value) = value {
                *register = *register & !(attribute.max() << shift) | value << shift;
            }
        }
        if draft.counters.is_empty() {
            return Err(match pin.iter().next().filter(|_| pin != CounterSet::ANY) {
                Some(pin) => Problem::WrongCounter(pin),
                None => Problem::NoCommonCounter,
            });
        }
        self.dialect
            .finish(self.pmu, draft)
            .map_err(Problem::Refused)
    }

    /// Adds the default masks, then sums up the entry and all its masks.
    fn apply_masks(&mut self) -> Result<(), Problem> {
        let draft = &mut self.draft;
        let Some(entry) = draft.entry else {
            return Ok(());
        };
        let by_number = draft
            .attributes
            .iter()
            .zip(draft.values)
            .any(|(attribute, value)| {
                value.is_some()
                    && matches!(attribute.field, Field::UnitMask(_) | Field::ExtraMask(_))
            });
        let named = draft.masks.len();
        let stands_alone =
            |mask: &&Mask| matches!(mask.combines, Combines::Never | Combines::Replaces);
        if !by_number && !draft.masks.iter().any(stands_alone) {
            for mask in entry.masks.iter().filter(|mask| mask.default) {
                if draft.masks[..named]
                    .iter()
                    .all(|own| own.group != mask.group)
                {
                    draft.masks.push(mask).or(Err(Problem::TooManyMasks))?;
                }
            }
            if draft.masks.is_empty() && !entry.masks.is_empty() {
                return Err(Problem::NeedsMask(entry));
            }
        }

        (draft.config, draft.extra) = entry.values(draft.masks.first().copied());
        draft.counters = draft.counters & entry.counters;
        for mask in &draft.masks {
            draft.config |= mask.config;
            draft.extra |= mask.extra;
            draft.counters = draft.counters & mask.counters;
        }
        Ok(())
    }
}

/// The event that a row of a catalog gives, if a spec could name that row alone.
pub(crate) fn event_of(
    pmu: &PmuInfo,
    catalog: &'static Catalog,
    entry: &'static Entry,
    mask: Option<&'static Mask>,
) -> Option<Event> {
    let base = Base::Native(entry, entry.name);
    let mut builder = Builder::new(
        pmu,
        Head {
            catalog,
            base,
            masks: None,
        },
        entry.name,
        None,
    );
    builder.draft.masks.extend(mask);
    builder.build(None).ok()
}

/// Whether a word is several privilege levels run together, which perf allows, as in `cycles:uk`.
fn is_run_of_levels(word: &str) -> bool {
    (2..=4).contains(&word.len())
        && word
            .chars()
            .all(|letter| "ukhg".contains(letter.to_ascii_lowercase()))
}

fn set_once(slot: &mut Option<u64>, value: u64) -> Result<(), Problem> {
    match slot.replace(value) {
        Some(earlier) if earlier != value => Err(Problem::Contradiction),
        _ => Ok(()),
    }
}
