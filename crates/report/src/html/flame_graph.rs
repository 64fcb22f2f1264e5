//! A flame graph of nested boxes, which needs no script and follows the page's width.

use crate::text::{number, printable};
use maud::{Markup, html};

/// A function with less than this share of the whole has no box.
const LEAST_SHARE: f64 = 0.003;
/// The most levels that are drawn, as browsers limit how deeply elements nest.
const MOST_DEPTH: usize = 40;

type Stack = (Vec<String>, u64);

/// Draws the graph. `stacks` must be sorted, so that those with the same start are neighbours.
pub(super) fn draw(stacks: &[Stack], unit: &str) -> Markup {
    let graph = Graph {
        total: cost(stacks),
        unit,
    };
    html! { div.flame { (graph.row(stacks, 0)) } }
}

fn cost(stacks: &[Stack]) -> f64 {
    stacks.iter().map(|(_, cost)| *cost as f64).sum()
}

struct Graph<'a> {
    total: f64,
    unit: &'a str,
}

impl Graph<'_> {
    /// The boxes at `depth` of stacks that agree above it, each with the boxes of its callees.
    fn row(&self, stacks: &[Stack], depth: usize) -> Markup {
        let of_caller = cost(stacks);
        let callees = stacks
            .chunk_by(|one, next| one.0.get(depth) == next.0.get(depth))
            .filter(|group| depth < MOST_DEPTH && cost(group) > self.total * LEAST_SHARE)
            .filter_map(|group| Some((printable(group[0].0.get(depth)?), group)));
        html! {
            @for (function, group) in callees {
                @let spent = cost(group);
                @let share = format!("{:.1}%", 100.0 * spent / self.total);
                div style=(format!("width:{:.2}%", 100.0 * spent / of_caller)) {
                    span title={ (function) ": " (number(spent)) " " (self.unit) ", " (share) } {
                        (function) " " i { (share) }
                    }
                    (self.row(group, depth + 1))
                }
            }
        }
    }
}
