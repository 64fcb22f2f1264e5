//! What both firmwares have. They are weighed, never run.
#![no_std]

/// Some work that the compiler must keep.
#[inline(never)]
pub fn work() {
    report(0);
}

/// Hands a number to the outside world.
#[inline(never)]
pub fn report(value: u64) {
    // SAFETY: a device register stands there.
    unsafe { (0x0900_0000 as *mut u64).write_volatile(value) }
}

/// Stops for good.
pub fn halt() -> ! {
    loop {
        core::hint::spin_loop();
    }
}

#[cfg(target_os = "none")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    halt()
}
