use super::*;
use crate::Counts;
use crate::analysis::caches::CacheSimulator;
use barebench_timing::Shapes;

/// The first call, and the one after it.
struct Simulation {
    cold: Counts,
    warm: Counts,
}

fn simulate(body: impl Fn(&mut Trace)) -> Simulation {
    let [l1i, l1d, ll] = ["1K,2,64", "4K,4,64", "16K,8,64"].map(|text| text.parse().unwrap());
    let simulator = CacheSimulator::new(Shapes { l1i, l1d, ll }, false);
    let found = Trace::default()
        .benchmark(body)
        .analyse(simulator)
        .unwrap()
        .remove(0);
    Simulation {
        cold: found.first.unwrap(),
        warm: found.calls[0],
    }
}

#[test]
fn strided_walks_miss_as_arithmetic_says() {
    // Stride and loads; then the misses of both levels, cold and warm.
    for (stride, loads, cold, warm) in [
        (8, 512, (64, 64), (0, 0)),        // just fits the first level
        (64, 128, (128, 128), (128, 0)),   // fits the last
        (64, 512, (512, 512), (512, 512)), // fits neither
        (1024, 4, (4, 4), (0, 0)),         // fills one set
        (1024, 5, (5, 5), (5, 0)),         // overflows it
    ] {
        let found = simulate(|trace| {
            for index in 0..loads {
                trace
                    .run(A, 0, &[NOP])
                    .load(0x10_0000 + index * stride)
                    .run(A, 1, &[JUMP]);
            }
        });
        assert_eq!((found.cold.l1_load_misses, found.cold.ll_load_misses), cold);
        assert_eq!((found.warm.l1_load_misses, found.warm.ll_load_misses), warm);
        assert_eq!(
            (found.warm.loads, found.warm.branches, found.warm.stores),
            (loads, loads, 0)
        );
    }
}

#[test]
fn an_access_that_straddles_lines_fetches_both_and_misses_once() {
    let cold = simulate(|trace| {
        trace.run(A, 0, &[NOP]).store(60).store(68).load(256);
        trace.run(A, 1, &[NOP]).load(0).load(64);
    })
    .cold;
    assert_eq!(
        (cold.stores, cold.l1_store_misses, cold.ll_store_misses),
        (1, 1, 1)
    );
    assert_eq!((cold.loads, cold.l1_load_misses), (2, 1));
}

#[test]
fn a_block_move_counts_alike_however_qemu_splits_it() {
    for size in [1, 8, 256] {
        let cold = simulate(|trace| {
            trace.run(A, 0, &[NOP]);
            for address in (8..8 + 256).step_by(size.into()) {
                trace.access(address, size, false);
            }
        })
        .cold;
        assert_eq!(
            (cold.loads, cold.l1_load_misses, cold.ll_load_misses),
            (1, 4, 4)
        );
    }
}

#[test]
fn code_larger_than_its_cache_misses_on_every_line() {
    let found = simulate(|trace| _ = trace.run(A, 0, &[NOP; 512]));
    assert_eq!(
        (found.cold.l1_fetch_misses, found.cold.ll_fetch_misses),
        (32, 32)
    );
    assert_eq!(
        (found.warm.l1_fetch_misses, found.warm.ll_fetch_misses),
        (32, 0)
    );
}

#[test]
fn the_empty_body_does_not_warm_the_cold_one() {
    assert_eq!(
        simulate(|trace| _ = trace.run(D, 999, &[RET]))
            .cold
            .l1_fetch_misses,
        1
    );
}

#[test]
fn a_block_move_without_accesses_is_noticed() {
    let found = simulate(|trace| {
        _ = trace
            .run(A, 0, &[DC_ZVA, DC_ZVA])
            .store(0)
            .store(8)
            .run(A, 2, &[DC_ZVA, NOP])
            .load(0)
    });
    assert_eq!(found.warm.unseen, 2);
}
