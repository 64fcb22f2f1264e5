//! The ways in which a description says what runs an image.

use crate::{Mcu, Rtl};
use serde::Deserialize;
use serde::de::Error as _;

/// The keys that choose what runs a board. A board has only one, so a file that has one of them does
/// not inherit the others.
pub(crate) const KEYS: [&str; 5] = ["qemu", "mcu", "rtl", "probe", "command"];

/// What runs a board's images.
#[derive(Clone, Copy, Debug)]
pub enum Runs<'a> {
    /// The image is an ordinary program.
    Process,
    /// QEMU boots the image.
    Qemu(&'a Qemu),
    /// barebench's own microcontroller runs the image.
    Mcu(&'a Mcu),
    /// Verilator simulates the core that runs the image.
    Rtl(&'a Rtl),
    /// probe-rs flashes a chip, and reads its console.
    Probe(&'a Probe),
    /// A command of the user's runs the image, and prints its console.
    Command(&'a Words),
}

/// The table `[qemu]`. What is absent follows from the target.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, default)]
pub struct Qemu {
    /// What `-M` is given.
    pub machine: Option<String>,
    /// What `-cpu` is given.
    pub cpu: Option<String>,
    /// Further arguments. They can attach a device to the character device `console`.
    pub args: Words,
    /// The emulator's command.
    pub program: Option<String>,
    /// An instruction takes `2^icount_shift` ns.
    pub icount_shift: Option<u8>,
    /// What `-kernel` is given.
    pub image: Layout,
    /// The image runs on this machine's own core, and is not emulated.
    pub kvm: bool,
}

/// The table `[probe]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Probe {
    /// The chip, as probe-rs calls it.
    pub chip: String,
    /// Further arguments of `probe-rs run`.
    #[serde(default)]
    pub args: Words,
}

impl Probe {
    /// The chip's name in lower case. probe-rs ignores the case of names.
    pub fn chip_name(&self) -> String {
        self.chip.trim().to_lowercase()
    }
}

/// The forms of a bootable file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Layout {
    /// The linker's output.
    #[default]
    Elf,
    /// The loaded bytes alone, from the lowest address on.
    Raw,
}

/// The words of a command: a list, or one text that is split as a shell would split it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Words(pub Vec<String>);

impl std::str::FromStr for Words {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        shlex::split(text).map(Self).ok_or("a quote is not closed")
    }
}

impl<'de> Deserialize<'de> for Words {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(from)? {
            toml::Value::String(text) => text.parse().map_err(D::Error::custom),
            list => list.try_into().map(Self).map_err(|_| {
                D::Error::custom("write one text, or a list of words that are each in quotes")
            }),
        }
    }
}
