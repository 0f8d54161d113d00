//! Where control goes when a block ends.
//!
//! A branch to a register is an operation like any other, so the dataflow proves that it reads the value
//! which the low-level IR names. What is proved here is that the addresses of code from which such
//! values come are right: links, and the entries of tables. [`super::decode`] sees to immediates.

use super::subject::{Subject, Verdict};
use bowyer_machine::asm::{Instruction, Kind, Operand};
use bowyer_machine::lir::{self, Block, Callee, Exit, FunctionId};
use bowyer_model::{
    Behaviour, BranchTarget, Contents, DataType, Environment, NodeId, Operation, Register,
};
use std::collections::BTreeMap;

/// Where a block's closing branch leads.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Lead {
    /// The block has no branch.
    Nowhere,
    Bundle(u32),
    Register,
}

/// `closing` is the instruction of the block's last operation, and `end` the bundle after the block.
pub fn check(
    subject: &Subject,
    function: FunctionId,
    block: Block,
    end: u32,
    closing: Option<&Instruction>,
) -> Verdict {
    let (starts, bundles) = (&subject.layout.starts, subject.listing.bundles.len() as u32);
    let own = &starts[function];
    let branch = closing.and_then(|it| Branch::new(it, subject));
    let exit = &subject.program.functions[function].blocks[block].exit;
    let (lead, next) = match exit {
        Exit::Local { taken, next } => (
            taken
                .as_ref()
                .map_or(Lead::Nowhere, |it| Lead::Bundle(own[it.to])),
            next.as_ref().map(|it| it.to),
        ),
        Exit::Call {
            callee: Callee::Direct(callee),
            ..
        } => (Lead::Bundle(starts[*callee][Block::from_u32(0)]), None),
        Exit::Return {
            to: Some((caller, resume)),
            ..
        } => (Lead::Bundle(starts[*caller][*resume]), None),
        Exit::Switch { .. } | Exit::Call { .. } | Exit::Return { .. } => (Lead::Register, None),
        Exit::Fork { to, next } => {
            let forks = |it: &&Instruction| {
                it.operation(subject.target)
                    .is_some_and(|it| matches!(it.meaning.action, Behaviour::Fork { .. }))
            };
            let label = closing
                .filter(forks)
                .and_then(|it| it.branch_target(subject.target));
            let falls_right = next.iter().all(|it| own[it.to] == end && it.to > block);
            return match label == Some(starts[to.0][to.1]) && falls_right {
                true => Ok(()),
                false => Err("its fork leads to the wrong blocks".into()),
            };
        }
        Exit::End if branch.is_none() && end == bundles => return Ok(()),
        Exit::End => (Lead::Bundle(bundles), None),
    };
    if branch.as_ref().map_or(Lead::Nowhere, Branch::lead) != lead {
        return Err(format!("its branch should lead to {lead:?}"));
    }
    match next {
        Some(next) if own[next] == end && next > block => {}
        None if branch.as_ref().is_some_and(Branch::is_always_taken) => {}
        _ => return Err("control can fall into the wrong block".into()),
    }
    match (exit, branch) {
        (Exit::Switch { table, edges }, _) => check_cases(&table.entries, edges),
        (
            Exit::Call {
                callee,
                pins,
                link,
                resume,
            },
            Some(branch),
        ) => {
            if link.is_some_and(|it| branch.link(end, subject) != Some((it, own[*resume]))) {
                return Err("its call does not link the address at which it resumes".into());
            }
            let passed = Vec::from_iter(pins.iter().map(|pin| pin.register).chain(*link));
            check_arrivals(subject, callee, &passed)
        }
        _ => Ok(()),
    }
}

/// The dataflow follows the edges, so they must cover the table.
fn check_cases(entries: &[Block], edges: &[lir::Edge]) -> Verdict {
    let mut followed: Vec<_> = edges.iter().map(|edge| edge.to).collect();
    followed.sort_unstable();
    match entries
        .iter()
        .find(|it| followed.binary_search(it).is_err())
    {
        Some(stray) => Err(format!("its table leads to {stray}, but no edge does")),
        None => Ok(()),
    }
}

fn check_arrivals(subject: &Subject, callee: &Callee, passed: &[Register]) -> Verdict {
    for &id in subject.program.callees(callee) {
        let function = &subject.program.functions[id];
        let arrivals = &function.blocks[Block::from_u32(0)].arrivals;
        if let Some(pin) = arrivals.iter().find(|it| !passed.contains(&it.register)) {
            return Err(format!(
                "its call passes {} nothing in {}",
                function.name, pin.register
            ));
        }
    }
    Ok(())
}

/// Each table must be one piece of the listing's data, which no other piece overlaps.
pub fn check_tables(subject: &Subject) -> Verdict {
    let mut pieces = BTreeMap::<u32, Vec<&[u8]>>::new();
    for (address, bytes) in &subject.listing.data {
        pieces.entry(*address).or_default().push(bytes);
    }
    for table in subject.program.tables() {
        let word =
            |&(id, block): &(FunctionId, Block)| subject.layout.starts[id][block].to_le_bytes();
        let wanted: Vec<u8> = table.entries.iter().flat_map(word).collect();
        let (start, end) = (table.address, table.address + wanted.len() as u32);
        let reaches = |&(&from, all): &(&u32, &Vec<&[u8]>)| {
            all.iter().any(|it| from + it.len() as u32 > start)
        };
        let overlapping = pieces.range(..end).filter(reaches);
        if !overlapping.eq([(&start, &vec![&wanted[..]])]) {
            return Err(format!(
                "the table at {start} does not hold the addresses of its blocks"
            ));
        }
    }
    Ok(())
}

/// A branch instruction, with what its immediates hold.
struct Branch<'a> {
    instruction: &'a Instruction,
    operation: &'a Operation,
    data_type: DataType,
    known: Vec<Contents>,
    condition: NodeId,
    target: BranchTarget,
}

impl<'a> Branch<'a> {
    fn new(instruction: &'a Instruction, subject: &Subject<'a>) -> Option<Self> {
        let Kind::Main {
            opcode, data_type, ..
        } = instruction.kind
        else {
            return None;
        };
        let operation = subject.target.isa.operation(opcode);
        let Behaviour::Branch { condition, target } = operation.meaning.action else {
            return None;
        };
        let contents = |(index, operand): (usize, &Operand)| match *operand {
            Operand::Immediate(number) => Some(operation.immediate(data_type, index, number)),
            _ => None,
        };
        Some(Branch {
            instruction,
            operation,
            data_type,
            known: instruction
                .operands
                .iter()
                .enumerate()
                .map(contents)
                .collect(),
            condition,
            target,
        })
    }

    /// A node's value, if the immediates alone decide it.
    fn fixed(&self, node: NodeId) -> Option<u128> {
        let meaning = &self.operation.meaning;
        let value = meaning.lane_of(node, 0, self.data_type, &self.known).ok()?;
        value.filter(|_| !meaning.is_volatile())
    }

    fn is_always_taken(&self) -> bool {
        self.fixed(self.condition).is_some_and(|it| it != 0)
    }

    fn lead(&self) -> Lead {
        match self.target {
            BranchTarget::Label(index) => match self.instruction.operands[usize::from(index)] {
                Operand::Immediate(bundle) => Lead::Bundle(bundle),
                _ => Lead::Register,
            },
            BranchTarget::Computed(node) => {
                (self.fixed(node)).map_or(Lead::Register, |it| Lead::Bundle(it as u32))
            }
        }
    }

    /// The one register that it writes, and what it writes there, if it issues just before `end`.
    fn link(&self, end: u32, subject: &Subject) -> Option<(Register, u32)> {
        let environment = Environment {
            next_bundle: end,
            ..Environment::default()
        };
        let [write] = self.instruction.writes(subject.target)[..] else {
            return None;
        };
        let value = self
            .operation
            .result(0, self.data_type, &self.known, environment);
        Some((write.register, value.ok()??.try_into().ok()?))
    }
}
