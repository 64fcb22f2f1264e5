//! Runs boots at the same time, where they cannot disturb each other's figures.

use crate::collect::Rig;
use anyhow::Result;
use std::num::NonZeroUsize;
use std::thread;

/// Calls `run` for each task, in parallel where the runner allows. Returns the outcomes in the order of
/// the tasks.
pub(super) fn side_by_side<T: Sync, U: Send>(
    rig: &Rig,
    tasks: &[T],
    run: impl Fn(&T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    // A machine that can be traced keeps its own time, so any number of them can run at once.
    let at_once = match rig.runner.traceable() {
        Some(_) => thread::available_parallelism().map_or(1, NonZeroUsize::get),
        None => 1,
    };
    let share = tasks.len().div_ceil(at_once).max(1);
    thread::scope(|scope| {
        let run_all = |tasks: &[T]| tasks.iter().map(&run).collect::<Result<Vec<_>>>();
        let workers: Vec<_> = tasks
            .chunks(share)
            .map(|tasks| scope.spawn(move || run_all(tasks)))
            .collect();
        let mut outcomes = Vec::new();
        for worker in workers {
            outcomes.extend(
                worker
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?,
            );
        }
        Ok(outcomes)
    })
}
