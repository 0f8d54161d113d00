//! Turns the scopes of `restrict` pointers into [`Restrictions`] on accesses, and works out where
//! those may be compared.

use crate::{
    Binary, Block, Cfg, Dominators, Function, Inst, Loops, Op, Operand, RestrictSet, Restrictions,
    Value,
};
use cranelift_entity::SecondaryMap;

/// The scope of one `restrict` pointer.
#[derive(Clone)]
pub struct RestrictScope {
    /// Each execution of the scope starts in this block.
    pub start: Block,
    /// The values that the pointer is given. Without any, the accesses' restrictions are trusted.
    pub pointers: Vec<Value>,
}

impl Function {
    /// The scopes have the bits from `first` on. Each access within one that has `pointers` must
    /// have its bit in [`Restrictions::avoids`], where it stays only if that is true.
    pub fn declare_restrict(&mut self, scopes: &[RestrictScope], first: u32) {
        if scopes.is_empty() {
            return;
        }
        let cfg = Cfg::new(self);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        let numbered = || {
            scopes
                .iter()
                .zip((first..RestrictSet::BITS).map(|n| 1 << n))
        };
        let set = |test: &dyn Fn(&RestrictScope) -> bool| {
            let chosen = numbered().filter(|(scope, _)| test(scope));
            chosen.fold(0, |set: RestrictSet, (_, bit)| set | bit)
        };
        let (all, traced) = (set(&|_| true), set(&|it| !it.pointers.is_empty()));
        let mut tracer = Tracer::default();
        for (scope, bit) in numbered() {
            for &pointer in &scope.pointers {
                tracer.roots[pointer] |= bit;
            }
        }
        for &block in &cfg.order {
            tracer.started[block] = set(&|it| {
                it.start != block
                    && cfg.is_reachable(it.start)
                    && dominators.dominates(it.start, block)
            });
        }
        while traced != 0 && tracer.sweep(self, &cfg) {}
        for &block in &cfg.order {
            let (started, data) = (tracer.started[block], &mut self.blocks[block]);
            let possible = !all | started | set(&|it| it.start == block);
            for inst in &mut data.insts {
                inst.restrictions = tracer.refine(inst, traced).limited_to(possible);
            }
            // A loop lies within one execution of each scope that has started before its header.
            for edge in data.terminator.edges_mut() {
                if dominators.dominates(edge.to, block) {
                    edge.hints.restrict |= tracer.started[edge.to];
                }
            }
        }
        if cfg.is_reducible(&dominators) {
            self.restrict_once |= set(&|it| loops.depth(it.start) == 0);
        }
    }

    /// How many bits of a [`RestrictSet`] the function has taken, from the lowest.
    pub fn restrict_bits(&self) -> u32 {
        let accesses = self.insts().map(|it| it.restrictions);
        let blocks = self.layout.iter().map(|&block| &self.blocks[block]);
        let edges = blocks.flat_map(|data| data.terminator.edges());
        let sets = accesses.map(|it| it.through | it.avoids);
        let sets = sets.chain(edges.map(|edge| edge.hints.restrict));
        RestrictSet::BITS - sets.fold(self.restrict_once, |a, b| a | b).leading_zeros()
    }

    /// Moves the pointers up by so many bits. Those that no longer fit promise nothing.
    pub fn shift_restrict(&mut self, bits: u32) {
        let shift = |set: &mut RestrictSet| *set = set.checked_shl(bits).unwrap_or(0);
        shift(&mut self.restrict_once);
        for data in self.blocks.values_mut() {
            for inst in &mut data.insts {
                shift(&mut inst.restrictions.through);
                shift(&mut inst.restrictions.avoids);
            }
            for edge in data.terminator.edges_mut() {
                shift(&mut edge.hints.restrict);
            }
        }
    }
}

/// The pointers that a value is derived from.
#[derive(Clone, Copy, Default, PartialEq)]
struct Derivation {
    /// It is an address within what these point to, in the current execution of their scopes.
    surely: RestrictSet,
    /// It depends on no others.
    maybe: RestrictSet,
}

impl Derivation {
    fn either(self, other: Self) -> Self {
        Derivation {
            surely: self.surely & other.surely,
            maybe: self.maybe | other.maybe,
        }
    }

    /// An offset that depends on the pointer may cancel it, as in `p + (q - p)`.
    fn plus(self, other: Self) -> Self {
        Derivation {
            surely: self.surely & !other.maybe | other.surely & !self.maybe,
            maybe: self.maybe | other.maybe,
        }
    }
}

/// Follows the pointers through a function, up to a fixed point.
#[derive(Default)]
struct Tracer {
    /// The pointers that are given each value.
    roots: SecondaryMap<Value, RestrictSet>,
    /// The pointers whose scopes start in a strict dominator of each block.
    started: SecondaryMap<Block, RestrictSet>,
    /// `None` until the value has been reached.
    values: SecondaryMap<Value, Option<Derivation>>,
    /// The pointers that memory or another function may hand back.
    escaped: RestrictSet,
}

impl Tracer {
    fn of(&self, operand: Operand) -> Derivation {
        let known = operand.as_value().and_then(|it| self.values[it]);
        known.unwrap_or_default()
    }

    /// Returns whether anything has changed.
    fn sweep(&mut self, function: &Function, cfg: &Cfg) -> bool {
        let (escaped, mut changed) = (self.escaped, false);
        for &param in function.params() {
            changed |= self.add(param, Derivation::default());
        }
        for &block in &cfg.order {
            let data = &function.blocks[block];
            for inst in &data.insts {
                let derivation = self.evaluate(inst);
                for &result in &inst.results {
                    changed |= self.add(result, derivation);
                }
            }
            for edge in data.terminator.edges() {
                for (&param, &arg) in function.blocks[edge.to].params.iter().zip(&edge.args) {
                    // Outside the scope, a phi may carry the pointer on to another execution.
                    let mut passed = self.of(arg);
                    passed.surely &= self.started[edge.to];
                    changed |= self.add(param, passed);
                }
            }
        }
        changed || self.escaped != escaped
    }

    fn add(&mut self, value: Value, mut derivation: Derivation) -> bool {
        derivation.surely |= self.roots[value];
        derivation.maybe |= self.roots[value];
        let old = self.values[value];
        self.values[value] = Some(old.map_or(derivation, |it| it.either(derivation)));
        self.values[value] != old
    }

    fn evaluate(&mut self, inst: &Inst) -> Derivation {
        let only_maybe = |maybe| Derivation { surely: 0, maybe };
        let any = (inst.args.iter()).fold(0, |set, &arg| set | self.of(arg).maybe);
        if let Some(parts) = inst.memory_op() {
            self.escaped |= parts.stored.map_or(0, |it| self.of(it).maybe);
            return only_maybe(self.escaped);
        }
        match (&inst.op, &inst.args[..]) {
            (Op::Call | Op::Tile(_), _) => {
                self.escaped |= any;
                only_maybe(self.escaped)
            }
            (Op::Copy, &[x]) | (Op::Binary(Binary::Sub), &[x, Operand::Const(..)]) => self.of(x),
            (Op::Binary(Binary::And), &[x, Operand::Const(_, mask)]) if aligns(mask) => self.of(x),
            (Op::Binary(Binary::Add), &[a, b]) => self.of(a).plus(self.of(b)),
            (Op::Select, &[_, a, b]) => self.of(a).either(self.of(b)),
            (Op::Binary(op), _) if op.is_comparison() => Derivation::default(),
            _ => only_maybe(any),
        }
    }

    fn refine(&self, inst: &Inst, traced: RestrictSet) -> Restrictions {
        let Some(parts) = inst.memory_op() else {
            return Restrictions::default();
        };
        let address = self.of(parts.address[0]).plus(self.of(parts.address[1]));
        let Restrictions { through, avoids } = inst.restrictions;
        Restrictions {
            through: through | avoids & traced & address.surely,
            avoids: avoids & !(traced & address.maybe),
        }
    }
}

/// Whether the mask only rounds an address down to a vector's boundary or a nearer one.
fn aligns(mask: u64) -> bool {
    (-16..0).contains(&(mask as i32))
}
