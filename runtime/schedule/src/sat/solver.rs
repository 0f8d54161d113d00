//! The SAT solver, CaDiCaL, with a limit on the work that it may do.
//!
//! Work is counted from the size of the clauses and from "ticks", CaDiCaL's estimate of its own
//! memory accesses. The clock plays no part, so a search stops at the same point on every host.

use super::clauses::{ClauseSink, Lit};
use crate::budget::{Budget, Cancellation};
use cadical_sys::{CaDiCal, Status, Terminator};

/// The work of adding one literal of a clause to the solver.
const WORK_PER_LITERAL: u64 = 3;
/// The work of starting a search, however short.
const WORK_PER_SEARCH: u64 = 200;
/// The fewest and the most conflicts between two checks of the budget.
const SHORTEST_SLICE: u64 = 50;
const LONGEST_SLICE: u64 = 20_000;
/// With this many variables, cache misses make each step of the search twice as slow.
const CACHED_VARIABLES: u64 = 80_000;

/// If one of these environment variables is set, CaDiCaL's first solver writes a proof to a file, and
/// creating a second solver ends the process. No option undoes that, so a search refuses to start.
pub const SOLVER_TRACE_VARIABLES: [&str; 2] = ["CADICAL_LIDRUP_TRACE", "CADICALLIDRUPTRACE"];

pub fn check_environment() -> Result<(), String> {
    let mut names = SOLVER_TRACE_VARIABLES.iter();
    match names.find(|name| std::env::var_os(name).is_some()) {
        Some(name) => Err(format!(
            "the search cannot run while the environment variable `{name}` is set"
        )),
        None => Ok(()),
    }
}

impl Terminator for Cancellation {
    fn terminated(&mut self) -> bool {
        self.is_requested()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Sat,
    Unsat,
    Unknown,
}

pub struct Sat {
    solver: CaDiCal,
    cancellation: Cancellation,
    /// The work after which every answer is [`Answer::Unknown`].
    limit: u64,
    /// The work that the solver's ticks leave out.
    overhead: u64,
    pub variables: i32,
    /// Clauses not yet given to the solver, each ending in 0. They wait until `numbers` is known.
    pending: Vec<i32>,
    /// Literals to decide before all others, the last first.
    hints: Vec<Lit>,
    /// The solver's number for each variable made before the first search. CaDiCaL starts by
    /// deciding the highest numbers, so hinted variables get those.
    numbers: Vec<i32>,
}

impl ClauseSink for Sat {
    fn variable(&mut self) -> Lit {
        self.variables += 1;
        Lit::from_dimacs(self.variables)
    }

    fn push(&mut self, clause: &[Lit]) {
        self.pending.extend(clause.iter().map(|it| it.dimacs()));
        self.pending.push(0);
        self.overhead += clause.len() as u64 * WORK_PER_LITERAL;
    }
}

impl Sat {
    /// A solver that may spend what is left of the budget. The caller charges [`Sat::work`] to it.
    pub fn new(budget: &Budget) -> Self {
        let mut solver = CaDiCal::new();
        // A new solver takes its options from `CADICAL_*` in the environment. This undoes that for
        // all but the self-checks, which are turned off below.
        assert!(solver.configure("default"), "CaDiCaL has no defaults");
        for (option, value) in [
            ("check", 0),
            ("checkfrozen", 0),
            // Most variables are false in any schedule, so try false first (`phase`), and skip
            // CaDiCaL's opening guesses at a whole assignment (`lucky`).
            ("lucky", 0),
            ("phase", 0),
            // Factoring would add variables, whose numbers would clash with those of `variable`.
            ("factor", 0),
            ("seed", (budget.seed % 1_000_000) as i32),
        ] {
            assert!(solver.set(option, value), "CaDiCaL has no option {option}");
        }
        solver.connect_terminator(budget.cancellation.clone());
        Sat {
            solver,
            cancellation: budget.cancellation.clone(),
            limit: budget.left(),
            overhead: 0,
            variables: 0,
            pending: Vec::new(),
            hints: Vec::new(),
            numbers: Vec::new(),
        }
    }

    pub fn work(&self) -> u64 {
        let ticks = self.solver.get_statistic_value("ticks") as u64;
        self.overhead + ticks + ticks * self.numbers.len() as u64 / CACHED_VARIABLES
    }

    pub fn is_spent(&self) -> bool {
        self.work() >= self.limit || self.cancellation.is_requested()
    }

    /// Makes the search start by deciding `literal`, ahead of those named earlier. Without hints it
    /// starts from the auxiliary variables, and wanders into schedules full of needless moves.
    pub fn hint(&mut self, literal: Lit) {
        self.hints.push(literal);
    }

    fn number(&self, literal: i32) -> i32 {
        let number = self.numbers.get(literal.unsigned_abs() as usize);
        number.map_or(literal, |number| number * literal.signum())
    }

    /// Numbers the variables so that the solver's first order of decisions follows the hints.
    fn number_variables(&mut self) {
        self.numbers = vec![0; self.variables as usize + 1];
        let mut next = self.variables;
        let hinted = self.hints.drain(..).rev().map(Lit::dimacs);
        for literal in hinted.chain((1..=self.variables).rev().map(|it| -it)) {
            let number = &mut self.numbers[literal.unsigned_abs() as usize];
            if *number == 0 {
                *number = next;
                if literal > 0 {
                    self.solver.phase(next);
                }
                next -= 1;
            }
        }
    }

    /// Searches until there is an answer or the budget ends.
    pub fn solve(&mut self, assumptions: &[Lit]) -> Answer {
        // The solver can only be told to stop after so many conflicts, so it runs in slices, each
        // sized by what the last one cost.
        let mut conflicts = SHORTEST_SLICE;
        while !self.is_spent() {
            let before = self.work();
            self.solver.limit("conflicts", conflicts as i32);
            let answer = self.run(assumptions);
            if answer != Answer::Unknown {
                return answer;
            }
            let (left, spent) = (self.limit.saturating_sub(self.work()), self.work() - before);
            conflicts = (conflicts * left / spent / 2)
                .clamp(SHORTEST_SLICE, (4 * conflicts).min(LONGEST_SLICE));
        }
        Answer::Unknown
    }

    /// Whether a short search refutes the assumptions. It gives up well before finding a model.
    pub fn refutes(&mut self, assumptions: &[Lit]) -> bool {
        self.solver.limit("conflicts", 100);
        self.solver.limit("decisions", 300);
        self.run(assumptions) == Answer::Unsat
    }

    fn run(&mut self, assumptions: &[Lit]) -> Answer {
        self.solver.resize(self.variables);
        if self.numbers.is_empty() {
            self.number_variables();
        }
        for literal in std::mem::take(&mut self.pending) {
            self.solver.add(self.number(literal));
        }
        for literal in assumptions {
            self.solver.assume(self.number(literal.dimacs()));
        }
        self.overhead += WORK_PER_SEARCH + assumptions.len() as u64;
        match self.solver.solve() {
            Status::SATISFIABLE => {
                self.overhead += self.variables as u64;
                Answer::Sat
            }
            Status::UNSATISFIABLE => Answer::Unsat,
            Status::UNKNOWN => Answer::Unknown,
        }
    }

    /// After [`Answer::Sat`], the literal's value.
    pub fn holds(&mut self, literal: Lit) -> bool {
        let number = self.number(literal.dimacs());
        !literal.is_false() && self.solver.val(number) == number
    }

    /// After [`Answer::Unsat`], the unsatisfiable core: the assumptions that the refutation used.
    pub fn core(&mut self, assumptions: &[Lit]) -> Vec<Lit> {
        let mut core = assumptions.to_vec();
        core.retain(|literal| self.solver.failed(self.number(literal.dimacs())));
        core
    }
}
