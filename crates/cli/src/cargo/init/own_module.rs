//! A first benchmark for firmware that is a binary with no library.
//!
//! A benchmark cannot link a binary, so it compiles some of the binary's modules itself. They must be ones
//! that take nothing from the binary's root file.

use super::probe::Probe;
use crate::cargo::modules::{self, SourceFile};
use crate::cargo::project;
use cargo_metadata::{Dependency, DependencyKind, Edition, Package};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{MAIN_SEPARATOR, Path};
use syn::spanned::Spanned;
use syn::{Attribute, FnArg, Item, ItemFn, ReturnType, Type};

/// How many functions the compiler is asked about.
const MOST_TRIES: usize = 6;
/// What shows in a function's source that it panics on some inputs.
const CHECKS: [&str; 5] = ["assert", "panic!", "unreachable!", ".unwrap()", ".expect("];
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

/// A function that might be measured, and what a benchmark of it must compile.
struct Candidate<'a> {
    /// The path of the function.
    function: String,
    call: Call,
    modules: BTreeSet<&'a str>,
    dependencies: Vec<&'a Dependency>,
}

/// Writes the text of a benchmark of one of the binary's functions. None if the package has a library, is
/// of the 2015 edition, or has no function whose module compiles alone and whose arguments can be made up.
pub(super) fn benchmark(package: &Package, probe: &Probe<'_>) -> Option<OwnBenchmark> {
    if project::library(package).is_some() || package.edition == Edition::E2015 {
        return None;
    }
    let mut binaries = package.targets.iter().filter(|target| target.is_bin());
    binaries.find_map(|binary| of_binary(package, binary.src_path.as_ref(), probe))
}

fn of_binary(package: &Package, root: &Path, probe: &Probe<'_>) -> Option<OwnBenchmark> {
    let folder = root.with_file_name("");
    let all = modules_of(root)?;
    let mut candidates: Vec<_> = all
        .keys()
        .filter_map(|name| candidate(package, name, &all))
        .collect();
    // A module that uses few dependencies builds quickly, and is unlikely to touch hardware.
    candidates.sort_by_key(|candidate| {
        (
            candidate.dependencies.len(),
            Reverse(candidate.call.merit()),
        )
    });
    let compiles = |candidate: &Candidate<'_>| {
        let source = include_str!("own_module_probe.rs.txt");
        let source = candidate.fill_in(source, &folder);
        source.is_some_and(|source| probe.compiles(&source, package, &candidate.dependencies))
    };
    let chosen = candidates.into_iter().take(MOST_TRIES).find(compiles)?;
    let from_benches =
        pathdiff::diff_paths(&folder, project::package_dir(package).join("benches"))?;
    Some(OwnBenchmark {
        text: chosen.fill_in(include_str!("own_module.rs.txt"), &from_benches)?,
        function: chosen.function,
    })
}

impl Candidate<'_> {
    /// `folder` leads from the file that is written to the binary's modules.
    fn fill_in(&self, template: &str, folder: &Path) -> Option<String> {
        let folder = folder.to_str()?.replace(MAIN_SEPARATOR, "/");
        let declarations: String = self
            .modules
            .iter()
            .map(|name| format!("    pub mod {name};\n"))
            .collect();
        let text = template
            .replace("$NAME", &self.call.name)
            .replace("$MODULES", &declarations)
            .replace("$BODY", &self.call.body(&self.function))
            .replace("$FOLDER", &format!("{:?}", folder.trim_end_matches('/')));
        Some(text)
    }
}

/// The modules that a binary's root declares, by name.
fn modules_of(root: &Path) -> Option<BTreeMap<String, Module>> {
    let mut all = BTreeMap::new();
    for item in SourceFile::read(root).ok()?.items {
        // An attribute such as `cfg` or `path` would have to be repeated.
        let is_idle = |attribute: &Attribute| {
            ["doc", "allow"]
                .iter()
                .any(|name| attribute.path().is_ident(name))
        };
        if let Item::Mod(module) = item
            && module.content.is_none()
            && module.attrs.iter().all(is_idle)
            && let Ok(files) = modules::of_module(&module, &root.with_file_name(""))
        {
            let names = modules::identifiers(&files);
            all.insert(module.ident.to_string(), Module { files, names });
        }
    }
    Some(all)
}

/// The best function to measure in a module, or in a public module under it.
fn candidate<'a>(
    package: &'a Package,
    module: &'a str,
    all: &'a BTreeMap<String, Module>,
) -> Option<Candidate<'a>> {
    let mut calls = Vec::new();
    for file in &all[module].files {
        let Some(below) = &file.module else { continue };
        for item in &file.items {
            if let Item::Fn(function) = item {
                calls.extend(Call::of(function).map(|call| (below, call)));
            }
        }
    }
    let (below, call) = calls.into_iter().max_by_key(|(_, call)| call.merit())?;
    let modules = needed_by(module, all);
    // A check does not link, so it would not show that a foreign function is missing.
    let mut items = modules
        .iter()
        .flat_map(|&name| &all[name].files)
        .flat_map(|file| &file.items);
    if items.any(|item| matches!(item, Item::ForeignMod(_))) {
        return None;
    }
    let is_named = |dependency: &&Dependency| {
        let name = dependency
            .rename
            .as_ref()
            .unwrap_or(&dependency.name)
            .replace('-', "_");
        dependency.kind == DependencyKind::Normal
            && modules
                .iter()
                .any(|&module| all[module].names.contains(&name))
    };
    Some(Candidate {
        function: [
            &[module.to_owned()],
            &below[..],
            std::slice::from_ref(&call.name),
        ]
        .concat()
        .join("::"),
        dependencies: package.dependencies.iter().filter(is_named).collect(),
        call,
        modules,
    })
}

/// A module, and each other one that it may reach through `crate` or `super`.
fn needed_by<'a>(module: &'a str, all: &'a BTreeMap<String, Module>) -> BTreeSet<&'a str> {
    let mut needed = BTreeSet::new();
    let mut open = vec![module];
    while let Some(name) = open.pop() {
        let names = &all[name].names;
        if needed.insert(name) && (names.contains("crate") || names.contains("super")) {
            open.extend(
                all.keys()
                    .filter(|other| names.contains(*other))
                    .map(String::as_str),
            );
        }
    }
    needed
}

/// A call of a public function, with made-up inputs.
struct Call {
    name: String,
    /// The length of the function's source. A longer one is likelier to be worth measuring.
    lines: usize,
    /// The function checks something, which made-up inputs may fail.
    may_panic: bool,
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
        let is_public = modules::is_public(&function.vis);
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
        let span = function.block.span();
        let source = span.source_text()?;
        // A function that uses a device's registers would fault on an emulated board.
        if source.contains("_volatile") {
            return None;
        }
        let argument = |input: &FnArg| match input {
            FnArg::Typed(input) => Argument::of(&input.ty),
            FnArg::Receiver(_) => None,
        };
        Some(Self {
            name: signature.ident.to_string(),
            lines: span.end().line - span.start().line,
            may_panic: CHECKS.iter().any(|check| source.contains(check)),
            arguments: signature
                .inputs
                .iter()
                .map(argument)
                .collect::<Option<_>>()?,
        })
    }

    /// What makes one call a better first benchmark than another.
    fn merit(&self) -> (bool, usize) {
        (!self.may_panic, self.lines)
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
