//! Between the names that people type and the numbers that an image takes.

use anyhow::{Context, Result};
use barebench::event::{Event, Generic, What};
use barebench_wire::{EventCode, Hello};

/// What `--events` asks the image to count, each under the name that reports show.
pub(crate) fn resolve(
    spec: &str,
    _identify: impl FnOnce() -> Result<Hello>,
) -> Result<Vec<(String, EventCode)>> {
    let words = spec
        .split(',')
        .map(str::trim)
        .filter(|word| !word.is_empty());
    let resolve = |word: &str| {
        let found = Generic::ALL
            .iter()
            .find(|generic| generic.name().eq_ignore_ascii_case(word));
        let generic = *found.with_context(|| format!("there is no event {word:?}"))?;
        Ok((generic.name().to_owned(), Event::from(generic).into()))
    };
    words.map(resolve).collect()
}

/// The name of an event that the harness or the benchmark chose.
pub(crate) fn name(code: EventCode, _hello: Option<&Hello>) -> String {
    match Event::from_code(code).map(|event| event.what) {
        Some(What::Generic(generic)) => generic.name().to_owned(),
        _ => format!("r{:x}", code.config),
    }
}
