//! What a run produced, before any statistics.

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
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Setup {
    /// The board, such as `armv7-virt`.
    pub board: String,
    /// The Rust target.
    pub target: String,
    /// The target does floating point in software.
    pub soft_float: bool,
    /// The CPU, such as `cortex-a15`.
    pub cpu: String,
    /// The emulator and its version, such as `QEMU 7.2.22`.
    pub emulator: Option<String>,
    /// The compiler's version.
    pub compiler: String,
    /// The cargo profile and its opt-level, such as `bench, opt-level 3`.
    pub profile: String,
    /// The caches were evicted before each sample.
    pub cold: bool,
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
    /// A reading for each window around a chain of dependent adds, interleaved with `samples`.
    pub yardstick: Vec<u64>,
    /// The adds in that chain.
    pub yardstick_adds: u32,
}

/// Whether a series has a number, and how far to trust it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
}
