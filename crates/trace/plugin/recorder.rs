//! Finds the windows, and turns the instructions inside them into records.

use crate::block_moves::BlockMoves;
use crate::cortex_m::CortexM;
use crate::operands::{Operands, Sources};
use crate::os;
use crate::protocol::{Opcode, Record};
use std::cell::Cell;
use std::io::{BufWriter, Write};

/// One translation of one instruction.
pub(crate) struct Instruction {
    pub(crate) address: u64,
    pub(crate) size: u8,
    pub(crate) opcode: Opcode,
    pub(crate) starts_block: bool,
    pub(crate) opens_window: bool,
    /// It belongs to the function that makes the window, and not to what is traced.
    pub(crate) hidden: bool,
    /// Where its operands are, if they are wanted.
    pub(crate) sources: Option<&'static Sources>,
    pub(crate) sleeps: bool,
    /// It is known to run outside every handler.
    pub(crate) in_thread: Cell<bool>,
    /// Its number in the stream, once the host knows it.
    pub(crate) number: Cell<Option<u32>>,
}

pub(crate) struct Recorder {
    socket: BufWriter<os::Sender>,
    /// Outside a window: the address after the last instruction. Inside: where the window ends.
    return_address: u64,
    open: bool,
    /// The whole run is one window.
    is_endless: bool,
    /// The last instruction was recorded, so its accesses are too.
    recording: bool,
    block_moves: Option<BlockMoves>,
    cortex_m: Option<CortexM>,
    pub(crate) operands: Option<Operands>,
    /// The last instruction has an operand in memory, which is wanted.
    wants_memory: bool,
    /// The last instruction, if it is a block move for which QEMU has reported no access.
    silent: Option<Opcode>,
    defined: u32,
    /// The instructions that have run and are not yet sent.
    first: u32,
    count: u32,
}

impl Recorder {
    pub(crate) fn new(
        socket: os::Sender,
        is_endless: bool,
        block_moves: Option<BlockMoves>,
        cortex_m: Option<CortexM>,
        operands: Option<Operands>,
    ) -> Self {
        Self {
            socket: BufWriter::with_capacity(1 << 16, socket),
            return_address: u64::MAX,
            open: is_endless,
            is_endless,
            cortex_m,
            operands,
            wants_memory: false,
            recording: false,
            block_moves,
            silent: None,
            defined: 0,
            first: 0,
            count: 0,
        }
    }

    pub(crate) fn execute(&mut self, instruction: &Instruction) {
        if let (Some(opcode), Some(block_moves)) = (self.silent, &mut self.block_moves) {
            block_moves
                .accesses(opcode)
                .for_each(|access| self.access(access));
        }
        if self.open && instruction.address == self.return_address {
            self.end_run();
            self.send(Record::Close);
            exit_if_unheard(self.socket.flush());
            self.open = false;
        } else if !self.open && instruction.opens_window {
            self.send(Record::Open);
            self.open = true;
        }
        self.recording = self.open && !instruction.hidden;
        if self.recording {
            self.record(instruction);
            if instruction.sleeps {
                self.pause(true);
            }
        } else if !self.open {
            self.return_address = instruction.address.wrapping_add(instruction.size.into());
        }
    }

    pub(crate) fn access(&mut self, access: Record) {
        if self.recording {
            self.silent = None;
            self.end_run();
            self.send(access);
            if let (true, Record::Access { address, size, .. }, Some(operands)) =
                (self.wants_memory, access, &mut self.operands)
            {
                let records = operands.in_memory(address, size);
                records.into_iter().for_each(|it| self.send(it));
            }
        }
    }

    /// Sends what is left, before a pause that may be the end.
    pub(crate) fn pause(&mut self, is_idle: bool) {
        if self.is_endless {
            self.end_run();
            if is_idle {
                self.send(Record::Idle);
            }
            exit_if_unheard(self.socket.flush());
        }
    }

    fn record(&mut self, instruction: &Instruction) {
        let number = instruction
            .number
            .get()
            .unwrap_or_else(|| self.define(instruction));
        if instruction.starts_block || number != self.first + self.count {
            self.end_run();
            self.first = number;
            if instruction.starts_block
                && let Some(record) =
                    (self.cortex_m.as_mut()).and_then(|it| it.exception(instruction))
            {
                self.send(record);
            }
        }
        self.count += 1;
        self.wants_memory = false;
        if (self.cortex_m.as_mut()).is_some_and(|it| it.skips(instruction)) {
            self.end_run();
            self.send(Record::Skipped);
        } else if let (Some(sources), Some(operands)) = (instruction.sources, &mut self.operands) {
            let records = operands.in_registers(sources, instruction.starts_block);
            self.wants_memory = sources.reads_memory;
            self.end_run();
            records.into_iter().for_each(|it| self.send(it));
        }
        if self.block_moves.is_some() && BlockMoves::covers(instruction.opcode) {
            self.silent = Some(instruction.opcode);
        }
    }

    #[cold]
    fn define(&mut self, instruction: &Instruction) -> u32 {
        let &Instruction {
            address,
            size,
            opcode,
            ..
        } = instruction;
        self.send(Record::Define {
            address,
            size,
            opcode,
        });
        instruction.number.set(Some(self.defined));
        self.defined += 1;
        self.defined - 1
    }

    fn end_run(&mut self) {
        if self.count > 0 {
            self.send(Record::Run {
                first: self.first,
                count: self.count,
            });
            self.first += self.count;
            self.count = 0;
        }
    }

    fn send(&mut self, record: Record) {
        exit_if_unheard(self.socket.write_all(&record.encode()));
    }
}

/// With the host gone nobody would stop an endless body. `exit` would wait for this very CPU.
fn exit_if_unheard(sent: std::io::Result<()>) {
    if sent.is_err() {
        os::_exit(2);
    }
}
