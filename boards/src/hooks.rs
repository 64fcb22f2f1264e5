//! For the project's own test kernels, which start from [`entry!`](crate::entry). Not stable.

use crate::boards::{Board, Selected};

#[allow(unused_imports, unreachable_pub, reason = "some boards have none")]
pub use crate::boards::selected::hooks::*;
pub use crate::options::options;

/// The board's console, as text.
#[derive(Clone, Copy, Debug)]
pub struct Console;

impl core::fmt::Write for Console {
    fn write_str(&mut self, text: &str) -> core::fmt::Result {
        Selected::write(text.as_bytes());
        Ok(())
    }
}

/// Prints `exit STATUS` as the last line and powers off. Few machines can pass a status on, and
/// a kernel that dies early must not look like one that passed.
pub fn exit(status: u8) -> ! {
    crate::println!("exit {status}");
    Selected::power_off(status)
}

/// Prints a line of plain text on the console.
#[doc(hidden)]
#[macro_export]
macro_rules! println {
    ($($format:tt)*) => {{
        let _ = ::core::fmt::Write::write_fmt(
            &mut $crate::hooks::Console,
            ::core::format_args!("{}\n", ::core::format_args!($($format)*)),
        );
    }};
}

/// Runs a `fn()` on the booted machine in place of the harness, then `exit(0)`.
#[doc(hidden)]
#[macro_export]
macro_rules! entry {
    ($main:path) => {
        $crate::__image!({
            $main();
            $crate::hooks::exit(0)
        });
    };
}
