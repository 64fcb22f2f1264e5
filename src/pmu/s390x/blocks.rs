//! The layouts of what the facilities store and load.

use super::Block;
use crate::event::s390x::SamplingLimits;

/// The facility bits of STFLE.
pub(super) mod facility {
    pub(crate) const PROGRAM_PARAMETER: usize = 40;
    pub(crate) const COUNTERS: usize = 67;
    pub(crate) const SAMPLING: usize = 68;
    pub(crate) const STORE_MULTIPLE: usize = 142;
}

/// The bits in the parameter of a measurement alert.
pub(super) mod alert {
    /// An invalid entry address, or an incorrect table entry.
    pub(crate) const BAD_SAMPLE_MEMORY: u32 = 0b11 << 30;
    pub(crate) const SAMPLES_LOST: u32 = 1 << 22;
    pub(crate) const MT_COUNTS_LOST: u32 = 1 << 15;
    pub(crate) const COUNTS_LOST: u32 = 1 << 6;
}

/// The big-endian number in these bytes.
pub(super) fn number(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .fold(0, |sum, &byte| sum << 8 | u64::from(byte))
}

/// What QCTRI stores. The masks have one bit a set.
#[derive(Clone, Copy)]
pub(super) struct CounterInfo {
    pub(super) cfvn: u16,
    pub(super) csvn: u16,
    pub(super) authorised: u16,
    pub(super) enabled: u16,
    pub(super) active: u16,
}

impl From<Block> for CounterInfo {
    fn from(Block(bytes): Block) -> Self {
        let field = |at: usize| u16::from_be_bytes([bytes[at], bytes[at + 1]]);
        Self {
            cfvn: field(0),
            authorised: field(2),
            enabled: field(4),
            active: field(6),
            csvn: field(10),
        }
    }
}

/// The operand of LCCTL.
pub(super) const fn counter_controls(enabled: u16, active: u16) -> u64 {
    (enabled as u64) << 16 | active as u64
}

/// The sampling modes, as they stand in the active, enabled and authorised fields.
pub(super) mod mode {
    pub(crate) const DIAGNOSTIC: u8 = 1;
    pub(crate) const BASIC: u8 = 2;
}

/// Where the machine puts its next sample: the real addresses of a table entry, and of a place
/// in that entry's block.
#[derive(Clone, Copy)]
pub(super) struct Position {
    pub(super) table_entry: u64,
    pub(super) data_entry: u64,
}

/// What QSI stores.
#[derive(Clone, Copy)]
pub(super) struct SamplingInfo {
    pub(super) limits: SamplingLimits,
    pub(super) enabled: u8,
    pub(super) active: u8,
    pub(super) basic_bytes: usize,
    pub(super) diagnostic_bytes: usize,
    /// Where the next sample goes. Valid only while sampling is enabled.
    pub(super) position: Position,
    pub(super) suspended: bool,
}

impl From<Block> for SamplingInfo {
    fn from(Block(bytes): Block) -> Self {
        let modes = mode::BASIC | mode::DIAGNOSTIC;
        Self {
            limits: SamplingLimits {
                basic: bytes[1] & mode::BASIC != 0,
                diagnostic: bytes[1] & mode::DIAGNOSTIC != 0,
                min_period: number(&bytes[8..16]),
                max_period: number(&bytes[16..24]),
            },
            enabled: bytes[2] & modes,
            active: bytes[3] & modes,
            basic_bytes: number(&bytes[4..6]) as usize,
            diagnostic_bytes: number(&bytes[6..8]) as usize,
            position: Position {
                table_entry: number(&bytes[24..32]),
                data_entry: number(&bytes[32..40]),
            },
            suspended: bytes[43] & 1 != 0,
        }
    }
}

/// The operand of LSCTL.
pub(super) fn sampling_controls(enabled: u8, active: u8, period: u64, at: Position) -> Block {
    // As the host, this program finds its own parameter in each sample's host field.
    const HOST: u64 = 1 << 62;
    let flags = HOST | u64::from(enabled) << 8 | u64::from(active);
    let mut block = Block::default();
    let fields = [flags, period, at.table_entry, at.data_entry];
    for (bytes, field) in block.0.as_chunks_mut().0.iter_mut().zip(fields) {
        *bytes = field.to_be_bytes();
    }
    block
}
