//! What an image sends: `Hello`, then `Begin` to `End` for each benchmark, then `Done`.

use heapless::Vec;

/// A record travels as the defmt message `barebench-record {=[u8]}`.
pub const FRAME_PREFIX: &str = "barebench-record ";
/// Starts the plain text with which an image names the `build` of its options, which needs no table to read.
/// It is followed by 16 hex digits, and by ` starts` before the first record or ` ends` before the last.
pub const BANNER_PREFIX: &str = "barebench build ";
/// Starts the plain text with which an image that cannot even send a [`Failure`] says where it faulted. It is
/// followed by the address in hex.
pub const LAST_WORDS_PREFIX: &str = "barebench fault at ";
/// Starts each line of hex in which the console's bytes travel through a debug probe.
pub const PROBE_PREFIX: &str = "bb:";
/// The longest name of a benchmark, its case included.
pub const MAX_NAME_BYTES: usize = 128;
/// The longest message, and the longest file name, in a [`Failure`].
pub const MAX_TEXT_BYTES: usize = 220;
/// The most values in one [`Record::Samples`].
pub const MAX_SAMPLES_PER_RECORD: usize = 16;

/// One message from an image.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "runner", derive(serde::Serialize, serde::Deserialize))]
pub enum Record<'a> {
    /// The first record of a boot.
    Hello(Hello),
    /// A benchmark starts, or is listed.
    Begin {
        /// The benchmark's place among all of the image's benchmarks, selected or not.
        index: u32,
        /// The benchmark's name, such as `sort/256`.
        name: &'a str,
    },
    /// The outcome for one event. Its samples follow. One that repeats a `position` goes on with
    /// that series.
    Series(Series),
    /// Readings of the last [`Series`], overhead included.
    Samples {
        /// What ran in the window.
        role: Role,
        /// The readings, in the order taken.
        values: Vec<u64, MAX_SAMPLES_PER_RECORD>,
    },
    /// The most that any call used, beside its counts.
    Used {
        /// What was used.
        resource: Resource,
        /// How much, or the code of the reason why that is unknown.
        amount: Result<u64, u16>,
    },
    /// Where a sampler found the body.
    Addresses {
        /// Instruction addresses.
        values: Vec<u64, MAX_SAMPLES_PER_RECORD>,
        /// Samples lost since the last such record.
        lost: u64,
    },
    /// The sampler could not run, for the reason with this code.
    Unsampled(u16),
    /// The benchmark finished.
    End {
        /// The bytes that one call processes.
        bytes: Option<u64>,
        /// The items that one call processes.
        items: Option<u64>,
        /// The address of the function that the window calls for the body.
        body: u64,
        /// The address of the function that the window calls for the empty body.
        empty: u64,
        /// The windows opened for a tracer.
        traced: u32,
    },
    /// The benchmark did not finish. For [most causes](Cause::ends_the_boot) the image stops.
    Failed(#[cfg_attr(feature = "runner", serde(borrow))] Failure<'a>),
    /// The last record of a boot that ran to its end.
    Done,
    /// After the `Hello` of a boot that only identifies, one for each event of the options: the
    /// code of the reason why its readings would not be plainly measured.
    Outlook(Option<u16>),
    /// In place of [`Record::Samples`] that are all the same.
    Repeated {
        /// What ran in the window.
        role: Role,
        /// The reading.
        value: u64,
        /// How often it was taken.
        count: u32,
    },
    /// The input of a sweep that cost most, for the last [`Record::Series`] or [`Record::Used`]. With
    /// neither, the input that [`Action::NameInput`](crate::Action::NameInput) asks for.
    Costliest(&'a str),
    /// The limits that the benchmark states, in the form of `--limit`.
    Limits(&'a str),
    /// The last record of a boot whose state is no longer fresh. Another boot, or a reset, runs the rest.
    Paused,
    /// Before the windows of [`Action::Secrets`](crate::Action::Secrets).
    Secrets {
        /// The secrets follow [`Pattern`](crate::Pattern), and are not the benchmark's own, from seeds.
        are_patterns: bool,
        /// The leaks that the benchmark allows, in the form of `--allow`.
        allowed: &'a str,
    },
    /// The core's clock in hertz, where the board has set it.
    Clock(u32),
    /// What a counter did when it was made to wrap.
    Wrap(Wrap),
    /// The benchmark's first call, for the last [`Record::Series`] or [`Record::Used`]. It is never
    /// part of a batch.
    First {
        /// The first call's reading.
        reading: u64,
        /// The reading of one call of the empty body, where the other windows hold batches.
        overhead: u64,
    },
    /// The benchmark has had fewer calls than it should.
    Stopped(EarlyStop),
    /// The board has lowered the core's clock while the benchmark ran.
    Throttled,
    /// Before [`Record::Failed`]: the place in its sweep of the input that was made last.
    Input(u32),
    /// Another core has run a function beside the benchmark's body.
    Company,
    /// In place of the samples of the last [`Record::Series`], from a region, which keeps none. All are net
    /// of overhead.
    Totals {
        /// The calls that have ended.
        calls: u64,
        /// The sum of the calls' counts.
        total: u64,
        /// The count of the cheapest call.
        least: u64,
        /// The count of the costliest call.
        greatest: u64,
    },
}

/// Why a benchmark has had fewer calls than it should.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "runner", derive(serde::Serialize, serde::Deserialize))]
pub enum EarlyStop {
    /// The benchmark's memory was the same after its last call as some calls before.
    Repeats {
        /// The calls between the two equal states of memory.
        period: u32,
    },
    /// More calls would have taken too long. Nothing is known of them.
    CutShort,
}

/// The PMU that the image found, and what its self-test showed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "runner", derive(serde::Serialize, serde::Deserialize))]
pub struct Hello {
    /// The `build` of the options.
    pub build: u64,
    /// The code of the PMU's family.
    pub family: u8,
    /// The ID registers, whose meaning depends on the family.
    pub words: [u32; 8],
    /// The counters that exist, one bit each.
    pub counters: u64,
    /// The width of the narrowest counter, in bits.
    pub width: u8,
    /// The core is emulated: the runner said so, or the self-test showed it.
    pub emulated: bool,
    /// For cycles, instructions and other events: the code of the reason why they do not count.
    pub trouble: [Option<u16>; 3],
}

/// One loop counted twice: from 0, and from just below the counter's top.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "runner", derive(serde::Serialize, serde::Deserialize))]
pub struct Wrap {
    /// The bits that the counter kept of the greatest value.
    pub bits: u8,
    /// The count from 0.
    pub plain: u64,
    /// The count from [`Wrap::BELOW_TOP`]. None if the driver noticed the wrap.
    pub wrapped: Option<u64>,
}

impl Wrap {
    /// How far below its top the counter starts.
    pub const BELOW_TOP: u32 = 100;
}

/// An event, without its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[cfg_attr(feature = "runner", derive(serde::Serialize))]
pub struct EventCode {
    /// The code of a native event's family; none for a generic event.
    pub family: Option<u8>,
    /// The number of a generic event, or a native one's selector.
    pub config: u64,
    /// A native event's second register.
    pub extra: u64,
    /// The counters that the event may use, one bit each.
    pub counters: u64,
    /// The privilege levels at which the event counts, one bit each.
    pub levels: u8,
}

/// The outcome for one event of one benchmark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "runner", derive(serde::Serialize, serde::Deserialize))]
pub struct Series {
    /// The event.
    pub event: EventCode,
    /// The event's place among those asked for.
    pub position: u8,
    /// The pass that counted the event.
    pub pass: u8,
    /// The code of the reason why the event is not plainly measured. The reason implies the status.
    pub reason: Option<u16>,
    /// The calls of the body in each window.
    pub batch: u32,
    /// The amount by which the counter moves at a time: 1, but for a coarse timer.
    pub step: u32,
    /// The dependent adds in each [`Role::Yardstick`] window.
    pub yardstick: u32,
    /// Something else was using the core while most samples were taken.
    pub disturbed: bool,
}

/// What ran in a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "runner", derive(serde::Serialize, serde::Deserialize))]
pub enum Role {
    /// The benchmark's body.
    Body,
    /// An empty body, which gives the overhead.
    Empty,
    /// A chain of dependent adds, which turns ticks into cycles. Its readings are net of overhead.
    Yardstick,
}

/// Something that a call uses and that no counter counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "runner", derive(serde::Serialize, serde::Deserialize))]
pub enum Resource {
    /// The peak stack, in bytes.
    StackBytes,
    /// Calls to the allocator.
    HeapAllocations,
    /// Bytes asked of the allocator.
    HeapBytes,
    /// The most bytes held at once, beyond those held before the call.
    HeapPeakBytes,
    /// The times that an async body was polled.
    Polls,
}

/// Why a benchmark did not finish, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "runner", derive(serde::Serialize, serde::Deserialize))]
pub struct Failure<'a> {
    /// The kind of failure.
    pub cause: Cause,
    /// The panic's message or the fault's name.
    pub message: &'a str,
    /// The source file and line, where the image knows them.
    pub location: Option<(&'a str, u32)>,
    /// The address of the instruction, for the runner to look up.
    pub pc: Option<u64>,
    /// The return address, for when `pc` is in no function.
    pub caller: Option<u64>,
}

/// The kinds of failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "runner", derive(serde::Serialize, serde::Deserialize))]
pub enum Cause {
    /// Rust code panicked.
    Panic,
    /// The CPU took an exception.
    Fault,
    /// The stack ran into its guard.
    StackOverflow,
    /// The runner asked where a silent image stands.
    Hang,
    /// The benchmark used the harness wrongly. The image goes on with the next one.
    Misuse,
    /// The benchmark cannot run on this board, and says so itself. The image goes on with the next one.
    Skipped,
}

impl Cause {
    /// Whether the image runs no further benchmark.
    pub fn ends_the_boot(self) -> bool {
        !matches!(self, Self::Misuse | Self::Skipped)
    }
}

#[cfg(feature = "runner")]
impl<'a> Record<'a> {
    /// Checks a sealed record, and gives its number and itself.
    pub fn read(bytes: &'a [u8]) -> Result<(u32, Self), crate::Error> {
        crate::envelope::open(bytes)
    }
}
