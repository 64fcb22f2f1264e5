//! The names that a mistyped word was probably meant to be.

use heapless::Vec;

/// The longest word that gets suggestions. No name is longer.
const MAX_BYTES: usize = 96;

/// Up to three of `names`, nearest first.
pub(crate) fn near(
    word: &str,
    names: impl Iterator<Item = &'static str>,
) -> impl Iterator<Item = &'static str> {
    let mut best: Vec<(usize, &'static str), 4> = Vec::new();
    for name in names {
        if let Some(distance) = closeness(word.as_bytes(), name.as_bytes())
            && best.iter().all(|(_, known)| *known != name)
        {
            let place = best.partition_point(|(known, _)| *known <= distance);
            // There is room, since the fourth is always dropped.
            let _ = best.insert(place, (distance, name));
            best.truncate(3);
        }
    }
    let least = best.first().map_or(0, |(distance, _)| *distance);
    let close = best
        .into_iter()
        .filter(move |(distance, _)| *distance <= least + 2);
    close.map(|(_, name)| name)
}

/// The edits that turn `word` into `name`, if they are few or if it is a part of the name.
fn closeness(word: &[u8], name: &[u8]) -> Option<usize> {
    if word.is_empty() || word.len() > MAX_BYTES {
        return None;
    }
    let mut row: [usize; MAX_BYTES + 1] = core::array::from_fn(|length| length);
    for &letter in name {
        let mut diagonal = row[0];
        row[0] += 1;
        for (place, &typed) in word.iter().enumerate() {
            let replaced = diagonal + usize::from(fold(typed) != fold(letter));
            diagonal = row[place + 1];
            row[place + 1] = replaced.min(diagonal + 1).min(row[place] + 1);
        }
    }
    let distance = row[word.len()];
    let is_part = word.len() >= 3
        && name
            .windows(word.len())
            .any(|part| part.eq_ignore_ascii_case(word));
    (is_part || distance <= word.len() / 3).then_some(distance)
}

fn fold(letter: u8) -> u8 {
    match letter {
        b'-' | b' ' => b'_',
        _ => letter.to_ascii_lowercase(),
    }
}
