//! Notices a loop with no way out, from the blocks that run.
//!
//! A loop has no way out if each place to which any of its blocks can lead is one of its blocks. So an error
//! handler that blinks is found, and a loop that waits for something is not.

use crate::code::{Block, BlockId, Code};
use crate::isa::Kind;
use rustc_hash::FxHashSet;

/// The blocks that run from one look to the next.
const BLOCKS_A_PERIOD: u32 = 1 << 18;
/// The periods with no interrupt after which a loop is taken to wait for none. For QEMU they are about a
/// second.
const PERIODS_ALONE: u32 = 16;
/// The periods before a hang is reported on a machine with several cores. QEMU gives each core up to 100
/// million instructions at a time.
const PERIODS_OF_MANY_CORES: u32 = 1024;
/// After this many periods in which the handlers have done nothing new, they are taken never to.
const PERIODS_WITH_INTERRUPTS: u32 = 512;

/// Why a run can get no further.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Hang {
    /// The running code is in a loop with no way out.
    Stuck,
    /// The threads are in a loop with no way out, and the interrupts only repeat themselves.
    Idle,
    /// The only instruction that runs faults, and is its own handler.
    Faulting,
}

#[derive(Clone, Copy, Default)]
struct Sighting {
    /// The last period in which the block ran, or 0 if it never has.
    period: u32,
    is_in_interrupt: bool,
}

pub(super) struct Watchdog {
    /// When each block last ran, by the block's number.
    sightings: Vec<Sighting>,
    /// The present period, counted from 1.
    period: u32,
    blocks_left: u32,
    /// How many blocks had ever run at the last look.
    known: usize,
    /// The periods in a row in which no new block has run, and no window has opened or closed.
    dull_periods: u32,
    /// The first period whose blocks are judged next, and the interrupts that had been taken before it.
    watched_since: (u32, u64),
    pub(super) has_many_cores: bool,
}

impl Watchdog {
    pub(super) fn new() -> Self {
        Self {
            sightings: Vec::new(),
            period: 1,
            blocks_left: BLOCKS_A_PERIOD,
            known: 0,
            dull_periods: 0,
            watched_since: (1, 0),
            has_many_cores: false,
        }
    }

    /// Notes a block, and says whether it is time for a [`look`](Self::look).
    #[inline(always)]
    pub(super) fn note(&mut self, block: BlockId, is_in_interrupt: bool) -> bool {
        if self.sightings.len() <= block as usize {
            self.sightings
                .resize(block as usize + 1, Sighting::default());
        }
        self.sightings[block as usize] = Sighting {
            period: self.period,
            is_in_interrupt,
        };
        self.blocks_left -= 1;
        self.blocks_left == 0
    }

    /// Ends a period. Each span of periods that is judged is twice as long as the last, so a slow loop fits
    /// in one.
    #[cold]
    pub(super) fn look(&mut self, code: &Code, has_news: bool, interrupts: u64) -> Option<Hang> {
        self.period += 1;
        self.blocks_left = BLOCKS_A_PERIOD;
        let known = self
            .sightings
            .iter()
            .filter(|sighting| sighting.period != 0)
            .count();
        let is_dull = std::mem::replace(&mut self.known, known) == known && !has_news;
        self.dull_periods = if is_dull { self.dull_periods + 1 } else { 0 };
        if is_dull && !self.dull_periods.is_power_of_two() {
            return None;
        }
        let (since, interrupts_before) =
            std::mem::replace(&mut self.watched_since, (self.period, interrupts));
        let has_interrupts = interrupts > interrupts_before;
        let is_judged = |sighting: &Sighting| {
            sighting.period >= since && !(has_interrupts && sighting.is_in_interrupt)
        };
        let blocks: Vec<_> = (0..)
            .zip(&self.sightings)
            .filter(|(_, sighting)| is_judged(sighting))
            .map(|(id, _)| &code[id])
            .collect();
        let (hang, periods) = match blocks[..] {
            [only] if matches!(only.exit().kind, Kind::Trap | Kind::Unknown) => (Hang::Faulting, 1),
            _ if !is_dull || !has_no_way_out(&blocks) => return None,
            _ if has_interrupts => (Hang::Idle, PERIODS_WITH_INTERRUPTS),
            _ => (Hang::Stuck, PERIODS_ALONE),
        };
        let least = if self.has_many_cores {
            PERIODS_OF_MANY_CORES
        } else {
            periods
        };
        (self.dull_periods >= least).then_some(hang)
    }
}

fn has_no_way_out(blocks: &[&Block]) -> bool {
    let starts: FxHashSet<_> = blocks.iter().map(|block| block.start).collect();
    // An instruction does not show that an IT before it has given it a condition.
    let has_if_then = blocks.iter().any(|block| block.has_if_then());
    let stays = |block: &&Block| {
        let (exit, runs_on) = (block.exit(), starts.contains(&block.end));
        let is_followed = exit.target.is_some_and(|target| starts.contains(&target));
        let is_certain = || {
            let last = block.decode(block.instructions.len() - 1);
            !has_if_then
                && !exit.is_conditional
                && last.is_some_and(|last| last.mnemonic.trim_end_matches(".w") == last.name)
        };
        match exit.kind {
            Kind::Plain | Kind::Bulk => runs_on,
            Kind::Jump => is_followed && (runs_on || is_certain()),
            Kind::Call => is_followed && runs_on,
            Kind::Return => runs_on || is_certain(),
            Kind::ExceptionReturn | Kind::Trap | Kind::Unknown => false,
        }
    };
    !blocks.is_empty() && blocks.iter().all(stays)
}
