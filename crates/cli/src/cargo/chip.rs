//! Fills in what a chip's board leaves out, from the crate's `memory.x` and from probe-rs.

use super::memory_x;
use super::project::PackageArgs;
use crate::runner;
use anyhow::{Context, Result, bail, ensure};
use barebench_board::{Board, Description};
use std::fs;
use std::ops::Range;

/// Where a Cortex-M's code region ends and its RAM starts.
const RAM_START: u64 = 0x2000_0000;
/// A smaller region of flash holds settings.
const LEAST_FLASH: u64 = 16 << 10;
/// What an image with one empty benchmark takes, at opt-level z with LTO.
const LEAST_CODE: u64 = 59 << 10;
/// The bytes kept free between the code and the stack, where both lie in one bank of RAM. The vectors
/// and the stack's guard are aligned to this size.
const GAP: u64 = 1 << 10;
/// The least that is left for the stack and the data, in a bank of RAM that also holds the code.
const LEAST_DATA: u64 = 8 << 10;

/// The starts of the names of chips whose flash takes no plain image. A Raspberry Pi's needs a
/// loader, and an i.MX RT's a boot block. A Renesas RA reads settings where code would lie.
const RUN_FROM_RAM: [&str; 5] = ["rp2", IMX_RT, "r7fa", "r7ja", "r7ka"];
/// The start of an i.MX RT's name. Fuses divide such a chip's RAM into banks, and probe-rs lists the
/// most that each bank can be given.
const IMX_RT: &str = "mimxrt";
/// The starts of the names of Kinetis chips and their kin. They run from RAM too, because they read
/// [`SECURITY_SETTINGS`] from the flash where code would lie.
const KINETIS: [&str; 5] = ["mk", "k32", "s32k", "mcxc", "mcxe"];
/// Code at these addresses of a Kinetis's flash can lock the chip for good.
const SECURITY_SETTINGS: Range<u64> = 0x400..0x410;

/// The targets whose code each kind of core runs. The first runs on every such core but the M23.
#[rustfmt::skip]
const TARGETS: [(&str, &[&str]); 4] = [
    ("Armv6m", &["thumbv6m-none-eabi"]),
    ("Armv7m", &["thumbv7m-none-eabi", "thumbv6m-none-eabi"]),
    ("Armv7em", &["thumbv7em-none-eabi", "thumbv7em-none-eabihf", "thumbv7m-none-eabi", "thumbv6m-none-eabi"]),
    ("Armv8m", &["thumbv8m.main-none-eabi", "thumbv8m.main-none-eabihf", "thumbv8m.base-none-eabi", "thumbv6m-none-eabi"]),
];

/// What `probe-rs chip info` says.
struct ChipInfo {
    /// The kind of the chip's first core.
    core: String,
    flash: Vec<Range<u64>>,
    ram: Vec<Range<u64>>,
}

impl ChipInfo {
    fn ask(name: &str) -> Result<Self> {
        let info = runner::chip_info(name)?;
        let lines = || info.lines().map(str::trim);
        let number = |text: &str| u64::from_str_radix(text.strip_prefix("0x")?, 16).ok();
        let regions = |kind: &str| {
            lines()
                .filter_map(|line| {
                    let (start, end) = line
                        .strip_prefix(kind)?
                        .split(' ')
                        .next()?
                        .split_once("..")?;
                    Some(number(start)?..number(end)?)
                })
                .collect::<Vec<_>>()
        };
        let core = lines().find_map(|line| {
            line.strip_prefix("- ")?
                .rsplit_once('(')?
                .1
                .strip_suffix(')')
        });
        Ok(Self {
            core: core
                .with_context(|| format!("probe-rs names no core of {name}:\n{info}"))?
                .to_owned(),
            flash: regions("NVM: "),
            ram: regions("RAM: "),
        })
    }

    /// The flash that the core starts from, if an image needs no loader or header there.
    fn plain_flash(&self, name: &str) -> Option<Range<u64>> {
        let is_plain = |region: &&Range<u64>| {
            region.start < RAM_START && region.end - region.start >= LEAST_FLASH
        };
        let first = self
            .flash
            .iter()
            .filter(is_plain)
            .min_by_key(|region| region.start);
        first
            .filter(|_| {
                !RUN_FROM_RAM
                    .iter()
                    .chain(&KINETIS)
                    .any(|prefix| name.starts_with(prefix))
            })
            .cloned()
    }

    /// The one bank of RAM to use, so that all data is equally fast.
    fn main_ram(&self) -> Option<Range<u64>> {
        let rank = |bank: &&Range<u64>| (bank.contains(&RAM_START), bank.end - bank.start);
        self.ram.iter().max_by_key(rank).cloned()
    }
}

/// The room for the code and for the data of an image that runs from RAM.
fn divide(ram: Range<u64>, banks: &[Range<u64>]) -> (Range<u64>, Range<u64>) {
    // A Kinetis has a bank on the bus for code, right below the one for data.
    let below = banks
        .iter()
        .find(|bank| bank.end == RAM_START && ram.start == RAM_START);
    if let Some(below) = below {
        return (below.start..below.end - GAP, ram);
    }
    let data_bytes = ((ram.end - ram.start) / 3).max(LEAST_DATA);
    let data_start = (ram.end.saturating_sub(data_bytes) & !(GAP - 1)).max(ram.start);
    (
        ram.start..data_start.saturating_sub(GAP),
        data_start..ram.end,
    )
}

/// Refuses a board file that puts code over a Kinetis's security settings.
fn refuse_to_lock(board: &Board) -> Result<()> {
    let Some((probe, flash)) = board.probe.as_ref().zip(board.memory.flash) else {
        return Ok(());
    };
    let is_kinetis = KINETIS
        .iter()
        .any(|start| probe.chip_name().starts_with(start));
    ensure!(
        !is_kinetis || flash.start.0 >= SECURITY_SETTINGS.end,
        "`memory.flash` of {} covers {:#x}, where code can lock {} for good: leave it out, to run from RAM",
        board.name,
        SECURITY_SETTINGS.start,
        probe.chip
    );
    Ok(())
}

/// Completes a chip's description. If anything was lacking, the result is written to a file, which the
/// build reads.
pub(super) fn complete(description: Description, packages: &PackageArgs) -> Result<Description> {
    let board = &description.board;
    refuse_to_lock(board)?;
    let Some(probe) = board.probe.as_ref().filter(|_| board.is_incomplete()) else {
        return Ok(description);
    };
    let name = &probe.chip;
    let chip = ChipInfo::ask(&probe.chip)?;
    let Some((_, targets)) = TARGETS.iter().find(|(core, _)| *core == chip.core) else {
        bail!(
            "{name} has a core of the kind {}, and only a Cortex-M runs through a probe: give it a board with a `command`",
            chip.core
        );
    };
    let project = packages.only_with_benchmarks()?;
    let own = memory_x::of(project.dir())?;
    let is_raspberry = probe.chip_name().starts_with("rp2");
    ensure!(
        own.is_some()
            || board.memory.ram.and(board.memory.flash).is_some()
            || !probe.chip_name().starts_with(IMX_RT),
        "the RAM of {name} is divided by its fuses, which probe-rs does not know: give the crate a \
         memory.x, or `memory.flash` and `memory.ram` in a board file, both of them in RAM"
    );
    let (own_flash, own_ram) = own.map(|own| (own.flash, own.ram)).unzip();
    let ram = own_ram.or_else(|| chip.main_ram());
    let ram = ram.with_context(|| {
        format!("probe-rs knows no RAM of {name}: give `memory.ram` in a board file")
    })?;
    let (flash, ram) = match chip.plain_flash(&probe.chip_name()) {
        Some(flash) => (own_flash.unwrap_or(flash), ram),
        None => divide(ram, &chip.ram),
    };
    ensure!(
        board.memory.flash.is_some() || flash.end.saturating_sub(flash.start) >= LEAST_CODE,
        "{name} has {} KiB for code, and the harness alone takes at least {} KiB. Count inside firmware \
         of your own, as examples/cortex-m does, or give `memory.flash` in a board file",
        flash.end.saturating_sub(flash.start) >> 10,
        LEAST_CODE >> 10
    );

    let region = |range: Range<u64>| {
        let start = range.start as i64;
        let size = range.end.saturating_sub(range.start) as i64;
        toml::toml! { start = start size = size }
    };
    // A Raspberry Pi's ROM has its table of functions where a null pointer would point.
    let devices: Vec<_> = is_raspberry
        .then(|| region(0..16 << 10))
        .into_iter()
        .collect();
    let targets = targets.to_vec();
    let flash = region(flash);
    let ram = region(ram);
    let text = description.completed(toml::toml! {
        targets = targets
        memory = { flash = flash, ram = ram, devices = devices }
    });

    let folder = project.latest_results().with_file_name("chips");
    let path = folder.join(format!("{}.toml", board.name));
    // Writing the file again would make cargo rebuild the image.
    if fs::read_to_string(&path).ok().as_ref() != Some(&text) {
        (fs::create_dir_all(&folder).and_then(|()| fs::write(&path, text)))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Description::load(&path).with_context(|| format!("cannot run on {name}"))
}
