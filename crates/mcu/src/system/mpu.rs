//! The memory protection unit of ARMv6-M and ARMv7-M, and the other one of ARMv8-M.

use crate::fault::Use;

/// Rights change only at multiples of so many bytes.
pub(crate) const SMALLEST_REGION: usize = 32;

const TYPE: u32 = 0xe000_ed90;
const CONTROL: u32 = 0xe000_ed94;
const NUMBER: u32 = 0xe000_ed98;
/// The address of a region's two registers. Three aliases of the pair follow.
const FIRST_BASE: u32 = 0xe000_ed9c;

/// The bits of the control register.
const ENABLED: u32 = 1;
const ALSO_IN_FAULTS: u32 = 1 << 1;
const HAS_BACKGROUND: u32 = 1 << 2;

#[derive(Clone, Copy)]
struct Rights {
    reads: bool,
    writes: bool,
    executes: bool,
}

const NO_RIGHTS: Rights = Rights {
    reads: false,
    writes: false,
    executes: false,
};

/// The rights of the default map, in which devices hold no code.
fn default_rights(address: u32) -> Rights {
    Rights {
        reads: true,
        writes: true,
        executes: !matches!(address >> 29, 2 | 5..),
    }
}

#[derive(Clone, Copy, Default)]
struct Region {
    base: u32,
    /// The region's size and attributes before ARMv8-M, and its limit since.
    extent: u32,
}

impl Region {
    fn holds(self, address: u32, is_v8: bool) -> bool {
        if is_v8 {
            return self.extent & 1 == 1 && (self.base & !31..=self.extent | 31).contains(&address);
        }
        let size_bits = (self.extent >> 1 & 31) + 1;
        let is_switched_off =
            size_bits >= 8 && self.extent >> 8 >> (address >> (size_bits - 3) & 7) & 1 == 1;
        self.extent & 1 == 1
            && (address ^ self.base).unbounded_shr(size_bits) == 0
            && !is_switched_off
    }

    fn rights(self, is_privileged: bool, is_v8: bool) -> Rights {
        let (reads, writes, never_executes) = if is_v8 {
            let reads = is_privileged || self.base & 2 != 0;
            (reads, reads && self.base & 4 == 0, self.base & 1 == 1)
        } else {
            let permission = self.extent >> 24 & 7;
            let reads = if is_privileged {
                permission != 0 && permission != 4
            } else {
                permission & 2 != 0
            };
            (
                reads,
                if is_privileged {
                    matches!(permission, 1..=3)
                } else {
                    permission == 3
                },
                self.extent >> 28 & 1 == 1,
            )
        };
        Rights {
            reads,
            writes,
            executes: reads && !never_executes,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Mpu {
    is_v8: bool,
    control: u32,
    number: usize,
    regions: Vec<Region>,
    /// How often the MPU's registers have been written.
    pub(crate) changes: u64,
}

impl Mpu {
    pub(super) fn new(regions: u8, is_v8: bool) -> Self {
        Self {
            is_v8,
            control: 0,
            number: 0,
            regions: vec![Region::default(); regions.into()],
            changes: 0,
        }
    }

    pub(crate) fn is_on(&self) -> bool {
        self.control & ENABLED != 0
    }

    /// The regions that hold an address, with their numbers.
    fn holding(&self, address: u32) -> impl DoubleEndedIterator<Item = (usize, &Region)> {
        self.regions
            .iter()
            .enumerate()
            .filter(move |(_, region)| region.holds(address, self.is_v8))
    }

    fn rights(&self, address: u32, is_privileged: bool) -> Rights {
        let mut holding = self.holding(address);
        match (holding.next_back(), holding.next()) {
            _ if !self.is_on() || address >> 20 == 0xe00 => default_rights(address),
            (Some(_), Some(_)) if self.is_v8 => NO_RIGHTS,
            (Some((_, last)), _) => last.rights(is_privileged, self.is_v8),
            (None, _) if is_privileged && self.control & HAS_BACKGROUND != 0 => {
                default_rights(address)
            }
            (None, _) => NO_RIGHTS,
        }
    }

    /// Whether code may use an address so. `is_above_priorities` is true in a hard fault and in the NMI.
    pub(crate) fn allows(
        &self,
        usage: Use,
        address: u32,
        is_privileged: bool,
        is_above_priorities: bool,
    ) -> bool {
        let is_bypassed =
            !self.is_on() || (is_above_priorities && self.control & ALSO_IN_FAULTS == 0);
        let rights = if is_bypassed {
            default_rights(address)
        } else {
            self.rights(address, is_privileged)
        };
        match usage {
            Use::Load => rights.reads,
            Use::Store => rights.writes,
            Use::Fetch => rights.executes,
        }
    }

    /// The result of TT.
    pub(crate) fn test_target(&self, address: u32, is_privileged: bool) -> u32 {
        const HAS_REGION: u32 = 1 << 16;
        const IS_SECURE: u32 = 1 << 22;
        let (rights, mut holding) = (self.rights(address, is_privileged), self.holding(address));
        let only = holding
            .next()
            .filter(|_| self.is_on() && holding.next().is_none());
        only.map_or(0, |(number, _)| number as u32 | HAS_REGION)
            | u32::from(rights.reads) << 18
            | u32::from(rights.writes) << 19
            | IS_SECURE
    }

    /// The number of the region whose register lies at an address, and whether that is its base.
    fn region_at(&self, address: u32) -> (usize, bool) {
        let word = (address - FIRST_BASE) as usize / 4;
        let number = if self.is_v8 && word >= 2 {
            self.number & !3 | (word / 2)
        } else {
            self.number
        };
        (number, word.is_multiple_of(2))
    }

    pub(super) fn read(&self, address: u32) -> u32 {
        match address {
            TYPE => (self.regions.len() as u32) << 8,
            CONTROL => self.control,
            NUMBER => self.number as u32,
            _ => {
                let (number, is_base) = self.region_at(address);
                let own_number = if self.is_v8 { 0 } else { number as u32 };
                self.regions.get(number).map_or(0, |region| {
                    if is_base {
                        region.base | own_number
                    } else {
                        region.extent
                    }
                })
            }
        }
    }

    pub(super) fn write(&mut self, address: u32, value: u32, mask: u32) {
        const NAMES_ITS_REGION: u32 = 1 << 4;
        self.changes += 1;
        match address {
            TYPE => {}
            CONTROL if self.regions.is_empty() => {}
            CONTROL => self.control = value & 7,
            NUMBER => self.number = value as usize & 0xff,
            _ => {
                if !self.is_v8 && self.region_at(address).1 && value & NAMES_ITS_REGION != 0 {
                    self.number = value as usize & 0xf;
                }
                let (number, is_base) = self.region_at(address);
                match self.regions.get_mut(number) {
                    Some(region) if is_base => {
                        region.base = if self.is_v8 { value } else { value & !31 }
                    }
                    Some(region) => region.extent = region.extent & !mask | value,
                    None => {}
                }
            }
        }
    }
}
