//! Why an x86 reading is not plainly measured. The Pentium 4's reasons start at 0x280.

use crate::event::x86::Unfit;
use crate::pmu::Reason;

reasons! {
    RESERVED_SELECTOR_BITS = 0x200, Unsupported,
        "the event sets a selector bit that this core reserves: drop the modifier, or pick an \
         event from `cargo barebench events`";
    NO_ANY_THREAD = 0x201, Unsupported,
        "this core cannot count for both of its threads: drop the any-thread modifier";
    FILTER_MISSING = 0x202, Unsupported,
        "the event counts nothing without a value for its offcore-response, load-latency or \
         front-end register: give one, or name the event with its unit masks";
    FILTER_INVALID = 0x203, Unsupported,
        "on this core the event has no second register that takes this value: pick an event \
         from `cargo barebench events`";
    HIDDEN_BY_HYPERVISOR = 0x204, Unsupported,
        "the event needs a register that a hypervisor may not offer, and touching it could \
         fault: run outside a virtual machine";
    NO_UNCORE = 0x205, Unsupported,
        "this package has no uncore counters of Nehalem's kind: pick a core event";
    PACKAGE_TAKEN = 0x206, Prohibited,
        "another core is using the counters that this package shares: drop its counters first";
    SAMPLED_LOADS = 0x207, Approximate,
        "the core times only a random sample of its loads: compare this count with others of its \
         kind, not with the number of loads";
    NO_PEBS = 0x208, Prohibited,
        "load latency needs PEBS, which firmware has switched off: turn it on, or pick another event";
    MAY_HAVE_WRAPPED = 0x209, Overflowed,
        "this PMU has no overflow flag, and the counter ran for long enough to wrap: measure less \
         than an hour at once";
    PRELOAD_TOO_WIDE = 0x20a, Unsupported,
        "the counter cannot be given this value; before Sandy Bridge, Intel's take 32 signed \
         bits: pick a period from 1 to 2^31 events";
    NO_PRELOAD = 0x20b, Unsupported,
        "a counter of the uncore, of load latency or of a merged pair cannot be armed: pick \
         another event";
    GUEST_ZERO = 0x20c, Approximate,
        "nothing was counted, and a hypervisor may take an event that it never counts: confirm \
         it outside the virtual machine";
    SMI = 0x20d, Prohibited,
        "firmware ran in the window, for a system-management interrupt, and this core counts its \
         work too: measure again";
}

impl From<Unfit> for Reason {
    fn from(unfit: Unfit) -> Self {
        match unfit {
            Unfit::NoMapping => Self::NO_MAPPING,
            Unfit::OtherFamily => Self::OTHER_FAMILY,
            Unfit::NotImplemented => Self::NOT_IMPLEMENTED,
            Unfit::NoCounter => Self::NO_SUCH_COUNTER,
            Unfit::NoFilter => Self::NO_FILTER,
            Unfit::ReservedBits => Self::RESERVED_SELECTOR_BITS,
            Unfit::NoAnyThread => Self::NO_ANY_THREAD,
            Unfit::FilterMissing => Self::FILTER_MISSING,
            Unfit::FilterInvalid => Self::FILTER_INVALID,
            Unfit::Hypervisor => Self::HIDDEN_BY_HYPERVISOR,
            Unfit::NoUncore => Self::NO_UNCORE,
        }
    }
}
