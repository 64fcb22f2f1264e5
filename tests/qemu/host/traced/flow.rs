//! `measure` across exceptions, threads and cores. Every figure is a count of a listing's lines.

use super::firmware::{Firmware, figures};
use crate::support::{Ran, Scratch, barebench, board, root, tool};

/// A loop of 1,000 turns with its set-up, and a return.
const WORK: f64 = 2002.0;

/// One of the programs in `fixtures/flow`.
struct Program {
    board: &'static str,
    file: &'static str,
    /// The instructions of `system_call` that are not [`WORK`], with those of a vector and its handler.
    system_call: f64,
    on_system_call: f64,
    on_timer: f64,
}

impl Program {
    fn measure(&self, preempts: bool, arguments: &str) -> Ran {
        let read = |name| {
            std::fs::read_to_string(root().join(format!("tests/qemu/fixtures/flow/{name}.s")))
                .unwrap()
        };
        let text = format!(
            ".set PREEMPTS, {}\n{}{}",
            u8::from(preempts),
            read("common"),
            read(self.file)
        );
        let board = board(self.board);
        let script = format!(
            "ENTRY(_start) SECTIONS {{ .text {:#x} : {{ *(.text*) }} .note : {{ KEEP(*(.note.boot)) }} /DISCARD/ : {{ *(.eh_frame*) }} }}",
            board.memory.ram.unwrap().start.0
        );
        let source = "#![no_std] #![no_main]
            core::arch::global_asm!(include_str!(\"flow.s\"), options(raw));
            #[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }";
        let scratch = Scratch::new(&[("flow.s", &text), ("flow.ld", &script), ("flow.rs", source)]);
        let mut rustc = tool("rustc", scratch.dir());
        rustc.args([
            "flow.rs",
            "--edition=2024",
            "-Crelocation-model=static",
            "-Clink-arg=-Tflow.ld",
            "-o",
            "flow.elf",
        ]);
        Ran::of(rustc.args(["--target", &board.targets[0]])).exits(0);

        let mut command = barebench(scratch.dir());
        command.args([
            "measure",
            "flow.elf",
            "--format=json",
            "--calls=60",
            "--board",
            self.board,
        ]);
        Ran::of(command.args(arguments.split(','))).exits(0)
    }

    fn check(&self) {
        let all = "--function=system_call,--function=on_system_call,--function=switch_threads,--function=work,--function=on_timer";
        for (preempts, cores) in [(false, 1), (true, 1), (true, 2)] {
            let far = if cores == 2 {
                ",--function=far_work,--qemu-args=-smp 2"
            } else {
                ""
            };
            let ran = self.measure(preempts, &format!("{all}{far}"));
            let expected = [
                ("system_call", WORK + self.system_call),
                ("on_system_call", self.on_system_call),
                ("switch_threads", 7.0),
                ("work", WORK),
                ("on_timer", self.on_timer),
                ("far_work", WORK),
            ];
            for (function, count) in &expected[..4 + cores] {
                let found = figures(&ran, function, "instructions");
                assert_eq!(
                    found,
                    [60.0, *count, *count, *count],
                    "{function}, preempts {preempts}, {cores} cores"
                );
            }
        }
    }
}

#[test]
fn aarch64_handlers_threads_and_cores_count_their_own_work() {
    Program {
        board: "aarch64-virt",
        file: "aarch64",
        system_call: 4.0,
        on_system_call: 3.0,
        on_timer: 1018.0,
    }
    .check();
}

#[test]
fn armv7_handlers_threads_and_cores_count_their_own_work() {
    Program {
        board: "armv7-virt",
        file: "armv7",
        system_call: 6.0,
        on_system_call: 3.0,
        on_timer: 1015.0,
    }
    .check();
}

#[test]
fn riscv_handlers_threads_and_cores_count_their_own_work() {
    Program {
        board: "riscv64-virt",
        file: "riscv64",
        system_call: 6.0,
        on_system_call: 4.0,
        on_timer: 1018.0,
    }
    .check();
}

#[test]
fn s390x_handlers_threads_and_cores_count_their_own_work() {
    Program {
        board: "s390x-ccw",
        file: "s390x",
        system_call: 4.0,
        on_system_call: 3.0,
        on_timer: 1014.0,
    }
    .check();
}

#[test]
fn x86_handlers_threads_and_cores_count_their_own_work() {
    Program {
        board: "x86_64-pc",
        file: "x86_64",
        system_call: 4.0,
        on_system_call: 3.0,
        on_timer: 1008.0,
    }
    .check();
}

/// Has SysTick interrupt after every so many of its ticks.
fn start_ticks(period: u32) -> String {
    format!("ldr r1, =0xe000e010; ldr r0, ={period}; str r0, [r1, #4]; movs r0, #7; str r0, [r1]")
}

#[test]
fn a_cortex_m_thread_counts_its_own_work_across_preemption_and_blocking() {
    // The tick and the supervisor call both go over to the other thread. Only the first blocks.
    let text = format!(
        "
function main
    ldr r0, =0x20001000 - 32; ldr r1, =second; str r1, [r0, #24]; ldr r1, =1 << 24; str r1, [r0, #28]
    mov r8, r0
    ldr r0, =0x20001800; msr psp, r0; movs r0, #2; msr control, r0; isb
    {}
1:  bl blocking; bl work; b 1b
second:
    bl work; b second
    .ltorg
function work
    movw r0, #1000; 1: subs r0, #1; bne 1b; bx lr
function blocking
    push {{lr}}; svc #0; pop {{pc}}
function on_svc
    mrs r0, psp; msr psp, r8; mov r8, r0; bx lr
function on_tick
    mrs r0, psp; msr psp, r8; mov r8, r0; bx lr",
        start_ticks(4999)
    );
    let firmware = Firmware::new("cortex-m3", &text);
    let ran = firmware
        .measure("firmware.elf --board=cortex-m3 --function=work,blocking --calls=200")
        .exits(0);
    assert_eq!(
        figures(&ran, "work", "instructions"),
        [200.0, WORK, WORK, WORK]
    );
    assert_eq!(
        figures(&ran, "blocking", "instructions"),
        [200.0, 7.0, 7.0, 7.0]
    );
    let [_, least, _, greatest] = figures(&ran, "work", "cycles");
    assert_eq!(least, greatest);
}

#[test]
fn a_tick_at_any_instruction_changes_no_figure() {
    // Calls, returns, indirect branches, IT blocks and a table, of which a tick hits each in its turn.
    let program = |ticks: &str| {
        let text = format!(
            "
function main
    {ticks}
1:  bl busy; b 1b
    .ltorg
function busy
    push {{r4, lr}}; movs r4, #40
1:  bl leaf; ldr r3, =tail; blx r3
    and r0, r4, #1; tbb [pc, r0]; .byte 1, 2; nop
    cmp r0, #0; ite eq; addeq r1, #1; blne leaf
    subs r4, #1; bne 1b
    pop {{r4, pc}}
    .ltorg
function tail
    push {{lr}}; udiv r2, r4, r4; pop {{lr}}; b leaf
function leaf
    bx lr
function on_tick
    push {{lr}}; bl leaf; pop {{pc}}"
        );
        let ran = Firmware::new("cortex-m3", &text)
            .measure("firmware.elf --board=cortex-m3 --function=busy --calls=300")
            .exits(0);
        ["instructions", "cycles"].map(|event| figures(&ran, "busy", event))
    };
    let undisturbed = program("");
    // A turn has 17 instructions, and one more on either of its two ways.
    assert_eq!(undisturbed[0], [300.0, 723.0, 723.0, 723.0]);
    for period in [97, 211, 1009] {
        assert_eq!(
            program(&start_ticks(period)),
            undisturbed,
            "a period of {period}"
        );
    }
}

#[test]
fn a_branch_to_the_next_instruction_is_timed_as_taken() {
    let text = "function main\ncmp r0, r0; .rept 100; beq 1f; 1:; .endr; bx lr";
    let ran = Firmware::new("cortex-m0plus", text)
        .measure("firmware.elf --board=cortex-m0plus --function=main")
        .exits(0);
    assert_eq!(figures(&ran, "main", "cycles")[1], 1.0 + 100.0 * 2.0 + 2.0);
}

#[test]
fn a_loop_costs_the_same_wherever_it_meets_the_end_of_a_page() {
    let place = |start: u32| {
        format!(
            ".org {start}\n.type at_{start}, %function\nat_{start}: movs r0, #9; 1: adds r1, #1; dsb; subs r0, #1; bne 1b; bx lr\n"
        )
    };
    let starts: Vec<_> = (1..=8).map(|page| page * 1024 - 2 * page).collect();
    let calls: String = starts
        .iter()
        .map(|start| format!("bl at_{start}; "))
        .collect();
    let loops: String = starts.iter().copied().map(place).collect();
    let firmware = Firmware::new(
        "cortex-m0plus",
        &format!("function main\npush {{lr}}; {calls} pop {{pc}}\n{loops}"),
    );
    let names: Vec<_> = starts.iter().map(|start| format!("at_{start}")).collect();
    let ran = firmware
        .measure(&format!(
            "firmware.elf --board=cortex-m0plus --function={}",
            names.join(",")
        ))
        .exits(0);
    // A turn takes 1, 3, 1 and 2 cycles, and the last branch one less.
    for name in names {
        assert_eq!(
            figures(&ran, &name, "cycles")[1],
            1.0 + 9.0 * 7.0 - 1.0 + 2.0,
            "{name}"
        );
    }
}
