//! Runs the IR directly: the oracle for the passes, lowering, the schedulers and the simulator.
//!
//! Globals and array arguments lie where they do in the compiled program. Frames lie in a region of
//! their own, and every one starts as zeros.

mod memory;

use crate::channel::Channel;
use crate::input::{Input, place_inputs};
use crate::layout::Layout;
use crate::*;
use bowyer_model::{Environment, Fault, Isa, Operation, Outcome, Target};
use cranelift_entity::{EntityRef, SecondaryMap};
use memory::Memory;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::atomic::{AtomicBool, Ordering};

/// How many values all unfinished calls together may hold.
const REGISTER_LIMIT: usize = 1 << 25;

#[derive(Clone, Copy)]
pub struct Limits<'a> {
    /// How many instructions and terminators may run.
    pub steps: u64,
    /// Array arguments go above this address: the listing's `.reserve`, if there is a listing.
    pub reserved: u32,
    pub interrupt: Option<&'a AtomicBool>,
}

/// Why a run did not finish, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stop {
    pub cause: String,
    pub location: Location,
}

type Step<T> = Result<T, String>;

/// Returns what the entry point returns. There is an input for each of its parameters.
pub fn interpret(
    program: &Program,
    target: &Target,
    inputs: &[Input],
    limits: Limits,
    output: &mut dyn Channel,
) -> Result<Option<i32>, Stop> {
    Interpreter::new(program, target, output).finish(inputs, limits)
}

/// How often each block has been entered.
pub type BlockCounts = SecondaryMap<FunctionId, SecondaryMap<Block, u64>>;

/// Runs the program for its counts alone.
pub fn count_blocks(
    program: &Program,
    target: &Target,
    inputs: &[Input],
    limits: Limits,
    output: &mut dyn Channel,
) -> Result<BlockCounts, Stop> {
    let mut interpreter = Interpreter::new(program, target, output);
    interpreter.finish(inputs, limits)?;
    Ok(interpreter.counts)
}

struct Interpreter<'a> {
    program: &'a Program,
    isa: &'a Isa,
    layout: Layout,
    memory: Memory,
    /// By the address of the name, which is quicker to look up than its text.
    operations: FxHashMap<*const u8, &'a Operation>,
    /// For each unfinished call, its values and then the addresses of its frame objects.
    registers: Vec<u128>,
    call: Call<'a>,
    callers: Vec<Call<'a>>,
    location: Location,
    counts: BlockCounts,
    output: &'a mut dyn Channel,
}

struct Call<'a> {
    id: FunctionId,
    function: &'a Function,
    block: &'a BlockData,
    /// The index of the next instruction.
    next: usize,
    first_register: usize,
    stack_mark: u32,
}

impl<'a> Call<'a> {
    fn new(program: &'a Program, id: FunctionId, first_register: usize, stack_mark: u32) -> Self {
        let function = &program.functions[id];
        Self {
            id,
            function,
            block: &function.blocks[function.entry()],
            next: 0,
            first_register,
            stack_mark,
        }
    }
}

impl<'a> Interpreter<'a> {
    fn new(program: &'a Program, target: &'a Target, output: &'a mut dyn Channel) -> Self {
        Interpreter {
            program,
            isa: &target.isa,
            memory: Memory::new(target.datapath.memory),
            layout: Layout::new(program, target),
            operations: FxHashMap::default(),
            registers: Vec::new(),
            call: Call::new(program, program.entry, 0, 0),
            callers: Vec::new(),
            location: Location::default(),
            counts: BlockCounts::new(),
            output,
        }
    }

    fn finish(&mut self, inputs: &[Input], limits: Limits) -> Result<Option<i32>, Stop> {
        self.run(inputs, limits).map_err(|cause| Stop {
            cause,
            location: self.location,
        })
    }

    fn run(&mut self, inputs: &[Input], limits: Limits) -> Step<Option<i32>> {
        self.memory.common.clone_from(&self.program.common);
        let reserved = self.layout.size()?.max(limits.reserved);
        let arguments = place_inputs(
            inputs,
            reserved,
            &mut self.memory.local,
            &mut self.memory.common,
        )?;
        for (address, bytes) in &self.layout.data {
            self.memory
                .bytes(*address, bytes.len() as u32)?
                .copy_from_slice(bytes);
        }
        self.enter(
            self.call.id,
            &arguments.into_iter().map(u128::from).collect::<Vec<_>>(),
        )?;
        let mut steps = 0;
        loop {
            while let Some(inst) = self.call.block.insts.get(self.call.next) {
                self.call.next += 1;
                self.location = inst.location;
                self.execute(inst)?;
                steps += 1;
            }
            self.location = self.call.block.location;
            if let Some(returned) = self.leave_block()? {
                return Ok(returned);
            }
            steps += 1;
            if steps > limits.steps {
                return Err(format!(
                    "the program is still running after {} steps",
                    limits.steps
                ));
            } else if limits
                .interrupt
                .is_some_and(|flag| flag.load(Ordering::Relaxed))
            {
                return Err("the run was interrupted".into());
            }
        }
    }

    #[inline]
    fn read(&self, operand: Operand) -> u128 {
        let registers = &self.registers[self.call.first_register..];
        let (address, offset) = match operand {
            Operand::Value(value) => return registers[value.index()],
            Operand::Const(_, bits) => return bits.into(),
            Operand::Address(Symbol::Frame(id), offset) => (
                registers[self.call.function.values.len() + id.index()] as u32,
                offset,
            ),
            Operand::Address(symbol, offset) => (self.layout.address(symbol), offset),
        };
        address.wrapping_add_signed(offset).into()
    }

    fn read_all(&self, operands: &[Operand]) -> SmallVec<[u128; 4]> {
        operands.iter().map(|&operand| self.read(operand)).collect()
    }

    #[inline]
    fn write(&mut self, values: &[Value], contents: &[u128]) {
        for (value, &bits) in values.iter().zip(contents) {
            self.registers[self.call.first_register + value.index()] = bits;
        }
    }

    fn execute(&mut self, inst: &'a Inst) -> Step<()> {
        let (function, args) = (self.call.function, &inst.args[..]);
        let result = match &inst.op {
            Op::Binary(op) => {
                let (a, b) = (self.read(args[0]) as u64, self.read(args[1]) as u64);
                op.apply(function.type_of(args[0]).bits(), a, b)
                    .ok_or_else(division_by_zero)?
                    .into()
            }
            Op::GuardedLoad(_) | Op::GuardedStore(_) if self.read(args[0]) as u32 == 0 => {
                // Any value will do, and one that is not 0 shows up a pass that relies on it.
                0x5a
            }
            Op::Load(access) | Op::GuardedLoad(access) => {
                let args = &args[args.len() - 2..];
                let address = self.address(args, *access, function.values[inst.results[0]])?;
                let bits = self.memory.load(address, access.bytes.into())?;
                if access.signed {
                    (sign_extend(bits as u64, u32::from(access.bytes) * 8) as u32).into()
                } else {
                    bits
                }
            }
            Op::Store(access) | Op::GuardedStore(access) => {
                let args = &args[args.len() - 3..];
                let address = self.address(&args[1..], *access, function.type_of(args[0]))?;
                return self
                    .memory
                    .store(address, access.bytes.into(), self.read(args[0]));
            }
            Op::Alloca => self.memory.allocate(self.read(args[0]) as u32, 16)?.into(),
            Op::StackSave => self.memory.mark().into(),
            Op::StackRestore => {
                self.memory.release(self.read(args[0]) as u32);
                return Ok(());
            }
            Op::Call => return self.call(args),
            Op::Fence => return Ok(()),
            Op::Tile(op) => self.tile(op, args)?,
            op => {
                let (from, to) = (function.type_of(args[0]), function.values[inst.results[0]]);
                op.compute(from, to, &self.read_all(args))
                    .ok_or_else(division_by_zero)?
            }
        };
        self.write(&inst.results, &[result]);
        Ok(())
    }

    fn address(&self, parts: &[Operand], access: Access, ty: Type) -> Step<u32> {
        let address = (self.read(parts[0]) as u32).wrapping_add(self.read(parts[1]) as u32);
        let bytes = if ty.bits() == 64 {
            4
        } else {
            access.bytes.into()
        };
        if address & (bytes - 1) != 0 {
            return Err(Fault::Misaligned { address, bytes }.to_string());
        }
        Ok(address)
    }

    /// Gives the result, or 1 for a branch that is taken.
    fn tile(&mut self, op: &TileOp, args: &[Operand]) -> Step<u128> {
        let operation = match self.operations.get(&op.name.as_ptr()) {
            Some(&operation) => operation,
            None => {
                let found = op
                    .find(self.isa)
                    .ok_or_else(|| format!("{} has no operation `{}`", self.isa.name, op.name))?;
                self.operations.entry(op.name.as_ptr()).or_insert(found)
            }
        };
        let contents = op.contents(operation, args, |arg| Some(self.read(arg)));
        let outcome = operation.evaluate(op.data_type, &contents, Environment::default());
        match outcome.map_err(|fault| fault.to_string())? {
            Outcome::Value(contents) => return Ok(contents.unwrap_or(0)),
            Outcome::Branch(taken) => return Ok(taken.into()),
            Outcome::Load { address, bytes } => {
                return Ok(op.data_type.to_register(self.memory.load(address, bytes)?));
            }
            Outcome::Store {
                address,
                bytes,
                value,
            } => self.memory.store(address, bytes, value.unwrap_or(0))?,
            Outcome::Fetch {
                local,
                common,
                bytes,
            } => self.memory.fetch(local, common, bytes)?,
            Outcome::Host { request, argument } => {
                return self.output.request(request, argument).map(u128::from);
            }
            Outcome::Print(text) => self
                .output
                .write_all(&text)
                .map_err(|cause| format!("cannot write the program's output: {cause}"))?,
        }
        Ok(0)
    }

    fn call(&mut self, args: &[Operand]) -> Step<()> {
        let callee = match args[0] {
            Operand::Address(Symbol::Function(id), 0) => Some(id),
            pointer => self.program.functions.keys().find(|&id| {
                self.read(Operand::Address(Symbol::Function(id), 0)) == self.read(pointer)
            }),
        };
        let callee = callee.ok_or("call through a pointer to no function")?;
        self.enter(callee, &self.read_all(&args[1..]))
    }

    fn enter(&mut self, id: FunctionId, arguments: &[u128]) -> Step<()> {
        let function = &self.program.functions[id];
        self.counts[id][function.entry()] += 1;
        let first_register = self.registers.len();
        if first_register + 4 * self.callers.len() > REGISTER_LIMIT {
            return Err(memory::OVERFLOW.into());
        }
        let caller = std::mem::replace(
            &mut self.call,
            Call::new(self.program, id, first_register, self.memory.mark()),
        );
        self.callers.push(caller);
        self.registers
            .resize(first_register + function.values.len(), 0);
        for object in function.frame.values() {
            self.registers
                .push(self.memory.allocate(object.size, object.align)?.into());
        }
        self.write(function.params(), arguments);
        Ok(())
    }

    /// Gives the program's result if it has ended.
    fn leave_block(&mut self) -> Step<Option<Option<i32>>> {
        let edge = match &self.call.block.terminator {
            Terminator::Jump(edge) => edge,
            choice @ (Terminator::Branch {
                condition: value, ..
            }
            | Terminator::Switch { value, .. }) => choice
                .edge_for(self.read(*value) as u64)
                .expect("it chooses by a value"),
            Terminator::TileBranch {
                op,
                args,
                taken,
                next,
            } => match next {
                Some(next) if self.tile(op, args)? == 0 => next,
                _ => taken,
            },
            Terminator::Return(values) => return Ok(self.return_values(&self.read_all(values))),
            Terminator::Exit(status) => return Ok(Some(Some(self.read(*status) as i32))),
            Terminator::Trap => return Err("failed assertion, abort or trap".into()),
            Terminator::Unreachable => return Err("code marked unreachable was reached".into()),
        };
        let block = &self.call.function.blocks[edge.to];
        self.write(&block.params, &self.read_all(&edge.args));
        self.counts[self.call.id][edge.to] += 1;
        (self.call.block, self.call.next) = (block, 0);
        Ok(None)
    }

    fn return_values(&mut self, values: &[u128]) -> Option<Option<i32>> {
        self.registers.truncate(self.call.first_register);
        self.memory.release(self.call.stack_mark);
        self.call = self.callers.pop()?;
        if self.callers.is_empty() {
            return Some(values.first().map(|&bits| bits as i32));
        }
        self.write(&self.call.block.insts[self.call.next - 1].results, values);
        None
    }
}

fn division_by_zero() -> String {
    Fault::DivisionByZero.to_string()
}
