//! Spells a loop in one of the ways that programmers do: with a counter or with pointers, unrolled by
//! hand, or written out. Each way touches the same elements.

use super::accesses::{Accesses, Reference};
use super::index::Index;
use super::scope::{Loop, Scope};
use crate::choice::{percent, pick, weighted};
use crate::template::expand;
use fastrand::Rng;

/// They ask for something, and promise nothing about dependences.
const HINT: &str = "#pragma <:unroll|:unroll <:2|:3|:4:>|:nounroll|:clang loop vectorize(enable)\
                    |:clang loop vectorize_width(<:2|:4|:8|:16:>)|:clang loop interleave_count(2):>\n";

/// A variable that steps through an array, or without a pointer through the values of an index.
#[derive(PartialEq)]
struct Cursor {
    pointer: Option<usize>,
    index: Index,
}

pub struct Speller<'a> {
    pub rng: &'a mut Rng,
    pub accesses: &'a mut Accesses,
    /// What is round the loop.
    pub scope: &'a Scope,
    pub own: &'a Loop,
    pub statements: Vec<String>,
}

impl Speller<'_> {
    /// For a loop that has no other inside.
    pub fn innermost(&mut self) -> String {
        let (own, scope) = (self.own, self.scope);
        let is_short =
            own.low.constant().is_some() && own.high.constant().is_some_and(|it| it <= 17);
        let is_counted = own.step.abs() == 1 && scope.least(&own.length()) >= 0;
        let copies = weighted(self.rng, &[(30, 1), (2, 2), (1, 3), (5, 4)]);
        if is_short && self.statements.concat().len() < 120 && percent(self.rng, 30) {
            self.written_out()
        } else if is_counted && !scope.has_unsigned_counter() && percent(self.rng, 30) {
            self.with_cursors(copies)
        } else if copies > 1 && (own.step > 0 || !own.is_unsigned()) {
            self.unrolled(copies)
        } else {
            self.plain()
        }
    }

    /// A `for`, in which the statements may `break` and `continue`.
    pub fn plain(&mut self) -> String {
        let Loop {
            counter,
            counter_type,
            low,
            high,
            step,
            ..
        } = self.own;
        let body = self.indexed(&[Index::from(*counter)]);
        let hint = if percent(self.rng, 6) {
            expand(self.rng, &[], HINT)
        } else {
            String::new()
        };
        let control = match *step == -1 && (self.own.is_unsigned() || self.rng.bool()) {
            true => format!("{high}; {counter}-- > {low};"),
            false => format!(
                "{}; {}; {counter} += {step}",
                self.own.first(),
                self.condition(0)
            ),
        };
        format!("{hint}for ({counter_type} {counter} = {control}) {{\n{body}}}\n")
    }

    /// Whether the iteration that is so many `ahead` of this one exists.
    fn condition(&mut self, ahead: i32) -> String {
        let Loop {
            counter,
            low,
            high,
            step,
            ..
        } = self.own;
        let later = Index::from(*counter).plus(ahead * step);
        let meets_end = *step == 1 && ahead == 0 && self.scope.least(&self.own.length()) >= 0;
        match self.rng.u8(..6) {
            _ if *step < 0 => format!("{later} >= {low}"),
            0 if meets_end => format!("{later} != {high}"),
            1 | 2 if !self.own.is_unsigned() => {
                format!("{counter} <= {}", high.minus(ahead * step + 1))
            }
            _ => format!("{later} < {high}"),
        }
    }

    fn unrolled(&mut self, copies: i32) -> String {
        let Loop {
            counter,
            counter_type,
            step,
            ..
        } = self.own;
        let mut text = format!("{{\n{counter_type} {counter} = {};\n", self.own.first());
        for copies in [copies, 1] {
            let values =
                Vec::from_iter((0..copies).map(|it| Index::from(*counter).plus(it * step)));
            let (condition, body) = (self.condition(copies - 1), self.indexed(&values));
            text += &format!(
                "for (; {condition}; {counter} += {}) {{\n{body}}}\n",
                copies * step
            );
        }
        text + &format!("r += {counter};\n}}\n")
    }

    fn written_out(&mut self) -> String {
        let mut values = Vec::from_iter(
            self.own
                .values(&Default::default())
                .into_iter()
                .map(Index::from),
        );
        if percent(self.rng, 20) {
            self.rng.shuffle(&mut values);
            values.truncate(values.len() - values.len() / 7);
        }
        format!("{{\n{}}}\n", self.indexed(&values))
    }

    fn with_cursors(&mut self, copies: i32) -> String {
        let (own, cursors) = (self.own, self.cursors());
        let (first, mut text) = (own.first(), "{\n".to_string());
        let end = first.plus(own.length().times(own.step));
        for (number, Cursor { pointer, index }) in cursors.iter().enumerate() {
            let [start, end] = [&first, &end].map(|it| index.at(own.counter, it));
            let Some(pointer) = *pointer else {
                text += &format!("int c{number} = {start};\n");
                continue;
            };
            self.accesses.point_at(self.scope, pointer, &start);
            self.accesses.point_at(self.scope, pointer, &end);
            let element = self.accesses.pointers[pointer].element;
            text += &format!(
                "{element} *c{number} = &a{pointer}[{start}], *end{number} = &a{pointer}[{end}];\n"
            );
        }
        text += &format!(
            "{} left = {};\n",
            pick(self.rng, &["int", "unsigned"]),
            own.length()
        );
        if copies > 1 {
            let body = self.stepping(&cursors, copies);
            text += &match self.rng.bool() {
                true => format!("for (; left >= {copies}; left -= {copies}) {{\n{body}}}\n"),
                false => format!(
                    "for (unsigned blocks = left / {copies}u; blocks > 0; blocks--) {{\n{body}}}\nleft %= {copies}u;\n"
                ),
            };
        }
        text + &self.countdown(&cursors) + "}\n"
    }

    /// The loop over the iterations that are `left`.
    fn countdown(&mut self, cursors: &[Cursor]) -> String {
        let body = self.stepping(cursors, 1);
        let stride = |it: &Cursor| {
            it.pointer
                .and(self.stride(&it.index).constant())
                .unwrap_or(0)
        };
        let moving = cursors.iter().map(stride).enumerate().find(|it| it.1 != 0);
        match (self.rng.u8(..5), moving) {
            (0 | 1, Some((number, stride))) => {
                let comparison = pick(self.rng, &["!=", if stride > 0 { "<" } else { ">" }]);
                format!("while (c{number} {comparison} end{number}) {{\n{body}}}\n")
            }
            (2, _) => format!("if (left > 0) do {{\n{body}}} while (--left);\n"),
            (3, _) => format!("for (; left > 0; left--) {{\n{body}}}\n"),
            _ => format!("while (left--) {{\n{body}}}\n"),
        }
    }

    /// One for each set of references that lie a constant apart.
    fn cursors(&self) -> Vec<Cursor> {
        let (text, mut cursors) = (self.statements.concat(), Vec::new());
        for number in text.split('`').skip(1).step_by(2) {
            let cursor = cursor_of(reference(self.accesses, number));
            if !cursors.contains(&cursor) {
                cursors.push(cursor);
            }
        }
        cursors
    }

    fn stride(&self, index: &Index) -> Index {
        let counter = self.own.counter;
        index
            .at(counter, &Index::from(counter).plus(self.own.step))
            .minus(index)
    }

    /// Copies of the body, and then the steps of the cursors.
    fn stepping(&mut self, cursors: &[Cursor], copies: i32) -> String {
        let strides = Vec::from_iter(cursors.iter().map(|it| self.stride(&it.index)));
        let mut text = self.copies(copies as usize, |reference, copy| {
            let number = cursors.iter().position(|it| *it == cursor_of(reference));
            let number = number.expect("each reference has a cursor");
            let offset = strides[number]
                .times(copy as i32)
                .plus(reference.index.constant_term());
            match reference.pointer {
                Some(_) => format!("c{number}[{offset}]"),
                None => format!("(c{number} + {offset})"),
            }
        });
        for (number, stride) in strides.iter().enumerate() {
            text += &format!("c{number} += {};\n", stride.times(copies));
        }
        text
    }

    /// A copy of the body for each of these values of the counter.
    fn indexed(&mut self, values: &[Index]) -> String {
        let counter = self.own.counter;
        self.copies(values.len(), |reference, copy| {
            let index = reference.index.at(counter, &values[copy]);
            match reference.pointer {
                Some(pointer) => format!("a{pointer}[{index}]"),
                None => format!("({index})"),
            }
        })
    }

    /// They follow each other or are interleaved. Now and then one has another operator, so that
    /// they only look alike.
    fn copies(&mut self, count: usize, spell: impl Fn(&Reference, usize) -> String) -> String {
        let statements = 0..self.statements.len();
        let mut order = Vec::from_iter(
            (0..count).flat_map(|copy| statements.clone().map(move |it| (copy, it))),
        );
        if percent(self.rng, 30) {
            order.sort_by_key(|it| it.1);
        }
        let odd = (count > 1 && percent(self.rng, 15)).then(|| self.rng.usize(..count));
        let mut text = String::new();
        for (copy, statement) in order {
            let mut statement = self.statements[statement].replace('\'', &format!("_{copy}"));
            if odd == Some(copy) {
                statement = statement.replacen(" + ", " - ", 1);
            }
            for (at, piece) in statement.trim_end().split('`').enumerate() {
                match at % 2 {
                    0 => text += piece,
                    _ => text += &spell(reference(self.accesses, piece), copy),
                }
            }
            text.push('\n');
        }
        text
    }
}

fn reference<'a>(accesses: &'a Accesses, number: &str) -> &'a Reference {
    let number: usize = number.parse().expect("backquotes hold a number");
    &accesses.references[number]
}

fn cursor_of(reference: &Reference) -> Cursor {
    Cursor {
        pointer: reference.pointer,
        index: reference.index.minus(reference.index.constant_term()),
    }
}
