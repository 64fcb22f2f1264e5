//! Runs the loops of `verify` on one board.

mod checks;

pub(crate) use checks::{Check, CheckVerdict};

use crate::analysis::Figures;
use crate::cargo::{BuildArgs, Destination};
use crate::collect::{Boot, Rig};
use crate::image::{Image, boot_file};
use crate::output::results;
use crate::plan;
use crate::request::{Filters, Request, Wanted};
use crate::runner::{self, RunnerArgs};
use crate::saved::SavedImage;
use anyhow::{Context, Result, bail};
use barebench::event::Family;
use barebench_board::{Architecture, Board, Core, Description};
use barebench_report::Summary;
use barebench_report::results::{Run, Setup};
use barebench_wire::{Hello, Options};
use std::path::Path;
use std::time::Duration;

/// Long enough to copy a file to a card, and to boot from it.
const WAIT_FOR_A_PERSON: Duration = Duration::from_secs(30 * 60);

/// What was found of one board.
pub(crate) struct Verified {
    pub(crate) setup: Setup,
    pub(crate) hello: Hello,
    pub(crate) checks: Vec<Check>,
}

impl Verified {
    pub(crate) fn has(&self, verdict: CheckVerdict) -> bool {
        self.checks.iter().any(|check| check.verdict == verdict)
    }
}

/// Runs the loops on a board and checks their counts. With a `port`, somebody else boots the image.
pub(crate) fn verify(
    build: &BuildArgs,
    destination: &Destination,
    machine: &RunnerArgs,
    port: Option<&Path>,
) -> Result<Verified> {
    let image = build.any_image(destination)?;
    let request = Request {
        events: Wanted::parse_all(&checks::EVENTS)?,
        ..Request::default()
    };
    let (options, asked) = request.resolve(|| bail!("generic events need no PMU"))?;
    let mut setup = results::setup(&image, false);
    let boots = match port {
        Some(port) => vec![by_hand(build, &image, options, port)?],
        None => {
            let rig = Rig::new(&image.board, machine)?;
            rig.runner.describe(&mut setup)?;
            let boots = rig.run(&image, &options)?;
            results::warn_of_no_pmu(&*rig.runner, &boots);
            boots
        }
    };
    results::note_emulator(&mut setup, &boots);
    results::note_cpu(&mut setup, &boots);
    let hello = boots.iter().find_map(|boot| boot.hello);
    let hello = hello.context("the board's first record was lost: listen before it starts")?;
    let wrap = boots.iter().find_map(|boot| boot.wrap);
    let run = Run {
        setup: setup.clone(),
        benchmarks: results::benchmarks(&image, boots, &asked, Figures::default()),
        filtered: false,
        all_files: false,
    };
    let mut checks = checks::all(&run, &hello, wrap);
    let is_arm = matches!(
        image.board.architecture(),
        Some(Architecture::CortexM | Architecture::Armv7 | Architecture::Aarch64)
    );
    let is_under_qemu = image.board.qemu.as_ref().is_some_and(|qemu| !qemu.kvm);
    let is_emulated_here = port.is_none() && (is_under_qemu || image.board.mcu.is_some());
    if is_arm && !is_emulated_here {
        let modelled = model(build, &image.board, &hello, machine);
        checks.extend(checks::beside_a_model(&run, modelled));
    }
    Ok(Verified {
        setup,
        hello,
        checks,
    })
}

fn by_hand(
    build: &BuildArgs,
    image: &Image,
    mut options: Options<'_>,
    port: &Path,
) -> Result<Boot> {
    let file = image
        .board
        .image
        .as_ref()
        .context("the board is not a real one")?;
    let folder = SavedImage::folder(&build.packages.only_with_benchmarks()?, &image.board.name)
        .join("verify");
    std::fs::create_dir_all(&folder)
        .with_context(|| format!("cannot make {}", folder.display()))?;
    let path = folder.join(&file.file);
    boot_file::write(file, image.for_real_machine(&mut options)?, &path)?;
    eprintln!("wrote {}\n{}", path.display(), boot_file::advice(file));
    let capture = runner::Capture {
        source: port.to_owned(),
        baud: runner::DEFAULT_BAUD,
        save: None,
        build: options.build,
    };
    Rig::listening(capture, WAIT_FOR_A_PERSON).boot(image, &Options::default(), None)
}

/// The name of the emulated board with a chip's core, and the same loops on its timing model.
fn model(
    build: &BuildArgs,
    chip: &Board,
    hello: &Hello,
    machine: &RunnerArgs,
) -> Result<(String, Summary)> {
    let has_part_number = matches!(
        Family::from_code(hello.family),
        Some(Family::CortexM | Family::Arm)
    );
    let by_number = match hello.words[0] >> 4 & 0xfff {
        _ if !has_part_number => None,
        0xc23 => Some(Core::CortexM3),
        0xc24 => Some(Core::CortexM4),
        0xc27 => Some(Core::CortexM7),
        0xd21 => Some(Core::CortexM33),
        0xc07 => Some(Core::CortexA7),
        0xd03 => Some(Core::CortexA53),
        0xd05 => Some(Core::CortexA55),
        _ => None,
    };
    let core = by_number.or(chip.timing.core);
    let core = core.context("the core is not known: name it as `timing.core` in a board file")?;
    let mut boards = Description::all_built_in()?.into_iter();
    let twin = boards.find(|twin| {
        twin.board.qemu.is_some()
            && twin.board.timing.core == Some(core)
            && twin.board.architecture() == chip.architecture()
    });
    let destination = build
        .for_any_target()
        .buildable(twin.context("no board has this core")?)?;
    let mut image = build.any_image(&destination)?;
    image.board.timing = chip.timing;
    image.board.wait_states = chip.wait_states;
    image.board.timing.core = Some(core);
    if chip.caches.ll.is_some() {
        image.board.caches = chip.caches;
    }

    let request = Request {
        filters: Filters {
            filters: checks::modelled_benchmarks(core),
            exact: true,
        },
        events: Wanted::parse_all(checks::modelled_events(core))?,
        ..Request::default()
    };
    let run = plan::measure(&Rig::new(&image.board, machine)?, &[image], &request, &[])?;
    Ok((destination.board.name, run.into()))
}
