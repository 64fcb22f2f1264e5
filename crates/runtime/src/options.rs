//! The block that a runner fills in, in a copy of the image.

use barebench_wire::{Error, OPTIONS_BYTES, Options};

#[unsafe(no_mangle)]
static BAREBENCH_OPTIONS: [u8; OPTIONS_BYTES] = {
    // A block of zeros might take no room in the file.
    let mut block = [0; OPTIONS_BYTES];
    block[OPTIONS_BYTES - 1] = 1;
    block
};

/// The block as it was loaded, which is not as it was compiled.
pub(crate) fn block() -> &'static [u8; OPTIONS_BYTES] {
    let block = &BAREBENCH_OPTIONS;
    // SAFETY: this reads a local. The read is volatile to hide from the compiler where the result points.
    unsafe { (&raw const block).read_volatile() }
}

/// What the runner asked for, if there is one.
pub fn options() -> Result<Option<Options<'static>>, Error> {
    Options::read(block())
}

/// Whether somebody decodes the console.
pub(crate) fn filled() -> bool {
    !matches!(block(), [0, 0, ..])
}
