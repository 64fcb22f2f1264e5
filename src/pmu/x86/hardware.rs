//! The real instructions.

use super::{Registers, Switch};
use crate::pmu::Call;
use core::arch::{asm, naked_asm};
use core::marker::PhantomData;
use core::mem::offset_of;
use x86_64::registers::model_specific::Msr;

/// The registers of the core that runs the code.
#[derive(Clone, Copy, Debug)]
pub struct Hardware(PhantomData<*mut ()>);

impl Hardware {
    /// # Safety
    /// The code must run in ring 0 and stay on one core. WRMSR can change how memory works, so
    /// the value may only be given to a driver, or used on the PMU's registers.
    pub const unsafe fn new() -> Self {
        Self(PhantomData)
    }
}

// SAFETY: every window makes the call that it is given.
unsafe impl Registers for Hardware {
    fn cpuid(self, leaf: u32, subleaf: u32) -> [u32; 4] {
        let result = core::arch::x86_64::__cpuid_count(leaf, subleaf);
        [result.eax, result.ebx, result.ecx, result.edx]
    }

    #[inline(always)]
    fn rdmsr(self, msr: u32) -> u64 {
        // SAFETY: `new` was promised ring 0 and the PMU's registers.
        unsafe { Msr::new(msr).read() }
    }

    #[inline(always)]
    fn wrmsr(self, msr: u32, value: u64) {
        // SAFETY: `new` was promised ring 0 and the PMU's registers.
        unsafe { Msr::new(msr).write(value) }
    }

    #[inline(always)]
    fn rdpmc(self, index: u32) -> u64 {
        let (low, high): (u32, u32);
        // SAFETY: only the named registers change.
        unsafe {
            asm!(
                "rdpmc", in("ecx") index, out("eax") low, out("edx") high,
                options(nostack, preserves_flags),
            );
        }
        u64::from(high) << 32 | u64::from(low)
    }

    fn rdtsc(self) -> u64 {
        // SAFETY: every x86-64 core has RDTSC.
        unsafe { core::arch::x86_64::_rdtsc() }
    }

    fn call(self, switches: &mut [Switch], call: Call<'_>) {
        let Some(last) = switches.len().checked_sub(1) else {
            return call.run();
        };
        let first = switches.as_mut_ptr();
        // SAFETY: both pointers are into `switches`, and the window makes the call once.
        unsafe { window(call.slot, call.body, first, first.add(last), call.entry) }
    }
}

/// The assembly of a window. The last switch stands outside the loops, so that its window holds no branch but
/// the call.
///
/// WRMSR serialises. RDMSR does not, so an LFENCE keeps it from overlapping the body, which would
/// hide some of its cost from every window but the empty one.
macro_rules! window {
    ($slot:literal, $body:literal) => {
        naked_asm!(
            "push rbx", "push r12", "push rbp", "sub rsp, 32",
            "mov r12, rdx", "mov rbx, rdx", "mov rbp, rcx",
            "2:",
            "mov ecx, [rbx + {msr}]", "mov eax, [rbx + {on}]", "mov edx, [rbx + {on} + 4]",
            "cmp rbx, rbp", "je 3f",
            "wrmsr", "add rbx, {size}", "jmp 2b",
            "3:",
            "wrmsr", $slot, $body,
            "call r8",
            "4:",
            "lfence", "mov ecx, [rbx + {msr}]", "rdmsr", "mov esi, eax", "mov edi, edx",
            "mov eax, [rbx + {off}]", "mov edx, [rbx + {off} + 4]",
            "wrmsr",
            "mov [rbx + {seen}], esi", "mov [rbx + {seen} + 4], edi",
            "cmp rbx, r12", "lea rbx, [rbx - {size}]", "jne 4b",
            "add rsp, 32", "pop rbp", "pop r12", "pop rbx", "ret",
            msr = const offset_of!(Switch, msr), on = const offset_of!(Switch, on),
            off = const offset_of!(Switch, off), seen = const offset_of!(Switch, seen),
            size = const size_of::<Switch>(),
        )
    };
}

#[unsafe(naked)]
unsafe extern "sysv64" fn window(
    slot: *mut u8,
    body: *mut u8,
    first: *mut Switch,
    last: *mut Switch,
    entry: crate::pmu::call::Entry,
) {
    core::cfg_select! {
        any(windows, target_os = "uefi") => { window!("mov rcx, rdi", "mov rdx, rsi") }
        _ => { window!("", "") }
    }
}
