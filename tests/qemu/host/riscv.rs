//! RISC-V's programmable counters, on the events that QEMU really counts.

use crate::support::{Ran, run_bench};

const BOARDS: [&str; 2] = ["riscv64-virt", "riscv32-virt"];

#[track_caller]
fn simulated(ran: &Ran, board: &str, benchmark: &str, event: &str) -> u64 {
    let row = ran.row(board, benchmark, event);
    assert!(row["status"] == "simulated", "{row}");
    row["min"].as_u64().unwrap()
}

#[track_caller]
fn refuses(ran: &Ran, board: &str, event: &str, cause: &str) {
    let row = ran.row(board, "some", event);
    let reason = row["reason"].as_str().unwrap_or_default();
    assert!(row.get("min").is_none() && reason.contains(cause), "{row}");
}

#[test]
fn each_page_is_one_tlb_miss() {
    let events = "--events=dTLB-load-misses,dtlb_write_miss,r10019";
    let ran = run_bench("tlb", &BOARDS, &["-Friscv", events, "loads", "stores"]).exits(0);
    for board in BOARDS {
        let more = |body: &str, event| {
            let [few, many] =
                [8, 40].map(|n| simulated(&ran, board, &format!("{body}/{n}"), event));
            many - few
        };
        // QEMU counts an event on one counter only, and the last asks for the first again.
        let events = ["dTLB-load-misses", "DTLB_WRITE_MISS", "r10019"];
        assert_eq!(
            events.map(|event| more("loads", event)),
            [32, 0, 32],
            "{board}"
        );
        assert_eq!(
            events.map(|event| more("stores", event)),
            [0, 32, 0],
            "{board}"
        );
    }
}

#[test]
fn in_supervisor_mode_the_firmware_gives_the_counters() {
    let board = "riscv64-sbi";
    let events = "--events=dTLB-load-misses,dTLB-store-misses";
    let ran = run_bench("tlb", &[board], &["-Friscv", events, "loads"]).exits(0);
    for (event, more) in [("dTLB-load-misses", 32), ("dTLB-store-misses", 0)] {
        let [few, many] = ["loads/8", "loads/40"].map(|name| simulated(&ran, board, name, event));
        assert_eq!(many - few, more, "{event}");
    }
    assert!(!ran.stderr.contains("OpenSBI"), "{}", ran.stderr);

    let ran = run_bench(
        "exact",
        &[board],
        &["some", "--events=instructions,branches"],
    )
    .exits(0);
    assert_eq!(ran.exact(board, "some", "instructions"), 137);
    refuses(&ran, board, "branches", "SBI firmware");
}

#[test]
fn slow_the_vector_extension_is_on_where_it_is_present() {
    for (board, cpu) in [
        ("riscv64-virt", "rv64"),
        ("riscv64-sbi", "rv64"),
        ("riscv32-virt", "rv32"),
    ] {
        let run = |cpu: &str| {
            run_bench(
                "known_riscv",
                &[board],
                &["-Friscv", "vector", "--cpu", cpu],
            )
        };
        let ran = run(&format!("{cpu},v=true")).exits(0);
        assert_eq!(ran.exact(board, "vector", "instructions"), 2);
        assert!(run(cpu).exits(1).stderr.contains("illegal instruction"));
    }
}

#[test]
fn a_programmable_counter_is_exact_or_gives_a_reason() {
    let ran = run_bench(
        "exact",
        &BOARDS,
        &["some", "--events=pic18=r2,r55,branches"],
    )
    .exits(0);
    for board in BOARDS {
        assert_eq!(simulated(&ran, board, "some", "r2"), 137);
        refuses(&ran, board, "r55", "the emulator does not count");
        refuses(&ran, board, "branches", "no event for this generic name");
    }
}

#[test]
fn a_hart_with_fewer_counters_or_another_clock_never_reads_wrong() {
    for (board, cpu) in [
        ("riscv64-virt", "sifive-u54"),
        ("riscv32-virt", "sifive-e31"),
    ] {
        let events = "--events=instructions,dTLB-load-misses";
        let ran = run_bench("exact", &[board], &["some", "--cpu", cpu, events]).exits(0);
        assert_eq!(ran.exact(board, "some", "instructions"), 137);
        let ran = run_bench("exact", &[board], &["some", "--qemu-args=-icount shift=1"]).exits(0);
        // QEMU 7.2's `minstret` follows the clock, and QEMU 10's the instructions.
        if ran.row(board, "some", "instructions")["min"] != 137 {
            refuses(&ran, board, "instructions", "shift=0");
        }
    }
}

#[test]
fn slow_a_count_past_32_bits_is_whole() {
    let arguments = [
        "-Friscv",
        "long",
        "--samples=1",
        "--events=instructions,r2",
        "--timeout=300",
    ];
    let ran = run_bench("tlb", &["riscv32-virt"], &arguments).exits(0);
    let right = 1 + 70 * (1 << 26);
    assert_eq!(ran.exact("riscv32-virt", "long", "instructions"), right);
    assert_eq!(simulated(&ran, "riscv32-virt", "long", "r2"), right);
}

#[test]
fn regions_give_a_reason_while_the_emulator_runs_another_hart() {
    use crate::support::{boot, build_kernel};
    let board = "riscv64-virt";
    let kernel = build_kernel(board, &["--example", "riscv_regions", "-F", "riscv"]);
    let asleep = boot(board, None, &kernel, &["-smp", "2"]);
    assert!(asleep.contains("instructions 11 (11 a call)"), "{asleep}");
    // The second hart starts at a jump to itself, near the end of the RAM.
    let spinning = "-smp 2 -device loader,addr=0x87000000,data=0x6f,data-len=4 -device loader,addr=0x87000000,cpu-num=1";
    let awake = boot(
        board,
        None,
        &kernel,
        &spinning.split(' ').collect::<Vec<_>>(),
    );
    assert!(awake.contains("all its running cores"), "{awake}");
}
