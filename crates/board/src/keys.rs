//! From a table to a [`Board`]: strictly for a file, and leniently for an image.

use crate::reader::{Mistake, Reader, UnknownKeys};
use crate::{Board, Error};
use toml::{Table, Value};

/// Reads the keys of a board's file. An unknown key is an error, which suggests the nearest known one.
pub(crate) fn strictly(table: &Table) -> Result<Board, Error> {
    let reader = Reader::new(Value::Table(table.clone()), UnknownKeys::Refuse);
    serde_path_to_error::deserialize(reader).map_err(|error| {
        let problem = match error.inner() {
            Mistake::UnknownKey { found, known } => match nearest(found, known.iter().copied()) {
                Some(near) => format!("there is no such key. Did you mean `{near}`?"),
                None => format!("there is no such key. Those here are {}", known.join(", ")),
            },
            Mistake::MissingKey(key) => format!("add the key `{key}`"),
            Mistake::Other(message) => message.clone(),
        };
        Error::at(error.path(), problem)
    })
}

/// Reads the keys inside an image. Unknown keys are skipped, as another release may have written them.
pub(crate) fn leniently(table: Table) -> Result<Board, Error> {
    let reader = Reader::new(Value::Table(table), UnknownKeys::Skip);
    serde_path_to_error::deserialize(reader).map_err(|error| Error::at(error.path(), error.inner()))
}

/// The known word that `typed` was most likely meant to be, if any is close.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.trim().to_lowercase();
    let likeness = |word| (strsim::normalized_damerau_levenshtein(&typed, word), word);
    let best = known
        .into_iter()
        .map(likeness)
        .max_by(|a, b| a.0.total_cmp(&b.0))?;
    (best.0 >= 0.55).then_some(best.1)
}
