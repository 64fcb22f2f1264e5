//! The firmware's defmt logger. Only `main` logs, so it needs no lock.

use crate::machine::Uart;

#[defmt::global_logger]
struct Logger;

static mut ENCODER: defmt::Encoder = defmt::Encoder::new();

fn with_encoder(action: impl FnOnce(&mut defmt::Encoder)) {
    let encoder = &raw mut ENCODER;
    // SAFETY: no handler logs, and no action calls this again.
    action(unsafe { &mut *encoder });
}

// SAFETY: no handler logs, so frames never overlap.
unsafe impl defmt::Logger for Logger {
    fn acquire() {
        with_encoder(|encoder| encoder.start_frame(Uart::send));
    }

    unsafe fn write(bytes: &[u8]) {
        with_encoder(|encoder| encoder.write(bytes, Uart::send));
    }

    unsafe fn release() {
        with_encoder(|encoder| encoder.end_frame(Uart::send));
    }

    unsafe fn flush() {}
}
