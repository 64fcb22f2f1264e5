//! How firmware sets up the flash of a chip: its wait states, its prefetcher and its caches.

use crate::{Board, Bytes, Core, Description, Error, Frequency};
use serde::Deserialize;

/// The table `[flash]`. A feature with no register field here is always as `[timing]` describes it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, default)]
pub struct FlashControl {
    /// The fastest clock with no wait state, then with one, and so on.
    pub fastest_clocks: Vec<Frequency>,
    /// The field that holds the wait states.
    pub wait_states: Option<Field>,
    /// The field that turns on `timing.prefetch`.
    pub prefetch: Option<Field>,
    /// The field that turns on `timing.cache`.
    pub cache: Option<Field>,
    /// The field that turns on `timing.data-cache`.
    pub data_cache: Option<Field>,
}

/// Some bits of a register.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Field {
    /// The address of the register.
    pub register: Bytes,
    /// The lowest of the bits.
    pub bit: u8,
    /// The number of bits, if more than one.
    pub width: Option<u8>,
    /// A 1 in the field turns the feature off.
    #[serde(default)]
    pub is_inverted: bool,
}

impl Field {
    fn mask(self) -> u32 {
        (!u32::MAX.unbounded_shl(self.width.unwrap_or(1).into())).unbounded_shl(self.bit.into())
    }

    /// The field's current value. `read` gives the value of the register at an address.
    fn value(self, mut read: impl FnMut(u32) -> u32) -> u32 {
        (read(self.register.0 as u32) & self.mask()).unbounded_shr(self.bit.into())
    }

    /// The write that sets the field to `value`: the register's address, the mask and the masked bits.
    fn holding(self, value: u32) -> (u32, u32, u32) {
        (
            self.register.0 as u32,
            self.mask(),
            value.unbounded_shl(self.bit.into()) & self.mask(),
        )
    }
}

/// How a flash is set up at one time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the key of its name")]
pub struct FlashSettings {
    pub wait_states: u8,
    pub prefetch: bool,
    pub cache: bool,
    pub data_cache: bool,
}

impl FlashSettings {
    /// Packs the settings into one number, for a trace.
    pub fn bits(self) -> u64 {
        u32::from_le_bytes([
            self.wait_states,
            self.prefetch.into(),
            self.cache.into(),
            self.data_cache.into(),
        ])
        .into()
    }

    /// The reverse of [`bits`](Self::bits).
    pub fn of_bits(bits: u64) -> Self {
        let [wait_states, prefetch, cache, data_cache, ..] = bits.to_le_bytes();
        Self {
            wait_states,
            prefetch: prefetch != 0,
            cache: cache != 0,
            data_cache: data_cache != 0,
        }
    }
}

impl Board {
    /// The fastest clock that the board's chip allows, if the board describes a chip.
    pub fn top_clock(&self) -> Option<Frequency> {
        self.mcu.as_ref()?.top_clock
    }

    /// The built-in board of the same chip at the same clock, for a real chip that no code of the
    /// user's sets up. An M7 has no twin, as its caches need more than one bit to start.
    pub fn modelled_twin(&self) -> Option<Self> {
        let probe = self.probe.as_ref().filter(|_| self.code.is_none())?;
        let twin = Description::built_in(&probe.chip).ok()?.board;
        let start = |board: &Self| board.memory.flash.map(|flash| flash.start);
        let can_be_copied = start(&twin) == start(self) && twin.timing.core != Some(Core::CortexM7);
        (can_be_copied && !twin.flash_set_up().is_empty()).then_some(Self {
            clock: self.clock,
            ..twin
        })
    }

    /// The fewest wait states with which the board's flash keeps up with `clock`.
    fn wait_states_at(&self, clock: Option<Frequency>) -> u8 {
        let too_slow = self
            .flash
            .fastest_clocks
            .iter()
            .take_while(|fastest| clock.is_some_and(|clock| fastest.0 < clock.0));
        too_slow.count() as u8
    }

    /// The wait states of a flash that is set up for the board's clock, or else for the chip's fastest.
    pub(crate) fn wait_states_when_set_up(&self) -> u8 {
        self.wait_states
            .unwrap_or_else(|| self.wait_states_at(self.clock.or(self.top_clock())))
    }

    pub(crate) fn check_clock(&self) -> Result<(), Error> {
        match self.clock.zip(self.top_clock()) {
            Some((clock, top)) if clock.0 > top.0 => Err(Error::at(
                "clock",
                format_args!(
                    "{clock} is over the {top} that the chip allows: give a lower one, or raise `mcu.top-clock` and add to `flash.fastest-clocks`"
                ),
            )),
            _ => Ok(()),
        }
    }

    /// The flash's settings according to its registers, whose values `read` gives. The wait states are
    /// never fewer than the clock needs, since no chip runs that way.
    pub fn flash_settings(&self, mut read: impl FnMut(u32) -> u32) -> FlashSettings {
        let chosen = self
            .flash
            .wait_states
            .map_or(0, |field| field.value(&mut read) as u8);
        let mut is_on = |field: Option<Field>| {
            field.is_none_or(|field| (field.value(&mut read) != 0) != field.is_inverted)
        };
        FlashSettings {
            wait_states: self
                .wait_states
                .unwrap_or(chosen.max(self.wait_states_at(self.clock))),
            prefetch: is_on(self.flash.prefetch),
            cache: is_on(self.flash.cache),
            data_cache: is_on(self.flash.data_cache),
        }
    }

    /// The flash's settings after a reset.
    pub fn flash_settings_at_reset(&self) -> FlashSettings {
        self.flash_settings(|register| {
            let known = self
                .mcu
                .iter()
                .flat_map(|keys| [&keys.fixed_values, &keys.reset_values]);
            known
                .filter_map(|values| values.get(&Bytes(register.into())).copied())
                .next()
                .unwrap_or(0)
        })
    }

    /// The writes that make the flash as quick as its clock allows: an address, a mask and a value
    /// each.
    pub fn flash_set_up(&self) -> Vec<(u32, u32, u32)> {
        let FlashControl {
            wait_states,
            prefetch,
            cache,
            data_cache,
            ..
        } = self.flash;
        let switches = [prefetch, cache, data_cache]
            .into_iter()
            .flatten()
            .map(|field| field.holding((!field.is_inverted).into()));
        wait_states
            .map(|field| field.holding(self.wait_states_when_set_up().into()))
            .into_iter()
            .chain(switches)
            .collect()
    }
}
