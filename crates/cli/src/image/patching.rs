//! Copies of an image with the runner's options written into them.

use super::{Image, flatten, offset_in_file, parts};
use anyhow::{Context, Result};
use barebench_board::Layout;
use barebench_wire::Options;

/// The symbol of the list that an image for a debug probe writes to its chip's registers as it starts.
const FLASH_SET_UP_SYMBOL: &str = "BAREBENCH_FLASH_SET_UP";

impl Image {
    /// What the image loads, with `options` in it. A raw image lies at the start of the board's flash,
    /// or of its RAM.
    pub(crate) fn parts(&self, options: &Options<'_>) -> Result<parts::Parts> {
        let bytes = self.patched(options, Layout::Elf)?;
        let memory = self.board.memory.flash.or(self.board.memory.ram);
        let own =
            parts::of(&bytes).with_context(|| format!("cannot load {}", self.path.display()))?;
        Ok(own.unwrap_or_else(|| vec![(memory.map_or(0, |region| region.start.0), bytes)]))
    }

    /// A copy of the image with `options` in it.
    pub(crate) fn patched(&self, options: &Options<'_>, layout: Layout) -> Result<Vec<u8>> {
        let mut bytes = self.bytes.clone();
        if self.options_address != 0 {
            let block = self
                .options_offset
                .and_then(|at| bytes.get_mut(at..)?.first_chunk_mut());
            let block = block.context("the image's options block is not in its file")?;
            options
                .write(block)
                .context("the filters and events are too long")?;
        }
        if let Some(twin) = self.board.modelled_twin() {
            let words = twin.flash_set_up().into_iter().flat_map(<[u32; 3]>::from);
            let fields: Vec<u8> = words.flat_map(u32::to_le_bytes).collect();
            let address = self
                .address_of(FLASH_SET_UP_SYMBOL)
                .context("update the barebench crates")?;
            let offset = offset_in_file(
                &object::File::parse(self.bytes.as_slice())?,
                address,
                fields.len(),
            );
            let room = offset.and_then(|offset| bytes.get_mut(offset..offset + fields.len()));
            room.context("the image's room for the flash's set-up is not in its file")?
                .copy_from_slice(&fields);
        }
        match layout {
            Layout::Raw if self.is_elf() => flatten(&bytes),
            _ => Ok(bytes),
        }
    }

    /// The bytes for a real machine to boot. `options` gets the identity of this build.
    pub(crate) fn for_real_machine(&self, options: &mut Options<'_>) -> Result<Vec<u8>> {
        const BUILD_ID: crc::Crc<u64> = crc::Crc::<u64>::new(&crc::CRC_64_XZ);
        options.streamed = true;
        // The options are part of the build. Zero would mean that there is no identity.
        options.build = BUILD_ID
            .checksum(&self.patched(options, Layout::Elf)?)
            .max(1);
        self.patched(options, Layout::Raw)
    }
}
