use super::Profile;
use inferno::flamegraph::{self, Options};
use std::collections::BTreeMap;
use std::io::{self, Write};

impl Profile {
    /// Each stack of functions, outermost first, with the cost of its innermost function's own code.
    pub fn function_stacks(&self) -> BTreeMap<Vec<&str>, u64> {
        let mut stacks = BTreeMap::<Vec<&str>, u64>::new();
        for stack in self.stacks() {
            let names = stack.frames.iter().map(|frame| frame.function.as_str());
            *stacks.entry(names.collect()).or_default() += stack.count;
        }
        stacks
    }

    /// Writes a flame graph as SVG. `unit` says what was counted.
    pub fn write_flame_graph(&self, title: &str, unit: &str, out: impl Write) -> io::Result<()> {
        // Inferno's input separates frames with semicolons, which array types contain too.
        let lines: Vec<String> = self
            .function_stacks()
            .iter()
            .map(|(names, count)| {
                let names: Vec<_> = names.iter().map(|name| name.replace(';', ",")).collect();
                format!("{} {count}", names.join(";"))
            })
            .collect();
        let mut options = Options::default();
        options.title = title.replace(char::is_control, " ");
        options.count_name = unit.to_owned();
        options.deterministic = true;
        flamegraph::from_lines(&mut options, lines.iter().map(String::as_str), out)
            .map_err(io::Error::other)
    }
}
