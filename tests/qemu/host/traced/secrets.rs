//! `leaks` on operands, on more than one leak, and with allowances, in every format.

use super::leaks::{first_leak, line_after, saw_everything};
use crate::support::{KERNELS, MICROCONTROLLERS, Ran, barebench, kernels_dir, until_timeout};
use serde_json::Value;

const M4: &str = "cortex-m4";

fn leaks(boards: &[&str], arguments: &str) -> Ran {
    let mut command = barebench(&kernels_dir());
    command.args([
        "leaks",
        "--quiet",
        "--bench=secrets",
        "--board",
        &boards.join(","),
    ]);
    command.args((!arguments.contains("--format")).then_some("--format=json"));
    command.args((!arguments.contains("--timeout")).then_some("--secrets=20"));
    Ran::of(
        command
            .env_remove("GITHUB_WORKSPACE")
            .args(arguments.split(' ')),
    )
}

/// The row of one benchmark on each board, from a command that must exit with `status`.
#[track_caller]
fn row_of_each(boards: &[&str], arguments: &str, status: i32) -> Vec<Value> {
    let rows = leaks(boards, arguments).exits(status).rows();
    assert_eq!(rows.len(), boards.len(), "{rows:?}");
    rows
}

fn at(comment: &str) -> String {
    line_after("secrets.rs", &format!("// the {comment}"))
}

/// The kind and the line of each leak, allowed or not.
fn places(row: &Value) -> Vec<(&str, String)> {
    fn place(leak: &Value) -> (&str, String) {
        (
            leak["kind"].as_str().unwrap(),
            leak["line"].as_str().unwrap().to_owned(),
        )
    }
    row["leaks"].as_array().unwrap().iter().map(place).collect()
}

#[test]
fn a_division_leaks_on_every_board_unless_its_operands_are_public() {
    let boards = [KERNELS, MICROCONTROLLERS].concat();
    let rows = leaks(&boards, "divides").exits(1).rows();
    assert_eq!(rows.len(), 2 * boards.len());
    for (pair, board) in rows.chunks(2).zip(boards) {
        let [secret, public] = pair else {
            unreachable!()
        };
        let in_software = ["armv7-virt", "cortex-m0", "cortex-m0plus"].contains(&board);
        let kind = if in_software { "branch" } else { "operand" };
        assert_eq!(places(secret), [(kind, at("division"))], "{board}");
        let instruction = first_leak(secret).unwrap()["instruction"].as_str().unwrap();
        assert!(
            in_software || instruction.contains("div") || instruction.starts_with("dl"),
            "{secret}"
        );
        assert!(
            first_leak(public).is_none() && saw_everything(public),
            "{public}"
        );
    }
}

/// The divider takes 2 cycles for 0, and 5 + (32 - 12) / 4 for the greatest dividend.
#[test]
fn a_model_says_how_many_cycles_differ_and_the_m3_adds_its_long_multiply() {
    let rows = leaks(&["cortex-m3", M4], "divides multiplies --exact")
        .exits(1)
        .rows();
    let cycles: Vec<_> = rows
        .iter()
        .map(|row| first_leak(row)?["cycles"].as_u64())
        .collect();
    assert_eq!(cycles, [Some(8), Some(2), Some(8), None]);
    assert_eq!(places(&rows[1]), [("operand", at("product"))]);
    assert_eq!(places(&rows[3]), []);
}

#[test]
fn a_floating_point_division_leaks_its_operands() {
    for row in row_of_each(&[M4, "aarch64-virt", "riscv64-virt"], "floats", 1) {
        assert_eq!(places(&row), [("operand", at("quotient"))], "{row}");
        assert!(saw_everything(&row), "{row}");
    }
}

#[test]
fn every_leak_is_found_once_in_its_order() {
    for row in row_of_each(&KERNELS, "three", 1) {
        let all = [
            ("branch", at("loop")),
            ("address", at("second")),
            ("address", at("lookup")),
        ];
        assert_eq!(places(&row), all, "{row}");
        assert_eq!(row["leaks"][0]["allowed"], false);
        assert!(
            (12..20).contains(&row["leaks"][2]["secrets"].as_u64().unwrap()),
            "{row}"
        );
    }
}

#[test]
fn a_branch_of_the_compilers_is_blamed_on_a_line_of_the_users() {
    let rows = row_of_each(
        &[M4, "cortex-m0", "riscv32-virt", "x86_64-pc"],
        "masked_move",
        1,
    );
    assert!(rows.iter().any(|row| first_leak(row).is_some()), "{rows:?}");
    for leak in rows.iter().flat_map(|row| row["leaks"].as_array().unwrap()) {
        let line = leak["line"].as_str().unwrap();
        assert!(
            line.starts_with("benches/secrets.rs:") && !line.ends_with(":0"),
            "{leak}"
        );
        assert_eq!(leak["function"], "secrets::masked_move::{{closure}}");
    }
}

#[test]
fn an_allowance_covers_what_its_function_calls_and_nothing_else() {
    for row in row_of_each(&KERNELS, "sampling_alone", 0) {
        assert!(
            first_leak(&row).is_none() && places(&row).contains(&("address", at("lookup"))),
            "{row}"
        );
    }
    // The benchmark's own name has the pattern in it, and `lookup` is called from both.
    for row in row_of_each(&KERNELS, "sampling_then --allow=sampling", 1) {
        let all = row["leaks"].as_array().unwrap();
        let (last, earlier) = all.split_last().unwrap();
        assert!(
            earlier.len() > 1 && earlier.iter().all(|leak| leak["allowed"] == true),
            "{row}"
        );
        assert!(
            last["allowed"] == false && last["line"] == at("lookup"),
            "{row}"
        );
    }
    let text = leaks(
        &[M4],
        "sampling_steers --allow=sampling_gate --format=table",
    )
    .exits(1)
    .stdout;
    assert!(
        text.contains("allowing sampling_gate is not enough"),
        "{text}"
    );
    for (arguments, words) in [
        ("three --allow=lookpu", "\"lookpu\" matches no function"),
        (
            "divides_public --allow=divides",
            "matches no function that leaks",
        ),
        ("three --allow=,", "needs a part"),
    ] {
        assert!(
            leaks(&[M4], arguments).exits(2).stderr.contains(words),
            "{arguments}"
        );
    }
}

#[test]
fn equal_inputs_are_tried() {
    let text = leaks(&[M4], "equal_parts --format=table").exits(1).stdout;
    assert!(
        text.contains("first secret 3 (equal parts) against secret 0 (all zeros)"),
        "{text}"
    );
}

#[test]
fn a_panic_or_a_time_out_keeps_what_was_found() {
    let run = |seconds| leaks(&[M4], &format!("stops hangs --timeout={seconds}"));
    let tried_two_secrets = |ran: &Ran| ran.rows().iter().all(|row| row["secrets"] == 2);
    let rows = until_timeout(2, run, tried_two_secrets).exits(1).rows();
    for (row, words) in rows.iter().zip(["as planned", "timed out"]) {
        let reason = row["reason"].as_str().unwrap();
        assert!(
            reason.starts_with("with seed 0x") && reason.contains(words),
            "{row}"
        );
        assert!(
            row["secrets"] == 2 && first_leak(row).is_some_and(|leak| leak["line"] == at("lookup")),
            "{row}"
        );
    }
    assert_eq!(rows.len(), 2);
}

#[test]
fn each_format_has_the_line_and_the_instruction() {
    let shown = |format| {
        leaks(&[M4], &format!("divides --format={format}"))
            .exits(1)
            .stdout
    };
    let line = at("division");
    let marked = |line: &str| line.trim_start().starts_with("> 0x") && line.contains("udiv");
    for text in [shown("table"), shown("markdown")] {
        assert!(text.contains(&line) && text.lines().any(marked), "{text}");
        assert!(text.contains("2 cycles or 10, 8 more"), "{text}");
    }
    assert!(shown("markdown").contains("| divides\\_public | cortex-m4 | none seen |"));
    let start = format!(
        "::error file={},title=divides on",
        line.replace(':', ",line=")
    );
    let annotations = shown("github");
    assert!(
        annotations.starts_with(&start) && annotations.lines().count() == 2,
        "{annotations}"
    );
}

#[test]
fn a_grid_has_every_opt_level() {
    let text = leaks(
        &["riscv32imc-virt"],
        "divides --opt-level=3,S --format=table",
    )
    .exits(1)
    .stdout;
    let grid: Vec<_> = text
        .split("\n\n")
        .nth(1)
        .unwrap()
        .lines()
        .map(|line| {
            line.split("  ")
                .map(str::trim)
                .filter(|cell| !cell.is_empty())
                .collect::<Vec<_>>()
                .join("|")
        })
        .collect();
    let expected = [
        "benchmark|board|opt-level 3|opt-level s",
        "divides|riscv32imc-virt|1 LEAK|1 LEAK",
        "divides_public|riscv32imc-virt|none seen|none seen",
    ];
    assert_eq!(grid, expected, "{text}");
}
