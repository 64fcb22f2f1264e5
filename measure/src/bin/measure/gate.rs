//! How often a 3% gate on the `host` board is wrong, each time against a fresh baseline.

use crate::{Lab, build, goal, range, rows, stdout};
use anyhow::{Result, ensure};
use serde_json::Value;
use std::path::Path;

const RUNS: usize = 20;
const BODIES: [&str; 3] = ["multiplies", "crc", "sort"];

pub(crate) fn run(lab: &Lab) -> Result<bool> {
    let (same, more) = (
        build("gate", &[])?,
        build("gate", &["--features=more-work"])?,
    );
    let (mut unchanged, mut grown) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        stdout(lab.runner(&same).args(["--save-baseline", "main"]))?;
        unchanged.push(gated(lab, &same)?);
        grown.push(gated(lab, &more)?);
    }

    println!("code           body        trips  busy  change in percent");
    for (code, runs) in [("unchanged", &unchanged), ("10% more work", &grown)] {
        for body in BODIES {
            let rows = || runs.iter().flatten().filter(|row| row["benchmark"] == body);
            let count = |field: &str| rows().filter(|row| row[field] == true).count();
            let [least, _, most] = range(rows().filter_map(|row| row["change_percent"].as_f64()));
            let (trips, busy) = (count("regressed"), count("disturbed"));
            println!("{code:<14} {body:<11} {trips:>5}  {busy:>4}  {least:+.1} to {most:+.1}");
        }
    }
    let tripped = |row: &Value| row["regressed"] == true;
    let alarms = unchanged
        .iter()
        .filter(|run| run.iter().any(tripped))
        .count();
    let catches = grown.iter().filter(|run| run.iter().all(tripped)).count();
    let alarm = format!("unchanged code trips at most 1 run of {RUNS} ({alarms})");
    let catch = format!("10% more work trips every body in at least 19 ({catches})");
    Ok(goal(&alarm, alarms <= 1) & goal(&catch, catches >= 19))
}

/// The `cycles` of each body, against the baseline.
fn gated(lab: &Lab, image: &Path) -> Result<Vec<Value>> {
    let gate = ["--baseline", "main", "--fail-above", "3"];
    let output = lab.runner(image).args(gate).output()?;
    let mut rows = rows(str::from_utf8(&output.stdout)?)?;
    let status = i32::from(rows.iter().any(|row| row["regressed"] == true));
    rows.retain(|row| row["event"] == "cycles");
    let is_sound = output.status.code() == Some(status) && rows.len() == BODIES.len();
    ensure!(is_sound, "{}", String::from_utf8_lossy(&output.stderr));
    Ok(rows)
}
