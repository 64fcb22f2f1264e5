//! Names the kinds of core for which stable Rust has no `cfg`.

fn main() {
    let cfg = |name| std::env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    let is_bare = cfg("OS").split(',').any(|os| os == "none");
    // Of the 32-bit Arm cores that have start-up code here, only an A profile has wide atomics.
    let cortex_m = is_bare && cfg("ARCH") == "arm" && !cfg("HAS_ATOMIC").contains("64");
    let riscv = is_bare && cfg("ARCH").starts_with("riscv");
    let microcontroller = cortex_m || (riscv && cfg("POINTER_WIDTH") == "32");
    let target = std::env::var("TARGET").unwrap_or_default();
    let supervisor =
        riscv && !microcontroller && std::env::var_os("CARGO_FEATURE_SUPERVISOR").is_some();
    for (name, holds) in [
        ("cortex_m", cortex_m),
        ("riscv", riscv),
        ("supervisor", supervisor),
        ("microcontroller", microcontroller),
        ("riscv_fpu", riscv && target.contains("gc-")),
    ] {
        println!("cargo::rustc-check-cfg=cfg({name})");
        if holds {
            println!("cargo::rustc-cfg={name}");
        }
    }
    println!("cargo::rustc-check-cfg=cfg(barebench_vectors)");
    println!("cargo::rerun-if-changed=build.rs");
}
