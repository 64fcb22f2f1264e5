//! What the plugin sends to the host: a stream of 64-bit words in this machine's byte order. Both are
//! built from this file, so it needs no version.
//!
//! A block is defined once, and then takes one word each time that it runs. What an instruction did
//! follows its block's [`Record::Run`]. All that tells of how a block was reached comes before that.

/// The most instructions in one of QEMU's blocks.
pub(crate) const LONGEST_BLOCK: usize = 512;
/// The most bytes in an instruction.
pub(crate) const LONGEST_INSTRUCTION: usize = 15;

const TAG_MASK: u64 = 7;
const RUN: u64 = 0;
const NEAR_ACCESS: u64 = 1;
const OTHER: u64 = 2;

/// Why an exception was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Raised {
    /// The instruction before the exception raised it: a fault or a system call.
    ByCode,
    /// A device, a timer or another core raised the exception.
    ByInterrupt,
    /// The vector is shared by exceptions that code raises and by interrupts.
    Either,
}

/// What a Cortex-M has done with the FPU's registers, on its way into a handler.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(unreachable_pub, reason = "the host shows it, and the plugin does not")]
pub enum FpuFrame {
    /// The FPU's registers were not in use.
    #[default]
    Absent,
    /// The FPU's registers have room on the stack, and go there only once the handler uses the FPU.
    Reserved,
    /// The FPU's registers are on the stack.
    Stacked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Record {
    /// The block with this number starts. Blocks are numbered from 0 as they are defined.
    Run { block: u32 },
    /// The instruction at this place in the block read or wrote memory.
    Access {
        place: u16,
        address: u64,
        size: u16,
        is_store: bool,
    },
    /// These are the next eight bytes of an instruction's operands.
    Operands { place: u16, bytes: u64 },
    /// An instruction's condition failed.
    Skipped { place: u16 },
    /// An instruction found the stack pointer here. Sent as a block starts, and when the pointer moves.
    StackPointer { place: u16, address: u64 },
    /// Before an instruction, a key had this value, or a plant was written at this address.
    Register { place: u16, value: u64 },
    /// The exception that a core is taking has this cause, as its family numbers them.
    Cause { code: u32 },
    /// The exception that a core is taking is for this address.
    BadAddress { address: u64 },
    /// The core has slept for so many cycles, after the last block.
    Slept { cycles: u64 },
    /// The block's only instruction took this long on a core's RTL.
    Took { cycles: u32 },
    /// An instruction has read a device's register whose value was guessed.
    Guessed { place: u16, address: u32 },
    /// An instruction has given the flash the settings with these bits.
    FlashSettings { place: u16, bits: u32 },
    /// The block was left after this many of its instructions, of which the last may have faulted.
    Left { after: u16 },
    /// Describes the next block. Two words follow for each instruction: its length, then its bytes.
    Define {
        address: u64,
        count: u16,
        is_thumb: bool,
    },
    /// The machine has this many cores.
    Cores { count: u32 },
    /// What follows runs on this core.
    Core { number: u32 },
    /// What follows runs in the handler of this exception of a Cortex-M, or in a thread if it is 0.
    /// `fpu` means something only where the handler starts.
    Handler { number: u16, fpu: FpuFrame },
    /// This QEMU names the wrong core for code that another core has run before.
    CoresAreMixed,
    /// The next block is where the core enters a handler.
    Vector { raised: Raised },
    /// The last block may have gone over to another stack, and left the stack pointer here.
    Stack { address: u64 },
    /// The block that has started puts the core to sleep.
    Idle,
}

/// The word of an access, but for its address. `None` for a size that it has no room for.
#[inline]
pub(crate) fn near_access_head(place: u16, size: u16, is_store: bool) -> Option<u64> {
    let fits = size.is_power_of_two() && size <= 128;
    fits.then(|| {
        u64::from(place) << 7
            | u64::from(size.ilog2()) << 4
            | u64::from(is_store) << 3
            | NEAR_ACCESS
    })
}

/// The whole word of an access, if its address has no more than 48 significant bits.
#[inline]
pub(crate) fn near_access(head: u64, address: u64) -> Option<u64> {
    let shifted = address << 16;
    (shifted.cast_signed() >> 16 == address.cast_signed()).then_some(shifted | head)
}

#[inline]
pub(crate) fn run(block: u32) -> u64 {
    u64::from(block) << 32 | RUN
}

/// The two words of an instruction in a definition.
pub(crate) fn instruction_words(bytes: &[u8]) -> [u64; 2] {
    let mut packed = [0; 1 + LONGEST_INSTRUCTION];
    packed[0] = bytes.len() as u8;
    packed[1..=bytes.len()].copy_from_slice(bytes);
    let packed = u128::from_le_bytes(packed);
    [packed as u64, (packed >> 64) as u64]
}

/// The length and the bytes that [`instruction_words`] has packed.
pub(crate) fn instruction_in([low, high]: [u64; 2]) -> (u8, [u8; LONGEST_INSTRUCTION]) {
    let [size, bytes @ ..] = (u128::from(high) << 64 | u128::from(low)).to_le_bytes();
    (size, bytes)
}

impl Record {
    /// The record's first word, and its second if it has one.
    pub(crate) fn encode(self) -> (u64, Option<u64>) {
        let (kind, small, large, second): (u8, u16, u32, _) = match self {
            Self::Run { block } => return (run(block), None),
            Self::Access {
                place,
                address,
                size,
                is_store,
            } => {
                let head = near_access_head(place, size, is_store);
                if let Some(word) = head.and_then(|head| near_access(head, address)) {
                    return (word, None);
                }
                (is_store.into(), place, size.into(), Some(address))
            }
            Self::Operands { place, bytes } => (2, place, 0, Some(bytes)),
            Self::StackPointer { place, address } => (3, place, 0, Some(address)),
            Self::Define {
                address,
                count,
                is_thumb,
            } => (4, count, is_thumb.into(), Some(address)),
            Self::Stack { address } => (5, 0, 0, Some(address)),
            Self::Skipped { place } => (6, place, 0, None),
            Self::Took { cycles } => (7, 0, cycles, None),
            Self::Left { after } => (8, after, 0, None),
            Self::Cores { count } => (9, 0, count, None),
            Self::Core { number } => (10, 0, number, None),
            Self::Handler { number, fpu } => (11, number, fpu as u32, None),
            Self::Vector { raised } => (12, raised as u16, 0, None),
            Self::Idle => (13, 0, 0, None),
            Self::CoresAreMixed => (14, 0, 0, None),
            Self::Guessed { place, address } => (15, place, address, None),
            Self::FlashSettings { place, bits } => (16, place, bits, None),
            Self::Register { place, value } => (17, place, 0, Some(value)),
            Self::Cause { code } => (18, 0, code, None),
            Self::BadAddress { address } => (19, 0, 0, Some(address)),
            Self::Slept { cycles } => (20, 0, 0, Some(cycles)),
        };
        (
            u64::from(large) << 32 | u64::from(small) << 16 | u64::from(kind) << 8 | OTHER,
            second,
        )
    }

    /// The record that starts with `word`. `second` gives the next word, and is called only if the
    /// record has one. `None` if that is lacking, or if there is no such record.
    #[inline(always)]
    pub(crate) fn decode(word: u64, second: impl FnOnce() -> Option<u64>) -> Option<Self> {
        let (small, large) = ((word >> 16) as u16, (word >> 32) as u32);
        if word & TAG_MASK == RUN {
            return Some(Self::Run { block: large });
        }
        if word & TAG_MASK == NEAR_ACCESS {
            return Some(Self::Access {
                place: word as u16 >> 7,
                address: (word.cast_signed() >> 16).cast_unsigned(),
                size: 1 << (word >> 4 & 7),
                is_store: word & 8 != 0,
            });
        }
        Some(match (word >> 8) as u8 {
            _ if word & 0xff != OTHER => return None,
            kind @ (0 | 1) => Self::Access {
                place: small,
                address: second()?,
                size: large as u16,
                is_store: kind == 1,
            },
            2 => Self::Operands {
                place: small,
                bytes: second()?,
            },
            3 => Self::StackPointer {
                place: small,
                address: second()?,
            },
            4 => Self::Define {
                address: second()?,
                count: small,
                is_thumb: large != 0,
            },
            5 => Self::Stack { address: second()? },
            6 => Self::Skipped { place: small },
            7 => Self::Took { cycles: large },
            8 => Self::Left { after: small },
            9 => Self::Cores { count: large },
            10 => Self::Core { number: large },
            11 => Self::Handler {
                number: small,
                fpu: *[FpuFrame::Absent, FpuFrame::Reserved, FpuFrame::Stacked]
                    .get(large as usize)?,
            },
            12 => Self::Vector {
                raised: *[Raised::ByCode, Raised::ByInterrupt, Raised::Either]
                    .get(usize::from(small))?,
            },
            13 => Self::Idle,
            14 => Self::CoresAreMixed,
            15 => Self::Guessed {
                place: small,
                address: large,
            },
            16 => Self::FlashSettings {
                place: small,
                bits: large,
            },
            17 => Self::Register {
                place: small,
                value: second()?,
            },
            18 => Self::Cause { code: large },
            19 => Self::BadAddress { address: second()? },
            20 => Self::Slept { cycles: second()? },
            _ => return None,
        })
    }
}
