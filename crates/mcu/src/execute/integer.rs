//! The instructions that need nothing but general registers and flags.

use crate::op::{
    Arithmetic, Data, Fit, Lanes, Op, Operand, Product, Register, Shift, Three, Unary,
};
use crate::registers::Registers;

/// A value after a shift, and the carry that this leaves.
#[inline(always)]
fn shift(value: u32, shift: Shift, amount: u32, carry: bool) -> (u32, bool) {
    if amount == 0 {
        return (value, carry);
    }
    // The carry is the bit beside the result, in a number of twice the width.
    let lower = |wide: u64| (wide as u32, wide >> 32 & 1 == 1);
    let upper = |wide: u64| ((wide >> 32) as u32, wide >> 31 & 1 == 1);
    match shift {
        Shift::Left => lower(u64::from(value).unbounded_shl(amount)),
        Shift::Right => upper((u64::from(value) << 32).unbounded_shr(amount)),
        Shift::Arithmetic => {
            upper((i64::from(value.cast_signed()) << 32 >> amount.min(32)).cast_unsigned())
        }
        Shift::Rotate => (
            value.rotate_right(amount),
            value.rotate_right(amount) >> 31 == 1,
        ),
        Shift::Extend => (u32::from(carry) << 31 | value >> 1, value & 1 == 1),
    }
}

/// The low bytes of a value, extended to a word.
#[inline(always)]
pub(super) fn extended(value: u32, data: Data) -> u32 {
    match data {
        Data::Byte => value & 0xff,
        Data::SignedByte => value as i8 as u32,
        Data::Half => value & 0xffff,
        Data::SignedHalf => value as i16 as u32,
        Data::Word => value,
    }
}

fn signed_half(value: u32, is_upper: bool) -> i64 {
    i64::from((if is_upper { value >> 16 } else { value }) as i16)
}

fn of_halves([lower, upper]: [u32; 2]) -> u32 {
    upper << 16 | lower & 0xffff
}

/// The nearest number that has so many bits.
fn clamped(value: i64, bits: u8, is_signed: bool) -> i64 {
    if is_signed {
        value.clamp(-(1 << (bits - 1)), (1 << (bits - 1)) - 1)
    } else {
        value.clamp(0, (1 << bits) - 1)
    }
}

fn product(product: Product, first: u32, second: u32) -> i64 {
    match product {
        Product::Unsigned => (u64::from(first) * u64::from(second)).cast_signed(),
        Product::Signed => i64::from(first.cast_signed()) * i64::from(second.cast_signed()),
        Product::Halves(of_first, of_second) => {
            signed_half(first, of_first) * signed_half(second, of_second)
        }
        Product::WordByHalf(of_second) => {
            (i64::from(first.cast_signed()) * signed_half(second, of_second)) >> 16
        }
        Product::Dual {
            subtracts,
            exchanges,
        } => {
            let [lower, upper] = [false, true]
                .map(|half| signed_half(first, half) * signed_half(second, half != exchanges));
            if subtracts {
                lower - upper
            } else {
                lower + upper
            }
        }
        Product::Differences => first
            .to_le_bytes()
            .into_iter()
            .zip(second.to_le_bytes())
            .map(|(one, other)| i64::from(one.abs_diff(other)))
            .sum(),
    }
}

impl Registers {
    /// An operand's value, and the carry that logic on it leaves.
    #[inline(always)]
    fn operand(&self, operand: Operand) -> (u32, bool) {
        let carry = self.flags.carry;
        match operand {
            Operand::Constant(value) => (value, carry),
            Operand::Rotated(value) => (value, value >> 31 == 1),
            Operand::Register(register) => (self.get(register), carry),
            Operand::Shifted(register, kind, amount) => {
                shift(self.get(register), kind, amount.into(), carry)
            }
            Operand::ShiftedByRegister(register, kind, amount) => {
                shift(self.get(register), kind, self.get(amount) & 0xff, carry)
            }
        }
    }

    #[inline(always)]
    pub(super) fn compute(
        &mut self,
        what: Arithmetic,
        sets_flags: bool,
        result: Option<Register>,
        first: Register,
        second: Operand,
    ) {
        let (first, (second, shifted_out), flags) =
            (self.get(first), self.operand(second), &mut self.flags);
        let logic = |value| (value, shifted_out, flags.overflow);
        let sum = |one: u32, other: u32, carry: bool| {
            let wide = u64::from(one) + u64::from(other) + u64::from(carry);
            (
                wide as u32,
                wide >> 32 != 0,
                ((one ^ wide as u32) & (other ^ wide as u32)) >> 31 == 1,
            )
        };
        let (value, carry, overflow) = match what {
            Arithmetic::And => logic(first & second),
            Arithmetic::AndNot => logic(first & !second),
            Arithmetic::Or => logic(first | second),
            Arithmetic::OrNot => logic(first | !second),
            Arithmetic::Xor => logic(first ^ second),
            Arithmetic::Move => logic(second),
            Arithmetic::MoveNot => logic(!second),
            Arithmetic::Add => sum(first, second, false),
            Arithmetic::AddWithCarry => sum(first, second, flags.carry),
            Arithmetic::Subtract => sum(first, !second, true),
            Arithmetic::SubtractWithCarry => sum(first, !second, flags.carry),
            Arithmetic::ReverseSubtract => sum(second, !first, true),
        };
        if sets_flags {
            flags.set_by(value);
            flags.carry = carry;
            flags.overflow = overflow;
        }
        if let Some(result) = result {
            self.set(result, value);
        }
    }

    /// Runs the less common instructions that need only general registers and flags, and ignores others.
    #[inline]
    pub(super) fn compute_rarer(&mut self, op: &Op) {
        let low_bits = |width: u8| u32::MAX >> (32 - width);
        let (result, value) = match *op {
            Op::MoveTop(result, upper) => (result, of_halves([self.get(result), upper.into()])),
            Op::Unary(what, result, source) => (result, unary(what, self.get(source))),
            Op::Extend {
                data,
                in_halves,
                result,
                source,
                rotation,
                addend,
            } => {
                let (value, addend) = (
                    self.get(source).rotate_right(rotation.into()),
                    addend.map_or(0, |addend| self.get(addend)),
                );
                let sum = |place: u32| extended(value >> place, data).wrapping_add(addend >> place);
                (
                    result,
                    if in_halves {
                        of_halves([sum(0), sum(16)])
                    } else {
                        sum(0)
                    },
                )
            }
            Op::Extract {
                is_signed,
                result,
                source,
                lowest,
                width,
            } => {
                let at_top = self.get(source) << (32 - lowest - width);
                (
                    result,
                    if is_signed {
                        (at_top.cast_signed() >> (32 - width)).cast_unsigned()
                    } else {
                        at_top >> (32 - width)
                    },
                )
            }
            Op::Insert {
                result,
                source,
                lowest,
                width,
            } => {
                let (field, value) = (
                    low_bits(width) << lowest,
                    source.map_or(0, |source| self.get(source)),
                );
                (result, self.get(result) & !field | value << lowest & field)
            }
            Op::Saturate {
                is_signed,
                in_halves,
                bits,
                result,
                source,
            } => {
                let value = self.operand(source).0;
                let mut saturated = |value| self.saturated(value, bits, is_signed) as u32;
                let halves = [false, true].map(|is_upper| signed_half(value, is_upper));
                (
                    result,
                    if in_halves {
                        of_halves(halves.map(saturated))
                    } else {
                        saturated(value.cast_signed().into())
                    },
                )
            }
            Op::SaturatingSum {
                subtracts,
                doubles,
                registers,
            } => {
                let [first, second] = self
                    .both(registers)
                    .map(|value| i64::from(value.cast_signed()));
                let second = self.saturated(second << u8::from(doubles), 32, true);
                (
                    registers.result,
                    self.saturated(
                        if subtracts {
                            first - second
                        } else {
                            first + second
                        },
                        32,
                        true,
                    ) as u32,
                )
            }
            Op::Parallel {
                lanes,
                is_signed,
                fit,
                registers,
            } => (
                registers.result,
                self.parallel(lanes, is_signed, fit, self.both(registers)),
            ),
            Op::Select(registers) => {
                let [first, second] = self.both(registers);
                let mask = u32::from_le_bytes(
                    [0, 1, 2, 3].map(|byte| (self.flags.greater_or_equal >> byte & 1) * 0xff),
                );
                (registers.result, first & mask | second & !mask)
            }
            Op::Pack {
                result,
                first,
                second,
                mask,
            } => (
                result,
                self.get(first) & mask | self.operand(second).0 & !mask,
            ),
            _ => return self.multiply(op),
        };
        self.set(result, value);
    }

    #[inline]
    fn multiply(&mut self, op: &Op) {
        let product_of = |kind, registers| {
            let [first, second] = self.both(registers);
            product(kind, first, second)
        };
        let signed = |addend: Option<Register>| {
            addend.map_or(0, |addend| i64::from(self.get(addend).cast_signed()))
        };
        match *op {
            Op::Multiply {
                product,
                sets_flags,
                subtracts,
                addend,
                registers,
            } => {
                let value = product_of(product, registers);
                let sum = signed(addend).wrapping_add(if subtracts {
                    value.wrapping_neg()
                } else {
                    value
                });
                self.flags.saturated |=
                    !matches!(product, Product::Unsigned | Product::Differences)
                        && i32::try_from(sum).is_err();
                if sets_flags {
                    self.flags.set_by(sum as u32);
                }
                self.set(registers.result, sum as u32);
            }
            Op::MultiplyHigh {
                rounds,
                subtracts,
                addend,
                registers,
            } => {
                let value = product_of(Product::Signed, registers);
                let sum =
                    (signed(addend) << 32).wrapping_add(if subtracts { -value } else { value });
                self.set(
                    registers.result,
                    (sum.wrapping_add(i64::from(rounds) << 31) >> 32) as u32,
                );
            }
            Op::MultiplyLong {
                product,
                accumulates,
                upper,
                registers,
            } => {
                let earlier = if accumulates {
                    u64::from(self.get(upper)) << 32 | u64::from(self.get(registers.result))
                } else {
                    0
                };
                self.set_long(
                    [registers.result, upper],
                    earlier.wrapping_add_signed(product_of(product, registers)),
                );
            }
            Op::MultiplyAddTwice { upper, registers } => {
                let earlier = u64::from(self.get(upper)) + u64::from(self.get(registers.result));
                self.set_long(
                    [registers.result, upper],
                    earlier.wrapping_add_signed(product_of(Product::Unsigned, registers)),
                );
            }
            _ => {}
        }
    }

    fn both(&self, Three { first, second, .. }: Three) -> [u32; 2] {
        [self.get(first), self.get(second)]
    }

    fn set_long(&mut self, [lower, upper]: [Register; 2], value: u64) {
        self.set(lower, value as u32);
        self.set(upper, (value >> 32) as u32);
    }

    /// The nearest number that has so many bits. Sets the Q flag if `value` did not fit.
    fn saturated(&mut self, value: i64, bits: u8, is_signed: bool) -> i64 {
        let nearest = clamped(value, bits, is_signed);
        self.flags.saturated |= nearest != value;
        nearest
    }

    fn parallel(
        &mut self,
        lanes: Lanes,
        is_signed: bool,
        fit: Fit,
        [first, second]: [u32; 2],
    ) -> u32 {
        // `subtracts` says for each lane, from the lowest, whether that lane subtracts.
        let (subtracts, second): (&[bool], _) = match lanes {
            Lanes::AddBytes => (&[false; 4], second),
            Lanes::SubtractBytes => (&[true; 4], second),
            Lanes::AddHalves => (&[false; 2], second),
            Lanes::SubtractHalves => (&[true; 2], second),
            Lanes::AddSubtract => (&[true, false], second.rotate_right(16)),
            Lanes::SubtractAdd => (&[false, true], second.rotate_right(16)),
        };
        let bits = 32 / subtracts.len() as u8;
        let (mut result, mut greater_or_equal) = (0, 0);
        for (place, &subtracts) in (0..32).step_by(bits.into()).zip(subtracts) {
            let [one, other] = [first, second].map(|word| {
                let at_top = word << (32 - place - bits);
                if is_signed {
                    i64::from(at_top.cast_signed() >> (32 - bits))
                } else {
                    i64::from(at_top >> (32 - bits))
                }
            });
            let exact = if subtracts { one - other } else { one + other };
            let fitted = match fit {
                Fit::Wrapping => exact,
                Fit::Saturating => clamped(exact, bits, is_signed),
                Fit::Halving => exact >> 1,
            };
            result |= (fitted as u32 & u32::MAX >> (32 - bits)) << place;
            if exact >= if is_signed || subtracts { 0 } else { 1 << bits } {
                greater_or_equal |= ((1 << (bits / 8)) - 1) << (place / 8);
            }
        }
        if fit == Fit::Wrapping {
            self.flags.greater_or_equal = greater_or_equal;
        }
        result
    }
}

fn unary(what: Unary, value: u32) -> u32 {
    match what {
        Unary::ReverseBytes => value.swap_bytes(),
        Unary::ReverseBytesInHalves => value.swap_bytes().rotate_right(16),
        Unary::ReverseSignedHalf => (value as i16).swap_bytes() as u32,
        Unary::ReverseBits => value.reverse_bits(),
        Unary::LeadingZeros => value.leading_zeros(),
    }
}
