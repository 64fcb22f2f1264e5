//! A figure moves only when its code does.

use crate::support::{
    KERNELS, MICROCONTROLLERS, Ran, Scratch, barebench, benchmarks, package, root, tool,
};
use std::collections::HashMap;
use std::fs;

/// Bodies whose counts follow where their data lies, and bodies that move other data.
const POOL: [(&str, &str); 12] = [
    (
        "c_literal",
        r#"b.with_inputs(|| (c"LONG".to_bytes(), [0u8; 200])).bench_refs(|(from, to)| to[..from.len()].copy_from_slice(from))"#,
    ),
    (
        "text",
        r#"static TEXT: &str = "a LONG"; b.with_inputs(|| (TEXT, [0u8; 200])).bench_refs(|(from, to)| to[..from.len()].copy_from_slice(from.as_bytes()))"#,
    ),
    (
        "utf8",
        r#"b.with_inputs(|| &b"bb LONG"[..]).bench_values(core::str::from_utf8)"#,
    ),
    (
        "one_byte",
        r#"b.with_inputs(|| "x").bench_values(str::len)"#,
    ),
    (
        "three_bytes",
        r#"b.with_inputs(|| c"xy").bench_values(|it| it.to_bytes()[0])"#,
    ),
    (
        "odd_static",
        "static mut ODD: [u8; 3] = [1; 3]; b.bench(|| &raw mut ODD)",
    ),
    (
        "static_fill",
        "static mut BYTES: [u8; 99] = [0; 99]; b.with_inputs(|| (&raw mut BYTES, 99)).bench_values(|(at, n)| unsafe { at.cast::<u8>().write_bytes(7, n) })",
    ),
    (
        "stack_search",
        "b.with_inputs(|| [7u8; 301]).bench_refs(|bytes| bytes.contains(&0))",
    ),
    (
        "wide_frame",
        "let table = [3u8; 77]; b.bench(|| core::hint::black_box(&table)[5])",
    ),
    (
        "hoarding",
        "core::mem::forget(core::hint::black_box(alloc::vec![1u8; 40])); b.bench(|| nops!(1))",
    ),
    (
        "growing",
        "b.with_inputs(|| 150).bench_values(|n| { let mut all = alloc::vec::Vec::new(); (0..n).for_each(|it: u8| all.push(it)); all })",
    ),
    (
        "checked",
        "b.with_inputs(|| ([1u8; 9], 3)).bench_refs(|(bytes, at)| bytes[*at])",
    ),
];

/// A seeded choice among the pool, in a seeded order.
fn chosen(seed: u64) -> Vec<(&'static str, &'static str)> {
    let keys = barebench::seeds(1000).skip(seed as usize * POOL.len());
    let mut keyed: Vec<_> = keys
        .zip(POOL)
        .filter(|(key, _)| seed == 0 || key % 3 != 0)
        .collect();
    keyed.sort();
    keyed.into_iter().map(|(_, benchmark)| benchmark).collect()
}

fn file(seed: u64) -> String {
    let chosen = chosen(seed);
    let long = "0123456789".repeat(18);
    let items = chosen.iter().map(|(name, body)| {
        format!(
            "fn {name}(b: &mut Bencher) {{ {} }}\n",
            body.replace("LONG", &long)
        )
    });
    let names: Vec<_> = chosen.iter().map(|(name, _)| *name).collect();
    benchmarks(
        &names.join(", "),
        &format!("extern crate alloc;\n{}", items.collect::<String>()),
    )
}

/// A crate with every benchmark of the pool, which takes barebench as `source` says.
fn user(source: &[&str]) -> Scratch {
    let library = "#![no_std]\nextern crate alloc;\n";
    let scratch = Scratch::new(&[
        ("Cargo.toml", &package()),
        ("src/lib.rs", library),
        ("benches/bare.rs", &file(0)),
    ]);
    Ran::of(barebench(scratch.dir()).arg("init").args(source)).exits(0);
    scratch
}

fn figures(scratch: &Scratch, arguments: &str) -> HashMap<String, String> {
    let rows = scratch.run(arguments).exits(0).rows();
    let figure = |row: &serde_json::Value| {
        assert!(row["median"].is_number(), "{row}");
        let place = format!("{} {} {}", row["board"], row["benchmark"], row["event"]);
        (
            place,
            format!("{} {} {}", row["min"], row["median"], row["max"]),
        )
    };
    rows.iter().map(figure).collect()
}

#[track_caller]
fn agree(all: &HashMap<String, String>, some: &HashMap<String, String>, change: &str) {
    let moved = some.iter().filter(|&(place, figure)| all[place] != *figure);
    let moved: Vec<_> = moved
        .map(|(place, figure)| format!("{place}: {} to {figure}", all[place]))
        .collect();
    assert!(some.len() > 4 && moved.is_empty(), "{change}: {moved:#?}");
}

fn no_other_benchmark_moves_a_count(boards: &[&str], seeds: u64) {
    let scratch = user(&["--path", root().to_str().unwrap()]);
    let arguments = format!("--events instructions --board {}", boards.join(","));
    let all = figures(&scratch, &arguments);
    for seed in 1..=seeds {
        scratch.write("benches/bare.rs", &file(seed));
        agree(
            &all,
            &figures(&scratch, &arguments),
            &format!("seed {seed}"),
        );
    }
}

/// The other checkout is a clone, which cargo keeps under a longer name.
fn no_place_moves_a_figure(boards: &[&str]) {
    let repository = Scratch::new(&[]);
    fs::remove_file(repository.dir().join("Cargo.lock")).unwrap();
    let git = |arguments: &str| {
        let mut git = tool("git", root());
        git.env("GIT_DIR", repository.dir())
            .env("GIT_WORK_TREE", root());
        git.args(
            "-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false".split(' '),
        );
        Ran::of(git.args(arguments.split(' '))).exits(0);
    };
    for arguments in ["init", "add --all", "commit --message=Snapshot"] {
        git(arguments);
    }
    let url = format!("file://{}", repository.dir().display()).replace(' ', "%20");
    let events = "instructions,l1-dcache-load-misses,l1-icache-load-misses,llc-store-misses,stack-bytes,code-bytes";
    let arguments = format!(
        "--cold --samples 2 --simulate --events {events} --board {}",
        boards.join(",")
    );
    let by_path = figures(&user(&["--path", root().to_str().unwrap()]), &arguments);
    let by_git = user(&["--git", &url]);
    agree(&by_path, &figures(&by_git, &arguments), "by git");
}

#[test]
fn adding_removing_and_reordering_moves_no_count() {
    no_other_benchmark_moves_a_count(&["aarch64-virt", "cortex-m0"], 3);
}

#[test]
fn slow_other_benchmarks_and_the_checkouts_path_move_no_figure_on_any_emulated_board() {
    let boards = [
        &KERNELS[..],
        &MICROCONTROLLERS,
        &["armv7-raspi2b", "aarch64-raspi3b"],
    ]
    .concat();
    no_other_benchmark_moves_a_count(&boards, 4);
    no_place_moves_a_figure(&boards);
}
