//! What the plugin keeps of one translation of a block, and which callbacks that needs.

use crate::before_9::{self, BlockMove};
use crate::cortex_m::{self, Conditions};
use crate::opcodes::{Opcode, VectorBase};
use crate::registers::{Found, Registers};
use crate::settings::{Accesses, Family, Probe, Settings};
use crate::vectors::{Vector, Vectors};
use std::cell::Cell;
use std::ops::Range;

/// The instructions of a block. Translations that agree in this have one number.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Text {
    pub(crate) address: u64,
    pub(crate) is_thumb: bool,
    pub(crate) instructions: Vec<Vec<u8>>,
}

#[derive(Default)]
pub(crate) struct Block {
    /// The word that tells the host that this block runs. It is set once the host knows the block.
    pub(crate) run: Cell<u64>,
    /// The places of the instructions, but for the last, at which QEMU may leave the block. The counter of
    /// progress grows once after each.
    pub(crate) exits: Vec<u16>,
    /// A run of the block needs nothing but its word sent. This is false before the first run.
    pub(crate) is_plain: Cell<bool>,
    pub(crate) is_defined: Cell<bool>,
    pub(crate) text: Text,
    /// The block runs in a handler of a Cortex-M. QEMU translates code anew for a thread.
    pub(crate) is_in_handler: bool,
    pub(crate) vector: Option<Vector>,
    pub(crate) may_change_stacks: bool,
    pub(crate) sleeps: bool,
    /// The stack pointer is sent as the block starts. The host needs it where the block may change stacks, and where
    /// a thread may leave from the block in a trace that has not seen every thread.
    pub(crate) tells_stack_pointer: bool,
    /// The block's last instruction is a jump to itself.
    pub(crate) halts: bool,
}

/// An instruction that needs a callback before it runs.
#[derive(Default)]
pub(crate) struct Watched {
    pub(crate) place: u16,
    /// The instruction's condition, on a Cortex-M.
    pub(crate) condition: Option<u8>,
    /// The instruction's operands, each in some bytes of a register.
    pub(crate) operands: Vec<(Found, Range<usize>)>,
    pub(crate) wants_stack_pointer: bool,
    /// The register from which the base of the vectors is set, and whether for RISC-V's supervisor.
    pub(crate) vector_base: Option<(Found, bool)>,
    pub(crate) block_move: Option<BlockMove>,
    /// The register that sets calls apart, and the bits of it that do.
    pub(crate) key: Option<(Found, u64)>,
    /// The instruction's address, if anything is to be planted before it.
    pub(crate) plants_at: Option<u64>,
}

/// What is wanted of an instruction's accesses, beside their addresses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wanted {
    Nothing,
    /// Nothing, and not even the addresses where the settings call them usual.
    IfUnusual,
    /// The bytes that the instruction loads, which are an operand.
    Operand,
    /// The table of gates that the instruction loads.
    Gates,
}

/// The callbacks of one instruction.
pub(crate) struct Callbacks {
    pub(crate) before: Option<Watched>,
    pub(crate) on_access: Option<Wanted>,
}

impl Callbacks {
    /// Keeps what must be known even of code that is not traced: where it has put the vectors.
    pub(crate) fn keep_only_vectors(&mut self) {
        let vector_base = self.before.take().and_then(|watched| watched.vector_base);
        self.before = vector_base.map(|base| Watched {
            vector_base: Some(base),
            ..Watched::default()
        });
        self.on_access.take_if(|wanted| *wanted != Wanted::Gates);
    }
}

impl Block {
    /// Looks at a block as QEMU translates it, when the core is in the state in which it will start.
    pub(crate) fn new(
        address: u64,
        mut instructions: Vec<Vec<u8>>,
        settings: &Settings,
        registers: Option<&Registers>,
        vectors: &Vectors,
    ) -> (Self, Vec<Callbacks>) {
        const THUMB_STATE: u32 = 1 << 5;
        let family = settings.family;
        let status = registers.and_then(|registers| registers.word(&registers.status()));
        let status = status.map(|status| status as u32);
        let is_thumb = match (family, status) {
            (Family::Armv7, Some(cpsr)) => cpsr & THUMB_STATE != 0,
            (Family::Armv7, None) => {
                settings.is_thumb || instructions.iter().any(|bytes| bytes.len() == 2)
            }
            _ => family == Family::CortexM,
        };
        if is_thumb {
            for bytes in &mut instructions {
                before_9::trim_thumb(bytes);
            }
        }
        let xpsr = status.filter(|_| family == Family::CortexM);
        let opcodes: Vec<_> = instructions
            .iter()
            .map(|bytes| Opcode::new(family, is_thumb, bytes))
            .collect();

        let mut conditions = xpsr.filter(|_| settings.conditions).map(Conditions::new);
        let (mut callbacks, mut at) = (Vec::new(), address);
        for (place, (bytes, &opcode)) in instructions.iter().zip(&opcodes).enumerate() {
            let probe = settings
                .probes
                .binary_search_by_key(&at, |probe| probe.address);
            let probe = probe.ok().map(|index| &settings.probes[index]);
            let watched = Watched {
                place: place as u16,
                condition: conditions
                    .as_mut()
                    .and_then(|conditions| conditions.next(bytes)),
                key: registers
                    .zip(settings.keys.iter().find(|key| key.address == at))
                    .map(|(registers, key)| (registers.find(&key.register), key.mask)),
                plants_at: settings
                    .plants
                    .iter()
                    .any(|plant| plant.address == at)
                    .then_some(at),
                ..Watched::default()
            };
            // The lack of any access tells the host that an instruction was skipped, if nothing else can.
            let may_be_skipped =
                settings.conditions && (registers.is_none() || watched.condition.is_some());
            let before = registers
                .map(|registers| watched.with_registers(bytes, opcode, probe, settings, registers));
            let before = before.filter(Watched::is_needed);
            let wanted = match opcode.vector_base() {
                Some(VectorBase::InMemory) => Wanted::Gates,
                _ if probe.is_some_and(|probe| probe.reads_memory) => Wanted::Operand,
                _ if settings.accesses == Accesses::All || may_be_skipped => Wanted::Nothing,
                _ => Wanted::IfUnusual,
            };
            // QEMU makes any access to a device the last instruction of a block.
            let is_wanted = settings.accesses != Accesses::ToDevices
                || place + 1 == instructions.len()
                || wanted != Wanted::IfUnusual;
            let is_made_up = before
                .as_ref()
                .is_some_and(|watched| watched.block_move.is_some());
            callbacks.push(Callbacks {
                before,
                on_access: (is_wanted && !is_made_up).then_some(wanted),
            });
            at = at.wrapping_add(bytes.len() as u64);
        }

        let places = 0..opcodes.len().saturating_sub(1) as u16;
        let first = registers.zip(opcodes.first());
        let block = Self {
            exits: places
                .filter(|&place| opcodes[usize::from(place)].may_leave_its_block())
                .collect(),
            is_in_handler: xpsr.is_some_and(|xpsr| cortex_m::exception_in(xpsr) != 0),
            vector: first.and_then(|(registers, &first)| vectors.at(address, first, registers)),
            may_change_stacks: opcodes.iter().any(|opcode| opcode.may_change_stacks()),
            sleeps: opcodes.last().is_some_and(|opcode| opcode.sleeps()),
            tells_stack_pointer: opcodes.iter().any(|opcode| {
                opcode.may_change_stacks()
                    || (!settings.starts.is_empty() && opcode.is_system_call())
            }),
            halts: opcodes
                .last()
                .is_some_and(|opcode| opcode.jumps_to_itself()),
            text: Text {
                address,
                is_thumb,
                instructions,
            },
            ..Self::default()
        };
        (block, callbacks)
    }

    /// Whether each of its runs needs more than its word sent.
    pub(crate) fn is_special(&self) -> bool {
        self.is_in_handler
            || self.vector.is_some()
            || self.may_change_stacks
            || self.sleeps
            || self.tells_stack_pointer
    }
}

impl Watched {
    fn with_registers(
        mut self,
        bytes: &[u8],
        opcode: Opcode<'_>,
        probe: Option<&Probe>,
        settings: &Settings,
        registers: &Registers,
    ) -> Self {
        let is_old = registers.only_debugger().is_some();
        if self.place == 0 || !is_old {
            let fields = probe.iter().flat_map(|probe| &probe.registers);
            self.operands = fields
                .map(|field| (registers.find(&field.register), field.bytes.clone()))
                .collect();
            self.wants_stack_pointer = settings.stack_pointer;
        }
        self.vector_base = match opcode.vector_base() {
            Some(VectorBase::InRegister(number)) => Some((registers.general(number), false)),
            Some(VectorBase::ForSupervisor(number)) => Some((registers.general(number), true)),
            Some(VectorBase::InMemory) | None => None,
        };
        if is_old && settings.accesses == Accesses::All && settings.family == Family::S390x {
            self.block_move = BlockMove::of(bytes);
        }
        self
    }

    fn is_needed(&self) -> bool {
        self.condition.is_some()
            || !self.operands.is_empty()
            || self.wants_stack_pointer
            || self.vector_base.is_some()
            || self.block_move.is_some()
            || self.key.is_some()
            || self.plants_at.is_some()
    }
}
