//! `image`: the file for an SD card or a USB stick.

use super::run::MeasureArgs;
use crate::board::{Layout, Medium};
use crate::compile::BuildArgs;
use crate::elf::{self, Image};
use crate::kept::Kept;
use crate::project::Project;
use anyhow::{Context, Result, anyhow, bail, ensure};
use barebench_wire::Options;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;

const BUILD_ID: crc::Crc<u64> = crc::Crc::<u64>::new(&crc::CRC_64_XZ);
const GRUB_PACKAGES: &str =
    "sudo apt-get install grub-common grub-pc-bin grub-efi-amd64-bin xorriso mtools";
/// Without a video driver, GRUB leaves a UEFI machine with no frame buffer.
const GRUB_CONFIG: &str = "insmod all_video\nmultiboot2 /boot/barebench.bin\nboot\n";

#[derive(clap::Args)]
#[command(mut_arg("board", |board| board.help("The board to make the file for")))]
pub(crate) struct MakeImage {
    #[command(flatten)]
    measure: MeasureArgs,
    /// Also note where each body stands about every PERIOD cycles, for `profile --capture`
    #[arg(long, value_name = "PERIOD", value_parser = clap::value_parser!(u64).range(1..))]
    sample: Option<u64>,
    /// Print a plain table on the serial port, in place of records for `capture`
    #[arg(long)]
    plain: bool,
    /// The file to write, or the folder to write it in [default: under target/barebench]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    #[command(flatten)]
    build: BuildArgs,
}

impl MakeImage {
    pub(crate) fn run(self) -> Result<bool> {
        let destination = self.build.real_destination()?;
        let board = &destination.board;
        let boot_file = board
            .image
            .as_ref()
            .context("the board is not a real one")?;
        let project = only_project(self.build.packages.with_benchmarks()?)?;
        let (mut options, asked) = self.measure.options(|| {
            Err(anyhow!(
                "the board cannot be asked for its PMU: name it with --pmu"
            ))
        })?;
        options.sampling_period = self.sample;
        ensure!(
            !self.plain || options == Options::default(),
            "a --plain image runs every benchmark with the default events: \
             leave out either --plain or the filters and measuring options"
        );
        let path = self.path(&project, &board.name, &boot_file.file)?;

        let images = self.build.build(&project, &destination)?;
        let [image] = images.as_slice() else {
            let files = Vec::from_iter(images.iter().map(Image::file)).join(", ");
            bail!("an image holds one bench target: choose one of {files} with --bench");
        };
        let raw = if self.plain {
            elf::flatten(&image.bytes)?
        } else {
            // The options are part of the build. Zero would mean that there is no identity.
            options.build = BUILD_ID
                .checksum(&image.patched(&options, Layout::Elf)?)
                .max(1);
            image.patched(&options, Layout::Raw)?
        };
        let bytes = match boot_file.kind {
            Medium::Raw => raw,
            Medium::Grub => grub_disk(&raw)?,
        };
        fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))?;

        println!("{}", path.display());
        match boot_file.kind {
            Medium::Raw => eprintln!(
                "Copy it to the card's boot partition as {}.",
                boot_file.file
            ),
            Medium::Grub => eprintln!("Write it to a USB stick as a whole disk, as `dd` does."),
        }
        if !self.plain {
            let kept = Kept {
                board: board.name.clone(),
                file: image.file(),
                build: options.build,
                asked,
                cold: options.cold,
                filtered: !options.filters.is_empty(),
            };
            kept.save(&project, image)?;
            eprintln!("Run `cargo barebench capture PORT`, then switch the board on.");
        }
        Ok(true)
    }

    fn path(&self, project: &Project, board: &str, file: &str) -> Result<PathBuf> {
        let path = match &self.output {
            Some(folder) if folder.is_dir() => folder.join(file),
            Some(path) => path.clone(),
            None => {
                let folder = Kept::folder(project, board);
                fs::create_dir_all(&folder)
                    .with_context(|| format!("cannot make {}", folder.display()))?;
                folder.join(file)
            }
        };
        // One wrong letter in a disk's name would cost its owner everything on it.
        ensure!(
            path.is_file() || !path.exists(),
            "{} is not an ordinary file: write a file, then copy that",
            path.display()
        );
        Ok(path)
    }
}

/// An image, and so a capture, belongs to one package.
pub(super) fn only_project(mut projects: Vec<Project>) -> Result<Project> {
    let names = Vec::from_iter(projects.iter().map(|it| it.package.name.as_str())).join(", ");
    let only = projects.pop().filter(|_| projects.is_empty());
    only.with_context(|| format!("choose one of {names} with --package"))
}

/// A disk image that boots `kernel` from a USB stick or a CD, under BIOS and UEFI.
fn grub_disk(kernel: &[u8]) -> Result<Vec<u8>> {
    let work = tempfile::tempdir()?;
    let (root, disk) = (work.path().join("root"), work.path().join("disk.iso"));
    fs::create_dir_all(root.join("boot/grub"))?;
    fs::write(root.join("boot/grub/grub.cfg"), GRUB_CONFIG)?;
    fs::write(root.join("boot/barebench.bin"), kernel)?;
    make_rescue_disk(&root, &disk)?;

    // GRUB leaves out, without a word, each kind of firmware whose modules are not installed.
    let disk = fs::read(disk)?;
    let holds = |name: &[u8]| disk.windows(name.len()).any(|bytes| bytes == name);
    for (firmware, loader) in [("BIOS", &b"eltorito.img"[..]), ("UEFI", b"BOOTX64 EFI")] {
        if !holds(loader) {
            eprintln!("warning: it will not boot under {firmware}. For that: {GRUB_PACKAGES}");
        }
    }
    Ok(disk)
}

fn make_rescue_disk(root: &Path, disk: &Path) -> Result<()> {
    // Fedora and openSUSE give it the second name.
    for program in ["grub-mkrescue", "grub2-mkrescue"] {
        let mut command = Command::new(program);
        command.args(["--fonts=", "--locales=", "--themes=", "--output"]);
        let output = match command.arg(disk).arg(root).output() {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            output => output.with_context(|| format!("cannot run {program}"))?,
        };
        ensure!(
            output.status.success(),
            "{}\nIf a tool is missing: {GRUB_PACKAGES}",
            String::from_utf8_lossy(&output.stderr).trim()
        );
        return Ok(());
    }
    bail!("grub-mkrescue is not installed. Install it with: {GRUB_PACKAGES}")
}
