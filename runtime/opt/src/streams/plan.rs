//! All that is known of a loop that may be mapped.

use super::body::Body;
use super::conflicts::Conflicts;
use super::machine::{Refusal, Streams};
use super::sections::{self, Section};
use super::variables::{Kind, Variables};
use crate::analysis::Context;
use crate::analysis::induction::Induction;
use crate::analysis::summaries::Summaries;
use bowyer_ir::{FrameId, Object, Program, Value};
use cranelift_entity::EntitySet;

pub struct Plan<'a> {
    pub body: Body<'a>,
    pub variables: Variables,
    pub sections: Vec<Section>,
    pub private: EntitySet<FrameId>,
    pub most_trips: u32,
    /// The `restrict` parameters from which no other value that enters the loop is derived.
    pub restrict: Vec<Value>,
}

impl<'a> Plan<'a> {
    pub fn new(
        program: &Program,
        summaries: &Summaries,
        induction: &'a Induction,
        context: &Context,
        streams: &Streams,
    ) -> Result<Self, Refusal> {
        let function = &program.functions[context.id];
        let body = Body::new(function, induction, context)?;
        let output = sections::of_output(program, &body, context, streams)?;
        let (variables, conflicts) = (
            Variables::new(function, &body, context),
            Conflicts::new(program, summaries, &body, context)?,
        );
        if induction
            .trips()
            .is_some_and(|it| it > conflicts.most_trips)
        {
            return Err("its addresses might wrap".into());
        }
        let sections = sections::of_variables(function, &variables)
            .chain(conflicts.all.iter().map(sections::of_conflict))
            .chain(output);
        let points_to = &context.dependences(function).points_to;
        let is_alone = |&param: &Value| {
            let others = variables
                .live_in
                .iter()
                .filter(|&&it| it != param)
                .map(|&it| it.into());
            let mut origins = others
                .chain(variables.all.iter().map(|it| it.first))
                .map(|it| points_to.of(it));
            variables.live_in.contains(&param)
                && points_to.is_private(Object::Restrict(param))
                && origins.all(|it| !it.objects.contains(&Object::Restrict(param)))
        };
        Ok(Plan {
            sections: sections::merged(sections.collect()),
            restrict: function.restrict.iter().copied().filter(is_alone).collect(),
            private: conflicts.private,
            most_trips: conflicts.most_trips,
            body,
            variables,
        })
    }

    pub fn reductions(&self) -> usize {
        let all = self.variables.all.iter();
        all.filter(|it| matches!(it.kind, Kind::Reduction(_)))
            .count()
    }

    /// For `--explain`.
    pub fn describe(&self, count: u32, least: Option<u32>) -> String {
        let mut text = format!("It is mapped to {count} streams");
        text += &match self.reductions() {
            0 => ".".into(),
            1 => ", with a reduction.".into(),
            several => format!(", with {several} reductions."),
        };
        if !self.sections.is_empty() {
            let causes = Vec::from_iter(self.sections.iter().map(|it| &*it.cause));
            text += &format!(" Iterations take turns for {}.", causes.join(", and for "));
        }
        text.extend(
            least
                .map(|it| format!(" The plain loop runs if there are fewer than {it} iterations.")),
        );
        text
    }
}
