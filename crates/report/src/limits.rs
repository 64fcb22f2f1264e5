//! The gate's limits, as typed after `--fail-above`.

use crate::summary::{Entry, Figure};

/// By how many percent each event may grow.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Limits {
    general: Option<f64>,
    by_event: Vec<(String, f64)>,
}

/// Why a limit was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LimitError {
    /// It is not a percentage.
    #[error("{0:?} is not a limit: write a percentage of 0 or more, as in `2.5` or `cycles=5`")]
    Malformed(String),
    /// Two limits apply to the same events.
    #[error("there are two limits for {0}: give one, and write decimals with a point")]
    Repeated(String),
}

impl Limits {
    /// Reads arguments that each hold `PERCENT` or `EVENT=PERCENT`, or several between commas.
    pub fn parse(arguments: &[impl AsRef<str>]) -> Result<Self, LimitError> {
        let mut limits = Self::default();
        for argument in arguments {
            let argument = argument.as_ref();
            // The commas in `cpu/event=1,umask=2/` belong to the event.
            let mut in_slashes = false;
            let separator = |character| {
                in_slashes ^= character == '/';
                character == ',' && !in_slashes
            };
            let list = argument.trim().trim_end_matches(',');
            for limit in list.split(separator) {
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
        let number = number.trim().trim_end_matches('%').trim_end();
        let percent = (number.parse::<f64>().ok())
            .filter(|percent| percent.is_finite() && *percent >= 0.0 && event != Some(""))
            .ok_or_else(|| LimitError::Malformed(limit.trim().into()))?;
        match event {
            None if self.general.is_none() => self.general = Some(percent),
            Some(event) if !self.events().any(|e| e.eq_ignore_ascii_case(event)) => {
                self.by_event.push((event.into(), percent));
            }
            _ => return Err(LimitError::Repeated(event.unwrap_or("all events").into())),
        }
        Ok(())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.general.is_none() && self.by_event.is_empty()
    }

    pub(crate) fn events(&self) -> impl Iterator<Item = &str> {
        self.by_event.iter().map(|(event, _)| event.as_str())
    }

    pub(crate) fn of(&self, entry: &Entry, figure: &Figure) -> Option<f64> {
        let own = self.by_event.iter().find(|(event, _)| figure.is(event));
        // A timer's count follows the clock speed. Where cycles are known, they speak for it.
        let has_cycles = entry.figure("cycles").is_some_and(|f| f.value.is_some());
        let outranked = has_cycles && (figure.is("ticks") || figure.is("ref-cycles"));
        let general = self.general.filter(|_| !outranked);
        own.map(|&(_, percent)| percent).or(general)
    }
}
