//! `--skip`, `--interrupt` and `--input`.

use super::subjects;
use crate::runner::Interventions;
use anyhow::{Context, Result, bail, ensure};
use barebench_board::{Board, Mcu, nearest};
use barebench_mcu::Periodic;
use barebench_report::printable;
use barebench_trace::Program;
use std::num::NonZeroU64;

/// The number of interrupts that the microcontroller's vector table has room for.
const INTERRUPTS: u16 = 240;

/// What helps firmware on to its work.
#[derive(Clone, clap::Args)]
pub(crate) struct InterventionArgs {
    /// On a chip: have this function return at once, with 0. May be repeated
    #[arg(long, value_name = "FUNCTION", requires = "elf")]
    skip: Vec<String>,
    /// On a chip: raise an interrupt, by its number or its name, at a period such as 50us. May be repeated
    #[arg(long, value_name = "INTERRUPT=PERIOD", requires = "elf")]
    interrupt: Vec<String>,
    /// On a chip: list each value that a device's register was given, to end a wait
    #[arg(long, requires = "elf")]
    pub(crate) guesses: bool,
    /// Under QEMU: type this line on the machine's UART. May be repeated
    #[arg(
        long,
        value_name = "LINE",
        requires = "elf",
        allow_hyphen_values = true
    )]
    input: Vec<String>,
    /// Type each line once the machine has printed this [default: all lines, once it has printed anything]
    #[arg(
        long,
        value_name = "TEXT",
        requires = "input",
        allow_hyphen_values = true
    )]
    prompt: Option<String>,
}

impl InterventionArgs {
    pub(crate) fn resolve(&self, board: &Board, program: &Program) -> Result<Interventions> {
        let Some(keys) = &board.mcu else {
            ensure!(
                self.skip.is_empty() && self.interrupt.is_empty() && !self.guesses,
                "--skip, --interrupt and --guesses need a chip's board, such as stm32f411, and {} is none",
                board.name
            );
            return Ok(Interventions {
                lines: self.input.clone(),
                prompt: self.prompt.clone().unwrap_or_default(),
                ..Interventions::default()
            });
        };
        ensure!(
            self.input.is_empty(),
            "--input needs a board that QEMU emulates: the UART of {} receives nothing",
            board.name
        );
        let mut skipped = Vec::new();
        for name in &self.skip {
            skipped.extend(
                subjects::entries(program, name)
                    .context("cannot do as --skip says")?
                    .into_iter()
                    .map(|entry| entry as u32),
            );
        }
        let periodic = |text: &String| {
            periodic(text, board, keys)
                .with_context(|| format!("cannot raise the interrupt `{}`", printable(text)))
        };
        Ok(Interventions {
            skipped,
            interrupts: self.interrupt.iter().map(periodic).collect::<Result<_>>()?,
            ..Interventions::default()
        })
    }
}

fn periodic(text: &str, board: &Board, keys: &Mcu) -> Result<Periodic> {
    let (interrupt, period) = text
        .split_once('=')
        .context("write INTERRUPT=PERIOD, such as 18=50us")?;
    let hertz = board
        .clock
        .context("a period needs the firmware's clock: give it, as in --clock 64MHz")?
        .0;
    let cycles = NonZeroU64::new((seconds(period)? * hertz as f64).round() as u64);
    Ok(Periodic {
        interrupt: number(interrupt.trim(), keys)?,
        cycles: cycles.context("its period is less than a cycle")?,
    })
}

fn number(name: &str, keys: &Mcu) -> Result<u16> {
    if let Ok(number) = name.parse() {
        ensure!(
            number < INTERRUPTS,
            "the interrupts are numbered from 0 to {}",
            INTERRUPTS - 1
        );
        return Ok(number);
    }
    // In C these suffixes follow the name of an interrupt and of its handler.
    let upper = name.to_uppercase();
    let bare = upper
        .strip_suffix("_IRQN")
        .or(upper.strip_suffix("_IRQHANDLER"))
        .unwrap_or(&upper);
    if let Some((number, _)) = keys
        .interrupts()
        .find(|(_, known)| known.eq_ignore_ascii_case(bare))
    {
        return Ok(number);
    }
    let names: Vec<_> = keys.interrupts().map(|(_, name)| name).collect();
    let near = nearest(bare, names.iter().copied())
        .map_or(String::new(), |near| format!(" Did you mean {near}?"));
    bail!(
        "the chip has no interrupt of that name.{near} It has {}",
        names.join(", ")
    )
}

fn seconds(text: &str) -> Result<f64> {
    const UNITS: [(&str, f64); 6] = [
        ("ns", 1e-9),
        ("us", 1e-6),
        ("µs", 1e-6),
        ("μs", 1e-6),
        ("ms", 1e-3),
        ("s", 1.0),
    ];
    const LONGEST: f64 = 1e6;
    let text = text.trim().to_lowercase();
    let in_unit = |(unit, scale): (&str, f64)| {
        Some(text.strip_suffix(unit)?.trim().parse::<f64>().ok()? * scale)
    };
    let seconds = UNITS
        .into_iter()
        .find_map(in_unit)
        .filter(|seconds| (0.0..LONGEST).contains(seconds));
    seconds.context("give its period with a unit, such as 50us or 1ms")
}
