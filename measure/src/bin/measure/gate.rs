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
        unchanged.extend(gated(lab, &same)?);
        grown.extend(gated(lab, &more)?);
    }

    println!("code           body        passed  failed  unsure  change in percent");
    for (code, rows) in [("unchanged", &unchanged), ("10% more work", &grown)] {
        for body in BODIES {
            let own: Vec<_> = rows
                .iter()
                .filter(|row| row["benchmark"] == body)
                .cloned()
                .collect();
            let [passed, failed, unsure] = verdicts(&own);
            let [least, _, most] =
                range(own.iter().filter_map(|row| row["change_percent"].as_f64()));
            println!(
                "{code:<14} {body:<11} {passed:>6}  {failed:>6}  {unsure:>6}  {least:+.1} to {most:+.1}"
            );
        }
    }
    let ([_, alarms, _], [misses, ..]) = (verdicts(&unchanged), verdicts(&grown));
    let all = RUNS * BODIES.len();
    let alarm = format!("unchanged code fails at most 1 time in {all} ({alarms})");
    let miss = format!("10% more work never passes ({misses} of {all})");
    Ok(goal(&alarm, alarms <= 1) & goal(&miss, misses == 0))
}

/// How many rows passed, how many failed, and of how many the gate could not tell.
fn verdicts(rows: &[Value]) -> [usize; 3] {
    let count = |field: &str| rows.iter().filter(|row| row[field] == true).count();
    let (failed, unsure) = (count("regressed"), count("unresolved"));
    [rows.len() - failed - unsure, failed, unsure]
}

/// The `cycles` of each body, against the baseline.
fn gated(lab: &Lab, image: &Path) -> Result<Vec<Value>> {
    let gate = ["--baseline", "main", "--fail-above", "3"];
    let output = lab.runner(image).args(gate).output()?;
    let mut rows = rows(str::from_utf8(&output.stdout)?)?;
    let status = match verdicts(&rows) {
        [_, 0, 0] => 0,
        [_, 0, _] => 2,
        _ => 1,
    };
    rows.retain(|row| row["event"] == "cycles");
    let is_sound = output.status.code() == Some(status) && rows.len() == BODIES.len();
    ensure!(is_sound, "{}", String::from_utf8_lossy(&output.stderr));
    Ok(rows)
}
