//! Reads the text tables. `events/README.md` describes their format.

use std::collections::BTreeMap;
use std::error::Error;

pub(crate) type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// An event, or one of its unit masks.
#[derive(Clone, Default)]
pub(crate) struct Row {
    pub(crate) name: String,
    pub(crate) aliases: Vec<String>,
    pub(crate) config: u64,
    pub(crate) extra: u64,
    pub(crate) counters: Option<u64>,
    pub(crate) group: u8,
    pub(crate) default: bool,
    pub(crate) combines: Option<&'static str>,
    pub(crate) tags: Vec<String>,
    pub(crate) masks: Vec<Row>,
    pub(crate) description: String,
}

#[derive(Default)]
pub(crate) struct Table {
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) events: Vec<Row>,
}

const HEADERS: &[&str] = &[
    "family",
    "title",
    "manual",
    "identity",
    "counters",
    "width",
    "companion",
    "include",
    "origin",
    "licence",
];

impl Table {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let mut table = Self::default();
        for (number, line) in content(text) {
            table
                .add(line)
                .map_err(|error| format!("line {number}: {error}"))?;
        }
        Ok(table)
    }

    fn add(&mut self, line: &str) -> Result<()> {
        if let Some(header) = line.strip_prefix('@') {
            let (key, value) = header.split_once(' ').ok_or("a header needs a value")?;
            if !HEADERS.contains(&key) {
                return Err(format!("unknown header @{key}").into());
            }
            self.headers.insert(key.into(), value.trim().into());
        } else if line.starts_with(' ') {
            let event = self.events.last_mut().ok_or("a unit mask needs an event")?;
            event.masks.push(Row::parse(line)?);
        } else {
            self.events.push(Row::parse(line)?);
        }
        Ok(())
    }

    pub(crate) fn header(&self, key: &str) -> Result<&str> {
        Ok(self.headers.get(key).ok_or(format!("no @{key} header"))?)
    }
}

impl Row {
    fn parse(line: &str) -> Result<Self> {
        let (fields, description) = line.split_once('|').unwrap_or((line, ""));
        let mut words = fields.split_whitespace();
        let mut row = Self {
            name: words.next().ok_or("no name")?.into(),
            config: number(words.next().ok_or("no code")?)?,
            description: description.trim().into(),
            ..Self::default()
        };
        for word in words {
            match word.split_once('=').unwrap_or((word, "")) {
                _ if word.starts_with('+') => row.tags.push(word[1..].into()),
                ("alias", names) => row.aliases.extend(names.split(',').map(String::from)),
                ("extra", value) => row.extra = number(value)?,
                ("counters", list) => row.counters = Some(counter_set(list)?),
                ("group", value) => row.group = value.parse()?,
                ("default", "") => row.default = true,
                ("exclusive", "") => row.combines = Some("AcrossGroups"),
                ("alone", "") => row.combines = Some("Never"),
                ("replaces", "") => row.combines = Some("Replaces"),
                _ => return Err(format!("unknown field `{word}`").into()),
            }
        }
        Ok(row)
    }
}

/// The lines that are neither blank nor comments, with their numbers.
pub(crate) fn content(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..)
        .zip(text.lines())
        .filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('#'))
}

pub(crate) fn number(text: &str) -> Result<u64> {
    let parsed = match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => text.parse(),
    };
    parsed.map_err(|error| format!("`{text}`: {error}").into())
}

/// Reads a list such as `0-3,32`.
pub(crate) fn counter_set(list: &str) -> Result<u64> {
    let mut set = 0;
    for range in list.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        for counter in first.parse()?..=last.parse()? {
            set |= 1u64.checked_shl(counter).ok_or("counters end at 63")?;
        }
    }
    Ok(set)
}
