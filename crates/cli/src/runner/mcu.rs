//! A chip that barebench's own microcontroller runs, on a thread of this process.

use super::{Abilities, Ending, Guest, Hang, Launch, Runner, RunnerArgs, Sound};
use anyhow::{Context, Result, ensure};
use barebench_board::Board;
use barebench_mcu::{Channel, End, Ended, Firmware, Host, Machine};
use barebench_report::results::Setup;
use barebench_trace::Traceable;
use defmt_decoder::{DecodeError, StreamDecoder, Table};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// The instructions that even a busy machine runs and models in a second.
const PACE: u64 = 10_000_000;
/// The writes that may wait to be heard.
const BACKLOG: usize = 1024;
const RTT_SYMBOL: &str = "_SEGGER_RTT";

pub(super) struct McuRunner {
    core: &'static str,
}

impl McuRunner {
    pub(super) fn new(board: &Board, machine: &RunnerArgs) -> Result<Self> {
        ensure!(
            machine.cpu.is_none() && machine.qemu_args.is_empty(),
            "{} does not run under QEMU: leave out --cpu and --qemu-args",
            board.name
        );
        Ok(Self {
            core: board.timing.core.map_or("", |core| core.name()),
        })
    }
}

impl Runner for McuRunner {
    fn abilities(&self) -> Abilities {
        Abilities {
            real_cycles: false,
            traces: true,
            profiles: true,
            counts_only_in_a_trace: true,
            restarts: true,
            locates_hangs: true,
            resets: false,
            shares_its_core: false,
            pace: PACE,
        }
    }

    fn describe(&self, setup: &mut Setup) -> Result<()> {
        setup.emulator = Some("barebench".to_owned());
        self.core.clone_into(&mut setup.cpu);
        Ok(())
    }

    fn traceable(&self) -> Option<Traceable> {
        Some(Traceable::Mcu)
    }

    fn start(&self, launch: Launch<'_>) -> Result<Box<dyn Guest + '_>> {
        let image = launch.image;
        let has_harness = launch.image.has_harness();
        let rom_file = image
            .board
            .mcu
            .as_ref()
            .and_then(|keys| keys.rom_file.as_ref());
        let rom = rom_file.map(|file| {
            std::fs::read(file)
                .with_context(|| format!("cannot read `mcu.rom-file`, {}", file.display()))
        });
        let firmware = Firmware {
            parts: image.parts(launch.options)?,
            rom: rom.transpose()?.unwrap_or_default(),
            finds_chip_set_up: has_harness,
            skipped: launch.interventions.skipped.clone(),
            interrupts: launch.interventions.interrupts.clone(),
            rtt: image
                .address_of(RTT_SYMBOL)
                .ok()
                .map(|address| address as u32),
        };
        let strings = firmware
            .rtt
            .and_then(|_| Table::parse(&image.bytes).ok().flatten());
        let board = image.board.clone();
        let tap = launch.tracer.and_then(|tracer| tracer.tap).cloned();
        let (started, start) = mpsc::channel();
        let (sender, console) = mpsc::sync_channel(BACKLOG);
        let shared = Arc::new(Shared::default());
        let theirs = shared.clone();
        // A timing model cannot move between threads, so the machine is made where it runs.
        let thread = thread::spawn(move || {
            let machine = Machine::new(&board, &firmware, tap)
                .map_err(|error| _ = started.send(error))
                .ok()?;
            drop(started);
            let defmt = strings.as_ref().map(Table::new_stream_decoder);
            Some(machine.run(&mut McuHost {
                console: sender,
                shared: &theirs,
                defmt,
            }))
        });
        if let Ok(error) = start.recv() {
            return Err(error).with_context(|| format!("cannot load {}", image.path.display()));
        }
        Ok(Box::new(McuGuest {
            console,
            shared,
            thread: Some(thread),
            ended: None,
            has_harness,
        }))
    }
}

#[derive(Default)]
struct Shared {
    is_stopped: AtomicBool,
    /// Where the core last stood.
    address: AtomicU32,
}

struct McuHost<'a> {
    console: SyncSender<Vec<u8>>,
    shared: &'a Shared,
    defmt: Option<Box<dyn StreamDecoder + Send + Sync + 'a>>,
}

impl Host for McuHost<'_> {
    // A send fails only once nobody listens.
    fn write(&mut self, channel: Channel, bytes: &[u8]) {
        let Some(decoder) = self.defmt.as_mut().filter(|_| channel == Channel::Defmt) else {
            _ = self.console.send(bytes.to_vec());
            return;
        };
        decoder.received(bytes);
        // Each frame has at least one byte, which bounds a decoder that cannot get past a bad one.
        for _ in 0..=bytes.len() {
            match decoder.decode() {
                Ok(frame) => {
                    _ = self
                        .console
                        .send(format!("{}\n", frame.display(false)).into_bytes())
                }
                Err(DecodeError::Malformed) => {}
                Err(DecodeError::UnexpectedEof) => break,
            }
        }
    }

    fn goes_on(&mut self, address: u32) -> bool {
        self.shared.address.store(address, Relaxed);
        !self.shared.is_stopped.load(Relaxed)
    }
}

struct McuGuest {
    console: Receiver<Vec<u8>>,
    shared: Arc<Shared>,
    thread: Option<JoinHandle<Option<Ended>>>,
    ended: Option<Ended>,
    has_harness: bool,
}

impl McuGuest {
    /// Stops the machine if it still runs, and says how it has ended.
    fn join(&mut self) -> Option<&Ended> {
        if let Some(thread) = self.thread.take() {
            self.shared.is_stopped.store(true, Relaxed);
            // Drain the console, as the machine may be blocked on writing to it.
            while self.console.recv().is_ok() {}
            self.ended = thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
        self.ended.as_ref()
    }
}

impl Drop for McuGuest {
    fn drop(&mut self) {
        self.shared.is_stopped.store(true, Relaxed);
    }
}

impl Guest for McuGuest {
    fn listen(&mut self, deadline: Instant) -> Result<Sound> {
        let has_harness = self.has_harness;
        let wait = deadline.checked_duration_since(Instant::now());
        Ok(
            match wait.map_or(Err(RecvTimeoutError::Timeout), |wait| {
                self.console.recv_timeout(wait)
            }) {
                Ok(bytes) => Sound::Bytes(bytes),
                Err(RecvTimeoutError::Timeout) => Sound::Silence,
                Err(RecvTimeoutError::Disconnected) => match self.join().map(|ended| ended.end) {
                    // A benchmark that can never go on has hung, and there is no need to wait for that.
                    Some(End::Stuck | End::Asleep) if has_harness => Sound::Silence,
                    _ => Sound::End,
                },
            },
        )
    }

    fn locate_hang(&mut self) -> Hang<'_> {
        Hang::Sampled(Box::new(std::iter::repeat_with(|| {
            thread::sleep(Duration::from_millis(1));
            self.shared.address.load(Relaxed).into()
        })))
    }

    fn stop(&mut self) {
        self.shared.is_stopped.store(true, Relaxed);
    }

    fn finish(mut self: Box<Self>) -> Ending {
        let Some(Ended {
            end,
            fault,
            guesses,
            ..
        }) = self.join().cloned()
        else {
            return Ending::with("no exit status".to_owned());
        };
        let described = fault
            .as_ref()
            .map(|(cause, address)| format!("{cause}, at {address:#x}"));
        let complaints = match end {
            End::LockedUp => format!(
                "the core locked up: {}",
                described.unwrap_or("it has no vector for an exception".to_owned())
            ),
            End::LacksRom(address) => format!(
                "it uses {address:#x} in the chip's boot ROM, which barebench does not have: name a copy as `mcu.rom-file` in a board's file, or --skip the function"
            ),
            _ => described.unwrap_or_default(),
        };
        let status = match end {
            End::Exited(status) => format!("exit status: {status}"),
            End::Reset => "it asked for a reset".to_owned(),
            End::Stuck => "it came to an endless loop".to_owned(),
            End::Asleep => "it went to sleep for good".to_owned(),
            End::LockedUp | End::LacksRom(_) | End::Stopped => "it was stopped".to_owned(),
        };
        Ending {
            has_failed: matches!(end, End::Exited(1..) | End::LockedUp | End::LacksRom(_)),
            is_stuck: end == End::Stuck,
            has_locked_up: end == End::LockedUp,
            fault,
            complaints,
            guesses,
            ..Ending::with(status)
        }
    }
}
