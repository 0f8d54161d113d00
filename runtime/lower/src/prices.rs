//! What one instruction of the IR costs, found by legalising and selecting a function that has only it.

use crate::abi::{CallGraph, Linkage};
use crate::branching::Branching;
use crate::jumps::Jumps;
use crate::legalise::{self, Legaliser, Next};
use crate::select::{self, ProgramContext, Rules};
use bowyer_ir::forms::AccessForms;
use bowyer_ir::layout::Layout;
use bowyer_ir::selection::{Given, Occupation, Price, Signature};
use bowyer_ir::writer::{Writer, number};
use bowyer_ir::{
    Function, Inst, Lanes, Location, Op, Operand, Program, Symbol, Terminator, Type, VectorOp,
};
use bowyer_machine::lir;
use bowyer_model::{Effect, Target};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use std::rc::Rc;

pub struct Pricer<'t> {
    rules: Rules<'t>,
    jumps: Jumps,
    branching: Branching,
    accesses: AccessForms,
    known: FxHashMap<Signature, Option<Rc<Price>>>,
}

impl<'t> Pricer<'t> {
    pub fn new(target: &'t Target) -> Self {
        let jumps = Jumps::new(target);
        Pricer {
            rules: Rules::new(target),
            branching: Branching::new(target, &jumps),
            jumps,
            accesses: AccessForms::of_tile(target),
            known: FxHashMap::default(),
        }
    }

    pub fn price(&mut self, signature: &Signature) -> Option<Rc<Price>> {
        if let Some(known) = self.known.get(signature) {
            return known.clone();
        }
        let price = self.measure(signature).map(Rc::new);
        self.known.insert(signature.clone(), price.clone());
        price
    }

    fn measure(&mut self, signature: &Signature) -> Option<Price> {
        use Op::*;
        if let Call | Fence | Alloca | StackSave | StackRestore = signature.op {
            return None;
        }
        let mut program = Program::of_function(function_of(signature), "");
        let mut layout = Layout::new(&program, self.rules.target);
        self.legalise(&mut program, &mut layout)?;
        let selected = self.select(&program, &mut layout)?;
        let block = selected.blocks.values().next()?;
        Some(price_of(block, self.rules.target, &layout))
    }

    /// `None` if that takes a routine or a branch.
    fn legalise(&mut self, program: &mut Program, layout: &mut Layout) -> Option<()> {
        let rules = &mut self.rules;
        let [mut early, mut late] = [Next::Optimiser { for_speed: true }, Next::Selection]
            .map(|next| Legaliser::new(program, rules, &self.branching, &|_| None, next));
        early.run(program, Vec::new(), rules).ok()?;
        late.run(program, Vec::new(), rules).ok()?;
        let function = &mut program.functions[program.entry];
        legalise::name_accesses(function, &self.accesses, rules.target, layout);
        function.map_operands(|operand| match operand {
            Operand::Address(Symbol::Frame(_), offset) => {
                number(layout.scratch().wrapping_add_signed(offset))
            }
            other => other,
        });
        late.finish(function, &program.globals, rules).ok()?;
        (function.layout.len() == 1).then_some(())
    }

    /// Nothing is scheduled, so all parameters and results may claim one register.
    fn select(&mut self, program: &Program, layout: &mut Layout) -> Option<lir::Function> {
        let (id, function) = (program.entry, &program.functions[program.entry]);
        let register = *self.rules.target.tables.arguments.first()?;
        let count = function.params().len().max(function.results.len());
        let mut linkage = SecondaryMap::<_, Linkage>::new();
        linkage[id].registers = vec![register; count];
        (linkage[id].returns).insert(function.entry(), (id, function.entry()));
        let context = ProgramContext {
            is_alone: true,
            optimise: false,
            program,
            linkage: &linkage,
            calls: &CallGraph::new(program, Default::default()),
            jumps: &self.jumps,
            accesses: &self.accesses,
            positions: &select::positions(program, &[id]),
        };
        select::select(id, &context, &mut self.rules, layout).ok()
    }
}

/// A function that takes the instruction's operands and returns its results.
fn function_of(signature: &Signature) -> Function {
    let mut function = Function::default();
    let block = function.add_block();
    function.layout.push(block);
    function.results = signature.results.to_vec();
    let mut writer = Writer::appending(&mut function, block);
    let mut inst = Inst::new(signature.op.clone(), &[], None, Location::default());
    for &given in &signature.args {
        inst.args.push(match given {
            Given::Value(ty) => writer.function.add_param(block, ty).into(),
            Given::Constant(ty, bits) => constant(&mut writer, ty, bits),
        });
    }
    // A load from a fixed address would pass for one of a constant.
    if let Some(mut parts) = inst.memory_op()
        && parts.address.iter().all(|it| it.as_const().is_some())
    {
        parts.address[0] = writer.function.add_param(block, Type::I32).into();
        inst.set_memory_op(parts);
    }
    let results = signature.results.iter();
    inst.results = results.map(|&ty| writer.function.values.push(ty)).collect();
    let returned = inst.results.iter().map(|&it| it.into()).collect();
    writer.insts.push(inst);
    writer.finish(block);
    function.blocks[block].terminator = Terminator::Return(returned);
    function
}

fn constant(writer: &mut Writer, ty: Type, bits: u128) -> Operand {
    if ty.is_scalar() {
        return Operand::constant(ty, bits as u64);
    }
    let shape = ty.lanes().unwrap_or(Lanes { count: 4, bits: 32 });
    let lanes = Vec::from_iter((0..shape.count).map(|k| number(shape.get(bits, k) as u32)));
    let built = writer.compute(Op::Vector(VectorOp::Build), &lanes, shape.into());
    writer.bitcast(built, ty)
}

fn price_of(block: &lir::BlockData, target: &Target, layout: &Layout) -> Price {
    let (mut price, mut ready) = (Price::default(), SecondaryMap::<lir::Value, u32>::new());
    let (mut constants, mut read, mut stored) = (EntitySet::new(), EntitySet::new(), 0);
    read.extend(block.exit.pins().iter().map(|pin| pin.value));
    for operation in &block.operations {
        let form = &operation.alternatives[0];
        let effect = target.isa.operation(form.opcode).effect();
        let is_constant = form.values().all(|it| constants.contains(it))
            && (effect == Effect::Pure || effect == Effect::Load && reads_data(form, layout));
        if is_constant || effect == Effect::Branch {
            constants.extend(operation.results());
            continue;
        }
        read.extend(form.values());
        let (occupation, latency) = occupation(operation, target);
        let earliest = if effect == Effect::Load { stored } else { 0 };
        let end = form.values().map(|it| ready[it]).fold(earliest, u32::max) + latency;
        operation.results().for_each(|it| ready[it] = end);
        if effect == Effect::Store {
            stored = stored.max(end);
        }
        price.latency = price.latency.max(end);
        price.operations.push(occupation);
    }
    price.constants = constants.iter().filter(|&it| read.contains(it)).count() as u32;
    price
}

/// Whether a load's immediates add up to the address of a constant that selection put in memory.
fn reads_data(load: &lir::Alternative, layout: &Layout) -> bool {
    let add = |sum: u32, operand: &lir::Operand| match *operand {
        lir::Operand::Immediate(number) => Some(sum.wrapping_add(number)),
        _ => None,
    };
    let address = load.operands.iter().try_fold(0, add);
    layout.data.iter().any(|it| Some(it.0) == address)
}

/// With the least latency on any of its units.
fn occupation(operation: &lir::Operation, target: &Target) -> (Occupation, u32) {
    let forms = operation.alternatives.iter();
    let placements =
        Vec::from_iter(forms.flat_map(|it| target.placements(it.opcode, it.data_type)));
    let mut units = Vec::from_iter(placements.iter().map(|it| it.unit));
    units.sort_unstable();
    units.dedup();
    let occupation = Occupation {
        units: units.into(),
        cycles: placements.iter().map(|it| it.occupancy).min().unwrap_or(1),
    };
    let latency = placements.iter().map(|it| it.latency).min().unwrap_or(1);
    (occupation, latency.into())
}
