//! Reads the records of Intel's perfmon files and of Linux's pmu-events files.

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

/// The most that is read, from all of a folder's files together.
const LIMIT: u64 = 64 << 20;

/// One event as published. A number is usually written as a string, and some are lists.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", expecting = "an event, as an object")]
pub(super) struct JsonEvent {
    pub(super) event_name: Option<String>,
    pub(super) unit: Option<String>,
    pub(super) brief_description: Option<String>,
    pub(super) public_description: Option<String>,
    pub(super) sample_after_value: Option<Value>,
    pub(super) counter: Option<Value>,
    #[serde(rename = "CounterHTOff")]
    pub(super) counter_without_siblings: Option<Value>,
    pub(super) event_code: Option<Value>,
    pub(super) u_mask: Option<Value>,
    pub(super) u_mask_ext: Option<Value>,
    pub(super) counter_mask: Option<Value>,
    pub(super) invert: Option<Value>,
    pub(super) equal: Option<Value>,
    pub(super) edge_detect: Option<Value>,
    pub(super) any_thread: Option<Value>,
    #[serde(rename = "MSRValue")]
    pub(super) msr_value: Option<Value>,
}

/// An entry of a file, if it has an event's name. None for a metric, or whatever else stands among the
/// events.
#[derive(Deserialize)]
#[serde(from = "JsonEvent")]
struct Named(Option<Box<JsonEvent>>);

impl From<JsonEvent> for Named {
    fn from(record: JsonEvent) -> Self {
        Self(record.event_name.is_some().then(|| Box::new(record)))
    }
}

/// Intel's files have a header beside the events. Other objects hold no events.
#[derive(Deserialize)]
struct WithHeader {
    #[serde(default, rename = "Events")]
    events: Vec<Named>,
}

/// The events in a file, or in the JSON files of a folder, each with the file that it is from.
pub(super) fn read(path: &Path) -> Result<Vec<(PathBuf, JsonEvent)>> {
    let mut records = Vec::new();
    let mut left = LIMIT;
    for file in files(path)? {
        let named = contents(&file, &mut left)
            .and_then(|bytes| parse(&bytes))
            .with_context(|| format!("cannot read events from {}", file.display()))?;
        let events = named.into_iter().filter_map(|named| named.0);
        records.extend(events.map(|record| (file.clone(), *record)));
    }
    Ok(records)
}

fn files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    // Intel keeps a CPU's events and its metrics in two folders side by side.
    let inner = path.join("events");
    let folder = if inner.is_dir() { &inner } else { path };
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let entries = entries.with_context(|| format!("cannot list {}", folder.display()))?;
    let mut files: Vec<_> = entries
        .into_iter()
        .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
        .map(|entry| entry.path())
        .filter(|file| {
            file.extension()
                .is_some_and(|end| end.eq_ignore_ascii_case("json"))
        })
        .collect();
    ensure!(
        !files.is_empty(),
        "{} holds no .json file: give the folder of one CPU, such as x86/alderlake or ADL",
        folder.display(),
    );
    files.sort();
    Ok(files)
}

fn contents(file: &Path, left: &mut u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(file)?.take(*left + 1).read_to_end(&mut bytes)?;
    *left = left
        .checked_sub(bytes.len() as u64)
        .context("there is over 64 MiB to read: give the events of one CPU only")?;
    Ok(bytes)
}

fn parse(bytes: &[u8]) -> Result<Vec<Named>> {
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let parsed = match text.trim_ascii_start() {
        [] => bail!("it is empty"),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [_, 0, ..] | [0, ..] => {
            bail!("it is in UTF-16, or not text at all: save it as UTF-8")
        }
        [b'<', ..] => bail!("it is a web page and not JSON: download the raw file"),
        [b'{', ..] => serde_json::from_slice(text).map(|file: WithHeader| file.events),
        _ => serde_json::from_slice(text),
    };
    parsed.context("it is not a list of events in JSON")
}
