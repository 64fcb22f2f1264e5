//! The `host` board: the image is an ordinary program of this machine.

use super::child::Child;
use super::{Abilities, Ending, Guest, Hang, Launch, PATIENCE, Runner, Sound};
use crate::os::{self, Cores};
use anyhow::{Result, ensure};
use barebench_board::Layout;
use barebench_report::results::Setup;
use std::process::{Command, Stdio};
use std::time::Instant;

pub(super) struct ProcessRunner;

impl Runner for ProcessRunner {
    fn abilities(&self) -> Abilities {
        Abilities {
            real_cycles: true,
            traces: false,
            profiles: false,
            counts_only_in_a_trace: false,
            restarts: true,
            locates_hangs: true,
            resets: false,
            shares_its_core: true,
            pace: super::COMPUTERS_PACE,
        }
    }

    fn tool(&self) -> Result<Option<String>> {
        ensure!(
            os::HAS_HOST_BOARD,
            "the board host needs Linux: choose an emulated one with --board"
        );
        Ok(None)
    }

    fn describe(&self, setup: &mut Setup) -> Result<()> {
        setup.cpu = os::cpu_model().unwrap_or_default();
        Ok(())
    }

    fn start(&self, Launch { image, options, .. }: Launch<'_>) -> Result<Box<dyn Guest + '_>> {
        let child = Child::start(image, options, Layout::Elf, |program| {
            let mut command = Command::new(program);
            os::confine(&mut command, Cores::AllOfTheFastest);
            command.stdin(Stdio::null());
            command
        })?;
        // The program first sends the address at which its options were loaded.
        let deadline = Instant::now() + 4 * PATIENCE;
        let mut first = Vec::new();
        while first.len() < size_of::<u64>()
            && let Sound::Bytes(bytes) = child.listen(deadline)?
        {
            first.extend(bytes);
        }
        let (bias, unread) = match first.split_first_chunk() {
            Some((&address, rest)) => (
                u64::from_le_bytes(address).wrapping_sub(image.options_address),
                Some(rest.to_vec()),
            ),
            None => (0, None),
        };
        Ok(Box::new(ProcessGuest {
            child,
            bias,
            unread,
        }))
    }
}

struct ProcessGuest {
    child: Child,
    bias: u64,
    /// The console's bytes that arrived together with the load address.
    unread: Option<Vec<u8>>,
}

impl Guest for ProcessGuest {
    fn listen(&mut self, deadline: Instant) -> Result<Sound> {
        match self.unread.take() {
            Some(bytes) => Ok(Sound::Bytes(bytes)),
            None => self.child.listen(deadline),
        }
    }

    fn load_bias(&self) -> u64 {
        self.bias
    }

    fn locate_hang(&mut self) -> Hang<'_> {
        os::ask_where(&mut self.child.process);
        Hang::WillReport
    }

    fn finish(self: Box<Self>) -> Ending {
        self.child.finish(PATIENCE)
    }
}
