//! Hardware floating point and vectors for a PC's image, on stable Rust.
//!
//! `x86_64-unknown-none` does floating point in software, and no flag can change a target's calling
//! convention. So cargo asks for that target, and the compiler is given Linux's, of which the image
//! uses `core` and `alloc` alone. `target_os` is then both `none` and `linux`, to cargo too.

use barebench_board::Board;
use std::ffi::OsString;

/// The flag in a board's `rustflags` that asks for vectors. It also makes cargo keep these builds
/// apart.
const MARK: &str = "--cfg=barebench_vectors";
pub(super) const TARGET: &str = "x86_64-unknown-linux-gnu";

const FREESTANDING: [&str; 5] = [
    "-Cpanic=abort",
    "-Cno-redzone=yes",
    "-Cforce-unwind-tables=no",
    "-Aexplicit_builtin_cfgs_in_flags",
    "--cfg=target_os=\"none\"",
];
/// The system's libraries, which the crate `libc` asks for whether or not anything calls them.
pub(super) const LIBRARIES: [&str; 6] = ["-lc", "-ldl", "-lm", "-lpthread", "-lrt", "-lutil"];

pub(super) fn are_on(board: &Board) -> bool {
    board.rustflags.0.iter().any(|flag| flag == MARK)
}

/// Changes the target of a compiler's command line, if that asks for vectors.
pub(super) fn retarget(words: &mut Vec<OsString>) {
    let place = words.iter().position(|word| word == "--target");
    let is_asked = words.iter().any(|word| word == MARK);
    let Some(target) = place
        .and_then(|place| words.get_mut(place + 1))
        .filter(|_| is_asked)
    else {
        return;
    };
    *target = TARGET.into();
    words.extend(FREESTANDING.map(OsString::from));
}
