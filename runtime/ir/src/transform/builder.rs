//! Builds a function instruction by instruction, with variables that may be assigned many times.

use crate::{Binary, Block, Edge, Function, Inst, Location, Op, Operand, Terminator, Type, Value};
use cranelift_entity::EntitySet;

pub struct Builder {
    pub function: Function,
    /// Given to everything that is added.
    pub location: Location,
    /// `None` after a terminator.
    current: Option<Block>,
    variables: EntitySet<Value>,
}

impl Builder {
    /// Starts in the entry block.
    pub fn new(name: &str, location: Location) -> Self {
        let function = Function {
            name: name.to_owned(),
            location,
            ..Function::default()
        };
        let mut builder = Self {
            function,
            location,
            current: None,
            variables: EntitySet::new(),
        };
        builder.block();
        builder
    }

    pub fn add_entry_param(&mut self, ty: Type) -> Value {
        self.function.add_param(self.function.entry(), ty)
    }

    /// Lays out `block` next and continues there. An open block falls into it.
    pub fn start(&mut self, block: Block) {
        if self.is_open() {
            self.jump(block);
        }
        self.function.layout.push(block);
        self.current = Some(block);
    }

    /// Continues in a block that is laid out but open, or in none. Returns the one that was current.
    pub fn switch_to(&mut self, block: Option<Block>) -> Option<Block> {
        std::mem::replace(&mut self.current, block)
    }

    /// Whether the current block still lacks its terminator.
    pub fn is_open(&self) -> bool {
        self.current.is_some()
    }

    /// The current block. After a terminator, that is a new one which nothing leads to yet.
    pub fn block(&mut self) -> Block {
        self.current.unwrap_or_else(|| {
            let block = self.function.add_block();
            self.start(block);
            block
        })
    }

    /// A value that may be assigned any number of times, and is 0 until then. It may also be an
    /// operand, or the result of an instruction.
    pub fn variable(&mut self, ty: Type) -> Value {
        let variable = self.function.values.push(ty);
        self.variables.insert(variable);
        variable
    }

    /// A variable that the source calls `name`.
    pub fn named_variable(&mut self, name: &str, ty: Type) -> Value {
        let variable = self.variable(ty);
        self.function.names[variable] = Some(name.into());
        variable
    }

    /// The copy that this adds disappears when the function is finished.
    pub fn assign(&mut self, variable: Value, operand: Operand) {
        self.push(Op::Copy, &[operand], Some(variable));
    }

    /// What the variable holds now, whatever is assigned to it later.
    pub fn read(&mut self, variable: Value) -> Operand {
        let snapshot = self.variable(self.function.values[variable]);
        self.assign(snapshot, variable.into());
        snapshot.into()
    }

    pub fn push(&mut self, op: Op, args: &[Operand], result: Option<Value>) {
        self.push_all(op, args, result.as_slice());
    }

    pub fn push_all(&mut self, op: Op, args: &[Operand], results: &[Value]) {
        let (block, mut inst) = (self.block(), Inst::new(op, args, None, self.location));
        inst.results = results.into();
        self.function.blocks[block].insts.push(inst);
    }

    /// Adds an instruction with one new result.
    pub fn value(&mut self, op: Op, args: &[Operand], ty: Type) -> Operand {
        let result = self.function.values.push(ty);
        self.push(op, args, Some(result));
        result.into()
    }

    pub fn binary(&mut self, op: Binary, a: Operand, b: Operand) -> Operand {
        let ty = if op.is_comparison() {
            Type::I32
        } else {
            self.function.type_of(a)
        };
        self.value(Op::Binary(op), &[a, b], ty)
    }

    pub fn terminate(&mut self, terminator: Terminator) {
        let block = self.block();
        self.function.blocks[block].terminator = terminator;
        self.function.blocks[block].location = self.location;
        self.current = None;
    }

    pub fn jump(&mut self, to: Block) {
        self.terminate(Terminator::Jump(Edge::to(to)));
    }

    pub fn branch(&mut self, condition: Operand, then: Block, otherwise: Block) {
        self.terminate(match condition.as_const() {
            Some(0) => Terminator::Jump(Edge::to(otherwise)),
            Some(_) => Terminator::Jump(Edge::to(then)),
            None => Terminator::Branch {
                condition,
                then: Edge::to(then),
                otherwise: Edge::to(otherwise),
            },
        });
    }

    /// The function in SSA form, without unreachable blocks and dead or trivial phis.
    pub fn finish(mut self) -> Function {
        self.function.remove_unreachable_blocks();
        self.function.restore_ssa(&self.variables);
        self.function
    }
}
