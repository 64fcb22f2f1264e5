//! Compares the calls of one body on many secrets.
//!
//! The first call warms up what initialises itself lazily. Then comes the reference. The control
//! has the same secret, and so shows whether a difference in a later one can be blamed on the secret
//! at all. Each later call is compared with the reference, and with the last one that was not like
//! it: the reference's secret is zero, for which code may take a way of its own.

mod align;
mod clues;
mod findings;
mod graph;
mod trial;

pub use clues::LeakKind;
pub use findings::{Leak, Stack};
pub use trial::{Trial, Tried};

use super::{Analysis, Role, Window};
use crate::code::PerBlock;
use crate::isa::OperandSource;
use crate::{Accesses, Block, Contexts, Detail, Error, Probes, Step};
use barebench_timing::{EffectKind, OperandTime};
use clues::{Clue, Clues, Recording};
use findings::{Findings, Site, stack_of};
use graph::Graph;
use std::collections::BTreeSet;

/// How many secrets to try. It is the same number on every machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// The fewest secrets to try.
    pub least: u32,
    /// The most secrets to try.
    pub most: u32,
    /// Between `least` and `most`, secrets are tried until this many instructions have run.
    pub instructions: u64,
}

/// What a [`LeakCheck`] found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    /// The different secrets whose calls ended.
    pub secrets: u32,
    /// The check ended by itself, and not because the trace broke off.
    pub is_complete: bool,
    /// The instructions of the call with the first secret.
    pub instructions: u64,
    /// The leaks, in the order in which a call comes to them.
    pub leaks: Vec<Leak>,
    /// Where two calls with one secret differed, so that nothing can be said about secrets.
    pub unrepeatable: Option<Leak>,
    /// The instructions of which QEMU hid what was to be compared.
    pub unseen: Vec<(LeakKind, Stack)>,
}

/// Looks for branches, addresses and operands that depend on a secret, in windows that do not overlap.
pub struct LeakCheck {
    budget: Budget,
    probes: Probes,
    owed: PerBlock<Vec<Owed>>,
    progress: CheckState,
}

/// An instruction whose operands are wanted.
struct Owed {
    place: u16,
    /// The fewest effects that give all its operands.
    fewest: usize,
    /// The kind of leak that a difference in the operands is.
    kind: LeakKind,
    /// The rule by which a timing model times the instruction.
    time: Option<OperandTime>,
}

/// What is known of one benchmark.
#[derive(Default)]
struct CheckState {
    /// The role of the open window.
    role: Option<Role>,
    /// The instructions of all the benchmark's windows.
    instructions: u64,
    recording: Recording,
    reference: Clues,
    /// The last call that was not like the reference, and the number of its secret.
    latest: Option<(Clues, u32)>,
    graph: Graph,
    findings: Findings,
    unseen: BTreeSet<(LeakKind, Site)>,
    is_unrepeatable: bool,
    verdict: Verdict,
    failure: Option<Error>,
}

impl LeakCheck {
    /// A check of a program with these probes.
    pub fn new(probes: Probes, budget: Budget) -> Self {
        Self {
            budget,
            probes,
            owed: PerBlock::default(),
            progress: CheckState::default(),
        }
    }

    /// What a trace must hold for a check with these probes.
    pub fn detail(probes: Probes) -> Detail {
        Detail {
            accesses: Accesses::All,
            probes,
            ..Detail::default()
        }
    }
}

#[cold]
fn owed_by(block: &Block, probes: &Probes) -> Vec<Owed> {
    let mut owed = Vec::new();
    for (place, instruction) in block.instructions.iter().enumerate() {
        let Some(sources) = probes.sources.get(&instruction.address) else {
            continue;
        };
        let in_memory = sources.contains(&OperandSource::Memory);
        let elsewhere = sources
            .iter()
            .any(|source| *source != OperandSource::Memory);
        let is_address = block
            .decode(place)
            .is_some_and(|decoded| !decoded.address_sources().is_empty());
        owed.push(Owed {
            place: place as u16,
            fewest: usize::from(in_memory) + usize::from(elsewhere),
            kind: if is_address {
                LeakKind::Address
            } else {
                LeakKind::Operand
            },
            time: probes.core.and_then(|core| {
                if core.is_cortex_m() {
                    OperandTime::of(core, block.ops()[place])
                } else {
                    OperandTime::on_cortex_a(core, block.cortex_a_ops()[place])
                }
            }),
        });
    }
    owed
}

impl CheckState {
    #[inline]
    fn note_unseen(&mut self, step: &Step<'_>, owed: &[Owed]) {
        let block = step.block;
        let mut note =
            |kind, address| _ = self.unseen.insert((kind, (address, step.context as u16)));
        let address_of = |place: u16| block.instructions[usize::from(place)].address;
        for &Owed {
            place,
            fewest,
            kind,
            ..
        } in owed
        {
            if step.count(place, EffectKind::Operands) < fewest
                && step.count(place, EffectKind::Skipped) == 0
            {
                note(kind, address_of(place));
            }
        }
        let has_operands = |address| owed.iter().any(|owed| address_of(owed.place) == address);
        for address in step
            .silent_moves()
            .filter(|&address| !has_operands(address))
        {
            note(LeakKind::Address, address);
        }
        // Only on a Cortex-M does the plugin tell whether a branch to the next instruction was taken.
        if block.exit().target == Some(block.end)
            && block.exit().is_conditional
            && !block.is_for_cortex_m
        {
            note(LeakKind::Branch, block.last);
        }
    }

    #[inline]
    fn record(&mut self, step: &Step<'_>, at: u64, kind: LeakKind, value: u64) {
        self.record_timed(step, at, kind, value, 0);
    }

    #[inline]
    fn record_timed(&mut self, step: &Step<'_>, at: u64, kind: LeakKind, value: u64, cycles: u8) {
        let clue = Clue {
            at,
            kind,
            value,
            cycles,
            depth: step.depth,
            context: step.context as u16,
        };
        if let Err(error) = self.recording.push(clue, self.reference.all()) {
            self.failure = Some(error);
        }
    }

    /// Compares the call that has ended, whose secret has this number, with earlier ones.
    fn judge(&mut self, role: Role, secret: u32) -> Result<(), Error> {
        let recording = std::mem::take(&mut self.recording);
        let Some(clues) = recording.finish(self.reference.all())? else {
            return Ok(());
        };
        if role == Role::Reference {
            self.reference = clues;
            return Ok(());
        }
        if self.latest.is_none() {
            self.graph.add(self.reference.all());
        }
        self.graph.add(clues.all());
        let latest = self.latest.as_ref().map(|(clues, number)| (clues, *number));
        for (earlier, number) in [(&self.reference, 0)].into_iter().chain(latest) {
            align::compare(
                [earlier.all(), clues.all()],
                &mut self.graph,
                |difference| {
                    self.findings.add(difference, [number, secret]);
                },
            );
        }
        self.latest = Some((clues, secret));
        Ok(())
    }
}

impl Analysis for LeakCheck {
    type Outcome = Verdict;

    fn contexts(&self) -> Contexts {
        Contexts::new(true)
    }

    fn open(&mut self, window: Window) {
        self.progress.role = Some(window.role);
    }

    fn step(&mut self, step: &Step<'_>) {
        let (block, progress) = (step.block, &mut self.progress);
        progress.instructions += block.instructions.len() as u64;
        match progress.role {
            Some(Role::Reference) => {
                progress.verdict.instructions += block.instructions.len() as u64
            }
            Some(Role::Control | Role::Call) => {}
            _ => return,
        }
        let owed = self.owed.get(block, || owed_by(block, &self.probes));
        progress.note_unseen(step, owed);
        for effect in step.effects {
            let at = block
                .instructions
                .get(usize::from(effect.place))
                .map_or(block.last, |instruction| instruction.address);
            match effect.kind {
                EffectKind::Load | EffectKind::Store => {
                    progress.record(
                        step,
                        at,
                        LeakKind::Address,
                        effect.value ^ u64::from(effect.size) << 48,
                    );
                }
                EffectKind::Operands => {
                    let own = owed.iter().find(|owed| owed.place == effect.place);
                    let cycles = own.and_then(|own| own.time?.cycles(&step.operands(own.place)));
                    let kind = own.map_or(LeakKind::Operand, |own| own.kind);
                    progress.record_timed(step, at, kind, effect.value, cycles.unwrap_or(0) as u8);
                }
                _ => {}
            }
        }
        if block.exit().kind.is_branch() || step.next != Some(block.end) {
            // A branch to the next instruction goes there either way. If it was not taken, it is given its
            // own address plus one, which also stands for code that runs on past a branch.
            let last = block.instructions.len() as u16 - 1;
            let fell_through =
                block.exit().target == Some(block.end) && step.count(last, EffectKind::Skipped) > 0;
            let way_on = if fell_through {
                block.last + 1
            } else {
                step.next.unwrap_or(0)
            };
            progress.record(step, block.last, LeakKind::Branch, way_on);
        }
    }

    fn close(&mut self, window: Window) {
        let progress = &mut self.progress;
        progress.role = None;
        let secret = match window.role {
            Role::Reference | Role::Control => 0,
            Role::Call => progress.verdict.secrets,
            _ => return,
        };
        if let Err(error) = progress.judge(window.role, secret) {
            progress.failure = Some(error);
        }
        if window.role == Role::Reference {
            return;
        }
        let Budget {
            least,
            most,
            instructions,
        } = self.budget;
        let secrets = secret + 1;
        progress.is_unrepeatable = window.role == Role::Control && !progress.findings.is_empty();
        progress.verdict.secrets = secrets;
        progress.verdict.is_complete = secrets >= most
            || (secrets >= least && progress.instructions >= instructions)
            || progress.is_unrepeatable;
    }

    fn is_done(&self) -> bool {
        self.progress.verdict.is_complete || self.progress.failure.is_some()
    }

    fn finish(&mut self, contexts: &Contexts) -> Result<Verdict, Error> {
        let mut progress = std::mem::take(&mut self.progress);
        let unseen = progress.unseen.into_iter();
        progress.verdict.unseen = unseen
            .map(|(kind, site)| (kind, stack_of(site, contexts)))
            .collect();
        let leaks = progress.findings.into_leaks(contexts);
        if progress.is_unrepeatable {
            progress.verdict.unrepeatable = leaks.into_iter().next();
        } else {
            progress.verdict.leaks = leaks;
        }
        progress.failure.map_or(Ok(progress.verdict), Err)
    }
}
