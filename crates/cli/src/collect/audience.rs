//! The one loop that reads a console.

use crate::runner::{Guest, Sound};
use anyhow::Result;
use std::time::{Duration, Instant};

/// What takes a console's bytes.
pub(super) trait Audience {
    /// How often to call `has_heard_enough`, if its answer can change while the console is silent.
    const GLANCE: Option<Duration> = None;

    fn hear(&mut self, bytes: &[u8]) -> Result<()>;

    fn has_heard_enough(&self) -> bool;

    /// When the guest last showed progress.
    fn progress_at(&self) -> Option<Instant> {
        None
    }
}

/// Why listening has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Heard {
    Enough,
    /// The console has closed.
    All,
    TimedOut,
}

/// Passes the console's bytes to `audience` until it has heard enough, the console closes or time runs
/// out. `deadline` is given the time of the latest progress.
pub(super) fn listen<A: Audience>(
    guest: &mut dyn Guest,
    audience: &mut A,
    deadline: impl Fn(Option<Instant>) -> Instant,
) -> Result<Heard> {
    while !audience.has_heard_enough() {
        let deadline = deadline(audience.progress_at());
        match guest
            .listen(A::GLANCE.map_or(deadline, |glance| deadline.min(Instant::now() + glance)))?
        {
            Sound::Bytes(bytes) => audience.hear(&bytes)?,
            Sound::Silence if A::GLANCE.is_none() || Instant::now() >= deadline => {
                return Ok(Heard::TimedOut);
            }
            Sound::Silence => {}
            Sound::End => return Ok(Heard::All),
        }
    }
    Ok(Heard::Enough)
}
