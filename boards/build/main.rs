//! Picks the board for this build and writes its linker script.

mod script;

use barebench_board::{Architecture, Description, FILE_VARIABLE, Probe};
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The values of `code` that this crate has a module for.
const OWN_CODE: [&str; 6] = [
    "ArmVirt",
    "Ccw",
    "Pc",
    "RaspberryPi",
    "RiscvVirt",
    script::NO_CODE,
];

fn main() {
    if let Err(error) = build() {
        for line in error.to_string().lines() {
            println!("cargo::error={line}");
        }
    }
}

fn build() -> Result<()> {
    let all = Description::all_built_in()?;
    let chosen = choose(&all)?;
    let has_supervisor = env::var_os("CARGO_FEATURE_SUPERVISOR").is_some();
    if chosen.board.architecture() == Some(Architecture::Riscv64)
        && chosen.board.supervisor != has_supervisor
    {
        let (name, verb) = (
            &chosen.board.name,
            if has_supervisor { "off" } else { "on" },
        );
        Err(format!(
            "turn the feature `supervisor` {verb} to build for {name}"
        ))?;
    }
    if chosen.board.probe.is_some() && env::var_os("CARGO_FEATURE_PROBE").is_none() {
        Err(format!(
            "turn the feature `probe` on to build for {}",
            chosen.board.name
        ))?;
    }
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS")?;
    if !(chosen.board.rustflags.0.iter()).all(|own| flags.split('\x1f').any(|flag| flag == own)) {
        Err(format!(
            "{} has `rustflags` of its own: build it with `cargo barebench run`",
            chosen.board.name
        ))?;
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let has_heap = env::var_os("CARGO_FEATURE_HEAP").is_some();
    fs::write(
        out.join("libbarebench-layout.a"),
        script::of(&chosen.board, has_heap),
    )?;
    println!("cargo::rustc-link-search=native={}", out.display());

    let ram = chosen.board.memory.ram;
    let ram_bytes = ram.map_or("usize::MAX".to_owned(), |ram| ram.size.0.to_string());
    fs::write(out.join("ram_bytes.rs"), ram_bytes)?;

    let values = OWN_CODE.map(|code| format!("{code:?}")).join(",");
    println!("cargo::rustc-check-cfg=cfg(code, values({values}))");
    let code = script::code(&chosen.board);
    if !chosen.board.is_host() && OWN_CODE.contains(&code) {
        println!("cargo::rustc-cfg=code={code:?}");
    }
    let chip = chosen.board.probe.as_ref().map(Probe::chip_name);
    println!(
        "cargo::rustc-env=BAREBENCH_CHIP={}",
        chip.unwrap_or_default()
    );
    println!("cargo::rerun-if-changed=build");
    Ok(fs::write(
        out.join("board.toml"),
        chosen.to_text(build_table(&out)?),
    )?)
}

/// How the image is built, so that every report of it records the same set-up.
fn build_table(out: &Path) -> Result<toml::Table> {
    let (rustc, target) = (env::var("RUSTC")?, env::var("TARGET")?);
    let compiler = String::from_utf8(Command::new(&rustc).arg("-V").output()?.stdout)?;
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS")?;
    let mut probe = Command::new(&rustc);
    probe
        .args(["--target", &target])
        .args(flags.split_terminator('\x1f'));
    let has_vectors = env::var_os("CARGO_CFG_BAREBENCH_VECTORS").is_some();
    let soft_float = !has_vectors && barebench_board::floats_in_software(&mut probe, out)?;
    // The directory is PROFILE/build/PACKAGE/out.
    let profile = out.ancestors().nth(3).and_then(Path::file_name);
    let profile = profile.unwrap_or_default().to_string_lossy().into_owned();
    let (compiler, opt_level) = (compiler.trim(), env::var("OPT_LEVEL")?);
    Ok(toml::toml! {
        target = target
        compiler = compiler
        opt-level = opt_level
        profile = profile
        soft-float = soft_float
    })
}

/// The user's board or one of barebench's chips, which `cargo barebench` names in a variable.
fn described(target: &str) -> Result<Option<Description>> {
    println!("cargo::rerun-if-env-changed={FILE_VARIABLE}");
    let Some(path) = env::var_os(FILE_VARIABLE) else {
        return Ok(None);
    };
    let description = if Path::new(&path).is_file() {
        Description::load(path.as_ref())?
    } else {
        Description::built_in(&path.to_string_lossy())?
    };
    for file in &description.files {
        println!("cargo::rerun-if-changed={}", file.display());
    }
    let Description { board, .. } = &description;
    if !board.targets.iter().any(|own| own == target) {
        let targets = board.targets.join(" or ");
        Err(format!("{} takes {targets}, not {target}", board.name))?;
    }
    Ok(Some(description))
}

/// The board whose feature is on, or else the one for this target that needs no feature.
fn choose(all: &[Description]) -> Result<Description> {
    let target = env::var("TARGET")?;
    let hosted = env::var("CARGO_CFG_TARGET_OS")?
        .split(',')
        .all(|os| os != "none");
    let features = env::var("CARGO_CFG_FEATURE").unwrap_or_default();
    if !hosted
        && env::var_os("CARGO_FEATURE_DESCRIBED").is_some()
        && let Some(users) = described(&target)?
    {
        return Ok(users);
    }
    let fits = |description: &&Description| {
        if description.board.is_host() {
            hosted
        } else {
            description.board.targets.contains(&target)
        }
    };
    let asked = |description: &&Description| {
        let mut features = features.split(',');
        features.any(|feature| Some(feature) == description.board.feature.as_deref())
    };
    let mut named = all.iter().filter(fits).filter(asked);
    match (named.next(), named.next()) {
        (Some(board), None) => Ok(board.clone()),
        (Some(one), Some(other)) => Err(format!(
            "the features of both {} and {} are on: an image is for one board",
            one.board.name, other.board.name
        ))?,
        (None, _) => {
            let mut fitting = all.iter().filter(fits);
            let default = fitting.find(|description| description.board.is_default());
            // A target with no board is no error, because the user's tests link this crate too and must still
            // build.
            Ok(default
                .cloned()
                .unwrap_or_else(|| Description::none_for(&target)))
        }
    }
}
