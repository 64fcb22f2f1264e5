//! From an address in an image to its instruction and its source line, for reports of failures.

use super::Image;
use barebench_trace::{Frame, Isa};
use object::{Architecture, Object, ObjectSegment};

/// How far back to look for an instruction that has a line, in bytes.
const LONGEST_ADDED_CODE: u64 = 256;

/// The names of the handler that counts SysTick's wraps.
const WRAP_HANDLERS: [&str; 2] = ["SysTick", "count_a_wrap"];

/// Where in the source an instruction comes from.
pub(crate) struct SourceLocation {
    pub(crate) text: String,
    /// The line is outside Rust's own library, and outside the handler that counts SysTick's wraps.
    pub(crate) is_users: bool,
}

impl Image {
    /// The disassembly of an instruction, or its bytes if it is not known.
    pub(crate) fn instruction_at(&self, address: u64) -> Option<String> {
        let elf = object::File::parse(self.bytes.as_slice()).ok()?;
        let (isa, longest) = match elf.architecture() {
            Architecture::Arm if elf.entry() & 1 == 1 => (Isa::Thumb, 4),
            Architecture::Arm => (Isa::Arm, 4),
            Architecture::Aarch64 => (Isa::Aarch64, 4),
            Architecture::Riscv32 => (Isa::Riscv32, 4),
            Architecture::Riscv64 => (Isa::Riscv64, 4),
            Architecture::S390x => (Isa::S390x, 6),
            _ => (Isa::X86_64, 15),
        };
        let bytes = elf
            .segments()
            .find_map(|segment| segment.data_range(address, longest).ok()?)?;
        Some(isa.disassemble(bytes, address))
    }

    /// The function and source line of an instruction. Inlined library code gives way to its caller.
    pub(crate) fn locate(&self, address: u64) -> Option<SourceLocation> {
        let program = self.program().ok()?;
        let frame_at = |address| {
            let mut frames = program.frames(address);
            let users = frames.iter().position(Frame::is_users).unwrap_or(0);
            (!frames.is_empty()).then(|| frames.swap_remove(users))
        };
        // What the compiler adds, such as a stack probe, has line 0. The line before it stands in.
        let is_added = |frame: &Frame| matches!(frame.line, Some((_, 0)));
        let mut frames = (address.saturating_sub(LONGEST_ADDED_CODE)..=address)
            .rev()
            .map_while(frame_at);
        let frame = frames
            .find(|frame| !is_added(frame))
            .or_else(|| frame_at(address))?;
        let text = match &frame.line {
            Some((file, line)) => format!("at {file}:{line} in {}", frame.function),
            None => format!("in {}", frame.function),
        };
        let is_users = frame.is_users()
            && !WRAP_HANDLERS
                .iter()
                .any(|handler| frame.function.ends_with(handler));
        Some(SourceLocation { text, is_users })
    }
}
