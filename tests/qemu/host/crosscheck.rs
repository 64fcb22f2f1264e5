//! `encode` against libpfm4's answers: a kept sample, or all of them under `./make crosscheck`.

use crate::support::{Ran, barebench, root};
use serde_json::Value;
use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::{env, fs};

/// `encode --format json` for each spec.
pub(crate) fn encode_each(arguments: &[&str], specs: &[&str]) -> Vec<Value> {
    let mut input = tempfile::tempfile().unwrap();
    writeln!(input, "{}", specs.join("\n")).unwrap();
    input.rewind().unwrap();
    let mut command = barebench(root());
    command.args(["encode", "--format", "json"]).args(arguments);
    let ran = Ran::of(command.arg("-").stdin(input));
    assert_eq!(ran.rows().len(), specs.len(), "{}", ran.stderr);
    ran.rows()
}

fn ours(row: &Value) -> String {
    let event = &row["events"][0];
    let values = ["evtsel", "extra", "escr", "cccr"].map(|key| event[key].as_str());
    let values: Vec<_> = values.into_iter().flatten().collect();
    match values[..] {
        [] => "refused".into(),
        _ => values.join(" "),
    }
}

/// libpfm4 always asks for an overflow interrupt, and on a Pentium 4 counts both threads.
fn theirs(pmu: &str, values: &str) -> String {
    let unwanted = if pmu.starts_with("netburst") {
        0x3
    } else {
        1 << 20
    };
    let (first, rest) = values.split_at(values.find(' ').unwrap_or(values.len()));
    let first = u64::from_str_radix(first.trim_start_matches("0x"), 16).unwrap();
    format!("{:#x}{rest}", first & !unwanted)
}

/// What barebench gives in libpfm4's place, by PMU and spec.
fn exceptions(text: &str) -> BTreeMap<(&str, &str), &str> {
    let mut exceptions = BTreeMap::new();
    for paragraph in text.split("\n\n") {
        assert!(paragraph.starts_with('#'), "no reason for {paragraph}");
        for line in paragraph.lines().filter(|line| !line.starts_with('#')) {
            let [pmus, spec, values] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else {
                panic!("not PMUs, a spec and values: {line}");
            };
            exceptions.extend(pmus.split(',').map(|pmu| ((pmu, spec), values)));
        }
    }
    exceptions
}

#[test]
fn every_encoding_is_libpfm4s_or_a_listed_exception() {
    let folder = root().join("tests/crosscheck");
    let path = env::var_os("LIBPFM4_ANSWERS").map_or(folder.join("sample.tsv"), Into::into);
    let answers = fs::read_to_string(path).unwrap();
    let listed = fs::read_to_string(folder.join("exceptions.txt")).unwrap();
    let mut exceptions = exceptions(&listed);
    let excepted = exceptions.len();

    let rows = answers.lines().map(|line| line.split('\t').collect());
    let rows: Vec<Vec<&str>> = rows.collect();
    let pmus: Vec<_> = rows.chunk_by(|one, next| one[0] == next[0]).collect();
    assert_eq!(pmus.len(), 25, "every x86 PMU is compared");
    let mut faults = Vec::new();
    for rows in &pmus {
        let pmu = rows[0][0];
        let specs: Vec<_> = rows.iter().map(|row| row[1]).collect();
        for (row, encoded) in rows.iter().zip(encode_each(&["--pmu", pmu], &specs)) {
            let (spec, theirs, ours) = (row[1], theirs(pmu, row[2]), ours(&encoded));
            let sound = match exceptions.remove(&(pmu, spec)) {
                Some(listed) => ours == listed && ours != theirs,
                None => ours == theirs,
            };
            if !sound {
                let error = encoded["error"].as_str().unwrap_or_default();
                faults.push(format!("{pmu} {spec} {ours}; libpfm4 has {theirs} {error}"));
            }
        }
    }
    faults.extend(
        exceptions
            .keys()
            .map(|key| format!("{key:?} is not libpfm4's")),
    );
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    println!(
        "{} specs on {} PMUs: {} as libpfm4 has them, {excepted} listed exceptions",
        rows.len(),
        pmus.len(),
        rows.len() - excepted,
    );
}
