//! Finds the procedures of a machine that has no call instruction.
//!
//! A call is a jump that leaves a call-site number somewhere, and a return is a tree of branches on
//! that number. In SSA form the number is a phi of constants, wherever it was kept. The code from
//! the phi to the first branch that the phi decides is the procedure. Each site then calls it and
//! goes straight to where those branches would lead, so the change is right whatever the pattern
//! was meant to be. A caller's own number shows only once its callees are gone, hence the rounds.

use super::flow::{Exit, Flow, Node, NodeData, Procedure, Statement};
use super::liveness::Liveness;
use super::ssa;
use bowyer_ir::{Block, Cfg, Function, Inst, Op, Operand, Terminator, TileOp, Value};
use bowyer_machine::asm::reads_machine;
use bowyer_model::{Contents, Isa, OperandKind, Outcome};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

/// A procedure of one block and at most this many operations is copied into its callers.
const SMALL: usize = 16;
/// The deepest nest of calls that is recovered. Outer ones stay as the jumps that they are.
const ROUNDS: usize = 32;

pub fn recover(flow: &mut Flow, isa: &Isa) {
    // Parameters and results are taken to be 32 bits wide.
    if flow.has_words(isa) {
        return;
    }
    for _ in 0..ROUNDS {
        let (function, nodes) = ssa::main(flow, &Liveness::new(flow, isa), isa);
        let mut found = Finder::new(&function, isa).procedures();
        // To end from within a procedure is to `exit`, which gives one `int`.
        let ends = |block: &Block| matches!(flow.nodes[nodes[block]].exit, Exit::End);
        found.retain(|candidate| flow.result.len() == 1 || !candidate.body.iter().any(ends));
        if found.is_empty() {
            return;
        }
        found.sort_by_key(|candidate| candidate.body.len());
        let mut touched = FxHashSet::default();
        for candidate in found {
            if candidate.blocks().all(|block| !touched.contains(&block)) {
                touched.extend(candidate.blocks());
                outline(flow, &candidate, |block| nodes[&block]);
            }
        }
    }
}

/// A procedure as it stands in the caller's graph.
struct Candidate {
    /// The entry first.
    body: Vec<Block>,
    /// The block of the body whose branch starts the return.
    last: Block,
    sites: Vec<Site>,
}

struct Site {
    caller: Block,
    /// The blocks that the return passes through after the body's last.
    return_path: Vec<Block>,
    resume: Block,
}

impl Candidate {
    fn blocks(&self) -> impl Iterator<Item = Block> {
        let sites = self
            .sites
            .iter()
            .flat_map(|site| site.return_path.iter().chain([&site.caller]));
        self.body.iter().chain(sites).copied()
    }
}

/// Makes each site call the procedure, or hold a copy of a small one.
fn outline(flow: &mut Flow, candidate: &Candidate, node: impl Fn(Block) -> Node) {
    let entry = node(candidate.body[0]);
    let is_small = candidate.body.len() == 1 && flow.nodes[entry].operations().count() <= SMALL;
    let procedure = (!is_small).then(|| {
        let mut writes = EntitySet::new();
        for data in candidate.body.iter().map(|&block| &flow.nodes[node(block)]) {
            writes.extend(data.statements.iter().filter_map(Statement::written));
            if let Exit::Call { procedure, .. } = data.exit {
                writes.extend(flow.procedures[procedure].writes.iter());
            }
        }
        let procedure = flow.procedures.push(Procedure { entry, writes });
        flow.nodes[node(candidate.last)].exit = Exit::Return(procedure);
        procedure
    });
    for site in &candidate.sites {
        let copied = candidate
            .body
            .iter()
            .filter(|_| is_small)
            .chain(&site.return_path);
        let statements = copied
            .flat_map(|&block| flow.nodes[node(block)].statements.clone())
            .collect();
        let bundle = flow.nodes[node(site.caller)].bundle;
        let first = flow.nodes.next_key();
        if let Some(procedure) = procedure {
            let exit = Exit::Call {
                procedure,
                resume: Node::from_u32(first.as_u32() + 1),
            };
            flow.nodes.push(NodeData {
                statements: Vec::new(),
                exit,
                bundle,
            });
        }
        flow.nodes.push(NodeData {
            statements,
            exit: Exit::Jump(node(site.resume)),
            bundle,
        });
        flow.nodes[node(site.caller)].exit.redirect(entry, first);
    }
}

/// What a value is computed from, besides constants.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Dependence {
    #[default]
    Several,
    Nothing,
    Phi(Value),
}

type Known = FxHashMap<Value, u128>;

struct Finder<'a> {
    function: &'a Function,
    isa: &'a Isa,
    cfg: Cfg,
    dependences: SecondaryMap<Value, Dependence>,
    constants: Known,
    /// For each phi, the instructions that it alone decides, each after its operands.
    dependents: SecondaryMap<Value, Vec<&'a Inst>>,
}

impl<'a> Finder<'a> {
    fn new(function: &'a Function, isa: &'a Isa) -> Self {
        let (dependences, dependents) = (SecondaryMap::new(), SecondaryMap::new());
        let mut finder = Finder {
            function,
            isa,
            cfg: Cfg::new(function),
            dependences,
            constants: Known::default(),
            dependents,
        };
        for block in finder.cfg.order.clone() {
            let data = &function.blocks[block];
            data.params
                .iter()
                .for_each(|&phi| finder.dependences[phi] = Dependence::Phi(phi));
            for inst in &data.insts {
                let Some(result) = inst.result().filter(|_| matches!(inst.op, Op::Tile(_))) else {
                    continue;
                };
                finder.dependences[result] = finder.dependence(&inst.args);
                match finder.dependences[result] {
                    Dependence::Phi(phi) => finder.dependents[phi].push(inst),
                    Dependence::Nothing => match finder.result(inst, &Known::default()) {
                        Some(bits) => drop(finder.constants.insert(result, bits)),
                        None => finder.dependences[result] = Dependence::Several,
                    },
                    Dependence::Several => {}
                }
            }
        }
        finder
    }

    fn procedures(&self) -> Vec<Candidate> {
        let deciding: FxHashSet<_> = self
            .cfg
            .order
            .iter()
            .filter_map(|&block| self.deciding_phi(block))
            .collect();
        let phis = self.cfg.order[1..].iter().flat_map(|&block| {
            self.function.blocks[block]
                .params
                .iter()
                .enumerate()
                .map(move |(index, &phi)| (block, index, phi))
        });
        let phis = phis.filter(|(.., phi)| deciding.contains(phi));
        phis.filter_map(|(entry, index, phi)| self.candidate(entry, index, phi))
            .collect()
    }

    fn candidate(&self, entry: Block, index: usize, phi: Value) -> Option<Candidate> {
        let (mut callers, mut loops) = (Vec::new(), Vec::new());
        for &from in &self.cfg.predecessors[entry] {
            let edge = self.function.blocks[from]
                .terminator
                .edges()
                .find(|edge| edge.to == entry)?;
            match edge.args[index] {
                passed if passed == phi.into() => loops.push(from),
                passed => callers.push((from, self.contents(passed, &Known::default())?)),
            }
        }
        callers.dedup();
        let (mut body, mut inside, mut lasts) =
            (vec![entry], FxHashSet::from_iter([entry]), Vec::new());
        for next in 0.. {
            let Some(&block) = body.get(next) else { break };
            if self.deciding_phi(block) == Some(phi) {
                lasts.push(block);
            } else {
                body.extend(
                    self.function.blocks[block]
                        .terminator
                        .successors()
                        .filter(|&to| inside.insert(to)),
                );
            }
        }
        let [last] = lasts[..] else { return None };
        let mut inner_edges = body[1..]
            .iter()
            .flat_map(|&block| &self.cfg.predecessors[block])
            .chain(&loops);
        let is_closed = inner_edges.all(|from| inside.contains(from) && *from != last);
        if !is_closed || callers.iter().any(|(caller, _)| inside.contains(caller)) {
            return None;
        }
        let sites: Vec<_> = callers
            .into_iter()
            .map(|(caller, number)| self.site(caller, phi, number, last))
            .collect::<Option<_>>()?;
        let is_elsewhere = |site: &Site| self.deciding_phi(site.caller) != Some(phi);
        sites
            .iter()
            .all(is_elsewhere)
            .then_some(Candidate { body, last, sites })
    }

    /// Follows the return for one call-site number.
    fn site(&self, caller: Block, phi: Value, number: u128, last: Block) -> Option<Site> {
        let mut known = Known::from_iter([(phi, number)]);
        for inst in &self.dependents[phi] {
            known.extend(inst.result().zip(self.result(inst, &known)));
        }
        let (mut block, mut return_path) = (last, Vec::new());
        loop {
            let Terminator::TileBranch {
                op,
                args,
                taken,
                next,
            } = &self.function.blocks[block].terminator
            else {
                return None;
            };
            let Outcome::Branch(is_taken) = self.evaluate(op, args, &known)? else {
                return None;
            };
            block = if is_taken {
                taken.to
            } else {
                next.as_ref()?.to
            };
            if self.deciding_phi(block) != Some(phi) {
                return Some(Site {
                    caller,
                    return_path,
                    resume: block,
                });
            }
            if return_path.contains(&block) {
                return None;
            }
            return_path.push(block);
        }
    }

    /// The phi that alone decides the block's branch.
    fn deciding_phi(&self, block: Block) -> Option<Value> {
        match self.dependence(self.function.blocks[block].terminator.operands()) {
            Dependence::Phi(phi)
                if matches!(
                    self.function.blocks[block].terminator,
                    Terminator::TileBranch { .. }
                ) =>
            {
                Some(phi)
            }
            _ => None,
        }
    }

    fn dependence(&self, operands: &[Operand]) -> Dependence {
        let dependences = operands
            .iter()
            .filter_map(|operand| Some(self.dependences[operand.as_value()?]));
        dependences.fold(Dependence::Nothing, |all, dependence| {
            match (all, dependence) {
                (Dependence::Nothing, one) | (one, Dependence::Nothing) => one,
                _ if all == dependence => all,
                _ => Dependence::Several,
            }
        })
    }

    fn result(&self, inst: &Inst, known: &Known) -> Contents {
        let Op::Tile(op) = &inst.op else { return None };
        let (operation, operands) = self.with_operands(op, &inst.args, known)?;
        operation.compute(op.data_type, &operands)?.ok()?
    }

    fn evaluate(&self, op: &TileOp, args: &[Operand], known: &Known) -> Option<Outcome> {
        let (operation, operands) = self.with_operands(op, args, known)?;
        (operation
            .evaluate(op.data_type, &operands, Default::default())
            .ok())
        .filter(|_| !reads_machine(operation))
    }

    fn with_operands(
        &self,
        op: &TileOp,
        args: &[Operand],
        known: &Known,
    ) -> Option<(&bowyer_model::Operation, Vec<Contents>)> {
        let operation = self.isa.operation(self.isa.opcode(&op.name)?);
        let mut args = args.iter();
        let operand = |(index, kind): (usize, &OperandKind)| match *(*kind != OperandKind::Label)
            .then(|| args.next())??
        {
            Operand::Const(_, bits) => Some(operation.immediate(op.data_type, index, bits as u32)),
            value => self.contents(value, known),
        };
        let operands: Vec<_> = operation.operands.iter().enumerate().map(operand).collect();
        Some((operation, operands))
    }

    fn contents(&self, operand: Operand, known: &Known) -> Contents {
        match operand {
            Operand::Value(value) => known.get(&value).or(self.constants.get(&value)).copied(),
            _ => operand.as_const().map(u128::from),
        }
    }
}
