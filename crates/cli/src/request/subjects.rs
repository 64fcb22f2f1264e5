//! The code that `measure` is asked for, found in an image.

use anyhow::{Context, Result, bail, ensure};
use barebench_board::nearest;
use barebench_report::printable;
use barebench_trace::windows::{Pieces, Stretch};
use barebench_trace::{InlinedCopy, Isa, NamedRegister, Program, untagged};
use std::ops::Range;

/// A function's name without mangling, and its addresses.
type FunctionSymbol = (String, Range<u64>);

/// Code to measure, under the name that reports show.
pub(crate) struct Subject {
    pub(crate) name: String,
    pub(crate) stretch: Stretch,
    /// The other functions that have the very same code, as a linker can arrange.
    pub(crate) twins: Vec<String>,
    /// The starts at which the registers hold what the source says. A clone may take other arguments.
    pub(crate) true_starts: Vec<u64>,
    /// The register whose value at one of `true_starts` sets the calls apart, for `--by`.
    pub(crate) key: Option<NamedRegister>,
}

impl Subject {
    /// A subject that the compiler has not cloned, split or inlined.
    pub(crate) fn plain(name: String, stretch: Stretch) -> Self {
        Self {
            name,
            true_starts: stretch.starts(),
            stretch,
            twins: Vec::new(),
            key: None,
        }
    }
}

/// A symbol without what a compiler adds to a clone's, as in `work.constprop.0` or `f(int) [clone .part.0]`.
fn stem(symbol: &str) -> &str {
    let clone = symbol.find(" [clone .");
    let is_path = symbol.contains("::");
    let suffix = if is_path {
        symbol.find(".llvm.")
    } else {
        symbol.find('.')
    };
    &symbol[..clone.or(suffix).unwrap_or(symbol.len())]
}

/// Whether a clone's symbol has `mark` among its suffixes.
fn is_marked(symbol: &str, mark: &str) -> bool {
    symbol[stem(symbol).len()..]
        .split(['.', ']'])
        .any(|word| word == mark)
}

/// A function's name without the types that it was made for: `Ring::push` for `<Ring<u8>>::push::<4>`.
fn generic_name(function: &str) -> String {
    let is_qualified = function.starts_with('<');
    let mut name = String::new();
    let mut depth = 0_usize;
    let mut previous = ' ';
    // The depth at which a name is the function's own.
    let mut own_depth = usize::from(is_qualified);
    for letter in function.chars() {
        match letter {
            '<' if !name.ends_with("operator") => depth += 1,
            '>' if previous != '-' && depth > 0 => {
                depth -= 1;
                if depth < own_depth {
                    name.truncate(name.find(" as ").unwrap_or(name.len()));
                    own_depth = 0;
                }
            }
            _ if depth == own_depth => name.push(letter),
            _ => {}
        }
        previous = letter;
    }
    name.replace("::::", "::").trim_end_matches("::").to_owned()
}

/// Whether a function has this path, or one that ends so, with or without its types.
fn answers_to(function: &str, name: &str) -> bool {
    let has_it = |function: &str| {
        let path = function.split('(').next().unwrap_or_default();
        // The name of a template of C++ has its result's type before it.
        let is_end = |start: &str| {
            start.is_empty() || start.ends_with("::") || (start.ends_with(' ') && path != function)
        };
        function == name || path.strip_suffix(name).is_some_and(is_end)
    };
    has_it(function) || (function.contains('<') && has_it(&generic_name(function)))
}

/// For a name such as `kernel.elf:exit`: that file's part of the program, and the rest of the name.
pub(super) fn in_one_file<'a>(program: &Program, name: &'a str) -> Option<(Program, &'a str)> {
    let (file, rest) = name
        .split_once(':')
        .filter(|(_, rest)| !rest.starts_with(':'))?;
    Some((program.within(file.trim())?, rest))
}

/// Where each function with this name starts, with its clones, or else the address that the name is.
pub(crate) fn entries(program: &Program, name: &str) -> Result<Vec<u64>> {
    let name = name.trim();
    if name.starts_with("0x") {
        return Ok(vec![code_address(
            program,
            address(name).map_err(anyhow::Error::msg)?,
        )]);
    }
    let is_match =
        |(symbol, _): &FunctionSymbol| answers_to(stem(symbol), name) && !is_marked(symbol, "cold");
    let entries: Vec<_> = program
        .functions()
        .filter(is_match)
        .map(|(_, addresses)| addresses.start)
        .collect();
    ensure!(
        !entries.is_empty(),
        "the image has no function {:?}. One that is inlined has no call to skip",
        printable(name)
    );
    Ok(entries)
}

/// The function with this symbol or this path, or whose path ends so, with its clones and its
/// inlined copies.
pub(crate) fn function(program: &Program, name: &str) -> Result<Subject> {
    let name = name.trim();
    if let Some((part, rest)) = in_one_file(program, name) {
        return Ok(Subject {
            name: name.to_owned(),
            ..function(&part, rest)?
        });
    }
    let all: Vec<FunctionSymbol> = program.functions().collect();
    // An address, a mangled name and the name of a clone each mean one symbol alone.
    let by_address = address(name).ok().filter(|_| name.starts_with("0x"));
    let by_symbol = program
        .symbol(name)
        .filter(|_| stem(name) != name || !all.iter().any(|(own, _)| own == name));
    if let Some(start) = by_address
        .map(|start| code_address(program, start))
        .or(by_symbol.map(|found| found.start))
    {
        return Ok(Subject::plain(name.to_owned(), Stretch::at(start)));
    }
    ensure!(
        !all.is_empty(),
        "the image has no symbols, so {name:?} cannot be found: give its address, as in --function 0x8000120, or a file \
         that has them with --symbols"
    );

    let mut copies = program.inlined_copies(|function| answers_to(function, name));
    // The linker leaves the entries of a function that it has dropped.
    copies.retain(|copy| {
        all.iter()
            .any(|(_, addresses)| addresses.start == copy.host)
    });
    let mut own: Vec<_> = all
        .iter()
        .filter(|(symbol, _)| answers_to(stem(symbol), name))
        .collect();
    if own.iter().any(|(symbol, _)| stem(symbol) == name) {
        own.retain(|(symbol, _)| stem(symbol) == name);
    }
    own.dedup_by_key(|(_, addresses)| addresses.start);
    let Some(path) = own
        .first()
        .map(|(symbol, _)| stem(symbol))
        .or(copies.first().map(|copy| &*copy.name))
    else {
        let near = nearest(name, all.iter().map(|(symbol, _)| symbol.as_str()));
        bail!(
            "the image has no function {name:?}.{} If the compiler inlined it, build with debug \
             information, or mark it `__attribute__((noinline))` or `#[inline(never)]`",
            near.map_or(String::new(), |near| format!(
                " Did you mean {}?",
                printable(near)
            ))
        )
    };
    let path = generic_name(path);
    refuse_several(name, &path, &own, &copies)?;
    // A copy inside the function itself is a part of the same call.
    copies.retain(|copy| {
        generic_name(&copy.name) == path
            && own
                .iter()
                .all(|(_, addresses)| addresses.start != copy.host)
    });

    let is_twin = |(symbol, addresses): &&FunctionSymbol| {
        generic_name(stem(symbol)) != path && own.iter().any(|(_, own)| own == addresses)
    };
    let twins = all
        .iter()
        .filter(is_twin)
        .map(|(symbol, _)| symbol.clone())
        .collect();
    // The cold part of a function is reached by a jump, and jumps back.
    own.retain(|(symbol, _)| !is_marked(symbol, "cold"));
    let starts = |are_parts| {
        let those = own
            .iter()
            .filter(|(symbol, _)| is_marked(symbol, "part") == are_parts);
        those.map(|(_, addresses)| addresses.start).collect()
    };
    Ok(Subject {
        name: name.to_owned(),
        stretch: Stretch::Function(Pieces {
            entries: starts(false),
            parts: starts(true),
            inlined: copies,
        }),
        twins,
        true_starts: own
            .iter()
            .filter(|(symbol, _)| stem(symbol) == symbol || symbol.contains(".llvm."))
            .map(|(_, addresses)| addresses.start)
            .collect(),
        key: None,
    })
}

/// Refuses a name that fits more than the function with this path.
fn refuse_several(
    name: &str,
    path: &str,
    own: &[&FunctionSymbol],
    copies: &[InlinedCopy],
) -> Result<()> {
    let originals = own
        .iter()
        .filter(|(symbol, _)| stem(symbol) == symbol)
        .count();
    let mut places: Vec<_> = own
        .iter()
        .map(|(symbol, addresses)| format!("{symbol} at {:#x}", untagged(addresses.start)))
        .collect();
    // Only C has static functions that share a name. With a path they are one function, made for
    // several types.
    let is_generic = path.contains("::") || own.iter().all(|(symbol, _)| symbol.contains('<'));
    let mut is_one = (originals <= 1 || is_generic)
        && own
            .iter()
            .all(|(symbol, _)| generic_name(stem(symbol)) == path);
    if own.is_empty() {
        is_one = copies.iter().all(|copy| generic_name(&copy.name) == path);
        places = copies.iter().map(|copy| copy.name.clone()).collect();
        places.sort_unstable();
        places.dedup();
    }
    ensure!(
        is_one,
        "{name:?} could be {}: give --function the whole name, or FILE:NAME, or the address",
        printable(&places.join(", or "))
    );
    Ok(())
}

/// Reads `0x8000120`, or a decimal number.
pub(crate) fn address(text: &str) -> Result<u64> {
    let digits = text.trim().replace('_', "").to_lowercase();
    let number = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    number.ok().context("write an address such as 0x8000120")
}

/// An address that a user gave, as the program has it. On Arm the lowest bit only marks Thumb code.
pub(crate) fn code_address(program: &Program, address: u64) -> u64 {
    let address = address & !u64::from(matches!(program.isa(), Isa::Thumb | Isa::Arm));
    program.linked(address).unwrap_or(address)
}

#[test]
fn a_generic_function_answers_to_its_name_alone() {
    for (function, name) in [
        ("dsp::fir::<16>", "fir"),
        ("<dsp::Ring<u8>>::push::<fn() -> u8>", "Ring::push"),
        ("<dsp::Ring<T> as core::ops::Drop>::drop", "Ring::drop"),
        ("dsp::Ring<T>::push", "dsp::Ring::push"),
        ("int sum<int>(int const*)", "sum"),
    ] {
        assert!(answers_to(function, name), "{function}");
    }
    assert!(!answers_to("dsp::apply::<dsp::fir>", "fir"));
}
