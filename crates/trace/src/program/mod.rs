//! An image's functions and source lines.

mod debug;
mod functions;
mod inlining;
mod lines;
mod marks;
mod placement;

pub(crate) use functions::{Function, Functions};
pub use inlining::InlinedCopy;
pub use marks::Mark;
pub(crate) use placement::{BlockOrigin, Locator};
pub use placement::{Moved, untagged};

use crate::Error;
use crate::isa::{Decoded, Isa};
use addr2line::Loader;
use object::{Object, ObjectSegment, ObjectSymbol, SymbolKind};
use placement::Module;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Frame {
    /// The function's path, or its address if it has no name.
    pub function: String,
    /// The source file and line, if the image has debug information for them.
    pub line: Option<(String, u32)>,
}

impl Frame {
    /// Whether this is the harness, into which a body is inlined.
    pub fn is_harness(&self) -> bool {
        self.function
            .trim_start_matches('<')
            .starts_with("barebench::")
    }

    /// Whether this is a line of the user's crate or of a dependency, and not of Rust's own library.
    pub fn is_users(&self) -> bool {
        let in_rust = |file: &str| {
            file.starts_with("/rustc/")
                || file.starts_with("/rust/deps/")
                || file.contains("/llvm-project/compiler-rt/")
                || file.contains("/rustlib/src/rust/")
        };
        self.line.as_ref().is_some_and(|(file, _)| !in_rust(file))
    }
}

/// Something that the linker has given a name: a function, a label or a variable.
#[derive(Clone, Debug)]
pub struct Symbol {
    /// The symbol's name, as the file spells it.
    pub name: String,
    /// The addresses that the symbol covers. The range is empty for a label.
    pub addresses: Range<u64>,
}

/// An ELF file.
#[derive(Clone)]
struct File {
    /// The last part of its path.
    name: String,
    bytes: Arc<[u8]>,
    /// Reads the debug information on demand, and so serves one thread at a time.
    debug: Arc<Mutex<Loader>>,
    /// The number of its module.
    module: usize,
}

/// An image and any files that describe more of its code, for looking addresses up.
///
/// Its addresses are those that the code was linked for. Where two files overlap, as the programs of an
/// operating system do, the later one's have a tag in their top bits, which [`untagged`] takes off.
#[derive(Clone)]
pub struct Program {
    pub(crate) functions: Arc<Functions>,
    files: Vec<File>,
}

impl Program {
    /// Reads an image's symbols and debug information.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let read = || -> Result<Self, Box<dyn std::error::Error>> {
            let bytes = std::fs::read(path)?;
            let elf = object::File::parse(&*bytes)?;
            let segments = elf
                .segments()
                .map(|segment| Ok((segment.address(), segment.data()?.to_vec())));
            let mut functions = Functions::read(&elf)?;
            functions.modules.push(Module::new(
                segments.collect::<object::Result<_>>()?,
                !functions.list.is_empty(),
            ));
            Ok(Self {
                functions: Arc::new(functions),
                files: vec![File {
                    name: path
                        .file_name()
                        .unwrap_or_default()
                        .to_string_lossy()
                        .into_owned(),
                    bytes: bytes.into(),
                    debug: Arc::new(Mutex::new(Loader::new(path)?)),
                    module: 0,
                }],
            })
        };
        read().map_err(|reason| Error::Image {
            path: path.to_owned(),
            reason: reason.to_string(),
        })
    }

    /// An image that is only its bytes: the address and the contents of each part.
    pub fn raw(segments: Vec<(u64, Vec<u8>)>, isa: Isa) -> Self {
        let functions = Functions {
            modules: vec![Module::new(segments, false)],
            ..Functions::new(Vec::new(), isa)
        };
        Self {
            functions: Arc::new(functions),
            files: Vec::new(),
        }
    }

    /// Adds the symbols of another file, whose code runs `offset` above where it was linked. The file may be
    /// one that is there already. Gives the number that [`Moved::file`] has for it.
    pub fn add(&mut self, other: Self, offset: u64) -> usize {
        let is_same = |file: &&File| {
            let own = &self.functions.modules[file.module];
            let has_its_code = own.has_symbols
                && other
                    .functions
                    .modules
                    .iter()
                    .any(|new| new.segments == own.segments);
            has_its_code || other.files.iter().any(|new| new.bytes == file.bytes)
        };
        let known = self.files.iter().find(is_same).map(|file| file.module);
        let file = known.unwrap_or_else(|| self.take_in(other));
        self.place(Moved { file, offset });
        file
    }

    fn take_in(&mut self, other: Self) -> usize {
        let (own, theirs) = (
            Arc::make_mut(&mut self.functions),
            Arc::unwrap_or_clone(other.functions),
        );
        let number = own.modules.len();
        for mut module in theirs.modules {
            module.keep_apart_from(&own.modules);
            let tagged = |address: u64| address.wrapping_add(module.tag);
            own.list.extend(theirs.list.iter().map(|function| Function {
                addresses: tagged(function.addresses.start)..tagged(function.addresses.end),
                ..function.clone()
            }));
            own.modules.push(module);
        }
        own.list.sort_by_key(|function| function.addresses.start);
        self.files.extend(other.files.into_iter().map(|file| File {
            module: number,
            ..file
        }));
        number
    }

    /// Notes one more place at which a file's code runs.
    pub fn place(&mut self, moved: Moved) {
        Arc::make_mut(&mut self.functions).modules[moved.file].add_offset(moved.offset);
    }

    /// Has a tracer recognise code by its bytes, where that runs at other addresses than it was linked for.
    pub fn follow_moves(&mut self) {
        Arc::make_mut(&mut self.functions).may_move = true;
    }

    /// Each address at which the instruction that was linked for `address` is known to run.
    pub(crate) fn places_of(&self, address: u64) -> Vec<u64> {
        let module = self
            .functions
            .modules
            .iter()
            .find(|module| module.bytes_at(address).is_some());
        module.map_or(vec![address], |module| module.places_of(address).collect())
    }

    /// The address that the code at `address` was linked for, if a file has code that is known to run there.
    pub fn linked(&self, address: u64) -> Option<u64> {
        self.functions
            .modules
            .iter()
            .find_map(|module| module.linked(address))
    }

    /// The same program with only the symbols of one of its files, if it has a file with this name.
    pub fn within(&self, name: &str) -> Option<Self> {
        let file = self.files.iter().find(|file| file.name == name)?;
        let mut functions = Functions::clone(&self.functions);
        functions.list.retain(|function| {
            self.functions.modules[file.module]
                .bytes_at(function.addresses.start)
                .is_some()
        });
        Some(Self {
            functions: Arc::new(functions),
            files: vec![file.clone()],
        })
    }

    /// Each ELF file's bytes, with the tag of its addresses.
    fn elves(&self) -> impl Iterator<Item = (&[u8], u64)> {
        self.files
            .iter()
            .map(|file| (&*file.bytes, self.functions.modules[file.module].tag))
    }

    /// The first ELF file that has symbols.
    pub fn elf_with_symbols(&self) -> Option<&[u8]> {
        let file = self
            .files
            .iter()
            .find(|file| self.functions.modules[file.module].has_symbols)?;
        Some(&file.bytes)
    }

    /// Every symbol that has an address.
    pub fn symbols(&self) -> Vec<Symbol> {
        let mut all = Vec::new();
        for (elf, tag) in self
            .elves()
            .filter_map(|(bytes, tag)| Some((object::File::parse(bytes).ok()?, tag)))
        {
            for symbol in elf
                .symbols()
                .filter(|symbol| symbol.section_index().is_some())
            {
                let is_thumb = elf.architecture() == object::Architecture::Arm
                    && symbol.kind() == SymbolKind::Text;
                let start = (symbol.address() & !u64::from(is_thumb)).wrapping_add(tag);
                all.push(Symbol {
                    name: symbol.name().unwrap_or_default().to_owned(),
                    addresses: start..start.saturating_add(symbol.size()),
                });
            }
        }
        all
    }

    /// The same program for a Cortex-M, if it is for 32-bit Arm at all. That core starts from its
    /// vectors and runs only Thumb, so neither the entry point nor a label need be marked as such.
    pub fn on_cortex_m(mut self) -> Self {
        if matches!(self.isa(), Isa::Arm | Isa::Thumb) {
            let functions = Arc::make_mut(&mut self.functions);
            for function in &mut functions.list {
                function.isa = Isa::Thumb;
            }
            functions.isa = Isa::Thumb;
            functions.is_for_cortex_m = true;
        }
        self
    }

    /// The instruction set of its entry point.
    pub fn isa(&self) -> Isa {
        self.functions.isa
    }

    /// Each function's name, without mangling, and its addresses.
    pub fn functions(&self) -> impl Iterator<Item = (String, Range<u64>)> {
        (self.functions.list.iter())
            .map(|function| (function.demangled(), function.addresses.clone()))
    }

    /// The addresses of the function that holds `address`.
    pub fn function_at(&self, address: u64) -> Option<Range<u64>> {
        (self.functions.containing(address)).map(|function| function.addresses.clone())
    }

    /// The instruction at `address`, if the image holds one there.
    pub fn instruction_at(&self, address: u64) -> Option<Decoded> {
        self.instructions_at(address).into_iter().next()
    }

    /// The instruction at `address`, and after Thumb's IT also those that it covers, with their conditions.
    pub fn instructions_at(&self, address: u64) -> Vec<Decoded> {
        let function = self.functions.containing(address);
        let isa = function.map_or(self.isa(), |function| function.isa);
        let bytes = self
            .bytes_at(address)
            .filter(|_| address.is_multiple_of(isa.alignment()));
        let mut found = bytes.map_or_else(Vec::new, |bytes| {
            isa.decode_with_covered(bytes, untagged(address))
        });
        let tag = address.wrapping_sub(untagged(address));
        for decoded in &mut found {
            decoded.address = decoded.address.wrapping_add(tag);
        }
        found
    }

    /// The image's bytes from `address` to the end of their segment.
    pub fn bytes_at(&self, address: u64) -> Option<&[u8]> {
        // The bytes of a raw image are where its board would have them, and a file with symbols knows better.
        let modules = &self.functions.modules;
        let with_symbols = modules.iter().filter(|module| module.has_symbols);
        with_symbols
            .chain(modules)
            .find_map(|module| module.bytes_at(address))
    }

    /// Each address at which one of Arm's instructions of 32 bits could start, and the bytes there.
    pub(crate) fn arm_words(&self) -> impl Iterator<Item = (u64, &[u8])> {
        (self
            .functions
            .modules
            .iter()
            .flat_map(|module| &module.segments))
        .flat_map(|(start, bytes)| (*start..).zip(bytes.windows(4)).step_by(2))
    }

    /// The instructions of the function that holds `address`, read from its start. Constants
    /// among them may be read as instructions too.
    pub fn instructions_around(&self, address: u64) -> impl Iterator<Item = Decoded> {
        let mut rest = self.function_at(address).unwrap_or_default();
        let groups = std::iter::from_fn(move || {
            let found = rest
                .by_ref()
                .map(|address| self.instructions_at(address))
                .find(|found| !found.is_empty())?;
            let last = found.last()?;
            rest.start = last.address + u64::from(last.size);
            Some(found)
        });
        groups.flatten()
    }

    /// The addresses of the function with this symbol.
    pub fn symbol(&self, name: &str) -> Option<Range<u64>> {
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
        let symbol = || function.demangled();
        let mut frames = Vec::new();
        let holds_it = |file: &&File| {
            self.functions.modules[file.module]
                .bytes_at(address)
                .is_some()
        };
        let debug = self
            .files
            .iter()
            .find(holds_it)
            .and_then(|file| file.debug.lock().ok());
        if let Some(Ok(mut found)) = debug
            .as_ref()
            .map(|debug| debug.find_frames(untagged(address)))
        {
            while let Ok(Some(frame)) = found.next() {
                let name = frame
                    .function
                    .as_ref()
                    .and_then(|name| name.raw_name().ok());
                frames.push(Frame {
                    function: name.map_or_else(symbol, |name| functions::demangled(&name)),
                    // An image from Windows has the other separator.
                    line: frame
                        .location
                        .and_then(|at| Some((at.file?.replace('\\', "/"), at.line.unwrap_or(0)))),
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

    /// The name of the function that holds an address, or else that address.
    pub fn function_name(&self, address: u64) -> String {
        self.functions
            .containing(address)
            .map_or_else(|| format!("{:#x}", untagged(address)), Function::demangled)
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
                function: format!("{:#x}", untagged(address)),
                line: None,
            });
        }
        frames
    }
}
