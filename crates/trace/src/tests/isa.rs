//! The encodings come from LLVM's assembler.

use crate::isa::{Isa, Kind};
use crate::opcodes::Opcode;
use crate::settings::Family;
use object::{Object, ObjectSection};
use std::process::Command;

/// `groups` holds jumps, calls, returns, returns from exceptions, traps, block moves and others,
/// separated by `|`.
fn check(isa: Isa, target: &str, preamble: &str, groups: [&str; 7]) {
    let kinds = [
        Kind::Jump,
        Kind::Call,
        Kind::Return,
        Kind::ExceptionReturn,
        Kind::Trap,
        Kind::Bulk,
        Kind::Plain,
    ];
    let cases: Vec<(Kind, &str)> = kinds
        .into_iter()
        .zip(groups)
        .flat_map(|(kind, group)| group.split_terminator('|').map(move |text| (kind, text)))
        .collect();
    let texts: Vec<_> = cases.iter().map(|case| case.1).collect();
    for ((kind, text), code) in cases.into_iter().zip(assemble(target, preamble, &texts)) {
        assert_eq!(isa.classify(code), kind, "{text}");
    }
}

/// The machine code of each text, in which `2` labels the start and `3` a place just beyond it.
pub(super) fn assemble(target: &str, preamble: &str, texts: &[&str]) -> Vec<Vec<u8>> {
    let mut assembly = format!("{preamble}\n");
    for (index, text) in texts.iter().enumerate() {
        assembly += &format!(".section .text.case{index},\"ax\"\n2: {text}\n.zero 6\n3:\n");
    }
    let directory = tempfile::tempdir().unwrap();
    let source = format!("#![no_std] core::arch::global_asm!({assembly:?}, options(raw));");
    std::fs::write(directory.path().join("cases.rs"), source).unwrap();
    let mut rustc = Command::new("rustc");
    rustc.args([
        "cases.rs",
        "--crate-type=lib",
        "--emit=obj",
        "--edition=2024",
        "--target",
        target,
    ]);
    assert!(rustc.current_dir(&directory).status().unwrap().success());

    let bytes = std::fs::read(directory.path().join("cases.o")).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let code = |index| {
        let section = file.section_by_name(&format!(".text.case{index}")).unwrap();
        let data = section.data().unwrap();
        data[..data.len() - 6].to_vec()
    };
    (0..texts.len()).map(code).collect()
}

#[test]
fn arm() {
    check(
        Isa::Arm,
        "armv7a-none-eabi",
        ".arch_extension virt\n.fpu neon",
        [
            "b 2b|bne 2b|bx r3|ldr pc, [r1, r0, lsl #2]|add pc, pc, r0, lsl #2|mov pc, r2",
            "bl 2b|blne 2b|blx r3|blx 2b",
            "bx lr|bxeq lr|pop {r4, pc}|pop {pc}|mov pc, lr",
            "subs pc, lr, #4|movs pc, lr|ldm sp!, {r0, pc}^|rfeia sp!|eret",
            "svc 0|hvc 0|udf 0",
            "",
            "nop|msr cpsr_c, r0|pop {r4, lr}|push {r4, lr}|pld [r0]|sdiv r0, r1, r2|smmul r0, r1, r2|isb|ldr r0, [pc]|vadd.i32 q7, q7, q7|mrc p15, 0, apsr_nzcv, c7, c14, 3",
        ],
    );
}

#[test]
fn thumb() {
    check(
        Isa::Thumb,
        "thumbv7em-none-eabihf",
        "",
        [
            "b 2b|bne 2b|b.w 2b|bne.w 2b|cbz r0, 3f|cbnz r0, 3f|bx r3|mov pc, r3|add pc, r3|tbb [pc, r0]|tbh [pc, r0, lsl #1]|ldr pc, [r0]",
            "bl 2b|blx r3",
            "bx lr|pop {r4, pc}|pop.w {r8, r9, pc}|ldr pc, [sp], #4",
            "",
            "svc 0|udf 0|udf.w 0|bkpt 1",
            "",
            "nop|nop.w|isb|push {r4, lr}|pop.w {r8, lr}|mrs r0, primask|pld [r0]|mov r7, r8|uxtb r0, r1|movw r0, 0xffff",
        ],
    );
}

#[test]
fn aarch64() {
    check(
        Isa::Aarch64,
        "aarch64-unknown-none",
        ".arch armv8.3-a",
        [
            "b 2b|b.ne 2b|cbz x0, 2b|cbnz w0, 2b|tbz x0, 40, 2b|br x3|braa x3, x4",
            "bl 2b|blr x3|blraaz x3",
            "ret|retaa",
            "eret",
            "svc 0|brk 0",
            "dc zva, x3",
            "nop|isb|adr x0, 2b|csel x0, x1, x2, eq|ldr x0, [x1]|dc civac, x0",
        ],
    );
}

#[test]
fn x86_64() {
    check(
        Isa::X86_64,
        "x86_64-unknown-none",
        "",
        [
            "jmp 2b|jne 2b|jne far_away|jmp far_away|jmp r11|jmp [r8 + r9*8]|notrack jmp rax|loop 2b|jrcxz 2b",
            "call 2b|call r11|call [rip + 8]",
            "ret|ret 8|rep ret",
            "iretq|sysretq",
            "int3|int 0x80|syscall|ud2",
            "",
            "nop|inc qword ptr [rax]|push [rax]|cmovne rax, rbx|sete al|rep movsb|endbr64|mov eax, 0xe8",
        ],
    );
}

#[test]
fn s390x() {
    check(
        Isa::S390x,
        "s390x-unknown-none-softfloat",
        ".machine z15",
        [
            "j 2b|jne 2b|jg 2b|br %r1|b 8(%r1)|brct %r1, 2b|brctg %r1, 2b|brcth %r1, 2b|brxle %r1, %r2, 2b|brxhg %r1, %r2, 2b|cgrje %r1, %r2, 2b|clijh %r1, 5, 2b|cgibe %r1, 0, 0(%r14)|bctgr %r1, %r2|bi 0(%r1)",
            "brasl %r14, 2b|bras %r14, 2b|basr %r14, %r1",
            "br %r14|ber %r14",
            "lpswe 0(%r1)",
            "svc 0",
            "mvc 0(8,%r1), 0(%r2)|xc 0(8,%r1), 0(%r1)|mvcle %r2, %r4, 0|mvst %r1, %r2",
            "nopr %r7|bcr 14, %r0|basr %r1, %r0|jnop 2b|larl %r1, 2b|lghi %r1, 4|risbg %r1, %r2, 0, 63, 0|lochie %r1, 1|clc 0(8,%r1), 0(%r2)|lg %r1, 0(%r2)",
        ],
    );
}

#[test]
fn riscv() {
    for (isa, target, more) in [
        (
            Isa::Riscv32,
            "riscv32imac-unknown-none-elf",
            ["|c.jal 2b", ""],
        ),
        (
            Isa::Riscv64,
            "riscv64gc-unknown-none-elf",
            ["", "|c.addiw a0, 1"],
        ),
    ] {
        for compression in [".option rvc", ".option norvc"] {
            let more = more.map(|text| {
                if compression == ".option rvc" {
                    text
                } else {
                    ""
                }
            });
            check(
                isa,
                target,
                compression,
                [
                    "j 2b|beqz a0, 2b|bnez a0, 2b|bltu a0, a1, 2b|jr a3|jr t1",
                    &format!("jal 2b|jalr a3|jal t0, 2b{}", more[0]),
                    "ret|jr t0",
                    "mret|sret",
                    "ebreak|ecall",
                    "",
                    &format!("nop|mv a0, a1|add a0, a0, a1|auipc ra, 0{}", more[1]),
                ],
            );
        }
    }
}

const ISAS: [(Isa, &str, &str); 6] = [
    (Isa::Arm, "armv7a-none-eabi", ".arch_extension virt"),
    (Isa::Thumb, "thumbv7em-none-eabihf", ""),
    (Isa::Aarch64, "aarch64-unknown-none", ""),
    (Isa::X86_64, "x86_64-unknown-none", ""),
    (Isa::S390x, "s390x-unknown-none-softfloat", ""),
    (
        Isa::Riscv64,
        "riscv64gc-unknown-none-elf",
        ".option norelax",
    ),
];

#[test]
fn direct_branches_give_their_targets() {
    let branches = [
        "nop; 4: b 4b; beq 4b; bne 4b; bx r1",
        "nop; nop; 4: b 4b; bne.w 4b; b.w 4b; bl 4b; subs r0, #4",
        "nop; 4: bl 4b; tbz x0, 3, 4b; b.eq 4b; br x1",
        "nop; nop; nop; nop; 4: call 4b; jne 4b; jmp [rip + 4b]; ret 8",
        "lghi %r1, 4; 4: brasl %r14, 4b; cgrje %r1, %r2, 4b; jg 4b; b 8(%r1)",
        "lui a0, 999; 4: jal 4b; beqz a0, 4b; auipc ra, 0; jalr -6(ra); jalr 8(a0)",
    ];
    for ((isa, target, preamble), text) in ISAS.into_iter().zip(branches) {
        let code = &assemble(target, preamble, &[text])[0];
        assert_eq!(
            isa.references(code, 0x8000_0000).targets,
            [0x8000_0004; 3],
            "{text}"
        );
    }
}

/// The plugin tells what an instruction can do from its bytes alone. `|` separates a group's cases.
#[test]
fn the_plugin_knows_what_can_fault_and_what_can_change_stacks() {
    // Arithmetic; what may fault and keeps the stack; what may change stacks.
    let groups = [
        (
            Family::Armv7,
            [
                "add r0, r1, r2|mul r0, r1, r2|movw r0, 5|sub sp, sp, 8|mov sp, r11",
                "ldr r0, [r1]|ldrh r0, [r1]|ldrex r0, [r1]|push {r4, lr}|pop {r4, pc}",
                "mov sp, r0|ldr sp, [r1]|ldm r1, {r4, sp, pc}|subs pc, lr, 4|eret",
            ],
        ),
        (
            Family::CortexM,
            [
                "adds r0, r1|mla r0, r1, r2, r3|movw r0, 5|sub sp, 8|mov sp, r7|it eq; moveq r0, r1",
                "ldr r0, [r1]|str.w r0, [r1, 4]|udiv r0, r1, r2|pop {r4, pc}|vldr s0, [r0]",
                "mov sp, r0|msr psp, r0|msr control, r0|ldr sp, [r1]",
            ],
        ),
        (
            Family::Aarch64,
            [
                "add x0, x1, x2|sdiv x0, x1, x2|sub sp, sp, 16|mov sp, x29|fadd d0, d1, d2",
                "ldr x0, [x1]|stp x0, x1, [sp]|dc zva, x0|mrs x0, daif",
                "mov sp, x9|eret",
            ],
        ),
        (
            Family::X86_64,
            [
                "",
                "add rax, [rbx]|mov rsp, rbp|sub rsp, 8|push rax",
                "mov rsp, rdi|mov rsp, [rsi]|xchg rsp, rax|iretq",
            ],
        ),
        (
            Family::S390x,
            [
                "",
                "lg %r1, 0(%r2)|lmg %r6, %r15, 48(%r15)|aghi %r15, -160",
                "lgr %r15, %r2|lg %r15, 0(%r2)|lmg %r6, %r15, 0(%r3)|lpswe 0(%r1)",
            ],
        ),
        (
            Family::Riscv64,
            [
                "add a0, a1, a2|addi sp, sp, -16|lui a0, 999|addi sp, s0, -32",
                "ld a0, 0(a1)|sd a0, 800(a1)|csrr a0, mcause",
                "mv sp, a0|ld sp, 8(a1)|csrrw sp, mscratch, sp|mret",
            ],
        ),
    ];
    for ((isa, target, preamble), (family, groups)) in ISAS.into_iter().zip(groups) {
        let cases: Vec<_> = (0..)
            .zip(groups)
            .flat_map(|(group, texts)| texts.split_terminator('|').map(move |text| (group, text)))
            .collect();
        let texts: Vec<_> = cases.iter().map(|case| case.1).collect();
        for ((group, text), code) in cases.into_iter().zip(assemble(target, preamble, &texts)) {
            let first = &code[..isa.decode(&code, 0).unwrap().size()];
            let opcode = Opcode::new(family, isa == Isa::Thumb, first);
            assert_eq!(opcode.may_change_stacks(), group == 2, "{text}");
            assert!(
                group == 2 || opcode.may_leave_its_block() == (group == 1),
                "{text}"
            );
        }
    }
}
