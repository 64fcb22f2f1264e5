//! Tells a crate that supports an older compiler than barebench does how to go on supporting it.

use cargo_metadata::Package;
use cargo_metadata::semver::Version;

const OWN: &str = env!("CARGO_PKG_RUST_VERSION");

/// Warns if the package's `rust-version` is older than barebench's. Cargo reads every dev-dependency for
/// every test, so no `cfg` can hide barebench from the older compiler.
pub(super) fn warn(package: &Package) {
    let own = Version::parse(&format!("{OWN}.0")).ok();
    let Some(theirs) =
        (package.rust_version.as_ref()).filter(|&version| Some(version) < own.as_ref())
    else {
        return;
    };
    let name = &package.name;
    eprintln!(
        "
warning: {name} has rust-version {theirs}, and barebench needs Rust {OWN}. So do this crate's own tests
and checks now, though its users are not affected. To keep them passing on {theirs}, undo these changes and
give the benchmarks a package of their own. Save this beside Cargo.toml, as bench/Cargo.toml:

    [package]
    name = \"{name}-bench\"
    edition = \"2024\"
    [dependencies]
    {name} = {{ path = \"..\", default-features = false }}
    [workspace]

Save `#![no_std]` as bench/src/lib.rs, and run `cargo barebench init` in bench/."
    );
}
