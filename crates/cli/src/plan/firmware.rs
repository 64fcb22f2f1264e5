//! The boots that firmware of the user's own needs.
//!
//! One serves most requests. It is started again if its trace shows a better way: that the boot is too
//! long to trace, or that the code runs elsewhere. A span that crosses threads, and each subject under
//! `--cold`, has its own.

use crate::analysis::ending::{self, ExplainedEnding};
use crate::analysis::findings::{Evidence, Finding, MOST_CALLS};
use crate::analysis::timing;
use crate::collect::Firmware;
use crate::request::subjects::Subject;
use anyhow::{Result, bail};
use barebench_board::Architecture;
use barebench_trace::windows::{Calls, Choices, Followed, Stop, Stretch};
use barebench_trace::{Analysis, Detail, Inquiry, Inspected, Inspection, Moved, Timeline};
use std::path::PathBuf;

/// The most places at which code is followed. Code that is found at more is most likely loaded at
/// random.
const MOST_MOVES: usize = 8;

/// Firmware, and how long to follow it.
pub(crate) struct FirmwareSession {
    pub(crate) firmware: Firmware,
    /// What `--calls` asks for.
    pub(crate) calls: Option<usize>,
    /// The files of the firmware's program, by their numbers.
    pub(crate) files: Vec<PathBuf>,
    /// `--guesses` has yet to be answered.
    pub(crate) owes_guesses: bool,
}

/// What the tracer followed in one boot, and how the boot ended.
pub(super) struct ExplainedBoot<T> {
    pub(super) followed: Followed<T>,
    pub(super) ending: ExplainedEnding,
}

impl FirmwareSession {
    /// What an inquiry finds of each subject, in their order.
    pub(crate) fn inspect<'a>(
        &mut self,
        subjects: &'a [Subject],
        inquiry: &Inquiry,
    ) -> Result<Vec<Finding<'a>>> {
        let all: Vec<_> = subjects.iter().collect();
        let mut findings = Vec::new();
        // Emptying the caches for one subject would disturb another that is under way.
        for group in all.chunks(if inquiry.is_cold { 1 } else { all.len() }) {
            let is_whole = group
                .iter()
                .any(|subject| matches!(subject.stretch, Stretch::Whole { .. }));
            let crossing = self.inspect_together(group, inquiry, is_whole, &mut findings)?;
            if !crossing.is_empty() {
                self.inspect_together(&crossing, inquiry, true, &mut findings)?;
            }
        }
        findings.sort_by_key(|finding| {
            all.iter()
                .position(|subject| subject.name == finding.subject.name)
        });
        Ok(findings)
    }

    /// Inspects these subjects in shared boots, and adds to `findings`. Returns the spans that were
    /// given up because they cross threads.
    fn inspect_together<'a>(
        &mut self,
        subjects: &[&'a Subject],
        inquiry: &Inquiry,
        is_by_core: bool,
        findings: &mut Vec<Finding<'a>>,
    ) -> Result<Vec<&'a Subject>> {
        let mut waiting = subjects.to_vec();
        let mut crossing = Vec::new();
        let mut is_late = false;
        while !waiting.is_empty() {
            let choices = Choices {
                is_by_core,
                is_late,
                ..self.choices(&waiting)
            };
            let mut boot = self.follow(&waiting, inquiry, &choices)?;
            if is_late
                && boot.ending.may_hide_a_fault
                && boot.followed.rows.iter().all(|row| row.windows == 0)
            {
                // There are no figures to be had, and only a whole trace can say why.
                let whole = self.follow(
                    &waiting,
                    inquiry,
                    &Choices {
                        is_late: false,
                        minds_long_boot: false,
                        ..choices.clone()
                    },
                )?;
                if whole.ending.has_failed {
                    boot = whole;
                }
            }
            let ExplainedBoot {
                mut followed,
                ending,
            } = boot;
            let evidence = Evidence {
                program: &self.firmware.program,
                choices: &choices,
                ending: &ending,
                wanted: self.calls,
            };
            let inspected = std::mem::take(&mut followed.outcome.0);
            let mut found = evidence.findings(&waiting, &followed, inspected);
            crossing.extend(followed.crossing.iter().map(|&number| waiting[number]));

            let is_put_off = |number: &usize| {
                followed.stop == Stop::LongBoot
                    && followed
                        .rows
                        .iter()
                        .all(|row| row.stretch != *number || row.windows == 0)
            };
            waiting = (0..waiting.len())
                .filter(is_put_off)
                .map(|number| waiting[number])
                .collect();
            found.retain(|finding| {
                waiting
                    .iter()
                    .all(|subject| subject.name != finding.subject.name)
            });
            findings.append(&mut found);
            is_late = true;
        }
        Ok(crossing)
    }

    /// All that the cores ran while any of the subjects was under way.
    pub(crate) fn timeline(&mut self, subjects: &[Subject]) -> Result<Timeline> {
        let (subjects, inquiry): (Vec<_>, _) = (
            subjects.iter().collect(),
            Inquiry {
                timeline: true,
                ..Inquiry::default()
            },
        );
        let choices = Choices {
            is_by_core: true,
            ..self.choices(&subjects)
        };
        let mut boot = self.follow(&subjects, &inquiry, &choices)?;
        if boot.followed.stop == Stop::LongBoot {
            boot = self.follow(&subjects, &inquiry, &started_late(choices))?;
        }
        Ok(boot.followed.outcome.1)
    }

    fn follow(
        &mut self,
        subjects: &[&Subject],
        inquiry: &Inquiry,
        choices: &Choices,
    ) -> Result<ExplainedBoot<(Vec<Inspected>, Timeline)>> {
        let board = &self.firmware.image.board;
        let inquiry = Inquiry {
            chip: timing::chip(board)?,
            flash: board.mcu.as_ref().map(|_| board.flash_settings_at_reset()),
            skipped: self
                .firmware
                .interventions
                .skipped
                .iter()
                .map(|&entry| entry.into())
                .collect(),
            ..inquiry.clone()
        };
        for _ in 0..=MOST_MOVES {
            let keys = subjects.iter().flat_map(|subject| {
                subject.key.iter().flat_map(|key| {
                    subject
                        .true_starts
                        .iter()
                        .map(|&start| (start, key.clone()))
                })
            });
            let detail = Detail {
                keys: keys.collect(),
                ..inquiry.detail(&self.firmware.program)
            };
            let own = inquiry.clone();
            let boot = self.boot(choices, detail, move || Inspection::new(own))?;
            match boot.followed.stop {
                Stop::Moved(moved) => self.note(moved),
                _ => return Ok(boot),
            }
        }
        bail!(
            "the code runs at more than {MOST_MOVES} places, or at another in each boot: name each with --symbols FILE@OFFSET, or turn its randomisation off"
        )
    }

    pub(super) fn choices(&self, subjects: &[&Subject]) -> Choices {
        let stretches: Vec<_> = subjects
            .iter()
            .map(|subject| subject.stretch.clone())
            .collect();
        let is_whole = stretches
            .iter()
            .any(|stretch| matches!(stretch, Stretch::Whole { .. }));
        Choices {
            most_calls: self.calls.filter(|_| !is_whole).unwrap_or(MOST_CALLS),
            // A microcontroller's boot is short, and what it leaves in the flash's cache and registers
            // matters.
            minds_long_boot: !is_whole
                && self.firmware.image.board.architecture() != Some(Architecture::CortexM),
            minds_idling: !is_whole && self.calls.is_none(),
            stretches,
            ..Choices::default()
        }
    }

    pub(super) fn boot<A: Analysis<Outcome: Send + 'static>>(
        &mut self,
        choices: &Choices,
        mut detail: Detail,
        analysis: impl FnOnce() -> A + Send + 'static,
    ) -> Result<ExplainedBoot<A::Outcome>> {
        if choices.is_late {
            detail.starts = choices.stretches.iter().flat_map(Stretch::starts).collect();
        }
        let own = choices.clone();
        let witnessed = self
            .firmware
            .boot(&detail, move || Calls::new(own, analysis()))?;
        if std::mem::take(&mut self.owes_guesses) {
            for guess in &witnessed.ending.guesses {
                eprintln!("{}", ending::guess_line(guess, &self.firmware.program));
            }
        }
        Ok(ExplainedBoot {
            ending: ending::explain(&self.firmware, &witnessed)?,
            followed: witnessed.outcome,
        })
    }

    fn note(&mut self, moved: Moved) {
        let file = self.files[moved.file].display();
        eprintln!(
            "note: code of {file} runs at other addresses, so it is booted again. --symbols {file}@{:#x} saves that",
            moved.offset
        );
        self.firmware.program.place(moved);
    }
}

pub(super) fn started_late(choices: Choices) -> Choices {
    Choices {
        is_late: true,
        minds_long_boot: false,
        ..choices
    }
}
