//! What the latest release offered is still there. `scripts/check-release` does the same for its
//! Rust API.

use crate::support::{Ran, barebench, board, build_with, root};
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSymbol};
use std::collections::HashSet;

/// A line for each command, board and C library. Lines are added at a release, and never removed.
const PROMISES: &str = include_str!("../promises.txt");

fn promised(kind: &str) -> Vec<(&'static str, Vec<&'static str>)> {
    let lines = PROMISES
        .lines()
        .filter_map(|line| line.strip_prefix(kind)?.split_once(':'));
    let all: Vec<_> = lines
        .map(|(name, words)| (name.trim(), words.split_whitespace().collect()))
        .collect();
    assert!(!all.is_empty(), "{kind}");
    all
}

#[test]
fn the_releases_flags_and_their_values_remain() {
    for (command, flags) in promised("command") {
        let help = Ran::of(barebench(root()).args([command, "--help"]))
            .exits(0)
            .stdout;
        let words: HashSet<_> = help.split([' ', ',', ':', '\n', '[', ']']).collect();
        for flag in flags {
            assert!(words.contains(flag), "{command} has lost {flag}");
        }
    }
}

#[test]
fn the_releases_boards_remain_with_their_targets() {
    for (name, targets) in promised("board") {
        assert_eq!(board(name).targets[..targets.len()], targets, "{name}");
    }
}

#[test]
fn slow_the_releases_c_symbols_remain() {
    for (target, symbols) in promised("library") {
        let bytes = std::fs::read(build_with(
            "build",
            target,
            &["--package", "barebench-capi"],
        ))
        .unwrap();
        let mut defined = HashSet::new();
        for member in ArchiveFile::parse(&*bytes).unwrap().members() {
            let object = object::File::parse(member.unwrap().data(&*bytes).unwrap());
            let symbols = object.iter().flat_map(|object| object.symbols());
            let exported = symbols.filter(|symbol| symbol.is_global() && symbol.is_definition());
            defined.extend(exported.map(|symbol| symbol.name().unwrap().to_owned()));
        }
        for name in symbols {
            assert!(defined.contains(name), "{target} has lost {name}");
        }
    }
}
