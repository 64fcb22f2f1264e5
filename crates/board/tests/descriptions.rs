//! Users' files, good and bad, and the descriptions inside images.

use barebench_board::{Board, Bytes, Description, Runs};
use std::fs;

/// Loads `mine.toml`, the first of these files.
fn load(files: &[(&str, &str)]) -> Result<Board, String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let loaded = Description::load(&folder.path().join("mine.toml"));
    loaded
        .map(|description| description.board)
        .map_err(|error| error.to_string())
}

#[test]
fn a_file_overrides_only_the_keys_that_it_has() {
    let text = "\u{feff}extends = ' Cortex-M4 '\r\nclock = '64 mhz'\r\nmemory.ram.size = '64K'\r\n";
    let board = load(&[("mine.toml", text)]).unwrap();
    let ram = board.memory.ram.unwrap();
    assert_eq!((ram.start, ram.size), (Bytes(0x2100_0000), Bytes(65536)));
    assert_eq!(
        (board.name.as_str(), board.clock.unwrap().0),
        ("mine", 64_000_000)
    );
    assert!(board.aliases.is_empty() && matches!(board.runs(), Runs::Qemu(_)));

    let files = [
        ("mine.toml", "extends = 'base'\ncommand = 'flash --fast'"),
        ("base.toml", text),
    ];
    assert!(
        matches!(load(&files).unwrap().runs(), Runs::Command(words) if words.0 == ["flash", "--fast"])
    );
}

#[test]
fn a_mistake_names_the_file_the_key_and_the_remedy() {
    for (line, key, remedy) in [
        ("clokc = '8MHz'", "clokc", "Did you mean `clock`?"),
        (
            "memory.ram.sise = 1",
            "memory.ram.sise",
            "Did you mean `size`?",
        ),
        (
            "caches.zzz = 1",
            "caches.zzz",
            "Those here are l1i, l1d, ll",
        ),
        (
            "memory.devices = [{ start = 0 }]",
            "memory.devices[0]",
            "add the key `size`",
        ),
        (
            "timing.core = 'z80'",
            "timing.core",
            "unknown variant `z80`",
        ),
        ("aliases = [1]", "aliases[0]", "invalid type: integer `1`"),
        ("clock = 64", "clock", "with its unit"),
        ("memory.ram.size = '2KiB'", "memory.ram", "needs 8 KiB"),
        (
            "memory.ram.size = 'lots'",
            "memory.ram.size",
            "whole number of bytes",
        ),
        ("memory.ram.start = 0", "memory.flash", "overlaps"),
        ("target = 'avr-none'", "target", "use a target of"),
        ("name = 'cortex-m0'", "name", "choose another"),
        ("name = '../up'", "name", "use letters"),
        ("command = 'a'\nqemu.cpu = 'b'", "command", "keep one"),
        ("command = '\"open'", "command", "quote"),
    ] {
        let error = load(&[("mine.toml", &format!("extends = 'cortex-m3'\n{line}"))]).unwrap_err();
        assert!(
            error.contains(&format!("mine.toml: `{key}`: ")) && error.contains(remedy),
            "{line}: {error}"
        );
    }
    for (text, key, remedy) in [
        ("", "target", "extends = "),
        ("extends = 'cortex-m5'", "extends", "cortex-m7"),
        ("extends = 'mine'", "extends", "extend each other"),
        ("target = 'thumbv6m-none-eabi'", "memory.ram", "start = "),
    ] {
        let error = load(&[("mine.toml", text)]).unwrap_err();
        assert!(
            error.contains(&format!("mine.toml: `{key}`: ")) && error.contains(remedy),
            "{text}: {error}"
        );
    }
}

#[test]
fn an_image_may_have_keys_from_another_release() {
    let text = Description::built_in("stm32f100")
        .unwrap()
        .to_text(Default::default());
    let later = format!(
        "novel = 1\n{}",
        text.replace("[qemu]\n", "[qemu]\nnovel = [2]\n")
    );
    assert_eq!(later.matches("novel").count(), 2);
    let board = Board::of_image(&later).unwrap();
    assert_eq!(board.qemu.unwrap().machine.unwrap(), "stm32vldiscovery");
}
