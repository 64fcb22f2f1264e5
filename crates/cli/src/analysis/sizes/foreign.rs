//! The sizes of code that barebench has not linked. A finished image does not say what refers to what, so
//! its data is that which the calls have read or written.

use super::call_graph::CallGraph;
use crate::analysis::{blank, filled, lower_bound, remarked, unsupported};
use crate::request::Size;
use barebench_report::results::Series;
use barebench_trace::{ByCall, Program, Room, Symbol};
use object::{Object, ObjectSection, SectionKind};
use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::Range;

const NO_SYMBOLS: &str = "the image has no symbols: give a file that has them with --symbols";

pub(crate) struct Foreign<'a> {
    program: &'a Program,
    graph: OnceCell<Option<CallGraph<'a>>>,
    /// The symbols that have a size, sorted by address.
    variables: OnceCell<Vec<Symbol>>,
}

impl<'a> Foreign<'a> {
    pub(crate) fn new(program: &'a Program) -> Self {
        Self {
            program,
            graph: OnceCell::new(),
            variables: OnceCell::new(),
        }
    }

    /// The sections that a size counts. An initialised variable also counts as constants, for its first
    /// value.
    fn sections(&self, size: Size) -> Vec<Range<u64>> {
        use SectionKind::{
            Data, ReadOnlyData, ReadOnlyDataWithRel, ReadOnlyString, Text, UninitializedData,
        };
        let counts = |kind| match size {
            Size::Statics => matches!(kind, Data | UninitializedData),
            _ => matches!(
                kind,
                Data | ReadOnlyData | ReadOnlyDataWithRel | ReadOnlyString | Text
            ),
        };
        let elf = self
            .program
            .elf_with_symbols()
            .and_then(|bytes| object::File::parse(bytes).ok());
        let sections = elf
            .iter()
            .flat_map(|elf| elf.sections())
            .filter(|section| counts(section.kind()));
        sections
            .map(|section| section.address()..section.address().saturating_add(section.size()))
            .collect()
    }

    /// The addresses whose accesses a trace must have.
    pub(crate) fn data(&self) -> Vec<Range<u64>> {
        [self.sections(Size::Constants), self.sections(Size::Statics)].concat()
    }

    pub(crate) fn series(&self, size: Size, room: &Room) -> Series {
        let one = |bytes| {
            filled(
                blank(size.name().to_owned(), None),
                ByCall {
                    calls: vec![bytes],
                    ..ByCall::default()
                },
            )
        };
        let graph = || {
            self.graph
                .get_or_init(|| CallGraph::new(self.program.elf_with_symbols()?).ok())
                .as_ref()
        };
        if size == Size::StackDepth {
            return match room
                .depths
                .calls
                .iter()
                .copied()
                .collect::<Option<Vec<_>>>()
            {
                Some(depths) => one(depths.into_iter().max().unwrap_or(0)),
                None => unsupported(
                    size.name(),
                    "this QEMU does not show the stack pointer: use one that is built with modules, or 9.0 or later",
                ),
            };
        }
        let Some(graph) = graph() else {
            return unsupported(size.name(), NO_SYMBOLS);
        };
        let functions = graph.reached_from(room.instructions.iter().copied());
        let series = match size {
            Size::Code => one(functions
                .iter()
                .map(|function| function.code.len() as u64)
                .sum()),
            _ => remarked(
                one(self.bytes_used(size, room)),
                "it counts each variable that the calls read or wrote, whole",
            ),
        };
        let has_unused_pointer = functions.iter().any(|function| {
            !function
                .references()
                .pointer_calls
                .iter()
                .all(|call| room.instructions.contains(call))
        });
        if room
            .instructions
            .iter()
            .any(|&address| graph.start_of(address).is_none())
        {
            lower_bound(
                series,
                "it leaves out code that is in no function of the first file with symbols",
            )
        } else if size == Size::Code && has_unused_pointer {
            lower_bound(
                series,
                "it has a call through a pointer that never ran, whose target is left out",
            )
        } else {
            series
        }
    }

    fn bytes_used(&self, size: Size, room: &Room) -> u64 {
        let sections = self.sections(size);
        let variables = self.variables.get_or_init(|| self.read_variables());
        let mut named = BTreeSet::new();
        let mut nameless = BTreeSet::new();
        for &(address, bytes) in room
            .accesses
            .iter()
            .filter(|(address, _)| sections.iter().any(|section| section.contains(address)))
        {
            let before = &variables
                [..variables.partition_point(|variable| variable.addresses.start <= address)];
            match before
                .last()
                .filter(|variable| variable.addresses.contains(&address))
            {
                Some(variable) => {
                    _ = named.insert((variable.addresses.start, variable.addresses.end))
                }
                // Strings have no names. Nor have stacks and heaps, which are no statics.
                None if size == Size::Constants && self.program.bytes_at(address).is_some() => {
                    if !nameless.contains(&address) {
                        let starts = sections
                            .iter()
                            .map(|section| section.start)
                            .filter(|&start| start <= address);
                        let lowest = starts
                            .chain(before.last().map(|symbol| symbol.addresses.end))
                            .max();
                        nameless.extend(self.string_around(address, lowest.unwrap_or(address)));
                    }
                    nameless.extend(address..address.saturating_add(bytes.into()))
                }
                None => {}
            }
        }
        let is_stack = |start, end| room.stacks.range(start..=end).next().is_some();
        let is_code = |start| {
            self.program
                .function_at(start)
                .is_some_and(|function| function.start == start)
        };
        named
            .into_iter()
            .filter(|&(start, end)| !is_stack(start + 1, end) && !is_code(start))
            .map(|(start, end)| end - start)
            .sum::<u64>()
            + nameless.len() as u64
    }

    /// The string around `address`, from no lower than `lowest` to the zero that ends it. The range is
    /// empty if there is no such string.
    fn string_around(&self, address: u64, lowest: u64) -> Range<u64> {
        let byte = |address| self.program.bytes_at(address).and_then(<[u8]>::first);
        let is_text = |address: &u64| {
            byte(*address)
                .is_some_and(|byte| !byte.is_ascii_control() || b"\t\n\r\x1b".contains(byte))
        };
        let start = (lowest..address)
            .rev()
            .take_while(is_text)
            .last()
            .unwrap_or(address);
        let end = address + (address..u64::MAX).take_while(is_text).count() as u64;
        if byte(end) == Some(&0) {
            start..end + 1
        } else {
            0..0
        }
    }

    fn read_variables(&self) -> Vec<Symbol> {
        let mut variables = self.program.symbols();
        variables.retain(|symbol| !symbol.addresses.is_empty());
        variables.sort_by_key(|symbol| (symbol.addresses.start, symbol.addresses.end));
        variables
    }
}
