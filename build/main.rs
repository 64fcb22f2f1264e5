//! Turns the tables under `events/` into statics, for the `catalog-*` features that are on.

mod descriptions;
mod emit;
mod table;

use descriptions::Descriptions;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};
use table::{Result, Row, Table};

/// The core that has just the events that Arm defines for ARMv7.
const ARMV7_EVENTS: &str = "arm_ac15";

/// Each folder under `events/`, and the end of its feature's name.
const FOLDERS: [(&str, &str); 5] = [
    ("arm", "ARM"),
    ("cortex-m", "ARM"),
    ("riscv", "RISCV"),
    ("s390x", "S390X"),
    ("x86", "X86"),
];

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=build");
    println!("cargo::rerun-if-changed=events");
    let out = PathBuf::from(env::var("OUT_DIR")?);

    // Stable Rust has no `cfg` for the profile of an Arm core.
    println!("cargo::rustc-check-cfg=cfg(cortex_m)");
    let target = env::var("TARGET")?;
    let m_profile = ["thumbv6m", "thumbv7m", "thumbv7em", "thumbv8m"];
    if m_profile.iter().any(|start| target.starts_with(start)) {
        println!("cargo::rustc-cfg=cortex_m");
    }

    let mut catalogs = Vec::new();
    for (folder, feature) in FOLDERS {
        if env::var_os(format!("CARGO_FEATURE_CATALOG_{feature}")).is_some() {
            catalogs.extend(Folder::read(&Path::new("events").join(folder))?.catalogs()?);
        }
    }
    fs::write(out.join("catalogs.rs"), emit::statics(&catalogs))?;

    let events = Folder::read(Path::new("events/arm"))?.events(ARMV7_EVENTS)?;
    Ok(fs::write(
        out.join("arm_events.rs"),
        emit::arm_constants(&events),
    )?)
}

struct Folder {
    tables: BTreeMap<String, Table>,
    descriptions: Descriptions,
}

impl Folder {
    fn read(folder: &Path) -> Result<Self> {
        let mut tables = BTreeMap::new();
        let mut descriptions = Descriptions::default();
        for file in fs::read_dir(folder)? {
            let path = file?.path();
            let located = |error| format!("{}: {error}", path.display());
            let file_name = path.file_name().unwrap_or_default().to_string_lossy();
            if let Some(name) = file_name.strip_suffix(".events") {
                let table = Table::parse(&fs::read_to_string(&path)?).map_err(located)?;
                tables.insert(name.to_owned(), table);
            } else if file_name == "descriptions.txt" {
                descriptions = Descriptions::parse(&fs::read_to_string(&path)?).map_err(located)?;
            }
        }
        Ok(Self {
            tables,
            descriptions,
        })
    }

    fn catalogs(&self) -> Result<Vec<String>> {
        let listed = self
            .tables
            .iter()
            .filter(|(_, table)| table.headers.contains_key("family"));
        listed
            .map(|(name, table)| {
                let catalog = emit::catalog(name, table, &self.events(name)?);
                catalog.map_err(|error| format!("{name}: {error}").into())
            })
            .collect()
    }

    /// A table's events, after those that it includes, with their descriptions.
    fn events(&self, name: &str) -> Result<Vec<Row>> {
        let table = |name| self.tables.get(name).ok_or(format!("no table {name}"));
        let includes = table(name)?
            .headers
            .get("include")
            .map_or("", String::as_str);
        let mut events = Vec::new();
        for part in includes.split_whitespace().chain([name]) {
            events.extend_from_slice(&table(part)?.events);
        }
        for event in &mut events {
            self.descriptions.apply(name, event);
        }
        Ok(events)
    }
}
