//! The linker scripts of the barebench boards.
//!
//! `barebench-boards` writes one of them out under the name of a static library. A linker reads
//! a library that is no archive as a script, so the script applies with no flag from the user.
//!
//! A build script gives a layout its numbers like this:
//!
//! ```
//! let numbers = "__ram_start = 0x40000000; __ram_end = 0x48000000; __guard_bytes = 4096;";
//! let script = format!("{numbers}\n{}", barebench_linker::KERNEL);
//! # assert!(script.contains("SECTIONS"));
//! ```
#![no_std]

/// The layout of an image that runs from RAM. It expects `__ram_start`, `__ram_end` and
/// `__guard_bytes`.
pub const KERNEL: &str = concat!(
    include_str!("../scripts/kernel.ld"),
    include_str!("../scripts/common.ld")
);

/// The layout of an image that runs from flash.
#[doc(hidden)]
pub const FLASH: &str = concat!(
    include_str!("../scripts/flash.ld"),
    include_str!("../scripts/common.ld")
);

/// The place in both layouts for the words that describe the board.
#[doc(hidden)]
pub const MACHINE: &str = "/* The machine. */";

/// What a Linux process needs beside the linker's own layout.
pub const HOST: &str = include_str!("../scripts/host.ld");

/// What follows [`KERNEL`] where the vectors lie apart. It expects `__vectors_start`.
pub const VECTORS: &str = include_str!("../scripts/vectors.ld");

/// What precedes [`KERNEL`] where 64-bit code lies past 2 GiB.
pub const NEAR_STRINGS: &str = include_str!("../scripts/near-strings.ld");
