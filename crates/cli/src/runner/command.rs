//! A board that a command of the user's runs: a flashing script, a simulator, another emulator.

use super::child::Child;
use super::{Abilities, Ending, Guest, Launch, Runner, Sound};
use anyhow::{Context, Result, ensure};
use barebench_board::{Board, Layout, Words};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// What stands for the image in a command's words, for each form of it.
const ELF: &str = "{image}";
const RAW: &str = "{raw}";
/// How long the command gets to end by itself. It is short, as one that follows a serial port never
/// ends.
const GRACE: Duration = Duration::from_millis(500);

pub(super) struct UsersCommand {
    program: PathBuf,
    arguments: Vec<String>,
    layout: Layout,
    folder: PathBuf,
    emulated: bool,
    pace: u64,
}

impl UsersCommand {
    pub(super) fn new(board: &Board, words: &Words) -> Result<Self> {
        let (program, arguments) = words.0.split_first().context("`command` is empty")?;
        let mut arguments = arguments.to_vec();
        let uses = |placeholder| words.0.iter().any(|word| word.contains(placeholder));
        ensure!(
            !(uses(ELF) && uses(RAW)),
            "the `command` of {} has both {ELF} and {RAW}: keep one",
            board.name
        );
        if !uses(ELF) && !uses(RAW) {
            arguments.push(ELF.to_owned());
        }
        let folder = board.command_folder.clone();
        Ok(Self {
            // As in a shell, only a bare name is looked for on the path.
            program: if program.contains(std::path::is_separator) {
                folder.join(program).components().collect()
            } else {
                program.into()
            },
            arguments,
            layout: if uses(RAW) { Layout::Raw } else { Layout::Elf },
            folder,
            emulated: board.emulated,
            pace: if board.emulated {
                super::COMPUTERS_PACE / 4
            } else {
                super::pace_of(board)
            },
        })
    }

    fn command(&self, image: &Path) -> Command {
        let placeholder = match self.layout {
            Layout::Elf => ELF,
            Layout::Raw => RAW,
        };
        let path = image.to_string_lossy();
        let mut command = Command::new(&self.program);
        command.args(
            self.arguments
                .iter()
                .map(|word| word.replace(placeholder, &path)),
        );
        command.current_dir(&self.folder).stdin(Stdio::null());
        command
    }
}

impl Runner for UsersCommand {
    fn abilities(&self) -> Abilities {
        Abilities {
            real_cycles: !self.emulated,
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

    fn start(&self, launch: Launch<'_>) -> Result<Box<dyn Guest + '_>> {
        let options = launch.numbered();
        let build = options.build;
        let child = Child::start(launch.image, &options, self.layout, |path| {
            self.command(path)
        });
        let child = child.with_context(|| {
            let board = &launch.image.board.name;
            format!("the `command` of {board} must name a program that can be run")
        })?;
        Ok(Box::new(CommandGuest { child, build }))
    }
}

struct CommandGuest {
    child: Child,
    build: u64,
}

impl Guest for CommandGuest {
    fn listen(&mut self, deadline: Instant) -> Result<Sound> {
        self.child.listen(deadline)
    }

    fn build(&self) -> u64 {
        self.build
    }

    fn finish(self: Box<Self>) -> Ending {
        self.child.finish(GRACE)
    }
}
