//! Turns the tables under `events/` into statics, for the `catalog-*` features that are on.

mod descriptions;
mod emit;
mod table;

use descriptions::Descriptions;
use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};
use table::{Result, Table};

fn main() -> Result<()> {
    let mut catalogs = Vec::new();
    println!("cargo::rerun-if-changed=build");
    for folder in ["arm", "s390x", "x86"] {
        let path = Path::new("events").join(folder);
        let feature = format!("CARGO_FEATURE_CATALOG_{}", folder.to_uppercase());
        if env::var_os(feature).is_some() && path.exists() {
            println!("cargo::rerun-if-changed=events");
            catalogs.extend(folder_catalogs(&path)?);
        }
    }

    let mut code = String::new();
    let mut all = String::new();
    for (place, catalog) in catalogs.iter().enumerate() {
        code += &format!("static CATALOG_{place}: super::Catalog = {catalog};\n");
        all += &format!("&CATALOG_{place}, ");
    }
    code += &format!("pub(super) static ALL: &[&super::Catalog] = &[{all}];\n");
    Ok(fs::write(
        Path::new(&env::var("OUT_DIR")?).join("catalogs.rs"),
        code,
    )?)
}

fn folder_catalogs(folder: &Path) -> Result<Vec<String>> {
    let mut tables = BTreeMap::new();
    let mut descriptions = String::new();
    for file in fs::read_dir(folder)? {
        let path = file?.path();
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        if let Some(name) = file_name.strip_suffix(".events") {
            let table = Table::parse(&fs::read_to_string(&path)?)
                .map_err(|error| format!("{}: {error}", path.display()))?;
            tables.insert(name.to_owned(), table);
        } else if file_name == "descriptions.txt" {
            descriptions = fs::read_to_string(&path)?;
        }
    }
    let descriptions = Descriptions::parse(&descriptions)?;

    let catalog = |name: &str, table: &Table| -> Result<String> {
        let mut events = Vec::new();
        let includes = table.headers.get("include").map_or("", String::as_str);
        for part in includes.split_whitespace() {
            let included = tables.get(part).ok_or(format!("no table {part}"))?;
            events.extend_from_slice(&included.events);
        }
        events.extend_from_slice(&table.events);
        for event in &mut events {
            descriptions.apply(name, event);
        }
        emit::catalog(name, table, &events)
    };
    tables
        .iter()
        .filter(|(_, table)| table.headers.contains_key("family"))
        .map(|(name, table)| {
            catalog(name, table).map_err(|error| format!("{name}: {error}").into())
        })
        .collect()
}
