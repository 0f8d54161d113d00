//! Searches the tile's instructions for those that meet a cone's goal.

use super::bindings::{Binding, literals};
use super::circuits::prove;
use super::cone::{Cone, Goal};
use super::forms::{self, Form, Role};
use super::memo::{Answers, Bindings, with_answers};
use super::outline::Outline;
use super::samples::{SAMPLES, Samples};
use bowyer_ir::Operand;
use bowyer_model::Target;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::OnceCell;
use std::rc::Rc;

/// The bindings that are tried for one instruction and one cone.
const MOST_TRIALS: usize = 4096;
/// The steps on diagrams that one proof may take. Once failed proofs have wasted several times as
/// many, the limit drops, so that no program can take long to compile.
const MOST_STEPS: usize = 600_000;
const MOST_WASTED: usize = 4 * MOST_STEPS;
const FEW_STEPS: usize = 20_000;
const MOST_GUESSES: usize = 6;

pub struct Matcher<'t> {
    target: &'t Target,
    forms: Vec<Rc<Form<'t>>>,
    guesses: FxHashMap<Rc<Cone>, Rc<[Guess<'t>]>>,
    wasted: usize,
    /// Its forms stand for lanes. Each must give just the goal's bits, and all that do are wanted.
    is_of_lanes: bool,
}

/// An instruction that meets a cone's goal on every sample, and a binding for each of its slots. It
/// may only be used once [`Matcher::proves`] accepts it.
#[derive(Clone)]
pub struct Guess<'t> {
    cone: Rc<Cone>,
    verdict: Rc<OnceCell<bool>>,
    pub form: Rc<Form<'t>>,
    bindings: Bindings,
}

/// What an instruction is given for a slot.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Input {
    Leaf(Operand),
    /// A number for each lane. It fits an immediate unless the slot is a scalar of 64 bits.
    Constant(i64),
}

impl Guess<'_> {
    pub fn inputs(&self, leaves: &[Operand]) -> SmallVec<[Input; 4]> {
        let input = |binding: &Binding| match *binding {
            Binding::Leaf(index) => Input::Leaf(leaves[usize::from(index)]),
            Binding::Constant(number) => Input::Constant(number),
        };
        self.bindings.iter().map(input).collect()
    }
}

impl<'t> Matcher<'t> {
    pub fn new(target: &'t Target) -> Self {
        let forms = forms::all(target).into_iter().map(Rc::new).collect();
        Matcher {
            is_of_lanes: false,
            ..Self::of_lanes(target, forms)
        }
    }

    pub(super) fn of_lanes(target: &'t Target, forms: Vec<Rc<Form<'t>>>) -> Self {
        Matcher {
            target,
            forms,
            guesses: FxHashMap::default(),
            wasted: 0,
            is_of_lanes: true,
        }
    }

    pub fn forms(&self) -> impl Iterator<Item = &Form<'t>> + Clone {
        self.forms.iter().map(Rc::as_ref)
    }

    /// The cheapest few, in that order, and one for each operation.
    pub fn guess(&mut self, cone: &Cone) -> Rc<[Guess<'t>]> {
        if let Some(known) = self.guesses.get(cone) {
            return Rc::clone(known);
        }
        let cone = Rc::new(cone.clone());
        let guesses: Rc<[_]> = with_answers(&cone, |it| self.search(&cone, it)).into();
        self.guesses.insert(cone, Rc::clone(&guesses));
        guesses
    }

    /// A proof takes far longer than a guess, so it is only asked for where the guess would gain.
    pub fn proves(&mut self, guess: &Guess) -> bool {
        *guess.verdict.get_or_init(|| {
            let limit = if self.wasted < MOST_WASTED {
                MOST_STEPS
            } else {
                FEW_STEPS
            };
            let mut steps = limit;
            let is_proved = prove(&guess.cone, &guess.form, &guess.bindings, &mut steps);
            self.wasted += if is_proved { 0 } else { limit - steps };
            is_proved
        })
    }

    /// The cheapest instruction that is proved to compute the cone, of those that `suits` accepts.
    pub fn computation(&mut self, cone: &Cone, suits: impl Fn(&Form) -> bool) -> Option<Guess<'t>> {
        let guesses = self.guess(cone);
        let mut suitable = guesses
            .iter()
            .filter(|it| matches!(it.form.role, Role::Computes(_)) && suits(&it.form));
        suitable.find(|it| self.proves(it)).cloned()
    }

    fn search(&self, cone: &Rc<Cone>, answers: &mut Answers) -> Vec<Guess<'t>> {
        let literals = literals(cone);
        let outline = Outline::of(cone, &literals);
        let mut search = Search {
            cone,
            samples: Samples::new(cone, &literals),
            trials: 0,
        };
        let mut guesses: Vec<Guess> = Vec::new();
        for form in self.forms.iter().filter(|form| outline.admits(form, cone)) {
            let is_wanted = match self.is_of_lanes {
                true => form.result_type.bits() == cone.goal_bits(),
                false => {
                    guesses.len() < MOST_GUESSES
                        && guesses.iter().all(|it| it.form.opcode != form.opcode)
                }
            };
            let find = || {
                search.fits(form).then_some(())?;
                let choices = |slot| form.choices(slot, cone, &literals, &self.target.isa);
                let choices = Vec::from_iter(form.slots.iter().map(choices));
                let (mut bindings, unbound) = (Bindings::new(), (1 << cone.leaves.len()) - 1);
                search.trials = 0;
                search
                    .bind(form, &choices, &mut bindings, unbound)
                    .then_some(bindings)
            };
            if is_wanted
                && let Some(bindings) = answers.get_or_search(form.fingerprint, find)
                && form.fits_bundle(&bindings, self.target)
            {
                if !search.samples.tell_anything() {
                    break;
                }
                guesses.push(Guess {
                    cone: Rc::clone(cone),
                    verdict: Rc::default(),
                    form: Rc::clone(form),
                    bindings,
                });
            }
        }
        guesses
    }
}

struct Search<'c> {
    cone: &'c Cone,
    samples: Samples<'c>,
    trials: usize,
}

impl Search<'_> {
    /// Whether the first results are ones that the instruction's type can hold.
    fn fits(&mut self, form: &Form) -> bool {
        let holds = |it: u128| form.result_type.to_register(it) == it;
        self.cone.goal != Goal::Value
            || (0..3).all(|index| self.samples.get(index).expected.is_some_and(holds))
    }

    /// Extends `bindings` to one that agrees on every sample. `unbound` has a bit for each leaf that
    /// no slot has yet.
    fn bind(
        &mut self,
        form: &Form,
        choices: &[Vec<Binding>],
        bindings: &mut Bindings,
        unbound: u32,
    ) -> bool {
        if self.trials >= MOST_TRIALS {
            return false;
        }
        let [first, rest @ ..] = choices else {
            return self.agrees(form, bindings);
        };
        for &binding in first {
            let bound = match binding {
                Binding::Leaf(index) => 1 << index,
                Binding::Constant(_) => 0,
            };
            if (unbound & !bound).count_ones() as usize > rest.len() {
                continue;
            }
            bindings.push(binding);
            if self.bind(form, rest, bindings, unbound & !bound) {
                return true;
            }
            bindings.pop();
        }
        false
    }

    fn agrees(&mut self, form: &Form, bindings: &[Binding]) -> bool {
        self.trials += 1;
        (0..SAMPLES).all(|index| {
            let sample = self.samples.get(index);
            sample
                .expected
                .is_some_and(|it| form.gives(it, self.cone, bindings, &sample.leaves))
        })
    }
}
