//! What the plugin sends to the host. Both are built from this file, so it needs no version.

/// The size of every record.
pub(crate) const RECORD_BYTES: usize = 16;

/// The first bytes of an instruction: enough to tell a branch on every architecture.
pub(crate) type Opcode = [u8; 6];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Record {
    /// A window opens.
    Open,
    /// The window closes.
    Close,
    /// Describes an instruction before its first run. They are numbered from 0 in the order sent.
    Define {
        address: u64,
        size: u8,
        opcode: Opcode,
    },
    /// `count` instructions ran, from number `first` on. Only the last may have branched.
    Run { first: u32, count: u32 },
    /// The last instruction that ran read or wrote memory.
    Access {
        address: u64,
        size: u16,
        store: bool,
    },
}

impl Record {
    #[inline]
    pub(crate) fn encode(self) -> [u8; RECORD_BYTES] {
        let (head, word) = match self {
            Self::Open => (0, 0),
            Self::Close => (1, 0),
            Self::Define {
                address,
                size,
                opcode: [a, b, c, d, e, f],
            } => (u64::from_le_bytes([2, size, a, b, c, d, e, f]), address),
            Self::Run { first, count } => (3, u64::from(count) << 32 | u64::from(first)),
            Self::Access {
                address,
                size,
                store,
            } => (4 | u64::from(store) << 8 | u64::from(size) << 16, address),
        };
        (u128::from(word) << 64 | u128::from(head)).to_le_bytes()
    }

    #[inline]
    pub(crate) fn decode(bytes: [u8; RECORD_BYTES]) -> Option<Self> {
        let [tag, byte, opcode @ .., _, _, _, _, _, _, _, _] = bytes;
        let word = (u128::from_le_bytes(bytes) >> 64) as u64;
        Some(match tag {
            0 => Self::Open,
            1 => Self::Close,
            2 => Self::Define {
                address: word,
                size: byte,
                opcode,
            },
            3 => Self::Run {
                first: word as u32,
                count: (word >> 32) as u32,
            },
            4 => Self::Access {
                address: word,
                size: u16::from_le_bytes([opcode[0], opcode[1]]),
                store: byte != 0,
            },
            _ => return None,
        })
    }
}
