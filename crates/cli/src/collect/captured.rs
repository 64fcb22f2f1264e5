//! One boot of a board that runs by itself.

use super::listener::OtherBuild;
use super::{Boot, Rig};
use crate::runner::Capture;
use crate::saved::Origin;
use anyhow::{Result, anyhow};
use barebench_wire::Options;
use std::time::Duration;

/// Listens until the boot ends, or until no record has come for `timeout`.
pub(crate) fn captured(origin: &Origin, capture: Capture, timeout: Duration) -> Result<Boot> {
    let boot = Rig::listening(capture, timeout).boot(&origin.image, &Options::default(), None);
    boot.map_err(|error| match error.downcast_ref() {
        Some(&OtherBuild(build)) => anyhow!("{error}, {}", origin.remedy(build)),
        None => error,
    })
}
