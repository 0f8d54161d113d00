//! Instruction selection: from legal IR that follows the calling convention, to LIR.

mod exits;
mod forest;
mod lanes;
mod loops;
mod matching;
mod missing;
mod named;
mod rules;
mod terminals;
mod usage;

pub use rules::Rules;
pub use terminals::{terminal, vector_terminal};

use super::abi::Linkage;
use super::{Refusal, repeat, tidy::tidy};
use bowyer_ir::layout::Layout;
use bowyer_ir::{self as ir, Cfg, Location, Op, Terminator, Type};
use bowyer_machine::lir::{self, Operand, Pin, Value, Width};
use bowyer_model::{BinaryOp, DataType, Operator, Target};
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use forest::{Forest, Shape};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// What a function's code must know of the rest of the program.
pub struct Surroundings<'a> {
    pub program: &'a ir::Program,
    pub linkage: &'a SecondaryMap<ir::FunctionId, Linkage>,
    /// Each function's place in the code, and each of its blocks'.
    pub places: &'a FxHashMap<ir::FunctionId, (lir::FunctionId, BlockPlaces)>,
}

pub type BlockPlaces = SecondaryMap<ir::Block, Option<lir::Block>>;

pub fn select(
    id: ir::FunctionId,
    around: &Surroundings,
    rules: &mut Rules,
    layout: &mut Layout,
) -> Result<lir::Function, Refusal> {
    let function = &around.program.functions[id];
    let mut selector = Selector {
        id,
        function,
        around,
        target: rules.target,
        forest: Forest::new(rules),
        layout,
        uses: usage::find_uses(function),
        operands: SecondaryMap::with_default(Operand::Target),
        locations: Vec::new(),
        footprints: FxHashMap::default(),
        required: EntitySet::new(),
        exits: Vec::new(),
        constants: FxHashMap::default(),
        vectors: lanes::Vectors::default(),
        output: lir::Function::default(),
    };
    selector.run()?;
    Ok(selector.output)
}

struct Selector<'a, 't> {
    id: ir::FunctionId,
    function: &'a ir::Function,
    around: &'a Surroundings<'a>,
    target: &'t Target,
    forest: Forest<'a, 't>,
    layout: &'a mut Layout,
    uses: SecondaryMap<ir::Value, usage::Uses<'a>>,
    /// What stands for each value of the IR that has been defined so far.
    operands: SecondaryMap<ir::Value, Operand>,
    /// By node.
    locations: Vec<Location>,
    footprints: FxHashMap<Value, Arc<bowyer_ir::Footprint>>,
    /// The nodes that issue whether or not anything reads them.
    required: EntitySet<Value>,
    /// The nodes that edges and pins read.
    exits: Vec<Value>,
    /// The constants that this block has put in registers.
    constants: FxHashMap<u128, Value>,
    vectors: lanes::Vectors,
    output: lir::Function,
}

impl Selector<'_, '_> {
    fn run(&mut self) -> Result<(), Refusal> {
        let function = self.function;
        self.output.name.clone_from(&function.name);
        self.output.blocks = function.layout.iter().map(|_| Default::default()).collect();
        let mut spans = Vec::new();
        for block in Cfg::new(function).order {
            let start = self.forest.nodes.len();
            self.block(block)?;
            spans.push((self.place(block), start..self.forest.nodes.len()));
        }

        let mut needed = self.required.clone();
        needed.extend(self.exits.iter().copied());
        self.forest
            .reduce(&mut needed)
            .map_err(|n| self.uncovered(n))?;
        let mut optional = EntitySet::new();
        for (block, span) in spans.clone() {
            for node in span.map(Value::new).filter(|&node| needed.contains(node)) {
                let alternatives = std::mem::take(&mut self.forest.nodes[node].covers);
                let Some(first) = alternatives.first() else {
                    continue;
                };
                let result = self.target.isa.operation(first.opcode).has_result();
                self.output.blocks[block].operations.push(lir::Operation {
                    alternatives,
                    result: result.then_some(node),
                    location: self.locations[node.index()],
                    footprint: self.footprints.remove(&node),
                });
                if !self.required.contains(node) {
                    optional.insert(node);
                }
            }
        }
        self.output.loops = self.loops();
        self.output.location = self.function.location;
        self.output.inlined.clone_from(&self.function.inlined);
        self.size_values();
        let order: Vec<_> = spans.iter().map(|span| span.0).collect();
        tidy(&mut self.output, &optional, &order, &self.target.isa);
        self.offer_loops();
        Ok(())
    }

    fn offer_loops(&mut self) {
        let jump = self.add(Operator::Branch, DataType::None, &[Operand::Immediate(1)]);
        let mut covers = self.forest.nodes[jump].covers.iter();
        let Some(jump) = covers.find(|cover| cover.values().next().is_none()) else {
            return;
        };
        for &block in &self.function.layout {
            if let Some(trips) = self.function.blocks[block].trips {
                let place = self.place(block);
                repeat::offer(&mut self.output, place, trips, jump, &self.target.isa);
            }
        }
    }

    /// Gives every node so far a value.
    fn size_values(&mut self) {
        let missing = self.forest.nodes.len() - self.output.values.len();
        for _ in 0..missing {
            self.output.values.push(Width::Scalar);
        }
    }

    fn uncovered(&self, node: Value) -> Refusal {
        let shape = self.forest.nodes[node].shape.as_ref();
        let shape = shape.expect("only a node with a shape needs a cover");
        let message = missing::for_operator(self.target, shape.operator, shape.data_type);
        Refusal::at(self.locations[node.index()], message)
    }

    fn place(&self, block: ir::Block) -> lir::Block {
        self.around.places[&self.id].1[block].expect("every block in use has a place")
    }

    fn block(&mut self, block: ir::Block) -> Result<(), Refusal> {
        let (data, place) = (&self.function.blocks[block], self.place(block));
        self.forest.block_start = self.forest.nodes.len();
        self.constants.clear();
        self.vectors.forget_scratch();
        if block == self.function.entry() {
            self.arrive(block, &data.params, self.id);
        } else {
            let params = data.params.iter().map(|&p| self.define_opaque(p)).collect();
            self.output.blocks[place].params = params;
        }
        let call = data.insts.last().filter(|inst| inst.op == Op::Call);
        for inst in &data.insts[..data.insts.len() - usize::from(call.is_some())] {
            self.instruction(inst)?;
            self.locations
                .resize(self.forest.nodes.len(), inst.location);
        }
        self.output.blocks[place].exit = match (call, &data.terminator) {
            (Some(call), Terminator::Jump(resume)) => self.call(call, resume.to),
            _ => self.exit(block)?,
        };
        self.output.blocks[place].frequency = data.frequency.unwrap_or(1.0);
        let location = call.map_or(data.location, |call| call.location);
        self.locations.resize(self.forest.nodes.len(), location);
        Ok(())
    }

    fn define_opaque(&mut self, value: ir::Value) -> Value {
        let node = self.forest.opaque(None);
        self.operands[value] = Operand::Value(node);
        self.output.names[node] = self.function.names[value].clone();
        node
    }

    /// Defines values that come into `block` in the registers of function `owner`.
    fn arrive(&mut self, block: ir::Block, values: &[ir::Value], owner: ir::FunctionId) {
        for (&value, &register) in values.iter().zip(&self.around.linkage[owner].registers) {
            let node = self.define_opaque(value);
            self.size_values();
            if self.function.values[value].bits() > 32 {
                self.output.values[node] = Width::Word;
            }
            let place = self.place(block);
            self.output.blocks[place].arrivals.push(Pin {
                value: node,
                register,
            });
        }
    }

    fn instruction(&mut self, inst: &ir::Inst) -> Result<(), Refusal> {
        let first_new = self.forest.nodes.len();
        let outcome = match inst.op {
            Op::Tile(ref op) => Operand::Value(self.named(op, &inst.args, inst.location)?),
            _ => self.generic(inst),
        };
        let unused = inst
            .result()
            .is_none_or(|result| self.uses[result].count == 0);
        let kept = match inst.op {
            Op::Tile(_) | Op::Copy => true,
            Op::Load(access) if access.volatile => true,
            _ => unused && inst.result().is_none_or(|r| self.is_the_programs(r)),
        };
        if let Operand::Value(node) = outcome {
            let is_new = node.index() >= first_new;
            if kept && is_new {
                self.required.insert(node);
            }
            if let Some(footprint) = inst.footprint.as_ref().filter(|_| is_new) {
                self.footprints.insert(node, footprint.clone());
            }
            let several = inst
                .result()
                .is_some_and(|result| self.uses[result].count > 1);
            self.forest.nodes[node].shared |= several || kept && is_new;
        }
        if let Some(result) = inst.result() {
            self.operands[result] = outcome;
        }
        Ok(())
    }

    /// Whether the value was there before the calling convention added its own.
    fn is_the_programs(&self, value: ir::Value) -> bool {
        value.index() < self.around.linkage[self.id].own_values
    }

    fn generic(&mut self, inst: &ir::Inst) -> Operand {
        let args = &inst.args[..];
        let result_type = inst.result().map(|result| self.function.values[result]);
        match inst.op {
            Op::Copy => Operand::Value(self.register(args[0])),
            Op::Bitcast => match (self.function.type_of(args[0]), result_type) {
                (from, Some(to)) if from.is_scalar() && to.bits() >= 32 => self.scalar(args[0]),
                _ => self.bitcast(inst),
            },
            Op::Extend { signed, bits } => {
                let (narrow, operand) = (DataType::int(signed, bits), self.scalar(args[0]));
                self.extend(narrow, operand)
            }
            Op::Convert { signed } => {
                let operator = match (self.function.type_of(args[0]), result_type) {
                    (from, to) if Some(from) == to => return self.scalar(args[0]),
                    (Type::F32, _) => Operator::FromFloat,
                    _ => Operator::ToFloat,
                };
                self.operation(operator, DataType::int(signed, 32), args)
            }
            Op::Vector(ref op) => self.vector(inst, op),
            Op::Load(mut access) => {
                if let Some((user, _)) = self.uses[inst.results[0]].only_instruction()
                    && let Op::Extend { signed, bits } = user.op
                    && bits == access.bytes * 8
                {
                    access.signed = signed;
                }
                self.note_constant_load(inst, access);
                let address = self.address(args[0], args[1]);
                self.node(Operator::Load, accessed(access), &[address])
            }
            Op::Store(access) => {
                // A wide store may be selected at any type of its size, and they spread immediates
                // differently.
                let value = match access.bytes {
                    ..=4 => self.scalar(args[0]),
                    _ if args[0].as_const() == Some(0) => Operand::Immediate(0),
                    _ => Operand::Value(self.register(args[0])),
                };
                let address = self.address(args[1], args[2]);
                self.node(Operator::Store, accessed(access), &[value, address])
            }
            ref op => {
                let (operator, data_type) = terminal(op).expect("the function is legal");
                self.operation(operator, data_type, args)
            }
        }
    }

    fn extend(&mut self, narrow: DataType, operand: Operand) -> Operand {
        if self.forest.fits(operand, narrow) {
            return operand;
        }
        self.node(Operator::Extend, narrow, &[operand])
    }

    fn address(&mut self, base: ir::Operand, offset: ir::Operand) -> Operand {
        match [self.scalar(base), self.scalar(offset)] {
            [alone, Operand::Immediate(0)] | [Operand::Immediate(0), alone] => alone,
            parts => self.node(Operator::Binary(BinaryOp::Add), DataType::U32, &parts),
        }
    }

    fn operation(&mut self, operator: Operator, ty: DataType, args: &[ir::Operand]) -> Operand {
        let inputs: Vec<_> = args.iter().map(|&arg| self.operand(arg, ty)).collect();
        self.node(operator, ty, &inputs)
    }

    fn node(&mut self, operator: Operator, data_type: DataType, inputs: &[Operand]) -> Operand {
        Operand::Value(self.add(operator, data_type, inputs))
    }

    fn add(&mut self, operator: Operator, data_type: DataType, inputs: &[Operand]) -> Value {
        self.forest.add(Shape::new(operator, data_type, inputs))
    }

    fn scalar(&self, operand: ir::Operand) -> Operand {
        match operand {
            ir::Operand::Value(value) => self.operands[value],
            ir::Operand::Const(_, bits) => Operand::Immediate(bits as u32),
            ir::Operand::Address(symbol, offset) => {
                Operand::Immediate(self.layout.address(symbol).wrapping_add_signed(offset))
            }
        }
    }
}

fn accessed(access: ir::Access) -> DataType {
    match access.bytes {
        bytes @ ..=4 => DataType::int(access.signed, bytes * 8),
        bytes => DataType::U32.with_lanes(u32::from(bytes) / 4),
    }
}
