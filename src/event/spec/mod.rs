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
use heapless::VecView;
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

    /// Reads a spec as [`parse`](Self::parse) does, into a list of at most `N` events, and takes stack for
    /// no more. `Ok(false)` if the spec has more.
    #[doc(hidden)]
    pub fn parse_into<'a, const N: usize>(
        &self,
        spec: &'a str,
        events: &mut heapless::Vec<Event, N>,
    ) -> Result<bool, SpecError<'a>> {
        #[inline(never)]
        fn with_items<'a, const N: usize>(
            pmu: &PmuInfo,
            spec: &'a str,
            events: &mut heapless::Vec<Event, N>,
        ) -> Result<(), Fault<'a>> {
            read(pmu, spec, &mut heapless::Vec::<_, N>::new(), events).map(drop)
        }
        match with_items(self, spec, events) {
            Ok(()) => Ok(true),
            Err(fault) if matches!(fault.problem, Problem::TooManyEvents) => Ok(false),
            Err(fault) => Err(SpecError::new(spec, self, fault)),
        }
    }
}

/// Parses a spec into `items` and `events`, which must have the same capacity. Gives the text without the
/// braces that demand one pass, and whether it had those.
fn read<'a>(
    pmu: &PmuInfo,
    text: &'a str,
    items: &mut VecView<Item<'a>>,
    events: &mut VecView<Event>,
) -> Result<(&'a str, bool), Fault<'a>> {
    if text.len() > Spec::MAX_BYTES {
        return Err(Problem::TooLong.at(&text[..0]));
    }
    let (list, one_pass) = syntax::without_braces(text)?;
    for token in syntax::tokens(list) {
        if Setting::parse(pmu, token).is_none() {
            let pushed = items.push(Item::parse(token)?);
            pushed.map_err(|_| Problem::TooManyEvents.at(token))?;
        }
    }
    if items.is_empty() {
        return Err(Problem::NoEvent.at(list));
    }
    cpustat::settle_pins(pmu, list, items)?;

    for item in items.iter() {
        _ = events.push(item.event(pmu, list, None)?);
    }
    let linked = families::dialect_of(pmu.catalog).link(pmu, events);
    let token = |place| items.get(place).map_or(list, |item: &Item<'a>| item.text);
    linked.map_err(|(place, refusal)| Problem::Refused(refusal).at(token(place)))?;
    Ok((list, one_pass))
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
        (spec.list, spec.one_pass) = read(pmu, text, &mut spec.items, &mut spec.events)
            .map_err(|fault| spec.error(fault))?;
        Ok(spec)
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

    fn error(&self, fault: Fault<'a>) -> SpecError<'a> {
        SpecError::new(self.text, &self.pmu, fault)
    }
}
