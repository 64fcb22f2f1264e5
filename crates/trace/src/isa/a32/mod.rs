//! Turns an instruction of A32 or Thumb-2 into what the model of a Cortex-A takes.

mod classes;

use super::cortex_a::{bare, is_listed, union};
use super::{Decoded, Kind};
use barebench_timing::cortex_a::{
    Branch, Class, FLAGS, FLOAT_FLAGS, LOWER_HALVES, Op, Registers, UPPER_HALVES, VECTORS, Width,
    general, vector,
};
use classes::{class_of, upkeep};

const STACK_POINTER: Registers = general(13);
const LINK: Registers = general(14);

/// The cycles that a load takes more if it is into the program counter. dav1d's short calls show them.
const LOADED_TARGET_CYCLES: u8 = 4;

const CONDITIONS: &str = "eq ne hs cs lo cc mi pl vs vc hi ls ge lt gt le";
const COMPARES: &str = "cmp cmn tst teq";
const READS_FLAGS: &str = "adc sbc rsc rrx sel vseleq vselge vselgt vselvs";
/// The instructions whose first operand is a source too if they have only two, as in Thumb's short forms.
const TAKES_TWO_SOURCES: &str = "add adc sub sbc and orr eor bic lsl lsr asr ror mul vorr vbic";
/// The instructions whose result is one of their operands too.
const CHANGES_ITS_RESULT: &str = "movt bfc bfi vbif vbit vbsl vsli vsri vtbx vins aese aesd sha1c sha1m sha1p sha1su0 \
    sha1su1 sha256h sha256h2 sha256su0 sha256su1";
const ADDS_TO_ITS_RESULT: &str = "vmla vmls vnmla vnmls vfma vfms vfnma vfnms vmlal vmlsl vqdmlal vqdmlsl vqrdmlah vqrdmlsh \
    vsdot vudot vsra vrsra vaba vabal vpadal";

/// All the registers that one operand names. The program counter is always ready, and is left out.
fn registers(operand: &str) -> Registers {
    let register = |word: &str| {
        let (letter, number) = word.split_at_checked(1)?;
        match (letter, number.parse::<u32>()) {
            _ if word == "sp" => Some(STACK_POINTER),
            _ if word == "lr" => Some(LINK),
            ("r", Ok(number)) => Some(general(number)),
            ("s", Ok(number)) => Some(
                vector(number / 2)
                    & if number % 2 == 0 {
                        LOWER_HALVES
                    } else {
                        UPPER_HALVES
                    },
            ),
            ("d", Ok(number)) => Some(vector(number)),
            ("q", Ok(number)) => Some(vector(2 * number) | vector(2 * number + 1)),
            _ => None,
        }
    };
    let words = operand.split(|letter: char| !letter.is_ascii_alphanumeric());
    words.filter_map(register).fold(0, |all, one| all | one)
}

pub(super) fn op_of(decoded: &Decoded) -> Op {
    // Capstone knows some forms of VMOV and VMRS by their names from before the unified syntax.
    if let Some(name) = ["vmov", "vmrs"]
        .into_iter()
        .find(|name| decoded.name.starts_with('f') && decoded.mnemonic.starts_with(name))
    {
        return op_of(&Decoded {
            name: name.to_owned(),
            ..decoded.clone()
        });
    }
    let name = decoded.name.as_str();
    let (stem, types) = decoded
        .mnemonic
        .split_once('.')
        .unwrap_or((&decoded.mnemonic, ""));
    let named: Vec<_> = decoded
        .operands
        .iter()
        .map(|operand| registers(operand))
        .collect();
    let mut op = match class_of(name, types) {
        class @ (Class::Load | Class::Store | Class::Prefetch) => transfer(decoded, class, &named),
        Class::Branch => Op {
            late: union(&named),
            ..bare(Class::Branch)
        },
        Class::SystemRegister => system(decoded, &named),
        class @ (Class::Nop | Class::Barrier | Class::Flush | Class::Sleep | Class::Unknown) => {
            bare(class)
        }
        class if union(&named) & VECTORS != 0 => in_vectors(decoded, class, types, &named),
        class => in_general_registers(decoded, class, &named),
    };
    lead_on(&mut op, decoded);

    // What the mnemonic has after the name: an `s`, a condition, both or neither.
    let ending = if name == "it" {
        ""
    } else {
        stem.strip_prefix(name).unwrap_or_default()
    };
    let condition = ending.strip_prefix('s').unwrap_or(ending);
    if condition != ending || name == "movs" {
        op.writes |= FLAGS;
    }
    op.is_conditional = is_listed(condition, CONDITIONS) || name.starts_with("cb");
    if is_listed(condition, CONDITIONS) && op.class == Class::Branch {
        op.late |= FLAGS;
    } else if is_listed(condition, CONDITIONS) || is_listed(name, READS_FLAGS) {
        op.reads |= FLAGS;
    }
    op
}

/// Notes where an instruction leads, if it writes to the program counter.
fn lead_on(op: &mut Op, decoded: &Decoded) {
    let is_direct = decoded.target().is_some();
    op.branch = match decoded.kind() {
        Kind::Jump if is_direct => Some(Branch::Jump),
        Kind::Jump => Some(Branch::IndirectJump),
        Kind::Call if is_direct => Some(Branch::Call),
        Kind::Call => Some(Branch::IndirectCall),
        Kind::Return => Some(Branch::Return),
        _ => None,
    };
    match decoded.kind() {
        Kind::Call => op.writes |= LINK,
        Kind::ExceptionReturn => op.class = Class::Flush,
        Kind::Jump | Kind::Return if op.class == Class::Load => {
            op.more_cycles += LOADED_TARGET_CYCLES
        }
        _ => {}
    }
}

fn system(decoded: &Decoded, named: &[Registers]) -> Op {
    let named = union(named);
    match decoded.name.as_str() {
        "vmrs" if named == 0 => Op {
            reads: FLOAT_FLAGS,
            writes: FLAGS,
            ..bare(Class::ToGeneral)
        },
        "mrs" | "mrc" | "mrrc" | "vmrs" => Op {
            writes: named,
            ..bare(Class::SystemRegister)
        },
        "mcr" if decoded.operand(0) == "p15" => Op {
            reads: named,
            ..bare(upkeep(
                decoded.operand(3),
                decoded.operand(4),
                decoded.operand(5),
            ))
        },
        _ => Op {
            reads: named,
            ..bare(Class::SystemRegister)
        },
    }
}

fn transfer(decoded: &Decoded, class: Class, named: &[Registers]) -> Op {
    let (name, operands) = (decoded.name.as_str(), &decoded.operands);
    let bracket = operands.iter().position(|operand| operand.starts_with('['));
    // A transfer of a list has its base first, unless that is the stack pointer of a push or a pop.
    let (mut data, address, added) = match (bracket, named) {
        (Some(place), _) => (&named[..place], named[place], &named[place + 1..]),
        (None, [base, list @ ..]) if !operands[0].starts_with('{') => (list, *base, &[][..]),
        (None, _) => (named, STACK_POINTER, &[][..]),
    };
    let addressing = decoded.operand(bracket.unwrap_or(0));
    let base = if addressing.starts_with('{') {
        STACK_POINTER
    } else {
        registers(addressing.split(',').next().unwrap_or_default())
    };
    let writes_back = addressing.ends_with('!') || addressing.starts_with('{') || !added.is_empty();
    let is_exclusive_store = class == Class::Store && name.contains("ex");
    let status = data
        .split_off(..usize::from(is_exclusive_store).min(data.len()))
        .unwrap_or_default();

    let is_loaded = class == Class::Load;
    let lanes = name.get(3..).and_then(|digit| digit.parse::<u8>().ok());
    let has_small_lanes = decoded.mnemonic.ends_with(".8") || decoded.mnemonic.ends_with(".16");
    Op {
        early: address,
        // What is added to the base afterwards is no part of the address.
        reads: union(added),
        late: if is_loaded { 0 } else { union(data) },
        writes: union(if is_loaded { data } else { status }),
        base: if writes_back { base } else { 0 },
        width: if lanes.is_some() {
            Width::Half
        } else {
            Width::Scalar
        },
        is_double: union(data).count_ones() > 1,
        loads_in_turn: is_loaded && lanes < Some(2),
        more_cycles: u8::from(has_small_lanes && lanes > Some(2))
            + if bracket.is_some() && has_slow_index(addressing) {
                SLOW_INDEX_CYCLES
            } else {
                0
            },
        ..bare(class)
    }
}

/// The cycles that an address takes more if its index must pass through the ALU first.
const SLOW_INDEX_CYCLES: u8 = 2;

/// Whether an index needs the ALU. The unit for addresses can only add one, shifted left by up to three bits.
fn has_slow_index(addressing: &str) -> bool {
    let mut parts = addressing.trim_end_matches([']', '!']).split(", ").skip(1);
    let (index, shift) = (parts.next().unwrap_or_default(), parts.next());
    index.starts_with('-')
        || shift.is_some_and(|shift| !matches!(shift, "lsl #1" | "lsl #2" | "lsl #3"))
}

fn in_general_registers(decoded: &Decoded, class: Class, named: &[Registers]) -> Op {
    let name = decoded.name.as_str();
    let last = decoded.operands.last().map_or("", String::as_str);
    let is_shifted = ["lsl ", "lsr ", "asr ", "ror ", "rrx"]
        .iter()
        .any(|shift| last.starts_with(shift));
    let (named, amount) = named.split_at(named.len() - usize::from(is_shifted));
    let has_long_result = class == Class::Multiply
        && ["umull", "umlal", "umaal", "smull", "smlal", "smlsld"]
            .iter()
            .any(|start| name.starts_with(start));
    let result_count = if is_listed(name, COMPARES) {
        0
    } else {
        1 + usize::from(has_long_result)
    };
    let (results, mut sources) = named.split_at(result_count.min(named.len()));
    if named.len() == 2 && is_listed(name, TAKES_TWO_SOURCES) {
        sources = named;
    }

    let mut op = Op {
        writes: if results.is_empty() {
            FLAGS
        } else {
            union(results)
        },
        is_signed: name == "sdiv",
        ..bare(class)
    };
    match (class, sources) {
        (Class::Multiply, [first, second, addend @ ..]) => {
            op.early = first | second;
            op.addend = if has_long_result && !name.ends_with("mull") {
                op.writes
            } else {
                union(addend)
            };
            op.more_cycles = (name == "umaal").into();
        }
        (Class::Shift, &[value, amount]) if amount != 0 => {
            op.class = Class::ShiftByRegister;
            op.early = value | amount;
        }
        (Class::Alu | Class::Move, [others @ .., shifted]) if is_shifted => {
            op.reads = union(others);
            op.early = shifted | union(amount);
            op.class = if union(amount) == 0 {
                Class::Alu
            } else {
                Class::ShiftByRegister
            };
        }
        // What an extend-and-add or a pack adds to or inserts into does not go through the shifter.
        (Class::Bits, &[plain, shifted]) if name.contains("xta") || name.starts_with("pkh") => {
            op.reads = plain;
            op.early = shifted;
        }
        (Class::Shift | Class::Extend | Class::Bits, _) => op.early = union(sources),
        // A move of a register is an OR.
        (Class::Move, &[source]) if source != 0 => {
            op.class = Class::Alu;
            op.reads = source;
        }
        _ => op.reads = union(sources),
    }
    if is_listed(name, CHANGES_ITS_RESULT) {
        op.reads |= op.writes;
    }
    op
}

fn in_vectors(decoded: &Decoded, class: Class, types: &str, named: &[Registers]) -> Op {
    let name = decoded.name.as_str();
    let is_vector = |registers: &&Registers| **registers & VECTORS != 0;
    let result_count = match class {
        Class::FloatCompare => 0,
        Class::VectorExchange => 2,
        // VMOV can move two registers at once between general and vector registers.
        _ if name == "vmov" && named.len() > 2 => named
            .iter()
            .take_while(|one| is_vector(one) == is_vector(&&named[0]))
            .count(),
        _ => 1,
    };
    let (results, sources) = named.split_at(result_count.min(named.len()));
    let mut op = Op {
        writes: if results.is_empty() {
            FLOAT_FLAGS
        } else {
            union(results)
        },
        reads: union(sources),
        width: width(decoded, class, types),
        is_double: types.contains("f64"),
        has_long_products: class == Class::VectorMultiply
            && (types.ends_with("32") || name.starts_with("vq")),
        ..bare(class)
    };
    let changes_in_place = named.len() == 2 && is_listed(name, TAKES_TWO_SOURCES);
    if is_listed(name, ADDS_TO_ITS_RESULT) {
        op.addend = op.writes;
    } else if is_listed(name, CHANGES_ITS_RESULT)
        || changes_in_place
        || class == Class::VectorExchange
    {
        op.reads |= op.writes;
    }
    match class {
        Class::VectorPlain if op.writes & VECTORS == 0 => op.class = Class::ToGeneral,
        Class::VectorPlain if op.reads & !VECTORS != 0 => op.class = Class::FromGeneral,
        Class::VectorPlain if name == "vmov" => op.class = Class::VectorLogic,
        // The unit looks through two registers of 64 bits in a cycle.
        Class::Table => {
            let registers = (named.get(1).unwrap_or(&0) & LOWER_HALVES).count_ones()
                + u32::from(name == "vtbx");
            op.more_cycles = registers.div_ceil(2).saturating_sub(1) as u8;
        }
        _ => {}
    }
    op
}

fn width(decoded: &Decoded, class: Class, types: &str) -> Width {
    let is_of = |letter: char, operand: &String| {
        operand.starts_with(letter) && registers(operand) & VECTORS != 0
    };
    let operands = decoded.operands.as_slice();
    let has_whole_result = operands.first().is_some_and(|result| is_of('q', result));
    let has_whole_source = operands.iter().skip(1).any(|source| is_of('q', source));
    match (has_whole_result, has_whole_source) {
        (true, false)
            if class != Class::VectorMultiply
                && operands.iter().skip(1).all(|source| !is_of('d', source)) =>
        {
            Width::Whole
        }
        (true, false) => Width::Widening,
        (true, true) => Width::Whole,
        (false, true) => Width::Narrowing,
        _ if types.contains("f64") || operands.iter().any(|operand| is_of('s', operand)) => {
            Width::Scalar
        }
        _ => Width::Half,
    }
}
