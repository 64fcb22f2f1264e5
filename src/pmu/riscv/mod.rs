//! The hardware performance monitor of RISC-V, 32- and 64-bit, in machine mode.
//!
//! Nothing tells code which mode it runs in, so in any other the first register access faults.

mod driver;
mod registers;
mod survey;

pub use driver::Driver;
#[doc(hidden)]
pub use registers::{Csr, Registers, Stamps};

core::cfg_select! {
    all(target_os = "none", any(target_arch = "riscv32", target_arch = "riscv64")) => {
        pub(crate) mod cpu;
        mod hardware;
        pub use hardware::Hardware;
    }
    _ => {}
}

reasons! {
    RISCV_NO_COUNTERS = 0x400, Unsupported,
        "this hart traps on mcycle or minstret: bring a `Timer` of your own";
    RISCV_UNCONFIRMED_ZERO = 0x401, Approximate,
        "nothing was counted, and a hart does not say which events it has: check the number \
         in the core's manual";
}
