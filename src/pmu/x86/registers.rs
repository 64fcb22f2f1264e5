//! The instructions that the x86 drivers use, so that a model can stand in for them.

use crate::pmu::Call;

/// A register that turns counters on and off.
///
/// A window writes `on` to each switch in order. To close, it goes through them backwards, reads
/// each into `seen` and writes `off`. So the last switch has the narrowest window, and `seen`
/// shows whether anything else stopped the counters meanwhile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Switch {
    /// The register's address.
    pub msr: u32,
    /// The value that starts the counters.
    pub on: u64,
    /// The value that stops the counters.
    pub off: u64,
    /// What the register held at the end of the window.
    pub seen: u64,
}

/// One core's CPUID, model-specific registers and counters.
///
/// An access that the core does not allow faults, so a driver asks CPUID first.
///
/// # Safety
/// Each method that is given a `Call` must make it, once, unless it panics: its result is then read.
pub unsafe trait Registers: Copy {
    /// EAX, EBX, ECX and EDX. A leaf past the highest gives junk.
    fn cpuid(self, leaf: u32, subleaf: u32) -> [u32; 4];

    /// RDMSR.
    fn rdmsr(self, msr: u32) -> u64;

    /// WRMSR. For the PMU's registers it serialises, on Intel and AMD alike.
    fn wrmsr(self, msr: u32, value: u64);

    /// RDPMC.
    fn rdpmc(self, index: u32) -> u64;

    /// RDTSC, unfenced.
    fn rdtsc(self) -> u64;

    /// Opens a window.
    #[inline(always)]
    fn open(self, switches: &[Switch]) {
        for switch in switches {
            self.wrmsr(switch.msr, switch.on);
        }
    }

    /// Closes a window.
    #[inline(always)]
    fn close(self, switches: &mut [Switch]) {
        for switch in switches.iter_mut().rev() {
            switch.seen = self.rdmsr(switch.msr);
            self.wrmsr(switch.msr, switch.off);
        }
    }

    /// Opens a window, makes the call and closes it.
    fn call(self, switches: &mut [Switch], call: Call<'_>) {
        self.open(switches);
        call.run();
        self.close(switches);
    }
}
