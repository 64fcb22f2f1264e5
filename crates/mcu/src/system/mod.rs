//! The core's own registers, from 0xe000_0000 on.

mod mpu;
mod nvic;
mod timers;

pub(crate) use mpu::SMALLEST_REGION;

use crate::features::Features;
use barebench_board::{Fpu, Mcu};
use mpu::Mpu;
use nvic::Nvic;
use timers::{CycleCounter, SysTick};

/// The numbers of the exceptions.
pub(crate) const NMI: u16 = 2;
pub(crate) const HARD_FAULT: u16 = 3;
pub(crate) const MEMORY_FAULT: u16 = 4;
pub(crate) const BUS_FAULT: u16 = 5;
pub(crate) const USAGE_FAULT: u16 = 6;
pub(crate) const SUPERVISOR_CALL: u16 = 11;
const PEND_SV: u16 = 14;
const SYSTICK: u16 = 15;
pub(crate) const FIRST_INTERRUPT: u16 = 16;

/// The bits of CCR.
pub(crate) const TRAPS_UNALIGNED: u32 = 1 << 3;
pub(crate) const TRAPS_DIVISION_BY_ZERO: u32 = 1 << 4;
pub(crate) const ALIGNS_FRAMES: u32 = 1 << 9;
/// The bits of SCR.
pub(crate) const SLEEPS_ON_EXIT: u32 = 1 << 1;
pub(crate) const WAKES_ON_PENDING: u32 = 1 << 4;
/// The bits of FPCCR.
pub(crate) const MARKS_FPU_CONTEXT: u32 = 1 << 31;
pub(crate) const STACKS_FPU_LAZILY: u32 = 1 << 30;

const ITM_PORT_0: u32 = 0xe000_0000;
const ITM_ENABLES: u32 = 0xe000_0e00;
const ITM_CONTROL: u32 = 0xe000_0e80;
const DWT_CONTROL: u32 = 0xe000_1000;
const DWT_CYCLES: u32 = 0xe000_1004;
const ICTR: u32 = 0xe000_e004;
const CPUID: u32 = 0xe000_ed00;
const ICSR: u32 = 0xe000_ed04;
const VTOR: u32 = 0xe000_ed08;
const AIRCR: u32 = 0xe000_ed0c;
const SCR: u32 = 0xe000_ed10;
const CCR: u32 = 0xe000_ed14;
const SHCSR: u32 = 0xe000_ed24;
const CFSR: u32 = 0xe000_ed28;
const HFSR: u32 = 0xe000_ed2c;
const MMFAR: u32 = 0xe000_ed34;
const BFAR: u32 = 0xe000_ed38;
const CPACR: u32 = 0xe000_ed88;
const DHCSR: u32 = 0xe000_edf0;
const DEMCR: u32 = 0xe000_edfc;
const STIR: u32 = 0xe000_ef00;
const FPCCR: u32 = 0xe000_ef34;
const FPDSCR: u32 = 0xe000_ef3c;
const MVFR0: u32 = 0xe000_ef40;

/// Each exception that ICSR can make pending, with the bit that does so. The next lower bit clears it.
const PENDED_BY_ICSR: [(u16, u32); 3] = [(NMI, 31), (PEND_SV, 28), (SYSTICK, 26)];
/// Each fault that SHCSR enables, with its bit.
const ENABLED_BY_SHCSR: [(u16, u32); 3] = [(MEMORY_FAULT, 16), (BUS_FAULT, 17), (USAGE_FAULT, 18)];
/// Each exception that SHCSR shows as active, with its bit.
const ACTIVE_IN_SHCSR: [(u16, u32); 6] = [
    (MEMORY_FAULT, 0),
    (BUS_FAULT, 1),
    (USAGE_FAULT, 3),
    (SUPERVISOR_CALL, 7),
    (PEND_SV, 10),
    (SYSTICK, 11),
];

#[derive(Clone)]
pub(crate) struct System {
    features: Features,
    pub(crate) nvic: Nvic,
    pub(crate) mpu: Mpu,
    systick: SysTick,
    cycle_counter: CycleCounter,
    pub(crate) vector_table: u32,
    pub(crate) sleep_control: u32,
    pub(crate) configuration: u32,
    pub(crate) fault_status: u32,
    pub(crate) hard_fault_status: u32,
    pub(crate) fault_address: u32,
    pub(crate) coprocessor_access: u32,
    pub(crate) fpu_control: u32,
    pub(crate) fpu_defaults: u32,
    pub(crate) wants_reset: bool,
    /// What has been written to the ITM's first port.
    pub(crate) traced_text: Vec<u8>,
}

/// A word with the bit set that `table` gives each exception for which `holds` is true.
fn bits_of(table: &[(u16, u32)], holds: impl Fn(u16) -> bool) -> u32 {
    table
        .iter()
        .map(|&(exception, bit)| u32::from(holds(exception)) << bit)
        .sum()
}

impl System {
    pub(crate) fn new(features: Features, keys: &Mcu) -> Self {
        Self {
            features,
            nvic: Nvic::new(
                keys.priority_bits
                    .unwrap_or(if features.is_mainline { 4 } else { 2 }),
            ),
            mpu: Mpu::new(keys.mpu_regions, features.is_v8),
            systick: SysTick::new(
                keys.systick_divider
                    .map_or(1, |divider| divider.get().into()),
            ),
            cycle_counter: CycleCounter::default(),
            vector_table: 0,
            sleep_control: 0,
            configuration: ALIGNS_FRAMES
                | if features.is_mainline {
                    0
                } else {
                    TRAPS_UNALIGNED
                },
            fault_status: 0,
            hard_fault_status: 0,
            fault_address: 0,
            coprocessor_access: 0,
            fpu_control: MARKS_FPU_CONTEXT | STACKS_FPU_LAZILY,
            fpu_defaults: 0,
            wants_reset: false,
            traced_text: Vec::new(),
        }
    }

    /// Whether only privileged code may use an address.
    pub(crate) fn is_privileged(address: u32) -> bool {
        (DWT_CONTROL..0xe010_0000).contains(&address)
    }

    /// Lets SysTick run up to a cycle, and gives the one in which it will next raise its exception.
    pub(crate) fn advance(&mut self, now: u64) -> Option<u64> {
        if self.systick.advance(now) {
            self.nvic.pending.insert(SYSTICK);
        }
        self.systick.next_interrupt()
    }

    /// Reads one of the core's own registers. `None` for a word that only keeps what is written.
    pub(crate) fn read(&mut self, address: u32, now: u64, exception: u16) -> Option<u32> {
        self.advance(now);
        let (nvic, is_mainline) = (&self.nvic, self.features.is_mainline);
        Some(match address {
            // The port is on and has room, as if a debugger listened.
            ITM_PORT_0 | ITM_ENABLES | ITM_CONTROL if is_mainline => 1,
            DWT_CONTROL if is_mainline => self.cycle_counter.control(),
            DWT_CYCLES if is_mainline => self.cycle_counter.value(now),
            DEMCR => self.cycle_counter.debug_control,
            ICTR => u32::from(Nvic::INTERRUPTS.div_ceil(32)) - 1,
            0xe000_e010..0xe000_e020 => self.systick.read(address),
            0xe000_e100..0xe000_e4f0 | 0xe000_ed18..SHCSR => nvic.read(address),
            CPUID => self.features.cpuid,
            ICSR => {
                let next = nvic.most_urgent().map_or(0, u32::from);
                let is_an_interrupt_pending = nvic
                    .pending
                    .iter()
                    .any(|pending| pending >= FIRST_INTERRUPT);
                bits_of(&PENDED_BY_ICSR, |own| nvic.pending.has(own))
                    | u32::from(is_an_interrupt_pending) << 22
                    | next << 12
                    | u32::from(is_mainline && nvic.active.iter().count() <= 1) << 11
                    | u32::from(exception)
            }
            VTOR => self.vector_table,
            AIRCR => 0xfa05_0000 | u32::from(nvic.grouping) << 8,
            SCR => self.sleep_control,
            CCR => self.configuration,
            SHCSR => {
                bits_of(&ENABLED_BY_SHCSR, |fault| nvic.enabled.has(fault))
                    | bits_of(&ACTIVE_IN_SHCSR, |own| nvic.active.has(own))
            }
            CFSR => self.fault_status,
            HFSR => self.hard_fault_status,
            MMFAR | BFAR => self.fault_address,
            CPACR => self.coprocessor_access,
            0xe000_ed90..0xe000_edbc => self.mpu.read(address),
            DHCSR => 0,
            FPCCR => self.fpu_control,
            FPDSCR => self.fpu_defaults,
            MVFR0 => match self.features.fpu {
                Fpu::None => 0,
                Fpu::Single => 0x1011_0021,
                Fpu::Double => 0x1011_0221,
            },
            _ => return None,
        })
    }

    /// Writes the bits of `mask`. False for a word that only keeps what is written.
    pub(crate) fn write(&mut self, address: u32, value: u32, mask: u32, now: u64) -> bool {
        self.advance(now);
        let (nvic, is_mainline) = (&mut self.nvic, self.features.is_mainline);
        let merged = |former: u32| former & !mask | value;
        match address {
            ITM_PORT_0 if is_mainline => self
                .traced_text
                .extend(&value.to_le_bytes()[..mask.count_ones() as usize / 8]),
            DWT_CONTROL => self
                .cycle_counter
                .change(now, |counter| counter.control = value),
            DWT_CYCLES => self
                .cycle_counter
                .change(now, |counter| counter.count = value),
            DEMCR => self.cycle_counter.change(now, |counter| {
                counter.debug_control = merged(counter.debug_control)
            }),
            0xe000_e010..0xe000_e020 => self.systick.write(address, value),
            0xe000_e100..0xe000_e4f0 | 0xe000_ed18..SHCSR => nvic.write(address, value, mask),
            ICSR => {
                for (exception, bit) in PENDED_BY_ICSR {
                    if value >> (bit - 1) & 3 != 0 {
                        nvic.pending.set(exception, value >> bit & 1 == 1);
                    }
                }
            }
            VTOR => self.vector_table = merged(self.vector_table) & !0x7f,
            AIRCR if value >> 16 == 0x05fa => {
                nvic.grouping = if is_mainline {
                    (value >> 8 & 7) as u8
                } else {
                    0
                };
                self.wants_reset = value & 4 != 0;
            }
            SCR => self.sleep_control = merged(self.sleep_control),
            CCR if is_mainline => self.configuration = merged(self.configuration),
            SHCSR if is_mainline => {
                for (fault, bit) in ENABLED_BY_SHCSR
                    .into_iter()
                    .filter(|(_, bit)| mask >> bit & 1 == 1)
                {
                    nvic.enabled.set(fault, value >> bit & 1 == 1);
                }
            }
            CFSR => self.fault_status &= !value,
            HFSR => self.hard_fault_status &= !value,
            CPACR if self.features.fpu != Fpu::None => {
                self.coprocessor_access = merged(self.coprocessor_access) & 0xf << 20
            }
            0xe000_ed90..0xe000_edbc => self.mpu.write(address, value, mask),
            STIR if value < Nvic::INTERRUPTS.into() => {
                nvic.pending.insert(FIRST_INTERRUPT + value as u16)
            }
            FPCCR => self.fpu_control = value & (MARKS_FPU_CONTEXT | STACKS_FPU_LAZILY),
            FPDSCR => self.fpu_defaults = value & 0x07c0_0000,
            _ => return false,
        }
        true
    }
}
