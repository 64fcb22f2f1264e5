//! The leak check of firmware that knows nothing of barebench. Each secret has a boot of its own, in which
//! the machine [plants](crate::Plant) it as the first window opens.

use super::{LeakCheck, Verdict};
use crate::analysis::{Analysis, Role, Window};
use crate::code::PerBlock;
use crate::{Contexts, Error, Step};
use barebench_timing::EffectKind;
use rustc_hash::FxHashSet;
use std::ops::Range;

/// How one boot went.
#[derive(Clone, Debug, Default)]
pub struct Tried {
    /// Where the machine has written each part of the secret.
    pub parts: Vec<Range<u64>>,
    /// For each of `parts`: whether the call has read some of it before writing there.
    pub were_read: Vec<bool>,
    /// The call has ended.
    pub has_ended: bool,
}

/// A check that goes from boot to boot. It is its own outcome.
pub struct Trial {
    /// The check, or `None` once it has been handed on to the next boot's trial.
    check: Option<LeakCheck>,
    /// The chains of calls so far, as each must keep its number in every boot.
    contexts: Contexts,
    lengths: Vec<u64>,
    boots: u32,
    window: Option<Window>,
    tried: Tried,
    /// The bytes of the secret that the call has overwritten.
    overwritten: FxHashSet<u64>,
}

impl Trial {
    /// A check of a secret whose parts have these lengths.
    pub fn new(check: LeakCheck, lengths: Vec<u64>) -> Self {
        Self {
            contexts: check.contexts(),
            check: Some(check),
            lengths,
            boots: 0,
            window: None,
            tried: Tried::default(),
            overwritten: FxHashSet::default(),
        }
    }

    /// The number of the secret for the next boot, unless there have been enough. The first is tried twice.
    pub fn next_secret(&self) -> Option<u32> {
        let check = self.check.as_ref()?;
        (!check.is_done()).then(|| self.boots.saturating_sub(1))
    }

    /// What all the boots have shown.
    pub fn verdict(mut self) -> Result<Verdict, Error> {
        self.check
            .as_mut()
            .map_or(Ok(Verdict::default()), |check| check.finish(&self.contexts))
    }

    fn role(&self) -> Window {
        Window::alone(match self.boots {
            0 => Role::Reference,
            1 => Role::Control,
            _ => Role::Call,
        })
    }
}

impl Analysis for Trial {
    type Outcome = (Self, Tried);

    fn contexts(&self) -> Contexts {
        self.contexts.clone()
    }

    fn open(&mut self, window: Window) {
        if self.window.is_none() && !self.tried.has_ended {
            self.window = Some(window);
            let role = self.role();
            if let Some(check) = &mut self.check {
                check.open(role);
            }
        }
    }

    fn step(&mut self, step: &Step<'_>) {
        if self
            .window
            .is_none_or(|window| window.strand != step.strand)
        {
            return;
        }
        let Tried {
            parts, were_read, ..
        } = &mut self.tried;
        for effect in step.effects {
            if let (EffectKind::Register, Some(length)) =
                (effect.kind, self.lengths.get(parts.len()))
            {
                parts.push(effect.value..effect.value.saturating_add(*length));
                were_read.push(false);
            } else if effect.is_access() {
                let end = effect.value.saturating_add(effect.size.into());
                for (part, was_read) in parts.iter().zip(&mut *were_read) {
                    let mut bytes = effect.value.max(part.start)..end.min(part.end);
                    if effect.kind == EffectKind::Load {
                        *was_read |= bytes.any(|byte| !self.overwritten.contains(&byte));
                    } else {
                        self.overwritten.extend(bytes);
                    }
                }
            }
        }
        if let Some(check) = &mut self.check {
            check.step(step);
        }
    }

    fn close(&mut self, window: Window) {
        if self.window.take_if(|own| own.slot == window.slot).is_some() && window.role == Role::Call
        {
            self.tried.has_ended = true;
            let role = self.role();
            if let Some(check) = &mut self.check {
                check.close(role);
            }
        }
    }

    fn is_done(&self) -> bool {
        self.tried.has_ended
    }

    fn finish(&mut self, contexts: &Contexts) -> Result<Self::Outcome, Error> {
        // The next boot numbers its blocks anew.
        let check = self.check.take().map(|check| LeakCheck {
            owed: PerBlock::default(),
            ..check
        });
        let next = Self {
            check,
            contexts: contexts.clone(),
            lengths: std::mem::take(&mut self.lengths),
            boots: self.boots + u32::from(self.tried.has_ended),
            window: None,
            tried: Tried::default(),
            overwritten: FxHashSet::default(),
        };
        Ok((next, std::mem::take(&mut self.tried)))
    }
}
