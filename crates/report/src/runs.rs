//! The figure of several runs. Its interval comes from the runs' medians, and so holds all that differs
//! from one run to the next.

use crate::results::Series;
use crate::statistics::{Net, Sorted, Spread, Value, tidy};

/// The fewest runs after which a figure can count as settled. Fewer can agree by chance, as runs in a row
/// share the same other load on the machine.
const FEWEST_TO_SETTLE: usize = 15;
/// The share of the median that the interval of a settled figure spans.
const SETTLED_WIDTH: f64 = 0.01;
/// The fewest runs that give an interval of 95%.
const FEWEST_QUIET: usize = 6;

/// The runs that make a figure, and whether something else was using the core in those.
fn chosen(series: &Series) -> (Vec<&Series>, bool) {
    let all = || [series].into_iter().chain(&series.other_runs);
    let quiet: Vec<_> = all().filter(|run| !run.disturbed).collect();
    if quiet.len() >= FEWEST_QUIET.min(all().count()) {
        (quiet, false)
    } else {
        (all().collect(), true)
    }
}

/// Where the median of another set of runs may lie. Runs in a row are not independent, as the machine stays
/// in one state for seconds. So more runs do not narrow this below the range that most of them lie in.
fn interval(medians: &Sorted) -> [f64; 2] {
    let [low, high] = medians.median_interval();
    [
        low.min(medians.quantile(0.1)),
        high.max(medians.quantile(0.9)),
    ]
}

pub(crate) fn have_settled(series: &Series) -> bool {
    let (runs, is_disturbed) = chosen(series);
    let nets: Vec<_> = runs.iter().copied().filter_map(Net::of).collect();
    let Some(medians) = Sorted::new(nets.iter().map(|net| net.median)) else {
        return true;
    };
    let [low, high] = medians.median_interval();
    !is_disturbed
        && nets.len() >= FEWEST_TO_SETTLE
        && high - low <= (low * SETTLED_WIDTH).max(nets[0].floor / 4.0)
}

/// The value of a series over all its runs. None if the readings give no number.
pub(crate) fn value(series: &Series) -> Option<Value> {
    if series.other_runs.is_empty() {
        return Value::of(series);
    }
    let (runs, disturbed) = chosen(series);
    let values: Vec<_> = runs.iter().copied().filter_map(Value::of).collect();
    let nets: Vec<_> = runs.iter().copied().filter_map(Net::of).collect();
    let middle =
        |part: fn(&Net) -> f64| Sorted::new(nets.iter().map(part)).map(|all| all.quantile(0.5));
    let medians = Sorted::new(nets.iter().map(|net| net.median))?;
    let calls = Sorted::new(nets.iter().flat_map(|net| net.calls.values()).copied())?;
    let median = medians.quantile(0.5);
    let is_alike = |value: &Value| value.spread.is_none() && value.median == values[0].median;
    let spread = Spread {
        interval: interval(&medians).map(tidy),
        disturbed,
        ..Spread::of(
            &calls,
            median,
            middle(|net| net.step)?,
            middle(|net| net.floor)?,
        )
    };
    Some(Value {
        median: tidy(median),
        samples: calls.values().len(),
        runs: Some(values.len()),
        spread: (!values.iter().all(is_alike)).then_some(spread),
        first: values
            .iter()
            .filter_map(|value| value.first)
            .reduce(f64::max),
        ..values[0].clone()
    })
}
