//! The ways to wire an event up, and the register values for each.

use super::matrix::{Escr, Pair};
use super::tagging::{Selection, TagSource};
use super::{Event, Invalid, Kind, Replay};
use crate::event::Levels;
use crate::plan::{Choice, Claim, Demand};

/// One of a core's two threads. Without Hyper-Threading there is only the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Thread {
    /// Logical processor 0.
    First,
    /// Logical processor 1.
    Second,
}

/// An ESCR and its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Setting {
    /// The register.
    pub escr: Escr,
    /// The register's value.
    pub value: u32,
}

/// The register values that count an event in one of its ways.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    /// The ESCR that feeds the counter.
    pub counted: Setting,
    /// The counter's CCCR, without its enable bit.
    pub cccr: u32,
    /// ESCRs that only tag.
    pub helpers: [Option<Setting>; 2],
    /// The metric for the two replay registers.
    pub replay: Option<Replay>,
}

/// The bit that starts a counter.
pub(crate) const CCCR_ENABLE: u32 = 1 << 12;

// The tags of each mechanism are a resource too: a counter sees those of every ESCR that sets them.
// These numbers are no MSRs.
const FRONT_END_TAGS: u32 = 0;
const EXECUTION_TAGS: u32 = 1;
/// The value claimed where the user deals out the tags.
const TAGS_BY_HAND: u64 = 0;

impl Event {
    /// The way that [`Slot::choice`](crate::plan::Slot::choice) stands for.
    pub fn route(&self, choice: u8, thread: Thread) -> Option<Route> {
        let escrs = self.kind().escrs();
        let usable = escrs.filter(|escr| !(escr.counters() & self.counters).is_empty());
        let ways = usable.flat_map(|escr| [(escr, 0), (escr, 1)]);
        ways.filter_map(|(escr, helper_side)| self.wire(escr, helper_side, thread))
            .nth(choice.into())
    }

    /// The route that counts on `escr`, with the first helper on `side` of its pair. `None` if the event has
    /// no use for a helper on that side.
    fn wire(&self, escr: Escr, side: u8, thread: Thread) -> Option<Route> {
        let mut counted = self.selection;
        let mut replay = None;
        let helpers = match self.source {
            TagSource::None => (side == 0).then_some([None; 2])?,
            TagSource::Replay(metric) => {
                replay = Some(metric);
                match metric.helper() {
                    Some((helper, only)) if only.is_none_or(|only| only == side) => {
                        [Some(helper), None]
                    }
                    Some(_) => return None,
                    None => (side == 0).then_some([None; 2])?,
                }
            }
            TagSource::Private(mut helper) => {
                if helper.kind.pair() == Pair::Firm {
                    // Each ESCR has a tag bit of its own, so two such events can share a pass.
                    let [kept, thrown_away] = [0x0f, 0xf0].map(|half| counted.mask & half != 0);
                    counted.mask = (u16::from(kept) | u16::from(thrown_away) << 4) << side;
                    helper.tag = 1 << side;
                }
                [Some(helper), None]
            }
            TagSource::Listed(helpers) => helpers,
        };
        let setting = |selection: Selection, side| Setting {
            escr: selection.kind.pair().escr(side),
            value: selection.bits() | self.level_bits(thread),
        };
        Some(Route {
            counted: setting(counted, escr.side()),
            cccr: self.cccr(escr),
            helpers: [
                helpers[0].map(|helper| setting(helper, side)),
                helpers[1].map(|helper| setting(helper, 1 - side)),
            ],
            replay,
        })
    }

    fn level_bits(&self, thread: Thread) -> u32 {
        let rings = |levels: Levels| {
            u32::from(levels.contains(Levels::USER))
                | u32::from(levels.contains(Levels::KERNEL)) << 1
        };
        let (first, second) = match thread {
            Thread::First => (self.levels, self.sibling),
            Thread::Second => (self.sibling, self.levels),
        };
        rings(first) << 2 | rings(second)
    }

    fn cccr(&self, escr: Escr) -> u32 {
        u32::from(escr.select()) << 13
            | (self.awake as u32) << 16
            | u32::from(self.threshold.is_some()) << 18
            | u32::from(self.complement) << 19
            | u32::from(self.threshold.unwrap_or(0) & 0xf) << 20
            | u32::from(self.edge) << 24
    }

    /// What keeps other events' tags out of this count, and this event's tags out of theirs.
    fn tag_claim(&self) -> Option<Claim> {
        let register = match self.selection.tags_for().unwrap_or(self.kind()) {
            Kind::FrontEndEvent => FRONT_END_TAGS,
            Kind::ExecutionEvent => EXECUTION_TAGS,
            Kind::ReplayEvent => Replay::PEBS_ENABLE,
            _ => return None,
        };
        let value = match self.source {
            TagSource::None | TagSource::Listed(_) => TAGS_BY_HAND,
            TagSource::Replay(replay) => 1 + replay as u64,
            // Loads and stores get the same front-end tag, so their masks must agree.
            TagSource::Private(helper) => helper.mask.into(),
        };
        Some(Claim { register, value })
    }

    /// Lets an event that counts tags, and has no helper, take the events of `list` that set them
    /// into its own pass.
    pub fn fed_by(self, list: impl IntoIterator<Item = Self>) -> Result<Self, Invalid> {
        if !self.lacks_tagger() {
            return Ok(self);
        }
        let mut taggers = [None; 2];
        for other in list {
            let tagger = Some(other.selection);
            if other.tags_set() & self.tags_counted() != 0 && !taggers.contains(&tagger) {
                let free = taggers.iter_mut().find(|place| place.is_none());
                *free.ok_or(Invalid::TooManyTaggers)? = tagger;
            }
        }
        let source = taggers[0].map_or(TagSource::None, |_| TagSource::Listed(taggers));
        Ok(Self { source, ..self })
    }
}

impl Demand for Event {
    const SHARES_REGISTERS: bool = true;

    fn choice(&self, number: u8) -> Option<Choice> {
        let route = self.route(number, Thread::First)?;
        let claim = |setting: Setting| Claim {
            register: setting.escr.msr(),
            value: setting.value.into(),
        };
        let [first, second] = route.helpers.map(|helper| helper.map(claim));
        Some(Choice {
            counters: route.counted.escr.counters() & self.counters,
            // With both tagging ESCRs in hand, no other event can add a tag.
            claims: [
                Some(claim(route.counted)),
                first,
                second.or(self.tag_claim()),
            ],
            blocks_next: false,
        })
    }
}
