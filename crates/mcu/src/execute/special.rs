//! The special registers, which MRS, MSR and CPS reach.

use crate::bus::Core;
use crate::registers::{FPU_ACTIVE, Flags, PROCESS_STACK, UNPRIVILEGED};
use barebench_board::Fpu;

const MSP: u8 = 8;
const PSP: u8 = 9;
const MSPLIM: u8 = 10;
const PSPLIM: u8 = 11;
const PRIMASK: u8 = 16;
const BASEPRI: u8 = 17;
const BASEPRI_MAX: u8 = 18;
const FAULTMASK: u8 = 19;
const CONTROL: u8 = 20;

/// The bits in the number of a view of xPSR that add the exception's number and leave out the flags.
const WITH_EXCEPTION: u8 = 1;
const WITHOUT_FLAGS: u8 = 4;

impl Core {
    pub(super) fn read_special(&mut self, number: u8) -> u32 {
        let registers = &mut self.registers;
        match number {
            ..MSP => {
                let exception = if number & WITH_EXCEPTION == 0 {
                    0
                } else {
                    registers.exception.into()
                };
                exception
                    | if number & WITHOUT_FLAGS == 0 {
                        registers.flags.bits()
                    } else {
                        0
                    }
            }
            CONTROL => registers.control,
            _ if !registers.is_privileged() => 0,
            MSP | PSP => *registers.stack(number == PSP),
            MSPLIM | PSPLIM => registers.stack_limits[usize::from(number == PSPLIM)],
            PRIMASK => registers.primask.into(),
            BASEPRI | BASEPRI_MAX => registers.basepri.into(),
            FAULTMASK => registers.faultmask.into(),
            _ => 0,
        }
    }

    pub(super) fn write_special(&mut self, number: u8, mask: u8, value: u32) {
        let (registers, features) = (&mut self.registers, self.features);
        let priority = value as u8 & self.system.nvic.priority_mask;
        match number {
            ..WITHOUT_FLAGS => {
                let conditions = if features.is_mainline {
                    0xf800_0000
                } else {
                    0xf000_0000
                };
                let changed = if mask & 2 == 0 { 0 } else { conditions }
                    | if mask & 1 != 0 && features.has_dsp {
                        0xf_0000
                    } else {
                        0
                    };
                registers.flags = Flags::of(registers.flags.bits() & !changed | value & changed);
            }
            _ if !registers.is_privileged() => {}
            MSP | PSP => *registers.stack(number == PSP) = value & !3,
            MSPLIM | PSPLIM if features.is_v8 => {
                registers.stack_limits[usize::from(number == PSPLIM)] = value & !7
            }
            PRIMASK => registers.primask = value & 1 == 1,
            BASEPRI if features.is_mainline => registers.basepri = priority,
            BASEPRI_MAX
                if features.is_mainline
                    && priority != 0
                    && (registers.basepri == 0 || priority < registers.basepri) =>
            {
                registers.basepri = priority;
            }
            FAULTMASK if features.is_mainline => self.change_masks(value & 1 == 1, false, true),
            CONTROL => {
                if registers.exception == 0 {
                    registers.choose_stack(value & PROCESS_STACK != 0);
                }
                let others = UNPRIVILEGED
                    | if features.fpu == Fpu::None {
                        0
                    } else {
                        FPU_ACTIVE
                    };
                registers.control = registers.control & PROCESS_STACK | value & others;
            }
            _ => {}
        }
        self.needs_attention = true;
    }

    pub(super) fn change_masks(&mut self, masks: bool, primask: bool, faultmask: bool) {
        if !self.registers.is_privileged() {
            return;
        }
        if primask {
            self.registers.primask = masks;
        }
        // The handler of a hard fault or of the NMI cannot raise its priority any further.
        if faultmask && (!masks || self.priority() >= 0) {
            self.registers.faultmask = masks;
        }
        self.needs_attention = true;
    }
}
