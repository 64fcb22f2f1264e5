//! Which of Intel's cores a list of events is for. The files do not say so in any regular way.

use super::row::PublishedEvent;
use barebench::event::x86::{Processor, Signature, Vendor};
use barebench::event::{CounterSet, Event, Family, PmuInfo, What};

/// One model for each layout of the second registers, the least restrictive first.
const MODELS: [u8; 16] = [
    0x00, 0xbd, 0xad, 0x8f, 0xaf, 0xbe, 0x86, 0x5c, 0x37, 0x57, 0x6a, 0x55, 0x3e, 0x2d, 0x2c, 0x1a,
];

/// Gives `named` the identity and counters of the design that takes the most events as they are listed.
/// Its own design wins a tie.
pub(super) fn best_for(rows: &[PublishedEvent], mut named: PmuInfo) -> PmuInfo {
    let signature = Signature(named.identity.words[0]);
    let mut best = Processor::typical(Vendor::Intel, signature, None);
    let mut best_fit = fit(&best, rows);
    let listed = rows.iter().map(|row| row.counters);
    let listed = listed.filter(|&counters| counters != CounterSet::ANY);
    let general = listed.fold(CounterSet::NONE, |all, counters| all | counters);
    for model in MODELS {
        let mut other = Processor::typical(Vendor::Intel, Signature::new(6, model), None);
        other.counters = other.counters | general;
        let other_fit = fit(&other, rows);
        if other_fit > best_fit {
            best = other;
            best_fit = other_fit;
        }
    }
    named.identity = best.identity();
    named.counters = best.counters;
    named
}

/// How many events the processor takes, and how many of those keep every counter that is listed for
/// them.
fn fit(processor: &Processor, rows: &[PublishedEvent]) -> (usize, usize) {
    let keeps_its_counters = |row: &PublishedEvent| {
        let what = What::Native {
            family: Family::IntelCore,
            config: row.config,
            extra: row.extra,
        };
        let usable = processor.encode(Event::new(what)).ok()?.counters() & row.counters;
        (!usable.is_empty()).then_some([usable, CounterSet::ANY].contains(&row.counters))
    };
    let taken = rows.iter().filter_map(keeps_its_counters);
    (taken.clone().count(), taken.filter(|&whole| whole).count())
}
