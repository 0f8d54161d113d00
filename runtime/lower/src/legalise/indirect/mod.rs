//! Calls through pointers.
//!
//! A pointer is a small number, not an address of code. A call either compares it with each function
//! that it could mean, or looks it up in a table and branches to a register.

mod candidates;

use crate::branching::Branching;
use crate::call_tables::{CallTable, CallTables, table_footprint};
use bowyer_ir::layout::{Layout, function_address};
use bowyer_ir::writer::{Writer, block_like, number, split_after};
use bowyer_ir::{
    Access, Binary, Block, Edge, Function, FunctionId, Inlining, Inst, Location, Op, Operand,
    Program, Symbol, Terminator, Type,
};
use bowyer_machine::asm::FaultAddress;
use bowyer_machine::lir::TableId;
pub use candidates::find_live;
use candidates::{find_candidates, is_indirect, parameter_types};
use std::collections::{BTreeMap, BTreeSet};

/// A call with more candidates than this goes through a table or a shared dispatcher, so that code does
/// not grow with the product of calls and callees.
const MAX_INLINE_CALLEES: usize = 4;
/// Comparing with this many is as quick as a table.
const MAX_COMPARED_CALLEES: usize = 2;
/// The instructions of a callee that is sure to be inlined once its call is direct.
const SMALL_CALLEE: usize = 24;

/// The types of a call's operands, its pointer first, and those of its results.
type Signature = (Vec<Type>, Vec<Type>);

/// Replaces each call through a pointer by a switch among the functions that it could mean, unless a
/// table suits it better. Such a call stays as it is if there is no `layout` to put the table in.
///
/// If anything calls the entry point, the program starts in a new function instead, since the entry
/// point has a calling convention of its own.
///
/// Gives the tables, and the functions that are still called through pointers.
pub fn resolve_pointers(
    program: &mut Program,
    branching: &Branching,
    layout: Option<&mut Layout>,
) -> (CallTables, Vec<FunctionId>) {
    let (live, pointed_to) = find_live(program);
    let candidates = find_candidates(program, &live, &pointed_to);
    let calls_entry = |&id: &FunctionId| {
        let mut insts = program.functions[id].insts();
        insts.any(|inst| inst.callee() == Some(program.entry))
    };
    let entry_is_called = pointed_to.contains(&program.entry) || live.iter().any(calls_entry);
    let tabled = |it: &(&Vec<Type>, &Vec<FunctionId>)| suits_table(program, it.1, branching);
    let tabled: BTreeSet<_> = candidates.iter().filter(tabled).map(|it| it.0).collect();
    let mut resolver = Resolver {
        program,
        layout,
        dispatchers: BTreeMap::new(),
        table_ids: BTreeMap::new(),
        tables: CallTables::default(),
    };
    for id in live {
        // A copy, since a table needs the types of every function, this one included.
        if resolver.program.functions[id].insts().any(is_indirect) {
            let mut function = resolver.program.functions[id].clone();
            resolver.rewrite(id, &mut function, &candidates, &tabled);
            resolver.program.functions[id] = function;
        }
    }
    let tables = resolver.tables;
    if entry_is_called {
        let entry = &program.functions[program.entry];
        let callee = Some(address_of(program.entry));
        let start = forwarder("start", callee, &parameter_types(entry), &entry.results);
        program.entry = program.functions.push(start);
    }
    let pointed_to = tabled.iter().flat_map(|&given| &candidates[given]).copied();
    let called = pointed_to.chain(tables.callees()).collect();
    (tables, called)
}

fn suits_table(program: &Program, callees: &[FunctionId], branching: &Branching) -> bool {
    let is_small = |&id: &FunctionId| {
        let function = &program.functions[id];
        function.inlining != Inlining::Never && function.insts().count() <= SMALL_CALLEE
    };
    branching.lookup.is_some()
        && callees.len() > MAX_COMPARED_CALLEES
        && (callees.len() > MAX_INLINE_CALLEES || !callees.iter().all(is_small))
        && table_span(callees).1 <= branching.most_entries
}

/// The pointer that a table's first entry stands for, which is none of the callees', and how many
/// entries it has: a power of two. The callees are sorted.
fn table_span(callees: &[FunctionId]) -> (u32, u32) {
    let [first, last] = [callees[0], callees[callees.len() - 1]].map(function_address);
    let entries = |start: u32| ((last - start) / 4 + 1).next_power_of_two();
    // Starting from 0 spares a subtraction.
    let start = if entries(0) <= 64.max(entries(first - 4)) {
        0
    } else {
        first - 4
    };
    (start, entries(start))
}

struct Resolver<'a> {
    program: &'a mut Program,
    layout: Option<&'a mut Layout>,
    dispatchers: BTreeMap<Signature, FunctionId>,
    table_ids: BTreeMap<Signature, TableId>,
    tables: CallTables,
}

impl Resolver<'_> {
    fn rewrite(
        &mut self,
        id: FunctionId,
        function: &mut Function,
        candidates: &BTreeMap<Vec<Type>, Vec<FunctionId>>,
        tabled: &BTreeSet<&Vec<Type>>,
    ) {
        split_after(function, is_indirect);
        for block in std::mem::take(&mut function.layout) {
            function.layout.push(block);
            let Some(mut call) = function.blocks[block].insts.pop_if(|i| is_indirect(i)) else {
                continue;
            };
            let given: Vec<_> = call.args.iter().map(|&a| function.type_of(a)).collect();
            let results: Vec<_> = call.results.iter().map(|&r| function.values[r]).collect();
            let (types, callees) = candidates.get_key_value(&given[1..]).expect("it was found");
            if tabled.contains(types) {
                if let Some(table) = self.table((given, results), callees) {
                    let address =
                        look_up(function, block, &call, &self.tables.tables[table], callees);
                    self.tables
                        .lookups
                        .extend(address.as_value().map(|it| ((id, it), table)));
                    call.args[0] = address;
                }
            } else if callees.len() <= MAX_INLINE_CALLEES {
                dispatch(function, block, call, callees);
                continue;
            } else {
                let functions = &mut self.program.functions;
                let make = |(given, results): &Signature| {
                    functions.push(dispatcher(given, results, callees))
                };
                let dispatcher = self
                    .dispatchers
                    .entry((given, results))
                    .or_insert_with_key(make);
                call.args.insert(0, address_of(*dispatcher));
            }
            function.blocks[block].insts.push(call);
        }
        function.remove_unreachable_blocks();
    }

    /// A callee whose type is not the call's is entered through a function that makes a direct call,
    /// which fits the two together. The other entries name a function that faults.
    fn table(&mut self, signature: Signature, callees: &[FunctionId]) -> Option<TableId> {
        let (layout, functions) = (self.layout.as_mut()?, &mut self.program.functions);
        let make = |(given, results): &Signature| {
            let (params, (start, count)) = (&given[1..], table_span(callees));
            let mut stray = forwarder("call through a bad pointer", None, params, results);
            let entry = stray.entry();
            stray.blocks[entry].insts.clear();
            raise_bad_call(&mut stray, entry, Location::default());
            let mut table = CallTable {
                address: layout.allocate(4 * count, 4),
                entries: vec![functions.push(stray); count as usize],
                callees: Vec::new(),
            };
            table.callees.push(table.entries[0]);
            for &callee in callees {
                let own = &functions[callee];
                let entered = match parameter_types(own) == params && own.results == *results {
                    true => callee,
                    false => {
                        let name = format!("call of {}", own.name);
                        functions.push(forwarder(&name, Some(address_of(callee)), params, results))
                    }
                };
                table.entries[(function_address(callee) - start) as usize / 4] = entered;
                table.callees.push(entered);
            }
            self.tables.tables.push(table)
        };
        Some(*self.table_ids.entry(signature).or_insert_with_key(make))
    }
}

/// Loads the address of the code that a call's pointer means. A pointer that is outside the table, or
/// no multiple of 4, gets the first entry.
fn look_up(
    function: &mut Function,
    block: Block,
    call: &Inst,
    table: &CallTable,
    callees: &[FunctionId],
) -> Operand {
    let (start, count) = table_span(callees);
    let mut writer = Writer::appending(function, block);
    writer.location = call.location;
    let offset = writer.offset(call.args[0], (start as i32).wrapping_neg());
    let is_stray = writer.binary(Binary::And, offset, number(!(4 * (count - 1))));
    let offset = writer.compute(Op::Select, &[is_stray, Operand::ZERO, offset], Type::I32);
    let entry = [offset, number(table.address)];
    let address = writer.compute(Op::Load(Access::plain(4)), &entry, Type::I32);
    writer
        .insts
        .last_mut()
        .expect("it was just written")
        .footprint = Some(table_footprint());
    writer.finish(block);
    address
}

fn raise_bad_call(function: &mut Function, block: Block, location: Location) {
    let mut writer = Writer::appending(function, block);
    writer.location = location;
    writer.probe(number(FaultAddress::BadCall as u32));
    writer.finish(block);
    function.blocks[block].terminator = Terminator::Trap;
}

fn address_of(id: FunctionId) -> Operand {
    Operand::Address(Symbol::Function(id), 0)
}

/// Ends `block` with a switch on the call's pointer, whose cases are direct calls. The call was the
/// block's last instruction.
fn dispatch(function: &mut Function, block: Block, call: Inst, callees: &[FunctionId]) {
    let rest = function.blocks[block].terminator.successors().next();
    let rest = rest.expect("the block was split after its call");
    function.blocks[rest].params = call.results.to_vec();
    let mut cases = Vec::new();
    for &callee in callees {
        let mut direct = call.clone();
        direct.args[0] = address_of(callee);
        for result in &mut direct.results {
            *result = function.values.push(function.values[*result]);
        }
        let args = direct.results.iter().map(|&result| result.into()).collect();
        let site = block_like(function, block);
        function.blocks[site].insts.push(direct);
        function.blocks[site].terminator = Terminator::Jump(Edge::new(rest, args));
        function.layout.push(site);
        cases.push((function_address(callee).into(), Edge::to(site)));
    }
    let no_match = block_like(function, block);
    raise_bad_call(function, no_match, call.location);
    function.layout.push(no_match);
    function.blocks[block].terminator = Terminator::Switch {
        value: call.args[0],
        cases,
        default: Edge::to(no_match),
    };
}

/// A function that calls the one among `callees` that its first parameter points to.
fn dispatcher(params: &[Type], results: &[Type], callees: &[FunctionId]) -> Function {
    let mut function = forwarder("call through a pointer", None, params, results);
    split_after(&mut function, |_| true);
    let entry = function.entry();
    let call = function.blocks[entry].insts.remove(0);
    dispatch(&mut function, entry, call, callees);
    function
}

/// A function that only passes its parameters to `callee`, or to the first of them.
fn forwarder(name: &str, callee: Option<Operand>, params: &[Type], results: &[Type]) -> Function {
    let mut function = Function {
        name: format!("({name})"),
        results: results.to_vec(),
        ..Function::default()
    };
    let block = function.add_block();
    function.layout.push(block);
    let mut call = Inst::new(Op::Call, callee.as_slice(), None, Location::default());
    for &ty in params {
        call.args.push(function.add_param(block, ty).into());
    }
    call.results = results.iter().map(|&ty| function.values.push(ty)).collect();
    let results = call.results.iter().map(|&result| result.into()).collect();
    function.blocks[block].terminator = Terminator::Return(results);
    function.blocks[block].insts.push(call);
    function
}
