//! The sampling facility, which walks the program's tables in real memory.

use super::{Config, Psw};
use core::ops::RangeInclusive;
use core::ptr;

/// The sampling periods that the model takes, in cycles.
pub const PERIODS: RangeInclusive<u64> = 2..=1 << 40;
/// The size of a diagnostic entry. It is a zEC12's, which leaves entries unaligned.
pub const DIAGNOSTIC_BYTES: usize = 85;

const BASIC_ACTIVE: u64 = 0x2;
const DIAGNOSTIC_ACTIVE: u64 = 0x1;
const ACTIVE: u64 = BASIC_ACTIVE | DIAGNOSTIC_ACTIVE;
const HOST: u64 = 1 << 62;
const TRAILER: u64 = 4032;
const FULL: u8 = 0x80;
const ALERT_REQUEST: u8 = 0x40;
const BLOCK_FULL_ALERT: u32 = 1 << 29;

pub(super) struct Sampling {
    translation: u64,
    /// The authorised modes, in the layout of the active ones.
    authorised: u64,
    /// The enabled and the active modes.
    pub(super) controls: u64,
    period: u64,
    until_next: u64,
    tear: u64,
    dear: u64,
    pub(super) parameter: u64,
    pub(super) taken: u64,
    pub(super) links: u64,
}

impl Sampling {
    pub(super) fn new(config: &Config) -> Self {
        let [basic, diagnostic] = config.may_sample.map(u64::from);
        Self {
            translation: config.translation,
            authorised: basic << 1 | diagnostic,
            controls: 0,
            period: 0,
            until_next: 0,
            tear: 0,
            dear: 0,
            parameter: 0,
            taken: 0,
            links: 0,
        }
    }

    pub(super) fn forbid(&mut self) {
        self.authorised = 0;
        self.controls = 0;
    }

    pub(super) fn query(&self, suspended: bool) -> [u8; 64] {
        let mut block = [0; 64];
        let flags = (self.authorised << 16 | self.controls) as u32;
        block[..4].copy_from_slice(&flags.to_be_bytes());
        block[5] = 32;
        block[7] = DIAGNOSTIC_BYTES as u8;
        let [tear, dear] = match self.controls {
            0 => [0xbad0_0000_0000_0000; 2],
            _ => [self.tear, self.dear],
        };
        let fields = [*PERIODS.start(), *PERIODS.end(), tear, dear];
        block[8..40].copy_from_slice(fields.map(u64::to_be_bytes).as_flattened());
        block[43] = suspended.into();
        block[44..48].copy_from_slice(&5200u32.to_be_bytes());
        block
    }

    /// Loads LSCTL's controls. Gives false, and changes nothing, if they name a mode that is not authorised.
    pub(super) fn load(&mut self, block: &[u8; 64]) -> bool {
        let words = block.as_chunks().0;
        let [flags, period, tear, dear, reserved @ ..] =
            core::array::from_fn::<_, 8, _>(|word| u64::from_be_bytes(words[word]));
        let (enabled, active) = (flags >> 8 & ACTIVE, flags & ACTIVE);
        assert_eq!(reserved, [0; 4], "LSCTL with reserved fields");
        assert_eq!(flags & !(HOST | 0x303), 0, "LSCTL with reserved bits");
        assert_eq!(active & !enabled, 0, "LSCTL starts a mode that it disables");
        assert_ne!(
            enabled, DIAGNOSTIC_ACTIVE,
            "diagnostic without basic sampling"
        );
        if enabled & !self.authorised != 0 {
            return false;
        }
        if active != 0 {
            assert_ne!(flags & HOST, 0, "only the host's samples are modelled");
            assert!(PERIODS.contains(&period), "LSCTL with a period of {period}");
            assert_eq!(self.controls & ACTIVE, 0, "LSCTL while sampling is active");
            self.period = period;
            self.until_next = period;
            self.tear = tear;
            self.dear = dear;
            let offset = dear.wrapping_sub(self.block());
            assert!(offset < TRAILER, "the DEAR is not in the TEAR's block");
        }
        self.controls = flags & !HOST;
        true
    }

    /// Lets cycles pass, and gives the alerts that this raises.
    pub(super) fn advance(&mut self, mut cycles: u64, psw: Psw) -> u32 {
        let mut alerts = 0;
        if self.controls & BASIC_ACTIVE != 0 {
            while cycles >= self.until_next {
                cycles -= self.until_next;
                self.until_next = self.period;
                alerts |= self.store(psw);
            }
            self.until_next -= cycles;
        }
        alerts
    }

    fn store(&mut self, psw: Psw) -> u32 {
        self.taken += 1;
        let trailer = self.block() + TRAILER;
        let [flags] = self.read(trailer);
        if flags & FULL != 0 {
            let lost = u64::from_be_bytes(self.read(trailer + 8));
            self.write(trailer + 8, (lost + 1).to_be_bytes());
            return 0;
        }

        assert_eq!(self.read(self.dear), [0; 2], "a sample was never drained");
        let mut basic = [0; 32];
        basic[1] = 1;
        basic[3] = psw.flags[0];
        basic[4] = psw.flags[1] | 0x40;
        basic[8..16].copy_from_slice(&psw.address.to_be_bytes());
        basic[24..].copy_from_slice(&self.parameter.to_be_bytes());
        self.write(self.dear, basic);
        let mut size = 32;
        if self.controls & DIAGNOSTIC_ACTIVE != 0 {
            // The filling passes for a basic entry's format at any even distance.
            let mut diagnostic: [u8; DIAGNOSTIC_BYTES] = core::array::from_fn(|at| at as u8 & 1);
            diagnostic[..4].copy_from_slice(&[0x80, 0x01, 0, psw.no_diagnosis.into()]);
            self.write(self.dear + 32, diagnostic);
            size += DIAGNOSTIC_BYTES as u64;
        }
        self.dear += size;
        if self.dear + size <= trailer {
            return 0;
        }

        self.write(
            trailer,
            [flags | FULL, 0, 0, 0, 0, 32, 0, (size - 32) as u8],
        );
        self.tear += 8;
        assert_ne!(self.tear % 4096, 0, "a table ends with no link");
        let next = u64::from_be_bytes(self.read(self.tear));
        if next & 1 != 0 {
            self.tear = next - 1;
            self.links += 1;
        }
        self.dear = self.block();
        if flags & ALERT_REQUEST != 0 {
            BLOCK_FULL_ALERT
        } else {
            0
        }
    }

    /// The block that the TEAR's entry names.
    fn block(&self) -> u64 {
        assert_eq!(self.tear % 8, 0, "the TEAR is not aligned");
        let entry = u64::from_be_bytes(self.read(self.tear));
        assert!(
            entry != 0 && entry.is_multiple_of(4096),
            "{entry:#x} names no block"
        );
        entry
    }

    fn pointer<T>(&self, real: u64) -> *mut T {
        let address = real ^ self.translation;
        assert_eq!(address >> 56, 0, "{real:#x} is no real address");
        ptr::with_exposed_provenance_mut(address as usize)
    }

    fn read<const N: usize>(&self, real: u64) -> [u8; N] {
        // SAFETY: LSCTL's caller lent the memory that its tables lead to.
        unsafe { self.pointer::<[u8; N]>(real).read() }
    }

    fn write<const N: usize>(&self, real: u64, bytes: [u8; N]) {
        // SAFETY: LSCTL's caller lent the memory that its tables lead to.
        unsafe { self.pointer::<[u8; N]>(real).write(bytes) }
    }
}
