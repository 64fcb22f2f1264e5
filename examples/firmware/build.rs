//! Applies the firmware's own linker script, and defmt's.

fn main() {
    println!(
        "cargo::rustc-link-arg=-T{}/firmware.ld",
        env!("CARGO_MANIFEST_DIR")
    );
    println!("cargo::rustc-link-arg=-Tdefmt.x");
    println!("cargo::rerun-if-changed=firmware.ld");
}
