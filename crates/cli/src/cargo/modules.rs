//! Reads a crate's Rust source: its files, and the names in them.

use anyhow::{Context, Result};
use proc_macro2::{TokenStream, TokenTree};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use syn::{Attribute, Expr, ExprLit, Item, ItemMod, Lit, Visibility, ext::IdentExt};

/// Modules that are nested more deeply than this must include each other.
const MOST_DEPTH: usize = 32;

pub(super) struct SourceFile {
    pub(super) text: String,
    pub(super) items: Vec<Item>,
    /// The path to its module from the file at the top of those that were read. None if that is private or inline.
    pub(super) module: Option<Vec<String>>,
}

impl SourceFile {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let cannot = || format!("cannot read {}", path.display());
        let text = fs::read_to_string(path).with_context(cannot)?;
        let items = syn::parse_file(&text).with_context(cannot)?.items;
        Ok(Self {
            text,
            items,
            module: Some(Vec::new()),
        })
    }
}

/// Every token of a text, with those between brackets in their place. A text that is not Rust has none.
pub(super) fn tokens(text: &str) -> Vec<TokenTree> {
    let stream: TokenStream = text.parse().unwrap_or_default();
    let mut open = vec![stream.into_iter()];
    let mut all = Vec::new();
    while let Some(innermost) = open.last_mut() {
        match innermost.next() {
            Some(token) => {
                if let TokenTree::Group(group) = &token {
                    open.push(group.stream().into_iter());
                }
                all.push(token);
            }
            None => drop(open.pop()),
        }
    }
    all
}

/// Every identifier in these files, those in macros among them.
pub(super) fn identifiers(files: &[SourceFile]) -> BTreeSet<String> {
    let identifier = |token| match token {
        TokenTree::Ident(name) => Some(name.unraw().to_string()),
        _ => None,
    };
    files
        .iter()
        .flat_map(|file| tokens(&file.text))
        .filter_map(identifier)
        .collect()
}

/// A crate's root file, and the file of each module under it.
pub(super) fn of_crate(root: &Path) -> Result<Vec<SourceFile>> {
    let mut files = Vec::new();
    read_tree(root, &root.with_file_name(""), 0, &mut files)?;
    Ok(files)
}

/// The file of a module that is declared in a crate's root in `folder`, and then the file of each module under it.
pub(super) fn of_module(module: &ItemMod, folder: &Path) -> Result<Vec<SourceFile>> {
    let mut files = Vec::new();
    read_module(module, folder, folder, 0, &mut files)?;
    Ok(files)
}

/// `children` is the folder in which the file's modules are looked for.
fn read_tree(
    path: &Path,
    children: &Path,
    depth: usize,
    files: &mut Vec<SourceFile>,
) -> Result<()> {
    anyhow::ensure!(
        depth < MOST_DEPTH,
        "the modules of {} include each other",
        path.display()
    );
    let file = SourceFile::read(path)?;
    let mut below = Vec::new();
    for item in &file.items {
        if let Item::Mod(module) = item {
            let start = below.len();
            read_module(
                module,
                &path.with_file_name(""),
                children,
                depth + 1,
                &mut below,
            )?;
            let is_reachable = is_public(&module.vis) && module.content.is_none();
            for file in &mut below[start..] {
                let inner = file.module.take().filter(|_| is_reachable);
                file.module = inner.map(|inner| [vec![module.ident.to_string()], inner].concat());
            }
        }
    }
    files.push(file);
    files.append(&mut below);
    Ok(())
}

/// A `#[path]` starts from the folder `beside`, and a module without one is looked for in `children`.
fn read_module(
    module: &ItemMod,
    beside: &Path,
    children: &Path,
    depth: usize,
    files: &mut Vec<SourceFile>,
) -> Result<()> {
    let stated = module
        .attrs
        .iter()
        .find_map(stated_path)
        .map(|path| beside.join(path));
    let folder = children.join(module.ident.unraw().to_string());
    if let Some((_, items)) = &module.content {
        let folder = stated.unwrap_or(folder);
        for item in items {
            if let Item::Mod(inner) = item {
                read_module(inner, &folder, &folder, depth + 1, files)?;
            }
        }
        return Ok(());
    }
    let (path, folder) = match stated {
        Some(path) => (path.clone(), path.with_file_name("")),
        None if folder.with_extension("rs").exists() => (folder.with_extension("rs"), folder),
        None => (folder.join("mod.rs"), folder),
    };
    read_tree(&path, &folder, depth, files)
}

/// Whether every module of the crate can name an item with this visibility.
pub(super) fn is_public(visibility: &Visibility) -> bool {
    match visibility {
        Visibility::Public(_) => true,
        Visibility::Restricted(scope) => scope.path.is_ident("crate"),
        Visibility::Inherited => false,
    }
}

fn stated_path(attribute: &Attribute) -> Option<PathBuf> {
    let pair = attribute.meta.require_name_value().ok()?;
    match &pair.value {
        Expr::Lit(ExprLit {
            lit: Lit::Str(path),
            ..
        }) if pair.path.is_ident("path") => Some(path.value().into()),
        _ => None,
    }
}
