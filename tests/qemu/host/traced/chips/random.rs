//! Seeded random instructions, as text for an assembler.
//!
//! In a form, `a|b` is one of the two. `%l` is a low register and `%r` any, `%p` two that differ,
//! `%s` and `%d` registers of the FPU, `%c` a condition and `%h` a shift. `%<n>` is a number below
//! `n`, and `%m` a constant that Thumb-2 can rotate into place. `r7` points into memory, and `r6`
//! is a small multiple of 4.

pub(super) const BASELINE: &[&str] = &[
    "adds|subs %l, %l, %l",
    "adds|subs %l, %l, #%<8>",
    "adds|subs|movs|cmp %l, #%<256>",
    "ands|eors|adcs|sbcs|orrs|bics|mvns|muls|tst|cmn|cmp|negs|movs %l, %l",
    "lsls|lsrs|asrs|rors %l, %l",
    "lsls|lsrs|asrs %l, %l, #1+%<31>",
    "lsrs|asrs %l, %l, #32",
    "add|mov|cmp %r, %r",
    "sxtb|sxth|uxtb|uxth|rev|rev16|revsh %l, %l",
    "ldr|str|ldrh|strh|ldrb|strb|ldrsb|ldrsh %l, [r7, r6]",
    "ldr|str %l, [r7, #4*%<8>]",
    "ldrh|strh %l, [r7, #2*%<16>]",
    "ldrb|strb %l, [r7, #%<32>]",
    "ldm|stm r7!, {r0, r1|r2|r3 , r5}",
    "push {r0, r2, r4} ; pop {r1, r2, r3}",
    "b%c 1f ; movs %l, #1 ; 1:",
    "adr %l, 1f ; b 1f ; .balign 4 ; 1:",
    "mrs %r, APSR",
];

pub(super) const MAINLINE: &[&str] = &[
    "and|ands|eor|eors|orr|orrs|orn|orns|bic|bics %r, %r, #%m",
    "add|adds|adc|adcs|sub|subs|sbc|sbcs|rsb|rsbs %r, %r, #%m",
    "and|ands|eor|eors|orr|orrs|orn|orns|bic|bics %r, %r, %r, %h",
    "add|adds|adc|adcs|sub|subs|sbc|sbcs|rsb|rsbs %r, %r, %r, %h",
    "mov|movs|mvn|mvns|tst|teq|cmp|cmn %r, #%m",
    "mov|movs|mvn|mvns|tst|teq|cmp|cmn %r, %r, %h",
    "lsl|lsls|lsr|lsrs|asr|asrs|ror|rors|mul|udiv|sdiv %r, %r, %r",
    "msr APSR_nzcvq, %r",
    "addw|subw %r, %r, #%<4096>",
    "movw|movt %r, #%<65536>",
    "ubfx|sbfx|bfi %r, %r, #%<16>, #1+%<17>",
    "bfc %r, #%<16>, #1+%<17>",
    "clz|rbit|rev.w|rev16.w|revsh.w %r, %r",
    "sxtb|sxth|uxtb|uxth %r, %r, ror #8*%<4>",
    "mla|mls %r, %r, %r, %r",
    "umull|smull|umlal|smlal %p, %r, %r",
    "ssat|usat %r, #1+%<31>, %r, lsl|asr #1+%<31>",
    "ldr|str|ldrh|strh|ldrb|strb|ldrsb|ldrsh r0|r9 , [r7,#%<32>-16]|[r7,#%<16>-8]!|[r7],#%<16>-8|[r7,r6,lsl#1]",
    "ldrd|strd r1|r8 , r3|r12 , [r7,#4*%<8>-16]|[r7,#4*%<8>-16]!|[r7],#4*%<8>",
    "ldm|stm|ldmdb|stmdb r7|r7! , {r0, r3|r8 , r11}",
    "ldrex r0, [r7, #4] ; nop|clrex ; strex r1, r2, [r7, #4] ; strex r3, r4, [r7, #4]",
    "ldrexb r0, [r7] ; strexb r1, r2, [r7] ; ldrexh r3, [r7] ; strexh r4, r5, [r7]",
    "ite eq ; addeq|addseq|lsleq %l, %l, %l ; subne|subsne|mulne %r, %r, %r",
    "itte gt ; cmpgt %l, %l ; addgt %l, #%<256> ; movle %l, #%<256>",
    "itet cs ; ldrcs r0, [r7] ; strcc r1, [r7] ; mvncs %l, %l",
    "cbz|cbnz %l, 1f ; movs %l, #1 ; nop ; 1:",
    "and r0, r0, #1 ; tbb [pc, r0] ; .byte 1, 2 ; adds r1, #1 ; adds r1, #2",
    "and r0, r0, #1 ; tbh [pc, r0, lsl #1] ; .short 2, 3 ; adds r1, #1 ; adds r1, #2",
];

pub(super) const DSP: &[&str] = &[
    "sadd8|sadd16|ssub8|ssub16|sasx|ssax|uadd8|uadd16|usub8|usub16|uasx|usax %r, %r, %r",
    "qadd8|qadd16|qsub8|qsub16|qasx|qsax|uqadd8|uqadd16|uqsub8|uqsub16|uqasx|uqsax %r, %r, %r",
    "shadd8|shadd16|shsub8|shsub16|shasx|shsax|uhadd8|uhadd16|uhsub8|uhsub16|uhasx|uhsax %r, %r, %r",
    "qadd|qsub|qdadd|qdsub|sel|usad8 %r, %r, %r",
    "smulbb|smulbt|smultb|smultt|smulwb|smulwt|smuad|smuadx|smusd|smusdx|smmul|smmulr %r, %r, %r",
    "smlabb|smlabt|smlatb|smlatt|smlawb|smlawt|smlad|smladx|smlsd|smlsdx %r, %r, %r, %r",
    "smmla|smmlar|smmls|smmlsr|usada8 %r, %r, %r, %r",
    "umaal|smlalbb|smlalbt|smlaltb|smlaltt|smlald|smlaldx|smlsld|smlsldx %p, %r, %r",
    "sxtab|sxtah|sxtab16|uxtab|uxtah|uxtab16 %r, %r, %r, ror #8*%<4>",
    "sxtb16|uxtb16 %r, %r, ror #8*%<4>",
    "ssat16|usat16 %r, #1+%<15>, %r",
    "pkhbt %r, %r, %r, lsl #%<32>",
    "pkhtb %r, %r, %r, asr #1+%<32>",
];

pub(super) const SINGLE: &[&str] = &[
    "vadd.f32|vsub.f32|vmul.f32|vnmul.f32|vdiv.f32 %s, %s, %s",
    "vmla.f32|vmls.f32|vnmla.f32|vnmls.f32|vfma.f32|vfms.f32|vfnma.f32|vfnms.f32 %s, %s, %s",
    "vsqrt.f32|vabs.f32|vneg.f32|vmov.f32 %s, %s",
    "vcmp.f32|vcmpe.f32 %s, s1|s2|#0 ; vmrs APSR_nzcv, fpscr",
    "vcvt.s32.f32|vcvt.u32.f32|vcvtr.s32.f32|vcvtr.u32.f32|vcvt.f32.s32|vcvt.f32.u32 %s, %s",
    "vcvt.s32.f32|vcvt.u32.f32|vcvt.f32.s32|vcvt.f32.u32 s3, s3, #1+%<32>",
    "vcvt.s16.f32|vcvt.u16.f32|vcvt.f32.s16|vcvt.f32.u16 s3, s3, #%<17>",
    "vcvtb.f16.f32|vcvtt.f16.f32|vcvtb.f32.f16|vcvtt.f32.f16 %s, %s",
    "vmov.f32 %s, #1.0|#-0.1875|#31.0",
    "vmov %s, %r ; vmov %r, %s",
    "vmov %p, %d ; vmov s3, s4, %r, %r",
    "vldr|vstr s1|s6|d1 , [r7, #4*%<8>-16]",
    "vldm|vstm|vldmdb|vstmdb r7!, {s1-s4}|{d1-d2}",
];

/// What came with FPv5.
pub(super) const LATER_SINGLE: &[&str] = &[
    "vmaxnm.f32|vminnm.f32|vseleq.f32|vselge.f32|vselgt.f32|vselvs.f32 %s, %s, %s",
    "vrinta.f32|vrintn.f32|vrintp.f32|vrintm.f32|vrintr.f32|vrintz.f32|vrintx.f32 %s, %s",
    "vcvta.s32.f32|vcvtn.u32.f32|vcvtp.s32.f32|vcvtm.u32.f32|vcvtm.s32.f32 %s, %s",
];

pub(super) const DOUBLE: &[&str] = &[
    "vadd.f64|vsub.f64|vmul.f64|vnmul.f64|vdiv.f64|vmaxnm.f64|vminnm.f64|vselgt.f64 %d, %d, %d",
    "vmla.f64|vmls.f64|vnmla.f64|vnmls.f64|vfma.f64|vfms.f64|vfnma.f64|vfnms.f64 %d, %d, %d",
    "vsqrt.f64|vabs.f64|vneg.f64|vmov.f64|vrinta.f64|vrintm.f64|vrintx.f64|vrintz.f64 %d, %d",
    "vcmp.f64|vcmpe.f64 %d, d1|d2|#0 ; vmrs APSR_nzcv, fpscr",
    "vcvt.f32.f64|vcvt.s32.f64|vcvtr.u32.f64|vcvta.s32.f64|vcvtb.f16.f64 %s, %d",
    "vcvt.f64.f32|vcvt.f64.s32|vcvt.f64.u32|vcvtt.f64.f16 %d, %s",
    "vcvt.s32.f64|vcvt.u16.f64|vcvt.f64.s32|vcvt.f64.u16 d1, d1, #1+%<16>",
];

pub(super) const ARMV8: &[&str] = &[
    "lda|ldah|ldab|stl|stlh|stlb %r, [r7]",
    "ldaex r0, [r7] ; stlex r1, r2, [r7] ; stlex r3, r2, [r7]",
];

/// SplitMix64.
pub(super) struct Random(pub(super) u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % limit as u64) as usize
    }

    fn one_of<'a>(&mut self, choices: &'a str) -> &'a str {
        let choices: Vec<_> = choices.split('|').collect();
        choices[self.below(choices.len())]
    }

    pub(super) fn instance(&mut self, form: &str) -> String {
        let chosen = form
            .split(' ')
            .map(|word| self.one_of(word).to_owned())
            .collect::<Vec<_>>()
            .join(" ");
        let mut pieces = chosen.split('%');
        let mut text = pieces.next().unwrap().to_owned();
        for piece in pieces {
            let (kind, rest) = piece.split_at(1);
            if kind == "<" {
                let (limit, rest) = rest.split_once('>').unwrap();
                text += &format!("{}{rest}", self.below(limit.parse().unwrap()));
            } else {
                text += &(self.operand(kind) + rest);
            }
        }
        text
    }

    fn operand(&mut self, kind: &str) -> String {
        match kind {
            "l" => format!("r{}", self.below(8)),
            "r" => format!("r{}", self.below(13)),
            "s" => format!("s{}", self.below(8)),
            "d" => format!("d{}", self.below(4)),
            "c" => self
                .one_of("eq|ne|cs|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le")
                .to_owned(),
            "p" => {
                let first = self.below(13);
                format!("r{first}, r{}", (first + 1 + self.below(12)) % 13)
            }
            "h" => match self.below(8) {
                0 => self.one_of("rrx|lsl #0|lsr #32|asr #32").to_owned(),
                _ => format!("{} #{}", self.one_of("lsl|lsr|asr|ror"), 1 + self.below(31)),
            },
            "m" => {
                let scales = [
                    1,
                    0x0001_0001,
                    0x0100_0100,
                    0x0101_0101,
                    1 << self.below(25),
                    1 << 24,
                ];
                format!("{:#x}", self.below(256) * scales[self.below(scales.len())])
            }
            _ => panic!("%{kind} stands for nothing"),
        }
    }
}
