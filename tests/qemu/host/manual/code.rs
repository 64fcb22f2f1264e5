//! The code on the manual's pages compiles, its boards load, and its commands have those options.

use super::pages;
use crate::support::{Ran, Scratch, barebench, package, root, tool};
use barebench_board::Description;
use std::collections::HashMap;
use std::fs;

/// Each block in this language, with the name of its page. The tutorials have tests of their own.
fn blocks(language: &str) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for page in pages() {
        let name = page.file_stem().unwrap().to_str().unwrap();
        let text = fs::read_to_string(&page).unwrap();
        let all = text.split("```").skip(1).step_by(2);
        let own = all.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'));
        found.extend(own.map(|code| (name.to_owned(), code.to_owned())));
    }
    found.retain(|(page, _)| !page.starts_with("tutorial"));
    assert!(!found.is_empty(), "{language}");
    found
}

#[test]
fn slow_the_manuals_rust_compiles() {
    let mut sources = HashMap::<_, String>::new();
    for (place, (page, code)) in blocks("rust").into_iter().enumerate() {
        let target = match page.as_str() {
            "x86" | "pentium4" => "x86_64-unknown-none",
            "s390x" => "s390x-unknown-none-softfloat",
            _ => "aarch64-unknown-none",
        };
        let code = code.replace("#![no_std]\n#![no_main]\n", "");
        *sources.entry(target).or_default() += &format!(
            "mod {}_{place} {{ use super::*; example!(|b, pmu, uart, packet, interrupted_address| {{\n{}}}); }}\n",
            page.replace('-', "_").to_lowercase(),
            code.replace("note(", "note!(")
        );
    }
    let manifest = format!(
        "{}[dependencies]\nbarebench = {{ path = {:?}, features = [\"catalog-arm\"] }}\n\
         barebench-boards = {{ path = {:?} }}\n",
        package(),
        root(),
        root().join("boards")
    );
    let scratch = Scratch::new(&[("Cargo.toml", &manifest)]);
    for (target, examples) in sources {
        let stand_ins = include_str!("stand_ins.rs.txt");
        scratch.write("src/lib.rs", &format!("{stand_ins}{examples}"));
        scratch.cargo(&format!("check --target {target}")).exits(0);
    }
}

#[test]
fn the_manuals_c_compiles() {
    for (_, code) in blocks("c") {
        let header = ["barebench.h", "perfcount.h", "armpmu_lib.h"];
        let uses = ["barebench_", "perfcount_", "set_pmn"].map(|prefix| code.contains(prefix));
        let header = header[uses.iter().position(|&is_used| is_used).unwrap()];
        let body = code.replace("#include \"barebench.h\"", "");
        let work = if uses[0] { "void *" } else { "void" };
        let source = format!(
            "#include \"{header}\"\nvoid work({work}), fail(const char *);\nint input, thread;\n\
             void write_bytes(const char *, __SIZE_TYPE__, void *);\n\
             void example(void) {{\n{body}}}\n"
        );
        let scratch = Scratch::new(&[("example.c", &source)]);
        let target = if uses[2] {
            "armv7a-none-eabi"
        } else {
            "x86_64-none-elf"
        };
        let mut clang = tool("clang", scratch.dir());
        clang.args([
            "-fsyntax-only",
            "-ffreestanding",
            "-Werror",
            "-target",
            target,
        ]);
        Ran::of(
            clang
                .arg("-I")
                .arg(root().join("crates/capi/include"))
                .arg("example.c"),
        )
        .exits(0);
    }
}

#[test]
fn the_manuals_boards_load() {
    let mut boards = blocks("toml");
    boards.retain(|(_, text)| !text.starts_with("[package]"));
    // One of them extends the first.
    let first = boards.iter().find(|(_, text)| text.contains("lm3s6965evb"));
    let scratch = Scratch::new(&[("stellaris.toml", &first.unwrap().1)]);
    for (page, text) in boards {
        scratch.write("mine.toml", &text);
        if let Err(error) = Description::load(&scratch.dir().join("mine.toml")) {
            panic!("{page}: {error}");
        }
    }
}

#[test]
fn every_option_in_the_manual_exists() {
    let (mut help, mut checked) = (HashMap::new(), 0);
    for (page, text) in ["sh", "console", "yaml"].into_iter().flat_map(blocks) {
        let commands = text
            .lines()
            .filter_map(|line| line.split_once("cargo barebench "));
        for (_, line) in commands {
            let mut words = line.split(['#', '|']).next().unwrap().split([' ', '=']);
            let command = words.next().unwrap().to_owned();
            let help = help.entry(command.clone()).or_insert_with(|| {
                Ran::of(barebench(root()).args([&command, "--help"]))
                    .exits(0)
                    .stdout
            });
            for option in words.filter(|word| word.starts_with("--")) {
                let is_offered = help.split([' ', '\n']).any(|word| word == option);
                assert!(is_offered, "{page}: {command} {option}");
                checked += 1;
            }
        }
    }
    assert!(checked > 50, "{checked}");
}
