//! `measure`. On the M0+ each instruction has its own time, so the figures here are plain sums.

use super::firmware::{Firmware, figures, row};
use crate::support::{Ran, Scratch, barebench, build_kernel, root, tool, until_timeout};
use std::sync::LazyLock;

const M0_PLUS: &str = "firmware.elf --board=cortex-m0plus";

static CALLS: LazyLock<Firmware> = LazyLock::new(|| {
    let text = "
function main
    push {lr}
    movs r0, #1; bl count
    movs r0, #10; bl count
    movs r0, #4; bl tail
    movs r0, #2; bl nest
    pop {pc}
function count
    subs r0, #1; bne count; bx lr
function tail
    nop; b count
function nest
    push {lr}; subs r0, #1; bmi 1f; bl nest; 1: pop {pc}
function unused
    bx lr";
    Firmware::new("cortex-m0plus", text)
});

#[track_caller]
fn says(ran: &Ran, words: &str) {
    assert!(ran.stderr.contains(words), "{}", ran.stderr);
}

#[test]
fn each_call_is_measured_through_loops_tail_calls_and_recursion() {
    let arguments = format!("{M0_PLUS} --function=count --function=tail,nest --clock=8MHz");
    let ran = CALLS.measure(&arguments).exits(0);
    // n turns are 2n + 1 instructions, and 3n + 1 cycles.
    assert_eq!(
        figures(&ran, "count", "instructions"),
        [3.0, 3.0, 9.0, 21.0]
    );
    assert_eq!(figures(&ran, "count", "cycles"), [3.0, 4.0, 13.0, 31.0]);
    assert_eq!(figures(&ran, "count", "time"), [3.0, 500.0, 1625.0, 3875.0]);
    assert_eq!(figures(&ran, "tail", "cycles"), [1.0, 16.0, 16.0, 16.0]);
    assert_eq!(figures(&ran, "nest", "instructions"), [3.0, 4.0, 9.0, 14.0]);
    assert_eq!(row(&ran, "nest", "instructions")["status"], "measured");
    assert_eq!(row(&ran, "nest", "cycles")["status"], "simulated");

    let first_two = CALLS
        .measure(&format!("{M0_PLUS} --function=count --calls=2"))
        .exits(0);
    assert_eq!(
        figures(&first_two, "count", "cycles"),
        [2.0, 4.0, 17.5, 31.0]
    );
    let too_many = CALLS
        .measure(&format!("{M0_PLUS} --function=count --calls=4"))
        .exits(0);
    says(&too_many, "only 3 of 4 calls");
    let limited = CALLS.measure(&format!(
        "{M0_PLUS} --function=count --calls=4 --limit=cycles=99"
    ));
    says(&limited.exits(1), "was cut short (only 3 of 4 calls");
}

#[test]
fn a_stretch_of_a_raw_image_is_measured() {
    let text =
        "function main\nb 1f; .org 0x100; 1: movs r0, #3; 2: nop; subs r0, #1; bne 2b; bx lr";
    let firmware = Firmware::new("cortex-m0plus", text);
    let mut objcopy = tool("arm-none-eabi-objcopy", firmware.0.dir());
    Ran::of(objcopy.args(["-Obinary", "firmware.elf", "firmware.bin"])).exits(0);
    let raw = |options| firmware.measure(&format!("firmware.bin --board=cortex-m0plus {options}"));

    let ran = raw("--from=0x102 --to=0x106").exits(0);
    assert_eq!(
        figures(&ran, "0x102..0x106", "instructions"),
        [3.0, 2.0, 2.0, 2.0]
    );
    let ran = raw("--from=0x101 --to=0x108").exits(0);
    assert_eq!(
        figures(&ran, "0x100..0x108", "cycles"),
        [1.0, 12.0, 12.0, 12.0]
    );
    says(
        &raw("--from=0x200 --to=0x108").exits(1),
        "--from was never reached",
    );
    says(
        &raw("--from=0x100 --to=0x200").exits(1),
        "never reached --to",
    );
    says(&raw("--function=main").exits(2), "no symbols");
}

#[test]
fn limits_and_baselines_hold_the_greatest_call() {
    let count = |options| CALLS.measure(&format!("{M0_PLUS} --function=count {options}"));
    count("--limit=cycles=31").exits(0);
    count("--limit=cycles=30").exits(1);
    count("--events=instructions --clock=1MHz --limit=time=31us").exits(0);
    count("--events=instructions --clock=1MHz --limit=time=30.9us").exits(1);
    says(&count("--limit=time=1s").exits(1), "--clock");

    count("--save-baseline=base").exits(0);
    count("--baseline=base --fail-above=0").exits(0);
    let slower = count("--baseline=base --fail-above=0 --wait-states=1").exits(2);
    says(&slower, "the model was a Cortex-M0+ with no wait states");
}

#[test]
fn a_function_that_is_never_called_or_never_returns_fails() {
    let ran = CALLS
        .measure(&format!("{M0_PLUS} --function=unused,count"))
        .exits(1);
    says(&ran, "it was never called: the firmware ended");
    assert_eq!(figures(&ran, "count", "cycles")[0], 3.0);

    for (body, ending) in [
        ("b .", "an endless loop at 0x"),
        ("udf #0", "in main: undefined instruction"),
        ("wfi; b main", "went to sleep for good"),
        ("1: cmp r0, r0; beq 1b", "--timeout was over"),
    ] {
        let firmware = Firmware::new("cortex-m3", &format!("function main\n{body}"));
        let run = |seconds| {
            firmware.measure(&format!(
                "firmware.elf --board=cortex-m3 --function=main --timeout={seconds}"
            ))
        };
        let ran = if ending.contains("timeout") {
            until_timeout(1, run, |ran| ran.stderr.contains("call 1 never returned"))
        } else {
            run(60)
        };
        let ran = ran.exits(1);
        says(&ran, "call 1 never returned");
        says(&ran, ending);
    }
}

#[test]
fn firmware_that_crashes_after_good_calls_fails_and_saves_nothing() {
    for (crash, cause) in [
        ("udf #0", "took a fault"),
        (
            "movs r0, #0x18; ldr r1, =0x20023; bkpt 0xab",
            "exit status: 1",
        ),
        ("cpsid f; udf #0", "the core locked up"),
    ] {
        let firmware = Firmware::new(
            "cortex-m3",
            &format!("function main\nbl work; {crash}\n.ltorg\nfunction work\nbx lr"),
        );
        let ran = firmware
            .measure("firmware.elf --board=cortex-m3 --function=work --save-baseline=main")
            .exits(1);
        says(&ran, "after 1 of its calls");
        says(&ran, cause);
        assert!(
            !firmware
                .0
                .read("benches/baselines/main.json")
                .contains("work")
        );
    }
}

#[test]
fn an_interrupt_is_left_out_and_a_supervisor_call_is_not() {
    let text = "
function main
    push {lr}
    bl supervised
    ldr r1, =0xe000e010; movs r0, #250; str r0, [r1, #4]; movs r0, #7; str r0, [r1]
    bl busy
    pop {pc}
    .ltorg
function busy
    ldr r0, =5000; 1: subs r0, #1; bne 1b; bx lr
    .ltorg
function supervised
    svc #0; bx lr
function on_svc
    nop; bx lr
function on_tick
    push {lr}; bl helper; pop {pc}
function helper
    bx lr";
    let firmware = Firmware::new("cortex-m0plus", text);
    let arguments = format!("{M0_PLUS} --function=busy,supervised,on_tick");
    let ran = firmware.measure(&arguments).exits(0);
    assert_eq!(figures(&ran, "busy", "instructions")[1], 10_002.0);
    let (ticks, cycles) = (
        figures(&ran, "on_tick", "cycles"),
        figures(&ran, "busy", "cycles"),
    );
    assert!(
        ticks[0] > 50.0 && cycles[1] == 15_003.0,
        "{ticks:?} {cycles:?}"
    );
    assert_eq!(ticks[1..], [11.0; 3]);
    // The M0+ enters a handler in 15 cycles. The return is taken to be 10.
    assert_eq!(figures(&ran, "supervised", "instructions")[1], 4.0);
    assert_eq!(
        figures(&ran, "supervised", "cycles")[1],
        1.0 + 15.0 + 3.0 + 10.0 + 2.0
    );
}

#[test]
fn mistakes_are_explained() {
    CALLS.0.write("cut.elf", "\x7fELF\x01\x01");
    for (arguments, words) in [
        (
            "firmware.elf --board=cortex-m0 --function=conut",
            "Did you mean count?",
        ),
        (
            "firmware.elf --board=riscv32-virt --function=count",
            "does not run",
        ),
        (
            "firmware.elf --board=host --function=count",
            "choose a board",
        ),
        (
            "firmware.elf --board=cortex-m0 --function=count -e branches",
            "no event",
        ),
        (
            "firmware.elf --board=cortex-m0 --from=zz --to=4",
            "write an address",
        ),
        ("firmware.elf --board=cortex-m0", "--function"),
        (
            "firmware.elf --board=armv7-virt --function=count --wait-states=1",
            "timing model",
        ),
        (
            "absent.elf --board=cortex-m0 --function=count",
            "cannot read absent.elf",
        ),
        (
            "cut.elf --board=cortex-m0 --function=count",
            "cut short or damaged",
        ),
    ] {
        says(&CALLS.measure(arguments).exits(2), words);
    }
}

#[test]
fn other_architectures_have_instructions() {
    for (board, cycles) in [
        ("riscv64-virt", "unsupported"),
        ("aarch64-virt", "simulated"),
    ] {
        let image = build_kernel(board, &["--bench=traced", "--features=traced"]);
        let scratch = Scratch::new(&[]);
        let mut command = barebench(scratch.dir());
        command.args(["measure", "--format=json", "--board", board, "--calls=3"]);
        command.args(["--function=routines::inner", "--events=instructions,cycles"]);
        let ran = Ran::of(command.arg(&image)).exits(0);
        // `inner` is 100 instructions and a return.
        assert_eq!(
            figures(&ran, "routines::inner", "instructions"),
            [3.0, 101.0, 101.0, 101.0]
        );
        assert_eq!(row(&ran, "routines::inner", "cycles")["status"], cycles);
    }
}

#[test]
fn the_c_example_is_built_and_measured_by_make() {
    let read = |name| std::fs::read_to_string(root().join("examples/c").join(name)).unwrap();
    let scratch = Scratch::new(&[]);
    for name in ["Makefile", "main.c", "startup.c", "firmware.ld"] {
        scratch.write(name, &read(name));
    }
    let mut make = tool("make", scratch.dir());
    let ran = Ran::of(make.args(["--silent", "measure", "FLAGS=--format=json"])).exits(0);
    let [calls, least, _, greatest] = figures(&ran, "gcd", "cycles");
    assert!(calls == 25.0 && least < greatest, "{}", ran.stdout);
    // 256 bits, each of several instructions.
    assert!(figures(&ran, "crc8", "instructions")[1] > 1000.0);

    let mut make = tool("make", scratch.dir());
    let table = Ran::of(make.args(["--silent", "measure"])).exits(0).stdout;
    assert!(table.contains("medians for one call."), "{table}");
}
