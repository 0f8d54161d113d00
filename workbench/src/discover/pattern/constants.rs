//! Turns a pattern's constants into operands, so that one operation serves patterns that differ in those.

use super::role::Pattern;
use super::term::{Kind, Operand, Term};
use bowyer_runtime::inspect::dataflow::Binary;

/// Selection binds no more operands than this.
const MOST_OPERANDS: usize = 6;

/// The constants of a pattern that could as well be others, in the order of its terms.
pub type Constants = Vec<i64>;

/// What a constant is to the operator that reads it.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    /// As an operand, it turns wires into a shifter.
    Count,
    /// An end of a range.
    Bound,
    Value,
}

impl Pattern {
    pub fn constants(&self) -> Constants {
        let mut numbers = Vec::new();
        self.map_constants(|term, _| {
            numbers.extend(term.constant());
            term.clone()
        });
        numbers
    }

    /// What near-equal patterns have in common.
    pub fn without_constants(&self) -> Pattern {
        self.map_constants(|term, _| Term::leaf(Kind::Constant(i64::MIN), term.element))
    }

    /// Makes ordinary operands of constants that cost as much logic either way, while there are
    /// fewer than so many `registers`. So `77 * a + b` becomes `a * b + c`.
    pub fn with_values_as_operands(&self, registers: usize) -> Pattern {
        let mut room = registers.saturating_sub(self.registers());
        self.with_operands(false, |_, own| {
            let is_taken = own == Use::Value && room > 0;
            room -= usize::from(is_taken);
            is_taken
        })
    }

    /// Makes immediates of the constants at those places, as far as there is room.
    pub fn with_immediates(&self, is_chosen: impl Fn(usize) -> bool) -> Pattern {
        self.with_operands(true, |place, _| is_chosen(place))
    }

    fn with_operands(
        &self,
        is_immediate: bool,
        mut takes: impl FnMut(usize, Use) -> bool,
    ) -> Pattern {
        let own = self.term.operands();
        let others = self.registers() - own.iter().filter(|it| !it.0.is_immediate).count();
        let (mut number, mut places) = (own.len(), 0..);
        let mut general = self.map_constants(|term, own_use| {
            // An operand has the instruction's lanes, even where the computation is wider.
            let element = term.element.min(self.element);
            let fits = term
                .constant()
                .is_some_and(|it| matches!(it >> (element.bits().min(32) - 1), 0 | -1));
            let place = places.next().unwrap_or_default();
            if !fits || number + others >= MOST_OPERANDS || !takes(place, own_use) {
                return term.clone();
            }
            number += 1;
            let operand = Operand {
                number: number as u8,
                is_scalar: false,
                is_immediate,
            };
            Term::leaf(Kind::Operand(operand), element).to(term.element, true)
        });
        general.term = general.term.renumbered();
        general
    }

    /// A subterm that occurs twice is rewritten once, and so stays shared.
    fn map_constants(&self, mut replace: impl FnMut(&Term, Use) -> Term) -> Pattern {
        Pattern {
            term: rewritten(&self.term, &mut Vec::new(), &mut replace),
            ..*self
        }
    }
}

fn rewritten<'t>(
    term: &'t Term,
    done: &mut Vec<(&'t Term, Term)>,
    replace: &mut impl FnMut(&Term, Use) -> Term,
) -> Term {
    if let Some((_, known)) = done.iter().find(|it| it.0 == term) {
        return known.clone();
    }
    let mut args = Vec::new();
    for (position, arg) in term.args.iter().enumerate() {
        args.push(
            match arg
                .constant()
                .and_then(|it| use_of(term.kind, position, it))
            {
                Some(own) => replace(arg, own),
                None => rewritten(arg, done, replace),
            },
        );
    }
    let new = Term { args, ..*term };
    done.push((term, new.clone()));
    new
}

/// `None` for a constant that is part of what the operator means, as in a test for zero or a mask of low bits.
fn use_of(reader: Kind, position: usize, number: i64) -> Option<Use> {
    use Binary::*;
    match reader {
        Kind::Binary(Shl | ShrS | ShrU | RotateLeft | RotateRight) if position == 1 => {
            Some(Use::Count)
        }
        Kind::Binary(MinS | MinU | MaxS | MaxU) => Some(Use::Bound),
        Kind::Binary(And) if matches!(number, 0xff | 0xffff) => None,
        _ => (!(-1..=1).contains(&number)).then_some(Use::Value),
    }
}
