//! The typed event.

use super::matrix::{COUNTERS, Pair};
use super::tagging::{Selection, TagSource};
use super::{Kind, Replay};
use crate::event::{CounterSet, Levels};
use core::fmt;

/// How many of a core's two threads must be awake for a cycle's events to count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Awake {
    /// Neither thread is awake.
    Neither = 0,
    /// Just one thread is awake.
    One = 1,
    /// Both threads are awake.
    Both = 2,
    /// At least one thread is awake. This is the only choice without Hyper-Threading.
    Any = 3,
}

/// A Pentium 4 event, with all that it needs in the ESCR, the CCCR and the tagging registers.
///
/// ```
/// use barebench::event::netburst::{Event, Kind, Replay};
///
/// const TAKEN_BRANCHES: Event = Event::new(Kind::BranchRetired).mask(0xc);
/// const BUSY_CYCLES: Event = Event::new(Kind::UopsRetired).above(0);
/// const SPLIT_LOADS: Event = Event::replays(Replay::SplitLoad);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Event {
    pub(super) selection: Selection,
    pub(super) source: TagSource,
    /// The threshold. Without one the counter adds up the events themselves.
    pub(super) threshold: Option<u8>,
    pub(super) complement: bool,
    pub(super) edge: bool,
    pub(super) awake: Awake,
    pub(super) levels: Levels,
    pub(super) sibling: Levels,
    pub(super) counters: CounterSet,
}

impl Event {
    /// Loads that retired, by front-end tagging.
    pub const LOADS: Self = Self::retired(Kind::UopType).tagger_mask(0x2);
    /// Stores that retired, by front-end tagging.
    pub const STORES: Self = Self::retired(Kind::UopType).tagger_mask(0x4);

    /// The event with its [usual mask](Kind::usual_mask), at every level.
    pub const fn new(kind: Kind) -> Self {
        Self {
            selection: Selection::of(kind),
            source: TagSource::None,
            threshold: None,
            complement: false,
            edge: false,
            awake: Awake::Any,
            levels: Levels::ALL,
            sibling: Levels::from_bits(0),
            counters: COUNTERS,
        }
    }

    /// Micro-operations that retired after a replay for this reason.
    pub const fn replays(replay: Replay) -> Self {
        Self {
            source: TagSource::Replay(replay),
            ..Self::new(Kind::ReplayEvent)
        }
    }

    /// Those micro-operations of `kind` that retire. It must be [`Kind::UopType`] or one of the
    /// floating-point and vector events, which on their own count speculative work too.
    pub const fn retired(kind: Kind) -> Self {
        let counter = match kind {
            Kind::UopType => Kind::FrontEndEvent,
            _ => Kind::ExecutionEvent,
        };
        Self {
            source: TagSource::Private(Selection::of(kind)),
            ..Self::new(counter)
        }
    }

    pub(super) const fn tagger_mask(mut self, mask: u16) -> Self {
        if let TagSource::Private(tagger) = self.source {
            self.source = TagSource::Private(tagger.masked(mask));
        }
        self
    }

    /// Sets the ESCR's event mask.
    pub const fn mask(mut self, mask: u16) -> Self {
        self.selection.mask = mask;
        self
    }

    /// Also tags the micro-operations with this value, from 1 to 15, for [`Kind::ExecutionEvent`].
    pub const fn tag(mut self, tag: u8) -> Self {
        self.selection.tag = tag;
        self
    }

    /// Counts the cycles with more events than `threshold`, which is 15 at most.
    pub const fn above(mut self, threshold: u8) -> Self {
        self.threshold = Some(threshold);
        self.complement = false;
        self
    }

    /// Counts the cycles with no more events than `threshold`, which is 15 at most.
    pub const fn at_most(mut self, threshold: u8) -> Self {
        self.threshold = Some(threshold);
        self.complement = true;
        self
    }

    /// Counts only the first cycle of each run of cycles that pass the threshold.
    pub const fn edge(mut self) -> Self {
        if self.threshold.is_none() {
            self.threshold = Some(0);
        }
        self.edge = true;
        self
    }

    /// Counts at these levels only.
    pub const fn at(self, levels: Levels) -> Self {
        Self { levels, ..self }
    }

    /// Also counts what the core's other thread does at these levels.
    pub const fn with_sibling(self, sibling: Levels) -> Self {
        Self { sibling, ..self }
    }

    /// Counts only while this many threads are awake.
    pub const fn while_awake(self, awake: Awake) -> Self {
        Self { awake, ..self }
    }

    /// Pins the event to one counter.
    pub const fn on(self, counter: u8) -> Self {
        self.within(CounterSet::only(counter))
    }

    pub(crate) const fn within(mut self, counters: CounterSet) -> Self {
        self.counters.0 &= counters.0;
        self
    }

    /// What the ESCR selects.
    pub const fn kind(self) -> Kind {
        self.selection.kind
    }

    /// Whether it counts the events themselves, and not cycles that pass a threshold.
    pub(crate) const fn is_plain(self) -> bool {
        self.threshold.is_none()
    }

    /// Whether it counts tags, and brings nothing along that sets them.
    pub(crate) fn lacks_tagger(self) -> bool {
        use Kind::{ExecutionEvent, FrontEndEvent, ReplayEvent};
        matches!(self.kind(), FrontEndEvent | ExecutionEvent | ReplayEvent)
            && self.source == TagSource::None
    }

    /// The tags that its own ESCR sets, one bit each.
    pub(crate) const fn tags_set(self) -> u8 {
        self.selection.tags_set()
    }

    /// The tags that the event counts, one bit each, numbered as in [`tags_set`](Self::tags_set).
    pub(crate) const fn tags_counted(self) -> u8 {
        self.selection.tags_counted()
    }

    pub(super) fn needs_sibling(self) -> bool {
        self.awake != Awake::Any || self.sibling.bits() != 0
    }

    pub(super) fn check(self) -> Result<(), Invalid> {
        let Selection { kind, mask, tag } = self.selection;
        let source_fits = match self.source {
            TagSource::None => true,
            TagSource::Replay(_) => kind == Kind::ReplayEvent,
            TagSource::Private(tagger) => Selection { tag: 1, ..tagger }.tags_for() == Some(kind),
            TagSource::Listed(taggers) => {
                let mut taggers = taggers.iter().flatten();
                taggers.all(|tagger| tagger.tags_for() == Some(kind))
            }
        };
        Err(if mask & !kind.known_mask() != 0 {
            Invalid::UnknownMask(kind.known_mask())
        } else if mask == 0 && !kind.mask_is_a_code() && !self.complement {
            Invalid::EmptyMask
        } else if tag > 15 || self.threshold > Some(15) {
            Invalid::TooLarge
        } else if (tag != 0 && kind.pair() != Pair::Firm) || !source_fits {
            Invalid::CannotTag
        } else if (self.levels.bits() | self.sibling.bits()) & RINGS.bits() == 0 {
            Invalid::NoLevel
        } else {
            return Ok(());
        })
    }
}

/// The levels that an ESCR can tell apart.
pub(super) const RINGS: Levels = Levels::from_bits(Levels::USER.bits() | Levels::KERNEL.bits());

/// Why a Pentium 4 cannot count an [`Event`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Invalid {
    /// The numbers are not those of a Pentium 4 event.
    Malformed,
    /// The mask has a bit other than these.
    UnknownMask(u16),
    /// The mask selects nothing.
    EmptyMask,
    /// The threshold or the tag is above 15.
    TooLarge,
    /// The event cannot set or count such a tag.
    CannotTag,
    /// One event asks for two replay metrics, or two kinds of tagged operation.
    TwoMetrics,
    /// More than two events tag for one counter.
    TooManyTaggers,
    /// Neither user nor kernel code would count.
    NoLevel,
    /// The model lacks the event.
    NotOnThisModel,
    /// The event speaks of a second thread, and there is none.
    NoSibling,
}

impl Invalid {
    /// The cause and the remedy.
    pub const fn text(self) -> &'static str {
        match self {
            Self::Malformed => "these are not the numbers of a Pentium 4 event: name the event",
            Self::UnknownMask(_) => "the mask has a bit that this event lacks: name its unit masks",
            Self::EmptyMask => "an empty mask counts nothing: name a unit mask",
            Self::TooLarge => "a threshold or a tag has four bits: give 15 at most",
            Self::CannotTag => {
                "only the floating-point and vector events tag for execution_event: drop the tag"
            }
            Self::TwoMetrics => {
                "one counter cannot tell two metrics apart: ask for each as an event of its own"
            }
            Self::TooManyTaggers => {
                "only two events can tag for one counter at a time: give the others another tag"
            }
            Self::NoLevel => "neither user nor kernel code would count: choose one of them",
            Self::NotOnThisModel => {
                "only models 3, 4 and 6 have instr_completed: count instr_retired"
            }
            Self::NoSibling => "this CPU has no Hyper-Threading: drop the attributes for threads",
        }
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())?;
        match self {
            Self::UnknownMask(known) => write!(f, ", or stay within {known:#x}"),
            _ => Ok(()),
        }
    }
}

impl core::error::Error for Invalid {}
