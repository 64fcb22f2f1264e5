//! The board `x86_64-simd`.

use crate::support::{Ran, Scratch, barebench, benchmarks};

const ITEMS: &str = r#"
    extern crate alloc;
    use core::hint::black_box;

    fn rounds<const N: usize>(b: &mut Bencher) {
        use core::arch::x86_64::*;
        b.with_inputs(|| unsafe { (_mm_set1_epi8(1), _mm256_set1_epi32(2), 1.5f64) }).bench_values(|(mut a, mut v, mut f)| unsafe {
            let mut round = || {
                (a, v, f) = (_mm_aesenc_si128(a, a), _mm256_mullo_epi32(v, v), f * f);
                core::arch::asm!("/* {} {} {} */", inout(xmm_reg) a, inout(ymm_reg) v, inout(xmm_reg) f);
            };
            round();
            if N == 2 { round() }
            (a, v, f)
        });
    }

    /// Every length and overlap of the routines that the board brings, against plain loops.
    fn memory(b: &mut Bencher) {
        let start: [u8; 96] = core::array::from_fn(|place| place as u8 * 2 + 1);
        for (length, from, to) in (0..50).flat_map(|n| [(n, 0, 3), (n, 3, 0), (n, 20, 40), (n, 40, 20), (n, 7, 7)]) {
            let (mut moved, mut filled) = (start, start);
            moved.copy_within(black_box(from..from + length), black_box(to));
            filled[to..][..black_box(length)].fill(black_box(0xc8));
            for place in 0..96 {
                let is_inside = black_box((to..to + length).contains(&place));
                assert_eq!(moved[place], start[if is_inside { place - to + from } else { place }]);
                assert_eq!(filled[place], if is_inside { 0xc8 } else { start[place] });
            }
            assert_eq!(black_box(&moved[..]).cmp(black_box(&start[..])), moved.iter().cmp(&start));
            assert_eq!(black_box(&filled[..]) == black_box(&start[..]), length == 0);
        }
        b.bench(|| alloc::format!("{}", black_box(2.5f32)));
    }
"#;

#[test]
fn slow_vectors_aes_and_floats_are_one_instruction_each() {
    let scratch = Scratch::new(&[
        ("Cargo.toml", &crate::support::package()),
        ("src/lib.rs", "#![no_std]\nextern crate alloc;\n"),
        (
            "benches/bare.rs",
            &benchmarks("rounds::<1>, rounds::<2>, memory", ITEMS),
        ),
    ]);
    scratch.init(&[]).exits(0);
    let ran = scratch.run("--board x86_64-simd").exits(0);
    let count = |name| ran.exact("x86_64-simd", name, "instructions");
    assert_eq!(count("rounds::<2>") - count("rounds::<1>"), 3);
    assert_eq!(
        ran.row("x86_64-simd", "memory", "instructions")["soft_float"],
        false
    );

    scratch.write(
        "benches/bare.rs",
        &benchmarks("few", "fn few(b: &mut Bencher) { b.bench(|| nops!(1)) }"),
    );
    let table = Ran::of(barebench(scratch.dir()).args(["run", "-q", "--board", "x86_64-pc"]))
        .exits(0)
        .stdout;
    assert!(
        table.contains("no vectors") && table.contains("x86_64-simd"),
        "{table}"
    );
}

const PUBLISHED: &str = r#"
    use aes::cipher::{BlockEncrypt, KeyInit};
    use curve25519_dalek::{Scalar, constants::ED25519_BASEPOINT_POINT};
    fn aes(b: &mut Bencher) { let c = aes::Aes128::new(&[1; 16].into()); b.bytes(16).with_inputs(|| aes::Block::default()).bench_refs(|block| c.encrypt_block(block)); }
    fn multiply(b: &mut Bencher) { b.with_inputs(|| (ED25519_BASEPOINT_POINT, Scalar::from_bytes_mod_order([7; 32]))).bench_refs(|(p, s)| *p * *s); }
"#;

#[test]
fn slow_published_crates_run_their_vector_back_ends() {
    let dependencies = "aes = { version = '0.8', default-features = false }\n\
                        curve25519-dalek = { version = '4.1.3', default-features = false }";
    let scratch = Scratch::with_dependencies(dependencies, &benchmarks("aes, multiply", PUBLISHED));
    let profile =
        Ran::of(barebench(scratch.dir()).args(["profile", "-q", "--board", "x86_64-simd"]))
            .exits(0)
            .stdout;
    assert!(
        profile.contains("aes::ni::") && profile.contains("backend::vector::"),
        "{profile}"
    );
}
