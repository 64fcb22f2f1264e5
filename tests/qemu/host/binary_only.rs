//! Firmware that is a binary with no library.

use crate::support::{Scratch, package};

const BOARD: &str = "cortex-m4";
const MAIN: &str =
    "#![no_std]\n#![no_main]\nmod board;\nmod config;\nmod dsp;\nmod state;\npub struct Shared;\n";
/// Its function is the longest, but it needs the HAL.
const USES_THE_HAL: &str = "pub fn start(pin: u8) {\n\n\n\n\n\n\n\n\n\n\n    hal::set(pin);\n}\n";
/// Its function is as long, but it takes a type from the binary's root.
const USES_THE_ROOT: &str =
    "pub fn tick(_: u8) {\n\n\n\n\n\n\n\n\n\n\n    let _ = crate::Shared;\n}\n";
const DSP: &str = r#"mod taps;
pub fn filter(samples: &mut [i16], gain: i16) {
    let _ = (samples, gain);
    unsafe { core::arch::asm!(".rept {}", "nop", ".endr", const taps::EACH * crate::config::TAPS) };
}
#[cfg(test)]
mod tests {
    #[test]
    fn works() {}
}
"#;

fn firmware() -> Scratch {
    let dependencies = "[dependencies]\nhal = { path = 'hal' }\nmaths = { path = 'maths' }\n";
    let manifest = |name: &str| package().replace("user", name);
    Scratch::new(&[
        ("Cargo.toml", &(package() + dependencies)),
        ("src/main.rs", MAIN),
        ("src/board.rs", USES_THE_HAL),
        ("src/state.rs", USES_THE_ROOT),
        ("src/config.rs", "pub const TAPS: usize = 7;\n"),
        ("src/dsp.rs", DSP),
        ("src/dsp/taps.rs", "pub const EACH: usize = 11;\n"),
        ("hal/Cargo.toml", &manifest("hal")),
        (
            "hal/src/lib.rs",
            "#![no_std]\ncompile_error!(\"the HAL was compiled\");\n",
        ),
        ("maths/Cargo.toml", &manifest("maths")),
        (
            "maths/src/lib.rs",
            "#![no_std]\npub const EACH: usize = 13;\n",
        ),
    ])
}

#[test]
fn init_measures_one_of_its_modules_and_run_compiles_only_what_that_uses() {
    let firmware = firmware();
    firmware
        .init(&[])
        .exits(0)
        .says("a benchmark of dsp::filter");
    let run = || firmware.run(&format!("--board {BOARD} -e instructions"));
    assert_eq!(
        run().exits(0).exact(BOARD, "filter", "instructions"),
        7 * 11
    );

    // A dependency that was left out is compiled once a module names it.
    firmware.write("src/dsp/taps.rs", "pub use maths::EACH;\n");
    assert_eq!(
        run().exits(0).exact(BOARD, "filter", "instructions"),
        7 * 13
    );
    firmware.write("src/dsp/taps.rs", "pub use maths::EACH;\nuse hal as _;\n");
    run().exits(2).says("the HAL was compiled");
}

#[test]
fn init_finds_a_nested_function_and_passes_over_one_that_needs_a_macro_of_the_root() {
    let firmware = firmware();
    firmware.write("src/main.rs", "#![no_std]\n#![no_main]\nmacro_rules! square { ($x:expr) => { $x * $x } }\nmod config;\nmod deep;\nmod state;\n");
    firmware.write(
        "src/state.rs",
        "pub fn area(side: u32) -> u32 {\n\n\n\n    square!(side)\n}\n",
    );
    firmware.write("src/deep/mod.rs", "pub mod fir;\n");
    firmware.write(
        "src/deep/fir.rs",
        "use crate::{config::TAPS};\npub fn scale(by: usize) -> usize { by + TAPS }\n\
         pub fn halve(even: u8) -> u8 {\n    assert!(even % 2 == 0);\n    even / 2\n}\n",
    );
    firmware
        .init(&[])
        .exits(0)
        .says("a benchmark of deep::fir::scale");
    let ran = firmware
        .run(&format!("--board {BOARD} -e instructions"))
        .exits(0);
    assert!(ran.exact(BOARD, "scale", "instructions") > 0);
}

#[test]
fn with_no_module_to_measure_init_says_how_to_add_one() {
    let firmware = firmware();
    firmware.write(
        "src/main.rs",
        "#![no_std]\n#![no_main]\nmod state;\npub struct Shared;\n",
    );
    firmware.init(&[]).exits(0).says("cannot link a binary");
    let ran = firmware
        .run(&format!("--board {BOARD} -e instructions"))
        .exits(0);
    assert!(ran.exact(BOARD, "checksum", "instructions") > 1024);
}
