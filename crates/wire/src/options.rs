//! What the runner asks of an image. It patches the options into a copy of the image, so nothing is rebuilt.

use crate::envelope::{self, Error};
use crate::record::EventCode;
use heapless::Vec;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// The name of the `[u8; OPTIONS_BYTES]` in an image that holds its options.
pub const OPTIONS_SYMBOL: &str = "BAREBENCH_OPTIONS";
/// The size of the options block.
pub const OPTIONS_BYTES: usize = 4096;
/// The most events in one run.
pub const MAX_EVENTS: usize = 64;
/// The most events that an image keeps. A Cortex-M has seven events, and an eighth shows that there are too
/// many.
const KEPT_EVENTS: usize = core::cfg_select! {
    all(target_os = "none", target_arch = "arm", not(target_has_atomic = "64")) => 8,
    _ => MAX_EVENTS,
};
/// The most filters in one run.
pub const MAX_FILTERS: usize = 16;

/// What to do with each selected benchmark.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "runner", derive(serde::Serialize))]
pub enum Action {
    /// Warm up, calibrate and sample.
    #[default]
    Measure,
    /// Send the names and run nothing.
    List,
    /// Say hello and finish, so that the runner learns the PMU.
    Identify,
    /// Open three windows for a tracer: the empty body, the first call, and the call after it.
    Trace,
    /// Open a window for a tracer for each of this many secrets, and two more for the first of them.
    /// There is none where there is no secret.
    Secrets(u32),
    /// Send the text of the value at this place in a sweep, and make no call.
    NameInput(u32),
}

/// The options of one boot.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "runner", derive(serde::Serialize))]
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
    #[serde(deserialize_with = "kept_events")]
    pub events: Vec<EventCode, KEPT_EVENTS>,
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
    /// The reader knows [`Record::Repeated`](crate::Record::Repeated) and joins the parts of a
    /// series, so the image's buffer does not limit the samples.
    #[serde(deserialize_with = "default_if_absent")]
    pub streamed: bool,
    /// Pause after a benchmark that has changed a static or the heap, to be booted afresh.
    #[serde(deserialize_with = "default_if_absent")]
    pub isolated: bool,
    /// Cut a benchmark short before its calls have counted this much. 0 leaves it to the harness.
    #[serde(deserialize_with = "default_if_absent")]
    pub budget: u64,
    /// A tracer sees every call, and stops the boot after a benchmark that has used a device. So
    /// the image may undo a benchmark by copying memory back, and need not pause.
    #[serde(deserialize_with = "default_if_absent")]
    pub traced: bool,
    /// Pause after every benchmark.
    #[serde(deserialize_with = "default_if_absent")]
    pub always_pauses: bool,
    /// After a pause the runner resets the machine, and the image goes on with the next benchmark.
    #[serde(deserialize_with = "default_if_absent")]
    pub awaits_reset: bool,
    /// Make every call, even where memory shows them to repeat.
    #[serde(deserialize_with = "default_if_absent")]
    pub thorough: bool,
    /// Count nothing, so that `stack` and `heap` are of a benchmark's first calls.
    #[serde(deserialize_with = "default_if_absent")]
    pub uncounted: bool,
}

/// Reads a field, or gives its default if the block ends first. Fields are added at the end, so a shorter
/// block from an earlier release is whole.
fn default_if_absent<'de, D, T>(from: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Default + Deserialize<'de>,
{
    Ok(T::deserialize(from).unwrap_or_default())
}

fn kept_events<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<Vec<EventCode, KEPT_EVENTS>, D::Error> {
    struct Keeper;

    impl<'de> Visitor<'de> for Keeper {
        type Value = Vec<EventCode, KEPT_EVENTS>;

        fn expecting(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
            f.write_str("events")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut all: A) -> Result<Self::Value, A::Error> {
            let mut kept = Vec::new();
            while let Some(event) = all.next_element()? {
                _ = kept.push(event);
            }
            Ok(kept)
        }
    }

    from.deserialize_seq(Keeper)
}

impl<'a> Options<'a> {
    /// Fills an options block: a 16-bit length, then the sealed options.
    #[cfg(feature = "runner")]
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
                // `str::contains` would take kilobytes of flash.
                (0..=name.len())
                    .any(|start| name.as_bytes()[start..].starts_with(filter.as_bytes()))
            }
        };
        self.filters.is_empty() || self.filters.iter().any(matches)
    }
}
