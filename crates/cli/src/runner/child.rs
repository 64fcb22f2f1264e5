//! A program that runs a patched copy of an image, with the image's console on its stdout.
//! Neither the program nor the copy outlives this command.

use super::console::Console;
use super::{Ending, PATIENCE, Sound};
use crate::image::Image;
use crate::os::{self, Group};
use anyhow::{Context, Result};
use barebench_board::Layout;
use barebench_wire::Options;
use std::io::Write;
use std::path::Path;
use std::process::{self, Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempPath;

pub(super) struct Child {
    pub(super) process: process::Child,
    console: Console,
    // The fields are dropped in this order: the copy goes while the group still watches over it.
    _copy: TempPath,
    group: Group,
}

impl Child {
    /// Writes a patched copy of the image and starts the program. `command` is given the path of the
    /// copy.
    pub(super) fn start(
        image: &Image,
        options: &Options<'_>,
        layout: Layout,
        command: impl FnOnce(&Path) -> Command,
    ) -> Result<Self> {
        let bytes = image.patched(options, layout)?;
        // The copy goes beside the image, since some temporary folders forbid running programs.
        let folder = std::path::absolute(&image.path)?.with_file_name("");
        let mut name = tempfile::Builder::new();
        // Flashing tools tell an ELF file from a raw image by its extension.
        name.prefix("barebench-").suffix(match layout {
            Layout::Elf => ".elf",
            Layout::Raw => ".bin",
        });
        let copy = name.make_in(&folder, |path| {
            Ok((Group::new(path)?, os::create_executable(path)?))
        });
        let cannot_write = || format!("cannot write in {}", folder.display());
        let ((group, mut file), copy) = copy.with_context(cannot_write)?.into_parts();
        file.write_all(&bytes).with_context(cannot_write)?;
        drop(file);

        let mut command = command(&copy);
        let process = group.spawn(command.stdout(Stdio::piped()));
        let mut process =
            process.with_context(|| format!("cannot start {:?}", command.get_program()))?;
        Ok(Self {
            console: Console::new(process.stdout.take().context("no pipe")?),
            process,
            _copy: copy,
            group,
        })
    }

    pub(super) fn listen(&self, deadline: Instant) -> Result<Sound> {
        self.console
            .listen(Some(deadline))
            .context("cannot read the console")
    }

    /// Lets the program end by itself within `grace`, then asks it to. Says how it ended.
    pub(super) fn finish(mut self, grace: Duration) -> Ending {
        let status = self.wait(grace).or_else(|| {
            self.group.terminate(&mut self.process);
            self.wait(PATIENCE)
        });
        Ending {
            code: status.and_then(|status| status.code()),
            has_failed: status.is_none_or(|status| !status.success()),
            ..Ending::with(status.map_or("no exit status".to_owned(), |status| status.to_string()))
        }
    }

    pub(super) fn wait(&mut self, patience: Duration) -> Option<process::ExitStatus> {
        let deadline = Instant::now() + patience;
        loop {
            let status = self.process.try_wait().ok().flatten();
            if status.is_some() || Instant::now() >= deadline {
                return status;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.group.kill(&mut self.process);
        // The wait fails only if there is nothing left to wait for.
        let _ = self.process.wait();
    }
}
