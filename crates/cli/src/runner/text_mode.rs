//! Gets back the bytes that a C library in text mode has put a CR into, before each LF.

#[derive(Default)]
pub(super) struct TextMode {
    /// The last piece ended with a CR, which is dropped if an LF comes next.
    holds_cr: bool,
}

impl TextMode {
    pub(super) fn undo(&mut self, piece: &[u8]) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(piece.len());
        for &byte in piece {
            if std::mem::replace(&mut self.holds_cr, byte == b'\r') && byte != b'\n' {
                bytes.push(b'\r');
            }
            bytes.extend((byte != b'\r').then_some(byte));
        }
        bytes
    }
}

#[test]
fn the_bytes_come_back_wherever_a_read_ends() {
    let written = b"a\n\r\n\r\rb\r\0";
    let read = b"a\r\n\r\r\n\r\rb\r\0";
    for end in 0..read.len() {
        let mut mode = TextMode::default();
        let pieces = [mode.undo(&read[..end]), mode.undo(&read[end..])];
        assert_eq!(pieces.concat(), written, "{end}");
    }
}
