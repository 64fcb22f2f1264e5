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

#[test]
fn the_tutorial_works_as_written() {
    let page = fs::read_to_string(root().join("docs/tutorial.md")).unwrap();
    let (_, steps) = page.split_once("\n## 2.").unwrap();
    let manifest = "[package]\nname = \"crc\"\nversion = \"0.1.0\"\nedition = \"2024\"\n";
    let scratch = Scratch::new(&[("Cargo.toml", manifest)]);
    let (mut sources, mut commands, mut printed) = (Vec::new(), Vec::new(), String::new());
    let parts: Vec<_> = steps.split("```").collect();
    for pair in parts.chunks_exact(2) {
        match pair[1].split_once('\n').unwrap() {
            ("rust", code) => {
                let file = pair[0].rsplit('`').nth(1).unwrap();
                scratch.write(file, code);
                sources.push(code);
            }
            ("sh", lines) => {
                for line in lines.lines() {
                    printed += &shell(&scratch, line).exits(0).stdout;
                    commands.push(line);
                }
            }
            (language, _) => assert_eq!(language, "text"),
        }
    }
    for words in ["time (simulated)", "crc::shift_out", "% from ", "1,024"] {
        assert!(printed.contains(words), "{words}: {printed}");
    }
    scratch.write("src/lib.rs", sources[0]);
    let gate = shell(&scratch, commands.last().unwrap()).exits(1);
    assert!(gate.stderr.contains("cycles rose from"), "{}", gate.stderr);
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
