//! Holds each timing model to its figures, on traces that were recorded under QEMU.
//!
//! Each trace is one call of a C function that sorts, looks a table up, switches, recurses and makes
//! a supervisor call. Where the core can, it also divides, multiplies to 64 bits, makes unaligned
//! accesses and uses the FPU. A line is an instruction: its address, its bytes, and what it did.
//!
//! The figures are those of the models that were compared with silicon. A change that moves one
//! is a change of the model, and must be compared again with `./make silicon`.

use super::{A, JUMP, NOP, RET, Trace, frame};
use crate::isa::{Isa, Kind};
use crate::protocol::Record;
use crate::windows::Landmark;
use crate::{Causes, Costs, CycleSource, Profile, Profiler, Role};
use barebench_board::{Bytes, Chip, Core, Description, Timing};

/// One call, in blocks of at most `longest` instructions.
fn play(trace: &mut Trace, text: &str, longest: usize) {
    let hex = |text: &str| u64::from_str_radix(text, 16).unwrap();
    let bytes = |line: &[&str]| hex(line[1]).to_be_bytes()[8 - line[1].len() / 2..].to_vec();
    let lines: Vec<Vec<&str>> = text.lines().map(|line| line.split(' ').collect()).collect();
    let runs_on = |line: &Vec<&str>, _: &Vec<&str>| Isa::Thumb.classify(bytes(line)) == Kind::Plain;
    for block in lines.chunk_by(runs_on).flat_map(|run| run.chunks(longest)) {
        trace.block(
            hex(block[0][0]),
            block.iter().map(|line| bytes(line)).collect(),
        );
        for (place, line) in (0..).zip(block) {
            for word in &line[2..] {
                let (key, value) = word.split_once('=').unwrap_or((word, "0"));
                let value = hex(value);
                trace.push(match key {
                    "skipped" => Record::Skipped { place },
                    "operands" => Record::Operands {
                        place,
                        bytes: value,
                    },
                    "exception" => Record::Handler {
                        number: value as u16,
                        fpu: Default::default(),
                    },
                    _ => Record::Access {
                        place,
                        address: value,
                        size: 4,
                        is_store: key.starts_with("store"),
                    },
                });
            }
        }
    }
}

/// Adds a benchmark with a first call and `calls` more to a trace.
fn benchmark(mut trace: Trace, text: &str, calls: usize, longest: usize) -> Trace {
    trace.is_thumb = true;
    trace.mark(Landmark::Benchmark);
    trace.window(Role::Empty, |trace| {
        _ = trace.block(0x3000, vec![vec![0x70, 0x47]])
    });
    trace.window(Role::First, |trace| play(trace, text, longest));
    for _ in 0..calls {
        trace.window(Role::Call, |trace| play(trace, text, longest));
    }
    trace
}

/// The cycles of each instruction of a second call, by their causes. They are the same whether the model remembers a
/// block or works it out again.
fn causes(chip: &Chip, write: impl Fn(Trace) -> Trace) -> Vec<(u64, Causes)> {
    let [remembered, worked_out] = [false, true].map(|renumbers_blocks| {
        let trace = write(Trace {
            renumbers_blocks,
            ..Trace::default()
        });
        let profiler = Profiler::new(Some(&CycleSource::Model(Box::new(chip.clone()))), false);
        let profile = Profile::named_by(trace.analyse(profiler).unwrap().remove(0), |_| {
            vec![frame(A)]
        });
        let instructions = profile.instructions();
        instructions
            .iter()
            .map(|ran| (ran.address, ran.causes.unwrap()))
            .collect::<Vec<_>>()
    });
    assert_eq!(remembered, worked_out, "{chip}");
    remembered
}

/// The cycles of the calls after the first. They are the same however QEMU cuts its blocks, and in a profile.
fn cycles(chip: &Chip, text: &str, is_cold: bool) -> Vec<u64> {
    let [stepped, whole] = [1, 512].map(|longest| {
        let priced = benchmark(Trace::default(), text, 2, longest)
            .analyse(Costs::new(Some(chip.clone()), is_cold));
        priced.unwrap()[0][0].spent.map(|spent| spent.cycles).calls
    });
    assert_eq!(stepped, whole, "{chip}");
    if !is_cold {
        let causes = causes(chip, |trace| benchmark(trace, text, 1, 512));
        let total: u64 = causes.iter().map(|(_, causes)| causes.total()).sum();
        assert_eq!(total, whole[0], "{chip}");
    }
    whole
}

#[test]
fn each_model_keeps_its_figures() {
    let (plain, cache) = (Timing::default(), "256,2,16".parse().ok());
    let buffered = Timing {
        line_buffer: Some(Bytes(16)),
        ..plain
    };
    let flashes = [
        (0, plain),
        (3, plain),
        (3, buffered),
        (
            3,
            Timing {
                prefetch: true,
                ..buffered
            },
        ),
        (
            3,
            Timing {
                cache,
                cache_wait_states: 1,
                ..plain
            },
        ),
        (
            3,
            Timing {
                cache,
                prefetch: true,
                ..buffered
            },
        ),
    ];
    let (v6m, v7m, v7em) = (
        include_str!("recorded/armv6m.txt"),
        include_str!("recorded/armv7m.txt"),
        include_str!("recorded/armv7em.txt"),
    );
    // For each flash: the second call, the third, and one from cold.
    let expected: [(Core, &str, [[u64; 3]; 6]); 6] = [
        (
            Core::CortexM0,
            v6m,
            [
                [910, 910, 910],
                [1936, 1936, 1936],
                [1426, 1426, 1426],
                [1274, 1274, 1274],
                [1074, 1074, 1101],
                [944, 944, 958],
            ],
        ),
        (
            Core::CortexM0plus,
            v6m,
            [
                [816, 816, 816],
                [1842, 1842, 1842],
                [1332, 1332, 1332],
                [1219, 1219, 1219],
                [980, 980, 1007],
                [852, 852, 868],
            ],
        ),
        (
            Core::CortexM3,
            v7m,
            [
                [909, 909, 909],
                [2085, 2085, 2085],
                [1413, 1413, 1413],
                [1440, 1440, 1440],
                [1085, 1085, 1092],
                [973, 973, 975],
            ],
        ),
        (
            Core::CortexM4,
            v7em,
            [
                [929, 929, 929],
                [2249, 2249, 2249],
                [1498, 1498, 1498],
                [1473, 1473, 1473],
                [1144, 1144, 1153],
                [992, 992, 997],
            ],
        ),
        (
            Core::CortexM33,
            v7em,
            [
                [822, 822, 822],
                [1934, 1934, 1934],
                [1325, 1325, 1325],
                [1273, 1273, 1273],
                [1051, 1051, 1054],
                [878, 878, 886],
            ],
        ),
        (
            Core::CortexM7,
            v7em,
            [
                [788, 788, 948],
                [1939, 1939, 2095],
                [1301, 1301, 1459],
                [1202, 1202, 1353],
                [1060, 1060, 1217],
                [864, 864, 1012],
            ],
        ),
    ];
    for (core, text, expected) in expected {
        let found = flashes.map(|(wait_states, timing)| {
            let chip = Chip {
                wait_states,
                timing,
                ..Chip::new(core)
            };
            let warm = cycles(&chip, text, false);
            [warm[0], warm[1], cycles(&chip, text, true)[0]]
        });
        assert_eq!(found, expected, "{core:?}");
    }
}

#[test]
fn a_cortex_a_books_each_round_of_a_loop_that_it_remembers() {
    const ROUNDS: u64 = 100;
    // `ldr x0, [x0]` and `add x1, x0, #1`
    const LOAD: u32 = 0xf940_0000;
    const USE: u32 = 0x9100_0401;
    let board = Description::built_in("cortex-a53").unwrap().board;
    let causes = causes(&board.chip().unwrap().unwrap(), |mut trace| {
        trace.benchmark(|trace| {
            for _ in 0..ROUNDS {
                trace.run(A, 0, &[LOAD]).access(0x4000_0000, 8, false);
                trace.run(A, 1, &[USE, NOP, JUMP]);
            }
            trace.run(A, 4, &[RET]);
        });
        trace
    });
    // A load that hits has its result after three cycles, so the addition waits for at least one.
    let (_, of_addition) = causes[1];
    assert!(of_addition.total() >= 2 * ROUNDS, "{of_addition:?}");
    assert_eq!(causes[2].1.paired, ROUNDS);
}
