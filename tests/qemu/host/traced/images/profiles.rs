//! `profile --elf`, `compare --elf` and `report --elf`.

use super::super::firmware::{Firmware, figures};
use super::{profiled, run};
use serde_json::Value;
use std::sync::LazyLock;

const PROFILE: &str = "profile --elf firmware.elf --board cortex-m0plus --format json";

fn program(leaf: &str) -> Firmware {
    let text = format!(
        "
function main
    push {{lr}}
    movs r0, #1; bl outer
    bl elsewhere
    ldr r1, =0xe000ed04; ldr r0, =1 << 26; str r0, [r1]; isb
    pop {{pc}}
    .ltorg
function elsewhere
    push {{lr}}; movs r0, #10; bl outer; pop {{pc}}
function outer
    push {{lr}}; 1: bl leaf; subs r0, #1; bne 1b; pop {{pc}}
function leaf
    {leaf}; bx lr
function on_tick
    push {{lr}}; bl leaf; pop {{pc}}"
    );
    Firmware::new("cortex-m0plus", &text)
}

static PROGRAM: LazyLock<Firmware> = LazyLock::new(|| program("nop"));

#[test]
fn a_function_is_profiled_over_all_its_calls_or_its_worst() {
    let all = run(&PROGRAM.0, &format!("{PROFILE} --function outer")).exits(0);
    // Each of the 11 turns has 3 instructions of its own and 2 of the leaf.
    assert_eq!(
        ["instructions", "inclusive", "calls"].map(|field| profiled(&all, "outer", "outer", field)),
        [37, 59, 2]
    );
    assert_eq!(
        ["instructions", "cycles"].map(|field| profiled(&all, "outer", "leaf", field)),
        [22, 33]
    );
    assert_eq!(all.rows().len(), 2, "its callers are no part of it");
    let measured = PROGRAM
        .measure("firmware.elf --board=cortex-m0plus --function=outer")
        .exits(0);
    let [_, least, _, greatest] = figures(&measured, "outer", "cycles");
    assert_eq!(
        profiled(&all, "outer", "outer", "inclusive_cycles") as f64,
        least + greatest
    );
    assert!(
        PROGRAM
            .0
            .read("barebench/profiles/cortex-m0plus/firmware_elf/outer.svg")
            .contains("leaf (22 instructions")
    );

    let worst = run(&PROGRAM.0, &format!("{PROFILE} --function outer --worst")).exits(0);
    assert_eq!(profiled(&worst, "outer", "outer", "inclusive"), 52);
    let callers = run(&PROGRAM.0, &format!("{PROFILE} --callers outer")).exits(0);
    let by_caller: Vec<_> = callers
        .rows()
        .iter()
        .map(|row| (row["caller"].clone(), row["instructions"].clone()))
        .collect();
    assert_eq!(
        by_caller,
        [("elsewhere".into(), 52.into()), ("main".into(), 7.into())]
    );
    let listing = run(&PROGRAM.0, &format!("{PROFILE} --function leaf --asm")).exits(0);
    assert_eq!(
        listing
            .rows()
            .iter()
            .map(|row| row["instructions"].clone())
            .collect::<Vec<_>>(),
        [12, 12]
    );
}

#[test]
fn a_whole_run_is_split_by_thread_and_has_a_timeline() {
    let whole = run(&PROGRAM.0, PROFILE).exits(0);
    assert_eq!(profiled(&whole, "run", "leaf", "instructions"), 24);
    assert_eq!(profiled(&whole, "run", "on_tick", "inclusive"), 5);
    let split = run(
        &PROGRAM.0,
        &format!("{PROFILE} --by thread --clock 1MHz --timeline run.json"),
    )
    .exits(0);
    assert_eq!(
        profiled(&split, "run/thread 0 _start", "leaf", "instructions"),
        22
    );
    assert_eq!(
        profiled(&split, "run/handler on_tick", "leaf", "instructions"),
        2
    );

    let timeline: Value = serde_json::from_str(&PROGRAM.0.read("run.json")).unwrap();
    let events = timeline["traceEvents"].as_array().unwrap();
    let named = |name: &str| {
        events
            .iter()
            .filter(|event| event["name"] == name)
            .collect::<Vec<_>>()
    };
    let (leaves, tick) = (named("leaf"), named("on_tick")[0]);
    assert!(
        leaves.len() == 12 && leaves.iter().all(|leaf| leaf["dur"] == 3.0),
        "{leaves:?}"
    );
    // A push of two cycles and a call of three come before the handler's leaf.
    assert_eq!(
        (&leaves[11]["tid"], leaves[11]["ts"].as_f64().unwrap()),
        (&tick["tid"], tick["ts"].as_f64().unwrap() + 5.0)
    );
    assert_ne!(leaves[0]["tid"], tick["tid"]);
    assert!(
        named("thread_name")
            .iter()
            .any(|label| label["args"]["name"] == "handler on_tick")
    );

    let early = run(&PROGRAM.0, &format!("{PROFILE} --stop-after 4")).exits(0);
    assert!(!early.stdout.contains("leaf"), "{}", early.stdout);
}

#[test]
fn a_chip_sleeps_in_its_timeline() {
    let text = "function main\nldr r1, =0xe000e010; ldr r0, =63999; str r0, [r1, #4]; movs r0, #7; str r0, [r1]; wfi; wfi; bx lr\n.ltorg\nfunction on_tick\nbx lr";
    let firmware = Firmware::new("cortex-m3", text);
    run(
        &firmware.0,
        "profile --elf firmware.elf --board nrf52840 --clock 64MHz --timeline run.json",
    )
    .exits(0);
    let timeline: Value = serde_json::from_str(&firmware.0.read("run.json")).unwrap();
    let ticks = timeline["traceEvents"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|event| event["name"] == "on_tick");
    let starts: Vec<_> = ticks.map(|tick| tick["ts"].as_f64().unwrap()).collect();
    assert!(
        starts.len() == 2 && (starts[1] - starts[0] - 1000.0).abs() < 0.1,
        "{starts:?}"
    );
}

#[test]
fn images_are_compared_and_reported_with_no_cargo() {
    let (old, new) = (program("nop"), program("nop; nop"));
    std::fs::copy(
        new.0.dir().join("firmware.elf"),
        old.0.dir().join("new.elf"),
    )
    .unwrap();
    let compared = run(
        &old.0,
        "compare --elf firmware.elf --elf new.elf --board cortex-m0plus --function leaf --fail-above 10",
    );
    compared
        .exits(1)
        .says("with new.elf: instructions rose from 2 to 3");

    run(
        &old.0,
        &format!("{PROFILE} --function outer --save-baseline main"),
    )
    .exits(0);
    let changed = run(
        &old.0,
        "profile --elf new.elf --board cortex-m0plus --function outer --baseline main",
    )
    .exits(0);
    assert!(
        changed.stdout.contains("+11 since the baseline"),
        "{}",
        changed.stdout
    );

    old.measure("firmware.elf --board=cortex-m0plus --function=leaf --save-baseline=main")
        .exits(0);
    old.measure("new.elf --board=cortex-m0plus --function=leaf")
        .exits(0);
    run(
        &old.0,
        "report --elf new.elf --baseline main --output page.html",
    )
    .exits(0);
    assert!(old.0.read("page.html").contains("+50"));

    run(
        &old.0,
        &format!("{PROFILE} --function outer --worst --save-baseline main"),
    )
    .exits(0);
    old.measure("new.elf --board=cortex-m0plus --function=outer")
        .exits(0);
    let reported = run(&old.0, "report --elf new.elf --baseline main -o page.html").exits(0);
    assert!(
        !reported.stderr.contains("no profile"),
        "{}",
        reported.stderr
    );
    // The worst call of `outer` calls `leaf` ten times, which now takes four cycles in place of three.
    let page = old.0.read("page.html");
    for part in ["class=\"flame\"", ">40<", ">+10<"] {
        assert!(page.contains(part), "{part} in {page}");
    }
    run(&old.0, "report --from main").exits(0);
    assert!(old.0.read("barebench/report.html").contains("leaf"));
    run(&old.0, &format!("{PROFILE} --features fast"))
        .exits(2)
        .says("takes an image as it is");
}

/// Writes the page of an image, and gives the number of its flame graphs and what was warned of.
fn page_of(firmware: &Firmware, options: &str) -> (usize, String) {
    let report = format!("report --elf firmware.elf -o page.html {options}");
    let warnings = run(&firmware.0, &report).exits(0).stderr;
    let page = firmware.0.read("page.html");
    (page.matches("class=\"flame\"").count(), warnings)
}

#[test]
fn the_page_profiles_a_span_beside_a_function() {
    let firmware = program("nop");
    firmware
        .measure("firmware.elf --board=cortex-m0plus --function=outer --from=elsewhere --to=leaf")
        .exits(0);
    assert_eq!(page_of(&firmware, ""), (2, String::new()));
}

#[test]
fn the_page_profiles_each_case_or_names_those_that_it_cannot_find() {
    let firmware = program("nop");
    firmware
        .measure("firmware.elf --board=cortex-m0plus --function=outer --by=arg0")
        .exits(0);
    assert_eq!(page_of(&firmware, "--by=arg0"), (2, String::new()));
    let (flame_graphs, warnings) = page_of(&firmware, "");
    assert_eq!(flame_graphs, 0);
    assert!(
        warnings.contains("no profile of outer/1, outer/10"),
        "{warnings}"
    );
}

#[test]
fn the_page_profiles_rows_that_were_measured_with_different_options() {
    // Each call of `grow` is longer than the last, so a profile agrees with a row only after as many calls.
    let text = "
function main
    movs r4, #0
1:  adds r4, #1; movs r0, r4; bl grow
    movs r0, #1; ands r0, r4; bl other; b 1b
function grow
1:  subs r0, #1; bne 1b; bx lr
function other
    bx lr";
    let firmware = Firmware::new("cortex-m0plus", text);
    for choice in [
        "--function=grow --calls=10",
        "--function=other --by=arg0 --calls=20",
    ] {
        firmware
            .measure(&format!("firmware.elf --board=cortex-m0plus {choice}"))
            .exits(0);
    }
    assert_eq!(page_of(&firmware, "--by=arg0"), (3, String::new()));
}
