//! Any reader, as bytes that arrive by a deadline.

use super::Sound;
use std::io::{self, ErrorKind, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Instant;

/// The reads that may wait to be taken. A writer that is further ahead is held back.
const BACKLOG: usize = 1024;

pub(super) struct Console(Receiver<io::Result<Vec<u8>>>);

impl Console {
    pub(super) fn new(mut reader: impl Read + Send + 'static) -> Self {
        let (sender, chunks) = mpsc::sync_channel(BACKLOG);
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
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
        Self(chunks)
    }

    /// The next bytes, silence at the deadline, or the end. With no deadline it waits for as long as it
    /// takes.
    pub(super) fn listen(&self, deadline: Option<Instant>) -> io::Result<Sound> {
        let chunk = match deadline.map(|at| at.checked_duration_since(Instant::now())) {
            None => self.0.recv().map_err(RecvTimeoutError::from),
            Some(Some(wait)) => self.0.recv_timeout(wait),
            Some(None) => Err(RecvTimeoutError::Timeout),
        };
        match chunk {
            Ok(bytes) => bytes.map(Sound::Bytes),
            Err(RecvTimeoutError::Timeout) => Ok(Sound::Silence),
            Err(RecvTimeoutError::Disconnected) => Ok(Sound::End),
        }
    }
}
