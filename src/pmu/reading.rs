//! A reading is a value or a reason, never a silent zero.

use super::Reason;
use core::fmt;

/// The outcome of counting one event. These six kinds are all that there will be.
///
/// ```
/// fn show(reading: barebench::Reading) -> String {
///     match reading.value() {
///         Ok(count) => format!("{count}"),
///         Err(reason) => format!("no count: {reason}"),
///     }
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Reading {
    /// Counted as asked. A 0 here is a true 0.
    Measured(u64),
    /// Counted by a near substitute, or estimated.
    Approximate(u64, Reason),
    /// From an emulator's model.
    Simulated(u64, Reason),
    /// This CPU cannot count it.
    Unsupported(Reason),
    /// Something forbids counting it.
    Prohibited(Reason),
    /// The count outgrew its counter.
    Overflowed(Reason),
}

/// The kind of a [`Reading`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Status {
    /// See [`Reading::Measured`].
    Measured = 0,
    /// See [`Reading::Approximate`].
    Approximate = 1,
    /// See [`Reading::Simulated`].
    Simulated = 2,
    /// See [`Reading::Unsupported`].
    Unsupported = 3,
    /// See [`Reading::Prohibited`].
    Prohibited = 4,
    /// See [`Reading::Overflowed`].
    Overflowed = 5,
}

impl Status {
    /// Whether a reading of this kind carries a number.
    pub const fn has_value(self) -> bool {
        matches!(self, Self::Measured | Self::Approximate | Self::Simulated)
    }

    /// The word that reports use.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Measured => "measured",
            Self::Approximate => "approximate",
            Self::Simulated => "simulated",
            Self::Unsupported => "unsupported",
            Self::Prohibited => "prohibited",
            Self::Overflowed => "overflowed",
        }
    }
}

impl Reading {
    /// A reading whose kind the reason decides. `value` is kept only if that kind has one.
    #[inline(always)]
    pub(crate) const fn new(value: u64, reason: Option<Reason>) -> Self {
        let Some(reason) = reason else {
            return Self::Measured(value);
        };
        // The kinds with a value are tested first, so that `value` folds into one comparison.
        let status = reason.code() >> 12;
        if reason.has_value() {
            if status == Status::Approximate as u16 {
                Self::Approximate(value, reason)
            } else {
                Self::Simulated(value, reason)
            }
        } else {
            Self::without_value(reason)
        }
    }

    /// The reading for a reason that has no value.
    #[inline(always)]
    pub(crate) const fn without_value(reason: Reason) -> Self {
        let status = reason.code() >> 12;
        if status >= Status::Overflowed as u16 {
            Self::Overflowed(reason)
        } else if status >= Status::Prohibited as u16 {
            Self::Prohibited(reason)
        } else {
            Self::Unsupported(reason)
        }
    }

    /// The number, or why there is none.
    pub const fn value(self) -> Result<u64, Reason> {
        match self {
            Self::Measured(value) | Self::Approximate(value, _) | Self::Simulated(value, _) => {
                Ok(value)
            }
            Self::Unsupported(reason) | Self::Prohibited(reason) | Self::Overflowed(reason) => {
                Err(reason)
            }
        }
    }

    /// Why the reading is not plainly measured.
    pub const fn reason(self) -> Option<Reason> {
        match self {
            Self::Measured(_) => None,
            Self::Approximate(_, reason)
            | Self::Simulated(_, reason)
            | Self::Unsupported(reason)
            | Self::Prohibited(reason)
            | Self::Overflowed(reason) => Some(reason),
        }
    }

    /// The reading's kind.
    pub const fn status(self) -> Status {
        match self.reason() {
            None => Status::Measured,
            Some(reason) => reason.status(),
        }
    }
}

impl fmt::Display for Reading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = self.status().name();
        match (self.value(), self.reason()) {
            (Ok(value), None) => value.fmt(f),
            (Ok(value), Some(reason)) => write!(f, "{value} ({status}: {reason})"),
            (Err(reason), _) => write!(f, "{status}: {reason}"),
        }
    }
}
