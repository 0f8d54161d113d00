//! Weighs blocks by function and source line, for a profile whose blocks have other shapes.

use super::row::Row;
use bowyer_ir::{
    Block, Cfg, Dominators, Edge, Function, InlinedCallId, Location, Loops, Operand, Program,
    Terminator,
};
use std::collections::{BTreeMap, BTreeSet};

/// The recorded blocks of the user's functions, by name.
pub struct Lines<'p>(BTreeMap<&'p str, Vec<Sample>>);

struct Sample {
    line: u32,
    /// How many of its function's loops are around it.
    depth: u32,
    count: u64,
}

impl<'p> Lines<'p> {
    pub fn new(rows: &'p [Row]) -> Self {
        let mut functions = BTreeMap::<_, Vec<_>>::new();
        for rows in rows.chunk_by(|a, b| a.function == b.function) {
            let own = rows
                .iter()
                .zip(depths(rows))
                .filter(|it| !it.0.is_supplied());
            for (row, depth) in own {
                let (line, count) = (row.line.unwrap_or(0), row.count);
                let samples = functions.entry(&*row.function).or_default();
                samples.push(Sample { line, depth, count });
            }
        }
        Lines(functions)
    }

    /// A recorded function that the program does not seem to have, with a line of it that has no
    /// code now. Clang may have left nothing of a function that `is_mentioned` in the source.
    pub fn misfit(
        &self,
        program: &Program,
        is_mentioned: impl Fn(&str) -> bool,
    ) -> Option<(&str, u32)> {
        let mut lines = BTreeMap::<&str, BTreeSet<u32>>::new();
        for function in program.functions.values() {
            for location in function
                .layout
                .iter()
                .flat_map(|&it| locations(function, it))
            {
                for frame in frames(function, location) {
                    let lines = lines.entry(frame.function).or_default();
                    lines.extend([frame.line, location.line]);
                }
            }
        }
        self.0.iter().find_map(|(&name, samples)| {
            let Some(known) = lines.get(name) else {
                return (!is_mentioned(name)).then_some((name, 0));
            };
            // Inlining may fold some of a function's code away.
            let recorded = BTreeSet::from_iter(samples.iter().map(|it| it.line));
            let lost: Vec<_> = recorded.difference(known).collect();
            (2 * lost.len() > recorded.len()).then(|| (name, *lost[0]))
        })
    }

    /// The frequency of each block, or `None` if no function that one lies in was recorded.
    /// `copies` counts the places at which each function is inlined.
    pub fn weigh(&self, function: &Function, copies: &BTreeMap<String, u32>) -> Option<Vec<f64>> {
        let cfg = Cfg::new(function);
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        let weigh_block = |&block: &Block| {
            // A block runs as often as the outermost function that has code in it says.
            let depth = |&at: &Location| function.inlined.around(at).count();
            let location = locations(function, block).min_by_key(depth)?;
            let (frame, samples) = (frames(function, location))
                .find_map(|it| self.0.get(it.function).map(|samples| (it, samples)))?;
            let is_own = |&id: &_| {
                let mut inside = loops[id]
                    .blocks
                    .iter()
                    .map(|&it| function.blocks[it].location);
                inside.all(|at| frames(function, at).any(|it| it.call == frame.call))
            };
            let depth = loops.around(block).filter(is_own).count() as u32;
            let distance = |it: &&Sample| {
                (
                    it.depth.abs_diff(depth),
                    it.line.abs_diff(location.line),
                    !it.count,
                )
            };
            let copies = frame.call.and(copies.get(frame.function)).unwrap_or(&1);
            Some(samples.iter().min_by_key(distance)?.count as f64 / f64::from(*copies))
        };
        function.layout.iter().map(weigh_block).collect()
    }
}

/// How often each function is inlined in the program.
pub fn inlined_copies(program: &Program) -> BTreeMap<String, u32> {
    let mut copies = BTreeMap::new();
    for call in program
        .functions
        .values()
        .flat_map(|it| it.inlined.0.values())
    {
        *copies.entry(call.callee.to_string()).or_default() += 1;
    }
    copies
}

/// A function of the source that some code lies in, directly or through inlined calls.
#[derive(Clone, Copy)]
struct Frame<'f> {
    function: &'f str,
    line: u32,
    /// `None` for the function that holds the code.
    call: Option<InlinedCallId>,
}

/// From the innermost out.
fn frames(function: &Function, location: Location) -> impl Iterator<Item = Frame<'_>> {
    let call = |at: &Location| at.inlined.expand().map(|id| &function.inlined.0[id]);
    let sites = std::iter::successors(Some(location), move |at| Some(call(at)?.site));
    sites.map(move |at| Frame {
        function: call(&at).map_or(&*function.name, |it| &it.callee),
        line: at.line,
        call: at.inlined.expand(),
    })
}

fn locations(function: &Function, block: Block) -> impl Iterator<Item = Location> {
    let data = &function.blocks[block];
    data.insts
        .iter()
        .map(|it| it.location)
        .chain([data.location])
}

/// The loop depth of each of a function's rows, which follows from their successors.
fn depths(rows: &[Row]) -> Vec<u32> {
    let mut graph = Function::default();
    graph.layout = rows.iter().map(|_| graph.add_block()).collect();
    for (row, &block) in rows.iter().zip(&graph.layout) {
        let successors = row.next.iter().filter_map(|&it| graph.layout.get(it));
        let mut cases: Vec<_> = (0..).zip(successors.map(|&it| Edge::to(it))).collect();
        if let Some((_, default)) = cases.pop() {
            graph.blocks[block].terminator = Terminator::Switch {
                value: Operand::ZERO,
                cases,
                default,
            };
        }
    }
    let cfg = Cfg::new(&graph);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    graph.layout.iter().map(|&it| loops.depth(it)).collect()
}
