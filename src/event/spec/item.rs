//! One event of a spec, taken apart.

use super::builder::Builder;
use super::cpustat;
use super::error::{Fault, Problem};
use super::lookup::{self, Base, Head, Scope};
use super::syntax::{self, key_and_value, trim};
use crate::event::{Event, PmuInfo};
use core::fmt;

/// One event of a spec, written as `[picN=][pmu::]head[/terms/][:words]`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Item<'a> {
    pub(super) token: &'a str,
    /// The token without its pin.
    pub(super) text: &'a str,
    pub(super) pin: Option<u8>,
}

struct Parts<'a> {
    prefix: Option<&'a str>,
    head: &'a str,
    terms: Option<&'a str>,
    words: Option<&'a str>,
}

impl<'a> Item<'a> {
    pub(super) fn parse(token: &'a str) -> Result<Self, Fault<'a>> {
        let (key, value) = key_and_value(token);
        let pin = syntax::strip_prefix(key, "pic").and_then(syntax::counter);
        let text = match (pin, value) {
            (Some(_), None | Some("")) => return Err(Problem::PinWithoutEvent.at(token)),
            (Some(_), Some(text)) => text,
            (None, _) if token.is_empty() => return Err(Problem::Empty.at(token)),
            (None, _) => token,
        };
        Ok(Self { token, text, pin })
    }

    /// The name that perf's term `name=` gives.
    pub(super) fn label(&self) -> Option<&'a str> {
        self.parts().ok()?.terms().find_map(label)
    }

    /// Builds the event, with the settings in `list`, and writes its name if asked to.
    pub(super) fn event(
        &self,
        pmu: &PmuInfo,
        list: &'a str,
        name: Option<&mut fmt::Formatter<'_>>,
    ) -> Result<Event, Fault<'a>> {
        let parts = self.parts()?;
        let (head, head_term) = parts.head(pmu)?;
        let masks = head.masks;
        let mut name = name.map(|f| f as &mut dyn fmt::Write);
        let has_name = matches!(head.base, Base::Generic(..) | Base::Native(..));
        let mut builder = Builder::new(pmu, head, self.text, name.take_if(|_| has_name));
        if let Some(masks) = masks {
            builder.word(masks)?;
        }
        for (place, term) in parts.terms().enumerate() {
            match label(term) {
                Some(label) if !is_plain(label) => return Err(Problem::BadLabel.at(term)),
                None if head_term != Some(place) => builder.word(term)?,
                _ => {}
            }
        }
        for word in parts.words() {
            builder.word(word)?;
        }
        if let Some(name) = name {
            let _ = write!(name, "{}", syntax::plain(self.text));
            builder.continue_name(Some(name));
        }
        for setting in cpustat::settings(pmu, list) {
            if setting.counter.is_none() || setting.counter == self.pin {
                builder.setting(&setting)?;
            }
        }
        builder.finish(self.pin)
    }

    fn parts(&self) -> Result<Parts<'a>, Fault<'a>> {
        let (prefix, text) = match self.text.split_once("::") {
            Some((prefix, rest))
                if !prefix.contains([':', '/']) && lookup::is_pmu(trim(prefix)) =>
            {
                (Some(trim(prefix)), rest)
            }
            Some((prefix, _)) if !prefix.contains([':', '/']) => {
                return Err(Problem::UnknownPmu.at(trim(prefix)));
            }
            _ => (None, self.text),
        };
        let (head, terms, words) = match (text.split_once('/'), text.split_once(':')) {
            (Some((head, rest)), _) => {
                let (terms, rest) = rest.split_once('/').ok_or(Problem::OpenTerms.at(text))?;
                let rest = trim(rest);
                let words =
                    Some(rest.strip_prefix(':').unwrap_or(rest)).filter(|_| !rest.is_empty());
                (head, Some(syntax::without_last_comma(terms)), words)
            }
            (None, Some((head, words))) => (head, None, Some(words)),
            (None, None) => (text, None, None),
        };
        Ok(Parts {
            prefix,
            head: trim(head),
            terms,
            words,
        })
    }
}

impl<'a> Parts<'a> {
    fn terms(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let terms = self.terms.filter(|terms| !terms.is_empty());
        terms
            .into_iter()
            .flat_map(|terms| terms.split(','))
            .map(trim)
    }

    fn words(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.words
            .into_iter()
            .flat_map(|words| words.split(':'))
            .map(trim)
    }

    /// The event, and the place of the term that named it if one did.
    fn head(&self, pmu: &PmuInfo) -> Result<(Head<'a>, Option<usize>), Fault<'a>> {
        let next = self.words().next();
        if self.terms.is_none() || !lookup::is_pmu(self.head) {
            let scope = self
                .prefix
                .map_or(Ok(Scope::any(pmu)), |name| Scope::of(pmu, name))?;
            return Ok((scope.find(self.head, next)?, None));
        }
        let scope = Scope::of(pmu, self.head)?;
        let has = |keys: &[&'static str], term| {
            syntax::spelling(keys.iter().copied(), key_and_value(term).0).is_some()
        };
        if self.terms().any(|term| has(&["event", "config"], term)) {
            return Ok((scope.blank(), None));
        }
        let mut bare = self.terms().enumerate().filter(|(_, term)| {
            !term.contains('=') && syntax::spelling(cpustat::keys(pmu), term).is_none()
        });
        let (place, term) = bare.next().ok_or(Problem::NoEventTerm.at(self.head))?;
        Ok((scope.find(term, next)?, Some(place)))
    }
}

fn label(term: &str) -> Option<&str> {
    let (key, value) = key_and_value(term);
    value.filter(|_| key.eq_ignore_ascii_case("name"))
}

/// Whether a label is safe in tables and files, where it must not pass for a formula or for markup.
fn is_plain(label: &str) -> bool {
    label.starts_with(|letter: char| letter.is_ascii_alphabetic())
        && label
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "_.-".contains(letter))
}
