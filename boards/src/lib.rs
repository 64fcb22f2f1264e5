//! The boards that run barebench benchmarks, and the macro that makes an image for one.
//!
//! A benchmark file names its benchmarks in [`main!`], and that is all. The target picks the
//! board; a target with an operating system gets `host`, an ordinary process. A board of your own
//! is a TOML file, and if it needs code, an implementation of [`Board`].
//!
//! ```standalone_crate
//! #![no_std]
//! #![no_main]
//! use barebench::Bencher;
//!
//! barebench_boards::main!(square);
//!
//! fn square(b: &mut Bencher) {
//!     b.with_inputs(|| 7u32).bench_values(|n| n * n);
//! }
//! # #[cfg(any())] fn main() {}
//! ```
//!
//! Save it as `benches/bare.rs`, and run it with `cargo barebench run --board cortex-m4`.
//!
//! On the host this crate does nothing until one of its macros is used.
#![no_std]

// `code` is the key of that name in the board's description.
#[cfg(code = "ArmVirt")]
mod arm_virt;
#[cfg(code = "Ccw")]
mod ccw;
#[cfg(any(test, all(feature = "probe", target_os = "none")))]
mod chip_start;
#[cfg(all(code = "ArmVirt", feature = "sampling"))]
mod gic;
pub mod kernel;
#[doc(hidden)]
pub mod macros;
#[cfg(code = "Pc")]
mod pc;
#[cfg(any(code = "ArmVirt", code = "RaspberryPi"))]
mod pl011;
#[cfg(all(feature = "probe", target_os = "none"))]
mod probe;
#[cfg(code = "RaspberryPi")]
mod raspberry_pi;
#[cfg(code = "RiscvVirt")]
mod riscv_virt;
#[cfg(code = "Semihosted")]
mod semihosted;
#[cfg(feature = "verify")]
mod verify;

#[doc(hidden)]
pub use barebench_runtime::hooks;
#[doc(inline)]
pub use barebench_runtime::{Board, board};

/// The bytes of RAM that the board gives an image, so that a benchmark can size its inputs.
///
/// On the host it is `usize::MAX`.
pub const RAM_BYTES: usize = include!(concat!(env!("OUT_DIR"), "/ram_bytes.rs"));
