//! What an instruction did, beyond what its encoding says.

/// One thing that one instruction of a block did. A block's effects are in the order of their places.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effect {
    /// How many instructions of the block came before the one that did it.
    pub place: u16,
    /// What it did.
    pub kind: EffectKind,
    /// The bytes of a load or a store.
    pub size: u16,
    /// The number that [`kind`](Self::kind) tells of.
    pub value: u64,
}

/// The kinds of [`Effect`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EffectKind {
    /// It read memory. The value is the address.
    Load,
    /// It wrote memory. The value is the address.
    Store,
    /// The value is the next eight bytes of its operands, the first in the low bits.
    Operands,
    /// Its condition failed.
    Skipped,
    /// The value is the stack pointer that it found.
    StackPointer,
    /// The value is that of a register which sets its calls apart, or the address at which a secret was written before it.
    Register,
    /// The value is the cycles that it took on a core's RTL.
    Took,
    /// It read a device's register whose value was guessed, to end a wait. The value is the address.
    Guessed,
    /// It changed how the flash is set up. The value has the [bits](barebench_board::FlashSettings::bits) of that.
    FlashSettings,
}

impl Effect {
    /// Whether it is a load or a store.
    #[inline]
    pub fn is_access(&self) -> bool {
        matches!(self.kind, EffectKind::Load | EffectKind::Store)
    }
}
