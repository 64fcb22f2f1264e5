//! The sizes that no counter gives: a body's code, constants and statics, and its stack's depth.

mod call_graph;
mod foreign;
mod sections;

use super::{Figure, Figures, Placement, Sight, blank, costliest_sample, filled, surveyed};
use crate::cargo::linker;
use crate::collect::{Boot, End};
use crate::image::Image;
use crate::request::Size;
use anyhow::{Context, Result, anyhow};
use barebench_report::number;
use barebench_report::results::{Series, Status};
use barebench_trace::{ByCall, Footprint};
use call_graph::{CallGraph, Function};
pub(crate) use foreign::Foreign;
use sections::Data;
pub(super) use sections::Inputs;
use std::collections::{BTreeSet, HashMap};

const NO_STACK_POINTER: &str =
    "only QEMU can watch the stack pointer: use an emulated board, or `stack-bytes`";

/// The `sizes` of each benchmark of `boots` that finished.
pub(crate) fn figures(
    image: &Image,
    sizes: &[Size],
    boots: &[Boot],
    sights: &HashMap<u32, Sight>,
) -> Result<Figures> {
    if sizes.is_empty() {
        return Ok(Figures::default());
    }
    let graph = CallGraph::new(&image.bytes);
    let files = linker::kept_inputs(&image.path);
    let inputs = files
        .as_ref()
        .ok()
        .map(|files| Inputs::new(files))
        .transpose()?;

    let mut figures = Figures::default();
    for benchmark in boots.iter().flat_map(|boot| &boot.benchmarks) {
        let Ok(end) = benchmark.end else {
            continue;
        };
        let surveyed = sights
            .get(&benchmark.index)
            .map_or(Err(NO_STACK_POINTER), surveyed);
        let footprint =
            surveyed.and_then(|surveyed| surveyed.footprint.as_ref().ok_or(NO_STACK_POINTER));
        let sizer = Sizer {
            graph: &graph,
            inputs: inputs.as_ref(),
            footprint,
            end,
        };
        figures.insert(
            benchmark.index,
            sizes.iter().map(|&size| sizer.figure(size)).collect(),
        );
    }
    Ok(figures)
}

/// All that is known of one benchmark.
struct Sizer<'a> {
    graph: &'a Result<CallGraph<'a>>,
    inputs: Option<&'a Inputs<'a>>,
    footprint: Result<&'a Footprint, &'a str>,
    end: End,
}

impl Sizer<'_> {
    fn figure(&self, size: Size) -> Figure {
        let mut figure = Figure::new(blank(size.name().to_owned(), None), Placement::Always);
        let filled = match size {
            Size::StackDepth => self.fill_depth(&mut figure),
            _ => self.fill_bytes(size, &mut figure.series),
        };
        if let Err(reason) = filled {
            figure.series.status = Status::Unsupported;
            figure.series.reason = Some(format!("{reason:#}"));
        }
        figure
    }

    /// Fills in `stack-depth`. Like `stack-bytes`, it is the most that any call after the first takes.
    fn fill_depth(&self, figure: &mut Figure) -> Result<()> {
        let depths = &self.footprint.map_err(|reason| anyhow!("{reason}"))?.depths;
        let calls: Option<Vec<u64>> = depths.calls.iter().copied().collect();
        let calls = calls.context(NO_STACK_POINTER)?;
        figure.costliest_sample = costliest_sample(&calls);
        let deepest = calls.into_iter().max().into_iter().collect();
        let readings = ByCall {
            empty: depths.empty.flatten(),
            first: depths.first.flatten(),
            calls: deepest,
        };
        figure.series = filled(figure.series.clone(), readings);
        Ok(())
    }

    /// The functions of the body, and those of the empty body.
    fn functions(&self) -> Result<[Vec<&Function<'_>>; 2]> {
        let graph = self.graph.as_ref().map_err(|error| anyhow!("{error}"))?;
        let unnamed = "the body has no symbol: set `strip = false` in the profile";
        let empty = graph
            .reached(self.end.empty, [].into_iter())
            .context(unnamed)?;
        let nothing = BTreeSet::new();
        let ran = self
            .footprint
            .map_or(&nothing, |footprint| &footprint.instructions);
        let own_of_empty: BTreeSet<_> = empty.iter().map(|function| function.start).collect();
        let ran = ran.iter().copied().filter(|&address| {
            graph
                .start_of(address)
                .is_none_or(|start| !own_of_empty.contains(&start))
        });
        Ok([graph.reached(self.end.body, ran).context(unnamed)?, empty])
    }

    fn fill_bytes(&self, size: Size, series: &mut Series) -> Result<()> {
        let [body, empty] = self.functions()?;
        let data = |functions: &[&Function<'_>]| {
            self.inputs
                .map(|inputs| inputs.data_of(functions.iter().map(|function| function.name)))
                .transpose()
        };
        let bytes = |functions: &[&Function<'_>], data: &Option<Data>| match (size, data) {
            (Size::Code, _) => Ok(functions
                .iter()
                .map(|function| function.code.len() as u64)
                .sum()),
            (Size::Constants, Some(data)) => Ok(data.constants),
            (_, Some(data)) => Ok(data.statics),
            (_, None) => Err(anyhow!(
                "this is read from the linker's inputs, which only `run` keeps, and not for `host`"
            )),
        };
        let own = data(&body)?;
        series.samples = vec![bytes(&body, &own)?];
        series.overhead = vec![bytes(&empty, &data(&empty)?)?];

        let has_run = |call: &&u64| {
            self.footprint
                .is_ok_and(|footprint| footprint.instructions.contains(call))
        };
        let unfollowed = body.iter().find(|function| {
            !function
                .references()
                .pointer_calls
                .iter()
                .all(|call| has_run(&call))
        });
        series.reason = match (own.map_or(0, |data| data.pointed_to), unfollowed) {
            (_, Some(_)) if self.footprint.is_err() => Some(
                "it leaves out what the body calls through pointers: a board that can be traced follows those".to_owned(),
            ),
            (0, None) => None,
            (0, Some(function)) => {
                let entry = self.graph.iter().find_map(|graph| graph.start_of(self.end.body));
                let caller = if entry == Some(function.start) {
                    "the body".to_owned()
                } else {
                    format!("{:#}", rustc_demangle::demangle(function.name))
                };
                Some(format!("{caller} has a call through a pointer that never ran, whose target is left out"))
            }
            (code, _) => Some(format!(
                "it leaves out {} bytes of functions that the body points to and no call ran, and all that those use",
                number(code as f64)
            )),
        };
        if series.reason.is_some() {
            series.status = Status::Approximate;
            series.lower_bound = true;
        }
        Ok(())
    }
}
