//! What can keep an Arm PMU from counting.

reasons! {
    ARM_NO_PMU = 0x100, Unsupported,
        "the ID registers show no PMU: have the hypervisor expose it (pmu=on in QEMU), or bring \
         a `Timer` of your own";
    ARM_USER_MODE = 0x101, Prohibited,
        "User mode cannot set the PMU up: take it in a privileged mode, and let User mode in \
         with `Control::allow_user_mode`";
    ARM_NO_EVENT_COUNTERS = 0x102, Unsupported,
        "this core offers no event counters (PMCR.N is 0): count cycles, or have the hypervisor \
         raise HPMN";
    ARM_SECURE_STATE = 0x103, Prohibited,
        "Secure state prohibits counting events: run in Non-secure state, have EL3 set SPME in \
         MDCR_EL3 or SDCR, or on ARMv7 assert the SPNIDEN signal";
    ARM_SECURE_CYCLES = 0x104, Prohibited,
        "events count but cycles do not: have EL3 clear MDCR_EL3.SCCD, or count CPU_CYCLES on \
         an event counter";
    ARM_NO_EVENT_AT_EL3 = 0x105, Prohibited,
        "events do not count at EL3 although MDCR_EL3.SPME is set: run at EL2 or EL1";
    ARM_NO_DIVIDER = 0x106, Unsupported,
        "a core with no AArch32 state has no cycle divider: use its 64-bit cycle counter as it is";
    ARM_NO_INTERRUPT = 0x107, Unsupported,
        "the PMU's interrupt did not reach the sampler: route it to this core, unmask IRQs and \
         call `on_interrupt` from the handler; of the boards, only the virt ones do";
}
