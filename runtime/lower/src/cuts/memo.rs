//! Remembers how each instruction can be bound to each cone.
//!
//! That depends on no tile and no program, and the same cones come up in the optimiser, in
//! legalisation, in selection, and on every tile that a search tries. So each thread keeps the answers.

use super::bindings::Binding;
use super::cone::Cone;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::RefCell;
use std::rc::Rc;

/// With more cones than this, the thread starts afresh.
const MOST_CONES: usize = 100_000;

pub type Bindings = SmallVec<[Binding; 4]>;

/// What is known of one cone.
#[derive(Default)]
pub struct Answers {
    /// The fingerprints of the forms that no binding suits.
    misfits: Vec<u64>,
    fits: Vec<(u64, Bindings)>,
}

thread_local! {
    static KNOWN: RefCell<FxHashMap<Rc<Cone>, Answers>> = RefCell::default();
}

/// `work` must not come here again.
pub fn with_answers<T>(cone: &Rc<Cone>, work: impl FnOnce(&mut Answers) -> T) -> T {
    KNOWN.with_borrow_mut(|known| {
        if known.len() > MOST_CONES {
            known.clear();
        }
        work(known.entry(Rc::clone(cone)).or_default())
    })
}

impl Answers {
    pub fn get_or_search(
        &mut self,
        form: u64,
        search: impl FnOnce() -> Option<Bindings>,
    ) -> Option<Bindings> {
        if self.misfits.contains(&form) {
            return None;
        } else if let Some((_, known)) = self.fits.iter().find(|it| it.0 == form) {
            return Some(known.clone());
        }
        let found = search();
        match &found {
            Some(bindings) => self.fits.push((form, bindings.clone())),
            None => self.misfits.push(form),
        }
        found
    }
}
