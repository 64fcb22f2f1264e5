//! How a figure differs from the one in a baseline.

use crate::results::{Setup, Status};
use crate::statistics::Value;
use crate::summary::Figure;
use crate::text;

/// Two runs of the same code on real hardware differ by about this share, however steady each is.
const RELATIVE_FLOOR: f64 = 0.01;

/// What a comparison found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Same,
    /// The difference is no more than noise explains.
    Noise,
    Better,
    Worse,
    /// The baseline has no number for it.
    Added,
    /// The baseline has a number, and this run has none of the same kind.
    Lost,
}

/// A figure beside its baseline.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Change {
    pub verdict: Verdict,
    /// The baseline's median and this run's, where both exist.
    pub medians: Option<(f64, f64)>,
    /// The most telling other statistic, where it is exact and has moved otherwise than the medians.
    other: Option<(Statistic, (f64, f64))>,
    /// The change fails the gate.
    pub regressed: bool,
    /// The greatest rise that noise allows, in percent. It is set only where the change does not fail the
    /// gate, but noise leaves room for a rise beyond the limit.
    pub unresolved: Option<f64>,
}

/// What an exact gate compares beside the median.
#[derive(Clone, Copy, Debug)]
enum Statistic {
    Greatest,
    Least,
    First,
    Mean,
}

impl Statistic {
    /// Every statistic, the most telling first.
    const ALL: [Self; 4] = [Self::Greatest, Self::Least, Self::First, Self::Mean];

    fn of(self, value: &Value) -> Option<f64> {
        match self {
            Self::Greatest => Some(value.max()),
            Self::Least => Some(value.min()),
            Self::First => value.first,
            Self::Mean => value.mean(),
        }
    }

    /// The statistic's name in a table, and its name in a sentence.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Greatest => ("max", "of its costliest call"),
            Self::Least => ("min", "of its cheapest call"),
            Self::First => ("first", "of its first call"),
            Self::Mean => ("mean", "of its mean call"),
        }
    }
}

impl Verdict {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Noise => "noise",
            Self::Better => "better",
            Self::Worse => "worse",
            Self::Added => "added",
            Self::Lost => "lost",
        }
    }
}

impl Change {
    /// Compares a figure with the baseline's. None if neither has a number. `limit` is the gate's, in
    /// percent.
    pub(crate) fn of(
        before: Option<&Figure>,
        now: &Figure,
        setup: &Setup,
        limit: Option<f64>,
    ) -> Option<Self> {
        let uncompared = |verdict| Self {
            verdict,
            medians: None,
            other: None,
            regressed: verdict == Verdict::Lost && limit.is_some(),
            unresolved: None,
        };
        let simulated =
            |figure: &Figure| (figure.status == Status::Simulated, figure.model.is_some());
        // A figure that has come to leave something out may have fallen for that reason alone.
        let is_as_whole = !now.lower_bound || before.is_some_and(|before| before.lower_bound);
        let alike = before.map(simulated) == Some(simulated(now)) && is_as_whole;
        let (old, new) = match (before.and_then(|before| before.value.as_ref()), &now.value) {
            (None, None) => return None,
            (None, Some(_)) => return Some(uncompared(Verdict::Added)),
            (Some(old), Some(new)) if alike => (old, new),
            (Some(_), _) => return Some(uncompared(Verdict::Lost)),
        };
        let has_ranges = [before?, now]
            .iter()
            .all(|figure| figure.has_exact_range(setup));
        let medians = (old.median, new.median);
        let pairs = Statistic::ALL
            .map(|statistic| Some((statistic, statistic.of(old).zip(statistic.of(new))?)));
        let moved = pairs
            .into_iter()
            .flatten()
            .filter(|&(_, pair)| has_ranges && pair != medians && pair.0 != pair.1);
        let rising = |percent| {
            moved
                .clone()
                .find(|&(_, (old, new))| above(old, new, percent))
        };
        let other = limit
            .and_then(rising)
            .or(rising(0.0))
            .or(moved.clone().next());
        let other_rose = |percent| rising(percent).is_some();
        let exact = has_ranges || (old.spread.is_none() && new.spread.is_none());
        let exceeds = |low: &Value, high: &Value, percent| {
            above(low.median, high.median, percent) && (exact || stands_out(low, high, percent))
        };
        let verdict = if exceeds(old, new, 0.0) || other_rose(0.0) {
            Verdict::Worse
        } else if exceeds(new, old, 0.0) || other.is_some() {
            Verdict::Better
        } else if exact {
            Verdict::Same
        } else {
            Verdict::Noise
        };
        let regressed = limit.is_some_and(|limit| {
            exceeds(old, new, limit) || other_rose(limit) || now.cut_short.is_some()
        });
        let least = old.bounds()[0];
        let most = new.bounds()[1];
        let may_exceed = |limit| !exact && !regressed && above(least, most, limit);
        Some(Self {
            verdict,
            medians: Some(medians),
            other,
            regressed,
            unresolved: limit
                .is_some_and(may_exceed)
                .then(|| percent((least, most)).unwrap_or(f64::INFINITY)),
        })
    }

    /// The change of the median, in percent. None if a median is missing, or has grown from 0.
    pub(crate) fn percent(&self) -> Option<f64> {
        percent(self.medians?)
    }

    /// The change in a few characters, for a table.
    /// `from` follows the change of the median, and says what the median was.
    pub(crate) fn brief(&self, from: &str) -> String {
        let Some(medians) = self.medians else {
            return self.verdict.name().into();
        };
        match (self.verdict, self.percent(), self.other) {
            (Verdict::Same, ..) => "=".into(),
            (Verdict::Noise, None, _) => format!("{}{from}", self.verdict.name()),
            (Verdict::Noise, Some(percent), _) => format!("({percent:+.1}%){from}"),
            (.., None) => growth(medians) + from,
            (.., Some(other)) if medians.0 == medians.1 => named_growth(other),
            (.., Some(other)) => format!("{}{from}, {}", growth(medians), named_growth(other)),
        }
    }

    /// The change for a table of builds: the ratio of the medians, with any other statistic that moved.
    /// Where there is no ratio to show, it is `brief`.
    pub(crate) fn as_ratio(&self) -> String {
        let ratio = self
            .medians
            .map(|(old, new)| new / old)
            .filter(|ratio| ratio.is_finite());
        match (self.verdict, ratio, self.other) {
            (Verdict::Noise, Some(ratio), _) => format!("({})", text::times(ratio)),
            (Verdict::Better | Verdict::Worse, Some(ratio), None) => text::times(ratio),
            (_, Some(ratio), Some(other)) => {
                format!("{}, {}", text::times(ratio), named_growth(other))
            }
            _ => self.brief(""),
        }
    }

    /// What rose by more than `limit`, if anything did.
    pub(crate) fn rise(&self, limit: f64) -> Option<String> {
        let medians = self.medians?;
        let other = self
            .other
            .map(|(statistic, pair)| (format!("{} rose", statistic.names().1), pair));
        let mut all = [("rose".to_owned(), medians)].into_iter().chain(other);
        let (what, pair) = all.find(|&(_, (old, new))| above(old, new, limit))?;
        let old = text::number(pair.0);
        let new = text::number(pair.1);
        let growth = growth(pair);
        Some(format!(
            "{what} from {old} to {new} ({growth}; the limit is {limit}%)"
        ))
    }
}

/// The change from `old` to `new`, in percent. None for growth from 0.
fn percent((old, new): (f64, f64)) -> Option<f64> {
    let percent = if old == new {
        0.0
    } else {
        (new - old) * 100.0 / old
    };
    percent.is_finite().then_some(percent)
}

fn growth(pair: (f64, f64)) -> String {
    percent(pair).map_or("was 0".into(), text::signed_percent)
}

fn named_growth((statistic, pair): (Statistic, (f64, f64))) -> String {
    format!("{} {}", statistic.names().0, growth(pair))
}

/// Whether `high` exceeds `low` by more than `percent`. The margin keeps a change of exactly the limit from
/// failing through binary rounding.
fn above(low: f64, high: f64, percent: f64) -> bool {
    (high - low) * 100.0 > low * percent * (1.0 + 1e-12)
}

/// The test for noisy figures: even the least rise that their bounds allow is too much.
fn stands_out(low: &Value, high: &Value, percent: f64) -> bool {
    let floor = (low.median * RELATIVE_FLOOR).max(low.floor().max(high.floor()));
    // Interference only adds time, and leaves the fastest readings alone. A real change moves those too.
    high.median - low.median > floor
        && above(low.bounds()[1], high.bounds()[0], percent)
        && above(low.quartiles()[0], high.quartiles()[0], percent)
}
