//! The RISC-V driver on harts that differ in all that the specification leaves open.

use barebench::event::riscv::Event;
use barebench::pmu::{Status, riscv::Driver};
use barebench::{Pmu, Reading, Reason};
use barebench_models::conformance;
use barebench_models::conformance::{Machine, Work};
use barebench_models::riscv::{Design, Hart, INSTRUCTIONS, LOADS};

const RV64: Design = Design {
    xlen: 64,
    programmable: 2,
    width: 40,
    absent_ones_trap: false,
    is_recent: true,
    has_fixed: true,
};
const RV32: Design = Design { xlen: 32, ..RV64 };
const OLD_RV32: Design = Design {
    absent_ones_trap: true,
    is_recent: false,
    ..RV32
};

conformance!(rv64, Hart::new(RV64));
conformance!(rv32, Hart::new(RV32));
conformance!(old_rv32, Hart::new(OLD_RV32));

fn take(hart: &Hart) -> Pmu<Driver<&Hart>> {
    Pmu::new(hart.driver(), false).unwrap()
}

fn count<const N: usize>(hart: &Hart, events: [Event; N], work: Work) -> [Reading; N] {
    let mut pmu = take(hart);
    let mut counters = pmu.counters(events).unwrap();
    counters.measure(|| hart.execute(work)).1
}

#[test]
fn counters_are_found_whether_absent_ones_trap_or_read_0() {
    for design in [RV64, RV32, OLD_RV32] {
        for (programmable, counters) in [(0, 0b101), (2, 0b11101), (29, 0xffff_fffd)] {
            let hart = Hart::new(Design {
                programmable,
                ..design
            });
            assert_eq!(take(&hart).available().0, counters);
        }
    }
    let bare = Hart::new(Design {
        has_fixed: false,
        ..OLD_RV32
    });
    let refused = Reading::Unsupported(Reason::RISCV_NO_COUNTERS);
    assert_eq!(count(&bare, [Event::CYCLES], Work::plain(5)), [refused]);
}

#[test]
fn no_carry_tears_a_read_on_rv32() {
    let hart = Hart::new(RV32);
    let mut pmu = take(&hart);
    let mut counters = pmu.counters([Event::CYCLES, Event::INSTRUCTIONS]).unwrap();
    for short_of_a_carry in 0..80 {
        hart.set_fixed((7 << 32) - short_of_a_carry);
        let ((), readings) = counters.measure(|| hart.execute(Work::plain(10)));
        assert_eq!(
            readings,
            [20, 10].map(Reading::Measured),
            "{short_of_a_carry}"
        );
    }
}

#[test]
fn a_raw_event_is_counted_refused_or_doubted() {
    let work = Work {
        loads: 30,
        ..Work::plain(100)
    };
    for design in [RV64, RV32, OLD_RV32] {
        let hart = Hart::new(design);
        let known = [INSTRUCTIONS, LOADS].map(Event::new);
        assert_eq!(count(&hart, known, work), [100, 30].map(Reading::Measured));
        let [dropped, idle] = count(&hart, [0x1_0000, 0x300].map(Event::new), work);
        assert_eq!(dropped, Reading::Unsupported(Reason::NOT_IMPLEMENTED));
        assert_eq!(
            idle,
            Reading::Approximate(0, Reason::RISCV_UNCONFIRMED_ZERO)
        );
        let [wide] = count(&hart, [Event::new(1 << 32 | INSTRUCTIONS)], work);
        assert_eq!(wide.status() == Status::Unsupported, !design.is_recent);
        assert_ne!(wide.value(), Ok(100), "the upper half was dropped");
    }
}

#[test]
fn a_narrow_counter_is_right_or_overflowed() {
    for design in [RV64, RV32] {
        let read = |length| {
            count(
                &Hart::new(design),
                [Event::new(INSTRUCTIONS)],
                Work::plain(length),
            )
        };
        assert_eq!(read(1 << 34), [Reading::Measured(1 << 34)]);
        assert_eq!(read((1 << 40) + 5), [Reading::Overflowed(Reason::OVERFLOW)]);
    }
}
