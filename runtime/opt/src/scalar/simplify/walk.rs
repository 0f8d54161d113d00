//! Value numbering, in one walk down the dominator tree.

use crate::analysis::effects::Effect;
use crate::analysis::range::Range;
use crate::analysis::ranges::Ranges;
use crate::analysis::{Change, Context};
use bowyer_ir::*;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Starts from what `ranges` knows of the phis. Returns whether another walk might find more.
pub fn simplify(function: &mut Function, context: &mut Context, ranges: Ranges) -> bool {
    let flow = context.flow(function);
    let mut simplifier = Simplifier {
        context,
        dominators: &flow.dominators,
        substitution: Substitution::default(),
        expressions: Vec::new(),
        definitions: SecondaryMap::with_capacity(function.values.len()),
        numbers: FxHashMap::with_capacity_and_hasher(function.insts().count(), Default::default()),
        several: FxHashMap::default(),
        facts: FxHashMap::default(),
        ranges,
        arrivals: SecondaryMap::new(),
        block: function.entry(),
        insts: Vec::new(),
        location: Location::default(),
        lost_edges: false,
        values: &mut function.values,
    };
    for &block in &flow.dominators.preorder {
        simplifier.visit(block, &mut function.blocks[block], &flow.cfg);
    }
    let Simplifier {
        substitution,
        lost_edges,
        ..
    } = simplifier;
    if lost_edges {
        function.remove_unreachable_blocks();
        context.invalidate(Change::ControlFlow);
    }
    function.substitute(substitution);
    function.remove_dead_code(|inst| context.effect(inst).is_needed());
    function.remove_trivial_phis(&context.flow(function).cfg) || lost_edges
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Expression {
    pub op: Op,
    pub args: SmallVec<[Operand; 2]>,
    pub ty: Type,
}

/// An operation with its operands and the types of its results.
type Signature = (Op, SmallVec<[Operand; 2]>, Vec<Type>);

/// What the edges seen so far bring to a block.
#[derive(Clone, Default)]
struct Arrivals {
    count: usize,
    /// For each parameter, the argument on which all of them agree.
    agreed: Vec<Option<Operand>>,
    /// The branch condition on the last of them, and whether it held.
    condition: Option<(Operand, bool)>,
}

pub struct Simplifier<'s, 'a> {
    pub context: &'s Context<'a>,
    pub dominators: &'s Dominators,
    ranges: Ranges<'s>,
    values: &'s mut PrimaryMap<Value, Type>,
    substitution: Substitution,
    expressions: Vec<Expression>,
    /// Index into `expressions`.
    definitions: SecondaryMap<Value, Option<u32>>,
    /// Here and in `facts`, an entry holds only in the blocks that its own block dominates.
    numbers: FxHashMap<Expression, (Block, Value)>,
    several: FxHashMap<Signature, (Block, Vec<Value>)>,
    /// Whether a comparison is known to hold or to fail, from a branch above.
    pub facts: FxHashMap<(Binary, Operand, Operand), (Block, bool)>,
    arrivals: SecondaryMap<Block, Arrivals>,
    pub block: Block,
    /// The block's new instructions.
    insts: Vec<Inst>,
    location: Location,
    lost_edges: bool,
}

impl Simplifier<'_, '_> {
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
            if resolved.as_value().is_some() || !inst.op.needs_register_for(resolved) {
                *arg = resolved;
            }
        }
        if let Some(mut parts) = inst.memory_op()
            && let Some(runs) = parts.guard.and_then(|guard| self.truth(guard))
        {
            parts.guard = None;
            inst.set_memory_op(parts);
            match inst.result() {
                _ if runs => {}
                Some(result) => {
                    inst = Inst::new(Op::Bitcast, &[Operand::ZERO], Some(result), inst.location)
                }
                None => return,
            }
        }
        let Some(result) = inst.result() else {
            return self.insts.push(inst);
        };
        let ty = self.values[result];
        let only_computes = self.context.effect(&inst) <= Effect::MayFault;
        if only_computes && let Some(constants) = self.fold_named(&inst) {
            for (&result, constant) in inst.results.iter().zip(constants) {
                self.substitution.insert(result, constant);
            }
        } else if only_computes && inst.results.len() > 1 {
            self.number_several(inst);
        } else if only_computes {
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
            let range = Range::of_result(&inst.op, ty, |index| self.range(inst.args[index]));
            self.ranges.values[result] = Some(range);
            self.insts.push(inst);
        }
    }

    /// Leaves out an instruction with several results if it repeats one that dominates it.
    fn number_several(&mut self, inst: Inst) {
        let types = inst.results.iter().map(|&result| self.values[result]);
        let key = (inst.op.clone(), inst.args.clone(), types.collect());
        match self.several.get(&key) {
            Some((home, earlier)) if self.dominators.dominates(*home, self.block) => {
                for (&result, &same) in inst.results.iter().zip(earlier) {
                    self.substitution.insert(result, same.into());
                }
            }
            _ => {
                self.several
                    .insert(key, (self.block, inst.results.to_vec()));
                self.insts.push(inst);
            }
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
        let Expression { op, args, ty } = &expression;
        let range = Range::of_result(op, *ty, |index| self.range(args[index]));
        if let Some(bits) = range.as_constant() {
            return Operand::Const(*ty, bits);
        }
        let result = result.unwrap_or_else(|| self.values.push(expression.ty));
        self.insts.push(Inst::new(
            expression.op.clone(),
            &expression.args,
            Some(result),
            self.location,
        ));
        self.ranges.values[result] = Some(range);
        self.definitions[result] = Some(self.expressions.len() as u32);
        self.expressions.push(expression.clone());
        self.numbers.insert(expression, (self.block, result));
        result.into()
    }

    pub fn build(&mut self, op: Op, args: &[Operand], ty: Type) -> Operand {
        self.number(
            Expression {
                op,
                args: args.into(),
                ty,
            },
            None,
        )
    }

    pub fn binary(&mut self, op: Binary, a: Operand, b: Operand) -> Operand {
        let ty = if op.is_comparison() {
            Type::I32
        } else {
            self.type_of(a)
        };
        self.build(Op::Binary(op), &[a, b], ty)
    }

    pub fn type_of(&self, operand: Operand) -> Type {
        operand.type_in(self.values)
    }

    pub fn range(&self, operand: Operand) -> Range {
        self.ranges.of(operand, self.values)
    }

    pub fn definition(&self, operand: Operand) -> Option<&Expression> {
        Some(&self.expressions[self.definitions[operand.as_value()?]? as usize])
    }

    pub fn as_binary(&self, operand: Operand) -> Option<(Binary, Operand, Operand)> {
        match self.definition(operand)? {
            Expression {
                op: Op::Binary(op),
                args,
                ..
            } => Some((*op, args[0], args[1])),
            _ => None,
        }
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
            } if then.is_like(otherwise) => Some(then),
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
                let decided = op.find(self.context.settings.isa).and_then(|operation| {
                    op.decide_branch(operation, self.context.settings.isa, args)
                });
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

/// Puts values before addresses and addresses before constants, where the operation allows.
pub fn ordered(op: Binary, a: Operand, b: Operand) -> (Binary, Operand, Operand) {
    let key = |operand: Operand| (operand.as_const().is_some(), operand);
    match op.swapped() {
        Some(swapped) if key(a) > key(b) => (swapped, b, a),
        _ => (op, a, b),
    }
}
