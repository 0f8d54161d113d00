//! Chooses how wide each node's lanes are.
//!
//! A node needs the lesser of two widths: the low bits that its users demand, and the bits that its
//! range takes. In the first case the rest of the value may be wrong, and in the second it is the
//! lane's extension. Any wider lanes serve as well.

use super::graph::*;
use super::idioms::Candidates;
use super::machine::Machine;
use super::streams::Streams;
use bowyer_ir::Binary::*;
use bowyer_ir::{Op, Type, VectorOp};
use cranelift_entity::{EntitySet, SecondaryMap};

/// With `machine.size` at 0, every lane is a scalar.
pub fn assign(graph: &mut Graph, candidates: &Candidates, streams: &Streams, machine: Machine) {
    for (node, bits) in root_demands(graph) {
        graph.nodes[node].demand = graph.nodes[node].demand.max(bits);
    }
    while propagate_demands(graph, candidates) {}
    for id in graph.nodes.keys() {
        let node = &graph.nodes[id];
        let is_shift =
            node.fused.is_none() && matches!(node.kind, Kind::Op(Op::Binary(ShrS | ShrU)));
        graph.nodes[id].signed = graph.nodes[if is_shift { node.args[0] } else { id }]
            .range
            .min
            < 0;
    }
    if machine.size > 0 {
        choose_vectors(graph, streams, machine);
        fill_valleys(graph);
    }
}

fn root_demands(graph: &Graph) -> Vec<(NodeId, u32)> {
    let mut demands = Vec::from_iter(graph.outputs.iter().map(|it| (it.1, 64)));
    for store in &graph.stores {
        demands.push((store.value, 8 * u32::from(store.access().bytes)));
        demands.extend(store.guard.map(|it| (it, 32)));
        if let Target::Scatter(_, address) = store.target {
            demands.extend(address.map(|it| (it, 32)));
        }
    }
    for reduction in &graph.reductions {
        for term in &reduction.terms {
            demands.push((term.node, reduction.demand));
            demands.extend(term.fused.iter().flat_map(fused_demands));
        }
    }
    demands.extend(
        graph
            .selections
            .iter()
            .flat_map(variables)
            .map(|it| (it, 32)),
    );
    demands
        .into_iter()
        .map(|(node, bits)| (node, bits.min(graph.nodes[node].ty.bits())))
        .collect()
}

fn variables(selection: &Selection) -> impl Iterator<Item = NodeId> {
    let payloads = selection.payloads.iter().map(|it| it.1);
    payloads
        .chain(selection.key.map(|it| it.1))
        .chain([selection.when])
}

fn fused_demands(fused: &Fused) -> impl Iterator<Item = (NodeId, u32)> {
    fused.nodes().map(|it| (it, 8 * u32::from(fused.width)))
}

/// Returns whether any demand has grown. Also settles which instruction computes each node.
fn propagate_demands(graph: &mut Graph, candidates: &Candidates) -> bool {
    let mut has_grown = false;
    for id in graph.nodes.keys().rev() {
        let node = &graph.nodes[id];
        if node.demand == 0 {
            continue;
        }
        let needed = node.demand.min(bits_to_hold(node.range));
        let suits = |it: &&Fused| needed <= 8 * u32::from(it.width);
        let fused = candidates
            .get(&id)
            .and_then(|all| all.iter().find(suits))
            .cloned();
        let plain = node
            .args
            .iter()
            .enumerate()
            .map(|(index, &arg)| (arg, operand_demand(graph, node, index)));
        for (arg, bits) in Vec::from_iter(plain.chain(fused.iter().flat_map(fused_demands))) {
            let arg = &mut graph.nodes[arg];
            let bits = bits.clamp(1, arg.ty.bits());
            has_grown |= bits > arg.demand;
            arg.demand = arg.demand.max(bits);
        }
        graph.nodes[id].fused = fused;
    }
    has_grown
}

fn operand_demand(graph: &Graph, node: &Node, index: usize) -> u32 {
    const ALL: u32 = 64;
    let (demand, other) = (
        node.demand,
        node.args.get(1).map(|&it| graph.nodes[it].range),
    );
    let Kind::Op(op) = &node.kind else {
        return if matches!(node.kind, Kind::Gather(_)) {
            ALL
        } else {
            demand
        };
    };
    match (op, index) {
        (Op::Binary(And), 0) => {
            other.map_or(demand, |it| demand.min(64 - it.possible.leading_zeros()))
        }
        (Op::Binary(Add | Sub | Mul | And | Or | Xor), _)
        | (Op::Select, 1 | 2)
        | (Op::Bitcast, _) => demand,
        (Op::Binary(Shl), 0) => {
            counts(graph, node).map_or(demand, |(least, _)| demand.saturating_sub(least))
        }
        (Op::Binary(ShrS | ShrU), 0) => counts(graph, node).map_or(ALL, |(_, most)| demand + most),
        (&Op::Extend { bits, .. }, _) => demand.min(bits.into()),
        (Op::Convert { .. }, _)
            if is_integer(node.ty) && is_integer(graph.nodes[node.args[0]].ty) =>
        {
            demand
        }
        _ => ALL,
    }
}

/// The least and the greatest count of a shift, if none is taken modulo the width.
fn counts(graph: &Graph, shift: &Node) -> Option<(u32, u32)> {
    let range = graph.nodes[shift.args[1]].range;
    (range.min >= 0 && range.max < shift.ty.bits().into())
        .then_some((range.min as u32, range.max as u32))
}

fn is_integer(ty: Type) -> bool {
    matches!(ty, Type::I32 | Type::I64)
}

/// The bits that the operands of a comparison, a division or the like take.
pub fn operand_range(graph: &Graph, node: &Node) -> crate::analysis::range::Range {
    graph.nodes[node.args[0]]
        .range
        .union(graph.nodes[node.args[1]].range)
}

/// The fewest bits that its lanes can have. More than 32 means that no vector will do.
fn least_bits(graph: &Graph, node: &Node) -> u32 {
    let own = node.demand.min(bits_to_hold(node.range));
    let arg = |index: usize| &graph.nodes[node.args[index]];
    let Kind::Op(op) = &node.kind else {
        return match &node.kind {
            Kind::Gather(_) => 64,
            Kind::Load(elements) => 8 * u32::from(elements.access.bytes),
            _ if node.ty == Type::F64 => 64,
            _ => own,
        };
    };
    let whole = node.ty.bits().max(arg(0).ty.bits());
    match *op {
        Op::Binary(Add | Sub | Mul | And | Or | Xor) | Op::Extend { .. } => own,
        Op::Binary(Shl) => counts(graph, node).map_or(whole, |(_, most)| own.max(most + 1)),
        Op::Binary(op @ (ShrS | ShrU)) => counts(graph, node).map_or(whole, |(_, most)| {
            let (read, range) = (node.demand + most, arg(0).range);
            let shifts_in_zeros = op == ShrU && range.min < 0 && read > whole;
            let bits = if shifts_in_zeros {
                whole
            } else {
                read.min(bits_to_hold(range))
            };
            bits.max(most + 1)
        }),
        Op::Binary(op) if op.is_comparison() || matches!(op, MinS | MinU | MaxS | MaxU) => {
            bits_to_hold(operand_range(graph, node))
        }
        Op::Binary(op) if op.is_division() && operand_range(graph, node).min >= 0 => {
            bits_to_hold(operand_range(graph, node))
        }
        Op::Select if node.ty != Type::F64 => own.max(bits_to_hold(arg(0).range)),
        Op::Convert { .. } if is_integer(node.ty) && is_integer(arg(0).ty) => own,
        Op::Binary(_) | Op::Unary(_) | Op::Float(_) | Op::Bitcast => whole,
        _ => 64,
    }
}

pub fn bytes_for(bits: u32) -> u8 {
    bits.div_ceil(8).next_power_of_two() as u8
}

/// Gives a width to each node that a vector can hold, if some user wants it as one.
fn choose_vectors(graph: &mut Graph, streams: &Streams, machine: Machine) {
    let sequential = on_recurrences(graph);
    let terms = graph.reductions.iter().flat_map(|it| &it.terms);
    let mut pending = Vec::from_iter(
        terms.flat_map(|it| it.fused.iter().flat_map(Fused::nodes).chain([it.node])),
    );
    pending.extend(graph.selections.iter().flat_map(variables));
    for store in &graph.stores {
        let is_computed = matches!(graph.nodes[store.value].kind, Kind::Op(_) | Kind::Phi);
        if is_computed || matches!(store.target, Target::Stream(_)) {
            pending.extend(store.guard.into_iter().chain([store.value]));
        }
    }
    let mut seen = EntitySet::new();
    while let Some(id) = pending.pop() {
        let node = &graph.nodes[id];
        if !seen.insert(id) || sequential.contains(id) {
            continue;
        }
        let plain = || {
            let widths = [1, 2, 4]
                .into_iter()
                .filter(|&it| it >= bytes_for(least_bits(graph, node)));
            widths
                .into_iter()
                .find(|&it| has_instruction(graph, node, it, streams, machine))
        };
        if let Some(width) = node.fused.as_ref().map(|it| it.width).or_else(plain) {
            pending.extend(node.inputs());
            graph.nodes[id].width = Some(width);
        }
    }
}

/// Whether the tile does the node's work in such lanes, and not one lane at a time.
fn has_instruction(
    graph: &Graph,
    node: &Node,
    width: u8,
    streams: &Streams,
    machine: Machine,
) -> bool {
    let shape = machine.shape(width);
    let op = match &node.kind {
        Kind::Load(elements) => return is_dense(&streams.streams[elements.stream], machine),
        Kind::Op(Op::Binary(op))
            if op.is_division() && graph.nodes[node.args[1]].constant().is_some() =>
        {
            return true;
        }
        &Kind::Op(Op::Binary(op)) => Op::Vector(VectorOp::Binary(op)),
        &Kind::Op(Op::Float(op)) => Op::Vector(VectorOp::Float(op)),
        Kind::Op(Op::Select) => Op::Vector(VectorOp::Select),
        Kind::Op(op @ Op::Unary(_)) => op.clone(),
        _ => return true,
    };
    let operations = machine.operations(op, &vec![shape.into(); node.args.len()], shape.into());
    let scalar = match node.kind {
        Kind::Op(ref op @ Op::Binary(_)) => {
            machine.operations(op.clone(), &[Type::I32; 2], Type::I32)
        }
        _ => None,
    };
    // An expansion lane by lane also takes each operand out, and puts each result in.
    operations.is_some_and(|it| it < (3 + scalar.unwrap_or(1)) * usize::from(shape.count))
}

/// Whether a vector's worth of memory holds enough of the stream's elements to be accessed as one.
pub fn is_dense(stream: &super::streams::Stream, machine: Machine) -> bool {
    let stride = stream.stride.map_or(u32::MAX, i32::unsigned_abs);
    stream.accesses[0].parts.access.bytes <= 4
        && stream.accesses.len() as u32 * machine.size / 2 >= stride
}

/// The nodes that depend on themselves through an earlier iteration.
fn on_recurrences(graph: &Graph) -> EntitySet<NodeId> {
    let mut all = EntitySet::new();
    for (start, _) in graph
        .live_nodes()
        .filter(|it| matches!(it.1.kind, Kind::Previous(_)))
    {
        let (mut below, mut pending) = (EntitySet::new(), vec![start]);
        while let Some(id) = pending.pop() {
            pending.extend(
                graph.nodes[id]
                    .args
                    .iter()
                    .filter(|&&arg| below.insert(arg)),
            );
        }
        let (mut cycle, mut has_grown) = (EntitySet::new(), below.contains(start));
        while std::mem::take(&mut has_grown) {
            for id in below.iter() {
                let reads = |&arg: &NodeId| arg == start || cycle.contains(arg);
                has_grown |= graph.nodes[id].args.iter().any(reads) && cycle.insert(id);
            }
        }
        all.extend(cycle.iter());
    }
    all
}

/// Keeps a node wide if it lies between wide ones, since changing widths costs more than it saves.
fn fill_valleys(graph: &mut Graph) {
    let width = |node: &Node| node.width.filter(|_| !node.is_flexible()).unwrap_or(0);
    let may_grow = |node: &Node| {
        node.fused.is_none()
            && matches!(node.kind, Kind::Op(Op::Binary(_) | Op::Select) | Kind::Phi)
    };
    let (mut before, mut after) = (
        SecondaryMap::<NodeId, u8>::new(),
        SecondaryMap::<NodeId, u8>::new(),
    );
    for store in &graph.stores {
        after[store.value] = after[store.value].max(store.access().bytes);
    }
    for reduction in &graph.reductions {
        for term in reduction
            .terms
            .iter()
            .filter(|it| it.fused.is_none() && reduction.op == Add)
        {
            after[term.node] = after[term.node].max(bytes_for(reduction.demand));
        }
    }
    for (id, node) in graph.nodes.iter().filter(|it| it.1.width.is_some()) {
        let widest = node
            .inputs()
            .iter()
            .map(|&it| before[it])
            .max()
            .filter(|_| may_grow(node));
        before[id] = widest.unwrap_or(0).max(width(node));
    }
    for (id, node) in graph
        .nodes
        .iter_mut()
        .rev()
        .filter(|it| it.1.width.is_some())
    {
        if may_grow(node) {
            node.width = node.width.max(Some(before[id].min(after[id]).min(4)));
        }
        let wanted = width(node).max(if may_grow(node) { after[id] } else { 0 });
        node.inputs()
            .iter()
            .for_each(|&it| after[it] = after[it].max(wanted));
    }
}
