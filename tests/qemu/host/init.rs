//! `init`, `run` and the crate's own tests, in crates outside the checkout.

use crate::support::{Ran, Scratch, barebench, benchmarks, package, root, tool};

const BOARD: &str = "aarch64-virt";
const LIBRARY: &str =
    "#![no_std]\npub fn one() -> u32 { 1 }\n#[test]\nfn works() { assert_eq!(one(), 1); }\n";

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
fn slow_a_new_crate_runs_through_both_commands_and_on_the_host() {
    let scratch = Scratch::new(&[("Cargo.toml", &package()), ("src/lib.rs", LIBRARY)]);
    let said = scratch.init(&[]).exits(0).stderr;
    for change in [
        "benches/bare.rs",
        "barebench-boards",
        "lib.bench",
        "codegen-units = 1",
        "runner",
    ] {
        assert!(said.contains(change), "{said}");
    }
    works(&scratch, &[]);

    let cargo = |arguments| scratch.cargo(arguments);
    let ran = cargo("bench --target aarch64-unknown-none -- sort --format json").exits(0);
    // Each of the two sorts has instructions and cycles.
    assert_eq!(ran.rows().len(), 4);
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
    scratch.init(&[]).exits(0);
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
        scratch
            .init(&[])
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
    assert!(scratch.init(&[]).exits(2).stderr.contains("--package"));
    assert!(
        scratch
            .init(&["-p", "user"])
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
fn slow_a_workspace_member_that_needs_std_in_every_way() {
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
fn slow_firmware_keeps_its_linker_script_and_its_runner() {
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
        scratch
            .init(&[])
            .exits(0)
            .stderr
            .contains("keeps its own runner")
    );
    assert!(scratch.read(".cargo/config.toml").starts_with(config));
    works(&scratch, &[]);
}

/// A crate whose manifest ends with `rest`, beside two libraries: `hosted` needs `std`, and `picky`
/// says `no_std` but refuses bare metal, as `getrandom` does.
fn beside_helpers(start: &str, rest: &str, library: &str) -> Scratch {
    let helper = |name| package().replace("user", name);
    Scratch::new(&[
        ("Cargo.toml", &format!("{start}{rest}")),
        ("src/lib.rs", library),
        ("hosted/Cargo.toml", &helper("hosted")),
        ("hosted/src/lib.rs", ""),
        ("picky/Cargo.toml", &helper("picky")),
        (
            "picky/src/lib.rs",
            "#![no_std]\n#[cfg(target_os = \"none\")]\ncompile_error!(\"no entropy\");\n",
        ),
    ])
}

#[test]
fn slow_the_compiler_decides_which_dev_dependencies_move() {
    let rest = "[dev-dependencies]\npicky.path = 'picky'\nheapless = '0.9'\nserde_json = '1'\n\
                serde = { version = '1', default-features = false, features = ['alloc'] }\n\
                [target.'cfg(not(target_arch=\"wasm32\"))'.dev-dependencies]\nhosted.path = 'hosted'\n";
    let scratch = beside_helpers(
        &package(),
        rest,
        &format!("{LIBRARY}#[cfg(test)]\nuse {{hosted as _, picky as _}};\n"),
    );
    let said = scratch.init(&[]).exits(0).stderr;
    let moved = said
        .lines()
        .filter_map(|line| line.strip_prefix("  moved ")?.split(' ').next());
    assert_eq!(
        moved.collect::<Vec<_>>(),
        ["picky", "serde", "serde_json", "hosted"]
    );
    assert!(
        scratch
            .init(&[])
            .exits(0)
            .stderr
            .contains("nothing changed")
    );
    works(&scratch, &[]);
}

#[test]
fn slow_older_ways_to_write_a_manifest_keep_their_meaning() {
    let start = format!(
        "bench = []\n{}resolver = \"1\" # mine\n",
        package().replace("[package]", "[project]")
    );
    let library = format!("{LIBRARY}#[cfg(test)]\nextern crate heapless;\n");
    for edition in ["2018", "2015"] {
        let scratch = beside_helpers(
            &start.replace("2021", edition),
            "[dev_dependencies]\nheapless = '0.9'\n",
            &library,
        );
        scratch.init(&[]).exits(0);
        let manifest = scratch.read("Cargo.toml");
        assert!(manifest.contains("resolver = \"2\" # mine"), "{manifest}");
        assert!(
            !manifest.contains("[package]") && !manifest.contains("[dev-dep"),
            "{manifest}"
        );
        works(&scratch, &[]);
    }
}

#[test]
fn slow_the_features_that_build_are_kept_and_alloc_gets_a_heap() {
    let rest = "[features]\ndefault = ['alloc', 'threads']\nalloc = []\nthreads = ['dep:hosted']\n\
                [dependencies]\nhosted = { path = 'hosted', optional = true }\n";
    let library = format!("{LIBRARY}#[cfg(feature = \"alloc\")]\npub extern crate alloc;\n");
    let scratch = beside_helpers(&package(), rest, &library);
    scratch.init(&[]).exits(0);
    works(&scratch, &[]);
    let boxing = "fn boxing(b: &mut Bencher) { b.bench(|| user::alloc::boxed::Box::new(7_u64)) }";
    scratch.write("benches/bare.rs", &benchmarks("boxing", boxing));
    let ran = scratch
        .run(&format!("--board {BOARD} --events heap-bytes"))
        .exits(0);
    assert_eq!(ran.exact(BOARD, "boxing", "heap-bytes"), 8);
}

#[test]
fn a_panic_handler_behind_cfg_attr_is_left_out() {
    let library = "#![no_std]\n#[cfg_attr(target_os = \"none\", panic_handler)]\n\
                   pub fn halt(_: &core::panic::PanicInfo) -> ! { loop {} }\n";
    let scratch = Scratch::new(&[("Cargo.toml", &package()), ("src/lib.rs", library)]);
    scratch.init(&[]).exits(0);
    scratch.write("benches/bare.rs", &benchmarks("", "use user as _;"));
    let built = scratch.run(&format!("--board {BOARD}")).stderr;
    assert!(!built.contains("duplicate lang item"), "{built}");
    assert!(
        scratch
            .read("src/lib.rs")
            .contains("#[cfg(not(barebench))]\n#[cfg_attr(")
    );
}

#[test]
fn a_hint_fits_its_error_or_is_absent() {
    let scratch = beside_helpers(&package(), "[dependencies]\n[dev-dependencies]\n", LIBRARY);
    scratch.init(&[]).exits(0);
    let hint = || {
        let said = scratch.run(&format!("--board {BOARD}")).exits(2).stderr;
        said.split_once("hint: ").map(|(_, hint)| hint.to_owned())
    };
    let handler = "#[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }";
    for (items, expected) in [
        ("fn broken() -> u8 { \"text\" }", None),
        ("extern crate alloc;", Some("heap")),
        ("extern crate std;", Some("cannot use `std`")),
        (handler, Some("cfg(not(barebench))")),
    ] {
        scratch.write("benches/bare.rs", &benchmarks("", items));
        let hint = hint();
        assert_eq!(
            hint.as_ref()
                .map(|hint| hint.contains(expected.unwrap_or(""))),
            expected.map(|_| true),
            "{hint:?}"
        );
    }
    scratch.write("benches/bare.rs", &benchmarks("", ""));
    let manifest = scratch.read("Cargo.toml");
    for (table, name, expected) in [
        (
            "[dev-dependencies]\n",
            "picky",
            "If no benchmark uses picky, move it",
        ),
        ("[dependencies]\n", "hosted", "hosted needs `std`"),
    ] {
        scratch.write(
            "Cargo.toml",
            &manifest.replace(table, &format!("{table}{name}.path = '{name}'\n")),
        );
        assert!(hint().is_some_and(|hint| hint.contains(expected)), "{name}");
    }
}

#[test]
fn a_crate_for_an_older_rust_is_told_how_to_keep_barebench_out_of_its_tests() {
    let manifest = |version| format!("{}rust-version = \"{version}\"\n", package());
    let crate_for =
        |manifest: &str| Scratch::new(&[("Cargo.toml", manifest), ("src/lib.rs", LIBRARY)]);
    let current = crate_for(&manifest(env!("CARGO_PKG_RUST_VERSION")));
    assert!(!current.init(&[]).exits(0).stderr.contains("rust-version"));

    let manifest = manifest("1.70");
    let said = crate_for(&manifest).init(&[]).exits(0).stderr;
    assert!(said.contains("has rust-version 1.70"), "{said}");
    let advised = said.lines().filter_map(|line| line.strip_prefix("    "));
    let scratch = crate_for(&manifest);
    scratch.write("bench/Cargo.toml", &advised.collect::<Vec<_>>().join("\n"));
    scratch.write("bench/src/lib.rs", "#![no_std]");
    scratch.write("bench/Cargo.lock", &scratch.read("Cargo.lock"));
    let bench = scratch.dir().join("bench");
    Ran::of(barebench(&bench).args(["init", "--path"]).arg(root())).exits(0);
    let body = "fn one(b: &mut Bencher) { b.bench(|| { nops!(7); user::one() }); }";
    scratch.write("bench/benches/bare.rs", &benchmarks("one", body));
    let run = ["run", "--quiet", "--format=json", "--board", BOARD];
    let ran = Ran::of(barebench(&bench).args(run)).exits(0);
    // The result is made and stored.
    assert_eq!(ran.exact(BOARD, "one", "instructions"), 7 + 2);
    assert_eq!(scratch.read("Cargo.toml"), manifest);
    assert!(!scratch.cargo("tree").exits(0).stdout.contains("barebench"));
}

#[test]
fn a_board_compiles_no_crate_that_serves_only_others() {
    let scratch = Scratch::with_benchmarks(&benchmarks("", ""));
    let drivers = [
        "aarch32-cpu",
        "arm-pl011-uart",
        "cortex-a",
        "arm-gic",
        "font8x8",
        "libc",
        "rlsf",
        "rtt-target",
        "x86_64",
    ];
    for (target, needed) in [
        ("thumbv7em-none-eabihf", &[][..]),
        ("riscv32imc-unknown-none-elf", &[]),
        ("s390x-unknown-none-softfloat", &[]),
        ("armv7a-none-eabi", &drivers[..2]),
        ("aarch64-unknown-none", &drivers[1..3]),
        ("x86_64-unknown-none", &["font8x8", "x86_64"]),
    ] {
        let tree = scratch.cargo(&format!("tree --prefix none --target {target}"));
        let tree = tree.exits(0).stdout;
        let found = drivers
            .into_iter()
            .filter(|driver| tree.contains(&format!("\n{driver} v")));
        assert_eq!(found.collect::<Vec<_>>(), needed, "{target}");
    }
}
