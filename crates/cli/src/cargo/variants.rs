//! Builds that differ in one thing or another.

use super::BuildArgs;
use super::{revision, tools};
use anyhow::{Context, Result, ensure};
use barebench_board::Words;
use std::path::Path;

/// The most builds in one comparison. A wider table could not be read.
const MOST_VARIANTS: usize = 16;

/// Several builds that differ in their opt-level.
#[derive(Clone, Debug, clap::Args)]
pub(crate) struct OptLevels {
    /// Build at each of these, such as s,3 [default: the profile's]
    #[arg(long, value_name = "LEVEL", value_delimiter = ',', value_parser = opt_level)]
    pub(crate) opt_level: Vec<char>,
}

fn opt_level(text: &str) -> Result<char> {
    let level = text.trim().to_ascii_lowercase().parse().ok();
    level
        .filter(|&level| "0123sz".contains(level))
        .context("an opt-level is 0, 1, 2, 3, s or z")
}

impl OptLevels {
    /// `base` at each level, or else as it is.
    pub(crate) fn builds(&self, base: &BuildArgs) -> Vec<BuildArgs> {
        let levels = self.opt_level.iter().enumerate();
        let levels = levels.filter(|&(place, level)| !self.opt_level[..place].contains(level));
        let builds: Vec<_> = levels.map(|(_, &level)| base.at_opt_level(level)).collect();
        if builds.is_empty() {
            vec![base.clone()]
        } else {
            builds
        }
    }
}

/// What `compare` varies. Each option multiplies the builds.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "What to compare")]
pub(crate) struct VariantArgs {
    /// A git revision, such as main. Alone, it is compared with the working tree
    #[arg(long, value_name = "REV")]
    rev: Vec<String>,
    #[command(flatten)]
    levels: OptLevels,
    /// Features to turn on together in one build. May be repeated
    #[arg(long, value_name = "FEATURES")]
    feature_set: Vec<String>,
    /// Target features for one build, such as +aes,+sha2. May be repeated
    #[arg(long, value_name = "FEATURES", allow_hyphen_values = true)]
    target_feature: Vec<String>,
    /// Compiler flags for one build. May be repeated
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    rustflags: Vec<Words>,
    /// Toolchains of rustup's, such as stable,beta
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    toolchain: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Variant {
    pub(crate) name: String,
    pub(crate) build: BuildArgs,
    /// What to build in place of the working tree.
    pub(crate) commit: Option<String>,
}

impl Variant {
    fn named(mut self, part: &str) -> Self {
        self.name += if self.name.is_empty() { "" } else { ", " };
        self.name += part;
        self
    }
}

/// Combines each variant with each value. A lone value is compared with the unchanged variant, which is
/// named `plain`.
fn vary<T>(
    all: Vec<Variant>,
    values: &[T],
    plain: &str,
    change: impl Fn(&mut Variant, &T) -> String,
) -> Vec<Variant> {
    if values.is_empty() {
        return all;
    }
    let mut varied = Vec::new();
    for variant in all {
        varied.extend((values.len() == 1).then(|| variant.clone().named(plain)));
        for value in values {
            let mut changed = variant.clone();
            let part = change(&mut changed, value);
            varied.push(changed.named(if part.trim().is_empty() {
                plain
            } else {
                part.trim()
            }));
        }
    }
    varied
}

impl VariantArgs {
    /// Each build, for the package in `folder`. There are at least two.
    pub(crate) fn of(&self, base: &BuildArgs, folder: &Path) -> Result<Vec<Variant>> {
        let counts = [
            self.rev.len(),
            self.levels.opt_level.len(),
            self.feature_set.len(),
            self.target_feature.len(),
            self.rustflags.len(),
            self.toolchain.len(),
        ];
        let count = counts
            .iter()
            .filter(|&&count| count > 0)
            .fold(1, |all: usize, &count| all.saturating_mul(count.max(2)));
        ensure!(
            count > 1,
            "say what to compare, as in --opt-level s,3 or --rev main"
        );
        ensure!(
            count <= MOST_VARIANTS,
            "that makes {count} builds: compare at most {MOST_VARIANTS}"
        );
        self.toolchain
            .iter()
            .try_for_each(|toolchain| tools::cargo_of(toolchain.trim()).map(drop))?;

        let variant = |name: &str, commit| Variant {
            name: name.to_owned(),
            build: base.clone(),
            commit,
        };
        let revisions = self.rev.iter().map(|rev| {
            Ok(variant(
                rev.trim(),
                Some(revision::commit(folder, rev.trim())?),
            ))
        });
        let mut all = revisions.collect::<Result<Vec<_>>>()?;
        match all.len() {
            0 => all.push(variant("", None)),
            1 => all.push(variant("working tree", None)),
            _ => {}
        }
        let all = vary(
            all,
            &self.toolchain,
            "own toolchain",
            |variant, toolchain| {
                variant.build.tweaks.toolchain = Some(toolchain.trim().to_owned());
                toolchain.clone()
            },
        );
        let all = vary(
            all,
            &self.feature_set,
            "no more features",
            |variant, features| {
                variant.build = variant.build.with_features(features);
                features.clone()
            },
        );
        let all =
            vary(
                all,
                &self.target_feature,
                "plain target",
                |variant, features| {
                    let features = features.replace(' ', "");
                    variant.build.tweaks.rustflags.extend(
                        (!features.is_empty()).then(|| format!("-Ctarget-feature={features}")),
                    );
                    features
                },
            );
        let all = vary(
            all,
            &self.rustflags,
            "no more flags",
            |variant, Words(flags)| {
                variant.build.tweaks.rustflags.extend_from_slice(flags);
                flags.join(" ")
            },
        );
        let all = vary(
            all,
            &self.levels.opt_level,
            "own opt-level",
            |variant, &level| {
                variant.build = variant.build.at_opt_level(level);
                format!("opt-level {level}")
            },
        );
        for (place, variant) in all.iter().enumerate() {
            ensure!(
                all[..place]
                    .iter()
                    .all(|earlier| earlier.name != variant.name),
                "{} is named twice",
                variant.name
            );
        }
        Ok(all)
    }
}
