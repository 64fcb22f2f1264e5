//! An image's functions and source lines.

use crate::Error;
use crate::isa::Isa;
use addr2line::Loader;
use object::{Architecture, Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Frame {
    /// The function's path, or its address if it has no name.
    pub function: String,
    /// The source file and line, if the image has debug information for them.
    pub line: Option<(String, u32)>,
}

impl Frame {
    /// Whether this is a line of the user's crate or of a dependency, and not of Rust's own library.
    pub fn is_users(&self) -> bool {
        let in_rust = |file: &str| {
            file.starts_with("/rustc/")
                || file.starts_with("/rust/deps/")
                || file.contains("/rustlib/src/rust/")
        };
        self.line.as_ref().is_some_and(|(file, _)| !in_rust(file))
    }
}

pub(crate) struct Function {
    pub(crate) name: String,
    pub(crate) addresses: Range<u64>,
    pub(crate) isa: Isa,
}

/// The symbol table: the part of a program that the thread which reads a trace needs.
pub(crate) struct Functions {
    /// Sorted by address.
    pub(crate) list: Vec<Function>,
    /// That of code which has no symbol.
    pub(crate) isa: Isa,
}

impl Functions {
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

    fn read(file: &object::File) -> Result<Self, String> {
        let isa_at = |address: u64| match file.architecture() {
            Architecture::Arm if address & 1 == 1 => Ok(Isa::Thumb),
            Architecture::Arm => Ok(Isa::Arm),
            Architecture::Aarch64 => Ok(Isa::Aarch64),
            Architecture::X86_64 => Ok(Isa::X86_64),
            Architecture::S390x => Ok(Isa::S390x),
            Architecture::Riscv32 => Ok(Isa::Riscv32),
            Architecture::Riscv64 => Ok(Isa::Riscv64),
            other => Err(format!(
                "barebench does not know the architecture {other:?}"
            )),
        };
        let isa = isa_at(file.entry())?;
        let mut symbols: Vec<_> = file.symbols().collect();
        symbols.sort_by_key(|symbol| (symbol.address(), symbol.size()));

        let mut list: Vec<Function> = Vec::new();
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
            if symbol.size() == 0
                && list.last().is_some_and(|last| {
                    last.addresses.contains(&start) && last.addresses.end != section_end
                })
            {
                continue;
            }
            let end = match symbol.size() {
                0 => section_end,
                size => start.saturating_add(size),
            };
            list.push(Function {
                name: name.to_owned(),
                addresses: start..end,
                isa,
            });
        }
        Ok(Self { list, isa })
    }
}

/// An ELF image, for looking addresses up.
pub struct Program {
    pub(crate) functions: Arc<Functions>,
    debug: Loader,
}

impl Program {
    /// Reads an image's symbols and debug information.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let read = || -> Result<Self, Box<dyn std::error::Error>> {
            let bytes = std::fs::read(path)?;
            Ok(Self {
                functions: Arc::new(Functions::read(&object::File::parse(&*bytes)?)?),
                debug: Loader::new(path)?,
            })
        };
        read().map_err(|reason| Error::Image {
            path: path.to_owned(),
            reason: reason.to_string(),
        })
    }

    /// The addresses of the function with this symbol.
    pub(crate) fn symbol(&self, name: &str) -> Option<Range<u64>> {
        self.functions
            .named(name)
            .map(|function| function.addresses.clone())
    }

    /// The source of an instruction: its own function first, then each one that it was inlined
    /// into. Empty if the address is in no function.
    pub fn frames(&self, address: u64) -> Vec<Frame> {
        let Some(function) = self.functions.containing(address) else {
            return Vec::new();
        };
        let symbol = || addr2line::demangle_auto(function.name.as_str().into(), None).into_owned();
        let mut frames = Vec::new();
        if let Ok(mut found) = self.debug.find_frames(address) {
            while let Ok(Some(frame)) = found.next() {
                let name = frame
                    .function
                    .as_ref()
                    .and_then(|name| name.demangle().ok());
                frames.push(Frame {
                    function: name.map_or_else(symbol, |name| name.into_owned()),
                    line: frame
                        .location
                        .and_then(|at| Some((at.file?.to_owned(), at.line.unwrap_or(0)))),
                });
            }
        }
        if frames.is_empty() {
            frames.push(Frame {
                function: symbol(),
                line: None,
            });
        }
        frames
    }

    /// The frames that say most, of which there is at least one: all but those inlined from Rust's
    /// own library. With those, `wrapping_add` and `Range::next` would lead most profiles.
    pub fn main_frames(&self, address: u64) -> Vec<Frame> {
        let mut frames = self.frames_or_address(address);
        let outermost = frames.pop();
        frames.retain(Frame::is_users);
        frames.extend(outermost);
        frames
    }

    /// As [`frames`](Self::frames), with the address for a name where there is no function.
    pub(crate) fn frames_or_address(&self, address: u64) -> Vec<Frame> {
        let mut frames = self.frames(address);
        if frames.is_empty() {
            frames.push(Frame {
                function: format!("{address:#x}"),
                line: None,
            });
        }
        frames
    }
}
