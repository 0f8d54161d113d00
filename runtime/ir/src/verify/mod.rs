//! Checks what the passes and lowering rely on: the shape of the control-flow graph, that each
//! value has one definition which dominates its uses, and the types of all operands.

mod types;

use crate::{
    Block, Cfg, Dominators, Function, FunctionId, Location, Operand, Program, Symbol, Type, Value,
};
use bowyer_model::Isa;
use cranelift_entity::SecondaryMap;

/// The largest frame, in bytes, so that no sum of a few frames overflows.
const LARGEST_FRAME: u64 = 1 << 30;

/// A broken rule, and where it is broken.
#[derive(Debug)]
pub struct Violation {
    /// The block's position in the layout, which is its number in the text form.
    pub block: usize,
    pub location: Location,
    pub cause: String,
}

/// Finds the first violation. Given an instruction set, it checks the tile operations too.
pub fn check(program: &Program, isa: Option<&Isa>) -> Result<(), Violation> {
    (program.functions.keys()).try_for_each(|id| check_function(program, id, isa))
}

/// Checks one function, as [`check`] does all of them.
pub fn check_function(
    program: &Program,
    id: FunctionId,
    isa: Option<&Isa>,
) -> Result<(), Violation> {
    let function = &program.functions[id];
    let mut checker = Checker {
        program,
        function,
        isa,
        defining_block: SecondaryMap::new(),
        block: function.entry(),
        location: function.location,
    };
    checker.function(id).map_err(|cause| Violation {
        block: (function.layout.iter().position(|&it| it == checker.block)).unwrap_or(0),
        location: checker.location,
        cause,
    })
}

struct Checker<'a> {
    program: &'a Program,
    function: &'a Function,
    isa: Option<&'a Isa>,
    /// For the values whose definitions have been passed.
    defining_block: SecondaryMap<Value, Option<Block>>,
    block: Block,
    location: Location,
}

impl Checker<'_> {
    fn function(&mut self, id: FunctionId) -> Result<(), String> {
        let function = self.function;
        if id == self.program.entry {
            self.entry_point()?;
        }
        let frame = function.frame.values();
        if frame
            .map(|it| u64::from(it.size) + u64::from(it.align))
            .sum::<u64>()
            > LARGEST_FRAME
        {
            return Err(format!("the frame exceeds {} MiB", LARGEST_FRAME >> 20));
        }
        let cfg = Cfg::new(function);
        let (mut laid_out, mut reachable) = (function.layout.clone(), cfg.order.clone());
        laid_out.sort();
        reachable.sort();
        if laid_out != reachable {
            return Err("the layout does not list exactly the reachable blocks".into());
        }
        if let Some(&from) = cfg.predecessors[function.entry()].first() {
            (self.block, self.location) = (from, function.blocks[from].location);
            return Err("no edge may lead to a function's first block".into());
        }
        let dominators = Dominators::new(&cfg);
        (dominators.preorder.iter()).try_for_each(|&block| self.block(block, &dominators))
    }

    fn entry_point(&self) -> Result<(), String> {
        let function = self.function;
        let (declared, count) = (self.program.parameters.len(), function.params().len());
        if declared != count {
            return Err(format!(
                "the entry point has {count} parameters, but {declared} are declared"
            ));
        }
        let params = function.params().iter().map(|&it| function.values[it]);
        let mut types = params.chain(function.results.iter().copied());
        if !types.all(|ty| matches!(ty, Type::I32 | Type::F32)) {
            return Err("an entry point takes and returns only i32 and f32".into());
        }
        let result = &self.program.result;
        // A program that was read from a listing returns the flag of `exit` too.
        let (address, ty) = (0, result.clone());
        if 4 * function.results.len() as u32 > (crate::ResultArea { address, ty }).bytes() {
            return Err(format!(
                "the entry point returns more than its result, of type {result}"
            ));
        }
        Ok(())
    }

    fn block(&mut self, block: Block, dominators: &Dominators) -> Result<(), String> {
        let data = &self.function.blocks[block];
        self.block = block;
        self.define(&data.params)?;
        for inst in &data.insts {
            self.location = inst.location;
            self.read(&inst.args, dominators)?;
            self.define(&inst.results)?;
            types::check_inst(self.function, inst, self.isa)?;
        }
        self.location = data.location;
        self.read(data.terminator.operands(), dominators)?;
        for edge in data.terminator.edges() {
            self.read(&edge.args, dominators)?;
        }
        types::check_terminator(self.function, &data.terminator, self.isa)
    }

    fn define(&mut self, values: &[Value]) -> Result<(), String> {
        for &value in values {
            if self.defining_block[value].replace(self.block).is_some() {
                return Err(format!("{} is defined twice", self.describe(value)));
            }
        }
        Ok(())
    }

    fn read(&self, operands: &[Operand], dominators: &Dominators) -> Result<(), String> {
        let is_valid = |operand: Operand| match operand {
            Operand::Value(value) => (self.defining_block[value])
                .is_some_and(|defining| dominators.dominates(defining, self.block)),
            Operand::Const(ty, bits) => Operand::constant(ty, bits) == operand,
            Operand::Address(Symbol::Global(id), _) => self.program.globals.is_valid(id),
            Operand::Address(Symbol::Function(id), _) => self.program.functions.is_valid(id),
            Operand::Address(Symbol::Frame(id), _) => self.function.frame.is_valid(id),
        };
        match operands.iter().find(|&&operand| !is_valid(operand)) {
            Some(&Operand::Value(value)) => Err(format!(
                "{} is not defined on every path to this use",
                self.describe(value)
            )),
            Some(operand) => Err(format!("the operand {operand:?} is malformed")),
            None => Ok(()),
        }
    }

    fn describe(&self, value: Value) -> String {
        let name = self.function.names[value].as_ref();
        name.map_or("a value".into(), |name| format!("the value `{name}`"))
    }
}
