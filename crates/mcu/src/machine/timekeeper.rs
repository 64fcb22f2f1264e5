//! Has the core's timing model say what each block took, and reports each block to a tracer.

use super::End;
use crate::blocks::Block;
use crate::bus::Core;
use barebench_board::{Board, Chip, FlashSettings};
use barebench_timing::{Effect, EffectKind, Model, Op, Pass, Passage};
use barebench_trace::tap::{Arrival, Defined, FpuFrame, Recorder, timed_ops};

/// What is worked out of a block when it first runs.
struct Known {
    ops: Box<[Op]>,
    uses_fpu: bool,
    defined: Option<Defined>,
}

pub(super) struct Timekeeper {
    board: Board,
    chip: Chip,
    settings: FlashSettings,
    model: Model,
    recorder: Option<Recorder>,
    /// What has been worked out of each block, by the block's number.
    known: Vec<Option<Known>>,
    /// The exception in whose handler the running block has started, or 0.
    exception: u16,
    /// What has become of the FPU's registers in the frame of each handler that has not ended.
    frames: Vec<FpuFrame>,
    /// In a tail chain: the frame that the last handler has left for the next.
    chained: Option<FpuFrame>,
}

/// The settings that the registers of a chip give its flash.
fn settings_of(board: &Board, core: &mut Core) -> FlashSettings {
    board.flash_settings(|register| {
        core.system
            .read(register, core.now, 0)
            .unwrap_or_else(|| core.devices.kept(register))
    })
}

impl Timekeeper {
    pub(super) fn new(
        board: &Board,
        chip: Chip,
        core: &mut Core,
        recorder: Option<Recorder>,
    ) -> Self {
        let settings = settings_of(board, core);
        Self {
            board: board.clone(),
            model: Model::new(&chip.with(settings)),
            chip,
            settings,
            recorder,
            known: Vec::new(),
            exception: 0,
            frames: Vec::new(),
            chained: None,
        }
    }

    /// Times the flash by its new settings from the next instruction on, if a store has changed them. Call
    /// this after an instruction that has used a device.
    pub(super) fn follow_flash(&mut self, core: &mut Core) {
        if !core
            .effects
            .iter()
            .any(|effect| effect.kind == EffectKind::Store)
        {
            return;
        }
        let settings = settings_of(&self.board, core);
        if std::mem::replace(&mut self.settings, settings) != settings {
            self.model = Model::new(&self.chip.with(settings));
            core.note(EffectKind::FlashSettings, settings.bits());
        }
    }

    /// Adds a block's cycles to the time, and reports the block to the tracer. The block has run from this
    /// stack pointer, and has led to `next` unless an exception follows.
    #[inline(always)]
    pub(super) fn account(
        &mut self,
        number: usize,
        block: &Block,
        core: &mut Core,
        stack_pointer: u32,
        next: Option<u32>,
    ) -> Result<(), End> {
        if self.known.len() <= number {
            self.known.resize_with(number + 1, || None);
        }
        let known =
            self.known[number].get_or_insert_with(|| Known::of(block, self.recorder.as_mut()));
        let effects: &[Effect] = &core.effects;
        core.now += self.model.run(&Pass {
            block: number as u32,
            ops: &known.ops,
            effects,
            next: next.map(u64::from),
        });
        let frame = self.frames.last_mut();
        let arrival = Arrival {
            exception: self.exception,
            fpu: frame.as_deref().copied().unwrap_or_default(),
            stack_pointer,
        };
        if known.uses_fpu
            && let Some(frame @ FpuFrame::Reserved) = frame
        {
            *frame = FpuFrame::Stacked;
            core.now += self.model.pass(Passage::FpuRegisters);
        }
        let is_heard = self
            .recorder
            .as_mut()
            .zip(known.defined)
            .is_none_or(|(recorder, defined)| recorder.run(defined, arrival, effects));
        if is_heard { Ok(()) } else { Err(End::Stopped) }
    }

    pub(super) fn sleep_until(&mut self, cycle: u64, core: &mut Core) {
        let slept = cycle.saturating_sub(std::mem::replace(&mut core.now, cycle));
        if let Some(recorder) = &mut self.recorder {
            recorder.sleep(slept);
        }
    }

    /// Accounts for the entry to the handler that the core has just come to.
    pub(super) fn enter_handler(&mut self, core: &mut Core, is_lazy: bool) {
        self.exception = core.registers.exception;
        let frame = match (core.has_stacked_fpu(), is_lazy) {
            (false, _) => FpuFrame::Absent,
            (true, true) => FpuFrame::Reserved,
            (true, false) => FpuFrame::Stacked,
        };
        let chained = self.chained.take();
        if chained.is_none() {
            core.now += self.model.pass(Passage::Entry);
            self.move_fpu_registers(frame, core);
        }
        self.frames.push(chained.unwrap_or(frame));
    }

    /// Accounts for the end of a handler. With `is_chained` the core goes on to another at once.
    pub(super) fn leave_handler(&mut self, core: &mut Core, is_chained: bool) {
        self.exception = core.registers.exception;
        let frame = self.frames.pop().unwrap_or_default();
        if is_chained {
            self.chained = Some(frame);
            core.now += self.model.pass(Passage::TailChain);
        } else {
            core.now += self.model.pass(Passage::Return);
            self.move_fpu_registers(frame, core);
        }
    }

    fn move_fpu_registers(&mut self, frame: FpuFrame, core: &mut Core) {
        if frame == FpuFrame::Stacked {
            core.now += self.model.pass(Passage::FpuRegisters);
        }
    }

    /// Sends the tracer all that has run. False if the tracer wants no more.
    pub(super) fn flush(&mut self) -> bool {
        self.recorder.as_mut().is_none_or(Recorder::flush)
    }
}

impl Known {
    #[cold]
    fn of(block: &Block, recorder: Option<&mut Recorder>) -> Self {
        let encodings = block.encodings();
        let ops = timed_ops(block.start, &encodings);
        Self {
            uses_fpu: ops.iter().any(Op::uses_fpu),
            ops,
            defined: recorder.map(|recorder| recorder.define(block.start, &encodings)),
        }
    }
}
