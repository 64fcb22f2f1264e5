//! Numbers with units, written as a data sheet has them.

use serde::de::{self, Deserialize, Deserializer, Unexpected};
use std::fmt;
use std::str::FromStr;

/// A size or an address: `65536`, `0x1_0000`, `"64KiB"` or `"64K"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bytes(pub u64);

/// A clock's rate in hertz: `"64MHz"` or `"32.768 kHz"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frequency(pub u64);

/// The slowest clock accepted, in hertz. A smaller number with no unit was surely meant as megahertz.
const SLOWEST_CLOCK: u64 = 1000;

/// The whole number that `text` stands for. `scale` gives the worth of a unit in lower case.
fn scaled(text: &str, scale: impl Fn(&str) -> Option<u64>) -> Option<u64> {
    let text = text.trim().replace('_', "").to_lowercase();
    if let Some(digits) = text.strip_prefix("0x") {
        return u64::from_str_radix(digits, 16).ok();
    }
    let number = text.trim_end_matches(char::is_alphabetic);
    let scale = u128::from(scale(&text[number.len()..])?);
    let number = number.trim_end();
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u64 = format!("{whole}{fraction}").parse().ok()?;
    let divisor = 10_u128.checked_pow(fraction.len().try_into().ok()?)?;
    let product = u128::from(digits) * scale;
    u64::try_from(product / divisor)
        .ok()
        .filter(|_| product.is_multiple_of(divisor))
}

impl FromStr for Bytes {
    type Err = String;

    /// Memory comes in powers of two, so `KB` is 1,024 bytes too.
    fn from_str(text: &str) -> Result<Self, String> {
        let bytes = scaled(text, |unit| match unit {
            "" | "b" => Some(1),
            "k" | "kb" | "kib" => Some(1 << 10),
            "m" | "mb" | "mib" => Some(1 << 20),
            "g" | "gb" | "gib" => Some(1 << 30),
            _ => None,
        });
        let remedy = "write a whole number of bytes, such as 0x2000_0000 or \"64KiB\"";
        bytes
            .map(Self)
            .ok_or(format!("{text:?} is no size or address: {remedy}"))
    }
}

impl FromStr for Frequency {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let hertz = scaled(text, |unit| match unit {
            "" | "hz" => Some(1),
            "k" | "khz" => Some(1_000),
            "m" | "mhz" => Some(1_000_000),
            "g" | "ghz" => Some(1_000_000_000),
            _ => None,
        });
        let remedy = "write at least 1 kHz, with its unit, such as \"64MHz\"";
        hertz
            .filter(|&hertz| hertz >= SLOWEST_CLOCK)
            .map(Self)
            .ok_or(format!("{text:?} is no clock rate: {remedy}"))
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.trailing_zeros() {
            10..20 => write!(f, "{} KiB", self.0 >> 10),
            20..64 => write!(f, "{} MiB", self.0 >> 20),
            _ => write!(f, "{} bytes", self.0),
        }
    }
}

impl fmt::Display for Frequency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            hertz @ ..1_000_000 => write!(f, "{} kHz", hertz as f64 / 1e3),
            hertz => write!(f, "{} MHz", hertz as f64 / 1e6),
        }
    }
}

/// Deserializes a quantity from text with a unit, or from a bare number.
fn read<'de, T: FromStr<Err = String>, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
    let text = match toml::Value::deserialize(from)? {
        toml::Value::String(text) => text,
        toml::Value::Integer(number) => number.to_string(),
        toml::Value::Float(number) => number.to_string(),
        other => {
            let found = Unexpected::Other(other.type_str());
            return Err(de::Error::invalid_type(found, &"a number, with any unit"));
        }
    };
    text.parse().map_err(de::Error::custom)
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        read(from)
    }
}

impl<'de> Deserialize<'de> for Frequency {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        read(from)
    }
}
