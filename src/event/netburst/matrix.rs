//! The wiring: which ESCR can feed which counter.

use crate::event::CounterSet;

/// All 18 counters.
pub const COUNTERS: CounterSet = CounterSet::first(18);

/// The MSR that holds a counter's value.
pub const fn counter_msr(counter: u8) -> u32 {
    0x300 + counter as u32
}

/// The MSR of a counter's CCCR.
pub const fn cccr_msr(counter: u8) -> u32 {
    0x360 + counter as u32
}

/// The counters of one block, as the two halves that its even and its odd ESCRs feed.
type CounterBlock = [u32; 2];

const BPU: CounterBlock = [0x3, 0xc];
const MS: CounterBlock = [0x30, 0xc0];
const FLAME: CounterBlock = [0x300, 0xc00];
const IQ: CounterBlock = [0x1_3000, 0x2_c000];

/// An event selection control register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Escr {
    pair: Pair,
    /// 0 for the even register of the pair, 1 for the odd one.
    side: u8,
}

macro_rules! pairs {
    ($($pair:ident = $msr:literal, $block:ident, $select:literal, $even:literal, $odd:literal;)*) => {
        /// Two ESCRs at neighbouring addresses that offer the same events.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(super) enum Pair {
            $($pair,)*
        }

        impl Pair {
            const ALL: &[Self] = &[$(Self::$pair),*];

            /// The even register's MSR, the block, and the value of the CCCR's ESCR select.
            const fn wiring(self) -> (u32, CounterBlock, u8) {
                match self {
                    $(Self::$pair => ($msr, $block, $select),)*
                }
            }

            const fn names(self) -> [&'static str; 2] {
                match self {
                    $(Self::$pair => [$even, $odd],)*
                }
            }
        }
    };
}

pairs! {
    Bpu = 0x3b2, BPU, 0, "BPU_ESCR0", "BPU_ESCR1";
    Is = 0x3b4, BPU, 1, "IS_ESCR0", "IS_ESCR1";
    Mob = 0x3aa, BPU, 2, "MOB_ESCR0", "MOB_ESCR1";
    Itlb = 0x3b6, BPU, 3, "ITLB_ESCR0", "ITLB_ESCR1";
    Pmh = 0x3ac, BPU, 4, "PMH_ESCR0", "PMH_ESCR1";
    Ix = 0x3c8, BPU, 5, "IX_ESCR0", "IX_ESCR1";
    Fsb = 0x3a2, BPU, 6, "FSB_ESCR0", "FSB_ESCR1";
    Bsu = 0x3a0, BPU, 7, "BSU_ESCR0", "BSU_ESCR1";
    Ms = 0x3c0, MS, 0, "MS_ESCR0", "MS_ESCR1";
    Tc = 0x3c4, MS, 1, "TC_ESCR0", "TC_ESCR1";
    Tbpu = 0x3c2, MS, 2, "TBPU_ESCR0", "TBPU_ESCR1";
    Flame = 0x3a6, FLAME, 0, "FLAME_ESCR0", "FLAME_ESCR1";
    Firm = 0x3a4, FLAME, 1, "FIRM_ESCR0", "FIRM_ESCR1";
    Saat = 0x3ae, FLAME, 2, "SAAT_ESCR0", "SAAT_ESCR1";
    U2l = 0x3b0, FLAME, 3, "U2L_ESCR0", "U2L_ESCR1";
    Dac = 0x3a8, FLAME, 5, "DAC_ESCR0", "DAC_ESCR1";
    Iq = 0x3ba, IQ, 0, "IQ_ESCR0", "IQ_ESCR1";
    Alf = 0x3ca, IQ, 1, "ALF_ESCR0", "ALF_ESCR1";
    Rat = 0x3bc, IQ, 2, "RAT_ESCR0", "RAT_ESCR1";
    Ssu = 0x3be, IQ, 3, "SSU_ESCR0", "";
    Cru01 = 0x3b8, IQ, 4, "CRU_ESCR0", "CRU_ESCR1";
    Cru23 = 0x3cc, IQ, 5, "CRU_ESCR2", "CRU_ESCR3";
    Cru45 = 0x3e0, IQ, 6, "CRU_ESCR4", "CRU_ESCR5";
}

impl Pair {
    pub(super) const fn escr(self, side: u8) -> Escr {
        Escr { pair: self, side }
    }
}

impl Escr {
    /// The one register that no event uses, no pair shares and every model has.
    pub(crate) const SPARE: Self = Pair::Ssu.escr(0);

    /// All 45 ESCRs. Some models lack two of them: see [`Model::has`](super::Model::has).
    pub fn all() -> impl Iterator<Item = Self> {
        let both = |pair: &Pair| [pair.escr(0), pair.escr(1)];
        let escrs = Pair::ALL.iter().flat_map(both);
        escrs.filter(|&escr| escr != Pair::Ssu.escr(1))
    }

    /// Intel's name for the register.
    pub const fn name(self) -> &'static str {
        self.pair.names()[self.side as usize & 1]
    }

    /// The register's MSR address.
    pub const fn msr(self) -> u32 {
        self.pair.wiring().0 + self.side as u32
    }

    /// What a CCCR's ESCR select must hold to listen to this ESCR.
    pub const fn select(self) -> u8 {
        self.pair.wiring().2
    }

    /// The counters that this ESCR can feed.
    pub const fn counters(self) -> CounterSet {
        CounterSet(self.pair.wiring().1[self.side as usize & 1] as u64)
    }

    /// The counters that this ESCR or the other of its pair can feed.
    pub(crate) const fn block(self) -> CounterSet {
        let [even, odd] = self.pair.wiring().1;
        CounterSet((even | odd) as u64)
    }

    pub(super) const fn pair(self) -> Pair {
        self.pair
    }

    pub(super) const fn side(self) -> u8 {
        self.side
    }
}
