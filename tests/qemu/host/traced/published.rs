//! Leaks that were really published, in the crates that had them, beside Valgrind's memcheck.

use crate::support::{Ran, Scratch, barebench, package, target_dir, tool};
use serde_json::Value;
use std::time::Instant;

const M0: &str = "cortex-m0";
const M4: &str = "cortex-m4";

/// A use of one crate.
#[derive(Clone, Copy)]
struct Use {
    krate: &'static str,
    version: &'static str,
    features: &'static str,
    /// The features that the crate needs to build for the host.
    host_features: &'static str,
    board: &'static str,
    opt_level: &'static str,
    /// A closure from the secret's bytes to the input, and one that borrows the input.
    make: &'static str,
    body: &'static str,
}

const CMOV: Use = Use {
    krate: "cmov",
    version: "0.4.3",
    features: "",
    host_features: "",
    board: M0,
    opt_level: "3",
    make: "|[condition]: [u8; 1]| (1u8, 2u8, condition)",
    body: "|(to, from, condition)| cmov::Cmov::cmovnz(to, from, *condition)",
};

const SCALARS: Use = Use {
    krate: "curve25519-dalek",
    version: "4.1.2",
    board: M4,
    make: "|bytes: [u8; 64]| [0, 32].map(|at| \
        curve25519_dalek::Scalar::from_bytes_mod_order(bytes[at..][..32].try_into().unwrap()))",
    body: "|[left, right]| *left - *right",
    ..CMOV
};

/// Each leaking use, with its advisory, the kind of leak, and the line of the crate that has it.
const LEAKS: [(Use, &str, &str, &str); 7] = [
    (CMOV, "RUSTSEC-2026-0003", "branch", "src/portable.rs:"),
    (SCALARS, "RUSTSEC-2024-0344", "branch", "/scalar.rs:"),
    (
        Use {
            krate: "pqc_kyber",
            version: "0.7.1",
            host_features: "pqc_kyber/std",
            opt_level: "z",
            make: "|seed: [u8; 64]| (pqc_kyber::derive(&seed).unwrap().secret, [7; pqc_kyber::KYBER_CIPHERTEXTBYTES])",
            body: "|(key, text)| pqc_kyber::decapsulate(text, key)",
            ..SCALARS
        },
        "RUSTSEC-2023-0079",
        "operand",
        "src/reference/poly.rs:310",
    ),
    (
        Use {
            krate: "ml-kem",
            version: "0.1.0",
            features: "deterministic",
            opt_level: "z",
            make: "|message: [u8; 32]| (message, \
                <ml_kem::MlKem512 as ml_kem::KemCore>::generate_deterministic(&[1; 32].into(), &[2; 32].into()).1)",
            body: "|(message, key)| ml_kem::EncapsulateDeterministic::encapsulate_deterministic(&*key, &(*message).into()).is_ok()",
            ..SCALARS
        },
        "its changelog, 0.1.1",
        "operand",
        "src/compress.rs:",
    ),
    (
        Use {
            krate: "ml-dsa",
            version: "0.1.0-rc.2",
            opt_level: "z",
            make: "|seed: [u8; 32]| ml_dsa::SigningKey::<ml_dsa::MlDsa44>::from_seed(&seed.into())",
            body: "|key| key.sign_deterministic(b\"text\", b\"\").is_ok()",
            ..SCALARS
        },
        "RUSTSEC-2025-0144",
        "operand",
        "src/algebra.rs:67",
    ),
    (
        Use {
            krate: "libcrux-aesgcm",
            version: "0.0.8",
            make: "|key: [u8; 16]| libcrux_aesgcm::AesGcm128Key::from(key)",
            body: "|key| key.decrypt(&mut [0; 16], &[0; 12].into(), b\"\", &[7; 16], &core::hint::black_box([9; 16]).into()).is_ok()",
            ..SCALARS
        },
        "RUSTSEC-2026-0211",
        "address",
        "src/aes_gcm.rs:",
    ),
    (
        Use {
            krate: "base64",
            version: "0.22.1",
            make: "|key: [u8; 44]| key.map(|byte| b'A' + (byte & 15))",
            body: "|text| base64::Engine::decode_slice(&base64::prelude::BASE64_STANDARD, text, core::hint::black_box(&mut [0; 33])).is_ok()",
            ..SCALARS
        },
        "RUSTSEC-2024-0354",
        "address",
        "src/engine/general_purpose/decode.rs:",
    ),
];

const KEM: Use = Use {
    krate: "ml-kem",
    version: "0.3.8",
    make: "|seed: [u8; 64]| seed",
    body: "|seed| ml_kem::DecapsulationKey768::from_seed((*seed).into())",
    ..SCALARS
};

/// What must pass, with the public sampling that it may allow.
const SOUND: [(&str, Use, &str); 6] = [
    (
        "cmovnz",
        Use {
            version: "0.4.4",
            ..CMOV
        },
        "",
    ),
    (
        "subtraction",
        Use {
            version: "4.1.3",
            ..SCALARS
        },
        "",
    ),
    ("key generation", KEM, "sample_ntt"),
    (
        "encapsulation",
        Use {
            make: "|message: [u8; 32]| (ml_kem::DecapsulationKey768::from_seed([1; 64].into()), message)",
            body: "|(key, message)| key.encapsulation_key().encapsulate_deterministic(&(*message).into())",
            ..KEM
        },
        "",
    ),
    (
        "decapsulation",
        Use {
            make: "|seed: [u8; 64]| { let key = ml_kem::DecapsulationKey768::from_seed(seed.into()); \
                let mut text = key.encapsulation_key().encapsulate_deterministic(&[7; 32].into()).0; \
                text[0] ^= seed[0] & 1; (key, text) }",
            body: "|(key, text)| ml_kem::Decapsulate::decapsulate(key, text)",
            ..KEM
        },
        "sample_ntt",
    ),
    (
        "X25519",
        Use {
            krate: "x25519-dalek",
            version: "3.0.0",
            make: "|key: [u8; 32]| key",
            body: "|key| x25519_dalek::x25519(*key, x25519_dalek::X25519_BASEPOINT_BYTES)",
            ..SCALARS
        },
        "",
    ),
];

/// Marks the secret as undefined, by Valgrind's request for x86-64, and then does as a benchmark does.
const UNDER_MEMCHECK: &str = r#"
fn check<const N: usize, I, O>(make: fn([u8; N]) -> I, body: fn(&mut I) -> O) {
    let mut secret: [u8; N] = std::array::from_fn(|place| (place * 73 + 19) as u8);
    let request = [0x4d43_0001, secret.as_mut_ptr() as usize, N, 0, 0, 0];
    unsafe {
        std::arch::asm!("rol rdi, 3; rol rdi, 13; rol rdi, 61; rol rdi, 51; xchg rbx, rbx",
            in("rax") request.as_ptr(), inout("rdx") 0 => _);
    }
    std::hint::black_box(body(std::hint::black_box(&mut make(secret))));
}"#;

impl Use {
    fn is_chosen(&self) -> bool {
        let only = std::env::var("CRATES").unwrap_or_default();
        only.is_empty() || only.split(',').any(|name| name == self.krate)
    }

    fn project(&self) -> Scratch {
        let Self {
            krate,
            version,
            features,
            make,
            body,
            ..
        } = self;
        // A yanked version is had only by way of one that is not.
        let series = &version[..version.rfind('.').unwrap()];
        let manifest = format!(
            "{}[dependencies]\n{krate} = {{ version = '{series}', default-features = false, features = {:?} }}\n\
             [profile.release]\ndebug = true\n",
            package(),
            features.split_whitespace().collect::<Vec<_>>()
        );
        let bench = format!(
            "#![no_std]\n#![no_main]\nbarebench_boards::main!(secret);\n\
             fn secret(b: &mut barebench::Bencher) {{ b.with_secret_bytes({make}).bench_refs({body}) }}"
        );
        let host = format!("fn main() {{ check({make}, {body}) }}\n{UNDER_MEMCHECK}");
        let scratch = Scratch::new(&[
            ("Cargo.toml", &manifest),
            ("src/lib.rs", "#![no_std]\n"),
            ("benches/bare.rs", &bench),
            ("examples/memcheck.rs", &host),
        ]);
        let locked = scratch
            .cargo("tree --quiet --depth=1 --prefix=none")
            .exits(0)
            .stdout;
        let locked = locked.lines().nth(1).unwrap().split(' ').nth(1).unwrap();
        scratch
            .cargo(&format!(
                "update {krate}@{} --precise={version}",
                &locked[1..]
            ))
            .exits(0);
        scratch
    }

    fn leaks(&self, project: &Scratch, arguments: &[&str]) -> Ran {
        let mut command = barebench(project.dir());
        command.args(["leaks", "--quiet", "--format=json", "--board", self.board]);
        Ran::of(
            command
                .args(["--opt-level", self.opt_level])
                .args(arguments),
        )
    }

    /// Whether memcheck has an error at this line, in the same source built for the host.
    fn memcheck_finds(&self, project: &Scratch, line: &str) -> bool {
        let quote = if self.opt_level == "3" { "" } else { "'" };
        let level = format!(
            "--config=profile.release.opt-level={quote}{}{quote}",
            self.opt_level
        );
        project
            .cargo(&format!(
                "build --quiet --release --example=memcheck {level} --features={}",
                self.host_features
            ))
            .exits(0);
        let mut valgrind = tool("valgrind", project.dir());
        valgrind.args([
            "--quiet",
            "--error-limit=no",
            "--fullpath-after=",
            "--num-callers=3",
        ]);
        let errors = Ran::of(valgrind.arg(target_dir().join("release/examples/memcheck"))).exits(0);
        let folder = format!("{}-{}/", self.krate, self.version);
        errors
            .stderr
            .lines()
            .any(|frame| frame.contains(&folder) && frame.contains(line))
    }
}

#[test]
fn slow_published_leaks_are_found_at_their_lines() {
    let mut missed = Vec::new();
    for (case, advisory, kind, line) in LEAKS.into_iter().filter(|(case, ..)| case.is_chosen()) {
        let project = case.project();
        // Before `init`, or the host's build would have barebench in it.
        let memcheck_finds = case.memcheck_finds(&project, line);
        project.init(&[]).exits(0);
        let ran = case.leaks(&project, &[]);
        let all = (ran.rows().first())
            .map_or_else(|| panic!("{}", ran.stderr), |row| row["leaks"].clone());
        let is_published = |leak: &&Value| {
            leak["kind"] == kind
                && leak["line"]
                    .as_str()
                    .is_some_and(|place| place.contains(line))
        };
        let found = all.as_array().unwrap().iter().find(is_published);
        println!(
            "{} {} ({advisory}) on {} at opt-level {}: {}; memcheck {}",
            case.krate,
            case.version,
            case.board,
            case.opt_level,
            found.map_or(
                format!("MISSED among {all} {}", ran.stderr),
                |leak| format!("{} at {}", leak["instruction"], leak["line"])
            ),
            if memcheck_finds {
                "finds it"
            } else {
                "does not"
            }
        );
        if found.is_none() {
            missed.push(case.krate);
        }
    }
    assert!(missed.is_empty(), "{missed:?}");
}

#[test]
fn slow_published_fixes_and_current_releases_pass() {
    let mut failed = Vec::new();
    for (name, case, public) in SOUND.into_iter().filter(|(_, case, _)| case.is_chosen()) {
        let project = case.project();
        project.init(&[]).exits(0);
        let allow = if public.is_empty() {
            vec![]
        } else {
            vec!["--allow", public]
        };
        // The first run builds.
        case.leaks(&project, &["--secrets=2"]);
        let started = Instant::now();
        let ran = case.leaks(&project, &allow);
        let outcome = match ran.status {
            Some(0) => format!("no leak seen in {} secrets", ran.rows()[0]["secrets"]),
            _ => format!("FAILED: {}{}", ran.stdout, ran.stderr),
        };
        let seconds = started.elapsed().as_secs_f64();
        let Use {
            krate,
            version,
            board,
            ..
        } = case;
        println!("{krate} {version}, {name}, on {board}: {outcome}, in {seconds:.1} s");
        if ran.status != Some(0) {
            failed.push(name);
        }
    }
    assert!(failed.is_empty(), "{failed:?}");
}
