//! `measure COMMAND TASK`, where COMMAND is the path of `cargo-barebench`. It prints figures, and
//! exits with status 1 if one misses its goal.

mod compare;
mod gate;
mod scale;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

fn main() -> Result<ExitCode> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [command, task] = arguments.as_slice() else {
        bail!("usage: measure COMMAND compare|gate|scale");
    };
    let lab = Lab {
        command: fs::canonicalize(command).with_context(|| format!("cannot find {command}"))?,
        folder: tempfile::tempdir()?,
    };
    let met = match task.as_str() {
        "compare" => compare::run(&lab)?,
        "gate" => gate::run(&lab)?,
        "scale" => scale::run(&lab)?,
        _ => bail!("there is no task {task}"),
    };
    let load = fs::read_to_string("/proc/loadavg")?;
    println!(
        "load average: {}",
        load.split(' ').next().unwrap_or_default()
    );
    Ok(if met {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// The command under test, and a folder for all that it and the other harnesses write.
struct Lab {
    command: PathBuf,
    folder: tempfile::TempDir,
}

impl Lab {
    /// `cargo barebench` on an image that is already built, with JSON output.
    fn runner(&self, image: &Path) -> Command {
        let mut command = Command::new(&self.command);
        command
            .current_dir(&self.folder)
            .env_remove("CARGO_MANIFEST_DIR");
        command.arg("runner").arg(image).args(["--format", "json"]);
        command
    }
}

/// Builds a bench target of this crate, and gives its executable.
fn build(bench: &str, arguments: &[&str]) -> Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .stderr(Stdio::inherit());
    cargo.args([
        "bench",
        "--no-run",
        "--quiet",
        "--message-format=json-render-diagnostics",
    ]);
    let messages = rows(&stdout(cargo.args(["--bench", bench]).args(arguments))?)?;
    let built = messages
        .iter()
        .rev()
        .find_map(|row| row["executable"].as_str());
    Ok(built.context("cargo built no executable")?.into())
}

fn stdout(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed: {stderr}");
    Ok(String::from_utf8(output.stdout)?)
}

fn rows(json_lines: &str) -> Result<Vec<Value>> {
    Ok(json_lines
        .lines()
        .map(serde_json::from_str)
        .collect::<Result<_, _>>()?)
}

/// The least, the median and the greatest.
fn range(values: impl IntoIterator<Item = f64>) -> [f64; 3] {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    [0, values.len() / 2, values.len() - 1].map(|rank| values[rank])
}

fn goal(text: &str, met: bool) -> bool {
    println!("{}: {text}", if met { "met" } else { "MISSED" });
    met
}
