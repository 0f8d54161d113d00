//! Parts the IR into a program without its workers, and one of the workers alone.

use bowyer_ir::writer::{Writer, number, size_of};
use bowyer_ir::{
    Builder, Edge, Function, FunctionId, Global, Inst, Location, Op, Operand, Program, Symbol,
    Terminator, Type, Value, postorder,
};

pub struct Split {
    pub lockstep: Program,
    /// A function of `lockstep` that has one call, and stands for running the streams.
    pub gate: FunctionId,
    pub streams: Program,
}

/// Where a worker's arguments wait.
struct Mailbox {
    worker: FunctionId,
    /// By parameter. One that nothing reads has none.
    addresses: Vec<Option<Operand>>,
}

/// `None` if no worker can run. Both programs have the same globals.
pub fn split(program: &Program) -> Option<Split> {
    let workers = workers(program);
    workers.first()?;
    let mut lockstep = program.clone();
    let choice = (workers.len() > 1).then(|| cell(&mut lockstep, Type::I32));
    let mailboxes = Vec::from_iter(workers.iter().map(|&it| Mailbox::new(&mut lockstep, it)));
    let mut streams = Program {
        parameters: Vec::new(),
        ..lockstep.clone()
    };
    mailboxes
        .iter()
        .for_each(|it| it.receive(&mut streams.functions[it.worker]));
    streams.entry = choice.map_or(workers[0], |it| {
        streams.functions.push(dispatcher(it, &workers))
    });

    let sites = program.functions.values().flat_map(|function| {
        let blocks = function.layout.iter().map(|&it| &function.blocks[it]);
        blocks.flat_map(|data| {
            data.insts
                .iter()
                .filter(|it| it.callee().is_some_and(|it| workers.contains(&it)))
                .map(|_| data.frequency)
        })
    });
    let sites = Vec::from_iter(sites);
    let frequency = sites.iter().copied().sum();
    let gate = lockstep.functions.push(caller("streams", None, frequency));
    // The streams leave no register as it was, so another function must remember the way back.
    let entrance = match sites.len() {
        1 => gate,
        _ => lockstep
            .functions
            .push(caller("streams.start", Some(gate), frequency)),
    };
    for function in lockstep.functions.values_mut() {
        send(function, &mailboxes, choice, entrance);
    }
    Some(Split {
        lockstep,
        gate,
        streams,
    })
}

/// Those that a function which can run calls.
fn workers(program: &Program) -> Vec<FunctionId> {
    let is_parallel = |id: &FunctionId| program.functions[*id].is_parallel;
    let mut workers = program.functions.keys().filter(is_parallel).peekable();
    if workers.peek().is_none() {
        return Vec::new();
    }
    let (live, _) = crate::legalise::find_live(program);
    let calls = live
        .iter()
        .flat_map(|&it| program.functions[it].insts())
        .filter_map(Inst::callee);
    let called = Vec::from_iter(calls.filter(is_parallel));
    let workers = Vec::from_iter(workers.filter(|it| called.contains(it)));
    // A worker within a worker runs on one stream, as any function can.
    let callees =
        |id: FunctionId| Vec::from_iter(program.functions[id].insts().filter_map(Inst::callee));
    let is_nested = |id: &FunctionId| {
        workers.iter().any(|&it| {
            callees(it)
                .into_iter()
                .any(|it| postorder(it, callees).contains(id))
        })
    };
    if workers.iter().any(is_nested) {
        Vec::new()
    } else {
        workers
    }
}

fn cell(program: &mut Program, ty: Type) -> Operand {
    let (name, size) = ("streams.argument".into(), size_of(ty));
    let id = program.globals.push(Global {
        name,
        size,
        align: size,
        ..Global::default()
    });
    Operand::Address(Symbol::Global(id), 0)
}

impl Mailbox {
    fn new(program: &mut Program, worker: FunctionId) -> Self {
        let function = &program.functions[worker];
        let uses = function.use_counts();
        let types = Vec::from_iter(
            function
                .params()
                .iter()
                .map(|&it| (uses[it] > 0).then_some(function.values[it])),
        );
        let addresses = types
            .into_iter()
            .map(|ty| Some(cell(program, ty?)))
            .collect();
        Mailbox { worker, addresses }
    }

    fn receive(&self, worker: &mut Function) {
        let entry = worker.entry();
        let params: Vec<Value> = std::mem::take(&mut worker.blocks[entry].params);
        let (mut writer, rest) = Writer::replacing(worker, entry);
        for (param, address) in params.into_iter().zip(&self.addresses) {
            address
                .iter()
                .for_each(|&it| writer.load_into(param, it, 0));
        }
        writer.insts.extend(rest);
        writer.finish(entry);
        worker.restrict.clear();
    }
}

/// Rewrites each call of a worker.
fn send(
    function: &mut Function,
    mailboxes: &[Mailbox],
    choice: Option<Operand>,
    entrance: FunctionId,
) {
    for block in function.layout.clone() {
        let (mut writer, insts) = Writer::replacing(function, block);
        for mut inst in insts {
            if let Some(index) = mailboxes
                .iter()
                .position(|it| Some(it.worker) == inst.callee())
            {
                writer.location = inst.location;
                let arguments = inst.args[1..]
                    .iter()
                    .copied()
                    .zip(mailboxes[index].addresses.iter().copied());
                for (value, address) in arguments.chain([(number(index as u32), choice)]) {
                    let ty = writer.function.type_of(value);
                    address
                        .into_iter()
                        .for_each(|it| writer.store(value, ty, it, 0));
                }
                inst.args = [address_of(entrance)].into_iter().collect();
            }
            writer.insts.push(inst);
        }
        writer.finish(block);
    }
}

fn address_of(function: FunctionId) -> Operand {
    Operand::Address(Symbol::Function(function), 0)
}

/// A function that makes at most this one call, and may write every register.
fn caller(name: &str, callee: Option<FunctionId>, frequency: Option<f64>) -> Function {
    let mut builder = Builder::new(name, Location::default());
    (callee.iter()).for_each(|&it| builder.push(Op::Call, &[address_of(it)], None));
    builder.terminate(Terminator::Return(Vec::new()));
    let mut function = Function {
        is_parallel: true,
        ..builder.finish()
    };
    (function.blocks.values_mut()).for_each(|it| it.frequency = frequency);
    function
}

/// Calls the worker whose number lies at `choice`.
fn dispatcher(choice: Operand, workers: &[FunctionId]) -> Function {
    let mut builder = Builder::new("streams.choose", Location::default());
    let value = builder.value(
        Op::Load(bowyer_ir::Access::plain(4)),
        &[choice, Operand::ZERO],
        Type::I32,
    );
    let blocks = Vec::from_iter(workers.iter().map(|_| builder.function.add_block()));
    let cases = (1..)
        .zip(&blocks[1..])
        .map(|(index, &it)| (index, Edge::to(it)))
        .collect();
    builder.terminate(Terminator::Switch {
        value,
        cases,
        default: Edge::to(blocks[0]),
    });
    for (block, &worker) in blocks.into_iter().zip(workers) {
        builder.start(block);
        builder.push(Op::Call, &[address_of(worker)], None);
        builder.terminate(Terminator::Return(Vec::new()));
    }
    builder.finish()
}
