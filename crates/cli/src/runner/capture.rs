//! A board that somebody else starts, heard through a serial port, a file or stdin.

use super::console::Console;
use super::{Abilities, Ending, Guest, Launch, Runner, Sound};
use crate::os;
use anyhow::{Context, Result, ensure};
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub(crate) const DEFAULT_BAUD: u32 = 115_200;

pub(crate) struct Capture {
    /// A serial port, a file, or `-` for stdin.
    pub(crate) source: PathBuf,
    pub(crate) baud: u32,
    /// A new file that also gets the bytes.
    pub(crate) save: Option<PathBuf>,
    /// The build that the board should be running.
    pub(crate) build: u64,
}

impl Capture {
    /// The source's name, whether it is a saved file, and its bytes.
    fn open(&self) -> Result<(String, bool, Console)> {
        if self.source == Path::new("-") {
            // A terminal would alter the bytes, and more likely nobody meant to type them.
            ensure!(
                !io::stdin().is_terminal(),
                "name a serial port or a file to read"
            );
            let (stdin, is_file) = os::stdin()?;
            return Ok(("stdin".to_owned(), is_file, Console::new(stdin)));
        }
        let name = self.source.display().to_string();
        let baud = self.baud;
        let open = || {
            if !os::is_serial_port(&self.source) {
                let file = File::open(&self.source)?;
                return Ok((self.source.is_file(), Console::new(file)));
            }
            let port = serialport::new(self.source.to_string_lossy(), baud);
            let port = port.timeout(Duration::from_secs(60)).open()?;
            eprintln!("listening on {name} at {baud} baud: switch the board on, or reset it");
            anyhow::Ok((false, Console::new(port)))
        };
        let (is_file, console) = open().with_context(|| format!("cannot open {name}"))?;
        Ok((name, is_file, console))
    }
}

impl Runner for Capture {
    fn abilities(&self) -> Abilities {
        Abilities {
            real_cycles: true,
            traces: false,
            profiles: false,
            counts_only_in_a_trace: false,
            restarts: false,
            locates_hangs: false,
            resets: false,
            shares_its_core: false,
            pace: 0,
        }
    }

    fn start(&self, _: Launch<'_>) -> Result<Box<dyn Guest + '_>> {
        let (name, is_recording, console) = self.open()?;
        // An existing file may be an earlier capture, or the source itself.
        let create = |path: &Path| {
            File::create_new(path).with_context(|| format!("cannot make {}", path.display()))
        };
        Ok(Box::new(Listening {
            copy: self.save.as_deref().map(create).transpose()?,
            status: format!("{name} ended"),
            name,
            is_recording,
            console,
            build: self.build,
        }))
    }
}

struct Listening {
    name: String,
    is_recording: bool,
    console: Console,
    copy: Option<File>,
    build: u64,
    /// Why there are no more bytes.
    status: String,
}

impl Guest for Listening {
    fn listen(&mut self, deadline: Instant) -> Result<Sound> {
        let deadline = (!self.is_recording).then_some(deadline);
        // An unplugged port loses none of what it has sent.
        let sound = self.console.listen(deadline).unwrap_or_else(|error| {
            self.status = format!("cannot read {}: {error}", self.name);
            Sound::End
        });
        match (&sound, &mut self.copy) {
            (Sound::Bytes(bytes), Some(copy)) => {
                copy.write_all(bytes)
                    .context("cannot write the file of --save")?;
            }
            (Sound::Silence, _) => self.status = format!("{} ran past --timeout", self.name),
            _ => {}
        }
        Ok(sound)
    }

    fn build(&self) -> u64 {
        self.build
    }

    fn is_recording(&self) -> bool {
        self.is_recording
    }

    fn finish(self: Box<Self>) -> Ending {
        Ending::with(self.status)
    }
}
