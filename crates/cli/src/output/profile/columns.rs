//! Lines of figures that end in a name.

use crate::output::traced::print;
use anyhow::Result;
use barebench_report::number;

pub(super) fn count(value: u64) -> String {
    number(value as f64)
}

/// Prints lines with all cells but the last aligned to the right. Every line must have the same number of
/// cells.
pub(super) fn print_aligned(lines: &[Vec<String>]) -> Result<()> {
    let width = |column: usize| lines.iter().map(|cells| cells[column].len()).max();
    let widths: Vec<_> = (0..lines[0].len() - 1).filter_map(width).collect();
    for cells in lines {
        let figures = cells.iter().zip(&widths);
        let figures: String = figures
            .map(|(cell, &width)| format!("{cell:>width$}  "))
            .collect();
        print((figures + &cells[widths.len()]).trim_end())?;
    }
    Ok(())
}
