//! A package's dependencies, as cargo resolves them for one target.

use super::project::{self, Project};
use anyhow::Result;
use cargo_metadata::{DependencyKind, Metadata, MetadataCommand, NodeDep, PackageId, Resolve};
use std::collections::BTreeSet;

/// Asks cargo for every package of a build for `target`. `flags` are cargo's, such as those for features.
pub(super) fn resolve(project: &Project, target: &str, flags: &[String]) -> Result<Metadata> {
    let mut command = MetadataCommand::new();
    command
        .manifest_path(&project.package.manifest_path)
        .current_dir(project.dir());
    command.other_options([flags, &[format!("--filter-platform={target}")]].concat());
    project::read_metadata(&command)
}

/// Whether a dependency is linked into its dependant, and does not serve only its tests or its build script.
pub(super) fn is_linked(dependency: &NodeDep) -> bool {
    dependency
        .dep_kinds
        .iter()
        .any(|info| info.kind == DependencyKind::Normal)
}

/// The packages in `open`, and every package that they link.
pub(super) fn linked_by<'m>(
    resolve: &'m Resolve,
    mut open: Vec<&'m PackageId>,
) -> BTreeSet<&'m PackageId> {
    let mut found = BTreeSet::new();
    while let Some(package) = open.pop() {
        if found.insert(package) {
            let linked = resolve[package]
                .deps
                .iter()
                .filter(|dependency| is_linked(dependency));
            open.extend(linked.map(|dependency| &dependency.pkg));
        }
    }
    found
}
