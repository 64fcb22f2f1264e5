//! Splits text. Every piece stays a slice of the spec, so that an error can point at it.

use super::error::{Fault, Problem};
use core::fmt::{self, Write};

/// Drops spaces, line ends and a byte-order mark.
pub(super) fn trim(text: &str) -> &str {
    text.trim_matches(|character: char| character.is_whitespace() || character == '\u{feff}')
}

/// The list of events, and whether it stood in braces.
pub(super) fn without_braces(text: &str) -> Result<(&str, bool), Fault<'_>> {
    let text = without_last_comma(text);
    let inner = text
        .strip_prefix('{')
        .and_then(|rest| rest.strip_suffix('}'));
    let list = inner.map_or(text, without_last_comma);
    match list.matches(['{', '}']).next() {
        Some(brace) => Err(Problem::Braces.at(brace)),
        None if list.is_empty() => Err(Problem::NoEvent.at(list)),
        None => Ok((list, inner.is_some())),
    }
}

pub(super) fn without_last_comma(text: &str) -> &str {
    let text = trim(text);
    text.strip_suffix(',').map_or(text, trim)
}

/// Splits at the commas that are not between slashes.
pub(super) fn tokens(list: &str) -> impl Iterator<Item = &str> {
    let mut in_terms = false;
    let ends_token = move |character| {
        in_terms ^= character == '/';
        character == ',' && !in_terms
    };
    list.split(ends_token).map(trim)
}

/// Splits `key=value`, or gives a bare key.
pub(super) fn key_and_value(word: &str) -> (&str, Option<&str>) {
    match word.split_once('=') {
        Some((key, value)) => (trim(key), Some(trim(value))),
        None => (trim(word), None),
    }
}

pub(super) fn strip_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// A whole number as C writes it: decimal, hexadecimal after `0x`, or octal after `0`.
pub(super) fn number(text: &str) -> Option<u64> {
    match strip_prefix(text, "0x") {
        Some(hex) => digits(hex, 16),
        None => digits(text, if text.starts_with('0') { 8 } else { 10 }),
    }
}

/// perf's `r01c4` or `r0x01c4`, or cpustat's plain number.
pub(super) fn raw_event(text: &str) -> Option<u64> {
    match strip_prefix(text, "r") {
        Some(hex) => digits(strip_prefix(hex, "0x").unwrap_or(hex), 16),
        None => number(text),
    }
}

fn digits(text: &str, radix: u32) -> Option<u64> {
    let unsigned = !text.starts_with('+');
    u64::from_str_radix(text, radix).ok().filter(|_| unsigned)
}

/// The `N` of `picN` and `attrN`. A number that no counter has gives `u8::MAX`.
pub(super) fn counter(text: &str) -> Option<u8> {
    let decimal = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let plain = text == "0" || !text.starts_with('0');
    (decimal && plain).then(|| text.parse().unwrap_or(u8::MAX))
}

/// The one of `names` that is `word` in any letter case.
pub(super) fn spelling(
    names: impl IntoIterator<Item = &'static str>,
    word: &str,
) -> Option<&'static str> {
    names
        .into_iter()
        .find(|name| name.eq_ignore_ascii_case(word))
}

/// The text in lower case, without spaces.
pub(super) fn plain(text: &str) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        let mut letters = text.chars().filter(char::is_ascii_graphic);
        letters.try_for_each(|letter| f.write_char(letter.to_ascii_lowercase()))
    })
}
