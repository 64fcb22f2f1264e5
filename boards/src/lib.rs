//! Boot code, consoles and fault handlers that run barebench benchmarks.
//!
//! A benchmark file names its benchmarks in [`main!`], and that is all. The target picks the
//! board; a target with an operating system gets `host`, an ordinary process.
//!
//! On the host this crate does nothing until one of its macros is used, so tools can depend on
//! it for [`DESCRIPTIONS`] alone.
#![no_std]

#[cfg(not(target_os = "none"))]
extern crate std;

#[cfg(all(
    target_os = "none",
    any(target_arch = "arm", target_arch = "aarch64"),
    not(board = "cortex-m4-mps2")
))]
mod arm;
mod boards;
mod console;
mod failure;
#[cfg(feature = "heap")]
mod heap;
#[doc(hidden)]
pub mod hooks;
#[cfg(target_os = "none")]
mod kernel;
mod logger;
#[doc(hidden)]
pub mod macros;
mod options;
mod run;

/// The text of every board's `board.toml`, in the order of their names.
pub const DESCRIPTIONS: &[&str] = include!(concat!(env!("OUT_DIR"), "/descriptions.rs"));
