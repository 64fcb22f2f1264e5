//! Holds the models of the M3 and the M4 to the whole programs that CMEmu recorded on real chips.

mod counter;
mod recording;

use anyhow::{Context, Result, ensure};
use barebench_board::{Bytes, Cache, Chip, Core, Timing};
use barebench_trace::windows::{Calls, Choices, Stretch};
use barebench_trace::{Detail, Isa, Program, Traceable, Tracer};
use counter::CounterReads;
use recording::{Recording, Setup};
use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const USAGE: &str = "give the path of a checkout of github.com/mimuw-distributed-systems-group/cmemu, \
    then any words that each row must contain, such as stm32f100 or -O3, and a number to leave out \
    the programs with more cycles";
/// The shortest program that is compared. In a shorter one the reads of the counter weigh too much.
const FEWEST_CYCLES: u64 = 1000;
/// The two reads of the counter around a program lie this close. Other reads are by its `clock()`.
const DRIVER_BYTES: u64 = 64;
const PATIENCE: Duration = Duration::from_secs(600);

struct Device {
    folder: &'static str,
    machine: &'static str,
    flash_start: u64,
    /// The name of a set-up, and the chip that it makes.
    chip: fn(&Setup) -> (&'static str, Chip),
}

const DEVICES: [Device; 2] = [
    Device {
        folder: "stm32f100rbt6",
        machine: "stm32vldiscovery",
        flash_start: 0x0800_0000,
        chip: |_| ("no-waits", Chip::new(Core::CortexM3)),
    },
    Device {
        folder: "cc2652",
        machine: "mps2-an386",
        flash_start: 0,
        chip: cc2652,
    },
];

fn cc2652(setup: &Setup) -> (&'static str, Chip) {
    let name = match (setup.line_buffer, setup.cache) {
        (false, false) => "bare",
        (true, false) => "buffer-only",
        (false, true) => "cache-only",
        (true, true) => "both",
    };
    let cache = Cache {
        bytes: Bytes(8 << 10),
        ways: 4,
        line: 16,
    };
    let timing = Timing {
        line_buffer: setup.line_buffer.then_some(Bytes(16)),
        cache: setup.cache.then_some(cache),
        cache_wait_states: setup.cache.into(),
        ..Timing::default()
    };
    (
        name,
        Chip {
            wait_states: 2,
            timing,
            ..Chip::new(Core::CortexM4)
        },
    )
}

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let checkout = arguments.next().context(USAGE)?;
    let mut words: Vec<_> = arguments.collect();
    let most_cycles = words.iter().find_map(|word| word.parse().ok());
    let lengths = FEWEST_CYCLES..=most_cycles.unwrap_or(u64::MAX);
    words.retain(|word| word.parse::<u64>().is_err());
    let mut errors = BTreeMap::<String, Vec<f64>>::new();
    let mut failures = 0;
    for device in &DEVICES {
        let tests = Path::new(&checkout).join("cmemu-tests/tests");
        let folder = tests.join(device.folder).join("benchmarks");
        let archives = recording::archives(&folder);
        for archive in archives.with_context(|| format!("no {}: {USAGE}", folder.display()))? {
            let program = archive.strip_prefix(&folder)?.with_extension("");
            let recordings = recording::read(&archive, &program.to_string_lossy());
            for recording in
                recordings.with_context(|| format!("cannot read {}", archive.display()))?
            {
                let (setup, chip) = (device.chip)(&recording.setup);
                let group = format!("{} {setup}", device.folder);
                let row = format!(
                    "{group} {} {}",
                    recording.program, recording.setup.opt_level
                );
                let is_chosen = words.iter().all(|word| row.contains(word));
                // No firmware turns the write buffer off, but to debug a bus fault.
                if !is_chosen
                    || !recording.setup.write_buffer
                    || !lengths.contains(&recording.cycles)
                {
                    continue;
                }
                match model(device, chip, &recording) {
                    Ok(cycles) => {
                        let error = 100.0 * (cycles as f64 / recording.cycles as f64 - 1.0);
                        println!(
                            "{row:<66} {:>11} {cycles:>11} {error:>+7.2}%",
                            recording.cycles
                        );
                        errors.entry(group).or_default().push(error.abs());
                    }
                    Err(error) => {
                        println!("{row:<66} {:>11} not run: {error:#}", recording.cycles);
                        failures += 1;
                    }
                }
            }
        }
    }
    ensure!(!errors.is_empty(), "no recording ran: {USAGE}");
    for (group, errors) in &errors {
        let (count, worst) = (errors.len(), errors.iter().copied().fold(0.0, f64::max));
        let mean = errors.iter().sum::<f64>() / count as f64;
        println!("{group}: {count} builds, mean error {mean:.2}%, worst {worst:.2}%");
    }
    println!("{failures} builds did not run");
    Ok(())
}

/// The cycles between the last two reads of the counter by the code that calls the program.
fn model(device: &Device, chip: Chip, recording: &Recording) -> Result<u64> {
    // The image's own start-up sets up clocks that QEMU does not have.
    let mut image = recording.image.clone();
    let reset_vector = image.get_mut(4..8).context("the image is empty")?;
    reset_vector.copy_from_slice(&(recording.entry | 1).to_le_bytes());
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, &image)?;

    let program = Program::raw(vec![(device.flash_start, image)], Isa::Thumb).on_cortex_m();
    let [from, to] = [recording.entry, recording.exit].map(|address| u64::from(address & !1));
    let detail = Detail::for_model(&program, Some(chip.core));
    // A program that waits for the counter to move would never end, as QEMU has none.
    let most_cycles = 3 * recording.cycles + 10_000_000;
    let start = move || {
        Calls::new(
            Choices {
                stretches: vec![Stretch::Between {
                    from: vec![from],
                    to: vec![to],
                }],
                most_calls: 1,
                ..Choices::default()
            },
            CounterReads::new(chip, most_cycles),
        )
    };
    let tracer = Tracer::new(Traceable::Qemu, &program, &detail, start)?;
    let mut qemu = Command::new("qemu-system-arm")
        .args(["-M", device.machine, "-nic", "none", "-display", "none"])
        .args(["-icount", "0,sleep=off", "-nodefaults", "-kernel"])
        .arg(file.path())
        .args(tracer.arguments())
        .stdin(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .context("cannot start qemu-system-arm")?;
    let started = Instant::now();
    while !tracer.is_finished() && qemu.try_wait()?.is_none() && started.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(5));
    }
    qemu.kill()?;
    qemu.wait()?;

    let followed = tracer.finish()?;
    let last = followed.last.map_or(0, |last| last.address);
    let (reads, gaps) = followed
        .outcome
        .with_context(|| format!("it did not reach its end, and stood at {last:#x}"))?;
    let untimed: Vec<_> = gaps
        .unknown
        .into_values()
        .chain(gaps.unread.into_values())
        .collect();
    ensure!(untimed.is_empty(), "{} was not timed", untimed.join(", "));
    let (last, earlier) = reads.split_last().context("it did not read the counter")?;
    let mut earlier = earlier.iter().rev();
    let first = earlier.find(|read| read.address.abs_diff(last.address) < DRIVER_BYTES);
    Ok(last.cycle - first.context("it read the counter once")?.cycle)
}
