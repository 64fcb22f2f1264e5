//! Leaves a firmware library's panic handler and logger out of benchmarks. The board has its own,
//! and a program can have only one of each.

use super::file::{self, File};
use super::probe::Probe;
use crate::cargo::graph;
use crate::cargo::modules::{self, SourceFile};
use crate::cargo::project::{self, Project};
use crate::cargo::wrapper::CFG;
use anyhow::Result;
use proc_macro2::{LineColumn, Span, TokenTree};
use std::fs;
use std::path::PathBuf;
use syn::spanned::Spanned;
use syn::{Attribute, ItemMod, ItemUse, Meta, UseTree};
use toml_edit::{Array, InlineTable, Item, value};

/// The attributes that define a panic handler or a logger.
const ATTRIBUTES: [&str; 3] = ["panic_handler", "defmt::global_logger", "global_logger"];

/// The library's root file, with a `cfg` on each item that brings a panic handler or a logger.
pub(super) struct Guarded {
    path: PathBuf,
    text: String,
    /// The lines of code that were given the `cfg`, for the user to read.
    lines: Vec<String>,
}

impl Guarded {
    /// The offset of a place in the text.
    fn offset(&self, LineColumn { line, column }: LineColumn) -> usize {
        let mut lines = self.text.split_inclusive('\n');
        let start: usize = lines.by_ref().take(line - 1).map(str::len).sum();
        let whole = lines.next().unwrap_or_default();
        let text = whole.trim_start_matches('\u{feff}');
        let before: usize = text.chars().take(column).map(char::len_utf8).sum();
        start + whole.len() - text.len() + before
    }

    /// What goes between new code and the code at an offset: a line's end if that code starts a line.
    fn gap_before(&self, offset: usize) -> String {
        let line = self.text[..offset].rsplit('\n').next().unwrap_or_default();
        let before = line.trim_start_matches('\u{feff}');
        match (before.trim(), self.text.contains("\r\n")) {
            ("", true) => format!("\r\n{before}"),
            ("", false) => format!("\n{before}"),
            _ => " ".to_owned(),
        }
    }

    /// Puts the `cfg` before some code.
    fn insert_cfg(&mut self, code: Span) {
        let start = self.offset(code.start());
        let gap = self.gap_before(start);
        self.text
            .insert_str(start, &format!("#[cfg(not({CFG}))]{gap}"));
        let code = code.source_text().unwrap_or_default();
        self.lines
            .push(code.lines().last().unwrap_or_default().trim().to_owned());
    }

    /// Leaves out what an item links of the `providers`, and nothing else.
    fn leave_out_link(&mut self, item: &syn::Item, providers: &[String]) {
        if let syn::Item::Use(item) = item {
            let (left_out, kept): (Vec<_>, Vec<_>) = members(item)
                .into_iter()
                .partition(|tree| linked_crate(tree).is_some_and(|name| providers.contains(&name)));
            if !kept.is_empty() {
                return self.split_group(item, &kept, &left_out);
            }
        }
        self.insert_cfg(item.span());
    }

    /// Splits `use {a as _, b as _};` into the names that benchmarks keep, and those that get the `cfg`.
    fn split_group(&mut self, item: &ItemUse, kept: &[&UseTree], left_out: &[&UseTree]) {
        let [start, group_start, end] = [
            item.span().start(),
            item.tree.span().start(),
            item.span().end(),
        ]
        .map(|place| self.offset(place));
        let group = |trees: &[&UseTree]| {
            let names: Vec<_> = trees
                .iter()
                .filter_map(|tree| tree.span().source_text())
                .collect();
            match &names[..] {
                [only] => format!("{only};"),
                _ => format!("{{{}}};", names.join(", ")),
            }
        };
        let (lead, gap) = (&self.text[start..group_start], self.gap_before(start));
        let (kept, left_out) = (group(kept), group(left_out));
        let both = format!("{lead}{kept}{gap}#[cfg(not({CFG}))]{gap}{lead}{left_out}");
        self.text.replace_range(start..end, &both);
        self.lines.push(format!("use {left_out}"));
    }

    pub(super) fn save(&self) -> Result<()> {
        file::write(&self.path, &self.text)?;
        eprintln!("{}:", self.path.display());
        for line in &self.lines {
            eprintln!("  put #[cfg(not({CFG}))] on `{line}`, since the board brings its own");
        }
        Ok(())
    }
}

/// Whether the words between an attribute's brackets define a panic handler or a logger, perhaps through
/// `cfg_attr`.
fn defines_one(attribute: &str) -> bool {
    let words: String = attribute.split_whitespace().collect();
    match words.strip_prefix("cfg_attr(") {
        Some(list) => list
            .split([',', ')'])
            .skip(1)
            .any(|word| ATTRIBUTES.contains(&word)),
        None => ATTRIBUTES.contains(&words.as_str()),
    }
}

/// The names that a `use` brings in: the members of its group, or else its one tree.
fn members(item: &ItemUse) -> Vec<&UseTree> {
    match &item.tree {
        UseTree::Group(group) => group.items.iter().collect(),
        tree => vec![tree],
    }
}

/// The crate that a member of a `use` links only for its side effects, as in `panic_probe as _`.
fn linked_crate(tree: &UseTree) -> Option<String> {
    match tree {
        UseTree::Rename(tree) if tree.rename == "_" => Some(tree.ident.to_string()),
        _ => None,
    }
}

/// The crates that an item links only for their side effects.
fn linked_crates(item: &syn::Item) -> Vec<String> {
    let mut names: Vec<_> = match item {
        syn::Item::Use(item) => members(item).into_iter().filter_map(linked_crate).collect(),
        syn::Item::ExternCrate(item)
            if item.rename.as_ref().is_none_or(|(_, rename)| rename == "_") =>
        {
            vec![item.ident.to_string()]
        }
        _ => Vec::new(),
    };
    names.retain(|name| !["alloc", "core", "std", "self", "test"].contains(&name.as_str()));
    names
}

/// The attributes of an item that may define or link a panic handler or a logger.
fn attributes(item: &syn::Item) -> &[Attribute] {
    match item {
        syn::Item::ExternCrate(item) => &item.attrs,
        syn::Item::Fn(item) => &item.attrs,
        syn::Item::Struct(item) => &item.attrs,
        syn::Item::Use(item) => &item.attrs,
        _ => &[],
    }
}

/// The items of a file, with those of an inline module in the module's place.
fn flattened(items: &[syn::Item]) -> Vec<&syn::Item> {
    let mut all = Vec::new();
    for item in items {
        match item {
            syn::Item::Mod(ItemMod {
                content: Some((_, inner)),
                ..
            }) => all.extend(flattened(inner)),
            _ => all.push(item),
        }
    }
    all
}

/// The library's names for its dependencies that define a panic handler or a logger.
fn providers(project: &Project, target: &str) -> Result<Vec<String>> {
    let all = graph::resolve(project, target, &[])?;
    let direct = all
        .resolve
        .iter()
        .flat_map(|resolve| &resolve[&project.package.id].deps);
    let provides = |package| {
        let source = project::library(package)
            .and_then(|library| fs::read_to_string(&library.src_path).ok());
        // Tokens show an attribute inside a macro too.
        modules::tokens(&source.unwrap_or_default()).windows(2).any(|pair| {
            matches!(pair, [TokenTree::Punct(hash), TokenTree::Group(words)] if hash.as_char() == '#' && defines_one(&words.stream().to_string()))
        })
    };
    Ok(direct
        .filter(|dependency| provides(&all[&dependency.pkg]))
        .map(|dependency| dependency.name.clone())
        .collect())
}

/// Works out the edit that leaves the library's panic handler and logger out of benchmarks. None if there
/// is nothing to leave out.
pub(super) fn guard(project: &Project, probe: &Probe<'_>) -> Result<Option<Guarded>> {
    let Some(library) = project::library(&project.package) else {
        return Ok(None);
    };
    let path = PathBuf::from(&library.src_path);
    // Syntax of the 2015 edition that later ones dropped cannot be parsed. If a handler is then in the way,
    // `run` says what to do.
    let Ok(source) = SourceFile::read(&path) else {
        return Ok(None);
    };
    let items = flattened(&source.items);
    let providers = if items.iter().any(|item| !linked_crates(item).is_empty()) {
        providers(project, probe.ablest)?
    } else {
        Vec::new()
    };
    let mut guarded = Guarded {
        path,
        text: source.text.clone(),
        lines: Vec::new(),
    };
    // From the end, so that no insertion moves an item that is still to come.
    for item in items.into_iter().rev() {
        let names_cfg = |attribute: &Attribute| matches!(&attribute.meta, Meta::List(list) if list.path.is_ident("cfg") && list.tokens.to_string().contains(CFG));
        if attributes(item).iter().any(names_cfg) {
            continue;
        }
        let words = |attribute: &Attribute| attribute.meta.span().source_text().unwrap_or_default();
        if let Some(attribute) = attributes(item)
            .iter()
            .find(|attribute| defines_one(&words(attribute)))
        {
            guarded.insert_cfg(attribute.span());
        } else if linked_crates(item)
            .iter()
            .any(|name| providers.contains(name))
        {
            guarded.leave_out_link(item, &providers);
        }
    }
    guarded.lines.reverse();
    Ok(Some(guarded).filter(|guarded| !guarded.lines.is_empty()))
}

/// Declares the `cfg` to the `unexpected_cfgs` lint: in the package's manifest, `manifests[0]`, or in
/// `manifests[root]` if the package takes its lints from the workspace.
pub(super) fn declare_cfg(manifests: &mut [File], root: usize) -> Result<()> {
    let (manifest, keys): (_, &[&str]) = match manifests[0].get(&["lints", "workspace"]) {
        Some(_) => (&mut manifests[root], &["workspace", "lints", "rust"]),
        None => (&mut manifests[0], &["lints", "rust"]),
    };
    let lint = manifest
        .table(keys)?
        .entry("unexpected_cfgs")
        .or_insert(value("warn"));
    if let Some(level) = lint.as_str() {
        *lint = value(InlineTable::from_iter([("level", level)]));
    }
    let known = lint["check-cfg"].or_insert(value(Array::new()));
    let cfg = format!("cfg({CFG})");
    if let Some(known) =
        Item::as_array_mut(known).filter(|all| all.iter().all(|entry| entry.as_str() != Some(&cfg)))
    {
        known.push(&cfg);
        manifest
            .changes
            .push(format!("declared {cfg} under [{}]", keys.join(".")));
    }
    Ok(())
}
