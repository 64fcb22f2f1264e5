//! `measure`: the reports of `run`, for firmware that knows nothing of barebench.

use super::firmware::{self, Fallback, FirmwareArgs, Machine};
use super::measuring::{CacheArgs, ChipArgs};
use crate::analysis::calls::ImageEvents;
use crate::analysis::sizes::Foreign;
use crate::output::{self, OutputArgs};
use crate::request::{Wanted, caches};
use crate::runner::RunnerArgs;
use anyhow::Result;
use barebench_report::Ceiling;
use barebench_report::results::{Benchmark, Run, Setup};
use barebench_trace::Inquiry;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(mut_arg("timeout", |arg| arg.help("Stop the firmware after this long")))]
#[command(mut_arg("relative_to", |arg| arg.value_name("ROW").help("Show the other cases of this row's function relative to it, as in fir/64")))]
#[command(mut_arg("limit", |arg| arg.help("Exit with status 1 if any call exceeds this, such as cycles=640 or stack-depth=4KiB")))]
pub(crate) struct MeasureCommand {
    /// An ELF file from any compiler, Intel HEX, UF2, or a raw image of the board's flash
    #[arg(value_name = "IMAGE")]
    elf: PathBuf,
    /// A board's name, a chip's part number, or the path of a board's file
    #[arg(long, value_name = "NAME")]
    board: String,
    /// What to count, such as instructions,cycles,stack-depth,code-bytes [default: instructions, and any cycles and time]
    #[arg(short, long, value_name = "SPEC")]
    events: Vec<String>,
    /// Empty the caches before each call
    #[arg(long)]
    cold: bool,
    #[command(flatten)]
    caches: CacheArgs,
    #[command(flatten)]
    chip: ChipArgs,
    #[command(flatten)]
    machine: RunnerArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    firmware: FirmwareArgs,
}

impl MeasureCommand {
    pub(crate) fn run(self) -> Result<bool> {
        let output = self
            .output
            .prepare(Path::new("."), &self.elf.with_file_name(""))?;
        let order = Order {
            firmware: &self.firmware,
            machine: Machine {
                board: &self.board,
                chip: &self.chip,
                runner: &self.machine,
            },
            events: &self.events,
            is_cold: self.cold,
            caches: &self.caches,
        };
        let run = order.take(&self.elf, output.stakes().ceilings)?;
        output::finish(vec![(output, vec![run])])
    }
}

/// What to measure in any image.
pub(super) struct Order<'a> {
    pub(super) firmware: &'a FirmwareArgs,
    pub(super) machine: Machine<'a>,
    pub(super) events: &'a [String],
    pub(super) is_cold: bool,
    pub(super) caches: &'a CacheArgs,
}

impl Order<'_> {
    /// Measures one image. The events that `ceilings` limit are measured too.
    pub(super) fn take(&self, image: &Path, ceilings: &[Ceiling]) -> Result<Run> {
        let (mut session, subjects) =
            self.firmware
                .open_following_moves(image, self.machine, Fallback::Marks)?;
        let board = &session.firmware.image.board;
        let shapes = self
            .caches
            .asked()
            .map(|asked| caches::shapes(asked, board))
            .transpose()?;
        let limited: Vec<_> = ceilings
            .iter()
            .map(|ceiling| Wanted::parse(&ceiling.event))
            .collect();
        let events = ImageEvents::new(&Wanted::parse_all(self.events)?, &limited, shapes, board)?;
        let mut setup = Setup {
            board: board.name.clone(),
            cold: self.is_cold,
            ..Setup::default()
        };
        session.firmware.rig.runner.describe(&mut setup)?;
        setup.cpu.extend(
            self.caches
                .asked()
                .map(|asked| caches::overrides(asked, board)),
        );

        let inquiry = Inquiry {
            is_cold: self.is_cold,
            ..events.inquiry(&session.firmware.program)
        };
        let findings = session.inspect(&subjects, &inquiry)?;
        let sizes = Foreign::new(&session.firmware.program);
        let file = firmware::name_in_results(image);
        let benchmarks = findings.iter().map(|finding| Benchmark {
            name: finding.name.clone(),
            file: file.clone(),
            bytes: None,
            items: None,
            ceilings: Vec::new(),
            outcome: events.series(finding, &sizes),
        });
        Ok(Run {
            setup,
            benchmarks: benchmarks.collect(),
            // A baseline's other functions were not asked for, which does not mean that they are gone.
            filtered: true,
            all_files: false,
        })
    }
}
