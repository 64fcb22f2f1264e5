//! The boards, as their `board.toml` files describe them.

use anyhow::{Context, Result};
use serde::Deserialize;

/// A machine that benchmarks run on.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Board {
    /// What `--board` calls it.
    pub name: String,
    /// The Rust targets that it takes, the default first. The host has none of its own.
    pub targets: Vec<String>,
    /// The feature of `barebench-boards` that selects it, unless it is its target's default.
    pub feature: Option<String>,
    /// Its RAM, which only the build of `barebench-boards` reads.
    pub memory: Option<toml::Table>,
    /// The file that the real machine boots, if there is such a machine.
    pub image: Option<BootFile>,
    /// How QEMU emulates it. The host is not emulated.
    pub qemu: Option<Qemu>,
    /// The geometry that `--simulate` starts from.
    pub caches: Option<toml::Table>,
    /// How an image was built. Only the description inside an image has this.
    #[serde(default)]
    pub build: Build,
}

/// What `cargo barebench image` writes.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BootFile {
    /// Its form.
    pub kind: Medium,
    /// The name that it goes by.
    pub file: String,
}

/// The ways in which real machines are booted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Medium {
    /// The firmware loads the raw image from a file.
    Raw,
    /// A disk with GRUB, for BIOS and UEFI, loads it through Multiboot2.
    Grub,
}

/// How QEMU emulates a board.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Qemu {
    /// The emulator's command.
    pub program: String,
    /// The Debian package that has it.
    pub package: String,
    /// The default CPU model.
    pub cpu: String,
    /// The machine and its devices. They attach the character device `console`.
    pub args: Vec<String>,
    /// An instruction takes `2^icount_shift` ns.
    pub icount_shift: u8,
    /// The program counter's name in the monitor's `info registers`.
    pub pc: String,
    /// What `-kernel` is given.
    pub image: Layout,
}

/// The forms of a bootable file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Layout {
    /// The linker's output.
    Elf,
    /// The loaded bytes alone, from the lowest address on.
    Raw,
}

/// How an image was built.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Build {
    /// The Rust target.
    pub target: String,
    /// The compiler's version.
    pub compiler: String,
    /// The opt-level.
    pub opt_level: String,
    /// The folder of cargo's profile.
    pub profile: String,
}

impl Qemu {
    /// The arguments of every boot, but for the console's device and the kernel.
    ///
    /// With `sleep=off` virtual time never follows the host's, so every boot counts alike.
    pub fn arguments(&self, cpu: Option<&str>) -> Vec<String> {
        let icount = format!("shift={},sleep=off", self.icount_shift);
        let common = [
            ["-cpu", cpu.unwrap_or(&self.cpu)],
            ["-icount", &icount],
            ["-nic", "none"],
            ["-display", "none"],
            ["-nodefaults", "-no-reboot"],
        ];
        let common = common.into_iter().flatten().map(String::from);
        self.args.iter().cloned().chain(common).collect()
    }
}

impl Board {
    /// Reads a description.
    pub fn parse(text: &str) -> Result<Self> {
        toml::from_str(text).context("cannot read a board's description")
    }

    /// Every board, with the host last.
    pub fn all() -> Result<Vec<Self>> {
        let texts = barebench_boards::DESCRIPTIONS.iter();
        let mut boards = texts
            .map(|text| Self::parse(text))
            .collect::<Result<Vec<_>>>()?;
        boards.sort_by_key(|board| board.qemu.is_none());
        Ok(boards)
    }

    /// The board that the user means.
    pub fn named(name: &str) -> Result<Self> {
        let boards = Self::all()?;
        let found = boards
            .iter()
            .find(|board| board.name.eq_ignore_ascii_case(name.trim()));
        found.cloned().with_context(|| {
            let names = Vec::from_iter(boards.iter().map(|board| board.name.as_str()));
            format!(
                "there is no board {name:?}. The boards are {}",
                names.join(", ")
            )
        })
    }
}
