//! The macros, and what their expansions name.
//!
//! Whatever is global to a program (its entry, logger, allocator and linker script) is put in
//! the user's crate by a macro, so that merely linking this one changes nothing.

#[cfg(not(target_os = "none"))]
pub(crate) use crate::boards::selected as system;
#[cfg(target_os = "none")]
pub(crate) use crate::kernel as system;

#[cfg(not(target_os = "none"))]
pub use crate::boards::selected::start;
#[cfg(feature = "heap")]
pub use crate::heap::Counting;
pub use crate::logger::{acquire, release, write};
pub use defmt;

/// This board's `board.toml`.
pub const DESCRIPTION: [u8; include_bytes!(env!("BOARD_TOML")).len()] =
    *include_bytes!(env!("BOARD_TOML"));

/// Makes the crate an image that runs `$body`, which must not return.
#[doc(hidden)]
#[macro_export]
macro_rules! __image {
    ($body:block) => {
        // Items are not hygienic, so the body stays outside the block that defines the others.
        #[cfg_attr(target_os = "none", unsafe(no_mangle))]
        fn __barebench_main() -> ! {
            $body
        }

        const _: () = {
            use $crate::macros::defmt;

            #[cfg(not(target_os = "none"))]
            #[unsafe(no_mangle)]
            extern "C" fn main(_: i32, _: *const *const u8) -> i32 {
                $crate::macros::start(__barebench_main)
            }

            #[cfg(any(target_os = "none", target_os = "linux"))]
            #[link(name = "barebench-layout", kind = "static", modifiers = "-bundle")]
            unsafe extern "C" {}

            #[cfg(any(target_os = "none", target_os = "linux"))]
            #[used]
            #[unsafe(link_section = ".barebench.board")]
            static DESCRIPTION: [u8; $crate::macros::DESCRIPTION.len()] =
                $crate::macros::DESCRIPTION;

            #[defmt::global_logger]
            struct Logger;

            // SAFETY: `acquire` lets one thread in at a time, and refuses to nest.
            unsafe impl defmt::Logger for Logger {
                fn acquire() {
                    $crate::macros::acquire()
                }
                unsafe fn flush() {}
                unsafe fn release() {
                    // SAFETY: defmt calls this once after `acquire`.
                    unsafe { $crate::macros::release() }
                }
                unsafe fn write(bytes: &[u8]) {
                    // SAFETY: defmt calls this between `acquire` and `release`.
                    unsafe { $crate::macros::write(bytes) }
                }
            }

            $crate::__allocator!();
        };
    };
}

#[cfg(feature = "heap")]
#[doc(hidden)]
#[macro_export]
macro_rules! __allocator {
    () => {
        #[global_allocator]
        static ALLOCATOR: $crate::macros::Counting = $crate::macros::Counting;
    };
}

#[cfg(not(feature = "heap"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __allocator {
    () => {};
}
