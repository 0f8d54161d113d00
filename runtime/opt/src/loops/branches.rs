//! If-conversion: runs both sides of a short branch, and selects between their results.
//!
//! Nothing of the side not taken may fault or show. So its accesses are sent to a scratch word, and
//! its divisions divide by 1.

use super::Context;
use super::survey::Survey;
use crate::effects::Effect;
use crate::nest::Nest;
use bowyer_ir::writer::Writer;
use bowyer_ir::{
    Binary, Block, Edge, Function, Inst, Loops, Op, Operand, Substitution, Terminator, Type,
};
use cranelift_entity::{EntitySet, SecondaryMap};

const LONGEST_SIDE: usize = 24;
/// How many instructions before and after a branch count towards the guess of what it costs.
const NEIGHBOURHOOD: usize = 32;
/// The cycles by which a counted loop may grow on its way to one block, which can be pipelined.
const PIPELINING_CREDIT: f64 = 3.0;

/// Returns whether any branch was converted.
pub fn convert_branches(function: &mut Function, context: &Context) -> bool {
    let survey = Survey::new(function, context);
    let mut may_pipeline = EntitySet::new();
    // Where the test waits for the body, iterations cannot overlap by much.
    for induction in survey
        .inner_loops(function)
        .iter()
        .filter(|own| own.test.is_some())
    {
        let blocks = || {
            induction
                .blocks
                .iter()
                .map(|&block| &function.blocks[block])
        };
        if blocks()
            .flat_map(|data| &data.insts)
            .all(|inst| inst.op != Op::Call)
        {
            may_pipeline.extend(induction.blocks.iter().copied());
        }
    }
    let Nest { cfg, loops, .. } = survey.nest;
    let mut converter = Converter {
        context,
        ways_in: SecondaryMap::new(),
        may_pipeline,
        substitution: Substitution::default(),
        function,
    };
    for &block in &cfg.order {
        converter.ways_in[block] = cfg.predecessors[block].len();
    }
    let mut changed = false;
    for &head in cfg.order.iter().rev() {
        while converter.convert(head, &loops) {
            converter.absorb_successor(head);
            changed = true;
        }
    }
    let substitution = converter.substitution;
    function.remove_unreachable_blocks();
    function.substitute(substitution);
    changed
}

struct Converter<'a> {
    function: &'a mut Function,
    context: &'a Context<'a>,
    ways_in: SecondaryMap<Block, usize>,
    may_pipeline: EntitySet<Block>,
    substitution: Substitution,
}

/// One way on from a branch: a block that only the branch leads to, or a bare edge.
#[derive(Clone)]
struct Side {
    block: Option<Block>,
    insts: Vec<Inst>,
    terminator: Terminator,
}

/// What takes the place of a branch and its sides.
struct Merged {
    insts: Vec<Inst>,
    terminator: Terminator,
    /// Where both sides led.
    join: Block,
}

impl Converter<'_> {
    fn convert(&mut self, head: Block, loops: &Loops) -> bool {
        let Terminator::Branch {
            condition,
            then,
            otherwise,
        } = self.function.blocks[head].terminator.clone()
        else {
            return false;
        };
        let [then, otherwise] = [then, otherwise].map(|edge| self.sides(head, edge));
        for sides in then
            .iter()
            .flat_map(|a| otherwise.iter().map(move |b| [a, b]))
        {
            let Some(merged) = self.merge(head, condition, sides) else {
                continue;
            };
            if self.pays(head, sides, &merged, loops) {
                for block in sides.iter().filter_map(|side| side.block) {
                    self.function.blocks[block] = Default::default();
                }
                self.ways_in[merged.join] -= 1;
                self.function.blocks[head].insts.extend(merged.insts);
                self.function.blocks[head].terminator = merged.terminator;
                return true;
            }
        }
        false
    }

    /// The block that the edge leads to, if it can run regardless, and then the edge alone.
    fn sides(&self, head: Block, edge: Edge) -> Vec<Side> {
        let data = &self.function.blocks[edge.to];
        let is_own = edge.to != head && self.ways_in[edge.to] == 1 && data.params.is_empty();
        let is_tame =
            data.insts.len() <= LONGEST_SIDE && data.insts.iter().all(|i| self.can_run(i));
        let whole = (is_own && is_tame).then(|| Side {
            block: Some(edge.to),
            insts: data.insts.clone(),
            terminator: data.terminator.clone(),
        });
        let bare = Side {
            block: None,
            insts: Vec::new(),
            terminator: Terminator::Jump(edge),
        };
        whole.into_iter().chain([bare]).collect()
    }

    /// Wide and floating-point arithmetic may become calls, which are never short.
    fn can_run(&self, inst: &Inst) -> bool {
        let is_i32 = |&arg: &Operand| self.function.type_of(arg) == Type::I32;
        let is_scalar =
            inst.args.iter().all(is_i32) && inst.results.iter().all(|&r| is_i32(&r.into()));
        match (self.context.scalar.effect(inst), &inst.op) {
            (Effect::Pure, op) => is_scalar || matches!(op, Op::Tile(_)),
            (Effect::MayFault, Op::Binary(_)) => is_scalar,
            _ if self.context.is_ordinary_access(inst) => is_scalar,
            _ => false,
        }
    }

    fn merge(&mut self, head: Block, condition: Operand, sides: [&Side; 2]) -> Option<Merged> {
        // One side jumps to the join. The other does so too, or branches there.
        let jumping = sides
            .iter()
            .position(|s| matches!(s.terminator, Terminator::Jump(_)))?;
        let (direct, mut terminator) = (
            sides[jumping].terminator.edges().next()?,
            sides[1 - jumping].terminator.clone(),
        );
        let joins = terminator
            .successors()
            .filter(|&to| to == direct.to)
            .count();
        if joins != 1 || !matches!(terminator, Terminator::Jump(_) | Terminator::Branch { .. }) {
            return None;
        }
        let mut merger = Merger {
            writer: Writer {
                location: self.function.blocks[head].location,
                function: self.function,
                insts: Vec::new(),
            },
            condition,
            scratch: self.context.scratch(0),
        };
        merger.run_both(sides.map(|side| &side.insts[..]));
        if let Terminator::Branch {
            condition, then, ..
        } = &mut terminator
        {
            let to_join = Operand::i32((then.to == direct.to).into());
            *condition = merger.select_on(jumping, to_join, *condition);
        }
        let edge = terminator.edges_mut().find(|edge| edge.to == direct.to)?;
        for (arg, &other) in edge.args.iter_mut().zip(&direct.args) {
            let types = [*arg, other].map(|arg| merger.writer.function.type_of(arg));
            if *arg != other && types != [Type::I32; 2] {
                return None;
            }
            *arg = merger.select_on(jumping, other, *arg);
        }
        Some(Merged {
            insts: merger.writer.insts,
            terminator,
            join: direct.to,
        })
    }

    fn pays(&self, head: Block, sides: [&Side; 2], merged: &Merged, loops: &Loops) -> bool {
        if !self.context.scalar.for_speed {
            return merged.insts.len() <= sides[0].insts.len() + sides[1].insts.len() + 1;
        }
        let (machine, blocks) = (&self.context.machine, &self.function.blocks);
        let before = &blocks[head].insts;
        let before = &before[before.len().saturating_sub(NEIGHBOURHOOD)..];
        let mut after = Vec::new();
        let mut tested = merged.terminator.operands();
        let mut branching = f64::from(machine.length(before, blocks[head].terminator.operands()));
        if let Terminator::Jump(edge) = &merged.terminator
            && self.ways_in[edge.to] == 2
            && edge.to != head
        {
            let join = &blocks[edge.to];
            let params = join.params.iter().zip(&edge.args);
            let passed = |arg: Operand| params.clone().find(|(p, _)| arg.as_value() == Some(**p));
            after.extend(join.insts.iter().take(NEIGHBOURHOOD).cloned());
            tested = join.terminator.operands();
            branching += f64::from(machine.length(&after, tested));
            for arg in after.iter_mut().flat_map(|inst| &mut inst.args) {
                *arg = passed(*arg).map_or(*arg, |(_, passed)| *passed);
            }
        }
        let leaves_loop = loops.depth(merged.join) < loops.depth(head);
        for (side, other) in [(sides[0], sides[1]), (sides[1], sides[0])] {
            let Some(block) = side.block else { continue };
            let share = match (blocks[block].frequency, blocks[head].frequency) {
                (Some(own), Some(all)) if own < all => own / all,
                _ if leaves_loop && loops.depth(block) < loops.depth(head) => 0.1,
                _ if leaves_loop && other.insts.is_empty() => 0.9,
                _ => 0.5,
            };
            branching += share * f64::from(machine.length(&side.insts, side.terminator.operands()));
        }
        let straight = machine.length(before.iter().chain(&merged.insts).chain(&after), tested);
        let has_credit = self.may_pipeline.contains(head) && !leaves_loop;
        f64::from(straight) <= branching + if has_credit { PIPELINING_CREDIT } else { 0.0 }
    }

    /// Appends the block that the head jumps to, if nothing else leads there. A long one is left
    /// to the clean-up, since copying it again at each branch above would take quadratic time.
    fn absorb_successor(&mut self, head: Block) {
        let Terminator::Jump(edge) = self.function.blocks[head].terminator.clone() else {
            return;
        };
        let is_short = self.function.blocks[edge.to].insts.len() <= 8 * NEIGHBOURHOOD;
        let blocks = &self.function.blocks;
        let mut passed = blocks[edge.to].params.iter().zip(&edge.args);
        let is_plain =
            passed.all(|(&p, &arg)| self.function.values[p] == self.function.type_of(arg));
        if self.ways_in[edge.to] != 1 || !is_short || !is_plain {
            return;
        }
        let mut next = std::mem::take(&mut self.function.blocks[edge.to]);
        for (&param, &arg) in next.params.iter().zip(&edge.args) {
            self.substitution.insert(param, arg);
        }
        let generic = next
            .insts
            .iter_mut()
            .filter(|inst| !matches!(inst.op, Op::Tile(_)));
        for arg in generic.flat_map(|inst| &mut inst.args) {
            *arg = self.substitution.resolve(*arg);
        }
        let data = &mut self.function.blocks[head];
        data.insts.append(&mut next.insts);
        (data.terminator, data.location) = (next.terminator, next.location);
    }
}

/// Writes the two sides as straight code. Side 0 is the one taken when the condition holds.
struct Merger<'f> {
    writer: Writer<'f>,
    condition: Operand,
    scratch: Operand,
}

impl Merger<'_> {
    fn run_both(&mut self, sides: [&[Inst]; 2]) {
        let last_access = |side: &[Inst]| {
            side.iter()
                .rposition(|inst| matches!(inst.op, Op::Load(_) | Op::Store(_)))
        };
        // Where each side ends by storing, one store does for both.
        let twins = last_access(sides[0])
            .zip(last_access(sides[1]))
            .map(<[usize; 2]>::from);
        let twins = twins.filter(|&[a, b]| {
            matches!(sides[0][a].op, Op::Store(_)) && sides[0][a].op == sides[1][b].op
        });
        for (side, insts) in sides.into_iter().enumerate() {
            for (index, inst) in insts.iter().enumerate() {
                if twins.is_none_or(|twins| twins[side] != index) {
                    self.run(side, inst.clone());
                }
            }
        }
        if let Some([a, b]) = twins {
            let mut store = sides[0][a].clone();
            for (arg, &other) in store.args.iter_mut().zip(&sides[1][b].args) {
                *arg = self.select_on(0, *arg, other);
            }
            self.writer.insts.push(store);
        }
    }

    fn run(&mut self, side: usize, mut inst: Inst) {
        self.writer.location = inst.location;
        match (&inst.op, &mut inst.args[..]) {
            (Op::Load(_), [base, offset]) | (Op::Store(_), [_, base, offset]) => {
                let address = match *offset {
                    Operand::ZERO => *base,
                    _ => self.writer.binary(Binary::Add, *base, *offset),
                };
                (*base, *offset) = (self.choose(side, address, self.scratch), Operand::ZERO);
            }
            (Op::Binary(op), [_, divisor])
                if op.is_division() && divisor.as_const().unwrap_or(0) == 0 =>
            {
                *divisor = self.choose(side, *divisor, Operand::i32(1));
            }
            _ => {}
        }
        self.writer.insts.push(inst);
    }

    /// `own` if the branch would have taken this side.
    fn select_on(&mut self, side: usize, own: Operand, other: Operand) -> Operand {
        if own == other {
            return own;
        }
        // Of two nested choices, the one whose condition is known first should be made first.
        let mut insts = self.writer.insts.iter();
        let inner = insts.rfind(|inst| inst.op == Op::Select && own == inst.results[0].into());
        if let Some(mut args) = inner.map(|inst| inst.args.clone())
            && let Some(kept) = args[1..].iter().position(|&arg| arg == other)
        {
            args[2 - kept] = self.choose(side, args[2 - kept], other);
            return self.writer.compute(Op::Select, &args, Type::I32);
        }
        self.choose(side, own, other)
    }

    fn choose(&mut self, side: usize, own: Operand, other: Operand) -> Operand {
        let mut args = [self.condition, own, other];
        args[1..].rotate_left(side);
        self.writer.compute(Op::Select, &args, Type::I32)
    }
}
