//! What a vector operation does to one lane, read off its meaning.
//!
//! The meaning is expanded for each lane of the result, into scalar expressions over single lanes of
//! the operands. Lane numbers fold to constants on the way, so it does not matter how they are spelled.

use bowyer_ir::selection::IdiomOutcome;
use bowyer_model::{
    Assignment, BinaryOp, DataType, Element, Expr, LaneCount, Meaning, Node, NodeId, OperandKind,
    Operation, Parameter, Storage, UnaryOp, convert,
};
use rustc_hash::FxHashMap;

pub struct LaneFunction {
    /// On scalars, with the operands of the vector operation. It reads all but the total of a sum.
    pub operation: Operation,
    pub outcome: IdiomOutcome,
    /// The lanes of each vector that it reads.
    pub count: u32,
}

/// An operation such as a multiply-accumulate is both lanewise and a sum.
pub fn lane_functions(operation: &Operation, own: DataType) -> Vec<LaneFunction> {
    let mut expansion = Expansion::new(operation, own, None);
    let Some(lanes) = expansion.result() else {
        return Vec::new();
    };
    let found = [expansion.lanewise(&lanes), expansion.sum(&lanes)];
    found.into_iter().flatten().collect()
}

/// The operand and the lane of it that each lane of the result is a copy of, if one operand has these `numbers`.
pub fn copied_lanes(
    operation: &Operation,
    own: DataType,
    operand: u8,
    numbers: &[u8],
) -> Option<Vec<(u8, u32)>> {
    let mut expansion = Expansion::new(operation, own, Some((operand, numbers)));
    let source = |id: NodeId, expansion: &Expansion| match expansion.term(id) {
        Term {
            expr: Expr::Operand(index),
            lane,
            ..
        } => Some((index, lane?)),
        _ => None,
    };
    (expansion.result()?.into_iter())
        .map(|id| source(id, &expansion))
        .collect()
}

/// A sum may have a term for each lane of its operands, and a total.
const MOST_TERMS: usize = 17;

/// A scalar expression, whose children are other terms.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Term {
    expr: Expr,
    element: DataType,
    /// Which lane it is, if it is one of a vector operand.
    lane: Option<u32>,
}

struct Expansion<'a> {
    operation: &'a Operation,
    own: DataType,
    /// An operand whose lanes are constants.
    known: Option<(u8, &'a [u8])>,
    /// No two are equal, and children come first.
    terms: Vec<Term>,
    ids: FxHashMap<Term, NodeId>,
    /// The term for each lane of each of the meaning's nodes.
    lanes: FxHashMap<(NodeId, u32), NodeId>,
}

impl<'a> Expansion<'a> {
    fn new(operation: &'a Operation, own: DataType, known: Option<(u8, &'a [u8])>) -> Self {
        Expansion {
            operation,
            own,
            known,
            terms: Vec::new(),
            ids: FxHashMap::default(),
            lanes: FxHashMap::default(),
        }
    }

    /// The term for each lane.
    fn result(&mut self) -> Option<Vec<NodeId>> {
        let result = self.operation.meaning.computation()?;
        (0..result.lanes.resolve(self.own))
            .map(|k| self.lane(result.value, k))
            .collect()
    }

    fn term(&self, id: NodeId) -> Term {
        self.terms[usize::from(id)]
    }

    fn operand_type(&self, index: u8) -> DataType {
        self.operation.meaning.parameters[usize::from(index)].data_type(self.own)
    }

    fn intern(&mut self, term: Term) -> Option<NodeId> {
        let next = NodeId::try_from(self.terms.len()).ok()?;
        let id = *self.ids.entry(term).or_insert(next);
        self.terms.extend((id == next).then_some(term));
        Some(id)
    }

    fn constant(&self, id: NodeId) -> Option<u64> {
        match self.term(id).expr {
            Expr::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    fn fold(&self, expr: Expr, element: DataType) -> Option<u64> {
        let of = |id| self.constant(id);
        Some(match expr {
            Expr::Constant(bits) => bits & u64::MAX >> (64 - element.bits()),
            Expr::Unary(op, a) => op.apply(element, of(a)?),
            Expr::Binary(op, a, b) => op.apply(element, of(a)?, of(b)?)?,
            Expr::Compare(it, a, b) => it.holds(self.term(a).element, of(a)?, of(b)?).into(),
            Expr::Convert(a) => convert(self.term(a).element, element, of(a)?),
            _ => return None,
        })
    }

    fn add(&mut self, expr: Expr, element: DataType) -> Option<NodeId> {
        let expr = match (self.fold(expr, element), expr) {
            (Some(bits), _) => Expr::Constant(bits),
            (_, Expr::Convert(a)) if self.term(a).element == element => return Some(a),
            (_, Expr::Binary(op, a, b)) if op.is_commutative(element) => {
                Expr::Binary(op, a.min(b), a.max(b))
            }
            _ => expr,
        };
        let lane = None;
        self.intern(Term {
            expr,
            element,
            lane,
        })
    }

    fn lane(&mut self, id: NodeId, k: u32) -> Option<NodeId> {
        if let Some(&known) = self.lanes.get(&(id, k)) {
            return Some(known);
        }
        let term = self.expand(id, k)?;
        self.lanes.insert((id, k), term);
        Some(term)
    }

    /// `None` if the lane is not made of integers, or if an operand decides which lanes it reads.
    fn expand(&mut self, id: NodeId, k: u32) -> Option<NodeId> {
        let (meaning, own) = (&self.operation.meaning, self.own);
        let (expr, element) = (meaning.node(id).expr, meaning.node(id).element.resolve(own));
        let count = |id| meaning.node(id).lanes.resolve(own);
        match expr {
            _ if !matches!(element, DataType::Int { .. }) => None,
            Expr::Operand(index)
                if let Some((_, numbers)) = self.known.filter(|it| it.0 == index) =>
            {
                self.add(Expr::Constant((*numbers.get(k as usize)?).into()), element)
            }
            Expr::Operand(index) => self.intern(Term {
                expr,
                element,
                lane: (self.operand_type(index).lanes() > 1).then_some(k),
            }),
            Expr::Lane => self.add(Expr::Constant(k.into()), element),
            Expr::Extract(vector, index) => {
                let index = self.lane(index, k)?;
                self.lane(vector, self.constant(index)? as u32 % count(vector))
            }
            Expr::Reduce(op, vector) => {
                (1..count(vector)).try_fold(self.lane(vector, 0)?, |a, k| {
                    let b = self.lane(vector, k)?;
                    self.add(Expr::Binary(op, a, b), element)
                })
            }
            Expr::Select(condition, a, b) => {
                let condition = self.lane(condition, k)?;
                if let Some(bits) = self.constant(condition) {
                    return self.lane(if bits != 0 { a } else { b }, k);
                }
                let select = Expr::Select(condition, self.lane(a, k)?, self.lane(b, k)?);
                self.add(select, element)
            }
            Expr::Constant(_)
            | Expr::Unary(..)
            | Expr::Binary(..)
            | Expr::Compare(..)
            | Expr::Convert(_) => {
                let children = expr.children().map(|it| self.lane(it, k));
                let mut children = children.collect::<Option<Vec<_>>>()?.into_iter();
                self.add(
                    expr.map_children(|it| children.next().unwrap_or(it)),
                    element,
                )
            }
            _ => None,
        }
    }

    /// The terms that a root reads and then itself, with children first.
    fn below(&self, root: NodeId) -> Vec<NodeId> {
        let (mut found, mut next) = (vec![root], 0);
        while let Some(&id) = found.get(next) {
            for child in self.term(id).expr.children() {
                if !found.contains(&child) {
                    found.push(child);
                }
            }
            next += 1;
        }
        found.sort_unstable();
        found
    }

    /// The term with its lane numbers left out, and that lane, if it reads just one of its vectors.
    fn of_one_lane(&mut self, root: NodeId) -> Option<(NodeId, u32)> {
        let (mut copies, mut only) = (FxHashMap::default(), None);
        for id in self.below(root) {
            let Term {
                expr,
                element,
                lane,
            } = self.term(id);
            if lane.is_some_and(|lane| *only.get_or_insert(lane) != lane) {
                return None;
            }
            let copy = self.add(expr.map_children(|it| copies[&it]), element)?;
            copies.insert(id, copy);
        }
        Some((copies[&root], only?))
    }

    /// The one function that all these terms are, and the lane that each applies it to.
    fn common_function(&mut self, terms: &[NodeId]) -> Option<(NodeId, Vec<u32>)> {
        let each = terms.iter().map(|&it| self.of_one_lane(it));
        let (functions, lanes): (Vec<_>, Vec<_>) = each.collect::<Option<_>>()?;
        let first = *functions.first()?;
        (functions.iter().all(|&it| it == first)).then_some((first, lanes))
    }

    fn lanewise(&mut self, results: &[NodeId]) -> Option<LaneFunction> {
        let (function, lanes) = self.common_function(results)?;
        self.lane_function(function, &lanes, IdiomOutcome::Lanewise, None)
    }

    fn sum(&mut self, results: &[NodeId]) -> Option<LaneFunction> {
        let element = self.term(*results.first()?).element;
        let mut sums = Vec::new();
        for &result in results {
            let mut terms = Vec::new();
            self.flatten(result, element, false, &mut terms)?;
            sums.push(terms);
        }
        let mut operands = 0..self.operation.operands.len() as u8;
        let total = operands.find(|&index| self.take_total(index, element, &mut sums));
        if total.is_none() && sums.iter().all(|terms| terms.len() == 1) {
            return None;
        }
        let (function, mut lanes) = self.common_function(&sums.concat())?;
        lanes.sort_unstable();
        self.lane_function(function, &lanes, IdiomOutcome::Sum, total)
    }

    /// Lists the terms of a sum, each as an `element`. Wider sums count too, as their low bits are the same.
    fn flatten(
        &mut self,
        id: NodeId,
        element: DataType,
        is_negated: bool,
        terms: &mut Vec<NodeId>,
    ) -> Option<()> {
        match self.term(id).expr {
            _ if terms.len() >= MOST_TERMS => None,
            Expr::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) => {
                self.flatten(a, element, is_negated, terms)?;
                self.flatten(b, element, is_negated != (op == BinaryOp::Sub), terms)
            }
            Expr::Convert(a) if self.term(a).element.bits() >= element.bits() => {
                self.flatten(a, element, is_negated, terms)
            }
            _ => {
                let term = self.add(Expr::Convert(id), element)?;
                terms.push(match is_negated {
                    true => self.add(Expr::Unary(UnaryOp::Neg, term), element)?,
                    false => term,
                });
                Some(())
            }
        }
    }

    /// Removes an operand from the terms of each lane, if it has the result's shape and each has its own lane of it.
    fn take_total(&self, index: u8, element: DataType, sums: &mut [Vec<NodeId>]) -> bool {
        let ty = self.operand_type(index);
        let position = |(k, terms): (u32, &Vec<NodeId>)| {
            terms.iter().position(|&id| {
                let term = match self.term(id).expr {
                    Expr::Convert(inner) => self.term(inner),
                    _ => self.term(id),
                };
                term.expr == Expr::Operand(index) && term.lane.unwrap_or(0) == k
            })
        };
        let positions: Option<Vec<_>> = (0..).zip(&*sums).map(position).collect();
        let fits = (ty.bits(), ty.lanes() as usize) == (element.bits(), sums.len())
            && self.operation.operands[usize::from(index)] == OperandKind::Any;
        let Some(positions) = positions.filter(|_| fits) else {
            return false;
        };
        for (terms, position) in sums.iter_mut().zip(positions) {
            terms.remove(position);
        }
        true
    }

    /// `None` unless `lanes` counts through all those of its vectors, and it reads all operands but the total.
    fn lane_function(
        &self,
        root: NodeId,
        lanes: &[u32],
        outcome: IdiomOutcome,
        total: Option<u8>,
    ) -> Option<LaneFunction> {
        let (terms, count) = (self.below(root), lanes.len() as u32);
        let fits = |index: u8| {
            let is_read = (terms.iter()).any(|&it| self.term(it).expr == Expr::Operand(index));
            let has_lanes = [1, count].contains(&self.operand_type(index).lanes());
            if total == Some(index) {
                !is_read
            } else {
                is_read && has_lanes
            }
        };
        let is_whole = lanes.iter().copied().eq(0..count)
            && (0..self.operation.operands.len() as u8).all(fits);
        is_whole.then(|| LaneFunction {
            operation: Operation {
                meaning: self.scalar_meaning(&terms),
                ..self.operation.clone()
            },
            outcome,
            count,
        })
    }

    /// The last of the terms gives the result.
    fn scalar_meaning(&self, terms: &[NodeId]) -> Meaning {
        let fixed = |ty: DataType| Element::Int {
            signed: ty.is_signed(),
            bits: ty.bits() as u8,
        };
        let node = |&id: &NodeId| {
            let Term { expr, element, .. } = self.term(id);
            let reads = terms.iter().flat_map(|&it| self.term(it).expr.children());
            Node {
                expr: expr.map_children(|child| terms.partition_point(|&it| it < child) as NodeId),
                element: fixed(element),
                lanes: LaneCount::ONE,
                is_shared: expr.children().count() > 0 && reads.filter(|&it| it == id).count() > 1,
            }
        };
        let parameter = |it: &Parameter| Parameter {
            name: it.name.clone(),
            element: fixed(it.element.resolve(self.own)),
            scalar: true,
            lanes: LaneCount::ONE,
        };
        let result = Assignment {
            storage: Storage::Result,
            value: terms.len() as NodeId - 1,
            lanes: LaneCount::ONE,
        };
        let meaning = &self.operation.meaning;
        Meaning {
            parameters: meaning.parameters.iter().map(parameter).collect(),
            nodes: terms.iter().map(node).collect(),
            results: vec![result].into(),
            ..meaning.clone()
        }
    }
}
