//! `leaks --elf`.

use super::super::firmware::Firmware;
use super::{Kernel, run};
use std::sync::LazyLock;

static PROGRAM: LazyLock<Firmware> = LazyLock::new(|| {
    let c = "#define APART __attribute__((noipa))
unsigned char key[16], tag[16], table[256], unused[4];
APART int early(const unsigned char *a, const unsigned char *b) { for (int i = 0; i < 16; i++)
    if (a[i] != b[i]) return 0;
  return 1; }
APART int steady(const unsigned char *a, const unsigned char *b) { int d = 0; for (int i = 0; i < 16; i++) d |= a[i] ^ b[i]; return d; }
APART int lookup(void) { return table[key[3]]; }
APART int divides(void) { return 100000 / (key[0] | 1); }
APART void never(void) {}
APART int wipes(void) { *(volatile unsigned char *)key = 0; return table[*(volatile unsigned char *)key]; }
APART int guess(void) { if (key[0] == 0xa7) return table[9]; return 0; }
void main(void) { unsigned char local[16]; early(key, tag); steady(local, tag); lookup(); divides(); wipes(); guess(); }";
    Firmware::with_c("cortex-m3", "", c, &["-O1", "-g"])
});

#[test]
fn a_secret_in_a_named_buffer_is_followed() {
    for board in ["cortex-m3", "nrf52840"] {
        let leaks = |arguments: &str| {
            run(
                &PROGRAM.0,
                &format!(
                    "leaks --elf firmware.elf --board {board} --secrets 4 --format json {arguments}"
                ),
            )
        };
        let rows = leaks("--function early,lookup,divides --secret key")
            .exits(1)
            .rows();
        let found: Vec<_> = rows
            .iter()
            .map(|row| format!("{} {}", row["leaks"][0]["kind"], row["leaks"][0]["line"]))
            .collect();
        assert_eq!(
            found,
            [
                r#""branch" "more.c:4""#,
                r#""address" "more.c:7""#,
                r#""operand" "more.c:8""#
            ]
        );

        let steady = leaks("--function steady --secret arg0:16 --secret tag")
            .exits(0)
            .rows();
        assert!(
            steady[0]["leaks"] == serde_json::json!([]) && steady[0]["secrets"] == 4,
            "{steady:?}"
        );
        leaks("--function steady --secret tag+8:8").exits(0);
        leaks("--function lookup --secret key --allow lookup").exits(0);

        leaks("--function steady --secret unused")
            .exits(1)
            .says("it never reads unused");
        leaks("--function wipes --secret key")
            .exits(1)
            .says("only what it wrote");
        leaks("--function never --secret key")
            .exits(1)
            .says("it was never reached");
        leaks("--function steady --secret 0x6ffffff0:4")
            .exits(1)
            .says("could not be written");
    }
}

#[test]
fn mistakes_in_naming_a_secret_are_explained() {
    for (secret, words) in [
        ("kye", "Did you mean key?"),
        ("key:17", "only 16 bytes"),
        ("arg0", "as in arg0:32"),
        ("key:0", "from 1 to"),
    ] {
        run(
            &PROGRAM.0,
            &format!(
                "leaks --elf firmware.elf --board cortex-m3 --function early --secret {secret}"
            ),
        )
        .exits(2)
        .says(words);
    }
}

#[test]
fn a_span_of_a_kernel_is_checked() {
    let text = "adr x1, key\nBAREBENCH_BEGIN(\"check\")\nldrb w0, [x1]; cbz w0, 1f; nop; 1: nop\nBAREBENCH_END(\"check\")\nb .\n.balign 4096\nkey: .space 4";
    let ran = run(
        &Kernel::new("aarch64-virt", text).scratch,
        "leaks --elf kernel.elf --board aarch64-virt --secret key:4 --secrets 2",
    )
    .exits(1);
    assert!(
        ran.stdout
            .contains("check on aarch64-virt: LEAK: the secret steers a branch"),
        "{}",
        ran.stdout
    );
}

#[test]
fn a_comparison_with_one_fixed_byte_is_found() {
    let ran = run(
        &PROGRAM.0,
        "leaks --elf firmware.elf --board nrf52840 --function guess --secret key",
    )
    .exits(1);
    assert!(ran.stdout.contains("LEAK"), "{}", ran.stdout);
}
