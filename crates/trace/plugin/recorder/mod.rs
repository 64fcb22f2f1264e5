//! Turns the callbacks of the running cores into records.

mod accesses;
mod watching;

pub(crate) use accesses::Site;

use crate::abi::Interface;
use crate::before_9::PAGE_BYTES;
use crate::block::{Block, Callbacks, Text};
use crate::cortex_m;
use crate::faults::Report;
use crate::opcodes::Opcode;
use crate::os;
use crate::output::Output;
use crate::progress::Progress;
use crate::protocol::{self, FpuFrame, Raised, Record};
use crate::registers::{Found, Registers};
use crate::settings::{Accesses, Family, Settings};
use crate::vectors::Vectors;
use std::collections::HashMap;
use std::ffi::c_int;

/// No core has this number.
const NO_CORE: u32 = u32::MAX;

/// What is kept of a core while another runs.
#[derive(Clone, Copy, Default)]
struct CoreState {
    /// The exception that a Cortex-M is handling, or 0.
    exception: u16,
    /// The core's last block has left the stack pointer as the host knows it.
    keeps_stack: bool,
}

/// The registers that are read often.
struct CommonRegisters {
    registers: Registers,
    status: Found,
    stack_pointer: Found,
}

pub(crate) struct Recorder {
    /// The core on which a plain block needs no look at anything else, or [`NO_CORE`].
    quiet_core: u32,
    /// The running core's counter of progress.
    progress: *const u64,
    /// What the counter of progress reads once the last block has got to its last instruction.
    finished: u64,
    last: &'static Block,
    /// The instruction of the last block whose further accesses are of no interest, or null.
    settled: *const Site,
    /// The bit of an address that makes a load, or a store of several words, unusual for this core.
    odd_word: u64,
    output: Output,
    pub(crate) qemu: Interface,
    pub(crate) counters: Progress,
    settings: Settings,
    /// The often-read registers. `None` until a core runs, and for good if QEMU shows no registers.
    usual: Option<CommonRegisters>,
    has_started: bool,
    /// No core has come to any of the settings' starts, so the host hears only what is translated.
    pub(crate) is_dormant: bool,
    vectors: Vectors,
    numbers: HashMap<Text, u32>,
    running: u32,
    cores: Vec<CoreState>,
    core_count: u32,
    /// Tells which core is running. It is set once a core runs, if there is more than one.
    pub(crate) several_cores: Option<crate::cores::Cores>,
    /// The last stack pointer that was sent as [`Record::StackPointer`].
    stack_pointer: Option<u64>,
}

impl Recorder {
    pub(crate) fn new(
        qemu: Interface,
        counters: Progress,
        settings: Settings,
        socket: os::Sender,
        cores: u32,
    ) -> Self {
        let mut output = Output::new(socket);
        output.send(Record::Cores { count: cores });
        // This tells the host that the plugin was loaded, however QEMU ends.
        output.flush();
        Self {
            quiet_core: NO_CORE,
            progress: &0,
            finished: 0,
            last: Box::leak(Box::default()),
            settled: std::ptr::null(),
            odd_word: if settings.accesses == Accesses::UnusualOrOdd {
                4
            } else {
                0
            },
            output,
            qemu,
            counters,
            vectors: Vectors::new(settings.family),
            is_dormant: !settings.starts.is_empty(),
            settings,
            usual: None,
            has_started: false,
            numbers: HashMap::new(),
            running: NO_CORE,
            cores: Vec::new(),
            core_count: cores,
            several_cores: None,
            stack_pointer: None,
        }
    }

    /// Looks at a block that QEMU is translating. `version` is that of its interface.
    pub(crate) fn translate(
        &mut self,
        address: u64,
        instructions: Vec<Vec<u8>>,
        version: c_int,
    ) -> (Block, Vec<Callbacks>) {
        if !std::mem::replace(&mut self.has_started, true) {
            if self.core_count > 1 {
                self.several_cores = crate::cores::Cores::find(self.core_count);
                if self.several_cores.is_none() && version >= crate::cores::MAY_MIX_THEM {
                    self.output.send(Record::CoresAreMixed);
                }
            }
            self.start();
        }
        if self.running != NO_CORE {
            self.progress = self.counters.of(self.running);
        }
        let registers = self.usual.as_ref().map(|usual| &usual.registers);
        Block::new(
            address,
            instructions,
            &self.settings,
            registers,
            &self.vectors,
        )
    }

    /// Finds the registers, which QEMU shows only to a core that runs.
    fn start(&mut self) {
        let Some(registers) = Registers::new(self.settings.family) else {
            return;
        };
        self.usual = Some(CommonRegisters {
            status: registers.status(),
            stack_pointer: registers.stack_pointer(),
            registers,
        });
        if !self.is_dormant {
            self.make_registers_current();
        }
    }

    /// Has a QEMU before 9.0 store its registers wherever they are read.
    pub(crate) fn make_registers_current(&self) {
        let Settings {
            probes,
            keys,
            plants,
            ..
        } = &self.settings;
        let (of_keys, of_plants) = (
            keys.iter().map(|key| key.address),
            plants.iter().map(|plant| plant.address),
        );
        let mut addresses: Vec<_> = probes
            .iter()
            .map(|probe| probe.address)
            .chain(of_keys)
            .chain(of_plants)
            .collect();
        addresses.dedup_by_key(|address| *address / PAGE_BYTES);
        if let Some(debugger) = self
            .usual
            .as_ref()
            .and_then(|usual| usual.registers.only_debugger())
        {
            for address in addresses {
                debugger.stop_at(address);
            }
        }
    }

    /// Whether the trace starts with a block that has just been translated. If it is yet to start, the host
    /// is told of the block all the same, so that it can find code that has moved.
    pub(crate) fn wakes_at(&mut self, block: &Block) -> bool {
        if !self.is_dormant {
            return false;
        }
        let length: usize = block.text.instructions.iter().map(Vec::len).sum();
        let is_inside = |start: &u64| start.wrapping_sub(block.text.address) < length as u64;
        // A lone core that has come to rest has ended its boot, and may never go on.
        let rests = self.core_count == 1 && (block.sleeps || block.halts);
        self.is_dormant = !rests && !self.settings.starts.iter().any(is_inside);
        self.number_of(&block.text);
        self.output.flush();
        !self.is_dormant
    }

    /// Records the start of a block.
    #[inline]
    pub(crate) fn run(&mut self, core: u32, block: &'static Block) {
        if core != self.quiet_core || !block.is_plain.get() || self.unpassed() != 0 {
            return self.run_with_care(core, block);
        }
        self.begin(block);
    }

    #[inline]
    fn begin(&mut self, block: &'static Block) {
        self.finished += block.exits.len() as u64;
        self.last = block;
        self.settled = std::ptr::null();
        self.output.push(block.run.get());
    }

    /// How many of the last block's exits the core has not got past.
    #[inline]
    fn unpassed(&self) -> u64 {
        // SAFETY: the pointer is renewed wherever QEMU may have moved the counter.
        self.finished.wrapping_sub(unsafe { self.progress.read() })
    }

    /// The place of the instruction at which the last block stands, or at which it was left.
    fn place_reached(&self) -> u16 {
        let exits = &self.last.exits;
        let passed = exits.len().saturating_sub(self.unpassed() as usize);
        let last = self.last.text.instructions.len().saturating_sub(1) as u16;
        exits.get(passed).copied().unwrap_or(last)
    }

    #[cold]
    #[inline(never)]
    fn run_with_care(&mut self, core: u32, block: &'static Block) {
        self.end_block();
        let left_at = self.place_reached();
        if std::mem::replace(&mut self.running, core) != core {
            self.progress = self.counters.of(core);
            self.cores.resize(
                self.cores.len().max(core as usize + 1),
                CoreState::default(),
            );
            self.output.send(Record::Core { number: core });
        }
        // SAFETY: as in `unpassed`.
        self.finished = unsafe { self.progress.read() };
        let is_new = !block.is_defined.replace(true);
        if is_new {
            block.run.set(protocol::run(self.number_of(&block.text)));
            block.is_plain.set(!block.is_special());
        }
        self.tell_how_it_was_reached(block, left_at);
        self.begin(block);
        let is_quiet = !block.is_in_handler && !block.may_change_stacks;
        self.quiet_core = if is_quiet { core } else { NO_CORE };
        if block.tells_stack_pointer
            && let Some(address) = self
                .usual
                .as_ref()
                .and_then(|usual| usual.registers.word(&usual.stack_pointer))
        {
            self.output.send(Record::StackPointer { place: 0, address });
        }
        if block.sleeps {
            self.output.send(Record::Idle);
        }
        // A core that faults for ever, with no code at its vector, most likely begins to in new code.
        if block.sleeps || is_new {
            self.output.flush();
        }
    }

    fn end_block(&mut self) {
        if self.unpassed() != 0 {
            self.output.send(Record::Left {
                after: self.place_reached() + 1,
            });
        }
    }

    /// Sends any exception or change of stacks that led to a block. `left_at` is the place of the last
    /// instruction that ran in the block before.
    fn tell_how_it_was_reached(&mut self, block: &Block, left_at: u16) {
        const FAULTS: std::ops::RangeInclusive<u16> = 3..=7;
        let Some(CommonRegisters {
            registers,
            status,
            stack_pointer,
        }) = &self.usual
        else {
            return;
        };
        let core = &mut self.cores[self.running as usize];
        let xpsr = block
            .is_in_handler
            .then(|| registers.word(status))
            .flatten();
        let number = xpsr.map_or(0, |xpsr| cortex_m::exception_in(xpsr as u32));
        if std::mem::replace(&mut core.exception, number) != number {
            let fpu = if number == 0 {
                FpuFrame::Absent
            } else {
                cortex_m::fpu_frame(registers)
            };
            self.output.send(Record::Handler { number, fpu });
            if FAULTS.contains(&number) {
                for record in Report::of_cortex_m(registers).records() {
                    self.output.send(record);
                }
            }
            core.keeps_stack &= number != 0;
        }
        // A vector that jumps to itself is not entered anew at each turn.
        let spins = block.halts && std::ptr::eq(block, self.last);
        if let Some(vector) = block.vector.as_ref().filter(|_| !spins) {
            let (raised, mut report) = vector.raised(registers);
            let (family, text) = (self.settings.family, &self.last.text);
            if let Some(bytes) = text.instructions.get(usize::from(left_at))
                && raised == Raised::ByCode
                && matches!(family, Family::Armv7 | Family::Aarch64)
            {
                report = Report::of_arm(Opcode::new(family, text.is_thumb, bytes), registers);
            }
            for record in report.records() {
                self.output.send(record);
            }
            self.output.send(Record::Vector { raised });
        }
        if !std::mem::replace(&mut core.keeps_stack, !block.may_change_stacks)
            && let Some(address) = registers.word(stack_pointer)
        {
            self.output.send(Record::Stack { address });
        }
    }

    /// Defines a block, unless an earlier translation has.
    fn number_of(&mut self, text: &Text) -> u32 {
        if let Some(&number) = self.numbers.get(text) {
            return number;
        }
        let count = text.instructions.len() as u16;
        self.output.send(Record::Define {
            address: text.address,
            count,
            is_thumb: text.is_thumb,
        });
        for bytes in &text.instructions {
            for word in protocol::instruction_words(bytes) {
                self.output.push(word);
            }
        }
        let number = self.numbers.len() as u32;
        self.numbers.insert(text.clone(), number);
        number
    }

    /// Sends the cause of a Cortex-M's lockup. Call this as QEMU aborts, which it does at a lockup.
    pub(crate) fn explain_lockup(&mut self) {
        if let Some(usual) = self
            .usual
            .as_ref()
            .filter(|_| self.settings.family == Family::CortexM)
        {
            for record in Report::of_cortex_m(&usual.registers).records() {
                self.output.send(record);
            }
        }
    }

    /// Sends what is left, as QEMU ends.
    pub(crate) fn finish(&mut self) {
        self.end_block();
        self.output.flush();
    }
}
