//! `init`, `run` and the crate's own tests, in crates outside the checkout.

use crate::support::{Ran, Scratch, barebench, root, tool};
use std::sync::atomic::{AtomicU32, Ordering};

const BOARD: &str = "aarch64-virt";
const LIBRARY: &str =
    "#![no_std]\npub fn one() -> u32 { 1 }\n#[test]\nfn works() { assert_eq!(one(), 1); }\n";

/// Each has a version of its own, or cargo would take one test's build for another's.
fn package() -> String {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let patch = NEXT.fetch_add(1, Ordering::Relaxed);
    format!("[package]\nname = \"user\"\nversion = \"0.1.{patch}\"\nedition = \"2021\"\n")
}

fn init(scratch: &Scratch, arguments: &[&str]) -> Ran {
    let mut command = barebench(scratch.dir());
    Ran::of(command.args(["init", "--path"]).arg(root()).args(arguments))
}

/// After `init`, the sample benchmarks run, and so does the crate's own test.
fn works(scratch: &Scratch, arguments: &[&str]) {
    let mut run = barebench(scratch.dir());
    run.args(["run", "--quiet", "--board", BOARD, "--format", "json"]);
    let ran = Ran::of(run.args(arguments)).exits(0);
    assert!(ran.exact(BOARD, "checksum", "instructions") > 1024);
    let tested = Ran::of(tool("cargo", scratch.dir()).arg("test").args(arguments)).exits(0);
    assert!(tested.stdout.contains("works ... ok"), "{}", tested.stdout);
}

#[test]
fn a_new_crate_runs_through_both_commands_and_on_the_host() {
    let scratch = Scratch::new(&[("Cargo.toml", &package()), ("src/lib.rs", LIBRARY)]);
    let said = init(&scratch, &[]).exits(0).stderr;
    for change in ["benches/bare.rs", "barebench-boards", "lib.bench", "runner"] {
        assert!(said.contains(change), "{said}");
    }
    works(&scratch, &[]);

    let cargo = |arguments: &str| Ran::of(tool("cargo", scratch.dir()).args(arguments.split(' ')));
    let ran = cargo("bench --target aarch64-unknown-none -- sort --format json").exits(0);
    assert_eq!(ran.rows().len(), 2);
    assert!(
        ran.exact(BOARD, "sort/256", "instructions") > ran.exact(BOARD, "sort/16", "instructions")
    );
    assert!(
        cargo("test --all-targets")
            .exits(0)
            .stdout
            .contains("sort/256")
    );
}

#[test]
fn a_second_init_changes_nothing_and_the_first_keeps_what_was_written() {
    let package = package();
    let manifest = format!("# Mine.\n{package}\n[dependencies] # none yet\n").replace('\n', "\r\n");
    let scratch = Scratch::new(&[
        ("Cargo.toml", &manifest),
        ("src/lib.rs", LIBRARY),
        ("benches/bare.rs", "fn main() {}\n"),
    ]);
    init(&scratch, &[]).exits(0);
    let files = [
        "Cargo.toml",
        ".cargo/config.toml",
        "benches/bare.rs",
        "benches/bare_metal.rs",
    ];
    let first = files.map(|file| scratch.read(file));
    assert!(first[0].starts_with(&manifest), "{}", first[0]);
    assert!(!first[0].replace("\r\n", "").contains('\n'));
    assert_eq!(first[2], "fn main() {}\n");

    assert!(
        init(&scratch, &[])
            .exits(0)
            .stderr
            .contains("nothing changed")
    );
    assert_eq!(files.map(|file| scratch.read(file)), first);
}

#[test]
fn an_error_changes_nothing() {
    let package = package();
    let scratch = Scratch::new(&[("Cargo.toml", &package), ("src/lib.rs", LIBRARY)]);
    for (arguments, cause) in [
        (&["init"][..], "--path"),
        (&["init", "--path", "src"], "src"),
        (&["run"], "init"),
    ] {
        let ran = Ran::of(barebench(scratch.dir()).args(arguments)).exits(2);
        assert!(ran.stderr.contains(cause), "{}", ran.stderr);
    }
    assert_eq!(scratch.read("Cargo.toml"), package);
    assert!(!scratch.dir().join("benches").exists());
}

/// A workspace member with a default `std` feature, a binary, another bench target, and this
/// dev-dependency, which that target uses.
fn hosted_member(dev_dependency: &str, bench: &str) {
    let package = package();
    let manifest = format!(
        "{package}[features]\ndefault = [\"std\", \"fast\"]\nstd = []\nfast = []\n\
         [dev-dependencies]\n# For the tests.\nproptest = {{ version = \"1\", default-features = false, features = [\"std\"] }}\n\
         {dev_dependency}\n[[bench]]\nname = \"other\"\nharness = false\n"
    );
    let library = LIBRARY.replace("#![no_std]", "#![cfg_attr(not(feature = \"std\"), no_std)]")
        + "#[cfg(not(feature = \"fast\"))]\ncompile_error!(\"a default feature was lost\");\n\
           #[cfg(test)]\nuse proptest as _;\n";
    let scratch = Scratch::new(&[
        (
            "Cargo.toml",
            "[workspace]\nmembers = [\"user\", \"second\"]\n",
        ),
        ("second/Cargo.toml", &package.replace("user", "second")),
        ("second/src/lib.rs", ""),
        ("user/Cargo.toml", &manifest),
        ("user/src/lib.rs", &library),
        ("user/src/main.rs", "fn main() { println!(\"hosted\"); }\n"),
        ("user/benches/other.rs", bench),
    ]);
    assert!(init(&scratch, &[]).exits(2).stderr.contains("--package"));
    assert!(
        init(&scratch, &["-p", "user"])
            .exits(0)
            .stderr
            .contains("moved proptest")
    );
    assert!(
        scratch
            .read("user/Cargo.toml")
            .contains("# For the tests.\nproptest")
    );
    works(&scratch, &["-p", "user"]);
    let cargo = |arguments: &[&str]| Ran::of(tool("cargo", scratch.dir()).args(arguments)).exits(0);
    assert_eq!(cargo(&["run", "--quiet", "-p", "user"]).stdout, "hosted\n");
    cargo(&["test", "-p", "user", "--bench", "other"]);
}

#[test]
fn a_workspace_member_that_needs_std_in_every_way() {
    hosted_member(
        "second = { path = \"../second\" }",
        "use second as _;\nfn main() {}\n",
    );
}

#[test]
fn slow_a_crate_that_uses_criterion() {
    let bench = "fn one(c: &mut criterion::Criterion) { c.bench_function(\"one\", |b| b.iter(user::one)); }\n\
                 criterion::criterion_group!(all, one);\ncriterion::criterion_main!(all);\n";
    hosted_member("criterion = \"0.5\"", bench);
}

#[test]
fn firmware_keeps_its_linker_script_and_its_runner() {
    let config = "[target.aarch64-unknown-none]\nrunner = \"probe-rs run\"\n\
                  rustflags = [\"-C\", \"link-arg=-Tlink.x\", \"-C\", \"link-arg=-Tdefmt.x\"]\n";
    let script = "ENTRY(reset)\nSECTIONS { . = 0x8000; .text : { *(.text*) } }\n";
    let scratch = Scratch::new(&[
        ("Cargo.toml", &package()),
        ("src/lib.rs", LIBRARY),
        (".cargo/config.toml", config),
        ("link.x", script),
    ]);
    assert!(
        init(&scratch, &[])
            .exits(0)
            .stderr
            .contains("keeps its own runner")
    );
    assert!(scratch.read(".cargo/config.toml").starts_with(config));
    works(&scratch, &[]);
}
