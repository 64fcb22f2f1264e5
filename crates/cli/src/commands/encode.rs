//! `encode`: the counters, passes and register values of a spec, with no board.

use crate::names::{self, PmuArgs};
use crate::output::print;
use anyhow::{Context, Result, ensure};
use barebench::Reason;
use barebench::event::{CounterName, Placed, PmuInfo, Spec};
use barebench_report::printable;
use serde::{Serialize, Serializer};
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
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// For a terminal
    #[default]
    Table,
    /// One object for each spec, on one line
    Json,
}

#[derive(Serialize)]
struct Line<'a> {
    spec: &'a str,
    #[serde(flatten)]
    outcome: Outcome,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    Events(Vec<Encoded>),
    Error(String),
}

#[derive(Serialize)]
struct Encoded {
    name: String,
    pass: u8,
    #[serde(serialize_with = "number_or_name")]
    counter: CounterName,
    #[serde(flatten, serialize_with = "in_order")]
    fields: Vec<(&'static str, String)>,
}

impl Encode {
    pub(crate) fn run(self) -> Result<bool> {
        let pmu = self.pmu.without_board()?;
        let (mut count, mut refused) = (0, 0);
        let mut show = |spec: &str| -> Result<()> {
            count += 1;
            refused += usize::from(!self.show(&pmu, spec, count == 1)?);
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

    /// False if the spec was refused.
    fn show(&self, pmu: &PmuInfo, spec: &str, is_first: bool) -> Result<bool> {
        let (outcome, pointer) = match pmu.parse(spec) {
            Ok(parsed) => (
                encode(pmu, &parsed).map_or_else(Outcome::Error, Outcome::Events),
                String::new(),
            ),
            Err(error) => (
                Outcome::Error(error.to_string()),
                names::pointer(spec, &error),
            ),
        };
        let accepted = matches!(outcome, Outcome::Events(_));
        match (self.format, outcome) {
            (Format::Json, outcome) => {
                print(serde_json::to_string(&Line { spec, outcome })? + "\n")?
            }
            (Format::Table, Outcome::Events(events)) => {
                print(format_args!(
                    "{}{}",
                    if is_first { "" } else { "\n" },
                    table(&events)
                ))?;
            }
            (Format::Table, Outcome::Error(message)) => eprintln!("error: {message}{pointer}"),
        }
        Ok(accepted)
    }
}

fn encode(pmu: &PmuInfo, spec: &Spec<'_>) -> Result<Vec<Encoded>, String> {
    let names = names::names(spec);
    let placement = spec
        .place()
        .map_err(|conflict| conflict.among(&names).to_string())?;
    let encoded = |(placed, name): (Option<Placed<'_>>, String)| {
        let unsupported = || {
            format!(
                "`{name}` is unsupported on {}: {}",
                pmu.catalog.name,
                Reason::NO_MAPPING
            )
        };
        let placed = placed.ok_or_else(unsupported)?;
        let mut fields = Vec::new();
        placed.registers(|key, value| fields.push((key, format!("{value:#x}"))));
        if !placed.is_exact() {
            fields.push(("status", Reason::SUBSTITUTE.status().name().to_owned()));
        }
        Ok(Encoded {
            name,
            pass: placed.pass(),
            counter: placed.counter(),
            fields,
        })
    };
    placement.events().zip(names).map(encoded).collect()
}

fn table(events: &[Encoded]) -> String {
    let width = events
        .iter()
        .map(|event| event.name.len())
        .fold("event".len(), usize::max);
    let mut table = format!("{:width$}  pass  counter  registers\n", "event");
    for Encoded {
        name,
        pass,
        counter,
        fields,
    } in events
    {
        let fields = Vec::from_iter(fields.iter().map(|(key, value)| format!("{key}={value}")));
        let (name, counter) = (printable(name), counter.to_string());
        table += format!(
            "{name:width$}  {pass:<4}  {counter:7}  {}",
            fields.join(" ")
        )
        .trim_end();
        table.push('\n');
    }
    table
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

fn number_or_name<S: Serializer>(counter: &CounterName, to: S) -> Result<S::Ok, S::Error> {
    match counter {
        CounterName::Number(number) => number.serialize(to),
        name => to.collect_str(name),
    }
}

fn in_order<S: Serializer>(fields: &[(&str, String)], to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(fields.iter().map(|(key, value)| (key, value)))
}
