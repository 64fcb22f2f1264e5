//! Sets, versions, authorisation and alerts, and the TOD clock where there is no facility.

use super::{take, z15};
use barebench::Reading::{Approximate, Measured, Prohibited, Simulated, Unsupported};
use barebench::event::Family;
use barebench::event::s390x::{Counter, Facilities, Model};
use barebench::pmu::s390x::Machine as _;
use barebench::{Event, Generic, Levels, Reading, Reason};
use barebench_models::conformance::{ModelledCore, Work};
use barebench_models::s390x::*;

const NOT_AUTHORISED: Reading = Prohibited(Reason::S390X_SET_NOT_AUTHORISED);

fn counter(number: u16) -> Event {
    Counter::new(number).unwrap().into()
}

/// The readings of a window in which `also` follows 1000 instructions.
fn measure_with<const N: usize>(
    cpu: &Cpu,
    events: [Event; N],
    also: impl FnOnce(),
) -> [Reading; N] {
    let mut pmu = take(cpu);
    let mut counters = pmu.counters(events).unwrap();
    let body = || {
        cpu.execute(Work::plain(1000));
        also();
    };
    counters.measure(body).1
}

fn measure<const N: usize>(cpu: &Cpu, numbers: [u16; N]) -> [Reading; N] {
    measure_with(cpu, numbers.map(counter), || {})
}

#[test]
fn every_set_counts_in_one_pass_however_it_is_read() {
    let numbers = [2, 5, 64, 83, 128, 286, 448, 449];
    let right = numbers.map(|number| Measured(1000 * u64::from(number)));

    let with_stcctm = Cpu::new(Config::Z15);
    assert_eq!(measure(&with_stcctm, numbers), right);
    let self_test_alone = Cpu::new(Config::Z15);
    take(&self_test_alone);
    assert_eq!(with_stcctm.ecctrs, self_test_alone.ecctrs);

    let without = z15(|config| config.facilities = &[40, 67]);
    assert_eq!(measure(&without, numbers), right);

    let storing_too_few = Cpu::new(Config::Z15);
    storing_too_few.stcctm_limit.set(1);
    assert_eq!(measure(&storing_too_few, numbers), right);
}

#[test]
fn the_versions_decide_which_counters_exist() {
    let last_counters: [(u16, u16, &[u16]); 6] = [
        (1, 1, &[5, 37, 79, 159]),
        (1, 2, &[5, 37, 79, 175]),
        (1, 3, &[5, 37, 79, 255]),
        (3, 5, &[5, 33, 79, 255, 495]),
        (3, 6, &[5, 33, 83, 287, 495]),
        (3, 8, &[5, 33, 83, 287, 495]),
    ];
    for (cfvn, csvn, lasts) in last_counters {
        let cpu = z15(|config| {
            config.cfvn = cfvn;
            config.csvn = csvn;
        });
        let exists = |number| {
            let firsts = [0, 32, 64, 128, 448].into_iter();
            firsts
                .zip(lasts)
                .any(|(first, &last)| (first..=last).contains(&number))
        };
        for number in (0..=287).chain(448..=495) {
            let [reading] = measure(&cpu, [number]);
            let missing = reading == Unsupported(Reason::NOT_IMPLEMENTED);
            assert_eq!(
                reading.value().is_ok(),
                exists(number),
                "{number}: {reading:?}"
            );
            assert_eq!(missing, !exists(number), "{number} of {cfvn}, {csvn}");
        }
    }
}

#[test]
fn an_unauthorised_set_is_prohibited_and_spares_the_others() {
    let cpu = z15(|config| config.authorised = BASIC);
    let [counted, rest @ ..] = measure(&cpu, [1, 33, 76, 130, 448]);
    assert_eq!((counted, rest), (Measured(1000), [NOT_AUTHORISED; 4]));
}

#[test]
fn without_the_basic_set_the_others_still_count_and_a_zero_is_true() {
    let cpu = z15(|config| config.authorised = CRYPTO | PROBLEM_STATE);
    let right = [NOT_AUTHORISED, Measured(76_000), Measured(0), Measured(0)];
    assert_eq!(measure(&cpu, [0, 76, 79, 33]), right);
    let why = Some(Reason::S390X_SET_NOT_AUTHORISED);
    assert_eq!(take(&cpu).health().trouble, [why, why, None]);
}

#[test]
fn ticks_need_no_authorisation() {
    let cpu = z15(|config| config.authorised = 0);
    let [ticks] = measure_with(&cpu, [Generic::Ticks.into()], || {});
    assert!(ticks.value().unwrap().abs_diff(4096) <= 1, "{ticks:?}");
}

#[test]
fn a_change_of_authorisation_is_followed() {
    let cpu = Cpu::new(Config::Z15);
    let mut pmu = take(&cpu);
    let mut counters = pmu.counters([1, 76].map(counter)).unwrap();
    let during = counters.measure(|| cpu.authorise(BASIC)).1;
    assert_eq!(
        during,
        [Prohibited(Reason::S390X_SET_REFUSED), NOT_AUTHORISED]
    );
    let after = counters.measure(|| cpu.execute(Work::plain(9))).1;
    assert_eq!(after, [Measured(9), NOT_AUTHORISED]);
    drop(counters);

    cpu.authorise(BASIC | CRYPTO);
    let mut counters = pmu.counters([counter(76)]).unwrap();
    assert_eq!(
        counters.measure(|| cpu.execute(Work::plain(1))).1,
        [Measured(76)]
    );
}

#[test]
fn a_refused_lcctl_is_prohibited() {
    let cpu = Cpu::new(Config::Z15);
    cpu.refuses.set(true);
    assert_eq!(measure(&cpu, [1]), [Prohibited(Reason::S390X_SET_REFUSED)]);
}

#[test]
fn a_loss_spoils_its_own_sets_even_if_the_firmware_handles_alerts() {
    let lost = Prohibited(Reason::S390X_COUNTS_LOST);
    for (alert, right) in [
        (COUNTER_DATA_LOST, [lost, Measured(448_000)]),
        (MT_DATA_LOST, [Measured(1000), lost]),
        (SAMPLE_DATA_LOST, [Measured(1000), Measured(448_000)]),
    ] {
        let cpu = Cpu::new(Config::Z15);
        cpu.allow_alerts(true);
        assert_eq!(
            measure_with(&cpu, [1, 448].map(counter), || cpu.raise(alert)),
            right
        );
    }
}

#[test]
fn a_counter_that_went_backwards_was_cleared() {
    let cpu = Cpu::new(Config::Z15);
    cpu.lcctl(0x2_0002);
    cpu.execute(Work::plain(1_000_000));
    let restart = || assert_eq!([cpu.lcctl(0), cpu.lcctl(0x2_0002)], [0, 0]);
    assert_eq!(
        measure_with(&cpu, [counter(1)], restart),
        [Prohibited(Reason::REPROGRAMMED)]
    );
}

#[test]
fn the_firmwares_own_sets_keep_their_counts() {
    let cpu = Cpu::new(Config::Z15);
    cpu.lcctl(0x8_0008);
    cpu.execute(Work::plain(1_000_000));
    assert_eq!(measure(&cpu, [1]), [Measured(1000)]);
    assert_eq!(cpu.ecctr(64).0 / 64_000, 1000);
}

#[test]
fn the_mt_set_needs_multithreading() {
    let cpu = z15(|config| config.multithreading = false);
    assert_eq!(
        measure(&cpu, [448]),
        [Unsupported(Reason::S390X_NO_MULTITHREADING)]
    );
}

#[test]
fn an_extended_counter_belongs_to_its_machine() {
    let cpu = z15(|config| config.machine_type = 0x8562);
    let idle = Counter::new(143).unwrap();
    let events = [idle.of(Model::Z15), idle.of(Model::Z16), idle].map(Event::from);
    let right = [
        Measured(0),
        Unsupported(Reason::S390X_OTHER_MODEL),
        Approximate(0, Reason::S390X_UNNAMED_COUNTER),
    ];
    assert_eq!(measure_with(&cpu, events, || {}), right);
}

#[test]
fn user_code_is_counted_by_the_problem_state_set_where_it_has_the_counter() {
    let events = [counter(0), counter(4), counter(64)].map(|event| event.at(Levels::USER));
    let no_filter = Unsupported(Reason::NO_FILTER);
    for (config, data_misses) in [(Config::Z10, Measured(36 * 7)), (Config::Z15, no_filter)] {
        let cpu = Cpu::new(config);
        let work = Work {
            user: true,
            ..Work::plain(7)
        };
        let readings = measure_with(&cpu, events, || cpu.execute(work));
        assert_eq!(readings, [Measured(14), data_misses, no_filter]);
    }
}

#[test]
fn the_identity_tells_the_facilities() {
    let cpu = z15(|config| {
        config.authorised = BASIC;
        config.may_sample = [true, false];
    });
    let found = Facilities::from_identity(&take(&cpu).identity()).unwrap();
    assert_eq!(found.model(), Some(Model::Z15));
    assert_eq!((found.cfvn, found.csvn, found.authorised), (3, 6, BASIC));
    let limits = found.sampling.unwrap();
    assert_eq!((limits.basic, limits.diagnostic), (true, false));
    assert_eq!(limits.min_period..=limits.max_period, PERIODS);
}

#[test]
fn without_the_facility_or_the_privilege_the_clock_serves_and_nothing_traps() {
    let machines = [
        z15(|config| config.facilities = &[40]),
        z15(|config| config.facilities = &[67, 68, 142]),
        z15(|config| config.supervisor = false),
    ];
    for cpu in machines {
        assert_eq!(take(&cpu).identity().family, Family::Timer);
        let events = [
            Generic::Instructions.into(),
            Generic::Cycles.into(),
            counter(1),
        ];
        let right = [
            Measured(1000),
            Unsupported(Reason::NO_CYCLE_COUNTER),
            Unsupported(Reason::NO_PMU),
        ];
        assert_eq!(measure_with(&cpu, events, || {}), right);
    }
}

#[test]
fn the_clock_counts_instructions_exactly_at_every_phase() {
    let cpu = z15(|config| config.facilities = &[40]);
    let mut pmu = take(&cpu);
    let mut counters = pmu
        .counters([Generic::Instructions, Generic::Ticks])
        .unwrap();
    // The clock's pattern of steps repeats every 125 instructions.
    for length in (0..300).chain([1 << 40]) {
        for _ in 0..125 {
            cpu.execute(Work::plain(1));
            let [count, ticks] = counters.measure(|| cpu.execute(Work::plain(length))).1;
            assert_eq!(count, Measured(length));
            assert!(matches!(ticks, Simulated(..)), "{ticks:?}");
        }
    }
}

#[test]
fn the_clocks_jitter_does_not_add_up_over_many_windows() {
    let cpu = z15(|config| config.facilities = &[40]);
    let mut pmu = take(&cpu);
    let mut counters = pmu.counters([Generic::Instructions]).unwrap();
    // Each round takes 125 instructions, so every window errs the same way.
    for _ in 0..1000 {
        counters.start();
        cpu.execute(Work::plain(4));
        counters.stop();
        cpu.execute(Work::plain(119));
    }
    assert_eq!(counters.read(), [Measured(5 * 1000)]);
}
