//! The gate's limits, as typed after `--fail-above`.

use crate::Ceiling;
use crate::summary::{Entry, Figure};

/// From this value up, a limit written with no `%` was more likely meant as a count.
const DOUBTFUL_PERCENT: f64 = 50.0;

/// By how many percent each event may grow, and what no call may exceed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Limits {
    general: Option<f64>,
    by_event: Vec<(String, f64)>,
    ceilings: Vec<Ceiling>,
    /// The limits that may have been meant as absolute.
    pub(crate) doubtful: Vec<String>,
}

/// Why a limit was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LimitError {
    /// A limit on growth is not a percentage.
    #[error(
        "{0:?} is not a limit: write a percentage of 0 or more, as in `2.5` or `cycles=5`. For an absolute figure use --limit"
    )]
    Malformed(String),
    /// An absolute limit is not an event with a figure in that event's unit.
    #[error("{limit:?} is not a limit: {remedy}")]
    Ceiling {
        /// What was written.
        limit: String,
        /// What to write.
        remedy: &'static str,
    },
    /// A comma stands between two digits.
    #[error(
        "{0:?} has a comma inside a number: write decimals with a point, and thousands with nothing between them"
    )]
    Comma(String),
    /// Two limits apply to the same events.
    #[error("there are two limits for {0}: give one")]
    Repeated(String),
}

impl Limits {
    /// Reads arguments that each hold `PERCENT` or `EVENT=PERCENT`, or several between commas.
    pub fn parse(arguments: &[impl AsRef<str>]) -> Result<Self, LimitError> {
        let mut limits = Self::default();
        for argument in arguments {
            for limit in items(argument.as_ref())? {
                limits.add(limit)?;
            }
        }
        Ok(limits)
    }

    fn add(&mut self, limit: &str) -> Result<(), LimitError> {
        let (event, number) = match limit.rsplit_once('=') {
            Some((event, number)) => (Some(event.trim()), number),
            None => (None, limit),
        };
        let has_sign = number.contains('%');
        let number = number.trim().trim_end_matches('%').trim_end();
        let percent = (number.parse::<f64>().ok())
            .filter(|percent| percent.is_finite() && *percent >= 0.0 && event != Some(""))
            .ok_or_else(|| LimitError::Malformed(limit.trim().into()))?;
        match event {
            None if self.general.is_none() => self.general = Some(percent),
            Some(event) if !self.events().any(|known| known.eq_ignore_ascii_case(event)) => {
                self.by_event.push((event.into(), percent));
                if !has_sign && percent >= DOUBTFUL_PERCENT {
                    self.doubtful.push(format!("{event}={number}"));
                }
            }
            _ => return Err(LimitError::Repeated(event.unwrap_or("all events").into())),
        }
        Ok(())
    }

    /// Adds absolute limits, which hold for every benchmark.
    pub fn with_ceilings(self, ceilings: Vec<Ceiling>) -> Self {
        Self { ceilings, ..self }
    }

    /// The absolute limits for all benchmarks, then the benchmark's own. A benchmark that failed has none.
    pub(crate) fn ceilings<'a>(&'a self, entry: &'a Entry) -> impl Iterator<Item = &'a Ceiling> {
        (self.ceilings.iter().chain(&entry.ceilings)).filter(|_| entry.failure.is_none())
    }

    /// Whether there is no limit on growth.
    pub fn is_empty(&self) -> bool {
        self.general.is_none() && self.by_event.is_empty()
    }

    pub(crate) fn events(&self) -> impl Iterator<Item = &str> {
        self.by_event.iter().map(|(event, _)| event.as_str())
    }

    pub(crate) fn of(&self, entry: &Entry, figure: &Figure) -> Option<f64> {
        let own = self.by_event.iter().find(|(event, _)| figure.is(event));
        // A timer's count follows the clock speed, so where cycles are known, the general limit gates those
        // instead.
        let has_cycles = entry
            .figure("cycles")
            .is_some_and(|cycles| cycles.value.is_some());
        let outranked = has_cycles && (figure.is("ticks") || figure.is("ref-cycles"));
        let general = self.general.filter(|_| !outranked);
        own.map(|&(_, percent)| percent).or(general)
    }
}

/// The parts of a list. The commas in `cpu/event=1,umask=2/` belong to the event.
pub(crate) fn items(list: &str) -> Result<Vec<&str>, LimitError> {
    let mut in_slashes = false;
    let separator = |character| {
        in_slashes ^= character == '/';
        character == ',' && !in_slashes
    };
    let items: Vec<_> = list.trim().trim_end_matches(',').split(separator).collect();
    let is_digit = |character: char| character.is_ascii_digit();
    let splits_a_number =
        |pair: &[&str]| pair[0].ends_with(is_digit) && pair[1].starts_with(is_digit);
    if items.windows(2).any(splits_a_number) {
        Err(LimitError::Comma(list.trim().into()))
    } else {
        Ok(items)
    }
}
