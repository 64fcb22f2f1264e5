//! One benchmark's verdict, for a terminal.

use super::{LeakRow, allowed_by, listing};
use barebench_report::number;

pub(super) fn lines(row: &LeakRow) -> Vec<String> {
    let checked = &row.checked;
    let title = row.title();
    let mut lines = Vec::new();
    for place in checked.leaks() {
        lines.push(format!("{title}: LEAK: {}", row.headline(place)));
        lines.extend(row.evidence(place).iter().map(|fact| format!("  {fact}")));
        lines.extend(listing(place).map(|line| format!("    {line}")));
        lines.extend(
            place
                .stack
                .iter()
                .map(|frame| format!("  {}", row.describe(frame))),
        );
    }
    let secrets = number(checked.secrets.into());
    if checked.passed() {
        let instructions = number(checked.instructions as f64);
        let each = if checked.places.is_empty() {
            "each"
        } else {
            "or so"
        };
        lines.push(format!(
            "{title}: no leak seen in {secrets} secrets of {instructions} instructions {each}"
        ));
    } else if checked.failure.is_some() {
        lines.push(match checked.secrets {
            0 | 1 => format!("{title}: failed"),
            _ => format!("{title}: failed after {secrets} secrets"),
        });
    }
    for place in checked
        .places
        .iter()
        .filter(|place| !place.allowed_by.is_empty())
    {
        lines.push(format!(
            "  allowed by {}: {}",
            allowed_by(place),
            row.headline(place)
        ));
    }
    lines
}
