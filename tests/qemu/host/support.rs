//! Running the command, and building and booting test kernels.

use barebench_board::{Board, Description};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{LazyLock, Mutex};
use std::{env, fs};

const COMMAND: &str = env!("CARGO_BIN_EXE_barebench-under-test");
/// The boards whose kernels every general test covers.
pub(crate) const KERNELS: [&str; 7] = [
    "armv7-virt",
    "aarch64-virt",
    "x86_64-pc",
    "s390x-ccw",
    "riscv64-virt",
    "riscv32-virt",
    "cortex-m4",
];

/// The microcontrollers that are not in `KERNELS`. Each has its own core, or its own kind of memory.
pub(crate) const MICROCONTROLLERS: [&str; 7] = [
    "cortex-m0",
    "cortex-m0plus",
    "cortex-m3",
    "stm32f100",
    "cortex-m7",
    "cortex-m33",
    "riscv32imc-virt",
];

pub(crate) fn board(name: &str) -> Board {
    Description::built_in(name).unwrap().board
}

pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .unwrap()
}

/// The workspace's own target folder, which every guest shares so that it is built once.
pub(crate) fn target_dir() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap()
}

/// `program` in `dir`, with the command under test on the path as `cargo-barebench`.
pub(crate) fn tool(program: &str, dir: &Path) -> Command {
    static PATH: LazyLock<std::ffi::OsString> = LazyLock::new(|| {
        let bin = Path::new(COMMAND).with_file_name("path-of-tests");
        fs::create_dir_all(&bin).unwrap();
        // The link is there already on every run but the first.
        let _ = std::os::unix::fs::symlink(COMMAND, bin.join("cargo-barebench"));
        let path = env::var_os("PATH").unwrap();
        env::join_paths([bin].into_iter().chain(env::split_paths(&path))).unwrap()
    });
    let mut command = Command::new(program);
    command.current_dir(dir).stdin(Stdio::null());
    command
        .env("PATH", &*PATH)
        .env("CARGO_TARGET_DIR", target_dir())
        .env("XDG_CACHE_HOME", target_dir().join("tmp/cache"));
    command
        .env_remove("CARGO_MANIFEST_DIR")
        .env_remove("COLUMNS");
    command
}

/// `cargo barebench` in `dir`.
pub(crate) fn barebench(dir: &Path) -> Command {
    tool(COMMAND, dir)
}

pub(crate) fn kernels_dir() -> PathBuf {
    root().join("tests/qemu/kernels")
}

/// `run --format json` on one bench target of the kernels crate.
pub(crate) fn run_bench(bench: &str, boards: &[&str], arguments: &[&str]) -> Ran {
    let mut command = barebench(&kernels_dir());
    command.args(["run", "--quiet", "--format", "json", "--bench", bench]);
    Ran::of(command.args(["--board", &boards.join(",")]).args(arguments))
}

/// A finished process.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command
            .output()
            .unwrap_or_else(|error| panic!("{command:?}: {error}"));
        Self {
            status: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    #[track_caller]
    pub(crate) fn exits(self, status: i32) -> Self {
        assert_eq!(
            self.status,
            Some(status),
            "{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in {}", self.stderr);
        self
    }

    /// Stdout as JSON lines.
    #[track_caller]
    pub(crate) fn rows(&self) -> Vec<Value> {
        self.stdout
            .lines()
            .map(|line| serde_json::from_str(line).expect(line))
            .collect()
    }

    /// The line of one event. A failed benchmark's only line matches every event.
    #[track_caller]
    pub(crate) fn row(&self, board: &str, benchmark: &str, event: &str) -> Value {
        let found = self.rows().into_iter().find(|row| {
            (row["board"] == board && row["benchmark"] == benchmark)
                && (row["event"] == event || row["status"] == "failed")
        });
        found.unwrap_or_else(|| {
            panic!(
                "no {event} for {benchmark} on {board}\n{}\n{}",
                self.stdout, self.stderr
            )
        })
    }

    /// A count that was measured, and was the same in every sample.
    #[track_caller]
    pub(crate) fn exact(&self, board: &str, benchmark: &str, event: &str) -> u64 {
        let row = self.row(board, benchmark, event);
        assert!(
            row["status"] == "measured" && row["min"] == row["max"],
            "{row}"
        );
        row["min"].as_u64().unwrap_or_else(|| panic!("{row}"))
    }
}

/// Runs a command that ends only when its `--timeout` is over. `run` is given the seconds.
///
/// A slow machine may use the time up before the part under test. So the command runs again, with
/// more time, unless `got_far_enough` accepts the output.
pub(crate) fn until_timeout(
    least_seconds: u32,
    run: impl Fn(u32) -> Ran,
    got_far_enough: impl Fn(&Ran) -> bool,
) -> Ran {
    for seconds in [least_seconds, 4 * least_seconds] {
        let ran = run(seconds);
        if got_far_enough(&ran) {
            return ran;
        }
    }
    run(16 * least_seconds)
}

/// Builds a target of the kernels crate, such as `["--example", "stepping", "-F", "x86"]`, with
/// the bench profile. Gives a copy, because cargo reuses the name for other builds.
pub(crate) fn build_kernel(board: &str, arguments: &[&str]) -> tempfile::TempPath {
    let board = self::board(board);
    let feature = board
        .feature
        .map(|feature| format!("--features=barebench-boards/{feature}"));
    let arguments: Vec<_> = feature
        .as_deref()
        .into_iter()
        .chain(arguments.iter().copied())
        .collect();
    build_with("build", &board.targets[0], &arguments)
}

/// Like `build_kernel`, with any of cargo's building commands. Gives the last file that it made.
pub(crate) fn build_with(command: &str, target: &str, arguments: &[&str]) -> tempfile::TempPath {
    static BUILDING: Mutex<()> = Mutex::new(());
    let _building = BUILDING.lock();
    let mut cargo = tool("cargo", &kernels_dir());
    cargo.args([
        command,
        "--quiet",
        "--message-format=json-render-diagnostics",
    ]);
    cargo.args(["--profile=bench", "--target", target]);
    // As `run` does, so that both use one build of the libraries. `run` builds no binary.
    if !arguments.contains(&"--bin") {
        cargo
            .arg("--target-dir")
            .arg(target_dir().join("barebench/build"));
        cargo
            .env("RUSTC_WRAPPER", COMMAND)
            .env("BAREBENCH_WRAPS", "");
    }
    for setting in [
        "debug=2",
        "strip=false",
        "split-debuginfo='off'",
        "build-override.debug=false",
    ] {
        cargo.arg(format!("--config=profile.bench.{setting}"));
    }
    let rows = Ran::of(cargo.args(arguments)).exits(0).rows();
    let built = rows
        .iter()
        .rev()
        .find_map(|row| row["filenames"][0].as_str())
        .unwrap();
    let copy = tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    fs::copy(built, &copy).unwrap();
    copy.into_temp_path()
}

/// QEMU for a board, with its console on stdout, no network and a time limit.
pub(crate) fn qemu(board: &str, cpu: Option<&str>, kernel: &Path) -> Command {
    let qemu = cargo_barebench::qemu_command_line(&self::board(board), cpu).unwrap();
    let mut command = tool("timeout", root());
    command.args(["--signal=KILL", "300"]).args(qemu);
    command.arg("-kernel").arg(kernel);
    command
}

/// Boots a kernel made with `entry!`, checks that it says it succeeded, and gives its console.
#[track_caller]
pub(crate) fn boot(board: &str, cpu: Option<&str>, kernel: &Path, arguments: &[&str]) -> String {
    let ran = Ran::of(qemu(board, cpu, kernel).args(arguments));
    assert_eq!(
        ran.stdout.lines().last(),
        Some("exit 0"),
        "{}\n{}",
        ran.stdout,
        ran.stderr
    );
    ran.stdout
}

/// The start of a manifest. Each call gives a new version, or cargo would take one test's build
/// for another's.
pub(crate) fn package() -> String {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let patch = NEXT.fetch_add(1, Ordering::Relaxed);
    format!("[package]\nname = \"user\"\nversion = \"0.1.{patch}\"\nedition = \"2021\"\n")
}

/// A benchmark file with this list for `main!` and these items. The items may use `nops!`.
pub(crate) fn benchmarks(list: &str, items: &str) -> String {
    let kernels = include_str!("../kernels/src/lib.rs");
    let nops = &kernels[kernels.find("macro_rules! nops").unwrap()..];
    format!(
        "#![no_std]\n#![no_main]\n#![allow(unused)]\nuse barebench::Bencher;\n{nops}\n\
         barebench_boards::main!({list});\n{items}\n"
    )
}

/// A user's files in a folder outside the checkout, whose path has a space in it.
pub(crate) struct Scratch(tempfile::TempDir);

impl Scratch {
    /// The workspace's lock file comes too, so that its builds of the dependencies serve.
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        let scratch = Self(
            tempfile::Builder::new()
                .prefix("a user ")
                .tempdir()
                .unwrap(),
        );
        fs::copy(root().join("Cargo.lock"), scratch.dir().join("Cargo.lock")).unwrap();
        for (name, text) in files {
            scratch.write(name, text);
        }
        scratch
    }

    /// A crate that `init` has set up, with this benchmark file.
    pub(crate) fn with_benchmarks(benchmarks: &str) -> Self {
        Self::with_manifest(&package(), benchmarks)
    }

    /// Like `with_benchmarks`, with these lines under `[dependencies]`.
    pub(crate) fn with_dependencies(lines: &str, benchmarks: &str) -> Self {
        Self::with_manifest(
            &format!("{}[dependencies]\n{lines}\n", package()),
            benchmarks,
        )
    }

    fn with_manifest(manifest: &str, benchmarks: &str) -> Self {
        let scratch = Self::new(&[
            ("Cargo.toml", manifest),
            ("src/lib.rs", "#![no_std]\n"),
            ("benches/bare.rs", benchmarks),
        ]);
        scratch.init(&[]).exits(0);
        scratch
    }

    pub(crate) fn init(&self, arguments: &[&str]) -> Ran {
        let mut command = barebench(self.dir());
        Ran::of(command.args(["init", "--path"]).arg(root()).args(arguments))
    }

    /// `run --format json`. `arguments` are separated by spaces.
    pub(crate) fn run(&self, arguments: &str) -> Ran {
        let mut command = barebench(self.dir());
        command
            .args(["run", "--quiet"])
            .args((!arguments.contains("--format")).then_some("--format=json"));
        Ran::of(command.args(arguments.split_whitespace()))
    }

    /// `arguments` are separated by spaces.
    pub(crate) fn cargo(&self, arguments: &str) -> Ran {
        Ran::of(tool("cargo", self.dir()).args(arguments.split(' ')))
    }

    pub(crate) fn dir(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        let path = self.dir().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub(crate) fn write_script(&self, name: &str, text: &str) {
        self.write(name, text);
        let executable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
        fs::set_permissions(self.dir().join(name), executable).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.dir().join(name)).expect(name)
    }
}
