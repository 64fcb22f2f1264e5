//! The sampling facility. The machine writes the samples itself, so nothing is interrupted.

use super::blocks::{Position, SamplingInfo, alert, mode, sampling_controls};
use super::ring::{BASIC_ENTRY_BYTES, DATA_BYTES, Ring};
use super::{Block, Driver, Machine, Page};
use crate::pmu::{Call, Pmu, Reason, Sample, Sampler, SamplingError, Sealed};
use core::marker::PhantomData;

/// What the machine records in each sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// The instruction's address, the CPU's state and the tag, in 32 bytes.
    Basic,
    /// A basic entry, followed in [`Sample::raw`] by an entry whose layout is the machine's own.
    Diagnostic,
}

impl Mode {
    const fn bits(self) -> u8 {
        match self {
            Self::Basic => mode::BASIC,
            Self::Diagnostic => mode::BASIC | mode::DIAGNOSTIC,
        }
    }
}

impl<M: Machine> Pmu<Driver<M>> {
    /// Sets the sampling facility up, stopped, to write into `memory`.
    ///
    /// One page in 512 is a table, and each other holds 126 basic samples. The memory is
    /// `'static` because the machine would go on writing to it if the sampler were leaked.
    ///
    /// # Errors
    /// The facility is missing, in use or not authorised, or there are fewer than two pages.
    pub fn sampler(
        &mut self,
        mode: Mode,
        memory: &'static mut [Page],
    ) -> Result<BlockSampler<'_, 'static, M>, SamplingError> {
        // SAFETY: the memory outlives any sampler.
        unsafe { BlockSampler::new(&mut self.backend, mode, memory) }
    }
}

/// The s390x [`Sampler`], which borrows a [`Pmu`] for `'p` and memory for `'m`.
pub struct BlockSampler<'p, 'm, M: Machine> {
    machine: M,
    mode: Mode,
    ring: Ring<'m, M>,
    position: Position,
    running: Option<Running>,
    /// Why samples went missing uncounted since the last drain.
    trouble: Option<Reason>,
    tagged: bool,
    driver: PhantomData<&'p mut Driver<M>>,
}

#[derive(Clone, Copy)]
struct Running {
    period: u64,
    /// Whether measurement alerts could interrupt before sampling started.
    alerts: bool,
}

impl<'p, 'm, M: Machine> BlockSampler<'p, 'm, M> {
    /// # Safety
    /// The sampler must be dropped before the memory's borrow ends.
    unsafe fn new(
        driver: &'p mut Driver<M>,
        mode: Mode,
        memory: &'m mut [Page],
    ) -> Result<Self, SamplingError> {
        driver.facilities.sampling.ok_or(Reason::NO_SAMPLER)?;
        let machine = driver.machine;
        let info = available(machine, mode)?;
        let entry_bytes = match mode {
            Mode::Basic => info.basic_bytes,
            Mode::Diagnostic => info.basic_bytes + info.diagnostic_bytes,
        };
        if info.basic_bytes != BASIC_ENTRY_BYTES || entry_bytes > DATA_BYTES {
            return Err(Reason::S390X_SAMPLE_FORMAT.into());
        }
        let ring = Ring::new(machine, memory, entry_bytes)?;
        Ok(Self {
            machine,
            mode,
            position: ring.beginning(),
            ring,
            running: None,
            trouble: None,
            tagged: false,
            driver: PhantomData,
        })
    }

    /// Has the samples from now on carry `tag`. It is the CPU's program parameter, which cannot
    /// be read back: once it has been set, dropping the sampler leaves it at 0.
    pub fn tag(&mut self, tag: u64) {
        self.tagged = true;
        self.machine.lpp(tag);
    }

    /// Stops, and gives the memory back. Samples not yet drained are dropped.
    pub fn into_memory(mut self) -> &'m mut [Page] {
        self.stop();
        // SAFETY: sampling is off, and dropping the sampler does not touch the ring.
        unsafe { self.ring.take_pages() }
    }

    /// Notes what the machine has to say of a sampler that should be running.
    fn check(&mut self, info: SamplingInfo) {
        let alerts = self.machine.take_alerts();
        let trouble = if alerts & alert::BAD_SAMPLE_MEMORY != 0 {
            Some(Reason::S390X_SAMPLE_MEMORY)
        } else if !authorises(info, self.mode) {
            Some(Reason::S390X_SAMPLING_NOT_AUTHORISED)
        } else if alerts & alert::SAMPLES_LOST != 0 || info.active != self.mode.bits() {
            Some(Reason::S390X_SAMPLES_LOST)
        } else {
            None
        };
        self.trouble = self.trouble.or(trouble);
    }
}

impl<M: Machine> Sealed for BlockSampler<'_, '_, M> {}

impl<M: Machine> Sampler for BlockSampler<'_, '_, M> {
    fn start(&mut self, period: u64) -> Result<(), SamplingError> {
        self.stop();
        // After trouble the position in the ring is lost, until a drain has emptied the ring.
        self.trouble.map_or(Ok(()), Err)?;
        let limits = available(self.machine, self.mode)?.limits;
        let (min, max) = (limits.min_period, limits.max_period);
        if !(min..=max).contains(&period) {
            let asked = period;
            return Err(SamplingError::Period { asked, min, max });
        }
        // Alerts stay pending until `check` takes them, so no handler is needed.
        let alerts = self.machine.allow_alerts(false);
        self.machine.take_alerts();
        let modes = self.mode.bits();
        let controls = sampling_controls(modes, modes, period, self.position);
        // SAFETY: the position lies in the ring, and `stop` runs before the ring's borrow ends.
        if unsafe { self.machine.lsctl(&controls) } != 0 {
            self.machine.allow_alerts(alerts);
            return Err(Reason::S390X_SAMPLING_REFUSED.into());
        }
        self.running = Some(Running { period, alerts });
        Ok(())
    }

    fn stop(&mut self) {
        let Some(Running { period, alerts }) = self.running.take() else {
            return;
        };
        let (before, modes) = (SamplingInfo::from(self.machine.qsi()), self.mode.bits());
        let pause = sampling_controls(modes, 0, period, self.position);
        // The machine tells its position only while it is enabled, and it moves while active.
        // SAFETY: neither of these controls is active.
        let paused = unsafe {
            let held = before.enabled == modes && self.machine.lsctl(&pause) == 0;
            let paused = held.then(|| SamplingInfo::from(self.machine.qsi()));
            self.machine.lsctl(&Block::default());
            paused
        };
        self.check(before);
        match paused {
            Some(info) => self.position = info.position,
            None => self.trouble = self.trouble.or(Some(Reason::S390X_SAMPLES_LOST)),
        }
        self.machine.allow_alerts(alerts);
    }

    fn drain(&mut self, mut each: impl FnMut(Sample<'_>)) -> Result<u64, SamplingError> {
        if self.running.is_some() {
            self.check(self.machine.qsi().into());
            if self.trouble.is_some() {
                self.stop();
            }
        }
        let lost = if self.running.is_some() {
            self.ring.drain_full(&mut each)
        } else {
            self.position = self.ring.beginning();
            // SAFETY: sampling is off.
            unsafe { self.ring.drain_all(&mut each) }
        };
        self.trouble.take().map_or(Ok(lost), |why| Err(why.into()))
    }
}

impl<M: Machine> Drop for BlockSampler<'_, '_, M> {
    fn drop(&mut self) {
        self.stop();
        if self.tagged {
            self.machine.lpp(0);
        }
    }
}

fn authorises(info: SamplingInfo, mode: Mode) -> bool {
    info.limits.basic && (mode == Mode::Basic || info.limits.diagnostic)
}

/// What QSI says, if sampling can start in this mode.
fn available(machine: impl Machine, mode: Mode) -> Result<SamplingInfo, Reason> {
    let info = SamplingInfo::from(machine.qsi());
    if !authorises(info, mode) {
        Err(Reason::S390X_SAMPLING_NOT_AUTHORISED)
    } else if info.suspended {
        Err(Reason::S390X_SAMPLING_SUSPENDED)
    } else if info.enabled != 0 {
        // QSI does not tell the period, so the other owner's controls could not be put back.
        Err(Reason::S390X_SAMPLING_BUSY)
    } else {
        Ok(info)
    }
}

/// Samples one call, into pages on the stack. The call is made in any case.
#[inline(never)]
pub(super) fn sample_call<M: Machine>(
    driver: &mut Driver<M>,
    call: Call<'_>,
    period: u64,
    addresses: &mut [u64],
) -> Result<(usize, u64), Reason> {
    const BLOCKS: usize = 16;
    let machine = driver.machine;
    let mut memory = [Page::ZEROED; 1 + BLOCKS];
    // SAFETY: the sampler is dropped in this function, before the memory.
    let mut sampler = unsafe { BlockSampler::new(driver, Mode::Basic, &mut memory) };
    let started = match &mut sampler {
        Ok(sampler) => sampler.start(period).map(|()| sampler),
        Err(error) => Err(*error),
    };
    machine.run(call);
    let sampler = started.map_err(SamplingError::reason)?;
    sampler.stop();

    let mut taken = 0;
    let lost = sampler.drain(|sample| {
        if let Some(address) = addresses.get_mut(taken) {
            *address = sample.address;
        }
        taken += 1;
    });
    let kept = taken.min(addresses.len());
    let lost = lost.map_err(SamplingError::reason)?;
    Ok((kept, lost.saturating_add((taken - kept) as u64)))
}
