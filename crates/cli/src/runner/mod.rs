//! The ways to run an image, behind one trait.
//!
//! A [`Runner`] starts an image and says what it can do; a [`Guest`] is one boot, seen through its
//! console. Neither reads a record. The rest of the command asks for [`Abilities`], and never which
//! runner a board has, so a new runner is one module and an arm in [`RunnerArgs::runner`].

mod capture;
mod child;
mod command;
mod complaints;
mod console;
mod kvm;
mod mcu;
mod monitor;
mod probe;
mod process;
mod qemu;
mod rtl;
mod text_mode;

pub(crate) use capture::{Capture, DEFAULT_BAUD};
pub(crate) use probe::chip_info;
pub use qemu::qemu_command_line;

use crate::image::Image;
use anyhow::{Context, Result};
use barebench_board::{Board, Runs, Words};
use barebench_mcu::{Guess, Periodic};
use barebench_report::results::Setup;
use barebench_trace::Traceable;
use barebench_trace::tap::Tap;
use barebench_wire::Options;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

/// How long a guest gets to say where it stands, or to end.
pub(crate) const PATIENCE: Duration = Duration::from_secs(5);

/// The [`pace`](Abilities::pace) of a processor that runs an operating system, in cycles or ticks.
const COMPUTERS_PACE: u64 = 1_000_000_000;
/// The [`pace`](Abilities::pace) of a microcontroller whose clock is not known.
const MICROCONTROLLERS_PACE: u64 = 4_000_000;

/// The [`pace`](Abilities::pace) of a real board.
fn pace_of(board: &Board) -> u64 {
    let guess = if board.memory.flash.is_some() {
        MICROCONTROLLERS_PACE
    } else {
        COMPUTERS_PACE / 4
    };
    board.clock.map_or(guess, |hertz| hertz.0 / 2)
}

/// What a runner can do.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Abilities {
    /// The runner's cycles are those of a real core.
    pub(crate) real_cycles: bool,
    /// The runner can report each instruction to an analysis, with its accesses and operands.
    pub(crate) traces: bool,
    /// The runner can report at least where each instruction lies.
    pub(crate) profiles: bool,
    /// The machine has no counter of instructions, so a trace stands in for one.
    pub(crate) counts_only_in_a_trace: bool,
    /// The runner starts the image itself, so it can go on after a benchmark that stops the machine.
    pub(crate) restarts: bool,
    /// The runner can tell where a silent image stands.
    pub(crate) locates_hangs: bool,
    /// The runner can reset a running machine, which is quicker than starting another.
    pub(crate) resets: bool,
    /// The image runs on this machine's own core, so its figures differ from one boot to the next.
    pub(crate) shares_its_core: bool,
    /// What a benchmark is sure to count in a second. A number of calls must not follow the wall
    /// clock, so this is what turns `--timeout` into a budget.
    pub(crate) pace: u64,
}

/// Runs the images of one board.
pub(crate) trait Runner: Sync {
    fn abilities(&self) -> Abilities;

    /// The name and version of the program that the runner needs. If that is missing, the error says
    /// how to install it.
    fn tool(&self) -> Result<Option<String>> {
        Ok(None)
    }

    /// Fills in the machine that the runner's figures come from.
    fn describe(&self, _setup: &mut Setup) -> Result<()> {
        Ok(())
    }

    /// What to do if the image finds no PMU, where there should be one.
    fn remedy_for_no_pmu(&self) -> Option<&'static str> {
        None
    }

    /// The error to give if the image finds that it is emulated, for a runner that is of no use then.
    fn objection_to_emulation(&self) -> Option<&'static str> {
        None
    }

    /// Why the figures mean nothing, if an addition in the image's chain of them took this many ticks of its timer.
    fn objection_to_clock(&self, _ticks_an_add: f64) -> Option<String> {
        None
    }

    /// What a tracer listens to, if the runner [`profiles`](Abilities::profiles).
    fn traceable(&self) -> Option<Traceable> {
        None
    }

    fn start(&self, launch: Launch<'_>) -> Result<Box<dyn Guest + '_>>;
}

/// What one boot is to do.
#[derive(Clone, Copy)]
pub(crate) struct Launch<'a> {
    pub(crate) image: &'a Image,
    pub(crate) options: &'a Options<'a>,
    pub(crate) tracer: Option<Attachment<'a>>,
    pub(crate) interventions: &'a Interventions,
}

/// What is done for firmware that would not get to its work by itself.
#[derive(Default)]
pub(crate) struct Interventions {
    /// The addresses of the functions that return at once.
    pub(crate) skipped: Vec<u32>,
    pub(crate) interrupts: Vec<Periodic>,
    /// The lines to type on the UART, each once the firmware has printed `prompt`.
    pub(crate) lines: Vec<String>,
    pub(crate) prompt: String,
}

/// What a tracer needs of the runner's program.
#[derive(Clone, Copy)]
pub(crate) struct Attachment<'a> {
    /// More words for the command line of the runner's program.
    pub(crate) arguments: &'a [String],
    /// Where a machine in this process sends its records.
    pub(crate) tap: Option<&'a Tap>,
    /// The tracer reads the stack pointer at each instruction.
    pub(crate) reads_stack_pointer: bool,
}

impl<'a> Launch<'a> {
    /// The options, with a number of this boot's own for the image to send back. A tool that fails
    /// to flash leaves an earlier image running, whose figures must not pass for this one's.
    fn numbered(&self) -> Options<'a> {
        Options {
            build: RandomState::new().hash_one(()).max(1),
            ..self.options.clone()
        }
    }
}

/// One boot of an image. Dropping it stops the machine.
pub(crate) trait Guest {
    /// The console's next bytes. Past the deadline the answer is silence, however much the guest
    /// prints.
    fn listen(&mut self, deadline: Instant) -> Result<Sound>;

    /// The `build` that the guest's records must carry.
    fn build(&self) -> u64 {
        0
    }

    /// How far the program was loaded from where it was linked.
    fn load_bias(&self) -> u64 {
        0
    }

    /// Whether the console was saved earlier, so that it ends by itself and may hold several boots.
    fn is_recording(&self) -> bool {
        false
    }

    /// Where the guest stands, if its runner [`locates_hangs`](Abilities::locates_hangs).
    fn locate_hang(&mut self) -> Hang<'_> {
        Hang::Sampled(Box::new(std::iter::empty()))
    }

    /// Sends bytes to the guest's UART, if the guest was started with [`Interventions::lines`].
    fn type_in(&mut self, _bytes: &[u8]) -> Result<()> {
        Ok(())
    }

    /// Resets the machine, if its runner [`resets`](Abilities::resets). False if that failed.
    fn reset(&mut self) -> bool {
        false
    }

    /// Gives a machine whose image is about to power it off a moment to do so.
    fn await_power_off(&mut self) {}

    /// Asks the machine to end. What it has printed can still be heard.
    fn stop(&mut self) {}

    /// Stops the machine in good order.
    fn finish(self: Box<Self>) -> Ending;
}

/// What waiting for a console brought.
pub(crate) enum Sound {
    Bytes(Vec<u8>),
    Silence,
    End,
}

/// How a silent guest's place becomes known.
pub(crate) enum Hang<'a> {
    /// The guest is watched from outside: each item is one more reading of its program counter.
    Sampled(Box<dyn Iterator<Item = u64> + 'a>),
    /// The guest has been asked, and will answer with a record.
    WillReport,
}

/// How a boot ended.
pub(crate) struct Ending {
    /// How the runner's program ended, in words such as `exit status: 1`.
    pub(crate) status: String,
    /// The runner's program ended with an error status, or by a signal.
    pub(crate) has_failed: bool,
    /// The exit status of the runner's program, if it has one.
    code: Option<i32>,
    /// What the runner's program complained of, unless that has been shown.
    pub(crate) complaints: String,
    /// The guest came to a loop that nothing could end.
    pub(crate) is_stuck: bool,
    /// The guest's core has faulted where no handler could take the fault.
    pub(crate) has_locked_up: bool,
    /// The cause of the fault that the guest was handling and the address of the instruction, if the
    /// runner knows them.
    pub(crate) fault: Option<(String, u32)>,
    /// The values that were given to devices' registers, to end waits.
    pub(crate) guesses: Vec<Guess>,
    /// The access that stopped the machine, where the core cannot be given a fault for it.
    pub(crate) bad_access: Option<BadAccess>,
}

impl Ending {
    fn with(status: String) -> Self {
        Self {
            status,
            has_failed: false,
            code: None,
            complaints: String::new(),
            is_stuck: false,
            has_locked_up: false,
            fault: None,
            guesses: Vec::new(),
            bad_access: None,
        }
    }
}

/// A load or a store that reached no memory.
#[derive(Clone, Copy)]
pub(crate) struct BadAccess {
    pub(crate) is_store: bool,
    pub(crate) pc: u64,
    /// The link register.
    pub(crate) caller: u64,
    pub(crate) address: u64,
}

/// The options of every command that runs an image.
#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct RunnerArgs {
    /// The CPU that QEMU emulates, as its -cpu takes it
    #[arg(long, value_name = "MODEL")]
    cpu: Option<String>,
    /// More arguments for QEMU, split into words as a shell would
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    qemu_args: Vec<Words>,
    /// Fail a benchmark that takes longer than this
    #[arg(long, value_name = "SECS", default_value = "60", value_parser = seconds)]
    pub(crate) timeout: Duration,
}

impl RunnerArgs {
    /// What runs this board's images.
    pub(crate) fn runner(&self, board: &Board) -> Result<Box<dyn Runner>> {
        Ok(match board.runs() {
            Runs::Process => Box::new(process::ProcessRunner),
            Runs::Qemu(keys) => Box::new(qemu::QemuRunner::new(board, keys, self)?),
            Runs::Mcu(_) => Box::new(mcu::McuRunner::new(board, self)?),
            Runs::Rtl(keys) => Box::new(rtl::RtlRunner::new(board, keys)),
            Runs::Probe(keys) => Box::new(probe::ProbeRunner::new(board, keys)),
            Runs::Command(words) => Box::new(command::UsersCommand::new(board, words)?),
        })
    }
}

/// What runs a board when no option changes the machine.
pub(crate) fn of(board: &Board) -> Result<Box<dyn Runner>> {
    RunnerArgs::default().runner(board)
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
