//! A listing with the timing taken out: a graph of statements over variables, not yet in SSA form.

use bowyer_model::{DataType, Isa, Opcode, Width};
use cranelift_entity::{EntitySet, PrimaryMap, entity_impl};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// A register, a value in flight, an argument, or a promoted word of memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Variable(u32);
entity_impl!(Variable, "x");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Node(u32);
entity_impl!(Node, "node");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ProcedureId(u32);
entity_impl!(ProcedureId, "procedure");

#[derive(Clone, Default)]
pub struct Flow {
    /// The program starts in the first, to which no edge leads.
    pub nodes: PrimaryMap<Node, NodeData>,
    pub variables: PrimaryMap<Variable, ()>,
    pub arguments: Vec<Variable>,
    /// The words of the result area, when the program ends.
    pub result: Vec<Variable>,
    pub procedures: PrimaryMap<ProcedureId, Procedure>,
}

#[derive(Clone, Default)]
pub struct NodeData {
    pub statements: Vec<Statement>,
    pub exit: Exit,
    /// Where in the listing it came from, which keeps the layout.
    pub bundle: u32,
}

/// Variables are global: a procedure reads and writes those of its callers.
#[derive(Clone)]
pub struct Procedure {
    pub entry: Node,
    /// All that it, or a procedure that it calls, may write.
    pub writes: EntitySet<Variable>,
}

#[derive(Clone)]
pub enum Statement {
    Move {
        to: Variable,
        from: Input,
    },
    /// A move of the low 32 or 64 bits.
    Narrow {
        to: Variable,
        from: Variable,
        width: Width,
    },
    Operation {
        to: Option<Variable>,
        operation: Operation,
    },
}

/// An operation of the listing's own tile, or a part of one. A branch's target is among its operands.
#[derive(Clone)]
pub struct Operation {
    pub opcode: Opcode,
    pub data_type: DataType,
    pub operands: SmallVec<[Input; 3]>,
    pub line: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    Variable(Variable),
    Immediate(u32),
}

#[derive(Clone, Default)]
pub enum Exit {
    Jump(Node),
    Branch {
        operation: Operation,
        taken: Node,
        next: Node,
    },
    Call {
        procedure: ProcedureId,
        resume: Node,
    },
    Return(ProcedureId),
    End,
    /// The listing faults here.
    #[default]
    Trap,
}

impl Flow {
    pub const START: Node = Node(0);

    /// The nodes of one procedure, or of the main program, in the listing's order after `entry`.
    pub fn reachable(&self, entry: Node) -> Vec<Node> {
        let (mut found, mut seen, mut next) = (vec![entry], FxHashSet::from_iter([entry]), 0);
        while let Some(&node) = found.get(next) {
            found.extend(
                self.nodes[node]
                    .exit
                    .successors()
                    .filter(|&to| seen.insert(to)),
            );
            next += 1;
        }
        found[1..].sort_by_key(|&node| (self.nodes[node].bundle, node));
        found
    }

    /// All but the branches.
    pub fn operations(&self) -> impl Iterator<Item = &Operation> {
        self.nodes.values().flat_map(NodeData::operations)
    }

    /// Whether any value can have more than 32 bits.
    pub fn has_words(&self, isa: &Isa) -> bool {
        self.operations()
            .any(|it| isa.operation(it.opcode).result_type(it.data_type).bytes() > 4)
    }

    /// Where every value has 32 bits, a move that cuts one short is a plain move.
    pub fn drop_needless_narrowing(&mut self, isa: &Isa) {
        if self.has_words(isa) {
            return;
        }
        for statement in self.nodes.values_mut().flat_map(|it| &mut it.statements) {
            if let Statement::Narrow { to, from, .. } = *statement {
                let from = Input::Variable(from);
                *statement = Statement::Move { to, from };
            }
        }
    }
}

impl NodeData {
    pub fn operations(&self) -> impl Iterator<Item = &Operation> {
        self.statements
            .iter()
            .filter_map(|statement| match statement {
                Statement::Operation { operation, .. } => Some(operation),
                _ => None,
            })
    }
}

impl Statement {
    /// A store of `value`, or a load into `to`, of 32 bits at a fixed address.
    pub fn word_access(
        opcode: Opcode,
        value: Option<Input>,
        address: u32,
        to: Option<Variable>,
    ) -> Self {
        let operands = value
            .into_iter()
            .chain([address, 0].map(Input::Immediate))
            .collect();
        let operation = Operation {
            opcode,
            data_type: DataType::U32,
            operands,
            line: 0,
        };
        Statement::Operation { to, operation }
    }

    pub fn written(&self) -> Option<Variable> {
        match *self {
            Statement::Move { to, .. } | Statement::Narrow { to, .. } => Some(to),
            Statement::Operation { to, .. } => to,
        }
    }

    pub fn reads(&self) -> SmallVec<[Variable; 3]> {
        match self {
            Statement::Move { from, .. } => from.variable().into_iter().collect(),
            Statement::Narrow { from, .. } => [*from].into_iter().collect(),
            Statement::Operation { operation, .. } => operation.reads().collect(),
        }
    }
}

impl Operation {
    pub fn reads(&self) -> impl Iterator<Item = Variable> {
        self.operands.iter().filter_map(|input| input.variable())
    }
}

impl Input {
    pub fn variable(self) -> Option<Variable> {
        match self {
            Input::Variable(variable) => Some(variable),
            Input::Immediate(_) => None,
        }
    }

    pub fn immediate(self) -> Option<u32> {
        match self {
            Input::Variable(_) => None,
            Input::Immediate(value) => Some(value),
        }
    }
}

impl Exit {
    /// Within the procedure, so a call leads to where it resumes.
    pub fn successors(&self) -> impl Iterator<Item = Node> + use<> {
        let pair = match *self {
            Exit::Jump(to) | Exit::Call { resume: to, .. } => [Some(to), None],
            Exit::Branch { taken, next, .. } => [Some(taken), Some(next)],
            Exit::Return(_) | Exit::End | Exit::Trap => [None, None],
        };
        pair.into_iter().flatten()
    }

    pub fn redirect(&mut self, from: Node, to: Node) {
        let pair = match self {
            Exit::Jump(node) | Exit::Call { resume: node, .. } => [Some(node), None],
            Exit::Branch { taken, next, .. } => [Some(taken), Some(next)],
            Exit::Return(_) | Exit::End | Exit::Trap => [None, None],
        };
        pair.into_iter()
            .flatten()
            .filter(|node| **node == from)
            .for_each(|node| *node = to);
    }
}
