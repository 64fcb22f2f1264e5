//! How a core enters a handler and leaves it.

use crate::bus::Core;
use crate::fault::{Fault, Trap, Use};
use crate::op::{LR, Register, SP};
use crate::registers::{FPU_ACTIVE, Flags};
use crate::system::{ALIGNS_FRAMES, HARD_FAULT, NMI, USAGE_FAULT};

/// The priority of a thread that masks nothing.
const LEAST_URGENT: i16 = 256;
/// The general registers of a frame. The return address and the status follow them.
const STACKED: [Register; 6] = [0, 1, 2, 3, 12, LR];
const BASIC_WORDS: usize = 8;
const FLOAT_WORDS: usize = 16;
/// The words of a frame that also has the FPU's registers, the FPU's status and a spare word.
const EXTENDED_WORDS: usize = BASIC_WORDS + FLOAT_WORDS + 2;
/// The bit of a stacked status that says that the frame was moved down by a word.
const WAS_ALIGNED: u32 = 1 << 9;

/// The bits of the value that ends a handler.
const TO_PROCESS_STACK: u32 = 1 << 2;
const TO_THREAD: u32 = 1 << 3;
const HAS_BASIC_FRAME: u32 = 1 << 4;
const ALWAYS_SET: u32 = 0xffff_ffe1;

/// A fault has come where no handler can take it.
pub(crate) struct Lockup;

impl Core {
    /// Whether the core handles a hard fault or the NMI, or has set FAULTMASK.
    pub(crate) fn is_above_priorities(&self) -> bool {
        self.registers.faultmask || matches!(self.registers.exception, NMI | HARD_FAULT)
    }

    /// The execution priority, with PRIMASK ignored.
    fn priority_but_for_primask(&self) -> i16 {
        let (nvic, registers) = (&self.system.nvic, &self.registers);
        let active = nvic.active.iter().map(|exception| nvic.group_of(exception));
        let masks = [
            (registers.basepri != 0).then(|| nvic.group(registers.basepri.into())),
            registers.faultmask.then_some(-1),
        ];
        active
            .chain(masks.into_iter().flatten())
            .min()
            .unwrap_or(LEAST_URGENT)
    }

    /// The execution priority. Only an exception whose group is below it can be taken.
    pub(crate) fn priority(&self) -> i16 {
        self.priority_but_for_primask()
            .min(if self.registers.primask {
                0
            } else {
                LEAST_URGENT
            })
    }

    /// Whether an exception would be taken if it were pending.
    pub(crate) fn can_take(&self, exception: u16) -> bool {
        self.system.nvic.enabled.has(exception)
            && self.system.nvic.group_of(exception) < self.priority()
    }

    /// Whether an exception would end WFI if it were pending.
    pub(crate) fn is_woken_by(&self, exception: u16) -> bool {
        self.system.nvic.enabled.has(exception)
            && self.system.nvic.group_of(exception) < self.priority_but_for_primask()
    }

    /// The exception that is to be taken now.
    pub(crate) fn due(&self) -> Option<u16> {
        self.system
            .nvic
            .most_urgent()
            .filter(|&exception| self.can_take(exception))
    }

    /// Makes a fault's exception pending, or the hard fault where that cannot be taken.
    pub(crate) fn raise(&mut self, fault: Fault) -> Result<(), Lockup> {
        const FORCED: u32 = 1 << 30;
        let (own, status) = fault.exception_and_status();
        self.system.fault_status |= status;
        if let Fault::NoMemory(Use::Load | Use::Store, address)
        | Fault::Forbidden(Use::Load | Use::Store, address) = fault
        {
            self.system.fault_address = address;
        }
        let exception = [own, HARD_FAULT]
            .into_iter()
            .find(|&exception| self.can_take(exception))
            .ok_or(Lockup)?;
        if exception == HARD_FAULT {
            self.system.hard_fault_status |= FORCED;
        }
        self.system.nvic.pending.insert(exception);
        self.needs_attention = true;
        Ok(())
    }

    /// Stacks a frame, and says where that failed if it did. The stack pointer moves either way.
    pub(crate) fn push_frame(&mut self) -> Result<(), Fault> {
        let registers = &mut self.registers;
        let has_fpu_context = registers.control & FPU_ACTIVE != 0;
        let is_moved = registers.get(SP) & 4 != 0 && self.system.configuration & ALIGNS_FRAMES != 0;
        let mut frame = STACKED.map(|register| registers.get(register)).to_vec();
        frame.extend([
            registers.next,
            registers.status() | if is_moved { WAS_ALIGNED } else { 0 },
        ]);
        if has_fpu_context {
            frame.extend(
                registers.float[..FLOAT_WORDS]
                    .iter()
                    .chain([&registers.fpscr]),
            );
        }
        let words = if has_fpu_context {
            EXTENDED_WORDS
        } else {
            BASIC_WORDS
        } + usize::from(is_moved);
        let start = registers.get(SP).wrapping_sub(4 * words as u32);
        registers.set(SP, start);
        let flag = |is_set, bit| if is_set { bit } else { 0 };
        let way_back = flag(!has_fpu_context, HAS_BASIC_FRAME)
            | flag(registers.exception == 0, TO_THREAD)
            | flag(registers.uses_process_stack(), TO_PROCESS_STACK);
        registers.set(LR, ALWAYS_SET | way_back);
        for (index, word) in (0..).zip(frame) {
            let address = start.wrapping_add(4 * index);
            let is_forbidden = !self.allows(Use::Store, address);
            if is_forbidden || self.write(address, 4, word).is_err() {
                return Err(Fault::Stacking {
                    address,
                    is_forbidden,
                });
            }
        }
        Ok(())
    }

    /// Whether the frame that was stacked last has the FPU's registers.
    pub(crate) fn has_stacked_fpu(&self) -> bool {
        self.registers.get(LR) & HAS_BASIC_FRAME == 0
    }

    /// Goes to a handler, once a frame is stacked.
    pub(crate) fn start_handler(&mut self, exception: u16) -> Result<(), Lockup> {
        let vector = self
            .system
            .vector_table
            .wrapping_add(4 * u32::from(exception));
        let handler = self.memory.word(vector).ok_or(Lockup)?;
        self.system.nvic.pending.set(exception, false);
        self.system.nvic.active.insert(exception);
        let registers = &mut self.registers;
        registers.choose_stack(false);
        registers.control &= !FPU_ACTIVE;
        registers.exception = exception;
        registers.it_state = 0;
        registers.exclusive = None;
        registers.has_event = true;
        registers.next = handler & !1;
        registers.has_left_thumb = handler & 1 == 0;
        Ok(())
    }

    /// Ends the running handler by the value that it has loaded into the program counter.
    pub(crate) fn end_handler(&mut self, way_back: u32) -> Result<(), Fault> {
        let (to_thread, to_process_stack) =
            (way_back & TO_THREAD != 0, way_back & TO_PROCESS_STACK != 0);
        // ARMv8-M keeps bits 0, 5 and 6 for its security states.
        let always_set = if self.features.is_v8 {
            ALWAYS_SET & !0x61
        } else {
            ALWAYS_SET
        };
        let is_last = self.system.nvic.active.iter().count() == 1;
        if way_back & (always_set | 2) != always_set
            || (to_process_stack && !to_thread)
            || to_thread != is_last
        {
            return Err(Fault::BadReturn);
        }
        let has_fpu_context = way_back & HAS_BASIC_FRAME == 0;
        let start = *self.registers.stack(to_process_stack);
        let words = if has_fpu_context {
            EXTENDED_WORDS
        } else {
            BASIC_WORDS
        };
        let frame: Result<Vec<u32>, Trap> = (0..words as u32)
            .map(|index| self.read(start.wrapping_add(4 * index), 4))
            .collect();
        let frame = frame.map_err(|_| Fault::NoMemory(Use::Load, start))?;
        let (&[.., address, status], floats) = frame
            .split_first_chunk::<BASIC_WORDS>()
            .ok_or(Fault::BadReturn)?;
        if (status & 0x1ff == 0) != to_thread {
            return Err(Fault::BadReturn);
        }

        let registers = &mut self.registers;
        self.system.nvic.active.set(registers.exception, false);
        registers.faultmask &= registers.exception == NMI;
        registers.choose_stack(to_process_stack);
        registers.set(
            SP,
            start.wrapping_add(4 * (words as u32 + u32::from(status & WAS_ALIGNED != 0))),
        );
        for (register, &word) in STACKED.into_iter().zip(&frame) {
            registers.set(register, word);
        }
        registers.set_status(status);
        if !self.features.has_dsp {
            registers.flags = Flags {
                greater_or_equal: 0,
                ..registers.flags
            };
        }
        registers.control &= !FPU_ACTIVE;
        if has_fpu_context {
            registers.float[..FLOAT_WORDS].copy_from_slice(&floats[..FLOAT_WORDS]);
            registers.fpscr = floats[FLOAT_WORDS];
            registers.control |= FPU_ACTIVE;
        }
        registers.next = address & !1;
        registers.exclusive = None;
        registers.has_event = true;
        self.needs_attention = true;
        Ok(())
    }
}

/// Whether an exception is one of the four faults.
pub(crate) fn is_a_fault(exception: u16) -> bool {
    (HARD_FAULT..=USAGE_FAULT).contains(&exception)
}
