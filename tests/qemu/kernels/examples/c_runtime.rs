//! Boots a C program where a few lines of assembly cannot. The test links the program in.
#![no_std]
#![no_main]

use core::fmt::Write;

barebench_boards::entry!(c_main);

unsafe extern "C" {
    safe fn c_main();
}

#[unsafe(no_mangle)]
extern "C" fn put_char(letter: u8) {
    _ = barebench_boards::hooks::Console.write_char(letter.into());
}

#[cfg(target_arch = "x86_64")]
#[unsafe(no_mangle)]
extern "C" fn start_stepping() {
    barebench_kernels::stepping::start();
}
