//! Profiles: how often each block of a program ran.
//!
//! The blocks are those of the program as it was read, so a profile holds for any tile and solver.
//! Each carries its shape, which tells when the program has changed.

use bowyer_ir::diagnostics::{Error, Result, Source};
use bowyer_ir::interpret::BlockCounts;
use bowyer_ir::{Block, Function, Program};
use cranelift_entity::SecondaryMap;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, VecDeque};

const FORMAT: &str = "bowyer-profile";
const VERSION: u32 = 1;

/// What every version starts with.
#[derive(Deserialize)]
struct Header {
    format: String,
    version: u32,
}

#[derive(Deserialize)]
struct Body {
    entry: String,
    blocks: Vec<Row>,
}

#[derive(Deserialize, Serialize)]
struct Row {
    function: String,
    /// 0 in the C library. It is not compared, so that a comment can be added to the source.
    line: Option<u32>,
    size: usize,
    next: Vec<usize>,
    count: u64,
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
        "{{\"format\":\"{FORMAT}\",\"version\":{VERSION},\"entry\":{entry},\"blocks\":[\n{blocks}\n]}}\n"
    )
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("a profile is plain data")
}

/// Makes the profile's counts the frequencies of the program's blocks.
pub fn apply(profile: &Source, program: &mut Program) -> Result<()> {
    let Body { entry, blocks } = parse(profile)?;
    let stale = |cause: String| {
        let path = profile.path().display();
        Error::new(format!(
            "the profile {path} is not of this program: {cause}"
        ))
        .help("record it again with `run --profile`")
    };
    let ours = &program.functions[program.entry].name;
    let [entry, ours] = [&entry, ours].map(|name| unwrapped(name));
    if entry != ours {
        return Err(stale(format!("its run started in `{entry}`, not `{ours}`")));
    }
    // Static functions may share a name. Their rows then follow each other in the program's order.
    let mut recorded = BTreeMap::<_, VecDeque<_>>::new();
    for row in &blocks {
        recorded.entry(&*row.function).or_default().push_back(row);
    }
    for function in program.functions.values_mut() {
        let ours: Vec<_> = rows(function).collect();
        let mut none = VecDeque::new();
        let theirs = recorded.get_mut(&*function.name).unwrap_or(&mut none);
        let shape = |row: &Row| (row.size, row.next.clone());
        let differs = |&(index, row): &(usize, &Row)| {
            theirs.get(index).map(|it| shape(it)) != Some(shape(row))
        };
        match ours.iter().enumerate().find(differs) {
            None => {
                for (&block, row) in function.layout.iter().zip(theirs.drain(..ours.len())) {
                    function.blocks[block].frequency = Some(row.count as f64);
                }
            }
            Some(_) if ours.iter().all(Row::is_supplied) => {}
            Some((_, row)) => {
                return Err(stale(match row.line {
                    Some(line @ 1..) => format!("`{}` differs near line {line}", row.function),
                    _ => format!("`{}` differs", row.function),
                }));
            }
        }
    }
    match recorded.values().flatten().find(|row| !row.is_supplied()) {
        Some(row) => Err(stale(format!(
            "it has further blocks, of `{}`",
            row.function
        ))),
        None => Ok(()),
    }
}

/// The readers may wrap an entry point in functions that are named after it.
fn unwrapped(name: &str) -> &str {
    name.trim_end_matches(".start")
}

impl Row {
    /// Whether the block is Bowyer's own, which another version may have written differently.
    fn is_supplied(&self) -> bool {
        self.line == Some(0) || unwrapped(&self.function) != self.function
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

/// The function's blocks in layout order, with no counts yet.
fn rows(function: &Function) -> impl Iterator<Item = Row> {
    let mut positions = SecondaryMap::<Block, usize>::new();
    for (position, &block) in function.layout.iter().enumerate() {
        positions[block] = position;
    }
    function.layout.iter().map(move |&block| {
        let data = &function.blocks[block];
        Row {
            function: function.name.clone(),
            line: Some(
                data.insts
                    .first()
                    .map_or(data.location, |it| it.location)
                    .line,
            ),
            size: data.insts.len(),
            next: data
                .terminator
                .successors()
                .map(|it| positions[it])
                .collect(),
            count: 0,
        }
    })
}
