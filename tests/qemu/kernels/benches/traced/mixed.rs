//! One routine for both the cache model and Cachegrind. It is assembly so that both see the same code.

const BYTES: usize = 1 << 20;

#[repr(align(4096))]
struct Area {
    _bytes: [u8; BYTES],
}

static mut AREA: Area = Area { _bytes: [0; BYTES] };

/// Random loads and stores of which some straddle lines, a walk down the columns of a matrix,
/// and a loop that is larger than a small instruction cache.
#[unsafe(naked)]
pub(crate) extern "sysv64" fn mixed_accesses() {
    core::arch::naked_asm!(
        // Both builds must spread the code over cache lines alike.
        ".p2align 6",
        "lea rdi, [rip + {area}]",
        "mov ecx, 30000",
        "mov eax, 1",
        "2: imul eax, eax, 1664525",
        "add eax, 1013904223",
        "mov edx, eax",
        "shr edx, 15",
        "and edx, -8",
        "mov rsi, [rdi + rdx]",
        "shr edx, 2",
        "mov [rdi + rdx * 2 + 0x40000], si",
        "mov rsi, [rdi + rdx]",
        "dec ecx",
        "jnz 2b",
        //
        "xor ecx, ecx",
        "3: mov edx, ecx",
        "4: mov rsi, [rdi + rdx]",
        "mov [rdi + rdx + 0x80040], rsi",
        "add edx, 2112",
        "cmp edx, 2112 * 200",
        "jb 4b",
        "add ecx, 8",
        "cmp ecx, 512",
        "jb 3b",
        //
        "mov ecx, 40",
        "5: .rept 1800",
        "add eax, 0x1000",
        ".endr",
        "dec ecx",
        "jnz 5b",
        "ret",
        area = sym AREA,
    )
}
