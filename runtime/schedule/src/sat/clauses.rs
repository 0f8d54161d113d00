//! Literals and clauses, and the encodings of counts and of issue times.

use smallvec::{SmallVec, smallvec};

/// A variable, its negation, or a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lit(i32);

impl Lit {
    /// Stands for each variable that an encoding leaves out because no schedule could use it.
    pub const FALSE: Lit = Lit(-i32::MAX);
    pub const TRUE: Lit = Lit(i32::MAX);

    /// A positive number is a variable, and a negative one its negation.
    pub fn from_dimacs(number: i32) -> Self {
        Lit(number)
    }

    pub fn dimacs(self) -> i32 {
        self.0
    }

    pub fn is_false(self) -> bool {
        self == Lit::FALSE
    }
}

impl Default for Lit {
    fn default() -> Self {
        Lit::FALSE
    }
}

impl std::ops::Not for Lit {
    type Output = Lit;

    fn not(self) -> Lit {
        Lit(-self.0)
    }
}

/// Where an encoding puts its variables and clauses.
pub trait ClauseSink {
    fn variable(&mut self) -> Lit;

    /// Takes a clause that has no constants.
    fn push(&mut self, clause: &[Lit]);

    /// Requires one of the literals.
    fn add(&mut self, literals: impl IntoIterator<Item = Lit>) {
        let clause: SmallVec<[Lit; 32]> =
            literals.into_iter().filter(|it| !it.is_false()).collect();
        if !clause.contains(&Lit::TRUE) {
            self.push(&clause);
        }
    }

    /// Requires one of the conclusions if the premise holds.
    fn implies(&mut self, premise: Lit, conclusions: impl IntoIterator<Item = Lit>) {
        self.add([!premise].into_iter().chain(conclusions));
    }

    /// Up to five literals exclude each other in pairs. Of more, three at a time are replaced by a
    /// new variable that each of them implies.
    fn at_most_one(&mut self, mut literals: &[Lit]) {
        let mut group = SmallVec::<[Lit; 6]>::new();
        loop {
            let is_last = group.len() + literals.len() <= 5;
            let count = if is_last {
                literals.len()
            } else {
                3 - group.len()
            };
            group.extend_from_slice(&literals[..count]);
            let any = if is_last { Lit::TRUE } else { self.variable() };
            for (index, &a) in group.iter().enumerate() {
                group[..index].iter().for_each(|&b| self.add([!a, !b]));
                self.add([!a, any]);
            }
            if is_last {
                return;
            }
            (group, literals) = (smallvec![any], &literals[count..]);
        }
    }

    /// New variables of which exactly one holds if the premise does, and otherwise none.
    fn one_of(&mut self, premise: Lit, count: usize) -> SmallVec<[Lit; 4]> {
        let ways: SmallVec<_> = (0..count).map(|_| self.variable()).collect();
        self.implies(premise, ways.iter().copied());
        ways.iter().for_each(|&way| self.implies(way, [premise]));
        self.at_most_one(&ways);
        ways
    }

    fn at_most(&mut self, most: usize, literals: Vec<Lit>) {
        if let Some(fits) = Counter::new(literals).at_most(self, most) {
            self.add([fits]);
        }
    }
}

/// A sequential counter of true literals, which builds only as much of the count as is asked for.
pub struct Counter {
    inputs: Vec<Lit>,
    /// Row `k`, column `i` says that more than `k` of the inputs up to `i` are true.
    rows: Vec<Vec<Lit>>,
}

impl Counter {
    pub fn new(inputs: Vec<Lit>) -> Self {
        let rows = Vec::new();
        Counter { inputs, rows }
    }

    /// A literal that keeps the count at `most` or below, or none if it cannot be higher anyway.
    pub fn at_most(&mut self, sink: &mut (impl ClauseSink + ?Sized), most: usize) -> Option<Lit> {
        if most >= self.inputs.len() {
            return None;
        }
        if most == 0 {
            let none = sink.variable();
            self.inputs.iter().for_each(|&it| sink.implies(none, [!it]));
            return Some(none);
        }
        for k in self.rows.len()..=most {
            let mut row = vec![Lit::FALSE; self.inputs.len()];
            for (i, &input) in self.inputs.iter().enumerate().skip(k) {
                row[i] = sink.variable();
                let one_fewer = if k == 0 {
                    Lit::TRUE
                } else {
                    self.rows[k - 1][i - 1]
                };
                sink.add([!input, !one_fewer, row[i]]);
                if i > k {
                    sink.implies(row[i - 1], [row[i]]);
                }
            }
            self.rows.push(row);
        }
        self.rows[most].last().map(|&more| !more)
    }
}

/// The order encoding of an issue time: for each cycle, that the task has issued by then. A
/// dependence then takes one binary clause a cycle.
#[derive(Clone, Default)]
pub struct IssueTime {
    first: u32,
    by: Vec<Lit>,
}

impl IssueTime {
    pub fn new(first: u32) -> Self {
        let by = Vec::new();
        IssueTime { first, by }
    }

    pub fn cycles(&self) -> std::ops::Range<u32> {
        self.first..self.first + self.by.len() as u32
    }

    /// Adds the next cycle, with the ways to issue in it. A task issues in only one cycle.
    pub fn extend(&mut self, sink: &mut impl ClauseSink, ways: &[Lit]) -> Lit {
        let (before, by_now) = (self.ever(), sink.variable());
        sink.implies(by_now, ways.iter().copied().chain([before]));
        sink.implies(before, [by_now]);
        for &way in ways {
            sink.implies(way, [by_now]);
            sink.implies(before, [!way]);
        }
        self.by.push(by_now);
        by_now
    }

    /// That the task issues at all.
    pub fn ever(&self) -> Lit {
        self.by.last().copied().unwrap_or_default()
    }

    /// That it issues at least `margin` cycles before `cycle`.
    pub fn by(&self, cycle: u32, margin: u32) -> Lit {
        match cycle.checked_sub(margin + self.first) {
            Some(step) => self.by.get(step as usize).copied().unwrap_or(self.ever()),
            None => Lit::FALSE,
        }
    }
}
