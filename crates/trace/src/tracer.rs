//! Lends QEMU the plugin, and listens to that or to a simulator of RTL.

use crate::os::{self, Listener};
use crate::probes::Probes;
use crate::retired::Retired;
use crate::stream::{self, Analysis, Detail};
use crate::{Error, Isa, Program, TRACED_CALL};
use std::env::consts::DLL_EXTENSION;
use std::io::BufReader;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use tempfile::TempDir;

const PLUGIN: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/plugin.bin"));
/// QEMU skips to the next timer at once, so a CPU that sleeps for this long has none to wake it.
const LONGEST_SLEEP: Duration = Duration::from_secs(2);

/// What a trace can come from.
#[derive(Clone, Copy, Debug)]
pub enum Traceable<'a> {
    /// The QEMU that this command starts.
    Qemu(&'a str),
    /// barebench's simulator of a core's RTL, which tells of instructions and cycles alone.
    Rtl,
}

/// Analyses one boot, to which it lends its [`arguments`](Self::arguments).
pub struct Tracer<A: Analysis> {
    arguments: Vec<String>,
    listener: JoinHandle<Result<Vec<A::Outcome>, Error>>,
    stop: Stop,
    _folder: TempDir,
}

/// Ends a listener that still waits at this socket.
struct Stop(PathBuf);

impl Drop for Stop {
    fn drop(&mut self) {
        // If QEMU never connected, the listener gets this empty stream instead.
        drop(os::connect(&self.0));
    }
}

impl<A: Analysis> Tracer<A> {
    /// Starts to listen. `start` makes the analysis of each benchmark.
    pub fn new(
        source: Traceable<'_>,
        program: &Program,
        mut start: impl FnMut() -> Result<A, Error> + Send + 'static,
    ) -> Result<Self, Error> {
        let window = match A::ENDLESS {
            true => 0..0,
            false => program.symbol(TRACED_CALL).ok_or(Error::NoWindow)?,
        };
        let directory = tempfile::Builder::new().prefix("barebench").tempdir()?;
        let (listener, socket) = Listener::new(directory.path())?;
        let arguments = match source {
            Traceable::Qemu(qemu) => {
                check_for_plugins(qemu)?;
                let detail = start()?.detail();
                let option = lend_plugin(program, window, detail, directory.path(), &socket)?;
                vec!["-plugin".to_owned(), option]
            }
            Traceable::Rtl => vec![
                "--trace".to_owned(),
                socket.display().to_string(),
                window.start.to_string(),
                (window.end - window.start).to_string(),
            ],
        };
        let is_rtl = matches!(source, Traceable::Rtl);

        let stop = Stop(socket);
        let functions = program.functions.clone();
        let lent = directory.path().to_owned();
        let listener = thread::spawn(move || {
            let stream = listener.accept(A::ENDLESS.then_some(LONGEST_SLEEP))?;
            // QEMU has loaded the plugin by now. Gone at once, so that Ctrl-C leaves nothing behind.
            // Windows keeps a library that is in use, so there it goes with the tracer.
            let _ = std::fs::remove_dir_all(lent);
            match is_rtl {
                true => stream::analyse(Retired::new(stream), &functions, start),
                false => {
                    stream::analyse(BufReader::with_capacity(1 << 16, stream), &functions, start)
                }
            }
        });
        Ok(Self {
            arguments,
            listener,
            stop,
            _folder: directory,
        })
    }

    /// What to add to the machine's command line.
    pub fn arguments(&self) -> &[String] {
        &self.arguments
    }

    /// Whether the analysis has ended, so that QEMU can be stopped.
    pub fn is_finished(&self) -> bool {
        self.listener.is_finished()
    }

    /// Once the machine has ended: the outcome of each benchmark that opened all of its windows.
    pub fn finish(self) -> Result<Vec<A::Outcome>, Error> {
        drop(self.stop);
        self.listener
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

/// Writes the plugin and what it reads into `folder`, and gives the option that loads it.
fn lend_plugin(
    program: &Program,
    window: Range<u64>,
    detail: Detail,
    folder: &Path,
    socket: &Path,
) -> Result<String, Error> {
    let plugin = folder.join("plugin").with_extension(DLL_EXTENSION);
    std::fs::write(&plugin, PLUGIN)?;
    let accesses = !matches!(detail, Detail::None);
    let probes = match detail {
        Detail::None | Detail::Accesses => Probes::default(),
        Detail::Timing(core) => Probes::for_model(program, core),
        Detail::Operands(probes) => probes,
    };
    let probes_file = folder.join("probes");
    std::fs::write(&probes_file, probes.encode())?;
    Ok(format!(
        "file={},socket={},probes={},start={},end={},accesses={accesses},family={},cortex-m={}",
        quoted(&plugin),
        quoted(socket),
        quoted(&probes_file),
        window.start,
        window.end,
        family(program.isa()),
        probes.core.is_some()
    ))
}

/// What QEMU's source calls an architecture.
fn family(isa: Isa) -> &'static str {
    match isa {
        Isa::Arm | Isa::Thumb => "arm",
        Isa::Aarch64 => "aarch64",
        Isa::X86_64 => "x86",
        Isa::S390x => "s390",
        Isa::Riscv32 | Isa::Riscv64 => "riscv",
    }
}

/// In QEMU's options a comma is written twice.
fn quoted(path: &Path) -> String {
    path.display().to_string().replace(',', ",,")
}

/// A QEMU that does not start at all is left for the boot to report.
fn check_for_plugins(qemu: &str) -> Result<(), Error> {
    let help = Command::new(qemu)
        .arg("-help")
        .stdin(Stdio::null())
        .output();
    let offers_plugins = |help: &[u8]| String::from_utf8_lossy(help).contains("\n-plugin ");
    match help {
        Ok(help) if help.status.success() && !offers_plugins(&help.stdout) => {
            Err(Error::NoPlugins(qemu.to_owned()))
        }
        _ => Ok(()),
    }
}
