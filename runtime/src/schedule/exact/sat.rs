//! CaDiCaL, with a budget that counts work rather than time so that runs repeat exactly.

use cadical_sys::{CaDiCal, Status, Terminator};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

/// A variable or, when negative, its negation. 0 stands for one that is left out, being false.
pub type Lit = i32;

/// Roughly the work that one core does in a second.
pub const SECOND: u64 = 25_000_000;
const WORK_PER_LITERAL: u64 = 2;
const CONFLICTS_PER_SLICE: u64 = 1500;

/// The reasons to stop that do not depend on work done.
#[derive(Clone, Default)]
pub struct Alarm {
    pub deadline: Option<Instant>,
    pub flags: Vec<Arc<AtomicBool>>,
}

impl Alarm {
    pub fn rings(&self) -> bool {
        self.flags.iter().any(|flag| flag.load(Ordering::Relaxed))
            || self
                .deadline
                .is_some_and(|deadline| Instant::now() >= deadline)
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
    /// The work after which every answer is [`Answer::Unknown`].
    pub limit: u64,
}

impl Sat {
    pub fn new(alarm: &Alarm, limit: u64, seed: u64) -> Self {
        let mut solver = CaDiCal::new();
        // Most variables are false in any schedule, and the lucky phases would ignore that.
        for (option, value) in [
            ("lucky", 0),
            ("phase", 0),
            ("seed", (seed % 1_000_000) as i32),
        ] {
            solver.set(option, value);
        }
        if let Ok(o) = std::env::var("SATOPT") {
            for kv in o.split(',') {
                let (k, v) = kv.split_once('=').unwrap();
                assert!(solver.set(k, v.parse().unwrap()));
            }
        } //DEBUG
        solver.connect_terminator(alarm.clone());
        Sat {
            solver,
            alarm: alarm.clone(),
            variables: 0,
            overhead: 0,
            limit,
        }
    }

    pub fn work(&self) -> u64 {
        self.overhead + self.solver.get_statistic_value("ticks") as u64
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
        for literal in literals.into_iter().filter(|&literal| literal != 0) {
            self.solver.add(literal);
            self.overhead += WORK_PER_LITERAL;
        }
        self.solver.add(0);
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

    /// Searches until there is an answer, `conflicts` have passed, or the budget ends.
    pub fn solve(&mut self, assumptions: &[Lit], conflicts: u64) -> Answer {
        let mut left = conflicts;
        while left > 0 && !self.is_spent() {
            let slice = left.min(CONFLICTS_PER_SLICE);
            left -= slice;
            self.solver.limit("conflicts", slice as i32);
            let answer = self.run(assumptions);
            if answer != Answer::Unknown {
                return answer;
            }
        }
        Answer::Unknown
    }

    /// Whether a short search refutes the assumptions. It gives up well before finding a model.
    pub fn refutes(&mut self, assumptions: &[Lit]) -> bool {
        self.solver.limit("conflicts", super::knob("MC", 100));
        self.solver.limit("decisions", super::knob("MD", 300));
        self.run(assumptions) == Answer::Unsat
    }

    fn run(&mut self, assumptions: &[Lit]) -> Answer {
        self.solver.resize(self.variables);
        assumptions
            .iter()
            .for_each(|&literal| self.solver.assume(literal));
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
        literal != 0 && self.solver.val(literal) == literal
    }

    /// After [`Answer::Unsat`], the assumptions that it rests on.
    pub fn core(&mut self, assumptions: &[Lit]) -> Vec<Lit> {
        assumptions
            .iter()
            .copied()
            .filter(|&literal| self.solver.failed(literal))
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
