//! What only the compiler knows of a target.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

const PROBE: &str =
    "#![no_std] #[unsafe(no_mangle)] pub fn product(a: f32, b: f32) -> f32 { a * b }";
/// The library routines that multiply `f32`s on a target with no instruction for that.
const ROUTINES: [&str; 2] = ["__mulsf3", "__aeabi_fmul"];

/// Whether `rustc`, which has been given its target and flags, multiplies `f32`s in software.
///
/// A target's name does not tell: `thumbv7em-none-eabi` uses the FPU once `target-cpu` has one.
/// The compiler's intermediate files have fixed names, so no other build may share `scratch`.
pub fn floats_in_software(rustc: &mut Command, scratch: &Path) -> io::Result<bool> {
    rustc.args(["-", "--crate-type=lib", "--emit=asm=-", "--cap-lints=allow"]);
    rustc.arg("--out-dir").arg(scratch).stdin(Stdio::piped());
    let mut rustc = rustc
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    if let Some(mut source) = rustc.stdin.take() {
        // If the compiler has ended already, its own complaint says more.
        let _ = source.write_all(PROBE.as_bytes());
    }
    let output = rustc.wait_with_output()?;
    if !output.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&output.stderr)));
    }
    let assembly = String::from_utf8_lossy(&output.stdout);
    Ok(ROUTINES.iter().any(|name| assembly.contains(name)))
}
