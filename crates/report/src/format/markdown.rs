//! The table in GitHub's Markdown, with the gate's findings first.

use crate::grid::{COSTLIEST, Cell, Grid, Tone, marks};
use crate::report::Report;
use crate::text::markdown_text;
use std::io::{self, Write};

/// Writes one run, or the builds of one comparison, under a heading for each board.
pub(super) fn write(builds: &[&Report<'_>], out: &mut dyn Write) -> io::Result<()> {
    let all = |lines: fn(&Report<'_>) -> Vec<String>| {
        builds
            .iter()
            .flat_map(|report| lines(report))
            .collect::<Vec<_>>()
    };
    let findings = [
        ("Failed", all(|report| report.failures())),
        ("Regressed", all(|report| report.regressions())),
        ("Caution", all(|report| report.cautions())),
    ];
    for (title, lines) in findings.iter().filter(|(_, lines)| !lines.is_empty()) {
        writeln!(out, "**{title}**\n")?;
        for line in lines {
            writeln!(out, "- {}", code(line))?;
        }
        writeln!(out)?;
    }
    for (index, grid) in Grid::by_board(builds).iter().enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        write_board(grid, out)?;
    }
    Ok(())
}

fn write_board(grid: &Grid, out: &mut dyn Write) -> io::Result<()> {
    for (place, heading) in grid.headings.iter().enumerate() {
        if place == 0 {
            writeln!(out, "### {}\n", markdown_text(&heading.board))?;
        }
        let model = heading.model.as_ref().map(|model| format!("; {model}"));
        let description = heading.description.clone() + &model.unwrap_or_default();
        writeln!(out, "{}\n", markdown_text(&description))?;
    }
    write!(out, "| benchmark |")?;
    for column in &grid.columns {
        write!(
            out,
            " {}{}",
            markdown_text(&column.title),
            superscript(&column.notes)
        )?;
        if column.is_variant {
            write!(out, "<br>{}", markdown_text(&column.board))?;
        }
        write!(out, " |")?;
    }
    writeln!(out, "\n|:--|{}", "--:|".repeat(grid.columns.len()))?;
    for (row, name) in grid.rows.iter().enumerate() {
        write!(out, "| {} |", code(name))?;
        for column in &grid.columns {
            let text = column.cells.get(&row).map(cell).unwrap_or_default();
            write!(out, " {text} |")?;
        }
        writeln!(out)?;
    }

    if !grid.legend.is_empty() {
        writeln!(out, "\n{}", markdown_text(&grid.legend.join(" ")))?;
    }
    if !grid.notes.is_empty() {
        writeln!(out)?;
    }
    for (number, note) in (1..).zip(&grid.notes) {
        // A panic's message and an input are the user's text.
        let quote = if note.starts_with("failed") || note.starts_with(COSTLIEST) {
            code
        } else {
            markdown_text
        };
        writeln!(
            out,
            "- {} {}",
            markdown_text(&marks(&[number])),
            quote(note)
        )?;
    }
    Ok(())
}

fn cell(cell: &Cell) -> String {
    let stress = |text: &str, tone| match tone {
        Tone::Good | Tone::Bad => format!("**{}**", markdown_text(text)),
        Tone::Plain | Tone::Quiet => markdown_text(text),
    };
    let mut parts = vec![
        stress(&cell.value, cell.tone) + &superscript(&cell.notes),
        stress(&cell.change_and_verdict(), cell.change_tone),
    ];
    let details = cell.details.shown();
    parts.extend(details.map(|detail| format!("<sub>{detail}</sub>")));
    parts.retain(|part| !part.is_empty());
    parts.join(" ")
}

fn superscript(notes: &[usize]) -> String {
    match notes {
        [] => String::new(),
        _ => format!("<sup>{}</sup>", markdown_text(&marks(notes))),
    }
}

/// Marks text as code, which also keeps it safe from GitHub's mentions, issue links and emoji.
fn code(text: &str) -> String {
    if text.is_empty() || text.contains(['`', '|', '\\', '<']) {
        let entity = |character: char| {
            if character.is_ascii_punctuation() {
                format!("&#{};", u32::from(character))
            } else {
                character.into()
            }
        };
        format!(
            "<code>{}</code>",
            text.chars().map(entity).collect::<String>()
        )
    } else {
        format!("`{text}`")
    }
}
