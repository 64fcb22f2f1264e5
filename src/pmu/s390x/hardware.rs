//! The real instructions.
//!
//! The drivers use one only after STFLE has shown its facility, and a privileged one only in the
//! supervisor state. Nothing outside this module can make a [`Hardware`].

use super::{Block, Gate, Machine};
use crate::pmu::Call;
use crate::pmu::call::Entry;
use bit_field::BitField;
use core::arch::{asm, naked_asm};
use core::mem::{MaybeUninit, offset_of};

const PSW_TRANSLATES: u64 = 1 << 58;
const PSW_PROBLEM_STATE: u64 = 1 << 48;
const CR0_MEASUREMENT_ALERTS: u64 = 1 << 5;

/// The running CPU.
#[derive(Clone, Copy)]
pub struct Hardware(pub(super) ());

/// Runs an instruction that stores a value of this type at its operand.
macro_rules! stored {
    ($type:ty, $($line:literal),+) => {{
        let mut value = MaybeUninit::<$type>::uninit();
        // SAFETY: the instruction fills `value`, and changes nothing else.
        unsafe {
            asm!($($line),+, in(reg_addr) value.as_mut_ptr(), options(nostack));
            value.assume_init()
        }
    }};
}

/// Runs an instruction, and gives its condition code.
macro_rules! condition {
    ($line:literal, $($operands:tt)*) => {{
        let mask: u32;
        asm!($line, "ipm {mask}", $($operands)*, mask = lateout(reg) mask, options(nostack));
        mask.get_bits(28..30) as u8
    }};
}

fn psw_mask() -> u64 {
    let (high, low): (u32, u32);
    // SAFETY: this only copies the PSW, which any program may do.
    unsafe { asm!("epsw {}, {}", out(reg) high, out(reg_addr) low, options(nomem, nostack)) };
    u64::from(high) << 32 | u64::from(low)
}

/// # Safety
/// Only the masks of external interruptions and low-address protection may change.
unsafe fn set_cr0(value: u64) {
    // SAFETY: by the caller's promise.
    unsafe { asm!("lctlg %c0, %c0, 0({})", in(reg_addr) &value, options(nostack)) };
}

fn cr0() -> u64 {
    stored!(u64, "stctg %c0, %c0, 0({})")
}

// SAFETY: every window makes the call that it is given.
unsafe impl Machine for Hardware {
    fn supervisor(self) -> bool {
        psw_mask() & PSW_PROBLEM_STATE == 0
    }

    fn stfle(self) -> [u8; 24] {
        let mut list = Block::default();
        // SAFETY: with 2 in r0, at most three doublewords are stored.
        unsafe {
            asm!("stfle 0({})", in(reg_addr) &mut list, inout("r0") 2u64 => _, options(nostack));
        }
        core::array::from_fn(|byte| list.0[byte])
    }

    fn stidp(self) -> u64 {
        stored!(u64, "stidp 0({})")
    }

    fn stap(self) -> u16 {
        stored!(u16, "stap 0({})")
    }

    #[inline(always)]
    fn stckf(self) -> u64 {
        stored!(u64, "bcr 14, %r0", "stckf 0({})", "bcr 14, %r0")
    }

    fn qctri(self) -> Block {
        stored!(Block, "qctri 0({})")
    }

    fn lcctl(self, controls: u64) -> u8 {
        // SAFETY: only the controls of the counter sets change.
        unsafe { condition!("lcctl 0({})", in(reg_addr) &controls) }
    }

    fn ecctr(self, counter: u16) -> (u64, u8) {
        let value;
        // SAFETY: only the named registers change.
        let code =
            unsafe { condition!("ecctr {}, {}", out(reg) value, in(reg) u64::from(counter)) };
        (value, code)
    }

    fn stcctm<const SET: u8>(self, values: &mut [u64]) -> u8 {
        // SAFETY: no more than `values` is stored. The assembler has no name for the instruction.
        unsafe {
            condition!(
                ".insn rsy, 0xeb0000000017, {}, %r{}, 0({})",
                in(reg) values.len(), const SET, in(reg_addr) values.as_mut_ptr()
            )
        }
    }

    fn qsi(self) -> Block {
        stored!(Block, "qsi 0({})")
    }

    unsafe fn lsctl(self, controls: &Block) -> u8 {
        // SAFETY: the caller answers for the memory.
        unsafe { condition!("lsctl 0({})", in(reg_addr) controls) }
    }

    fn lpp(self, parameter: u64) {
        // SAFETY: only the program parameter changes.
        unsafe { asm!("lpp 0({})", in(reg_addr) &parameter, options(nostack)) };
    }

    fn real_address(self, memory: *mut u8) -> u64 {
        let mut address = memory.expose_provenance() as u64;
        if psw_mask() & PSW_TRANSLATES != 0 {
            // SAFETY: only the named register changes.
            unsafe { asm!("lrag {0}, 0({0})", inout(reg_addr) address, options(nostack)) };
        }
        address
    }

    unsafe fn cdsg(self, place: *mut [u8; 16], old: [u8; 16], new: [u8; 16]) -> [u8; 16] {
        let (old, new) = (u128::from_be_bytes(old), u128::from_be_bytes(new));
        let (high, low): (u64, u64);
        // SAFETY: the caller answers for the place.
        unsafe {
            asm!(
                "cdsg %r2, %r4, 0({})",
                in(reg_addr) place,
                inout("r2") (old >> 64) as u64 => high, inout("r3") old as u64 => low,
                in("r4") (new >> 64) as u64, in("r5") new as u64,
                options(nostack),
            );
        }
        (u128::from(high) << 64 | u128::from(low)).to_be_bytes()
    }

    fn allow_alerts(self, allowed: bool) -> bool {
        super::cpu::without_interrupts(|| {
            let before = cr0();
            let alerts = if allowed { CR0_MEASUREMENT_ALERTS } else { 0 };
            // SAFETY: only a mask of external interruptions changes.
            unsafe { set_cr0(before & !CR0_MEASUREMENT_ALERTS | alerts) };
            before & CR0_MEASUREMENT_ALERTS != 0
        })
    }

    fn take_alerts(self) -> u32 {
        const EXTERNAL_SUBCLASSES: u64 = 1 << 33 | 0xffff;
        const LOW_ADDRESS_PROTECTION: u64 = 1 << 28;
        const MEASUREMENT_ALERT: u16 = 0x1407;
        super::cpu::without_interrupts(|| {
            let before = cr0();
            let others = EXTERNAL_SUBCLASSES | LOW_ADDRESS_PROTECTION;
            // SAFETY: interruptions are masked, and CR0 is put back before they no longer are.
            let cause = unsafe {
                set_cr0(before & !others | CR0_MEASUREMENT_ALERTS);
                let cause = admit_external_interruption(psw_mask());
                set_cr0(before);
                cause
            };
            match cause as u16 {
                MEASUREMENT_ALERT => (cause >> 32) as u32,
                _ => 0,
            }
        })
    }

    #[inline(always)]
    fn open(self, gate: &mut Gate) {
        // SAFETY: only the gate and the controls of the counter sets change.
        unsafe {
            asm!(
                "stckf {opened}({gate})", "lcctl {run}({gate})",
                gate = in(reg_addr) gate,
                opened = const offset_of!(Gate, opened), run = const offset_of!(Gate, run),
                options(nostack),
            );
        }
    }

    #[inline(always)]
    fn close(self, gate: &mut Gate) {
        // SAFETY: only the gate and the controls of the counter sets change.
        unsafe {
            asm!(
                "qctri {seen}({gate})", "lcctl {pause}({gate})", "stckf {closed}({gate})",
                gate = in(reg_addr) gate, seen = const offset_of!(Gate, seen),
                pause = const offset_of!(Gate, pause), closed = const offset_of!(Gate, closed),
                options(nostack),
            );
        }
    }

    fn count(self, gate: &mut Gate, call: Call<'_>) {
        // SAFETY: the window makes the call once and keeps the calling convention.
        unsafe { counting_window(call.slot, call.body, call.entry, gate) }
    }

    fn time(self, call: Call<'_>) -> u64 {
        // SAFETY: the window makes the call once and keeps the calling convention.
        unsafe { timing_window(call.slot, call.body, call.entry) }
    }
}

/// Lets one pending external interruption in, with a new PSW that leads back here. Gives its
/// parameter, CPU address and code, or 0. The low core is reached by real address, mapped or not.
///
/// # Safety
/// `mask` must be that of the running PSW, with external interruptions off.
#[unsafe(naked)]
unsafe extern "C" fn admit_external_interruption(mask: u64) -> u64 {
    naked_asm!(
        "lghi %r4, {new_psw}",
        "lghi %r5, {new_psw} + 8",
        "lurag %r0, %r4",
        "lurag %r1, %r5",
        "larl %r3, 2f",
        "sturg %r2, %r4",
        "sturg %r3, %r5",
        "lghi %r2, 0",
        // The old masks go to the slot that the caller keeps for r2.
        "stosm 16(%r15), 0x01",
        "stnsm 16(%r15), 0xfe",
        "j 3f",
        "2: lghi %r2, {cause}",
        "lurag %r2, %r2",
        "3: sturg %r0, %r4",
        "sturg %r1, %r5",
        "br %r14",
        new_psw = const 0x1b0,
        cause = const 0x80,
    )
}

#[unsafe(naked)]
unsafe extern "C" fn counting_window(slot: *mut u8, body: *mut u8, entry: Entry, gate: &mut Gate) {
    naked_asm!(
        "stmg %r13, %r15, 104(%r15)",
        "aghi %r15, -160",
        "lgr %r13, %r5",
        "stckf {opened}(%r13)",
        "lcctl {run}(%r13)",
        "basr %r14, %r4",
        "qctri {seen}(%r13)",
        "lcctl {pause}(%r13)",
        "stckf {closed}(%r13)",
        "lmg %r13, %r15, 160 + 104(%r15)",
        "br %r14",
        opened = const offset_of!(Gate, opened),
        run = const offset_of!(Gate, run),
        seen = const offset_of!(Gate, seen),
        pause = const offset_of!(Gate, pause),
        closed = const offset_of!(Gate, closed),
    )
}

/// Gives the ticks of the TOD clock around a call. STCKF waits for nothing, so a serialising branch stands
/// beside it.
#[unsafe(naked)]
unsafe extern "C" fn timing_window(slot: *mut u8, body: *mut u8, entry: Entry) -> u64 {
    naked_asm!(
        "stmg %r14, %r15, 112(%r15)",
        "aghi %r15, -176",
        "bcr 14, %r0",
        "stckf 160(%r15)",
        "bcr 14, %r0",
        "basr %r14, %r4",
        "bcr 14, %r0",
        "stckf 168(%r15)",
        "lg %r2, 168(%r15)",
        "slg %r2, 160(%r15)",
        "lmg %r14, %r15, 176 + 112(%r15)",
        "br %r14",
    )
}
