//! Names the kinds of target that the library is built differently for.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(brief, cortex_m, supervisor)");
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
    let is_for_a_kernel = is_supervisor || target == "aarch64-unknown-none-softfloat";
    if (is_small || is_for_a_kernel) && env::var_os("CARGO_FEATURE_BRIEF_SPECS").is_some() {
        println!("cargo::rustc-cfg=brief");
    }
}
