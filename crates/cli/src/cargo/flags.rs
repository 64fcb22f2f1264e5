//! All that shapes an image's code beside its source, for a baseline to record.

use super::project::Project;
use anyhow::Result;
use barebench_board::Build;
use barebench_report::results::Setup;
use cargo_metadata::Artifact;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

pub(crate) const SEVERAL_UNITS: &str = "the benchmarks are built in several codegen units, so a change \
    to one can move the counts of another: set `codegen-units = 1` under [profile.bench]";
const ONE_UNIT: &str = "codegen-units=1";
/// The settings that say where things go or how they are named, and change no instruction.
const IDLE: [&str; 14] = [
    "debuginfo",
    "embed-bitcode",
    "extra-filename",
    "force-unwind-tables",
    "link-arg",
    "link-args",
    "linker",
    "linker-flavor",
    "linker-plugin-lto",
    "metadata",
    "prefer-dynamic",
    "save-temps",
    "split-debuginfo",
    "strip",
];

/// The compiler flags of a build, such as `opt-level=3`, `feature=fast` and, where one crate differs,
/// `sha2:opt-level=z`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Flags(BTreeSet<String>);

impl fmt::Display for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            &self
                .0
                .iter()
                .map(String::as_str)
                .collect::<Vec<_>>()
                .join(" "),
        )
    }
}

impl Flags {
    /// Picks the flags that shape code out of the compiler's arguments.
    pub(super) fn among(arguments: &[impl AsRef<str>]) -> Self {
        let mut flags = BTreeSet::new();
        let mut words = arguments.iter().map(AsRef::as_ref);
        while let Some(word) = words.next() {
            let flag = match word {
                "-C" | "--codegen" | "-Z" => words.next().map(str::to_owned),
                "--cfg" => words.next().map(|cfg| format!("cfg={cfg}")),
                "-O" => Some("opt-level=3".to_owned()),
                _ if word.starts_with("--cfg=") => Some(word[2..].to_owned()),
                _ => ["-C", "-Z", "--codegen="]
                    .iter()
                    .find_map(|prefix| word.strip_prefix(prefix))
                    .map(str::to_owned),
            };
            let Some(flag) = flag else { continue };
            match flag
                .split('=')
                .next()
                .unwrap_or_default()
                .replace('_', "-")
                .as_str()
            {
                name if IDLE.contains(&name) => {}
                // The value of `incremental` is a folder, which must not be recorded.
                "incremental" => _ = flags.insert("incremental".to_owned()),
                name => {
                    // The compiler uses only the last `opt-level` and the last `codegen-units`.
                    if ["opt-level", "codegen-units"].contains(&name) {
                        flags.retain(|earlier: &String| !earlier.starts_with(name));
                    }
                    flags.insert(
                        flag.replace("cfg=feature=", "feature=")
                            .replace(['"', ' '], ""),
                    );
                }
            }
        }
        Self(flags)
    }

    /// The file beside a crate's output in which its flags are noted.
    pub(super) fn note_for(stem: &Path) -> PathBuf {
        stem.with_added_extension("flags")
    }

    fn noted(artifact: &Artifact) -> Option<BTreeSet<String>> {
        let output = artifact.filenames.first()?;
        let stem = match artifact.executable {
            Some(_) => output.file_name()?,
            None => output.file_stem()?.strip_prefix("lib")?,
        };
        let text = fs::read_to_string(Self::note_for(output.with_file_name(stem).as_ref())).ok()?;
        Some(text.split_whitespace().map(str::to_owned).collect())
    }

    /// The flags of a bench target, and the flags in which each crate that it was built with differs
    /// from it.
    pub(super) fn of_build(bench: &Artifact, crates: &[Artifact]) -> Self {
        let mut own = Self::noted(bench).unwrap_or_default();
        own.remove("cfg=test");
        let settings = |flags: &BTreeSet<String>| {
            let mut flags = flags.clone();
            // A build script's `cfg` and a dependency's features follow from the source.
            flags.retain(|flag| {
                !["cfg=", "feature=", "lto"]
                    .iter()
                    .any(|start| flag.starts_with(start))
            });
            flags
        };
        let common = settings(&own);
        let mut all = own;
        for artifact in crates {
            let theirs = Self::noted(artifact).map(|flags| settings(&flags));
            let Some(theirs) = theirs else { continue };
            let name = &artifact.target.name;
            all.extend(
                theirs
                    .difference(&common)
                    .map(|flag| format!("{name}:{flag}")),
            );
            all.extend(
                common
                    .difference(&theirs)
                    .map(|flag| format!("{name}:!{flag}")),
            );
        }
        Self(all)
    }

    /// Reads the flags from cargo's settings, since plain `cargo bench` does not tell them to a runner.
    pub(crate) fn of_cargo_bench(project: &Project, build: &Build) -> Result<Self> {
        let config = cargo_config2::Config::load_with_cwd(project.dir())?;
        let rustflags = config.rustflags(build.target.as_str())?.unwrap_or_default();
        // Each file outranks those before it.
        let mut files: Vec<_> = cargo_config2::Walk::new(project.dir()).collect();
        files.push(project.workspace_root.join("Cargo.toml"));
        let profiles_in = |file: &PathBuf| {
            Ok(fs::read_to_string(file)?
                .parse::<toml::Table>()?
                .remove("profile"))
        };
        let profiles: Vec<_> = files.iter().rev().map(profiles_in).collect::<Result<_>>()?;
        let mut words = Vec::new();
        for profile in ["release", "bench"] {
            let settings = profiles
                .iter()
                .flatten()
                .filter_map(|all| all.get(profile)?.as_table());
            for (key, value) in settings.flatten().filter(|(key, _)| *key != "debug") {
                words.push(format!("-C{key}={value}"));
            }
            let prefix = format!("CARGO_PROFILE_{}_", profile.to_uppercase());
            for (key, value) in std::env::vars_os() {
                let key = key.to_str().and_then(|key| key.strip_prefix(&prefix));
                let key = key.map(|key| key.to_lowercase().replace('_', "-"));
                words.extend(key.map(|key| format!("-C{key}={}", value.display())));
            }
        }
        let mut flags = Self::among(&[words, rustflags.flags].concat());
        // Only `run` gives data a stable alignment.
        flags.0.insert("plain-cargo-bench".to_owned());
        Ok(flags)
    }
}

pub(crate) fn has_several_units(setup: &Setup) -> bool {
    setup
        .flags
        .as_ref()
        .is_some_and(|flags| flags.split(' ').all(|flag| flag != ONE_UNIT))
}

#[cfg(test)]
mod tests {
    use super::Flags;

    #[test]
    fn every_spelling_counts_and_no_path_does() {
        let given = "-C opt-level=3 -Ctarget-feature=+aes --codegen=lto --cfg feature=\"fast\" \
                     -C metadata=9f -C link-arg=-T/home/a.x -Cincremental=/home/a -L /home -Copt-level=s";
        assert_eq!(
            Flags::among(&given.split(' ').collect::<Vec<_>>()).to_string(),
            "feature=fast incremental lto opt-level=s target-feature=+aes"
        );
    }
}
