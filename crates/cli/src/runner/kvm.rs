//! What to do when KVM, or its PMU, is not to be had.

use std::ops::RangeInclusive;

pub(super) const NO_PMU: &str = "KVM gives this guest no PMU, so only a timer counts. On a PC, see that \
    /sys/module/kvm/parameters/enable_pmu is Y. On a hybrid Intel CPU KVM offers none: boot the board \
    x86_64-pc from a USB stick. Inside a virtual machine, ask for one that passes its PMU on";

pub(super) const EMULATED: &str = "this machine's KVM emulates privileged code, and does not run it on the core, so \
    its figures would mean nothing. Use a machine that is not virtual, or the board `host`";

/// The ticks of the time-stamp counter in one cycle. That counter runs at 0.8 to 4.5 GHz, and a core at 0.4 to 6.5.
const TICKS_A_CYCLE: RangeInclusive<f64> = 0.8 / 6.5..=4.5 / 0.4;

/// Why the figures mean nothing, if a chain of dependent adds, of one cycle each, took this many ticks for each.
pub(super) fn objection_to_clock(ticks_an_add: f64) -> Option<String> {
    (!TICKS_A_CYCLE.contains(&ticks_an_add)).then(|| {
        format!(
            "under this machine's KVM an addition takes {ticks_an_add:.2} ticks of the time-stamp counter, which implies a \
             clock that no core has. Use a machine that is not virtual, or the board `host`"
        )
    })
}

/// Words of QEMU's, and the remedy for each.
const REMEDIES: [(&str, &str); 4] = [
    (
        "Permission denied",
        "KVM is forbidden to this user: run `sudo usermod -aG kvm $USER`, and log in again",
    ),
    (
        "No such",
        "KVM is absent: turn virtualisation on in the firmware's settings and load the module \
         kvm_intel or kvm_amd. Inside a virtual machine or a container, pass /dev/kvm on to it",
    ),
    (
        "invalid accelerator",
        "this QEMU has no KVM, which needs Linux and a board of this machine's own architecture",
    ),
    (
        "pmu",
        "KVM has no PMU here: use a kernel with CONFIG_HW_PERF_EVENTS, on a machine that is not virtual",
    ),
];

/// The remedy for one of QEMU's complaints, if that is about KVM.
pub(super) fn remedy(complaint: &str) -> Option<&'static str> {
    let found = REMEDIES.iter().find(|(words, _)| complaint.contains(words));
    found
        .filter(|_| complaint.to_lowercase().contains("kvm"))
        .map(|(_, remedy)| *remedy)
}

#[test]
fn a_clock_that_no_core_has_is_refused() {
    // The rate of the time-stamp counter and that of the core, in GHz.
    for (counter, core) in [(2.45, 3.25), (3.6, 0.8), (1.5, 5.5)] {
        assert_eq!(objection_to_clock(counter / core), None);
    }
    for (counter, core) in [(2.45, 0.05), (2.45, 40.0)] {
        assert!(objection_to_clock(counter / core).is_some());
    }
}
