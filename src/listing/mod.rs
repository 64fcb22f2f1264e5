//! What a PMU can count, as text. `cargo barebench events` prints the same.

mod native;
mod wrap;

use crate::event::{CounterName, CounterSet, Event, Generic, PmuInfo, What, families};
use crate::pmu::{Backend, Outlook, Pmu, Reason, Status};
use core::fmt;
use wrap::Page;

const SYNTAX: [(&str, &str); 4] = [
    ("  libpfm", "[pmu::]EVENT[:UMASK]...[:modifier[=N]]..."),
    (
        "  perf",
        "event.umask, cycles:k, rNNNN, cpu/event=N,attribute=N/",
    ),
    (
        "  cpustat",
        "[picN=]event[,attribute[N][=value]], sys, nouser, or a number",
    ),
    ("  one pass", "{event,event,...}"),
];

const LEVELS: [(&str, &str); 5] = [
    ("  u", "Count in user code."),
    ("  k, sys", "Count in the kernel."),
    ("  hv", "Count in the hypervisor, on Arm."),
    ("  el3", "Count in the secure monitor, on Arm."),
    ("  nouser", "Leave user code out."),
];

impl<B: Backend> Pmu<B> {
    /// The names and rules for this PMU, which parse specs. Native events need a `catalog-*` feature.
    pub fn info(&self) -> Option<PmuInfo> {
        PmuInfo::identified(self.identity(), self.available(), self.backend.width())
    }

    /// What this core can count, with each event marked by what the self-test showed.
    pub fn listing(&self) -> Option<Listing<'_>> {
        Some(Listing::new(self.info()?).marked(self))
    }
}

/// A PMU's counters, events and attributes, through [`Display`](fmt::Display).
#[derive(Clone, Copy)]
pub struct Listing<'a> {
    pmu: PmuInfo,
    pattern: &'a str,
    width: usize,
    outlook: Option<&'a dyn Outlook>,
}

/// The reasons that marks refer to, by their place.
type Legend = heapless::Vec<Reason, 32>;

/// A status, and the number of its reason in the legend.
#[derive(Clone, Copy, Default)]
struct StatusMark(Option<Status>, Option<usize>);

impl<'a> Listing<'a> {
    /// A listing of everything that the PMU can count, 80 columns wide.
    pub fn new(pmu: PmuInfo) -> Self {
        Self {
            pmu,
            pattern: "",
            width: 80,
            outlook: None,
        }
    }

    /// Only the events with this in a name, in any letter case. `*` stands for anything.
    pub fn matching(self, pattern: &'a str) -> Self {
        Self {
            pattern: pattern.trim(),
            ..self
        }
    }

    /// Wraps to this many columns, but to no fewer than 30.
    pub fn width(self, columns: usize) -> Self {
        Self {
            width: columns.max(30),
            ..self
        }
    }

    /// Marks each event with the status that its readings would have.
    pub fn marked(self, outlook: &'a dyn Outlook) -> Self {
        Self {
            outlook: Some(outlook),
            ..self
        }
    }

    /// The events that an [`Outlook`] may be asked about.
    pub fn events(&self) -> impl Iterator<Item = Event> {
        let natives = self.native_rows().filter_map(|row| self.event(row));
        self.generics().map(Event::from).chain(natives)
    }

    /// Whether the pattern matches no event.
    pub fn is_empty(&self) -> bool {
        self.generics().next().is_none() && self.rows().next().is_none()
    }

    fn generics(&self) -> impl Iterator<Item = Generic> {
        let all = Generic::ALL.iter().copied();
        all.filter(|generic| generic.names().any(|name| self.matches(&[name])))
    }

    /// Whether the pattern is in the name that these parts make.
    fn matches(&self, name: &[&str]) -> bool {
        let fold = |byte: u8| {
            if byte == b'.' {
                b':'
            } else {
                byte.to_ascii_lowercase()
            }
        };
        let mut rest = name.iter().flat_map(|part| part.bytes()).map(fold);
        self.pattern.split('*').all(|piece| {
            loop {
                let mut here = rest.clone();
                if piece.bytes().all(|byte| here.next() == Some(fold(byte))) {
                    rest = here;
                    return true;
                } else if rest.next().is_none() {
                    return false;
                }
            }
        })
    }

    fn column(&self) -> usize {
        if self.width < 70 { 8 } else { 30 }
    }

    fn mark(&self, event: Option<Event>, legend: &mut Legend) -> StatusMark {
        match self
            .outlook
            .zip(event)
            .map(|(outlook, event)| outlook.reason(event))
        {
            None => StatusMark::default(),
            Some(None) => StatusMark(Some(Status::Measured), None),
            Some(Some(reason)) => {
                let known = legend.iter().position(|&known| known == reason);
                let place = known.or_else(|| legend.push(reason).ok().map(|()| legend.len() - 1));
                StatusMark(Some(reason.status()), place)
            }
        }
    }

    fn summary(&self, page: &mut Page<'_>) -> fmt::Result {
        let (pmu, dialect) = (&self.pmu, families::dialect_of(self.pmu.catalog));
        for catalog in pmu.catalogs() {
            page.row(
                "PMU:",
                11,
                format_args!("{} ({})", catalog.name, catalog.title),
            )?;
        }
        let counters = fmt::from_fn(|f| match dialect.counters_summary(pmu) {
            Some(summary) => f.write_str(summary),
            None if pmu.counters.is_empty() => f.write_str("none"),
            None => {
                let (special, list) = (pmu.counters.0 >> 31, counter_list(pmu, pmu.counters));
                write!(
                    f,
                    "{} general",
                    pmu.counters.0.count_ones() - special.count_ones()
                )?;
                if special != 0 {
                    write!(f, " and {} more", special.count_ones())?;
                }
                write!(f, " ({list})")
            }
        });
        page.row(
            "Counters:",
            11,
            format_args!("{counters}, {} bits wide", pmu.width),
        )?;
        if dialect.siblings_share_counters(pmu) {
            let note = "SMT siblings share these counters: what one thread uses, the other cannot.";
            page.paragraph(11, note)?;
        }
        Ok(())
    }

    fn syntax(page: &mut Page<'_>) -> fmt::Result {
        page.heading("Spec syntax: events between commas, in any letter case")?;
        SYNTAX
            .iter()
            .try_for_each(|(name, form)| page.row(name, 12, form))
    }

    fn generic_events(&self, page: &mut Page<'_>, legend: &mut Legend) -> fmt::Result {
        let counts = |generic: Generic| {
            let seen = |outlook: &dyn Outlook| {
                outlook
                    .reason(generic.into())
                    .is_none_or(|r| r.status().has_value())
            };
            self.pmu.native(generic.into()).is_some() || self.outlook.is_some_and(seen)
        };
        if self.generics().next().is_some() {
            page.heading("Generic events")?;
        }
        for generic in self.generics().filter(|&generic| counts(generic)) {
            let native = self
                .pmu
                .native(generic.into())
                .filter(|n| n.event.what != What::Generic(generic));
            let native = fmt::from_fn(|f| match native {
                Some(n) if n.exact => write!(f, "Counts {}.", self.pmu.name_of(n.event)),
                Some(n) => write!(f, "Approximate: counts {}.", self.pmu.name_of(n.event)),
                None => Ok(()),
            });
            let (mark, also) = (
                self.mark(Some(generic.into()), legend),
                aliases(generic.names()),
            );
            let text = format_args!("{mark} {} {native} {also}", generic.description());
            page.row(format_args!("  {}", generic.name()), self.column(), text)?;
        }
        let others = || self.generics().filter(|&generic| !counts(generic));
        match others().count() {
            0 => Ok(()),
            count if self.pattern.is_empty() => page.paragraph(
                2,
                format_args!("The other {count} generic events are unsupported here."),
            ),
            _ => page.paragraph(
                2,
                format_args!(
                    "Unsupported here: {}.",
                    joined(|| others().map(Generic::name))
                ),
            ),
        }
    }

    fn attributes(&self, page: &mut Page<'_>) -> fmt::Result {
        page.heading("Attributes and modifiers")?;
        for catalog in self.pmu.catalogs().skip(self.pmu.custom.iter().count()) {
            let only = fmt::from_fn(|f| {
                if catalog.family == self.pmu.catalog.family {
                    Ok(())
                } else {
                    write!(f, "For {}.", catalog.name)
                }
            });
            for attribute in families::dialect_of(catalog).attributes(&self.pmu) {
                let names = joined(|| attribute.names.iter().copied());
                let text = format_args!(
                    "{} At most {:#x}. {only}",
                    attribute.description,
                    attribute.max()
                );
                page.row(format_args!("  {names}"), self.column(), text)?;
            }
        }
        LEVELS
            .iter()
            .try_for_each(|(names, text)| page.row(names, self.column(), text))?;
        page.paragraph(
            2,
            "Every privilege level counts, unless the spec narrows it.",
        )
    }
}

impl fmt::Display for Listing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let page = &mut Page {
            out: f,
            width: self.width,
        };
        let mut legend = Legend::new();
        self.summary(page)?;
        if self.pattern.is_empty() {
            Self::syntax(page)?;
        }
        self.generic_events(page, &mut legend)?;
        self.natives(page, &mut legend)?;
        if self.pattern.is_empty() && !self.pmu.catalog.events.is_empty() {
            self.attributes(page)?;
        }
        if !legend.is_empty() {
            page.heading("Marks")?;
        }
        for (place, reason) in legend.iter().enumerate() {
            let mark = StatusMark(Some(reason.status()), Some(place));
            page.row(format_args!("  {mark}"), self.column(), reason)?;
        }
        for note in families::dialect_of(self.pmu.catalog).notes(&self.pmu) {
            page.heading(note)?;
        }
        match self.pmu.catalog.manual {
            "" => Ok(()),
            manual => page.heading(format_args!("Manual: {manual}")),
        }
    }
}

impl fmt::Display for StatusMark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self(None, _) => Ok(()),
            Self(Some(status), None) => write!(f, "[{}]", status.name()),
            Self(Some(status), Some(place)) => write!(f, "[{}:{}]", status.name(), place + 1),
        }
    }
}

fn joined<I: Iterator<Item: fmt::Display>>(items: impl Fn() -> I) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        let mut items = items().enumerate();
        items.try_for_each(|(place, item)| write!(f, "{}{item}", if place > 0 { ", " } else { "" }))
    })
}

/// All names but the first.
fn aliases(names: impl Iterator<Item = &'static str> + Clone) -> impl fmt::Display {
    fmt::from_fn(move |f| match names.clone().nth(1) {
        Some(_) => write!(f, "Also {}.", joined(|| names.clone().skip(1))),
        None => Ok(()),
    })
}

/// A set of counters as text, such as `0-3, fixed0-fixed2`.
fn counter_list(pmu: &PmuInfo, set: CounterSet) -> impl fmt::Display {
    let name = |counter| families::dialect_of(pmu.catalog).counter_name(counter);
    let follows = move |counter: u8| {
        let alike = |previous| match (name(previous), name(counter)) {
            (CounterName::Number(_), CounterName::Number(_)) => true,
            (CounterName::Indexed(one, _), CounterName::Indexed(other, _)) => one == other,
            _ => false,
        };
        set.contains(counter)
            && counter
                .checked_sub(1)
                .is_some_and(|p| set.contains(p) && alike(p))
    };
    joined(move || {
        set.iter()
            .filter(move |&first| !follows(first))
            .map(move |first| {
                fmt::from_fn(move |f| {
                    match (first + 1..64).take_while(|&next| follows(next)).last() {
                        Some(last) => write!(f, "{}-{}", name(first), name(last)),
                        None => write!(f, "{}", name(first)),
                    }
                })
            })
    })
}
