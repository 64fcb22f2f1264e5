//! The time and memory of `cargo barebench profile`, on a short body and on one of over 100 million
//! instructions. The time is that of the whole command, with the image already built.

use serde_json::Value;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

const MOST_SECONDS: f64 = 15.0;
const MOST_MIB: u64 = 200;

struct Figures {
    instructions: u64,
    seconds: f64,
    command_mib: u64,
    qemu_mib: u64,
}

/// The peak resident size so far of a process whose name starts like this, from Linux.
fn peak_mib(process: &str, name: &str) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let field = |key| {
        status
            .lines()
            .find_map(|line| Some(line.strip_prefix(key)?.trim()))
    };
    field("Name:").filter(|found| found.starts_with(name))?;
    Some(
        field("VmHWM:")?
            .strip_suffix(" kB")?
            .parse::<u64>()
            .ok()?
            .div_ceil(1024),
    )
}

fn profile(board: &str, benchmark: &str) -> Figures {
    let output = tempfile::NamedTempFile::new().unwrap();
    let start = Instant::now();
    let mut command = Command::new(env!("CARGO_BIN_EXE_barebench-under-test"))
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels"))
        .args([
            "profile",
            "--quiet",
            "--format=json",
            "--bench=traced",
            "--timeout=600",
        ])
        .args(["--board", board, "--exact", benchmark])
        .stdout(output.reopen().unwrap())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let id = command.id().to_string();
    let (mut command_mib, mut qemu_mib) = (0, 0);
    while command.try_wait().unwrap().is_none() {
        command_mib = peak_mib(&id, "").map_or(command_mib, |now| now.max(command_mib));
        let children =
            fs::read_to_string(format!("/proc/{id}/task/{id}/children")).unwrap_or_default();
        qemu_mib = children
            .split(' ')
            .filter_map(|child| peak_mib(child, "qemu"))
            .fold(qemu_mib, u64::max);
        thread::sleep(Duration::from_millis(2));
    }
    let seconds = start.elapsed().as_secs_f64();
    let ended = command.wait_with_output().unwrap();
    assert!(
        ended.status.success(),
        "{}",
        String::from_utf8_lossy(&ended.stderr)
    );
    let rows = fs::read_to_string(output).unwrap();
    let own = |row| {
        serde_json::from_str::<Value>(row).unwrap()["instructions"]
            .as_u64()
            .unwrap()
    };
    Figures {
        instructions: rows.lines().map(own).sum(),
        seconds,
        command_mib,
        qemu_mib,
    }
}

fn main() -> ExitCode {
    let mut within_limits = true;
    println!("board         instructions  seconds  command MiB  QEMU MiB");
    for board in ["armv7-virt", "aarch64-virt", "x86_64-pc", "s390x-ccw"] {
        // This one builds the image.
        profile(board, "profile_nested");
        let [short, long] =
            ["profile_recursive", "long"].map(|benchmark| profile(board, benchmark));
        for Figures {
            instructions,
            seconds,
            command_mib,
            qemu_mib,
        } in [&short, &long]
        {
            println!(
                "{board:12}  {instructions:12}  {seconds:7.1}  {command_mib:11}  {qemu_mib:8}"
            );
        }
        assert!(long.instructions >= 100_000_000, "the body is too short");
        assert!(long.qemu_mib > 0, "/proc does not show the memory of QEMU");
        within_limits &= long.seconds < MOST_SECONDS && long.command_mib + long.qemu_mib < MOST_MIB;
    }
    if !within_limits {
        eprintln!("error: the limits are {MOST_SECONDS} s and {MOST_MIB} MiB");
    }
    ExitCode::from(u8::from(!within_limits))
}
