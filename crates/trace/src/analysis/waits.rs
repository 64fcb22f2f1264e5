//! Sees code that waits for a clock or a device. How often it turns then follows the emulator's time,
//! and not a chip's.

use crate::Step;
use crate::cortex_m_map::is_device;
use barebench_timing::EffectKind;
use std::ops::Range;

/// The reads in a row that make a wait. Code that only looks at the time does so once or twice.
const LOOKS_IN_A_WAIT: u32 = 4;
/// More instructions than this between two looks are work, and no wait.
const LONGEST_TURN: u64 = 100;
/// Stands for the address of a clock that is a register of the core.
const IN_THE_CORE: u64 = 0;

/// The latest looks of one thread.
#[derive(Clone, Copy, Default)]
pub(super) struct Looks {
    /// The address of the instruction, and the one that it read.
    at: (u64, u64),
    /// How many instructions the thread had run by the last read.
    when: u64,
    in_a_row: u32,
}

impl Looks {
    /// The place of an instruction that has come to wait. `now` counts the thread's instructions.
    /// `devices` are the addresses of the devices, for a core other than a Cortex-M.
    #[inline(always)]
    pub(super) fn waiting(
        &mut self,
        step: &Step<'_>,
        devices: &[Range<u64>],
        now: u64,
    ) -> Option<u16> {
        let is_for_cortex_m = step.block.is_for_cortex_m;
        if !is_for_cortex_m && let Some(place) = step.block.clock_reader() {
            return self.look(step, place, IN_THE_CORE, now).then_some(place);
        }
        // QEMU ends a block at each access to a device.
        let access = step.effects.last()?;
        let is_of_a_device = if is_for_cortex_m {
            is_device(access.value)
        } else {
            devices.iter().any(|device| device.contains(&access.value))
        };
        if !is_of_a_device || !access.is_access() {
            return None;
        }
        if access.kind == EffectKind::Store {
            self.in_a_row = 0;
            return None;
        }
        self.look(step, access.place, access.value, now)
            .then_some(access.place)
    }

    #[inline(never)]
    fn look(&mut self, step: &Step<'_>, place: u16, address: u64, now: u64) -> bool {
        let instruction = step.block.instructions.get(usize::from(place));
        let at = (
            instruction.map_or(step.block.last, |instruction| instruction.address),
            address,
        );
        let goes_on = at == self.at && now - self.when <= LONGEST_TURN;
        *self = Self {
            at,
            when: now,
            in_a_row: if goes_on {
                self.in_a_row.saturating_add(1)
            } else {
                1
            },
        };
        self.in_a_row >= LOOKS_IN_A_WAIT && instruction.is_some()
    }
}
