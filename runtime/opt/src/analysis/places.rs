//! Each pointer of a function as a parameter or a symbol, plus an offset within known bounds.

use super::points_to::PointsTo;
use super::range::Range;
use bowyer_ir::{Binary, Cfg, Function, Inst, Op, Operand, Symbol, Value};
use cranelift_entity::SecondaryMap;

/// A larger step might wrap around the address space.
const LONGEST_STEP: i64 = 1 << 24;
/// Stands for no bound. A pointer that only steps one way stays on that side of its start, since it
/// would have to leave its object to wrap.
const FAR: i64 = 1 << 40;

/// The least and the greatest of some offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Offsets(pub i64, pub i64);

impl Offsets {
    pub const ALL: Self = Offsets(-FAR, FAR);

    pub fn only(offset: i64) -> Self {
        Offsets(offset, offset)
    }

    pub fn as_constant(self) -> Option<i64> {
        (self.0 == self.1).then_some(self.0)
    }

    pub fn plus(self, other: Self) -> Self {
        Offsets((self.0 + other.0).max(-FAR), (self.1 + other.1).min(FAR))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Base {
    Parameter(usize),
    Symbol(Symbol),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    pub base: Base,
    pub offsets: Offsets,
}

pub struct Places<'a> {
    /// The outer `None` is for a value that has not been reached yet.
    places: SecondaryMap<Value, Option<Option<Place>>>,
    points_to: &'a PointsTo<'a>,
    range: &'a dyn Fn(Operand) -> Range,
}

impl<'a> Places<'a> {
    pub fn new(
        function: &Function,
        cfg: &Cfg,
        points_to: &'a PointsTo<'a>,
        range: &'a dyn Fn(Operand) -> Range,
    ) -> Self {
        let mut places = SecondaryMap::with_capacity(function.values.len());
        for (index, &param) in function.params().iter().enumerate() {
            let (base, offsets) = (Base::Parameter(index), Offsets::only(0));
            places[param] = Some(Some(Place { base, offsets }));
        }
        let mut analysis = Places {
            places,
            points_to,
            range,
        };
        while analysis.sweep(function, cfg) {}
        analysis
    }

    /// A parameter is its own place, even if it is not a pointer.
    pub fn of(&self, operand: Operand) -> Option<Place> {
        match operand {
            Operand::Value(value) => self.places[value].flatten(),
            Operand::Const(..) => None,
            Operand::Address(symbol, offset) => Some(Place {
                base: Base::Symbol(symbol),
                offsets: Offsets::only(offset.into()),
            }),
        }
    }

    pub fn of_sum(&self, [a, b]: [Operand; 2]) -> Option<Place> {
        match self.is_pointer(a) {
            true => self.stepped(a, b, false),
            false => self.stepped(b, a, false),
        }
    }

    fn is_pointer(&self, operand: Operand) -> bool {
        !self.points_to.of(operand).objects.is_empty()
    }

    fn stepped(&self, pointer: Operand, step: Operand, is_back: bool) -> Option<Place> {
        let Place { base, offsets } = self.of(pointer).filter(|_| self.is_pointer(pointer))?;
        let Range { min, max, .. } = (self.range)(step);
        (-LONGEST_STEP <= min && max <= LONGEST_STEP).then(|| {
            let offsets = offsets.plus(match is_back {
                true => Offsets(-max, -min),
                false => Offsets(min, max),
            });
            Place { base, offsets }
        })
    }

    /// Returns whether a back edge has changed a place.
    fn sweep(&mut self, function: &Function, cfg: &Cfg) -> bool {
        let mut has_grown = false;
        for &block in &cfg.order {
            let data = &function.blocks[block];
            for inst in &data.insts {
                if let Some(result) = inst.result() {
                    self.places[result] = Some(self.evaluate(inst));
                }
            }
            for edge in data.terminator.edges() {
                let is_back = cfg.rank(edge.to) <= cfg.rank(block);
                for (&param, &arg) in function.blocks[edge.to].params.iter().zip(&edge.args) {
                    let (old, passed) = (self.places[param], self.of(arg));
                    self.places[param] = Some(old.map_or(passed, |it| union(it, passed, is_back)));
                    has_grown |= is_back && self.places[param] != old;
                }
            }
        }
        has_grown
    }

    fn evaluate(&self, inst: &Inst) -> Option<Place> {
        match (&inst.op, &inst.args[..]) {
            (Op::Copy, &[a]) => self.of(a),
            (Op::Select, &[_, a, b]) => union(self.of(a), self.of(b), false),
            (Op::Binary(Binary::Add), &[a, b]) => self.of_sum([a, b]),
            (Op::Binary(Binary::Sub), &[a, b]) => self.stepped(a, b, true),
            _ => None,
        }
    }
}

/// Widening drops each bound that moves.
fn union(old: Option<Place>, new: Option<Place>, widens: bool) -> Option<Place> {
    let (old, new) = old.zip(new).filter(|(old, new)| old.base == new.base)?;
    let (Offsets(min, max), grown) = (old.offsets, new.offsets);
    let limit = if widens { Offsets::ALL } else { grown };
    let offsets = Offsets(
        if grown.0 < min { limit.0 } else { min },
        if grown.1 > max { limit.1 } else { max },
    );
    Some(Place { offsets, ..old })
}
