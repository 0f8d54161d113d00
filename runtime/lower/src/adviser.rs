//! Answers the optimiser's questions about what selection would do.

use crate::cuts::{self, IdiomFinder, Matcher};
use crate::prices::Pricer;
use bowyer_ir::range::Range;
use bowyer_ir::selection::{Idioms, Price, Selection, Signature};
use bowyer_ir::{Accumulations, Function, Global, GlobalId};
use bowyer_model::Target;
use cranelift_entity::PrimaryMap;
use std::cell::RefCell;
use std::rc::Rc;

/// What only loops need is made when it is first asked for.
pub struct Adviser<'t> {
    target: &'t Target,
    matcher: RefCell<Matcher<'t>>,
    pricer: RefCell<Option<Pricer<'t>>>,
    finder: RefCell<Option<IdiomFinder<'t>>>,
}

impl<'t> Adviser<'t> {
    pub fn new(target: &'t Target) -> Self {
        let matcher = RefCell::new(Matcher::new(target));
        Adviser {
            target,
            matcher,
            pricer: RefCell::default(),
            finder: RefCell::default(),
        }
    }
}

impl Selection for Adviser<'_> {
    fn accumulations(
        &self,
        function: &Function,
        globals: &PrimaryMap<GlobalId, Global>,
    ) -> Accumulations {
        cuts::accumulations(function, globals, &mut self.matcher.borrow_mut())
    }

    fn price(&self, signature: &Signature) -> Option<Rc<Price>> {
        let mut pricer = self.pricer.borrow_mut();
        pricer
            .get_or_insert_with(|| Pricer::new(self.target))
            .price(signature)
    }

    fn idioms(&self, lane: &Function, params: &[Range]) -> Idioms {
        let mut finder = self.finder.borrow_mut();
        finder
            .get_or_insert_with(|| IdiomFinder::new(self.target))
            .find(lane, params)
    }
}
