//! What CPUID says about a core's PMU, in a form that the host can encode events for.

use super::{Encoding, Unfit, amd, intel, selector};
use crate::event::{CounterSet, Event, Family, Generic, Identity, Mapping, What};

/// EAX of CPUID leaf 1. It is word 0 of the [`Identity`] of every x86 PMU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature(pub u32);

impl Signature {
    /// The signature of this family and model, at stepping 0.
    pub const fn new(family: u16, model: u8) -> Self {
        let (family, model) = (family as u32, model as u32);
        let base = if family < 15 { family } else { 15 };
        Self((family - base) << 20 | model >> 4 << 16 | base << 8 | (model & 15) << 4)
    }

    /// The family, with its extension added.
    pub const fn family(self) -> u16 {
        match self.0 >> 8 & 15 {
            15 => 15 + (self.0 >> 20 & 0xff) as u16,
            base => base as u16,
        }
    }

    /// The model, with its extension above it.
    pub const fn model(self) -> u8 {
        (self.0 >> 12 & 0xf0 | self.0 >> 4 & 15) as u8
    }

    /// The stepping.
    pub const fn stepping(self) -> u8 {
        (self.0 & 15) as u8
    }
}

/// Whose selectors a core has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    /// Intel's architectural PMU.
    Intel,
    /// AMD's, which Hygon has too.
    Amd,
}

/// The kind of core in a hybrid part. The two have different events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum CoreType {
    /// An Atom core.
    Efficiency = 0x20,
    /// A Core core.
    Performance = 0x40,
}

impl CoreType {
    /// The type in EAX of CPUID leaf 0x1A.
    pub const fn from_leaf(eax: u32) -> Option<Self> {
        match eax >> 24 {
            0x20 => Some(Self::Efficiency),
            0x40 => Some(Self::Performance),
            _ => None,
        }
    }
}

/// What else decides whether a core accepts an event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features {
    /// A hypervisor is present, so only the registers that CPUID promises are safe to touch.
    pub hypervisor: bool,
    /// Intel: selectors take the any-thread bit.
    pub any_thread: bool,
    /// Intel: the architectural events that the core lacks, as in EBX of leaf 0xA.
    pub missing_events: u8,
}

/// A core with Intel's architectural PMU or with AMD's.
///
/// | Word of its [`Identity`] | Holds |
/// |---|---|
/// | 0 | the [`Signature`] |
/// | 1 | the [`CoreType`] in bits 24 to 31, as in CPUID leaf 0x1A, or 0 |
/// | 2, 3 | the low and high halves of the [`CounterSet`] |
/// | 4 | the version; missing events from bit 8; hypervisor in bit 16; any-thread in bit 17 |
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Processor {
    /// Whose selectors the core has.
    pub vendor: Vendor,
    /// The core's family and model.
    pub signature: Signature,
    /// The kind of core in a hybrid part, where CPUID gives one.
    pub core_type: Option<CoreType>,
    /// The core's general and fixed counters, and its package's uncore counters.
    pub counters: CounterSet,
    /// Intel's version of the architecture. On AMD, 2 with PerfMonV2 and otherwise 1. Global
    /// control comes with version 2 on both.
    pub version: u8,
    /// What else decides whether the core accepts an event.
    pub features: Features,
}

impl Processor {
    /// The uncore's eight general counters and its fixed one.
    pub const UNCORE_COUNTERS: CounterSet = CounterSet(0x1ff << CounterSet::UNCORE);
    /// The number of the uncore's fixed counter.
    pub const UNCORE_FIXED: u8 = CounterSet::UNCORE + 8;

    /// What a part of this family and model usually offers, with Hyper-Threading on and no
    /// hypervisor. It serves to encode events with no such part at hand.
    pub fn typical(vendor: Vendor, signature: Signature, core_type: Option<CoreType>) -> Self {
        let (version, counters) = match vendor {
            Vendor::Intel => intel::typical(signature, core_type),
            Vendor::Amd => amd::typical(signature),
        };
        Self {
            vendor,
            signature,
            core_type,
            counters,
            version,
            features: Features {
                any_thread: vendor == Vendor::Intel && matches!(version, 3 | 4),
                ..Features::default()
            },
        }
    }

    /// The form that travels to the host.
    pub fn identity(&self) -> Identity {
        let Features {
            hypervisor,
            any_thread,
            missing_events,
        } = self.features;
        let flags = u8::from(hypervisor) | u8::from(any_thread) << 1;
        let mut words = [0; 8];
        words[0] = self.signature.0;
        words[1] = self.core_type.map_or(0, |kind| (kind as u32) << 24);
        words[2] = self.counters.0 as u32;
        words[3] = (self.counters.0 >> 32) as u32;
        words[4] = u32::from_le_bytes([self.version, missing_events, flags, 0]);
        let family = match self.vendor {
            Vendor::Intel => Family::IntelCore,
            Vendor::Amd => Family::Amd,
        };
        Identity { family, words }
    }

    /// The core that gave this identity, if it is one of these.
    pub fn from_identity(&Identity { family, words }: &Identity) -> Option<Self> {
        let [version, missing_events, flags, _] = words[4].to_le_bytes();
        Some(Self {
            vendor: match family {
                Family::IntelCore | Family::IntelUncore => Vendor::Intel,
                Family::Amd => Vendor::Amd,
                _ => return None,
            },
            signature: Signature(words[0]),
            core_type: CoreType::from_leaf(words[1]),
            counters: CounterSet(u64::from(words[3]) << 32 | u64::from(words[2])),
            version,
            features: Features {
                hypervisor: flags & 1 != 0,
                any_thread: flags & 2 != 0,
                missing_events,
            },
        })
    }

    /// The event itself if it is native, or else the native one that stands for it on this core.
    ///
    /// # Errors
    /// The core has no such event.
    pub fn native(&self, event: Event) -> Result<Mapping, Unfit> {
        let What::Generic(generic) = event.what else {
            return Ok(Mapping { event, exact: true });
        };
        let (family, (config, extra, exact)) = match self.vendor {
            Vendor::Intel => (Family::IntelCore, intel::generic(self, generic)?),
            Vendor::Amd => {
                let (config, exact) =
                    amd::generic(self.signature, generic).ok_or(Unfit::NoMapping)?;
                (Family::Amd, (config, 0, exact))
            }
        };
        let what = What::Native {
            family,
            config,
            extra,
        };
        Ok(Mapping {
            event: Event { what, ..event },
            exact,
        })
    }

    /// The register values for a native event on this core.
    ///
    /// # Errors
    /// Says why this core cannot count it. No value that would make WRMSR fault gets through.
    pub fn encode(&self, event: Event) -> Result<Encoding, Unfit> {
        let What::Native {
            family,
            config,
            extra,
        } = event.what
        else {
            return Err(Unfit::NoMapping);
        };
        let rings = selector::rings(event.levels).ok_or(Unfit::NoFilter)?;
        let mut encoding = match (self.vendor, family) {
            (Vendor::Intel, Family::IntelCore) => intel::encode_core(self, config, extra, rings),
            (Vendor::Intel, Family::IntelUncore) => {
                intel::encode_uncore(self, config, extra, rings)
            }
            (Vendor::Amd, Family::Amd) if extra != 0 => Err(Unfit::FilterInvalid),
            (Vendor::Amd, Family::Amd) => amd::encode(self, config, rings),
            _ => Err(Unfit::OtherFamily),
        }?;
        encoding.counters = encoding.counters & event.counters & self.counters;
        if encoding.counters.is_empty() {
            return Err(Unfit::NoCounter);
        }
        Ok(encoding)
    }

    /// Whether the core is known to have an event: by its catalog, or as a generic event maps to it.
    pub(crate) fn confirms(&self, event: Event) -> bool {
        if matches!(event.what, What::Generic(_)) {
            return true;
        }
        #[cfg(feature = "catalog-x86")]
        if crate::event::PmuInfo::identified(self.identity(), self.counters, 0)
            .is_some_and(|pmu| pmu.confirms(event))
        {
            return true;
        }
        let selects = |event| {
            let encoding = self.encode(event).ok()?;
            (!encoding.package_wide).then_some(encoding.selector & selector::CODE)
        };
        let mut mapped =
            (Generic::ALL.iter()).filter_map(|&generic| self.native(generic.into()).ok());
        selects(event).is_some_and(|own| mapped.any(|mapping| selects(mapping.event) == Some(own)))
    }

    /// Whether this is a Nehalem or a Westmere.
    pub(crate) fn has_nehalem_errata(&self) -> bool {
        self.vendor == Vendor::Intel && intel::is_nehalem(self.signature)
    }

    /// Whether parts of this model have Nehalem's uncore. No CPUID bit tells.
    pub(crate) fn model_has_uncore(&self) -> bool {
        self.vendor == Vendor::Intel && intel::has_uncore(self.signature)
    }
}
