//! What each instruction does.

mod float;
mod integer;
mod special;
mod transfers;

use crate::bus::Core;
use crate::fault::{Fault, Trap};
use crate::op::{LR, Op, PC};
use crate::system::TRAPS_DIVISION_BY_ZERO;
use barebench_timing::EffectKind;

/// The values from here up end a handler, if they are loaded into the program counter.
const EXCEPTION_RETURNS: u32 = 0xf000_0000;
const SEMIHOSTING: u8 = 0xab;

impl Core {
    /// `registers.next` is the address after the block, and only its last instruction changes that.
    #[inline(always)]
    pub(crate) fn execute(&mut self, op: &Op) -> Result<(), Trap> {
        let registers = &mut self.registers;
        match *op {
            Op::Compute {
                what,
                sets_flags,
                result,
                first,
                second,
            } => registers.compute(what, sets_flags, result, first, second),
            Op::Load(data, register, address) => self.load_register(data, register, address)?,
            Op::Store(data, register, address) => self.store_register(data, register, address)?,
            Op::Branch(target) => registers.next = target,
            Op::Call(target) => {
                registers.set(LR, registers.next | 1);
                registers.next = target;
            }
            Op::BranchIfZero {
                register,
                is_zero,
                target,
            } if (registers.get(register) == 0) == is_zero => registers.next = target,
            // Only this effect tells that a branch to the next instruction was not taken.
            Op::BranchIfZero { target, .. } if target == registers.next => {
                self.note(EffectKind::Skipped, 0)
            }
            Op::BranchIfZero { .. } => {}
            Op::Exchange(register) => self.exchange(self.registers.get(register))?,
            Op::LoadMultiple(multiple, list) => self.load_multiple(multiple, list)?,
            Op::StoreMultiple(multiple, list) => self.store_multiple(multiple, list)?,
            Op::IfThen(_) | Op::Nop | Op::Synchronize => {}
            _ => self.execute_rarer(op)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn execute_rarer(&mut self, op: &Op) -> Result<(), Trap> {
        let registers = &mut self.registers;
        match *op {
            Op::Divide {
                is_signed,
                registers: three,
            } => {
                let [dividend, divisor] =
                    [three.first, three.second].map(|register| registers.get(register));
                let quotient = match divisor {
                    0 if self.system.configuration & TRAPS_DIVISION_BY_ZERO != 0 => {
                        return Err(Fault::DivisionByZero.into());
                    }
                    0 => 0,
                    _ if is_signed => dividend
                        .cast_signed()
                        .wrapping_div(divisor.cast_signed())
                        .cast_unsigned(),
                    _ => dividend / divisor,
                };
                registers.set(three.result, quotient);
            }
            Op::SpecialLoad(special, data, register, address) => {
                self.load_specially(special, data, register, address)?
            }
            Op::SpecialStore(special, data, register, address) => {
                self.store_specially(special, data, register, address)?
            }
            Op::LoadPair(first, second, address) => self.load_pair([first, second], address)?,
            Op::StorePair(first, second, address) => self.store_pair([first, second], address)?,
            Op::ClearExclusive => registers.exclusive = None,
            Op::CallRegister(register) => {
                let target = registers.get(register);
                registers.set(LR, registers.next | 1);
                registers.next = target & !1;
                registers.has_left_thumb = target & 1 == 0;
            }
            Op::JumpTo {
                register,
                is_relative,
            } => {
                let from = if is_relative { registers.get(PC) } else { 0 };
                registers.next = from.wrapping_add(registers.get(register)) & !1;
            }
            Op::TableBranch { data, base, index } => {
                let entry = registers
                    .get(base)
                    .wrapping_add(registers.get(index).wrapping_mul(data.bytes()));
                let halfwords = self.load(entry, data.bytes())?;
                self.registers.next = self.registers.get(PC).wrapping_add(2 * halfwords);
            }
            Op::ReadSpecial(register, number) => {
                let value = self.read_special(number);
                self.registers.set(register, value);
            }
            Op::WriteSpecial {
                number,
                mask,
                source,
            } => self.write_special(number, mask, self.registers.get(source)),
            Op::ChangeMasks {
                masks,
                primask,
                faultmask,
            } => self.change_masks(masks, primask, faultmask),
            Op::TestTarget {
                result,
                address,
                is_unprivileged,
            } => {
                let is_privileged = registers.is_privileged() && !is_unprivileged;
                registers.set(
                    result,
                    self.system
                        .mpu
                        .test_target(registers.get(address), is_privileged),
                );
            }
            Op::WaitForInterrupt => return Err(Trap::Sleep { until_event: false }),
            Op::WaitForEvent if std::mem::take(&mut registers.has_event) => {}
            Op::WaitForEvent => return Err(Trap::Sleep { until_event: true }),
            Op::SendEvent => registers.has_event = true,
            Op::SupervisorCall => return Err(Trap::SupervisorCall),
            Op::Breakpoint(SEMIHOSTING) => return Err(Trap::Semihosting),
            Op::Breakpoint(_) => return Err(Fault::Breakpoint.into()),
            Op::Float(float) => self.execute_float(float)?,
            Op::Coprocessor => return Err(Fault::NoCoprocessor.into()),
            Op::Undefined => return Err(Fault::Undefined.into()),
            _ => registers.compute_rarer(op),
        }
        Ok(())
    }

    /// Branches to an address whose lowest bit chooses the instruction set, or ends a handler.
    #[inline(always)]
    fn exchange(&mut self, target: u32) -> Result<(), Trap> {
        if target >= EXCEPTION_RETURNS && self.registers.exception != 0 {
            return Err(Trap::ExceptionReturn(target));
        }
        self.registers.next = target & !1;
        self.registers.has_left_thumb = target & 1 == 0;
        Ok(())
    }
}
