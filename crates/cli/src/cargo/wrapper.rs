//! Stands between cargo and the compiler when this command builds a benchmark.
//!
//! Cargo puts the checkout's place into a crate's symbols and into the file names of its panics,
//! and both move code and data. Here they are made the same everywhere.

use super::flags::Flags;
use super::{linker, tools, unused, vectors};
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The variable that is set while this command is the wrapper. It holds the user's own wrapper, or
/// nothing.
const USERS_WRAPPER: &str = "BAREBENCH_WRAPS";
/// The `cfg` that tells a library that the board brings the panic handler and the logger.
pub(super) const CFG: &str = "barebench";

/// Has `cargo` compile through this command, and then through any wrapper of the user's.
pub(super) fn install(cargo: &mut Command, folder: &Path) -> Result<()> {
    let theirs = cargo_config2::Config::load_with_cwd(folder)?
        .build
        .rustc_wrapper;
    cargo.env(USERS_WRAPPER, theirs.unwrap_or_default());
    cargo.env("RUSTC_WRAPPER", tools::this_command()?);
    Ok(())
}

/// Whether cargo started this command as its compiler wrapper, with the compiler as the first argument.
pub(crate) fn is_asked_for(arguments: &[OsString]) -> bool {
    env::var_os(USERS_WRAPPER).is_some() && arguments.len() > 1
}

pub(crate) fn compile(command_line: &[OsString]) -> Result<bool> {
    let call = Call(
        command_line
            .iter()
            .map(|word| word.to_string_lossy().into_owned())
            .collect(),
    );
    let mut words: Vec<_> = env::var_os(USERS_WRAPPER)
        .filter(|wrapper| !wrapper.is_empty())
        .into_iter()
        .collect();
    // Build scripts and procedural macros have no `--target`.
    match (call.value("--target"), call.output_stem()) {
        (Some(target), Some(stem)) if call.is_binary() && tools::is_bare(target) => {
            return skip(&stem);
        }
        (Some(_), Some(stem)) if is_unused() => return skip_library(&stem),
        (Some(target), Some(stem)) => {
            let mut flags = vec!["-Copt-level=0"];
            flags.extend(call.0.iter().map(String::as_str));
            fs::write(Flags::note_for(&stem), Flags::among(&flags).to_string())?;
            words.extend(
                command_line
                    .iter()
                    .map(|word| match word.to_string_lossy() {
                        text if text.starts_with("metadata=") => {
                            format!("metadata={}", call.identity()).into()
                        }
                        _ => word.clone(),
                    }),
            );
            words.extend(remappings(&stem)?);
            if tools::is_bare(target) {
                words.push(format!("--cfg={CFG}").into());
            }
            // These flags come last, so they overrule a linker in the user's flags, such as flip-link.
            if call.0.iter().any(|word| word.contains(linker::ALIGN)) {
                words.push(joined("-Clinker=", &tools::this_command()?, ""));
                words.push("-Clinker-flavor=ld.lld".into());
            }
        }
        _ => words.extend_from_slice(command_line),
    }
    vectors::retarget(&mut words);
    let status = Command::new(&words[0]).args(&words[1..]).status();
    Ok(status
        .with_context(|| format!("cannot run {}", words[0].display()))?
        .success())
}

/// The compiler's command line.
struct Call(Vec<String>);

impl Call {
    fn value(&self, flag: &str) -> Option<&str> {
        let pair = self.0.windows(2).find(|pair| pair[0] == flag)?;
        Some(&pair[1])
    }

    /// The path of the output, with no prefix or extension. None if cargo only asks a question.
    fn output_stem(&self) -> Option<PathBuf> {
        let suffix = self
            .0
            .iter()
            .find_map(|word| word.strip_prefix("extra-filename="))?;
        let name = format!("{}{suffix}", self.value("--crate-name")?);
        Some(Path::new(self.value("--out-dir")?).join(name))
    }

    /// Whether the crate is a binary. Cargo builds a package's binaries for each benchmark, in case it
    /// runs them.
    fn is_binary(&self) -> bool {
        let is_example = self
            .value("--out-dir")
            .is_some_and(|folder| folder.ends_with("examples"));
        env::var_os("CARGO_BIN_NAME").is_some() && !is_example
    }

    /// What tells the crate from every other in one build, and stays the same from build to build.
    fn identity(&self) -> String {
        let [name, version, folder] = ["PKG_NAME", "PKG_VERSION", "MANIFEST_DIR"]
            .map(|key| env::var(format!("CARGO_{key}")).unwrap_or_default());
        let origin = if env::var_os("CARGO_PRIMARY_PACKAGE").is_some() {
            // A new version number must move nothing.
            let is_bench = self.0.windows(2).any(|pair| pair == ["--cfg", "test"]);
            format!("own-{is_bench}")
        } else if name.starts_with("barebench") {
            version
        } else {
            let is_local = self.value("--cap-lints").is_none();
            let is_git = Path::new(&folder).iter().any(|part| part == "checkouts");
            format!("{version}-{is_local}-{is_git}")
        };
        format!("{name}-{origin}")
    }
}

/// Writes empty outputs in place of compiling a binary. No benchmark on bare metal can run one, and
/// firmware would not link without its handlers.
fn skip(stem: &Path) -> Result<bool> {
    fs::write(stem, "")?;
    fs::write(stem.with_added_extension("d"), "skipped: \n")?;
    Ok(true)
}

/// Whether no benchmark uses the package that is being compiled.
fn is_unused() -> bool {
    let [unused, name, version] = [unused::VARIABLE, "CARGO_PKG_NAME", "CARGO_PKG_VERSION"]
        .map(|key| env::var(key).unwrap_or_default());
    unused
        .split(' ')
        .any(|package| package == format!("{name}@{version}"))
}

/// Writes empty outputs in place of compiling an unused library. They depend on the list of unused
/// packages, so cargo asks for them again when that changes.
fn skip_library(stem: &Path) -> Result<bool> {
    let library = stem.with_file_name(format!(
        "lib{}",
        stem.file_name().unwrap_or_default().display()
    ));
    for extension in ["rlib", "rmeta"] {
        fs::write(library.with_added_extension(extension), "")?;
    }
    _ = fs::remove_file(Flags::note_for(stem));
    let (variable, value) = (unused::VARIABLE, env::var(unused::VARIABLE)?);
    fs::write(
        stem.with_added_extension("d"),
        format!("skipped: \n# env-dep:{variable}={value}\n"),
    )?;
    Ok(true)
}

/// Makes the file names that panics carry the same everywhere. Debug information keeps the real ones.
fn remappings(stem: &Path) -> Result<Vec<OsString>> {
    let remap = |from: &Path, to: &str| joined("--remap-path-prefix=", from, &format!("={to}"));
    let version = tools::all_of_rustc(&["-vV"])?;
    let commit = version
        .lines()
        .find_map(|line| line.strip_prefix("commit-hash: "));
    let library = Path::new(&tools::rustc(&["--print", "sysroot"])?).join("lib/rustlib/src/rust");
    // Where several prefixes fit, the last wins. Cargo names a workspace's own files from its root.
    let mut words = vec!["--remap-path-scope=macro".into()];
    words.extend(env::var_os("CARGO_HOME").map(|home| remap(home.as_ref(), "cargo")));
    words.extend(
        stem.parent()
            .and_then(Path::parent)
            .map(|build| remap(build, "target")),
    );
    if let (Some(folder), Ok(name)) = (
        env::var_os("CARGO_MANIFEST_DIR"),
        env::var("CARGO_PKG_NAME"),
    ) {
        words.push(remap(folder.as_ref(), &name));
    }
    words.extend(env::var_os("OUT_DIR").map(|out| remap(out.as_ref(), "generated")));
    words.push(remap(
        &library,
        &format!("/rustc/{}", commit.unwrap_or_default()),
    ));
    Ok(words)
}

fn joined(before: &str, path: &Path, after: &str) -> OsString {
    let mut word = OsString::from(before);
    word.push(path);
    word.push(after);
    word
}
