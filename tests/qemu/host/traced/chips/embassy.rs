//! Firmware on Embassy's crates, which starts its chip as it does when it is flashed.

use super::super::firmware::figures;
use crate::support::{Ran, Scratch, barebench, board, target_dir, tool};

const MAIN: &str = r#"
#![no_std]
#![no_main]
use defmt_rtt as _;
use hal::gpio;

#[unsafe(no_mangle)]
#[inline(never)]
fn filter(sample: u32) -> u32 {
    sample.wrapping_add(7)
}

#[embassy_executor::main]
async fn main(_spawner: embassy_executor::Spawner) {
    START
    loop {
        led.toggle();
        defmt::println!("filtered to {}", filter(core::hint::black_box(35)));
        embassy_time::Timer::after_millis(100).await;
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    cortex_m::asm::udf()
}
"#;

/// `dependencies` has the chip's crate as `hal`, and `start` the statements that make `led`.
fn reaches_its_function(
    chip: &str,
    dependencies: &str,
    memory: &str,
    scripts: &[&str],
    start: &str,
) {
    let manifest = format!(
        r#"
        package = {{ name = "blinks-on-{chip}", edition = "2024" }}
        workspace = {{}}
        profile.release.debug = 1
        [dependencies]
        cortex-m-rt = "0.7"
        defmt = "1"
        defmt-rtt = "1"
        embassy-executor = {{ version = "0.9", features = ["arch-cortex-m", "executor-thread"] }}
        embassy-time = "0.5"
        {dependencies}"#
    );
    let scratch = Scratch::new(&[
        ("Cargo.toml", &manifest),
        ("memory.x", memory),
        ("src/main.rs", &MAIN.replace("START", start)),
    ]);
    let (target, built) = (&board(chip).targets[0], target_dir().join("embassy"));
    let mut cargo = tool("cargo", scratch.dir());
    cargo
        .args(["rustc", "--release", "--target", target, "--target-dir"])
        .arg(&built)
        .arg("--");
    cargo.args(
        ["--nmagic", "-Tlink.x", "-Tdefmt.x"]
            .iter()
            .chain(scripts)
            .map(|flag| format!("-Clink-arg={flag}")),
    );
    Ran::of(&mut cargo).exits(0);

    let mut measure = barebench(scratch.dir());
    measure
        .arg("measure")
        .arg(built.join(format!("{target}/release/blinks-on-{chip}")));
    let ran = Ran::of(measure.args(["--format=json", "--function=filter", "--board", chip]));
    let ran = ran.exits(0).says("filtered to 42");
    // The add and the return, and the three that keep a frame pointer.
    assert!((2.0..=5.0).contains(&figures(&ran, "filter", "instructions")[2]));
}

const ONE_CORE: &str =
    r#"cortex-m = { version = "0.7", features = ["critical-section-single-core"] }"#;

#[test]
fn slow_embassy_on_an_nrf52840() {
    let hal = r#"hal = { package = "embassy-nrf", version = "=0.11.0", features = ["nrf52840", "time-driver-rtc1", "gpiote"] }"#;
    reaches_its_function(
        "nrf52840",
        &format!("{ONE_CORE}\n{hal}"),
        "MEMORY { FLASH : ORIGIN = 0, LENGTH = 1M\n RAM : ORIGIN = 0x20000000, LENGTH = 256K }",
        &[],
        "let mut config = hal::config::Config::default();
         config.hfclk_source = hal::config::HfclkSource::ExternalXtal;
         let mut led = gpio::Output::new(hal::init(config).P0_13, gpio::Level::Low, gpio::OutputDrive::Standard);",
    );
}

#[test]
fn slow_embassy_on_an_stm32f411() {
    let hal = r#"hal = { package = "embassy-stm32", version = "=0.6.0", features = ["stm32f411ce", "time-driver-any"] }"#;
    reaches_its_function(
        "stm32f411",
        &format!("{ONE_CORE}\n{hal}"),
        "MEMORY { FLASH : ORIGIN = 0x08000000, LENGTH = 512K\n RAM : ORIGIN = 0x20000000, LENGTH = 128K }",
        &[],
        "use hal::rcc::*;
         let mut config = hal::Config::default();
         config.rcc.hse = Some(Hse { freq: hal::time::mhz(25), mode: HseMode::Oscillator });
         config.rcc.pll_src = PllSource::HSE;
         config.rcc.pll = Some(Pll { prediv: PllPreDiv::DIV25, mul: PllMul::MUL200, divp: Some(PllPDiv::DIV2), divq: None, divr: None });
         (config.rcc.sys, config.rcc.apb1_pre) = (Sysclk::PLL1_P, APBPrescaler::DIV2);
         let mut led = gpio::Output::new(hal::init(config).PC13, gpio::Level::Low, gpio::Speed::Low);",
    );
}

#[test]
fn slow_embassy_on_an_rp2040() {
    reaches_its_function(
        "rp2040",
        r#"cortex-m = "0.7"
        hal = { package = "embassy-rp", version = "=0.10.0", features = ["rp2040", "time-driver", "critical-section-impl"] }"#,
        "MEMORY { BOOT2 : ORIGIN = 0x10000000, LENGTH = 256\n FLASH : ORIGIN = 0x10000100, LENGTH = 2M - 256\n RAM : ORIGIN = 0x20000000, LENGTH = 264K }",
        &["-Tlink-rp.x"],
        "let mut led = gpio::Output::new(hal::init(Default::default()).PIN_25, gpio::Level::Low);",
    );
}
