//! Weighing firmware.

use crate::support::build_with;
use object::{Object, ObjectSegment, ObjectSymbol};
use std::fs;

/// How firmware is built to be weighed.
pub(crate) const FOR_SIZE: [&str; 3] = [
    "--config=profile.bench.opt-level='s'",
    "--config=profile.bench.lto=true",
    "--config=profile.bench.codegen-units=1",
];

pub(crate) fn flash(elf: &object::File<'_>) -> u64 {
    elf.segments().map(|segment| segment.file_range().1).sum()
}

/// The bytes that a firmware puts in flash, and the names in it.
fn weigh(name: &str) -> (u64, Vec<String>) {
    let package = ["-p", "barebench-flash", "-F", "armv7", "--bin", name];
    let arguments = [&package[..], &FOR_SIZE].concat();
    let elf = fs::read(build_with("build", "armv7a-none-eabi", &arguments)).unwrap();
    let elf = object::File::parse(&*elf).unwrap();
    let names = elf
        .symbols()
        .map(|symbol| symbol.name().unwrap().to_owned());
    (flash(&elf), names.collect())
}

/// The bytes that counting two typed events adds on ARMv7, and the names in that firmware.
pub(crate) fn counter_layer() -> (u64, Vec<String>) {
    let ((plain, _), (counted, names)) = (weigh("plain"), weigh("counted"));
    (counted - plain, names)
}
