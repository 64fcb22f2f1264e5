//! Why a run of the user's own firmware has ended, in words.

use crate::collect::{Firmware, FirmwareBoot};
use anyhow::{Result, bail};
use barebench_mcu::Guess;
use barebench_report::printable;
use barebench_trace::windows::{Followed, Stop};
use barebench_trace::{Program, untagged};

/// How one boot has ended.
pub(crate) struct ExplainedEnding {
    /// A sentence with no capital and no full stop, such as `the firmware ended at 0x84 in main`.
    pub(crate) sentence: String,
    /// The firmware was stopped from outside, in the middle of its work.
    pub(crate) was_interrupted: bool,
    /// The firmware might have made more calls, had it not been stopped.
    pub(crate) is_cut_short: bool,
    /// The firmware ended in a fault, with an error status or by a signal.
    pub(crate) has_failed: bool,
    /// The firmware stopped for good, and the trace does not show a fault that led to that.
    pub(crate) may_hide_a_fault: bool,
}

/// Describes an address, as in `at 0x84 in main (main.c:12)`.
fn place(program: &Program, address: u64) -> String {
    let frames = program.frames(address);
    let frame = frames
        .iter()
        .find(|frame| frame.is_users())
        .or(frames.last());
    let source = frame.map_or(String::new(), |frame| match &frame.line {
        Some((file, line @ 1..)) => format!(
            " in {} ({}:{line})",
            frame.function,
            file.rsplit('/').next().unwrap_or(file)
        ),
        _ => format!(" in {}", frame.function),
    });
    format!("at {:#x}{source}", untagged(address))
}

/// Explains how a boot ended. Fails if the image never got to run, which is a fault of the set-up.
pub(crate) fn explain<T>(
    firmware: &Firmware,
    boot: &FirmwareBoot<Followed<T>>,
) -> Result<ExplainedEnding> {
    let followed = &boot.outcome;
    let ending = &boot.ending;
    let image = &firmware.image;
    let complaint = ending.complaints.lines().next();
    let Some(last) = followed
        .last
        .as_ref()
        .filter(|_| followed.has_started || !image.is_elf())
    else {
        let cause = match complaint.filter(|_| !ending.has_locked_up) {
            Some(_) => ending.complaints.clone(),
            None => image.whereabouts(),
        };
        bail!(
            "{} ran no instruction of the image. {cause}",
            image.board.name
        );
    };
    let at = |address| place(&firmware.program, address);
    let stop = if ending.is_stuck && followed.stop == Stop::Running {
        Stop::Stuck
    } else {
        followed.stop
    };
    let timed_out = boot.timed_out && stop != Stop::Enough;
    // Where the tracer has ended the run, the status says nothing of the firmware.
    let has_crashed = ending.has_failed && stop == Stop::Running && !timed_out;
    let has_no_handler = stop != Stop::Enough && (ending.has_locked_up || boot.lost_at.is_some());
    let fault = followed
        .fault
        .as_ref()
        .or((has_no_handler && !followed.is_untraced).then_some(last));

    let here = if followed.is_untraced {
        format!("somewhere after its first time {}", at(last.address))
    } else {
        at(last.address)
    };
    let mut sentence = match (fault, stop) {
        (Some(fault), _) => {
            let (cause, address) = ending
                .fault
                .as_ref()
                .map_or((&fault.cause, fault.address), |(cause, address)| {
                    (cause, u64::from(*address))
                });
            let outcome = match boot.lost_at {
                Some(vector) => format!(". Its vector, {vector:#x}, has no code"),
                None if has_no_handler => {
                    ". No handler could take it, and the core locked up".to_owned()
                }
                None => String::new(),
            };
            format!(
                "the firmware took a fault {}: {cause}{outcome}",
                at(address)
            )
        }
        _ if has_no_handler => format!("the core locked up {here}"),
        _ if timed_out => format!("--timeout was over with the firmware {here}"),
        (_, Stop::Stuck) => format!("the firmware came to an endless loop {here}"),
        (_, Stop::Idle) => format!(
            "the firmware stayed in an endless loop, with interrupts that did nothing new, and stood {here}. With --calls it is given all of --timeout"
        ),
        (_, Stop::Asleep) => format!("the firmware went to sleep for good {here}"),
        _ => match complaint.or(has_crashed.then_some(&ending.status)) {
            Some(cause) => format!("the firmware ended {here} ({cause})"),
            None => format!("the firmware ended {here}"),
        },
    };
    let unheard = (boot.untyped > 0).then(|| {
        format!(
            "It never printed {:?}, so --input was not typed",
            firmware.interventions.prompt
        )
    });
    for hint in fault
        .and_then(|_| image.wrong_core())
        .into_iter()
        .chain(unheard)
    {
        sentence += &format!(". {hint}");
    }
    Ok(ExplainedEnding {
        sentence,
        was_interrupted: timed_out || stop == Stop::Enough,
        is_cut_short: timed_out || stop == Stop::Idle,
        may_hide_a_fault: fault.is_none()
            && (has_no_handler || matches!(stop, Stop::Stuck | Stop::Asleep)),
        has_failed: has_crashed || fault.is_some(),
    })
}

/// The line that `--guesses` prints.
pub(crate) fn guess_line(guess: &Guess, program: &Program) -> String {
    let Guess {
        register,
        former,
        value,
        instruction,
    } = *guess;
    format!(
        "guess: the register at {register:#x} went from {former:#x} to {value:#x}, for a wait {}",
        printable(&place(program, instruction.into()))
    )
}
