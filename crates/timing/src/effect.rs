//! What an instruction did, beyond what its encoding says.

/// One thing that one instruction of a block did. A block's effects are in the order of their places.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effect {
    /// How many instructions of the block came before the one that had the effect.
    pub place: u16,
    /// What the instruction did.
    pub kind: EffectKind,
    /// The bytes of a load or a store.
    pub size: u16,
    /// The number that [`kind`](Self::kind) tells of.
    pub value: u64,
}

/// The kinds of [`Effect`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EffectKind {
    /// The instruction read memory. The value is the address.
    Load,
    /// The instruction wrote memory. The value is the address.
    Store,
    /// The value is the next eight bytes of the instruction's operands, the first in the low bits.
    Operands,
    /// The instruction's condition failed.
    Skipped,
    /// The value is the stack pointer that the instruction found.
    StackPointer,
    /// The value is a register that sets calls apart, or the address at which a secret was written just
    /// before the instruction.
    Register,
    /// The value is the cycles that the instruction took on a core's RTL.
    Took,
    /// The instruction read a device's register whose value was guessed, to end a wait. The value is the
    /// address.
    Guessed,
    /// The instruction changed how the flash is set up. The value has the
    /// [bits](barebench_board::FlashSettings::bits) of the new settings.
    FlashSettings,
}

impl Effect {
    /// Whether it is a load or a store.
    #[inline]
    pub fn is_access(&self) -> bool {
        matches!(self.kind, EffectKind::Load | EffectKind::Store)
    }
}
