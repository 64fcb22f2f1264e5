//! The macros, and what their expansions name.
//!
//! Whatever is global to a program (its entry, logger, allocator and linker script) is put in
//! the user's crate by a macro, so that merely linking this one changes nothing.

pub use barebench_runtime as runtime;
pub use defmt;

const DESCRIPTION_BYTES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/board.toml"));
/// This board's description, and a `[build]` table.
pub const DESCRIPTION: [u8; DESCRIPTION_BYTES.len()] = *DESCRIPTION_BYTES.first_chunk().unwrap();

/// Notes that the benchmarks have started.
///
/// # Panics
/// If they are running already.
#[inline]
pub fn claim_the_run() {
    use core::sync::atomic::{AtomicBool, Ordering::SeqCst};
    static IS_CLAIMED: AtomicBool = AtomicBool::new(false);
    // The load and the store need not be one step: a handler that ran the benchmarks between them would never
    // return.
    assert!(
        !IS_CLAIMED.load(SeqCst),
        "`run_benchmarks` was called twice"
    );
    IS_CLAIMED.store(true, SeqCst);
}

/// The function that lists the image's benchmarks: `named`, or with the feature `verify` the known loops.
#[inline(always)]
pub fn chosen(named: fn(&mut runtime::Suite)) -> fn(&mut runtime::Suite) {
    core::cfg_select! {
        feature = "verify" => {
            _ = named;
            crate::verify::list
        }
        _ => { named }
    }
}

/// Makes a `#![no_std]`, `#![no_main]` file an image that runs these benchmarks, in this order.
///
/// Each is the path of a `fn(&mut Bencher)`. One that takes an argument too is followed by its
/// cases, which are anything that can be iterated over and displayed.
///
/// ```standalone_crate
/// #![no_std]
/// #![no_main]
/// use barebench::Bencher;
///
/// barebench_boards::main!(add, fill: [16, 256]);
///
/// fn add(b: &mut Bencher) {
///     b.with_inputs(|| 2u32).bench_values(|n| n + 2);
/// }
///
/// fn fill(b: &mut Bencher, length: usize) {
///     b.with_inputs(|| [0u8; 256]).bench_refs(|buffer| buffer[..length].fill(7));
/// }
/// # #[cfg(any())] fn main() {}
/// ```
///
/// With `main!(start = my_start, add)`, the board calls your `fn my_start() -> !` in place of the
/// benchmarks. That can start a scheduler, and call `run_benchmarks()` from its idle task.
#[macro_export]
macro_rules! main {
    (start = $start:path, $($benchmarks:tt)*) => {
        /// Runs the benchmarks, and ends the boot.
        fn run_benchmarks() -> ! {
            $crate::macros::claim_the_run();
            $crate::__run!(is_alone = false, $($benchmarks)*)
        }

        $crate::__image!({ $start() });
    };
    ($($benchmarks:tt)*) => {
        $crate::__image!({ $crate::__run!(is_alone = true, $($benchmarks)*) });
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __run {
    (is_alone = $is_alone:literal, $($benchmark:path $(: $cases:expr)?),* $(,)?) => {{
        #[allow(unused_variables)]
        let list: fn(&mut $crate::macros::runtime::Suite) = |suite| {
            $($crate::__benchmark!(suite, $benchmark $(, $cases)?);)*
        };
        // SAFETY: this is `main`, or has claimed the one run.
        unsafe { $crate::macros::runtime::Suite::run($crate::macros::chosen(list), $is_alone) }
    }};
}

/// Gives interrupts their handlers, by number. A handler is an `extern "C" fn()`, and runs in a body that is
/// measured `with_interrupts`.
///
/// On a Cortex-M, enable the interrupt in the NVIC. Any other board enables it at its controller, and
/// [`kernel::Interrupts`](crate::kernel::Interrupts) can raise it.
///
/// ```
/// barebench_boards::interrupts!(5 => on_timer);
///
/// extern "C" fn on_timer() {}
/// ```
#[macro_export]
macro_rules! interrupts {
    ($($number:expr => $handler:path),+ $(,)?) => {
        #[cfg(all(target_os = "none", target_arch = "arm", not(target_has_atomic = "64")))]
        const _: () = {
            unsafe extern "C" {
                fn __barebench_fault();
            }
            const COUNT: usize = {
                let mut count = 0;
                $(if $number as usize >= count { count = $number as usize + 1 })+
                assert!(count <= 240, "an interrupt's number is below 240");
                count
            };
            // The fixed symbol name makes a second table in the same image a link error.
            #[unsafe(export_name = "__barebench_interrupts")]
            #[unsafe(link_section = ".vectors.own")]
            static HANDLERS: [unsafe extern "C" fn(); COUNT] = {
                let mut all: [unsafe extern "C" fn(); COUNT] = [__barebench_fault; COUNT];
                $(all[$number as usize] = $handler;)+
                all
            };
        };
        const _: () = {
            struct Named;

            impl $crate::kernel::Handlers for Named {
                const ALL: &[(u32, unsafe extern "C" fn())] = &[$(($number as u32, $handler)),+];
            }

            #[cfg_attr(target_os = "none", unsafe(no_mangle))]
            #[allow(dead_code)]
            fn __barebench_set_up_interrupts() {
                $crate::kernel::set_up_interrupts::<Named>();
            }
        };
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __benchmark {
    ($suite:ident, $benchmark:path) => {
        $suite.bench(::core::stringify!($benchmark), $benchmark)
    };
    ($suite:ident, $benchmark:path, $cases:expr) => {
        $suite.cases(::core::stringify!($benchmark), $cases, $benchmark)
    };
}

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
                $crate::macros::runtime::host::start(__barebench_main)
            }

            #[cfg(any(target_os = "none", target_os = "linux"))]
            #[link(name = "barebench-layout", kind = "static", modifiers = "-bundle")]
            unsafe extern "C" {}

            #[cfg(any(target_os = "none", target_os = "linux"))]
            #[used]
            #[unsafe(link_section = ".barebench.board")]
            static DESCRIPTION: [u8; $crate::macros::DESCRIPTION.len()] =
                $crate::macros::DESCRIPTION;

            #[cfg(not(any(target_os = "none", target_os = "linux")))]
    $crate::__defmt_symbols!(TRACE DEBUG INFO WARN ERROR);

            #[defmt::global_logger]
            struct Logger;

            // SAFETY: `acquire` lets one thread in at a time, and refuses to nest.
            unsafe impl defmt::Logger for Logger {
                fn acquire() {
                    $crate::macros::runtime::logger::acquire()
                }
                unsafe fn flush() {}
                unsafe fn release() {
                    // SAFETY: defmt calls this once after `acquire`.
                    unsafe { $crate::macros::runtime::logger::release() }
                }
                unsafe fn write(bytes: &[u8]) {
                    // SAFETY: defmt calls this between `acquire` and `release`.
                    unsafe { $crate::macros::runtime::logger::write(bytes) }
                }
            }

            $crate::__allocator!();
        };
    };
}

/// What defmt expects of a linker script, for macOS and Windows, which take none. Nothing decodes
/// its frames there, but `cargo test --all-targets` must link.
#[doc(hidden)]
#[macro_export]
macro_rules! __defmt_symbols {
    ($($level:ident)*) => {
        #[unsafe(no_mangle)]
        fn _defmt_timestamp(_: $crate::macros::defmt::Formatter<'_>) {}

        #[unsafe(no_mangle)]
        fn _defmt_panic() -> ! {
            ::core::panic!()
        }

        $(const _: () = {
            #[unsafe(export_name = concat!("__DEFMT_MARKER_", stringify!($level), "_START"))]
            static START: u8 = 0;
            #[unsafe(export_name = concat!("__DEFMT_MARKER_", stringify!($level), "_END"))]
            static END: u8 = 0;
        };)*
    };
}

#[cfg(feature = "heap")]
#[doc(hidden)]
#[macro_export]
macro_rules! __allocator {
    () => {
        #[global_allocator]
        static ALLOCATOR: $crate::macros::runtime::heap::Counting =
            $crate::macros::runtime::heap::Counting;
    };
}

#[cfg(not(feature = "heap"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __allocator {
    () => {};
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
