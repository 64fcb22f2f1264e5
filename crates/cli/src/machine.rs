//! Boots an image until each of its benchmarks has finished or failed.

use crate::board::Layout;
use crate::collect::{self, Boot};
use crate::decode::{self, Decoder, Item};
use crate::elf::Image;
use crate::guest::{Guest, Heard, PATIENCE};
use crate::progress::Progress;
use anyhow::{Context, Result, anyhow, bail, ensure};
use barebench_wire::{self as wire, Action, Cause, Failure, Hello, Options, Record};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant};

/// A short `--timeout` is for benchmarks, not for QEMU's start.
const LEAST_TIME_TO_BOOT: Duration = Duration::from_secs(20);

/// How to run an image.
#[derive(Clone, Debug, clap::Args)]
pub(crate) struct Machine {
    /// The CPU that QEMU emulates, as its -cpu takes it
    #[arg(long, value_name = "MODEL")]
    pub(crate) cpu: Option<String>,
    /// More arguments for QEMU, split into words as a shell would
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true, value_parser = words)]
    pub(crate) qemu_args: Vec<Words>,
    /// Fail a benchmark that takes longer than this
    #[arg(long, value_name = "SECS", default_value = "60", value_parser = seconds)]
    pub(crate) timeout: Duration,
}

#[derive(Clone, Debug)]
pub(crate) struct Words(pub(crate) Vec<String>);

fn words(text: &str) -> Result<Words> {
    shlex::split(text)
        .map(Words)
        .context("a quote is not closed")
}

pub(crate) fn seconds(text: &str) -> Result<Duration> {
    let seconds = text
        .trim()
        .parse()
        .ok()
        .filter(|seconds| (0.001..=1e7).contains(seconds));
    let seconds = seconds.context("give a number of seconds from 0.001 to 10000000")?;
    Ok(Duration::from_secs_f64(seconds))
}

/// Which benchmarks to run.
#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct Filters {
    /// Only the benchmarks whose names contain one of these
    #[arg(value_name = "FILTER")]
    pub(crate) filters: Vec<String>,
    /// A filter must match the whole name
    #[arg(long)]
    pub(crate) exact: bool,
}

impl Filters {
    /// Options that do `action` with the chosen benchmarks.
    pub(crate) fn options(&self, action: Action) -> Result<Options<'_>> {
        let most = wire::MAX_FILTERS;
        ensure!(self.filters.len() <= most, "give at most {most} filters");
        Ok(Options {
            action,
            filters: self.filters.iter().map(|filter| filter.trim()).collect(),
            exact: self.exact,
            ..Options::default()
        })
    }
}

impl Machine {
    /// Boots the image just long enough to learn its PMU.
    pub(crate) fn identify(&self, image: &Image) -> Result<Hello> {
        let options = Options {
            action: Action::Identify,
            ..Options::default()
        };
        let boot = self.boot(image, &options)?;
        boot.hello.with_context(|| {
            format!(
                "the image failed as it started: {}",
                boot.trouble.join("; ")
            )
        })
    }

    /// Runs the image, and boots it again after each benchmark that stops it.
    pub(crate) fn run(&self, image: &Image, options: &Options<'_>) -> Result<Vec<Boot>> {
        let mut options = options.clone();
        let mut boots = Vec::new();
        loop {
            let boot = self.boot(image, &options)?;
            // Trouble outside a benchmark would only come again.
            let goes_on = !boot.done && boot.trouble.is_empty();
            let last = boot.benchmarks.last().map(|last| last.index);
            boots.push(boot);
            match last.filter(|_| goes_on) {
                Some(last) => options.first = last + 1,
                None => return Ok(boots),
            }
        }
    }

    pub(crate) fn extra_arguments(&self) -> impl Iterator<Item = &String> {
        self.qemu_args.iter().flat_map(|words| &words.0)
    }

    /// Starts a patched copy, which the caller removes.
    fn start(&self, image: &Image, options: &Options<'_>) -> Result<(Guest, tempfile::TempPath)> {
        let qemu = image.board.qemu.as_ref();
        let options = Options {
            emulated: qemu.is_some(),
            ..options.clone()
        };
        // Beside the image, programs may be run, which is not so in every temporary folder.
        let folder = std::path::absolute(&image.path)?.with_file_name("");
        let copy = tempfile::Builder::new()
            .prefix("barebench-")
            .tempfile_in(&folder);
        let mut copy = copy.with_context(|| format!("cannot write in {}", folder.display()))?;
        copy.write_all(&image.patched(&options, qemu.map_or(Layout::Elf, |qemu| qemu.image))?)?;
        copy.as_file()
            .set_permissions(PermissionsExt::from_mode(0o700))?;
        let copy = copy.into_temp_path();
        let guest = match qemu {
            Some(qemu) => {
                let mut arguments = qemu.arguments(self.cpu.as_deref().map(str::trim));
                arguments.extend(self.extra_arguments().cloned());
                Guest::emulate(qemu, &arguments, &copy)?
            }
            None => Guest::execute(&copy)?,
        };
        Ok((guest, copy))
    }

    pub(crate) fn boot(&self, image: &Image, options: &Options<'_>) -> Result<Boot> {
        let (mut guest, copy) = self.start(image, options)?;
        let mut boot = Boot::default();
        let deadline = Instant::now() + self.timeout.max(LEAST_TIME_TO_BOOT);

        // A process of the host first says where it was loaded.
        let preamble = if image.board.qemu.is_some() { 0 } else { 8 };
        let mut first = Vec::new();
        while first.len() <= preamble
            && let Heard::Bytes(bytes) = guest.listen(deadline)
        {
            first.extend(bytes);
        }
        // Gone at once, so that Ctrl-C leaves nothing behind.
        drop(copy);
        let (address, frames) = first.split_at(preamble.min(first.len()));
        if let Ok(address) = address.try_into() {
            boot.bias = u64::from_le_bytes(address).wrapping_sub(image.options_address);
        }

        let timed_out = self.follow(&guest, image, frames, deadline, &mut boot)?;
        if timed_out {
            guest.quit();
        }
        let (status, complaints) = guest.finish();
        let board = &image.board.name;
        if boot.hello.is_none() && !boot.stopped {
            let how = if timed_out {
                "it stayed silent"
            } else {
                &status
            };
            bail!("{board} did not start ({how})\n{complaints}");
        }
        if !boot.done && !boot.stopped {
            let reason = format!("{board} stopped with no word of why ({status}) {complaints}");
            boot.fail(reason.trim_end().to_owned());
        } else if !complaints.is_empty() {
            eprintln!("{complaints}");
        }
        Ok(boot)
    }

    /// Reads the console until the boot is over, and says whether its time ran out.
    fn follow(
        &self,
        guest: &Guest,
        image: &Image,
        first: &[u8],
        mut deadline: Instant,
        boot: &mut Boot,
    ) -> Result<bool> {
        let table = decode::table(&image.bytes, boot.bias)?;
        let mut decoder = Decoder::new(&table);
        let progress = Progress::new();
        let board = &image.board.name;
        let mut heard = Heard::Bytes(first.to_vec());
        let mut asked_where = false;
        loop {
            match (heard, &image.board.qemu) {
                (Heard::Bytes(bytes), _) => decoder.feed(&bytes, |item| {
                    match item {
                        Item::Record(number, record) => {
                            if let Record::Begin { index, name } = record {
                                progress.show(&format!("{board}: [{}] {name}", index + 1));
                                deadline = Instant::now() + self.timeout;
                            }
                            boot.accept(number, record, image);
                        }
                        Item::Log(line) => match boot.current() {
                            Some(running) => {
                                progress.log(&format!("[{board} {}] {line}", running.name))
                            }
                            None => progress.log(&format!("[{board}] {line}")),
                        },
                        Item::Damaged(error @ wire::Error::Format(_)) => {
                            return Err(anyhow!(error));
                        }
                        // If it was a record, the next one's number shows the loss.
                        Item::Damaged(_) => {
                            progress.log(&format!("[{board}] (bytes that are no defmt frame)"))
                        }
                    }
                    Ok(())
                })?,
                (Heard::End, _) => return Ok(false),
                (Heard::Silence, None) if !asked_where => {
                    guest.ask_where();
                    asked_where = true;
                    deadline = Instant::now() + PATIENCE;
                }
                (Heard::Silence, qemu) => {
                    let failure = Failure {
                        cause: Cause::Hang,
                        message: "",
                        location: None,
                        pc: qemu
                            .as_ref()
                            .and_then(|qemu| hung_at(guest, &qemu.pc, image, boot.bias)),
                        caller: None,
                    };
                    boot.stopped = boot.hello.is_some();
                    boot.fail(collect::describe(&failure, image, boot.bias));
                    return Ok(true);
                }
            }
            if boot.done || boot.stopped {
                return Ok(false);
            }
            heard = guest.listen(deadline);
        }
    }
}

/// Where a hung guest stands. One look may catch it in a handler or in Rust's own library, so the
/// first of several that finds it in the user's code wins.
fn hung_at(guest: &Guest, pc: &str, image: &Image, bias: u64) -> Option<u64> {
    let is_users = |pc: &u64| (image.locate(pc.wrapping_sub(bias))).is_some_and(|it| it.is_users);
    let mut places = guest.watch_register(pc).take(32).peekable();
    let first = places.peek().copied();
    places.find(is_users).or(first)
}
