//! A running image: QEMU or a process of the host. It never outlives this command.

use crate::board::Qemu;
use anyhow::{Context, Result};
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

/// How long a guest gets to say where it stands.
pub(crate) const PATIENCE: Duration = Duration::from_secs(5);

/// What waiting for the console brought.
pub(crate) enum Heard {
    Bytes(Vec<u8>),
    Silence,
    End,
}

pub(crate) struct Guest {
    child: Child,
    console: Receiver<Vec<u8>>,
    /// QEMU's monitor, and what QEMU wrote to stderr.
    qemu: Option<(UnixStream, File)>,
}

impl Guest {
    pub(crate) fn emulate(qemu: &Qemu, arguments: &[String], kernel: &Path) -> Result<Self> {
        let (monitor, their_monitor) = UnixStream::pair()?;
        let complaints = tempfile::tempfile()?;
        let mut command = Command::new(&qemu.program);
        command.args(["-chardev", "file,id=console,path=/dev/stdout"]);
        command.args(["-chardev", "socket,id=monitor,fd=0", "-mon", "monitor"]);
        command.arg("-kernel").arg(kernel).args(arguments);
        command
            .stdin(OwnedFd::from(their_monitor))
            .stderr(complaints.try_clone()?);
        Self::start(command, Some((monitor, complaints)))
    }

    pub(crate) fn execute(program: &Path) -> Result<Self> {
        let mut command = Command::new(program);
        command.stdin(Stdio::null());
        Self::start(command, None)
    }

    fn start(mut command: Command, qemu: Option<(UnixStream, File)>) -> Result<Self> {
        // Ctrl-C reaches the guest through the process group. This covers every other death.
        #[cfg(target_os = "linux")]
        {
            let parent = std::process::id();
            let die_with_parent = move || {
                // SAFETY: both calls are async-signal-safe and touch no memory.
                let orphaned = unsafe {
                    libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                    libc::getppid() as u32 != parent
                };
                if orphaned {
                    Err(std::io::ErrorKind::Interrupted.into())
                } else {
                    Ok(())
                }
            };
            // SAFETY: the closure neither allocates nor locks.
            unsafe { command.pre_exec(die_with_parent) };
        }
        let child = command.stdout(Stdio::piped()).spawn();
        let mut child =
            child.with_context(|| format!("cannot start {:?}", command.get_program()))?;
        let mut stdout = child.stdout.take().context("no pipe")?;
        let (sender, console) = mpsc::sync_channel(1024);
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = stdout.read(&mut buffer)
                && sender.send(buffer[..length].to_vec()).is_ok()
            {}
        });
        Ok(Self {
            child,
            console,
            qemu,
        })
    }

    /// The console's next bytes. Past the deadline there is silence, however much it prints.
    pub(crate) fn listen(&self, deadline: Instant) -> Heard {
        let Some(wait) = deadline.checked_duration_since(Instant::now()) else {
            return Heard::Silence;
        };
        match self.console.recv_timeout(wait) {
            Ok(mut bytes) => {
                // QEMU writes one byte at a time.
                bytes.extend(self.console.try_iter().take(1024).flatten());
                Heard::Bytes(bytes)
            }
            Err(RecvTimeoutError::Timeout) => Heard::Silence,
            Err(RecvTimeoutError::Disconnected) => Heard::End,
        }
    }

    /// Asks QEMU's monitor for the register with this name, again and again as the guest runs.
    pub(crate) fn watch_register(&self, name: &str) -> impl Iterator<Item = u64> {
        let monitor = self.qemu.as_ref().map(|(monitor, _)| monitor);
        let mut answers = monitor.map(|monitor| BufReader::new(monitor).lines());
        std::iter::from_fn(move || {
            let mut monitor = monitor?;
            monitor.set_read_timeout(Some(PATIENCE)).ok()?;
            std::thread::sleep(Duration::from_millis(1));
            monitor.write_all(b"stop\ninfo registers\ncont\n").ok()?;
            answers.as_mut()?.map_while(Result::ok).find_map(|line| {
                let mut words = line.split(['=', ' ', '\r']).filter(|word| !word.is_empty());
                words.find(|word| *word == name)?;
                u64::from_str_radix(words.next()?, 16).ok()
            })
        })
    }

    /// Has a process of the host send a record of where it stands.
    pub(crate) fn ask_where(&self) {
        // SAFETY: the child has not been waited for, so the number is still its own.
        unsafe { libc::kill(self.child.id() as libc::pid_t, libc::SIGUSR1) };
    }

    /// Lets the guest end by itself, so that QEMU's plugins finish their work. Gives how it ended,
    /// and what QEMU complained of.
    pub(crate) fn finish(mut self) -> (String, String) {
        let deadline = Instant::now() + PATIENCE;
        let mut status = None;
        while status.is_none() && Instant::now() < deadline {
            status = self.child.try_wait().ok().flatten();
            if status.is_none() {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
        let mut complaints = Vec::new();
        if let Some((_, file)) = &mut self.qemu {
            let _ = file
                .rewind()
                .and_then(|()| file.take(4096).read_to_end(&mut complaints));
        }
        let status = status.map_or("no exit status".to_owned(), |status| status.to_string());
        let complaints = String::from_utf8_lossy(&complaints);
        // These only say that a finished guest slept with no timer set, and that a network card
        // which the machine cannot do without has no network.
        let harmless = ["no active timers", "has no peer"];
        let lines = complaints
            .lines()
            .filter(|line| !harmless.iter().any(|end| line.ends_with(end)));
        (status, Vec::from_iter(lines).join("\n"))
    }

    /// Asks QEMU to quit, which unlike a signal lets its plugins finish.
    pub(crate) fn quit(&mut self) {
        match &self.qemu {
            Some((monitor, _)) => _ = (&mut &*monitor).write_all(b"quit\n"),
            None => _ = self.child.kill(),
        }
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        // Both fail only if it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
