//! The time and memory of the timing models, beside the time of QEMU alone on the same image.

mod watched;

use barebench_board::{Board, Description};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;
use watched::{Figures, watch};

const AARCH64: &str = "cortex-a53";
const ARMV7: &str = "cortex-a7";
const MOST_SLOWDOWN: f64 = 4.0;
const MOST_SLOWDOWN_OF_CORTEX_A: f64 = 8.0;
const MOST_GROWTH_MIB: u64 = 8;
const ROUNDS: u32 = 200;
/// Each time is the least of this many, taken in turn.
const TRIES: usize = 3;

fn build(board: &Board, core: &str, work: &str, rounds: u32, image: &Path) {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures");
    let ram = board.memory.ram.unwrap().start.0;
    let mut gcc = Command::new(if core == AARCH64 {
        "aarch64-linux-gnu-gcc"
    } else {
        "arm-none-eabi-gcc"
    });
    gcc.arg(fixtures.join("speed.c"))
        .args(["-O1", "-ffreestanding", "-static", "-nostdlib"]);
    gcc.args([
        format!("-mcpu={core}"),
        format!("-DWORK={work}"),
        format!("-DROUNDS={rounds}"),
    ]);
    match board.memory.flash.map(|flash| flash.start.0) {
        Some(flash) => gcc.args([
            format!("-DSTACK={:#x}", ram + 0x2000),
            format!(
                "-Wl,-estart,--section-start=.vectors={flash:#x},-Ttext={:#x},-Tbss={ram:#x}",
                flash + 0x400
            ),
        ]),
        None => gcc
            .arg(fixtures.join(if core == AARCH64 {
                "aarch64_start.s"
            } else {
                "armv7_start.s"
            }))
            .arg(format!("-Wl,-Ttext-segment={ram:#x}")),
    };
    assert!(gcc.arg("-o").arg(image).status().unwrap().success());
}

fn seconds_alone(board: &Board, image: &Path) -> f64 {
    let qemu = cargo_barebench::qemu_command_line(board, None).unwrap();
    let mut command = Command::new("timeout");
    command
        .args(["--signal=KILL", "300"])
        .args(qemu)
        .arg("-kernel")
        .arg(image);
    let start = Instant::now();
    // QEMU opens its standard output anew, which would empty a file that this program prints to.
    assert!(command.output().unwrap().status.success());
    start.elapsed().as_secs_f64()
}

/// Prints a row, and says whether it is within the limits.
fn compare(core: &str, work: &str, image: &Path) -> bool {
    let mut board = Description::built_in(core).unwrap().board;
    // As under `measure`, the firmware ends through semihosting.
    board.code = None;
    let modelled = || {
        watch(&format!(
            "measure {} --board={core} --function={work}",
            image.display()
        ))
    };
    let mib = |figures: &Figures| figures.command_mib + figures.qemu_mib;
    build(&board, core, work, ROUNDS / 20, image);
    let short = mib(&modelled());

    build(&board, core, work, ROUNDS, image);
    let (mut alone, mut traced, mut long, mut instructions) = (f64::MAX, f64::MAX, 0, 0.0);
    for _ in 0..TRIES {
        alone = alone.min(seconds_alone(&board, image));
        let figures = modelled();
        (traced, long) = (traced.min(figures.seconds), long.max(mib(&figures)));
        instructions = figures.rows[0]["mean"].as_f64().unwrap() * f64::from(ROUNDS);
    }
    let [bare_rate, rate] = [alone, traced].map(|seconds| instructions / 1e6 / seconds);
    let slowdown = traced / alone;
    println!(
        "{core:13}  {work:12}  {bare_rate:10.0}  {rate:8.0}  {slowdown:8.1}  {short:10}  {long:9}"
    );
    let most = if board.memory.flash.is_none() {
        MOST_SLOWDOWN_OF_CORTEX_A
    } else {
        MOST_SLOWDOWN
    };
    slowdown <= most && long <= short + MOST_GROWTH_MIB
}

fn main() -> ExitCode {
    let folder = tempfile::tempdir().unwrap();
    let mut within_limits = true;
    println!("Millions of instructions a second, and MiB for a run and for one 20 times as long");
    println!("board          code          QEMU alone  modelled  slowdown  MiB, short  MiB, long");
    for core in ["cortex-m0", "cortex-m4", "cortex-m7", ARMV7, AARCH64] {
        for work in ["branchy", "memory_heavy", "straight"] {
            within_limits &= compare(core, work, &folder.path().join("speed.elf"));
        }
        let suite = || watch(&format!("run --package=barebench-suite --board={core}")).seconds;
        let seconds = (0..=TRIES).map(|_| suite()).fold(f64::MAX, f64::min);
        println!("{core:13}  the suite takes {seconds:.2} s");
    }
    if !within_limits {
        eprintln!(
            "error: the limits are a slowdown of {MOST_SLOWDOWN}, or {MOST_SLOWDOWN_OF_CORTEX_A} for a Cortex-A, and {MOST_GROWTH_MIB} MiB of growth"
        );
    }
    ExitCode::from(u8::from(!within_limits))
}
