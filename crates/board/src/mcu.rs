//! The keys of a chip that barebench's own microcontroller runs.

use crate::{Bytes, Frequency, Region};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The table `[mcu]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, default)]
pub struct Mcu {
    /// The prefixes of the part numbers that this description covers.
    pub part_numbers: Vec<String>,
    /// The name that probe-rs has for one of the chips that this description covers.
    pub probe_rs: String,
    /// The fastest clock that the chip's maker allows.
    pub top_clock: Option<Frequency>,
    /// The core's floating-point unit.
    pub fpu: Fpu,
    /// The bits of an exception's priority.
    pub priority_bits: Option<u8>,
    /// The number of regions in the MPU.
    pub mpu_regions: u8,
    /// The cycles in a tick of SysTick's other clock.
    pub systick_divider: Option<std::num::NonZeroU16>,
    /// The chip has the two bit-band regions, in which a word stands for a bit.
    pub bit_bands: bool,
    /// Each device's registers lie again at three addresses that flip, set and clear bits.
    pub atomic_aliases: bool,
    /// The chip's RAM beside `memory.ram`.
    pub more_ram: Vec<Region>,
    /// Second addresses of the chip's flash or RAM.
    pub aliases: Vec<Alias>,
    /// Where the boot ROM lies.
    pub rom: Option<Region>,
    /// A file with the boot ROM's bytes.
    pub rom_file: Option<PathBuf>,
    /// Where the boot ROM finds an image's vectors, if not at the start of the flash.
    pub vector_table: Option<Bytes>,
    /// The address of each device that does more than keep what is written to it.
    pub devices: BTreeMap<DeviceKind, Bytes>,
    /// The registers that are not 0 after a reset, by their addresses.
    pub reset_values: BTreeMap<Bytes, u32>,
    /// The registers that always read the same.
    pub fixed_values: BTreeMap<Bytes, u32>,
    /// The names of the chip's interrupts from number 0 on, with `-` for an unused number.
    pub interrupts: String,
    /// The documents that the chip's description is taken from.
    pub sources: String,
    /// How far the modelled cycles are from those of a real chip, as a sentence.
    pub measured_error: Option<String>,
}

/// What a core has for floating point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fpu {
    /// No floating-point unit.
    #[default]
    None,
    /// Single precision.
    Single,
    /// Single and double precision.
    Double,
}

/// A second address of some memory.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Alias {
    /// The second address.
    pub start: Bytes,
    /// The address at which the memory itself lies.
    pub of: Bytes,
}

/// The devices that code computes with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DeviceKind {
    /// The divider and the spin locks of a Raspberry Pi's microcontrollers.
    RpSio,
    /// The microsecond counter of a Raspberry Pi's microcontrollers.
    RpTimer,
}

impl Mcu {
    /// Whether this description covers a part number, such as `STM32F411CEUx`.
    pub fn has_part_number(&self, part: &str) -> bool {
        let part = part.trim().to_lowercase();
        self.part_numbers
            .iter()
            .any(|start| part.starts_with(&start.to_lowercase()))
    }

    /// Each interrupt's number and name.
    pub fn interrupts(&self) -> impl Iterator<Item = (u16, &str)> {
        (0..)
            .zip(self.interrupts.split_whitespace())
            .filter(|&(_, name)| name != "-")
    }
}
