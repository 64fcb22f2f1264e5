//! Floating-point arithmetic as Arm defines it. `rustc_apfloat` rounds; this adds Arm's choice among
//! NaNs, its flushing to zero and its flags. Numbers are passed as their bits.

use crate::op::{Fixed, Rounding};
use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round, Status as Raised, StatusAnd};
use std::cmp::Ordering;

/// The bits of FPSCR.
const INVALID: u32 = 1;
const DIVISION_BY_ZERO: u32 = 1 << 1;
const OVERFLOW: u32 = 1 << 2;
const UNDERFLOW: u32 = 1 << 3;
const INEXACT: u32 = 1 << 4;
const INPUT_FLUSHED: u32 = 1 << 7;
const ROUNDING: u32 = 3 << 22;
const FLUSHES: u32 = 1 << 24;
const DEFAULT_NAN: u32 = 1 << 25;
/// Half precision has no infinities and no NaNs, and its greatest exponent is one like any other.
const ALTERNATIVE_HALF: u32 = 1 << 26;

pub(crate) trait Format: Float {
    const SIGN: u64 = 1 << (Self::BITS - 1);
    /// The bit that makes a NaN quiet.
    const QUIET: u64 = 1 << (Self::PRECISION - 2);
    /// Whether the format's smallest numbers can be flushed to zero.
    const CAN_FLUSH: bool = Self::BITS > 16;
    /// Adding this to the bits of a normal number doubles it.
    const DOUBLING: u64 = 1 << (Self::PRECISION - 1);

    /// The number with these bits, in the host's widest format.
    fn on_host(bits: u64) -> f64;

    /// The nearest number of this format, if that is a normal one and not the least.
    fn of_host(value: f64) -> Option<u64>;

    fn of(bits: u64) -> Self {
        Self::from_bits(bits.into())
    }

    fn bits(self) -> u64 {
        self.to_bits() as u64
    }
}

impl Format for Half {
    fn on_host(bits: u64) -> f64 {
        let wide: Double = Self::of(bits).convert(&mut false).value;
        f64::from_bits(wide.bits())
    }

    fn of_host(_: f64) -> Option<u64> {
        None
    }
}

impl Format for Single {
    fn on_host(bits: u64) -> f64 {
        f32::from_bits(bits as u32).into()
    }

    // A double has over twice the bits, so rounding twice gives the same as rounding once.
    fn of_host(value: f64) -> Option<u64> {
        let narrow = value as f32;
        (narrow.is_finite() && narrow.abs() > f32::MIN_POSITIVE).then(|| narrow.to_bits().into())
    }
}

impl Format for Double {
    fn on_host(bits: u64) -> f64 {
        f64::from_bits(bits)
    }

    fn of_host(value: f64) -> Option<u64> {
        (value.is_finite() && value.abs() > f64::MIN_POSITIVE).then(|| value.to_bits())
    }
}

/// FPSCR, which steers each operation and gathers its flags.
pub(crate) struct Status<'a>(pub(crate) &'a mut u32);

impl Status<'_> {
    fn round(&self, chosen: Option<Rounding>) -> Round {
        let own = [
            Rounding::NearestEven,
            Rounding::Up,
            Rounding::Down,
            Rounding::TowardZero,
        ][(*self.0 >> 22 & 3) as usize];
        match chosen.unwrap_or(own) {
            Rounding::NearestEven => Round::NearestTiesToEven,
            Rounding::Up => Round::TowardPositive,
            Rounding::Down => Round::TowardNegative,
            Rounding::TowardZero => Round::TowardZero,
            Rounding::NearestAway => Round::NearestTiesToAway,
        }
    }

    fn input<F: Format>(&mut self, bits: u64) -> F {
        if *self.0 & FLUSHES != 0 && F::CAN_FLUSH && F::of(bits).is_denormal() {
            *self.0 |= INPUT_FLUSHED;
            return F::of(bits & F::SIGN);
        }
        F::of(bits)
    }

    fn invalid<F: Format>(&mut self) -> u64 {
        *self.0 |= INVALID;
        F::INFINITY.bits() | F::QUIET
    }

    /// The result, if one of the operands is a NaN: the first that signals, or else the first.
    fn nan_among<F: Format>(&mut self, operands: &[F]) -> Option<u64> {
        let signalling = operands.iter().find(|operand| operand.is_signaling());
        let nan = signalling.or(operands.iter().find(|operand| operand.is_nan()))?;
        if signalling.is_some() {
            *self.0 |= INVALID;
        }
        Some(
            if *self.0 & DEFAULT_NAN == 0 {
                nan.bits()
            } else {
                F::INFINITY.bits()
            } | F::QUIET,
        )
    }

    /// The result of an operation on numbers, which `work` does in any rounding that it is given.
    fn output<F: Format>(&mut self, round: Round, work: impl Fn(Round) -> StatusAnd<F>) -> u64 {
        let StatusAnd {
            status: raised,
            value,
        } = work(round);
        if value.is_nan() {
            return self.invalid::<F>();
        }
        // Arm judges a result before it is rounded.
        let is_inexact = raised.contains(Raised::INEXACT);
        let unrounded = if is_inexact {
            work(Round::TowardZero).value
        } else {
            value
        };
        let is_tiny = unrounded.is_denormal() || (unrounded.is_zero() && is_inexact);
        if is_tiny && F::CAN_FLUSH && *self.0 & FLUSHES != 0 {
            *self.0 |= UNDERFLOW;
            return value.bits() & F::SIGN;
        }
        // `rustc_apfloat` sees no overflow where it rounds down to the largest number.
        let overflows = |round| work(round).status.contains(Raised::OVERFLOW);
        let is_past_largest =
            is_inexact && unrounded.is_largest() && overflows(Round::NearestTiesToEven);
        let flags = [
            (is_inexact, INEXACT),
            (is_tiny && is_inexact, UNDERFLOW),
            (
                raised.contains(Raised::OVERFLOW) || is_past_largest,
                OVERFLOW,
            ),
            (raised.contains(Raised::DIV_BY_ZERO), DIVISION_BY_ZERO),
        ];
        *self.0 |= flags
            .into_iter()
            .filter_map(|(is_set, flag)| is_set.then_some(flag))
            .sum::<u32>();
        value.bits()
    }

    #[inline]
    fn binary<F: Format>(
        &mut self,
        both: [u64; 2],
        on_host: fn(f64, f64) -> f64,
        exactly: fn(F, F, Round) -> StatusAnd<F>,
    ) -> u64 {
        // Once a result has been inexact, an ordinary one changes no flag, and the host can work it out.
        if *self.0 & (INEXACT | ROUNDING | FLUSHES) == INEXACT
            && let Some(result) = F::of_host(on_host(F::on_host(both[0]), F::on_host(both[1])))
        {
            return result;
        }
        let both @ [first, second] = both.map(|bits| self.input::<F>(bits));
        self.nan_among(&both)
            .unwrap_or_else(|| self.output(self.round(None), |round| exactly(first, second, round)))
    }

    pub(crate) fn add<F: Format>(&mut self, first: u64, second: u64) -> u64 {
        self.binary([first, second], |first, second| first + second, F::add_r)
    }

    pub(crate) fn subtract<F: Format>(&mut self, first: u64, second: u64) -> u64 {
        self.binary([first, second], |first, second| first - second, F::sub_r)
    }

    pub(crate) fn multiply<F: Format>(&mut self, first: u64, second: u64) -> u64 {
        self.binary([first, second], |first, second| first * second, F::mul_r)
    }

    pub(crate) fn divide<F: Format>(&mut self, first: u64, second: u64) -> u64 {
        self.binary([first, second], |first, second| first / second, F::div_r)
    }

    pub(crate) fn fused<F: Format>(&mut self, addend: u64, first: u64, second: u64) -> u64 {
        let all @ [addend, first, second] =
            [addend, first, second].map(|bits| self.input::<F>(bits));
        let has_no_product =
            (first.is_infinite() && second.is_zero()) || (first.is_zero() && second.is_infinite());
        if has_no_product && !addend.is_signaling() {
            return self.invalid::<F>();
        }
        self.nan_among(&all).unwrap_or_else(|| {
            self.output(self.round(None), |round| {
                first.mul_add_r(second, addend, round)
            })
        })
    }

    /// The greater or the lesser of two numbers. A number wins over a quiet NaN.
    pub(crate) fn extreme<F: Format>(&mut self, both: [u64; 2], wants_greater: bool) -> u64 {
        let both @ [first, second] = both.map(|bits| self.input::<F>(bits));
        let is_quiet = |operand: F| operand.is_nan() && !operand.is_signaling();
        if is_quiet(first) && !second.is_nan() {
            return second.bits();
        }
        if is_quiet(second) && !first.is_nan() {
            return first.bits();
        }
        self.nan_among(&both).unwrap_or_else(|| {
            let is_greater = F::on_host(first.bits())
                .total_cmp(&F::on_host(second.bits()))
                .is_gt();
            if is_greater == wants_greater {
                first.bits()
            } else {
                second.bits()
            }
        })
    }

    /// Compares two numbers, and gives the flags N, Z, C and V.
    pub(crate) fn compare<F: Format>(&mut self, both: [u64; 2], signals_quiet_nan: bool) -> u32 {
        let [first, second] = both.map(|bits| self.input::<F>(bits));
        match first.partial_cmp(&second) {
            Some(Ordering::Less) => 0b1000,
            Some(Ordering::Equal) => 0b0110,
            Some(Ordering::Greater) => 0b0010,
            None => {
                if signals_quiet_nan || first.is_signaling() || second.is_signaling() {
                    *self.0 |= INVALID;
                }
                0b0011
            }
        }
    }

    pub(crate) fn root<F: Format>(&mut self, bits: u64) -> u64 {
        let value = self.input::<F>(bits);
        if let Some(nan) = self.nan_among(&[value]) {
            return nan;
        }
        if value.is_negative() && !value.is_zero() {
            return self.invalid::<F>();
        }
        // Only a zero and infinity have a root that is not normal, and each is its own.
        let square = F::on_host(value.bits());
        let Some(nearest) = F::of_host(square.sqrt()) else {
            return value.bits();
        };
        // The scale keeps the difference of two tiny squares from being rounded to zero.
        let scale = if square < 1.0 { 2_f64.powi(256) } else { 1.0 };
        let root = F::on_host(nearest) * scale;
        let excess = root.mul_add(root, -square * scale * scale);
        if excess != 0.0 {
            *self.0 |= INEXACT;
        }
        match self.round(None) {
            Round::TowardPositive if excess < 0.0 => nearest + 1,
            Round::TowardNegative | Round::TowardZero if excess > 0.0 => nearest - 1,
            _ => nearest,
        }
    }

    pub(crate) fn convert<From: Format + FloatConvert<To>, To: Format>(
        &mut self,
        bits: u64,
    ) -> u64 {
        let value = self.input::<From>(bits);
        match self.nan_among(&[value]) {
            Some(nan) => From::of(nan).convert(&mut false).value.bits() | To::QUIET,
            None => self.output(self.round(None), |round| value.convert_r(round, &mut false)),
        }
    }

    pub(crate) fn widen_half<F: Format>(&mut self, bits: u64) -> u64
    where
        Half: FloatConvert<F>,
    {
        if *self.0 & ALTERNATIVE_HALF != 0 && !Half::of(bits).is_finite() {
            return self.convert::<Half, F>(bits - Half::DOUBLING) + F::DOUBLING;
        }
        self.convert::<Half, F>(bits)
    }

    pub(crate) fn narrow_to_half<F: Format + FloatConvert<Half>>(&mut self, bits: u64) -> u64 {
        let value = F::of(bits);
        if *self.0 & ALTERNATIVE_HALF == 0 || F::on_host(bits).abs() < 1.0 {
            return self.convert::<F, Half>(bits);
        }
        if value.is_finite() {
            let mut flags = *self.0 & ROUNDING;
            let halved = Status(&mut flags).convert::<F, Half>(bits - F::DOUBLING);
            if flags & OVERFLOW == 0 {
                *self.0 |= flags;
                return halved + Half::DOUBLING;
            }
        }
        *self.0 |= INVALID;
        let sign = if value.is_negative() { Half::SIGN } else { 0 };
        if value.is_nan() {
            sign
        } else {
            sign | (Half::SIGN - 1)
        }
    }

    pub(crate) fn integral<F: Format>(
        &mut self,
        bits: u64,
        rounding: Option<Rounding>,
        signals_inexact: bool,
    ) -> u64 {
        let value = self.input::<F>(bits);
        self.nan_among(&[value]).unwrap_or_else(|| {
            let whole = value.round_to_integral(self.round(rounding)).value;
            if signals_inexact && whole != value {
                *self.0 |= INEXACT;
            }
            whole.bits()
        })
    }

    pub(crate) fn fixed_of<F: Format>(
        &mut self,
        bits: u64,
        fixed: Fixed,
        rounding: Option<Rounding>,
    ) -> i64 {
        let scaled =
            F::on_host(self.input::<F>(bits).bits()) * 2_f64.powi(fixed.fraction_bits.into());
        let whole = match self.round(rounding) {
            Round::NearestTiesToEven => scaled.round_ties_even(),
            Round::TowardPositive => scaled.ceil(),
            Round::TowardNegative => scaled.floor(),
            Round::TowardZero => scaled.trunc(),
            Round::NearestTiesToAway => scaled.round(),
        };
        let least = if fixed.is_signed {
            -(1 << (fixed.bits - 1))
        } else {
            0
        };
        let fitted = (whole as i64).clamp(least, least + (1 << fixed.bits) - 1);
        if fitted as f64 != whole {
            *self.0 |= INVALID;
        } else if whole != scaled {
            *self.0 |= INEXACT;
        }
        fitted
    }

    pub(crate) fn float_of<F: Format>(&mut self, bits: u64, fixed: Fixed) -> u64 {
        let (at_top, unused) = (bits << (64 - fixed.bits), 64 - fixed.bits);
        let whole = if fixed.is_signed {
            i128::from(at_top.cast_signed() >> unused)
        } else {
            i128::from(at_top >> unused)
        };
        let round = self
            .round((fixed.fraction_bits > 0 || fixed.bits < 32).then_some(Rounding::NearestEven));
        self.output(round, |round| {
            F::from_i128_r(whole, round).map(|value| value.scalbn(-i32::from(fixed.fraction_bits)))
        })
    }
}
