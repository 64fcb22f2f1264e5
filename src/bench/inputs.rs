//! A benchmark's inputs, before they meet its body.

use super::bencher::Bencher;
use super::body::Body;
use super::job::InputSource;
use super::polling::to_completion;
use super::secret::Secret;
use core::cell::Cell;
use core::fmt::{self, Display, Write};
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The most values in a sweep.
const LONGEST_SWEEP: usize = 100_000;

impl<'h> Bencher<'h> {
    /// Measures an async body, which is polled until it is ready. Its polls are the event `polls`.
    ///
    /// Nothing waits for a waker, so a body that waits for a timer or an interrupt is polled all
    /// that while.
    ///
    /// ```
    /// # use barebench::Bencher;
    /// # async fn next_packet() -> u8 { 0 }
    /// fn receive(b: &mut Bencher) {
    ///     b.bench_async(async || next_packet().await);
    /// }
    /// ```
    pub fn bench_async<O>(&mut self, mut body: impl AsyncFnMut() -> O) {
        self.with_inputs(|| ())
            .bench_async(async move |()| body().await);
    }

    /// Gives each call a fresh input, made outside the window and hidden from the optimiser.
    pub fn with_inputs<I>(
        &mut self,
        mut make: impl FnMut() -> I,
    ) -> Inputs<'_, 'h, impl FnMut(u64) -> I> {
        Inputs {
            bencher: self,
            make: move |_| make(),
            kind: InputKind::Plain,
        }
    }

    /// Like [`with_inputs`](Self::with_inputs), for an input that must not steer branches,
    /// addresses or divisions. `make` derives it from a seed.
    ///
    /// `cargo barebench leaks` tries many seeds. Measurements all use the same one.
    pub fn with_secrets<I, M: FnMut(u64) -> I>(&mut self, make: M) -> Inputs<'_, 'h, M> {
        Inputs {
            bencher: self,
            make,
            kind: InputKind::Secret { is_pattern: false },
        }
    }

    /// Like [`with_secrets`](Self::with_secrets), where `make` gets the secret as bytes: random
    /// ones, and the edge values that [`Secret`] lists.
    ///
    /// ```
    /// # use barebench::Bencher;
    /// fn check_tag(b: &mut Bencher) {
    ///     b.with_secret_bytes(|tag: [u8; 16]| tag).bench_refs(|tag| *tag == [7; 16]);
    /// }
    /// ```
    pub fn with_secret_bytes<const N: usize, I>(
        &mut self,
        mut make: impl FnMut([u8; N]) -> I,
    ) -> Inputs<'_, 'h, impl FnMut(u64) -> I> {
        self.with_secret_generator(move |secret| make(secret.bytes()))
    }

    /// Like [`with_secret_bytes`](Self::with_secret_bytes), where `make` draws as much as it needs from a
    /// seeded generator.
    ///
    /// ```
    /// # use barebench::Bencher;
    /// fn compare(b: &mut Bencher) {
    ///     b.with_secret_generator(|secret| (secret.bytes::<32>(), secret.bytes::<32>()))
    ///         .bench_refs(|(left, right)| left == right);
    /// }
    /// ```
    pub fn with_secret_generator<I>(
        &mut self,
        mut make: impl FnMut(&mut Secret) -> I,
    ) -> Inputs<'_, 'h, impl FnMut(u64) -> I> {
        Inputs {
            bencher: self,
            make: move |seed| make(&mut Secret::new(seed)),
            kind: InputKind::Secret { is_pattern: true },
        }
    }

    /// Like [`with_inputs`](Self::with_inputs), with an input from each of `values` in turn: from
    /// 1 to 100,000 of them. The report shows the range, and names the value that cost most.
    ///
    /// ```
    /// # use barebench::Bencher;
    /// fn parse(b: &mut Bencher) {
    ///     b.sweep(["0", "65535", "-1"], |text| text).bench_values(str::parse::<u16>);
    /// }
    ///
    /// fn sort(b: &mut Bencher) {
    ///     b.sweep(barebench::seeds(1000), u64::to_le_bytes).bench_refs(|bytes| bytes.sort());
    /// }
    /// ```
    pub fn sweep<V: Display, I>(
        &mut self,
        values: impl IntoIterator<Item = V, IntoIter: Clone>,
        mut make: impl FnMut(V) -> I,
    ) -> Inputs<'_, 'h, impl FnMut(u64) -> I, impl Fn(u32, &mut dyn Write) -> fmt::Result> {
        let values = values.into_iter();
        let count = values.clone().take(LONGEST_SWEEP + 1).count();
        if !(1..=LONGEST_SWEEP).contains(&count) {
            self.refuse("its sweep is empty or too long: give 1 to 100,000 values");
        }
        let mut cursor = Cursor::new(values.clone());
        let name = move |place, out: &mut dyn Write| {
            let value = values.clone().nth(place as usize);
            value.map_or(Ok(()), |value| write!(out, "{value}"))
        };
        let count = count as u32;
        Inputs {
            bencher: self,
            make: move |place| {
                LATEST_INPUT.store(place as u32 + 1, Relaxed);
                make(cursor.get(place))
            },
            kind: InputKind::Sweep { count, name },
        }
    }
}

/// One more than the place of the value that the running benchmark's sweep has come to, or 0.
static LATEST_INPUT: AtomicU32 = AtomicU32::new(0);

/// The place of the value that the running benchmark's sweep has come to, for the report of a failure.
pub fn latest_input() -> Option<u32> {
    LATEST_INPUT.load(Relaxed).checked_sub(1)
}

/// Clears [`latest_input`], once a benchmark has ended.
pub(super) fn forget_input() {
    LATEST_INPUT.store(0, Relaxed);
}

/// A benchmark with an input, waiting for its body.
#[must_use = "nothing is measured until `bench_refs`, `bench_values` or `bench_async` is called"]
pub struct Inputs<'b, 'h, M, N = fn(u32, &mut dyn Write) -> fmt::Result> {
    bencher: &'b mut Bencher<'h>,
    make: M,
    kind: InputKind<N>,
}

/// A [`InputSource`] that owns what names its values.
enum InputKind<N> {
    Plain,
    Secret { is_pattern: bool },
    Sweep { count: u32, name: N },
}

impl<N: Fn(u32, &mut dyn Write) -> fmt::Result> InputKind<N> {
    fn source(&self) -> InputSource<'_> {
        match self {
            Self::Plain => InputSource::Plain,
            &Self::Secret { is_pattern } => InputSource::Secret { is_pattern },
            &Self::Sweep { count, ref name } => InputSource::Sweep { count, name },
        }
    }
}

impl<I, M, N> Inputs<'_, '_, M, N>
where
    M: FnMut(u64) -> I,
    N: Fn(u32, &mut dyn Write) -> fmt::Result,
{
    /// Measures a body that borrows its input. Input and result are dropped outside the window.
    pub fn bench_refs<O>(self, body: impl FnMut(&mut I) -> O) {
        Body::by_reference(self.make, body, &mut |body| {
            Body::by_reference(|_| (), |_| {}, &mut |empty| {
                self.bencher.measure(body, empty, self.kind.source());
            });
        });
    }

    /// Measures an async body that borrows its input, as [`Bencher::bench_async`] does.
    pub fn bench_async<O>(self, mut body: impl AsyncFnMut(&mut I) -> O) {
        let [most, unused] = &[Cell::new(0), Cell::new(0)];
        Body::by_reference(
            self.make,
            |input| to_completion(body(input), most),
            &mut |body| {
                Body::by_reference(|_| (), |_| to_completion(async {}, unused), &mut |empty| {
                    self.bencher.measure(body, empty, self.kind.source());
                });
            },
        );
        self.bencher.note_polls(most.get());
    }

    /// Measures a body that consumes its input. Its result is dropped outside the window.
    pub fn bench_values<O>(self, body: impl FnMut(I) -> O) {
        Body::by_value(self.make, body, &mut |body| {
            Body::by_value(|_| (), |_| {}, &mut |empty| {
                self.bencher.measure(body, empty, self.kind.source());
            });
        });
    }
}

/// Hands out the values of an iterator by their places, which mostly come in order.
struct Cursor<V> {
    start: V,
    rest: V,
    next: u64,
}

impl<V: Iterator + Clone> Cursor<V> {
    fn new(start: V) -> Self {
        Self {
            rest: start.clone(),
            start,
            next: 0,
        }
    }

    fn get(&mut self, place: u64) -> V::Item {
        if place < self.next {
            self.rest = self.start.clone();
            self.next = 0;
        }
        let value = self.rest.nth((place - self.next) as usize);
        self.next = place + 1;
        value.expect("a clone of the sweep's iterator is shorter than the iterator")
    }
}
