//! The events of a request, once a PMU has said what their names mean.

use super::wanted::Size;
use crate::events::vetting::NameSource;
use barebench_wire::Resource;

/// What a request names. `image` saves it for `capture`, so its fields are a file format.
#[derive(Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct NamedEvents {
    /// The counted events' names, in the order of the options.
    pub(crate) counted: Vec<String>,
    pub(crate) resources: Vec<Resource>,
    #[serde(default)]
    pub(super) sizes: Vec<Size>,
    #[serde(default)]
    pub(crate) time: bool,
    /// `cycles` is among `counted` only because `time` needs it.
    #[serde(default)]
    pub(crate) cycles_are_for_time: bool,
    #[serde(default)]
    pub(crate) names: NameSource,
    /// The request's events come from limits alone, and add to the defaults.
    #[serde(skip)]
    pub(super) adds_to_defaults: bool,
}

impl NamedEvents {
    /// Whether to show all that the image counts unasked.
    pub(crate) fn wants_defaults(&self) -> bool {
        self.adds_to_defaults
            || (self.counted.is_empty() && self.resources.is_empty() && self.sizes().is_empty())
    }

    /// Whether to show any count.
    pub(crate) fn wants_counts(&self) -> bool {
        self.wants_defaults() || !self.counted.is_empty()
    }

    pub(crate) fn wants_stack(&self) -> bool {
        self.resources.contains(&Resource::StackBytes)
    }

    pub(crate) fn wants_heap(&self) -> bool {
        self.resources
            .iter()
            .any(|resource| !matches!(resource, Resource::StackBytes | Resource::Polls))
    }

    pub(crate) fn sizes(&self) -> &[Size] {
        &self.sizes
    }
}
