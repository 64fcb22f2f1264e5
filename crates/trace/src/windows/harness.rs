//! The windows of barebench's harness: each call of a benchmark's body, with the role that a mark
//! has given it. These are the very calls that the counters count, so one boot serves both.

use super::Windows;
use super::landmarks::{Landmark, Landmarks};
use crate::Error;
use crate::analysis::{Analysis, Role, Window};
use crate::code::{BlockId, Code, PerBlock};
use crate::flow::{Flow, Follower, Others, Signs, Step};
use crate::isa::Kind;
use crate::protocol::Raised;
use barebench_timing::{Effect, EffectKind, Passage};
use std::ops::Range;

/// The exception of a Cortex-M by which the harness counts the wraps of its own timer.
const SYSTICK: u16 = 15;

/// The addresses that hold nothing but memory.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    /// The statics, the stack and the allocator's heap.
    pub ram: Range<u64>,
    /// The RAM that belongs to nothing.
    pub spare_ram: Range<u64>,
    /// What a program only reads.
    pub flash: Range<u64>,
}

/// What was seen of one benchmark.
#[derive(Clone, Debug)]
pub struct Watched<T> {
    /// What the analysis found, unless the benchmark opened no window.
    pub outcome: Option<T>,
    /// The user's code used a device, a system register or RAM that nothing owns. A copy of memory then neither shows that the calls
    /// repeat nor undoes what they did.
    pub used_the_machine: bool,
    /// The user's code wrote to RAM that nothing owns, where a reset of the machine leaves what it wrote.
    pub wrote_to_spare_ram: bool,
    /// A window wrote to a RISC-V counter or its settings, which leaves no sign in the hardware.
    pub wrote_to_a_counter: bool,
    /// Another core ran during one of the benchmark's windows.
    pub shared_its_time: bool,
    /// The interrupts that came while the harness ran. A counter may have counted each as a call's.
    pub stray_interrupts: usize,
}

impl<T> Watched<T> {
    /// Whether the next benchmark of the boot would find what this one has left. `is_reset` says that the machine
    /// is reset between the two.
    pub fn spoils_the_boot(&self, is_reset: bool) -> bool {
        self.wrote_to_spare_ram || (self.used_the_machine && !is_reset)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Harness,
    User,
    /// In a call of a body. A call with no role is watched like any code of the user's.
    Body {
        role: Option<Role>,
        returns_to: u64,
    },
}

/// What becomes of a block.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Attention {
    /// The block is the harness's, or another core's.
    None,
    /// The block is the user's, and may use the machine.
    Watched,
    /// The block is the user's, may use the machine, and is in a window.
    Followed,
}

/// Shows an analysis the windows of each benchmark in turn.
pub struct Harness<A: Analysis> {
    landmarks: Landmarks,
    known: PerBlock<Option<Landmark>>,
    memory: Memory,
    /// The machine is reset after each benchmark.
    is_reset: bool,
    flow: Flow,
    shown: Shown<A>,
    phase: Phase,
    last_landmark: Option<Landmark>,
    /// The role of the next call of a body.
    role: Option<Role>,
    /// The core that runs the harness, once a benchmark has begun.
    own_core: Option<u32>,
    running_core: u32,
    doubts_cores: bool,
    /// The last block outside a window.
    last: Option<BlockId>,
    /// The return address of the last call that an exception held up before its target ran.
    held_up_call: u64,
    /// The exception of a Cortex-M in whose handler the last block ran.
    handler: u16,
    /// What becomes of the last block.
    attention: Attention,
    /// The harness's own interrupt has just run.
    was_interrupted: bool,
    has_windows: bool,
    benchmarks: Vec<Watched<A::Outcome>>,
    is_done: bool,
    failure: Option<Error>,
}

struct Shown<A>(A);

impl<A: Analysis> Follower for Shown<A> {
    #[inline(always)]
    fn step(&mut self, _: &Code, step: &Step<'_>) {
        self.0.step(step);
    }

    fn pass(&mut self, passage: Passage) {
        self.0.pass(passage);
    }
}

impl<A: Analysis> Harness<A> {
    /// A source of windows for the benchmarks of one boot. It is done after the first benchmark that
    /// [spoils the boot](Watched::spoils_the_boot). `is_reset` says that the machine is reset after each benchmark.
    pub fn new(landmarks: Landmarks, memory: Memory, is_reset: bool, analysis: A) -> Self {
        Self {
            landmarks,
            known: PerBlock::default(),
            memory,
            is_reset,
            flow: Flow::new(Others::Counted, analysis.contexts()),
            shown: Shown(analysis),
            phase: Phase::Harness,
            last_landmark: None,
            role: None,
            own_core: None,
            running_core: 0,
            doubts_cores: false,
            last: None,
            held_up_call: 0,
            handler: 0,
            attention: Attention::None,
            was_interrupted: false,
            has_windows: false,
            benchmarks: Vec::new(),
            is_done: false,
            failure: None,
        }
    }

    /// Notes an access of the user's to something other than its own RAM and the flash.
    fn note_use_of_the_machine(&mut self, access: Effect) {
        if let Some(benchmark) = self.benchmarks.last_mut() {
            benchmark.used_the_machine = true;
            benchmark.wrote_to_spare_ram |=
                access.kind == EffectKind::Store && self.memory.spare_ram.contains(&access.value);
        }
    }

    /// The address after the last block, if that ends in a call.
    fn end_of_last_call(&self, code: &Code) -> Option<u64> {
        let last = &code[self.last?];
        (last.exit().kind == Kind::Call).then_some(last.end)
    }

    /// Notes that a handler starts outside a window.
    fn note_exception(&mut self, code: &Code, vector: Option<Raised>) {
        self.held_up_call = self.end_of_last_call(code).unwrap_or(self.held_up_call);
        if let (Phase::Harness, Some(benchmark)) = (self.phase, self.benchmarks.last_mut()) {
            // The harness raises some exceptions itself, as it probes for counters.
            benchmark.stray_interrupts += usize::from(vector != Some(Raised::ByCode));
        }
    }

    /// Takes a block that is not plainly the next of a window.
    #[inline(never)]
    fn arrive_with_care(&mut self, code: &Code, id: BlockId, signs: Option<&Signs>) {
        self.attention = Attention::None;
        if self.is_done {
            return;
        }
        if self.own_core.is_some_and(|own| own != self.running_core) {
            if self.doubts_cores {
                self.failure = Some(Error::MixedCores);
                self.is_done = true;
            }
            if let (Phase::Body { .. }, Some(benchmark)) = (self.phase, self.benchmarks.last_mut())
            {
                benchmark.shared_its_time = true;
            }
            return;
        }
        let mut signs = signs.copied();
        if let Some(signs) = &mut signs {
            if signs.handler == SYSTICK {
                self.was_interrupted = true;
                return;
            }
            if std::mem::take(&mut self.was_interrupted) {
                signs.stack = None;
            }
        }

        let block = &code[id];
        match self.phase {
            Phase::Body { role, returns_to } if block.start == returns_to => self.close(code, role),
            Phase::Body { .. } => {}
            Phase::Harness | Phase::User => {
                let Signs {
                    handler, vector, ..
                } = signs.unwrap_or_default();
                let earlier_handler = std::mem::replace(&mut self.handler, handler);
                if vector.is_some() || (handler != 0 && handler != earlier_handler) {
                    self.note_exception(code, vector);
                }
                if let Some(landmark) = *self
                    .known
                    .get(block, || self.landmarks.0.get(&block.start).copied())
                {
                    self.reach(code, landmark);
                }
            }
        }
        self.last = Some(id);
        self.attention = match self.phase {
            Phase::Harness => return,
            Phase::User | Phase::Body { role: None, .. } => Attention::Watched,
            Phase::Body { .. } => Attention::Followed,
        };
        if block.uses_the_machine()
            && let Some(benchmark) = self.benchmarks.last_mut()
        {
            benchmark.used_the_machine = true;
            benchmark.wrote_to_a_counter |=
                self.attention == Attention::Followed && block.writes_to_a_counter();
        }
        if self.attention == Attention::Followed {
            self.flow.arrive(code, id, signs.as_ref(), &mut self.shown);
        }
    }

    fn reach(&mut self, code: &Code, landmark: Landmark) {
        let last = self.last_landmark.replace(landmark);
        match landmark {
            // A block starts again after a fault. Between two benchmarks there is always another mark.
            Landmark::Benchmark if last == Some(landmark) => {}
            Landmark::Benchmark => {
                self.end_benchmark(code);
                self.is_done |= (self.benchmarks.last())
                    .is_some_and(|last| last.spoils_the_boot(self.is_reset));
                if !self.is_done {
                    self.own_core = Some(self.running_core);
                    self.benchmarks.push(Watched {
                        outcome: None,
                        used_the_machine: false,
                        wrote_to_spare_ram: false,
                        wrote_to_a_counter: false,
                        shared_its_time: false,
                        stray_interrupts: 0,
                    });
                }
            }
            Landmark::User => self.phase = Phase::User,
            Landmark::Harness => self.phase = Phase::Harness,
            Landmark::Role(role) => self.role = Some(role),
            Landmark::Body => {
                let role = self.role.take();
                self.phase = Phase::Body {
                    role,
                    returns_to: self.end_of_last_call(code).unwrap_or(self.held_up_call),
                };
                if let Some(role) = role {
                    self.has_windows = true;
                    self.shown.0.skip();
                    self.shown.0.open(Window::alone(role));
                }
            }
        }
    }

    fn close(&mut self, code: &Code, role: Option<Role>) {
        self.phase = Phase::Harness;
        if let Some(role) = role {
            self.flow.finish(code, &mut self.shown);
            self.shown.0.close(Window::alone(role));
            self.is_done |= self.shown.0.is_done();
        }
    }

    fn end_benchmark(&mut self, code: &Code) {
        if let Phase::Body { role: Some(_), .. } = self.phase {
            self.close(code, Some(Role::Unended));
        }
        self.phase = Phase::Harness;
        self.role = None;
        if std::mem::take(&mut self.has_windows) {
            let flow = std::mem::replace(
                &mut self.flow,
                Flow::new(Others::Counted, self.shown.0.contexts()),
            );
            match (
                self.shown.0.finish(&flow.contexts),
                self.benchmarks.last_mut(),
            ) {
                (Ok(outcome), Some(benchmark)) => benchmark.outcome = Some(outcome),
                (Ok(_), None) => {}
                (Err(error), _) => {
                    self.failure = Some(error);
                    self.is_done = true;
                }
            }
        }
    }
}

impl<A: Analysis> Windows for Harness<A> {
    /// What was seen of each benchmark that has begun.
    type Outcome = Vec<Watched<A::Outcome>>;

    fn doubt_cores(&mut self) {
        self.doubts_cores = true;
    }

    fn turn_to(&mut self, core: u32) {
        self.running_core = core;
    }

    #[inline(always)]
    fn arrive(&mut self, code: &Code, id: BlockId, signs: Option<&Signs>) {
        let block = &code[id];
        match self.phase {
            Phase::Body { returns_to, .. }
                if self.attention == Attention::Followed
                    && signs.is_none()
                    && block.start != returns_to
                    && !block.uses_the_machine() =>
            {
                self.flow.arrive(code, id, None, &mut self.shown);
            }
            _ => self.arrive_with_care(code, id, signs),
        }
    }

    #[inline(always)]
    fn effect(&mut self, effect: Effect) {
        if self.attention == Attention::None {
            return;
        }
        if effect.is_access() && !self.memory.ram.contains(&effect.value) {
            let reads_flash =
                effect.kind == EffectKind::Load && self.memory.flash.contains(&effect.value);
            if !reads_flash {
                self.note_use_of_the_machine(effect);
            }
        }
        if self.attention == Attention::Followed {
            self.flow.effect(effect);
        }
    }

    fn shorten(&mut self, beginning: BlockId) {
        if self.attention == Attention::Followed {
            self.flow.shorten(beginning);
        }
    }

    fn is_done(&self) -> bool {
        self.is_done
    }

    fn finish(mut self, code: &Code) -> Result<Self::Outcome, Error> {
        self.end_benchmark(code);
        self.failure.map_or(Ok(self.benchmarks), Err)
    }
}
