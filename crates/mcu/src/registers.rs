//! The registers that instructions name.

use crate::op::{FloatRegister, Register, SP};

/// The bits of CONTROL.
pub(crate) const UNPRIVILEGED: u32 = 1;
pub(crate) const PROCESS_STACK: u32 = 2;
pub(crate) const FPU_ACTIVE: u32 = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Flags {
    pub(crate) negative: bool,
    pub(crate) zero: bool,
    pub(crate) carry: bool,
    pub(crate) overflow: bool,
    pub(crate) saturated: bool,
    /// A bit for each byte of a result in lanes.
    pub(crate) greater_or_equal: u8,
}

impl Flags {
    /// The flags as APSR has them.
    pub(crate) fn bits(self) -> u32 {
        let top = [
            self.negative,
            self.zero,
            self.carry,
            self.overflow,
            self.saturated,
        ];
        top.into_iter()
            .fold(0, |bits, flag| bits << 1 | u32::from(flag))
            << 27
            | u32::from(self.greater_or_equal) << 16
    }

    pub(crate) fn of(bits: u32) -> Self {
        let [negative, zero, carry, overflow, saturated] =
            [31, 30, 29, 28, 27].map(|place| bits >> place & 1 == 1);
        Self {
            negative,
            zero,
            carry,
            overflow,
            saturated,
            greater_or_equal: (bits >> 16 & 0xf) as u8,
        }
    }

    #[inline(always)]
    pub(crate) fn set_by(&mut self, result: u32) {
        self.negative = result.cast_signed() < 0;
        self.zero = result == 0;
    }

    #[inline(always)]
    pub(crate) fn meet(self, condition: u8) -> bool {
        let holds = match condition >> 1 {
            0 => self.zero,
            1 => self.carry,
            2 => self.negative,
            3 => self.overflow,
            4 => self.carry && !self.zero,
            5 => self.negative == self.overflow,
            6 => self.negative == self.overflow && !self.zero,
            _ => return true,
        };
        holds != (condition & 1 == 1)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Registers {
    /// R0 to R15, where R15 is what the running instruction reads as the program counter.
    pub(crate) general: [u32; 16],
    /// The address of the next block.
    pub(crate) next: u32,
    /// What is left of an IT block at the start of the next block.
    pub(crate) it_state: u8,
    /// A branch has asked for the Arm state, which no Cortex-M has.
    pub(crate) has_left_thumb: bool,
    pub(crate) flags: Flags,
    /// The number of the exception that is being handled, or 0.
    pub(crate) exception: u16,
    pub(crate) control: u32,
    /// The one of the two stack pointers that is not in use.
    other_stack: u32,
    /// The limits of the main stack and of the process stack.
    pub(crate) stack_limits: [u32; 2],
    pub(crate) primask: bool,
    pub(crate) faultmask: bool,
    pub(crate) basepri: u8,
    pub(crate) float: [u32; 32],
    pub(crate) fpscr: u32,
    /// The address of the last exclusive load, while a store to it would succeed.
    pub(crate) exclusive: Option<u32>,
    /// WFE will not sleep.
    pub(crate) has_event: bool,
}

impl Registers {
    #[inline(always)]
    pub(crate) fn get(&self, register: Register) -> u32 {
        self.general[usize::from(register & 15)]
    }

    /// Sets a general register other than the program counter.
    #[inline(always)]
    pub(crate) fn set(&mut self, register: Register, value: u32) {
        self.general[usize::from(register & 15)] = if register == SP { value & !3 } else { value };
    }

    pub(crate) fn is_privileged(&self) -> bool {
        self.exception != 0 || self.control & UNPRIVILEGED == 0
    }

    pub(crate) fn uses_process_stack(&self) -> bool {
        self.control & PROCESS_STACK != 0
    }

    /// The process stack pointer, or else the main one.
    pub(crate) fn stack(&mut self, of_process: bool) -> &mut u32 {
        if of_process == self.uses_process_stack() {
            &mut self.general[usize::from(SP)]
        } else {
            &mut self.other_stack
        }
    }

    pub(crate) fn choose_stack(&mut self, of_process: bool) {
        if of_process != self.uses_process_stack() {
            std::mem::swap(&mut self.general[usize::from(SP)], &mut self.other_stack);
            self.control ^= PROCESS_STACK;
        }
    }

    /// xPSR, as an exception stacks it.
    pub(crate) fn status(&self) -> u32 {
        let it_state = u32::from(self.it_state);
        self.flags.bits()
            | (it_state & 3) << 25
            | u32::from(!self.has_left_thumb) << 24
            | (it_state >> 2) << 10
            | u32::from(self.exception)
    }

    pub(crate) fn set_status(&mut self, status: u32) {
        self.flags = Flags::of(status);
        self.it_state = (status >> 25 & 3 | status >> 8 & 0xfc) as u8;
        self.has_left_thumb = status >> 24 & 1 == 0;
        self.exception = status as u16 & 0x1ff;
    }

    #[inline]
    pub(crate) fn get_float(&self, FloatRegister { word, is_double }: FloatRegister) -> u64 {
        let word = usize::from(word);
        let upper = if is_double { self.float[word + 1] } else { 0 };
        u64::from(upper) << 32 | u64::from(self.float[word])
    }

    #[inline]
    pub(crate) fn set_float(
        &mut self,
        FloatRegister { word, is_double }: FloatRegister,
        value: u64,
    ) {
        self.float[usize::from(word)] = value as u32;
        if is_double {
            self.float[usize::from(word) + 1] = (value >> 32) as u32;
        }
    }
}
