//! Strict software PMUs, written from the hardware facts and not from the drivers.
//!
//! They need no `std`, so test kernels can run compiled drivers against them too.
#![no_std]

pub mod arm;
pub mod conformance;
pub mod cortex_m;
pub mod netburst;
pub mod riscv;
pub mod s390x;
pub mod x86;
