//! Writes the statements of one loop from the [idioms](super::idioms).

use super::accesses::Accesses;
use super::element::Element;
use super::idioms::{
    CLANG_EXPRESSIONS, CLASSES, CONDITIONS, EXPRESSIONS, Idioms, RECURRENCES, REDUCTIONS, RESULTS,
    STORES, SUMS,
};
use super::scope::Scope;
use crate::choice::{percent, pick, weighted};
use crate::template::expand;
use fastrand::Rng;
use std::collections::BTreeMap;

/// It is declared before a loop, and read after it.
pub struct Variable {
    pub name: String,
    pub element: Element,
    pub initial: String,
}

/// What the marks that are the same throughout a template stand for.
type Marks = BTreeMap<char, String>;

pub struct Body<'a> {
    pub rng: &'a mut Rng,
    pub accesses: &'a mut Accesses,
    pub scope: &'a Scope,
    pub uses_clang: bool,
    /// How many names the kernel has given out.
    pub names: &'a mut usize,
    pub variables: Vec<Variable>,
    /// Their names end in `'`, which becomes a suffix in each copy of the body.
    pub temporaries: Vec<String>,
}

impl Body<'_> {
    /// The statements of an innermost loop. One may have several lines.
    pub fn statements(&mut self) -> Vec<String> {
        let sums = if self.scope.loops.len() > 1 { 16 } else { 4 };
        let kinds = [
            (14, STORES),
            (sums, SUMS),
            (4, REDUCTIONS),
            (2, RECURRENCES),
        ];
        let count = weighted(self.rng, &[(14, 1), (5, 2), (1, 3)]);
        let statement = |_| {
            let idioms = weighted(self.rng, &kinds);
            self.statement(idioms, &Marks::new())
        };
        (0..count).map(statement).collect()
    }

    pub fn store(&mut self) -> String {
        self.statement(STORES, &Marks::new())
    }

    pub fn result(&mut self, variable: &Variable) -> String {
        self.statement(RESULTS, &[('v', variable.name.clone())].into())
    }

    pub fn condition(&mut self, depth: usize) -> String {
        let template = self.template(CONDITIONS);
        self.fill(&template, depth, &mut Marks::new())
    }

    /// Interleaved results each get a copy of the statement.
    fn statement(&mut self, idioms: Idioms, given: &Marks) -> String {
        let template = self.template(idioms);
        let (element, places) = match template.contains("#o") {
            true => self.accesses.outputs(self.rng, self.scope),
            false => (self.variable_type(&template), vec![String::new()]),
        };
        let depth = weighted(self.rng, &[(2, 0), (6, 1), (3, 2)]).min(3 / places.len());
        let (least, greatest) = element.limits();
        let mut marks = given.clone();
        marks.extend([
            ('T', element.to_string()),
            ('L', least.into()),
            ('H', greatest.into()),
        ]);
        if template.contains("#a") {
            let is_extreme = template.contains("< #a") || template.contains("<= #a");
            let limit = if is_extreme { greatest } else { least };
            let initial = pick(self.rng, &["0", "0", "@v", limit, limit]);
            marks.insert('a', self.variable(element, initial));
        }
        let copy = |place| {
            let mut marks = marks.clone();
            marks.insert('o', place);
            let text = self.fill(&template, depth, &mut marks);
            self.temporaries.extend(marks.remove(&'t'));
            text
        };
        Vec::from_iter(places.into_iter().map(copy)).join("\n")
    }

    /// A sum is mostly wider than what it adds, and an extreme mostly is not.
    fn variable_type(&mut self, template: &str) -> Element {
        let (usual, any) = (self.accesses.usual, Element::random(self.rng));
        let usuals = if template.contains("+=") { 2 } else { 12 };
        let longs = if template.contains("long long") {
            40
        } else {
            1
        };
        weighted(
            self.rng,
            &[
                (8, Element::INT),
                (usuals, usual),
                (2, any),
                (longs, Element::signed(8)),
            ],
        )
    }

    fn variable(&mut self, element: Element, initial: &str) -> String {
        let (name, initial) = (self.name('s'), expand(self.rng, CLASSES, initial));
        self.variables.push(Variable {
            name: name.clone(),
            element,
            initial,
        });
        name
    }

    fn name(&mut self, letter: char) -> String {
        *self.names += 1;
        format!("{letter}{}", self.names)
    }

    fn template(&mut self, idioms: Idioms) -> String {
        let template = weighted(self.rng, idioms);
        expand(self.rng, CLASSES, template)
    }

    /// Its expressions have at most `depth` levels of idioms.
    fn fill(&mut self, template: &str, depth: usize, marks: &mut Marks) -> String {
        let mut pieces = template.split('#');
        let mut text = pieces.next().unwrap_or_default().to_string();
        for piece in pieces {
            let mark = char::from(piece.as_bytes()[0]);
            let value = marks
                .get(&mark)
                .cloned()
                .unwrap_or_else(|| self.supply(mark, depth));
            if !"elci".contains(mark) {
                marks.insert(mark, value.clone());
            }
            text += &(value + &piece[1..]);
        }
        text
    }

    fn supply(&mut self, mark: char, depth: usize) -> String {
        match mark {
            'e' | 'x' | 'y' => self.expression(depth),
            'l' | 'z' => self.accesses.load(self.rng, self.scope),
            'c' => self.condition(depth.saturating_sub(1)),
            'i' => self.accesses.counter(self.rng, self.scope),
            'g' | 'h' => self.accesses.table(self.rng, self.scope, mark == 'h'),
            'm' => self.accesses.total(self.rng, self.scope),
            'b' => self.variable(Element::INT, "<:0|:-1|:k:>"),
            't' => self.name('t') + "'",
            _ => panic!("an idiom has the unknown mark #{mark}"),
        }
    }

    fn expression(&mut self, depth: usize) -> String {
        if depth > 0 {
            let is_built_in = self.uses_clang && percent(self.rng, 6);
            let template = self.template(if is_built_in {
                CLANG_EXPRESSIONS
            } else {
                EXPRESSIONS
            });
            let inner = if self.rng.bool() { depth - 1 } else { 0 };
            return self.fill(&template, inner, &mut Marks::new());
        }
        match self.rng.u8(..20) {
            0 => expand(self.rng, CLASSES, "@v"),
            1 => self.accesses.counter(self.rng, self.scope),
            2..8 if !self.temporaries.is_empty() => {
                self.temporaries[self.rng.usize(..self.temporaries.len())].clone()
            }
            _ => self.accesses.load(self.rng, self.scope),
        }
    }
}
