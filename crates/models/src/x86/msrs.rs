//! The register file, and what each access to it does or why it faults.

use super::{Host, Maker, Part};

const ENABLE: u64 = 1 << 22;

/// A group of counters with its global registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Bank {
    pub(super) selectors: [u64; 8],
    pub(super) counts: [u64; 8],
    pub(super) fixed_control: u64,
    pub(super) fixed_counts: [u64; 4],
    pub(super) control: u64,
    pub(super) status: u64,
}

/// Every register that software can change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Msrs {
    pub(super) core: Bank,
    pub(super) uncore: Bank,
    pub(super) uncore_match: u64,
    /// The values of the filter registers, in the order of [`Part::filters`].
    pub(super) filters: [u64; 4],
    pub(super) pebs_enable: u64,
    pub(super) misc_enable: u64,
    pub(super) debug_control: u64,
    pub(super) smi_count: u64,
    pub(super) efer: u64,
    pub(super) de_cfg: u64,
}

/// How a write reaches a register.
pub(super) enum Write {
    /// These bits take the value written. Setting any other bit faults.
    Bits(u64),
    /// The low 32 bits, with their sign extended to this mask.
    SignExtended(u64),
    /// These bits may be written, and each 1 clears its flag.
    Clear(u64),
    /// These bits may be written, and each 1 raises its flag.
    Set(u64),
}

const fn ones(count: u8) -> u64 {
    (1 << count) - 1
}

impl Msrs {
    /// The register at this address, or none if an access faults.
    pub(super) fn at(&mut self, part: &Part, msr: u32) -> Option<(&mut u64, Option<Write>)> {
        match (msr, part.maker) {
            (0xc000_0080, _) => Some((&mut self.efer, None)),
            _ if part.host == Host::Hiding => None,
            (_, Maker::Intel) => self.intel(part, msr),
            (_, Maker::Amd) => self.amd(part, msr),
        }
    }

    fn intel(&mut self, part: &Part, msr: u32) -> Option<(&mut u64, Option<Write>)> {
        let bare = !part.host.is_virtual();
        let within = |base: u32, count: u8| {
            msr.checked_sub(base)
                .filter(|&n| n < count.into())
                .map(|n| n as usize)
        };
        let counters = ones(part.general) | ones(part.fixed) << 32;
        let flags = counters | if part.version >= 4 { 1 << 59 } else { 0 };
        let any_thread = bare && matches!(part.version, 3 | 4);
        let (core, uncore) = (&mut self.core, &mut self.uncore);

        let (register, write) = if let Some(n) = within(0x186, part.general) {
            let reserved = if any_thread { 0 } else { 1 << 21 };
            (&mut core.selectors[n], Write::Bits(ones(32) & !reserved))
        } else if let Some(n) = within(0xc1, part.general) {
            (&mut core.counts[n], Write::SignExtended(ones(part.width)))
        } else if let Some(n) = within(0x4c1, part.general).filter(|_| part.full_width) {
            (&mut core.counts[n], Write::Bits(ones(part.width)))
        } else if let Some(n) = within(0x309, part.fixed) {
            (&mut core.fixed_counts[n], Write::Bits(ones(part.width)))
        } else if let Some(n) = part
            .filters
            .iter()
            .position(|filter| bare && filter.1 == msr)
        {
            (&mut self.filters[n], Write::Bits(part.filters[n].2))
        } else if let Some(n) = within(0x3c0, 8).filter(|_| bare && part.uncore) {
            (&mut uncore.selectors[n], Write::Bits(0xffd6_ffff))
        } else if let Some(n) = within(0x3b0, 8).filter(|_| bare && part.uncore) {
            (&mut uncore.counts[n], Write::Bits(ones(48)))
        } else {
            match msr {
                0x1a0 => return Some((&mut self.misc_enable, None)),
                _ if part.version < 2 => return None,
                0x38d => {
                    let fields = if any_thread { 0xffff } else { 0xbbbb };
                    (
                        &mut core.fixed_control,
                        Write::Bits(fields & ones(4 * part.fixed)),
                    )
                }
                0x38e => return Some((&mut core.status, None)),
                0x38f => (&mut core.control, Write::Bits(counters)),
                0x390 => (&mut core.status, Write::Clear(flags)),
                _ if !bare => return None,
                0x34 if part.version >= 3 => return Some((&mut self.smi_count, None)),
                0x1d9 => {
                    let freeze = u64::from(part.freezes_in_smm) << 14;
                    (&mut self.debug_control, Write::Bits(0x1fc3 | freeze))
                }
                0x391 if part.version >= 4 => (&mut core.status, Write::Set(flags)),
                0x3f1 if part.version >= 5 => (&mut self.pebs_enable, Write::Bits(counters)),
                0x3f1 => (&mut self.pebs_enable, Write::Bits(0xf_0000_000f)),
                _ if !part.uncore => return None,
                0x391 => (&mut uncore.control, Write::Bits(0x800f_0001_0000_00ff)),
                0x392 => return Some((&mut uncore.status, None)),
                0x393 => (&mut uncore.status, Write::Clear(0xa000_0001_0000_00ff)),
                0x394 => (&mut uncore.fixed_counts[0], Write::Bits(ones(48))),
                0x395 => (&mut uncore.fixed_control, Write::Bits(0b101)),
                0x396 => (&mut self.uncore_match, Write::Bits(0xe000_ffff_ffff_fff8)),
                _ => return None,
            }
        };
        Some((register, Some(write)))
    }

    fn amd(&mut self, part: &Part, msr: u32) -> Option<(&mut u64, Option<Write>)> {
        let bare = !part.host.is_virtual();
        let selector = Write::Bits(if part.family() == 0xf {
            0xffdf_ffff
        } else {
            0x30f_ffdf_ffff
        });
        let (count, counters) = (Write::Bits(ones(48)), ones(part.general));
        let (core, n) = (&mut self.core, msr as usize & 0xf);
        let (register, write) = match msr {
            0xc001_0000..=0xc001_0003 if bare => (&mut core.selectors[n], selector),
            0xc001_0004..=0xc001_0007 if bare => (&mut core.counts[n - 4], count),
            0xc001_0200..=0xc001_020b if part.general == 6 => match n % 2 {
                0 => (&mut core.selectors[n / 2], selector),
                _ => (&mut core.counts[n / 2], count),
            },
            0xc001_1029 if bare && part.family() != 0xf => {
                (&mut self.de_cfg, Write::Bits(u64::MAX))
            }
            _ if part.version < 2 => return None,
            0xc000_0300 => return Some((&mut core.status, None)),
            0xc000_0301 => (&mut core.control, Write::Bits(counters)),
            0xc000_0302 => (&mut core.status, Write::Clear(counters)),
            0xc000_0303 if bare => (&mut core.status, Write::Set(counters)),
            _ => return None,
        };
        Some((register, Some(write)))
    }

    /// Whether the selectors hold the events that Nehalem's errata ask for, and are running.
    pub(super) fn runs_errata_sequence(&self) -> bool {
        let wanted = [0xb5, 0xd2, 0xb1, 0xb1].map(|event| event | 3 << 16 | ENABLE);
        self.core.selectors[..4] == wanted && self.core.control & 0xf == 0xf
    }
}

impl Write {
    /// The register's next value, or none if the write faults.
    pub(super) fn apply(&self, old: u64, value: u64) -> Option<u64> {
        match *self {
            Self::SignExtended(mask) => Some(value as i32 as u64 & mask),
            Self::Bits(valid) | Self::Clear(valid) | Self::Set(valid) if value & !valid != 0 => {
                None
            }
            Self::Bits(_) => Some(value),
            Self::Clear(_) => Some(old & !value),
            Self::Set(_) => Some(old | value),
        }
    }
}
