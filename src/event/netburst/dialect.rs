//! The Pentium 4's side of specs, `encode` and the listing.

use super::portable::{self, COMPARE, COMPLEMENT, EDGE, MASK, NOT_AWAKE, SIBLING, TAG, THRESHOLD};
use super::{Invalid, Kind, Model, Replay, Thread, cccr_msr, counter_msr};
use crate::event::Mapping;
use crate::event::dialect::{Attribute, Dialect, Draft, Field, Refusal};
use crate::event::{Event, Generic, Identity, PmuInfo, What};
use crate::plan::{Choice, Demand, Slot};

pub(crate) struct NetBurst;

const fn attribute(
    names: &'static [&'static str],
    bits: u8,
    field: portable::PackedField,
    description: &'static str,
) -> Attribute {
    Attribute {
        names,
        bits,
        field: Field::Config(field.shift),
        description,
    }
}

#[rustfmt::skip]
const ATTRIBUTES: &[Attribute] = &[
    Attribute {
        field: Field::UnitMask(MASK.shift),
        ..attribute(&["emask", "umask"], 16, MASK, "The event mask as a number.")
    },
    attribute(&["thr", "threshold"], 4, THRESHOLD, "Count the cycles with more events than this."),
    attribute(&["cmpl", "complement"], 1, COMPLEMENT, "Count the other cycles instead."),
    attribute(&["e", "edge"], 1, EDGE, "Count only the first of each run of such cycles."),
    attribute(&["compare"], 1, COMPARE, "Compare with the threshold even if it is 0."),
    attribute(&["tag"], 4, TAG, "Tag the micro-operations with these bits, for execution_event."),
    Attribute {
        field: Field::Other,
        ..attribute(
            &["active_thread"], 2, NOT_AWAKE,
            "Hyper-Threading: count while 0, 1 or 2 threads are awake, or 3 for any.",
        )
    },
    attribute(&["count_sibling_usr"], 1, SIBLING, "Hyper-Threading: add the other thread's user code."),
    Attribute {
        field: Field::Config(SIBLING.shift + 1),
        ..attribute(&["count_sibling_sys"], 1, SIBLING, "Hyper-Threading: add the other thread's kernel code.")
    },
];

fn typed(pmu: &PmuInfo, event: Event) -> Result<super::Event, Invalid> {
    Model::from_identity(&pmu.identity).admit(event.try_into()?)
}

impl Dialect for NetBurst {
    fn catalog(&self, identity: &Identity) -> &'static str {
        if Model::from_identity(identity).implements(Kind::InstrCompleted) {
            "netburst_p"
        } else {
            "netburst"
        }
    }

    fn prefixes(&self) -> &'static [&'static str] {
        &["cpu", "netburst"]
    }

    fn config_bits(&self) -> u64 {
        (1 << portable::CONFIG_BITS) - 1
    }

    fn attributes(&self, _: &PmuInfo) -> &'static [Attribute] {
        ATTRIBUTES
    }

    fn generic(&self, pmu: &PmuInfo, generic: Generic, asked: Event) -> Option<Mapping> {
        let (native, exact) = Model::from_identity(&pmu.identity).generic(generic)?;
        let event = native.at(asked.levels).within(asked.counters).into();
        Some(Mapping { event, exact })
    }

    fn finish(&self, pmu: &PmuInfo, draft: &Draft) -> Result<Event, Refusal> {
        let mut event = draft.event();
        if let Some(awake) = draft.attribute("active_thread")
            && let What::Native { config, .. } = &mut event.what
        {
            *config |= NOT_AWAKE.put(!awake);
        }
        let typed = typed(pmu, event).map_err(Invalid::text)?;
        if typed.choice(0).is_none() {
            return Err("no ESCR for this event is wired to that counter: drop the pin");
        }
        Ok(typed.into())
    }

    fn link(&self, _: &PmuInfo, events: &mut [Event]) -> Result<(), (usize, Refusal)> {
        for place in 0..events.len() {
            let Ok(event) = super::Event::try_from(events[place]) else {
                continue;
            };
            let list = events.iter().filter_map(|&other| other.try_into().ok());
            let fed = event.fed_by(list).map_err(|why| (place, why.text()))?;
            events[place] = fed.into();
        }
        Ok(())
    }

    fn choice(&self, pmu: &PmuInfo, event: &Event, number: u8) -> Option<Choice> {
        typed(pmu, *event).ok()?.choice(number)
    }

    fn registers(
        &self,
        pmu: &PmuInfo,
        event: &Event,
        slot: Slot,
        emit: &mut dyn FnMut(&'static str, u64),
    ) {
        let typed = typed(pmu, *event).ok();
        let Some(route) = typed.and_then(|event| event.route(slot.choice, Thread::First)) else {
            return;
        };
        let mut emit = |key, value: u32| emit(key, value.into());
        emit("escr", route.counted.value);
        emit("cccr", route.cccr | super::CCCR_ENABLE);
        emit("escr_msr", route.counted.escr.msr());
        emit("cccr_msr", cccr_msr(slot.counter));
        emit("counter_msr", counter_msr(slot.counter));
        if let Some([enable, matrix]) = route.replay.map(Replay::values) {
            emit("pebs_enable", enable);
            emit("pebs_matrix_vert", matrix);
        }
        let keys = [
            ("helper_escr", "helper_escr_msr"),
            ("helper2_escr", "helper2_escr_msr"),
        ];
        for (helper, (value, msr)) in route.helpers.into_iter().flatten().zip(keys) {
            emit(value, helper.value);
            emit(msr, helper.escr.msr());
        }
    }

    fn siblings_share_counters(&self, pmu: &PmuInfo) -> bool {
        Model::from_identity(&pmu.identity).hyper_threading
    }

    fn notes(&self, _: &PmuInfo) -> &'static [&'static str] {
        &[
            "Each event also takes one of two ESCRs, so two events that share a pair fill it, \
             however many counters are free.",
            "The three events that count tags bring their helper along when a metric is named: \
             replay_event:SP_LD_RET, front_end_event:TAGLOADS, execution_event:x87_FP_uop. A pass \
             holds one replay metric at most.",
            "With Hyper-Threading, the two threads of a core share every counter, and take turns.",
        ]
    }
}
