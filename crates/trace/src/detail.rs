//! What the plugin must send beside the blocks that ran.

use crate::cortex_m_map::{PERIPHERALS, SYSTEM_BUS};
use crate::isa::{Decoded, Isa, NamedRegister, OperandSource};
use crate::program::Program;
use crate::settings::{Accesses, Key, Plant, Probe, Settings};
use barebench_board::Core;
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::Arc;

/// The second bytes of all Thumb's divisions, long multiplies and floating-point arithmetic.
const INTEGER_UNIT: u8 = 0xfb;
const FPU: u8 = 0xee;
/// The second bytes of Thumb's prefetches, which are encoded as loads into the program counter.
const PREFETCHES: [u8; 2] = [0xf8, 0xf9];

/// What the plugin must send beside the blocks that ran. Each detail makes it slower.
#[derive(Clone, Debug, Default)]
pub struct Detail {
    /// The loads and stores.
    pub accesses: Accesses,
    /// What the plugin takes for RAM, as it tells a usual access.
    pub ram: Range<u64>,
    /// Every value of the stack pointer.
    pub stack_pointer: bool,
    /// The operands of these instructions, and for a Cortex-M which instructions were skipped.
    pub probes: Probes,
    /// The value of a register before the instruction at an address.
    pub keys: Vec<(u64, NamedRegister)>,
    /// What the machine is to write into its memory.
    pub plants: Vec<Plant>,
    /// Unless this is empty, QEMU runs at its own speed until it comes to one of these addresses.
    pub starts: Vec<u64>,
}

impl Detail {
    /// All that the timing model of this core needs, if there is one.
    pub fn for_model(program: &Program, core: Option<Core>) -> Self {
        // Before QEMU 9 a probe slows all the code near it, and no model times the harness.
        let is_timed = |found: &Decoded| {
            program
                .functions
                .containing(found.address)
                .is_none_or(|function| !is_only_harness(&function.demangled()))
        };
        let probes = core.map(|core| {
            if core.is_cortex_m() {
                Probes::among(
                    thumb_candidates(program, |bytes| bytes[1] == INTEGER_UNIT).filter(is_timed),
                    Some(core),
                )
            } else {
                let needs_operands = |found: &Decoded| found.cortex_a_op().needs_operands();
                Probes::among(
                    cortex_a_candidates(program)
                        .filter(needs_operands)
                        .filter(is_timed),
                    Some(core),
                )
            }
        });
        Self {
            accesses: match core {
                None => Accesses::ToDevices,
                Some(Core::CortexM7) => Accesses::UnusualOrOdd,
                Some(core) if !core.is_cortex_m() => Accesses::All,
                Some(_) => Accesses::Unusual,
            },
            ram: if program.functions.is_for_cortex_m {
                SYSTEM_BUS
            } else {
                0..u64::MAX
            },
            probes: probes.unwrap_or_default(),
            ..Self::default()
        }
    }

    pub(crate) fn settings(&self, program: &Program) -> Settings {
        Settings {
            family: program.functions.family(),
            is_thumb: program.isa() == Isa::Thumb,
            accesses: self.accesses,
            ram: self.ram.clone(),
            devices: if program.functions.is_for_cortex_m {
                PERIPHERALS
            } else {
                0..0
            },
            conditions: self.probes.core.is_some_and(Core::is_cortex_m),
            stack_pointer: self.stack_pointer,
            probes: self.probes.readable(program),
            keys: (self.keys.iter())
                .flat_map(|(linked, named)| {
                    let key = |address| Key {
                        address,
                        register: named.register.clone(),
                        mask: named.mask,
                    };
                    program.places_of(*linked).into_iter().map(key)
                })
                .collect(),
            plants: self.plants.clone(),
            starts: self
                .starts
                .iter()
                .flat_map(|&linked| program.places_of(linked))
                .collect(),
        }
    }
}

/// The instructions whose time depends on their operands, or whose address no access tells.
#[derive(Clone, Debug, Default)]
pub struct Probes {
    /// The core that runs the instructions, if it has a model.
    pub(crate) core: Option<Core>,
    /// The operands of each instruction, by its address.
    pub(crate) sources: Arc<FxHashMap<u64, Vec<OperandSource>>>,
}

impl Probes {
    /// The probes of a program, for any core or for one that has a model.
    pub fn new(program: &Program, core: Option<Core>) -> Self {
        let arithmetic = thumb_candidates(program, |bytes| [INTEGER_UNIT, FPU].contains(&bytes[1]));
        let prefetches = thumb_candidates(program, |bytes| {
            PREFETCHES.contains(&bytes[1]) && bytes[3] >> 4 == 0xf
        });
        let in_thumb = arithmetic.chain(prefetches).filter(|found| {
            let function = program.functions.containing(found.address);
            function.is_some_and(|function| function.isa == Isa::Thumb)
        });
        let others = (program.functions.list.iter()).filter(|function| function.isa != Isa::Thumb);
        let elsewhere =
            others.flat_map(|function| program.instructions_around(function.addresses.start));
        Self::among(in_thumb.chain(elsewhere), core)
    }

    fn among(instructions: impl Iterator<Item = Decoded>, core: Option<Core>) -> Self {
        let sources = instructions.map(|decoded| {
            (
                decoded.address,
                [decoded.timed_sources(core), decoded.address_sources()].concat(),
            )
        });
        Self {
            core,
            sources: Arc::new(sources.filter(|(_, sources)| !sources.is_empty()).collect()),
        }
    }

    /// The probes for the plugin, sorted by address. An instruction with a hidden operand is left out, and so
    /// reads as unseen.
    fn readable(&self, program: &Program) -> Vec<Probe> {
        let readable =
            (self.sources.iter()).filter(|(_, sources)| !sources.contains(&OperandSource::Hidden));
        let probe = |(&address, sources): (&u64, &Vec<OperandSource>)| {
            let registers = sources.iter().filter_map(|source| match source {
                OperandSource::Register(field) => Some(field.clone()),
                OperandSource::Memory | OperandSource::Hidden => None,
            });
            Probe {
                address,
                reads_memory: sources.contains(&OperandSource::Memory),
                registers: registers.collect(),
            }
        };
        let at_each_place = |probe: Probe| {
            program
                .places_of(probe.address)
                .into_iter()
                .map(move |address| Probe {
                    address,
                    ..probe.clone()
                })
        };
        let mut probes: Vec<_> = readable.map(probe).flat_map(at_each_place).collect();
        probes.sort_by_key(|probe| probe.address);
        probes
    }
}

/// The Thumb instructions whose bytes pass `may_be_one`. Constants among the code would throw a reader off,
/// so this tries every halfword.
fn thumb_candidates(
    program: &Program,
    may_be_one: fn(&[u8]) -> bool,
) -> impl Iterator<Item = Decoded> {
    (program.arm_words())
        .filter(move |(_, bytes)| may_be_one(bytes))
        .filter_map(|(address, bytes)| Isa::Thumb.decode(bytes, address))
}

/// The divisions and the instructions for the upkeep of caches, among others. It is quicker to sift the
/// encodings than to decode them all.
fn cortex_a_candidates(program: &Program) -> impl Iterator<Item = Decoded> {
    let may_be_one = |&(_, bytes): &(u64, &[u8])| match *bytes {
        [_, _, group, top] if program.isa() == Isa::Aarch64 => {
            (top & 0x7f == 0x1a && group & 0xe0 == 0xc0) || top == 0xd5
        }
        [_, thumb, _, arm] => matches!(thumb, INTEGER_UNIT | FPU) || matches!(arm & 0xf, 0x7 | 0xe),
        _ => false,
    };
    let in_code = program
        .arm_words()
        .filter(move |word| may_be_one(word) && program.functions.containing(word.0).is_some());
    in_code.filter_map(|(address, _)| program.instruction_at(address))
}

/// Whether a function is barebench's own, and has no body of the user's inlined in it.
fn is_only_harness(name: &str) -> bool {
    let name = name.trim_start_matches('<');
    let holds_bodies = ["body", "inputs", "polling", "bencher", "secret", "seeds"];
    match name.strip_prefix("barebench::bench::") {
        Some(rest) => !holds_bodies.iter().any(|module| rest.starts_with(module)),
        None => name.starts_with("barebench::pmu::") || name.starts_with("barebench_wire::"),
    }
}
