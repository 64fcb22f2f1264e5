//! Where a timing model is to take an image's code and constants to lie.

use super::sizes::Inputs;
use crate::cargo::linker;
use crate::image::Image;
use anyhow::{Context, Result};
use barebench_board::Chip;
use barebench_trace::{Layout, Section};

/// A layout in which no other code moves a benchmark's cycles. `None` if addresses do not affect this
/// chip's cycles, or if this command did not link the image.
pub(crate) fn steady(image: &Image, chip: Option<&Chip>) -> Option<Layout> {
    chip.filter(|chip| chip.follows_addresses())?;
    read(image, |_, as_linked| as_linked)
}

/// `count` layouts that the code could have in some firmware, for `--placements`.
pub(crate) fn scattered(image: &Image, count: u32) -> Result<Vec<Layout>> {
    if count == 0 {
        return Ok(Vec::new());
    }
    let unknown = "--placements needs an image that `run` or `compare` has built";
    let files = linker::kept_inputs(&image.path).context(unknown)?;
    // The sections have been aligned further than firmware's are, to keep counts steady.
    let own_alignments = Inputs::new(&files)?.alignments();
    let layout = read(image, |name, as_linked| match own_alignments.get(name) {
        _ if is_body(name) => BODY_ALIGNMENT,
        own => own.copied().unwrap_or(as_linked),
    });
    let layout = layout.context(unknown)?;
    Ok((1..=count).map(|seed| layout.scattered(seed)).collect())
}

/// The alignment that a function with constants in it needs. The harness aligns a body further.
const BODY_ALIGNMENT: u64 = 4;

fn is_body(section: &str) -> bool {
    ["barebench", "Body", "entry"]
        .iter()
        .all(|word| section.contains(word))
}

/// Reads a layout from the linker's map. `alignment` chooses each section's alignment, from its name
/// and the alignment with which it was linked.
fn read(image: &Image, alignment: impl Fn(&str, u64) -> u64) -> Option<Layout> {
    // An image that runs from RAM has its statics behind the caches too.
    let flash = image.board.memory.flash;
    let kinds = [".text", ".rodata", ".data", ".bss"];
    let kinds = &kinds[..if flash.is_some() { 2 } else { 4 }];
    let section = |line: &str| {
        // A line of the map reads like `400 400 1c 8 /tmp/a.o:(.text.f)`: the address at which the
        // section runs, its load address, its size, its alignment and its origin.
        let mut words = line.split_whitespace();
        let mut number = |radix| u64::from_str_radix(words.next()?, radix).ok();
        let start = number(16)?;
        let _ = number(16)?;
        let bytes = number(16)?;
        let as_linked = number(10)?;
        let (file, name) = line.strip_suffix(')')?.rsplit_once(":(")?;
        let is_own =
            kinds.iter().any(|kind| name.starts_with(kind)) && !file.ends_with("<internal>");
        (is_own && bytes > 0).then(|| Section {
            addresses: start..start + bytes,
            alignment: alignment(name, as_linked).max(1),
        })
    };
    let sections: Vec<_> = linker::kept_map(&image.path)?
        .lines()
        .filter_map(section)
        .collect();
    let all = || sections.iter().map(|section| &section.addresses);
    let span = match flash {
        Some(flash) => flash.start.0..flash.end(),
        None => all().map(|one| one.start).min()?..all().map(|one| one.end).max()?,
    };
    Some(Layout::packed(span, sections))
}
