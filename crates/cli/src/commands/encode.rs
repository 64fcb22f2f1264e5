//! `encode`: the counters, passes and register values of a spec, with no board.

use crate::events::names::PmuArgs;
use crate::output::encoded::{self, EncodeFormat};
use anyhow::{Context, Result, ensure};
use barebench::event::Spec;
use std::io::{self, BufRead, Read};

#[derive(clap::Args)]
pub(crate) struct Encode {
    /// Events between commas, or `-` to read one such list from each line of stdin
    #[arg(required = true, value_name = "SPEC")]
    specs: Vec<String>,
    #[command(flatten)]
    pmu: PmuArgs,
    /// How to print the results
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: EncodeFormat,
}

impl Encode {
    pub(crate) fn run(self) -> Result<bool> {
        let pmu = self.pmu.without_board()?;
        let mut count = 0;
        let mut refused = 0;
        let mut show = |spec: &str| -> Result<()> {
            count += 1;
            refused += usize::from(!encoded::show(self.format, &pmu, spec, count == 1)?);
            Ok(())
        };
        for spec in &self.specs {
            match spec.as_str() {
                "-" => each_line(io::stdin().lock(), &mut show)?,
                spec => show(spec)?,
            }
        }
        ensure!(count > 0, "stdin has no spec: give one on each line");
        ensure!(refused == 0, "could not encode {refused} of {count} specs");
        Ok(true)
    }
}

/// Gives each line that is not blank. Of a line that is too long, it keeps enough to be refused.
fn each_line(mut input: impl BufRead, mut each: impl FnMut(&str) -> Result<()>) -> Result<()> {
    const UNREADABLE: &str = "cannot read stdin";
    const ROOM: u64 = Spec::MAX_BYTES as u64 + 8;
    loop {
        let mut bytes = Vec::new();
        if (&mut input)
            .take(ROOM)
            .read_until(b'\n', &mut bytes)
            .context(UNREADABLE)?
            == 0
        {
            return Ok(());
        }
        ensure!(
            !matches!(bytes[..], [0xff, 0xfe, _, 0, ..] | [0xfe, 0xff, 0, ..]),
            "stdin is UTF-16: save it as UTF-8"
        );
        let line = String::from_utf8_lossy(&bytes);
        let line = line
            .trim_start_matches('\u{feff}')
            .trim_end_matches(['\r', '\n']);
        if line.len() > Spec::MAX_BYTES || !line.trim().is_empty() {
            each(line)?;
        }
        if !bytes.ends_with(b"\n") {
            input.skip_until(b'\n').context(UNREADABLE)?;
        }
    }
}
