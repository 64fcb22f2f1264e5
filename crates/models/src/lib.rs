//! Strict software PMUs, written from the hardware facts and not from the drivers.
//!
//! The models need no `std`, so test kernels can run compiled drivers against them too.
//!
//! A test gives a driver a modelled core, has that core do some work, and reads what was counted:
//!
//! ```
//! use barebench::{Generic, Pmu};
//! use barebench_models::conformance::{ModelledCore, Work};
//! use barebench_models::cortex_m::{Core, Design};
//!
//! let core = Core::new(Design {
//!     id: 0x410f_c241, // a Cortex-M4
//!     dwt: Some(0x4000_0000),
//!     has_lock: false,
//!     has_handler: false,
//!     is_even: false,
//!     is_privileged: true,
//! });
//! let mut pmu = Pmu::new(core.driver(), false)?;
//! let mut counters = pmu.counters([Generic::Cycles])?;
//! let (_, [cycles]) = counters.measure(|| core.execute(Work::plain(100)));
//! assert_eq!(cycles.value(), Ok(200));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![no_std]

pub mod arm;
pub mod conformance;
pub mod cortex_m;
pub mod netburst;
pub mod riscv;
pub mod s390x;
pub mod x86;
