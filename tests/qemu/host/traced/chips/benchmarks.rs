//! `run`, `leaks` and `doctor` on the chips' boards.

use super::core_of;
use crate::support::{
    Ran, Scratch, barebench, benchmarks, board, kernels_dir, root, run_bench, until_timeout,
};
use barebench_board::Description;
use serde_json::Value;

/// The name and the instructions of each benchmark of the example suite.
fn instructions(board: &str) -> Vec<[Value; 4]> {
    let mut command = barebench(&root().join("examples/suite"));
    let ran = Ran::of(command.args(["run", "--quiet", "--format=json", "--board", board]));
    let rows = ran.exits(0).rows();
    let rows = rows.iter().filter(|row| row["event"] == "instructions");
    rows.map(|row| ["benchmark", "status", "min", "max"].map(|key| row[key].clone()))
        .collect()
}

fn counts_as_qemu_does(chip: &str) {
    // The build follows the sizes of the memories, so QEMU's board is given the same.
    let (memory, core) = (board(chip).memory, core_of(chip));
    let flash = memory.flash.unwrap().size.0.min(1 << 20);
    let ram = memory.ram.unwrap().size.0;
    let twin = format!("extends = '{core}'\nmemory = {{ flash.size = {flash}, ram.size = {ram} }}");
    let scratch = Scratch::new(&[("twin.toml", &twin)]);

    let own = instructions(chip);
    assert!(
        own.len() >= 16 && own.iter().all(|[_, status, ..]| status == "measured"),
        "{own:?}"
    );
    assert_eq!(
        own,
        instructions(scratch.dir().join("twin.toml").to_str().unwrap()),
        "{chip}"
    );
}

/// The CC2652's flash is so small that the harness is built for size.
#[test]
fn the_suite_has_the_instructions_of_qemu_on_a_cc2652() {
    counts_as_qemu_does("cc2652");
}

#[test]
fn slow_the_suite_has_the_instructions_of_qemu_on_every_chip() {
    let boards = Description::all_built_in()
        .unwrap()
        .into_iter()
        .map(|description| description.board);
    let chips: Vec<_> = boards.filter(|board| board.mcu.is_some()).collect();
    assert_eq!(chips.len(), 13);
    for chip in &chips {
        counts_as_qemu_does(&chip.name);
    }
}

#[test]
fn a_chip_runs_at_its_top_clock_and_is_ready() {
    let on_chip = |arguments: &[&str]| {
        Ran::of(barebench(&kernels_dir()).args(arguments).args([
            "--board=rp2040",
            "--bench=exact",
            "--quiet",
        ]))
    };
    let ran = on_chip(&["run", "--format=json"]).exits(0);
    // 5,000 instructions of one cycle, from the cache.
    assert_eq!(ran.row("rp2040", "many", "cycles")["median"], 5000);
    let time = ran.row("rp2040", "many", "time")["median"]
        .as_f64()
        .unwrap();
    assert!((time - 5000.0 / 0.133).abs() < 0.1, "{time}");
    assert!(
        on_chip(&["run"])
            .stdout
            .contains("at 133 MHz with the flash's caches on")
    );
    on_chip(&["doctor"]).exits(0);
}

#[test]
fn a_benchmark_that_hangs_fails_at_its_line() {
    let run = |seconds| {
        let timeout = format!("--timeout={seconds}");
        run_bench("failures", &["stm32f411"], &[&timeout, "hang"])
    };
    until_timeout(1, run, |ran| ran.stderr.contains("failures.rs:"))
        .exits(1)
        .says("timed out at")
        .says("failures.rs:");
}

#[test]
fn leaks_are_found_on_a_chip() {
    let arguments = [
        "leaks",
        "--quiet",
        "--board=stm32l4r5",
        "--bench=secrets",
        "divides",
    ];
    let ran = Ran::of(barebench(&kernels_dir()).args(arguments)).exits(1);
    assert!(
        ran.stdout
            .contains("LEAK: the secret steers an instruction's time"),
        "{}",
        ran.stdout
    );
}

#[test]
fn a_users_file_wins_over_the_board_of_its_name() {
    let scratch = Scratch::with_benchmarks(&benchmarks(
        "some",
        "fn some(b: &mut Bencher) { b.bench(|| nops!(100)); }",
    ));
    for (name, parent) in [("stm32f411", "stm32f411"), ("cortex-a53", "aarch64-virt")] {
        scratch.write(
            &format!("benches/boards/{name}.toml"),
            &format!("extends = '{parent}'\nclock = '10MHz'"),
        );
        let ran = scratch.run(&format!("--board={name}")).exits(0);
        let [cycles, time] = ["cycles", "time"]
            .map(|event| ran.row(name, "some", event)["median"].as_f64().unwrap());
        assert_eq!(time, 100.0 * cycles, "{name}");
    }
}
