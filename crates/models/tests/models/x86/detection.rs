//! Detection never faults, and finds what is there.

use super::*;
use barebench::event::x86::{CoreType, IntelEvent, Processor, Signature, UncoreEvent, Vendor};
use barebench::event::{CounterSet, Family};
use barebench::{Generic, Reason};
use barebench_models::x86::Maker;

const PARTS: [Part; 13] = [
    Part::CORE_2,
    Part::NEHALEM,
    Part::NEHALEM_EX,
    Part::WESTMERE,
    Part::SKYLAKE,
    Part::SAPPHIRE_RAPIDS,
    Part::METEOR_LAKE_P,
    Part::METEOR_LAKE_E,
    Part::K8,
    Part::BARCELONA,
    Part::INTERLAGOS,
    Part::ZEN_2,
    Part::ZEN_4,
];

fn processor(model: &Model) -> Processor {
    Processor::from_identity(&take(model).identity()).unwrap()
}

#[track_caller]
fn assert_falls_back(model: &Model) {
    assert_eq!(take(model).identity().family, Family::Timer);
    let readings = measure(model, [Generic::RefCycles, Generic::Instructions]);
    assert_eq!(
        readings,
        [
            Reading::Measured(WORK.cycles),
            Reading::Unsupported(Reason::NO_PMU)
        ]
    );
}

#[test]
fn a_hidden_pmu_leaves_the_time_stamp_counter() {
    for part in PARTS {
        assert_falls_back(&Model::new(part.under(Host::Hiding)));
        assert_falls_back(&Model::new(part.under(Host::Masquerading)));
    }
}

#[test]
fn a_pmu_that_counts_nothing_leaves_the_time_stamp_counter() {
    for part in PARTS {
        let model = Model::new(part);
        model.break_counters();
        assert_falls_back(&model);
    }
}

#[test]
fn a_guest_touches_nothing_that_cpuid_does_not_promise() {
    assert_falls_back(&Model::new(Part::K8.under(Host::Virtual)));
    let model = Model::new(Part::NEHALEM.under(Host::Virtual));
    let offcore = IntelEvent::new(0xb7, 1).filter(1).event();
    let both_threads = IntelEvent::fixed(1).any_thread().event();
    let events = [
        UncoreEvent::CLOCK.event(),
        offcore,
        both_threads,
        Generic::Branches.into(),
    ];
    let hidden = Reading::Unsupported(Reason::HIDDEN_BY_HYPERVISOR);
    let refused = Reading::Unsupported(Reason::NO_ANY_THREAD);
    assert_eq!(
        measure(&model, events),
        [hidden, hidden, refused, Reading::Measured(70)]
    );
}

#[test]
fn the_counters_are_those_of_the_part_and_of_the_hosts_table() {
    for part in PARTS {
        let found = processor(&Model::new(part));
        let uncore = if part.uncore { 0x1ff << 48 } else { 0 };
        let own = ((1 << part.general) - 1) | ((1 << part.fixed) - 1) << 32 | uncore;
        assert_eq!(found.counters, CounterSet(own), "{part:x?}");
        assert_eq!(found.vendor == Vendor::Intel, part.maker == Maker::Intel);
        let typical = Processor::typical(found.vendor, found.signature, found.core_type);
        assert_eq!(
            (typical.counters, typical.version),
            (found.counters, part.version),
            "{part:x?}"
        );
    }
}

#[test]
fn signatures_give_the_families_and_models_of_the_manuals() {
    for (part, family, model) in [
        (Part::NEHALEM, 6, 0x1a),
        (Part::K8, 0xf, 0x6b),
        (Part::ZEN_4, 0x19, 0x11),
    ] {
        let signature = Signature(part.signature);
        assert_eq!((signature.family(), signature.model()), (family, model));
        assert_eq!(Signature::new(family, model).0, part.signature & !15);
    }
}

#[test]
fn each_kind_of_core_in_a_hybrid_part_gets_its_own_events() {
    let (big, small) = (
        Model::new(Part::METEOR_LAKE_P),
        Model::new(Part::METEOR_LAKE_E),
    );
    assert_eq!(processor(&big).core_type, Some(CoreType::Performance));
    assert_eq!(processor(&small).core_type, Some(CoreType::Efficiency));
    let offcore = [0x2a, 0xb7].map(|event| IntelEvent::new(event, 1).filter(1));
    let (loads, refused) = (
        Reading::Measured(300),
        Reading::Unsupported(Reason::FILTER_INVALID),
    );
    assert_eq!(measure(&big, offcore), [loads, refused]);
    assert_eq!(measure(&small, offcore), [refused, loads]);
}

#[test]
fn cycles_still_work_with_no_general_counter() {
    let model = Model::new(Part {
        general: 0,
        ..Part::SKYLAKE
    });
    let refused = Reading::Unsupported(Reason::NO_SUCH_COUNTER);
    assert_eq!(
        measure(&model, [Generic::Cycles, Generic::Branches]),
        [Reading::Measured(2000), refused]
    );
}

#[test]
fn no_generic_event_faults_on_any_part() {
    for part in PARTS
        .into_iter()
        .flat_map(|part| [part, part.under(Host::Virtual)])
    {
        let model = Model::new(part);
        for &generic in Generic::ALL {
            let [reading] = measure(&model, [generic]);
            let unusable = [
                Reason::FILTER_INVALID,
                Reason::RESERVED_SELECTOR_BITS,
                Reason::REPROGRAMMED,
            ];
            assert!(
                !reading
                    .value()
                    .is_err_and(|reason| unusable.contains(&reason)),
                "{generic:?} on {part:x?}"
            );
        }
    }
}

#[test]
fn cycles_reference_cycles_and_ticks_are_three_events() {
    let events = [Generic::Cycles, Generic::RefCycles, Generic::Ticks];
    // The model's fixed counter 2 runs at five times the core's clock, and its time stamps at once.
    assert_eq!(
        measure(&Model::new(Part::SKYLAKE), events),
        measured([2000, 10_000, 2000])
    );
    assert_eq!(
        measure(&Model::new(Part::ZEN_2), events),
        measured([2000, 2000, 2000])
    );
}
