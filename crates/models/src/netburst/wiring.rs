//! The ESCR matrix, written out register by register.

/// For each counter, the ESCR behind each value of its CCCR's select field. 0 is no register.
pub(super) const ESCR_OF: [[u32; 8]; 18] = {
    const BPU_0: [u32; 8] = [0x3b2, 0x3b4, 0x3aa, 0x3b6, 0x3ac, 0x3c8, 0x3a2, 0x3a0];
    const BPU_1: [u32; 8] = [0x3b3, 0x3b5, 0x3ab, 0x3b7, 0x3ad, 0x3c9, 0x3a3, 0x3a1];
    const MS_0: [u32; 8] = [0x3c0, 0x3c4, 0x3c2, 0, 0, 0, 0, 0];
    const MS_1: [u32; 8] = [0x3c1, 0x3c5, 0x3c3, 0, 0, 0, 0, 0];
    const FLAME_0: [u32; 8] = [0x3a6, 0x3a4, 0x3ae, 0x3b0, 0, 0x3a8, 0, 0];
    const FLAME_1: [u32; 8] = [0x3a7, 0x3a5, 0x3af, 0x3b1, 0, 0x3a9, 0, 0];
    const IQ_0: [u32; 8] = [0x3ba, 0x3ca, 0x3bc, 0x3be, 0x3b8, 0x3cc, 0x3e0, 0];
    const IQ_1: [u32; 8] = [0x3bb, 0x3cb, 0x3bd, 0, 0x3b9, 0x3cd, 0x3e1, 0];
    [
        BPU_0, BPU_0, BPU_1, BPU_1, MS_0, MS_0, MS_1, MS_1, FLAME_0, FLAME_0, FLAME_1, FLAME_1,
        IQ_0, IQ_0, IQ_1, IQ_1, IQ_0, IQ_1,
    ]
};

pub(super) const COUNTER: u32 = 0x300;
pub(super) const CCCR: u32 = 0x360;
pub(super) const PEBS_ENABLE: u32 = 0x3f1;
pub(super) const PEBS_MATRIX_VERT: u32 = 0x3f2;

// The even register of each pair whose events the model knows.
pub(super) const BSU: u32 = 0x3a0;
pub(super) const FSB: u32 = 0x3a2;
pub(super) const FIRM: u32 = 0x3a4;
pub(super) const MOB: u32 = 0x3aa;
pub(super) const SAAT: u32 = 0x3ae;
pub(super) const CRU_0: u32 = 0x3b8;
pub(super) const IQ: u32 = 0x3ba;
pub(super) const RAT: u32 = 0x3bc;
pub(super) const CRU_2: u32 = 0x3cc;

/// The counters that this ESCR can feed.
pub(super) fn counters_of(escr: u32) -> impl Iterator<Item = usize> {
    (0..18).filter(move |&counter| ESCR_OF[counter].contains(&escr))
}
