//! Runs the shared routine in a Linux process, for Cachegrind.

mod mixed;

fn main() {
    mixed::mixed_accesses();
}
