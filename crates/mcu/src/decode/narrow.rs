//! The instructions of 16 bits.

use super::{Encoding, SHIFTS, control, shifted};
use crate::op::Arithmetic::{self, *};
use crate::op::{
    Address, Data, LR, Multiple, Op, Operand, PC, Product, Register, SP, Three, Unary,
};

impl Encoding {
    /// The register whose three bits start here.
    fn low(self, lowest: u32) -> Register {
        self.field(lowest, 3) as Register
    }

    /// Makes an operation that sets the flags only outside an IT block.
    fn computing(self, what: Arithmetic, result: Register, first: Register, second: Operand) -> Op {
        Op::Compute {
            what,
            sets_flags: !self.in_it_block,
            result: Some(result),
            first,
            second,
        }
    }
}

fn comparing(what: Arithmetic, first: Register, second: Operand) -> Op {
    Op::Compute {
        what,
        sets_flags: true,
        result: None,
        first,
        second,
    }
}

fn keeping_flags(what: Arithmetic, result: Register, first: Register, second: Operand) -> Op {
    Op::Compute {
        what,
        sets_flags: false,
        result: Some(result),
        first,
        second,
    }
}

pub(super) fn op(code: Encoding) -> Option<Op> {
    let (lowest, middle, upper) = (code.low(0), code.low(3), code.low(8));
    let byte = code.field(0, 8);
    let transfer = |data, register, address| {
        if code.bit(11) {
            Op::Load(data, register, address)
        } else {
            Op::Store(data, register, address)
        }
    };
    let at_offset = |data: Data| {
        transfer(
            data,
            lowest,
            Address::Offset(middle, (code.field(6, 5) * data.bytes()) as i32),
        )
    };
    Some(match code.field(11, 5) {
        kind @ 0b00000..=0b00010 => {
            code.computing(Move, lowest, 0, shifted(middle, kind, code.field(6, 5)))
        }
        0b00011 => {
            let second = if code.bit(10) {
                Operand::Constant(code.field(6, 3))
            } else {
                Operand::Register(code.low(6))
            };
            code.computing(
                if code.bit(9) { Subtract } else { Add },
                lowest,
                middle,
                second,
            )
        }
        0b00100 => code.computing(Move, upper, 0, Operand::Constant(byte)),
        0b00101 => comparing(Subtract, upper, Operand::Constant(byte)),
        0b00110 => code.computing(Add, upper, upper, Operand::Constant(byte)),
        0b00111 => code.computing(Subtract, upper, upper, Operand::Constant(byte)),
        0b01000 if code.bit(10) => with_high_registers(code)?,
        0b01000 => with_two_registers(code),
        0b01001 => Op::Load(
            Data::Word,
            upper,
            Address::Literal(code.literal(4 * byte as i32)),
        ),
        0b01010 | 0b01011 => {
            let address = Address::Indexed(middle, code.low(6), 0);
            match code.field(9, 3) as usize {
                kind @ 0..=2 => {
                    Op::Store([Data::Word, Data::Half, Data::Byte][kind], lowest, address)
                }
                kind => Op::Load(
                    [
                        Data::SignedByte,
                        Data::Word,
                        Data::Half,
                        Data::Byte,
                        Data::SignedHalf,
                    ][kind - 3],
                    lowest,
                    address,
                ),
            }
        }
        0b01100 | 0b01101 => at_offset(Data::Word),
        0b01110 | 0b01111 => at_offset(Data::Byte),
        0b10000 | 0b10001 => at_offset(Data::Half),
        0b10010 | 0b10011 => transfer(Data::Word, upper, Address::Offset(SP, 4 * byte as i32)),
        0b10100 => keeping_flags(
            Move,
            upper,
            0,
            Operand::Constant(code.literal(4 * byte as i32)),
        ),
        0b10101 => keeping_flags(Add, upper, SP, Operand::Constant(4 * byte)),
        0b10110 | 0b10111 => miscellaneous(code)?,
        0b11000 | 0b11001 if byte == 0 => return None,
        0b11000 => Op::StoreMultiple(
            Multiple {
                base: upper,
                descends: false,
                writes_back: true,
            },
            byte as u16,
        ),
        0b11001 => Op::LoadMultiple(
            Multiple {
                base: upper,
                descends: false,
                writes_back: byte >> upper & 1 == 0,
            },
            byte as u16,
        ),
        0b11010 | 0b11011 => match code.field(8, 4) {
            0xe => return None,
            0xf => Op::SupervisorCall,
            _ => Op::Branch(code.target(byte << 1, 9)),
        },
        _ => Op::Branch(code.target(code.field(0, 11) << 1, 12)),
    })
}

fn with_two_registers(code: Encoding) -> Op {
    let (own, other) = (code.low(0), code.low(3));
    let with_other = |what| code.computing(what, own, own, Operand::Register(other));
    let shifting = |kind: usize| {
        code.computing(
            Move,
            own,
            0,
            Operand::ShiftedByRegister(own, SHIFTS[kind], other),
        )
    };
    match code.field(6, 4) {
        0 => with_other(And),
        1 => with_other(Xor),
        kind @ 2..=4 => shifting(kind as usize - 2),
        5 => with_other(AddWithCarry),
        6 => with_other(SubtractWithCarry),
        7 => shifting(3),
        8 => comparing(And, own, Operand::Register(other)),
        9 => code.computing(ReverseSubtract, own, other, Operand::Constant(0)),
        10 => comparing(Subtract, own, Operand::Register(other)),
        11 => comparing(Add, own, Operand::Register(other)),
        12 => with_other(Or),
        13 => Op::Multiply {
            product: Product::Unsigned,
            sets_flags: !code.in_it_block,
            subtracts: false,
            addend: None,
            registers: Three {
                result: own,
                first: other,
                second: own,
            },
        },
        14 => with_other(AndNot),
        _ => with_other(MoveNot),
    }
}

fn with_high_registers(code: Encoding) -> Option<Op> {
    let (own, other) = (code.low(0) | u8::from(code.bit(7)) << 3, code.register(3));
    Some(match code.field(8, 2) {
        kind @ (0 | 2) if own == PC => Op::JumpTo {
            register: other,
            is_relative: kind == 0,
        },
        0 => keeping_flags(Add, own, own, Operand::Register(other)),
        1 => comparing(Subtract, own, Operand::Register(other)),
        2 => keeping_flags(Move, own, 0, Operand::Register(other)),
        // BXNS and BLXNS would go over to another security state.
        _ if code.field(0, 3) != 0 => return None,
        _ if code.bit(7) => Op::CallRegister(other),
        _ => Op::Exchange(other),
    })
}

fn miscellaneous(code: Encoding) -> Option<Op> {
    let (result, source, byte) = (code.low(0), code.low(3), code.field(0, 8) as u8);
    let list_with = |register: Register| {
        Some(u16::from(byte) | u16::from(code.bit(8)) << register).filter(|&list| list != 0)
    };
    Some(match code.field(8, 4) {
        0b0000 => keeping_flags(
            if code.bit(7) { Subtract } else { Add },
            SP,
            SP,
            Operand::Constant(4 * code.field(0, 7)),
        ),
        0b0001 | 0b0011 | 0b1001 | 0b1011 if code.features.is_mainline => Op::BranchIfZero {
            register: result,
            is_zero: !code.bit(11),
            target: code
                .pc()
                .wrapping_add(code.field(9, 1) << 6 | code.field(3, 5) << 1),
        },
        0b0010 => {
            let data = [Data::SignedHalf, Data::SignedByte, Data::Half, Data::Byte]
                [code.field(6, 2) as usize];
            Op::Extend {
                data,
                in_halves: false,
                result,
                source,
                rotation: 0,
                addend: None,
            }
        }
        0b0100 | 0b0101 => Op::StoreMultiple(
            Multiple {
                base: SP,
                descends: true,
                writes_back: true,
            },
            list_with(LR)?,
        ),
        0b0110 if code.field(5, 3) == 0b011 => Op::ChangeMasks {
            masks: code.bit(4),
            primask: code.bit(1),
            faultmask: code.bit(0) && code.features.is_mainline,
        },
        0b1010 => {
            let kinds = [
                Some(Unary::ReverseBytes),
                Some(Unary::ReverseBytesInHalves),
                None,
                Some(Unary::ReverseSignedHalf),
            ];
            Op::Unary(kinds[code.field(6, 2) as usize]?, result, source)
        }
        0b1100 | 0b1101 => Op::LoadMultiple(
            Multiple {
                base: SP,
                descends: false,
                writes_back: true,
            },
            list_with(PC)?,
        ),
        0b1110 => Op::Breakpoint(byte),
        0b1111 if byte & 0xf == 0 => control::hint(code.field(4, 4)),
        0b1111 if code.features.is_mainline => Op::IfThen(byte),
        _ => return None,
    })
}
