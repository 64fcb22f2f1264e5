//! Every benchmark's verdict in every build, at a glance.

use super::LeakRow;

/// A line for each benchmark and board, and a column for each opt-level.
pub(super) struct Grid {
    pub(super) cells: Vec<Vec<String>>,
    builds: usize,
}

fn distinct<T: PartialEq>(all: impl Iterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in all {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}

impl Grid {
    pub(super) fn of(rows: &[LeakRow]) -> Self {
        let benchmark = |row: &LeakRow| {
            (
                row.package_dir.clone(),
                row.file.clone(),
                row.checked.name.clone(),
            )
        };
        let boards = distinct(rows.iter().map(|row| &row.board));
        let levels = distinct(rows.iter().map(|row| &row.opt_level));
        let heading = ["benchmark".to_owned(), "board".to_owned()].into_iter();
        let mut cells = vec![
            heading
                .chain(levels.iter().map(|level| format!("opt-level {level}")))
                .collect::<Vec<_>>(),
        ];
        for key in distinct(rows.iter().map(benchmark)) {
            for &board in &boards {
                let cell = |&level: &&String| {
                    let is_match = |row: &&LeakRow| {
                        row.board == *board && row.opt_level == *level && benchmark(row) == key
                    };
                    rows.iter().find(is_match).map_or("-".to_owned(), verdict)
                };
                let labels = [key.2.clone(), board.clone()].into_iter();
                cells.push(labels.chain(levels.iter().map(cell)).collect());
            }
        }
        let builds = boards.len() * levels.len();
        Self { cells, builds }
    }

    /// The grid's lines for a terminal. There are none for a single build.
    pub(super) fn lines(&self) -> Vec<String> {
        if self.builds < 2 {
            return Vec::new();
        }
        let width = |column: usize| {
            self.cells
                .iter()
                .map(|line| line[column].chars().count())
                .max()
        };
        let line = |cells: &Vec<String>| {
            let padded = cells
                .iter()
                .enumerate()
                .map(|(at, cell)| format!("{cell:0$}", width(at).unwrap_or(0)));
            padded.collect::<Vec<_>>().join("  ").trim_end().to_owned()
        };
        [String::new()]
            .into_iter()
            .chain(self.cells.iter().map(line))
            .collect()
    }
}

fn verdict(row: &LeakRow) -> String {
    let checked = &row.checked;
    match (checked.leaks().count(), checked.places.len()) {
        (1, _) => "1 LEAK".to_owned(),
        (0, _) if !checked.passed() => "FAILED".to_owned(),
        (0, 0) => "none seen".to_owned(),
        (0, allowed) => format!("{allowed} allowed"),
        (leaks, _) => format!("{leaks} LEAKS"),
    }
}
