//! The books of some regions: their clock, the calls that are open, and the totals.

use super::Region;
use crate::event::{Event, What};
use crate::pmu::{Backend, Counters, IntoEvent, Introduction, Label, Reading, Reason};
use core::mem::MaybeUninit;

/// How a boundary is passed. Each way has an overhead of its own.
#[derive(Clone, Copy)]
pub(super) enum Way {
    /// Around the call that `measure` makes.
    Call,
    /// By `enter`, `exit` or `switch_to`.
    Mark,
}

/// Counts over a number of spans, each from one boundary to the next. All of them wrap.
#[derive(Clone, Copy)]
pub(super) struct SpanCounts<const EVENTS: usize> {
    /// How often counting had started, so that a call cannot end on another clock than it began.
    run: u32,
    /// For each [`Way`], how many ends of the spans were passed in that way. A span has two ends.
    ends: [u64; 2],
    gross: [u64; EVENTS],
    /// The spans that could not be read.
    spoiled: [u32; EVENTS],
}

impl<const EVENTS: usize> SpanCounts<EVENTS> {
    fn less(&self, other: &Self) -> Self {
        Self {
            run: other.run,
            ends: core::array::from_fn(|way| self.ends[way].wrapping_sub(other.ends[way])),
            gross: core::array::from_fn(|place| self.gross[place].wrapping_sub(other.gross[place])),
            spoiled: core::array::from_fn(|place| {
                self.spoiled[place].wrapping_sub(other.spoiled[place])
            }),
        }
    }
}

/// A call that has been entered and not left.
struct Open<const EVENTS: usize> {
    name: &'static str,
    thread: usize,
    /// While the call's thread runs, the clock's reading less the call's own counts. Otherwise the call's own
    /// counts.
    tally: SpanCounts<EVENTS>,
}

struct RegionTotals<const EVENTS: usize> {
    region: Region<EVENTS>,
    gross: [u64; EVENTS],
    overhead: [u64; EVENTS],
    /// The least and the greatest call, net of overhead.
    extremes: [[u64; 2]; EVENTS],
    spoiled_by: [Option<Reason>; EVENTS],
}

pub(super) struct Ledger<
    B: Backend + 'static,
    const EVENTS: usize,
    const NAMES: usize,
    const OPEN: usize,
> {
    /// Initialised only while `is_counting`. An `Option` could not be filled without a copy on the stack.
    pub(super) counters: MaybeUninit<Counters<'static, B, EVENTS>>,
    pub(super) is_counting: bool,
    pub(super) introduction: Option<Introduction>,
    pub(super) events: heapless::Vec<Event, EVENTS>,
    pub(super) clock: SpanCounts<EVENTS>,
    last_way: Way,
    last_spoiler: [Option<Reason>; EVENTS],
    /// For each [`Way`], what an empty region costs.
    pub(super) overheads: [[u64; EVENTS]; 2],
    /// An emulator has been seen to run another core beside this one.
    has_company: bool,
    thread: usize,
    open: heapless::Vec<Open<EVENTS>, OPEN>,
    entries: heapless::Vec<RegionTotals<EVENTS>, NAMES>,
}

impl<B: Backend, const EVENTS: usize, const NAMES: usize, const OPEN: usize>
    Ledger<B, EVENTS, NAMES, OPEN>
{
    pub(super) const fn new() -> Self {
        Self {
            counters: MaybeUninit::uninit(),
            is_counting: false,
            introduction: None,
            events: heapless::Vec::new(),
            clock: SpanCounts {
                run: 0,
                ends: [0; 2],
                gross: [0; EVENTS],
                spoiled: [0; EVENTS],
            },
            last_way: Way::Call,
            last_spoiler: [None; EVENTS],
            overheads: [[0; EVENTS]; 2],
            has_company: false,
            thread: 0,
            open: heapless::Vec::new(),
            entries: heapless::Vec::new(),
        }
    }

    #[inline(always)]
    pub(super) fn counters(&mut self) -> Option<&mut Counters<'static, B, EVENTS>> {
        // SAFETY: `counters` is initialised while `is_counting`.
        self.is_counting
            .then(|| unsafe { self.counters.assume_init_mut() })
    }

    /// Starts a new run of counting. Call it once `counters` has been written, for these events.
    pub(super) fn begin_run(&mut self, events: &[impl IntoEvent<B>]) {
        self.is_counting = true;
        self.has_company = false;
        self.clock.run = self.clock.run.wrapping_add(1);
        self.open.clear();
        let Some(counters) = self.counters() else {
            return;
        };
        // An emulated core that has yet to go to sleep gets its turn for that.
        counters.has_company();
        let introduction = counters.pmu().introduction();
        self.introduction = Some(introduction);
        self.events = events
            .iter()
            .map(|&event| event.portable(introduction.identity.family))
            .take(EVENTS)
            .collect();
    }

    /// Adds the span that has just ended to the clock. The counters must have been stopped.
    #[inline(never)]
    pub(super) fn advance(&mut self, way: Way) {
        for end in [core::mem::replace(&mut self.last_way, way), way] {
            self.clock.ends[end as usize] += 1;
        }
        for place in 0..EVENTS {
            match self.counters().map(|counters| counters.gross(place)) {
                Some((count, None)) => {
                    self.clock.gross[place] = self.clock.gross[place].wrapping_add(count)
                }
                Some((_, Some(reason))) => {
                    self.clock.spoiled[place] = self.clock.spoiled[place].wrapping_add(1);
                    self.last_spoiler[place] = Some(reason);
                }
                None => {}
            }
        }
        let had_company = self.has_company;
        if let Some(counters) = self.counters() {
            // The check lets the other core run for long, so it is not repeated once it has found company.
            let has_company = had_company || counters.has_company();
            counters.reset();
            self.has_company = has_company;
        }
    }

    /// Opens a call of the region in the running thread. False if there is no room for another open call.
    pub(super) fn enter(&mut self, name: &'static str) -> bool {
        self.open
            .push(Open {
                name,
                thread: self.thread,
                tally: self.clock,
            })
            .is_ok()
    }

    /// Closes the running thread's latest call of the region, and books it. False if it could not be booked.
    pub(super) fn exit(&mut self, name: &'static str) -> bool {
        let latest = self
            .open
            .iter()
            .rposition(|open| open.thread == self.thread && open.name == name);
        latest.is_some_and(|place| {
            let then = self.open.remove(place).tally;
            self.book(name, &then)
        })
    }

    pub(super) fn switch_to(&mut self, thread: usize) {
        let earlier = core::mem::replace(&mut self.thread, thread);
        // The same subtraction sets a call of the old thread aside and takes one of the new thread up again.
        for open in &mut self.open {
            if (open.thread == earlier) != (open.thread == thread) {
                open.tally = self.clock.less(&open.tally);
            }
        }
    }

    /// Adds a call that began when the clock read `then`. False if there is no room for its name.
    #[inline(never)]
    pub(super) fn book(&mut self, name: &'static str, then: &SpanCounts<EVENTS>) -> bool {
        if then.run != self.clock.run || !self.is_counting {
            return false;
        }
        let place = self.place_of(name);
        let Some(entry) = self.entries.get_mut(place) else {
            return false;
        };
        // SAFETY: `counters` is initialised while `is_counting`, which was checked above.
        let counters = unsafe { self.counters.assume_init_ref() };
        let call = self.clock.less(then);
        entry.region.calls += 1;
        for place in 0..EVENTS {
            let at_ends = |way: Way| {
                call.ends[way as usize].saturating_mul(self.overheads[way as usize][place])
            };
            let overhead = at_ends(Way::Call).saturating_add(at_ends(Way::Mark)) / 2;
            entry.gross[place] = entry.gross[place].saturating_add(call.gross[place]);
            entry.overhead[place] = entry.overhead[place].saturating_add(overhead);
            if call.spoiled[place] != 0 {
                entry.spoiled_by[place] = self.last_spoiler[place];
            }
            if self.has_company {
                entry.spoiled_by[place] = Some(Reason::SHARED_CLOCK);
            }
            let total = counters.judge(
                place,
                (entry.gross[place], entry.spoiled_by[place]),
                entry.overhead[place],
            );

            let net = call.gross[place].saturating_sub(overhead);
            let [least, greatest] = &mut entry.extremes[place];
            *least = net.min(*least);
            *greatest = net.max(*greatest);
            let region = &mut entry.region;
            region.totals[place] = total;
            region.least[place] = Reading::new(*least, total.reason());
            region.greatest[place] = Reading::new(*greatest, total.reason());
        }
        true
    }

    /// The place of a region's entry, which is made if there is room.
    #[inline(never)]
    fn place_of(&mut self, name: &'static str) -> usize {
        if let Some(place) = self
            .entries
            .iter()
            .position(|entry| entry.region.name == name)
        {
            return place;
        }
        let (place, zeros) = (self.entries.len(), [Reading::Measured(0); EVENTS]);
        let what = |place| self.events.get(place).map(|event: &Event| event.what);
        let labels = core::array::from_fn(|place| what(place).map_or(Label::Native(0), What::into));
        _ = self.entries.push(RegionTotals {
            region: Region {
                name,
                calls: 0,
                totals: zeros,
                least: zeros,
                greatest: zeros,
                labels,
            },
            gross: [0; EVENTS],
            overhead: [0; EVENTS],
            extremes: [[u64::MAX, 0]; EVENTS],
            spoiled_by: [None; EVENTS],
        });
        place
    }

    pub(super) fn region(&self, place: usize) -> Option<Region<EVENTS>> {
        self.entries.get(place).map(|entry| entry.region)
    }

    /// All that the first region has counted, its overhead included.
    pub(super) fn first_gross(&self) -> [u64; EVENTS] {
        self.entries
            .first()
            .map_or([0; EVENTS], |entry| entry.gross)
    }

    pub(super) fn forget_totals(&mut self) {
        self.entries.clear();
    }
}
