//! SysTick and the DWT's counter of cycles. Each works out its value from the time when it is asked.

const CONTROL: u32 = 0xe000_e010;
const RELOAD: u32 = 0xe000_e014;
const CURRENT: u32 = 0xe000_e018;

/// The bits of SysTick's control register.
const ENABLED: u32 = 1;
const INTERRUPTS: u32 = 1 << 1;
const ON_THE_CORES_CLOCK: u32 = 1 << 2;
const HAS_COUNTED_DOWN: u32 = 1 << 16;

#[derive(Clone)]
pub(super) struct SysTick {
    /// The cycles in a tick of SysTick's reference clock, which it uses if not on the core's clock.
    divider: u64,
    control: u32,
    reload: u64,
    current: u64,
    /// The cycle at which `current` and `control` were last brought up to date.
    since: u64,
}

impl SysTick {
    pub(super) fn new(divider: u64) -> Self {
        Self {
            divider,
            control: 0,
            reload: 0,
            current: 0,
            since: 0,
        }
    }

    fn cycles_a_tick(&self) -> u64 {
        if self.control & ON_THE_CORES_CLOCK == 0 {
            self.divider
        } else {
            1
        }
    }

    /// The ticks until the counter next comes down to 0, if it will.
    fn ticks_to_zero(&self) -> Option<u64> {
        match (self.current, self.reload) {
            _ if self.control & ENABLED == 0 => None,
            (0, 0) => None,
            (0, reload) => Some(reload + 1),
            (current, _) => Some(current),
        }
    }

    /// Runs up to a cycle, and says whether it has raised its exception on the way.
    pub(super) fn advance(&mut self, now: u64) -> bool {
        let ticks = now / self.cycles_a_tick()
            - std::mem::replace(&mut self.since, now) / self.cycles_a_tick();
        let Some(to_zero) = self.ticks_to_zero().filter(|_| ticks > 0) else {
            return false;
        };
        let Some(past_zero) = ticks.checked_sub(to_zero) else {
            self.current = to_zero - ticks;
            return false;
        };
        let period = self.reload + 1;
        self.current = (period - past_zero % period) % period;
        self.control |= HAS_COUNTED_DOWN;
        self.control & INTERRUPTS != 0
    }

    pub(super) fn next_interrupt(&self) -> Option<u64> {
        let ticks = self
            .ticks_to_zero()
            .filter(|_| self.control & INTERRUPTS != 0)?;
        Some((self.since / self.cycles_a_tick() + ticks) * self.cycles_a_tick())
    }

    pub(super) fn read(&mut self, address: u32) -> u32 {
        match address {
            CONTROL => {
                let cleared = self.control & !HAS_COUNTED_DOWN;
                std::mem::replace(&mut self.control, cleared)
            }
            RELOAD => self.reload as u32,
            CURRENT => self.current as u32,
            // The calibration register says that no calibration is known.
            _ => 1 << 30,
        }
    }

    pub(super) fn write(&mut self, address: u32, value: u32) {
        match address {
            CONTROL => self.control = self.control & HAS_COUNTED_DOWN | value & 7,
            RELOAD => self.reload = (value & 0xff_ffff).into(),
            CURRENT => {
                self.current = 0;
                self.control &= !HAS_COUNTED_DOWN;
            }
            _ => {}
        }
    }
}

/// CYCCNT. The DWT has no other counter.
#[derive(Clone, Default)]
pub(super) struct CycleCounter {
    /// DWT_CTRL.
    pub(super) control: u32,
    /// DEMCR.
    pub(super) debug_control: u32,
    /// The counter's value in the cycle `since`.
    pub(super) count: u32,
    since: u64,
}

impl CycleCounter {
    pub(super) fn control(&self) -> u32 {
        const WRITABLE: u32 = 0x1_1fff;
        const HAS_NO_EVENT_COUNTERS: u32 = 1 << 24;
        self.control & WRITABLE | HAS_NO_EVENT_COUNTERS
    }

    pub(super) fn value(&self, now: u64) -> u32 {
        const TRACE_ENABLED: u32 = 1 << 24;
        let runs = self.control & 1 == 1 && self.debug_control & TRACE_ENABLED != 0;
        self.count
            .wrapping_add(if runs { (now - self.since) as u32 } else { 0 })
    }

    pub(super) fn change(&mut self, now: u64, change: impl FnOnce(&mut Self)) {
        self.count = self.value(now);
        self.since = now;
        change(self);
    }
}
