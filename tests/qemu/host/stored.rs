//! Every release must read the captures that users have stored. Never record these files again:
//! a later format gets files of its own.

use crate::support::{Ran, barebench, kernels_dir, root};

/// One boot of the kernel `failures` on `armv7-virt`, and the defmt table of its image.
#[test]
fn a_stream_of_format_1_is_read_whole() {
    let fixture = |name| root().join("tests/qemu/fixtures").join(name);
    let mut command = barebench(&kernels_dir());
    command.args(["capture", "--format=json", "--board=old", "--elf"]);
    let ran = Ran::of(command.args(["format-1.elf", "format-1.bin"].map(fixture))).exits(1);

    let read = |event| ran.row("old", "fine_before", event);
    assert_eq!(ran.exact("old", "fine_before", "instructions"), 11);
    assert_eq!(read("instructions")["emulated"], true);
    assert_eq!(read("cycles")["status"], "simulated");
    assert_eq!(read("L1D_CACHE_REFILL")["status"], "unsupported");
    assert_eq!(ran.exact("old", "fine_before", "heap-bytes"), 0);
    assert_eq!(
        ran.row("old", "bad_panic", "")["reason"],
        "panicked at tests/qemu/kernels/benches/failures.rs:54: \
         index out of bounds: the len is 3 but the index is 7"
    );
    assert!(ran.stderr.contains("a log line with 16777217 in it"));
    assert!(!ran.stderr.contains("lost"), "{}", ran.stderr);
}
