//! CaDiCaL under a budget of work, and the encodings of counts and issue times.

use crate::budget::Alarm;
use cadical_sys::{CaDiCal, Status, Terminator};

/// A variable or, when negative, its negation. 0 stands for one that is left out, being false.
pub type Lit = i32;

const WORK_PER_LITERAL: u64 = 3;
const LONGEST_SLICE: u64 = 20_000;
/// With this many variables, cache misses make each step of the search twice as slow.
const CACHED_VARIABLES: u64 = 80_000;

/// With one of these set, CaDiCaL writes a proof from the moment that it is made, and ends the
/// process when a second solver is made. No call can undo that, so a search refuses to start.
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

impl Terminator for Alarm {
    fn terminated(&mut self) -> bool {
        self.rings()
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
    alarm: Alarm,
    variables: Lit,
    overhead: u64,
    /// Clauses not yet handed over, each closed by 0. The solver takes them faster all at once.
    clauses: Vec<Lit>,
    /// Literals to guess before all others, the last first.
    guesses: Vec<Lit>,
    /// The solver's number for each variable made before the first search. It guesses high ones first.
    numbers: Vec<Lit>,
    /// The work after which every answer is [`Answer::Unknown`].
    pub limit: u64,
}

impl Sat {
    pub fn new(alarm: &Alarm, limit: u64, seed: u64) -> Self {
        let mut solver = CaDiCal::new();
        // A new solver takes its options from `CADICAL_*` in the environment. This undoes that for
        // all but the self-checks, which are turned off below.
        assert!(solver.configure("default"), "CaDiCaL has no defaults");
        for (option, value) in [
            ("check", 0),
            ("checkfrozen", 0),
            // Most variables are false in any schedule, and the lucky phases would ignore that.
            ("lucky", 0),
            ("phase", 0),
            // It would make variables of its own, with numbers that `fresh` gives out too.
            ("factor", 0),
            ("seed", (seed % 1_000_000) as i32),
        ] {
            assert!(solver.set(option, value), "CaDiCaL has no option {option}");
        }
        solver.connect_terminator(alarm.clone());
        Sat {
            solver,
            alarm: alarm.clone(),
            variables: 0,
            overhead: 0,
            clauses: Vec::new(),
            guesses: Vec::new(),
            numbers: Vec::new(),
            limit,
        }
    }

    pub fn work(&self) -> u64 {
        let ticks = self.solver.get_statistic_value("ticks") as u64;
        self.overhead + ticks + ticks * self.numbers.len() as u64 / CACHED_VARIABLES
    }

    pub fn is_spent(&self) -> bool {
        self.work() >= self.limit || self.alarm.rings()
    }

    pub fn fresh(&mut self) -> Lit {
        self.variables += 1;
        self.variables
    }

    /// Adds the clause of the literals that are not 0.
    pub fn add(&mut self, literals: impl IntoIterator<Item = Lit>) {
        let known = self.clauses.len();
        self.clauses
            .extend(literals.into_iter().filter(|&literal| literal != 0));
        self.overhead += (self.clauses.len() - known) as u64 * WORK_PER_LITERAL;
        self.clauses.push(0);
    }

    /// Makes the search start by guessing `literal`, ahead of those named earlier. Without this it
    /// starts from the auxiliary variables, and wanders into schedules full of needless moves.
    pub fn guess(&mut self, literal: Lit) {
        self.guesses.extend((literal != 0).then_some(literal));
    }

    fn number(&self, literal: Lit) -> Lit {
        self.numbers
            .get(literal.unsigned_abs() as usize)
            .map_or(literal, |number| number * literal.signum())
    }

    fn flush(&mut self) {
        self.solver.resize(self.variables);
        if self.numbers.is_empty() {
            self.numbers = vec![0; self.variables as usize + 1];
            let mut next = self.variables;
            for literal in self
                .guesses
                .drain(..)
                .rev()
                .chain((1..=self.variables).rev().map(|v| -v))
            {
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
        for literal in std::mem::take(&mut self.clauses) {
            self.solver.add(self.number(literal));
        }
    }

    /// Adds `premise -> any of conclusions`.
    pub fn implies(&mut self, premise: Lit, conclusions: impl IntoIterator<Item = Lit>) {
        if premise != 0 {
            self.add([-premise].into_iter().chain(conclusions));
        }
    }

    pub fn at_most_one(&mut self, mut literals: &[Lit]) {
        let mut group = smallvec::SmallVec::<[Lit; 6]>::new();
        loop {
            let is_last = group.len() + literals.len() <= 5;
            let (taken, rest) = literals.split_at(if is_last {
                literals.len()
            } else {
                3 - group.len()
            });
            group.extend_from_slice(taken);
            let carry = if is_last { 0 } else { self.fresh() };
            for (index, &a) in group.iter().enumerate() {
                group[..index].iter().for_each(|&b| self.add([-a, -b]));
                if !is_last {
                    self.add([-a, carry]);
                }
            }
            if is_last {
                return;
            }
            (group, literals) = (smallvec::smallvec![carry], rest);
        }
    }

    /// Searches until there is an answer or the budget ends.
    pub fn solve(&mut self, assumptions: &[Lit]) -> Answer {
        // The solver can only be told to stop after so many conflicts, so it runs in slices, each
        // sized by what the last one cost.
        let mut conflicts = 50;
        while !self.is_spent() {
            let before = self.work();
            self.solver.limit("conflicts", conflicts as i32);
            let answer = self.run(assumptions);
            if answer != Answer::Unknown {
                return answer;
            }
            let affordable =
                conflicts * self.limit.saturating_sub(self.work()) / (self.work() - before);
            conflicts = (affordable / 2).clamp(50, (4 * conflicts).min(LONGEST_SLICE));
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
        self.flush();
        assumptions
            .iter()
            .for_each(|&literal| self.solver.assume(self.number(literal)));
        self.overhead += 200 + assumptions.len() as u64;
        match self.solver.solve() {
            Status::SATISFIABLE => {
                self.overhead += self.variables as u64;
                Answer::Sat
            }
            Status::UNSATISFIABLE => Answer::Unsat,
            Status::UNKNOWN => Answer::Unknown,
        }
    }

    /// After [`Answer::Sat`], until the next clause.
    pub fn holds(&mut self, literal: Lit) -> bool {
        let literal = self.number(literal);
        literal != 0 && self.solver.val(literal) == literal
    }

    /// After [`Answer::Unsat`], the assumptions that it rests on.
    pub fn core(&mut self, assumptions: &[Lit]) -> Vec<Lit> {
        assumptions
            .iter()
            .copied()
            .filter(|&literal| self.solver.failed(self.number(literal)))
            .collect()
    }
}

/// Counts true literals, building only as much of the count as is asked for.
pub struct Counter {
    inputs: Vec<Lit>,
    /// Row `k`, column `i`: more than `k` of the inputs up to `i` are true.
    rows: Vec<Vec<Lit>>,
}

impl Counter {
    pub fn new(inputs: Vec<Lit>) -> Self {
        Counter {
            inputs,
            rows: Vec::new(),
        }
    }

    pub fn limit(mut self, sat: &mut Sat, most: usize) {
        if let Some(fits) = self.at_most(sat, most) {
            sat.add([fits]);
        }
    }

    /// A literal that keeps the count at `most` or below; none if it cannot be higher anyway.
    pub fn at_most(&mut self, sat: &mut Sat, most: usize) -> Option<Lit> {
        if most >= self.inputs.len() {
            return None;
        }
        if most == 0 {
            let none = sat.fresh();
            self.inputs
                .iter()
                .for_each(|&input| sat.add([-none, -input]));
            return Some(none);
        }
        for k in self.rows.len()..=most {
            let mut row = vec![0; self.inputs.len()];
            for (i, &input) in self.inputs.iter().enumerate().skip(k) {
                row[i] = sat.fresh();
                let one_fewer = if k == 0 { 0 } else { -self.rows[k - 1][i - 1] };
                sat.add([-input, one_fewer, row[i]]);
                if i > k {
                    sat.add([-row[i - 1], row[i]]);
                }
            }
            self.rows.push(row);
        }
        self.rows[most].last().map(|&more| -more)
    }
}

/// Says, for each cycle, that a task has issued by then. It can issue in one cycle only.
pub struct Ladder {
    first: u32,
    steps: Vec<Lit>,
}

impl Ladder {
    pub fn new(first: u32) -> Self {
        Ladder {
            first,
            steps: Vec::new(),
        }
    }

    /// Adds the next cycle, with the ways to issue in it.
    pub fn extend(&mut self, sat: &mut Sat, ways: &[Lit]) -> Lit {
        let (before, by_now) = (self.steps.last().copied().unwrap_or(0), sat.fresh());
        sat.implies(by_now, ways.iter().copied().chain([before]));
        sat.implies(before, [by_now]);
        for &way in ways {
            sat.implies(way, [by_now]);
            sat.implies(before, [-way]);
        }
        self.steps.push(by_now);
        by_now
    }

    pub fn by(&self, cycle: Option<u32>) -> Lit {
        let step = cycle.and_then(|cycle| cycle.checked_sub(self.first));
        step.and_then(|step| self.steps.get(step as usize).or(self.steps.last()))
            .copied()
            .unwrap_or(0)
    }
}
