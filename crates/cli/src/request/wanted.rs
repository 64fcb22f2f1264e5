//! One event, as `--events` or a limit names it.

use anyhow::{Result, ensure};
use barebench_wire::Resource;

/// The events that the command works out from the image, or from a trace of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Size {
    Code,
    Constants,
    Statics,
    StackDepth,
}

impl Size {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Code => "code-bytes",
            Self::Constants => "rodata-bytes",
            Self::Statics => "static-bytes",
            Self::StackDepth => "stack-depth",
        }
    }
}

pub(crate) const INSTRUCTIONS: &str = "instructions";
pub(crate) const CYCLES: &str = "cycles";
/// The event that follows from `cycles` and a clock, in nanoseconds.
pub(crate) const TIME: &str = "time";

/// What a call uses beside its counts, under the names that `--events` takes.
pub(crate) const RESOURCES: [(&str, Resource); 5] = [
    ("stack-bytes", Resource::StackBytes),
    ("heap-allocations", Resource::HeapAllocations),
    ("heap-bytes", Resource::HeapBytes),
    ("heap-peak-bytes", Resource::HeapPeakBytes),
    ("polls", Resource::Polls),
];

/// One event, by where its figure comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Wanted {
    /// What lies between two commas of a spec. Only a PMU can tell what it means.
    Counted(String),
    /// A resource that the image measures as it makes the calls.
    Resource(Resource),
    Size(Size),
    Time,
}

impl Wanted {
    pub(crate) fn parse(word: &str) -> Self {
        let is = |name: &str| word.trim().eq_ignore_ascii_case(name);
        let sizes = [Size::Code, Size::Constants, Size::Statics, Size::StackDepth];
        if let Some(&(_, resource)) = RESOURCES.iter().find(|(name, _)| is(name)) {
            Self::Resource(resource)
        } else if let Some(size) = sizes.into_iter().find(|size| is(size.name())) {
            Self::Size(size)
        } else if is(TIME) {
            Self::Time
        } else {
            Self::Counted(word.to_owned())
        }
    }

    /// Reads the values of `--events`.
    pub(crate) fn parse_all(specs: &[impl AsRef<str>]) -> Result<Vec<Self>> {
        let all: Vec<_> = specs
            .iter()
            .flat_map(|spec| spec.as_ref().split(','))
            .map(Self::parse)
            .collect();
        ensure!(
            all.is_empty() || !all.iter().all(Self::is_blank),
            "--events names no event"
        );
        Ok(all)
    }

    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Counted(word) => word.trim(),
            Self::Resource(resource) => RESOURCES
                .iter()
                .find(|(_, known)| known == resource)
                .map_or("", |(name, _)| name),
            Self::Size(size) => size.name(),
            Self::Time => TIME,
        }
    }

    /// Whether the event has this name, in any case.
    pub(crate) fn is(&self, name: &str) -> bool {
        self.name().eq_ignore_ascii_case(name)
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.is("")
    }
}
