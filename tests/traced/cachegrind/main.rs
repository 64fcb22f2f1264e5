//! Runs the shared routine in a Linux process, for Cachegrind.

#[path = "../src/mixed.rs"]
mod mixed;

fn main() {
    mixed::mixed_accesses();
}
