//! A serial port, a file or stdin, as bytes that arrive by a deadline.

use anyhow::{Context, Result, ensure};
use std::fs::{self, File};
use std::io::{self, ErrorKind, IsTerminal, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

pub(crate) struct Source {
    name: String,
    /// It is a saved file, and so it ends by itself.
    pub(super) is_saved: bool,
    copy: Option<File>,
    chunks: Receiver<io::Result<Vec<u8>>>,
}

impl Source {
    pub(crate) fn open(path: &Path, baud: u32) -> Result<Self> {
        if path == Path::new("-") {
            // A terminal would alter the bytes, and more likely nobody meant to type them.
            ensure!(
                !io::stdin().is_terminal(),
                "name a serial port or a file to read"
            );
            let stdin = File::from(io::stdin().as_fd().try_clone_to_owned()?);
            return Ok(Self::reading(
                "stdin".to_owned(),
                stdin.metadata()?.is_file(),
                stdin,
            ));
        }
        let name = path.display().to_string();
        let open = || {
            let kind = fs::metadata(path)?.file_type();
            if !kind.is_char_device() {
                return Ok(Self::reading(
                    name.clone(),
                    kind.is_file(),
                    File::open(path)?,
                ));
            }
            let port = serialport::new(path.to_string_lossy(), baud);
            let port = port.timeout(Duration::from_secs(60)).open()?;
            eprintln!("listening on {name} at {baud} baud: switch the board on, or reset it");
            anyhow::Ok(Self::reading(name.clone(), false, port))
        };
        open().with_context(|| format!("cannot open {name}"))
    }

    fn reading(name: String, is_saved: bool, mut reader: impl Read + Send + 'static) -> Self {
        let (sender, chunks) = mpsc::sync_channel(64);
        std::thread::spawn(move || {
            let mut buffer = vec![0; 16 << 10];
            loop {
                let chunk = match reader.read(&mut buffer) {
                    Ok(0) => return,
                    Ok(length) => Ok(buffer[..length].to_vec()),
                    Err(error) => match error.kind() {
                        ErrorKind::TimedOut | ErrorKind::Interrupted => continue,
                        _ => Err(error),
                    },
                };
                let failed = chunk.is_err();
                if sender.send(chunk).is_err() || failed {
                    return;
                }
            }
        });
        Self {
            name,
            is_saved,
            copy: None,
            chunks,
        }
    }

    /// Also writes what is read to a new file.
    pub(crate) fn copy_to(&mut self, path: &Path) -> Result<()> {
        // An existing file may be an earlier capture, or the source itself.
        let file = File::create_new(path);
        self.copy = Some(file.with_context(|| format!("cannot make {}", path.display()))?);
        Ok(())
    }

    pub(super) fn keep(&self, bytes: &[u8]) -> Result<()> {
        let written = self
            .copy
            .as_ref()
            .map_or(Ok(()), |mut copy| copy.write_all(bytes));
        written.context("cannot write the file of --save")
    }

    /// The next bytes, or why there are no more.
    pub(super) fn next(&self, since: Instant, patience: Duration) -> Result<Vec<u8>, String> {
        let name = &self.name;
        let heard = match patience.checked_sub(since.elapsed()) {
            _ if self.is_saved => self.chunks.recv().map_err(RecvTimeoutError::from),
            Some(left) => self.chunks.recv_timeout(left),
            None => Err(RecvTimeoutError::Timeout),
        };
        match heard {
            Ok(chunk) => chunk.map_err(|error| format!("cannot read {name}: {error}")),
            Err(RecvTimeoutError::Disconnected) => Err(format!("{name} ended")),
            Err(RecvTimeoutError::Timeout) => Err(format!(
                "{name} gave no record for {patience:?} (--timeout)"
            )),
        }
    }
}
