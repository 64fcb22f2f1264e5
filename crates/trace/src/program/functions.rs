//! The symbol table.

use super::placement::Module;
use crate::isa::Isa;
use crate::settings::Family;
use object::{Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};
use std::ops::Range;

#[derive(Clone)]
pub(crate) struct Function {
    pub(crate) name: String,
    pub(crate) addresses: Range<u64>,
    pub(crate) isa: Isa,
    /// The symbol is a bare label, and so may be a place inside the function before it.
    pub(crate) is_label: bool,
}

impl Function {
    pub(crate) fn demangled(&self) -> String {
        demangled(&self.name)
    }
}

/// A symbol without its mangling. A plain name such as `f` must not be taken for one of C++'s types.
pub(super) fn demangled(symbol: &str) -> String {
    if !symbol.starts_with('_') {
        return symbol.to_owned();
    }
    addr2line::demangle_auto(symbol.into(), None).into_owned()
}

/// The symbol table: the part of a program that the thread which reads a trace needs.
#[derive(Clone)]
pub(crate) struct Functions {
    /// The functions, sorted by address.
    pub(crate) list: Vec<Function>,
    /// The instruction set of code that has no symbol.
    pub(crate) isa: Isa,
    pub(crate) is_for_cortex_m: bool,
    /// The code of each file. The first is the image that is booted.
    pub(crate) modules: Vec<Module>,
    /// Code may run at other addresses than it was linked for.
    pub(crate) may_move: bool,
}

impl Functions {
    pub(crate) fn new(list: Vec<Function>, isa: Isa) -> Self {
        Self {
            list,
            isa,
            is_for_cortex_m: false,
            modules: Vec::new(),
            may_move: false,
        }
    }

    pub(crate) fn family(&self) -> Family {
        match self.isa {
            _ if self.is_for_cortex_m => Family::CortexM,
            Isa::Arm | Isa::Thumb => Family::Armv7,
            Isa::Aarch64 => Family::Aarch64,
            Isa::X86_32 | Isa::X86_64 => Family::X86_64,
            Isa::S390x => Family::S390x,
            Isa::Riscv32 => Family::Riscv32,
            Isa::Riscv64 => Family::Riscv64,
        }
    }

    pub(crate) fn containing(&self, address: u64) -> Option<&Function> {
        let after = self
            .list
            .partition_point(|function| function.addresses.start <= address);
        self.list[..after]
            .last()
            .filter(|function| function.addresses.contains(&address))
    }

    pub(crate) fn named(&self, name: &str) -> Option<&Function> {
        self.list.iter().find(|function| function.name == name)
    }

    pub(super) fn read(file: &object::File) -> Result<Self, String> {
        let isa_at = |address| Isa::at(file.architecture(), address);
        let isa = isa_at(file.entry())?;
        let mut symbols: Vec<_> = file.symbols().collect();
        symbols.sort_by_key(|symbol| (symbol.address(), symbol.size()));

        let mut list: Vec<Function> = Vec::new();
        // The addresses of the last function, if its symbol gives its size.
        let mut sized = 0..0;
        for symbol in symbols {
            let section = symbol
                .section_index()
                .and_then(|index| file.section_by_index(index).ok());
            let (Some(section), Ok(name)) = (section, symbol.name()) else {
                continue;
            };
            let typed = symbol.kind() == SymbolKind::Text;
            // Assembly often has bare labels. One that is in no function starts a function.
            let label = symbol.kind() == SymbolKind::Unknown
                && section.kind() == SectionKind::Text
                && !name.starts_with(['$', '.']);
            if !typed && !label {
                continue;
            }
            let isa = if typed {
                isa_at(symbol.address())?
            } else {
                isa
            };
            let start = symbol.address() & !u64::from(isa == Isa::Thumb);
            let section_end = section.address().saturating_add(section.size());
            if symbol.size() == 0 && sized.contains(&start) {
                continue;
            }
            sized = start..start.saturating_add(symbol.size());
            let end = if sized.is_empty() {
                section_end
            } else {
                sized.end
            };
            list.push(Function {
                name: name.to_owned(),
                addresses: start..end,
                isa,
                is_label: label,
            });
        }
        Ok(Self::new(list, isa))
    }
}
