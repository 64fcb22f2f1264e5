//! The counters, passes and register values of a spec, as a table or as JSON.

use super::print;
use crate::events::names;
use anyhow::Result;
use barebench::Reason;
use barebench::event::{CounterName, Placed, PmuInfo, Spec};
use barebench_report::printable;
use serde::{Serialize, Serializer};

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub(crate) enum EncodeFormat {
    /// For a terminal
    #[default]
    Table,
    /// One object for each spec, on one line
    Json,
}

#[derive(Serialize)]
struct JsonLine<'a> {
    spec: &'a str,
    #[serde(flatten)]
    outcome: Encoding,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Encoding {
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

/// Prints one spec. False if it was refused.
pub(crate) fn show(
    format: EncodeFormat,
    pmu: &PmuInfo,
    spec: &str,
    is_first: bool,
) -> Result<bool> {
    let (outcome, pointer) = match pmu.parse(spec) {
        Ok(parsed) => (
            encode(pmu, &parsed).map_or_else(Encoding::Error, Encoding::Events),
            String::new(),
        ),
        Err(error) => (
            Encoding::Error(error.to_string()),
            names::pointer(spec, &error),
        ),
    };
    let accepted = matches!(outcome, Encoding::Events(_));
    match (format, outcome) {
        (EncodeFormat::Json, outcome) => {
            print(serde_json::to_string(&JsonLine { spec, outcome })? + "\n")?
        }
        (EncodeFormat::Table, Encoding::Events(events)) => {
            print(format_args!(
                "{}{}",
                if is_first { "" } else { "\n" },
                table(&events)
            ))?;
        }
        (EncodeFormat::Table, Encoding::Error(message)) => eprintln!("error: {message}{pointer}"),
    }
    Ok(accepted)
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
        let fields: Vec<_> = fields
            .iter()
            .map(|(key, value)| format!("{key}={value}"))
            .collect();
        let name = printable(name);
        let counter = counter.to_string();
        table += format!(
            "{name:width$}  {pass:<4}  {counter:7}  {}",
            fields.join(" ")
        )
        .trim_end();
        table.push('\n');
    }
    table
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
