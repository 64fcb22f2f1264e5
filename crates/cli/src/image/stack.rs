//! Where an image's stack and its guard lie, by the symbols of the linker script.

use super::Image;
use anyhow::Result;
use barebench_board::Bytes;
use object::{Object, ObjectSegment};
use std::ops::Range;

impl Image {
    /// The forbidden addresses below the stack.
    pub(crate) fn stack_guard(&self) -> Result<Range<u64>> {
        Ok(self.address_of("__guard_start")?..self.address_of("__stack_limit")?)
    }

    /// The stack, and all below it that no other stack can be in. A frame that is never written takes
    /// the pointer there without a fault.
    pub(crate) fn reach_of_stack_pointer(&self) -> Result<Range<u64>> {
        let elf = object::File::parse(self.bytes.as_slice())?;
        let guard = self.stack_guard()?.start;
        let below = elf.segments().filter(|segment| segment.address() < guard);
        let end_of_rest = below
            .map(|segment| segment.address() + segment.size())
            .max();
        Ok(end_of_rest.unwrap_or(0).min(guard)..self.address_of("__stack_top")? + 1)
    }

    /// The size of the stack, if this address lies in its guard.
    pub(crate) fn stack_overflowed_at(&self, address: u64) -> Option<Bytes> {
        let guard = self
            .stack_guard()
            .ok()
            .filter(|guard| guard.contains(&address))?;
        Some(Bytes(self.address_of("__stack_top").ok()? - guard.end))
    }
}
