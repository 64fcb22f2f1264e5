//! What a timer needs and a PMU does not: its step, and a core that nobody else is using.
//!
//! A busy SMT sibling, which in a virtual machine is a stranger's, changes some code's speed by
//! 40% for seconds on end. No statistic removes that. But it also makes a loop that fills the
//! core's ports jitter, where on a quiet core that loop reads the same every time.

use super::arch::align_function;
use crate::pmu::Call;
use core::cell::Cell;
use core::{array, ptr};

/// The windows in one probe of the core, and how many of them may differ from the window before.
const PROBE_WINDOWS: u32 = 48;
const PROBE_JUMPS: u32 = 2;
const PROBE_ROUNDS: usize = 400;

/// How long a run may still wait for a quiet core, in windows of the probe. One takes about 3000
/// cycles.
pub(super) struct Patience {
    left: Cell<u32>,
    most: u32,
}

impl Patience {
    /// Patience for a millisecond or two. If `patient`, as where a baseline is at stake, for some seconds.
    pub(super) const fn new(patient: bool) -> Self {
        let most = if patient { 10_000_000 } else { 1000 };
        Self {
            left: Cell::new(most),
            most,
        }
    }

    /// Adds a little patience for a new pass. It is not refilled, so that a core that is never quiet does not
    /// cost every benchmark the whole wait.
    pub(super) fn renew(&self) {
        let more = (self.most / 16).max(250);
        self.left.set(self.most.min(self.left.get() + more));
    }

    /// Uses up the patience for this many windows. False if there was not that much left.
    pub(super) fn spend(&self, windows: u64) -> bool {
        let left = u64::from(self.left.get()).checked_sub(windows);
        self.left.set(left.unwrap_or(0) as u32);
        left.is_some()
    }
}

/// Finds out whether the core is quiet, again and again during one pass.
pub(super) struct QuietProbe {
    step: u64,
    /// The shortest window yet. A busy neighbour can give steady readings too, but they are slower than this.
    fastest: u64,
}

impl QuietProbe {
    pub(super) const fn new(step: u64) -> Self {
        Self {
            step,
            fastest: u64::MAX,
        }
    }

    /// The length of the probe's windows if the core was quiet, or else how many it took to tell.
    pub(super) fn probe(&mut self, time: &mut dyn FnMut(Call<'_>) -> u64) -> Result<u64, u32> {
        let mut window = || {
            // SAFETY: the function ignores its arguments.
            time(unsafe { Call::new(fill_ports, ptr::null_mut(), ptr::null_mut()) })
        };
        window();
        let mut last = window();
        let mut jumps = 0;
        for taken in 3..3 + PROBE_WINDOWS {
            let reading = window();
            jumps += u32::from(reading.abs_diff(last) > (self.step + 1).max(reading / 64));
            self.fastest = self.fastest.min(reading);
            last = reading;
            if jumps > PROBE_JUMPS {
                return Err(taken);
            }
        }
        self.is_fast(last).then_some(last).ok_or(PROBE_WINDOWS)
    }

    /// Whether a probe's window is as short as any, but for the drift of the clock.
    pub(super) fn is_fast(&self, window: u64) -> bool {
        window.saturating_sub(self.fastest) <= self.fastest / 10 + self.step
    }

    /// Whether samples of this many ticks call for another look: they took as long as two probes.
    pub(super) fn is_due(&self, ticks: u64) -> bool {
        self.windows_in(ticks) >= u64::from(2 * PROBE_WINDOWS)
    }

    /// What it costs in patience to drop samples of this many ticks. However long a body is, one
    /// interrupt does not use it all up.
    pub(super) fn cost_of(&self, ticks: u64, patience: &Patience) -> u64 {
        self.windows_in(ticks).min((patience.most / 8).into())
    }

    fn windows_in(&self, ticks: u64) -> u64 {
        ticks / self.fastest.max(1)
    }
}

/// Loads that depend on nothing, as many at once as the core can make.
extern "C" fn fill_ports(_: *mut u8, _: *mut u8) {
    static WORDS: [usize; 16] = [0; _];
    align_function();
    for _ in 0..PROBE_ROUNDS {
        for word in &WORDS {
            // SAFETY: a reference is valid to read.
            unsafe { ptr::read_volatile(word) };
        }
    }
}

/// The amount by which the timer moves: the widest gap between the readings of loops that grow
/// by less than that.
pub(super) fn step(time: &mut dyn FnMut(Call<'_>) -> u64) -> u64 {
    const LOOPS: usize = 64;
    let mut widest_gap = |growth: usize| {
        let mut readings: [u64; LOOPS] = array::from_fn(|i| time(Call::known_loop(i * growth)));
        // An insertion sort, because the library's would add kilobytes to every image.
        for end in 1..LOOPS {
            let place = readings[..end].partition_point(|&earlier| earlier <= readings[end]);
            for i in (place..end).rev() {
                readings.swap(i, i + 1);
            }
        }
        // The longest quarter of the readings is left out, because those loops may have been interrupted.
        let gaps = readings[..LOOPS * 3 / 4]
            .windows(2)
            .map(|pair| pair[1] - pair[0]);
        gaps.max().filter(|&gap| gap > 0)
    };
    let least_of_five = |growth| (0..5).filter_map(|_| widest_gap(growth)).min();
    [2, 32, 512]
        .into_iter()
        .find_map(least_of_five)
        .unwrap_or(1)
}
