//! One run of an instruction, as a pipeline is given it.

use crate::{Effect, EffectKind, Op};

/// The address of a transfer that was skipped: aligned, and on no memory's bus.
const NOWHERE: u64 = 0xffff_fff8;
/// Stands for the address of a transfer that a trace leaves out: aligned, and in RAM.
const USUAL: u64 = 0x2000_0000;

/// One run of an instruction.
#[derive(Clone, Copy)]
pub(crate) struct Step<'a> {
    pub(crate) op: &'a Op,
    /// The address of the next instruction, unless that is outside the window.
    pub(crate) next: Option<u64>,
    /// The instruction's first access unless that is a usual one, and any operands that decide its time.
    pub(crate) effects: &'a [Effect],
    pub(crate) in_it_block: bool,
    /// The instruction's condition failed.
    pub(crate) skipped: bool,
    /// The instruction is a branch that the core's predictor had wrong.
    pub(crate) is_mispredicted: bool,
}

impl<'a> Step<'a> {
    #[inline]
    pub(crate) fn new(
        op: &'a Op,
        effects: &'a [Effect],
        next: Option<u64>,
        in_it_block: bool,
    ) -> Self {
        let mut skipped = effects
            .iter()
            .any(|effect| effect.kind == EffectKind::Skipped);
        // A transfer and a branch show that they were skipped even where the flags are not known.
        if in_it_block && op.is_transfer() {
            skipped |= !effects.iter().any(Effect::is_access);
        } else if in_it_block {
            skipped |= op.is_branch() && next == Some(op.end());
        }
        Self {
            op,
            next,
            effects,
            in_it_block,
            skipped,
            is_mispredicted: false,
        }
    }

    /// The address of its first access.
    #[inline]
    pub(crate) fn data(&self) -> u64 {
        let first = self.effects.iter().find(|effect| effect.is_access());
        first.map_or(if self.skipped { NOWHERE } else { USUAL }, |access| {
            access.value
        })
    }

    /// The two sources of a division or a long multiply. If they are not known, the slowest.
    #[inline]
    pub(crate) fn operands(&self) -> [u32; 2] {
        const LARGEST: u32 = i32::MAX as u32;
        match self
            .effects
            .iter()
            .find(|effect| effect.kind == EffectKind::Operands)
        {
            Some(both) => [both.value as u32, (both.value >> 32) as u32],
            None if self.skipped => [0, 0],
            None if self.op.class == crate::Class::Divide => [LARGEST, 1],
            None => [LARGEST, LARGEST],
        }
    }

    /// Whether it made the core fetch from somewhere else.
    #[inline]
    pub(crate) fn branched(&self) -> bool {
        let op = self.op;
        // A branch to the next instruction goes there either way, and only `skipped` tells.
        let fell_through = op.conditional && self.next == Some(op.end()) && op.target != op.end();
        op.is_branch() && !self.skipped && !fell_through
    }

    /// The extra bus transfers of an access that is not aligned.
    #[inline]
    pub(crate) fn splits(&self) -> u64 {
        match (self.op.width, self.data() % 4) {
            (4, 1 | 3) => 2,
            (4, 2) | (2, 1 | 3) => 1,
            _ => 0,
        }
    }
}
