//! What a spec may set in a selector, under the names of libpfm, perf and cpustat.

use crate::event::dialect::Attribute;
use crate::event::dialect::Field::{self, Config, Extra, ExtraMask, Other, UnitMask};

const fn attribute(
    names: &'static [&'static str],
    bits: u8,
    field: Field,
    description: &'static str,
) -> Attribute {
    Attribute {
        names,
        bits,
        field,
        description,
    }
}

const EVENT: Attribute = attribute(&["event"], 8, Config(0), "The event number.");
const UMASK: Attribute = attribute(&["umask"], 8, UnitMask(8), "The unit mask as a number.");
const CMASK: Attribute = attribute(
    &["c", "cmask"],
    8,
    Config(24),
    "Count the cycles with at least this many events.",
);
const INVERT: Attribute = attribute(
    &["i", "inv"],
    1,
    Config(23),
    "Count the other cycles instead.",
);
const EDGE: Attribute = attribute(
    &["e", "edge"],
    1,
    Config(18),
    "Count only the first of each run of such cycles.",
);

#[rustfmt::skip]
pub(super) const INTEL: &[Attribute] = &[
    EVENT, UMASK, CMASK, INVERT, EDGE,
    attribute(&["t", "any", "anythr"], 1, Config(21), "Count for both threads of the core."),
    attribute(&["offcore_rsp"], 64, ExtraMask(0), "The offcore-response register as a number."),
    attribute(&["ldlat"], 16, Extra(0), "Count the sampled loads that take more cycles than this."),
    attribute(&["frontend"], 24, ExtraMask(0), "The front-end register as a number."),
    attribute(&["fe_thres"], 12, Extra(8), "The least length of a front-end bubble, in cycles."),
];

#[rustfmt::skip]
pub(super) const UNCORE: &[Attribute] = &[
    EVENT, UMASK, CMASK, INVERT, EDGE,
    attribute(&["o"], 1, Config(17), "Clear the queue's occupancy first."),
    attribute(&["match"], 64, Extra(0), "The address and opcode to match, as a number."),
];

#[rustfmt::skip]
pub(super) const AMD: &[Attribute] = &[
    Attribute { bits: 12, field: Other, ..EVENT },
    UMASK, CMASK, INVERT, EDGE,
    attribute(&["h", "host"], 1, Config(41), "Count in the host only."),
    attribute(&["g", "guest"], 1, Config(40), "Count in guests only."),
];
