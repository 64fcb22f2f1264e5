//! The keys of a description.

use crate::{
    Architecture, Caches, FlashControl, Frequency, Mcu, Memory, Probe, Qemu, Rtl, Runs, Timing,
    Words,
};
use serde::Deserialize;
use std::path::PathBuf;

/// A machine that benchmarks run on, with all that it inherits.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, default)]
pub struct Board {
    /// The board's name for `--board` and in reports.
    pub name: String,
    /// Other names that `--board` takes.
    pub aliases: Vec<String>,
    /// The board whose keys this one inherits.
    pub extends: Option<String>,
    /// The Rust targets that the board takes, the default first. The host has none of its own.
    pub targets: Vec<String>,
    /// The feature of `barebench-boards` that selects the board, unless the board is its target's
    /// default.
    pub feature: Option<String>,
    /// More flags for the compiler, such as the CPU's features.
    pub rustflags: Words,
    /// The type whose `Board` implementation sets the machine up and has its console.
    pub code: Option<String>,
    /// On RISC-V, firmware starts the image in supervisor mode.
    pub supervisor: bool,
    /// The board's flash, RAM and devices.
    pub memory: Memory,
    /// The core's clock.
    pub clock: Option<Frequency>,
    /// The cycles that a read of the flash adds.
    pub wait_states: Option<u8>,
    /// What a timing model needs to know beside the clock and the wait states.
    pub timing: Timing,
    /// How firmware sets up its flash.
    pub flash: FlashControl,
    /// The chip that barebench's own microcontroller imitates to run the board's images.
    pub mcu: Option<Mcu>,
    /// How QEMU emulates the board.
    pub qemu: Option<Qemu>,
    /// The RTL design that is simulated to run the board's images.
    pub rtl: Option<Rtl>,
    /// The real chip that runs the board's images, through a debug probe.
    pub probe: Option<Probe>,
    /// The command that runs an image and prints its console.
    pub command: Option<Words>,
    /// The folder in which `command` runs.
    pub command_folder: PathBuf,
    /// `command` starts an emulator, whose cycles are not real.
    pub emulated: bool,
    /// The file that the real machine boots, if there is such a machine.
    pub image: Option<BootFile>,
    /// The geometry that `--simulate` starts from.
    pub caches: Caches,
    /// How an image was built. Only the description inside an image has this.
    pub build: Build,
}

impl Board {
    /// The board's kind of core. The host has none.
    pub fn architecture(&self) -> Option<Architecture> {
        Architecture::of(self.targets.first()?)
    }

    /// Whether the board is this machine itself, under its operating system.
    pub fn is_host(&self) -> bool {
        self.targets.is_empty() && self.probe.is_none()
    }

    /// What runs the board's images.
    pub fn runs(&self) -> Runs<'_> {
        self.qemu
            .as_ref()
            .map(Runs::Qemu)
            .or(self.mcu.as_ref().map(Runs::Mcu))
            .or(self.rtl.as_ref().map(Runs::Rtl))
            .or(self.probe.as_ref().map(Runs::Probe))
            .or(self.command.as_ref().map(Runs::Command))
            .unwrap_or(Runs::Process)
    }

    /// Whether the board is the one that its targets get when no board is named.
    pub fn is_default(&self) -> bool {
        self.feature.is_none() && self.mcu.is_none()
    }

    /// Whether the board runs on this machine's own core, under KVM.
    pub fn uses_kvm(&self) -> bool {
        self.qemu.as_ref().is_some_and(|keys| keys.kvm)
    }

    /// Whether the board leaves its target or its memory to what probe-rs knows of its chip.
    pub fn is_incomplete(&self) -> bool {
        let memory = &self.memory;
        self.probe.is_some()
            && (self.targets.is_empty() || memory.flash.is_none() || memory.ram.is_none())
    }

    /// Whether the console is a debugger's or an emulator's, because the board names no `code` with
    /// another.
    pub fn uses_semihosting(&self) -> bool {
        self.code.is_none() && !self.is_host()
    }

    /// Whether `name` is the board's name or one of its aliases, in any case.
    pub fn answers_to(&self, name: &str) -> bool {
        let mut names = self.aliases.iter().chain([&self.name]);
        names.any(|own| own.eq_ignore_ascii_case(name.trim()))
    }
}

/// What `cargo barebench image` writes.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BootFile {
    /// How the machine loads the file.
    pub kind: Medium,
    /// The file's name.
    pub file: String,
}

/// The ways in which real machines are booted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Medium {
    /// The firmware loads the raw image from a file.
    Raw,
    /// A disk with GRUB, for BIOS and UEFI, loads the image through Multiboot2.
    Grub,
}

/// How an image was built.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, default)]
pub struct Build {
    /// The Rust target.
    pub target: String,
    /// The compiler's version.
    pub compiler: String,
    /// The opt-level.
    pub opt_level: String,
    /// The folder of cargo's profile.
    pub profile: String,
    /// The compiler calls a function to multiply two `f32`s. Images of the first release do not say.
    pub soft_float: Option<bool>,
}
