//! The counters one by one, as the hardware has them.

use super::cpuid::Cpuid;
use super::layout::{Global, Layout, PEBS_ENABLE};
use super::package::PackageClaim;
use super::{Registers, detect, errata};
use crate::event::x86::{Encoding, Processor, Vendor, selector};
use crate::event::{CounterSet, Event, Family, Levels, What};
use crate::plan::Slot;
use crate::pmu::Reason;
use bit_field::BitField;

const MISC_ENABLE: u32 = 0x1a0;
const EFER: u32 = 0xc000_0080;
/// The event that joins an odd counter to the one below it.
const AMD_MERGE: u64 = selector::EVENT_HIGH | 0xff | selector::ENABLE;

/// Direct use of the counters of an Intel core with its uncore, or of an AMD core.
///
/// Counters are numbered as in [`CounterSet`]. Unlike [`Pmu`](crate::Pmu), this runs no self-test,
/// subtracts nothing and restores nothing. The first use of a counter that the package shares
/// makes this its owner until dropped.
///
/// Every method refuses a counter that the core lacks, so none faults.
#[derive(Debug)]
pub struct RawCounters<R> {
    pub(super) registers: R,
    pub(super) layout: Layout,
    pub(super) package: Option<PackageClaim>,
    /// The even counters that have taken the next one too.
    pairs: CounterSet,
    /// The counters with PEBS on. One that overflowed would store a record through a stray pointer.
    pub(super) timing_loads: CounterSet,
}

impl<R: Registers> RawCounters<R> {
    /// Finds the core's counters. `None` if it has neither Intel's architectural PMU nor AMD's, or a
    /// hypervisor hides it.
    pub fn detect(registers: R) -> Option<Self> {
        Some(Self {
            layout: detect::layout(registers)?,
            registers,
            package: None,
            pairs: CounterSet::NONE,
            timing_loads: CounterSet::NONE,
        })
    }

    /// The running thread's APIC ID.
    #[doc(hidden)]
    pub fn thread(registers: R) -> u32 {
        Cpuid(registers).thread()
    }

    /// The core's model and its counters.
    #[doc(hidden)]
    pub fn processor(&self) -> &Processor {
        &self.layout.processor
    }

    /// Sets a counter up for a generic or native event, at 0 and stopped.
    ///
    /// On Nehalem and Westmere the core's other counters pause meanwhile, for an erratum.
    ///
    /// # Errors
    /// The counter cannot count the event, or another core owns it.
    pub fn init(&mut self, counter: u8, event: impl Into<Event>) -> Result<(), Reason> {
        let native = self.processor().native(event.into())?.event;
        let encoding = self.processor().encode(native.on(counter))?;
        self.claim_for(&encoding)?;
        self.stop(CounterSet::only(counter))?;
        // The erratum's sequence is not worth a count that could not be written back.
        let mut others = (self.usable() & CounterSet::first(4))
            .iter()
            .filter(|&n| n != counter);
        if counter < CounterSet::FIXED
            && others.all(|n| self.read(n).is_ok_and(|value| self.takes(n, value)))
        {
            errata::prepare_nehalem(self);
        }
        self.program(
            &encoding,
            Slot {
                counter,
                ..Slot::default()
            },
            |_| {},
        )?;
        self.reset(CounterSet::only(counter))
    }

    /// Like [`init`](Self::init), from the value of a selector. Its enable and interrupt bits are
    /// ignored. On a core counter it needs USR or OS; on the uncore, bit 17 resets the occupancy.
    ///
    /// # Errors
    /// As for `init`.
    pub fn init_selector(&mut self, counter: u8, value: u64) -> Result<(), Reason> {
        let value = value & !(selector::ENABLE | selector::INTERRUPT);
        // USR and OS are in the order of the levels' own bits.
        let rings = Levels::from_bits(value.get_bits(16..18) as u8);
        let on_core = value & !(selector::USER | selector::KERNEL);
        let (family, config, levels) = match self.processor().vendor {
            Vendor::Intel if counter >= CounterSet::UNCORE => {
                (Family::IntelUncore, value, Levels::ALL)
            }
            Vendor::Intel => (Family::IntelCore, on_core, rings),
            Vendor::Amd => (Family::Amd, on_core, rings),
        };
        self.init(
            counter,
            Event::new(What::Native {
                family,
                config,
                extra: 0,
            })
            .at(levels),
        )
    }

    /// Starts these counters and leaves the others alone. Where there is global control, a core's
    /// counters start together.
    ///
    /// # Errors
    /// The core lacks one of them, or it is an uncore counter and none has been set up.
    #[inline]
    pub fn start(&self, set: CounterSet) -> Result<(), Reason> {
        self.check(set)?;
        for (global, bits) in self.layout.groups(self.with_partners(set)) {
            self.modify(global.control, bits, bits);
        }
        self.enable_ungrouped(set, selector::ENABLE);
        Ok(())
    }

    /// Stops these counters, which keep their counts.
    ///
    /// # Errors
    /// As for [`start`](Self::start).
    #[inline]
    pub fn stop(&self, set: CounterSet) -> Result<(), Reason> {
        self.check(set)?;
        self.enable_ungrouped(set, 0);
        for (global, bits) in self.layout.groups(self.with_partners(set)).rev() {
            self.modify(global.control, bits, 0);
        }
        Ok(())
    }

    /// Zeroes these counters and their overflow flags. Running ones go on running.
    ///
    /// # Errors
    /// As for [`start`](Self::start).
    pub fn reset(&self, set: CounterSet) -> Result<(), Reason> {
        self.check(set)?;
        for counter in self.with_partners(set).iter() {
            self.registers.wrmsr(self.layout.place(counter).count, 0);
        }
        self.clear_overflow(set);
        Ok(())
    }

    /// A counter's value, running or not.
    ///
    /// # Errors
    /// As for [`start`](Self::start).
    pub fn read(&self, counter: u8) -> Result<u64, Reason> {
        self.check(CounterSet::only(counter))?;
        let place = self.layout.place(counter);
        let value = match place.rdpmc {
            Some(index) => self.registers.rdpmc(index),
            None => self.registers.rdmsr(place.count),
        };
        // A pair is 64 bits wide.
        Ok(if self.pairs.contains(counter) {
            value
        } else {
            value & place.max()
        })
    }

    /// Sets a counter's value.
    ///
    /// # Errors
    /// As for [`start`](Self::start), or the counter cannot be given this value.
    pub fn write(&self, counter: u8, value: u64) -> Result<(), Reason> {
        self.check(CounterSet::only(counter))?;
        if !self.takes(counter, value) {
            return Err(Reason::PRELOAD_TOO_WIDE);
        }
        if (self.timing_loads | self.pairs).contains(counter) && value != 0 {
            return Err(Reason::NO_PRELOAD);
        }
        self.restore_register(self.layout.place(counter).count, value);
        Ok(())
    }

    fn takes(&self, counter: u8, value: u64) -> bool {
        let place = self.layout.place(counter);
        let narrow = Layout::is_narrow(place.count);
        value == place.max() & if narrow { value as i32 as u64 } else { value }
    }

    /// Writes back what was read, as far as the register allows.
    pub(super) fn restore_register(&self, msr: u32, value: u64) {
        let value = if Layout::is_narrow(msr) {
            value & 0xffff_ffff
        } else {
            value
        };
        self.registers.wrmsr(msr, value);
    }

    #[inline(always)]
    pub(super) fn check(&self, set: CounterSet) -> Result<(), Reason> {
        if set.is_empty() || set & self.usable() != set {
            return Err(Reason::NO_SUCH_COUNTER);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn usable(&self) -> CounterSet {
        match self.package {
            Some(_) => self.processor().counters,
            None => self.processor().counters & CounterSet::first(CounterSet::UNCORE),
        }
    }

    #[inline(always)]
    pub(super) fn with_partners(&self, set: CounterSet) -> CounterSet {
        set | CounterSet((set & self.pairs).0 << 1)
    }

    #[inline(always)]
    pub(super) fn modify(&self, msr: u32, field: u64, bits: u64) {
        let others = self.registers.rdmsr(msr) & !field;
        self.registers.wrmsr(msr, others | bits);
    }

    #[inline(always)]
    fn enable_ungrouped(&self, set: CounterSet, enable: u64) {
        if self.layout.global().is_none() {
            for counter in set.iter() {
                self.modify(self.layout.place(counter).control, selector::ENABLE, enable);
            }
        }
    }

    pub(super) fn clear_overflow(&self, set: CounterSet) {
        for (global, bits) in self.layout.groups(set) {
            let frozen = if global == Global::INTEL {
                Global::FROZEN
            } else {
                0
            };
            let raised = self.registers.rdmsr(global.status) & (bits | frozen);
            if raised != 0 {
                self.registers.wrmsr(global.clear_status, raised);
            }
        }
    }

    /// Becomes the package's owner if the event needs that.
    pub(super) fn claim_for(&mut self, encoding: &Encoding) -> Result<(), Reason> {
        if encoding.package_wide && self.package.is_none() {
            let claim = PackageClaim::take(Cpuid(self.registers).package());
            self.package = Some(claim.ok_or(Reason::PACKAGE_TAKEN)?);
        }
        Ok(())
    }

    /// The selector of a stopped counter: enabled if a global register holds it back.
    pub(super) fn stopped_selector(&self, encoding: &Encoding, slot: Slot) -> u64 {
        let mut value = encoding.selector(slot);
        if self.layout.place(slot.counter).global.is_none() {
            value &= !selector::ENABLE;
        }
        // With SVM off everything is the host, yet the host-only bit would count nothing.
        if value & selector::HOST_ONLY != 0 && !self.registers.rdmsr(EFER).get_bit(12) {
            value &= !(selector::HOST_ONLY | selector::GUEST_ONLY);
        }
        value
    }

    /// Sets a stopped counter up. `before` hears of each register before it changes, and of the
    /// counters that go with them.
    pub(super) fn program(
        &mut self,
        encoding: &Encoding,
        slot: Slot,
        mut before: impl FnMut(u32),
    ) -> Result<(), Reason> {
        let counter = CounterSet::only(slot.counter);
        let place = self.layout.place(slot.counter);
        let timing = encoding.is_load_latency();
        if timing && self.registers.rdmsr(MISC_ENABLE).get_bit(12) {
            return Err(Reason::NO_PEBS);
        }
        if timing || self.timing_loads.contains(slot.counter) {
            // Before version 5, load latency has an enable bit of its own.
            let own = if self.processor().version < 5 {
                counter.0 << 32
            } else {
                0
            };
            let bits = counter.0 | own;
            before(PEBS_ENABLE);
            self.modify(PEBS_ENABLE, bits, if timing { bits } else { 0 });
        }
        let mark =
            |set: CounterSet, on| CounterSet(set.0 & !counter.0 | if on { counter.0 } else { 0 });
        self.timing_loads = mark(self.timing_loads, timing);
        self.pairs = mark(self.pairs, encoding.is_pair());

        if let Some((msr, value)) = encoding.filter(slot) {
            before(msr);
            self.registers.wrmsr(msr, value);
        }
        if encoding.is_pair() {
            let partner = self.layout.place(slot.counter + 1);
            before(partner.control);
            before(partner.count);
            self.registers.wrmsr(partner.control, AMD_MERGE);
        }
        before(place.control);
        before(place.count);
        let bits = place.control_bits(self.stopped_selector(encoding, slot));
        self.modify(place.control, place.field(), bits);
        Ok(())
    }

    /// Forgets what was set up, and gives the package up.
    pub(super) fn release(&mut self) {
        self.package = None;
        self.pairs = CounterSet::NONE;
        self.timing_loads = CounterSet::NONE;
    }
}
