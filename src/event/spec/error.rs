//! What is wrong with a spec, where, and what to type instead.

use super::builder::LEVELS;
use super::near::near;
use super::{Spec, cpustat, syntax};
use crate::event::dialect::{Attribute, MAX_MASKS, Refusal};
use crate::event::{Catalog, Entry, Generic, PmuInfo};
use crate::plan::MAX_EVENTS;
use core::fmt;
use core::ops::Range;

/// The most characters of a token that a message repeats.
const QUOTED_CHARS: usize = 80;

#[derive(Clone, Copy, Debug)]
pub(super) enum Problem {
    TooLong,
    TooManyEvents,
    NoEvent,
    Empty,
    Braces,
    OpenTerms,
    NoEventTerm,
    BadLabel,
    UnknownPmu,
    OtherPmu,
    UnknownEvent,
    UnknownWord(Option<&'static Entry>, &'static [Attribute]),
    NeedsMask(&'static Entry),
    MasksClash(&'static str),
    TooManyMasks,
    NoCommonCounter,
    BadNumber,
    TooLarge(u64),
    ReservedBits(u64),
    TakesNoValue,
    Contradiction,
    NoLevel,
    NotForAll,
    InexactGeneric,
    PinWithoutEvent,
    NoSuchCounter,
    RepeatedPin(u8),
    WrongCounter(u8),
    UnusedCounter,
    NoCounterLeft,
    Refused(Refusal),
}

/// A problem, and the slice of the spec that has it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fault<'a> {
    pub(super) problem: Problem,
    token: &'a str,
}

impl Problem {
    pub(super) fn at(self, token: &str) -> Fault<'_> {
        Fault {
            problem: self,
            token,
        }
    }
}

/// Why a spec was refused.
#[derive(Clone, Copy)]
pub struct SpecError<'a> {
    start: usize,
    fault: Fault<'a>,
    catalog: &'static Catalog,
    hints: [Option<&'static str>; 3],
}

impl<'a> SpecError<'a> {
    pub(super) fn new(spec: &'a str, pmu: &PmuInfo, fault: Fault<'a>) -> Self {
        let word = fault.token;
        let mut hints = [None; 3];
        let mut suggest = |word, names: &mut dyn Iterator<Item = &'static str>| {
            let mut names = near(word, names);
            hints = hints.map(|_| names.next());
        };
        match fault.problem {
            Problem::UnknownEvent => {
                let natives = pmu
                    .catalogs()
                    .flat_map(|catalog| catalog.events)
                    .flat_map(Entry::names);
                let generics = Generic::ALL.iter().flat_map(|generic| generic.names());
                let name = syntax::key_and_value(word.split('.').next().unwrap_or(word)).0;
                suggest(name, &mut generics.chain(natives).chain(cpustat::keys(pmu)));
            }
            Problem::UnknownWord(entry, attributes) => {
                let masks = entry
                    .into_iter()
                    .flat_map(|entry| entry.masks)
                    .flat_map(|mask| mask.names());
                let attributes = attributes
                    .iter()
                    .flat_map(|attribute| attribute.names)
                    .copied();
                suggest(
                    word,
                    &mut masks.chain(attributes).chain(LEVELS.map(|(name, _)| name)),
                );
            }
            _ => {}
        }
        Self {
            start: word.as_ptr().addr().wrapping_sub(spec.as_ptr().addr()),
            fault,
            catalog: pmu.catalog,
            hints,
        }
    }

    /// The bytes of the spec that are at fault. It is empty where something is missing.
    pub fn span(&self) -> Range<usize> {
        self.start..self.start + self.fault.token.len()
    }

    fn explain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pmu = self.catalog.name;
        let token = self.fault.token;
        let text = match self.fault.problem {
            Problem::TooLong => {
                return write!(
                    f,
                    "the spec is longer than {} bytes: shorten it",
                    Spec::MAX_BYTES
                );
            }
            Problem::TooManyEvents => {
                return write!(
                    f,
                    "a spec holds at most {MAX_EVENTS} events: split it in two runs"
                );
            }
            Problem::UnknownPmu => return write!(f, "no PMU has this name: this one is `{pmu}`"),
            Problem::OtherPmu => return write!(f, "that is another PMU: this one is `{pmu}`"),
            Problem::UnknownEvent if token.contains('=') => {
                return write!(f, "{pmu} has no such attribute");
            }
            Problem::UnknownEvent if token.contains(char::is_whitespace) => {
                return write!(f, "{pmu} has no such event: put commas between events");
            }
            Problem::UnknownEvent if token.starts_with(|letter: char| letter.is_ascii_digit()) => {
                return write!(f, "this is neither a number nor an event of {pmu}");
            }
            Problem::UnknownEvent => return write!(f, "{pmu} has no such event"),
            Problem::UnknownWord(Some(entry), _) if !entry.masks.is_empty() => {
                return write!(f, "{} has no such unit mask or modifier", entry.name);
            }
            Problem::UnknownWord(..) => return write!(f, "{pmu} has no such modifier"),
            Problem::NeedsMask(entry) => {
                f.write_str("the event needs a unit mask, such as ")?;
                return alternatives(f, entry.masks.iter().take(4).map(|mask| mask.name));
            }
            Problem::MasksClash(other) => {
                return write!(
                    f,
                    "this unit mask does not go with {other}: ask for two events"
                );
            }
            Problem::TooManyMasks => {
                return write!(f, "an event takes at most {MAX_MASKS} unit masks");
            }
            Problem::TooLarge(max) => {
                return write!(f, "the value is too large: give at most {max}");
            }
            Problem::ReservedBits(bits) => {
                return write!(
                    f,
                    "the number sets bits that select no event: stay within {bits:#x}"
                );
            }
            Problem::RepeatedPin(counter) => {
                return write!(
                    f,
                    "counter {counter} has an event already: drop one of the pins"
                );
            }
            Problem::WrongCounter(counter) => {
                return write!(f, "counter {counter} cannot count this event: drop the pin");
            }
            Problem::NoEvent => "the spec names no event: try `cycles,instructions`",
            Problem::Empty => "a name is missing here: drop the stray separator",
            Problem::Braces => "braces demand one pass, and must stand around the whole spec",
            Problem::OpenTerms => "the closing slash is missing, as in `cpu/event=0x11/`",
            Problem::NoEventTerm => "no term names the event: add `event=N` between the slashes",
            Problem::BadLabel => {
                "a name starts with a letter, and has letters, digits, `_`, `.` and `-`"
            }
            Problem::NoCommonCounter => {
                "no counter can count all these unit masks: ask for each alone"
            }
            Problem::BadNumber => "the value is no whole number: write 12, 0xc or, in octal, 014",
            Problem::TakesNoValue => "this takes no value: write it alone, or leave it out",
            Problem::Contradiction => "this contradicts an earlier value for the event: keep one",
            Problem::NoLevel => "no privilege level is left to count at: keep one",
            Problem::NotForAll => {
                "not every event has this attribute: put it after those that do, with `:`"
            }
            Problem::InexactGeneric => {
                "no event here counts just this, so it takes no attribute: name a native event"
            }
            Problem::PinWithoutEvent => "the pin has no event: write `picN=EVENT`",
            Problem::NoSuchCounter => return write!(f, "{pmu} has no such counter: drop the pin"),
            Problem::UnusedCounter => "no event is on this counter: pin one with `picN=EVENT`",
            Problem::NoCounterLeft => {
                "numbered attributes put each event above the last, and no counter is left there: \
                 pin the events with `picN=EVENT`"
            }
            Problem::Refused(refusal) => refusal,
        };
        f.write_str(text)
    }
}

impl fmt::Display for SpecError<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let token = self.fault.token;
        if !token.is_empty() {
            let end = token
                .char_indices()
                .nth(QUOTED_CHARS)
                .map_or(token.len(), |(end, _)| end);
            let cut = if end < token.len() { "..." } else { "" };
            write!(f, "`{}{cut}`: ", token[..end].escape_debug())?;
        }
        self.explain(f)?;
        if self.hints[0].is_some() {
            f.write_str("; did you mean ")?;
            alternatives(f, self.hints.into_iter().flatten())?;
            f.write_str("?")
        } else if let Problem::UnknownEvent | Problem::UnknownWord(..) = self.fault.problem {
            write!(
                f,
                "; see `cargo barebench events --pmu {}`",
                self.catalog.name
            )
        } else {
            Ok(())
        }
    }
}

impl fmt::Debug for SpecError<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SpecError({:?}: {self})", self.span())
    }
}

impl core::error::Error for SpecError<'_> {}

fn alternatives(
    f: &mut fmt::Formatter<'_>,
    names: impl Iterator<Item = &'static str>,
) -> fmt::Result {
    let mut names = names.enumerate().peekable();
    while let Some((place, name)) = names.next() {
        let joint = match (place, names.peek()) {
            (0, _) => "",
            (_, Some(_)) => ", ",
            (_, None) => " or ",
        };
        write!(f, "{joint}`{name}`")?;
    }
    Ok(())
}
