//! One published event as the numbers of a selector.

use super::json::JsonEvent;
use anyhow::{Context, Result, bail, ensure};
use barebench::event::{CounterSet, Family};
use serde_json::Value;

/// An event under its full name, `EVENT` or `EVENT.MASK`.
#[derive(Debug)]
pub(super) struct PublishedEvent {
    pub(super) name: String,
    pub(super) config: u64,
    pub(super) extra: u64,
    pub(super) counters: CounterSet,
    pub(super) description: String,
}

impl PublishedEvent {
    pub(super) fn new(name: &str, record: &JsonEvent, family: Family) -> Result<Self> {
        let field = |name: &str, value: &Option<Value>, bits: u32| {
            number(value.as_ref(), bits).with_context(|| format!("its {name} is wrong"))
        };
        let event_bits = match family {
            Family::IntelCore => 8,
            Family::Amd => 12,
            _ => 16,
        };
        let event = field("EventCode", &record.event_code, event_bits)?;
        // Linux folds Intel's second unit mask into the first.
        let mask = field("UMask", &record.u_mask, 16)?;
        let second_mask = mask >> 8 | field("UMaskExt", &record.u_mask_ext, 8)?;
        let mut config = match family {
            Family::Amd => event >> 8 << 32 | event & 0xff,
            _ => event,
        };
        config |= (mask & 0xff) << 8
            | field("EdgeDetect", &record.edge_detect, 1)? << 18
            | field("AnyThread", &record.any_thread, 1)? << 21
            | field("Invert", &record.invert, 1)? << 23
            | field("CounterMask", &record.counter_mask, 8)? << 24
            | field("Equal", &record.equal, 1)? << 36
            | second_mask << 40;

        let listed = record
            .counter_without_siblings
            .as_ref()
            .or(record.counter.as_ref());
        let listed = listed.map(text).unwrap_or_default().to_lowercase();
        let counters = match listed.strip_prefix("fixed counter") {
            // The oldest tables give an event no number but that of its fixed counter, counted from 1.
            Some(place) if config == 0 => {
                config = integer(place, 8).context("its Counter is wrong")? << 8;
                CounterSet::ANY
            }
            Some(_) => CounterSet::ANY,
            None => counters(&listed).context("its Counter is wrong")?,
        };
        // Linux leaves out the fields that are 0.
        ensure!(
            config != 0 || record.event_code.is_some(),
            "it has no EventCode"
        );
        let description = record
            .brief_description
            .as_ref()
            .or(record.public_description.as_ref());
        let words = description.map_or("", String::as_str);
        let words = words.split(|c: char| c.is_whitespace() || c.is_control());
        Ok(Self {
            name: name.into(),
            config,
            extra: field("MSRValue", &record.msr_value, 64)?,
            counters,
            description: words
                .filter(|word| !word.is_empty())
                .collect::<Vec<_>>()
                .join(" "),
        })
    }
}

fn text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), |text| text.trim().into())
}

/// Parses a field. Of a list, such as the two codes of an offcore event, it takes the first; the solver
/// knows the second.
fn number(value: Option<&Value>, bits: u32) -> Result<u64> {
    let text = value.map(text).unwrap_or_default();
    match text.split(',').next() {
        None | Some("") => Ok(0),
        Some(first) => integer(first, bits),
    }
}

fn integer(text: &str, bits: u32) -> Result<u64> {
    let text = text.trim();
    let parsed = match text.to_lowercase().strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => text.parse(),
    };
    match parsed {
        Ok(number) if number.unbounded_shr(bits) == 0 => Ok(number),
        Ok(_) => bail!("{text} does not fit in {bits} bits on this PMU"),
        Err(_) => bail!("{text:.40?} is not a number"),
    }
}

fn counters(list: &str) -> Result<CounterSet> {
    if list.is_empty() {
        return Ok(CounterSet::ANY);
    }
    list.split(',').try_fold(CounterSet::NONE, |set, counter| {
        Ok(set | CounterSet::only(integer(counter, 6)? as u8))
    })
}
