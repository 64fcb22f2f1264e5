//! Numbers and users' text, made fit to read.

/// Spells out the characters that would steer a terminal or reorder a line.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let steers = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || steers {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// A whole number in full, and any other to three digits or to the unit.
pub fn number(value: f64) -> String {
    if value.fract() == 0.0 {
        grouped(value)
    } else {
        rounded(value)
    }
}

/// Nanoseconds, in the unit that suits them.
pub(crate) fn duration(nanoseconds: f64) -> String {
    let (worth, unit) = unit_of_time(nanoseconds);
    format!("{} {unit}", rounded(nanoseconds / worth))
}

/// The unit of time that suits a duration: its length in nanoseconds, and its symbol.
pub(crate) fn unit_of_time(nanoseconds: f64) -> (f64, &'static str) {
    let mut units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")].into_iter();
    units
        .find(|&(worth, _)| nanoseconds >= worth)
        .unwrap_or((1.0, "ns"))
}

/// A number with up to nine decimals, and no zeros at their end.
pub(crate) fn in_full(value: f64) -> String {
    let digits = format!("{value:.9}");
    let (whole, decimals) = digits.split_once('.').unwrap_or((&digits, ""));
    let whole = grouped(whole.parse().unwrap_or(value));
    format!("{whole}.{}", decimals.trim_end_matches('0'))
        .trim_end_matches('.')
        .to_owned()
}

/// Formats a number to at least three significant digits, so that nothing but zero reads as zero.
pub(crate) fn rounded(value: f64) -> String {
    if value == 0.0 || value >= 100.0 {
        return grouped(value);
    }
    let decimals = (2.0 - value.log10().floor()) as usize;
    format!("{value:.decimals$}")
}

/// A ratio, with as many digits as tell it from 1.
pub(crate) fn times(ratio: f64) -> String {
    match (ratio - 1.0).abs() {
        0.0 => "1x".into(),
        distance @ ..0.1 => format!(
            "{ratio:.*}x",
            (1.0 - distance.log10().floor()).min(12.0) as usize
        ),
        _ => rounded(ratio) + "x",
    }
}

pub(crate) fn signed_percent(percent: f64) -> String {
    let decimals = (1.0 - percent.abs().log10().floor()).clamp(1.0, 12.0) as usize;
    format!("{percent:+.decimals$}%")
}

fn grouped(value: f64) -> String {
    let mut digits = format!("{value:.0}");
    for comma in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(comma, ',');
    }
    digits
}

/// The first few names, and how many more there are.
pub fn some_of(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 5;
    let shown: Vec<_> = names.iter().take(SHOWN).map(AsRef::as_ref).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Text that Markdown shows as it is, in a table too.
pub fn markdown_text(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if "\\`*_[]<>|~&$!#".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// Splits a text at each full stop that a space and a capital follow.
pub fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let mut stops = text.match_indices(". ").map(|(at, _)| at);
        let Some(end) = stops.find(|&at| text[at + 2..].starts_with(char::is_uppercase)) else {
            return Some(text);
        };
        rest = Some(&text[end + 2..]);
        Some(&text[..end])
    })
}
