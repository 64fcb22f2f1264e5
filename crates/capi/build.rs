//! Names the kinds of target that the library is built differently for.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(brief, cortex_m, own_stack, supervisor)");
    let target = env::var("TARGET").unwrap_or_default();
    let is_cortex_m = target.starts_with("thumb") && target.contains("-none-");
    if is_cortex_m {
        println!("cargo::rustc-cfg=cortex_m");
    }
    let is_bare_riscv = target.starts_with("riscv") && target.contains("-none-");
    let is_supervisor = is_bare_riscv && env::var_os("CARGO_FEATURE_SUPERVISOR").is_some();
    if is_supervisor {
        println!("cargo::rustc-cfg=supervisor");
    }
    let is_small = is_cortex_m || (target.starts_with("riscv32") && target.contains("-none-"));
    if is_small && env::var_os("CARGO_FEATURE_BRIEF_SPECS").is_some() {
        println!("cargo::rustc-cfg=brief");
    }
    // Code that is not optimised takes many times the stack, which the library's own would not hold.
    let is_optimised = env::var("OPT_LEVEL").is_ok_and(|level| level != "0");
    let is_bare = env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "none");
    let architecture = env::var("CARGO_CFG_TARGET_ARCH").unwrap_or_default();
    let can_switch =
        ["aarch64", "arm", "riscv64", "s390x", "x86_64"].contains(&architecture.as_str());
    let can_lock = env::var("CARGO_CFG_TARGET_HAS_ATOMIC").is_ok_and(|sizes| sizes.contains('8'));
    if is_optimised && is_bare && can_switch && can_lock && !is_small {
        println!("cargo::rustc-cfg=own_stack");
    }
}
