//! Scrolling text on the screen that the boot loader left, as few PCs still have a serial port.

use core::ops::Range;
use font8x8::legacy::BASIC_LEGACY;
use crate::lock::Shared;

const MAX_COLUMNS: usize = 200;
const MAX_ROWS: usize = 100;
/// The font has 8 by 8 dots, and each of its rows is drawn twice.
const GLYPH_WIDTH: usize = 8;
const GLYPH_HEIGHT: usize = 16;

/// What the frame buffer is made of.
#[derive(Clone, Copy)]
pub(super) enum Cells {
    /// VGA text: a character and its colour.
    Characters,
    /// Direct colour, where all ones are white.
    Pixels { bytes: usize },
}

#[derive(Clone, Copy)]
pub(super) struct FrameBuffer {
    pub(super) address: usize,
    /// The bytes from one row to the next.
    pub(super) pitch: usize,
    pub(super) width: usize,
    pub(super) height: usize,
    pub(super) cells: Cells,
}

impl FrameBuffer {
    pub(super) fn memory(self) -> Range<u64> {
        self.address as u64..(self.address + self.pitch * self.height) as u64
    }

    fn columns_and_rows(self) -> (usize, usize) {
        let (columns, rows) = match self.cells {
            Cells::Characters => (self.width, self.height),
            Cells::Pixels { .. } => (self.width / GLYPH_WIDTH, self.height / GLYPH_HEIGHT),
        };
        (columns.min(MAX_COLUMNS), rows.min(MAX_ROWS))
    }

    fn put(self, y: usize, offset: usize, byte: u8) {
        let address = self.address + y * self.pitch + offset;
        // SAFETY: `attach` vouched for the buffer, and callers keep to its columns and rows.
        unsafe { core::ptr::with_exposed_provenance_mut::<u8>(address).write_volatile(byte) };
    }

    fn draw(self, column: usize, row: usize, character: u8) {
        const GREY_ON_BLACK: u8 = 0x07;
        let Cells::Pixels { bytes } = self.cells else {
            self.put(row, 2 * column, character);
            return self.put(row, 2 * column + 1, GREY_ON_BLACK);
        };
        let glyph = BASIC_LEGACY[usize::from(character)];
        for y in 0..GLYPH_HEIGHT {
            for offset in 0..GLYPH_WIDTH * bytes {
                let lit = glyph[y / 2] >> (offset / bytes) & 1;
                self.put(
                    row * GLYPH_HEIGHT + y,
                    column * GLYPH_WIDTH * bytes + offset,
                    lit * 0xff,
                );
            }
        }
    }
}

struct Screen {
    /// What is shown, with 0 for a blank. Video memory is slow, so only changes are drawn.
    shown: [[u8; MAX_COLUMNS]; MAX_ROWS],
    column: usize,
    row: usize,
}

static BUFFER: Shared<Option<FrameBuffer>> = Shared::new(None);
static SCREEN: Shared<Screen> = Shared::new(Screen {
    shown: [[0; MAX_COLUMNS]; MAX_ROWS],
    column: 0,
    row: 0,
});

/// Clears the screen and starts to use it.
///
/// # Safety
/// The buffer must be mapped video memory.
pub(super) unsafe fn attach(buffer: FrameBuffer) {
    let start = core::ptr::with_exposed_provenance_mut::<u8>(buffer.address);
    // SAFETY: the caller vouches for the memory.
    unsafe { start.write_bytes(0, buffer.pitch * buffer.height) };
    BUFFER.with(|attached| *attached = Some(buffer));
}

pub(super) fn is_attached() -> bool {
    BUFFER.with(|buffer| buffer.is_some()) == Some(true)
}

pub(super) fn show(text: &str) {
    if let Some(buffer) = BUFFER.with(|buffer| *buffer).flatten() {
        SCREEN.with(|screen| {
            for character in text.chars() {
                screen.print(buffer, character);
            }
        });
    }
}

impl Screen {
    fn print(&mut self, buffer: FrameBuffer, character: char) {
        let (columns, rows) = buffer.columns_and_rows();
        if character == '\n' || self.column == columns {
            self.column = 0;
            self.row += 1;
        }
        if self.row == rows {
            self.row -= 1;
            for row in 0..rows {
                for column in 0..columns {
                    let below = if row + 1 < rows {
                        self.shown[row + 1][column]
                    } else {
                        0
                    };
                    self.set(buffer, column, row, below);
                }
            }
        }
        let code = match character {
            '\n' => return,
            ' ' => 0,
            '!'..='~' => character as u8,
            _ => b'?',
        };
        self.set(buffer, self.column, self.row, code);
        self.column += 1;
    }

    fn set(&mut self, buffer: FrameBuffer, column: usize, row: usize, code: u8) {
        if core::mem::replace(&mut self.shown[row][column], code) != code {
            buffer.draw(column, row, code);
        }
    }
}
