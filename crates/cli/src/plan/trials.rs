//! The boots of `leaks --elf`: one for each secret, which is written into memory as the first call begins.

use super::firmware::{ExplainedBoot, FirmwareSession, started_late};
use crate::analysis::leaks::{Checked, SWEEP, Search};
use crate::analysis::timing;
use crate::request::secrets::Buffer;
use crate::request::subjects::Subject;
use anyhow::{Result, ensure};
use barebench::Secret;
use barebench_report::printable;
use barebench_trace::windows::{Choices, Stop, Stretch};
use barebench_trace::{Detail, LeakCheck, Plant, Probes, Trial, Tried};

pub(crate) fn check(
    session: &mut FirmwareSession,
    subject: &Subject,
    buffers: &[Buffer],
    search: &Search<'_>,
) -> Result<Checked> {
    ensure!(
        !subject.true_starts.is_empty(),
        "the compiler has inlined or cloned every call of {}: check its caller, or mark it `__attribute__((noipa))` or `#[inline(never)]`",
        printable(&subject.name)
    );
    let program = session.firmware.program.clone();
    let probes = Probes::new(
        &program,
        timing::chip(&session.firmware.image.board)?.map(|chip| chip.core),
    );
    let stretch = match &subject.stretch {
        Stretch::Function(_) => Stretch::at_any(subject.true_starts.clone()),
        span => span.clone(),
    };
    // The trial ends a boot itself, as the innermost call of a recursion is the first to end.
    let mut choices = Choices {
        stretches: vec![stretch],
        most_calls: usize::MAX,
        ..session.choices(&[subject])
    };
    let new_trial = || {
        Trial::new(
            LeakCheck::new(probes.clone(), search.budget),
            buffers.iter().map(|buffer| buffer.length).collect(),
        )
    };
    let mut trial = new_trial();
    let mut stop = None;
    let mut were_read = vec![false; buffers.len()];
    while stop.is_none()
        && let Some(secret) = trial.next_secret()
    {
        let detail = Detail {
            plants: plants(secret, subject, buffers),
            ..LeakCheck::detail(probes.clone())
        };
        let ExplainedBoot { followed, ending } = session.boot(&choices, detail, move || trial)?;
        let tried: Tried;
        (trial, tried) = followed.outcome;
        for (ever, now) in were_read.iter_mut().zip(&tried.were_read) {
            *ever |= now;
        }
        let windows: usize = followed.rows.iter().map(|row| row.windows).sum();
        stop = match (windows, tried.has_ended) {
            _ if followed.stop == Stop::LongBoot => {
                trial = new_trial();
choices = started_late(choices);
                None
            }
            (0, _) => Some(format!("it was never reached: {}", ending.sentence)),
            _ if tried.parts.len() < buffers.len() => Some("the secret could not be written: check that --secret names memory that is there as the call begins".to_owned()),
            (_, false) => Some(format!("it never came to its end in its own thread: {}", ending.sentence)),
            (_, true) => None,
        };
    }
    let checked = search.judge(
        &program,
        Checked::planted(subject.name.clone()),
        trial.verdict()?,
        stop,
    );
    Ok(
        match buffers
            .iter()
            .zip(were_read)
            .find(|(_, was_read)| !was_read)
        {
            Some((buffer, _)) if checked.passed() => Checked::failed(
                checked.name,
                format!(
                    "it never reads {}, or only what it wrote there itself, so nothing was checked: name the buffer that it does read, or check the function that reads this one",
                    buffer.name
                ),
            ),
            _ => checked,
        },
    )
}

/// The secret with this number, at each place where the subject can begin.
fn plants(number: u32, subject: &Subject, buffers: &[Buffer]) -> Vec<Plant> {
    const RANDOM: u64 = u64::MAX;
    let sweep = SWEEP.contains(&number).then_some(number as u8);
    let mut secret = Secret::new(sweep.map_or(number.into(), |_| RANDOM));
    let mut plants = Vec::new();
    for buffer in buffers {
        let mut bytes = vec![0; buffer.length as usize];
        secret.fill(&mut bytes);
        for byte in &mut bytes {
            *byte ^= sweep.unwrap_or(0);
        }
        plants.extend(subject.true_starts.iter().map(|&address| Plant {
            address,
            target: buffer.target.clone(),
            bytes: bytes.clone(),
        }));
    }
    plants
}
