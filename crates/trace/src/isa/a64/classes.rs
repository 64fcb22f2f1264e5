//! The class of each instruction of A64, as far as the Cortex-A55 has them.

use barebench_timing::cortex_a::Class::{self, *};

/// The instructions that name no vector register.
const GENERAL: [(Class, &str); 15] = [
    (
        Alu,
        "add adds sub subs adc adcs sbc sbcs neg negs ngc ngcs and ands orr orn eor eon bic bics mvn cmp cmn tst \
           ccmp ccmn csel csinc csinv csneg cset csetm cinc cinv cneg clz cls movk",
    ),
    (Move, "mov movz movn adr adrp"),
    (Shift, "lsl lsr asr ror"),
    (Extend, "sxtb sxth sxtw uxtb uxth"),
    (
        Bits,
        "extr bfc bfi bfm bfxil sbfm sbfx sbfiz ubfm ubfx ubfiz rbit rev rev16 rev32 \
            crc32b crc32h crc32w crc32x crc32cb crc32ch crc32cw crc32cx",
    ),
    (
        Multiply,
        "mul mneg madd msub smull smnegl smaddl smsubl umull umnegl umaddl umsubl",
    ),
    (MultiplyHigh, "smulh umulh"),
    (Divide, "sdiv udiv"),
    (Branch, "b cbz cbnz tbz tbnz bl br blr ret"),
    // Later architectures have put some of these instructions in the space of the hints.
    (
        Nop,
        "nop hint yield sev sevl clrex csdb esb bti paciasp autiasp pacibsp autibsp paciaz autiaz xpaclri",
    ),
    (SystemRegister, "mrs msr"),
    (Barrier, "dmb dsb ssbb pssbb"),
    (Upkeep, "dc ic tlbi at sys"),
    (Flush, "isb svc hvc smc brk hlt udf eret"),
    (Sleep, "wfi wfe"),
];

/// The instructions that name a vector register. A name stands for its second form too, such as `xtn` for
/// `xtn2`.
const VECTOR: [(Class, &str); 17] = [
    (VectorLogic, "and orr orn eor bic not mvn movi mvni"),
    (
        VectorPlain,
        "add sub neg shadd uhadd shsub uhsub srhadd urhadd smax smin umax umin smaxp sminp umaxp uminp bif \
                   bit bsl rbit rev16 rev32 rev64 clz cnt shl sshl ushl shll sshll ushll sxtl uxtl sli sri sshr ushr \
                   shrn xtn cmeq cmge cmgt cmle cmlt cmhi cmhs ext trn1 trn2 zip1 zip2 uzp1 uzp2 dup ins mov fmov \
                   umov smov facge facgt fcmeq fcmge fcmgt fcmle fcmlt fcsel",
    ),
    (
        VectorOneStepMore,
        "sqadd uqadd suqadd usqadd sqsub uqsub abs sqneg saddl uaddl ssubl usubl saddlp uaddlp saddlv \
                         uaddlv saddw uaddw ssubw usubw addhn subhn addp addv sabd uabd sabdl uabdl pmul pmull cls \
                         srshl urshl srshr urshr ssra usra rshrn cmtst",
    ),
    (
        VectorTwoStepsMore,
        "sqabs smaxv sminv umaxv uminv sqxtn uqxtn sqxtun sqshl uqshl sqshlu sqrshl uqrshl sqshrn \
                          uqshrn sqshrun sqrshrn uqrshrn sqrshrun sqdmlal sqdmlsl urecpe ursqrte",
    ),
    (
        VectorTwice,
        "saba uaba sabal uabal sadalp uadalp srsra ursra raddhn rsubhn",
    ),
    (
        VectorMultiply,
        "mul mla mls smull umull smlal umlal smlsl umlsl sqdmull sqdmulh sqrdmulh sqrdmlah sqrdmlsh sdot udot",
    ),
    (Table, "tbl tbx"),
    (
        Float,
        "fadd faddp fsub fabs fabd fneg fmax fmaxp fmaxv fmaxnm fmaxnmp fmaxnmv fmin fminp fminv fminnm fminnmp \
             fminnmv frecpe frecpx frsqrte scvtf ucvtf fcvt fcvtl fcvtn fcvtxn fcvtas fcvtau fcvtms \
             fcvtmu fcvtns fcvtnu fcvtps fcvtpu fcvtzs fcvtzu frinta frinti frintm frintn frintp frintx frintz",
    ),
    (FloatMultiply, "fmul fmulx fnmul"),
    (FloatCompare, "fcmp fcmpe fccmp fccmpe"),
    (
        FloatMultiplyAdd,
        "fmla fmls fmadd fmsub fnmadd fnmsub frecps frsqrts",
    ),
    (FloatDivide, "fdiv"),
    (FloatRoot, "fsqrt"),
    (AesRound, "aese aesd"),
    (AesMix, "aesmc aesimc"),
    (ShaSchedule, "sha1h sha1su0 sha1su1 sha256su0"),
    (ShaRounds, "sha1c sha1m sha1p sha256h sha256su1"),
];

const LOADS: &str = "ldr ldrb ldrh ldrsb ldrsh ldrsw ldur ldurb ldurh ldursb ldursh ldursw ldp ldpsw ldnp ldtr ldtrb \
    ldtrh ldtrsb ldtrsh ldtrsw ldar ldarb ldarh ldxr ldxrb ldxrh ldxp ldaxr ldaxrb ldaxrh ldaxp ld1 ld2 ld3 ld4 ld1r \
    ld2r ld3r ld4r ldapr ldaprb ldaprh ldlar ldlarb ldlarh";
const STORES: &str = "str strb strh stur sturb sturh stp stnp sttr sttrb sttrh stlr stlrb stlrh stxr stxrb stxrh stxp \
    stlxr stlxrb stlxrh stlxp st1 st2 st3 st4 stllr stllrb stllrh";

/// Whether a name, or that of which it is the second form, is in a list.
pub(super) fn is_among(name: &str, list: &str) -> bool {
    list.split_whitespace()
        .any(|known| known == name || name.strip_suffix('2') == Some(known))
}

/// Whether an instruction reads, changes and writes memory in one step. Such a name has many endings.
pub(super) fn is_atomic(name: &str) -> bool {
    let operation = name
        .strip_prefix("ld")
        .or(name.strip_prefix("st"))
        .unwrap_or_default();
    let operations = ["add", "clr", "eor", "set", "smax", "smin", "umax", "umin"];
    name.starts_with("cas")
        || name.starts_with("swp")
        || operations.iter().any(|start| operation.starts_with(start))
}

/// The class of a DC, an IC or a TLBI with this operation.
pub(super) fn upkeep(name: &str, operation: &str) -> Class {
    match (name, operation) {
        ("dc", "zva") => ZeroLine,
        ("dc", "cvac" | "cvap") => CleanLine,
        ("dc", "civac" | "ivac") => EvictLine,
        ("ic", "iallu" | "ialluis") => EvictCode,
        ("tlbi", _) if operation.starts_with("va") || operation.starts_with("ipa") => ForgetPage,
        ("tlbi", _) => ForgetPages,
        _ => Upkeep,
    }
}

pub(super) fn class_of(name: &str, has_vectors: bool) -> Class {
    let own = if has_vectors { &VECTOR[..] } else { &GENERAL };
    let transfers = [(Load, LOADS), (Store, STORES), (Prefetch, "prfm prfum")];
    let found = own
        .iter()
        .chain(&transfers)
        .find(|(_, list)| is_among(name, list));
    match found {
        Some(&(class, _)) => class,
        None if name.starts_with("b.") => Branch,
        None if is_atomic(name) => Load,
        None => Unknown,
    }
}
