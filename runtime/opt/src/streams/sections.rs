//! The spans of a loop's body that iterations must pass in their order.
//!
//! Each has a counter in memory, of the iterations that have left it. An iteration enters once all that
//! it may depend on have left, and leaves in its turn.

use super::body::{Body, Span, at};
use super::callees::{conduct_of, conduct_of_call};
use super::conflicts::Conflict;
use super::machine::{Refusal, Streams};
use super::variables::{Kind, Variables};
use crate::analysis::Context;
use bowyer_ir::{Function, Program};

pub struct Section {
    pub span: Span,
    /// An iteration depends on none that is nearer than this.
    pub distance: u32,
    /// Completes "Iterations take turns for ".
    pub cause: String,
}

pub fn of_variables<'a>(
    function: &'a Function,
    variables: &'a Variables,
) -> impl Iterator<Item = Section> {
    variables.all.iter().filter_map(|variable| {
        let Kind::Recurrence(span) = variable.kind else {
            return None;
        };
        let name = function.names[variable.param].as_ref();
        let cause = name.map_or("a value that each passes to the next".into(), |it| {
            format!("`{it}`")
        });
        Some(Section {
            span,
            distance: 1,
            cause,
        })
    })
}

pub fn of_conflict(conflict: &Conflict) -> Section {
    let [writer, other] = conflict.locations.map(at);
    let cause = match conflict.distance {
        _ if writer == other => format!("memory that is written{writer}"),
        _ => format!("memory that is written{writer} and used{other}"),
    };
    Section {
        span: conflict.span,
        distance: conflict.distance,
        cause: match conflict.distance {
            1 => cause,
            distance => format!("{cause}, {distance} iterations apart"),
        },
    }
}

/// What may fault keeps its place among the prints, so that a run prints just what the source does
/// before its fault. An error says why no stream can run some instruction.
pub fn of_output(
    program: &Program,
    body: &Body,
    context: &Context,
    streams: &Streams,
) -> Result<Option<Section>, Refusal> {
    let function = &program.functions[context.id];
    let (bounds, mut spans, mut first_print) = (context.bounds(function), Vec::new(), None);
    for &block in body.induction.blocks() {
        let data = &function.blocks[block];
        for (index, inst) in data.insts.iter().enumerate() {
            let conduct = match inst.callee() {
                Some(callee) => conduct_of_call(program, context.id, callee, streams)?,
                None => conduct_of(inst, streams)?,
            };
            let is_safe = || {
                inst.memory_op()
                    .is_some_and(|it| bounds.is_dereferenceable(function, &it))
            };
            if conduct.prints || conduct.may_fault && !is_safe() {
                spans.push(body.span(function, block, index));
            }
            first_print = first_print.or(conduct.prints.then_some(inst.location));
        }
        if data
            .terminator
            .successors()
            .any(|it| body.traps.contains(&it))
        {
            spans.push(body.span(function, block, data.insts.len()));
        }
    }
    let span = spans.into_iter().reduce(Span::hull);
    Ok(first_print.zip(span).map(|(location, span)| Section {
        span,
        distance: 1,
        cause: format!("the output{} and all that may fault", at(location)),
    }))
}

/// In order, with those that overlap joined. A joined one keeps the cause of its longest part.
pub fn merged(mut sections: Vec<Section>) -> Vec<Section> {
    sections.sort_by_key(|it| (it.span.start, std::cmp::Reverse(it.span.end), it.distance));
    let mut all: Vec<Section> = Vec::new();
    for section in sections {
        match all
            .last_mut()
            .filter(|it| section.span.start <= it.span.end)
        {
            Some(last) => {
                if section.span.end.block - section.span.start.block
                    > last.span.end.block - last.span.start.block
                {
                    last.cause = section.cause;
                }
                last.span = last.span.hull(section.span);
                last.distance = last.distance.min(section.distance);
            }
            None => all.push(section),
        }
    }
    all
}
