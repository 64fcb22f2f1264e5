//! Finds the value that ends a loop which waits on a device's register.
//!
//! Once an instruction has read the same register a few times in a row, the code from there on is
//! rehearsed with other values in that register. A rehearsal leaves no trace and takes no time.

use crate::blocks::Blocks;
use crate::bus::Core;
use crate::fault::Trap;
use crate::op::{LR, SP};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

/// The reads in a row that make a wait. Code that only looks at a register does so once or twice.
const LOOKS_IN_A_WAIT: u32 = 3;
/// More instructions than this between two looks are work, and no wait.
const LONGEST_TURN: u64 = 200;
/// Code that has not come back after so many instructions has left its loop.
const LONGEST_REHEARSAL: usize = 1000;
/// The most guesses that are listed. Waits for ever new values would otherwise fill the memory.
const MOST_LISTED: usize = 1000;

/// A value that a register was given, to end a wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guess {
    /// The address of the register.
    pub register: u32,
    /// The value that the register had.
    pub former: u32,
    /// The value that the register was given.
    pub value: u32,
    /// The address of the instruction that waited.
    pub instruction: u32,
}

/// The latest reads by one instruction.
#[derive(Clone, Copy, Default)]
struct Looks {
    register: u32,
    /// How many instructions had run by the last read. `changes` counts the writes to devices likewise.
    instructions: u64,
    changes: u64,
    in_a_row: u32,
    /// How often no value has ended the instruction's loop.
    failures: u32,
}

/// How a rehearsal ended, from the least telling on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    /// The code ended in a fault, or in a loop of one instruction.
    Wrecked,
    CameBack,
    /// The code did not come back to the waiting instruction, or used another register first.
    Left,
}

struct Rehearsal {
    /// The address of each block.
    path: Vec<u32>,
    /// The addresses of the devices' registers that were used, each with the place of its block in the path.
    registers_used: Vec<(u32, usize)>,
    outcome: Outcome,
}

#[derive(Default)]
pub(crate) struct Waits {
    /// The latest reads of each instruction, by the instruction's address.
    looks: FxHashMap<u32, Looks>,
    /// The guesses, in the order in which each was first made.
    pub(crate) guesses: Vec<Guess>,
}

impl Waits {
    /// Notes that an instruction which uses devices has run. `instructions` counts all that have run.
    pub(crate) fn note(&mut self, instruction: u32, instructions: u64, core: &mut Core) {
        let Some(register) = core.devices.last_read.take() else {
            return;
        };
        let (looks, changes) = (
            self.looks.entry(instruction).or_default(),
            core.devices.changes,
        );
        let goes_on = (looks.register, looks.changes) == (register, changes)
            && instructions - looks.instructions <= LONGEST_TURN;
        *looks = Looks {
            register,
            instructions,
            changes,
            in_a_row: if goes_on { looks.in_a_row + 1 } else { 1 },
            ..*looks
        };
    }

    /// Ends the wait of the instruction at which a core stands, if it has come to one.
    pub(crate) fn relieve(&mut self, core: &mut Core, blocks: &mut Blocks) {
        let instruction = core.registers.next;
        // A loop that only reads many values is tried less and less often.
        let is_due =
            |looks: &&mut Looks| looks.in_a_row >= LOOKS_IN_A_WAIT << (2 * looks.failures.min(12));
        let Some(looks) = self.looks.get_mut(&instruction).filter(is_due) else {
            return;
        };
        let (register, former) = (looks.register, core.devices.kept(looks.register));
        let usual = rehearse(core, blocks, register, former, None);
        if usual.outcome != Outcome::CameBack {
            return;
        }
        looks.in_a_row = 0;
        let Some(value) = best_value(core, blocks, register, &usual) else {
            looks.failures += 1;
            return;
        };
        looks.failures = 0;
        core.devices.guess(register, value);
        let guess = Guess {
            register,
            former,
            value,
            instruction,
        };
        if self.guesses.len() < MOST_LISTED && !self.guesses.contains(&guess) {
            self.guesses.push(guess);
        }
    }
}

/// The value that ends the wait with the fewest changes.
fn best_value(
    core: &mut Core,
    blocks: &mut Blocks,
    register: u32,
    usual: &Rehearsal,
) -> Option<u32> {
    let former = core.devices.kept(register);
    let flipping = |bits: &[u32]| -> Vec<u32> {
        let mut values: Vec<_> = bits
            .iter()
            .flat_map(|bits| (0..32).map(move |place| former ^ bits << place))
            .collect();
        // A device mostly sets a bit to say that it is ready, and the bits that are set are the code's own.
        values.sort_by_key(|value| (former & !value).count_ones());
        values
    };
    let compared = core
        .registers
        .general
        .into_iter()
        .flat_map(|value| [former | value, former & !value, value]);
    let single_bits = (0..32).map(|place| 1 << place);
    let rounds = [
        flipping(&[1]),
        flipping(&[0b11, 0b101, 0b111]),
        compared
            .chain([u32::MAX, 0])
            .chain(single_bits)
            .chain(0..256)
            .collect(),
    ];
    let mut readings = usual
        .registers_used
        .iter()
        .filter(|(used, _)| used & !3 == register);
    let second_reading = readings.nth(1).map_or(usize::MAX, |&(_, place)| place);
    rounds.into_iter().find_map(|values| {
        let ending = values.into_iter().filter_map(|value| {
            let rehearsal = rehearse(core, blocks, register, value, Some(usual));
            let shared = rehearsal
                .path
                .iter()
                .zip(&usual.path)
                .take_while(|(own, usual)| own == usual)
                .count();
            (rehearsal.outcome == Outcome::Left).then_some((value, shared))
        });
        // A loop that reads the register again does so to look for errors. Among the tests of one reading,
        // the tests for errors come first.
        ending
            .min_by_key(|&(_, shared)| (shared > second_reading, Reverse(shared)))
            .map(|(value, _)| value)
    })
}

/// Runs on with a value in a register, and then puts all back as it was.
fn rehearse(
    core: &mut Core,
    blocks: &mut Blocks,
    register: u32,
    value: u32,
    usual: Option<&Rehearsal>,
) -> Rehearsal {
    let saved = (
        core.registers.clone(),
        core.system.clone(),
        core.devices.clone(),
        core.has_changed_flash,
    );
    core.journal = Some(Vec::new());
    core.may_use_devices = true;
    core.forget_pages();
    core.devices.guess(register, value);

    let rehearsal = follow(core, blocks, usual);

    for (place, former) in core.journal.take().into_iter().flatten().rev() {
        core.memory.bytes[place] = former;
    }
    (
        core.registers,
        core.system,
        core.devices,
        core.has_changed_flash,
    ) = saved;
    core.forget_pages();
    rehearsal
}

fn follow(core: &mut Core, blocks: &mut Blocks, usual: Option<&Rehearsal>) -> Rehearsal {
    // The same instruction may wait for something else on behalf of another caller.
    let whereabouts = |core: &Core| {
        [
            core.registers.next,
            core.registers.get(SP),
            core.registers.get(LR),
        ]
    };
    let start = whereabouts(core);
    let (mut path, mut registers_used, mut instructions) = (Vec::new(), Vec::new(), 0);
    let outcome = loop {
        let Ok(number) = blocks.next(core) else {
            break Outcome::Wrecked;
        };
        let block = &blocks.all[number];
        path.push(block.start);
        instructions += block.instructions.len();
        core.devices.last_used = None;
        match block.run(core) {
            Err((_, Trap::Fault(_))) => break Outcome::Wrecked,
            Err(_) => break Outcome::Left,
            Ok(()) => {
                registers_used.extend(core.devices.last_used.map(|used| (used, path.len() - 1)))
            }
        }
        let is_news = |register: &u32| {
            usual.is_some_and(|usual| {
                usual
                    .registers_used
                    .iter()
                    .all(|(used, _)| used != register)
            })
        };
        if core.registers.next == block.start && block.instructions.len() == 1 {
            break Outcome::Wrecked;
        } else if instructions > LONGEST_REHEARSAL
            || core.devices.last_used.as_ref().is_some_and(is_news)
        {
            break Outcome::Left;
        } else if whereabouts(core) == start {
            break Outcome::CameBack;
        }
    };
    Rehearsal {
        path,
        registers_used,
        outcome,
    }
}
