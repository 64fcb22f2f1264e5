//! What a benchmark is written against.

use super::arch::stack_pointer;
use super::body::Body;
use super::job::{Events, InputSource, Interrupts, Job, Misuse, TOO_MANY_EVENTS};
use super::wire::MAX_NAME_BYTES;
use crate::event::Event;
use crate::pmu::call::Entry;
use crate::pmu::native::IS_MICROCONTROLLER;

/// A benchmark's function.
pub(super) type Benchmark<'f> = &'f mut dyn FnMut(&mut Bencher<'_>);

/// What the harness learned from a benchmark that ran to its end.
#[derive(Clone, Copy, Default)]
pub(super) struct Ran {
    pub(super) bytes: Option<usize>,
    pub(super) items: Option<usize>,
    /// The addresses of the functions that the windows call.
    pub(super) body: usize,
    pub(super) empty: usize,
    pub(super) traced: u32,
    pub(super) limits: &'static str,
    /// The most polls that any call of an async body took, or 0.
    pub(super) polls: u32,
    /// The reason that the benchmark gave, if it has skipped itself.
    pub(super) skipped: Option<&'static str>,
    /// Another core ran a function beside the benchmark's body.
    pub(super) had_company: bool,
}

/// What the harness does with a job. It gives the number of windows opened for a tracer.
type Perform<'h> = &'h mut dyn FnMut(&mut Job<'_, '_, '_>, &mut Events) -> Result<u32, Misuse>;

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
    events: Events,
    allowed_leaks: &'static str,
    takes_interrupts: bool,
    wrapper: Option<Entry>,
    ran: Ran,
    outcome: Option<Result<(), Misuse>>,
}

fn ignoring_input<O>(mut body: impl FnMut() -> O) -> impl FnMut(()) -> O {
    #[inline(always)]
    move |()| body()
}

impl<'h> Bencher<'h> {
    /// Calls a benchmark with a fresh bencher.
    #[inline(always)]
    pub(super) fn lend(benchmark: Benchmark<'_>, perform: Perform<'h>) -> Result<Ran, Misuse> {
        let mut bencher = Self {
            perform,
            events: Events::new(),
            allowed_leaks: "",
            takes_interrupts: false,
            wrapper: None,
            ran: Ran::default(),
            outcome: None,
        };
        benchmark(&mut bencher);
        let never = "it measures nothing: call `bench`, `bench_refs` or `bench_values`";
        let unmeasured = bencher.ran.skipped.map(drop).ok_or(never);
        bencher.outcome.unwrap_or(unmeasured).map(|()| bencher.ran)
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
            self.refuse(TOO_MANY_EVENTS);
        }
        self
    }

    /// States what no call may exceed, as `--limit` does: `"instructions=640, stack-bytes=1KiB"`.
    ///
    /// A benchmark fails that is over a limit, or has no number for its event.
    pub fn limits(&mut self, limits: &'static str) -> &mut Self {
        if limits.len() > MAX_NAME_BYTES || !self.ran.limits.is_empty() {
            self.refuse("give all its limits in one call, of at most 128 bytes");
        }
        self.ran.limits = limits;
        self
    }

    /// Lets `cargo barebench leaks` pass over functions that handle public data, as `--allow`
    /// does: `"sample_ntt, expand_matrix"`.
    pub fn allow_leaks_in(&mut self, functions: &'static str) -> &mut Self {
        if functions.len() > MAX_NAME_BYTES || !self.allowed_leaks.is_empty() {
            self.refuse("allow all its leaks in one call, of at most 128 bytes");
        }
        self.allowed_leaks = functions;
        self
    }

    /// Has interrupts taken while the body runs, where the harness would mask them. What a handler
    /// does in the window counts as the body's.
    ///
    /// The boards unmask interrupts at the core. In firmware of your own the mask is left as it is.
    pub fn with_interrupts(&mut self) -> &mut Self {
        self.takes_interrupts = true;
        self
    }

    /// Says why this benchmark cannot run on this board, in at most 128 bytes. A later `bench` does nothing.
    ///
    /// The table shows the reason. A skipped benchmark does not fail, but it passes no limit.
    pub fn skip(&mut self, reason: &'static str) {
        if reason.len() > MAX_NAME_BYTES || self.outcome.is_some() {
            self.refuse("call `skip` before `bench`, with a reason of at most 128 bytes");
        }
        self.ran.skipped.get_or_insert(reason);
    }

    /// Has each window call `wrapper(slot, target)` in place of the body or of the empty one.
    ///
    /// # Safety
    /// `target` points to a function and its second argument. The wrapper must call that once, with `slot` as
    /// the first.
    #[doc(hidden)]
    pub unsafe fn through(
        &mut self,
        wrapper: unsafe extern "C" fn(slot: *mut u8, target: *mut u8),
    ) {
        if self.wrapper.replace(wrapper).is_some() {
            self.refuse("a body can be unprivileged or end in a handler, and not both");
        }
    }

    /// Notes that another core is at work beside the body.
    #[doc(hidden)]
    pub fn note_company(&mut self) {
        self.ran.had_company = true;
    }

    /// Measures `body`, less what `empty` costs.
    #[doc(hidden)]
    pub fn bench_against<O>(&mut self, body: impl FnMut() -> O, empty: impl FnMut() + Copy) {
        Body::by_value(|_| (), ignoring_input(body), &mut |body| {
            Body::by_value(|_| (), ignoring_input(empty), &mut |empty| {
                self.measure(body, empty, InputSource::Plain);
            });
        });
    }

    /// Measures `body`. Its result is kept from the optimiser, and dropped outside the window.
    ///
    /// The compiler can still fold constants: give the body its input with
    /// [`with_inputs`](Self::with_inputs), or capture it.
    pub fn bench<O>(&mut self, body: impl FnMut() -> O) {
        Body::by_value(|_| (), ignoring_input(body), &mut |body| {
            Body::by_value(|_| (), ignoring_input(|| {}), &mut |empty| {
                self.measure(body, empty, InputSource::Plain);
            });
        });
    }

    pub(super) fn refuse(&mut self, misuse: Misuse) {
        self.outcome = Some(Err(misuse));
    }

    pub(super) fn note_polls(&mut self, polls: u32) {
        self.ran.polls = polls;
    }

    pub(super) fn measure(
        &mut self,
        body: &mut Body<'_>,
        empty: &mut Body<'_>,
        source: InputSource<'_>,
    ) {
        if self.ran.skipped.is_some() {
            return;
        }
        self.ran.body = body.address();
        self.ran.empty = empty.address();
        let mut targets = [[core::ptr::null_mut(); 2]; 2];
        if let Some(wrapper) = self.wrapper.filter(|_| !IS_MICROCONTROLLER) {
            // SAFETY: `through` was promised what the wrapper does, and no call is made once this has
            // returned.
            unsafe {
                body.wrap(wrapper, &mut targets[0]);
                empty.wrap(wrapper, &mut targets[1]);
            }
        }
        self.outcome = Some(match self.outcome {
            None => (self.perform)(
                &mut Job {
                    body,
                    empty,
                    source,
                    allowed_leaks: self.allowed_leaks,
                    frames_start: stack_pointer(),
                    interrupts: Interrupts {
                        are_masked: !self.takes_interrupts,
                    },
                },
                &mut self.events,
            )
            .map(|traced| self.ran.traced = traced),
            Some(Err(misuse)) => Err(misuse),
            Some(Ok(())) => Err("it measures more than one body: give each a function of its own"),
        });
    }
}
