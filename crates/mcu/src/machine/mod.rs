//! Runs firmware a block at a time, and attends between two blocks to all that is due.

mod reset;
mod timekeeper;

pub use reset::{Firmware, Periodic};

use crate::blocks::Blocks;
use crate::bus::Core;
use crate::console::{self, Channel, Host};
use crate::exceptions::{Lockup, is_a_fault};
use crate::fault::{Fault, Trap};
use crate::op::SP;
use crate::system::{
    FIRST_INTERRUPT, SLEEPS_ON_EXIT, STACKS_FPU_LAZILY, SUPERVISOR_CALL, WAKES_ON_PENDING,
};
use crate::waits::{Guess, Waits};
use timekeeper::Timekeeper;

/// The most cycles that pass before the host is asked again whether to go on.
const CYCLES_BETWEEN_CHORES: u64 = 1 << 16;
const SYSTICK: u16 = FIRST_INTERRUPT - 1;

/// Why a machine has stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// The firmware has ended through semihosting, with this status.
    Exited(u32),
    /// The firmware has asked for a reset.
    Reset,
    /// The core has faulted where no handler can take the fault.
    LockedUp,
    /// The firmware has come to a loop that nothing can end.
    Stuck,
    /// The core has gone to sleep, and nothing can wake it.
    Asleep,
    /// The firmware has used this address in a boot ROM whose contents are not known.
    LacksRom(u32),
    /// The host or the tracer wants no more.
    Stopped,
}

/// How a run has ended.
#[derive(Clone, Debug)]
pub struct Ended {
    /// Why the machine stopped.
    pub end: End,
    /// The address at which the core stands.
    pub address: u32,
    /// The fault that the core is handling or has locked up in: its cause in words, and the address
    /// of its instruction.
    pub fault: Option<(String, u32)>,
    /// The values that were given to devices' registers.
    pub guesses: Vec<Guess>,
}

impl From<Lockup> for End {
    fn from(_: Lockup) -> Self {
        Self::LockedUp
    }
}

/// A microcontroller with firmware in it.
pub struct Machine {
    core: Core,
    blocks: Blocks,
    timekeeper: Timekeeper,
    waits: Waits,
    hertz: u64,
    /// The periodic interrupts, each with the cycle in which it is next raised.
    interrupts: Vec<(Periodic, u64)>,
    rtt: Option<u32>,
    instructions: u64,
    /// The first cycle in which a timer or the host needs attention.
    next_event: u64,
    next_chores: u64,
    /// All that decided the running code's rights when pages and blocks were last forgotten.
    rights: (u64, Option<(bool, bool)>),
    /// The first of the faults that are being handled, with the address of its instruction.
    fault: Option<(Fault, u32)>,
}

impl Machine {
    /// Runs the firmware to its end.
    pub fn run(mut self, host: &mut impl Host) -> Ended {
        let end = loop {
            if let Err(end) = self.step(host) {
                break end;
            }
        };
        self.do_chores(host);
        let is_in_fault =
            end == End::LockedUp || self.core.system.nvic.active.iter().any(is_a_fault);
        Ended {
            end,
            address: self.core.registers.next,
            fault: self
                .fault
                .filter(|_| is_in_fault)
                .map(|(fault, address)| (fault.to_string(), address)),
            guesses: self.waits.guesses,
        }
    }

    #[inline(always)]
    fn step(&mut self, host: &mut impl Host) -> Result<(), End> {
        if self.core.needs_attention || self.core.now >= self.next_event {
            self.attend(host)?;
        }
        let number = match self.blocks.next(&mut self.core) {
            Ok(number) => number,
            Err(trap) => return self.take_trap(trap, host),
        };
        let uses_devices = self.blocks.all[number].uses_devices;
        if uses_devices {
            self.waits.relieve(&mut self.core, &mut self.blocks);
        }
        let (block, core) = (&self.blocks.all[number], &mut self.core);
        let stack_pointer = core.registers.get(SP);
        core.may_use_devices = uses_devices;
        if let Err((place, trap)) = block.run(core) {
            return self.end_early(number, place, trap, stack_pointer, host);
        }
        self.instructions += block.instructions.len() as u64;
        if uses_devices {
            self.waits.note(block.start, self.instructions, core);
            self.timekeeper.follow_flash(core);
        }
        self.timekeeper.account(
            number,
            block,
            core,
            stack_pointer,
            Some(core.registers.next),
        )?;
        if core.registers.get(SP)
            < core.registers.stack_limits[usize::from(core.registers.uses_process_stack())]
        {
            return self.take_trap(Fault::StackLimit.into(), host);
        }
        Ok(())
    }

    /// Accounts for as much of a block as has run, and takes the trap at which it stopped.
    #[inline(never)]
    fn end_early(
        &mut self,
        number: usize,
        place: usize,
        trap: Trap,
        stack_pointer: u32,
        host: &mut impl Host,
    ) -> Result<(), End> {
        let (block, core) = (&self.blocks.all[number], &mut self.core);
        let (instruction, is_last) = (
            &block.instructions[place],
            place + 1 == block.instructions.len(),
        );
        let has_done_its_work = !matches!(
            trap,
            Trap::Fault(_) | Trap::NeedsOwnBlock | Trap::LacksRom(_)
        );
        if !has_done_its_work {
            core.registers.next = instruction.address;
            core.registers.it_state = instruction.it_state;
            core.effects
                .retain(|effect| usize::from(effect.place) < place);
        }
        let (ran, next) = match trap {
            Trap::NeedsOwnBlock => (
                self.blocks.set_apart(number, place, core),
                Some(core.registers.next),
            ),
            Trap::Semihosting | Trap::Sleep { .. } => (Some(number), Some(core.registers.next)),
            _ if is_last => (Some(number), None),
            _ => (Some(self.blocks.beginning(number, place + 1, core)), None),
        };
        if let Some(number) = ran {
            let block = &self.blocks.all[number];
            self.instructions += block.instructions.len() as u64;
            self.timekeeper
                .account(number, block, core, stack_pointer, next)?;
        }
        self.take_trap(trap, host)
    }

    #[inline(never)]
    fn take_trap(&mut self, trap: Trap, host: &mut impl Host) -> Result<(), End> {
        match trap {
            Trap::NeedsOwnBlock => Ok(()),
            Trap::Fault(fault) => self.raise(fault),
            Trap::LacksRom(address) => Err(End::LacksRom(address)),
            Trap::SupervisorCall if !self.core.can_take(SUPERVISOR_CALL) => {
                self.raise(Fault::MaskedSupervisorCall)
            }
            Trap::SupervisorCall => {
                self.core.system.nvic.pending.insert(SUPERVISOR_CALL);
                self.core.needs_attention = true;
                Ok(())
            }
            Trap::Semihosting => console::answer(&mut self.core, self.hertz, host)
                .map_or(Ok(()), |status| Err(End::Exited(status))),
            Trap::Sleep { until_event } => self.sleep(until_event, host),
            Trap::ExceptionReturn(way_back) => {
                if let Err(fault) = self.core.end_handler(way_back) {
                    return self.raise(fault);
                }
                self.raise_timers();
                let is_chained = self.core.due().is_some();
                self.timekeeper.leave_handler(&mut self.core, is_chained);
                let sleeps = self.core.registers.exception == 0
                    && self.core.system.sleep_control & SLEEPS_ON_EXIT != 0;
                if sleeps {
                    self.sleep(false, host)
                } else {
                    Ok(())
                }
            }
        }
    }

    fn raise(&mut self, fault: Fault) -> Result<(), End> {
        let nvic = &self.core.system.nvic;
        if !nvic
            .active
            .iter()
            .chain(nvic.pending.iter())
            .any(is_a_fault)
        {
            self.fault = Some((fault, self.core.registers.next));
        }
        Ok(self.core.raise(fault)?)
    }

    /// Makes pending what the time has brought, and gives each exception that a timer will raise with
    /// the cycle in which it will.
    fn raise_timers(&mut self) -> Vec<(u16, u64)> {
        let (system, now) = (&mut self.core.system, self.core.now);
        let systick = system.advance(now).map(|cycle| (SYSTICK, cycle));
        for (Periodic { interrupt, cycles }, next) in
            self.interrupts.iter_mut().filter(|(_, next)| *next <= now)
        {
            system.nvic.pending.insert(FIRST_INTERRUPT + *interrupt);
            *next = (now / cycles.get() + 1) * cycles.get();
        }
        self.interrupts
            .iter()
            .map(|(periodic, next)| (FIRST_INTERRUPT + periodic.interrupt, *next))
            .chain(systick)
            .collect()
    }

    /// Lets the time jump to the next exception that wakes the core.
    fn sleep(&mut self, until_event: bool, host: &mut impl Host) -> Result<(), End> {
        let timers = self.raise_timers();
        let core = &mut self.core;
        let is_any_enough = until_event && core.system.sleep_control & WAKES_ON_PENDING != 0;
        let wakes = |exception| {
            if until_event {
                core.can_take(exception)
            } else {
                core.is_woken_by(exception)
            }
        };
        if !core.system.nvic.pending.iter().any(wakes) {
            let waking = timers
                .into_iter()
                .filter(|&(exception, _)| wakes(exception) || is_any_enough);
            let woken = waking.map(|(_, cycle)| cycle).min().ok_or(End::Asleep)?;
            self.timekeeper.sleep_until(woken, core);
        }
        core.needs_attention = true;
        if self.do_chores(host) {
            Ok(())
        } else {
            Err(End::Stopped)
        }
    }

    #[inline(never)]
    fn attend(&mut self, host: &mut impl Host) -> Result<(), End> {
        let timers = self.raise_timers();
        if self.core.system.wants_reset {
            return Err(End::Reset);
        }
        while let Some(exception) = self.core.due() {
            self.enter_handler(exception)?;
        }
        if self.core.now >= self.next_chores {
            if !self.do_chores(host) {
                return Err(End::Stopped);
            }
            if self.stands_still()
                && !timers
                    .iter()
                    .any(|&(exception, _)| self.core.can_take(exception))
            {
                return Err(End::Stuck);
            }
        }
        self.next_event = timers
            .into_iter()
            .map(|(_, cycle)| cycle)
            .fold(self.next_chores, u64::min);

        let core = &mut self.core;
        if std::mem::take(&mut core.has_changed_flash) {
            self.blocks.forget_code();
        }
        let mpu = &core.system.mpu;
        let rights = (
            mpu.changes,
            mpu.is_on()
                .then(|| (core.registers.is_privileged(), core.is_above_priorities())),
        );
        if std::mem::replace(&mut self.rights, rights) != rights {
            core.forget_pages();
            self.blocks.forget_rights();
        }
        core.needs_attention = false;
        Ok(())
    }

    fn enter_handler(&mut self, mut exception: u16) -> Result<(), End> {
        if let Err(fault) = self.core.push_frame() {
            // A fault's own handler is entered all the same, and finds the failure to stack in CFSR.
            if is_a_fault(exception) {
                self.core.system.fault_status |= fault.exception_and_status().1;
            } else {
                self.raise(fault)?;
                exception = self.core.due().unwrap_or(exception);
            }
        }
        self.core.start_handler(exception)?;
        let is_lazy = self.core.system.fpu_control & STACKS_FPU_LAZILY != 0;
        self.timekeeper.enter_handler(&mut self.core, is_lazy);
        Ok(())
    }

    /// Whether the core is in a loop that does nothing.
    fn stands_still(&mut self) -> bool {
        self.blocks
            .next(&mut self.core)
            .is_ok_and(|number| self.blocks.all[number].only_repeats())
    }

    /// Passes on what the firmware has said, and says whether the host wants more.
    fn do_chores(&mut self, host: &mut impl Host) -> bool {
        self.next_chores = self.core.now + CYCLES_BETWEEN_CHORES;
        if let Some(control_block) = self.rtt {
            console::drain_rtt(&mut self.core.memory, control_block, host);
        }
        if !self.core.system.traced_text.is_empty() {
            host.write(
                Channel::Text,
                &std::mem::take(&mut self.core.system.traced_text),
            );
        }
        self.timekeeper.flush() && host.goes_on(self.core.registers.next)
    }
}
