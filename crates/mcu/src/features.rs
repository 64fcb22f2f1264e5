//! What one Cortex-M has of the architecture.

use barebench_board::{Core, Fpu};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Features {
    /// The core has all of Thumb-2 and the faults of ARMv7-M, which ARMv6-M lacks.
    pub(crate) is_mainline: bool,
    pub(crate) has_dsp: bool,
    pub(crate) is_v8: bool,
    pub(crate) fpu: Fpu,
    /// The FPU has the selections, roundings and conversions of FPv5.
    pub(crate) has_fpv5: bool,
    pub(crate) cpuid: u32,
}

impl Features {
    /// The features of a core with this FPU. `None` for a Cortex-A.
    pub(crate) fn of(core: Core, fpu: Fpu) -> Option<Self> {
        let cpuid = match core {
            Core::CortexM0 => 0x410c_c200,
            Core::CortexM0plus => 0x410c_c601,
            Core::CortexM3 => 0x412f_c231,
            Core::CortexM4 => 0x410f_c241,
            Core::CortexM7 => 0x411f_c271,
            Core::CortexM33 => 0x411f_d210,
            Core::CortexA7 | Core::CortexA53 | Core::CortexA55 => return None,
        };
        let has_dsp = matches!(core, Core::CortexM4 | Core::CortexM7 | Core::CortexM33);
        Some(Self {
            is_mainline: has_dsp || core == Core::CortexM3,
            has_dsp,
            is_v8: core == Core::CortexM33,
            fpu: if has_dsp { fpu } else { Fpu::None },
            has_fpv5: matches!(core, Core::CortexM7 | Core::CortexM33),
            cpuid,
        })
    }
}
