//! The spans that are asked for: between two places, or between marks in the source.

use super::subjects::{self, Subject};
use anyhow::{Context, Result, bail, ensure};
use barebench_board::nearest;
use barebench_report::{printable, some_of};
use barebench_trace::windows::Stretch;
use barebench_trace::{Mark, Program, untagged};

/// What stands between the two places in the name of a span.
pub(super) const SEPARATOR: &str = "..";

/// The span of one `--from` and its `--to`.
pub(crate) fn between(program: &Program, from: &str, to: &str) -> Result<Subject> {
    let find = |flag, text| {
        place(program, text).with_context(|| format!("bad --{flag} {:?}", printable(text)))
    };
    let (from_name, from) = find("from", from.trim())?;
    let (to_name, to) = find("to", to.trim())?;
    Ok(Subject::plain(
        format!("{from_name}{SEPARATOR}{to_name}"),
        Stretch::Between { from, to },
    ))
}

/// A place's name in reports, and its addresses.
fn place(program: &Program, text: &str) -> Result<(String, Vec<u64>)> {
    if let Ok(address) = subjects::address(text) {
        let address = subjects::code_address(program, address);
        return Ok((format!("{address:#x}"), vec![address]));
    }
    let line = text
        .rsplit_once(':')
        .and_then(|(file, line)| Some((file.trim(), line.trim().parse().ok()?)));
    let with_offset = text
        .rsplit_once('+')
        .and_then(|(name, offset)| Some((name.trim(), subjects::address(offset).ok()?)));
    Ok(match (line, with_offset) {
        (Some((file, line)), _) => (
            format!("{file}:{line}"),
            starts_of_line(program, file, line)?,
        ),
        (_, Some((name, offset))) => {
            let starts = starts_of_symbol(program, name)?;
            (
                format!("{name}+{offset:#x}"),
                starts
                    .iter()
                    .map(|start| start.wrapping_add(offset))
                    .collect(),
            )
        }
        _ => (text.to_owned(), starts_of_symbol(program, text)?),
    })
}

fn starts_of_symbol(program: &Program, name: &str) -> Result<Vec<u64>> {
    if let Some((part, rest)) = subjects::in_one_file(program, name) {
        return starts_of_symbol(&part, rest.trim());
    }
    let symbols = program.symbols();
    let mut starts: Vec<_> = symbols
        .iter()
        .filter(|symbol| symbol.name == name)
        .map(|symbol| symbol.addresses.start)
        .collect();
    starts.dedup();
    let places: Vec<_> = starts
        .iter()
        .map(|start| format!("{:#x}", untagged(*start)))
        .collect();
    ensure!(
        starts.len() < 2,
        "it is at {}: write it as FILE:{name}, or give the address",
        places.join(" and ")
    );
    starts.extend(subjects::entries(program, name).unwrap_or_default());
    let near = nearest(name, symbols.iter().map(|symbol| symbol.name.as_str()));
    ensure!(
        !starts.is_empty(),
        "the image has no such symbol.{} Give a symbol, symbol+offset or file:line, or write an address such as 0x8000120",
        near.map_or(String::new(), |near| format!(
            " Did you mean {}?",
            printable(near)
        ))
    );
    Ok(starts)
}

fn starts_of_line(program: &Program, file: &str, line: u64) -> Result<Vec<u64>> {
    let mut files = program.starts_of_lines(file);
    let paths: Vec<_> = files.keys().cloned().collect();
    ensure!(
        paths.len() < 2,
        "it could be in {}: give more of the path",
        printable(&some_of(&paths))
    );
    let (_, mut lines) = files
        .pop_first()
        .context("the debug information has no such file: check its name, and build with -g")?;
    if let Some(starts) = lines.remove(&line) {
        return Ok(starts);
    }
    let around = [lines.range(..line).next_back(), lines.range(line..).next()];
    let around: Vec<_> = around
        .into_iter()
        .flatten()
        .map(|(line, _)| line.to_string())
        .collect();
    bail!(
        "no statement starts at that line. The nearest that have one: {}",
        around.join(" and ")
    )
}

/// The spans that the source marks with the `wanted` names, or all of them if no name is wanted.
pub(crate) fn marked(program: &Program, wanted: &[String]) -> Result<Vec<Subject>> {
    let marks = program.marks();
    let mut names: Vec<_> = marks.iter().map(|mark| mark.name.clone()).collect();
    names.sort_unstable();
    names.dedup();
    for name in wanted {
        ensure!(
            names.iter().any(|known| known == name.trim()),
            "the image has no span {:?}. {}",
            printable(name),
            match &names[..] {
                [] => "Mark one with BAREBENCH_BEGIN and BAREBENCH_END, and do not strip the image"
                    .to_owned(),
                names => format!("It has {}", printable(&names.join(", "))),
            }
        );
    }
    names.retain(|name| wanted.is_empty() || wanted.iter().any(|wanted| wanted.trim() == name));
    names
        .into_iter()
        .map(|name| span_of(name, &marks))
        .collect()
}

fn span_of(name: String, marks: &[Mark]) -> Result<Subject> {
    let own: Vec<_> = marks.iter().filter(|mark| mark.name == name).collect();
    let addresses = |is_end| {
        own.iter()
            .filter(|mark| mark.is_end == is_end)
            .map(|mark| mark.address)
            .collect::<Vec<_>>()
    };
    let from = addresses(false);
    let to = addresses(true);
    let shown = printable(&name);
    ensure!(
        !from.is_empty(),
        "the span {shown:?} has an end and no beginning: give both marks the same name"
    );
    ensure!(
        !to.is_empty(),
        "the span {shown:?} has a beginning and no end: give both marks the same name"
    );
    let is_empty =
        |pair: &[&Mark]| !pair[0].is_end && pair[1].is_end && pair[0].address == pair[1].address;
    ensure!(
        !own.windows(2).any(is_empty),
        "the span {shown:?} has no instruction between its marks, as the compiler has moved or dropped its work: \
         have it read its input from memory, and store its result there"
    );
    Ok(Subject::plain(name, Stretch::Between { from, to }))
}
