//! The buffer in which records wait for the host.

use crate::os;
use crate::protocol::Record;
use std::io::Write;

/// The words of the buffer: few enough for a core's own cache, and enough to make writes rare.
const WORDS: usize = 1 << 13;

pub(crate) struct Output {
    length: usize,
    words: [u64; WORDS],
    socket: os::Sender,
}

impl Output {
    pub(crate) fn new(socket: os::Sender) -> Self {
        Self {
            length: 0,
            words: [0; WORDS],
            socket,
        }
    }

    #[inline]
    pub(crate) fn push(&mut self, word: u64) {
        self.words[self.length % WORDS] = word;
        self.length += 1;
        if self.length == WORDS {
            self.flush();
        }
    }

    pub(crate) fn send(&mut self, record: Record) {
        let (first, second) = record.encode();
        self.push(first);
        if let Some(word) = second {
            self.push(word);
        }
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn flush(&mut self) {
        let words = &self.words[..std::mem::take(&mut self.length)];
        // SAFETY: any integer can be read as bytes.
        let bytes =
            unsafe { std::slice::from_raw_parts(words.as_ptr().cast::<u8>(), size_of_val(words)) };
        if self.socket.write_all(bytes).is_err() {
            // With the host gone nobody would stop an endless body. `exit` would wait for this very core.
            os::_exit(2);
        }
    }
}
