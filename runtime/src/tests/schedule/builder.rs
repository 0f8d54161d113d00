//! Writes low-level IR, with the exact frequency of every block and branch.

use bowyer_machine::lir::*;
use bowyer_model::{DataType, OperandKind, Storage, Target};
use smallvec::smallvec;

/// The bytes from address 0 that a program may use. Each word starts as its index.
const DATA: u32 = 8192;

pub struct Builder<'a> {
    target: &'a Target,
    pub function: Function,
    /// Each returns at once to the block that follows its one call.
    callees: Vec<Function>,
}

/// How a loop counts its trips.
#[derive(Clone, Copy, PartialEq)]
pub enum Counter {
    State,
    /// Likewise, and the number of trips is printed afterwards.
    Printed,
    Register,
}

pub fn number(it: i32) -> Operand {
    Operand::Immediate(it.cast_unsigned())
}

impl<'a> Builder<'a> {
    pub fn new(target: &'a Target) -> Self {
        let (function, callees) = (Function::default(), Vec::new());
        let mut this = Builder {
            target,
            function,
            callees,
        };
        this.start_block(1.0);
        this
    }

    fn start_block(&mut self, frequency: f64) -> Block {
        self.function.blocks.push(BlockData {
            frequency,
            ..BlockData::default()
        })
    }

    fn block(&mut self) -> &mut BlockData {
        self.function.blocks.last_mut().unwrap().1
    }

    /// Lets the value lie in the state of this name.
    pub fn mark(&mut self, value: Value, state: &str) -> Value {
        let isa = &self.target.isa;
        self.function.states[value] = isa.state_ids().find(|&it| isa.state(it).name == state);
        value
    }

    /// Adds an operation, named as in `iadd.1s32`, and returns its results.
    pub fn add(&mut self, name: &str, operands: &[Operand]) -> Vec<Value> {
        let (form, isa) = (self.form(name, operands), &self.target.isa);
        let operation = isa.operation(form.opcode);
        for (kind, operand) in operation.operands.iter().zip(operands) {
            if let (&OperandKind::State(state), &Operand::Value(value)) = (kind, operand) {
                assert_eq!(self.function.states[value], Some(state));
            }
        }
        let mut results = Vec::new();
        let types = operation.result_types(form.data_type);
        for (assignment, data_type) in operation.meaning.results.iter().zip(types) {
            let value = self.function.values.push(Width::of(data_type));
            if let Storage::State(state) = assignment.storage {
                self.function.states[value] = Some(state);
            }
            results.push(value);
        }
        let (result, outputs) = results.split_at(operation.has_result().into());
        self.block().operations.push(Operation {
            alternatives: smallvec![form],
            result: result.first().copied(),
            outputs: outputs.into(),
            location: Default::default(),
            footprint: None,
        });
        results
    }

    pub fn value(&mut self, name: &str, operands: &[Operand]) -> Value {
        self.add(name, operands)[0]
    }

    pub fn constant(&mut self, it: i32) -> Value {
        self.value("const.1s32", &[number(it)])
    }

    /// Gives the last operation another form.
    pub fn or(&mut self, name: &str, operands: &[Operand]) {
        let form = self.form(name, operands);
        let operation = self.block().operations.last_mut().unwrap();
        operation.alternatives.push(form);
    }

    fn form(&self, name: &str, operands: &[Operand]) -> Alternative {
        let (name, data_type) = name.split_once('.').unwrap_or((name, "none"));
        Alternative {
            opcode: self.target.isa.opcode(name).unwrap(),
            data_type: data_type.parse::<DataType>().unwrap(),
            operands: operands.into(),
        }
    }

    /// Gives the block a parameter like each of the values.
    fn add_params(&mut self, like: &[Value]) -> Vec<Value> {
        for &value in like {
            let param = self.function.values.push(self.function.values[value]);
            self.function.states[param] = self.function.states[value];
            self.block().params.push(param);
        }
        self.block().params.clone()
    }

    /// Ends the block, and starts the one that it falls into. A branch is taken so often along `taken`.
    fn fall(&mut self, arguments: &[Value], taken: Option<(Edge, f64)>, frequency: f64) -> Block {
        let next = Some(Edge {
            to: self.function.blocks.next_key(),
            arguments: arguments.into(),
        });
        let (taken, times) = taken.unzip();
        self.block().exit = Exit::Local { taken, next };
        self.block().taken = times.unwrap_or(0.0);
        self.start_block(frequency)
    }

    /// Runs `body` so many times. It takes the carried values, and gives their next ones.
    pub fn repeat(
        &mut self,
        (trips, counter): (i32, Counter),
        carried: &[Value],
        body: impl FnOnce(&mut Self, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let (count, entries) = (self.constant(trips), self.block().frequency);
        if counter != Counter::Register {
            self.mark(count, "lc");
        }
        let initial = [carried, &[count]].concat();
        let to = self.fall(&initial, None, entries * f64::from(trips));
        let params = self.add_params(&initial);
        let next = body(self, &params[..carried.len()]);
        let count = Operand::Value(params[carried.len()]);
        let left = match counter {
            Counter::State | Counter::Printed => self.value("endloop", &[Operand::Target, count]),
            Counter::Register => {
                let left = self.value("iadd.1s32", &[count, number(-1)]);
                let tested = Operand::Value(left);
                self.add("brnz.1s32", &[tested, Operand::Target]);
                left
            }
        };
        let arguments = [&next[..], &[left]].concat();
        let back = (Edge { to, arguments }, entries * f64::from(trips - 1));
        self.fall(&[], Some(back), entries);
        if counter == Counter::Printed {
            self.add("printLn.1s32", &[Operand::Value(initial[carried.len()])]);
        }
        next
    }

    /// Runs `body` unless the flag is set, as `is_set` says. Returns the values that it may replace.
    pub fn unless(
        &mut self,
        (flag, is_set): (Value, bool),
        old: &[Value],
        body: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        self.add("brf", &[Operand::Target, Operand::Value(flag)]);
        let (head, frequency) = (
            self.function.blocks.last().unwrap().0,
            self.block().frequency,
        );
        let skips = if is_set { frequency } else { 0.0 };
        self.fall(&[], None, frequency - skips);
        let new = body(self);
        let (to, arguments) = (self.fall(&new, None, frequency), old.into());
        let head = &mut self.function.blocks[head];
        if let Exit::Local { taken, .. } = &mut head.exit {
            (*taken, head.taken) = (Some(Edge { to, arguments }), skips);
        }
        self.add_params(old)
    }

    /// Calls a function that does nothing but lose every register.
    pub fn call(&mut self) {
        let (resume, frequency) = (self.function.blocks.next_key(), self.block().frequency);
        let mut callee = Builder::new(self.target);
        callee.block().frequency = frequency;
        callee.jump(Exit::Return {
            to: Some((FunctionId::from_u32(0), resume)),
            pins: Vec::new(),
        });
        self.callees.push(callee.function);
        self.jump(Exit::Call {
            callee: Callee::Direct(FunctionId::from_u32(self.callees.len() as u32)),
            link: None,
            pins: Vec::new(),
            resume,
        });
        self.start_block(frequency);
    }

    fn jump(&mut self, exit: Exit) {
        self.add("jump", &[Operand::Target]);
        let block = self.block();
        (block.exit, block.taken) = (exit, block.frequency);
    }

    /// Makes some parameter as wide as its argument. Returns whether one was narrower.
    fn widen_a_param(&mut self) -> bool {
        let Function { blocks, values, .. } = &mut self.function;
        let edges = blocks.values().flat_map(|block| block.exit.edges());
        let mut pairs = edges.flat_map(|edge| blocks[edge.to].params.iter().zip(&edge.arguments));
        let narrow = pairs.find(|&(&param, &argument)| values[param] < values[argument]);
        narrow.is_some_and(|(&param, &argument)| {
            values[param] = values[argument];
            true
        })
    }

    pub fn finish(mut self) -> Program {
        while self.widen_a_param() {}
        if !self.callees.is_empty() {
            self.jump(Exit::End);
        }
        Program {
            functions: [self.function].into_iter().chain(self.callees).collect(),
            reserved: DATA,
            data: vec![(0, (0..DATA / 4).flat_map(u32::to_le_bytes).collect())],
            ..Program::default()
        }
    }
}
