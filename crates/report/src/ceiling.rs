//! Absolute limits, as typed after `--limit` or stated beside a benchmark's code.

use crate::limits::{LimitError, items};
use crate::summary::Entry;
use crate::text;

/// The event whose figures are nanoseconds.
const TIME: &str = "time";

/// An absolute limit on one event, which no call may exceed.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Ceiling {
    /// The event's name.
    pub event: String,
    pub(crate) most: f64,
}

impl Ceiling {
    /// Reads arguments that each hold `EVENT=VALUE`, or several between commas.
    pub fn parse(arguments: &[impl AsRef<str>]) -> Result<Vec<Self>, LimitError> {
        let mut all = Vec::new();
        for argument in arguments {
            for item in items(argument.as_ref())? {
                all.push(Self::one(item)?);
            }
        }
        Ok(all)
    }

    fn one(item: &str) -> Result<Self, LimitError> {
        let refused = |remedy| LimitError::Ceiling {
            limit: item.trim().into(),
            remedy,
        };
        let parts = item
            .rsplit_once('=')
            .filter(|(event, _)| !event.trim().is_empty());
        let (event, value) =
            parts.ok_or_else(|| refused("write EVENT=VALUE, as in `cycles=640`"))?;
        let event = event.trim();
        let value = value.trim().replace('_', "").to_lowercase();
        let digits = value.trim_end_matches(|letter: char| letter.is_alphabetic() || letter == '%');
        let (units, remedy): (&[_], _) = match event.to_lowercase() {
            _ if value.ends_with('%') => (&[], "a percentage goes with --fail-above"),
            name if name == TIME => (
                &[
                    ("ns", 1.0),
                    ("us", 1e3),
                    ("µs", 1e3),
                    ("μs", 1e3),
                    ("ms", 1e6),
                    ("s", 1e9),
                ],
                "write a time with its unit, as in `10us`",
            ),
            name if name.ends_with("-bytes") || name == "stack-depth" => (
                &[
                    ("", 1.0),
                    ("b", 1.0),
                    ("k", KIB),
                    ("kb", KIB),
                    ("kib", KIB),
                    ("mb", MIB),
                    ("mib", MIB),
                ],
                "write a size, as in `512` or `4KiB`",
            ),
            _ => (&[("", 1.0)], "write a count with no unit, as in `640`"),
        };
        let unit = units
            .iter()
            .find(|(unit, _)| *unit == &value[digits.len()..]);
        let number = digits.trim_end().parse::<f64>().ok();
        let most = unit.zip(number).map(|((_, worth), number)| number * worth);
        let most = most.filter(|most| most.is_finite() && *most >= 0.0);
        Ok(Self {
            event: event.into(),
            most: most.ok_or_else(|| refused(remedy))?,
        })
    }

    /// Whether the costliest call is over the limit. The margin is for binary rounding, as of `0.3us`.
    pub(crate) fn is_exceeded_by(&self, greatest: f64) -> bool {
        greatest > self.most * (1.0 + 1e-12)
    }

    /// Formats a figure of the limit's event, with any unit and with all the digits that can decide the
    /// limit.
    fn written(&self, value: f64) -> String {
        if !self.event.eq_ignore_ascii_case(TIME) {
            return text::in_full(value);
        }
        let (worth, unit) = text::unit_of_time(self.most);
        format!("{} {unit}", text::in_full(value / worth))
    }

    /// Why a benchmark that finished fails this limit. None if it passes.
    pub(crate) fn breach(&self, entry: &Entry) -> Option<String> {
        let event = &self.event;
        let most = self.written(self.most);
        let Some(figure) = entry.figure(event) else {
            return Some(format!(
                "{event} was not measured, so its limit of {most} cannot be checked"
            ));
        };
        let Some(value) = &figure.value else {
            let status = figure.status.name();
            let reason = figure.reason.as_deref();
            return Some(format!(
                "{event} is {status}, so its limit of {most} cannot be checked: {}",
                reason.unwrap_or_default()
            ));
        };
        if !self.is_exceeded_by(value.greatest()) {
            let shortfall = figure.shortfall()?;
            return Some(format!(
                "{event} cannot be held to its limit of {most}, as it {shortfall}"
            ));
        }
        let call = match (value.costlier_first(), &figure.costliest) {
            (Some(_), _) => " in the first call".to_owned(),
            (None, Some(input)) => format!(" for the input {input}"),
            (None, None) => String::new(),
        };
        let greatest = self.written(value.greatest());
        Some(format!(
            "{event} reaches {greatest}{call}, over its limit of {most}"
        ))
    }
}

const KIB: f64 = 1024.0;
const MIB: f64 = KIB * KIB;
