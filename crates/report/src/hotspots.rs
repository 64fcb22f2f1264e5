//! Where a benchmark spends its time, as the page shows it.

/// One benchmark on one board, with its profile.
#[derive(Clone, Debug)]
pub struct Hotspots {
    /// The board's name.
    pub board: String,
    /// The bench target.
    pub file: String,
    /// The benchmark's name.
    pub benchmark: String,
    /// None if the benchmark no longer counts what the page's figures say.
    pub worst_call: Option<CallProfile>,
}

/// The profile of the call that ran the most instructions.
#[derive(Clone, Debug)]
pub struct CallProfile {
    /// What the costs count, such as `cycles`.
    pub unit: String,
    /// The stacks, sorted. Each lists its functions,
    /// outermost first, with the cost of the innermost.
    pub stacks: Vec<(Vec<String>, u64)>,
    /// The lines of source with the highest cost of their own, the hottest first.
    pub lines: Vec<HotLine>,
    /// None if the baseline has no profile of this benchmark.
    pub changes: Option<Changes>,
}

/// How one call of a benchmark differs from the same call in a saved profile.
#[derive(Clone, Debug)]
pub struct Changes {
    /// The call is the one that ran the most instructions, and not the second.
    pub is_of_worst_call: bool,
    /// What the costs count.
    pub unit: String,
    /// The functions whose own cost differs, the largest change first.
    pub functions: Vec<FunctionChange>,
}

/// A line of source, and what its own instructions cost.
#[derive(Clone, Debug)]
pub struct HotLine {
    /// The function that it is in.
    pub function: String,
    /// Its file and number, where they are known.
    pub place: String,
    /// Its text, where the file can be read.
    pub source: String,
    /// The cost of the line's own instructions, in [`CallProfile::unit`].
    pub cost: u64,
}

/// The cost of a function's own code, in the baseline and now. One that did not run has 0.
#[derive(Clone, Debug)]
pub struct FunctionChange {
    /// The function's name.
    pub function: String,
    /// The function's own cost in the baseline.
    pub before: u64,
    /// The function's own cost in this build.
    pub now: u64,
}
