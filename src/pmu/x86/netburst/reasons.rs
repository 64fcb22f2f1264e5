//! Why a Pentium 4 reading is not plainly measured.

use crate::event::netburst::Invalid;
use crate::pmu::Reason;

reasons! {
    INVALID_NETBURST_EVENT = 0x280, Unsupported,
        "the event's mask, tag or threshold means nothing to a Pentium 4: \
         `cargo barebench encode` says what is wrong with it";
    NO_SIBLING = 0x281, Unsupported,
        "this CPU has no Hyper-Threading: drop the attributes for threads";
    SIBLING_IS_COUNTING = 0x282, Prohibited,
        "the core's other thread is using the counters, which the two share: drop its counters \
         first";
    BOTH_THREADS = 0x283, Approximate,
        "this event adds up both threads of the core: halt the other one, or turn \
         Hyper-Threading off";
    NOTHING_TAGGED = 0x284, Unsupported,
        "the event counts tagged micro-operations and nothing tags any: name a metric, as in \
         replay_event:L1_LD_MISS, front_end_event:TAGLOADS or execution_event:x87_FP_uop";
    ONLY_TAGS = 0x285, Unsupported,
        "uops_type only tags and never counts: read front_end_event";
    UNVERIFIED_EVENT = 0x286, Unsupported,
        "published tables disagree on how this bus event is wired, so its 0 may mean nothing: \
         count FSB_data_activity or IOQ_allocation";
}

impl From<Invalid> for Reason {
    fn from(invalid: Invalid) -> Self {
        match invalid {
            Invalid::NoLevel => Self::NO_FILTER,
            Invalid::NotOnThisModel => Self::NOT_IMPLEMENTED,
            Invalid::NoSibling => Self::NO_SIBLING,
            _ => Self::INVALID_NETBURST_EVENT,
        }
    }
}
