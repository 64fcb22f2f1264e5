//! The shape of a cache, as a board's file or a flag gives it.

use crate::Bytes;
use serde::Deserialize;
use std::fmt;
use std::str::FromStr;

/// The most lines in a cache, since a model keeps a word of memory for each line.
const MOST_LINES: u64 = 1 << 22;
/// The most ways in a cache, since a model searches a set line by line.
const MOST_WAYS: u64 = 1024;

/// The table `[caches]`.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Caches {
    /// The level 1 instruction cache.
    pub l1i: Option<Cache>,
    /// The level 1 data cache.
    pub l1d: Option<Cache>,
    /// The last level.
    pub ll: Option<Cache>,
}

/// The geometry of one cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cache {
    /// The capacity of the cache.
    pub bytes: Bytes,
    /// The lines in a set.
    pub ways: u64,
    /// The bytes in a line.
    pub line: u64,
}

impl Cache {
    /// Returns the cache if its geometry can be modelled, and otherwise the rule that it breaks.
    pub fn checked(self) -> Result<Self, String> {
        let bytes = self.bytes.0;
        let ways = self.ways;
        let line = self.line;
        let rule = if !line.is_power_of_two() || !(4..=4096).contains(&line) {
            "the line must be a power of two from 4 to 4096 bytes"
        } else if !(1..=MOST_WAYS).contains(&ways) {
            "there must be 1 to 1024 ways"
        } else if bytes == 0 || !bytes.is_multiple_of(ways * line) {
            "the size must be a positive multiple of the ways times the line"
        } else if bytes / line > MOST_LINES {
            "the model holds at most 4194304 lines"
        } else {
            return Ok(self);
        };
        Err(format!(
            "`{bytes},{ways},{line}` is no cache geometry: {rule}"
        ))
    }
}

/// Reads `SIZE,WAYS,LINE`, such as `32K,8,64`.
impl FromStr for Cache {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers: Result<Vec<Bytes>, _> = text.split(',').map(str::parse).collect();
        match numbers.as_deref() {
            Ok(&[bytes, Bytes(ways), Bytes(line)]) => Self { bytes, ways, line }.checked(),
            _ => Err(format!(
                "`{text}` is no cache geometry: write SIZE,WAYS,LINE, such as 32K,8,64"
            )),
        }
    }
}

impl fmt::Display for Cache {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.bytes.0 {
            bytes if bytes.is_multiple_of(1 << 20) => write!(f, "{}M", bytes >> 20),
            bytes if bytes.is_multiple_of(1 << 10) => write!(f, "{}K", bytes >> 10),
            bytes => write!(f, "{bytes}"),
        }?;
        write!(f, ",{},{}", self.ways, self.line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_geometry_reads_as_people_type_it() {
        for text in ["32768,8,64", "32K,8,64", " 32 KiB, 8, 64B ", "32kb,8,64"] {
            assert_eq!(text.parse::<Cache>().unwrap().to_string(), "32K,8,64");
        }
        assert_eq!("3M,12,64".parse::<Cache>().unwrap().bytes, Bytes(3 << 20));
    }

    #[test]
    fn an_impossible_geometry_names_its_fault() {
        for (text, fault) in [
            ("32K,8", "SIZE,WAYS,LINE"),
            ("32é,8,64", "SIZE,WAYS,LINE"),
            ("99999999999999999M,8,64", "SIZE,WAYS,LINE"),
            ("32K,8,48", "power of two"),
            ("32K,0,64", "ways"),
            ("32K,3,64", "multiple"),
            ("0,8,64", "multiple"),
            ("4096M,8,64", "at most"),
        ] {
            let error = text.parse::<Cache>().unwrap_err();
            assert!(error.contains(fault), "{error}");
        }
    }
}
