//! `leaks` on branches and addresses, and on what it cannot check.

use super::{BOARDS, traced};
use crate::support::{Ran, Scratch, barebench, benchmarks, kernels_dir};
use serde_json::Value;

/// The first of a row's leaks that no allowance covers.
#[track_caller]
pub(super) fn first_leak(row: &Value) -> Option<&Value> {
    let leaks = row["leaks"].as_array().unwrap();
    leaks
        .iter()
        .find(|leak| !leak["allowed"].as_bool().unwrap())
}

/// Whether QEMU hid nothing from the check. A row without the field does not pass.
pub(super) fn saw_everything(row: &Value) -> bool {
    row.get("unseen") == Some(&Value::Null)
}

/// The line after a comment, as `leaks` names it.
pub(super) fn line_after(file: &str, comment: &str) -> String {
    let file = format!("benches/{file}");
    let source = std::fs::read_to_string(kernels_dir().join(&file)).unwrap();
    let index = source
        .lines()
        .position(|line| line.trim() == comment)
        .unwrap();
    format!("{file}:{}", index + 2)
}

#[test]
fn early_exits_and_lookups_are_caught() {
    let rows = traced(&BOARDS, "leaks leaky --secrets=258 --format=json")
        .exits(1)
        .rows();
    let leaks = [
        (
            "branch",
            "routines::equal_with_early_exit",
            line_after("traced/routines.rs", "// the early exit"),
        ),
        (
            "branch",
            "leaky_slices::{{closure}}",
            line_after("traced/main.rs", "// the comparison"),
        ),
        (
            "address",
            "routines::substitute",
            line_after("traced/routines.rs", "// the lookup"),
        ),
        (
            "address",
            "routines::translate",
            line_after("traced/routines.rs", "// the copy"),
        ),
    ];
    assert_eq!(rows.len(), BOARDS.len() * leaks.len());
    for (row, (kind, function, line)) in rows.iter().zip(leaks.iter().cycle()) {
        let leak = first_leak(row).unwrap_or_else(|| panic!("{row}"));
        assert!(
            leak["function"] == format!("traced::{function}") && leak["line"] == *line,
            "{row}"
        );
        // s390x compares in one instruction, which reads as far as the first difference.
        assert!(
            leak["kind"] == *kind || (row["board"] == "s390x-ccw" && function.contains("slices")),
            "{row}"
        );
    }
}

#[test]
fn subtle_and_chacha20_show_no_leak() {
    let ran = traced(&BOARDS, "leaks sound --secrets=258 --format=json").exits(0);
    assert_eq!(ran.rows().len(), BOARDS.len() * 2);
    for row in ran.rows() {
        assert!(first_leak(&row).is_none() && saw_everything(&row), "{row}");
    }
    assert!(ran.stderr.contains("cannot see"), "{}", ran.stderr);
}

#[test]
fn the_text_says_what_was_not_seen() {
    let text = traced(
        &["armv7-virt"],
        "leaks sound_subtle lookup walk --secrets=2",
    )
    .exits(1)
    .stdout;
    assert!(
        text.contains("leaky_lookup on armv7-virt: LEAK: the secret steers an address in"),
        "{text}"
    );
    assert!(
        text.contains("sound_subtle on armv7-virt: no leak seen in 2 secrets"),
        "{text}"
    );
    assert!(
        text.contains("cannot see") && !text.contains("prove") && !text.contains("walk"),
        "{text}"
    );
}

#[test]
fn a_check_that_compared_nothing_does_not_pass() {
    let rows = traced(
        &["armv7-virt"],
        "leaks unrepeatable --secrets=2 --format=json",
    )
    .exits(1)
    .rows();
    assert!(
        rows[0]["reason"].as_str().unwrap().contains("same secret"),
        "{rows:?}"
    );
    assert!(
        traced(&["armv7-virt"], "leaks walk")
            .exits(2)
            .stderr
            .contains("with_secrets")
    );
}

#[test]
fn a_leak_through_an_instruction_that_qemu_says_nothing_of_fails() {
    let items = r#"
    use core::arch::asm;
    #[repr(align(4096))]
    struct Page([u8; 4096]);
    static mut PAGE: Page = Page([0; 4096]);
    fn with_line(b: &mut Bencher, touch: impl Fn(usize)) {
        b.with_secret_bytes(u32::from_le_bytes).bench_values(|x| touch(&raw mut PAGE as usize + (x as usize & 0xc00)));
    }
    fn prefetch(b: &mut Bencher) {
        #[cfg(target_arch = "arm")] with_line(b, |line| unsafe { asm!("pld [{}]", in(reg) line) });
        #[cfg(target_arch = "aarch64")] with_line(b, |line| unsafe { asm!("prfm pldl1keep, [{}]", in(reg) line) });
    }
    fn special(b: &mut Bencher) {
        #[cfg(target_arch = "arm")] with_line(b, |line| unsafe { asm!("tst {}, #0x400", "bne 2f", "2:", in(reg) line) });
        #[cfg(target_arch = "aarch64")] with_line(b, |line| unsafe { asm!("dc zva, {}", in(reg) line) });
    }
    fn sound(b: &mut Bencher) { with_line(b, |line| _ = core::hint::black_box(line)); }"#;
    let scratch = Scratch::with_benchmarks(&benchmarks("prefetch, special, sound", items));
    let leaks = |filter| {
        let arguments = [
            "leaks",
            "-q",
            "--format=json",
            "--board=cortex-m4,aarch64-virt",
            filter,
        ];
        Ran::of(barebench(scratch.dir()).args(arguments))
    };
    for filter in ["prefetch", "special"] {
        let rows = leaks(filter).exits(1).rows();
        // A QEMU that shows registers gives the leak itself.
        let fails = |row: &Value| first_leak(row).is_some() || row["unseen"].is_string();
        assert!(rows.len() == 2 && rows.iter().all(fails), "{rows:?}");
    }
    leaks("sound").exits(0);
}
