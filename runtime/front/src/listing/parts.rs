//! Splits the operations that use state or have destinations into operations with one job each.
//!
//! The parts of such an instruction act in different cycles: a stepping store writes its address at
//! once, and memory after its latency. Apart, each is a statement that can be placed where it lands.

use bowyer_model::{Assignment, Behaviour, Effect, Isa, Opcode, OperandKind, Operation, Storage};

pub struct Parts {
    /// The listing's own instruction set, and then the parts. These read no state, and have at most
    /// one result.
    pub isa: Isa,
    /// By the opcodes of the listing's own.
    splits: Vec<Split>,
}

/// The operations that together do what one does. Each takes all of its operands.
pub struct Split {
    /// The action, unless there is none or it is done for a result.
    pub action: Option<Opcode>,
    pub results: Vec<Opcode>,
}

impl Parts {
    pub fn new(own: &Isa) -> Parts {
        let mut isa = own.clone();
        let split = |opcode| split(opcode, isa.operations.to_mut());
        let splits = own.opcodes().map(split).collect();
        Parts { isa, splits }
    }

    pub fn of(&self, opcode: Opcode) -> &Split {
        &self.splits[usize::from(opcode.0)]
    }
}

/// The name of the operation that a part comes from.
pub fn whole_name(name: &str) -> &str {
    name.split_once(' ').map_or(name, |(whole, _)| whole)
}

fn split(opcode: Opcode, operations: &mut Vec<Operation>) -> Split {
    let mut whole = operations[usize::from(opcode.0)].clone();
    let is_state = |kind: &OperandKind| matches!(kind, OperandKind::State(_));
    let has_response = matches!(
        whole.meaning.action,
        Behaviour::Load(_) | Behaviour::Host { .. }
    );
    let is_single = whole.meaning.destinations().is_empty()
        && (!whole.has_result() || has_response || whole.effect() == Effect::Pure);
    if is_single && !whole.operands.iter().any(is_state) {
        return Split {
            action: (!whole.has_result()).then_some(opcode),
            results: whole.has_result().then_some(opcode).into_iter().collect(),
        };
    }
    for kind in whole.operands.to_mut().iter_mut().filter(|it| is_state(it)) {
        *kind = OperandKind::Any;
    }
    let mut add = |part: Operation| {
        let name = format!("{} {}", whole.name, operations.len()).into();
        operations.push(Operation { name, ..part });
        Opcode(operations.len() as u16 - 1)
    };
    let meaning = &whole.meaning;
    let results = meaning
        .results
        .iter()
        .map(|&it| add(result_part(&whole, it)))
        .collect();
    let is_done = meaning.action == Behaviour::None
        || meaning
            .results
            .iter()
            .any(|it| meaning.reads_response(it.value));
    let action = (!is_done).then(|| {
        let mut part = whole.clone();
        part.meaning.results = Vec::new().into();
        add(part)
    });
    Split { action, results }
}

/// It keeps the action only if it needs the response.
fn result_part(whole: &Operation, assignment: Assignment) -> Operation {
    let mut part = whole.clone();
    let storage = Storage::Result;
    part.meaning.results = vec![Assignment {
        storage,
        ..assignment
    }]
    .into();
    if !whole.meaning.reads_response(assignment.value) {
        part.meaning.action = Behaviour::None;
    }
    for kind in part
        .operands
        .to_mut()
        .iter_mut()
        .filter(|it| **it == OperandKind::Label)
    {
        *kind = OperandKind::Immediate;
    }
    part
}
