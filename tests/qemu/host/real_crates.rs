//! `init`, then `run`, in other people's crates, with no edit by hand.

use crate::support::{Ran, Scratch, barebench, package, tool};
use serde_json::Value;
use std::path::{Path, PathBuf};

const BOARD: &str = "cortex-m4";

/// Each crate and its version, with one of its functions for a benchmark to call on `data`.
const CRATES: [(&str, &str, &str); 28] = [
    // Cryptography.
    (
        "sha2",
        "0.10.9",
        "<sha2::Sha256 as sha2::Digest>::digest(data)",
    ),
    (
        "sha3",
        "0.10.8",
        "<sha3::Sha3_256 as sha3::Digest>::digest(data)",
    ),
    (
        "blake2",
        "0.10.6",
        "<blake2::Blake2s256 as blake2::Digest>::digest(data)",
    ),
    (
        "aes",
        "0.8.4",
        "<aes::Aes128 as aes::cipher::KeyInit>::new_from_slice(&data[..16])",
    ),
    (
        "chacha20",
        "0.9.1",
        "<chacha20::ChaCha20 as chacha20::cipher::KeyIvInit>::new_from_slices(&data[..32], &data[..12])",
    ),
    (
        "subtle",
        "2.6.1",
        "subtle::ConstantTimeEq::ct_eq(&data[..32], &data[32..])",
    ),
    (
        "curve25519-dalek",
        "4.1.3",
        "curve25519_dalek::Scalar::from_bytes_mod_order_wide(data)",
    ),
    (
        "ml-kem",
        "0.3.2",
        "<ml_kem::MlKem512 as ml_kem::FromSeed>::from_seed(&(*data).into())",
    ),
    (
        "siphasher",
        "1.0.1",
        "siphasher::sip::SipHasher13::new().hash(data)",
    ),
    // Parsers and encodings.
    (
        "nom",
        "7.1.3",
        "nom::number::complete::be_u64::<_, ()>(&data[..]).is_ok()",
    ),
    ("httparse", "1.10.1", "httparse::parse_chunk_size(data)"),
    ("memchr", "2.7.4", "memchr::memchr(0, data)"),
    (
        "base64",
        "0.22.1",
        "base64::Engine::encode_slice(&base64::prelude::BASE64_STANDARD, data, &mut [0; 128])",
    ),
    ("hex", "0.4.3", "hex::decode_to_slice(data, &mut [0; 32])"),
    (
        "itoa",
        "1.0.15",
        "itoa::Buffer::new().format(data[0]).len()",
    ),
    (
        "postcard",
        "1.1.1",
        "postcard::from_bytes::<[u32; 8]>(data)",
    ),
    (
        "serde-json-core",
        "0.6.0",
        "serde_json_core::from_slice::<u8>(&data[..2]).is_ok()",
    ),
    // Compression and checksums.
    (
        "miniz_oxide",
        "0.8.9",
        "miniz_oxide::inflate::decompress_to_vec(data).is_ok()",
    ),
    (
        "lz4_flex",
        "0.11.7",
        "lz4_flex::block::decompress_into(data, &mut [0; 256]).is_ok()",
    ),
    (
        "crc",
        "3.2.1",
        "crc::Crc::<u32, crc::NoTable>::new(&crc::CRC_32_ISCSI).checksum(data)",
    ),
    ("crc32fast", "1.4.2", "crc32fast::hash(data)"),
    // Signals and numbers.
    ("libm", "0.2.15", "libm::sinf(data[0].into())"),
    ("micromath", "2.1.0", "micromath::F32(data[0].into()).sin()"),
    (
        "microfft",
        "0.6.0",
        "microfft::real::rfft_64(&mut data.map(f32::from))[1]",
    ),
    (
        "biquad",
        "0.5.0",
        "<biquad::Hertz<f32>>::from_hz(data[0]).is_ok()",
    ),
    // Networking and collections.
    (
        "smoltcp",
        "0.12.0",
        "smoltcp::wire::EthernetFrame::new_checked(&data[..]).map(|it| it.ethertype())",
    ),
    ("cobs", "0.3.0", "cobs::encode(data, &mut [0; 80])"),
    (
        "heapless",
        "0.9.1",
        "heapless::Vec::<u8, 64>::from_slice(data)",
    ),
];

/// Has cargo unpack a crate, and gives its folder.
fn unpacked(name: &str, version: &str) -> PathBuf {
    let manifest = format!(
        "{}[dependencies]\n{name} = {{ version = '={version}', default-features = false }}\n",
        package()
    );
    let scratch = Scratch::new(&[("Cargo.toml", &manifest), ("src/lib.rs", "")]);
    std::fs::remove_file(scratch.dir().join("Cargo.lock")).unwrap();
    let metadata: Value =
        serde_json::from_str(&scratch.cargo("metadata --format-version=1").exits(0).stdout)
            .unwrap();
    let mut packages = metadata["packages"].as_array().unwrap().iter();
    let found = packages.find(|package| package["name"] == name).unwrap();
    Path::new(found["manifest_path"].as_str().unwrap()).with_file_name(".")
}

/// The instructions of the call, and whether the crate's own tests build.
fn try_out(name: &str, version: &str, call: &str) -> Result<(u64, bool), String> {
    let copy = Scratch::new(&[]);
    std::fs::remove_file(copy.dir().join("Cargo.lock")).unwrap();
    Ran::of(
        tool("cp", copy.dir())
            .arg("-R")
            .arg(unpacked(name, version))
            .arg("."),
    )
    .exits(0);
    // With the latest versions, the crates share the builds of what they all depend on.
    _ = std::fs::remove_file(copy.dir().join("Cargo.lock"));
    let passed = |step, ran: Ran| match ran.status {
        Some(0) => Ok(ran),
        _ => Err(format!("{step} failed:\n{}", ran.stderr)),
    };
    // Many crates are published without some of the files that their tests need.
    let tests = || copy.cargo("check --quiet --tests");
    let tests_built = tests().status == Some(0);

    passed("init", copy.init(&[]))?;
    let run = |bench: &str| {
        let mut command = barebench(copy.dir());
        Ran::of(command.args([
            "run",
            "--quiet",
            "--format=json",
            "--events=instructions",
            "--board",
            BOARD,
            bench,
        ]))
    };
    passed("run", run("checksum"))?;
    if tests_built {
        passed("the build of its tests", tests())?;
    }
    // What a user does next.
    let own = format!(
        "fn own(b: &mut Bencher) {{ b.with_inputs(|| [b'7'; 64]).bench_refs(|data| {{ let data = &*data; {call} }}) }}\n"
    );
    let file = copy
        .read("benches/bare.rs")
        .replace("main!(", "main!(own, ");
    let crate_name = name.replace('-', "_");
    copy.write(
        "benches/bare.rs",
        &format!("{file}extern crate {crate_name};\n{own}"),
    );
    let ran = passed("a benchmark of its own code", run("own"))?;
    let arguments = [
        "run",
        "--quiet",
        "--format=json",
        "--events=cycles",
        "--board=cortex-a7,cortex-a53",
        "own",
    ];
    let modelled = passed(
        "the same on a Cortex-A",
        Ran::of(barebench(copy.dir()).args(arguments)),
    )?;
    let rows = modelled.rows();
    let is_whole = |row: &Value| row["median"].is_number() && row["lower_bound"] == false;
    if rows.is_empty() || !rows.iter().all(is_whole) {
        return Err(format!(
            "a Cortex-A's cycles are not whole:\n{}",
            modelled.stdout
        ));
    }
    Ok((ran.exact(BOARD, "own", "instructions"), tests_built))
}

#[test]
fn slow_real_crates_need_no_edit() {
    let only = std::env::var("CRATES").unwrap_or_default();
    let mut failed = Vec::new();
    for (name, version, call) in CRATES
        .into_iter()
        .filter(|(name, ..)| only.is_empty() || only.split(',').any(|chosen| chosen == *name))
    {
        match try_out(name, version, call) {
            Ok((instructions, tests_built)) => {
                assert!(instructions > 0, "{name}");
                let tests = if tests_built {
                    "still build"
                } else {
                    "do not build as published"
                };
                println!("{name:18} {version:7} {instructions:8} instructions; its tests {tests}");
            }
            Err(reason) => {
                println!("{name:18} {version:7} {reason}");
                failed.push(name);
            }
        }
    }
    assert!(failed.is_empty(), "{failed:?}");
}
