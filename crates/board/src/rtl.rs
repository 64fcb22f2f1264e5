//! A core that is simulated from its RTL, and the system around it.

use crate::{Bytes, Region};
use serde::Deserialize;
use serde::de::Error as _;
use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

/// Where the system has its boot ROM, its power switch and its console.
pub(crate) const DEVICES: [Region; 3] = [device(0x1000), device(0x10_0000), device(0x1000_0000)];

const fn device(start: u64) -> Region {
    Region {
        start: Bytes(start),
        size: Bytes(0x100),
    }
}

/// The table `[rtl]`.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Rtl {
    /// The design to simulate.
    pub core: Design,
    /// A checkout of the design, in place of the release that barebench downloads.
    pub folder: Option<PathBuf>,
    /// The values of the parameters of the design's top module.
    #[serde(default)]
    pub parameters: BTreeMap<String, Parameter>,
    /// The cycles that each access of the RAM adds.
    #[serde(default)]
    pub ram_wait_states: u8,
}

/// The designs that barebench can fit to its system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Design {
    /// lowRISC's Ibex.
    Ibex,
    /// OpenHW's CV32E40P.
    Cv32e40p,
}

/// A number, or the name of a constant. Either can stand in SystemVerilog as it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter(String);

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Parameter {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(Self(match toml::Value::deserialize(from)? {
            toml::Value::Boolean(is_on) => u8::from(is_on).to_string(),
            toml::Value::Integer(number) if u32::try_from(number).is_ok() => number.to_string(),
            toml::Value::String(name) if name.trim().split("::").all(is_word) => name.trim().into(),
            _ => Err(D::Error::custom(
                "give a number of 32 bits, true, false, or a constant such as \"RV32MSlow\"",
            ))?,
        }))
    }
}

/// Whether `text` is a single name or number, in Rust as in SystemVerilog.
pub(crate) fn is_word(text: &str) -> bool {
    !text.is_empty()
        && text
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}
