//! A first benchmark for firmware that is a binary with no library.
//!
//! A benchmark cannot link a binary, so it compiles some of the binary's modules itself. They must be ones
//! that take nothing from the binary's root file.

use crate::cargo::modules::{self, SourceFile};
use crate::cargo::project;
use cargo_metadata::{DependencyKind, Edition, Package};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{MAIN_SEPARATOR, Path};
use syn::spanned::Spanned;
use syn::{FnArg, Item, ItemFn, ReturnType, Type, Visibility};

const INTEGERS: [&str; 12] = [
    "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64", "u128", "usize",
];

/// The file of benchmarks, and the path of the function that it measures.
pub(super) struct OwnBenchmark {
    pub(super) text: String,
    pub(super) function: String,
}

/// A module that the binary's root declares.
struct Module {
    files: Vec<SourceFile>,
    /// Every identifier in its files.
    names: BTreeSet<String>,
}

/// Writes the text of a benchmark of one of the binary's functions. None if the package has a library, is
/// of the 2015 edition, or has no module with a function whose arguments can be made up.
pub(super) fn benchmark(package: &Package) -> Option<OwnBenchmark> {
    if project::library(package).is_some() || package.edition == Edition::E2015 {
        return None;
    }
    let mut binaries = package.targets.iter().filter(|target| target.is_bin());
    binaries.find_map(|binary| of_binary(package, binary.src_path.as_ref()))
}

fn of_binary(package: &Package, root: &Path) -> Option<OwnBenchmark> {
    let folder = root.with_file_name("");
    let mut all = BTreeMap::new();
    for item in SourceFile::read(root).ok()?.items {
        // An attribute such as `cfg` or `path` would have to be repeated.
        if let Item::Mod(module) = item
            && module.content.is_none()
            && module.attrs.iter().all(|attribute| {
                ["doc", "allow"]
                    .iter()
                    .any(|name| attribute.path().is_ident(name))
            })
            && let Ok(files) = modules::of_module(&module, &folder)
        {
            let names = modules::identifiers(&files);
            all.insert(module.ident.to_string(), Module { files, names });
        }
    }

    // A module that uses few dependencies builds quickly, and is unlikely to touch hardware.
    let dependencies_of = |needed: &BTreeSet<&str>| {
        let linked = package
            .dependencies
            .iter()
            .filter(|dependency| dependency.kind == DependencyKind::Normal);
        let names = linked.map(|dependency| {
            dependency
                .rename
                .as_ref()
                .unwrap_or(&dependency.name)
                .replace('-', "_")
        });
        names
            .filter(|name| {
                needed
                    .iter()
                    .any(|&module| all[module].names.contains(name))
            })
            .count()
    };
    let candidates = all.iter().filter_map(|(name, module)| {
        let functions = module.files[0].items.iter().filter_map(|item| match item {
            Item::Fn(function) => Call::of(function),
            _ => None,
        });
        Some((
            name,
            functions.max_by_key(|call| call.lines)?,
            needed_by(name, &all)?,
        ))
    });
    let (module, call, needed) = candidates
        .min_by_key(|(_, call, needed)| (dependencies_of(needed), std::cmp::Reverse(call.lines)))?;

    let from_benches =
        pathdiff::diff_paths(&folder, project::package_dir(package).join("benches"))?;
    let from_benches = from_benches.to_str()?.replace(MAIN_SEPARATOR, "/");
    let declarations: String = needed
        .iter()
        .map(|name| format!("    pub mod {name};\n"))
        .collect();
    let function = format!("{module}::{}", call.name);
    let text = include_str!("own_module.rs.txt")
        .replace("$NAME", &call.name)
        .replace("$MODULES", &declarations)
        .replace("$BODY", &call.body(&function))
        .replace(
            "$FOLDER",
            &format!("{:?}", from_benches.trim_end_matches('/')),
        );
    Some(OwnBenchmark { text, function })
}

/// A module and those that it uses. None if one of them takes anything else from the root, or needs `std`.
fn needed_by<'a>(module: &'a str, all: &'a BTreeMap<String, Module>) -> Option<BTreeSet<&'a str>> {
    let mut needed = BTreeSet::new();
    let mut open = vec![module];
    while let Some(name) = open.pop() {
        if !needed.insert(name) {
            continue;
        }
        if all[name].names.contains("std") {
            return None;
        }
        for (place, file) in all[name].files.iter().enumerate() {
            // Only at the top of the module's own file does `super` mean the root.
            let uses_super = |item: &Item| {
                matches!(item, Item::Use(_))
                    && item
                        .span()
                        .source_text()
                        .is_some_and(|text| text.contains("super"))
            };
            if place == 0 && file.items.iter().any(uses_super) {
                return None;
            }
            let words: Vec<_> = modules::tokens(&file.text).iter().map(word).collect();
            for path in words
                .windows(4)
                .filter(|path| path[..3] == ["crate", ":", ":"])
            {
                open.push(all.get_key_value(&path[3])?.0);
            }
        }
    }
    Some(needed)
}

fn word(token: &proc_macro2::TokenTree) -> String {
    match token {
        proc_macro2::TokenTree::Group(_) => String::new(),
        _ => token.to_string(),
    }
}

/// A call of a public function, with made-up inputs.
struct Call {
    name: String,
    /// The length of the function's source. A longer one is likelier to be worth measuring.
    lines: usize,
    arguments: Vec<Argument>,
}

struct Argument {
    value: String,
    is_reference: bool,
}

impl Call {
    fn of(function: &ItemFn) -> Option<Self> {
        let signature = &function.sig;
        let is_plain = signature.asyncness.is_none()
            && !signature
                .span()
                .source_text()?
                .split_whitespace()
                .any(|word| word == "unsafe")
            && signature.generics.params.is_empty();
        let is_public = match &function.vis {
            Visibility::Public(_) => true,
            Visibility::Restricted(scope) => scope.path.is_ident("crate"),
            Visibility::Inherited => false,
        };
        // An output may not borrow from the benchmark's input.
        let returns_a_value = match &signature.output {
            ReturnType::Default => true,
            ReturnType::Type(_, output) => {
                !output.span().source_text()?.contains(['&', '!', '\''])
                    && !matches!(**output, Type::ImplTrait(_))
            }
        };
        let is_conditional = function
            .attrs
            .iter()
            .any(|attribute| attribute.path().is_ident("cfg"));
        if !is_plain
            || !is_public
            || !returns_a_value
            || is_conditional
            || signature.inputs.is_empty()
        {
            return None;
        }
        let argument = |input: &FnArg| match input {
            FnArg::Typed(input) => Argument::of(&input.ty),
            FnArg::Receiver(_) => None,
        };
        let span = function.block.span();
        Some(Self {
            name: signature.ident.to_string(),
            lines: span.end().line - span.start().line,
            arguments: signature
                .inputs
                .iter()
                .map(argument)
                .collect::<Option<_>>()?,
        })
    }

    /// The statement that measures the call.
    fn body(&self, function: &str) -> String {
        let is_alone = self.arguments.len() == 1;
        let mut values = Vec::new();
        let mut passed = Vec::new();
        for (place, argument) in self.arguments.iter().enumerate() {
            values.push(argument.value.as_str());
            passed.push(match (is_alone, argument.is_reference) {
                (true, true) => "input".to_owned(),
                (true, false) => "*input".to_owned(),
                (false, true) => format!("&mut input.{place}"),
                (false, false) => format!("input.{place}"),
            });
        }
        let values = values.join(", ");
        let passed = passed.join(", ");
        let values = if is_alone {
            values
        } else {
            format!("({values})")
        };
        format!("b.with_inputs(|| {values})\n        .bench_refs(|input| {function}({passed}));")
    }
}

impl Argument {
    /// A made-up argument. None unless the type is a number, a `bool`, an array or a slice of those, or a
    /// reference to one of them.
    fn of(kind: &Type) -> Option<Self> {
        let (kind, is_reference) = match kind {
            Type::Reference(reference) if reference.lifetime.is_none() => (&*reference.elem, true),
            _ => (kind, false),
        };
        Some(Self {
            value: value_of(kind)?,
            is_reference,
        })
    }
}

fn value_of(kind: &Type) -> Option<String> {
    Some(match kind {
        Type::Slice(slice) => format!("[{}; 64]", value_of(&slice.elem)?),
        // A length that is a constant's name may be private to the module.
        Type::Array(array) if matches!(array.len, syn::Expr::Lit(_)) => format!(
            "[{}; {}]",
            value_of(&array.elem)?,
            array.len.span().source_text()?
        ),
        Type::Path(path) => match path.path.get_ident()?.to_string().as_str() {
            "bool" => "true".to_owned(),
            float @ ("f32" | "f64") => format!("1.5{float}"),
            integer if INTEGERS.contains(&integer) => format!("7{integer}"),
            _ => return None,
        },
        _ => return None,
    })
}
