//! Where a spec's events would be counted, and with what in the registers.

use super::Spec;
use crate::event::{CounterName, Event, Mapping, PmuInfo};
use crate::plan::{self, Choice, Conflict, Demand, MAX_EVENTS, Slot};

/// The passes and counters of a spec's events.
#[derive(Clone, Debug)]
pub struct Placement {
    pmu: PmuInfo,
    natives: heapless::Vec<Option<Mapping>, MAX_EVENTS>,
    slots: [Slot; MAX_EVENTS],
    passes: u8,
}

/// One event of a [`Placement`].
#[derive(Clone, Copy, Debug)]
pub struct Placed<'a> {
    pmu: &'a PmuInfo,
    native: Mapping,
    slot: Slot,
}

struct EventOnPmu<'a>(&'a PmuInfo, Event);

impl Demand for EventOnPmu<'_> {
    const SHARES_REGISTERS: bool = true;

    fn choice(&self, number: u8) -> Option<Choice> {
        self.0.choice(&self.1, number)
    }
}

impl Spec<'_> {
    /// Places the events as the harness would: in the fewest passes, or in one if that is demanded.
    pub fn place(&self) -> Result<Placement, Conflict> {
        let pmu = &self.pmu;
        let natives: heapless::Vec<_, MAX_EVENTS> =
            self.events.iter().map(|&event| pmu.native(event)).collect();
        let demands: heapless::Vec<_, MAX_EVENTS> = natives
            .iter()
            .map(|native| native.map(|native| EventOnPmu(pmu, native.event)))
            .collect();
        let mut slots = [Slot::default(); MAX_EVENTS];
        let passes = if self.one_pass {
            plan::one_pass(&demands, pmu.counters, &mut slots).map(|()| 1)
        } else {
            plan::fewest_passes(&demands, pmu.counters, &mut slots)
        }?;
        Ok(Placement {
            pmu: *pmu,
            natives,
            slots,
            passes,
        })
    }
}

impl Placement {
    /// The number of passes.
    pub fn passes(&self) -> u8 {
        self.passes
    }

    /// The events in the order asked for; none for a generic one that the PMU has no event for.
    pub fn events(&self) -> impl Iterator<Item = Option<Placed<'_>>> {
        let pmu = &self.pmu;
        let placed = self.natives.iter().zip(self.slots);
        placed.map(move |(native, slot)| native.map(|native| Placed { pmu, native, slot }))
    }
}

impl Placed<'_> {
    /// The pass, from 0.
    pub fn pass(&self) -> u8 {
        self.slot.pass
    }

    /// The counter.
    pub fn counter(&self) -> CounterName {
        let event = &self.native.event;
        self.pmu.dialect_for(event).placed_on(event, self.slot)
    }

    /// Whether it counts just what was asked for, and is no substitute.
    pub fn is_exact(&self) -> bool {
        self.native.exact
    }

    /// Gives the name and the value of each register that the driver would program.
    pub fn registers(&self, mut each: impl FnMut(&'static str, u64)) {
        let event = &self.native.event;
        self.pmu
            .dialect_for(event)
            .registers(self.pmu, event, self.slot, &mut each);
    }
}
