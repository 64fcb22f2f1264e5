//! The wide loads and stores of general registers.

use super::Encoding;
use crate::op::{Address, Data, Multiple, Op, PC, Register, Special};

const UNSIGNED: [Data; 3] = [Data::Byte, Data::Half, Data::Word];

/// `size`, negated unless `adds`.
pub(super) fn signed(size: u32, adds: bool) -> i32 {
    if adds { size as i32 } else { -(size as i32) }
}

fn address(base: Register, offset: i32, is_before: bool, writes_back: bool) -> Option<Address> {
    match (is_before, writes_back) {
        (true, false) => Some(Address::Offset(base, offset)),
        (true, true) => Some(Address::MovedBefore(base, offset)),
        (false, true) => Some(Address::MovedAfter(base, offset)),
        (false, false) => None,
    }
}

pub(super) fn single(code: Encoding) -> Option<Op> {
    let (base, register, loads) = (code.register(16), code.register(12), code.bit(20));
    let kinds: &[Data] = match (code.bit(24), loads) {
        (false, _) => &UNSIGNED,
        (true, true) => &[Data::SignedByte, Data::SignedHalf],
        (true, false) => &[],
    };
    let data = *kinds.get(code.field(21, 2) as usize)?;
    let address = match code.field(6, 6) {
        _ if base == PC => Address::Literal(code.literal(signed(code.field(0, 12), code.bit(23)))),
        _ if code.bit(23) => Address::Offset(base, code.field(0, 12) as i32),
        0 => Address::Indexed(base, code.register(0), code.field(4, 2) as u8),
        _ if code.bit(11) => address(
            base,
            signed(code.field(0, 8), code.bit(9)),
            code.bit(10),
            code.bit(8),
        )?,
        _ => return None,
    };
    let is_unprivileged = base != PC && !code.bit(23) && code.field(8, 4) == 0b1110;
    if loads {
        Some(if register == PC && data != Data::Word {
            // A load of less than a word into the program counter only hints that the memory will be used.
            Op::Nop
        } else if is_unprivileged {
            Op::SpecialLoad(
                Special::Unprivileged,
                data,
                code.optional_register(12)?,
                address,
            )
        } else {
            Op::Load(data, register, address)
        })
    } else if base == PC {
        None
    } else if is_unprivileged {
        Some(Op::SpecialStore(
            Special::Unprivileged,
            data,
            register,
            address,
        ))
    } else {
        Some(Op::Store(data, register, address))
    }
}

pub(super) fn multiple(code: Encoding) -> Option<Op> {
    let list = Some(code.bits as u16).filter(|&list| list != 0 && code.bit(24) != code.bit(23))?;
    let multiple = Multiple {
        base: code.optional_register(16)?,
        descends: code.bit(24),
        writes_back: code.bit(21),
    };
    Some(if code.bit(20) {
        Op::LoadMultiple(multiple, list)
    } else {
        Op::StoreMultiple(multiple, list)
    })
}

pub(super) fn pair_or_exclusive(code: Encoding) -> Option<Op> {
    const SECURE_GATEWAY: u32 = 0xe97f_e97f;
    let (base, loads, is_v8) = (code.register(16), code.bit(20), code.features.is_v8);
    let words = 4 * code.field(0, 8);
    if code.bits == SECURE_GATEWAY {
        return is_v8.then_some(Op::Nop);
    }
    if code.bit(24) || code.bit(21) {
        let (first, second, offset) = (
            code.optional_register(12)?,
            code.optional_register(8)?,
            signed(words, code.bit(23)),
        );
        let address = if base == PC {
            Address::Literal(code.literal(offset))
        } else {
            address(base, offset, code.bit(24), code.bit(21))?
        };
        return Some(if loads {
            Op::LoadPair(first, second, address)
        } else {
            Op::StorePair(first, second, address)
        });
    }
    let special = |special, data, offset| {
        let (register, address) = (code.optional_register(12)?, Address::Offset(base, offset));
        Some(if loads {
            Op::SpecialLoad(special, data, register, address)
        } else {
            Op::SpecialStore(special, data, register, address)
        })
    };
    match (code.bit(23), code.field(4, 4) as usize) {
        (false, _) if is_v8 && !loads && code.register(12) == PC => Some(Op::TestTarget {
            result: code.optional_register(8)?,
            address: base,
            is_unprivileged: code.bit(6),
        }),
        (false, _) => special(
            Special::Exclusive(code.register(8)),
            Data::Word,
            words as i32,
        ),
        (true, size @ (0 | 1)) if loads => Some(Op::TableBranch {
            data: UNSIGNED[size],
            base,
            index: code.register(0),
        }),
        (true, kind @ (4 | 5)) => {
            special(Special::Exclusive(code.register(0)), UNSIGNED[kind - 4], 0)
        }
        (true, kind @ 8..=10) if is_v8 => special(Special::Ordered, UNSIGNED[kind - 8], 0),
        (true, kind @ 12..=14) if is_v8 => {
            special(Special::Exclusive(code.register(0)), UNSIGNED[kind - 12], 0)
        }
        _ => None,
    }
}
