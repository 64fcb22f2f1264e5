//! The formats in which firmware comes, whole and damaged.

use super::Flashed;
use crate::support::{Ran, tool};

const C: &str = "APART uint32_t filter(uint32_t x) { return x + 7; } int main(void) { filter(9); }";

/// With `firmware.hex`, `firmware.bin` and `firmware.uf2`, and the options for the first instruction of `filter`.
fn in_every_format() -> (Flashed, String) {
    let firmware = Flashed::new("stm32f411", C);
    let folder = firmware.0.dir();
    for (format, file) in [("ihex", "firmware.hex"), ("binary", "firmware.bin")] {
        Ran::of(tool("arm-none-eabi-objcopy", folder).args(["-O", format, "firmware.elf", file]))
            .exits(0);
    }
    let raw = std::fs::read(folder.join("firmware.bin")).unwrap();
    let mut uf2 = Vec::new();
    for (number, bytes) in (0u32..).zip(raw.chunks(256)) {
        let count = raw.len().div_ceil(256) as u32;
        let head = [
            0x0a32_4655,
            0x9e5d_5157,
            0,
            0x0800_0000 + 256 * number,
            256,
            number,
            count,
            0,
        ];
        uf2.extend(
            head.into_iter()
                .flat_map(u32::to_le_bytes)
                .chain(bytes.iter().copied()),
        );
        uf2.resize(512 * number as usize + 508, 0);
        uf2.extend(0x0ab1_6f30u32.to_le_bytes());
    }
    std::fs::write(folder.join("firmware.uf2"), uf2).unwrap();
    let symbols = Ran::of(tool("arm-none-eabi-nm", folder).arg("firmware.elf")).stdout;
    let address = symbols
        .lines()
        .find_map(|line| line.strip_suffix(" T filter"))
        .unwrap();
    let address = u32::from_str_radix(address, 16).unwrap();
    (
        firmware,
        format!("--from {address:#x} --to {:#x}", address + 2),
    )
}

#[test]
fn every_format_gives_the_same_figures() {
    let (firmware, filter) = in_every_format();
    let medians = ["elf", "hex", "bin", "uf2"].map(|format| {
        let ran = firmware.measure(&format!("firmware.{format} --board stm32f411 {filter}"));
        ran.exits(0)
            .rows()
            .iter()
            .map(|row| row["median"].as_f64().unwrap())
            .collect::<Vec<_>>()
    });
    assert_eq!(medians[0][0], 1.0);
    assert!(medians.iter().all(|own| *own == medians[0]), "{medians:?}");
}

#[test]
fn an_image_that_is_cut_short_is_refused() {
    let (firmware, filter) = in_every_format();
    for (format, length) in [("elf", 4200), ("hex", 300), ("bin", 100), ("uf2", 512)] {
        let whole = std::fs::read(firmware.0.dir().join(format!("firmware.{format}"))).unwrap();
        // A file of text is cut between two lines.
        let length = if format == "hex" {
            whole[..length]
                .iter()
                .rposition(|&byte| byte == b'\n')
                .unwrap()
        } else {
            length
        };
        std::fs::write(firmware.0.dir().join("short"), &whole[..length]).unwrap();
        firmware
            .measure(&format!("short --board stm32f411 {filter}"))
            .exits(2)
            .says("cut short")
            .says("0x8000")
            .says("flash from 0x8000000 to 0x8080000");
    }
}

#[test]
fn an_image_for_another_chip_is_told_where_this_one_has_memory() {
    let firmware = Flashed::new("stm32f411", C);
    let ran = firmware.measure("firmware.elf --board nrf52840 --function filter");
    ran.exits(2)
        .says("bytes at 0x8000000")
        .says("flash from 0x0 to 0x100000, RAM from 0x20000000 to 0x20040000");
}
