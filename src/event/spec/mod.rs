//! Lists of events as people type them, in libpfm's, perf's or cpustat's syntax.

mod builder;
mod cpustat;
mod error;
mod item;
mod lookup;
mod near;
mod placement;
mod syntax;

use super::{Event, PmuInfo, families};
use crate::plan::MAX_EVENTS;
use core::fmt;
use cpustat::Setting;
use error::{Fault, Problem};
use item::Item;

pub(crate) use builder::event_of;
pub use error::SpecError;
pub use placement::{Placed, Placement};

/// The events of one spec, for one PMU.
#[derive(Clone, Debug)]
pub struct Spec<'a> {
    pmu: PmuInfo,
    text: &'a str,
    /// The text without the braces that demand one pass.
    list: &'a str,
    one_pass: bool,
    items: heapless::Vec<Item<'a>, MAX_EVENTS>,
    events: heapless::Vec<Event, MAX_EVENTS>,
}

impl PmuInfo {
    /// Reads a list of events in libpfm's, perf's or cpustat's syntax.
    pub fn parse<'a>(&self, spec: &'a str) -> Result<Spec<'a>, SpecError<'a>> {
        Spec::parse(self, spec)
    }
}

impl<'a> Spec<'a> {
    /// The length of the longest spec.
    pub const MAX_BYTES: usize = 4096;

    fn parse(pmu: &PmuInfo, text: &'a str) -> Result<Self, SpecError<'a>> {
        let mut spec = Self {
            pmu: *pmu,
            text,
            list: text,
            one_pass: false,
            items: heapless::Vec::new(),
            events: heapless::Vec::new(),
        };
        match spec.read() {
            Ok(()) => Ok(spec),
            Err(fault) => Err(spec.error(fault)),
        }
    }

    fn read(&mut self) -> Result<(), Fault<'a>> {
        if self.text.len() > Self::MAX_BYTES {
            return Err(Problem::TooLong.at(&self.text[..0]));
        }
        (self.list, self.one_pass) = syntax::without_braces(self.text)?;
        for token in syntax::tokens(self.list) {
            if Setting::parse(&self.pmu, token).is_none() {
                let pushed = self.items.push(Item::parse(token)?);
                pushed.map_err(|_| Problem::TooManyEvents.at(token))?;
            }
        }
        if self.items.is_empty() {
            return Err(Problem::NoEvent.at(self.list));
        }
        cpustat::settle_pins(&self.pmu, self.list, &mut self.items)?;

        for item in &self.items {
            // There are as many places as for the items.
            let _ = self.events.push(item.event(&self.pmu, self.list, None)?);
        }
        let linked = families::dialect_of(self.pmu.catalog).link(&self.pmu, &mut self.events);
        linked.map_err(|(place, refusal)| Problem::Refused(refusal).at(self.token(place)))
    }

    /// The events, in the order asked for. Generic ones stay generic.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// The name of the event at this place: what was typed, in the catalog's letter case, with
    /// each unit mask and attribute that applies to it after a colon.
    pub fn name(&self, place: usize) -> impl fmt::Display {
        fmt::from_fn(move |f| match self.items.get(place) {
            Some(item) => match item.label() {
                Some(label) => f.write_str(label),
                None => (item.event(&self.pmu, self.list, Some(f)).map(drop)).or(Err(fmt::Error)),
            },
            None => Ok(()),
        })
    }

    /// Whether the spec stands in braces, which demand that all of it is counted at once.
    pub fn demands_one_pass(&self) -> bool {
        self.one_pass
    }

    fn token(&self, place: usize) -> &'a str {
        self.items.get(place).map_or(self.list, |item| item.text)
    }

    fn error(&self, fault: Fault<'a>) -> SpecError<'a> {
        SpecError::new(self.text, &self.pmu, fault)
    }
}
