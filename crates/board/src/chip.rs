//! All that a timing model is told of a board.

use crate::{Board, Cache, CachedMemory, Core, Error, FlashSettings, Timing};
use std::fmt;
use std::ops::Range;

/// A core, and what its maker put around it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chip {
    /// The core.
    pub core: Core,
    /// The cycles that each read of the flash adds.
    pub wait_states: u8,
    /// Addresses that are RAM wherever they lie. All others below 0x2000_0000 are flash.
    pub ram: Range<u64>,
    /// The buffers in front of the flash, and the core's options.
    pub timing: Timing,
    /// What a Cortex-A has in place of a flash.
    pub cached_memory: Option<CachedMemory>,
    /// The firmware sees the model's time, so a wait for a timer takes as long as on the chip.
    pub keeps_time: bool,
    /// The board's own statement of the model's error. It replaces what is known for the core.
    pub own_error: Option<String>,
}

impl Chip {
    /// A chip whose memory never makes the core wait.
    pub fn new(core: Core) -> Self {
        Self {
            core,
            wait_states: 0,
            ram: 0..0,
            timing: Timing::default(),
            cached_memory: None,
            keeps_time: false,
            own_error: None,
        }
    }

    /// The chip after firmware has applied these settings to its flash.
    pub fn with(&self, settings: FlashSettings) -> Self {
        let timing = self.timing;
        Self {
            wait_states: settings.wait_states,
            timing: Timing {
                prefetch: timing.prefetch && settings.prefetch,
                cache: timing.cache.filter(|_| settings.cache),
                miss_wait_states: if settings.cache {
                    timing.miss_wait_states
                } else {
                    0
                },
                cache_is_for_code: timing.cache_is_for_code || timing.data_cache.is_some(),
                data_cache: timing.data_cache.filter(|_| settings.data_cache),
                ..timing
            },
            ..self.clone()
        }
    }

    /// Whether the same code can take other cycles at another multiple of 8 bytes.
    pub fn follows_addresses(&self) -> bool {
        let timing = self.timing;
        let has_predictor = self.core == Core::CortexM7 || !self.core.is_cortex_m();
        has_predictor
            || timing.line_buffer.is_some()
            || timing.prefetch
            || timing.cache.or(timing.data_cache).is_some()
    }

    /// How far the model of this very set-up is from silicon, as a sentence. The manual has the method.
    pub fn measured_error(&self) -> String {
        if let Some(own) = &self.own_error {
            return own.trim().trim_end_matches('.').to_owned();
        }
        let Some((programs, error)) = self.evidence() else {
            return "This set-up has not been checked against a real chip".to_owned();
        };
        format!(
            "On {programs}{}, it is {error}",
            if self.core.is_cortex_m() {
                " that it was tuned on"
            } else {
                ""
            }
        )
    }

    /// The programs on which this model was compared with a real chip, and the error that was found.
    fn evidence(&self) -> Option<(&'static str, &'static str)> {
        let timing = self.timing;
        let line_bytes = timing.line_buffer.map(|bytes| bytes.0);
        let never_waits = self.wait_states == 0 && timing.cache_wait_states == 0;
        let cache = timing
            .cache
            .map(|cache| (cache.bytes.0, cache.ways, cache.line));
        let is_a_cc2652 = self.wait_states == 2
            && !timing.prefetch
            && timing.miss_wait_states == 0
            && matches!(line_bytes, None | Some(16))
            && matches!(
                (cache, timing.cache_wait_states),
                (None, 0) | (Some((8192, 4, 16)), 1)
            );
        Some(match self.core {
            _ if timing.code_in_ram || timing.small_multiplier => return None,
            Core::CortexM4 if is_a_cc2652 => (
                "whole programs",
                "1% to 2% from a real chip on average, and 10% at worst",
            ),
            _ if !never_waits => return None,
            Core::CortexM0 => ("three AES routines", "at most 1% below a real chip"),
            Core::CortexM0plus => ("seven routines", "0% from a real chip"),
            Core::CortexM3 => (
                "whole programs",
                "0.2% from a real chip on average, and 2% at worst",
            ),
            Core::CortexM4 => ("seven routines", "within 1.4% of a real chip"),
            Core::CortexM33 => ("three AES routines", "within 0.4% of a real chip"),
            Core::CortexA7 => (
                "71 cases in assembly",
                "2% from a real chip on average, and 6% at worst",
            ),
            Core::CortexA53 => (
                "21 routines in assembly",
                "3% from a real chip on average, and 9% at worst",
            ),
            Core::CortexA55 => (
                "26 versions of Keccak",
                "3% from a real chip on average, and 8% at worst",
            ),
            Core::CortexM7 => ("three AES routines", "within 5% of a real chip"),
        })
    }
}

impl Board {
    /// The chip that stands for this board in a timing model, if its core has one.
    pub fn chip(&self) -> Result<Option<Chip>, Error> {
        // A board may extend another for a part of its keys, and change the target.
        let fits = |core: &Core| {
            self.architecture()
                .is_some_and(|architecture| core.runs(architecture))
        };
        let Some(core) = self.timing.core.filter(fits) else {
            return Ok(None);
        };
        for (key, cache) in [
            ("timing.cache", self.timing.cache),
            ("timing.data-cache", self.timing.data_cache),
        ] {
            cache
                .map(Cache::checked)
                .transpose()
                .map_err(|problem| Error::at(key, problem).in_file(&self.name))?;
        }
        self.check_clock()
            .map_err(|error| error.in_file(&self.name))?;
        self.refuse_keys_of_other_family(core)
            .map_err(|error| error.in_file(&self.name))?;
        let cached_memory = (!core.is_cortex_m())
            .then(|| CachedMemory::of(self, core))
            .transpose();
        Ok(Some(Chip {
            core,
            wait_states: self.wait_states_when_set_up(),
            keeps_time: self.mcu.is_some(),
            own_error: self
                .mcu
                .as_ref()
                .and_then(|keys| keys.measured_error.clone()),
            ram: self.memory.ram.map_or(0..0, |ram| ram.start.0..ram.end()),
            timing: self.timing,
            cached_memory: cached_memory.map_err(|error| error.in_file(&self.name))?,
        }))
    }

    /// Refuses Cortex-A keys on a Cortex-M and the reverse, since the model would silently ignore them.
    fn refuse_keys_of_other_family(&self, core: Core) -> Result<(), Error> {
        let Timing {
            second_level_cycles,
            dram_cycles,
            page,
            ..
        } = self.timing;
        let only_core = Timing {
            core: Some(core),
            ..Timing::default()
        };
        let without_flash = Timing {
            second_level_cycles,
            dram_cycles,
            page,
            ..only_core
        };
        let problem = if core.is_cortex_m() && without_flash != only_core {
            "has no DRAM and no TLB: leave out `second-level-cycles`, `dram-cycles` and `page`"
        } else if !core.is_cortex_m()
            && (self.wait_states.is_some() || self.timing != without_flash)
        {
            "has no flash: leave out `wait-states` and the keys of `[timing]` that describe one, and describe `[caches]`"
        } else {
            return Ok(());
        };
        Err(Error::at(
            "timing.core",
            format!("a {} {problem}", core.name()),
        ))
    }
}

/// Such as `Cortex-M4 with 2 wait states, a prefetcher`. Baselines store this text.
impl fmt::Display for Chip {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let timing = self.timing;
        write!(out, "{} with ", self.core.name())?;
        if let Some(memory) = &self.cached_memory {
            return memory.fmt(out);
        }
        match self.wait_states {
            _ if timing.code_in_ram => write!(out, "its code in RAM")?,
            0 => write!(out, "no wait states")?,
            1 => write!(out, "1 wait state")?,
            waits => write!(out, "{waits} wait states")?,
        }
        if let Some(bytes) = timing.line_buffer {
            write!(out, ", a line buffer of {} bytes", bytes.0)?;
        }
        if timing.prefetch {
            write!(out, ", a prefetcher")?;
        }
        if let Some(cache) = timing.cache {
            let is_for_code = timing.cache_is_for_code || timing.data_cache.is_some();
            write!(
                out,
                ", a cache of {cache}{}",
                if is_for_code { " for code" } else { "" }
            )?;
        }
        if let Some(cache) = timing.data_cache {
            write!(out, ", a cache of {cache} for constants")?;
        }
        if timing.cache_wait_states > 0 {
            write!(out, ", {} to look up in it", timing.cache_wait_states)?;
        }
        if timing.miss_wait_states > 0 {
            write!(out, ", {} more for a miss", timing.miss_wait_states)?;
        }
        if timing.small_multiplier {
            write!(out, ", the small multiplier")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_belongs_to_the_set_up_on_which_it_was_measured() {
        let error = |core, wait_states| {
            Chip {
                wait_states,
                ..Chip::new(core)
            }
            .measured_error()
        };
        assert!(error(Core::CortexM4, 0).contains("within 1.4%"));
        assert!(error(Core::CortexM4, 2).contains("10% at worst"));
        for (core, wait_states) in [
            (Core::CortexM4, 5),
            (Core::CortexM3, 2),
            (Core::CortexM33, 1),
        ] {
            assert!(error(core, wait_states).contains("not been checked"));
        }
    }
}
