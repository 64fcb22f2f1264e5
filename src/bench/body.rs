//! A benchmark's body with its types erased, so that one copy of the harness serves them all.
//!
//! The input and the output live in a slot in memory, and the window reaches the body only through
//! a pointer. So the compiler can neither foresee the input nor discard the output, and pinning
//! them costs no instruction.

use super::arch::{YARDSTICK, align_function, fence_body, make_frame_first};
use super::marks::as_user;
use crate::pmu::call::{Call, Entry};
use crate::pmu::native::cpu;
use core::alloc::Layout;
use core::mem::{MaybeUninit, needs_drop};
use core::ptr;

/// One call's input and output.
struct Slot<I, O> {
    input: MaybeUninit<I>,
    output: MaybeUninit<O>,
}

pub(super) struct Body<'a> {
    entry: Entry,
    closure: *mut u8,
    /// The slot for a single call.
    home: *mut u8,
    /// What each call of a batch needs for a slot of its own; none if they can share `home`.
    own_slot: Option<Layout>,
    /// Writes an input into a slot.
    fill: &'a mut dyn FnMut(*mut u8, u64),
    /// Drops what a call left in a slot.
    clear: unsafe fn(*mut u8),
}

impl Body<'_> {
    /// Lends `scope` a body that consumes its input.
    pub(super) fn by_value<I, O, F: FnMut(I) -> O>(
        make: impl FnMut(u64) -> I,
        closure: F,
        scope: &mut dyn FnMut(&mut Body<'_>),
    ) {
        unsafe extern "C" fn entry<I, O, F: FnMut(I) -> O>(slot: *mut u8, closure: *mut u8) {
            align_function();
            make_frame_first();
            fence_body();
            let slot = slot.cast::<Slot<I, O>>();
            // SAFETY: `Body` passes a filled slot and the closure, with these types.
            unsafe {
                let input = (*slot).input.assume_init_read();
                (*slot).output.write((*closure.cast::<F>())(input));
            }
            fence_body();
        }
        unsafe fn clear<I, O>(slot: *mut u8) {
            // SAFETY: `Body` clears a slot once, after its call.
            unsafe { (*slot.cast::<Slot<I, O>>()).output.assume_init_drop() }
        }
        Self::lend::<I, O, F>(entry::<I, O, F>, clear::<I, O>, make, closure, scope);
    }

    /// Lends `scope` a body that borrows its input.
    pub(super) fn by_reference<I, O, F: FnMut(&mut I) -> O>(
        make: impl FnMut(u64) -> I,
        closure: F,
        scope: &mut dyn FnMut(&mut Body<'_>),
    ) {
        unsafe extern "C" fn entry<I, O, F: FnMut(&mut I) -> O>(slot: *mut u8, closure: *mut u8) {
            align_function();
            make_frame_first();
            fence_body();
            let slot = slot.cast::<Slot<I, O>>();
            // SAFETY: `Body` passes a filled slot and the closure, with these types.
            unsafe {
                let input = (*slot).input.assume_init_mut();
                (*slot).output.write((*closure.cast::<F>())(input));
            }
            fence_body();
        }
        unsafe fn clear<I, O>(slot: *mut u8) {
            let slot = slot.cast::<Slot<I, O>>();
            // SAFETY: `Body` clears a slot once, after its call, which left the input in place.
            unsafe {
                (*slot).output.assume_init_drop();
                (*slot).input.assume_init_drop();
            }
        }
        Self::lend::<I, O, F>(entry::<I, O, F>, clear::<I, O>, make, closure, scope);
    }

    fn lend<I, O, F>(
        entry: Entry,
        clear: unsafe fn(*mut u8),
        mut make: impl FnMut(u64) -> I,
        mut closure: F,
        scope: &mut dyn FnMut(&mut Body<'_>),
    ) {
        let mut home = MaybeUninit::<Slot<I, O>>::uninit();
        let shares = size_of::<I>() == 0 && !needs_drop::<O>();
        scope(&mut Body {
            entry,
            closure: (&raw mut closure).cast(),
            home: home.as_mut_ptr().cast(),
            own_slot: (!shares).then_some(Layout::new::<Slot<I, O>>()),
            fill: &mut |slot, seed| {
                // SAFETY: `Body` passes memory of this layout that holds no value.
                unsafe { (*slot.cast::<Slot<I, O>>()).input.write(make(seed)) };
            },
            clear,
        });
    }

    /// Lends `scope` a chain of dependent adds, if this architecture has one.
    pub(super) fn yardstick(rounds: u32, scope: impl FnOnce(&mut Body<'_>)) {
        if let Some((entry, _)) = YARDSTICK {
            scope(&mut Body {
                entry,
                closure: ptr::null_mut(),
                home: ptr::without_provenance_mut(rounds.max(1) as usize),
                own_slot: None,
                fill: &mut |_, _| {},
                clear: |_| {},
            });
        }
    }

    /// Has each window call `wrapper`, which finds the body's function and its closure in `target`.
    ///
    /// # Safety
    /// The wrapper must call that function once, and `target` must outlive the last call.
    pub(super) unsafe fn wrap(&mut self, wrapper: Entry, target: &mut [*mut u8; 2]) {
        *target = [self.entry as *mut u8, self.closure];
        self.entry = wrapper;
        self.closure = target.as_mut_ptr().cast();
    }

    /// The address of the function that a window calls.
    pub(super) fn address(&self) -> usize {
        self.entry as usize
    }

    /// Makes an input, has `window` make the call, and drops the output.
    pub(super) fn once<T>(&mut self, seed: u64, window: impl FnOnce(Call<'_>) -> T) -> T {
        as_user(|| (self.fill)(self.home, seed));
        // SAFETY: the slot is filled, and it and the closure outlive `window`.
        let outcome = window(unsafe { Call::new(self.entry, self.home, self.closure) });
        // SAFETY: every window makes the call that it is given.
        as_user(|| unsafe { (self.clear)(self.home) });
        outcome
    }

    /// The first slot, the distance between slots, and how many there is room for.
    fn slots(&self, arena: &mut [u64]) -> (*mut u8, usize, usize) {
        let Some(layout) = self.own_slot.filter(|layout| layout.size() != 0) else {
            return (self.home, 0, usize::MAX);
        };
        let start = arena.as_mut_ptr().cast::<u8>();
        let gap = start.align_offset(layout.align());
        let room = size_of_val(arena).saturating_sub(gap) / layout.size();
        (start.wrapping_add(gap), layout.size(), room)
    }

    /// The most calls that [`batch`](Self::batch) can make with this arena.
    pub(super) fn largest_batch(&self, arena: &mut [u64]) -> u32 {
        self.slots(arena).2.clamp(1, u32::MAX as usize) as u32
    }

    /// Like [`once`](Self::once), for a window around `calls` calls whose slots lie in `arena`.
    pub(super) fn batch(
        &mut self,
        seed: u64,
        calls: u32,
        arena: &mut [u64],
        window: impl FnOnce(Call<'_>),
    ) {
        let (first, stride, room) = self.slots(arena);
        let calls = room.min(calls as usize);
        if calls <= 1 {
            return self.once(seed, window);
        }
        let slots = (0..calls).map(|call| first.wrapping_add(call * stride));
        as_user(|| {
            for slot in slots.clone() {
                (self.fill)(slot, seed);
            }
        });
        let mut batch = Batch {
            entry: self.entry,
            first,
            stride,
            calls,
        };
        // SAFETY: every slot is filled, and they, `batch` and the closure outlive `window`.
        window(unsafe { Call::new(repeat, (&raw mut batch).cast(), self.closure) });
        as_user(|| {
            for slot in slots {
                // SAFETY: every window makes the call that it is given, which used each slot.
                unsafe { (self.clear)(slot) };
            }
        });
        if stride != 0 {
            // Padding and moved-out values left bytes that are not valid as integers.
            let used = (first.addr() - arena.as_ptr().addr() + calls * stride).div_ceil(8);
            // SAFETY: `slots` kept those words inside the arena.
            unsafe { arena.as_mut_ptr().write_bytes(0, used) };
        }
    }
}

struct Batch {
    entry: Entry,
    first: *mut u8,
    stride: usize,
    calls: usize,
}

unsafe extern "C" fn repeat(batch: *mut u8, closure: *mut u8) {
    align_function();
    // SAFETY: `Body::batch` passes a `Batch`.
    let batch = unsafe { batch.cast::<Batch>().read() };
    let mut slot = batch.first;
    for _ in 0..batch.calls {
        // SAFETY: `Body::batch` filled this slot for this call.
        unsafe { (batch.entry)(slot, closure) };
        slot = slot.wrapping_add(batch.stride);
        // Calls that overlap would each seem cheaper than one call is.
        cpu::fence();
    }
}
