//! A typed event as the two numbers of a portable one, and back.
//!
//! Parts combine by OR and 0 means "not given", so that a catalog can hold them as unit masks.

use super::event::RINGS;
use super::tagging::{Selection, TagSource};
use super::{Awake, Event, Invalid, Kind, Replay};
use crate::event::{self, Family, Levels, What};

/// A field of `config` or `extra`.
#[derive(Clone, Copy)]
pub(super) struct PackedField {
    pub(super) shift: u8,
    pub(super) width: u8,
}

impl PackedField {
    const fn new(shift: u8, width: u8) -> Self {
        Self { shift, width }
    }

    const fn largest(self) -> u64 {
        (1 << self.width) - 1
    }

    pub(super) const fn get(self, word: u64) -> u64 {
        word >> self.shift & self.largest()
    }

    pub(super) const fn put(self, value: u64) -> u64 {
        (value & self.largest()) << self.shift
    }
}

// The fields of `config`. Tag and threshold are wide enough to carry a bad value to its error.
pub(super) const KIND: PackedField = PackedField::new(0, 8);
pub(super) const MASK: PackedField = PackedField::new(8, 16);
pub(super) const TAG: PackedField = PackedField::new(24, 8);
pub(super) const THRESHOLD: PackedField = PackedField::new(32, 8);
pub(super) const COMPARE: PackedField = PackedField::new(40, 1);
pub(super) const COMPLEMENT: PackedField = PackedField::new(41, 1);
pub(super) const EDGE: PackedField = PackedField::new(42, 1);
/// The CCCR's active-thread field, inverted.
pub(super) const NOT_AWAKE: PackedField = PackedField::new(43, 2);
pub(super) const SIBLING: PackedField = PackedField::new(45, 2);
pub(super) const CONFIG_BITS: u32 = 47;

// The fields of `extra`, of which one at most is used.
/// One bit for each of [`Replay::ALL`].
const REPLAY: PackedField = PackedField::new(0, 9);
/// The mask of [`Kind::UopType`].
const MEMORY: PackedField = PackedField::new(12, 3);
/// One bit for each kind from [`FIRST_EXECUTED`] on.
const EXECUTED: PackedField = PackedField::new(16, 8);
const LISTED: [PackedField; 2] = [PackedField::new(32, 16), PackedField::new(48, 16)];

const FIRST_EXECUTED: usize = Kind::SseInputAssist as usize;

fn kind(number: usize) -> Result<Kind, Invalid> {
    Kind::ALL.get(number).copied().ok_or(Invalid::Malformed)
}

/// A tagger in 16 bits: its kind, then the one field in which taggers of that kind differ.
fn pack_tagger(tagger: Selection) -> u64 {
    let detail = match tagger.kind {
        Kind::UopType => tagger.mask as u8,
        _ => tagger.tag,
    };
    u16::from_le_bytes([tagger.kind as u8, detail]).into()
}

fn unpack_tagger(bits: u64) -> Result<Option<Selection>, Invalid> {
    let [number, detail] = (bits as u16).to_le_bytes();
    let usual = Selection::of(kind(number.into())?);
    Ok((bits != 0).then_some(match usual.kind {
        Kind::UopType => usual.masked(u16::from(detail) & usual.mask),
        _ => Selection {
            tag: detail,
            ..usual
        },
    }))
}

impl TagSource {
    fn pack(self) -> u64 {
        match self {
            Self::None => 0,
            Self::Replay(replay) => REPLAY.put(1 << replay as u8),
            Self::Private(tagger) if tagger.kind == Kind::UopType => MEMORY.put(tagger.mask.into()),
            Self::Private(tagger) => match (tagger.kind as usize).checked_sub(FIRST_EXECUTED) {
                Some(place @ ..8) => EXECUTED.put(1 << place),
                // No field holds a kind that cannot tag, so it travels as a value that is refused.
                _ => u64::MAX,
            },
            Self::Listed(taggers) => (LISTED.iter().zip(taggers))
                .map(|(field, tagger)| field.put(tagger.map_or(0, pack_tagger)))
                .sum(),
        }
    }

    fn unpack(extra: u64) -> Result<Self, Invalid> {
        let place = |field: PackedField| field.get(extra).trailing_zeros() as usize;
        let source = if extra == 0 {
            Self::None
        } else if let Some(&replay) = Replay::ALL.get(place(REPLAY)) {
            Self::Replay(replay)
        } else if MEMORY.get(extra) != 0 {
            let all = Selection::of(Kind::UopType);
            Self::Private(all.masked(MEMORY.get(extra) as u16 & all.mask))
        } else if EXECUTED.get(extra) != 0 {
            Self::Private(Selection::of(kind(FIRST_EXECUTED + place(EXECUTED))?))
        } else {
            let [first, second] = LISTED.map(|field| unpack_tagger(field.get(extra)));
            Self::Listed([first?, second?])
        };
        if source.pack() == extra {
            Ok(source)
        } else {
            Err(Invalid::TwoMetrics)
        }
    }
}

impl From<Event> for event::Event {
    fn from(event: Event) -> Self {
        let config = KIND.put(event.kind() as u64)
            | MASK.put(event.selection.mask.into())
            | TAG.put(event.selection.tag.into())
            | THRESHOLD.put(event.threshold.unwrap_or(0).into())
            | COMPARE.put(event.threshold.is_some().into())
            | COMPLEMENT.put(event.complement.into())
            | EDGE.put(event.edge.into())
            | NOT_AWAKE.put(!(event.awake as u64))
            | SIBLING.put((event.sibling.bits() & RINGS.bits()).into());
        Self {
            what: What::Native {
                family: Family::NetBurst,
                config,
                extra: event.source.pack(),
            },
            levels: event.levels,
            counters: event.counters,
        }
    }
}

impl TryFrom<event::Event> for Event {
    type Error = Invalid;

    fn try_from(event: event::Event) -> Result<Self, Invalid> {
        let What::Native {
            family: Family::NetBurst,
            config,
            extra,
        } = event.what
        else {
            return Err(Invalid::Malformed);
        };
        if config >> CONFIG_BITS != 0 {
            return Err(Invalid::Malformed);
        }
        let selection = Selection {
            kind: kind(KIND.get(config) as usize)?,
            mask: MASK.get(config) as u16,
            tag: TAG.get(config) as u8,
        };
        // The threshold, the complement and the edge do nothing unless the comparator is on, so each implies
        // it.
        let compares = [THRESHOLD, COMPARE, COMPLEMENT, EDGE]
            .iter()
            .any(|field| field.get(config) != 0);
        let typed = Self {
            selection,
            source: TagSource::unpack(extra)?,
            threshold: compares.then_some(THRESHOLD.get(config) as u8),
            complement: COMPLEMENT.get(config) != 0,
            edge: EDGE.get(config) != 0,
            awake: [Awake::Any, Awake::Both, Awake::One, Awake::Neither]
                [NOT_AWAKE.get(config) as usize],
            levels: event.levels,
            sibling: Levels::from_bits(SIBLING.get(config) as u8),
            counters: super::COUNTERS & event.counters,
        };
        Ok(typed)
    }
}
