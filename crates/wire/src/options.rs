//! What the runner asks of an image. It patches them into a copy, so nothing is rebuilt.

use crate::envelope::{self, Error};
use crate::record::EventCode;
use heapless::Vec;
use serde::{Deserialize, Serialize};

/// The name of the `[u8; OPTIONS_BYTES]` in an image that holds its options.
pub const OPTIONS_SYMBOL: &str = "BAREBENCH_OPTIONS";
/// The size of the options block.
pub const OPTIONS_BYTES: usize = 4096;
/// The most events in one run.
pub const MAX_EVENTS: usize = 64;
/// The most filters in one run.
pub const MAX_FILTERS: usize = 16;

/// What to do with each selected benchmark.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    /// Warm up, calibrate and sample.
    #[default]
    Measure,
    /// Send the names and run nothing.
    List,
    /// Say hello and finish, so that the runner learns the PMU.
    Identify,
    /// Open three windows for a tracer: the empty body, then the body twice.
    Trace,
    /// Open a window for a tracer for each of this many secrets; none where there is no secret.
    Secrets(u32),
}

/// The options of one boot.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Options<'a> {
    /// What to do.
    pub action: Action,
    /// The image runs under an emulator.
    pub emulated: bool,
    /// Skip the benchmarks before this index, to go on after a failure.
    pub first: u32,
    /// Select the names that contain any of these; all names if there is none.
    #[serde(borrow)]
    pub filters: Vec<&'a str, MAX_FILTERS>,
    /// A filter must match the whole name.
    pub exact: bool,
    /// What to count; the back end's defaults if there is none.
    pub events: Vec<EventCode, MAX_EVENTS>,
    /// Evict the caches before each sample.
    pub cold: bool,
    /// Take this many samples in place of the harness's own choice.
    pub samples: Option<u32>,
    /// Wait seconds, and not milliseconds, for a core that nobody else is using.
    pub patient: bool,
    /// Report the peak stack.
    pub stack: bool,
    /// Report heap allocations and bytes.
    pub heap: bool,
    /// Interrupt the body about this often, in cycles, and send where it stood.
    pub sampling_period: Option<u64>,
    /// Identifies the build. The image sends it back, so that a capture can be matched to it.
    pub build: u64,
}

impl<'a> Options<'a> {
    /// Fills an options block: a 16-bit length, then the sealed options.
    pub fn write(&self, block: &mut [u8; OPTIONS_BYTES]) -> Result<(), Error> {
        let [low, high, rest @ ..] = block;
        [*low, *high] = (envelope::seal(self, rest)?.len() as u16).to_le_bytes();
        Ok(())
    }

    /// Reads an options block. One that no runner has filled in starts with two zeros: `None`.
    pub fn read(block: &'a [u8; OPTIONS_BYTES]) -> Result<Option<Self>, Error> {
        let [low, high, rest @ ..] = block;
        match usize::from(u16::from_le_bytes([*low, *high])) {
            0 => Ok(None),
            length => envelope::open(rest.get(..length).ok_or(Error::Damaged)?).map(Some),
        }
    }

    /// Whether the filters let this benchmark run.
    pub fn selects(&self, name: &str) -> bool {
        let matches = |filter: &&str| {
            if self.exact {
                name == *filter
            } else {
                name.contains(filter)
            }
        };
        self.filters.is_empty() || self.filters.iter().any(matches)
    }
}
