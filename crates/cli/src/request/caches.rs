//! The caches that `--simulate` models.

use anyhow::{Context, Result, anyhow};
use barebench_board::{Board, Cache, Caches};
use barebench_timing::Shapes;

/// Each level's name, what was asked for it, and what the board has.
fn levels(asked: Caches, board: &Board) -> [(&'static str, Option<Cache>, Option<Cache>); 3] {
    let own = board.caches;
    [
        ("l1i", asked.l1i, own.l1i),
        ("l1d", asked.l1d, own.l1d),
        ("ll", asked.ll, own.ll),
    ]
}

/// The caches to simulate: those that were asked for, and the board's for the other levels.
pub(crate) fn shapes(asked: Caches, board: &Board) -> Result<Shapes> {
    let name = &board.name;
    let [l1i, l1d, ll] = levels(asked, board).map(|(level, asked, own)| {
        let cache = asked.or(own).with_context(|| {
            format!("{name} has no {level} cache: give one with --{level} SIZE,WAYS,LINE")
        })?;
        cache
            .checked()
            .map_err(|problem| anyhow!("`caches.{level}` of {name}: {problem}"))
    });
    Ok(Shapes {
        l1i: l1i?,
        l1d: l1d?,
        ll: ll?,
    })
}

/// The flags that differ from the board. They are part of the CPU, as a baseline sees it.
pub(crate) fn overrides(asked: Caches, board: &Board) -> String {
    let changed = levels(asked, board)
        .into_iter()
        .filter(|(_, asked, own)| asked != own);
    changed
        .filter_map(|(level, asked, _)| Some(format!(" --{level} {}", asked?)))
        .collect()
}
