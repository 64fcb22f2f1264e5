//! The class of each instruction of A32 and Thumb-2, as far as the Cortex-A55 has them.
//!
//! A name has no condition, no `s` and no type of data.

use crate::isa::cortex_a::is_listed;
use barebench_timing::cortex_a::Class::{self, *};

/// The instructions that name no vector register.
const GENERAL: [(Class, &str); 15] = [
    (
        Alu,
        "add addw adc sub subw sbc rsb rsc and orr orn eor bic mvn neg cmp cmn tst teq movt clz sel",
    ),
    (Move, "mov movs movw adr"),
    (Shift, "lsl lsr asr ror rrx"),
    (Extend, "sxtb sxth sxtb16 uxtb uxth uxtb16"),
    (
        Bits,
        "sxtab sxtah sxtab16 uxtab uxtah uxtab16 bfc bfi sbfx ubfx rbit rev rev16 revsh pkhbt pkhtb ssat usat ssat16 \
         usat16 qadd qsub qdadd qdsub crc32b crc32h crc32w crc32cb crc32ch crc32cw",
    ),
    (Multiply, "mul mla mls umull umlal umaal usad8 usada8"),
    (Divide, "sdiv udiv"),
    (Branch, "b bl blx bx bxj cbz cbnz"),
    (Nop, "nop hint it yield sev sevl clrex csdb esb dbg"),
    (
        SystemRegister,
        "mrs msr cps setend setpan mrc mcr mrrc mcrr vmrs vmsr",
    ),
    (Barrier, "dmb dsb ssbb pssbb"),
    (Flush, "isb svc hvc smc bkpt hlt udf trap eret"),
    (Sleep, "wfi wfe"),
    (Prefetch, "pld pldw pli"),
    (Load, "pop tbb tbh swp swpb"),
];

/// The beginnings of the names of the other loads and stores, which have many endings.
const TRANSFERS: [(Class, &str); 2] = [
    (Load, "ldr lda ldm rfe vld vpop fldm"),
    (Store, "str stl stm srs push vst vpush fstm"),
];

/// What vector instructions do with integers, or with any bits.
const VECTOR: [(Class, &str); 12] = [
    (VectorLogic, "vand vorr vorn veor vbic vmvn"),
    (
        VectorPlain,
        "vadd vsub vneg vhadd vhsub vrhadd vmax vmin vpmax vpmin vbif vbit vbsl vrev16 vrev32 vrev64 vclz vcnt vshl vshll \
         vmovl vsli vsri vshr vshrn vmovn vceq vcge vcgt vcle vclt vacge vacgt vext vdup vmov vmovx vins vseleq vselge vselgt vselvs",
    ),
    (
        VectorOneStepMore,
        "vqadd vqsub vabs vqneg vaddl vsubl vpaddl vaddw vsubw vaddhn vsubhn vpadd vabd vabdl vcls vrshl vrshr vsra vrshrn vtst",
    ),
    (
        VectorTwoStepsMore,
        "vqabs vqmovn vqmovun vqshl vqshlu vqrshl vqshrn vqshrun vqrshrn vqrshrun vrecpe vrsqrte",
    ),
    (VectorTwice, "vaba vabal vpadal vrsra vraddhn vrsubhn"),
    (VectorExchange, "vswp vtrn vuzp vzip"),
    (
        VectorMultiply,
        "vmul vmla vmls vmull vmlal vmlsl vqdmull vqdmlal vqdmlsl vqdmulh vqrdmulh vqrdmlah vqrdmlsh vsdot vudot",
    ),
    (Table, "vtbl vtbx"),
    (AesRound, "aese aesd"),
    (AesMix, "aesmc aesimc"),
    (ShaSchedule, "sha1h sha1su0 sha1su1 sha256su0"),
    (ShaRounds, "sha1c sha1m sha1p sha256h sha256h2 sha256su1"),
];

/// What vector instructions do with floating-point numbers, where that takes another time.
const FLOAT: [(Class, &str); 6] = [
    (
        Float,
        "vadd vsub vabs vabd vneg vpadd vmax vmin vmaxnm vminnm vpmax vpmin vrecpe vrsqrte vcvt vcvta vcvtb vcvtm vcvtn \
         vcvtp vcvtr vcvtt vrinta vrintm vrintn vrintp vrintr vrintx vrintz",
    ),
    (FloatMultiply, "vmul vnmul"),
    (
        FloatMultiplyAdd,
        "vmla vmls vnmla vnmls vfma vfms vfnma vfnms vrecps vrsqrts",
    ),
    (FloatCompare, "vcmp vcmpe"),
    (FloatDivide, "vdiv"),
    (FloatRoot, "vsqrt"),
];

/// The class of an instruction. `types` is what follows the mnemonic's first dot, such as `f32.s32`.
pub(super) fn class_of(name: &str, types: &str) -> Class {
    let float = if types.contains('f') { &FLOAT[..] } else { &[] };
    let mut all = float.iter().chain(&VECTOR).chain(&GENERAL);
    let listed = all.find(|(_, list)| is_listed(name, list));
    let begins = |(_, starts): &&(Class, &str)| {
        starts
            .split_whitespace()
            .any(|start| name.starts_with(start))
    };
    match listed.or_else(|| TRANSFERS.iter().find(begins)) {
        Some((VectorMultiply, _)) if types.starts_with('p') => VectorOneStepMore,
        Some(&(class, _)) => class,
        None if ["smul", "smla", "smls", "smm", "smua", "smus"]
            .iter()
            .any(|start| name.starts_with(start)) =>
        {
            Multiply
        }
        None if ["add16", "add8", "sub16", "sub8", "asx", "sax"]
            .iter()
            .any(|end| name.ends_with(end)) =>
        {
            Bits
        }
        None => Unknown,
    }
}

/// The class of an MCR to the system's coprocessor, by its two registers there and its second operation.
pub(super) fn upkeep(register: &str, group: &str, operation: &str) -> Class {
    match (register, group, operation) {
        ("c7", "c5", "#4") => Flush,
        ("c7", "c10", "#4" | "#5") => Barrier,
        ("c7", "c10", "#1") => CleanLine,
        ("c7", "c6" | "c14", "#1") => EvictLine,
        ("c7", "c1" | "c5", "#0") => EvictCode,
        ("c7", ..) => Upkeep,
        ("c8", _, "#1" | "#3" | "#5" | "#7") => ForgetPage,
        ("c8", ..) => ForgetPages,
        _ => SystemRegister,
    }
}
