//! How JSON is laid out here: a count has no decimal point, and a diff shows one figure a line.

use serde::Serialize;
use serde_json::Serializer;
use serde_json::ser::Formatter;
use std::io::{self, Write};

/// Writes the value on one line, except that each object in an array starts a line of its own.
pub(crate) fn write(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    value.serialize(&mut Serializer::with_formatter(
        &mut *out,
        Layout::default(),
    ))?;
    writeln!(out)
}

#[derive(Default)]
struct Layout {
    depth: usize,
    at_element: bool,
}

impl Formatter for Layout {
    fn write_f64<W: Write + ?Sized>(&mut self, out: &mut W, value: f64) -> io::Result<()> {
        write!(out, "{value}")
    }

    fn begin_array_value<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.depth += 1;
        self.at_element = true;
        out.write_all(if first { b"" } else { b"," })
    }

    fn end_array_value<W: Write + ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        self.depth -= 1;
        self.at_element = false;
        Ok(())
    }

    fn begin_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        if std::mem::take(&mut self.at_element) {
            write!(out, "\n{}", "  ".repeat(self.depth))?;
        }
        out.write_all(b"{")
    }
}
