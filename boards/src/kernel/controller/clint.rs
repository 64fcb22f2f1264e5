//! QEMU's RISC-V `virt` machine: its CLINT in machine mode, and the firmware in supervisor mode. An
//! interrupt's number is its cause.

use barebench_runtime::traps::{Lack, SecondCore, cpu};
use core::arch::asm;

pub(crate) fn check() -> Result<(), Lack> {
    Ok(())
}

pub(crate) fn enable(number: u32) {
    assert!(number < usize::BITS, "a hart has no interrupt {number}");
    // The timer is due from reset, so it is enabled only as it is armed.
    if number != TIMER {
        set_enabled(number, true);
    }
}

#[inline]
pub(crate) fn claim_and_end(cause: usize) -> Option<u32> {
    match cause as u32 {
        SOFTWARE => set_software_interrupt(false),
        TIMER => set_enabled(TIMER, false),
        _ => {}
    }
    Some(cause as u32)
}

#[inline]
pub(crate) fn raise(number: u32) {
    if number == SOFTWARE {
        set_software_interrupt(true);
    }
}

#[inline]
fn set_enabled(number: u32, is_enabled: bool) {
    macro_rules! change {
        ($instruction:literal) => {
            // SAFETY: the vector is installed, and takes every interrupt.
            unsafe {
                asm!(
                    core::cfg_select! {
                        feature = "supervisor" => concat!($instruction, " sie, {}"),
                        _ => concat!($instruction, " mie, {}"),
                    },
                    in(reg) 1usize << number, options(nostack),
                )
            }
        };
    }
    if is_enabled { change!("csrs") } else { change!("csrc") }
}

core::cfg_select! {
    feature = "supervisor" => {
        pub(crate) const SOFTWARE: u32 = 1;
        pub(crate) const TIMER: u32 = 5;

        #[inline]
        fn set_software_interrupt(is_pending: bool) {
            // SAFETY: the vector is installed, and takes every interrupt.
            unsafe {
                if is_pending { asm!("csrsi sip, 2", options(nostack)) } else { asm!("csrci sip, 2", options(nostack)) }
            }
        }

        /// Calls the first function of one of the firmware's extensions, and says whether that went well.
        ///
        /// # Safety
        /// The call must be one that is safe to make.
        unsafe fn call_firmware(extension: usize, [first, second, third]: [usize; 3]) -> bool {
            let error: usize;
            // SAFETY: the caller vouches for the call.
            unsafe {
                asm!(
                    "ecall",
                    inout("a0") first => error, inout("a1") second => _, in("a2") third, in("a6") 0, in("a7") extension,
                    options(nostack),
                );
            }
            error == 0
        }

        pub(crate) fn arm_timer(ticks: u32) {
            const TIME: usize = 0x5449_4d45;
            let now: usize;
            // SAFETY: this reads the clock, and sets a timer that nothing else uses.
            unsafe {
                asm!("csrr {}, time", out(reg) now, options(nostack));
                call_firmware(TIME, [now + ticks as usize, 0, 0]);
            }
            set_enabled(TIMER, true);
        }

        pub(crate) fn start_second_core(plan: *const SecondCore) -> Result<(), Lack> {
            const HART_STATES: usize = 0x48_534d;
            let entry = (cpu::second_core as *const ()).addr();
            // SAFETY: the hart starts in code that is made for it. The firmware refuses the one that runs
            // this.
            let start = |hart| unsafe { call_firmware(HART_STATES, [hart, entry, plan.expose_provenance()]) };
            if (0..2).any(start) { Ok(()) } else { Err(super::ONE_CORE) }
        }
    }
    _ => {
        use barebench_runtime::kernel::Register;
        use core::sync::atomic::Ordering::SeqCst;

        pub(crate) const SOFTWARE: u32 = 3;
        pub(crate) const TIMER: u32 = 7;

        const fn clint(offset: usize) -> Register {
            // SAFETY: the offsets below are those of the registers that they name.
            unsafe { Register::at(0x200_0000 + offset) }
        }

        /// Each hart's software interrupt, then the two halves of the first hart's alarm and of the time.
        const PENDING: [Register; 2] = [clint(0), clint(4)];
        const ALARM: [Register; 2] = [clint(0x4000), clint(0x4004)];
        const TIME: [Register; 2] = [clint(0xbff8), clint(0xbffc)];

        #[inline]
        fn set_software_interrupt(is_pending: bool) {
            PENDING[0].write(is_pending.into());
        }

        pub(crate) fn arm_timer(ticks: u32) {
            // With the high half read first, a carry between the two can only make the alarm early.
            let due = (u64::from(TIME[1].read()) << 32 | u64::from(TIME[0].read())) + u64::from(ticks);
            ALARM[0].write(due as u32);
            ALARM[1].write((due >> 32) as u32);
            set_enabled(TIMER, true);
        }

        pub(crate) fn start_second_core(plan: *const SecondCore) -> Result<(), Lack> {
            let [argument, entry] = &cpu::FOR_A_PARKED_HART;
            argument.store(plan.expose_provenance(), SeqCst);
            entry.store((cpu::second_core as *const ()).addr(), SeqCst);
            PENDING[1].write(1);
            // The register of a hart that is not there reads 0.
            if PENDING[1].read() == 1 { Ok(()) } else { Err(super::ONE_CORE) }
        }
    }
}
