//! The Cortex-M driver on cores with a DWT, with SysTick alone, and in an emulator.

use barebench::event::cortex_m::Event;
use barebench::pmu::cortex_m::{Driver, Register, Registers, Switch, Wraps};
use barebench::pmu::{Backend, Call, Regions, RegionsError};
use barebench::{Pmu, Reading, Reason};
use barebench_models::conformance;
use barebench_models::conformance::{ModelledCore, Work};
use barebench_models::cortex_m::{Core, Design};
use std::cell::Cell;

const M4: Design = Design {
    id: 0x410f_c241,
    dwt: Some(0x4000_0000),
    has_lock: false,
    has_handler: true,
    is_even: false,
    is_privileged: true,
};
const M7: Design = Design {
    id: 0x411f_c272,
    has_lock: true,
    ..M4
};
const M0_PLUS: Design = Design {
    id: 0x410c_c601,
    dwt: None,
    ..M4
};
const EMULATOR: Design = Design {
    dwt: None,
    is_even: true,
    ..M4
};

conformance!(emulator, Core::new(EMULATOR));

// The checks left out here count instructions over more than 255 cycles, which the DWT cannot.
conformance!(
    locked_dwt, Core::new(Design { id: M4.id, ..M7 });
    passes_the_self_test,
    a_true_zero_is_a_value,
    puts_everything_back,
    a_long_count_is_right_or_overflowed,
    a_dead_counter_gives_a_reason,
    tampering_gives_a_reason,
    a_foreign_event_gives_a_reason_and_spares_the_rest,
    a_full_set_is_right_or_refused,
    a_core_has_one_token,
    emulated_cycles_never_pass_for_real
);
conformance!(m0_plus, Core::new(M0_PLUS); puts_everything_back, a_dead_counter_gives_a_reason);

fn count<const N: usize>(core: &Core, events: [Event; N], work: Work) -> [Reading; N] {
    core.leave_used();
    let mut pmu = Pmu::new(core.driver(), false).unwrap();
    let mut counters = pmu.counters(events).unwrap();
    counters.measure(|| core.execute(work)).1
}

fn cycles(design: Design, instructions: u64) -> Reading {
    count(
        &Core::new(design),
        [Event::Cycles],
        Work::plain(instructions),
    )[0]
}

#[test]
fn the_8_bit_counters_serve_short_windows_only() {
    use Event::*;
    let events = [
        Cycles,
        Instructions,
        LoadStoreCycles,
        ExtraCycles,
        SleepCycles,
    ];
    let work = |instructions| Work {
        loads: 30,
        ..Work::plain(instructions)
    };
    for has_handler in [false, true] {
        let core = Core::new(Design { has_handler, ..M4 });
        let mut right = [200, 100, 30, 70, 0].map(Reading::Measured);
        right[1] = Reading::Approximate(100, Reason::CORTEX_M_FORMULA);
        assert_eq!(count(&core, events, work(100)), right);
        let [cycles, rest @ ..] = count(&core, events, work(300));
        assert_eq!(cycles, Reading::Measured(600));
        assert_eq!(rest, [Reading::Overflowed(Reason::CORTEX_M_LONG_WINDOW); 4]);
    }
}

/// From the manual's timings: an `it` that folds, a `udiv` of 7 cycles, an `ldr` of 2, and a `wfi` that
/// sleeps for 20, with 22 to enter and leave a handler that is one `bx`.
#[test]
fn instructions_are_worked_out_where_arm_says_how() {
    let read = |design| {
        let core = Core::new(Design {
            has_handler: false,
            ..design
        });
        let mut pmu = Pmu::new(core.driver(), false).unwrap();
        let mut counters = pmu.counters([Event::Instructions]).unwrap();
        counters
            .measure(|| core.add([7 + 2 + 21 + 23, 6, 22, 20, 1, 1]))
            .1[0]
    };
    assert_eq!(read(M4), Reading::Approximate(5, Reason::CORTEX_M_FORMULA));
    assert_eq!(read(M7), Reading::Unsupported(Reason::CORTEX_M_NO_FORMULA));
}

#[test]
fn cyccnt_runs_on_between_windows_and_never_goes_back() {
    let core = Core::new(M4);
    let cyccnt = || core.read(Register(0xe000_1004));
    core.write(Register(0xe000_edfc), 1 << 24);
    core.write(Register(0xe000_1000), 1);
    core.execute(Work::plain(500_000));
    let mut pmu = Pmu::new(core.driver(), false).unwrap();
    let mut counters = pmu.counters([Event::Cycles]).unwrap();
    for _ in 0..2 {
        let before = cyccnt();
        core.execute(Work::plain(40));
        assert!(before >= 1_000_000 && cyccnt() == before + 80, "{before}");
        assert_eq!(
            counters.measure(|| core.execute(Work::plain(9))).1,
            [Reading::Measured(18)]
        );
    }
    let zeroed = counters.measure(|| core.write(Register(0xe000_1004), 0)).1;
    assert_eq!(zeroed, [Reading::Prohibited(Reason::REPROGRAMMED)]);
}

#[test]
fn regions_refuse_to_stop_the_firmwares_tick() {
    for (design, is_refused) in [(M0_PLUS, true), (M4, false)] {
        let core = &*Box::leak(Box::new(Core::new(Design {
            has_handler: false,
            ..design
        })));
        core.leave_used();
        let regions = &*Box::leak(Box::<Regions<1, 1, Driver<&Core>>>::default());
        let started = regions.start(Pmu::new(core.driver(), false).unwrap(), [Event::Cycles]);
        let in_use = RegionsError::InUse(Reason::CORTEX_M_SYSTICK_IN_USE);
        assert_eq!(started.err(), is_refused.then_some(in_use));
        assert_eq!(core.read(Register(0xe000_e010)) & 3, 3);
    }
}

#[test]
fn the_handler_extends_either_counter_and_its_cost_is_taken_off() {
    let no_cycle_counter = Design {
        dwt: Some(1 << 25),
        ..M4
    };
    for design in [
        M4,
        M7,
        M0_PLUS,
        no_cycle_counter,
        Design { dwt: None, ..M4 },
    ] {
        for instructions in ((1 << 23) - 20..(1 << 23) + 20).chain([1, 1 << 31, 10_000_000_007]) {
            assert_eq!(
                cycles(design, instructions),
                Reading::Measured(2 * instructions),
                "{design:?}"
            );
        }
    }
}

#[test]
fn a_wrap_that_nobody_counts_is_an_overflow() {
    let lost = Reading::Overflowed(Reason::CORTEX_M_LOST_WRAP);
    let no_handler = Design {
        has_handler: false,
        ..M0_PLUS
    };
    assert_eq!(cycles(no_handler, 8_000_000), Reading::Measured(16_000_000));
    assert_eq!(cycles(no_handler, 9_000_000), lost);
    let masked = Core::new(M0_PLUS);
    masked.masked.set(true);
    assert_eq!(
        count(&masked, [Event::Cycles], Work::plain(9_000_000)),
        [lost]
    );
}

#[test]
fn what_a_core_lacks_gives_a_reason() {
    let read = |design, event| count(&Core::new(design), [event], Work::plain(9))[0];
    let absent = Reading::Unsupported(Reason::CORTEX_M_NO_COUNTERS);
    for design in [
        M0_PLUS,
        Design {
            dwt: Some(1 << 24),
            ..M4
        },
    ] {
        assert_eq!(read(design, Event::Instructions), absent);
        assert_eq!(read(design, Event::LoadStoreCycles), absent);
    }
    let unprivileged = Design {
        is_privileged: false,
        ..M4
    };
    assert_eq!(
        read(unprivileged, Event::Cycles),
        Reading::Prohibited(Reason::CORTEX_M_UNPRIVILEGED)
    );
}

#[test]
fn other_interrupts_are_off_for_the_harness_and_on_again_after() {
    let core = Core::new(M0_PLUS);
    core.leave_used();
    let mut during = None;
    core.driver()
        .undisturbed(|_| during = Some(core.state().interrupts));
    assert_eq!((during, core.state().interrupts), (Some(0), 0x8421));
}

#[test]
fn a_handler_that_was_masked_across_wraps_gives_a_reason() {
    let core = Core::new(M0_PLUS);
    let mut pmu = Pmu::new(core.driver(), false).unwrap();
    let mut counters = pmu.counters([Event::Cycles]).unwrap();
    let (_, [cycles]) = counters.measure(|| {
        core.masked.set(true);
        core.execute(Work::plain(5 << 22));
        core.masked.set(false);
        Registers::barrier(&core);
    });
    assert_eq!(cycles, Reading::Overflowed(Reason::CORTEX_M_LOST_WRAP));
}

/// Two cores of one chip, which software cannot tell apart by any number.
#[derive(Clone, Copy)]
struct Twins(&'static Cell<&'static Core>);

// SAFETY: each window is the running core's.
unsafe impl Registers for Twins {
    fn has_handler(self) -> bool {
        self.0.get().has_handler()
    }
    fn take_wraps(self) -> Wraps {
        self.0.get().take_wraps()
    }
    fn is_privileged(self) -> bool {
        true
    }
    fn number(self) -> u32 {
        0xffff
    }
    fn read(self, register: Register) -> u32 {
        self.0.get().read(register)
    }
    fn write(self, register: Register, value: u32) {
        self.0.get().write(register, value);
    }
    fn barrier(self) {
        self.0.get().barrier();
    }
    fn window(self, switch: &Switch, call: Call<'_>) -> u32 {
        self.0.get().window(switch, call)
    }
    fn window_on_adds(self, switch: &Switch, rounds: usize) -> u32 {
        self.0.get().window_on_adds(switch, rounds)
    }
}

#[test]
fn regions_miss_a_call_on_the_other_core_and_leave_its_counters_alone() {
    for design in [M4, M0_PLUS].map(|design| Design {
        has_handler: false,
        ..design
    }) {
        let [first, second] = [(); 2].map(|()| &*Box::leak(Box::new(Core::new(design))));
        // The second core counts cycles as people do by hand.
        let by_hand = [
            (0xe000_e014, 0xff_ffff),
            (0xe000_e010, 5),
            (0xe000_edfc, 1 << 24),
            (0xe000_1000, 1),
        ];
        for (address, value) in by_hand
            .into_iter()
            .take(if design.dwt.is_some() { 4 } else { 2 })
        {
            second.write(Register(address), value);
        }
        let running = Twins(Box::leak(Box::new(Cell::new(first))));
        let regions = &*Box::leak(Box::<Regions<1, 1, Driver<Twins>>>::default());
        let pmu = Pmu::new(Driver::new(running), false).unwrap();
        regions.start(pmu, [Event::Cycles]).unwrap();
        regions.measure("work", || first.execute(Work::plain(4)));
        assert!(!regions.missed());

        running.0.set(second);
        let before = second.state();
        regions.measure("work", || {});
        assert!(regions.missed() && second.state() == before);
        assert_eq!(regions.get("work").unwrap().calls, 1);
        running.0.set(first);
        assert!(regions.stop().is_some());
    }
}

#[test]
fn a_wrap_of_cyccnt_is_seen_with_no_handler_while_systick_is_free() {
    let core = Core::new(Design {
        has_handler: false,
        ..M4
    });
    let mut pmu = Pmu::new(core.driver(), false).unwrap();
    let mut counters = pmu.counters([Event::Cycles]).unwrap();
    let mut cycles = |count: u64| counters.measure(|| core.execute(Work::plain(count / 2))).1[0];
    for count in [10, 1 << 24, 16_752_216, 3_000_000_000, (1 << 32) - 100] {
        assert_eq!(cycles(count), Reading::Measured(count));
    }
    for wraps in 1..50 {
        let lost = Reading::Overflowed(Reason::CORTEX_M_LOST_WRAP);
        assert_eq!(cycles((wraps << 32) + 1000), lost, "{wraps}");
    }
    assert_eq!(
        [0xe000_e010, 0xe000_e014].map(|address| core.read(Register(address))),
        [0, 0]
    );
}
