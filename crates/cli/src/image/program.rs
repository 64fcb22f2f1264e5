//! An image's code and symbols.

use super::Image;
use anyhow::{Result, ensure};
use barebench_board::Architecture;
use barebench_trace::{Isa, Program};
use barebench_wire::Options;
use std::path::Path;

impl Image {
    /// Reads the image's code, and checks that the board can run it.
    pub(crate) fn program(&self) -> Result<&Program> {
        if let Some(program) = self.program.get() {
            return Ok(program);
        }
        let program = self.read_program()?;
        Ok(self.program.get_or_init(|| program))
    }

    fn read_program(&self) -> Result<Program> {
        match self.board.architecture().filter(|_| !self.is_elf()) {
            Some(architecture) => {
                let raw = Program::raw(
                    self.parts(&Options::default())?,
                    instruction_sets(architecture)[0],
                );
                self.fitted(raw, &self.path)
            }
            None => self.program_in(&self.path),
        }
    }

    /// Reads an ELF file that has code for the same board.
    pub(crate) fn program_in(&self, path: &Path) -> Result<Program> {
        self.fitted(Program::load(path)?, path)
    }

    fn fitted(&self, mut program: Program, path: &Path) -> Result<Program> {
        let Some(architecture) = self.board.architecture() else {
            return Ok(program);
        };
        let isas = instruction_sets(architecture);
        if architecture == Architecture::CortexM {
            program = program.on_cortex_m();
        }
        ensure!(
            isas.contains(&program.isa()),
            "{} is {:?} code, which {} does not run: choose another --board{}",
            path.display(),
            program.isa(),
            self.board.name,
            match (architecture, program.isa()) {
                (Architecture::Aarch64, Isa::Arm | Isa::Thumb) =>
                    ", such as cortex-a53-aarch32 or cortex-a7",
                _ => "",
            }
        );
        Ok(program)
    }
}

/// The instruction sets of an architecture. The first is the one in which a core starts.
fn instruction_sets(architecture: Architecture) -> &'static [Isa] {
    match architecture {
        Architecture::CortexM => &[Isa::Thumb],
        Architecture::Armv7 => &[Isa::Arm, Isa::Thumb],
        Architecture::Aarch64 => &[Isa::Aarch64],
        Architecture::Riscv32 => &[Isa::Riscv32],
        Architecture::Riscv64 => &[Isa::Riscv64],
        Architecture::S390x => &[Isa::S390x],
        Architecture::X86_64 => &[Isa::X86_64, Isa::X86_32],
    }
}
