//! Which file's code a block of a trace is, and where that was linked.
//!
//! A boot loader copies itself, a kernel maps a page twice, and every program of an operating system has the
//! same addresses. So a block is known by its bytes.

use rustc_hash::FxHashMap;
use std::ops::Range;

/// No core uses the bits of an address from here up, other than as copies of the bit below.
const TAG_SHIFT: u32 = 58;
/// The tag of code that is in no file, and runs where a file has other code.
const STRANGER: u64 = 31 << TAG_SHIFT;
/// Code is found by itself only if it has moved by whole pages, which rules out nearly every chance likeness.
const PAGE_BYTES: u64 = 4096;
/// The bytes in a row of new blocks that must fit one place, and no other, for the code to have moved there.
const LEAST_EVIDENCE: usize = 16;

/// An address of a [`Program`](super::Program) as its file has it.
pub fn untagged(address: u64) -> u64 {
    const TAG_BITS: u32 = u64::BITS - TAG_SHIFT;
    ((address << TAG_BITS).cast_signed() >> TAG_BITS).cast_unsigned()
}

/// A place at which the code of a file runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Moved {
    /// The number of the file. The image that is booted has 0.
    pub file: usize,
    /// How far above its linked addresses the code runs. It wraps.
    pub offset: u64,
}

/// The code of one file.
#[derive(Clone)]
pub(crate) struct Module {
    /// The tagged address and the bytes of each part.
    pub(super) segments: Vec<(u64, Vec<u8>)>,
    pub(super) tag: u64,
    pub(super) has_symbols: bool,
    /// Each [`Moved::offset`] that is known before a trace starts.
    offsets: Vec<u64>,
}

impl Module {
    pub(super) fn new(segments: Vec<(u64, Vec<u8>)>, has_symbols: bool) -> Self {
        Self {
            segments,
            tag: 0,
            has_symbols,
            offsets: vec![0],
        }
    }

    fn ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.segments
            .iter()
            .map(|(start, bytes)| *start..start.saturating_add(bytes.len() as u64))
    }

    /// Tags the module's addresses, if an earlier file with symbols has any of them.
    pub(super) fn keep_apart_from(&mut self, earlier: &[Self]) {
        let mut taken = earlier
            .iter()
            .filter(|module| module.has_symbols)
            .flat_map(Self::ranges);
        if taken.any(|other| {
            self.ranges()
                .any(|own| own.start < other.end && other.start < own.end)
        }) {
            self.tag = (earlier.len() as u64) << TAG_SHIFT;
            for (start, _) in &mut self.segments {
                *start = start.wrapping_add(self.tag);
            }
        }
    }

    pub(super) fn add_offset(&mut self, offset: u64) {
        if !self.offsets.contains(&offset) {
            self.offsets.push(offset);
        }
    }

    /// Its bytes from a tagged address to the end of their segment.
    pub(super) fn bytes_at(&self, address: u64) -> Option<&[u8]> {
        self.segments.iter().find_map(|(start, bytes)| {
            let rest = bytes.get(usize::try_from(address.checked_sub(*start)?).ok()?..);
            rest.filter(|rest| !rest.is_empty())
        })
    }

    pub(super) fn places_of(&self, linked: u64) -> impl Iterator<Item = u64> {
        self.offsets
            .iter()
            .map(move |&offset| linked.wrapping_sub(self.bias(offset)))
    }

    pub(crate) fn linked(&self, address: u64) -> Option<u64> {
        let mut candidates = self
            .offsets
            .iter()
            .map(|&offset| address.wrapping_add(self.bias(offset)));
        candidates.find(|&linked| self.bytes_at(linked).is_some())
    }

    /// What turns an address at which its code runs into a tagged one.
    fn bias(&self, offset: u64) -> u64 {
        self.tag.wrapping_sub(offset)
    }

    fn has(&self, offset: u64, address: u64, code: &[u8]) -> bool {
        self.bytes_at(address.wrapping_add(self.bias(offset)))
            .is_some_and(|bytes| bytes.starts_with(code))
    }

    /// Each whole number of pages by which its code could have moved, to give these bytes at this address.
    fn offsets_for(&self, address: u64, code: &[u8]) -> impl Iterator<Item = u64> {
        self.segments.iter().flat_map(move |(start, bytes)| {
            let first = (address.wrapping_sub(*start) % PAGE_BYTES) as usize;
            let places = (first..bytes.len()).step_by(PAGE_BYTES as usize);
            places
                .filter(move |&place| bytes[place..].starts_with(code))
                .map(move |place| address.wrapping_sub(untagged(*start).wrapping_add(place as u64)))
        })
    }
}

/// Where a block was linked.
#[derive(Clone, Copy, Default)]
pub(crate) struct BlockOrigin {
    /// What turns the addresses at which it runs into those of the program.
    pub(crate) bias: u64,
    /// One of the program's files has the block.
    pub(crate) is_known: bool,
    /// The place to which the block's code has moved, if that was found during the trace.
    pub(crate) found: Option<Moved>,
}

/// Finds the origins of a trace's blocks, which it is given in the order in which they first run.
#[derive(Default)]
pub(crate) struct Locator {
    pub(crate) found: Vec<Moved>,
    /// The places that the latest blocks of no known origin have all fitted, each with the bytes of those
    /// blocks.
    evidence: FxHashMap<Moved, usize>,
}

impl Locator {
    pub(crate) fn locate(&mut self, modules: &[Module], address: u64, code: &[u8]) -> BlockOrigin {
        if let Some(origin) = self.recognise(modules, address, code) {
            return origin;
        }
        self.weigh(modules, address, code);
        self.recognise(modules, address, code).unwrap_or_else(|| {
            // The image that is booted may have patched its own code.
            let own = modules.first().and_then(|image| image.linked(address));
            let is_taken = modules
                .iter()
                .any(|module| module.has_symbols && module.bytes_at(address).is_some());
            let bias = own.map_or(if is_taken { STRANGER } else { 0 }, |linked| {
                linked.wrapping_sub(address)
            });
            BlockOrigin {
                bias,
                is_known: own.is_some(),
                found: None,
            }
        })
    }

    /// The origin of a block that has the very bytes of a file, at a place that is known.
    pub(crate) fn recognise(
        &self,
        modules: &[Module],
        address: u64,
        code: &[u8],
    ) -> Option<BlockOrigin> {
        let with_symbols = modules
            .iter()
            .enumerate()
            .filter(|(_, module)| module.has_symbols);
        let given = with_symbols.flat_map(|(file, module)| {
            module
                .offsets
                .iter()
                .map(move |&offset| Moved { file, offset })
        });
        let moved = given
            .chain(self.found.iter().copied())
            .find(|moved| modules[moved.file].has(moved.offset, address, code))?;
        Some(BlockOrigin {
            bias: modules[moved.file].bias(moved.offset),
            is_known: true,
            found: self.found.contains(&moved).then_some(moved),
        })
    }

    fn weigh(&mut self, modules: &[Module], address: u64, code: &[u8]) {
        let earlier = std::mem::take(&mut self.evidence);
        for (file, module) in modules
            .iter()
            .enumerate()
            .filter(|(_, module)| module.has_symbols)
        {
            for offset in module.offsets_for(address, code) {
                let moved = Moved { file, offset };
                self.evidence
                    .insert(moved, earlier.get(&moved).unwrap_or(&0) + code.len());
            }
        }
        let mut proven = self
            .evidence
            .iter()
            .filter(|(_, bytes)| **bytes >= LEAST_EVIDENCE);
        if let (Some((&moved, _)), None) = (proven.next(), proven.next()) {
            self.found.push(moved);
        }
    }
}
