//! The manual: its tutorial works as written, and its links lead somewhere.

mod code;

use crate::support::{Ran, Scratch, root, tool};
use std::fs;
use std::path::{Path, PathBuf};

fn shell(scratch: &Scratch, line: &str) -> Ran {
    let line = line.replace("../barebench", "\"$CHECKOUT\"");
    Ran::of(
        tool("sh", scratch.dir())
            .env("CHECKOUT", root())
            .args(["-c", &line]),
    )
}

/// A tutorial's crate after its last step.
struct Followed {
    scratch: Scratch,
    first_source: String,
    last_command: String,
    /// The lines that the page shows as output, and that no command has printed.
    unseen: Vec<String>,
}

/// Saves each Rust block of a page under the last file name before it, and runs each shell block from step 2 on.
fn follow(page: &str, name: &str) -> Followed {
    let page = fs::read_to_string(root().join(page)).unwrap();
    let (_, steps) = page.split_once("\n## 2.").unwrap();
    let manifest =
        format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n");
    let scratch = Scratch::new(&[("Cargo.toml", &manifest)]);
    let (mut sources, mut last_command, mut printed, mut unseen) =
        (Vec::new(), "", String::new(), Vec::new());
    let parts: Vec<_> = steps.split("```").collect();
    for pair in parts.chunks_exact(2) {
        match pair[1].split_once('\n').unwrap() {
            ("rust", code) => {
                scratch.write(pair[0].rsplit('`').nth(1).unwrap(), code);
                sources.push(code);
            }
            ("sh", lines) => {
                printed.clear();
                for line in lines.lines() {
                    printed += &shell(&scratch, line).exits(0).stdout;
                    last_command = line;
                }
            }
            (language, shown) => {
                assert_eq!(language, "text");
                let is_unseen = |line: &&str| printed.lines().all(|real| real != *line);
                unseen.extend(shown.lines().filter(is_unseen).map(String::from));
            }
        }
    }
    Followed {
        scratch,
        first_source: sources[0].to_owned(),
        last_command: last_command.to_owned(),
        unseen,
    }
}

#[test]
fn the_tutorial_works_and_prints_as_written() {
    let followed = follow("docs/tutorial.md", "crc");
    followed.scratch.write("src/lib.rs", &followed.first_source);
    let gate = shell(&followed.scratch, &followed.last_command).exits(1);
    assert!(!followed.unseen.is_empty());
    for line in &followed.unseen {
        assert!(
            gate.stderr.lines().any(|real| real == line),
            "{line}\n{}",
            gate.stderr
        );
    }
}

#[test]
fn the_tutorial_for_kernels_works_and_prints_as_written() {
    let followed = follow("docs/tutorial-kernel.md", "frames");
    assert_eq!(followed.unseen, [""; 0]);
    followed.scratch.write("src/lib.rs", &followed.first_source);
    shell(&followed.scratch, &followed.last_command)
        .exits(1)
        .says("over its limit");
}

fn pages() -> Vec<PathBuf> {
    let folders = ["", "docs", "docs/how-to", "docs/reference", "events"];
    let files = folders
        .into_iter()
        .flat_map(|folder| fs::read_dir(root().join(folder)).unwrap());
    let paths = files.map(|file| file.unwrap().path());
    paths
        .filter(|path| path.extension() == Some("md".as_ref()))
        .collect()
}

fn has_anchor(page: &Path, anchor: &str) -> bool {
    let text = fs::read_to_string(page).unwrap().to_lowercase();
    let mut headings = text.lines().filter(|line| line.starts_with('#'));
    headings.any(|heading| {
        let words = heading.trim_start_matches(['#', ' ']).replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "") == anchor
    })
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut checked = 0;
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let links = text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split_once(')'));
        for (link, _) in links.filter(|(link, _)| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = match file {
                "" => page.clone(),
                file => page.parent().unwrap().join(file),
            };
            let is_there = target.exists() && (anchor.is_empty() || has_anchor(&target, anchor));
            assert!(is_there, "{}: {link}", page.display());
            checked += 1;
        }
    }
    assert!(checked > 100, "{checked}");
}
