//! The archive for a machine with no Rust, and the recipe for CI that uses it.

use crate::support::{Ran, Scratch, barebench, root, tool};
use std::os::unix::fs::symlink;

#[test]
fn the_archive_holds_a_cmake_project_to_its_budget_with_no_rust_and_no_qemu() {
    let scratch = Scratch::new(&[]);
    for name in [
        "cmake/CMakeLists.txt",
        "cmake/main.c",
        "cmake/stm32f411.ld",
        "cmake/ci.sh",
        "c/startup.c",
    ] {
        scratch.write(
            name,
            &std::fs::read_to_string(root().join("examples").join(name)).unwrap(),
        );
    }
    // The build for tests has debug information, which takes long to pack.
    Ran::of(
        tool("strip", scratch.dir())
            .arg(barebench(scratch.dir()).get_program())
            .args(["-o", "program"]),
    )
    .exits(0);
    Ran::of(
        tool("bash", scratch.dir())
            .arg(root().join("scripts/dist"))
            .args(["program", "barebench-0.tar.gz"]),
    )
    .exits(0);

    // Make cannot be run from a folder whose name has a space, as that of the project has.
    let bin = tempfile::tempdir().unwrap();
    for program in std::fs::read_dir("/usr/bin").unwrap().map(Result::unwrap) {
        if !["cargo", "rust", "qemu"]
            .iter()
            .any(|start| program.file_name().to_string_lossy().starts_with(start))
        {
            symlink(program.path(), bin.path().join(program.file_name())).unwrap();
        }
    }
    let job = || {
        Ran::of(
            tool("/bin/sh", scratch.dir())
                .env_clear()
                .env("PATH", bin.path())
                .args(["cmake/ci.sh", "barebench-0.tar.gz"]),
        )
    };
    let passed = job().exits(0).stdout;
    assert!(
        ["fir/16", "fir/64", "fir/256", "control"]
            .iter()
            .all(|row| passed.contains(row)),
        "{passed}"
    );

    scratch.write(
        "cmake/main.c",
        &scratch.read("cmake/main.c").replace(
            "float sum = 0;",
            "volatile float sum = 0, room[64]; room[0] = room[1];",
        ),
    );
    assert!(job().exits(8).stdout.contains("over its limit of 128"));
    let help = Ran::of(tool("cmake/build/barebench/bin/barebench", scratch.dir()).arg("--help"));
    assert!(
        help.stdout.contains("Usage: barebench <COMMAND>"),
        "{help:?}"
    );
}
