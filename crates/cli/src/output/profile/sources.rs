//! The text of the source lines that a profile names.

use barebench_trace::Frame;
use std::collections::HashMap;

/// The size from which a file is not read as source code. Debug information can name any file.
const LARGEST_SOURCE: u64 = 16 << 20;

/// The lines of the source files that have been read. One that cannot be read has none.
#[derive(Default)]
pub(super) struct Sources(HashMap<String, Vec<String>>);

impl Sources {
    pub(super) fn line(&mut self, frame: &Frame) -> &str {
        let Some((file, number)) = &frame.line else {
            return "";
        };
        let lines = self.0.entry(file.clone()).or_insert_with(|| {
            let is_source = std::fs::metadata(file)
                .is_ok_and(|metadata| metadata.is_file() && metadata.len() < LARGEST_SOURCE);
            let bytes = is_source
                .then(|| std::fs::read(file).ok())
                .flatten()
                .unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            text.lines()
                .map(|line| line.trim().replace('\t', " "))
                .collect()
        });
        (lines.get((*number as usize).wrapping_sub(1))).map_or("", String::as_str)
    }
}
