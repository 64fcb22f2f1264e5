//! All verdicts as Markdown: the grid, and then each leak.

use super::grid::Grid;
use super::{LeakRow, allowed_by, listing};
use barebench_report::{markdown_text, number};

pub(super) fn lines(rows: &[LeakRow]) -> Vec<String> {
    let cells = Grid::of(rows).cells;
    let line = |cells: &Vec<String>| {
        format!(
            "| {} |",
            cells
                .iter()
                .map(|cell| markdown_text(cell))
                .collect::<Vec<_>>()
                .join(" | ")
        )
    };
    let mut lines = vec!["## Timing leaks".to_owned(), String::new()];
    lines.extend(cells.iter().map(line));
    lines.insert(3, "|---".repeat(cells[0].len()) + "|");
    lines.extend(rows.iter().flat_map(section));
    lines
}

fn section(row: &LeakRow) -> Vec<String> {
    let checked = &row.checked;
    let blank = String::new;
    let item = |text: String| format!("- {}", markdown_text(&text));
    let mut lines = vec![
        blank(),
        format!("### {}", markdown_text(&row.title())),
        blank(),
    ];
    lines.push(item(format!(
        "{} secrets were compared",
        number(checked.secrets.into())
    )));
    lines.extend(
        row.failure()
            .map(|reason| item(format!("failed: {reason}"))),
    );
    for place in checked
        .places
        .iter()
        .filter(|place| !place.allowed_by.is_empty())
    {
        lines.push(item(format!(
            "allowed by {}: {}",
            allowed_by(place),
            row.headline(place)
        )));
    }
    for place in checked.leaks() {
        lines.extend([
            blank(),
            format!("**Leak:** {}", markdown_text(&row.headline(place))),
            blank(),
        ]);
        lines.extend(row.evidence(place).into_iter().map(item));
        lines.extend([blank(), "```".to_owned()]);
        lines.extend(listing(place));
        lines.push("```".to_owned());
    }
    lines
}
