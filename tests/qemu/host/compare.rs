//! `compare`, groups, and the workflow of the CI page.

use crate::support::{Ran, Scratch, barebench, benchmarks, package, root, tool};
use serde_json::Value;

const ITEMS: &str = r#"
    const LENGTH: usize = user::LENGTH + if cfg!(feature = "long") { 10 } else { 0 } + if cfg!(longer) { 30 } else { 0 };
    fn work(b: &mut Bencher) { b.bytes(1 << 20).bench(|| nops!(LENGTH)); }
    fn secret(b: &mut Bencher) { b.with_secret_bytes(|key: [u8; 4]| key).bench_refs(|key| key[0] ^ key[1]); }
    mod crc {
        use super::*;
        pub fn table(b: &mut Bencher, _: u8) { b.bench(|| nops!(4)); }
        pub fn bitwise(b: &mut Bencher, _: u8) { b.bench(|| nops!(30)); }
    }
"#;

fn set_length(scratch: &Scratch, length: u32) {
    scratch.write(
        "src/lib.rs",
        &format!("#![no_std]\npub const LENGTH: usize = {length};\n"),
    );
}

fn scratch() -> Scratch {
    let scratch = Scratch::with_benchmarks(&benchmarks(
        "work, secret, crc::table: [8], crc::bitwise: [8]",
        ITEMS,
    ));
    scratch.write(
        "Cargo.toml",
        &(scratch.read("Cargo.toml") + "\n[features]\nlong = []\n"),
    );
    set_length(&scratch, 10);
    scratch
}

fn git(scratch: &Scratch, arguments: &str) -> String {
    let mut git = tool("git", scratch.dir());
    git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
    Ran::of(git.args(arguments.split(' '))).exits(0).stdout
}

/// A repository whose branch `main` has 10 no-ops.
fn repository() -> Scratch {
    let scratch = scratch();
    scratch.write(".gitignore", "Cargo.lock\n*.md\n");
    for arguments in ["init -q -b main", "add -A", "commit -qm ten"] {
        git(&scratch, arguments);
    }
    scratch
}

fn compare(scratch: &Scratch, arguments: &str) -> Ran {
    let mut command = barebench(scratch.dir());
    command.args("compare -q --board cortex-m3 -e instructions".split(' '));
    Ran::of(command.args(arguments.split(' ')))
}

fn medians(ran: &Ran) -> Vec<(Value, Value)> {
    ran.rows()
        .iter()
        .map(|row| (row["variant"].clone(), row["median"].clone()))
        .collect()
}

#[test]
fn slow_features_and_flags_multiply_and_each_build_is_set_against_the_first() {
    let scratch = scratch();
    let ran = compare(
        &scratch,
        "work --format json --feature-set long --rustflags=--cfg=longer",
    )
    .exits(0);
    let expected = [
        ("no more features, no more flags", 10),
        ("no more features, --cfg=longer", 40),
        ("long, no more flags", 20),
        ("long, --cfg=longer", 50),
    ];
    assert_eq!(
        medians(&ran),
        expected.map(|(name, count)| (name.into(), count.into()))
    );
    assert_eq!(ran.rows()[3]["change_percent"], 400);

    let markdown = compare(&scratch, "work --format markdown --feature-set long")
        .exits(0)
        .stdout;
    assert!(
        markdown.starts_with("### cortex-m3\n")
            && markdown.contains("| `work` | 10 | 20 **2.00x** |"),
        "{markdown}"
    );
    compare(&scratch, "work --feature-set long --fail-above 99").exits(1);
    compare(&scratch, "work --feature-set long --fail-above 100").exits(0);
    compare(&scratch, "work --feature-set long --limit instructions=15").exits(1);
    for (arguments, words) in [
        ("work", "say what to compare"),
        ("--opt-level s,S", "named twice"),
        ("--toolchain no-such", "rustup toolchain install no-such"),
        ("--rev main", "cannot find the revision"),
        ("nothing --feature-set long", "no benchmark matches"),
        (
            "work --feature-set long --fail-above stack-bytes=0",
            "stack-bytes",
        ),
    ] {
        let said = compare(&scratch, arguments).exits(2).stderr;
        assert!(said.contains(words), "{said}");
    }
}

#[test]
fn slow_revisions_are_compared_and_nothing_of_the_users_changes() {
    let scratch = repository();
    set_length(&scratch, 12);
    git(&scratch, "checkout -qb change");
    git(&scratch, "commit -qam twelve");
    set_length(&scratch, 13);
    let state = || {
        (
            git(&scratch, "status --short --ignored"),
            std::fs::read(scratch.dir().join(".git/index")).unwrap(),
        )
    };
    let before = state();

    let ran = compare(&scratch, "work --format json --rev main --fail-above 0").exits(1);
    assert_eq!(
        medians(&ran),
        [
            ("main".into(), 10.into()),
            ("working tree".into(), 13.into())
        ]
    );
    assert!(ran.stderr.contains("rose from 10 to 13"), "{}", ran.stderr);
    // One revision's build must never pass for another's. The first is held to no limit.
    let ran = compare(
        &scratch,
        "work --format json --rev change --rev main --limit instructions=11",
    )
    .exits(0);
    assert_eq!(
        medians(&ran),
        [("change".into(), 12.into()), ("main".into(), 10.into())]
    );
    assert_eq!(state(), before);
}

#[test]
fn slow_an_absolute_path_into_the_repository_leads_into_the_revision() {
    let scratch = scratch();
    let dependency = format!(
        "\n[dependencies.inner]\npath = {:?}\n",
        scratch.dir().join("inner")
    );
    scratch.write("Cargo.toml", &(scratch.read("Cargo.toml") + &dependency));
    scratch.write("src/lib.rs", "#![no_std]\npub use inner::LENGTH;\n");
    scratch.write("inner/Cargo.toml", &package().replace("user", "inner"));
    let set_length = |length: u32| {
        scratch.write(
            "inner/src/lib.rs",
            &format!("#![no_std]\npub const LENGTH: usize = {length};\n"),
        );
    };
    set_length(14);
    for arguments in ["init -q -b main", "add -A", "commit -qm short"] {
        git(&scratch, arguments);
    }
    set_length(904);
    let ran = compare(&scratch, "work --format json --rev main --fail-above 0").exits(1);
    assert!(ran.stderr.contains("rose from 14 to 904"), "{}", ran.stderr);
}

#[test]
fn a_group_is_shown_relative_to_one_of_its_benchmarks() {
    let scratch = scratch();
    let ran = scratch
        .run("--board cortex-m3 -e instructions --relative-to crc::table")
        .exits(0);
    let relative = |name| ran.row("cortex-m3", name, "instructions")["relative"].clone();
    assert_eq!(
        ["crc::table/8", "crc::bitwise/8", "work"].map(relative),
        [1.into(), 7.5.into(), Value::Null]
    );
    let table = scratch
        .run("--board cortex-m3 -e instructions --relative-to crc::table --format table")
        .stdout;
    assert!(
        table.contains("rel 7.50x") && !table.contains("/B"),
        "{table}"
    );
    scratch
        .run("--board cortex-m3 --relative-to crc::tabel")
        .exits(2);
}

fn workflow() -> String {
    let page = std::fs::read_to_string(root().join("docs/how-to/ci.md")).unwrap();
    page.split("```yaml\n")
        .nth(1)
        .and_then(|rest| rest.split("```").next())
        .unwrap()
        .to_owned()
}

#[test]
fn slow_the_workflows_commands_comment_and_then_fail_on_a_regression() {
    let scratch = repository();
    set_length(&scratch, 11);
    scratch.write_script(
        "bin/gh",
        "#!/bin/sh\nfor last; do :; done\ncp \"$last\" comment.md\n",
    );
    let workflow = workflow();
    let steps = workflow
        .lines()
        .filter_map(|line| line.trim().trim_start_matches("- ").strip_prefix("run: "));
    let statuses = steps
        .filter(|step| step.contains("cargo barebench") || step.starts_with("gh "))
        .map(|step| {
            let mut shell = tool("bash", scratch.dir());
            shell.envs([
                ("BASE", "main"),
                ("NUMBER", "1"),
                ("GITHUB_STEP_SUMMARY", "summary.md"),
            ]);
            Ran::of(shell.args(["-eo", "pipefail", "-c", &format!("PATH=bin:$PATH; {step}")]))
                .status
        });
    assert_eq!(statuses.collect::<Vec<_>>(), [Some(1), Some(0), Some(0)]);
    assert!(scratch.read("comment.md").contains("rose from 10 to 11"));
}

#[test]
fn slow_actionlint_accepts_the_workflow() {
    let scratch = Scratch::new(&[("bench.yml", &workflow())]);
    let program = Ran::of(&mut tool("scripts/install-actionlint", root()))
        .exits(0)
        .stdout;
    Ran::of(tool(program.trim(), scratch.dir()).arg("bench.yml")).exits(0);
}

const ML_KEM: &str = r#"
    use ml_kem::{Decapsulate, DecapsulationKey768};
    fn key() -> DecapsulationKey768 { DecapsulationKey768::from_seed([1; 64].into()) }
    fn keygen(b: &mut Bencher) { b.with_inputs(|| [1u8; 64]).bench_refs(|seed| DecapsulationKey768::from_seed((*seed).into())); }
    fn encapsulate(b: &mut Bencher) { let key = key(); b.with_inputs(|| [2u8; 32]).bench_refs(|m| key.encapsulation_key().encapsulate_deterministic(&(*m).into())); }
    fn decapsulate(b: &mut Bencher) { let key = key(); let (text, _) = key.encapsulation_key().encapsulate_deterministic(&[2; 32].into()); b.with_inputs(|| text).bench_refs(|text| key.decapsulate(text)); }
"#;

#[test]
fn slow_one_command_gives_ml_kems_table_for_two_cores_and_two_levels() {
    let dependency =
        "ml-kem = { version = '=0.3.8', default-features = false, features = ['hazmat'] }";
    let scratch = Scratch::with_dependencies(
        dependency,
        &benchmarks("keygen, encapsulate, decapsulate", ML_KEM),
    );
    let arguments = "compare -q --board cortex-m0plus,cortex-m4 --opt-level s,3 --format markdown \
                     --events cycles,stack-bytes,code-bytes,rodata-bytes";
    let text = Ran::of(barebench(scratch.dir()).args(arguments.split(' ')))
        .exits(0)
        .stdout;
    assert_eq!(text.matches("### ").count(), 2, "{text}");
    let rows: Vec<_> = text
        .lines()
        .filter(|line| line.starts_with("| `"))
        .collect();
    assert!(
        rows.len() == 6 && rows.iter().all(|row| row.matches("x**").count() == 4),
        "{text}"
    );
}
