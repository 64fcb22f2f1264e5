//! Boots an image until each of its benchmarks has finished or failed.

use super::audience::{Heard, listen};
use super::boot::{self, Boot};
use super::decode;
use super::listener::Listener;
use crate::image::Image;
use crate::runner::{
    self, Attachment, Guest, Hang, Interventions, Launch, PATIENCE, Runner, RunnerArgs,
};
use anyhow::{Context, Result, bail};
use barebench_board::Board;
use barebench_wire::{Action, Cause, Failure, Hello, Options};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// The least wait for a machine to start, since a short `--timeout` is meant for benchmarks.
const LEAST_TIME_TO_BOOT: Duration = Duration::from_secs(20);
/// The most readings of a hung guest's program counter.
const LOOKS: usize = 32;

/// A runner, and how long to wait for it.
pub(crate) struct Rig {
    pub(crate) runner: Box<dyn Runner>,
    pub(super) timeout: Duration,
    /// The machine has once failed to start again after a reset.
    is_deaf_to_resets: AtomicBool,
}

impl Rig {
    /// Runs this board's images. `--timeout` limits each benchmark.
    pub(crate) fn new(board: &Board, machine: &RunnerArgs) -> Result<Self> {
        Ok(Self {
            runner: machine.runner(board)?,
            timeout: machine.timeout,
            is_deaf_to_resets: AtomicBool::new(false),
        })
    }

    /// Listens to a board that runs by itself. `timeout` limits the wait for each record.
    pub(crate) fn listening(capture: runner::Capture, timeout: Duration) -> Self {
        Self {
            runner: Box::new(capture),
            timeout,
            is_deaf_to_resets: AtomicBool::new(false),
        }
    }

    /// What one benchmark's calls may count in all.
    pub(crate) fn budget(&self) -> u64 {
        ((self.runner.abilities().pace as f64 * self.timeout.as_secs_f64()) as u64).max(1)
    }

    /// Boots the image just long enough to learn its PMU.
    pub(crate) fn identify(&self, image: &Image) -> Result<Hello> {
        let options = Options {
            action: Action::Identify,
            ..Options::default()
        };
        let Boot { hello, trouble, .. } = self.boot(image, &options, None)?;
        hello.with_context(|| format!("the image failed as it started: {}", trouble.join("; ")))
    }

    /// Runs the image, and boots it again after each benchmark that stops it.
    pub(crate) fn run(&self, image: &Image, options: &Options<'_>) -> Result<Vec<Boot>> {
        self.until_done(options, |options| self.boot(image, options, None))
    }

    /// The restart loop. Each `boot` takes up after the last benchmark of the one before.
    pub(super) fn until_done(
        &self,
        options: &Options<'_>,
        mut boot: impl FnMut(&Options<'_>) -> Result<Boot>,
    ) -> Result<Vec<Boot>> {
        let restarts = self.runner.abilities().restarts;
        let mut options = options.clone();
        let mut boots = Vec::new();
        loop {
            let latest = boot(&options)?;
            let next = latest.resumes_at();
            boots.push(latest);
            match next.filter(|&next| restarts && next > options.first) {
                Some(next) => options.first = next,
                None => return Ok(boots),
            }
        }
    }

    /// One run of the runner's program, with all the resets that its benchmarks need.
    pub(crate) fn boot(
        &self,
        image: &Image,
        options: &Options<'_>,
        tracer: Option<Attachment<'_>>,
    ) -> Result<Boot> {
        let abilities = self.runner.abilities();
        let options = &Options {
            emulated: !abilities.real_cycles,
            isolated: abilities.restarts,
            streamed: true,
            traced: tracer.is_some(),
            awaits_reset: abilities.resets && !self.is_deaf_to_resets.load(Relaxed),
            ..options.clone()
        };
        let mut guest = self.runner.start(Launch {
            image,
            options,
            tracer,
            interventions: &Interventions::default(),
        })?;
        let strings = decode::table(&image.bytes, guest.load_bias())?;
        let mut listener = Listener::new(image, strings.as_ref(), &*guest, abilities.restarts);
        let mut timed_out = self.follow(&mut *guest, &mut listener)?;
        while options.awaits_reset && listener.boot.is_paused && guest.reset() {
            listener.expect_greeting();
            timed_out = self.follow(&mut *guest, &mut listener)?;
            if !listener.has_records() {
                self.is_deaf_to_resets.store(timed_out, Relaxed);
                listener.boot.stopped = true;
                timed_out = false;
            }
        }
        if timed_out && abilities.restarts && listener.boot.hello.is_some() {
            self.report_hang(&mut *guest, &mut listener, image)?;
        }
        let waits_to_be_reset = options.awaits_reset && listener.boot.is_paused;
        if !timed_out && listener.boot.is_over() && !waits_to_be_reset {
            guest.await_power_off();
        }
        let boot = listener.finish(guest.finish(), timed_out)?;
        if let Some(objection) = self.runner.objection_to_emulation()
            && boot.hello.is_some_and(|hello| hello.emulated)
        {
            bail!(objection);
        }
        let counted = boot
            .benchmarks
            .iter()
            .flat_map(|benchmark| &benchmark.series);
        let mut paces = counted.filter_map(boot::Counted::ticks_an_add);
        if let Some(objection) = paces.find_map(|pace| self.runner.objection_to_clock(pace)) {
            bail!(objection);
        }
        Ok(boot)
    }

    /// Reads the console until the boot is over, and says whether its time ran out.
    fn follow(&self, guest: &mut dyn Guest, listener: &mut Listener<'_>) -> Result<bool> {
        let first_wait = if self.runner.abilities().restarts {
            self.timeout.max(LEAST_TIME_TO_BOOT)
        } else {
            self.timeout
        };
        let start = Instant::now();
        let deadline =
            |progress: Option<Instant>| progress.map_or(start + first_wait, |at| at + self.timeout);
        Ok(listen(guest, listener, deadline)? == Heard::TimedOut)
    }

    fn report_hang(
        &self,
        guest: &mut dyn Guest,
        listener: &mut Listener<'_>,
        image: &Image,
    ) -> Result<()> {
        let bias = guest.load_bias();
        if let Some(benchmark) = listener.boot.current() {
            benchmark.timed_out = true;
        }
        let locates = self.runner.abilities().locates_hangs;
        let (pc, was_asked) = match locates.then(|| guest.locate_hang()) {
            Some(Hang::Sampled(looks)) => (most_telling(looks, image, bias), false),
            Some(Hang::WillReport) => (None, true),
            None => (None, false),
        };
        if was_asked {
            let deadline = Instant::now() + PATIENCE;
            listen(guest, listener, |_| deadline)?;
        }
        if !listener.boot.is_over() {
            let failure = Failure {
                cause: Cause::Hang,
                message: "",
                location: None,
                pc,
                caller: None,
            };
            listener.boot.stop(boot::describe(&failure, image, bias));
        }
        Ok(())
    }
}

/// The first program counter that lies in the user's code, or else the first of all. A single reading
/// may catch a hung guest in a handler or in Rust's own library.
fn most_telling(looks: impl Iterator<Item = u64>, image: &Image, bias: u64) -> Option<u64> {
    let is_users = |pc: &u64| {
        image
            .locate(pc.wrapping_sub(bias))
            .is_some_and(|location| location.is_users)
    };
    let mut looks = looks.take(LOOKS).peekable();
    let first = looks.peek().copied();
    looks.find(is_users).or(first)
}
