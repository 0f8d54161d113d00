//! How a block ends, and the edges that leave it.

use crate::{Block, LoopHints, Operand, TileOp};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Terminator {
    Jump(Edge),
    /// Goes to `then` if the `I32` condition is not 0.
    Branch {
        condition: Operand,
        then: Edge,
        otherwise: Edge,
    },
    /// One of the tile's own branch operations, as MIR names them. `args` are its operands without
    /// the target address. A branch that is always taken has no `next`.
    TileBranch {
        op: TileOp,
        args: Vec<Operand>,
        taken: Edge,
        next: Option<Edge>,
    },
    /// A branch on the value of an `I32` or an `I64`. The cases are distinct, zero-extended bit patterns.
    Switch {
        value: Operand,
        cases: Vec<(u64, Edge)>,
        default: Edge,
    },
    Return(Vec<Operand>),
    /// Ends the program from any function, with this `I32` as its result in place of the entry
    /// point's.
    Exit(Operand),
    /// Stops the program with a fault, as `abort` does.
    Trap,
    /// Never reached by a correct program, so any code will do.
    #[default]
    Unreachable,
}

/// A transfer of control to a block, with the values for its parameters.
///
/// Several edges of one terminator may lead to the same block, with different arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub to: Block,
    pub args: Vec<Operand>,
    /// Only an edge that closes a loop has any.
    pub hints: LoopHints,
    /// What the source expects of a branch, or the optimiser has estimated.
    pub chance: Option<Chance>,
}

/// The probability that control leaves a block by one edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chance(u32);

impl Chance {
    pub fn new(probability: f64) -> Self {
        Chance((probability.clamp(0.0, 1.0) as f32).to_bits())
    }

    pub fn probability(self) -> f32 {
        f32::from_bits(self.0)
    }
}

impl Edge {
    pub fn new(to: Block, args: Vec<Operand>) -> Self {
        Self {
            to,
            args,
            hints: LoopHints::default(),
            chance: None,
        }
    }

    /// Whether the two pass the same values to the same block.
    pub fn is_like(&self, other: &Edge) -> bool {
        (self.to, &self.args, self.hints) == (other.to, &other.args, other.hints)
    }

    /// Leads the edge to a block that lies on its way, and gives the edge by which that goes on.
    pub fn divert(&mut self, through: Block) -> Edge {
        let chance = self.chance.take();
        std::mem::replace(
            self,
            Edge {
                chance,
                ..Edge::to(through)
            },
        )
    }

    /// An edge without arguments.
    pub fn to(to: Block) -> Self {
        Self::new(to, Vec::new())
    }
}

impl Terminator {
    /// The edges, in the order of the variant's fields.
    pub fn edges(&self) -> impl DoubleEndedIterator<Item = &Edge> {
        let (cases, pair): (&[_], _) = match self {
            Self::Jump(edge) => (&[], [Some(edge), None]),
            Self::Branch {
                then, otherwise, ..
            } => (&[], [Some(then), Some(otherwise)]),
            Self::TileBranch { taken, next, .. } => (&[], [Some(taken), next.as_ref()]),
            Self::Switch { cases, default, .. } => (cases, [Some(default), None]),
            _ => (&[], [None, None]),
        };
        cases
            .iter()
            .map(|(_, edge)| edge)
            .chain(pair.into_iter().flatten())
    }

    pub fn edges_mut(&mut self) -> impl Iterator<Item = &mut Edge> {
        let (cases, pair): (&mut [_], _) = match self {
            Self::Jump(edge) => (&mut [], [Some(edge), None]),
            Self::Branch {
                then, otherwise, ..
            } => (&mut [], [Some(then), Some(otherwise)]),
            Self::TileBranch { taken, next, .. } => (&mut [], [Some(taken), next.as_mut()]),
            Self::Switch { cases, default, .. } => (cases, [Some(default), None]),
            _ => (&mut [], [None, None]),
        };
        cases
            .iter_mut()
            .map(|(_, edge)| edge)
            .chain(pair.into_iter().flatten())
    }

    /// The edge that a `Branch` or a `Switch` takes when its operand has these bits.
    pub fn edge_for(&self, bits: u64) -> Option<&Edge> {
        match self {
            Self::Branch {
                then, otherwise, ..
            } => Some(if bits != 0 { then } else { otherwise }),
            Self::Switch { cases, default, .. } => Some(
                cases
                    .iter()
                    .find(|case| case.0 == bits)
                    .map_or(default, |case| &case.1),
            ),
            _ => None,
        }
    }

    /// The blocks that may come next. A block is listed once for each edge to it.
    pub fn successors(&self) -> impl DoubleEndedIterator<Item = Block> + '_ {
        self.edges().map(|edge| edge.to)
    }

    /// The probability of each edge, unless none has a chance. Those without one share what is left.
    pub fn chances(&self) -> Option<Vec<f64>> {
        let given = || {
            self.edges()
                .map(|it| it.chance.map(|it| f64::from(it.probability())))
        };
        let known = given().flatten().reduce(|a, b| a + b)?;
        let share = (1.0 - known).max(0.0) / given().filter(Option::is_none).count().max(1) as f64;
        let total: f64 = given().map(|it| it.unwrap_or(share)).sum();
        (total > 0.0).then(|| given().map(|it| it.unwrap_or(share) / total).collect())
    }

    /// Gives the edges chances in proportion to these weights.
    pub fn set_chances(&mut self, weights: &[f64]) {
        let total: f64 = weights.iter().sum();
        for (edge, weight) in self.edges_mut().zip(weights).filter(|_| total > 0.0) {
            edge.chance = Some(Chance::new(weight / total));
        }
    }

    /// What the terminator itself reads, without its edges' arguments.
    pub fn operands(&self) -> &[Operand] {
        match self {
            Self::Branch { condition: one, .. }
            | Self::Switch { value: one, .. }
            | Self::Exit(one) => std::slice::from_ref(one),
            Self::TileBranch { args, .. } | Self::Return(args) => args,
            _ => &[],
        }
    }

    /// Rewrites the operands and the edges' arguments.
    pub fn map_operands(&mut self, mut map: impl FnMut(Operand) -> Operand) {
        match self {
            Self::Branch { condition: one, .. }
            | Self::Switch { value: one, .. }
            | Self::Exit(one) => {
                *one = map(*one);
            }
            Self::TileBranch { args, .. } | Self::Return(args) => {
                args.iter_mut().for_each(|arg| *arg = map(*arg));
            }
            _ => {}
        }
        for arg in self.edges_mut().flat_map(|edge| &mut edge.args) {
            *arg = map(*arg);
        }
    }
}
