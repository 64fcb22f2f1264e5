//! The cycles of one core, a block at a time.

use super::branches::{Ending, Predictor, Turn};
use super::events::{Event, Events};
use super::memory::{Access, Memory, Waits};
use super::op::{Class, Op, Ops};
use super::pipeline::{Cycles, Pipeline};
use super::table::Table;
use super::table_of;
use crate::ledger::BillWriter;
use crate::memo::{Digest, Memo, Outcome, StateId};
use crate::{Cause, Effect, EffectKind, Ledger};
use barebench_board::Chip;
use std::hash::{Hash, Hasher};

/// The cycles that it takes to enter a handler, or to leave one.
const EXCEPTION: u64 = 8;
/// How many loads can miss at once.
const MISSES_AT_ONCE: u8 = 3;
/// The bytes that an instruction of the class [`Class::ZeroLine`] writes.
const ZEROED_BYTES: u64 = 64;

/// One run of a block: some instructions in a row, of which only the last may branch.
#[derive(Clone, Copy)]
pub struct Pass<'a> {
    /// Tells these instructions from every other block that the model is given. Numbers are small.
    pub block: u32,
    /// The address of the first instruction.
    pub start: u64,
    /// The instructions.
    pub ops: &'a Ops,
    /// What the instructions did: every load and store, and the operands of those that
    /// [need them](Op::needs_operands).
    pub effects: &'a [Effect],
    /// The address of the instruction after the block, unless control left by an exception, or for somewhere
    /// outside the window.
    pub next: Option<u64>,
}

/// The model of one core with its memories.
pub struct Model {
    core: &'static Table,
    memory: Memory,
    predictor: Predictor,
    /// The state of the pipeline. It is out of date while `remembered` names a state in the memo.
    live: Pipeline,
    remembered: Option<StateId>,
    memo: Memo<Pipeline, Cycles>,
    /// The place and the cycles of each instruction of the present block whose time is not the table's.
    durations: Vec<(u16, u8)>,
    /// The present block's loads whose misses are under way together: the first's place, and how many.
    missing: Option<(u16, u8)>,
    /// The cycles so far.
    now: u64,
    events: Events,
}

/// The pipeline of code that has been set aside, and that is to go on as if nothing had come between.
pub struct Suspended(Box<Pipeline>);

impl Model {
    /// The model of a chip whose caches are on and empty. `None` for a Cortex-M.
    pub fn new(chip: &Chip) -> Option<Self> {
        let core = table_of(chip.core)?;
        Some(Self {
            core,
            memory: Memory::new(chip.cached_memory.as_ref()?, core.memory),
            predictor: Predictor::new(&core.branches),
            live: Pipeline::empty(),
            remembered: None,
            memo: Memo::default(),
            durations: Vec::new(),
            missing: None,
            now: 0,
            events: Events::default(),
        })
    }

    /// Runs a block, and gives its cycles.
    #[inline(always)]
    pub fn run(&mut self, pass: &Pass<'_>) -> u64 {
        let start = self.now;
        self.use_memory(pass, &mut ());
        let ending = self.ending(pass);
        let digest = self.digest_of(pass, ending);
        let recent = self
            .remembered
            .and_then(|from| self.memo.recall_recent(from, digest));
        let (cycles, leaves) =
            recent.unwrap_or_else(|| self.work_out(pass, ending, digest, &mut ()));
        self.remembered = Some(leaves);
        self.spend(cycles);
        self.now - start
    }

    /// Runs a block as [`run`](Self::run) does, and tells `ledger` what each cycle went on.
    pub fn explain(&mut self, pass: &Pass<'_>, ledger: &mut impl Ledger) -> u64 {
        let start = self.now;
        self.use_memory(pass, ledger);
        let ending = self.ending(pass);
        let digest = self.digest_of(pass, ending);
        let known = self
            .remembered
            .and_then(|from| self.recall(pass, from, digest, ledger));
        let (cycles, leaves) = known.unwrap_or_else(|| self.work_out(pass, ending, digest, ledger));
        self.remembered = Some(leaves);
        self.spend(cycles);
        self.now - start
    }

    /// Enters a handler or leaves one, and gives the cycles that this takes.
    pub fn pass_exception(&mut self) -> u64 {
        self.resume(None);
        self.now += EXCEPTION;
        self.events[Event::FrontEndStall] += EXCEPTION;
        EXCEPTION
    }

    /// All the events that the model has counted so far.
    pub fn events(&self) -> Events {
        self.events
    }

    /// Lets all that is under way end, so that the next block waits for none of it.
    pub fn rest(&mut self) {
        self.resume(None);
        self.memory.rest();
    }

    /// Empties the pipeline, the caches, the TLBs and the predictors.
    pub fn chill(&mut self) {
        self.rest();
        self.memory.empty();
        self.predictor = Predictor::new(&self.core.branches);
    }

    /// The pipeline as it stands, for [`resume`](Self::resume).
    pub fn suspend(&mut self) -> Suspended {
        self.recover_pipeline();
        Suspended(self.live.clone().into())
    }

    /// Goes on with a pipeline that was set aside, or else with an empty one.
    pub fn resume(&mut self, suspended: Option<Suspended>) {
        self.live = suspended.map_or_else(Pipeline::empty, |suspended| *suspended.0);
        self.remembered = None;
    }

    /// Hashes all that outlasts a [`rest`](Self::rest).
    pub fn hash_memory(&self, hasher: &mut impl Hasher) {
        self.memory.hash_contents(hasher);
        self.predictor.hash(hasher);
    }

    /// Brings `live` up to date from the memo, if the pipeline's state is only remembered there.
    fn recover_pipeline(&mut self) {
        if let Some(id) = self.remembered.take() {
            self.live = self.memo.state(id).clone();
        }
    }

    #[inline(always)]
    fn spend(&mut self, cycles: Cycles) {
        self.now += u64::from(cycles.all);
        self.events[Event::FrontEndStall] += u64::from(cycles.front_end_stalls);
        self.events[Event::BackEndStall] += u64::from(cycles.back_end_stalls);
    }

    /// Stands still for the instruction at a place. `stall` says which end of the pipeline waits.
    fn wait(&mut self, waits: Waits, stall: Event, place: u16, ledger: &mut impl Ledger) {
        let Waits { tlb, cache, device } = waits;
        for (cause, cycles) in [
            (Cause::TlbMiss, tlb),
            (Cause::CacheMiss, cache),
            (Cause::Device, device),
        ] {
            ledger.charge(place.into(), cause, cycles);
        }
        self.now += tlb + cache + device;
        self.events[stall] += tlb + cache + device;
        self.events[if stall == Event::FrontEndStall {
            Event::FrontEndLoss
        } else {
            Event::BackEndLoss
        }] += tlb + cache;
    }

    /// Makes a block's fetches and accesses, waits for their misses, and notes its `durations`.
    #[inline(always)]
    fn use_memory(&mut self, pass: &Pass<'_>, ledger: &mut impl Ledger) {
        if !self.memory.has_code(pass.start, pass.ops.bytes) {
            self.fetch(pass, ledger);
        }
        self.durations.clear();
        self.missing = None;
        let (mut rest, mut accesses, mut stores) = (pass.effects, 0, 0);
        while let [first, others @ ..] = rest {
            // Most instructions have one effect, which is an access.
            let access = if first.is_access()
                && others.first().is_none_or(|next| next.place != first.place)
            {
                rest = others;
                Access::of(first)
            } else {
                let own;
                (own, rest) = rest.split_at(
                    rest.iter()
                        .take_while(|effect| effect.place == first.place)
                        .count(),
                );
                let mut parts = own.iter().filter(|effect| effect.is_access());
                let Some(first_part) = parts.next() else {
                    self.use_operands(pass, own, ledger);
                    continue;
                };
                // All the accesses of one instruction count as one.
                let mut access = Access::of(first_part);
                for part in parts {
                    access.extend(Access::of(part));
                }
                access
            };
            accesses += 1;
            stores += u64::from(access.is_store);
            if !self.memory.has_data(access) {
                self.access(pass, first.place, access, ledger);
            }
            // Within 8 aligned bytes, every core takes one cycle.
            if access.address % 8 + access.bytes > 8 {
                self.durations.push((first.place, beats(self.core, access)));
            }
        }
        self.events[Event::Load] += accesses - stores;
        self.events[Event::Store] += stores;
        if pass.ops.empties {
            for op in pass.ops.iter() {
                self.keep_up(op.class);
            }
        }
    }

    #[inline(never)]
    fn fetch(&mut self, pass: &Pass<'_>, ledger: &mut impl Ledger) {
        let waits = self
            .memory
            .fetch(pass.start, pass.ops.bytes, self.now, &mut self.events);
        self.wait(waits, Event::FrontEndStall, 0, ledger);
    }

    #[inline(never)]
    fn access(&mut self, pass: &Pass<'_>, place: u16, access: Access, ledger: &mut impl Ledger) {
        // A load that has missed holds nothing up until an instruction takes its result.
        let under_way = self.missing.filter(|&(first, count)| {
            let since = pass.ops.get(usize::from(first)..=usize::from(place));
            count < MISSES_AT_ONCE && since.is_some_and(takes_no_load)
        });
        let refills = self.events[Event::LoadRefill];
        let waits = self
            .memory
            .access(access, under_way.is_some(), self.now, &mut self.events);
        if self.events[Event::LoadRefill] > refills {
            self.missing = Some(under_way.map_or((place, 1), |(first, count)| (first, count + 1)));
        }
        self.wait(waits, Event::BackEndStall, place, ledger);
    }

    /// Does what the operands of one instruction say, if it is one that needs them.
    #[cold]
    fn use_operands(&mut self, pass: &Pass<'_>, effects: &[Effect], ledger: &mut impl Ledger) {
        let place = effects[0].place;
        let operands = effects
            .iter()
            .filter(|effect| effect.kind == EffectKind::Operands);
        let words: Vec<_> = operands.map(|effect| effect.value).collect();
        let Some((op, &first)) = pass.ops.get(usize::from(place)).zip(words.first()) else {
            return;
        };
        match op.class {
            Class::Divide => self.durations.extend(
                self.core
                    .divider
                    .cycles(op, &words)
                    .map(|cycles| (place, cycles)),
            ),
            Class::CleanLine | Class::EvictLine => {
                let cache = self.memory.clean(
                    first,
                    op.class == Class::EvictLine,
                    self.now,
                    &mut self.events,
                );
                self.wait(
                    Waits {
                        cache,
                        ..Waits::default()
                    },
                    Event::BackEndStall,
                    place,
                    ledger,
                );
            }
            Class::ZeroLine => {
                self.events[Event::Store] += 1;
                let line = Access {
                    address: first - first % ZEROED_BYTES,
                    bytes: ZEROED_BYTES,
                    is_store: true,
                };
                self.access(pass, place, line, ledger);
            }
            _ => {}
        }
    }

    #[inline(always)]
    fn ending(&mut self, pass: &Pass<'_>) -> Ending {
        let last = &pass.ops[pass.ops.len() - 1];
        let Some(turn) = Turn::of(last, pass.start.wrapping_add(pass.ops.bytes), pass.next) else {
            return Ending::RunsOn;
        };
        self.events[if turn.is_taken() {
            Event::BranchTaken
        } else {
            Event::BranchNotTaken
        }] += 1;
        let ending = self.predictor.ending(&self.core.branches, turn);
        if ending == Ending::Mispredicted {
            self.events[Event::Misprediction] += 1;
            self.events[Event::FrontEndLoss] += self.core.branches.misprediction;
        }
        ending
    }

    /// Does the upkeep that names no address.
    #[cold]
    fn keep_up(&mut self, class: Class) {
        match class {
            Class::EvictCode => self.memory.evict_code(),
            Class::ForgetPage => self.memory.empty_tlbs(false),
            Class::ForgetPages => self.memory.empty_tlbs(true),
            _ => {}
        }
    }

    #[inline(always)]
    fn digest_of(&self, pass: &Pass<'_>, ending: Ending) -> Digest {
        let mut digest = Digest::default().with(u64::from(pass.block) << 8 | ending.code());
        for &(place, cycles) in &self.durations {
            digest = digest.with(u64::from(place) << 8 | u64::from(cycles));
        }
        digest
    }

    /// What [`work_out`](Self::work_out) gave when the block last ran from this state.
    #[inline(always)]
    fn recall(
        &mut self,
        pass: &Pass<'_>,
        from: StateId,
        digest: Digest,
        ledger: &mut impl Ledger,
    ) -> Option<(Cycles, StateId)> {
        let outcome = self.memo.recall(pass.block, from, digest)?;
        ledger.charge_bill(&outcome.bill);
        Some((outcome.cycles, outcome.leaves))
    }

    /// The cycles of a block in the pipeline, and the state that it leaves.
    #[inline(never)]
    fn work_out(
        &mut self,
        pass: &Pass<'_>,
        ending: Ending,
        digest: Digest,
        ledger: &mut impl Ledger,
    ) -> (Cycles, StateId) {
        let from = self
            .remembered
            .unwrap_or_else(|| self.memo.id_of(&self.live));
        if let Some(known) = self.recall(pass, from, digest, ledger) {
            return known;
        }
        self.recover_pipeline();
        self.memo.make_room();
        let from = self.memo.id_of(&self.live);
        let mut writer = BillWriter::default();
        let cycles = self
            .live
            .run(self.core, pass.ops, &self.durations, ending, &mut writer);
        let bill = writer.finish();
        ledger.charge_bill(&bill);
        let leaves = self.memo.id_of(&self.live);
        self.memo.learn(
            pass.block,
            from,
            digest,
            Some(Outcome {
                cycles,
                leaves,
                bill,
                lookups: Box::default(),
            }),
        );
        (cycles, leaves)
    }
}

/// Whether none of some instructions takes what an earlier one of them has loaded.
fn takes_no_load(ops: &[Op]) -> bool {
    let mut loaded = 0;
    ops.iter().all(|op| {
        let is_free = (op.early | op.reads | op.addend | op.late) & loaded == 0;
        loaded |= if op.class == Class::Load {
            op.writes
        } else {
            0
        };
        is_free
    })
}

/// The cycles for which an access uses the first-level cache.
#[inline(always)]
fn beats(
    core: &Table,
    Access {
        address,
        bytes,
        is_store,
    }: Access,
) -> u8 {
    let beats = if is_store && core.store_bytes == 16 {
        bytes.div_ceil(16) + u64::from(address % 64 + bytes > 64)
    } else {
        (address % 8 + bytes).div_ceil(8)
    };
    beats as u8
}
