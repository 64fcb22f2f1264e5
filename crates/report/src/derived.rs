//! Figures that follow from others: rates for a byte or an item, IPC and miss rates.

use crate::results::Status;
use crate::statistics::tidy;
use crate::summary::{Entry, Figure};

/// The events that do not grow with the input in a way that a rate would describe.
const SIZES: [&str; 6] = [
    "stack-bytes",
    "stack-depth",
    "code-bytes",
    "rodata-bytes",
    "static-bytes",
    "polls",
];

/// One event divided by another, in the same benchmark.
pub(crate) struct Ratio {
    pub name: String,
    pub value: f64,
    /// The ratio is a share, such as a miss rate, and is shown in percent.
    pub is_share: bool,
    /// The less trusted of its inputs' statuses.
    pub status: Status,
}

/// The figure for each of `count` bytes or items.
pub(crate) fn per(figure: &Figure, count: Option<u64>) -> Option<f64> {
    if figure.is_emulated_time() || figure.is("time") || SIZES.iter().any(|size| figure.is(size)) {
        return None;
    }
    let count = count.filter(|&count| count > 0)?;
    Some(tidy(figure.value.as_ref()?.median / count as f64))
}

/// The IPC or miss rate whose numerator is `above`, if its denominator was counted too.
pub(crate) fn ratio(entry: &Entry, above: &Figure) -> Option<Ratio> {
    let (name, below, is_share) = match above.event.strip_suffix("-misses") {
        Some(kind) => {
            let accesses = match kind {
                "branch" => "branches".into(),
                "cache" => "cache-references".into(),
                _ if kind.ends_with("prefetch") => format!("{kind}es"),
                _ => format!("{kind}s"),
            };
            (format!("{kind}-miss-rate"), entry.figure(&accesses)?, true)
        }
        None if above.is("instructions") => ("IPC".into(), entry.figure("cycles")?, false),
        None => return None,
    };
    let divisor = below
        .value
        .as_ref()
        .filter(|value| value.median > value.floor())?;
    let dividend = above.value.as_ref()?;
    // The cache model's misses include those of the call, so the call's accesses count too.
    let is_gross = is_share && above.status == Status::Simulated && dividend.overhead == 0.0;
    let divisor = divisor.median + if is_gross { divisor.overhead } else { 0.0 };
    (!below.is_time() || below.status != Status::Simulated).then(|| Ratio {
        name,
        value: tidy(dividend.median / divisor),
        is_share,
        status: above.status.max(below.status),
    })
}
