//! Turns an instruction of A64 into what the model of a Cortex-A takes.

mod classes;

use super::cortex_a::{bare, union};
use super::{Decoded, number};
use barebench_timing::cortex_a::{
    Branch, Class, FLAGS, LOWER_HALVES, Op, Registers, UPPER_HALVES, VECTORS, Width, general,
    vector,
};
use classes::{class_of, is_among, is_atomic, upkeep};

const LINK: Registers = general(30);

const SETS_FLAGS: &str = "adds subs adcs sbcs negs ngcs ands bics";
const ONLY_SETS_FLAGS: &str = "cmp cmn tst ccmp ccmn fcmp fcmpe fccmp fccmpe";
const READS_FLAGS: &str = "adc adcs sbc sbcs ngc ngcs ccmp ccmn csel csinc csinv csneg cset csetm cinc cinv cneg \
    fccmp fccmpe fcsel";
/// The instructions whose result is one of their operands too.
const CHANGES_ITS_RESULT: &str = "movk bfc bfi bfm bfxil bif bit bsl sli sri tbx suqadd usqadd sqdmlal sqdmlsl aese \
    aesd sha1c sha1m sha1p sha1su0 sha1su1 sha256h sha256su0 sha256su1";
const ADDS_TO_ITS_RESULT: &str = "mla mls smlal umlal smlsl umlsl fmla fmls ssra usra srsra ursra saba uaba sabal \
    uabal sadalp uadalp sqrdmlah sqrdmlsh sdot udot";
/// The cycles that an atomic change of memory takes beyond a load.
const ATOMIC_CYCLES: u8 = 3;
/// The instructions that write 64 bits, and so take one half of the vector unit.
const NARROWS: &str =
    "xtn sqxtn uqxtn sqxtun shrn rshrn sqshrn uqshrn sqshrun sqrshrn uqrshrn sqrshrun";

/// All the registers that one operand names.
fn registers(operand: &str) -> Registers {
    let register = |word: &str| {
        let (letter, number) = word.split('.').next()?.split_at_checked(1)?;
        match (letter, number) {
            ("s", "p") | ("w", "sp") => Some(general(31)),
            ("x" | "w", _) => number.parse().ok().map(general),
            ("v" | "q" | "d" | "s" | "h" | "b", _) => number.parse().ok().map(vector),
            _ => None,
        }
    };
    let words = operand.split([' ', ',', '[', ']', '{', '}']);
    words.filter_map(register).fold(0, |all, one| all | one) & (!VECTORS | halves(operand))
}

/// The halves that an operand takes of any vector registers in it.
fn halves(operand: &str) -> Registers {
    let lane = operand
        .strip_suffix(']')
        .and_then(|rest| rest.rsplit_once('['));
    let Some((registers, lane)) = lane.filter(|(registers, _)| !registers.is_empty()) else {
        return if is_whole(operand) {
            VECTORS
        } else {
            LOWER_HALVES
        };
    };
    let lanes_in_a_half = match registers.trim_end_matches('}').chars().last() {
        Some('b') => 8,
        Some('h') => 4,
        Some('s') => 2,
        _ => 1,
    };
    if number(lane) >= Some(lanes_in_a_half) {
        UPPER_HALVES
    } else {
        LOWER_HALVES
    }
}

/// Whether an operand is of 128 bits.
fn is_whole(operand: &str) -> bool {
    let shapes = [".16b", ".8h", ".4s", ".2d", ".1q"];
    operand.starts_with('q')
        || shapes
            .iter()
            .any(|shape| operand.trim_end_matches('}').ends_with(shape))
}

/// The registers of each operand. The second form of an instruction that widens or narrows, such as
/// UMULL2, takes only the upper half of its narrow operands.
fn named_by(decoded: &Decoded) -> Vec<Registers> {
    let name = decoded.name.as_str();
    let is_second_form = name != "trn2"
        && name
            .strip_suffix('2')
            .is_some_and(|first| first.ends_with(['l', 'w', 'n']));
    let result_shape = decoded.operand(0).split_once('.').map(|(_, shape)| shape);
    let own = |(place, operand): (usize, &String)| {
        let is_narrow = if name.ends_with("n2") {
            place == 0
        } else {
            result_shape.is_some_and(|wide| is_whole(operand) && !operand.ends_with(wide))
        };
        let unused = if is_second_form && is_narrow {
            LOWER_HALVES
        } else {
            0
        };
        registers(operand) & !unused
    };
    decoded.operands.iter().enumerate().map(own).collect()
}

pub(super) fn op_of(decoded: &Decoded) -> Op {
    let name = decoded.name.as_str();
    let named = named_by(decoded);
    let class = class_of(name, union(&named) & VECTORS != 0);
    let mut op = match class {
        Class::Load | Class::Store | Class::Prefetch => transfer(decoded, class, &named),
        Class::Branch => branch(name, union(&named)),
        Class::SystemRegister if name == "mrs" => Op {
            class,
            writes: union(&named),
            ..Op::default()
        },
        Class::SystemRegister => Op {
            reads: union(&named),
            ..bare(class)
        },
        Class::Upkeep => Op {
            early: union(&named),
            ..bare(upkeep(name, decoded.operand(0)))
        },
        _ if is_among(name, ONLY_SETS_FLAGS) => computation(decoded, class, FLAGS, &named),
        _ => match named.split_first() {
            Some((&result, sources)) => computation(decoded, class, result, sources),
            None => Op {
                class,
                ..Op::default()
            },
        },
    };
    if is_among(name, SETS_FLAGS) {
        op.writes |= FLAGS;
    }
    if is_among(name, READS_FLAGS) {
        op.reads |= FLAGS;
    }
    op
}

fn branch(name: &str, named: Registers) -> Op {
    let (branch, late, writes) = match name {
        "bl" => (Branch::Call, 0, LINK),
        "blr" => (Branch::IndirectCall, named, LINK),
        "br" => (Branch::IndirectJump, named, 0),
        "ret" => (Branch::Return, if named == 0 { LINK } else { named }, 0),
        _ if name.starts_with("b.") => (Branch::Jump, FLAGS, 0),
        _ => (Branch::Jump, named, 0),
    };
    Op {
        branch: Some(branch),
        is_conditional: branch == Branch::Jump && name != "b",
        late,
        writes,
        ..bare(Class::Branch)
    }
}

fn transfer(decoded: &Decoded, class: Class, named: &[Registers]) -> Op {
    let (name, operands) = (decoded.name.as_str(), &decoded.operands);
    // The load of a literal has a plain number for its address.
    let place = operands
        .iter()
        .position(|operand| operand.starts_with('['))
        .unwrap_or(operands.len() - 1);
    let (mut data, addressing) = named.split_at(place);
    let writes_back = operands[place].ends_with('!') || place + 1 < operands.len();
    let base = registers(operands[place].split(',').next().unwrap_or_default());
    let is_exclusive_store = class == Class::Store && name.contains('x');
    let status = data
        .split_off(..usize::from(is_exclusive_store))
        .unwrap_or_default();
    let is_loaded = class == Class::Load;
    let has_small_lanes = [".16b}", ".8b}", ".8h}", ".4h}"]
        .iter()
        .any(|end| operands[0].ends_with(end));
    Op {
        class,
        early: addressing[0],
        // What is added to the base afterwards is no part of the address.
        reads: union(&addressing[1..]),
        late: if is_loaded { 0 } else { union(data) },
        writes: union(if is_loaded { data } else { status }),
        base: if writes_back { base } else { 0 },
        loads_in_turn: is_loaded && !is_among(name, "ld2 ld3 ld4"),
        more_cycles: if is_atomic(name) {
            ATOMIC_CYCLES
        } else {
            (has_small_lanes && is_among(name, "ld3 ld4 st3 st4")).into()
        },
        ..Op::default()
    }
}

fn computation(decoded: &Decoded, class: Class, result: Registers, sources: &[Registers]) -> Op {
    let name = decoded.name.as_str();
    let mut op = Op {
        class,
        writes: result,
        reads: union(sources),
        ..Op::default()
    };
    if is_among(name, CHANGES_ITS_RESULT) {
        op.reads |= result;
    } else if is_among(name, ADDS_TO_ITS_RESULT) {
        op.addend = result;
    } else if let (Class::Multiply | Class::FloatMultiplyAdd, &[first, second, addend]) =
        (class, sources)
    {
        op.reads = first | second;
        op.addend = addend;
    }
    if (result | op.reads) & VECTORS == 0 {
        in_general_registers(decoded, op, sources)
    } else {
        in_vectors(decoded, op)
    }
}

fn in_general_registers(decoded: &Decoded, mut op: Op, sources: &[Registers]) -> Op {
    let last = decoded.operands.last().map_or("", String::as_str);
    let is_shifted = ["lsl", "lsr", "asr", "ror", "sxt", "uxt"]
        .iter()
        .any(|shift| last.starts_with(shift));
    match (op.class, sources) {
        (Class::Alu, &[ref others @ .., shifted, _]) if is_shifted && shifted != 0 => {
            op.reads = union(others);
            op.early = shifted;
        }
        // A move of a register is an OR.
        (Class::Move, _) if op.reads != 0 => op.class = Class::Alu,
        (Class::Shift, &[_, amount]) if amount != 0 => {
            op.class = Class::ShiftByRegister;
            op.early = std::mem::take(&mut op.reads);
        }
        (Class::Shift | Class::Extend | Class::Bits | Class::Multiply | Class::MultiplyHigh, _) => {
            op.early = union(&sources[..sources.len().min(2)]);
        }
        _ => {}
    }
    op.is_double = decoded.operand(1).starts_with('x');
    op.is_signed = decoded.name == "sdiv";
    op
}

fn in_vectors(decoded: &Decoded, mut op: Op) -> Op {
    let (name, result) = (decoded.name.as_str(), decoded.operand(0));
    let is_wide = |operand: &String| is_whole(operand) && !operand.starts_with('{');
    op.width = if is_among(name, NARROWS) {
        Width::Narrowing
    } else if decoded.operands.iter().any(is_wide) {
        Width::Whole
    } else {
        Width::Half
    };
    op.is_double = result.starts_with('d') || result.ends_with(".2d");
    match op.class {
        Class::VectorPlain if op.writes & VECTORS == 0 => op.class = Class::ToGeneral,
        Class::VectorPlain if op.reads & !(VECTORS | FLAGS) != 0 => op.class = Class::FromGeneral,
        Class::VectorPlain if name == "mov" && result.ends_with('b') => {
            op.class = Class::VectorLogic
        }
        // With a constant, ORR and BIC change a register in place.
        Class::VectorLogic if op.reads == 0 && matches!(name, "orr" | "bic") => {
            op.reads = op.writes
        }
        Class::Table => {
            let table = (registers(decoded.operand(1)) & LOWER_HALVES).count_ones() as u8;
            op.more_cycles = table.saturating_sub(u8::from(name == "tbl"));
        }
        _ => {}
    }
    op
}
