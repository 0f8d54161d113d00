//! Constant and copy propagation, value numbering and dead code removal, in one walk down the
//! dominator tree. Branches that the walk can decide become jumps.

mod algebra;
mod conditions;

use super::Context;
use super::effects::Effect;
use bowyer_ir::*;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Returns whether another run might find more.
pub fn run(function: &mut Function, context: &Context) -> bool {
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    let mut simplifier = Simplifier {
        context,
        dominators: &dominators,
        substitution: Substitution::default(),
        expressions: Vec::new(),
        definitions: SecondaryMap::with_capacity(function.values.len()),
        numbers: FxHashMap::with_capacity_and_hasher(function.insts().count(), Default::default()),
        facts: FxHashMap::default(),
        arrivals: SecondaryMap::new(),
        block: function.entry(),
        insts: Vec::new(),
        location: Location::default(),
        lost_edges: false,
        values: &mut function.values,
    };
    for &block in &dominators.preorder {
        simplifier.visit(block, &mut function.blocks[block], &cfg);
    }
    let Simplifier {
        substitution,
        lost_edges,
        ..
    } = simplifier;
    let cfg = if lost_edges {
        function.remove_unreachable_blocks();
        Cfg::new(function)
    } else {
        cfg
    };
    function.substitute(substitution);
    function.remove_dead_code(|inst| context.is_needed(inst));
    function.remove_trivial_phis(&cfg) || lost_edges
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Expression {
    op: Op,
    args: SmallVec<[Operand; 2]>,
    ty: Type,
}

/// What the edges seen so far bring to a block.
#[derive(Clone, Default)]
struct Arrivals {
    count: usize,
    /// For each parameter, the argument on which all of them agree.
    agreed: Vec<Option<Operand>>,
    /// The branch condition on the last of them, and whether it held.
    condition: Option<(Operand, bool)>,
}

struct Simplifier<'a> {
    context: &'a Context<'a>,
    dominators: &'a Dominators,
    values: &'a mut PrimaryMap<Value, Type>,
    substitution: Substitution,
    expressions: Vec<Expression>,
    /// Index into `expressions`.
    definitions: SecondaryMap<Value, Option<u32>>,
    /// An entry counts only in the blocks that its own dominates. So does a fact.
    numbers: FxHashMap<Expression, (Block, Value)>,
    facts: FxHashMap<(Binary, Operand, Operand), (Block, bool)>,
    arrivals: SecondaryMap<Block, Arrivals>,
    block: Block,
    /// The block's new instructions.
    insts: Vec<Inst>,
    location: Location,
    lost_edges: bool,
}

impl Simplifier<'_> {
    fn visit(&mut self, block: Block, data: &mut BlockData, cfg: &Cfg) {
        self.block = block;
        let arrivals = std::mem::take(&mut self.arrivals[block]);
        let predecessors = &cfg.predecessors[block];
        let mut unseen = predecessors
            .iter()
            .filter(|&&from| !self.dominators.precedes(from, block));
        if arrivals.count == 0
            && !predecessors.is_empty()
            && unseen
                .clone()
                .all(|&from| self.dominators.dominates(block, from))
        {
            return;
        }
        if unseen.next().is_none() {
            self.use_arrivals(&data.params, &arrivals);
        }
        self.insts.reserve(data.insts.len());
        for inst in std::mem::take(&mut data.insts) {
            self.instruction(inst);
        }
        self.location = data.location;
        data.terminator
            .map_operands(|operand| self.substitution.resolve(operand));
        self.terminator(&mut data.terminator);
        data.insts = std::mem::take(&mut self.insts);
        for (index, edge) in data.terminator.edges().enumerate() {
            let arrivals = &mut self.arrivals[edge.to];
            if arrivals.count == 0 {
                arrivals.agreed = edge.args.iter().copied().map(Some).collect();
            }
            for (agreed, &arg) in arrivals.agreed.iter_mut().zip(&edge.args) {
                agreed.take_if(|agreed| *agreed != arg);
            }
            arrivals.count += 1;
            arrivals.condition = match data.terminator {
                Terminator::Branch { condition, .. } => Some((condition, index == 0)),
                _ => None,
            };
        }
    }

    fn use_arrivals(&mut self, params: &[Value], arrivals: &Arrivals) {
        for (&param, agreed) in params.iter().zip(&arrivals.agreed) {
            if let Some(arg) = agreed.filter(|&arg| self.type_of(arg) == self.values[param]) {
                self.substitution.insert(param, arg);
            }
        }
        if let (1, Some((condition, holds))) = (arrivals.count, arrivals.condition) {
            self.learn(condition, holds);
        }
    }

    fn instruction(&mut self, mut inst: Inst) {
        self.location = inst.location;
        for arg in &mut inst.args {
            let resolved = self.substitution.resolve(*arg);
            // `Function::substitute` knows what to do with a constant here.
            if resolved.as_value().is_some() || !inst.op.spreads_immediates() {
                *arg = resolved;
            }
        }
        let Some(result) = inst.result() else {
            return self.insts.push(inst);
        };
        let ty = self.values[result];
        if self.context.effect(&inst) <= Effect::MayFault {
            let expression = Expression {
                op: inst.op,
                args: inst.args,
                ty,
            };
            let replacement = self.number(expression, Some(result));
            if replacement != result.into() {
                self.substitution.insert(result, replacement);
            }
        } else if let Some(constant) = self.constant_load(&inst, ty) {
            self.substitution.insert(result, constant);
        } else {
            if matches!(inst.op, Op::Load(_)) {
                self.define(
                    result,
                    Expression {
                        op: inst.op.clone(),
                        args: SmallVec::new(),
                        ty,
                    },
                );
            }
            self.insts.push(inst);
        }
    }

    /// The simplest operand with this value. If that needs an instruction, `result` names it.
    fn number(&mut self, mut expression: Expression, result: Option<Value>) -> Operand {
        if let Some(simpler) = self.rewrite(&mut expression) {
            return simpler;
        } else if let Some(&(home, value)) = self.numbers.get(&expression)
            && self.dominators.dominates(home, self.block)
        {
            return value.into();
        }
        let result = result.unwrap_or_else(|| self.values.push(expression.ty));
        self.insts.push(Inst::new(
            expression.op.clone(),
            &expression.args,
            Some(result),
            self.location,
        ));
        self.define(result, expression.clone());
        self.numbers.insert(expression, (self.block, result));
        result.into()
    }

    fn define(&mut self, value: Value, expression: Expression) {
        self.definitions[value] = Some(self.expressions.len() as u32);
        self.expressions.push(expression);
    }

    fn build(&mut self, op: Op, args: &[Operand], ty: Type) -> Operand {
        self.number(
            Expression {
                op,
                args: args.into(),
                ty,
            },
            None,
        )
    }

    fn binary(&mut self, op: Binary, a: Operand, b: Operand) -> Operand {
        let ty = if op.is_comparison() {
            Type::I32
        } else {
            self.type_of(a)
        };
        self.build(Op::Binary(op), &[a, b], ty)
    }

    fn type_of(&self, operand: Operand) -> Type {
        operand.type_in(self.values)
    }

    fn definition(&self, operand: Operand) -> Option<&Expression> {
        Some(&self.expressions[self.definitions[operand.as_value()?]? as usize])
    }

    fn as_binary(&self, operand: Operand) -> Option<(Binary, Operand, Operand)> {
        match self.definition(operand)? {
            Expression {
                op: Op::Binary(op),
                args,
                ..
            } => Some((*op, args[0], args[1])),
            _ => None,
        }
    }

    fn constant_load(&self, inst: &Inst, ty: Type) -> Option<Operand> {
        let Op::Load(Access {
            bytes,
            signed,
            volatile: false,
        }) = inst.op
        else {
            return None;
        };
        let (Symbol::Global(id), offset) = inst.fixed_address()? else {
            return None;
        };
        let (global, start) = (&self.context.globals[id], u32::try_from(offset).ok()?);
        let end = start + u32::from(bytes);
        if !global.constant || ty == Type::Word || end > global.size {
            return None;
        }
        if let Some(relocation) = global
            .relocations
            .iter()
            .find(|r| r.offset < end && start < r.offset + 4)
        {
            let is_whole = (relocation.offset, bytes, ty) == (start, 4, Type::I32);
            return is_whole.then_some(Operand::Address(relocation.symbol, relocation.addend));
        }
        let byte = |at: u32| u64::from(global.bytes.get(at as usize).copied().unwrap_or(0));
        let bits = (start..end).rev().fold(0, |bits, at| bits << 8 | byte(at));
        Some(Operand::constant(
            ty,
            if signed {
                sign_extend(bits, 8 * u32::from(bytes)) as u64
            } else {
                bits
            },
        ))
    }

    fn terminator(&mut self, terminator: &mut Terminator) {
        if let Terminator::Branch {
            condition,
            then,
            otherwise,
        } = terminator
        {
            self.strip_test(condition, then, otherwise);
        }
        let only = match &*terminator {
            Terminator::Branch {
                then, otherwise, ..
            } if then == otherwise => Some(then),
            Terminator::Branch { condition, .. } => self
                .truth(*condition)
                .and_then(|holds| terminator.edge_for(holds.into())),
            Terminator::Switch {
                value: Operand::Const(_, bits),
                ..
            } => terminator.edge_for(*bits),
            Terminator::TileBranch {
                op,
                args,
                taken,
                next: Some(next),
            } => {
                let decided = op
                    .find(self.context.isa)
                    .and_then(|operation| op.decide_branch(operation, args));
                decided.map(|is_taken| if is_taken { taken } else { next })
            }
            _ => None,
        };
        if let Some(edge) = only {
            *terminator = Terminator::Jump(edge.clone());
            self.lost_edges = true;
        }
    }
}
