//! The windows of firmware that knows nothing of barebench: each pass through some stretches of its code.
//!
//! The analysis sees the whole trace, so a pipeline and a cache are as the firmware left them. An
//! interrupt comes when QEMU's time says so, which is not the chip's, so by default it is left out of what it
//! interrupts. So are other threads and other cores.

use super::opener::Opener;
use super::watchdog::{Hang, Watchdog};
use super::{Row, Stretch, Windows};
use crate::code::{BlockId, Code};
use crate::fault::Raise;
use crate::flow::{Flow, Others, Signs};
use crate::{Analysis, Error, Fault, Moved};
use barebench_timing::Effect;

/// A boot is long if no window has opened in so many of the watchdog's periods: some 30 million instructions.
const PERIODS_OF_A_LONG_BOOT: u32 = 24;

/// What to follow, and for how long.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    /// What windows are opened on.
    pub stretches: Vec<Stretch>,
    /// The trace ends when each stretch has had this many calls.
    pub most_calls: usize,
    /// A window has all that its core runs: interrupts and other threads too.
    pub is_by_core: bool,
    /// The trace starts at the first of the stretches, and not at the reset.
    pub is_late: bool,
    /// Stop with [`Stop::LongBoot`] where a late trace would be much quicker.
    pub minds_long_boot: bool,
    /// Stop with [`Stop::Idle`] where a stretch seems never to come.
    pub minds_idling: bool,
}

/// What the firmware was doing when the trace ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The firmware had made all the calls that were wanted.
    Enough,
    /// The firmware had come to a loop with no way out.
    Stuck,
    /// The firmware had long been in a loop with no way out, with interrupts that did nothing new, and a
    /// stretch had had no call.
    Idle,
    /// The firmware's last instruction put the core to sleep.
    Asleep,
    /// The firmware had run for long with nothing to measure. Each stretch had all its calls, or none.
    LongBoot,
    /// The firmware had come to a stretch, at a place that was not known before.
    Moved(Moved),
    /// The firmware was running, or had ended the machine.
    Running,
}

/// What [`Calls`] found.
#[derive(Clone, Debug)]
pub struct Followed<T> {
    /// What the analysis found. Its subjects are the rows, in their order.
    pub outcome: T,
    /// A row for each stretch, and then one for each case.
    pub rows: Vec<Row>,
    /// Some cases got no row, as there were more than [`MOST_CASES`](super::MOST_CASES).
    pub has_too_many_cases: bool,
    /// The spans that were given up, as they end in another thread or handler than they begin in.
    pub crossing: Vec<usize>,
    /// The last instruction that ran, if any did, with what it would have faulted for.
    pub last: Option<Fault>,
    /// Any instruction of the program has run, and not only those of the machine's own firmware or of empty
    /// memory.
    pub has_started: bool,
    /// A late trace never started, so `last` is only the last instruction that was new.
    pub is_untraced: bool,
    /// Why the trace ended.
    pub stop: Stop,
    /// The fault that the firmware was handling, if it had not made all the calls that were wanted.
    pub fault: Option<Fault>,
}

/// Follows a program, and opens a window on each pass through some stretches of it.
pub struct Calls<A> {
    flow: Flow,
    opener: Opener<A>,
    watchdog: Watchdog,
    is_late: bool,
    minds_long_boot: bool,
    /// The watchdog's periods in which nothing has been wanted but the first windows of some stretches.
    awaiting_periods: u32,
    minds_idling: bool,
    doubts_cores: bool,
    /// Why the trace is of no more use, and the block that was running then.
    given_up: Option<(Stop, BlockId)>,
    /// An instruction faults for ever, as its own handler.
    is_faulting: bool,
}

impl<A: Analysis> Calls<A> {
    /// A source of windows for firmware that has not run yet.
    pub fn new(choices: Choices, analysis: A) -> Self {
        let others = if choices.is_by_core {
            Others::ByCore
        } else {
            Others::LeftOut
        };
        Self {
            flow: Flow::new(others, analysis.contexts()).starting_late(choices.is_late),
            watchdog: Watchdog::new(),
            is_late: choices.is_late,
            awaiting_periods: 0,
            minds_long_boot: choices.minds_long_boot,
            minds_idling: choices.minds_idling,
            opener: Opener::new(choices, analysis),
            doubts_cores: false,
            given_up: None,
            is_faulting: false,
        }
    }

    #[cold]
    fn look(&mut self, code: &Code, block: BlockId) {
        let roster = &mut self.opener.roster;
        let hang = self.watchdog.look(
            code,
            std::mem::take(&mut roster.has_news),
            self.flow.interrupts,
        );
        self.is_faulting |= hang == Some(Hang::Faulting);
        // A late trace has started for some stretch. Until one is done, another could start no later.
        let could_start_later = !self.is_late || roster.wanting < roster.ended.len();
        self.awaiting_periods =
            if self.minds_long_boot && could_start_later && roster.awaits_first_windows() {
                self.awaiting_periods + 1
            } else {
                0
            };
        let stop = match hang {
            Some(Hang::Stuck | Hang::Faulting) => Stop::Stuck,
            Some(Hang::Idle) if self.minds_idling && roster.ended.contains(&0) => Stop::Idle,
            _ if self.flow.is_in_storm() => Stop::Stuck,
            _ if self.awaiting_periods > PERIODS_OF_A_LONG_BOOT => Stop::LongBoot,
            _ => return,
        };
        self.given_up.get_or_insert((stop, block));
    }

    fn stop(&self, code: &Code) -> Stop {
        let last = self.flow.last().map(|last| &code[last]);
        let decoded = last.and_then(|last| last.decode(last.instructions.len() - 1));
        match (code.moved_cut, self.given_up) {
            (Some(moved), _) => Stop::Moved(moved),
            _ if self.opener.roster.wanting == 0 || self.opener.roster.analysis.is_done() => {
                Stop::Enough
            }
            (_, Some((stop, _))) => stop,
            _ if decoded.is_some_and(|last| matches!(&*last.name, "wfi" | "wfe" | "hlt")) => {
                Stop::Asleep
            }
            _ => Stop::Running,
        }
    }
}

impl<A: Analysis> Windows for Calls<A> {
    type Outcome = Followed<A::Outcome>;

    const ENDS_IN_SLEEP: bool = true;

    fn cuts(&self) -> Vec<u64> {
        self.opener.cuts()
    }

    fn expect_cores(&mut self, count: u32) {
        self.watchdog.has_many_cores = count > 1;
    }

    fn doubt_cores(&mut self) {
        self.doubts_cores = true;
    }

    fn turn_to(&mut self, core: u32) {
        self.flow.turn_to(core);
    }

    #[inline(always)]
    fn arrive(&mut self, code: &Code, block: BlockId, signs: Option<&Signs>) {
        self.flow.arrive(code, block, signs, &mut self.opener);
        if self.watchdog.note(block, self.flow.is_in_interrupt()) {
            self.look(code, block);
        }
    }

    #[inline(always)]
    fn effect(&mut self, effect: Effect) {
        self.flow.effect(effect);
    }

    fn note_cause(&mut self, cause: u32) {
        self.flow.report.cause = Some(cause);
    }

    fn note_bad_address(&mut self, address: u64) {
        self.flow.report.address = Some(address);
    }

    fn sleep(&mut self, cycles: u64) {
        self.opener.roster.analysis.sleep(cycles);
    }

    fn shorten(&mut self, beginning: BlockId) {
        self.flow.shorten(beginning);
    }

    fn is_done(&self) -> bool {
        self.doubts_cores
            || self.opener.roster.wanting == 0
            || self.given_up.is_some()
            || self.opener.roster.analysis.is_done()
    }

    fn finish(mut self, code: &Code) -> Result<Self::Outcome, Error> {
        if self.doubts_cores {
            return Err(Error::MixedCores);
        }
        let stop = self.stop(code);
        let is_untraced = self.is_late && self.flow.last().is_none();
        // Before a late trace starts, the code that QEMU has translated last is all that is known.
        let last = self
            .given_up
            .map(|(_, block)| block)
            .or(self.flow.last())
            .or(code.latest().map(|block| block.id));
        let last = last.map(|block| Raise {
            block,
            report: self.flow.report,
        });
        let fault = match stop {
            Stop::Enough => None,
            _ if self.is_faulting => self.flow.first_exception().or(last),
            _ => self
                .flow
                .fault(matches!(stop, Stop::Stuck | Stop::Idle | Stop::Asleep)),
        };
        self.flow.finish(code, &mut self.opener);
        let crossing = self.opener.finish();
        let mut roster = self.opener.roster;
        Ok(Followed {
            outcome: roster.analysis.finish(&self.flow.contexts)?,
            rows: roster.rows,
            has_too_many_cases: roster.has_too_many_cases,
            crossing,
            last: last.map(|raise| raise.explain(code)),
            is_untraced,
            has_started: code.has_any_of_the_program(),
            stop,
            fault: fault.map(|raise| raise.explain(code)),
        })
    }
}
