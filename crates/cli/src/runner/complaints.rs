//! A program's stderr, kept until it is known whether anyone needs it.

use std::fs::File;
use std::io::{self, Read, Seek};

pub(super) struct Complaints(File);

impl Complaints {
    /// Returns the store, and the file to give the program as its stderr.
    pub(super) fn new() -> io::Result<(Self, File)> {
        let file = tempfile::tempfile()?;
        Ok((Self(file.try_clone()?), file))
    }

    /// The lines in the first `most_bytes` of stderr, but for those that contain any of `harmless`.
    pub(super) fn lines(self, most_bytes: u64, harmless: &[&str]) -> Vec<String> {
        let mut file = self.0;
        let mut text = Vec::new();
        let _ = file
            .rewind()
            .and_then(|()| file.take(most_bytes).read_to_end(&mut text));
        let matters = |line: &&str| !harmless.iter().any(|words| line.contains(words));
        let text = String::from_utf8_lossy(&text);
        text.lines().filter(matters).map(str::to_owned).collect()
    }
}
