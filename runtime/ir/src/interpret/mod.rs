//! Runs the IR directly: the oracle for the passes, lowering, the schedulers and the simulator.
//!
//! Globals and array arguments lie where they do in the compiled program. Frames lie in a region of
//! their own, and every one starts as zeros.

mod bounds;
mod copies;
mod memory;
mod tile;
mod tracking;

pub use memory::STACK_START;

use crate::channel::Channel;
use crate::input::{Input, Outputs, place_inputs};
use crate::layout::Layout;
use crate::*;
use bounds::{Bounds, Provenance, Reach};
use bowyer_model::{AddressRange, Fault, Isa, Operation, Target};
use cranelift_entity::{EntityRef, SecondaryMap};
use memory::{Memory, Step};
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
    /// The access at `location` is outside its object, which is no fault on the tile.
    pub is_out_of_bounds: bool,
}

/// Gives the first word of the result. There is an input for each of its parameters.
pub fn interpret(
    program: &Program,
    target: &Target,
    inputs: &[Input],
    limits: Limits,
    output: &mut dyn Channel,
) -> Result<Option<i32>, Stop> {
    Interpreter::new(program, target, output).finish(inputs, limits)
}

/// Gives all that the program leaves in memory. If it `checks_bounds`, an access outside its object
/// stops the run.
pub fn observe(
    program: &Program,
    target: &Target,
    inputs: &[Input],
    limits: Limits,
    checks_bounds: bool,
    output: &mut dyn Channel,
) -> Result<Outputs, Stop> {
    let mut interpreter = Interpreter::new(program, target, output);
    interpreter.bounds = checks_bounds.then(Bounds::default);
    interpreter.finish(inputs, limits)?;
    let Interpreter {
        layout,
        memory,
        arguments,
        ..
    } = interpreter;
    Ok(Outputs::collect(
        layout.result.as_ref(),
        inputs,
        &arguments,
        &memory.local,
    ))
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
    /// The addresses that the tile's file keeps the compiler out of.
    tile_reserved: AddressRange,
    memory: Memory,
    copies: copies::Copies,
    tickets: u32,
    /// By the address of the name, which is quicker to look up than its text.
    operations: FxHashMap<*const u8, &'a Operation>,
    /// For each unfinished call, its values and then the addresses of its frame objects.
    registers: Vec<u128>,
    /// The provenance of each register's value. It is kept only while `bounds` are checked.
    provenance: Vec<Provenance>,
    bounds: Option<Bounds>,
    is_out_of_bounds: bool,
    /// The entry point's.
    arguments: Vec<u32>,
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
            tile_reserved: target.datapath.reserved,
            layout: Layout::new(program, target),
            copies: Default::default(),
            tickets: 0,
            operations: FxHashMap::default(),
            registers: Vec::new(),
            provenance: Vec::new(),
            bounds: None,
            is_out_of_bounds: false,
            arguments: Vec::new(),
            call: Call::new(program, program.entry, 0, 0),
            callers: Vec::new(),
            location: Location::default(),
            counts: BlockCounts::new(),
            output,
        }
    }

    fn finish(&mut self, inputs: &[Input], limits: Limits) -> Result<Option<i32>, Stop> {
        let returned = self.run(inputs, limits);
        let returned =
            returned.and_then(|it| self.copies.complete(0, &mut self.memory).map(|()| it));
        returned.map_err(|cause| Stop {
            cause,
            location: self.location,
            is_out_of_bounds: self.is_out_of_bounds,
        })
    }

    fn run(&mut self, inputs: &[Input], limits: Limits) -> Step<Option<i32>> {
        self.memory.common.clone_from(&self.program.common);
        let reserved = self.layout.size()?.max(limits.reserved);
        self.arguments = place_inputs(
            inputs,
            reserved,
            self.tile_reserved,
            &mut self.memory.local,
            &mut self.memory.common,
        )?;
        for (address, bytes) in &self.layout.data {
            self.memory
                .bytes(*address, bytes.len() as u32)?
                .copy_from_slice(bytes);
        }
        let arguments: Vec<_> = self.arguments.iter().map(|&word| word.into()).collect();
        self.enter(self.call.id, &arguments)?;
        self.declare_objects(inputs, reserved);
        let mut steps = 0;
        loop {
            while let Some(inst) = self.call.block.insts.get(self.call.next) {
                self.call.next += 1;
                self.location = inst.location;
                if self.bounds.is_some() {
                    self.track(inst)?;
                }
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
                let address = self.address(args, *access, function.values[inst.results[0]]);
                let bits = match address.and_then(|it| self.memory.load(it, access.bytes.into())) {
                    Err(_) if access.speculation.is_some() => 0x5a,
                    loaded => loaded?,
                };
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
            Op::Alloca => {
                let address = self.allocate(self.read(args[0]) as u32, 16)?;
                self.set_provenance(&inst.results, &[Provenance::object(address)]);
                address.into()
            }
            Op::StackSave => self.memory.mark().into(),
            Op::StackRestore => {
                self.memory.release(self.read(args[0]) as u32);
                return Ok(());
            }
            Op::Call => return self.call(args),
            Op::Fence => return Ok(()),
            Op::Tile(op) => return self.tile(op, args, &inst.results).map(drop),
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
        let most = if ty.is_wide_scalar() { 4 } else { u32::MAX };
        let bytes = access.alignment().min(most);
        if address & (bytes - 1) != 0 {
            return Err(Fault::Misaligned { address, bytes }.to_string());
        }
        Ok(address)
    }

    fn call(&mut self, args: &[Operand]) -> Step<()> {
        let callee = match args[0] {
            Operand::Address(Symbol::Function(id), 0) => Some(id),
            pointer => self.program.functions.keys().find(|&id| {
                self.read(Operand::Address(Symbol::Function(id), 0)) == self.read(pointer)
            }),
        };
        let callee = callee.ok_or("call through a pointer to no function")?;
        let provenance = self.provenance_of_all(&args[1..]);
        self.enter(callee, &self.read_all(&args[1..]))?;
        self.set_provenance(self.call.function.params(), &provenance);
        self.track_call();
        Ok(())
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
            let address = self.allocate(object.size, object.align)?;
            self.registers.push(address.into());
        }
        if self.bounds.is_some() {
            self.provenance.truncate(first_register);
            self.provenance
                .resize(self.registers.len(), Provenance::NUMBER);
        }
        self.write(function.params(), arguments);
        Ok(())
    }

    fn allocate(&mut self, size: u32, align: u32) -> Step<u32> {
        let address = self.memory.allocate(size, align)?;
        self.resize_block(address, size);
        Ok(address)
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
                Some(next) if !self.tile(op, args, &[])? => next,
                _ => taken,
            },
            Terminator::Return(values) => return self.return_values(values),
            Terminator::Exit(status) => return self.end(&[self.read(*status)], true).map(Some),
            Terminator::Trap => return Err("failed assertion, abort or trap".into()),
            Terminator::Unreachable => return Err("code marked unreachable was reached".into()),
        };
        let block = &self.call.function.blocks[edge.to];
        self.write(&block.params, &self.read_all(&edge.args));
        self.set_provenance(&block.params, &self.provenance_of_all(&edge.args));
        self.counts[self.call.id][edge.to] += 1;
        (self.call.block, self.call.next) = (block, 0);
        Ok(None)
    }

    fn return_values(&mut self, operands: &[Operand]) -> Step<Option<Option<i32>>> {
        let (values, provenance) = (self.read_all(operands), self.track_return(operands));
        self.registers.truncate(self.call.first_register);
        let frame = Reach {
            kind: "return",
            address: STACK_START + self.call.stack_mark,
            bytes: self.memory.mark() - self.call.stack_mark,
        };
        (self.copies.check(frame, true)).inspect_err(|_| self.is_out_of_bounds = true)?;
        self.memory.release(self.call.stack_mark);
        self.call = self.callers.pop().expect("every call has a caller");
        if self.callers.is_empty() {
            return self.end(&values, false).map(Some);
        }
        let results = &self.call.block.insts[self.call.next - 1].results;
        self.write(results, &values);
        self.set_provenance(results, &provenance);
        Ok(None)
    }

    /// Fills the result area as compiled code does, and gives the first word.
    fn end(&mut self, words: &[u128], is_exit: bool) -> Step<Option<i32>> {
        if let Some(area) = &self.layout.result {
            let flag = area
                .exit_flag()
                .filter(|_| is_exit)
                .map(|offset| (offset, &1));
            for (offset, &word) in (0..area.bytes()).step_by(4).zip(words).chain(flag) {
                self.memory.store(area.address + offset, 4, word)?;
            }
        }
        Ok(words.first().map(|&bits| bits as i32))
    }
}

fn division_by_zero() -> String {
    Fault::DivisionByZero.to_string()
}
