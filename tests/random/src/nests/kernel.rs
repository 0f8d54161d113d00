//! Writes the kernel's loop nests. What they compute in variables goes into the checksum `r`.

use super::accesses::{Accesses, Pointer};
use super::body::{Body, Variable};
use super::counts::Counts;
use super::element::Element;
use super::index::Index;
use super::scope::{Loop, Scope};
use super::spelling::Speller;
use crate::choice::{percent, pick};
use fastrand::Rng;

/// The kernel's statements, and the pointers that they use.
pub fn statements(rng: &mut Rng, counts: &Counts, uses_clang: bool) -> (String, Vec<Pointer>) {
    let mut writer = Writer {
        accesses: Accesses::new(Element::random(rng), counts.calls.len()),
        rng,
        uses_clang,
        names: 0,
    };
    let top = Scope {
        loops: Vec::new(),
        points: counts.calls.clone(),
    };
    let has_second = counts.depth < 3 && percent(writer.rng, 10);
    let mut text = String::new();
    for depth in [counts.depth].into_iter().chain(has_second.then_some(1)) {
        writer.accesses.start_nest(writer.rng);
        let spans = counts.spans(writer.rng, depth);
        let (loops, variables) = writer.neighbours(&top, &spans);
        text.extend(variables.iter().map(declaration));
        text += &loops;
        text.extend(
            variables
                .iter()
                .map(|it| it.element.mixed_in(&it.name) + "\n"),
        );
    }
    (text, writer.accesses.pointers)
}

fn declaration(variable: &Variable) -> String {
    format!(
        "{} {} = {};\n",
        variable.element, variable.name, variable.initial
    )
}

struct Writer<'a> {
    rng: &'a mut Rng,
    accesses: Accesses,
    uses_clang: bool,
    names: usize,
}

/// Some loops, and the variables that are still to be declared before them and read after them.
type Loops = (String, Vec<Variable>);

impl Writer<'_> {
    /// A nest, or two that are candidates for fusion.
    fn neighbours(&mut self, scope: &Scope, spans: &[Index]) -> Loops {
        let mut own = scope.random_loop(self.rng, spans[0].clone());
        let (mut text, mut variables) = self.nest(scope, &own, &spans[1..]);
        let chance = if spans.len() + scope.loops.len() == 1 {
            22
        } else {
            6
        };
        if percent(self.rng, chance) {
            if percent(self.rng, 15) {
                own = scope.random_loop(self.rng, spans[0].clone());
            }
            let second = self.nest(scope, &own, &spans[1..]);
            text += &second.0;
            variables.extend(second.1);
        }
        (text, variables)
    }

    fn nest(&mut self, scope: &Scope, own: &Loop, inner_spans: &[Index]) -> Loops {
        let inside = scope.inside(own);
        let (mut statements, variables) = match inner_spans {
            [] => {
                let mut body = self.body(&inside);
                (body.statements(), body.variables)
            }
            _ => self.outer_body(&inside, inner_spans),
        };
        let leaves_early = percent(self.rng, 4);
        if leaves_early {
            let (condition, jump) = (
                self.body(&inside).condition(0),
                pick(self.rng, &["break", "continue"]),
            );
            statements.insert(0, format!("if ({condition}) {jump};"));
        }
        self.accesses.end_loop();
        let mut speller = Speller {
            rng: self.rng,
            accesses: &mut self.accesses,
            scope,
            own,
            statements,
        };
        match inner_spans.is_empty() && !leaves_early {
            true => (speller.innermost(), variables),
            false => (speller.plain(), variables),
        }
    }

    /// Inner loops, whose variables mostly start afresh in each iteration and are then stored.
    fn outer_body(&mut self, scope: &Scope, spans: &[Index]) -> (Vec<String>, Vec<Variable>) {
        let mut statements = Vec::new();
        if percent(self.rng, 12) {
            statements.push(self.body(scope).store());
        }
        let (loops, variables) = self.neighbours(scope, spans);
        if percent(self.rng, 25) {
            statements.push(loops);
            return (statements, variables);
        }
        statements.extend(variables.iter().map(declaration).chain([loops]));
        statements.extend(variables.iter().map(|it| self.body(scope).result(it)));
        (statements, Vec::new())
    }

    fn body<'a>(&'a mut self, scope: &'a Scope) -> Body<'a> {
        Body {
            rng: self.rng,
            accesses: &mut self.accesses,
            scope,
            uses_clang: self.uses_clang,
            names: &mut self.names,
            variables: Vec::new(),
            temporaries: Vec::new(),
        }
    }
}
