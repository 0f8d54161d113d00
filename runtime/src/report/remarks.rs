//! What the optimiser did to each loop of the source, or why not.

use crate::compiled::Compiled;
use bowyer_ir::{Location, LoopRole};
use bowyer_machine::lir::Loop;
use serde::Serialize;
use std::fmt;

/// A loop of the source that is no innermost loop of the code: it was written out, merged with
/// another, or has loops within it. It displays as `--explain` shows it.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ReshapedLoop {
    /// The function that holds it, once calls are inlined.
    pub function: String,
    /// Its source file.
    pub file: String,
    /// Its source line.
    pub line: u32,
    /// What was done to it. The wording is for people, and may change.
    pub remarks: Vec<String>,
}

/// Those about a loop of the code.
pub fn remarks_on(compiled: &Compiled, function: &str, inner: &Loop) -> Vec<String> {
    if inner.role == LoopRole::Remainder {
        return vec!["This is the plain loop, for what its other copy leaves.".into()];
    }
    let functions = compiled
        .optimised
        .functions
        .values()
        .filter(|it| it.name == function);
    let own = functions
        .flat_map(|it| &it.remarks)
        .filter(|it| it.location == inner.location);
    own.map(|it| it.text.clone()).collect()
}

/// In source order.
pub fn reshaped_loops(compiled: &Compiled) -> Vec<ReshapedLoop> {
    let mut found: Vec<(Location, ReshapedLoop)> = Vec::new();
    for code in compiled
        .lowered
        .functions
        .values()
        .filter(|it| it.stream <= Some(0))
    {
        let is_gone = |at: Location| {
            !code.loops.iter().any(|it| {
                it.is_innermost
                    && !matches!(it.role, LoopRole::Remainder | LoopRole::Wait)
                    && it.location == at
            })
        };
        let functions = compiled
            .optimised
            .functions
            .values()
            .filter(|it| it.name == code.name);
        let first = found.len();
        for remark in functions.flat_map(|it| &it.remarks) {
            let at = remark.location;
            let Some(file) = compiled
                .as_read
                .files
                .get(at.file as usize)
                .filter(|_| at.line > 0 && is_gone(at))
            else {
                continue;
            };
            match found[first..].iter_mut().find(|it| it.0 == at) {
                Some((_, known)) => known.remarks.push(remark.text.clone()),
                None => found.push((
                    at,
                    ReshapedLoop {
                        function: code.name.clone(),
                        file: file.clone(),
                        line: at.line,
                        remarks: vec![remark.text.clone()],
                    },
                )),
            }
        }
    }
    found.sort_by_key(|(at, _)| (at.file, at.line));
    let mut loops = Vec::from_iter(found.into_iter().map(|it| it.1));
    loops.dedup();
    loops
}

impl fmt::Display for ReshapedLoop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ReshapedLoop {
            function,
            file,
            line,
            remarks,
        } = self;
        write!(
            f,
            "{file}:{line}: loop in `{function}`\n  {}",
            remarks.join(" ")
        )
    }
}
