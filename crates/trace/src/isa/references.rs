//! Where the direct calls and jumps in some machine code lead.

use super::{Decoded, Isa, Kind, number};

/// What compilers put between the blocks of a function.
const PADDING: [&str; 3] = ["nop", "c.nop", "int3"];
/// The jumps and returns without a condition of AArch64, RISC-V and x86.
const ALWAYS_LEAVE: [&str; 9] = [
    "b",
    "br",
    "j",
    "jr",
    "c.j",
    "c.jr",
    "jmp",
    "notrack jmp",
    "ret",
];

/// Where one function's code can go on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct References {
    /// The addresses that the code names.
    pub targets: Vec<u64>,
    /// Where the code calls through a pointer, or jumps through one in place of a return.
    pub pointer_calls: Vec<u64>,
}

impl Isa {
    /// The addresses that `code`, which lies at `start`, branches to. On x86-64, where a call often
    /// goes through a table, also those that it names relative to itself.
    ///
    /// Data among the code is decoded too, so some may come from bytes that are no instruction.
    /// Thumb's short branches are left out: no compiler calls with them, and constants often look
    /// like one.
    pub fn references(self, code: &[u8], start: u64) -> References {
        let mut found = References::default();
        let mut previous = None;
        let mut offset = 0;
        // The jumps through a pointer that are no tail calls, the places that only a jump can reach, and
        // where the direct jumps lead.
        let (mut other_jumps, mut islands, mut reached) = (Vec::new(), Vec::new(), Vec::new());
        let mut runs_on = true;
        while offset < code.len() {
            let decoded = self.decode(&code[offset..], start + offset as u64);
            offset += (decoded.as_ref()).map_or(self.length(code[offset]), Decoded::size);
            if let Some(decoded) = &decoded {
                let target = decoded.target().or_else(|| match self {
                    Self::X86_64 => relative_to_rip(decoded),
                    Self::Riscv32 | Self::Riscv64 => far_call(previous.as_ref()?, decoded),
                    _ => None,
                });
                let is_short = self == Self::Thumb && decoded.size() == 2;
                found.targets.extend(target.filter(|_| !is_short));
                reached.extend(target);
                if !PADDING.contains(&decoded.name.as_str()) {
                    if !runs_on {
                        islands.push(decoded.address);
                    }
                    runs_on = !ALWAYS_LEAVE.contains(&decoded.mnemonic.as_str());
                }
                let is_tail_call = offset >= code.len()
                    || previous.as_ref().is_some_and(gives_up_its_frame)
                    || decoded.name == "bx";
                if decoded.kind() == Kind::Jump && target.is_none() && !is_tail_call {
                    other_jumps.push(decoded.address);
                }
                let is_call =
                    decoded.kind() == Kind::Call || (decoded.kind() == Kind::Jump && is_tail_call);
                found
                    .pointer_calls
                    .extend((is_call && target.is_none()).then_some(decoded.address));
            }
            previous = decoded;
        }
        // The arms of a `match` are code to which no direct jump leads. With none, the jumps leave the
        // function.
        let has_tables_in_line = matches!(self, Self::Thumb | Self::Arm | Self::S390x);
        if !has_tables_in_line && islands.iter().all(|island| reached.contains(island)) {
            found.pointer_calls.extend(other_jumps);
        }
        found
    }

    /// How far to step over something unknown that starts with this byte.
    fn length(self, first: u8) -> usize {
        match self {
            Self::X86_32 | Self::X86_64 => 1,
            Self::Thumb => 2,
            Self::Arm | Self::Aarch64 => 4,
            Self::S390x => [2, 4, 4, 6][usize::from(first >> 6)],
            Self::Riscv32 | Self::Riscv64 => [2, 2, 2, 4][usize::from(first & 3)],
        }
    }
}

/// Whether it may be the last instruction before a tail call.
fn gives_up_its_frame(instruction: &Decoded) -> bool {
    let moves_the_stack = ["sp", "rsp"].contains(&instruction.operand(0));
    moves_the_stack || matches!(instruction.name.as_str(), "pop" | "ldp" | "lmg")
}

fn relative_to_rip(decoded: &Decoded) -> Option<u64> {
    if !matches!(decoded.name.as_str(), "call" | "jmp" | "mov" | "lea") {
        return None;
    }
    let (_, distance) = decoded.operands.last()?.split_once("[rip")?;
    let distance = number(&distance.replace([' ', '+', ']'], ""))?;
    Some((decoded.address + u64::from(decoded.size)).wrapping_add_signed(distance))
}

/// The target of a far call of RISC-V, which is an AUIPC and then a JALR.
fn far_call(first: &Decoded, second: &Decoded) -> Option<u64> {
    if first.name != "auipc" || !second.kind().is_branch() {
        return None;
    }
    let high = i64::from((number(first.operand(1))? << 12) as i32);
    let offset = |operand: &String| number(operand.split('(').next()?);
    let low = second.operands.iter().find_map(offset).unwrap_or(0);
    Some(first.address.wrapping_add_signed(high + low))
}
