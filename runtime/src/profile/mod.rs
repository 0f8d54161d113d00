//! Profiles: how often each block of a program ran.
//!
//! The blocks are those of the program as it was read, so a profile holds for any tile and solver.
//! Each carries its shape, which tells when the program has changed.

mod lines;
mod row;

use bowyer_ir::diagnostics::{Error, Result, Source};
use bowyer_ir::interpret::BlockCounts;
use bowyer_ir::{Function, Program};
use lines::{Lines, inlined_copies};
use row::{Row, rows, unwrapped};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, VecDeque};

const FORMAT: &str = "bowyer-profile";
const VERSION: u32 = 1;
/// Counts the changes to the blocks that the readers make of a program.
const REVISION: u32 = 2;

/// What every version starts with.
#[derive(Deserialize)]
struct Header {
    format: String,
    version: u32,
}

#[derive(Deserialize)]
struct Body {
    /// Revision 1 did not write it.
    revision: Option<u32>,
    entry: String,
    blocks: Vec<Row>,
}

/// The profile as JSON, with a block on each line.
pub fn write(program: &Program, counts: &BlockCounts) -> String {
    let mut lines = Vec::new();
    for (id, function) in &program.functions {
        for (row, &block) in rows(function).zip(&function.layout) {
            lines.push(json(&Row {
                count: counts[id][block],
                ..row
            }));
        }
    }
    let (entry, blocks) = (
        json(&program.functions[program.entry].name),
        lines.join(",\n"),
    );
    format!(
        "{{\"format\":\"{FORMAT}\",\"version\":{VERSION},\"revision\":{REVISION},\"entry\":{entry},\"blocks\":[\n{blocks}\n]}}\n"
    )
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("a profile is plain data")
}

/// Makes the profile's counts the frequencies of the program's blocks. `reshaped` are the sources
/// if revision 1 may have read them into other blocks.
pub fn apply(profile: &Source, program: &mut Program, reshaped: Option<&[Source]>) -> Result<()> {
    let body = parse(profile)?;
    let stale = |cause: String| {
        let path = profile.path().display();
        Error::new(format!(
            "the profile {path} is not of this program: {cause}"
        ))
        .help("record it again with `run --profile`")
    };
    let ours = &program.functions[program.entry].name;
    let [entry, ours] = [&body.entry, ours].map(|name| unwrapped(name));
    if entry != ours {
        return Err(stale(format!("its run started in `{entry}`, not `{ours}`")));
    }
    let outcome = match (match_shapes(&body.blocks, program), reshaped) {
        (Err(_), Some(sources)) if body.revision.is_none() => {
            match_lines(&body.blocks, program, sources)
        }
        (outcome, _) => outcome,
    };
    outcome.map_err(stale)
}

/// Weighs each function whose blocks have the recorded shapes. The error tells the first that differs.
fn match_shapes(blocks: &[Row], program: &mut Program) -> std::result::Result<(), String> {
    // Static functions may share a name. Their rows then follow each other in the program's order.
    let mut recorded = BTreeMap::<_, VecDeque<_>>::new();
    for row in blocks {
        recorded.entry(&*row.function).or_default().push_back(row);
    }
    let mut difference = None;
    for function in program.functions.values_mut() {
        let ours: Vec<_> = rows(function).collect();
        let mut none = VecDeque::new();
        let theirs = recorded.get_mut(&*function.name).unwrap_or(&mut none);
        let shape = |row: &Row| (row.size, row.next.clone());
        let differs = |&(index, row): &(usize, &Row)| {
            theirs.get(index).map(|it| shape(it)) != Some(shape(row))
        };
        match ours.iter().enumerate().find(differs) {
            None => set_frequencies(
                function,
                theirs.drain(..ours.len()).map(|it| it.count as f64),
            ),
            Some(_) if ours.iter().all(Row::is_supplied) => {}
            Some((_, row)) => {
                _ = difference.get_or_insert(differs_near(&row.function, row.line.unwrap_or(0)))
            }
        }
    }
    let further = recorded.values().flatten().find(|row| !row.is_supplied());
    let further = further.map(|row| format!("it has further blocks, of `{}`", row.function));
    difference.or(further).map_or(Ok(()), Err)
}

/// Weighs the user's functions that [`match_shapes`] has left.
fn match_lines(
    blocks: &[Row],
    program: &mut Program,
    sources: &[Source],
) -> std::result::Result<(), String> {
    let (lines, copies) = (Lines::new(blocks), inlined_copies(program));
    let is_mentioned = |name: &str| {
        let name = name.split('<').next().and_then(|it| it.rsplit(':').next());
        let is_boundary = |c: char| !c.is_alphanumeric() && c != '_';
        let mut words = sources.iter().flat_map(|it| it.text().split(is_boundary));
        words.any(|word| Some(word) == name)
    };
    if let Some((name, line)) = lines.misfit(program, is_mentioned) {
        return Err(differs_near(name, line));
    }
    for function in program.functions.values_mut() {
        let is_weighed = |&block: &_| function.blocks[block].frequency.is_some();
        if !function.layout.iter().all(is_weighed) && !rows(function).all(|it| it.is_supplied()) {
            let frequencies = lines.weigh(function, &copies);
            let frequencies = frequencies.ok_or_else(|| format!("it lacks `{}`", function.name))?;
            set_frequencies(function, frequencies);
        }
    }
    Ok(())
}

fn set_frequencies(function: &mut Function, frequencies: impl IntoIterator<Item = f64>) {
    for (&block, frequency) in function.layout.iter().zip(frequencies) {
        function.blocks[block].frequency = Some(frequency);
    }
}

fn differs_near(function: &str, line: u32) -> String {
    match line {
        0 => format!("`{function}` differs"),
        _ => format!("`{function}` differs near line {line}"),
    }
}

fn parse(profile: &Source) -> Result<Body> {
    let damaged = |cause: serde_json::Error| {
        profile
            .error_on_line(
                cause.line() as u32,
                format!("this is not a whole profile: {cause}"),
            )
            .help("a profile comes from `run --profile`")
    };
    let Header { format, version } = serde_json::from_str(profile.text()).map_err(damaged)?;
    if (&*format, version) != (FORMAT, VERSION) {
        let message =
            format!("this is version {version} of `{format}`, not version {VERSION} of `{FORMAT}`");
        return Err(profile.error_on_line(1, message));
    }
    serde_json::from_str(profile.text()).map_err(damaged)
}
