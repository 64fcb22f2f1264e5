//! The analyses, fed with made-up traces of an AArch64 program.

mod isa;
mod leaks;
mod profile;
mod simulator;
mod timing;

use crate::code::Code;
use crate::isa::Isa;
use crate::program::{Function, Functions};
use crate::protocol::{Record, instruction_words};
use crate::stream::{self, Feed};
use crate::windows::{Harness, Landmark, Landmarks, Memory, Windows};
use crate::{Analysis, Error, Frame, Profiler, Role};
use rustc_hash::FxHashMap;
use std::collections::HashMap;
use std::sync::Arc;

const NOP: u32 = 0xd503_201f;
/// `CALL` and `JUMP` go through a register, so they can lead anywhere.
const CALL: u32 = 0xd63f_0060;
const JUMP: u32 = 0xd61f_0060;
const RET: u32 = 0xd65f_03c0;
const ERET: u32 = 0xd69f_03e0;
const THUMB_CALL: [u8; 2] = [0x98, 0x47];
const DC_ZVA: u32 = 0xd50b_7420;

/// Where the harness lies: its call of a body, and from there up its marks.
const HARNESS: u64 = 0x9_0000;

/// The functions `a` to `d`. Instruction n of each is on line n.
const A: u64 = 0x1_0000;
const B: u64 = 0x2_0000;
const C: u64 = 0x3_0000;
const D: u64 = 0x4_0000;

fn frame(address: u64) -> Frame {
    let name = ["a", "b", "c", "d"][(address / A) as usize - 1];
    Frame {
        function: name.into(),
        line: Some((format!("src/{name}.rs"), (address % A / 4) as u32)),
    }
}

#[derive(Default)]
struct Trace {
    words: Vec<u64>,
    blocks: HashMap<(u64, Vec<Vec<u8>>), u32>,
    landmarks: FxHashMap<u64, Landmark>,
    /// The next block is the first of a window.
    is_at_body: bool,
    /// The place of the last block's last instruction, to which accesses belong.
    last_place: u16,
    is_thumb: bool,
    /// Each run of a block gets a new number, so that no model can remember it.
    renumbers_blocks: bool,
    defined_blocks: u32,
}

impl Trace {
    fn push(&mut self, record: Record) -> &mut Self {
        let (first, second) = record.encode();
        self.words.extend([first].into_iter().chain(second));
        self
    }

    fn mark(&mut self, landmark: Landmark) -> &mut Self {
        let known = self.landmarks.iter().find(|(_, known)| **known == landmark);
        let address = known.map_or(
            HARNESS + 0x100 + 4 * self.landmarks.len() as u64,
            |(&address, _)| address,
        );
        self.landmarks.insert(address, landmark);
        self.run(address, 0, &[RET])
    }

    fn window(&mut self, role: Role, body: impl FnOnce(&mut Self)) -> &mut Self {
        self.mark(Landmark::Role(role));
        if self.is_thumb {
            self.block(HARNESS + 2, vec![THUMB_CALL.into()]);
        } else {
            self.run(HARNESS, 0, &[CALL]);
        }
        self.is_at_body = true;
        body(self);
        self.run(HARNESS, 1, &[NOP])
    }

    /// An empty body, then `body` twice.
    fn benchmark(&mut self, body: impl Fn(&mut Self)) -> &mut Self {
        self.mark(Landmark::Benchmark)
            .window(Role::Empty, |trace| _ = trace.run(D, 999, &[RET]))
            .window(Role::First, &body)
            .window(Role::Call, &body)
    }

    fn run(&mut self, function: u64, line: u64, words: &[u32]) -> &mut Self {
        self.block(
            function + line * 4,
            words.iter().map(|word| word.to_le_bytes().into()).collect(),
        )
    }

    fn block(&mut self, address: u64, instructions: Vec<Vec<u8>>) -> &mut Self {
        if std::mem::take(&mut self.is_at_body) {
            self.landmarks.insert(address, Landmark::Body);
        }
        let (next, count) = (self.defined_blocks, instructions.len() as u16);
        if self.renumbers_blocks {
            self.blocks.clear();
        }
        let block = *self
            .blocks
            .entry((address, instructions.clone()))
            .or_insert(next);
        if block == next {
            self.defined_blocks += 1;
            self.push(Record::Define {
                address,
                count,
                is_thumb: self.is_thumb,
            });
            self.words.extend(
                instructions
                    .iter()
                    .flat_map(|bytes| instruction_words(bytes)),
            );
        }
        self.last_place = count - 1;
        self.push(Record::Run { block })
    }

    fn access(&mut self, address: u64, size: u16, is_store: bool) -> &mut Self {
        self.push(Record::Access {
            place: self.last_place,
            address,
            size,
            is_store,
        })
    }

    fn load(&mut self, address: u64) -> &mut Self {
        self.access(address, 8, false)
    }

    fn store(&mut self, address: u64) -> &mut Self {
        self.access(address, 8, true)
    }

    fn feed<W: Windows>(&self, windows: W) -> Result<W::Outcome, Error> {
        let functions = if self.is_thumb {
            crate::Program::raw(Vec::new(), Isa::Thumb)
                .on_cortex_m()
                .functions
        } else {
            let function = |start| Function {
                name: String::new(),
                addresses: start..start + A,
                isa: Isa::Aarch64,
                is_label: false,
            };
            Arc::new(Functions::new(
                [A, B, C, D].map(function).into(),
                Isa::Aarch64,
            ))
        };
        let mut feed = Feed::new(Code::new(functions, windows.cuts()), windows);
        stream::read_words(bytemuck::cast_slice::<_, u8>(&self.words), &mut feed)?;
        feed.finish()
    }

    /// The outcome for each benchmark.
    fn analyse<A: Analysis>(&self, analysis: A) -> Result<Vec<A::Outcome>, Error> {
        let harness = Harness::new(
            Landmarks(self.landmarks.clone()),
            Memory::default(),
            true,
            analysis,
        );
        Ok(self
            .feed(harness)?
            .into_iter()
            .filter_map(|watched| watched.outcome)
            .collect())
    }
}

#[test]
fn a_call_that_the_stream_breaks_off_is_no_sample() {
    let mut trace = Trace::default();
    for _ in 0..2 {
        trace.benchmark(|trace| _ = trace.run(A, 0, &[RET]));
    }
    let calls = |trace: &Trace| {
        let outcomes = trace.analyse(crate::Costs::new(None, false)).unwrap();
        outcomes
            .iter()
            .map(|priced| priced[0].spent.calls.len())
            .collect::<Vec<_>>()
    };
    assert_eq!(calls(&trace), [1, 1]);
    trace.words.pop();
    assert_eq!(calls(&trace), [1, 0]);
}

#[test]
fn a_run_of_unknown_instructions_is_damage() {
    let mut trace = Trace::default();
    trace.push(Record::Run { block: 0 });
    assert!(matches!(
        trace.analyse(Profiler::new(None, false)),
        Err(Error::Damaged)
    ));
}

#[test]
fn a_second_core_is_refused_where_the_plugin_cannot_tell_cores_apart() {
    let outcome = |is_mixed| {
        let mut trace = Trace::default();
        if is_mixed {
            trace.push(Record::CoresAreMixed);
        }
        trace.benchmark(|trace| {
            trace.run(A, 0, &[NOP]).push(Record::Core { number: 1 });
            trace.run(B, 0, &[NOP]).push(Record::Core { number: 0 });
            trace.run(A, 1, &[RET]);
        });
        trace.analyse(Profiler::new(None, false)).map(drop)
    };
    assert!(outcome(false).is_ok());
    assert!(matches!(outcome(true), Err(Error::MixedCores)));
}
