//! A very small program in SSA form. It displays as MIR.

use bowyer_random::{Feature, Features, pick};
use fastrand::Rng;
use std::fmt;

/// Values are numbered from 0, the arguments first.
pub type Value = u8;

/// How MIR names the program's first arguments.
const LIVE_INS: [&str; 2] = ["%r5_0", "%r7_0"];

/// A load that also gives its address. The search sees that second result as an operation of its
/// own, a `STEP`, which follows the load in the block and must issue with it.
pub const STEPPING_LOAD: &str = "ldpi";
pub const STEP: &str = "step";

/// For each block, its immediate dominator and its successors, the target of a branch first.
type Shape = &'static [(usize, &'static [usize])];

const STRAIGHT: Shape = &[(0, &[])];
const SKIP: Shape = &[(0, &[2, 1]), (0, &[2]), (0, &[])];
const DIAMOND: Shape = &[(0, &[2, 1]), (0, &[3]), (0, &[3]), (0, &[])];
const LOOP: Shape = &[(0, &[1]), (0, &[1, 2]), (1, &[])];
const WHILE: Shape = &[(0, &[1]), (0, &[3, 2]), (1, &[1]), (1, &[])];

#[derive(Clone)]
pub struct Program {
    pub arguments: usize,
    pub values: usize,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Default)]
pub struct Block {
    pub phis: Vec<Phi>,
    /// A branch is last.
    pub operations: Vec<Operation>,
    pub successors: Vec<usize>,
    pub frequency: u32,
    /// How often its branch is taken. It is known only where frequencies balance, and else is 0.
    pub taken: u32,
}

#[derive(Clone)]
pub struct Phi {
    pub result: Value,
    /// Each with its predecessor.
    pub sources: Vec<(usize, Value)>,
}

#[derive(Clone)]
pub struct Operation {
    pub name: &'static str,
    pub result: Option<Value>,
    /// `None` stands for an immediate.
    pub operands: Vec<Option<Value>>,
    /// Its first immediate is a long one.
    pub is_long: bool,
}

impl Program {
    pub fn random(rng: &mut Rng, most_arguments: usize, features: Features) -> Program {
        loop {
            if let Some(program) = Program::attempt(rng, most_arguments, features) {
                return program;
            }
        }
    }

    fn attempt(rng: &mut Rng, most_arguments: usize, features: Features) -> Option<Program> {
        let shape = pick(rng, &[STRAIGHT, STRAIGHT, SKIP, DIAMOND, LOOP, LOOP, WHILE]);
        let arguments = most_arguments.min(rng.usize(1..=LIVE_INS.len()));
        let mut program = Program {
            arguments,
            values: arguments,
            blocks: Vec::new(),
        };
        // For each block, the values that may be used at its end.
        let mut scopes: Vec<Vec<Value>> = Vec::new();
        let predecessors =
            |to: usize| (0..shape.len()).filter(move |&it| shape[it].1.contains(&to));
        for (index, &(dominator, successors)) in shape.iter().enumerate() {
            let inherited = scopes.get(dominator).cloned();
            let mut scope = inherited.unwrap_or_else(|| (0..arguments as Value).collect());
            let mut block = Block {
                successors: successors.into(),
                frequency: pick(rng, &[1, 1, 2, 3, 10]),
                ..Block::default()
            };
            if predecessors(index).count() > 1 {
                for _ in 0..pick(rng, &[1, 1, 2]).min(scope.len()) {
                    let (result, sources) = (program.define(&mut scope), Vec::new());
                    block.phis.push(Phi { result, sources });
                }
            }
            let count = match shape.len() {
                1 => rng.usize(3..8),
                _ => pick(rng, &[1, 1, 2]),
            };
            for left in (0..count).rev() {
                let is_last = left == 0 && successors.is_empty();
                let operation = program.operation(rng, &mut scope, is_last);
                (block.operations).extend(program.with(features, operation, rng, &mut scope));
            }
            if successors.first().is_some_and(|&to| to != index + 1) {
                let condition = (successors.len() > 1).then(|| recent(rng, &scope));
                (block.operations).push(Operation::new("brnz", None, vec![condition]));
            }
            program.blocks.push(block);
            scopes.push(scope);
        }
        for (index, block) in program.blocks.iter_mut().enumerate() {
            let from: Vec<_> = predecessors(index).collect();
            connect(rng, &mut block.phis, &from, &scopes)?;
        }
        if features.has(Feature::SlowBranch) {
            program.balance(shape, pick(rng, &[1, 1, 2]), pick(rng, &[1, 2, 3, 9]));
        }
        Some(program)
    }

    /// Gives frequencies that tell how often each branch is taken. The first branch that has a
    /// condition is taken `taken` times, and falls through `falls` times.
    fn balance(&mut self, shape: Shape, falls: u32, taken: u32) {
        let both = falls + taken;
        let counts: &[(u32, u32)] = match shape {
            SKIP => &[(both, taken), (falls, 0), (both, 0)],
            DIAMOND => &[(both, taken), (falls, falls), (taken, 0), (both, 0)],
            LOOP => &[(falls, 0), (both, taken), (falls, 0)],
            WHILE => &[(taken, 0), (both, taken), (falls, falls), (taken, 0)],
            _ => &[(both, 0)],
        };
        for (block, &counts) in self.blocks.iter_mut().zip(counts) {
            (block.frequency, block.taken) = counts;
        }
    }

    /// The operation, or one like it that uses the features.
    fn with(
        &mut self,
        features: Features,
        mut operation: Operation,
        rng: &mut Rng,
        scope: &mut Vec<Value>,
    ) -> Vec<Operation> {
        if features.has(Feature::Stepping) && matches!(operation.name, "ld" | "iadd" | "imul") {
            operation.name = STEPPING_LOAD;
            let step = Operation::new(STEP, Some(self.define(scope)), Vec::new());
            return vec![operation, step];
        }
        // The compiler would tell different addresses apart, and change the order of their accesses.
        let data = match operation.name {
            "ld" => &[][..],
            "st" => &operation.operands[..1],
            _ => &operation.operands,
        };
        operation.is_long =
            features.has(Feature::Immediates) && data.contains(&None) && rng.u8(..4) > 0;
        vec![operation]
    }

    pub fn shape(&self) -> &'static str {
        let goes_back =
            |(index, block): (usize, &Block)| (block.successors.iter()).any(|&to| to <= index);
        match self.blocks.len() {
            1 => "of one block",
            _ if self.blocks.iter().enumerate().any(goes_back) => "with a loop",
            _ => "with a choice",
        }
    }

    fn define(&mut self, scope: &mut Vec<Value>) -> Value {
        let value = self.values as Value;
        self.values += 1;
        scope.push(value);
        value
    }

    fn operation(&mut self, rng: &mut Rng, scope: &mut Vec<Value>, is_last: bool) -> Operation {
        const PRODUCERS: [(&str, usize); 8] = [
            ("const", 1),
            ("icopy", 1),
            ("iadd", 2),
            ("imul", 2),
            ("ishl", 2),
            ("ishl", 2),
            ("blend", 3),
            ("ld", 2),
        ];
        const SINKS: [(&str, usize); 3] = [("printLn", 1), ("printLn", 1), ("st", 3)];
        let is_sink = is_last || !scope.is_empty() && rng.u8(..5) == 0;
        let (name, count) = pick(rng, if is_sink { &SINKS } else { &PRODUCERS });
        let operand = |index| {
            let is_value = name != "const" && !scope.is_empty() && rng.usize(..=index) == 0;
            is_value.then(|| recent(rng, scope))
        };
        let operands = (0..count).map(operand).collect();
        Operation::new(name, (!is_sink).then(|| self.define(scope)), operands)
    }
}

fn recent(rng: &mut Rng, scope: &[Value]) -> Value {
    scope[rng.usize(..scope.len()).max(rng.usize(..scope.len()))]
}

/// Gives phis their sources. The search keeps one value in a place, so no phi may always equal
/// another value. Therefore the first predecessor gives each phi a different value, and the second
/// gives a phi neither that value nor the phi itself.
fn connect(rng: &mut Rng, phis: &mut [Phi], from: &[usize], scopes: &[Vec<Value>]) -> Option<()> {
    let &[first, second] = from else {
        return Some(());
    };
    let mut unused = scopes[first].clone();
    for phi in phis {
        let one = recent(rng, &unused);
        unused.retain(|&value| value != one);
        let mut others = scopes[second].clone();
        others.retain(|&value| value != one && value != phi.result);
        let other = (!others.is_empty()).then(|| recent(rng, &others))?;
        phi.sources = vec![(first, one), (second, other)];
    }
    Some(())
}

impl Operation {
    pub fn new(name: &'static str, result: Option<Value>, operands: Vec<Option<Value>>) -> Self {
        Operation {
            name,
            result,
            operands,
            is_long: false,
        }
    }

    pub fn is_load(&self) -> bool {
        matches!(self.name, "ld" | STEPPING_LOAD)
    }

    pub fn reads(&self) -> impl Iterator<Item = Value> {
        self.operands.iter().flatten().copied()
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (index, block) in self.blocks.iter().enumerate() {
            writeln!(f, "bb.{index} (freq {}):", block.frequency)?;
            let arguments = if index == 0 { self.arguments } else { 0 };
            for (value, register) in LIVE_INS[..arguments].iter().enumerate() {
                writeln!(f, "  %{value} = COPY {register}")?;
            }
            for Phi { result, sources } in &block.phis {
                let source = |(from, value): &(usize, Value)| format!("%{value}, %bb.{from}");
                let sources: Vec<_> = sources.iter().map(source).collect();
                writeln!(f, "  %{result} = PHI {}", sources.join(", "))?;
            }
            for operation in block.operations.iter().filter(|it| it.name != STEP) {
                let spell = |it: &Option<Value>| it.map_or("4".into(), |it| format!("%{it}"));
                let mut operands: Vec<_> = operation.operands.iter().map(spell).collect();
                let first_immediate = operation.operands.iter().position(Option::is_none);
                if let Some(at) = first_immediate.filter(|_| operation.is_long) {
                    operands[at] = "70001".into();
                }
                if operation.name == "brnz" {
                    operands.push(format!("%bb.{}", block.successors[0]));
                }
                let result = operation.result.map(|it| match operation.name {
                    STEPPING_LOAD => format!("%{it}, %{} = ", it + 1),
                    _ => format!("%{it} = "),
                });
                let (result, name) = (result.unwrap_or_default(), operation.name);
                writeln!(f, "  {result}{name}.1s32 {}", operands.join(", "))?;
            }
        }
        Ok(())
    }
}
