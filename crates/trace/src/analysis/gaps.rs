//! What a timing model was given and could not time.

use crate::code::PerBlock;
use crate::cortex_m_map::SYSTEM_BUS;
use crate::{Block, Step};
use barebench_board::Core;
use barebench_timing::{Class, EffectKind, Op, OperandTime, cortex_a};
use std::collections::{BTreeMap, BTreeSet};

/// What ran and could not be timed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Gaps {
    /// The instructions that the model does not know, by address. Each was given one cycle.
    pub unknown: BTreeMap<u64, String>,
    /// The instructions whose operands QEMU did not give, by address. Each was given its longest time.
    pub unread: BTreeMap<u64, String>,
    /// The core slept, for a time that is left out.
    pub slept: bool,
    /// The FPU was used, whose times have been checked less than the rest.
    pub used_fpu: bool,
    /// Code was fetched over the system bus, whose times no recording of a whole program has confirmed.
    pub ran_from_ram: bool,
    /// The kinds of a Cortex-A's work whose times no recording has confirmed.
    pub unconfirmed: BTreeSet<&'static str>,
    /// A call spent much of its time on a Cortex-A's misses and mispredictions.
    pub missed: bool,
}

/// What a model does not know of one instruction.
#[derive(Clone, Copy)]
enum Doubt {
    Unknown,
    Sleeps,
    /// The instruction's time depends on its operands, which the trace should have.
    NeedsOperands,
    /// The instruction is of this kind, whose time no recording has confirmed.
    Unconfirmed(&'static str),
}

/// What in one block may leave a gap.
pub(crate) struct Suspects {
    /// Each doubt, with the place of its instruction.
    doubts: Vec<(u16, Doubt)>,
    uses_fpu: bool,
    is_in_ram: bool,
}

/// Finds the gaps in the steps of one core's model.
pub(crate) struct GapFinder {
    core: Core,
    suspects: PerBlock<Option<Box<Suspects>>>,
}

impl GapFinder {
    pub(crate) fn new(core: Core) -> Self {
        Self {
            core,
            suspects: PerBlock::default(),
        }
    }

    /// What in a step's block may leave a gap. `None` if nothing can, as in nearly every block.
    #[inline(always)]
    pub(crate) fn suspects(&mut self, step: &Step<'_>) -> Option<&Suspects> {
        self.suspects
            .get(step.block, || Suspects::among(step.block, self.core))
            .as_deref()
    }
}

impl Suspects {
    #[cold]
    fn among(block: &Block, core: Core) -> Option<Box<Self>> {
        let suspects = if core.is_cortex_m() {
            Self::on_cortex_m(block, core)
        } else {
            Self::on_cortex_a(block, core)
        };
        (suspects.uses_fpu || suspects.is_in_ram || !suspects.doubts.is_empty())
            .then(|| Box::new(suspects))
    }

    fn on_cortex_m(block: &Block, core: Core) -> Self {
        let doubt = |(place, &op): (u16, &Op)| match op.class {
            Class::Unknown => Some((place, Doubt::Unknown)),
            Class::Sleep => Some((place, Doubt::Sleeps)),
            _ => OperandTime::of(core, op).map(|_| (place, Doubt::NeedsOperands)),
        };
        Self {
            doubts: (0..).zip(block.ops()).filter_map(doubt).collect(),
            uses_fpu: block.ops().iter().any(Op::uses_fpu),
            is_in_ram: block.start >= SYSTEM_BUS.start,
        }
    }

    fn on_cortex_a(block: &Block, core: Core) -> Self {
        let doubts = |(place, op): (u16, &cortex_a::Op)| {
            let of_its_class = match op.class {
                cortex_a::Class::Unknown => Some(Doubt::Unknown),
                cortex_a::Class::Sleep => Some(Doubt::Sleeps),
                cortex_a::Class::Divide => Some(Doubt::NeedsOperands),
                _ => None,
            };
            let unconfirmed = cortex_a::unconfirmed(core, op).map(Doubt::Unconfirmed);
            of_its_class
                .into_iter()
                .chain(unconfirmed)
                .map(move |doubt| (place, doubt))
        };
        Self {
            doubts: (0..)
                .zip(block.cortex_a_ops().iter())
                .flat_map(doubts)
                .collect(),
            uses_fpu: false,
            is_in_ram: false,
        }
    }
}

impl Gaps {
    /// Notes whether a call of so many cycles lost many to misses or used devices, by a Cortex-A's events.
    pub(crate) fn weigh(&mut self, events: &cortex_a::Events, cycles: u64) {
        const MUCH_IN_PERCENT: u64 = 10;
        self.missed |= events.lost_cycles() * 100 > cycles * MUCH_IN_PERCENT;
        if events[cortex_a::Event::DeviceAccess] > 0 {
            self.unconfirmed.insert("devices");
        }
    }

    pub(crate) fn note(&mut self, step: &Step<'_>, suspects: &Suspects) {
        self.used_fpu |= suspects.uses_fpu;
        self.ran_from_ram |= suspects.is_in_ram;
        for &(place, doubt) in &suspects.doubts {
            let has = |kind| step.count(place, kind) > 0;
            let name_in = |named: &mut BTreeMap<u64, String>| {
                let address = step.block.instructions[usize::from(place)].address;
                named
                    .entry(address)
                    .or_insert_with(|| step.block.describe(place.into()));
            };
            match doubt {
                Doubt::Unconfirmed(kind) => _ = self.unconfirmed.insert(kind),
                _ if has(EffectKind::Operands) || has(EffectKind::Skipped) => {}
                Doubt::Unknown => name_in(&mut self.unknown),
                Doubt::NeedsOperands => name_in(&mut self.unread),
                Doubt::Sleeps => self.slept = true,
            }
        }
    }
}
