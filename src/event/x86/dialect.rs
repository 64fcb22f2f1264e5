//! Intel's, the uncore's and AMD's side of specs, `encode` and the listing.

use super::attributes::{AMD, INTEL, UNCORE};
use super::{CoreType, Encoding, Processor, Signature, Unfit, selector};
use crate::event::Mapping;
use crate::event::dialect::{Attribute, Dialect, Draft, Refusal};
use crate::event::{
    Catalog, CounterName, CounterSet, Event, Family, Generic, Identity, Mask, PmuInfo, What,
};
use crate::plan::{Choice, Demand, Slot};

/// The catalog of the events that every Intel core has.
const ARCHITECTURAL: &str = "ix86arch";

/// One of the three families that have event selectors.
pub(crate) struct Selectors(pub(crate) Family);

/// The processor behind a PMU. A catalog gives only the signature of its typical part, so the rest is filled
/// in.
fn processor(pmu: &PmuInfo) -> Option<Processor> {
    let found = Processor::from_identity(&pmu.identity)?;
    Some(Processor {
        counters: pmu.counters,
        ..match found.version {
            0 => Processor::typical(found.vendor, found.signature, found.core_type),
            _ => found,
        }
    })
}

fn encode(pmu: &PmuInfo, event: Event) -> Result<Encoding, Unfit> {
    processor(pmu).ok_or(Unfit::OtherFamily)?.encode(event)
}

fn intel_catalog(signature: Signature, core_type: Option<CoreType>) -> &'static str {
    let hybrid = |core, atom| match core_type {
        Some(CoreType::Efficiency) => atom,
        _ => core,
    };
    match (signature.family(), signature.model()) {
        (6, 0x0f | 0x16 | 0x17 | 0x1d) => "core",
        (6, 0x1a | 0x1e | 0x1f | 0x2e) => "nhm",
        (6, 0x25) => "wsm",
        (6, 0x2c | 0x2f) => "wsm_dp",
        (6, 0x2a | 0x2d) => "snb",
        (6, 0x3a | 0x3e) => "ivb",
        (6, 0x3c | 0x3f | 0x45 | 0x46) => "hsw",
        (6, 0x3d | 0x47 | 0x4f | 0x56) => "bdw",
        (6, 0x4e | 0x5e | 0x8e | 0x9e | 0xa5 | 0xa6) => "skl",
        (6, 0x55) => "skx",
        (6, 0x7d | 0x7e | 0x8c | 0x8d | 0xa7) => "icl",
        (6, 0x6a | 0x6c) => "icx",
        (6, 0x8f | 0xcf) => "spr",
        (6, 0xad | 0xae) => "gnr",
        (6, 0x97 | 0x9a | 0xb7 | 0xba | 0xbf | 0xd7) => hybrid("adl_core", "adl_atom"),
        (6, 0xaa | 0xac | 0xb5) => hybrid("mtl_core", "mtl_atom"),
        (6, 0xbd) => hybrid("lnl_core", "lnl_atom"),
        (6, 0xc5 | 0xc6) => hybrid("arl_core", "arl_atom"),
        (6, 0xcc | 0xd5 | 0xe5) => hybrid("ptl_core", "ptl_atom"),
        (0x12, 0x01 | 0x03) => hybrid("nvl_core", "nvl_atom"),
        (6, 0x37 | 0x4a | 0x4c | 0x4d | 0x5a) => "slm",
        (6, 0x5c | 0x5f) => "glm",
        (6, 0x7a) => "glp",
        (6, 0x86 | 0x96 | 0x9c) => "tmt",
        (6, 0xbe) => "adl_atom",
        (6, 0xaf | 0xb6) => "srf",
        _ => ARCHITECTURAL,
    }
}

fn amd_catalog(signature: Signature) -> &'static str {
    match (signature.family(), signature.model()) {
        (0x0f, _) => "amd64_k8_revg",
        (0x10, _) => "amd64_fam10h_barcelona",
        (0x15, _) => "amd64_fam15h_interlagos",
        (0x17, ..0x30) | (0x18, _) => "amd64_fam17h_zen1",
        (0x17, _) => "amd64_fam17h_zen2",
        (0x19, ..0x10 | 0x20..0x60) => "amd64_fam19h_zen3",
        (0x19, _) => "amd64_fam19h_zen4",
        (0x1a, ..0x30 | 0x40..0x50 | 0x60..0x80) => "amd64_fam1ah_zen5",
        (0x1a, _) => "amd64_fam1ah_zen6",
        _ => "amd64",
    }
}

/// The words with which to refuse a spec. `None` where the spec is sound and only this machine stands in the
/// way, which the event's reading then says.
fn refusal(unfit: Unfit) -> Option<Refusal> {
    Some(match unfit {
        Unfit::Hypervisor | Unfit::NoUncore => return None,
        Unfit::NoMapping | Unfit::OtherFamily | Unfit::NotImplemented => {
            "this PMU has no such event: pick one from `cargo barebench events`"
        }
        Unfit::NoCounter => {
            "no counter can count the event like this: drop the pin, a unit mask, or the \
             modifiers if it is a fixed counter's"
        }
        Unfit::NoFilter => "this counter cannot tell these levels apart: count at every level",
        Unfit::ReservedBits => "this PMU reserves one of these selector bits: drop the modifier",
        Unfit::NoAnyThread => "this PMU cannot count for both threads: drop the modifier",
        Unfit::FilterMissing => {
            "the event counts nothing without a value in its second register: name unit masks, \
             or give offcore_rsp, ldlat or frontend"
        }
        Unfit::FilterInvalid => {
            "the event has no second register that takes this value: name its unit masks instead"
        }
    })
}

/// Refuses what the registers would take, but would not count as the spec means it.
fn check_modifiers(draft: &Draft, encoding: &Encoding) -> Result<(), Refusal> {
    /// The low bits of the front-end register, when it selects bubbles.
    const BUBBLES: u64 = 0x06;

    let thresholds = draft
        .masks
        .iter()
        .map(|mask| mask.config & selector::COUNTER_MASK);
    let mut thresholds = thresholds.filter(|&threshold| threshold != 0);
    if let Some(first) = thresholds.next()
        && thresholds.any(|other| other != first)
    {
        return Err("these unit masks set different counter masks: ask for two events");
    }

    let is_of_a_model = draft.entry.is_some()
        && draft.catalog.family == Family::IntelCore
        && draft.catalog.name != ARCHITECTURAL;
    let compares = encoding.selector(Slot::default()) & selector::COUNTER_MASK != 0;
    if is_of_a_model && draft.attribute("e") == Some(1) && !compares {
        return Err("an edge needs a counter mask to compare with: add c=1");
    }

    let (msr, value) = encoding.filter(Slot::default()).unwrap_or_default();
    let filters = [
        ("offcore_rsp", matches!(msr, 0x1a6 | 0x1a7 | 0x3e0..=0x3e3)),
        ("ldlat", msr == 0x3f6),
        ("frontend", msr == 0x3f7),
        ("fe_thres", msr == 0x3f7 && value & 0xff == BUBBLES),
    ];
    let is_stray = |&(name, fits): &(&str, bool)| !fits && draft.attribute(name).is_some();
    if filters.iter().any(is_stray) {
        return Err("the attribute is for another kind of event: drop it");
    }
    Ok(())
}

/// The draft with what its attributes and its masks' tags imply.
fn completed(draft: &Draft) -> Event {
    let mut event = draft.event();
    let What::Native { config, extra, .. } = &mut event.what else {
        return event;
    };
    if draft.catalog.family == Family::Amd
        && let Some(number) = draft.attribute("event")
    {
        *config &= !(selector::EVENT_HIGH | 0xff);
        *config |= number >> 8 << 32 | number & 0xff;
    }
    // An offcore supplier counts nothing without a snoop outcome, so any will do if none is named.
    let needs = draft.tag("needs").and_then(|bits| bits.strip_prefix("0x"));
    if let Some(Ok(snoops)) = needs.map(|bits| u64::from_str_radix(bits, 16))
        && *extra & snoops == 0
    {
        *extra |= snoops;
    }
    event
}

impl Dialect for Selectors {
    fn catalog(&self, identity: &Identity) -> &'static str {
        let signature = Signature(identity.words[0]);
        match self.0 {
            Family::Amd => amd_catalog(signature),
            _ => intel_catalog(signature, CoreType::from_leaf(identity.words[1])),
        }
    }

    fn prefixes(&self) -> &'static [&'static str] {
        match self.0 {
            Family::IntelUncore => &["uncore"],
            Family::Amd => &["cpu"],
            _ => &["cpu", "cpu_core"],
        }
    }

    fn config_bits(&self) -> u64 {
        selector::COMMON
            | match self.0 {
                Family::IntelUncore => selector::RESET_OCCUPANCY,
                Family::Amd => selector::EVENT_HIGH | selector::GUEST_ONLY | selector::HOST_ONLY,
                _ => selector::ANY_THREAD,
            }
    }

    fn attributes(&self, _: &PmuInfo) -> &'static [Attribute] {
        match self.0 {
            Family::IntelUncore => UNCORE,
            Family::Amd => AMD,
            _ => INTEL,
        }
    }

    fn generic(&self, pmu: &PmuInfo, generic: Generic, asked: Event) -> Option<Mapping> {
        let what = What::Generic(generic);
        let mapping = processor(pmu)?.native(Event { what, ..asked }).ok()?;
        (self.0 != Family::IntelUncore).then_some(mapping)
    }

    fn confirms(&self, pmu: &PmuInfo, config: u64) -> bool {
        const NUMBER: u64 = selector::EVENT_HIGH | 0xff;
        let catalogs = pmu.catalogs().filter(|catalog| catalog.family == self.0);
        let rows = catalogs
            .flat_map(Catalog::rows)
            .map(|(entry, mask)| entry.values(mask).0);
        let masks = rows
            .filter(|row| (row ^ config) & NUMBER == 0)
            .reduce(|all, row| all | row);
        masks.is_some_and(|masks| config & selector::CODE & !masks == 0)
    }

    fn are_variants(&self, one: &Mask, other: &Mask) -> bool {
        (one.config ^ other.config) & selector::CODE == 0 && one.extra == other.extra
    }

    fn finish(&self, pmu: &PmuInfo, draft: &Draft) -> Result<Event, Refusal> {
        let event = completed(draft);
        match encode(pmu, event) {
            Ok(encoding) => check_modifiers(draft, &encoding).map(|()| event),
            Err(unfit) => refusal(unfit).map_or(Ok(event), Err),
        }
    }

    fn choice(&self, pmu: &PmuInfo, event: &Event, number: u8) -> Option<Choice> {
        encode(pmu, *event).ok()?.choice(number)
    }

    fn registers(
        &self,
        pmu: &PmuInfo,
        event: &Event,
        slot: Slot,
        emit: &mut dyn FnMut(&'static str, u64),
    ) {
        let Ok(encoding) = encode(pmu, *event) else {
            return;
        };
        emit("evtsel", encoding.selector(slot));
        if let Some((msr, value)) = encoding.filter(slot) {
            emit("extra", value);
            emit("extra_msr", msr.into());
        }
    }

    fn counter_name(&self, counter: u8) -> CounterName {
        match counter {
            Processor::UNCORE_FIXED => CounterName::Named("uncore_fixed"),
            CounterSet::UNCORE.. => CounterName::Indexed("uncore", counter - CounterSet::UNCORE),
            CounterSet::FIXED.. => CounterName::Indexed("fixed", counter - CounterSet::FIXED),
            _ => CounterName::Number(counter.into()),
        }
    }
}
