//! Caches, TLBs and devices. The times are tinymembench's, and the counts follow from the sizes.

use super::super::firmware::row;
use super::{A7, A53, least};
use crate::support::{Ran, barebench};

#[test]
fn a_chase_through_more_than_a_cache_waits_for_the_next_level() {
    // Each load's address is made from the last one's result, which is 0, and lies 37 lines further on.
    let chase = |bytes: u32| {
        format!(
            "mov x1, #0; mov x3, #20000; add x4, x0, #8\n\
             1: ldr x2, [x4, x1]; add x1, x1, x2; add x1, x1, #37 * 64; and x1, x1, #{}; subs x3, x3, #1; b.ne 1b",
            bytes - 1
        )
    };
    let ran = A53.measure(&[16 << 10, 256 << 10, 4 << 20].map(chase), "cycles");
    let [first, second, dram] = [0, 1, 2].map(|index| least(&ran, index, "cycles") / 20_000.0);
    // tinymembench gives about 13 and 245 cycles more on a Raspberry Pi 3.
    assert!((12.0..16.0).contains(&(second - first)), "{first} {second}");
    assert!((220.0..270.0).contains(&(dram - first)), "{first} {dram}");
    let says = |name| {
        row(&ran, name, "cycles")["reason"]
            .to_string()
            .contains("cache misses")
    };
    assert!(says("f2"), "{}", ran.stdout);
}

/// Does something at `x1` so many times, at this stride.
fn sweep(count: u32, stride: u32, work: &str) -> String {
    format!(
        "add x1, x0, #64; ldr x2, ={count}; mov x3, #{stride}\n1: {work}; add x1, x1, x3; subs x2, x2, #1; b.ne 1b"
    )
}

#[test]
fn lines_are_refilled_and_written_back_as_the_sizes_of_the_caches_say() {
    const LINES: u32 = 1 << 16;
    let events = [
        "L1D_CACHE_REFILL",
        "L1D_CACHE_WB",
        "L2D_CACHE_REFILL",
        "L2D_CACHE_WB",
        "LD_RETIRED",
        "ST_RETIRED",
    ];
    let bodies = [
        (256, "str x2, [x1]"),
        (2048, "ldr x4, [x1]"),
        (2048, "str x2, [x1]"),
        (LINES, "ldr x4, [x1]"),
        (LINES, "str x2, [x1]"),
    ];
    let ran = A53.measure(
        &bodies.map(|(lines, work)| sweep(lines, 64, work)),
        &format!("cycles,{}", events.join(",")),
    );
    let right = [
        [0, 0, 0, 0, 0, 1],
        [1, 0, 0, 0, 1, 0],
        [1, 1, 0, 0, 0, 1],
        [1, 0, 1, 0, 1, 0],
        [1, 1, 1, 1, 0, 1],
    ];
    for (index, ((lines, _), right)) in bodies.into_iter().zip(right).enumerate() {
        let last = |event| {
            row(&ran, &format!("f{index}"), event)["median"]
                .as_f64()
                .unwrap()
        };
        assert_eq!(
            events.map(|event| (last(event) / f64::from(lines)).round() as u32),
            right,
            "f{index}"
        );
    }
    // A Cortex-A53 reads 1,780 MB/s at 1,366 MHz, and fills 3,830 MB/s.
    let [read, fill] = [3, 4].map(|index| least(&ran, index, "cycles") / f64::from(LINES));
    assert!(
        (42.0..56.0).contains(&read) && (19.0..27.0).contains(&fill),
        "{read} {fill}"
    );
}

#[test]
fn two_loads_that_miss_overlap_unless_one_needs_the_other() {
    let far = |second: &str| {
        format!(
            "mov x6, #0x800000\n{}",
            sweep(
                20_000,
                37 * 64,
                &format!("ldr x4, [x1]; add x5, x1, x6; {second}; ldr x7, [x5]; add x1, x1, x7")
            )
        )
    };
    let ran = A53.measure(&["nop", "add x5, x5, x4"].map(far), "cycles");
    // tinymembench gives two at once 1.15 times as long as one.
    let ratio = least(&ran, 1, "cycles") / least(&ran, 0, "cycles");
    assert!((1.5..2.0).contains(&ratio), "{ratio}");
}

#[test]
fn each_tlb_misses_once_it_has_more_pages_than_entries() {
    let touch = |pages| sweep(pages, 4096 + 64, "ldr x4, [x1]");
    let forget = |upkeep| format!("{upkeep}; dsb ish; isb\n{}", touch(100));
    let bodies = [
        touch(8),
        touch(100),
        touch(2000),
        forget("tlbi vmalle1"),
        forget("tlbi vae1, xzr"),
    ];
    let ran = A53.measure(&bodies, "L1D_TLB_REFILL,DTLB_WALK");
    // Each body has a constant to load too, and one more page where the stride crosses a boundary.
    let in_fifties = |index, event| {
        (row(&ran, &format!("f{index}"), event)["median"]
            .as_f64()
            .unwrap()
            / 50.0)
            .round() as u32
            * 50
    };
    let counts = [0, 1, 2, 3, 4]
        .map(|index| ["L1D_TLB_REFILL", "DTLB_WALK"].map(|event| in_fifties(index, event)));
    assert_eq!(
        counts,
        [[0, 0], [100, 0], [2000, 2000], [100, 100], [100, 0]]
    );

    let scratch = A53.build(&[touch(2000)]);
    let walks = |keys: &str| {
        scratch.write("mine.toml", &format!("extends = 'cortex-a53'\n{keys}"));
        Ran::of(barebench(scratch.dir()).args([
            "measure",
            "a.out",
            "--board=mine.toml",
            "--function=f0",
            "-e",
            "dtlb_walk",
            "--format=json",
        ]))
    };
    assert_eq!(
        least(&walks("timing.page = '2MiB'").exits(0), 0, "DTLB_WALK"),
        0.0
    );
    for (keys, fault) in [
        ("timing.page = 5000", "power of two"),
        ("timing.dram-cycles = 3", "less than the second level"),
        ("qemu.cpu = 'cortex-a72'", "has no event"),
    ] {
        assert!(walks(keys).exits(2).stderr.contains(fault), "{keys}");
    }
}

#[test]
fn upkeep_removes_the_line_that_it_names() {
    let events = ["L1D_CACHE_REFILL", "L2D_CACHE_WB", "L1I_CACHE_REFILL"];
    let counts = |ran: &Ran, index| events.map(|event| least(ran, index, event));
    let in_a64 = [
        "dc civac, x0",
        "dc cvac, x0",
        "add x1, x0, #64; dc civac, x1",
        "ic iallu",
    ];
    let ran = A53.measure(
        &in_a64.map(|upkeep| format!("{upkeep}; isb; ldr x1, [x0]; .balign 64")),
        &events.join(","),
    );
    assert_eq!(
        [0, 1, 2].map(|index| counts(&ran, index)),
        [[1.0, 1.0, 0.0], [0.0, 1.0, 0.0], [0.0; 3]]
    );
    assert!(counts(&ran, 3)[2] >= 1.0);
    let ran = A7.measure(
        &["str r0, [r0]; mcr p15, 0, r0, c7, c14, 1; ldr r1, [r0]"],
        &events.join(","),
    );
    assert_eq!(counts(&ran, 0), [1.0, 1.0, 0.0]);
}

#[test]
fn a_device_is_never_cached_and_a_wait_for_one_is_a_lower_bound() {
    const UART_FLAGS: &str = "mov x1, #0x09000000; add x1, x1, #0x18";
    let poll = format!("{UART_FLAGS}; mov x2, #20\n1: ldr w3, [x1]; subs x2, x2, #1; b.ne 1b");
    let ran = A53.measure(
        &[format!("{UART_FLAGS}; ldr w3, [x1]"), poll],
        "cycles,instructions,L1D_CACHE",
    );
    let once = row(&ran, "f0", "cycles");
    assert!(
        once["min"].as_u64() > Some(50) && once["lower_bound"] == false,
        "{once}"
    );
    let note = once["reason"].as_str().unwrap();
    assert!(
        note.contains("times of devices") && note.contains("as if its MMU and its caches were on"),
        "{note}"
    );
    assert_eq!(least(&ran, 0, "L1D_CACHE"), 0.0);
    for event in ["cycles", "instructions", "L1D_CACHE"] {
        assert_eq!(row(&ran, "f1", event)["lower_bound"], true, "{event}");
    }
}
