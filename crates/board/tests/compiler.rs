//! What the compiler is asked about a target.

use std::fs;
use std::process::Command;

#[test]
fn asking_writes_nothing_where_other_builds_run() {
    let shared = tempfile::tempdir().unwrap();
    let scratch = tempfile::tempdir().unwrap();
    for (target, in_software) in [
        ("thumbv7m-none-eabi", true),
        ("thumbv7em-none-eabihf", false),
    ] {
        let mut rustc = Command::new("rustc");
        // This keeps the files that two builds would take from each other.
        rustc.args(["--target", target, "-Csave-temps"]);
        let answer =
            barebench_board::floats_in_software(rustc.current_dir(&shared), scratch.path());
        assert_eq!(answer.unwrap(), in_software);
        assert_eq!(fs::read_dir(&shared).unwrap().count(), 0);
    }
}
