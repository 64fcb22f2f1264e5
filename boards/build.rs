//! Finds the boards' folders, picks the board for this build and writes its linker script.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use toml::de::{DeTable, DeValue};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The part of a `board.toml` that the build needs.
struct Board {
    path: PathBuf,
    name: String,
    targets: Vec<String>,
    feature: Option<String>,
    /// A kernel's linker script. The host has none of its own.
    script: Option<String>,
}

fn main() {
    if let Err(error) = build() {
        println!("cargo::error={error}");
    }
}

fn build() -> Result<()> {
    let boards = find(Path::new(&env::var("CARGO_MANIFEST_DIR")?))?;
    let board = choose(&boards)?;
    let out = PathBuf::from(env::var("OUT_DIR")?);

    let script = board.script.as_deref().unwrap_or(barebench_linker::HOST);
    fs::write(out.join("libbarebench-layout.a"), script)?;
    println!("cargo::rustc-link-search=native={}", out.display());

    let texts = boards
        .iter()
        .map(|b| format!("include_str!({:?}),", b.path));
    let list = format!("&[{}]", texts.collect::<String>());
    fs::write(out.join("descriptions.rs"), list)?;

    for Board { name, path, .. } in &boards {
        println!("cargo::rustc-check-cfg=cfg(board, values({name:?}))");
        println!("cargo::rerun-if-changed={}", path.display());
    }
    // A new board is registered there, so this notices its folder.
    println!("cargo::rerun-if-changed=src/boards.rs");
    println!("cargo::rustc-cfg=board={:?}", board.name);
    let description = fs::read_to_string(&board.path)? + &build_table(&out)?;
    Ok(fs::write(out.join("board.toml"), description)?)
}

/// How the image is built, so that every report of it records the same set-up.
fn build_table(out: &Path) -> Result<String> {
    let compiler = Command::new(env::var("RUSTC")?).arg("-V").output()?.stdout;
    // The directory is PROFILE/build/PACKAGE/out.
    let profile = out.ancestors().nth(3).and_then(Path::file_name);
    Ok(format!(
        "\n[build]\ntarget = {:?}\ncompiler = {:?}\nopt-level = {:?}\nprofile = {:?}\n",
        env::var("TARGET")?,
        String::from_utf8(compiler)?.trim(),
        env::var("OPT_LEVEL")?,
        profile.unwrap_or_default(),
    ))
}

fn find(root: &Path) -> Result<Vec<Board>> {
    let mut boards = Vec::new();
    for entry in fs::read_dir(root)? {
        let path = entry?.path().join("board.toml");
        if path.is_file() {
            boards.push(read(&path).map_err(|error| format!("{}: {error}", path.display()))?);
        }
    }
    boards.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(boards)
}

fn read(path: &Path) -> Result<Board> {
    let source = fs::read_to_string(path)?;
    let table = DeTable::parse(&source).map_err(|error| error.message().to_owned())?;
    let table = DeValue::Table(table.into_inner());
    let field = |key: &str| table.get(key).map(|value| value.get_ref());
    let text = |value: &DeValue| value.as_str().map(str::to_owned);
    let targets = field("targets").and_then(DeValue::as_array);
    let targets = targets.and_then(|list| list.iter().map(|t| text(t.get_ref())).collect());
    Ok(Board {
        path: path.to_owned(),
        name: field("name").and_then(text).ok_or("`name` must be text")?,
        targets: targets.ok_or("`targets` must be a list of target names")?,
        feature: field("feature").and_then(text),
        script: field("memory").map(script).transpose()?,
    })
}

fn script(memory: &DeValue) -> Result<String> {
    let number = |key: &str| -> Result<u64> {
        let value = memory.get(key).and_then(|v| v.get_ref().as_integer());
        let value = value.ok_or(format!("`memory.{key}` must be a number"))?;
        Ok(u64::from_str_radix(value.as_str(), value.radix())?)
    };
    let symbol = |(key, symbol): (&str, &str)| Ok(format!("{symbol} = {:#x};\n", number(key)?));
    let symbols = [
        ("start", "__ram_start"),
        ("end", "__ram_end"),
        ("guard", "__guard_bytes"),
    ];
    let mut script = symbols
        .into_iter()
        .map(symbol)
        .collect::<Result<String>>()?;
    if number("end")? > 1 << 31 && env::var("CARGO_CFG_TARGET_POINTER_WIDTH")? == "64" {
        script += barebench_linker::NEAR_STRINGS;
    }
    script += barebench_linker::KERNEL;
    if memory.get("vectors").is_some() {
        script += &symbol(("vectors", "__vectors_start"))?;
        script += barebench_linker::VECTORS;
    }
    Ok(script)
}

/// The board whose feature is on, or else the one for this target that needs no feature.
fn choose(boards: &[Board]) -> Result<&Board> {
    let target = env::var("TARGET")?;
    let hosted = env::var("CARGO_CFG_TARGET_OS")? != "none";
    let features = env::var("CARGO_CFG_FEATURE").unwrap_or_default();
    let fits = |board: &&Board| match board.script {
        Some(_) => board.targets.contains(&target),
        None => hosted,
    };
    let asked = |board: &&Board| {
        let mut features = features.split(',');
        features.any(|feature| Some(feature) == board.feature.as_deref())
    };
    let mut named = boards.iter().filter(fits).filter(asked);
    match (named.next(), named.next()) {
        (Some(board), None) => Ok(board),
        (Some(one), Some(other)) => Err(format!(
            "the features of both {} and {} are on: an image is for one board",
            one.name, other.name
        ))?,
        (None, _) => {
            let default = boards.iter().filter(fits).find(|b| b.feature.is_none());
            let known = boards.iter().flat_map(|board| &board.targets);
            let mut known: Vec<&str> = known.map(String::as_str).collect();
            known.dedup();
            let known = known.join(", ");
            Ok(default.ok_or(format!(
                "no board has the target {target}: use one of {known}"
            ))?)
        }
    }
}
