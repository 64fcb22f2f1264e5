//! Firmware that knows nothing of barebench, and what about it does not fit a board.

use super::{Image, parts, provenance, raw};
use anyhow::{Context, Result, ensure};
use barebench_board::{Architecture, Board, Region};
use std::path::Path;
use std::sync::OnceLock;

impl Image {
    /// Reads an ELF file, Intel HEX, UF2 or a raw image.
    pub(crate) fn foreign(path: &Path, board: Board) -> Result<Self> {
        let mut bytes =
            std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(!bytes.is_empty(), "{} is empty", path.display());
        let onto = || {
            format!(
                "cannot load {} onto {} ({})",
                path.display(),
                board.name,
                regions(&board)
            )
        };
        let parts = parts::of(&bytes).with_context(onto)?;
        if let Some(parts) =
            parts.filter(|_| board.mcu.is_none() && !bytes.starts_with(&object::elf::ELFMAG))
        {
            bytes = as_flash(parts, &board).with_context(onto)?;
        }
        Ok(Self {
            path: path.to_owned(),
            board,
            bytes,
            flags: None,
            options_address: 0,
            options_offset: None,
            program: OnceLock::new(),
        })
    }

    /// A sentence on where the image loads, and where its board has memory.
    pub(crate) fn whereabouts(&self) -> String {
        let parts = parts::of(&self.bytes).ok().flatten().unwrap_or_default();
        let lowest = parts.iter().map(|(address, _)| *address).min();
        let own = lowest.map_or("The image is raw".to_owned(), |address| {
            format!("The image loads at {address:#x}")
        });
        format!(
            "{own}, and {} has {}. {}",
            self.board.name,
            regions(&self.board),
            remedy(&self.board)
        )
    }

    /// A hint, if the image was compiled for a greater Cortex-M than its board has.
    pub(crate) fn wrong_core(&self) -> Option<String> {
        const ARCHITECTURES: [(&str, &str); 4] = [
            ("thumbv6m", "ARMv6-M"),
            ("thumbv7m", "ARMv7-M"),
            ("thumbv7em", "ARMv7E-M"),
            ("thumbv8m.main", "ARMv8-M"),
        ];
        let rank = |target: &str| {
            ARCHITECTURES
                .iter()
                .position(|(start, _)| target.starts_with(start))
        };
        let needed = rank(&provenance::of(&self.bytes)?.target)?;
        let offered = rank(self.board.targets.first()?)?;
        (needed > offered).then(|| {
            format!(
                "The image was compiled for {}, and {} is {}: choose the board of its core",
                ARCHITECTURES[needed].1, self.board.name, ARCHITECTURES[offered].1
            )
        })
    }
}

/// Turns parts into a raw image. QEMU takes neither Intel HEX nor UF2, and puts a raw image at the
/// start of the flash.
fn as_flash(parts: parts::Parts, board: &Board) -> Result<Vec<u8>> {
    let lowest = parts.iter().map(|(address, _)| *address).min().unwrap_or(0);
    ensure!(
        board
            .memory
            .flash
            .is_some_and(|flash| flash.start.0 == lowest),
        "it starts at {lowest:#x}, and under QEMU it must at the start of the flash. {}",
        remedy(board)
    );
    raw::joined(parts)
}

fn remedy(board: &Board) -> &'static str {
    match board.architecture() {
        Some(Architecture::CortexM) => {
            "Name its chip, as in --board stm32f411, or link it for those addresses"
        }
        _ => "Link it for those addresses, or describe its machine in a board's file",
    }
}

/// Describes a board's memory, as in `flash from 0x0 to 0x80000, RAM from 0x20000000 to 0x20010000`.
fn regions(board: &Board) -> String {
    let describe = |(name, region): (&str, Option<Region>)| {
        region.map(|region| format!("{name} from {:#x} to {:#x}", region.start.0, region.end()))
    };
    let known: Vec<_> = [("flash", board.memory.flash), ("RAM", board.memory.ram)]
        .into_iter()
        .filter_map(describe)
        .collect();
    known.join(", ")
}
