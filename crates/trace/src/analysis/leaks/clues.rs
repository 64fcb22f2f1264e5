//! What one call did that could leak: where it branched, what it accessed, and some operands.
//!
//! The instructions between two branches follow from the first, so they are left out. Clues are
//! kept in a temporary file, as a long call has more of them than memory should hold.

use crate::Error;
use memmap2::Mmap;
use std::fs::File;
use std::io::{BufWriter, Write};

/// What a secret steers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LeakKind {
    /// The operands of an instruction whose time depends on them.
    Operand,
    /// The memory that an instruction used.
    Address,
    /// Where an instruction went on to.
    Branch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Clue {
    /// The address of the instruction.
    pub(super) at: u64,
    pub(super) kind: LeakKind,
    /// The operands, the address accessed, or where control went.
    pub(super) value: u64,
    /// What a timing model gives the instruction for its operands, or else 0.
    pub(super) cycles: u8,
    /// The number of calls that have not returned.
    pub(super) depth: u32,
    /// The number of the instruction's [`Context`](crate::flow::Context).
    pub(super) context: u16,
}

pub(super) type Packed = [u64; 3];

impl Clue {
    fn pack(self) -> Packed {
        let rest = u64::from(self.depth) << 32
            | u64::from(self.context) << 16
            | u64::from(self.cycles) << 8
            | self.kind as u64;
        [self.at, self.value, rest]
    }

    pub(super) fn unpack(&[at, value, rest]: &Packed) -> Self {
        Self {
            at,
            kind: match rest as u8 {
                0 => LeakKind::Operand,
                1 => LeakKind::Address,
                _ => LeakKind::Branch,
            },
            value,
            cycles: (rest >> 8) as u8,
            depth: (rest >> 32) as u32,
            context: (rest >> 16) as u16,
        }
    }

    pub(super) fn is_branch(&self) -> bool {
        self.kind == LeakKind::Branch
    }
}

/// The clues of a call that has ended.
#[derive(Default)]
pub(super) struct Clues(Option<Mmap>);

impl Clues {
    pub(super) fn all(&self) -> &[Packed] {
        self.0.as_deref().map_or(&[], bytemuck::cast_slice)
    }
}

/// The clues of a call that is running. Nothing is written while they are those of the reference.
#[derive(Default)]
pub(super) struct Recording {
    matched: usize,
    file: Option<BufWriter<File>>,
}

impl Recording {
    #[inline]
    pub(super) fn push(&mut self, clue: Clue, reference: &[Packed]) -> Result<(), Error> {
        let clue = clue.pack();
        if self.file.is_none() && reference.get(self.matched) == Some(&clue) {
            self.matched += 1;
            return Ok(());
        }
        Ok(self.file(reference)?.write_all(bytemuck::bytes_of(&clue))?)
    }

    fn file(&mut self, reference: &[Packed]) -> Result<&mut BufWriter<File>, Error> {
        match &mut self.file {
            Some(file) => Ok(file),
            absent => {
                let mut file = BufWriter::with_capacity(1 << 16, tempfile::tempfile()?);
                file.write_all(bytemuck::cast_slice(&reference[..self.matched]))?;
                Ok(absent.insert(file))
            }
        }
    }

    /// The clues of the call that has ended. `None` if it did just what the reference did.
    pub(super) fn finish(mut self, reference: &[Packed]) -> Result<Option<Clues>, Error> {
        if self.file.is_none() && self.matched == reference.len() {
            return Ok(None);
        }
        let file = self.file(reference)?;
        file.flush()?;
        // SAFETY: the file has no name, and is not written again.
        Ok(Some(Clues(Some(unsafe { Mmap::map(file.get_ref()) }?))))
    }
}
