//! Keeps 64-bit values in one register where they are vectors, or go from one tile operation to another.
//!
//! Lowering splits an `I64` into two `I32`s, and joining those again takes several operations. But
//! clang passes each vector of 8 bytes as an `i64`, and C's type for a wide accumulator is
//! `long long`. So the `I64`s that copies, phis, calls and returns connect are gathered into webs. A
//! web becomes `i32x2` if that leaves fewer conversions at its ends, counting those in loops more.

use crate::writer::Writer;
use crate::{
    Block, Cfg, Dominators, Function, FunctionId, Inst, Lanes, Loops, Op, Operand, Program, Symbol,
    Terminator, Type, Value,
};
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};

const WHOLE: Type = Type::Vector(Lanes::HALVES);
/// How much more often a block is taken to run for each loop around it.
const LOOP_WEIGHT: f64 = 10.0;

/// An instruction, by its place in a block.
pub type Position = (FunctionId, Block, usize);

/// `is_aligned` tells the accesses to an `I64` whose addresses are multiples of 8, as a vector's
/// must be. Gives the functions that changed.
pub fn keep_whole(program: &mut Program, is_aligned: impl Fn(Position) -> bool) -> Vec<FunctionId> {
    let converts = |function: &Function| function.insts().any(|it| is_conversion(it, function));
    if !program.functions.values().any(converts) {
        return Vec::new();
    }
    let mut webs = Webs::new(program);
    for (id, function) in &program.functions {
        if !function.layout.is_empty() {
            webs.survey(id, function, program, &is_aligned);
        }
    }
    let has_free_signature = webs.has_free_signature.clone();
    let mut changed = Vec::new();
    for (id, function) in &mut program.functions {
        let mut whole = EntitySet::new();
        let values = function.values.keys();
        whole.extend(values.filter(|&value| webs.is_whole(webs.node(id, value))));
        let results = (0..function.results.len()).map(|k| webs.is_whole(webs.results[id] + k));
        let results: Vec<_> = results.collect();
        let calls = function.insts().filter_map(Inst::callee);
        let calls_any = calls.into_iter().any(|it| webs.takes_whole(it));
        if !whole.is_empty() || results.contains(&true) || calls_any {
            let rewriter = Rewriter {
                id,
                webs: &webs,
                has_free_signature: &has_free_signature,
            };
            rewriter.run(function, &whole, &results, &is_aligned);
            changed.push(id);
        }
    }
    changed
}

/// Whether the instruction turns an `I64` into a vector or a word, or the reverse.
fn is_conversion(inst: &Inst, function: &Function) -> bool {
    inst.op == Op::Bitcast && {
        let (from, to) = (
            function.type_of(inst.args[0]),
            function.values[inst.results[0]],
        );
        from == Type::I64 && !to.is_scalar() || to == Type::I64 && !from.is_scalar()
    }
}

/// Disjoint sets of nodes. Each function has a node for each value, and then one for each result.
struct Webs {
    values: SecondaryMap<FunctionId, usize>,
    results: SecondaryMap<FunctionId, usize>,
    params: SecondaryMap<FunctionId, Vec<usize>>,
    /// The functions that are only called directly, by calls with their own types.
    has_free_signature: EntitySet<FunctionId>,
    parents: Vec<usize>,
    /// At each root, the conversions that keeping the web whole saves, less those that it adds.
    gains: Vec<f64>,
}

impl Webs {
    fn new(program: &Program) -> Self {
        let mut webs = Webs {
            values: SecondaryMap::new(),
            results: SecondaryMap::new(),
            params: SecondaryMap::new(),
            has_free_signature: free_signatures(program),
            parents: Vec::new(),
            gains: Vec::new(),
        };
        let mut count = 0;
        for (id, function) in &program.functions {
            webs.values[id] = count;
            webs.results[id] = count + function.values.len();
            if !function.layout.is_empty() {
                webs.params[id] = function
                    .params()
                    .iter()
                    .map(|it| count + it.index())
                    .collect();
            }
            count = webs.results[id] + function.results.len();
        }
        (webs.parents, webs.gains) = ((0..count).collect(), vec![0.0; count]);
        webs
    }

    fn node(&self, id: FunctionId, value: Value) -> usize {
        self.values[id] + value.index()
    }

    fn root(&self, mut node: usize) -> usize {
        while self.parents[node] != node {
            node = self.parents[node];
        }
        node
    }

    fn is_whole(&self, node: usize) -> bool {
        self.gains[self.root(node)] > 0.0
    }

    fn takes_whole(&self, callee: FunctionId) -> bool {
        self.params[callee]
            .iter()
            .any(|&param| self.is_whole(param))
    }

    fn unite(&mut self, a: usize, b: usize) {
        let (first, second) = (self.root(a), self.root(b));
        let root = first.min(second);
        if first != second {
            self.gains[root] = self.gains[first] + self.gains[second];
        }
        for node in [a, b, first, second] {
            self.parents[node] = root;
        }
    }

    fn credit(&mut self, node: usize, gain: f64) {
        let root = self.root(node);
        self.gains[root] += gain;
    }

    fn survey(
        &mut self,
        id: FunctionId,
        function: &Function,
        program: &Program,
        is_aligned: &impl Fn(Position) -> bool,
    ) {
        let first = self.values[id];
        let node = |operand: Operand| {
            let value = operand
                .as_value()
                .filter(|&it| function.values[it] == Type::I64);
            value.map(|value| first + value.index())
        };
        if !self.has_free_signature.contains(id) {
            let results = self.results[id]..self.results[id] + function.results.len();
            for fixed in self.params[id].clone().into_iter().chain(results) {
                self.credit(fixed, f64::NEG_INFINITY);
            }
        }
        let cfg = Cfg::new(function);
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        for &block in &function.layout {
            let (data, weight) = (
                &function.blocks[block],
                LOOP_WEIGHT.powi(loops.depth(block) as i32),
            );
            let mut links = Vec::new();
            for (index, inst) in data.insts.iter().enumerate() {
                let results = inst.results.iter().map(|&result| result.into());
                let ends = inst
                    .args
                    .iter()
                    .copied()
                    .chain(results.clone())
                    .filter_map(node);
                match role(
                    inst,
                    function,
                    &self.has_free_signature,
                    is_aligned((id, block, index)),
                ) {
                    Role::Conversion => ends.for_each(|end| self.credit(end, weight)),
                    Role::Arithmetic => ends.for_each(|end| self.credit(end, -weight)),
                    Role::Access => {}
                    Role::Copy => {
                        links.extend(ends.map(|end| (Some(end), node(inst.results[0].into()))))
                    }
                    Role::Call(callee) => {
                        let own = inst.args[1..].iter().copied().chain(results).map(node);
                        let returned = (0..program.functions[callee].results.len())
                            .map(|k| self.results[callee] + k);
                        let other = self.params[callee].iter().copied().chain(returned);
                        links.extend(own.zip(other.map(Some)));
                    }
                }
            }
            for edge in data.terminator.edges() {
                let params = function.blocks[edge.to]
                    .params
                    .iter()
                    .map(|&it| node(it.into()));
                links.extend(edge.args.iter().map(|&arg| node(arg)).zip(params));
            }
            let operands = data.terminator.operands().iter().map(|&it| node(it));
            match data.terminator {
                Terminator::Return(_) => links.extend(operands.zip((self.results[id]..).map(Some))),
                _ => operands.flatten().for_each(|end| self.credit(end, -weight)),
            }
            for (a, b) in links.into_iter().filter_map(|(a, b)| a.zip(b)) {
                self.unite(a, b);
            }
        }
    }
}

fn free_signatures(program: &Program) -> EntitySet<FunctionId> {
    let mut mentions = SecondaryMap::<FunctionId, i64>::new();
    mentions[program.entry] = 1;
    for relocation in program.globals.values().flat_map(|it| &it.relocations) {
        if let Symbol::Function(id) = relocation.symbol {
            mentions[id] += 1;
        }
    }
    for function in program.functions.values() {
        function.for_each_operand(|operand| {
            if let Operand::Address(Symbol::Function(id), _) = operand {
                mentions[id] += 1;
            }
        });
        let calls = function
            .insts()
            .filter(|it| !program.is_mismatched_call(function, it));
        calls
            .filter_map(Inst::callee)
            .for_each(|id| mentions[id] -= 1);
    }
    let functions = program.functions.iter();
    let free = functions.filter(|(id, function)| mentions[*id] == 0 && !function.is_routine());
    let mut set = EntitySet::new();
    set.extend(free.map(|(id, _)| id));
    set
}

/// What an instruction does with the `I64`s that it takes or gives.
#[derive(Clone, Copy)]
enum Role {
    /// Needs them whole.
    Conversion,
    /// Needs them in halves.
    Arithmetic,
    Access,
    Copy,
    Call(FunctionId),
}

fn role(inst: &Inst, function: &Function, free: &EntitySet<FunctionId>, is_aligned: bool) -> Role {
    match (&inst.op, inst.callee()) {
        _ if is_conversion(inst, function) => Role::Conversion,
        (Op::Load(_) | Op::Store(_), _) if is_aligned => Role::Access,
        (Op::Copy | Op::Select, _) => Role::Copy,
        (_, Some(callee)) if free.contains(callee) => Role::Call(callee),
        _ => Role::Arithmetic,
    }
}

struct Rewriter<'a> {
    id: FunctionId,
    webs: &'a Webs,
    has_free_signature: &'a EntitySet<FunctionId>,
}

impl Rewriter<'_> {
    fn run(
        &self,
        function: &mut Function,
        whole: &EntitySet<Value>,
        whole_results: &[bool],
        is_aligned: &impl Fn(Position) -> bool,
    ) {
        for block in function.layout.clone() {
            let (mut writer, insts) = Writer::replacing(function, block);
            let halve = |writer: &mut Writer, operand: Operand| match operand {
                Operand::Value(value) if whole.contains(value) => {
                    writer.compute(Op::Bitcast, &[operand], Type::I64)
                }
                _ => operand,
            };
            for (index, mut inst) in insts.into_iter().enumerate() {
                writer.location = inst.location;
                let is_aligned = is_aligned((self.id, block, index));
                let mut joined = Vec::new();
                match role(&inst, writer.function, self.has_free_signature, is_aligned) {
                    Role::Arithmetic => {
                        for arg in &mut inst.args {
                            *arg = halve(&mut writer, *arg);
                        }
                        for result in inst.results.iter_mut().filter(|it| whole.contains(**it)) {
                            let halves = writer.function.values.push(Type::I64);
                            joined.push((halves, std::mem::replace(result, halves)));
                        }
                    }
                    Role::Copy if whole.contains(inst.results[0]) => {
                        inst.args.iter_mut().for_each(retype_constant);
                    }
                    Role::Call(callee) => {
                        let args = inst.args[1..].iter_mut().zip(&self.webs.params[callee]);
                        let args = args.filter(|(_, param)| self.webs.is_whole(**param));
                        args.for_each(|(arg, _)| retype_constant(arg));
                    }
                    _ => {}
                }
                writer.insts.push(inst);
                for (halves, value) in joined {
                    writer.push(Op::Bitcast, &[halves.into()], Some(value));
                }
            }
            let mut terminator = std::mem::take(&mut writer.function.blocks[block].terminator);
            for edge in terminator.edges_mut() {
                let args = edge
                    .args
                    .iter_mut()
                    .zip(&writer.function.blocks[edge.to].params);
                let args = args.filter(|(_, param)| whole.contains(**param));
                args.for_each(|(arg, _)| retype_constant(arg));
            }
            match &mut terminator {
                Terminator::Return(results) => {
                    let results = results.iter_mut().zip(whole_results).filter(|it| *it.1);
                    results.for_each(|(result, _)| retype_constant(result));
                }
                Terminator::Switch { value, .. } => *value = halve(&mut writer, *value),
                _ => {}
            }
            writer.finish(block);
            function.blocks[block].terminator = terminator;
        }
        whole
            .iter()
            .for_each(|value| function.values[value] = WHOLE);
        let results = function.results.iter_mut().zip(whole_results);
        results.filter(|it| *it.1).for_each(|(ty, _)| *ty = WHOLE);
    }
}

fn retype_constant(operand: &mut Operand) {
    if let Operand::Const(ty @ Type::I64, _) = operand {
        *ty = WHOLE;
    }
}
