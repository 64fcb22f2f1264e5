//! What to do about a failed build. A hint follows from the compiler's error, or there is none.

use super::graph::{self, is_linked, linked_by};
use super::outcome::Outcome;
use super::project::{self, FEATURES_KEY, Project};
use super::wrapper::CFG;
use cargo_metadata::PackageId;

/// The platforms on which a dev-dependency that needs `std` is built.
pub(super) const HOSTED: &str = r#"cfg(not(target_os = "none"))"#;
/// What the compiler says when `alloc` is linked, and nothing gives it memory.
pub(super) const NO_ALLOCATOR: &str = "no global memory allocator";
const NO_STD: &str = "can't find crate for `std`";

pub(super) fn after(build: &Outcome, project: &Project, target: &str) -> Option<String> {
    let says = |text| build.error_with(text).is_some();
    if says(NO_ALLOCATOR) {
        return Some(
            "for a heap, give barebench-boards `features = [\"heap\"]` in Cargo.toml".to_owned(),
        );
    }
    if says("conflicts with global allocator") || says("cannot define multiple global allocators") {
        return Some(
            "there is an allocator already: take the feature `heap` off barebench-boards"
                .to_owned(),
        );
    }
    if says("duplicate lang item") && says("panic_impl") && !says("in crate `std`")
        || says("duplicate symbol: _defmt_")
    {
        return Some(format!(
            "the board brings the panic handler and the defmt logger: put `#[cfg(not({CFG}))]` on the \
             item or the `use` that brings another"
        ));
    }
    if says("found invalid metadata files") && project::library(&project.package).is_none() {
        return Some("a dependency that no benchmark names is not compiled: add `use NAME as _;` to the benchmark".to_owned());
    }
    let error = build.errors.first()?;
    let is_own = error.package_id == project.package.id;
    if !is_own && let Some(hint) = of_dev_dependency(&error.package_id, project, target) {
        return Some(hint);
    }
    let error = build.error_with(NO_STD)?;
    Some(if error.target.is_bench() {
        "a benchmark file starts with `#![no_std]` and `#![no_main]`, and cannot use `std`"
            .to_owned()
    } else {
        format!(
            "{} needs `std` with these features. Choose others with --no-default-features and \
             --features, or list them as `{FEATURES_KEY}` under [package.metadata.barebench]. If a \
             host's crate turns `std` on, set `resolver = \"2\"`",
            error.target.name
        )
    })
}

/// The hint for a crate that only dev-dependencies need.
fn of_dev_dependency(failed: &PackageId, project: &Project, target: &str) -> Option<String> {
    let all = graph::resolve(project, target, &[]).ok()?;
    let resolve = all.resolve.as_ref()?;
    let direct = &resolve
        .nodes
        .iter()
        .find(|node| node.id == project.package.id)?
        .deps;
    let needing: Vec<_> = direct
        .iter()
        .filter(|dependency| linked_by(resolve, vec![&dependency.pkg]).contains(failed))
        .collect();
    let names: Vec<_> = needing
        .iter()
        .map(|dependency| all[&dependency.pkg].name.as_str())
        .collect();
    let is_the_users = !names.iter().any(|name| name.starts_with("barebench"));
    (!names.is_empty() && is_the_users && !needing.iter().any(|dependency| is_linked(dependency))).then(|| {
        format!(
            "{} does not build for {target}, and cargo builds every dev-dependency for a benchmark. \
             If no benchmark uses {}, move it under [target.'{HOSTED}'.dev-dependencies]",
            all[failed].name,
            names.join(" or ")
        )
    })
}
