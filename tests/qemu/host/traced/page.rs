//! The profiles on the page of `report`, and what `profile --asm` says of calls and blocks.

use crate::support::{Ran, Scratch, barebench, benchmarks};

/// `outer` runs 30 no-ops and calls `inner`, which runs as many as it is told.
fn source(in_inner: u32) -> String {
    let items = format!(
        "#[inline(never)] fn inner() {{ nops!({in_inner}) }}\n\
         #[inline(never)] fn outer() {{ nops!(29); inner(); nops!(1) }}\n\
         fn nested(b: &mut Bencher) {{ b.bench(outer) }}"
    );
    benchmarks("nested", &items)
}

fn command(scratch: &Scratch, arguments: &str) -> Ran {
    Ran::of(
        barebench(scratch.dir())
            .args(arguments.split(' '))
            .arg("-q"),
    )
}

#[test]
fn the_page_has_the_profile_of_the_code_that_ran_and_of_no_other() {
    let scratch = Scratch::with_benchmarks(&source(500));
    command(&scratch, "run --board cortex-m4 --save-baseline main").exits(0);
    command(&scratch, "profile --board cortex-m4 --save-baseline main").exits(0);
    // An earlier release saved both under another name for the board.
    for file in ["main.json", "profiles/main.json"].map(|name| format!("benches/baselines/{name}"))
    {
        let today = scratch.read(&file);
        let earlier = today
            .replace("\"board\":\"cortex-m4\"", "\"board\":\"cortex-m4-mps2\"")
            .replace("\"cortex-m4 (", "\"cortex-m4-mps2 (");
        assert_ne!(today, earlier);
        scratch.write(&file, &earlier);
    }
    scratch.write("benches/bare.rs", &source(777));
    command(
        &scratch,
        "run --board cortex-m4 --baseline main --fail-above 1 --limit instructions=2000",
    )
    .exits(1)
    .says("rose from");

    command(&scratch, "report --baseline main -o page.html").exits(0);
    let page = scratch.read("page.html");
    for words in [
        "its limit of 2,000",
        "The cycles of the call that ran the most",
        "bare::inner: ",
        "nops!(777)",
        ">+277<",
    ] {
        assert!(page.contains(words), "{words}: {page}");
    }

    scratch.write("benches/bare.rs", &source(900));
    command(&scratch, "report -o page.html")
        .exits(0)
        .says("no profile of nested");
    let page = scratch.read("page.html");
    assert!(!page.contains("bare::inner") && page.contains("run them again: nested"));
}

#[test]
fn the_page_compares_a_call_only_with_the_same_call() {
    let source = |in_rare: u32| {
        let items = format!(
            "#[inline(never)] fn rare() {{ nops!({in_rare}) }}\n\
             fn swept(b: &mut Bencher) {{ b.sweep(0..10u8, |input| input).bench_values(|input| if input == 9 {{ rare() }}) }}"
        );
        benchmarks("swept", &items)
    };
    let scratch = Scratch::with_benchmarks(&source(100));
    for (name, flag) in [("second", ""), ("worst", " --worst")] {
        command(
            &scratch,
            &format!("run --board cortex-m4 --save-baseline {name}"),
        )
        .exits(0);
        command(
            &scratch,
            &format!("profile --board cortex-m4 --save-baseline {name}{flag}"),
        )
        .exits(0);
    }
    scratch.write("benches/bare.rs", &source(350));
    command(&scratch, "run --board cortex-m4").exits(0);
    for (name, words) in [
        ("second", "In the second call, no function"),
        ("worst", ">+250<"),
    ] {
        command(&scratch, &format!("report --baseline {name} -o page.html")).exits(0);
        assert!(scratch.read("page.html").contains(words), "{name}");
    }

    // The worst call is cheaper now, though still within the range that the run saw.
    scratch.write("benches/bare.rs", &source(200));
    command(&scratch, "report -o page.html")
        .exits(0)
        .says("no profile of swept");
}

#[test]
fn a_listing_names_calls_sums_blocks_and_keeps_to_its_bound() {
    let scratch = Scratch::with_benchmarks(&source(500));
    for board in ["cortex-m4", "aarch64-virt", "x86_64-pc", "riscv64-virt"] {
        let listing = |top| {
            command(
                &scratch,
                &format!("profile --board {board} --asm --top {top}"),
            )
            .exits(0)
            .stdout
        };
        let whole = listing(100);
        assert!(whole.contains("-> bare::inner"), "{whole}");
        let shares = whole
            .lines()
            .filter_map(|line| line.trim().strip_prefix("-- block: ")?.rsplit_once(", "));
        let sum: f64 = shares
            .map(|(_, share)| share.trim_end_matches('%').parse::<f64>().unwrap())
            .sum();
        assert!((sum - 100.0).abs() < 0.5, "{whole}");
        let bounded = listing(1);
        assert_eq!(
            bounded.lines().filter(|line| line.contains(" 0x")).count(),
            16,
            "{bounded}"
        );
    }
}
