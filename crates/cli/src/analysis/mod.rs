//! Figures that no counter gives: from a trace, or from the image itself.
//!
//! An analysis returns figures and changes no result. `output::results` puts them beside the counts.

pub(crate) mod audit;
pub(crate) mod calls;
pub(crate) mod ending;
pub(crate) mod findings;
pub(crate) mod layout;
pub(crate) mod leaks;
pub(crate) mod pmu_model;
pub(crate) mod profile;
pub(crate) mod simulate;
pub(crate) mod sizes;
pub(crate) mod timing;
pub(crate) mod tracing;

use barebench::pmu::{self, Reason};
use barebench_report::results::{FirstCall, Series, Status};
use barebench_trace::windows::Watched;
use barebench_trace::{ByCall, Surveyed};
use std::collections::HashMap;

/// A series that an analysis has worked out.
pub(crate) struct Figure {
    pub(crate) series: Series,
    pub(crate) placement: Placement,
    /// The index of the first costliest sample, if the samples differ and that sample's input is worth
    /// naming.
    pub(crate) costliest_sample: Option<u32>,
}

impl Figure {
    pub(crate) fn new(series: Series, placement: Placement) -> Self {
        Self {
            series,
            placement,
            costliest_sample: None,
        }
    }
}

/// What a tracer saw of one benchmark, or why it saw nothing.
pub(crate) type Sight = Result<Watched<Surveyed>, String>;

/// What the analyses found in a sight.
pub(crate) fn surveyed(sight: &Sight) -> Result<&Surveyed, &str> {
    let watched = sight.as_ref().map_err(String::as_str)?;
    watched
        .outcome
        .as_ref()
        .ok_or("the trace has none of its calls: do not strip the image's symbols")
}

/// The index of the first greatest reading, if the readings differ.
pub(crate) fn costliest_sample(readings: &[u64]) -> Option<u32> {
    let greatest = readings
        .iter()
        .max()
        .filter(|&greatest| Some(greatest) != readings.iter().min())?;
    readings
        .iter()
        .position(|reading| reading == greatest)
        .map(|place| place as u32)
}

/// Gives a series a reading for each window.
pub(crate) fn filled(series: Series, readings: ByCall<u64>) -> Series {
    Series {
        first: readings.first.map(|reading| FirstCall {
            reading,
            overhead: 0,
        }),
        overhead: readings.empty.into_iter().collect(),
        samples: readings.calls,
        ..series
    }
}

/// Marks a series as a lower bound, and adds a remark that says what it leaves out.
pub(crate) fn lower_bound(series: Series, remark: &str) -> Series {
    Series {
        lower_bound: true,
        ..doubtful(series, remark)
    }
}

/// Marks a series as approximate at best, and adds a remark that says why.
pub(crate) fn doubtful(series: Series, remark: &str) -> Series {
    Series {
        status: series.status.max(Status::Approximate),
        ..remarked(series, remark)
    }
}

/// Adds a sentence to the note of a series, if the series has a value.
pub(crate) fn remarked(series: Series, remark: &str) -> Series {
    if !series.status.has_value() {
        return series;
    }
    let reason = match series.reason.as_ref().zip(remark.split_at_checked(1)) {
        Some((earlier, (first, rest))) => format!("{earlier}. {}{rest}", first.to_uppercase()),
        None => remark.to_owned(),
    };
    Series {
        reason: Some(reason),
        ..series
    }
}

/// A series that has a reason in place of a number.
pub(crate) fn unsupported(event: &str, reason: impl Into<String>) -> Series {
    Series {
        status: Status::Unsupported,
        reason: Some(reason.into()),
        ..blank(event.to_owned(), None)
    }
}

/// When a figure is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Placement {
    Always,
    /// The figure is shown only where its event was asked for.
    IfAsked,
    /// The figure shows the counts to be wrong, so its status and reason replace those of every count.
    OverAllCounts,
    /// The figure's reason is added to the count of its event. If the figure is a lower bound, so is
    /// the count.
    AsRemark,
    /// The figure's status and reason replace those of every series that is only the emulator's clock.
    OverEmulatedTime,
    /// The figure is always shown, in place of what a counter gave.
    Instead,
}

/// What the analyses of one image found, by the index of each benchmark.
pub(crate) type Figures = HashMap<u32, Vec<Figure>>;

/// A series with no samples yet.
pub(crate) fn blank(event: String, reason: Option<Reason>) -> Series {
    Series {
        event,
        status: match reason.map_or(pmu::Status::Measured, Reason::status) {
            pmu::Status::Measured => Status::Measured,
            pmu::Status::Approximate => Status::Approximate,
            pmu::Status::Simulated => Status::Simulated,
            pmu::Status::Unsupported => Status::Unsupported,
            pmu::Status::Prohibited => Status::Prohibited,
            pmu::Status::Overflowed => Status::Overflowed,
        },
        reason: reason.map(|reason| reason.text().to_owned()),
        pass: 0,
        batch: 1,
        step: 1,
        samples: Vec::new(),
        overhead: Vec::new(),
        yardstick: Vec::new(),
        yardstick_adds: 0,
        disturbed: false,
        scale: 1.0,
        model: None,
        revision: 0,
        other_runs: Vec::new(),
        costliest: None,
        first: None,
        lower_bound: false,
        cut_short: None,
        totals: None,
    }
}
