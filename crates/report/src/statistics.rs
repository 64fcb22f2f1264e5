//! Statistics of one series. They rest on ranks, because interrupts and neighbours give readings
//! a long upper tail that would drag a mean along.

use crate::results::Series;
use serde::{Deserialize, Serialize};

const HISTOGRAM_BINS: usize = 24;
const MOST_OUTLIERS_KEPT: usize = 24;
/// How many yardstick windows on either side of a sample give the clock speed at its time.
const YARDSTICK_REACH: usize = 16;

/// The cost of one call, net of overhead.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Value {
    pub median: f64,
    /// What was subtracted from each call.
    pub overhead: f64,
    pub samples: usize,
    /// How many processes or boots the samples are from, if more than one was tried.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runs: Option<usize>,
    pub batch: u32,
    /// How the readings are distributed. None if every reading was the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spread: Option<Spread>,
    /// The first call, which is in no other figure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first: Option<f64>,
    /// `median` holds the mean, as only the sum of the calls is known.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_mean: bool,
}

/// How readings that differ are distributed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Spread {
    pub min: f64,
    pub max: f64,
    /// The mean of the readings. Older baselines lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mean: Option<f64>,
    pub quartiles: [f64; 2],
    /// The 95% confidence interval of the median.
    pub interval: [f64; 2],
    /// The least difference that the counter and its overhead let one see.
    pub floor: f64,
    /// Readings beyond Tukey's fences.
    pub outliers: usize,
    /// Equal bins from `min` to `histogram_end`, which leaves out the high outliers.
    pub histogram: Vec<u32>,
    pub histogram_end: f64,
    /// The distinct readings above `histogram_end`, rising. Where there are many, an evenly spaced choice
    /// is kept.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub high_outliers: Vec<f64>,
    /// Something else was using the core.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub disturbed: bool,
}

/// The calls of one run, net of overhead.
pub(crate) struct Net {
    pub calls: Sorted,
    pub median: f64,
    /// What one step of the counter is worth.
    pub step: f64,
    /// The least difference that the counter and its overhead let one see.
    pub floor: f64,
    /// The overhead that was subtracted from each reading.
    overhead: f64,
    rate: f64,
    is_exact: bool,
}

impl Net {
    /// Subtracts the overhead from a run's readings and scales them to one call. None if they give no
    /// number.
    pub(crate) fn of(series: &Series) -> Option<Self> {
        let step = f64::from(series.step.max(1));
        let empty = Sorted::readings(&series.overhead);
        let is_timer = step > 1.0 || !series.yardstick.is_empty();
        let blur = if is_timer { step } else { 0.0 };
        let overhead = empty.as_ref().map_or(0.0, |empty| empty.centre(blur));
        let jitter = empty.as_ref().map_or(0.0, Sorted::interquartile_range);

        let mut rates = rates(series, step)?;
        let per_call = series.scale / f64::from(series.batch.max(1));
        for rate in &mut rates {
            *rate *= per_call;
        }
        let windows = series.samples.iter().zip(&rates);
        let calls = Sorted::new(windows.map(|(&read, rate)| (read as f64 - overhead) * rate))?;
        let rate = Sorted::new(rates)?.quantile(0.5);
        Some(Self {
            median: calls.centre(blur * rate),
            calls,
            step: step * rate,
            floor: step.max(jitter) * rate,
            overhead,
            rate,
            is_exact: !is_timer && jitter == 0.0,
        })
    }
}

impl Value {
    /// The value of a single run. None if the readings give no number.
    pub(crate) fn of(series: &Series) -> Option<Self> {
        let net = Net::of(series)?;
        let batch = series.batch.max(1);
        let spread = (!net.is_exact || net.calls.min() != net.calls.max()).then(|| Spread {
            disturbed: series.disturbed,
            ..Spread::of(&net.calls, net.median, net.step, net.floor)
        });
        let first = series.first.map(|first| {
            let overhead = if batch == 1 {
                net.overhead
            } else {
                first.overhead as f64
            };
            tidy((first.reading as f64 - overhead) * net.rate * f64::from(batch))
        });
        let mean = series
            .totals
            .map(|totals| tidy(totals.total as f64 / totals.calls.max(1) as f64 * net.rate));
        let spread = spread.map(|spread| Spread {
            mean: mean.or(spread.mean),
            ..spread
        });
        Some(Self {
            first,
            is_mean: mean.is_some(),
            median: mean.unwrap_or_else(|| tidy(net.median)),
            overhead: tidy(net.overhead * net.rate),
            samples: series
                .totals
                .map_or(series.samples.len(), |totals| totals.calls as usize),
            runs: None,
            batch,
            spread,
        })
    }

    pub(crate) fn min(&self) -> f64 {
        self.spread
            .as_ref()
            .map_or(self.median, |spread| spread.min)
    }

    pub(crate) fn max(&self) -> f64 {
        self.spread
            .as_ref()
            .map_or(self.median, |spread| spread.max)
    }

    pub(crate) fn mean(&self) -> Option<f64> {
        self.spread
            .as_ref()
            .map_or(Some(self.median), |spread| spread.mean)
    }

    /// The first call, if it cost more than any other.
    pub(crate) fn costlier_first(&self) -> Option<f64> {
        self.first.filter(|&first| first > self.max())
    }

    /// The most that any call cost.
    pub(crate) fn greatest(&self) -> f64 {
        self.costlier_first().unwrap_or(self.max())
    }

    pub(crate) fn quartiles(&self) -> [f64; 2] {
        (self.spread.as_ref()).map_or([self.median; 2], |spread| spread.quartiles)
    }

    pub(crate) fn interval(&self) -> [f64; 2] {
        (self.spread.as_ref()).map_or([self.median; 2], |spread| spread.interval)
    }

    /// The bounds within which the median would lie on a quiet core. Other load on the core can double a
    /// figure.
    pub(crate) fn bounds(&self) -> [f64; 2] {
        let [low, high] = self.interval();
        [if self.is_disturbed() { low / 2.0 } else { low }, high]
    }

    pub(crate) fn floor(&self) -> f64 {
        self.spread.as_ref().map_or(0.0, |spread| spread.floor)
    }

    pub(crate) fn outliers(&self) -> usize {
        self.spread.as_ref().map_or(0, |spread| spread.outliers)
    }

    /// Whether the counter shows a difference of one.
    pub(crate) fn is_exact(&self) -> bool {
        self.batch == 1 && self.floor() <= 1.0
    }

    pub(crate) fn is_disturbed(&self) -> bool {
        self.spread.as_ref().is_some_and(|spread| spread.disturbed)
    }

    /// Half the range that holds the middle half of the readings.
    pub(crate) fn deviation(&self) -> f64 {
        let [lower, upper] = self.quartiles();
        tidy((upper - lower) / 2.0)
    }
}

impl Spread {
    pub(crate) fn of(net: &Sorted, median: f64, step: f64, floor: f64) -> Self {
        let quartiles = [net.quantile(0.25), net.quantile(0.75)];
        let reach = 1.5 * net.interquartile_range().max(step);
        let fences = quartiles[0] - reach..=quartiles[1] + reach;
        let start = net.min().max(0.0);
        let end = net.max().min(*fences.end());
        let mut histogram = vec![0; HISTOGRAM_BINS];
        for value in net.0.iter().take_while(|&&value| value <= end) {
            // The cast takes negative values, and the NaN of an empty range, to bin 0.
            let bin = ((value - start) / (end - start) * HISTOGRAM_BINS as f64) as usize;
            histogram[bin.min(HISTOGRAM_BINS - 1)] += 1;
        }
        let above = net.0.iter().filter(|&&value| value > end);
        let mut high_outliers: Vec<_> = above.map(|&value| tidy(value)).collect();
        high_outliers.dedup();
        // Counting from the top keeps the greatest.
        let stride = high_outliers.len().div_ceil(MOST_OUTLIERS_KEPT).max(1);
        let high_outliers = high_outliers
            .into_iter()
            .rev()
            .step_by(stride)
            .rev()
            .collect();
        // A median refined below the timer's step can lie outside the ranks around it.
        let around = |[low, high]: [f64; 2]| [low.min(median), high.max(median)].map(tidy);
        Self {
            min: tidy(net.min()),
            max: tidy(net.max()),
            mean: Some(tidy(net.0.iter().sum::<f64>() / net.0.len() as f64)),
            quartiles: around(quartiles),
            interval: around(net.median_interval()),
            floor: tidy(floor),
            outliers: net.0.iter().filter(|value| !fences.contains(value)).count(),
            histogram,
            histogram_end: tidy(end),
            high_outliers,
            disturbed: false,
        }
    }
}

/// What one unit of each reading is worth: 1, or the cycles in a tick at that moment.
fn rates(series: &Series, step: f64) -> Option<Vec<f64>> {
    let samples = series.samples.len();
    let chains = series.yardstick.len();
    if chains == 0 {
        return Some(vec![1.0; samples]);
    }
    let rate = |sample: usize| {
        let middle = sample * chains / samples;
        let near = middle.saturating_sub(YARDSTICK_REACH)..chains.min(middle + YARDSTICK_REACH + 1);
        let chains = Sorted::readings(&series.yardstick[near])?;
        // Other load on the core can only slow the chain, so on a busy core its best time tells the clock
        // speed.
        let ticks = if series.disturbed {
            chains.min()
        } else {
            chains.centre(step)
        };
        (ticks >= step && series.yardstick_adds > 0)
            .then(|| f64::from(series.yardstick_adds) / ticks)
    };
    (0..samples).map(rate).collect()
}

/// Drops digits that mean nothing, and the sign of a body that ran faster than the empty one.
pub(crate) fn tidy(value: f64) -> f64 {
    if value <= 0.0 {
        return 0.0;
    }
    if value.fract() == 0.0 {
        return value;
    }
    let scale = 10f64.powi((4 - value.log10().floor() as i32).max(2));
    (value * scale).round() / scale
}

/// At least one value, in ascending order.
pub(crate) struct Sorted(Vec<f64>);

impl Sorted {
    pub(crate) fn new(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut values: Vec<_> = values.into_iter().collect();
        values.sort_unstable_by(f64::total_cmp);
        (!values.is_empty()).then_some(Self(values))
    }

    pub(crate) fn values(&self) -> &[f64] {
        &self.0
    }

    fn readings(readings: &[u64]) -> Option<Self> {
        Self::new(readings.iter().map(|&reading| reading as f64))
    }

    fn min(&self) -> f64 {
        self.0[0]
    }

    fn max(&self) -> f64 {
        self.0[self.0.len() - 1]
    }

    pub(crate) fn quantile(&self, fraction: f64) -> f64 {
        let rank = fraction * (self.0.len() - 1) as f64;
        let below = self.0[rank as usize];
        let above = self.0[rank.ceil() as usize];
        below + (above - below) * rank.fract()
    }

    fn interquartile_range(&self) -> f64 {
        self.quantile(0.75) - self.quantile(0.25)
    }

    /// The median, refined below a timer's step. Windows start at any phase of the step, so a
    /// cost between two steps reads as either, in proportion: their mean recovers it.
    fn centre(&self, step: f64) -> f64 {
        let median = self.quantile(0.5);
        let start = self.0.partition_point(|&value| value < median - 1.5 * step);
        let end = self
            .0
            .partition_point(|&value| value <= median + 1.5 * step);
        if step == 0.0 || start == end {
            return median;
        }
        self.0[start..end].iter().sum::<f64>() / (end - start) as f64
    }

    /// The ranks that hold the true median between them 95 times in 100, whatever the distribution.
    pub(crate) fn median_interval(&self) -> [f64; 2] {
        let count = self.0.len() as f64;
        let outside = (((count + 1.0 - 1.96 * count.sqrt()) / 2.0) as usize).saturating_sub(1);
        [self.0[outside], self.0[self.0.len() - 1 - outside]]
    }
}
