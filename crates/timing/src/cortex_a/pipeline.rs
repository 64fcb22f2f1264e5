//! Two instructions a cycle, in order, behind a fetch that can run ahead.

use super::branches::Ending;
use super::op::{Class, LOWER_HALVES, Op, REGISTER_COUNT, Registers, each};
use super::table::{Delays, Table, Unit};
use crate::Ledger;
use crate::clock::{Cause, Clock};

/// The cycle in which every block starts. What lies further back than this is forgotten.
const ORIGIN: u64 = 8;
/// The units that an instruction can keep busy while others run.
const SLOW_UNITS: [Unit; 3] = [Unit::Multiplier, Unit::FloatMultiplier, Unit::FloatDivider];
/// The latency of an AES round with its mixing of columns, which a core fuses into one instruction.
const FUSED_ROUND: u8 = 2;

/// What a block took in the pipeline.
#[derive(Clone, Copy, Default)]
pub(super) struct Cycles {
    pub(super) all: u16,
    /// The cycles in which nothing started, for want of an instruction.
    pub(super) front_end_stalls: u16,
    /// The cycles in which nothing started, though there was an instruction.
    pub(super) back_end_stalls: u16,
}

/// Counts the stalls among the cycles that another ledger hears of.
struct Stalls<'a, L> {
    cycles: Cycles,
    ledger: &'a mut L,
}

impl<L: Ledger> Ledger for Stalls<'_, L> {
    fn charge(&mut self, place: usize, cause: Cause, cycles: u64) {
        self.ledger.charge(place, cause, cycles);
        self.cycles.all += cycles as u16;
        match cause {
            Cause::Issue => {}
            Cause::Fetch | Cause::Misprediction => self.cycles.front_end_stalls += cycles as u16,
            _ => self.cycles.back_end_stalls += cycles as u16,
        }
    }

    fn pair(&mut self, place: usize) {
        self.ledger.pair(place);
    }
}

/// The last instruction, whose cycle has room for a second.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Lone {
    unit: Unit,
    /// The lower halves of vector registers that the instruction writes.
    lower_halves: Registers,
}

impl Lone {
    /// Whether an instruction can be its partner. The two halves of one register cannot be written at once.
    fn takes(self, core: &Table, unit: Unit, op: &Op) -> bool {
        (core.pairs)(self.unit, unit) && op.writes & self.lower_halves << 1 == 0
    }
}

/// All that one block leaves for the next to feel. A block is too short to outgrow these cycles.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Pipeline {
    /// The first cycle in which an instruction can start that takes each register, in the order of
    /// [`Delays`].
    ready: [[u16; 4]; REGISTER_COUNT],
    /// The first cycle in which each of the [`SLOW_UNITS`] is free.
    free: [u16; SLOW_UNITS.len()],
    /// When the next instruction has been fetched, in halves of a cycle.
    fetched: u16,
    lone: Option<Lone>,
    /// The result of the last instruction, if that is an AES round.
    round: Registers,
}

impl Pipeline {
    pub(super) fn empty() -> Self {
        Self {
            ready: [[0; 4]; REGISTER_COUNT],
            free: [0; SLOW_UNITS.len()],
            fetched: 2 * ORIGIN as u16,
            lone: None,
            round: 0,
        }
    }

    /// Runs a block. `durations` has the place and the cycles of each instruction whose addresses or
    /// operands give it another time than the table has, in order.
    pub(super) fn run(
        &mut self,
        core: &Table,
        ops: &[Op],
        durations: &[(u16, u8)],
        ending: Ending,
        ledger: &mut impl Ledger,
    ) -> Cycles {
        let mut stalls = Stalls {
            cycles: Cycles::default(),
            ledger,
        };
        let mut clock = Clock {
            now: ORIGIN,
            place: 0,
            ledger: &mut stalls,
        };
        let mut durations = durations.iter().peekable();
        for (place, op) in ops.iter().enumerate() {
            clock.place = place;
            let duration = durations.next_if(|(own, _)| usize::from(*own) == place);
            self.step(core, op, duration.map(|&(_, cycles)| cycles), &mut clock);
        }
        match ending {
            Ending::RunsOn => {}
            Ending::Foreseen { bubble } => {
                self.fetched = self.fetched.next_multiple_of(2) + 2 * u16::from(bubble);
                self.lone = None;
            }
            Ending::Mispredicted => {
                clock.spend(core.branches.misprediction, Cause::Misprediction);
                self.fetched = 2 * clock.now as u16;
                self.lone = None;
            }
        }
        self.start_over(clock.now - ORIGIN);
        stalls.cycles
    }

    fn step(
        &mut self,
        core: &Table,
        op: &Op,
        duration: Option<u8>,
        clock: &mut Clock<impl Ledger>,
    ) {
        let mut cost = (core.cost)(op);
        // The table has the longest time of a division, and the shortest of an access.
        cost.issues = op.more_cycles
            + match duration {
                Some(cycles) if op.class == Class::Divide || cycles > cost.issues => cycles,
                _ => cost.issues,
            };
        let fetched = u64::from(self.fetched / 2);
        self.fetched += 1;
        let round = std::mem::take(&mut self.round);
        if op.class == Class::AesMix && op.reads == round && op.writes == round {
            for register in each(round) {
                self.ready[register] = [0; 4];
            }
            clock.ledger.pair(clock.place);
            return self.write(round, clock.now - 1, Delays::vector(FUSED_ROUND));
        }

        let latest = |registers, usage: usize| {
            let all = each(registers).map(|register| self.ready[register][usage]);
            u64::from(all.max().unwrap_or(0))
        };
        let early = latest(op.early, usize::from(cost.shifts_late));
        let operands = latest(op.reads, 1)
            .max(latest(op.addend, 2))
            .max(latest(op.late, 3));
        let slow_unit = SLOW_UNITS.iter().position(|&unit| unit == cost.unit);
        let busy_until = slow_unit.map_or(0, |unit| self.free[unit].into());
        let is_ready = fetched.max(early).max(operands).max(busy_until) < clock.now;
        let pairs = is_ready
            && cost.issues == 1
            && self
                .lone
                .is_some_and(|older| older.takes(core, cost.unit, op));
        if pairs {
            clock.ledger.pair(clock.place);
        } else {
            let is_transfer = matches!(op.class, Class::Load | Class::Store | Class::Prefetch);
            clock.reach(fetched, Cause::Fetch);
            clock.reach(
                early,
                if is_transfer {
                    Cause::Address
                } else {
                    Cause::Operand
                },
            );
            clock.reach(operands, Cause::Operand);
            clock.reach(busy_until, cost.cause);
            clock.spend(1, Cause::Issue);
        }
        let first = clock.now - 1;
        clock.spend(u64::from(cost.issues - 1), cost.cause);
        // The last cycle of a load of vectors has room too, unless it adds a register to its base.
        let has_room = cost.issues == 1 || (cost.unit == Unit::VectorLoad && op.reads == 0);
        self.lone = (!pairs && has_room).then_some(Lone {
            unit: cost.unit,
            lower_halves: op.writes & LOWER_HALVES,
        });

        if let Some(unit) = slow_unit {
            self.free[unit] = first as u16 + u16::from(cost.occupies);
        }
        let last_result = op.writes.checked_ilog2().map_or(0, |place| 1 << place);
        let head_start = u64::from(op.loads_in_turn && cost.issues > 1);
        self.write(
            op.writes & !last_result,
            clock.now - 1 - head_start,
            cost.delays,
        );
        self.write(last_result, clock.now - 1, cost.delays);
        self.write(
            op.base,
            first,
            Delays {
                early: 1,
                plain: 1,
                addend: 1,
                late: 1,
            },
        );
        self.fetched = self
            .fetched
            .max(2 * (clock.now - core.branches.fetch_lead) as u16);
        if op.class == Class::AesRound {
            self.round = op.writes;
        }
    }

    /// Notes when some results are ready. An instruction that writes a part of a register leaves the rest to
    /// an earlier one, so the later of the two times counts.
    fn write(&mut self, registers: Registers, cycle: u64, delays: Delays) {
        let delays = [delays.early, delays.plain, delays.addend, delays.late];
        for register in each(registers) {
            for (ready, delay) in self.ready[register].iter_mut().zip(delays) {
                *ready = (cycle as u16 + u16::from(delay)).max(*ready);
            }
        }
    }

    /// Moves every cycle back by so many, and forgets those that no longer matter, so that two
    /// pipelines which will behave alike are equal.
    fn start_over(&mut self, cycles: u64) {
        for time in self
            .ready
            .as_flattened_mut()
            .iter_mut()
            .chain(&mut self.free)
        {
            *time = time.saturating_sub(cycles as u16);
            if u64::from(*time) < ORIGIN {
                *time = 0;
            }
        }
        self.fetched = self.fetched.saturating_sub(2 * cycles as u16);
    }
}
