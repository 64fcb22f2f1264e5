//! The functions that a body calls directly.
//!
//! The image needs no relocations and no rebuild for this. A branch is followed if it lands exactly
//! on the start of a function, which data among the code as good as never does by chance.

use anyhow::Result;
use barebench_trace::{Isa, References};
use object::{Architecture, Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};
use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

pub(super) struct Function<'image> {
    pub(super) name: &'image str,
    pub(super) code: &'image [u8],
    pub(super) start: u64,
    isa: Isa,
    /// Only a function that a body reaches is decoded.
    references: OnceCell<References>,
}

impl Function<'_> {
    pub(super) fn references(&self) -> &References {
        self.references
            .get_or_init(|| self.isa.references(self.code, self.start))
    }
}

/// The functions of an image, by address.
pub(super) struct CallGraph<'image> {
    functions: BTreeMap<u64, Function<'image>>,
    offset_table: HashMap<u64, u64>,
    /// On Arm, bit 0 of a function's address chooses Thumb.
    address_mask: u64,
}

impl<'image> CallGraph<'image> {
    pub(super) fn new(image: &'image [u8]) -> Result<Self> {
        let elf = object::File::parse(image)?;
        let is_arm = elf.architecture() == Architecture::Arm;
        let address_mask = !u64::from(is_arm);
        // A label from assembly often has no type and no size, and then reaches to the next one.
        let is_function = |symbol: &object::Symbol<'_, '_>| {
            symbol.kind() == SymbolKind::Text || (symbol.is_global() && symbol.size() == 0)
        };
        let mut symbols: Vec<_> = elf.symbols().filter(is_function).collect();
        symbols.sort_by_key(ObjectSymbol::size);
        let by_address = |symbol: &object::Symbol<'_, '_>| symbol.address() & address_mask;
        let symbols: BTreeMap<_, _> = symbols.into_iter().map(|s| (by_address(&s), s)).collect();

        let mut functions = BTreeMap::new();
        for (&start, symbol) in &symbols {
            let section = symbol
                .section_index()
                .and_then(|i| elf.section_by_index(i).ok());
            let Some(section) = section.filter(|section| section.kind() == SectionKind::Text)
            else {
                continue;
            };
            let section_end = section.address() + section.size();
            let next = symbols.range(start + 1..).next().map(|(&next, _)| next);
            let bytes = match symbol.size() {
                0 => next
                    .unwrap_or(u64::MAX)
                    .min(section_end)
                    .saturating_sub(start),
                size => size,
            };
            let name = symbol.name().unwrap_or_default();
            if is_the_boards(name) {
                continue;
            }
            let function = Function {
                name,
                start,
                code: section.data_range(start, bytes)?.unwrap_or_default(),
                isa: Isa::at(elf.architecture(), symbol.address()).map_err(anyhow::Error::msg)?,
                references: OnceCell::new(),
            };
            functions.insert(start, function);
        }
        Ok(Self {
            functions,
            offset_table: offset_table(&elf),
            address_mask,
        })
    }

    /// The function at `entry`, those in which `ran` lie, and all that these reach, each once. None
    /// if no function starts at `entry`.
    pub(super) fn reached(
        &self,
        entry: u64,
        ran: impl Iterator<Item = u64>,
    ) -> Option<Vec<&Function<'image>>> {
        let entry = entry & self.address_mask;
        self.functions.get(&entry)?;
        Some(self.reached_from(ran.chain([entry])))
    }

    /// The functions in which these addresses lie, and all that those reach, each once.
    pub(super) fn reached_from(
        &self,
        addresses: impl Iterator<Item = u64>,
    ) -> Vec<&Function<'image>> {
        let mut seen: BTreeSet<_> = addresses
            .filter_map(|address| self.start_of(address))
            .collect();
        let mut waiting = seen.iter().copied().collect::<Vec<_>>();
        let mut found = Vec::new();
        while let Some(address) = waiting.pop() {
            if let Some(function) = self.functions.get(&address) {
                found.push(function);
                let targets = function.references().targets.iter();
                let targets = targets.map(|target| self.offset_table.get(target).unwrap_or(target));
                waiting.extend(targets.filter(|&&next| seen.insert(next)));
            }
        }
        found
    }

    pub(super) fn start_of(&self, address: u64) -> Option<u64> {
        let (&start, function) = self.functions.range(..=address).next_back()?;
        (address - start < function.code.len() as u64).then_some(start)
    }
}

/// Whether a function reports panics or is the board's allocator. These are left out of a body's size,
/// since firmware has its own and pays for them once.
pub(super) fn is_the_boards(mangled: &str) -> bool {
    let path = format!("{:#}", rustc_demangle::demangle(mangled));
    let allocator = ["barebench_runtime::", "rlsf::"];
    serves_panics(&path)
        || allocator
            .iter()
            .any(|root| path.trim_start_matches('<').starts_with(root))
}

fn serves_panics(path: &str) -> bool {
    // A type of the user's may stand among a function's generic arguments.
    let path = path.split("::<").next().unwrap_or_default();
    let in_library = ["core::", "alloc::", "std::"]
        .iter()
        .any(|root| path.starts_with(root));
    let fails = [
        "panic",
        "_fail",
        "handle_error",
        "alloc_error",
        "capacity_overflow",
    ];
    (in_library && fails.iter().any(|word| path.contains(word)))
        || ["rust_begin_unwind", "__rustc::rust_begin_unwind"].contains(&path)
}

/// What each word of the global offset table points to. x86-64 code calls through it.
fn offset_table(elf: &object::File<'_>) -> HashMap<u64, u64> {
    let got = elf.section_by_name(".got");
    let Some(got) = got.filter(|_| elf.architecture() == Architecture::X86_64) else {
        return HashMap::new();
    };
    let words = got.data().unwrap_or_default().as_chunks().0.iter();
    let addresses = (got.address()..).step_by(8);
    let mut table: HashMap<_, _> = addresses
        .zip(words.map(|&w| u64::from_le_bytes(w)))
        .collect();
    for (address, relocation) in elf.dynamic_relocations().into_iter().flatten() {
        table
            .entry(address)
            .and_modify(|target| *target = relocation.addend() as u64);
    }
    table
}
