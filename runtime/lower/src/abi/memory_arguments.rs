//! The parameters and results that find no register, and pass through memory. One area serves all
//! calls, since the other side reads them before it does anything else.

use super::call_graph::CallGraph;
use super::call_sites::final_call;
use super::linkage::Linkage;
use bowyer_ir::layout::Layout;
use bowyer_ir::writer::{Writer, number, size_of};
use bowyer_ir::{Block, Function, FunctionId, Op, Operand, Program, Terminator, Type, Value};
use bowyer_model::Target;
use cranelift_entity::SecondaryMap;

pub struct MemoryArguments {
    passing: SecondaryMap<FunctionId, Passing>,
}

#[derive(Clone, Default)]
struct Passing {
    in_registers: usize,
    /// The address of each parameter beyond those, with its type.
    params: Vec<(u32, Type)>,
    results: Vec<(u32, Type)>,
}

impl MemoryArguments {
    pub fn new(
        program: &Program,
        calls: &CallGraph,
        linkage: &SecondaryMap<FunctionId, Linkage>,
        target: &Target,
        layout: &mut Layout,
    ) -> Self {
        let mut passing = SecondaryMap::<FunctionId, Passing>::new();
        let mut size = 0;
        for &id in &calls.order {
            let function = &program.functions[id];
            let in_registers = linkage[id].registers.len();
            let params = function.params().iter().map(|&p| function.values[p]);
            let (params, params_end) = assign_slots(params.skip(in_registers));
            let (results, results_end) =
                assign_slots(function.results.iter().copied().skip(in_registers));
            if id != program.entry {
                size = size.max(params_end).max(results_end);
            }
            passing[id] = Passing {
                in_registers,
                params,
                results,
            };
        }
        let area = layout.allocate(size, 16);
        let hidden_in_memory = target
            .isa
            .hidden_arguments
            .len()
            .saturating_sub(target.tables.arguments.len());
        for &id in &calls.order {
            let is_entry = id == program.entry;
            let start = if is_entry {
                4 * hidden_in_memory as u32
            } else {
                area
            };
            let Passing {
                params, results, ..
            } = &mut passing[id];
            for (address, _) in params.iter_mut().chain(results) {
                *address = address.wrapping_add(start);
            }
        }
        MemoryArguments { passing }
    }

    /// `names_site` says whether the function's returns name their way back after their results.
    pub fn rewrite(
        &self,
        id: FunctionId,
        function: &mut Function,
        calls: &CallGraph,
        names_site: bool,
    ) {
        let own = &self.passing[id];
        let entry = function.entry();
        let params = &mut function.blocks[entry].params;
        let in_memory = params.split_off(own.in_registers.min(params.len()));
        load_first(function, entry, &in_memory, &own.params);
        for block in function.layout.clone() {
            if let Some((call, callee, resume)) = final_call(id, function, block, calls) {
                let passing = &self.passing[callee];
                let (args, results) = (&mut call.args, &mut call.results);
                let args: Vec<_> = args.drain(args.len() - passing.params.len()..).collect();
                let results: Vec<_> = results
                    .drain(results.len() - passing.results.len()..)
                    .collect();
                let call = function.blocks[block].insts.pop();
                store_last(function, block, &args, &passing.params);
                function.blocks[block].insts.extend(call);
                load_first(function, resume, &results, &passing.results);
            } else if let Terminator::Return(results) = &mut function.blocks[block].terminator {
                let end = results.len() - usize::from(names_site);
                let results: Vec<_> = results.drain(end - own.results.len()..end).collect();
                store_last(function, block, &results, &own.results);
            }
        }
    }
}

/// An aligned offset for each value, and where the last one ends.
fn assign_slots(types: impl Iterator<Item = Type>) -> (Vec<(u32, Type)>, u32) {
    let mut end = 0u32;
    let slot = |ty| {
        let start = end.next_multiple_of(size_of(ty));
        end = start + size_of(ty);
        (start, ty)
    };
    (types.map(slot).collect(), end)
}

fn load_first(function: &mut Function, block: Block, values: &[Value], slots: &[(u32, Type)]) {
    let (mut writer, rest) = Writer::replacing(function, block);
    for (&value, &(address, _)) in values.iter().zip(slots) {
        // Through a value of its own, which selection may drop if the program ignores it.
        let loaded = writer.function.values.push(writer.function.values[value]);
        writer.load_into(loaded, number(address), 0);
        writer.push(Op::Copy, &[loaded.into()], Some(value));
    }
    writer.insts.extend(rest);
    writer.finish(block);
}

fn store_last(function: &mut Function, block: Block, values: &[Operand], slots: &[(u32, Type)]) {
    let mut writer = Writer::appending(function, block);
    for (&value, &(address, ty)) in values.iter().zip(slots) {
        writer.store(value, ty, number(address), 0);
    }
    writer.finish(block);
}
