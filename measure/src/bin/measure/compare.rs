//! The cycles of a multiply, by three harnesses. The right answer is 3.

use crate::{Lab, build, goal, range, rows, stdout};
use anyhow::{Context, Result};
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

const RUNS: usize = 9;
/// One run of criterion takes as long as a thousand runs of the other harnesses.
const CRITERION_RUNS: usize = 3;

/// A harness's answer, and the seconds that it took.
type Answer = (f64, f64);

pub(crate) fn run(lab: &Lab) -> Result<bool> {
    // The runner merges its results with those beside the image, which other tasks have filled.
    let ours = lab.folder.path().join("with_barebench");
    fs::copy(build("with_barebench", &[])?, &ours)?;
    let theirs = [build("with_divan", &[])?, build("with_criterion", &[])?];
    let mut answers = [const { Vec::new() }; 3];
    let mut busy_runs = 0;
    for run in 0..RUNS {
        answers[0].push(timed(|| barebench(lab, &ours, &mut busy_runs))?);
        answers[1].push(timed(|| divan(&theirs[0]))?);
        if run % (RUNS / CRITERION_RUNS) == 0 {
            answers[2].push(timed(|| criterion(lab, &theirs[1]))?);
        }
    }

    println!("harness    runs  cycles a multiply  median error  median seconds");
    let line = |name: &str, answers: &[Answer]| {
        let [least, _, most] = range(answers.iter().map(|answer| answer.0));
        let error = range(
            answers
                .iter()
                .map(|answer| (answer.0 / 3.0 - 1.0).abs() * 100.0),
        )[1];
        let seconds = range(answers.iter().map(|answer| answer.1))[1];
        let runs = answers.len();
        println!(
            "{name:<10} {runs:>4}  {least:>8.3} to {most:.3}  {error:>11.2}%  {seconds:>14.3}"
        );
        (error, seconds)
    };
    let (error, seconds) = line("barebench", &answers[0]);
    let (_, divan_seconds) = line("divan", &answers[1]);
    line("criterion", &answers[2]);
    println!("barebench found the core busy in {busy_runs} of {RUNS} runs");
    Ok(goal("a median error of at most 1%", error <= 1.0)
        & goal("no slower than divan", seconds <= divan_seconds))
}

fn timed(answer: impl FnOnce() -> Result<f64>) -> Result<Answer> {
    let start = Instant::now();
    Ok((answer()?, start.elapsed().as_secs_f64()))
}

fn barebench(lab: &Lab, image: &Path, busy_runs: &mut usize) -> Result<f64> {
    let rows = rows(&stdout(&mut lab.runner(image))?)?;
    let row =
        (rows.iter()).find(|row| row["benchmark"] == "multiplies" && row["event"] == "cycles");
    let row = row.context("barebench gave no cycles")?;
    *busy_runs += usize::from(row["disturbed"] == true);
    Ok(row["median"].as_f64().context("barebench gave no median")? / 1000.0)
}

/// divan and criterion know only time, so the adds are their clock.
fn ratio(time: impl Fn(&str) -> Option<f64>) -> Result<f64> {
    let net = |body| Some(time(body)? - time("empty")?);
    let ratio = || Some(net("multiplies")? / net("adds")?);
    ratio().context("a harness's output has changed its form")
}

fn divan(executable: &Path) -> Result<f64> {
    let table = stdout(Command::new(executable).args(["--bench", "--color=never"]))?;
    ratio(|body| {
        let line = table
            .lines()
            .find(|line| line.contains(&format!("─ {body} ")))?;
        let (median, unit) = line.split('│').nth(2)?.trim().split_once(' ')?;
        let power = ["ps", "ns", "µs", "ms"]
            .iter()
            .position(|name| *name == unit)?;
        Some(median.parse::<f64>().ok()? * 1000f64.powi(power as i32))
    })
}

fn criterion(lab: &Lab, executable: &Path) -> Result<f64> {
    let mut command = Command::new(executable);
    stdout(
        command
            .args(["--bench", "--noplot"])
            .env("CRITERION_HOME", lab.folder.path()),
    )?;
    ratio(|body| {
        let estimates = fs::read(lab.folder.path().join(body).join("new/estimates.json")).ok()?;
        let estimates: serde_json::Value = serde_json::from_slice(&estimates).ok()?;
        estimates["median"]["point_estimate"].as_f64()
    })
}
