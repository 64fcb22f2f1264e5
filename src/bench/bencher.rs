//! What a benchmark is written against.

use super::body::Body;
use super::harness::Benchmark;
use super::wire::MAX_EVENTS;
use crate::event::Event;
use crate::pmu::IS_MICROCONTROLLER;
use heapless::Vec;

/// The most events in one benchmark. Each takes about 70 bytes of stack, asked for or not, and a
/// Cortex-M has only seven.
pub(super) const MOST_EVENTS: usize = if IS_MICROCONTROLLER { 7 } else { MAX_EVENTS };
pub(super) const TOO_MANY_EVENTS: Misuse = if IS_MICROCONTROLLER {
    "it asks for more than 7 events: ask for fewer"
} else {
    "it asks for more than 64 events: ask for fewer"
};

/// A body, and what the harness needs to measure it.
pub(super) struct Job<'j, 'a, 'b> {
    pub(super) body: &'j mut Body<'a>,
    /// Built by the same code as `body`, so that the two differ by the user's work alone.
    pub(super) empty: &'j mut Body<'b>,
    pub(super) events: &'j [Event],
    pub(super) has_secret: bool,
}

/// What the harness learned from a benchmark that ran to its end.
#[derive(Clone, Copy, Default)]
pub(super) struct Ran {
    pub(super) bytes: Option<usize>,
    pub(super) items: Option<usize>,
    /// The addresses of the functions that the windows call.
    pub(super) body: usize,
    pub(super) empty: usize,
    pub(super) traced: u32,
}

/// What the harness does with a job. It gives the number of windows opened for a tracer.
type Perform<'h> = &'h mut dyn FnMut(&mut Job<'_, '_, '_>) -> Result<u32, Misuse>;

/// What a wrong use of the harness is told.
pub(super) type Misuse = &'static str;

/// Measures one benchmark.
///
/// ```
/// use barebench::Bencher;
///
/// fn sum(b: &mut Bencher) {
///     b.bytes(1024)
///         .with_inputs(|| [7u8; 1024])
///         .bench_refs(|data| data.iter().map(|&byte| u32::from(byte)).sum::<u32>());
/// }
/// ```
pub struct Bencher<'h> {
    perform: Perform<'h>,
    events: Vec<Event, MOST_EVENTS>,
    ran: Ran,
    outcome: Option<Result<(), Misuse>>,
}

impl<'h> Bencher<'h> {
    /// Calls a benchmark with a fresh bencher.
    #[inline(always)]
    pub(super) fn lend(benchmark: Benchmark<'_>, perform: Perform<'h>) -> Result<Ran, Misuse> {
        let mut bencher = Self {
            perform,
            events: Vec::new(),
            ran: Ran::default(),
            outcome: None,
        };
        benchmark(&mut bencher);
        let never = "it measures nothing: call `bench`, `bench_refs` or `bench_values`";
        bencher.outcome.unwrap_or(Err(never)).map(|()| bencher.ran)
    }

    /// Says how many bytes one call processes, for figures per byte.
    pub fn bytes(&mut self, bytes: usize) -> &mut Self {
        self.ran.bytes = Some(bytes);
        self
    }

    /// Says how many items one call processes, for figures per item.
    pub fn items(&mut self, items: usize) -> &mut Self {
        self.ran.items = Some(items);
        self
    }

    /// Adds events to count for this benchmark in place of the defaults: 64 at most, and 7 on a
    /// Cortex-M. `--events` overrides them.
    pub fn events(&mut self, events: impl IntoIterator<Item = impl Into<Event>>) -> &mut Self {
        if !events
            .into_iter()
            .all(|event| self.events.push(event.into()).is_ok())
        {
            self.outcome = Some(Err(TOO_MANY_EVENTS));
        }
        self
    }

    /// Measures `body`. Its result is kept from the optimiser, and dropped outside the window.
    ///
    /// The compiler can still fold constants: give the body its input with
    /// [`with_inputs`](Self::with_inputs), or capture it.
    pub fn bench<O>(&mut self, body: impl FnMut() -> O) {
        fn ignoring_input<O>(mut body: impl FnMut() -> O) -> impl FnMut(()) -> O {
            #[inline(always)]
            move |()| body()
        }
        Body::by_value(|_| (), ignoring_input(body), &mut |body| {
            Body::by_value(|_| (), ignoring_input(|| {}), &mut |empty| {
                self.measure(body, empty, false);
            });
        });
    }

    /// Gives each call a fresh input, made outside the window and hidden from the optimiser.
    pub fn with_inputs<I>(
        &mut self,
        mut make: impl FnMut() -> I,
    ) -> Inputs<'_, 'h, impl FnMut(u64) -> I> {
        Inputs {
            bencher: self,
            make: move |_| make(),
            secret: false,
        }
    }

    /// Like [`with_inputs`](Self::with_inputs), for an input that must not steer branches or
    /// addresses. `make` derives it from a seed.
    ///
    /// `cargo barebench leaks` tries many seeds. Measurements all use the same one.
    pub fn with_secrets<I, M: FnMut(u64) -> I>(&mut self, make: M) -> Inputs<'_, 'h, M> {
        Inputs {
            bencher: self,
            make,
            secret: true,
        }
    }

    fn measure(&mut self, body: &mut Body<'_>, empty: &mut Body<'_>, has_secret: bool) {
        (self.ran.body, self.ran.empty) = (body.address(), empty.address());
        self.outcome = Some(match self.outcome {
            None => (self.perform)(&mut Job {
                body,
                empty,
                events: &self.events,
                has_secret,
            })
            .map(|traced| self.ran.traced = traced),
            Some(Err(misuse)) => Err(misuse),
            Some(Ok(())) => Err("it measures more than one body: give each a function of its own"),
        });
    }
}

/// A benchmark with an input, waiting for its body.
#[must_use = "nothing is measured until `bench_refs` or `bench_values` is called"]
pub struct Inputs<'b, 'h, M> {
    bencher: &'b mut Bencher<'h>,
    make: M,
    secret: bool,
}

impl<I, M: FnMut(u64) -> I> Inputs<'_, '_, M> {
    /// Measures a body that borrows its input. Input and result are dropped outside the window.
    pub fn bench_refs<O>(self, body: impl FnMut(&mut I) -> O) {
        Body::by_reference(self.make, body, &mut |body| {
            Body::by_reference(|_| (), |_| {}, &mut |empty| {
                self.bencher.measure(body, empty, self.secret);
            });
        });
    }

    /// Measures a body that consumes its input. Its result is dropped outside the window.
    pub fn bench_values<O>(self, body: impl FnMut(I) -> O) {
        Body::by_value(self.make, body, &mut |body| {
            Body::by_value(|_| (), |_| {}, &mut |empty| {
                self.bencher.measure(body, empty, self.secret);
            });
        });
    }
}
