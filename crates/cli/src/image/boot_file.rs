//! The file that a real machine boots.

use crate::install::Package;
use anyhow::{Context, Result, bail, ensure};
use barebench_board::{BootFile, Medium};
use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::process::Command;

/// Without a video driver, GRUB leaves a UEFI machine with no frame buffer.
const GRUB_CONFIG: &str = "insmod all_video\nmultiboot2 /boot/barebench.bin\nboot\n";

/// Writes the file that boots a raw image.
pub(crate) fn write(file: &BootFile, raw: Vec<u8>, path: &Path) -> Result<()> {
    let bytes = match file.kind {
        Medium::Raw => raw,
        Medium::Grub => grub_disk(&raw)?,
    };
    fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

/// Tells the user what to do with the boot file next.
pub(crate) fn advice(file: &BootFile) -> String {
    match file.kind {
        Medium::Raw if file.file == "kernel8.img" => {
            "Copy it to the card's boot partition as kernel8.img, and put arm_64bit=1 in config.txt there.".to_owned()
        }
        Medium::Raw => format!("Copy it to the card's boot partition as {}.", file.file),
        Medium::Grub => "Write it to a USB stick as a whole disk, as `dd` does.".to_owned(),
    }
}

/// A disk image that boots `kernel` from a USB stick or a CD, under BIOS and UEFI.
fn grub_disk(kernel: &[u8]) -> Result<Vec<u8>> {
    let work = tempfile::tempdir()?;
    let root = work.path().join("root");
    let disk = work.path().join("disk.iso");
    fs::create_dir_all(root.join("boot/grub"))?;
    fs::write(root.join("boot/grub/grub.cfg"), GRUB_CONFIG)?;
    fs::write(root.join("boot/barebench.bin"), kernel)?;
    make_rescue_disk(&root, &disk)?;

    // GRUB leaves out, without a word, each kind of firmware whose modules are not installed.
    let disk = fs::read(disk)?;
    let holds = |name: &[u8]| disk.windows(name.len()).any(|bytes| bytes == name);
    for (firmware, loader) in [("BIOS", &b"eltorito.img"[..]), ("UEFI", b"BOOTX64 EFI")] {
        if !holds(loader) {
            eprintln!(
                "warning: it will not boot under {firmware}, for want of GRUB's part for that. {}",
                Package::Grub.remedy()
            );
        }
    }
    Ok(disk)
}

fn make_rescue_disk(root: &Path, disk: &Path) -> Result<()> {
    // Fedora and openSUSE call the program `grub2-mkrescue`.
    for program in ["grub-mkrescue", "grub2-mkrescue"] {
        let mut command = Command::new(program);
        command.args(["--fonts=", "--locales=", "--themes=", "--output"]);
        let output = match command.arg(disk).arg(root).output() {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            output => output.with_context(|| format!("cannot run {program}"))?,
        };
        ensure!(
            output.status.success(),
            "{}\nA part of GRUB may be missing. {}",
            String::from_utf8_lossy(&output.stderr).trim(),
            Package::Grub.remedy()
        );
        return Ok(());
    }
    bail!("grub-mkrescue is not installed. {}", Package::Grub.remedy())
}
