//! Indices and bounds, as polynomials in the kernel's counters and counts.

use std::collections::BTreeMap;
use std::fmt;

/// The counters from the outermost loop in, and then the counts.
pub const VARIABLES: [char; 5] = ['i', 'j', 'l', 'n', 'm'];

/// A moment in the kernel's execution.
#[derive(Clone, Copy, Default)]
pub struct Point {
    /// Which execution of the kernel it is in, over all runs of the program.
    pub call: usize,
    pub values: [i32; VARIABLES.len()],
}

impl Point {
    pub fn with(mut self, variable: char, value: i32) -> Point {
        self.values[slot(variable)] = value;
        self
    }
}

fn slot(variable: char) -> usize {
    let slot = VARIABLES.iter().position(|&it| it == variable);
    slot.expect("an index names known variables")
}

/// The coefficient of each product of variables. It displays as C without parentheses, since the
/// shrinker would replace their contents and so leave the array.
#[derive(Clone, Default, PartialEq)]
pub struct Index(BTreeMap<Vec<char>, i32>);

impl Index {
    pub fn plus(&self, other: impl Into<Index>) -> Index {
        let mut sum = self.clone();
        for (product, coefficient) in other.into().0 {
            *sum.0.entry(product).or_default() += coefficient;
        }
        sum.0.retain(|_, coefficient| *coefficient != 0);
        sum
    }

    pub fn minus(&self, other: impl Into<Index>) -> Index {
        self.plus(other.into().times(-1))
    }

    pub fn times(&self, other: impl Into<Index>) -> Index {
        let (other, mut sum) = (other.into(), Index::default());
        for (left, a) in &self.0 {
            for (right, b) in &other.0 {
                let mut product = [&left[..], right].concat();
                product.sort_unstable();
                sum = sum.plus(Index([(product, a * b)].into()));
            }
        }
        sum
    }

    /// With `value` in the place of a variable.
    pub fn at(&self, variable: char, value: &Index) -> Index {
        let factor = |it| {
            if it == variable {
                value.clone()
            } else {
                Index::from(it)
            }
        };
        let term = |(product, &coefficient): (&Vec<char>, &i32)| {
            (product.iter()).fold(Index::from(coefficient), |term, &it| term.times(factor(it)))
        };
        self.0
            .iter()
            .map(term)
            .fold(Index::default(), |sum, it| sum.plus(it))
    }

    pub fn value(&self, point: &Point) -> i32 {
        let term = |(product, &coefficient): (&Vec<char>, &i32)| {
            (product.iter()).fold(coefficient, |term, &it| term * point.values[slot(it)])
        };
        self.0.iter().map(term).sum()
    }

    pub fn constant_term(&self) -> i32 {
        self.0.get(&Vec::new()).copied().unwrap_or(0)
    }

    pub fn constant(&self) -> Option<i32> {
        self.0
            .keys()
            .all(Vec::is_empty)
            .then(|| self.constant_term())
    }
}

impl From<i32> for Index {
    fn from(constant: i32) -> Index {
        Index(BTreeMap::from_iter(
            (constant != 0).then_some((Vec::new(), constant)),
        ))
    }
}

impl From<char> for Index {
    fn from(variable: char) -> Index {
        Index([(vec![variable], 1)].into())
    }
}

impl From<&Index> for Index {
    fn from(index: &Index) -> Index {
        index.clone()
    }
}

impl fmt::Display for Index {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut terms = Vec::from_iter(&self.0);
        terms.sort_by_key(|&(product, &coefficient)| (coefficient < 0, product.is_empty()));
        for (at, (product, coefficient)) in terms.into_iter().enumerate() {
            let sign = [["", "-"], [" + ", " - "]][at.min(1)][usize::from(*coefficient < 0)];
            let size = coefficient.abs();
            let number = (size != 1 || product.is_empty()).then(|| size.to_string());
            let factors = number
                .into_iter()
                .chain(product.iter().map(char::to_string));
            write!(f, "{sign}{}", Vec::from_iter(factors).join(" * "))?;
        }
        f.write_str(if self.0.is_empty() { "0" } else { "" })
    }
}
