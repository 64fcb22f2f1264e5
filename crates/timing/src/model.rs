//! The cycles of one Cortex-M, a block at a time.

use crate::cores::AnyPipeline;
use crate::ledger::BillWriter;
use crate::memo::{Digest, Memo, Outcome, StateId};
use crate::memory::{Controller, FlashCache};
use crate::predict::TargetCache;
use crate::state::{Pass, Passage, State};
use crate::step::Step;
use crate::{EffectKind, Ledger, OperandTime};
use barebench_board::{Chip, Core};
use std::hash::{Hash, Hasher};

/// The model of one core with its flash.
pub struct Model {
    core: Core,
    /// Tells which bus an address is on, and no more. Each state has a controller of its own.
    flash: Controller,
    cache: Option<FlashCache>,
    predictor: Option<TargetCache>,
    /// The state of the pipeline after a reset.
    fresh: State,
    /// The state of the pipeline. It is out of date while `remembered` names a state in the memo.
    live: State,
    remembered: Option<StateId>,
    memo: Memo<State, u32>,
}

/// The pipeline of code that has been set aside, and that is to go on as if nothing had come between.
pub struct Suspended(State);

impl Model {
    /// The model of a chip that has just been reset. Its core must be a Cortex-M.
    pub fn new(chip: &Chip) -> Self {
        let cache = FlashCache::new(chip.timing);
        let flash = Controller::new(chip, cache.clone());
        let fresh = State::new(AnyPipeline::new(chip, flash.clone()));
        Self {
            core: chip.core,
            flash,
            cache,
            predictor: (chip.core == Core::CortexM7).then(TargetCache::new),
            live: fresh.clone(),
            fresh,
            remembered: None,
            memo: Memo::default(),
        }
    }

    /// Runs a block, and gives its cycles.
    #[inline(always)]
    pub fn run(&mut self, pass: &Pass<'_>) -> u64 {
        let is_mispredicted = self.mispredicts(pass);
        let digest = self.digest_of(pass, is_mispredicted);
        let Some((cycles, leaves)) = self
            .remembered
            .and_then(|from| self.memo.recall_recent(from, digest))
        else {
            return self.run_slowly(pass, is_mispredicted, digest, &mut ());
        };
        self.remembered = Some(leaves);
        cycles.into()
    }

    #[inline(never)]
    fn run_slowly(
        &mut self,
        pass: &Pass<'_>,
        is_mispredicted: bool,
        digest: Digest,
        ledger: &mut impl Ledger,
    ) -> u64 {
        self.recall(pass, digest, ledger)
            .unwrap_or_else(|| self.work_out(pass, is_mispredicted, digest, ledger))
    }

    /// Runs a block as [`run`](Self::run) does, and tells `ledger` what each cycle went on.
    pub fn explain(&mut self, pass: &Pass<'_>, ledger: &mut impl Ledger) -> u64 {
        let is_mispredicted = self.mispredicts(pass);
        let digest = self.digest_of(pass, is_mispredicted);
        self.run_slowly(pass, is_mispredicted, digest, ledger)
    }

    /// Enters or leaves a handler, and gives the cycles that this takes.
    pub fn pass(&mut self, passage: Passage) -> u64 {
        self.state().pass(passage)
    }

    /// Lets all that is under way end, so that the next block waits for none of it.
    pub fn rest(&mut self) {
        self.state().rest();
    }

    /// Empties the pipeline, the flash's cache and the branch predictor.
    pub fn chill(&mut self) {
        self.resume(None);
        if let Some(cache) = &self.cache {
            cache.empty();
        }
        if let Some(predictor) = &mut self.predictor {
            *predictor = TargetCache::new();
        }
    }

    /// [Chills](Self::chill) the model and drops its memo, so that blocks' numbers may be used anew.
    pub fn forget_blocks(&mut self) {
        self.chill();
        self.memo = Memo::default();
    }

    /// The pipeline as it stands, for [`resume`](Self::resume).
    pub fn suspend(&mut self) -> Suspended {
        Suspended(self.state().clone())
    }

    /// Goes on with a pipeline that was set aside, or else with an empty one. The cache and the
    /// predictor stay as the code in between has left them.
    pub fn resume(&mut self, suspended: Option<Suspended>) {
        self.live = suspended.map_or_else(|| self.fresh.clone(), |suspended| suspended.0);
        self.remembered = None;
    }

    /// Hashes all that outlasts a [`rest`](Self::rest): the flash's cache and the predictor.
    pub fn hash_memory(&self, hasher: &mut impl Hasher) {
        self.predictor.hash(hasher);
        if let Some(cache) = &self.cache {
            cache.hash_contents(hasher);
        }
    }

    fn state(&mut self) -> &mut State {
        if let Some(id) = self.remembered.take() {
            self.live = self.memo.state(id).clone();
        }
        &mut self.live
    }

    /// Asks the predictor about a block's last instruction. A caller outside the window is taken to
    /// be the usual one.
    #[inline(always)]
    fn mispredicts(&mut self, pass: &Pass<'_>) -> bool {
        let (Some(predictor), Some(next), Some(op)) =
            (&mut self.predictor, pass.next, pass.ops.last())
        else {
            return false;
        };
        if !op.is_branch() {
            return false;
        }
        let is_taken = next != op.end() || {
            let state = self.remembered.map_or(&self.live, |id| self.memo.state(id));
            let earlier = (pass.effects)
                .partition_point(|effect| usize::from(effect.place) + 1 < pass.ops.len());
            let in_it_block = !op.conditional && state.ends_in_it_block(pass.ops);
            Step::new(op, &pass.effects[earlier..], pass.next, in_it_block).branched()
        };
        predictor.mispredicts(op.address, is_taken, next)
    }

    #[inline(always)]
    fn digest_of(&self, pass: &Pass<'_>, is_mispredicted: bool) -> Digest {
        let way_on = pass.next.map_or(1, |next| next << 2) | u64::from(is_mispredicted) << 1;
        // A Cortex-M's addresses have 32 bits, which leaves room for the block's number.
        let mut digest = Digest::default().with(way_on ^ u64::from(pass.block) << 34);
        for effect in pass.effects {
            let detail = match effect.kind {
                EffectKind::Load | EffectKind::Store => self.flash.kind_of(effect.value),
                EffectKind::Operands => self.time_of(pass, effect.place, effect.value),
                EffectKind::Skipped => 0,
                EffectKind::StackPointer
                | EffectKind::Register
                | EffectKind::Took
                | EffectKind::Guessed
                | EffectKind::FlashSettings => continue,
            };
            digest = digest.with(detail << 19 | u64::from(effect.place) << 3 | effect.kind as u64);
        }
        digest
    }

    /// All that a pipeline makes of an instruction's operands.
    fn time_of(&self, pass: &Pass<'_>, place: u16, operands: u64) -> u64 {
        let op = pass.ops.get(usize::from(place));
        let time = op.and_then(|&op| OperandTime::of(self.core, op));
        time.and_then(|time| time.cycles(&[operands])).unwrap_or(0)
    }

    #[inline]
    fn recall(&mut self, pass: &Pass<'_>, digest: Digest, ledger: &mut impl Ledger) -> Option<u64> {
        let outcome = self.memo.recall(pass.block, self.remembered?, digest)?;
        if let Some(cache) = &self.cache
            && !cache.repeats(&outcome.lookups)
        {
            return None;
        }
        self.remembered = Some(outcome.leaves);
        ledger.charge_bill(&outcome.bill);
        Some(outcome.cycles.into())
    }

    #[inline(never)]
    fn work_out(
        &mut self,
        pass: &Pass<'_>,
        is_mispredicted: bool,
        digest: Digest,
        ledger: &mut impl Ledger,
    ) -> u64 {
        let was_remembered = self.remembered.is_some();
        if !self.memo.pays_for(pass.block) {
            return self.state().run(pass, is_mispredicted, ledger);
        }
        self.state().settle();
        self.memo.make_room();
        let from = self.memo.id_of(&self.live);
        self.remembered = Some(from);
        if !was_remembered && let Some(cycles) = self.recall(pass, digest, ledger) {
            return cycles;
        }

        if let Some(cache) = &self.cache {
            cache.start_log();
        }
        let mut writer = BillWriter::default();
        let cycles = self.live.run(pass, is_mispredicted, &mut writer);
        let bill = writer.finish();
        ledger.charge_bill(&bill);
        let lookups = self
            .cache
            .as_ref()
            .map(FlashCache::end_log)
            .unwrap_or_default();
        self.live.settle();
        let leaves = self.memo.id_of(&self.live);
        let outcome = cycles.try_into().ok().map(|cycles| Outcome {
            cycles,
            leaves,
            bill,
            lookups: lookups.into(),
        });
        self.memo.learn(pass.block, from, digest, outcome);
        self.remembered = Some(leaves);
        cycles
    }
}
