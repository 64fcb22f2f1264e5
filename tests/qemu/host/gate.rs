//! Baselines, the gate and the report, through the command.

use crate::support::{Ran, Scratch, barebench, benchmarks, build_kernel, package};
use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

const BOARD: &str = "armv7-virt";
const GATE: [&str; 4] = ["--baseline", "main", "--fail-above", "0"];

/// A package with two built images: `same`, and `grown`, in which every body costs more.
struct Package(tempfile::TempDir);

impl Package {
    fn new() -> Self {
        static IMAGES: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| {
            ["--features=", "--features=grown"].map(|features| {
                fs::read(build_kernel(BOARD, &["--bench=budgets", features])).unwrap()
            })
        });
        let package = Self(
            tempfile::Builder::new()
                .prefix("a package ")
                .tempdir()
                .unwrap(),
        );
        for (folder, image) in ["same", "grown"].into_iter().zip(&*IMAGES) {
            fs::create_dir(package.path(folder)).unwrap();
            fs::write(package.path(folder).join("budgets"), image).unwrap();
        }
        fs::create_dir_all(package.path("benches/baselines")).unwrap();
        let manifest = "[package]\nname = 'user'\nedition = '2024'\n[workspace]\n";
        fs::write(package.path("Cargo.toml"), manifest).unwrap();
        fs::write(
            package.path("benches/budgets.rs"),
            "barebench_boards::main!();",
        )
        .unwrap();
        package
    }

    fn with_baseline() -> Self {
        let package = Self::new();
        package.run("same", &["--save-baseline", "main"]).exits(0);
        package
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn baseline(&self) -> String {
        fs::read_to_string(self.path("benches/baselines/main.json")).unwrap()
    }

    fn command(&self) -> std::process::Command {
        let mut command = barebench(self.0.path());
        command
            .env("CARGO_MANIFEST_DIR", self.0.path())
            .env_remove("CARGO_TARGET_DIR");
        command
    }

    fn run(&self, image: &str, arguments: &[&str]) -> Ran {
        let image = self.path(image).join("budgets");
        Ran::of(self.command().arg("runner").arg(image).args(arguments))
    }
}

#[test]
fn one_instruction_in_4000_fails_and_20_unchanged_runs_pass() {
    let package = Package::with_baseline();
    for _ in 0..20 {
        package.run("same", &GATE).exits(0);
    }
    let ran = package
        .run("grown", &[&["straight"][..], &GATE].concat())
        .exits(1);
    assert!(
        ran.stderr.contains("instructions rose from 4,000 to 4,001"),
        "{ran:?}"
    );
    assert!(ran.stdout.contains("+0.025% from 4,000  FAIL"), "{ran:?}");
    package
        .run(
            "grown",
            &["straight", "--baseline=main", "--fail-above=0.025"],
        )
        .exits(0);
}

#[test]
fn stack_heap_and_code_are_gated_like_any_event() {
    let package = Package::new();
    let events = "--events=stack-bytes,heap-bytes,code-bytes";
    package
        .run("same", &[events, "--save-baseline=main"])
        .exits(0);
    package
        .run("same", &[&[events][..], &GATE].concat())
        .exits(0);
    for (benchmark, event) in [
        ("stack", "stack-bytes"),
        ("heap", "heap-bytes"),
        ("straight", "code-bytes"),
    ] {
        let limit = format!("--fail-above={event}=0");
        let ran = package
            .run("grown", &[events, "--baseline=main", &limit])
            .exits(1);
        assert!(
            ran.stderr
                .contains(&format!("{benchmark} on {BOARD}: {event} rose")),
            "{ran:?}"
        );
    }
}

#[test]
fn a_filtered_save_changes_one_line_and_a_failed_gate_none() {
    let package = Package::with_baseline();
    let before = package.baseline();
    package
        .run("grown", &[&["--save-baseline=main"][..], &GATE].concat())
        .exits(1);
    assert_eq!(package.baseline(), before);
    package
        .run("grown", &["straight", "--save-baseline=main"])
        .exits(0);
    assert_eq!(package.baseline(), before.replace(":4000", ":4001"));
    assert_ne!(package.baseline(), before);
}

#[test]
fn another_cpu_is_not_compared_in_silence() {
    let package = Package::with_baseline();
    let gated = package
        .run("same", &[&["--cpu=cortex-a7"][..], &GATE].concat())
        .exits(2);
    assert!(gated.stderr.contains("mean something else"), "{gated:?}");
    let ran = package.run("same", &["--baseline=main", "--cpu=cortex-a7"]);
    assert!(
        ran.stderr
            .contains("the CPU was cortex-a15 and is cortex-a7"),
        "{ran:?}"
    );
}

#[test]
fn bad_baselines_and_limits_are_usage_errors() {
    let package = Package::new();
    fs::write(
        package.path("benches/baselines/main.json"),
        "{\"format\":1,\"boa",
    )
    .unwrap();
    for (arguments, cause) in [
        (&["--baseline=absent"][..], "there is no baseline absent"),
        (&["--baseline=main"], "is damaged"),
        (&["--save-baseline=main"], "is damaged"),
        (&["--save-baseline=../main"], "not a path"),
        (&["--fail-above=1"], "--baseline"),
        (&["--baseline=main", "--fail-above", "-1"], "is not a limit"),
    ] {
        let ran = package.run("same", arguments).exits(2);
        assert!(
            ran.stdout.is_empty() && ran.stderr.contains(cause),
            "{ran:?}"
        );
    }
    assert_eq!(package.baseline(), "{\"format\":1,\"boa");
}

#[test]
fn no_color_and_columns_are_honoured() {
    let package = Package::new();
    let table = |variables: &[(&str, &str)]| {
        let mut command = package.command();
        command
            .args(["runner", "same/budgets"])
            .env_remove("NO_COLOR");
        Ran::of(
            command
                .env("CLICOLOR_FORCE", "1")
                .envs(variables.iter().copied()),
        )
        .exits(0)
        .stdout
    };
    assert!(table(&[]).contains('\u{1b}'));
    let plain = table(&[("NO_COLOR", "1"), ("COLUMNS", "40")]);
    assert!(!plain.is_empty());
    assert!(!plain.contains('\u{1b}') && plain.lines().all(|line| line.chars().count() <= 40));
}

#[test]
fn report_shows_the_latest_results_against_a_baseline() {
    let package = Package::new();
    let report = |arguments: &[&str]| Ran::of(package.command().arg("report").args(arguments));
    assert!(report(&[]).exits(2).stderr.contains("no results yet"));
    package.run("same", &["--save-baseline=main"]).exits(0);
    package.run("grown", &[]).exits(0);
    let page = |arguments| {
        let path = report(arguments).exits(0).stdout;
        fs::read_to_string(package.0.path().join(path.trim_end())).unwrap()
    };
    let latest = page(&["--baseline=main"]);
    assert!(latest.contains("4,001") && latest.contains("+0.025%"));
    let saved = page(&["--from=main", "--output=my pages/main.html"]);
    assert!(saved.contains("4,000") && !saved.contains("4,001"));
}

#[test]
fn a_gate_that_holds_nothing_fails_and_writes_nothing() {
    let package = Package::with_baseline();
    let before = package.baseline();
    for (arguments, cause) in [
        (&["--fail-above=instrutions=0"][..], "instrutions"),
        (
            &[
                "--fail-above=1",
                "--fail-above=stack-bytes=0",
                "-e=instructions,stack-bytes",
            ],
            "no number for it",
        ),
        (
            &["--fail-above=1", "--fail-above=stack-bytes=0"],
            "counted only: instructions",
        ),
        (&["--fail-above=instructions=0,5"], "with a point"),
        (&["--fail-above=0", "strait"], "nothing to hold"),
    ] {
        let ran = package.run(
            "grown",
            &[&["--baseline=main", "--save-baseline=main"], arguments].concat(),
        );
        assert!(ran.exits(2).stderr.contains(cause), "{arguments:?}");
        assert_eq!(package.baseline(), before);
    }
    fs::copy(package.path("grown/budgets"), package.path("grown/renamed")).unwrap();
    let ran = Ran::of(
        package
            .command()
            .args(["runner", "grown/renamed"])
            .args(GATE),
    )
    .exits(2);
    assert!(
        ran.stderr.contains("has none of these benchmarks"),
        "{ran:?}"
    );
}

#[test]
fn saving_other_events_keeps_those_that_were_there_and_a_link_stays_one() {
    let package = Package::new();
    let link = package.path("benches/baselines/main.json");
    std::os::unix::fs::symlink("../../shared.json", &link).unwrap();
    package.run("same", &["--save-baseline=main"]).exits(0);
    package
        .run("same", &["--save-baseline=main", "--events=code-bytes"])
        .exits(0);
    assert!(link.is_symlink() && package.path("shared.json").is_file());
    package.run("grown", &GATE).exits(1);

    let ran = package.run(
        "same",
        &[
            "--save-baseline=main",
            "--events=code-bytes",
            "--cpu=cortex-a7",
        ],
    );
    assert!(ran.exits(0).stderr.contains("no longer has instructions"));
}

#[test]
fn a_large_percentage_gets_a_hint_at_limit() {
    let package = Package::new();
    package
        .run("same", &["--save-baseline=main", "-e=stack-bytes"])
        .exits(0);
    let hints = |limit| {
        package
            .run("grown", &["--baseline=main", "-e=stack-bytes", limit])
            .exits(0)
            .stderr
            .contains("--limit stack-bytes=512")
    };
    assert!(hints("--fail-above=stack-bytes=512") && !hints("--fail-above=stack-bytes=512%"));
}

const PLAIN: &str = "fn a(b: &mut Bencher) { b.bench(|| nops!(1)) }\nfn c(b: &mut Bencher, n: u8) { a(b) }\n\
                     fn z(b: &mut Bencher) { b.bench(|| nops!(2)) }";

#[test]
fn a_run_that_stops_short_deletes_no_entry() {
    let scratch = Scratch::with_benchmarks(&benchmarks("a, c: 0..3, z", PLAIN));
    let save = format!("--board {BOARD} --save-baseline main");
    scratch.run(&save).exits(0);
    let before = scratch.read("benches/baselines/main.json");
    scratch.write(
        "benches/bare.rs",
        &benchmarks("a, c: (0..3).inspect(|&n| assert!(n < 1)), z", PLAIN),
    );
    scratch.run(&save).exits(1);
    assert_eq!(scratch.read("benches/baselines/main.json"), before);

    scratch.write("benches/bare.rs", &benchmarks("a, z", PLAIN));
    assert!(
        scratch
            .run(&save)
            .exits(0)
            .stderr
            .contains("no longer has the figures of c/0")
    );
}

#[test]
fn slow_other_flags_are_not_compared_in_silence() {
    let scratch = Scratch::with_benchmarks(&benchmarks("a", PLAIN));
    scratch
        .run(&format!("--board {BOARD} --save-baseline main"))
        .exits(0);
    let said = |setting| {
        scratch
            .run(&format!(
                "--board {BOARD} --baseline main --fail-above 0 {setting}"
            ))
            .exits(0)
            .stderr
    };
    assert_eq!(said(""), "");
    assert!(
        said("--config=profile.bench.package.heapless.opt-level=1")
            .contains("heapless:opt-level=1")
    );
    let several = said("--config=profile.bench.package.user.codegen-units=4");
    assert!(
        several.contains("lost `codegen-units=1`") && several.contains("several codegen units"),
        "{several}"
    );
    assert!(said("--config=build.rustflags=['--cfg=tuned']").contains("gained `cfg=tuned`"));
}

#[test]
fn slow_plain_cargo_bench_records_a_profile_that_cargos_config_sets() {
    let scratch = Scratch::with_benchmarks(&benchmarks("a", PLAIN));
    let bench = |options| {
        let arguments = format!("bench -q --bench bare --target thumbv7m-none-eabi -- {options}");
        scratch.cargo(&arguments).exits(0).stderr
    };
    bench("--save-baseline main");
    let setting = "\n[profile.bench.package.user]\nopt-level = 1\n";
    scratch.write(
        ".cargo/config.toml",
        &(scratch.read(".cargo/config.toml") + setting),
    );
    let said = bench("--baseline main");
    assert!(said.contains("opt-level=1"), "{said}");
}

#[test]
fn slow_a_gate_on_this_machines_core_takes_several_runs() {
    let scratch = Scratch::with_benchmarks(&benchmarks(
        "a",
        "fn a(b: &mut Bencher) { b.bench(|| nops!(500)); }",
    ));
    // A short time-out keeps the command from waiting for a quiet core.
    let runs = |options| {
        let ran = scratch.run(&format!("--board host -e ticks --timeout 20 {options}"));
        ran.exits(0).row("host", "a", "ticks")["runs"].as_u64()
    };
    assert_eq!(runs(""), None);
    assert!(runs("--save-baseline main") >= Some(6));
}

#[test]
fn a_workspace_gives_one_document_that_names_its_packages() {
    let file = benchmarks("a", PLAIN);
    let scratch = Scratch::new(&[("Cargo.toml", "[workspace]\nmembers = ['one', 'two']\n")]);
    for name in ["one", "two"] {
        scratch.write(
            &format!("{name}/Cargo.toml"),
            &package().replace("user", name),
        );
        scratch.write(&format!("{name}/src/lib.rs"), "#![no_std]\n");
        scratch.write(&format!("{name}/benches/bare.rs"), &file);
    }
    for name in ["one", "two"] {
        scratch.init(&["-p", name]).exits(0);
    }
    let output = |format| {
        scratch
            .run(&format!("--workspace --board {BOARD} --format {format}"))
            .exits(0)
    };
    let document =
        |format| serde_json::from_str::<serde_json::Value>(&output(format).stdout).unwrap();
    assert_eq!(
        document("github")[1]["name"],
        "two/armv7-virt/a instructions"
    );
    assert_eq!(
        document("bencher")["one/armv7-virt/a"]["instructions"]["value"],
        1
    );
    assert_eq!(output("csv").stdout.lines().count(), 3);
    assert_eq!(
        output("json")
            .rows()
            .iter()
            .map(|row| row["package"].clone())
            .collect::<Vec<_>>(),
        ["one", "two"]
    );
}
