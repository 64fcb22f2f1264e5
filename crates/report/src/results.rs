//! What a run produced, before any statistics.

use crate::Ceiling;
use serde::{Deserialize, Serialize};

/// The benchmarks of one board.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    /// How the numbers were obtained.
    pub setup: Setup,
    /// The benchmarks, in the order in which they ran.
    pub benchmarks: Vec<Benchmark>,
    /// A filter left out some names.
    pub filtered: bool,
    /// Every bench target of the crate ran. Cargo hands a runner one at a time.
    pub all_files: bool,
}

/// Everything beside the code that decides the numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setup {
    /// The board, such as `armv7-virt`.
    #[serde(deserialize_with = "stored_board")]
    pub board: String,
    /// The Rust target.
    pub target: String,
    /// The target does floating point in software.
    pub soft_float: bool,
    /// The CPU, such as `cortex-a15`.
    pub cpu: String,
    /// The emulator and its version, such as `QEMU 7.2.22`.
    pub emulator: Option<String>,
    /// The version of the RTL, where the CPU was simulated from its RTL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rtl: Option<String>,
    /// How a real chip was set up, such as `as it comes out of reset`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    /// The compiler's version.
    pub compiler: String,
    /// The cargo profile and its opt-level, such as `bench, opt-level 3`.
    pub profile: String,
    /// The caches were evicted before each sample.
    pub cold: bool,
    /// The compiler's flags and the package's features. The first release did not record them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flags: Option<String>,
}

/// Today's name for the board that a stored file calls `stored`.
pub fn current_board_name(stored: &str) -> &str {
    match stored {
        "cortex-m4-mps2" => "cortex-m4",
        name => name,
    }
}

fn stored_board<'de, D: serde::Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    Ok(current_board_name(&String::deserialize(from)?).to_owned())
}

/// One benchmark on one board.
#[derive(Clone, Debug, PartialEq)]
pub struct Benchmark {
    /// Its name, such as `sort/256`.
    pub name: String,
    /// The bench target that holds it, such as `bare`.
    pub file: String,
    /// The bytes that one call processes.
    pub bytes: Option<u64>,
    /// The items that one call processes.
    pub items: Option<u64>,
    /// The limits that its code states.
    pub ceilings: Vec<Ceiling>,
    /// A series for each event in the order asked, or why the benchmark did not finish.
    pub outcome: Result<Vec<Series>, String>,
}

/// The samples of one event.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    /// The event's name.
    pub event: String,
    /// Whether there is a number, and how far to trust it.
    pub status: Status,
    /// Why it is not plainly measured, and what to do about it.
    pub reason: Option<String>,
    /// The pass that counted it.
    pub pass: u8,
    /// The calls of the body in each window.
    pub batch: u32,
    /// The amount by which the counter moves at a time: 1, but for a coarse timer.
    pub step: u32,
    /// A reading for each window around the body, overhead included. Empty if there is no value.
    pub samples: Vec<u64>,
    /// A reading for each window around an empty body. Empty for an event with no overhead.
    pub overhead: Vec<u64>,
    /// A net reading for each window around a chain of dependent adds, interleaved with `samples`.
    pub yardstick: Vec<u64>,
    /// The number of adds in the chain that `yardstick` times.
    pub yardstick_adds: u32,
    /// Something else was using the core while most samples were taken.
    pub disturbed: bool,
    /// What one unit of a reading is worth: 1, but for `time`, whose readings are cycles.
    pub scale: f64,
    /// The timing model that gave the readings, such as `Cortex-M4 with 2 wait states`.
    pub model: Option<String>,
    /// The revision of the timing model.
    pub revision: u32,
    /// The same event in further runs, each in a fresh process or machine.
    pub other_runs: Vec<Series>,
    /// The value of a sweep that had the greatest reading.
    pub costliest: Option<String>,
    /// The benchmark's first call, which is none of the samples.
    pub first: Option<FirstCall>,
    /// The readings leave something out, which `reason` names.
    pub lower_bound: bool,
    /// Why the series has fewer calls than it should, where the missing calls may be unlike the measured
    /// ones.
    pub cut_short: Option<String>,
    /// All that is known of the calls, where `samples` has only the cheapest and the costliest.
    pub totals: Option<Totals>,
}

/// How many calls there were, and what they cost together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Totals {
    /// The number of calls, which is at least one.
    pub calls: u64,
    /// The sum of the calls' readings, net of overhead.
    pub total: u64,
}

impl Series {
    /// Whether its runs give the figure so closely that more would add little.
    pub fn has_settled(&self) -> bool {
        crate::runs::have_settled(self)
    }
}

/// The window around a benchmark's first call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FirstCall {
    /// The reading of the first call, overhead included.
    pub reading: u64,
    /// The reading of one empty call. It is needed only where the other windows hold batches.
    pub overhead: u64,
}

/// Whether a series has a number, and how far to trust it. The most trusted comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Counted as asked.
    Measured,
    /// Counted by a near substitute, or estimated.
    Approximate,
    /// From an emulator's or a simulator's model.
    Simulated,
    /// This CPU cannot count it.
    Unsupported,
    /// Something forbids counting it.
    Prohibited,
    /// The count outgrew its counter.
    Overflowed,
    /// The benchmark says that it cannot run on this board.
    Skipped,
}

impl Status {
    /// Whether a number goes with it.
    pub fn has_value(self) -> bool {
        self <= Self::Simulated
    }

    /// The word for it in every output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Measured => "measured",
            Self::Approximate => "approximate",
            Self::Simulated => "simulated",
            Self::Unsupported => "unsupported",
            Self::Prohibited => "prohibited",
            Self::Overflowed => "overflowed",
            Self::Skipped => "skipped",
        }
    }
}

impl Setup {
    /// The `emulator` of an image that found one, though its runner did not know.
    pub const UNKNOWN_EMULATOR: &str = "an unknown emulator";

    /// Those of its [`differences`](Self::differences) that make a figure mean something else.
    pub(crate) fn other_machine(&self, new: &Self) -> Vec<String> {
        let same_build = Self {
            target: new.target.clone(),
            cpu: new.cpu.clone(),
            rtl: new.rtl.clone(),
            state: new.state.clone(),
            ..self.clone()
        };
        self.differences(&same_build)
    }

    /// How it differs from a later set-up, in ways that move figures.
    pub(crate) fn differences(&self, new: &Self) -> Vec<String> {
        fn traits(setup: &Setup) -> [(&str, &str); 6] {
            [
                ("target", &setup.target),
                ("CPU", &setup.cpu),
                ("emulator", setup.emulator.as_deref().unwrap_or("none")),
                ("RTL", setup.rtl.as_deref().unwrap_or("none")),
                ("compiler", &setup.compiler),
                ("profile", &setup.profile),
            ]
        }
        let known = |text| if str::is_empty(text) { "unknown" } else { text };
        let changed = (traits(self).into_iter().zip(traits(new)))
            .filter(|(old, new)| old != new)
            .map(|((what, old), (_, new))| {
                format!("the {what} was {} and is {}", known(old), known(new))
            });
        let flags = self.flags.as_ref().zip(new.flags.as_ref());
        let flags = flags.filter(|(old, new)| old != new).map(|(old, new)| {
            let only = |these: &str, those: &str| {
                let own = these
                    .split(' ')
                    .filter(|flag| those.split(' ').all(|other| other != *flag));
                own.collect::<Vec<_>>().join(" ")
            };
            let sides = [("lost", only(old, new)), ("gained", only(new, old))];
            let sides = sides.iter().filter(|(_, flags)| !flags.is_empty());
            let sides: Vec<_> = sides
                .map(|(verb, flags)| format!("{verb} `{flags}`"))
                .collect();
            format!("the build has {}", sides.join(" and "))
        });
        let states = self
            .state
            .as_ref()
            .zip(new.state.as_ref())
            .filter(|(old, new)| old != new);
        let state = states.map(|(old, new)| format!("the chip ran {old} and runs {new}"));
        changed.chain(state).chain(flags).collect()
    }

    /// Whether the run is of an image that barebench has not built, and that has no harness.
    pub(crate) fn is_of_image(&self) -> bool {
        self.target.is_empty() && self.compiler.is_empty() && self.emulator.is_some()
    }

    /// The board's name in a report. Cold and warm runs are separate measurements.
    pub(crate) fn label(&self) -> String {
        let cold = if self.cold { " (cold)" } else { "" };
        format!("{}{cold}", self.board)
    }

    /// What a reader must know to judge its numbers.
    pub fn description(&self) -> String {
        let mut target = self.target.clone();
        if self.soft_float && self.target.starts_with("x86_64") {
            target +=
                " (floating point in software, and no vectors: the board x86_64-simd has both)";
        } else if self.soft_float {
            target += " (floating point in software)";
        }
        let mut parts = vec![target, self.cpu.clone()];
        parts.extend(self.state.clone());
        parts.extend(
            (self.emulator.iter()).map(|emulator| match emulator.as_str() {
                Self::UNKNOWN_EMULATOR => format!("under {emulator}"),
                _ => format!("emulated by {emulator}"),
            }),
        );
        parts.extend((self.rtl.iter()).map(|version| format!("from its RTL, version {version}")));
        parts.retain(|part| !part.is_empty());
        parts.join(", ")
    }
}
