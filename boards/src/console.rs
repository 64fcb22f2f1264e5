//! Plain text, for when nobody decodes the console.

use crate::boards::{Board, Selected};
use core::fmt;

/// The board's console, as text.
#[derive(Clone, Copy, Debug)]
pub struct Console;

impl fmt::Write for Console {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        Selected::show(text);
        Ok(())
    }
}
