//! Wraps text to a width, without a heap.

use core::fmt::{self, Write};

/// Writes rows of a term and its text.
pub(super) struct Page<'a> {
    pub(super) out: &'a mut dyn Write,
    pub(super) width: usize,
}

impl Page<'_> {
    /// A blank line, then a title.
    pub(super) fn heading(&mut self, title: impl fmt::Display) -> fmt::Result {
        self.out.write_char('\n')?;
        self.paragraph(0, title)
    }

    pub(super) fn paragraph(&mut self, indent: usize, text: impl fmt::Display) -> fmt::Result {
        self.row("", indent, text)
    }

    /// Writes a term and its text. The text starts at column `indent`, on the next line if the term reaches
    /// that far.
    pub(super) fn row(
        &mut self,
        term: impl fmt::Display,
        indent: usize,
        text: impl fmt::Display,
    ) -> fmt::Result {
        let mut line = WrappedRow {
            out: self.out,
            width: self.width,
            indent,
            column: 0,
            place: RowPart::Term,
            word: heapless::String::new(),
        };
        write!(line, "{term}")?;
        line.place = RowPart::First;
        write!(line, "{text} ")?;
        self.out.write_char('\n')
    }
}

#[derive(PartialEq)]
enum RowPart {
    Term,
    First,
    Later,
}

struct WrappedRow<'a> {
    out: &'a mut dyn Write,
    width: usize,
    indent: usize,
    column: usize,
    place: RowPart,
    word: heapless::String<128>,
}

impl WrappedRow<'_> {
    fn end_word(&mut self) -> fmt::Result {
        let length = self.word.chars().count();
        if length == 0 {
            return Ok(());
        }
        let (mut start, crowded) = match self.place {
            RowPart::Later => (self.column + 1, self.column + 1 + length > self.width),
            _ if self.indent + length > self.width => (self.indent, self.column > 0),
            _ => (
                self.indent,
                self.column > 0 && self.column + 2 > self.indent,
            ),
        };
        if crowded {
            self.out.write_char('\n')?;
            self.column = 0;
            start = self.indent;
        }
        if self.column == 0 {
            start = start.min(self.width.saturating_sub(length));
        }
        write!(
            self.out,
            "{:gap$}{}",
            "",
            self.word,
            gap = start - self.column
        )?;
        self.column = start + length;
        self.place = RowPart::Later;
        self.word.clear();
        Ok(())
    }
}

impl Write for WrappedRow<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        // A custom catalog's text may hold anything, and must not steer a terminal.
        for letter in text.chars().map(|c| if c.is_control() { ' ' } else { c }) {
            if self.place == RowPart::Term {
                self.column += 1;
                self.out.write_char(letter)?;
            } else if letter == ' ' {
                self.end_word()?;
            } else if self.word.push(letter).is_err() {
                self.end_word()?;
                self.write_char(letter)?;
            }
        }
        Ok(())
    }
}
