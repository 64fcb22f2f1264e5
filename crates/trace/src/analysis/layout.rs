//! Gives a timing model a benchmark's code and constants at addresses of the benchmark's own.
//!
//! Behind a cache or a branch predictor, cycles follow addresses, and the linker moves all code when any
//! changes. So each section gets the next free place when the benchmark first uses it.

use crate::code::PerBlock;
use crate::{Block, Step};
use barebench_timing::{Effect, EffectKind, Op, Pass, cortex_a};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::Arc;

/// Flash that is in no section is moved in pieces of this size. The linker pools short constants there.
const LOOSE_BYTES: u64 = 8;
/// The limit of a random gap between sections. No microcontroller's cache has larger ways.
const WIDEST_GAP: u64 = 16 << 10;
const RECENT_ADDRESSES: usize = 256;

/// One function or constant, which the linker moves as a whole.
#[derive(Clone, Debug)]
pub struct Section {
    /// Where the section lies in the image.
    pub addresses: Range<u64>,
    /// What its address must be a multiple of.
    pub alignment: u64,
}

/// One way to lay out the sections of an image's flash.
#[derive(Clone, Debug)]
pub struct Layout {
    flash: Range<u64>,
    /// The sections, sorted by address.
    sections: Arc<[Section]>,
    /// The seed of the random gap before each section. With no seed there are no gaps.
    seed: Option<u32>,
}

impl Layout {
    /// A layout in which the sections lie end to end.
    pub fn packed(flash: Range<u64>, mut sections: Vec<Section>) -> Self {
        sections.sort_by_key(|section| section.addresses.start);
        Self {
            flash,
            sections: sections.into(),
            seed: None,
        }
    }

    /// A layout of the same sections, scattered as other code would scatter them.
    pub fn scattered(&self, seed: u32) -> Self {
        Self {
            seed: Some(seed),
            ..self.clone()
        }
    }
}

/// The places that have been given out to one benchmark.
struct Places {
    layout: Layout,
    /// The new address of each section, by its old one.
    given: FxHashMap<u64, u64>,
    free: u64,
    /// The old and the new form of the addresses that were last asked for, each in the one place that its low
    /// bits give it. Returns and loads of constants ask for the same few all the time.
    recent: Box<[Option<(u64, u64)>; RECENT_ADDRESSES]>,
}

impl Places {
    #[inline]
    fn of(&mut self, address: u64) -> u64 {
        if !self.layout.flash.contains(&address) {
            return address;
        }
        let slot = (address / 2) as usize % RECENT_ADDRESSES;
        match self.recent[slot] {
            Some((old, new)) if old == address => new,
            _ => {
                let new = self.find_or_give(address);
                self.recent[slot] = Some((address, new));
                new
            }
        }
    }

    #[inline(never)]
    fn find_or_give(&mut self, address: u64) -> u64 {
        let Layout { sections, seed, .. } = &self.layout;
        let after = sections.partition_point(|section| section.addresses.start <= address);
        let own = sections[..after]
            .last()
            .filter(|section| section.addresses.contains(&address));
        let loose = address - address % LOOSE_BYTES;
        let (addresses, alignment) = own.map_or((loose..loose + LOOSE_BYTES, LOOSE_BYTES), |own| {
            (own.addresses.clone(), own.alignment)
        });
        let start = self.given.entry(addresses.start).or_insert_with(|| {
            let gap = seed.filter(|_| own.is_some()).map_or(0, |seed| {
                fastrand::Rng::with_seed(u64::from(seed) << 32 | self.free).u64(..WIDEST_GAP)
            });
            let start = (self.free + gap).next_multiple_of(alignment);
            self.free = start + (addresses.end - addresses.start);
            start
        });
        *start + (address - addresses.start)
    }

    #[cold]
    fn move_ops(&mut self, block: &Block) -> Box<[Op]> {
        let moved = |op: &Op| Op {
            address: self.of(op.address),
            target: if op.target == 0 {
                0
            } else {
                self.of(op.target)
            },
            ..*op
        };
        block.ops().iter().map(moved).collect()
    }
}

/// Whether an effect is the address that an instruction for the upkeep of a cache takes.
#[inline]
fn names_a_line(block: &Block, effect: Effect) -> bool {
    let class = || Some(block.cortex_a_ops().get(usize::from(effect.place))?.class);
    effect.kind == EffectKind::Operands
        && !block.is_for_cortex_m
        && class() != Some(cortex_a::Class::Divide)
}

/// Turns the steps of one benchmark into what a model takes.
pub(crate) struct Mover {
    places: Places,
    /// Where each block starts in the layout.
    starts: PerBlock<u64>,
    ops: PerBlock<Box<[Op]>>,
    effects: Vec<Effect>,
}

impl Mover {
    pub(crate) fn new(layout: Layout) -> Self {
        Self {
            places: Places {
                free: layout.flash.start,
                given: FxHashMap::default(),
                recent: Box::new([None; RECENT_ADDRESSES]),
                layout,
            },
            starts: PerBlock::default(),
            ops: PerBlock::default(),
            effects: Vec::new(),
        }
    }

    /// Gives out every place anew.
    pub(crate) fn start_afresh(&mut self) {
        *self = Self::new(self.places.layout.clone());
    }

    /// A step as the model of a Cortex-M takes it.
    #[inline]
    pub(crate) fn pass(&mut self, step: &Step<'_>) -> Pass<'_> {
        let next = self.addresses(step).2;
        let ops = self
            .ops
            .get(step.block, || self.places.move_ops(step.block));
        Pass {
            block: step.block.id,
            ops,
            effects: &self.effects,
            next,
        }
    }

    /// Where a step starts, its effects, and where it leads.
    #[inline]
    pub(crate) fn addresses(&mut self, step: &Step<'_>) -> (u64, &[Effect], Option<u64>) {
        let places = &mut self.places;
        let start = *self.starts.get(step.block, || places.of(step.block.start));
        self.effects.clear();
        self.effects
            .extend(step.effects.iter().map(|&effect| Effect {
                value: if effect.is_access() || names_a_line(step.block, effect) {
                    places.of(effect.value)
                } else {
                    effect.value
                },
                ..effect
            }));
        let next = step.next.map(|next| places.of(next));
        (start, &self.effects, next)
    }
}
