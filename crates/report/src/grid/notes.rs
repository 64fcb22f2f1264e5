//! The footnotes of a table. Each is one sentence, and has one number however many cells it explains.

use crate::report::Board;
use crate::summary::Figure;
use crate::text::{printable, sentences};
use std::collections::HashMap;

/// How the sentence starts that describes a timing model.
const MODEL: &str = "from a model of ";

#[derive(Default)]
pub(super) struct Notes {
    pub(super) texts: Vec<String>,
    numbers: HashMap<String, usize>,
    /// The footnotes that start with a count, by their status and the words after the count.
    with_counts: HashMap<String, usize>,
}

impl Notes {
    /// The number of the footnote with this text, which is added if it is new.
    pub(super) fn number(&mut self, text: String) -> usize {
        *self.numbers.entry(text).or_insert_with_key(|text| {
            self.texts.push(printable(text));
            self.texts.len()
        })
    }

    /// The footnotes that give a figure's reason. The sentence `in_heading` is left out.
    pub(super) fn of_reason(&mut self, figure: &Figure, in_heading: Option<&str>) -> Vec<usize> {
        let Some(reason) = &figure.reason else {
            return Vec::new();
        };
        let status = figure.status.name();
        // The reason for a missing number may be the user's own text.
        if figure.value.is_none() {
            return vec![self.number(format!("{status}: {reason}"))];
        }
        let shown = sentences(reason).filter(|&sentence| Some(sentence) != in_heading);
        let mut numbers = Vec::new();
        for sentence in shown.map(uncapitalised) {
            if let Some(number) = self.with_count(status, &sentence) {
                numbers.push(number);
                continue;
            }
            // Only a reason's first sentence is labelled, and a sentence may be first in one reason
            // and later in another.
            let labelled = format!("{status}: {sentence}");
            let known = self.numbers.get(&labelled).or(self.numbers.get(&sentence));
            numbers.push(match known {
                Some(&number) => number,
                None if numbers.is_empty() => self.number(labelled),
                None => self.number(sentence),
            });
        }
        numbers
    }

    /// The footnote of a sentence that starts with a count, as in "27 of its instructions". Sentences
    /// that differ only in the count share a footnote, which then says "some".
    fn with_count(&mut self, status: &str, sentence: &str) -> Option<usize> {
        let (count, rest) = sentence.split_once(" of ")?;
        count.replace(',', "").parse::<u64>().ok()?;
        let (own, shared) = (
            format!("{status}: {sentence}"),
            format!("{status}: some of {rest}"),
        );
        let Some(&number) = self.with_counts.get(&shared) else {
            let number = self.number(own);
            self.with_counts.insert(shared, number);
            return Some(number);
        };
        if !self.numbers.contains_key(&own) {
            self.texts[number - 1] = printable(&shared);
        }
        Some(number)
    }
}

/// The sentence that describes a board's timing model, if all its modelled figures have the same one.
pub(super) fn shared_model<'a>(board: &Board<'a>) -> Option<&'a str> {
    let figures = board.lines.iter().flat_map(|line| &line.entry.figures);
    let mut models = figures
        .filter_map(|figure| sentences(figure.reason.as_ref()?).next())
        .filter(|sentence| sentence.starts_with(MODEL));
    let first = models.next()?;
    models.all(|other| other == first).then_some(first)
}

/// Lowers the capital of an ordinary first word, and keeps those of a name such as QEMU.
fn uncapitalised(sentence: &str) -> String {
    match sentence.split_at_checked(1) {
        Some((first, rest)) if !rest.starts_with(char::is_uppercase) => first.to_lowercase() + rest,
        _ => sentence.to_owned(),
    }
}
