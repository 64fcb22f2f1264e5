//! Lends QEMU the plugin, and listens to that or to a simulator of RTL or to a microcontroller in this
//! process.

use crate::code::Code;
use crate::os::{self, Listener};
use crate::stream::{self, Feed};
use crate::tap::Tap;
use crate::windows::Windows;
use crate::{Detail, Error, Program};
use std::env::consts::DLL_EXTENSION;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use tempfile::TempDir;

const PLUGIN: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/plugin.bin"));
/// The sleep that ends a trace. QEMU skips to the next timer at once, so a core that sleeps for this long has
/// no timer to wake it.
const LONGEST_SLEEP: Duration = Duration::from_secs(2);

/// What a trace can come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Traceable {
    /// QEMU, with `-icount`. Before 9.0 it must also run one instruction a block for
    /// [`Detail::stack_pointer`].
    Qemu,
    /// barebench's simulator of a core's RTL, which tells of instructions and cycles alone.
    Rtl,
    /// barebench's own microcontroller, which takes the tracer's [`tap`](Tracer::tap).
    Mcu,
}

/// Analyses all that one machine runs, to which it lends its [`arguments`](Self::arguments).
pub struct Tracer<T> {
    arguments: Vec<String>,
    listener: JoinHandle<Result<T, Error>>,
    line: Line,
    silence: Arc<AtomicBool>,
}

/// How the records come. Dropping it ends a listener that nothing has come to.
enum Line {
    Socket {
        _stop: ListenerGuard,
        _folder: TempDir,
    },
    Channel(Tap),
}

/// Ends a listener that still waits at this socket.
struct ListenerGuard(PathBuf);

impl Drop for ListenerGuard {
    fn drop(&mut self) {
        // If QEMU never connected, the listener gets this empty stream instead.
        drop(os::connect(&self.0));
    }
}

impl<T: Send + 'static> Tracer<T> {
    /// Starts to listen. `start` makes the source of windows, on the thread that feeds it.
    pub fn new<W: Windows<Outcome = T>>(
        source: Traceable,
        program: &Program,
        detail: &Detail,
        start: impl FnOnce() -> W + Send + 'static,
    ) -> Result<Self, Error> {
        let functions = program.functions.clone();
        if source == Traceable::Mcu {
            let (tap, batches) = Tap::new(detail.settings(program));
            let listener = thread::spawn(move || {
                let windows = start();
                let mut feed = Feed::new(Code::new(functions, windows.cuts()), windows);
                stream::read_batches(batches, &mut feed)?;
                feed.finish()
            });
            return Ok(Self {
                arguments: Vec::new(),
                listener,
                line: Line::Channel(tap),
                silence: Arc::default(),
            });
        }
        let folder = tempfile::Builder::new().prefix("barebench").tempdir()?;
        let (listener, socket) = Listener::new(folder.path())?;
        let arguments = match source {
            Traceable::Qemu => {
                let settings = detail.settings(program).encode();
                vec![
                    "-plugin".to_owned(),
                    lend_plugin(&settings, folder.path(), &socket)?,
                ]
            }
            _ => vec!["--trace".to_owned(), socket.display().to_string()],
        };

        let (lent, silence) = (folder.path().to_owned(), Arc::<AtomicBool>::default());
        let their_silence = silence.clone();
        let listener = thread::spawn(move || {
            let windows = start();
            let stream = listener.accept(W::ENDS_IN_SLEEP.then_some(LONGEST_SLEEP))?;
            // QEMU has loaded the plugin by now. Remove its folder at once, so that Ctrl-C leaves nothing.
            // Windows keeps a library that is in use, so there the folder goes with the tracer.
            let _ = std::fs::remove_dir_all(lent);
            let mut feed = Feed::new(Code::new(functions, windows.cuts()), windows);
            feed.silence = their_silence;
            let has_heard = match source {
                Traceable::Qemu => stream::read_words(stream, &mut feed)?,
                _ => stream::read_retired(stream, &mut feed)?,
            };
            if !has_heard && source == Traceable::Qemu {
                return Err(Error::NoPlugin);
            }
            feed.finish()
        });
        Ok(Self {
            arguments,
            listener,
            line: Line::Socket {
                _stop: ListenerGuard(socket),
                _folder: folder,
            },
            silence,
        })
    }

    /// What to add to the machine's command line.
    pub fn arguments(&self) -> &[String] {
        &self.arguments
    }

    /// What a microcontroller in this process is to send its records to.
    pub fn tap(&self) -> Option<&Tap> {
        match &self.line {
            Line::Channel(tap) => Some(tap),
            Line::Socket { .. } => None,
        }
    }

    /// Whether the analysis has ended, so that the machine can be stopped.
    pub fn is_finished(&self) -> bool {
        self.listener.is_finished()
    }

    /// Whether the machine has told of no instruction for some seconds, since this was last asked. Its core
    /// may be taking one exception after another, at a vector that has no code.
    pub fn has_fallen_silent(&self) -> bool {
        self.silence.swap(false, Relaxed)
    }

    /// What was found, once the machine has ended.
    pub fn finish(self) -> Result<T, Error> {
        drop(self.line);
        self.listener
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

/// Writes the plugin and its settings into `folder`, and gives the option that loads it.
fn lend_plugin(settings: &str, folder: &Path, socket: &Path) -> Result<String, Error> {
    let plugin = folder.join("plugin").with_extension(DLL_EXTENSION);
    let settings_file = folder.join("settings");
    std::fs::write(&plugin, PLUGIN)?;
    std::fs::write(&settings_file, settings)?;
    Ok(format!(
        "file={},socket={},settings={}",
        quoted(&plugin),
        quoted(socket),
        quoted(&settings_file)
    ))
}

/// A path as QEMU's options take it, with each comma written twice.
fn quoted(path: &Path) -> String {
    path.display().to_string().replace(',', ",,")
}
