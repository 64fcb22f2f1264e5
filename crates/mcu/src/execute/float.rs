//! The instructions of the FPU. [`Status`] does their arithmetic.

use crate::bus::Core;
use crate::fault::{Fault, Trap};
use crate::ieee::{Format, Status};
use crate::op::{Binary, FloatOp, FloatRegister, FloatUnary, PC};
use crate::registers::{FPU_ACTIVE, Flags};
use crate::system::MARKS_FPU_CONTEXT;
use rustc_apfloat::FloatConvert;
use rustc_apfloat::ieee::{Double, Half, Single};

/// The flags of FPSCR that a comparison sets.
const CONDITIONS: u32 = 0xf000_0000;
/// The bits of FPSCR that exist.
const STATUS_BITS: u32 = 0xf7c0_009f;

impl Core {
    pub(super) fn execute_float(&mut self, op: FloatOp) -> Result<(), Trap> {
        self.start_fpu()?;
        let registers = &mut self.registers;
        match op {
            FloatOp::Binary(what, all) if all[0].is_double => self.binary::<Double>(what, all),
            FloatOp::Binary(what, all) => self.binary::<Single>(what, all),
            FloatOp::Unary(what, both) if both.iter().any(|register| register.is_double) => {
                self.unary::<Double>(what, both)
            }
            FloatOp::Unary(what, both) => self.unary::<Single>(what, both),
            FloatOp::Constant(result, bits) => {
                let exponent = i32::from(bits >> 4 & 7 ^ 4) - 3;
                let value = (1.0 + f64::from(bits & 0xf) / 16.0)
                    * 2_f64.powi(exponent)
                    * if bits >> 7 == 1 { -1.0 } else { 1.0 };
                registers.set_float(
                    result,
                    if result.is_double {
                        value.to_bits()
                    } else {
                        (value as f32).to_bits().into()
                    },
                );
            }
            FloatOp::Compare {
                first,
                second,
                signals_quiet_nan,
            } => {
                let both = [
                    registers.get_float(first),
                    second.map_or(0, |second| registers.get_float(second)),
                ];
                let mut status = Status(&mut registers.fpscr);
                let flags = if first.is_double {
                    status.compare::<Double>(both, signals_quiet_nan)
                } else {
                    status.compare::<Single>(both, signals_quiet_nan)
                };
                registers.fpscr = registers.fpscr & !CONDITIONS | flags << 28;
            }
            FloatOp::Move {
                to_core,
                word,
                first,
                second,
            } => {
                for (word, register) in (usize::from(word)..).zip([first].into_iter().chain(second))
                {
                    if to_core {
                        registers.set(register, registers.float[word]);
                    } else {
                        registers.float[word] = registers.get(register);
                    }
                }
            }
            FloatOp::ReadStatus(PC) => {
                registers.flags =
                    Flags::of(registers.flags.bits() & !CONDITIONS | registers.fpscr & CONDITIONS)
            }
            FloatOp::ReadStatus(register) => registers.set(register, registers.fpscr),
            FloatOp::WriteStatus(register) => {
                registers.fpscr = registers.get(register) & STATUS_BITS
            }
            FloatOp::Transfer {
                loads,
                register,
                address,
            } => {
                self.transfer_floats(
                    loads,
                    self.address(address),
                    register.word,
                    1 + u8::from(register.is_double),
                )?;
            }
            FloatOp::TransferMultiple {
                loads,
                multiple,
                first_word,
                words,
            } => {
                self.around(multiple, words.into(), |core, start| {
                    core.transfer_floats(loads, start, first_word, words)
                })?;
            }
        }
        Ok(())
    }

    /// Checks that the FPU is on. A thread or a handler gets an FPU context of its own at its first use.
    #[inline]
    fn start_fpu(&mut self) -> Result<(), Trap> {
        match self.system.coprocessor_access >> 20 & 3 {
            3 => {}
            1 if self.registers.is_privileged() => {}
            _ => return Err(Fault::NoCoprocessor.into()),
        }
        if self.registers.control & FPU_ACTIVE == 0
            && self.system.fpu_control & MARKS_FPU_CONTEXT != 0
        {
            self.registers.control |= FPU_ACTIVE;
            self.registers.fpscr = self.system.fpu_defaults;
        }
        Ok(())
    }

    fn transfer_floats(
        &mut self,
        loads: bool,
        address: u32,
        first_word: u8,
        count: u8,
    ) -> Result<(), Trap> {
        let (mut all, own) = (
            self.registers.float,
            usize::from(first_word)..usize::from(first_word + count),
        );
        if !loads {
            return self.store_words(address, &all[own]);
        }
        self.load_words(address, &mut all[own])?;
        self.registers.float = all;
        Ok(())
    }

    fn binary<F: Format>(&mut self, what: Binary, all: [FloatRegister; 3]) {
        let registers = &mut self.registers;
        let [earlier, first, second] = all.map(|register| registers.get_float(register));
        let negated = |value: u64, negates: bool| if negates { value ^ F::SIGN } else { value };
        let mut status = Status(&mut registers.fpscr);
        let value = match what {
            Binary::Add => status.add::<F>(first, second),
            Binary::Subtract => status.subtract::<F>(first, second),
            Binary::Multiply => status.multiply::<F>(first, second),
            Binary::NegatedMultiply => negated(status.multiply::<F>(first, second), true),
            Binary::Divide => status.divide::<F>(first, second),
            Binary::Greater | Binary::Lesser => {
                status.extreme::<F>([first, second], what == Binary::Greater)
            }
            Binary::Select(condition) if registers.flags.meet(condition) => first,
            Binary::Select(_) => second,
            Binary::MultiplyAdd {
                is_fused: true,
                negates_product,
                negates_addend,
            } => status.fused::<F>(
                negated(earlier, negates_addend),
                negated(first, negates_product),
                second,
            ),
            Binary::MultiplyAdd {
                negates_product,
                negates_addend,
                ..
            } => {
                let product = status.multiply::<F>(first, second);
                status.add::<F>(
                    negated(earlier, negates_addend),
                    negated(product, negates_product),
                )
            }
        };
        registers.set_float(all[0], value);
    }

    /// `F` is the wider of the formats of its result and its operand.
    fn unary<F>(&mut self, what: FloatUnary, [result, source]: [FloatRegister; 2])
    where
        Half: FloatConvert<F>,
        F: Format + FloatConvert<Half>,
    {
        let registers = &mut self.registers;
        let (earlier, value) = (registers.get_float(result), registers.get_float(source));
        let place_of_half = |is_upper| if is_upper { 16 } else { 0 };
        let mut status = Status(&mut registers.fpscr);
        let value = match what {
            FloatUnary::Move => value,
            FloatUnary::Absolute => value & !F::SIGN,
            FloatUnary::Negate => value ^ F::SIGN,
            FloatUnary::Root => status.root::<F>(value),
            FloatUnary::Convert if result.is_double => status.convert::<Single, Double>(value),
            FloatUnary::Convert => status.convert::<Double, Single>(value),
            FloatUnary::FromHalf(is_upper) => {
                status.widen_half::<F>(value >> place_of_half(is_upper) & 0xffff)
            }
            FloatUnary::ToHalf(is_upper) => {
                earlier & !(0xffff << place_of_half(is_upper))
                    | status.narrow_to_half::<F>(value) << place_of_half(is_upper)
            }
            FloatUnary::ToFixed(fixed, rounding) => {
                status.fixed_of::<F>(value, fixed, rounding).cast_unsigned()
            }
            FloatUnary::FromFixed(fixed) => status.float_of::<F>(value, fixed),
            FloatUnary::Round {
                rounding,
                signals_inexact,
            } => status.integral::<F>(value, rounding, signals_inexact),
        };
        registers.set_float(result, value);
    }
}
