//! What a board provides, and the one switch between the boards' folders.

#[cfg_attr(board = "aarch64-raspi3b", path = "../aarch64-raspi3b/mod.rs")]
#[cfg_attr(board = "aarch64-virt", path = "../aarch64-virt/mod.rs")]
#[cfg_attr(board = "armv7-raspi2b", path = "../armv7-raspi2b/mod.rs")]
#[cfg_attr(board = "armv7-virt", path = "../armv7-virt/mod.rs")]
#[cfg_attr(board = "cortex-m4-mps2", path = "../cortex-m4-mps2/mod.rs")]
#[cfg_attr(board = "host", path = "../host/mod.rs")]
#[cfg_attr(board = "riscv32-virt", path = "../riscv64-virt/mod.rs")]
#[cfg_attr(board = "riscv64-virt", path = "../riscv64-virt/mod.rs")]
#[cfg_attr(board = "s390x-ccw", path = "../s390x-ccw/mod.rs")]
#[cfg_attr(board = "x86_64-pc", path = "../x86_64-pc/mod.rs")]
pub(crate) mod selected;

pub(crate) use selected::Selected;

/// What the shared code asks of a board. A kernel's boot code ends in `kernel::start`, and its
/// exception handlers in `failure::fault`.
pub(crate) trait Board {
    /// Sends bytes to the console, unchanged.
    fn write(bytes: &[u8]);

    /// The function that puts text on the screen, if there is one.
    fn screen() -> Option<fn(&str)> {
        None
    }

    /// Stops the machine once the console has drained. Only a process can pass `status` on.
    fn power_off(status: u8) -> !;

    /// Leaves nothing of the benchmark in the caches.
    fn evict_caches();

    /// Sets up what the PMU needs of the board to sample.
    fn prepare_sampling() {}

    /// Tells threads apart. Never 0.
    fn thread() -> usize {
        1
    }
}
