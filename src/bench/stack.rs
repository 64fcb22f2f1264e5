//! How deep a call writes to the stack, found by painting what lies below it.

use super::arch::{expose, stack_pointer};
use crate::pmu::Call;
use core::mem::MaybeUninit;
use core::ops::Range;
use core::ptr;

/// Room under the measuring function for the calls that paint and scan the stack, even if they are not
/// optimised.
const UNPAINTED_BYTES: usize = if WORD == 8 { 768 } else { 512 };
/// How far below the deepest mark so far each call is searched. A leap past that shows at the end.
const MARGIN_BYTES: usize = 1024;
const WORD: usize = size_of::<usize>();
const UNDERCOAT: usize = usize::MAX / 3;

/// The unused stack, filled with a pattern. Only the part that calls have come near is filled again,
/// and mostly searched, as the whole may be a megabyte.
pub(super) struct Paint {
    bottom: usize,
    /// The deepest mark that anything has left.
    floor: usize,
    /// From this address up the stack has the pattern of the last call, and below it `UNDERCOAT`.
    near: usize,
    calls: u32,
}

impl Paint {
    /// Paint for a stack whose lowest address is `limit`. `None` if the stack pointer cannot be read.
    pub(super) fn new(limit: usize) -> Option<Self> {
        stack_pointer()?;
        Some(Self {
            bottom: limit.next_multiple_of(WORD),
            floor: usize::MAX,
            near: usize::MAX,
            calls: 0,
        })
    }

    /// The pattern for the current call. Two patterns take turns, because a word that a body happens to set
    /// to one cannot match the other too.
    fn pattern(&self) -> usize {
        if self.calls % 2 == 1 {
            UNDERCOAT
        } else {
            !UNDERCOAT
        }
    }

    /// Makes the call, and gives the bytes that it used, in whole words.
    #[inline(never)]
    pub(super) fn depth(&mut self, call: Call<'_>, is_last: bool) -> usize {
        let top = stack_pointer().unwrap_or(0).saturating_sub(UNPAINTED_BYTES);
        if self.calls == 0 {
            self.floor = top;
            fill(self.bottom..top, UNDERCOAT);
        } else {
            // By the second call an input has been made and a result dropped, and both have left marks.
            self.floor = self.floor.min(self.deepest_mark(top, self.calls == 1));
        }
        self.calls += 1;
        self.near = self.floor.saturating_sub(MARGIN_BYTES).max(self.bottom);
        fill(self.near..top, self.pattern());

        let entry = call_from_below(call).unwrap_or(0);
        let mark = self.deepest_mark(top, is_last || self.calls <= 2);
        self.floor = self.floor.min(mark);
        entry.saturating_sub(mark)
    }

    /// Searches near the floor, and everywhere if asked to or if a mark lies below the floor.
    fn deepest_mark(&self, top: usize, everywhere: bool) -> usize {
        let mark = first_mark(self.near..top, self.pattern()).unwrap_or(top);
        if everywhere || mark < self.floor {
            return first_mark(self.bottom..self.near, UNDERCOAT).unwrap_or(mark);
        }
        mark
    }
}

fn fill(
    Range {
        start: mut address,
        end,
    }: Range<usize>,
    pattern: usize,
) {
    while address < end {
        // SAFETY: `Platform::stack_limit` was promised that this is unused stack.
        unsafe { ptr::with_exposed_provenance_mut::<usize>(address).write_volatile(pattern) };
        address += WORD;
    }
}

fn first_mark(
    Range {
        start: mut address,
        end,
    }: Range<usize>,
    pattern: usize,
) -> Option<usize> {
    while address < end {
        // SAFETY: this is unused stack, every word of which has been painted.
        if unsafe { ptr::with_exposed_provenance::<usize>(address).read_volatile() } != pattern {
            return Some(address);
        }
        address += WORD;
    }
    None
}

/// Makes the call from inside the painted part, and gives the stack pointer that it had.
///
/// It calls nothing else, even when not optimised, because that would leave marks of its own.
#[inline(never)]
fn call_from_below(call: Call<'_>) -> Option<usize> {
    let padding = MaybeUninit::<[u8; UNPAINTED_BYTES]>::uninit();
    expose(&raw const padding);
    let pointer = stack_pointer();
    call.run();
    pointer
}
