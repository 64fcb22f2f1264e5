//! Modelled cycles, and the code that lies around a benchmark's own.

use crate::support::{Ran, Scratch, benchmarks};

const SMALL_CACHE: &str = r#"
    extends = "cortex-m4"
    wait-states = 5
    timing = { line-buffer = 16, cache = { bytes = 512, ways = 2, line = 16 } }
"#;

const ITEMS: &str = r#"
    use core::hint::black_box;
    use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

    fn other(b: &mut Bencher) {
        static BYTES: [u8; OTHER] = [1; OTHER];
        b.bench(|| { black_box(&BYTES); nops!(OTHER) });
    }
    static TABLE: [u32; 256] = {
        let (mut table, mut at) = ([0; 256], 0);
        while at < 256 { table[at] = (at as u32).wrapping_mul(2_654_435_761); at += 1; }
        table
    };
    #[inline(never)]
    fn crc32(bytes: &[u8]) -> u32 {
        bytes.iter().fold(!0, |crc, &byte| crc >> 8 ^ TABLE[usize::from(crc as u8 ^ byte)])
    }
    fn crc(b: &mut Bencher) { b.with_inputs(|| [7u8; 256]).bench_refs(|bytes| crc32(black_box(bytes))); }
    fn sort(b: &mut Bencher) {
        b.with_inputs(|| core::array::from_fn::<u8, 64, _>(|at| (at * 167) as u8))
            .bench_refs(|bytes| black_box(&mut bytes[..]).sort_unstable());
    }
    static LEVEL: AtomicU32 = AtomicU32::new(0);
    #[inline(never)]
    fn log() { black_box(&mut [0u8; 64]); }
    fn returns_early(b: &mut Bencher) {
        black_box(&LEVEL);
        b.bench(|| if LEVEL.load(Relaxed) != 0 { log(); log(); black_box(3); });
    }
"#;

fn source(other_bytes: u32) -> String {
    let items = format!("const OTHER: usize = {other_bytes};{ITEMS}");
    benchmarks("other, crc, sort, returns_early", &items)
}

fn scratch() -> Scratch {
    let scratch = Scratch::with_benchmarks(&source(1));
    scratch.write("benches/boards/cached.toml", SMALL_CACHE);
    scratch
}

fn median(ran: &Ran, board: &str, benchmark: &str) -> f64 {
    ran.row(board, benchmark, "cycles")["median"]
        .as_f64()
        .unwrap()
}

#[test]
fn other_code_moves_no_cycles_behind_a_cache_or_a_predictor() {
    let scratch = scratch();
    let cycles = |other_bytes| {
        scratch.write("benches/bare.rs", &source(other_bytes));
        let ran = scratch
            .run("crc sort --board cached,cortex-m7 -e cycles")
            .exits(0);
        ["cached", "cortex-m7"].map(|board| ["crc", "sort"].map(|name| median(&ran, board, name)))
    };
    let first = cycles(1);
    assert_eq!([cycles(77), cycles(203)], [first; 2]);
}

#[test]
fn placements_show_what_the_layout_alone_can_do() {
    let scratch = scratch();
    let range = |board| {
        let ran = scratch
            .run(&format!("sort --board {board} -e cycles --placements 12"))
            .exits(0);
        let row = ran.row(board, "sort", "cycles-by-placement");
        assert_eq!(row["samples"], 12);
        let [least, most] = ["min", "max"].map(|field| row[field].as_f64().unwrap());
        (least, median(&ran, board, "sort"), most)
    };
    let (least, cycles, most) = range("cached");
    assert!(
        least < most && cycles * 0.7 < least && most < cycles * 1.3,
        "{least} {cycles} {most}"
    );
    // With no wait states, this core takes the same time at every address.
    let (least, cycles, most) = range("cortex-m0plus");
    assert_eq!([least, most], [cycles; 2]);
}

#[test]
fn a_body_that_returns_before_its_calls_costs_its_own_instructions() {
    let boards = ["cortex-m0plus", "cortex-m3"];
    let ran = scratch()
        .run(&format!("returns_early --board {}", boards.join(",")))
        .exits(0);
    for board in boards {
        // The body finds the static, loads it, and branches on it. No step is free on these cores.
        let instructions = ran.exact(board, "returns_early", "instructions") as f64;
        let cycles = median(&ran, board, "returns_early");
        assert!(
            instructions >= 3.0 && cycles >= instructions,
            "{instructions} {cycles} on {board}"
        );
    }
}
