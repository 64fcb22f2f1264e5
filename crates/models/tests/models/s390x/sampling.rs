//! The ring of sample-data blocks, and all that can go wrong with it.

use super::{take, z15};
use barebench::Reason;
use barebench::pmu::s390x::{Machine as _, Mode, Page};
use barebench::pmu::{Sampler, SamplingError};
use barebench_models::conformance::{ModelledCore, Work};
use barebench_models::s390x::*;

/// A sampling period long enough that the driver's own instructions never add up to a sample.
const PERIOD: u64 = 1_000_000;
const IN_A_BLOCK: u64 = 126;

fn pages(count: usize) -> &'static mut [Page] {
    vec![Page::ZEROED; count].leak()
}

/// Spends one period in this state.
fn stand(cpu: &Cpu, psw: Psw) {
    cpu.psw.set(psw);
    cpu.execute(Work::plain(PERIOD / 2));
}

/// Has one sample taken at each of the addresses.
fn visit(cpu: &Cpu, addresses: impl IntoIterator<Item = u64>) {
    for address in addresses {
        let psw = Psw {
            address,
            ..Psw::default()
        };
        stand(cpu, psw);
    }
}

fn drain(sampler: &mut impl Sampler) -> (Vec<u64>, Result<u64, SamplingError>) {
    let mut addresses = Vec::new();
    let lost = sampler.drain(|sample| addresses.push(sample.address));
    (addresses, lost)
}

#[test]
fn a_ring_holds_what_its_blocks_can_and_counts_the_rest_as_lost() {
    // One table, a full one, one and a spare page, then two and three tables.
    for (count, blocks) in [
        (2, 1),
        (3, 2),
        (512, 511),
        (513, 511),
        (514, 512),
        (1026, 1023),
    ] {
        let cpu = Cpu::new(Config::Z15);
        let mut pmu = take(&cpu);
        let mut sampler = pmu.sampler(Mode::Basic, pages(count)).unwrap();
        let room = blocks * IN_A_BLOCK;
        for taken in [room + 40, 5, room] {
            sampler.sample(PERIOD, || visit(&cpu, 0..taken)).unwrap();
            let (addresses, lost) = drain(&mut sampler);
            assert!(
                addresses.into_iter().eq(0..taken.min(room)),
                "{count} pages"
            );
            assert_eq!(lost, Ok(taken.saturating_sub(room)), "{count} pages");
        }
    }
}

#[test]
fn a_running_sampler_gives_its_full_blocks_round_after_round() {
    let cpu = Cpu::new(Config::Z15);
    let mut pmu = take(&cpu);
    let mut sampler = pmu.sampler(Mode::Basic, pages(4)).unwrap();
    sampler.start(PERIOD).unwrap();
    let mut all = Vec::new();
    for round in 0..20 {
        visit(&cpu, round * 200..(round + 1) * 200);
        let (addresses, lost) = drain(&mut sampler);
        assert_eq!((addresses.len() as u64 % IN_A_BLOCK, lost), (0, Ok(0)));
        all.extend(addresses);
    }
    sampler.stop();
    all.extend(drain(&mut sampler).0);
    assert!(all.into_iter().eq(0..4000));
    assert_eq!(cpu.samples_and_links().1, 4000 / (3 * IN_A_BLOCK));
}

#[test]
fn samples_that_fall_due_during_a_drain_are_kept_or_counted() {
    let cpu = Cpu::new(Config::Z15);
    let mut pmu = take(&cpu);
    let mut sampler = pmu.sampler(Mode::Basic, pages(3)).unwrap();
    sampler.start(3).unwrap();
    let (mut kept, mut lost) = (0, 0);
    for length in [1000, 10, 300, 5000, 0] {
        cpu.execute(Work::plain(length));
        if length == 0 {
            sampler.stop();
        }
        let each = |_: barebench::pmu::Sample<'_>| {
            kept += 1;
            cpu.execute(Work::plain(2));
        };
        lost += sampler.drain(each).unwrap();
    }
    assert!(kept > 0 && lost > 0);
    assert_eq!(kept + lost, cpu.samples_and_links().0);
}

#[test]
fn a_restart_goes_on_where_the_stop_left_off() {
    let cpu = Cpu::new(Config::Z15);
    let mut pmu = take(&cpu);
    let mut sampler = pmu.sampler(Mode::Basic, pages(4)).unwrap();
    for addresses in [0..100, 100..126, 126..300] {
        sampler.sample(PERIOD, || visit(&cpu, addresses)).unwrap();
        visit(&cpu, [9999]);
    }
    assert_eq!(drain(&mut sampler), ((0..300).collect(), Ok(0)));
    assert_eq!(drain(&mut sampler), (vec![], Ok(0)));
}

#[test]
fn samples_carry_the_tag() {
    let cpu = Cpu::new(Config::Z15);
    let mut pmu = take(&cpu);
    let mut sampler = pmu.sampler(Mode::Basic, pages(2)).unwrap();
    sampler.start(PERIOD).unwrap();
    for tag in [7, 0x0123_4567_89ab_cdef] {
        sampler.tag(tag);
        visit(&cpu, [0]);
    }
    sampler.stop();
    let mut tags = Vec::new();
    sampler.drain(|sample| tags.push(sample.tag)).unwrap();
    assert_eq!(tags, [7, 0x0123_4567_89ab_cdef]);
}

#[test]
fn diagnostic_entries_come_with_their_samples() {
    let cpu = Cpu::new(Config::Z15);
    let mut pmu = take(&cpu);
    let mut sampler = pmu.sampler(Mode::Diagnostic, pages(4)).unwrap();
    let spoilt = Psw {
        no_diagnosis: true,
        ..Psw::default()
    };
    let work = || {
        stand(&cpu, spoilt);
        visit(&cpu, 1..110);
    };
    sampler.sample(PERIOD, work).unwrap();
    let mut next = 0;
    let lost = sampler.drain(|sample| {
        assert_eq!(sample.address, next);
        if next == 0 {
            assert_eq!(sample.raw.len(), 32);
        } else {
            assert_eq!(sample.raw.len(), 32 + DIAGNOSTIC_BYTES);
            assert_eq!(sample.raw[32..34], [0x80, 0x01]);
        }
        next += 1;
    });
    // 34 entries of 117 bytes fit in a block.
    assert_eq!((next, lost), (3 * 34, Ok(110 - 3 * 34)));
}

#[test]
fn waiting_and_invalid_samples_are_skipped_and_limited_sampling_ends_the_block() {
    let cpu = Cpu::new(Config::Z15);
    let mut pmu = take(&cpu);
    let mut sampler = pmu.sampler(Mode::Basic, pages(2)).unwrap();
    let flags = [[0x28, 0], [0x10, 0], [0x01, 0], [0, 0], [0, 0x10], [0, 0]];
    for _ in 0..2 {
        sampler.start(PERIOD).unwrap();
        for (address, flags) in (0..).zip(flags) {
            let no_diagnosis = false;
            stand(
                &cpu,
                Psw {
                    address,
                    flags,
                    no_diagnosis,
                },
            );
        }
        sampler.stop();
        assert_eq!(drain(&mut sampler), (vec![0, 3], Ok(0)));
    }
}

#[test]
fn the_period_is_checked_against_the_machines_limits() {
    let cpu = Cpu::new(Config::Z15);
    let mut pmu = take(&cpu);
    let mut sampler = pmu.sampler(Mode::Basic, pages(2)).unwrap();
    let (min, max) = PERIODS.into_inner();
    for asked in [0, min - 1, max + 1] {
        assert_eq!(
            sampler.start(asked),
            Err(SamplingError::Period { asked, min, max })
        );
    }
    assert_eq!([sampler.start(min), sampler.start(max)], [Ok(()), Ok(())]);
}

#[test]
fn what_keeps_a_sampler_from_starting_is_named() {
    let refusal = |cpu: &Cpu, mode, count| {
        let mut pmu = take(cpu);
        let before = cpu.state();
        let started = pmu
            .sampler(mode, pages(count))
            .and_then(|mut sampler| sampler.start(PERIOD));
        assert_eq!(cpu.state(), before);
        started.err()
    };
    let because = |reason| Some(SamplingError::Unavailable(reason));
    let not_authorised = because(Reason::S390X_SAMPLING_NOT_AUTHORISED);

    let absent = z15(|config| config.facilities = &[40, 67]);
    assert_eq!(
        refusal(&absent, Mode::Basic, 2),
        because(Reason::NO_SAMPLER)
    );
    let alone = z15(|config| config.facilities = &[40, 68]);
    assert_eq!(refusal(&alone, Mode::Basic, 2), None);
    let forbidden = z15(|config| config.may_sample = [false, false]);
    assert_eq!(refusal(&forbidden, Mode::Basic, 2), not_authorised);
    let basic_only = z15(|config| config.may_sample = [true, false]);
    assert_eq!(refusal(&basic_only, Mode::Basic, 2), None);
    assert_eq!(refusal(&basic_only, Mode::Diagnostic, 2), not_authorised);

    let cpu = Cpu::new(Config::Z15);
    cpu.allow_alerts(true);
    for count in [0, 1] {
        let (given, needed) = (count * 4096, 8192);
        let too_small = Some(SamplingError::Memory { given, needed });
        assert_eq!(refusal(&cpu, Mode::Basic, count), too_small);
    }
    cpu.refuses.set(true);
    assert_eq!(
        refusal(&cpu, Mode::Basic, 2),
        because(Reason::S390X_SAMPLING_REFUSED)
    );
    cpu.refuses.set(false);
    cpu.suspended.set(true);
    assert_eq!(
        refusal(&cpu, Mode::Basic, 2),
        because(Reason::S390X_SAMPLING_SUSPENDED)
    );
    cpu.suspended.set(false);

    let mut pmu = take(&cpu);
    let mut leaked = pmu.sampler(Mode::Basic, pages(2)).unwrap();
    leaked.start(PERIOD).unwrap();
    std::mem::forget(leaked);
    drop(pmu);
    assert_eq!(
        refusal(&cpu, Mode::Basic, 2),
        because(Reason::S390X_SAMPLING_BUSY)
    );
}

#[test]
fn an_uncounted_loss_is_an_error_that_keeps_the_samples_and_passes() {
    type Mishap = fn(&Cpu);
    let turn_off: Mishap = |cpu| {
        // SAFETY: these controls lead to no memory.
        unsafe { cpu.lsctl(&Default::default()) };
    };
    let mishaps: [(Mishap, _); 4] = [
        (
            |cpu| cpu.raise(SAMPLE_DATA_LOST),
            Reason::S390X_SAMPLES_LOST,
        ),
        (
            |cpu| cpu.raise(INCORRECT_TABLE_ENTRY),
            Reason::S390X_SAMPLE_MEMORY,
        ),
        (turn_off, Reason::S390X_SAMPLES_LOST),
        (Cpu::forbid_sampling, Reason::S390X_SAMPLING_NOT_AUTHORISED),
    ];
    for ((mishap, reason), stop) in mishaps.into_iter().flat_map(|m| [(m, false), (m, true)]) {
        let cpu = Cpu::new(Config::Z15);
        cpu.allow_alerts(true);
        let mut pmu = take(&cpu);
        let mut sampler = pmu.sampler(Mode::Basic, pages(3)).unwrap();
        sampler.start(PERIOD).unwrap();
        visit(&cpu, 0..130);
        mishap(&cpu);
        if stop {
            sampler.stop();
            assert_eq!(sampler.start(PERIOD), Err(reason.into()));
        }
        assert_eq!(
            drain(&mut sampler),
            ((0..130).collect(), Err(reason.into()))
        );
        if reason != Reason::S390X_SAMPLING_NOT_AUTHORISED {
            sampler.sample(PERIOD, || visit(&cpu, [5])).unwrap();
            assert_eq!(drain(&mut sampler), (vec![5], Ok(0)));
        }
    }
}

#[test]
fn a_sampler_leaves_the_cpu_as_it_was_and_its_memory_fit_for_another() {
    let cpu = Cpu::new(Config::Z15);
    cpu.leave_used();
    let before = cpu.state();
    let mut pmu = take(&cpu);
    let mut first = pmu.sampler(Mode::Diagnostic, pages(3)).unwrap();
    first.tag(1);
    first.start(PERIOD).unwrap();
    visit(&cpu, 0..500);
    let memory = first.into_memory();
    assert_eq!(cpu.state(), before);

    let mut second = pmu.sampler(Mode::Basic, memory).unwrap();
    second.sample(PERIOD, || visit(&cpu, [8])).unwrap();
    assert_eq!(drain(&mut second), (vec![8], Ok(0)));
    second.start(PERIOD).unwrap();
    drop(second);
    assert_eq!(cpu.state(), before);
}
