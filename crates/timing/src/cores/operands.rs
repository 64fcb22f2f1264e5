//! The instructions whose time depends on the values that they work on.

use crate::op::Op;

/// How many more significant bits the dividend has than the divisor. `None` if either is zero.
pub(super) fn excess_bits(op: &Op, [dividend, divisor]: [u32; 2]) -> Option<i64> {
    if dividend == 0 || divisor == 0 {
        return None;
    }
    let magnitude = |value: u32| {
        if op.signed {
            value.cast_signed().unsigned_abs()
        } else {
            value
        }
    };
    let excess = i64::from(magnitude(dividend).ilog2()) - i64::from(magnitude(divisor).ilog2());
    // The divider sizes a negative divisor by its complement, which is short for a power of two.
    let is_least = dividend.cast_signed() == i32::MIN;
    let correction = match (magnitude(divisor).is_power_of_two(), is_least) {
        _ if !op.signed || divisor.cast_signed() > 0 => 0,
        (true, false) => 1,
        (false, true) => -1,
        _ => 0,
    };
    Some(excess + correction)
}

/// The cycles of a division on the M3 and the M4, which make four bits of the quotient a cycle.
pub(crate) fn radix_16_division(op: &Op, operands: [u32; 2]) -> u64 {
    match excess_bits(op, operands) {
        None => 2,
        Some(..0) => 3,
        Some(excess) => 5 + excess as u64 / 4,
    }
}

/// The cycles of a long multiply on the M3, which multiplies 16 bits by 16 and skips halves that are zero.
pub(crate) fn m3_long_multiply(op: &Op, operands: [u32; 2]) -> u64 {
    enum Halves {
        Low,
        High,
        Both,
    }
    use Halves::*;
    if operands.contains(&0) {
        return 3;
    }
    let [first, second] = operands.map(|value| match (value >> 16, value & 0xffff) {
        (0, _) => Low,
        (_, 0) => High,
        _ => Both,
    });
    // The cycles without and with an addend, and whether a sign takes one more.
    let (plain, accumulating, minds_sign) = match (first, second) {
        (Low, Low) => (3, 3, false),
        (High, High) => (3, 5, true),
        (High | Both, Low) => (4, 5, false),
        (Low, High | Both) => (4, 5, true),
        (High, Both) => (4, 6, false),
        (Both, High) => (4, 6, true),
        (Both, Both) => (5, 7, false),
    };
    let is_negative = op.signed && operands.iter().any(|operand| operand.cast_signed() < 0);
    u64::from(minds_sign && is_negative) + if op.late == 0 { plain } else { accumulating }
}
