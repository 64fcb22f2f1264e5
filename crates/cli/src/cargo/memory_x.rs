//! The regions `FLASH` and `RAM` of the `memory.x` that `cortex-m-rt` links with.
//!
//! The linker itself is asked. To misread the file could put an image over a boot loader.

use super::tools;
use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSymbol};
use std::fs;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

/// A linker script that includes the user's `memory.x`, and turns its regions into symbols. It has the
/// sections beside which a `memory.x` may insert its own.
const QUESTION: &str = "
    INCLUDE own.x
    __flash_start = ORIGIN(FLASH); __flash_bytes = LENGTH(FLASH);
    __ram_start = ORIGIN(RAM); __ram_bytes = LENGTH(RAM);
    SECTIONS {
        .vector_table : { LONG(0) } > FLASH
        .text : { LONG(0) } > FLASH
        .rodata : { LONG(0) } > FLASH
        .gnu.sgstubs : { LONG(0) } > FLASH
        .data : { LONG(0) *(.data) } > RAM
        .bss : { . += 4; } > RAM
        .uninit : { . += 4; } > RAM
        .got : { . += 4; } > RAM
    }";

#[derive(Debug, PartialEq)]
pub(super) struct Regions {
    pub(super) flash: Range<u64>,
    pub(super) ram: Range<u64>,
}

/// The regions in the `memory.x` of the package in `folder`, if it has such a file.
pub(super) fn of(folder: &Path) -> Result<Option<Regions>> {
    let path = folder.join("memory.x");
    if !path.exists() {
        return Ok(None);
    }
    let text = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let regions = link(&String::from_utf8_lossy(&text), folder).with_context(|| {
        format!(
            "cannot use {}. A board file can give `memory.flash` and `memory.ram` in its place",
            path.display()
        )
    })?;
    Ok(Some(regions))
}

/// Has the linker evaluate a `memory.x`. `folder` holds the files that the script includes.
fn link(script: &str, folder: &Path) -> Result<Regions> {
    let scratch = tempfile::tempdir()?;
    let own = script.trim_start_matches('\u{feff}');
    for (name, text) in [("own.x", own), ("question.x", QUESTION), ("input", "")] {
        fs::write(scratch.path().join(name), text)?;
    }
    let libraries = tools::rustc(&["--print", "target-libdir"])?;
    let mut lld = Command::new(Path::new(&libraries).with_file_name("bin").join("rust-lld"));
    lld.args("-flavor gnu -m armelf --entry=0 -T question.x -b binary input -o answer".split(' '));
    lld.arg("-L")
        .arg(std::path::absolute(folder)?)
        .current_dir(&scratch);
    let output = lld.output().context("cannot run rust-lld")?;
    let complaint = String::from_utf8_lossy(&output.stderr).replace("own.x", "memory.x");
    ensure!(
        output.status.success(),
        "{}",
        complaint.lines().next().unwrap_or("the linker failed")
    );

    let answer = fs::read(scratch.path().join("answer"))?;
    let answer = object::File::parse(answer.as_slice())?;
    let value = |name: String| answer.symbol_by_name(&name).map(|symbol| symbol.address());
    let region = |name: &str| {
        let start = value(format!("__{name}_start"))?;
        Some(start..start + value(format!("__{name}_bytes"))?)
    };
    let (flash, ram) = region("flash")
        .zip(region("ram"))
        .context("the linker gave no answer")?;
    Ok(Regions { flash, ram })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_boot_loader_keeps_its_room_however_the_file_is_written() {
        const RAM: &str = "RAM : ORIGIN = 0x20000000, LENGTH = 64K";
        for script in [
            format!("MEMORY {{ FLASH : ORIGIN = 0x08004000, LENGTH = 240K {RAM} }}"),
            format!("\u{feff}/* MEMORY {{ }} */\r\nMEMORY {{\r\nFLASH (rx)\r\n: org = 0x08004000,\r\nlen = (256K\r\n- 16K)\r\n{RAM}\r\n}}"),
            format!("MEMORY {{ {RAM} }} MEMORY {{ APP : ORIGIN = 0x08004000, LENGTH = 240K }} REGION_ALIAS(FLASH, APP);"),
            format!(
                "MEMORY {{ BOOT : ORIGIN = 0x08000000, LENGTH = 16K
                    FLASH : ORIGIN = ORIGIN(BOOT) + LENGTH(BOOT), LENGTH = 256K - LENGTH(BOOT) {RAM} }}
                EXTERN(LOADER)
                SECTIONS {{ .boot ORIGIN(BOOT) : {{ KEEP(*(.boot)) }} > BOOT }} INSERT BEFORE .text;
                SECTIONS {{ .start_block : {{ KEEP(*(.start_block)) }} > FLASH }} INSERT AFTER .vector_table;
                _stext = ADDR(.start_block) + SIZEOF(.start_block);"
            ),
        ] {
            let expected = Regions { flash: 0x0800_4000..0x0804_0000, ram: 0x2000_0000..0x2001_0000 };
            assert_eq!(link(&script, ".".as_ref()).unwrap(), expected, "{script}");
        }
    }

    #[test]
    fn it_never_guesses() {
        for (regions, cause) in [
            ("FLASH : ORIGIN = _start, LENGTH = 8K", "_start"),
            ("APP : ORIGIN = 0x8000, LENGTH = 8K", "FLASH"),
        ] {
            let script = format!("MEMORY {{ {regions} RAM : ORIGIN = 0x20000000, LENGTH = 8K }}");
            let error = link(&script, ".".as_ref()).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
