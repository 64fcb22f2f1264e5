//! A firmware repository works in one step, and its own builds go on working.

use crate::support::{Ran, Scratch, benchmarks, package, tool};
use std::env;

const MANIFEST: &str = r#"
[lib]
harness = false

[[bin]]
name = "hello"
test = false

[[test]]
name = "integration"
harness = false

[dependencies]
cortex-m = { version = "0.7", features = ["critical-section-single-core"] }
cortex-m-rt = "0.7"
defmt = "1"
defmt-rtt = "1"
panic-probe = { version = "1", features = ["print-defmt"] }

[dev-dependencies]
defmt-test = "0.4"
"#;

const CONFIG: &str = r#"[target.'cfg(all(target_arch = "arm", target_os = "none"))']
runner = "probe-rs run --chip STM32F103C8"
rustflags = ["-C", "linker=flip-link", "-C", "link-arg=-Tlink.x", "-C", "link-arg=-Tdefmt.x", "-C", "link-arg=--nmagic"]

[build]
target = "thumbv7m-none-eabi"
"#;

const LIBRARY: &str = r#"#![no_std]
#![no_main]
#![deny(warnings)]

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use cortex_m_rt::exception;
use {cortex_m as _, defmt_rtt as _}; // the logger
use
    panic_probe as _;

/* Neither of these is code:
#[panic_handler]
use panic_probe as _;
*/

pub static CALLS: AtomicU32 = AtomicU32::new(0);

#[defmt::panic_handler]
fn panic() -> ! {
    cortex_m::asm::udf()
}

#[exception]
fn SysTick() {
    CALLS.fetch_add(100, Relaxed);
}

#[exception]
fn PendSV() {
    CALLS.fetch_add(1, Relaxed);
}

#[exception]
fn SVCall() {
    CALLS.fetch_add(10, Relaxed);
}

#[exception]
unsafe fn HardFault(_: &cortex_m_rt::ExceptionFrame) -> ! {
    cortex_m::asm::udf()
}

#[cfg(test)]
#[defmt_test::tests]
mod tests {
    #[test]
    fn holds() {}
}
"#;

const HANDLERS: &str = r#"
fn exceptions(b: &mut Bencher) {
    cortex_m::peripheral::SCB::set_pendsv();
    unsafe { core::arch::asm!("isb", "svc #0") };
    let calls = cortex_m::interrupt::free(|_| user::CALLS.load(core::sync::atomic::Ordering::Relaxed));
    defmt::println!("{=u32} calls", calls);
    b.bench(|| nops!(137));
}

fn panics(b: &mut Bencher) {
    b.bench(|| -> u8 { panic!("the board's handler") });
}
"#;

#[test]
fn slow_a_crate_in_the_style_of_knurlings_template() {
    let scratch = Scratch::new(&[
        ("Cargo.toml", &(package() + MANIFEST)),
        (".cargo/config.toml", CONFIG),
        (
            "memory.x",
            "MEMORY {\n FLASH : ORIGIN = 0x08000000, LENGTH = 64K\n RAM : ORIGIN = 0x20000000, LENGTH = 20K\n}\n",
        ),
        ("src/lib.rs", LIBRARY),
        (
            "src/bin/hello.rs",
            "#![no_std]\n#![no_main]\nuse user as _;\n#[cortex_m_rt::entry]\nfn main() -> ! { loop {} }\n",
        ),
        (
            "tests/integration.rs",
            "#![no_std]\n#![no_main]\nuse user as _;\n#[defmt_test::tests]\nmod tests { #[test] fn holds() {} }\n",
        ),
    ]);
    scratch.init(&[]).exits(0);
    assert_eq!(scratch.read(".cargo/config.toml"), CONFIG);
    assert_eq!(
        scratch
            .read("src/lib.rs")
            .matches("#[cfg(not(barebench))]\nuse")
            .count(),
        2
    );
    let split = "use cortex_m as _;\n#[cfg(not(barebench))]\nuse defmt_rtt as _; // the logger";
    assert!(scratch.read("src/lib.rs").contains(split));
    assert!(
        scratch
            .init(&[])
            .exits(0)
            .stderr
            .contains("nothing changed")
    );
    let rows = scratch.run("").exits(0).rows();
    assert!(
        !rows.is_empty() && rows.iter().all(|row| row["board"] == "cortex-m3"),
        "{rows:?}"
    );

    scratch.write(
        "benches/bare.rs",
        &benchmarks("exceptions, panics", HANDLERS),
    );
    let ran = scratch.run("").exits(1);
    assert_eq!(ran.exact("cortex-m3", "exceptions", "instructions"), 137);
    assert!(
        ran.stderr.contains("] 11 calls") && ran.stderr.contains("the board's handler"),
        "{ran:?}"
    );
    assert!(!ran.stderr.contains("warning: un"), "{}", ran.stderr);

    // Only the crate's own builds need flip-link, which passes its arguments on as this does.
    scratch.write_script("tools/flip-link", "#!/bin/sh\nexec rust-lld \"$@\"\n");
    let path = env::var("PATH").unwrap();
    for arguments in [["test", "--no-run"], ["build", "--bins"]] {
        let mut cargo = tool("cargo", scratch.dir());
        cargo.env("PATH", format!("{path}:{}/tools", scratch.dir().display()));
        Ran::of(cargo.args(arguments)).exits(0);
    }
}
