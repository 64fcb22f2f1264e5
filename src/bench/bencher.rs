//! What a benchmark is written against.

use super::body::Body;
use super::wire::MAX_EVENTS;
use crate::event::Event;
use heapless::Vec;

/// A body, and what the harness needs to measure it.
pub(super) struct Job<'j, 'a, 'b> {
    pub(super) body: &'j mut Body<'a>,
    /// Built by the same code as `body`, so that the two differ by the user's work alone.
    pub(super) empty: &'j mut Body<'b>,
    pub(super) events: &'j [Event],
    pub(super) has_secret: bool,
}

/// What the harness learned from running a [`Job`].
pub(super) struct Ran {
    pub(super) body: u64,
    pub(super) empty: u64,
    pub(super) traced: u32,
}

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
    run: &'h mut dyn FnMut(Job<'_, '_, '_>) -> Result<Ran, Misuse>,
    events: Vec<Event, MAX_EVENTS>,
    pub(super) bytes: Option<u64>,
    pub(super) items: Option<u64>,
    pub(super) outcome: Option<Result<Ran, Misuse>>,
}

impl<'h> Bencher<'h> {
    pub(super) fn new(run: &'h mut dyn FnMut(Job<'_, '_, '_>) -> Result<Ran, Misuse>) -> Self {
        Self {
            run,
            events: Vec::new(),
            bytes: None,
            items: None,
            outcome: None,
        }
    }

    /// Says how many bytes one call processes, for figures per byte.
    pub fn bytes(&mut self, bytes: usize) -> &mut Self {
        self.bytes = Some(bytes as u64);
        self
    }

    /// Says how many items one call processes, for figures per item.
    pub fn items(&mut self, items: usize) -> &mut Self {
        self.items = Some(items as u64);
        self
    }

    /// Adds events to count for this benchmark in place of the defaults, 64 at most.
    /// `--events` overrides them.
    pub fn events(&mut self, events: impl IntoIterator<Item = impl Into<Event>>) -> &mut Self {
        if !events
            .into_iter()
            .all(|event| self.events.push(event.into()).is_ok())
        {
            self.outcome = Some(Err("it asks for more than 64 events: ask for fewer"));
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
        self.outcome = Some(match self.outcome {
            None => (self.run)(Job {
                body,
                empty,
                events: &self.events,
                has_secret,
            }),
            Some(Err(misuse)) => Err(misuse),
            Some(Ok(_)) => Err("it measures more than one body: give each a function of its own"),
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
