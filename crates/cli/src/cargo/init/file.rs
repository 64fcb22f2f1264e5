//! A TOML file of the user's, edited with its comments and line ends kept.

use anyhow::{Context, Result};
use cargo_metadata::Edition;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, TableLike};

pub(super) struct File {
    pub(super) path: PathBuf,
    pub(super) document: DocumentMut,
    /// What was changed, for the user to read.
    pub(super) changes: Vec<String>,
    crlf: bool,
}

impl File {
    /// Reads and parses a file. One that does not exist starts as an empty document.
    pub(super) fn open(path: &Path) -> Result<Self> {
        let text = match fs::read_to_string(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
            text => text,
        };
        let cannot = || format!("cannot read {}", path.display());
        let text = text.with_context(cannot)?;
        Ok(Self {
            path: path.to_owned(),
            document: text.parse().with_context(cannot)?,
            changes: Vec::new(),
            crlf: text.contains("\r\n"),
        })
    }

    pub(super) fn get(&self, keys: &[&str]) -> Option<&Item> {
        keys.iter().try_fold(self.document.as_item(), |item, key| {
            item.get(spelling(item.as_table_like()?, key))
        })
    }

    /// The table under these keys, made if it is missing.
    pub(super) fn table(&mut self, keys: &[&str]) -> Result<&mut dyn TableLike> {
        let mut table: &mut dyn TableLike = self.document.as_table_mut();
        for key in keys {
            let mut fresh = Table::new();
            fresh.set_implicit(true);
            let key = spelling(table, key);
            let item = table.entry(key).or_insert(Item::Table(fresh));
            let wrong = || format!("`{key}` in {} is not a table", self.path.display());
            table = item.as_table_like_mut().with_context(wrong)?;
        }
        Ok(table)
    }

    /// Sets a value that the user has not set, and notes why.
    pub(super) fn default(
        &mut self,
        table: &[&str],
        key: &str,
        value: impl Into<toml_edit::Value>,
        why: &str,
    ) -> Result<()> {
        if self.get(table).and_then(|table| table.get(key)).is_none() {
            self.set(table, key, value, why)?;
        }
        Ok(())
    }

    /// Sets a value, and keeps the comments around the one that it replaces.
    pub(super) fn set(
        &mut self,
        table: &[&str],
        key: &str,
        value: impl Into<toml_edit::Value>,
        why: &str,
    ) -> Result<()> {
        let mut value = value.into();
        (self.changes).push(format!("set {}.{key} = {value}{why}", table.join(".")));
        let item = self.table(table)?.entry(key).or_insert(Item::None);
        if let Some(old) = item.as_value() {
            value.decor_mut().clone_from(old.decor());
        }
        *item = Item::Value(value);
        Ok(())
    }

    /// The `[[kind]]` table with this name, made if it is missing.
    pub(super) fn target_table(
        &mut self,
        kind: &str,
        name: &str,
        edition: Edition,
    ) -> Result<&mut Table> {
        if edition == Edition::E2015 && self.get(&[kind]).is_none() {
            let key = format!("auto{kind}{}", if kind == "bin" { "s" } else { "es" });
            let why = ", or cargo would stop finding the others";
            self.default(&["package"], &key, true, why)?;
        }
        let item = self
            .document
            .entry(kind)
            .or_insert(ArrayOfTables::new().into());
        // Cargo also takes `bench = [{ .. }]` and `bench = []`: turn those into `[[bench]]` tables.
        *item = match std::mem::take(item).into_array_of_tables() {
            Ok(tables) => tables.into(),
            Err(other) if other.as_array().is_some_and(|array| array.is_empty()) => {
                ArrayOfTables::new().into()
            }
            Err(other) => other,
        };
        let tables = item.as_array_of_tables_mut();
        let tables = tables.with_context(|| format!("write `{kind}` as [[{kind}]]"))?;
        let named = |table: &Table| table.get("name").and_then(Item::as_str) == Some(name);
        if !tables.iter().any(named) {
            tables.push(Table::from_iter([("name", name)]));
        }
        tables
            .iter_mut()
            .find(|table| named(table))
            .context("the table was just added")
    }

    /// Replaces the file in one step, if anything changed, and says what did.
    pub(super) fn save(&self) -> Result<()> {
        if self.changes.is_empty() {
            return Ok(());
        }
        let mut text = self.document.to_string();
        if self.crlf {
            text = text.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        write(&self.path, &text)?;
        eprintln!("{}:", self.path.display());
        for change in &self.changes {
            eprintln!("  {change}");
        }
        Ok(())
    }
}

/// The name under which `table` holds `key`. Cargo still reads some tables by older names, and ignores
/// those once the newer ones are there.
fn spelling<'k>(table: &dyn TableLike, key: &'k str) -> &'k str {
    let older = match key {
        "dev-dependencies" => "dev_dependencies",
        "package" => "project",
        _ => key,
    };
    if table.contains_key(older) && !table.contains_key(key) {
        older
    } else {
        key
    }
}

/// Writes a file so that a failure leaves the old one whole.
pub(super) fn write(path: &Path, text: &str) -> Result<()> {
    let write = || {
        let Ok(real) = dunce::canonicalize(path) else {
            fs::create_dir_all(path.with_file_name(""))?;
            return fs::write(path, text);
        };
        let mut fresh = tempfile::NamedTempFile::new_in(real.with_file_name(""))?;
        fresh.write_all(text.as_bytes())?;
        fresh
            .as_file()
            .set_permissions(fs::metadata(&real)?.permissions())?;
        fresh.persist(real)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
