//! The lists of a PMU's own events: one, or one for each group of counters.

use super::wrap::Page;
use super::{Legend, Listing, aliases, counter_list};
use crate::event::families;
use crate::event::{Catalog, CounterSet, Entry, Event, Mask};
use core::fmt;

/// Arm's cycle counter and Intel's fixed ones. An event that may also use one of them gets no group of its
/// own for that.
const SPECIAL: u64 = CounterSet::first(CounterSet::UNCORE).0 & !CounterSet::first(31).0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    Headed(&'static str),
    Counters(u64),
}

#[derive(Clone, Copy)]
pub(super) struct Row {
    catalog: &'static Catalog,
    entry: &'static Entry,
    mask: Option<&'static Mask>,
}

impl Listing<'_> {
    /// The rows that match the pattern, and whether the core has each.
    pub(super) fn rows(&self) -> impl Iterator<Item = (Row, bool)> {
        let all = self.pmu.catalogs().flat_map(|catalog| {
            catalog.rows().map(move |(entry, mask)| Row {
                catalog,
                entry,
                mask,
            })
        });
        let present =
            |row: &Row| families::dialect_of(row.catalog).implements(&self.pmu, row.entry);
        all.filter(|row| self.shows(row))
            .map(move |row| (row, present(&row)))
    }

    pub(super) fn native_rows(&self) -> impl Iterator<Item = Row> {
        self.rows()
            .filter_map(|(row, present)| present.then_some(row))
    }

    fn shows(&self, row: &Row) -> bool {
        row.entry.names().any(|name| match row.mask {
            Some(mask) => mask.names().any(|mask| self.matches(&[name, ":", mask])),
            None => self.matches(&[name]),
        })
    }

    pub(super) fn event(&self, row: Row) -> Option<Event> {
        crate::event::spec::event_of(&self.pmu, row.catalog, row.entry, row.mask)
    }

    fn group(&self, row: Row) -> Group {
        if let Some(heading) = families::dialect_of(row.catalog).heading(row.entry) {
            return Group::Headed(heading);
        }
        // A mask that is of no use alone goes with its siblings.
        let siblings = row.entry.masks.iter().map(|mask| Row {
            mask: Some(mask),
            ..row
        });
        let event = [row]
            .into_iter()
            .chain(siblings)
            .find_map(|row| self.event(row));
        let typical = row.entry.counters & row.catalog.counters & self.pmu.counters;
        let reach = event.map_or(typical, |event| self.pmu.reach(&event)).0;
        match reach & !SPECIAL {
            0 if reach == 1 << 31 => {
                Group::Counters(row.catalog.counters.0 & self.pmu.counters.0 & !SPECIAL)
            }
            0 => Group::Counters(reach),
            general => Group::Counters(general),
        }
    }

    pub(super) fn natives(&self, page: &mut Page<'_>, legend: &mut Legend) -> fmt::Result {
        let mut groups = heapless::Vec::<Group, 64>::new();
        for group in self.native_rows().map(|row| self.group(row)) {
            if !groups.contains(&group) {
                groups.push(group).or(Err(fmt::Error))?;
            }
        }
        for &group in &groups {
            match group {
                Group::Headed(heading) => page.heading(format_args!("Native events: {heading}")),
                Group::Counters(0) => page.heading("Native events that no counter here can count"),
                Group::Counters(set)
                    if groups.len() == 1 && set == self.pmu.counters.0 & !SPECIAL =>
                {
                    page.heading("Native events")
                }
                Group::Counters(set) => {
                    let plural = if set.is_power_of_two() { "" } else { "s" };
                    let list = counter_list(&self.pmu, CounterSet(set));
                    page.heading(format_args!("Native events on counter{plural} {list}"))
                }
            }?;
            let mut last = None;
            for row in self.native_rows().filter(|&row| self.group(row) == group) {
                let first = last.replace(core::ptr::from_ref(row.entry)) != Some(row.entry);
                self.native(page, legend, row, first)?;
            }
        }
        match self.rows().filter(|(_, present)| !present).count() {
            0 => Ok(()),
            absent => page.heading(format_args!(
                "The core says that it lacks {absent} more of the catalog's events. They are left out."
            )),
        }
    }

    fn native(
        &self,
        page: &mut Page<'_>,
        legend: &mut Legend,
        row: Row,
        first: bool,
    ) -> fmt::Result {
        let Row { entry, mask, .. } = row;
        let mark = self.mark(self.event(row), legend);
        if first {
            let mark = if mask.is_none() {
                mark
            } else {
                Default::default()
            };
            let (code, also) = (entry.config, aliases(entry.names()));
            let text = format_args!("{mark} {code:#04x} {} {also}", entry.description);
            page.row(format_args!("  {}", entry.name), self.column(), text)?;
        }
        let Some(mask) = mask else {
            return Ok(());
        };
        let (config, extra) = entry.values(Some(mask));
        let extra = fmt::from_fn(|f| {
            if extra == 0 {
                Ok(())
            } else {
                write!(f, "+ {extra:#x}")
            }
        });
        let default = if mask.default { "(default)" } else { "" };
        let also = aliases(mask.names());
        let text = format_args!(
            "{mark} {config:#04x} {extra} {default} {} {also}",
            mask.description
        );
        page.row(format_args!("    :{}", mask.name), self.column(), text)
    }
}
