//! The Arm PMU on QEMU's cores. The kernels print what they read, and the arithmetic is here.

use crate::support::{Ran, barebench, boot, build_kernel, kernels_dir, run_bench};
use std::sync::LazyLock;
use tempfile::TempPath;

const ARMV7: &str = "armv7-virt";
const AARCH64: &str = "aarch64-virt";
const EL2: &[&str] = &["-M", "virtualization=on"];
const EL3: &[&str] = &["-M", "secure=on"];

/// Lines of `name: value`.
pub(crate) struct Console(pub(crate) String);

impl Console {
    #[track_caller]
    pub(crate) fn text(&self, name: &str) -> &str {
        let value = self
            .0
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        value.unwrap_or_else(|| panic!("no {name} in\n{}", self.0))
    }

    /// A plainly measured value.
    #[track_caller]
    pub(crate) fn number(&self, name: &str) -> u64 {
        self.text(name)
            .parse()
            .unwrap_or_else(|_| panic!("{name} is no number in\n{}", self.0))
    }

    #[track_caller]
    pub(crate) fn says(&self, name: &str, start: &str) {
        assert!(
            self.text(name).starts_with(start),
            "{name} is not {start:?} in\n{}",
            self.0
        );
    }
}

fn kernel(board: &str, name: &str) -> TempPath {
    build_kernel(board, &["--example", name, "-F", "arm"])
}

fn use_the_pmu(board: &str, cpu: &str, arguments: &[&str]) -> Console {
    static KERNELS: LazyLock<[TempPath; 2]> =
        LazyLock::new(|| [ARMV7, AARCH64].map(|board| kernel(board, "arm_pmu")));
    Console(boot(
        board,
        Some(cpu),
        &KERNELS[usize::from(board == AARCH64)],
        arguments,
    ))
}

/// Each core and level that counts, and the name of that level.
fn every_core() -> impl Iterator<Item = (&'static str, Console)> {
    let armv7 = ["cortex-a7", "cortex-a15", "max"].map(|cpu| (ARMV7, cpu, "kernel", &[][..]));
    let levels = [("kernel", &[][..]), ("hypervisor", EL2), ("monitor", EL3)];
    let aarch64 = ["cortex-a53", "neoverse-n1", "max"]
        .map(|cpu| levels.map(|(level, arguments)| (AARCH64, cpu, level, arguments)));
    let all = armv7.into_iter().chain(aarch64.into_iter().flatten());
    all.map(|(board, cpu, level, arguments)| (level, use_the_pmu(board, cpu, arguments)))
}

static CONSOLES: LazyLock<Vec<(&str, Console)>> = LazyLock::new(|| every_core().collect());

#[test]
fn counts_are_exact_on_every_core_and_at_every_level() {
    for (_, console) in &*CONSOLES {
        assert_eq!(
            ["one", "instructions", "many"].map(|name| console.number(name)),
            [1, 137, 5000]
        );
    }
}

#[test]
fn an_emulator_is_noticed_without_being_announced() {
    for (_, console) in &*CONSOLES {
        console.says("cycles", "137 (simulated");
        console.says("cache-misses", "unsupported: the emulator does not count");
    }
}

#[test]
fn a_filter_counts_its_own_level_alone() {
    for (running_at, console) in &*CONSOLES {
        for level in ["user", "kernel", "hypervisor"] {
            assert_eq!(
                console.number(&format!("at {level}")),
                if level == *running_at { 50 } else { 0 }
            );
        }
        assert_eq!(console.text("at monitor") == "50", *running_at == "monitor");
    }
}

#[test]
fn the_switches_work_and_their_use_inside_a_window_is_noticed() {
    for (_, console) in &*CONSOLES {
        assert_eq!(console.number("increments"), 3);
        assert!(
            (100..=101).contains(&console.number("divided")),
            "6400 cycles and a few"
        );
        console.says("undivided", "640 (");
        console.says("kept", "true");
        console.says("disabled", "prohibited: something else reprogrammed");
        console.says("stopped", "prohibited: something else reprogrammed");
        assert_eq!(console.number("afterwards"), 9);
    }
}

#[test]
fn sampling_finds_the_hot_function_and_all_of_its_instructions() {
    for (_, console) in &*CONSOLES {
        console.says("unrouted", "the PMU's interrupt did not reach");
        // 200,000 rounds of 16 instructions at a period of 1600, nine tenths of them in `hot`.
        let [all, hot, cold] = ["samples", "hot", "cold"].map(|name| console.number(name));
        assert!(
            (1900..2200).contains(&all) && hot + cold + 2 >= all,
            "{}",
            console.0
        );
        assert!(
            (89..=91).contains(&((hot * 100 + all / 2) / all)),
            "{}",
            console.0
        );
        assert!(
            console.number("least hit") > hot / 16 * 2 / 3,
            "{}",
            console.0
        );
        assert_eq!(
            (console.number("lost"), console.number("full buffer kept")),
            (0, 8)
        );
        assert!(
            (80..104).contains(&console.number("full buffer lost")),
            "about 100 samples, less 8"
        );
    }
}

#[test]
fn regions_add_up_in_and_around_interrupt_handlers() {
    for (_, console) in &*CONSOLES {
        assert_eq!(
            console.text("plain"),
            "10 calls, instructions 2000 (200 a call)"
        );
        assert_eq!(
            console.text("handler"),
            "10 calls, instructions 300 (30 a call)"
        );
        let interrupted = console.text("interrupted");
        let (interrupted, _each) = (interrupted.strip_prefix("10 calls, instructions "))
            .and_then(|rest| rest.split_once(' '))
            .expect(interrupted);
        assert!(
            (16_300..19_000).contains(&interrupted.parse::<u64>().unwrap()),
            "{interrupted}"
        );
    }
}

#[test]
fn cycles_and_instructions_are_not_swapped() {
    for (board, cpu) in [(ARMV7, "cortex-a15"), (AARCH64, "cortex-a53")] {
        let console = use_the_pmu(board, cpu, &["-icount", "shift=1"]);
        console.says("cycles", "274 (");
        assert_eq!(console.number("instructions"), 137);
    }
}

#[test]
fn what_does_not_count_says_why() {
    use_the_pmu(ARMV7, "cortex-a15", EL3).says("instructions", "prohibited: Secure state");
    for (board, cpu) in [
        (ARMV7, "cortex-a15,pmu=off"),
        (AARCH64, "cortex-a53,pmu=off"),
    ] {
        let console = use_the_pmu(board, cpu, &[]);
        console.says("cycles", "unsupported: the ID registers show no PMU");
        console.says("instructions", "unsupported: the ID registers show no PMU");
    }
}

#[test]
fn each_core_counts_on_its_own_and_in_user_mode() {
    for board in [ARMV7, AARCH64] {
        let console = Console(boot(
            board,
            None,
            &kernel(board, "arm_cores"),
            &["-smp", "2"],
        ));
        assert_eq!(console.number("second core"), 22);
        assert_eq!(
            console.text("first core"),
            "1 calls, instructions 11 (11 a call)"
        );
        assert_eq!(
            (console.text("taken twice"), console.text("missed")),
            ("false", "true")
        );
        assert!(
            (4000..4020).contains(&console.number("user mode")),
            "{}",
            console.0
        );
        assert_eq!(console.number("kernel meanwhile"), 0);
    }
}

#[test]
fn regions_give_a_reason_while_the_emulator_runs_another_core() {
    for board in [ARMV7, AARCH64] {
        let kernel = kernel(board, "arm_busy_core");
        let console = Console(boot(board, None, &kernel, &["-smp", "2"]));
        assert_eq!(
            console.text("alone"),
            "1 calls, instructions 11 (11 a call)"
        );
        assert!(
            console.text("in company").contains("all its running cores"),
            "{}",
            console.0
        );
    }
}

#[test]
fn regions_blame_no_other_core_where_the_emulator_follows_the_wall_clock() {
    let kernel = kernel(AARCH64, "arm_wall_clock");
    let counting = crate::support::qemu(AARCH64, None, &kernel);
    let mut arguments: Vec<_> = counting.get_args().collect();
    let place = arguments
        .iter()
        .position(|argument| *argument == "-icount")
        .unwrap();
    arguments.drain(place..place + 2);
    let console =
        Console(Ran::of(std::process::Command::new(counting.get_program()).args(arguments)).stdout);
    assert!(
        console.0.contains("start QEMU with -icount") && !console.0.contains("running cores"),
        "{}",
        console.0
    );
}

#[test]
fn the_harness_is_exact_at_el2_and_el3() {
    for level in [EL2, EL3] {
        let ran = run_bench(
            "exact",
            &[AARCH64],
            &[&format!("--qemu-args={}", level.join(" "))],
        )
        .exits(0);
        assert_eq!(ran.exact(AARCH64, "some", "instructions"), 137);
    }
}

#[test]
fn slow_the_runner_samples_on_the_virt_boards() {
    for board in [ARMV7, AARCH64] {
        let mut command = barebench(&kernels_dir());
        command.args([
            "profile",
            "--bench",
            "planted",
            "--features",
            "arm",
            "--board",
            board,
            "--sample",
            "2000",
            "--format",
            "json",
        ]);
        let rows = Ran::of(&mut command).exits(0).rows();
        let share = |name: &str| {
            let row = rows
                .iter()
                .find(|row| row["function"].as_str().unwrap().ends_with(name));
            row.and_then(|row| row["samples"].as_u64())
                .unwrap_or_else(|| panic!("no {name} in {rows:?}"))
        };
        // `hot` runs 900,000 instructions, and `cold` 100,000.
        assert!(
            (420..490).contains(&share("hot")) && (40..60).contains(&share("cold")),
            "{rows:?}"
        );
    }
}

#[test]
fn slow_billions_of_instructions_are_right_or_overflowed() {
    for (board, cpu, long_instructions, long_cycles) in [
        (ARMV7, "cortex-a15", false, false),
        (AARCH64, "cortex-a53", false, true),
        (AARCH64, "max", true, true),
    ] {
        let console = Console(boot(board, Some(cpu), &kernel(board, "arm_long"), &[]));
        for millions in [2100, 4500, 7000, 9000] {
            for (event, is_long) in [("instructions", long_instructions), ("cycles", long_cycles)] {
                let name = format!("{millions} million {event}");
                if is_long || millions == 2100 {
                    let count: u64 = console
                        .text(&name)
                        .split(' ')
                        .next()
                        .unwrap()
                        .parse()
                        .expect(&console.0);
                    // The few extra instructions work out the number of rounds.
                    assert!(
                        (0..8).contains(&(count - millions * 1_000_000)),
                        "{}",
                        console.0
                    );
                } else {
                    console.says(&name, "overflowed");
                }
            }
        }
    }
}
