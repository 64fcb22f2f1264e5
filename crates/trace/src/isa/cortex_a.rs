//! Turns the instructions of a block into what the model of a Cortex-A takes, in any of Arm's sets.

use super::{Decoded, Isa, a32, a64};
use barebench_timing::cortex_a::{Class, Op, Ops, Registers};

/// Decodes a block from the bytes of each instruction. An unknown one has the class [`Class::Unknown`].
pub(crate) fn cortex_a_ops(isa: Isa, encodings: &[&[u8]]) -> Ops {
    // An instruction that an IT covers is decoded together with the IT, to get its condition.
    let mut ahead = Vec::new().into_iter();
    let op_at = |place: usize| {
        if ahead.len() == 0 {
            const MOST_COVERED: usize = 4;
            let group = &encodings[place..encodings.len().min(place + 1 + MOST_COVERED)];
            ahead = isa.decode_with_covered(&group.concat(), 0).into_iter();
        }
        let op = ahead.next().map(|decoded| decoded.cortex_a_op());
        Op {
            bytes: encodings[place].len() as u8,
            ..op.unwrap_or_default()
        }
    };
    (0..encodings.len()).map(op_at).collect()
}

impl Decoded {
    pub(crate) fn cortex_a_op(&self) -> Op {
        match self.isa {
            Isa::Aarch64 => a64::op_of(self),
            _ => a32::op_of(self),
        }
    }
}

/// Whether a name is among the words of a list.
pub(super) fn is_listed(name: &str, list: &str) -> bool {
    list.split_whitespace().any(|known| known == name)
}

pub(super) fn union(sets: &[Registers]) -> Registers {
    sets.iter().fold(0, |all, one| all | one)
}

/// An instruction that uses no register.
pub(super) fn bare(class: Class) -> Op {
    Op {
        class,
        ..Op::default()
    }
}
