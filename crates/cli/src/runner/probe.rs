//! A chip that probe-rs flashes and listens to.

use super::child::Child;
use super::complaints::Complaints;
use super::{Abilities, Ending, Guest, Launch, Runner, Sound};
use crate::tool;
use anyhow::{Result, bail, ensure};
use barebench_board::{self as board, Board, Layout};
use barebench_report::results::Setup;
use barebench_wire::PROBE_PREFIX;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const PROGRAM: &str = "probe-rs";
/// The first version that has all the arguments of [`ProbeRunner::start`].
const LEAST_VERSION: [u32; 2] = [0, 30];
const INSTALL: &str = "cargo install --locked probe-rs-tools";
/// The word in probe-rs's error for a chip whose debug port is locked, as a new nRF's is.
const LOCKED: &str = "erase_all";
const UNLOCK: &str = "hint: the chip's debug port is locked, and opens only if all of the chip is erased, its \
    boot loader and settings too. To allow that, run this once with PROBE_RS_ALLOW_ERASE_ALL=true";
/// The starts of some chips' names, and what makes each far slower out of reset than under most firmware.
const SLOW_STARTS: [(&str, &str); 9] = [
    ("nrf52832", CACHE_OFF),
    ("nrf52833", CACHE_OFF),
    ("nrf52840", CACHE_OFF),
    ("nrf53", CACHE_OFF),
    ("nrf54", CACHE_OFF),
    ("nrf91", CACHE_OFF),
    ("stm32h74", SEVEN_WAIT_STATES),
    ("stm32h75", SEVEN_WAIT_STATES),
    ("stm32f7", "its caches off"),
];
const CACHE_OFF: &str = "the flash's cache off";
const SEVEN_WAIT_STATES: &str = "7 wait states and its caches off";
/// The address from which a Cortex-M fetches over the bus that it uses for data.
const SYSTEM_BUS: u64 = 0x2000_0000;
/// What probe-rs says of every run that goes well.
const HARMLESS: [&str; 2] = ["Finished in", "Firmware exited successfully"];
/// How much of probe-rs's stderr is read. Its error comes last, after all of its warnings.
const COMPLAINT_BYTES: u64 = 64 << 10;
/// How long probe-rs gets to end by itself and release the probe, once the image has ended.
const GRACE: Duration = Duration::from_secs(2);

pub(super) struct ProbeRunner {
    keys: board::Probe,
    pace: u64,
    /// How the chip is set up, as the heading of a report says it.
    state: String,
}

impl ProbeRunner {
    pub(super) fn new(board: &Board, keys: &board::Probe) -> Self {
        let slow_start = SLOW_STARTS
            .iter()
            .find(|(family, _)| keys.chip_name().starts_with(family));
        let mut state = match (&board.code, board.modelled_twin(), slow_start) {
            (Some(code), ..) => format!("as {code} sets it up"),
            (_, Some(twin), _) => format!(
                "at its clock out of reset, with the flash set up as on the board {}",
                twin.name
            ),
            (.., Some((_, slowness))) => format!("as it comes out of reset, with {slowness}"),
            (.., None) => "as it comes out of reset".to_owned(),
        };
        if board
            .memory
            .flash
            .is_some_and(|code| code.start.0 >= SYSTEM_BUS)
        {
            state += ", with the code in RAM, which it fetches over the bus for data";
        }
        Self {
            keys: keys.clone(),
            pace: super::pace_of(board),
            state,
        }
    }
}

fn probe_rs() -> Command {
    let mut command = Command::new(PROGRAM);
    command
        .env("RUST_BACKTRACE", "0")
        .env("NO_COLOR", "1")
        .stdin(Stdio::null());
    command
}

fn ask(arguments: &[&str]) -> Result<String> {
    match tool::answer(probe_rs().args(arguments)) {
        Err(error) if error.is::<std::io::Error>() => {
            bail!("{PROGRAM} is not installed. Install it with: {INSTALL}")
        }
        answer => answer,
    }
}

/// What probe-rs prints of a chip's cores and memory.
pub(crate) fn chip_info(chip: &str) -> Result<String> {
    ask(&["chip", "info", "--", chip])
}

impl Runner for ProbeRunner {
    fn abilities(&self) -> Abilities {
        Abilities {
            real_cycles: true,
            traces: false,
            profiles: false,
            counts_only_in_a_trace: false,
            restarts: true,
            locates_hangs: false,
            resets: false,
            shares_its_core: false,
            pace: self.pace,
        }
    }

    fn tool(&self) -> Result<Option<String>> {
        let version = ask(&["--version"])?
            .lines()
            .next()
            .unwrap_or_default()
            .to_owned();
        let [major, minor] = LEAST_VERSION;
        ensure!(
            tool::is_at_least(&version, &LEAST_VERSION),
            "{version} is too old, as barebench needs {major}.{minor} or later. Update it with: {INSTALL}"
        );
        Ok(Some(version))
    }

    fn describe(&self, setup: &mut Setup) -> Result<()> {
        setup.cpu = self.keys.chip_name();
        setup.state = Some(self.state.clone());
        Ok(())
    }

    fn start(&self, launch: Launch<'_>) -> Result<Box<dyn Guest + '_>> {
        let options = launch.numbered();
        let (complaints, their_stderr) = Complaints::new()?;
        let child = Child::start(launch.image, &options, Layout::Elf, |elf| {
            let mut command = probe_rs();
            command.arg("run").arg(format!("--chip={}", self.keys.chip));
            // The image reports its own faults, with their place in the source.
            command.args([
                "--no-catch-hardfault",
                "--non-interactive",
                "--no-timestamps",
            ]);
            command
                .args(&self.keys.args.0)
                .arg(elf)
                .stderr(their_stderr);
            command
        })?;
        Ok(Box::new(ProbeGuest {
            child,
            complaints,
            build: options.build,
            line: Vec::new(),
            said: Vec::new(),
        }))
    }
}

struct ProbeGuest {
    child: Child,
    complaints: Complaints,
    build: u64,
    /// What has come of the latest line.
    line: Vec<u8>,
    /// The lines on stdout that are probe-rs's own.
    said: Vec<String>,
}

impl Guest for ProbeGuest {
    fn listen(&mut self, deadline: Instant) -> Result<Sound> {
        let text = match self.child.listen(deadline)? {
            Sound::Bytes(text) => text,
            quiet => return Ok(quiet),
        };
        let mut bytes = Vec::new();
        for piece in text.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend(piece);
            if piece.ends_with(b"\n") {
                let line = String::from_utf8_lossy(&std::mem::take(&mut self.line)).into_owned();
                // A fault may have cut an earlier write short.
                let digits = line.trim_end().rsplit_once(PROBE_PREFIX);
                match digits.and_then(|(_, digits)| hex::decode(digits).ok()) {
                    Some(decoded) => bytes.extend(decoded),
                    None => self.said.push(line.trim_end().to_owned()),
                }
            }
        }
        Ok(Sound::Bytes(bytes))
    }

    fn build(&self) -> u64 {
        self.build
    }

    fn finish(mut self: Box<Self>) -> Ending {
        let ending = self.child.finish(GRACE);
        self.said
            .retain(|line| !HARMLESS.iter().any(|words| line.contains(words)));
        self.said
            .extend(self.complaints.lines(COMPLAINT_BYTES, &HARMLESS));
        if self.said.iter().any(|line| line.contains(LOCKED)) {
            self.said.push(UNLOCK.to_owned());
        }
        Ending {
            complaints: self.said.join("\n").trim().to_owned(),
            ..ending
        }
    }
}
