//! What the source promises or asks besides its operations: loop hints, aligned pointers and the
//! scopes of `restrict` pointers. They are noted while a function is read, and applied to the whole.

use super::lifetimes::Lifetimes;
use bowyer_ir::{
    Block, Cfg, Dominators, Function, LoopHints, Loops, Operand, RestrictScope, RestrictSet,
    Terminator, Value,
};
use cranelift_entity::SecondaryMap;

/// The functions whose calls mark the scope of a local `restrict` pointer.
pub const RESTRICT_START: &str = "__bowyer_restrict_start";
pub const RESTRICT_END: &str = "__bowyer_restrict_end";

#[derive(Default)]
pub struct Promises {
    /// The blocks whose branches had a loop's metadata.
    pub latches: Vec<(Block, LoopHints)>,
    pub alignments: Vec<Alignment>,
    /// Only iteration mapping needs them.
    pub lifetimes: Option<Lifetimes>,
    /// A scope's index is its bit.
    pub scopes: Vec<RestrictScope>,
    /// Each mark of a local pointer's scope, with the index of the instruction that it comes before.
    pub marks: SecondaryMap<Block, Vec<(usize, Mark)>>,
}

/// A pointer, and an equal value that shows its alignment.
pub struct Alignment {
    pub pointer: Value,
    pub masked: Value,
    /// The masked value is there from this instruction on.
    pub from: (Block, usize),
}

#[derive(Clone, Copy)]
pub enum Mark {
    /// With the scope's bit, or with none if they have run out.
    Start(RestrictSet),
    /// The end of the innermost scope.
    End,
}

impl Promises {
    /// Returns the scope's bit, if one is left.
    pub fn add_scope(&mut self, scope: RestrictScope) -> RestrictSet {
        let bit = RestrictSet::checked_shl(1, self.scopes.len() as u32);
        self.scopes.extend(bit.map(|_| scope));
        bit.unwrap_or(0)
    }

    pub fn apply(mut self, function: &mut Function) {
        let lifetimes = self.lifetimes.take();
        self.apply_promises(function);
        lifetimes.into_iter().for_each(|it| it.apply(function));
    }

    fn apply_promises(self, function: &mut Function) {
        if self.latches.is_empty() && self.alignments.is_empty() && self.scopes.is_empty() {
            return;
        }
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        for &(block, hints) in &self.latches {
            place_hints(function, &loops, block, hints);
        }
        // The later of two promises about one pointer starts from the result of the earlier.
        for alignment in self.alignments.iter().rev() {
            if cfg.is_reachable(alignment.from.0) && !varies(function, &loops, alignment) {
                use_masked(function, &dominators, alignment);
            }
        }
        if let Some(open) = self.open_scopes(function, &cfg) {
            for &block in &cfg.order {
                self.enclose(function, block, open[block].clone().unwrap_or_default());
            }
        }
        function.declare_restrict(&self.scopes, 0);
    }

    /// The scopes that are open at the start of each block, innermost last. One on which the paths
    /// disagree has no bit. `None` if the marks do not pair up.
    fn open_scopes(
        &self,
        function: &Function,
        cfg: &Cfg,
    ) -> Option<SecondaryMap<Block, Option<Vec<RestrictSet>>>> {
        let mut open = SecondaryMap::<Block, Option<Vec<RestrictSet>>>::new();
        open[function.entry()] = Some(Vec::new());
        let mut pending = vec![cfg.order[0]];
        while let Some(block) = pending.pop() {
            let mut stack = open[block].clone()?;
            for &(_, mark) in &self.marks[block] {
                mark.apply(&mut stack)?;
            }
            let terminator = &function.blocks[block].terminator;
            if matches!(terminator, Terminator::Return(_)) && !stack.is_empty() {
                return None;
            }
            // A scope need not be closed before the program stops.
            for next in terminator.successors().filter(|&it| !stops(function, it)) {
                let known = open[next].as_ref().unwrap_or(&stack);
                (known.len() == stack.len()).then_some(())?;
                let met = Some(known.iter().zip(&stack).map(|(a, b)| a & b).collect());
                if open[next] != met {
                    open[next] = met;
                    pending.push(next);
                }
            }
        }
        Some(open)
    }

    /// Tells each instruction of the block which scopes it lies in.
    fn enclose(&self, function: &mut Function, block: Block, mut stack: Vec<RestrictSet>) {
        let mut marks = self.marks[block].iter().peekable();
        for (index, inst) in function.blocks[block].insts.iter_mut().enumerate() {
            while let Some((_, mark)) = marks.next_if(|it| it.0 <= index) {
                mark.apply(&mut stack);
            }
            inst.restrictions.avoids |= stack.iter().fold(0, |all, bit| all | bit);
        }
    }
}

impl Mark {
    /// `None` if there is no scope to end.
    fn apply(self, stack: &mut Vec<RestrictSet>) -> Option<()> {
        match self {
            Mark::Start(bit) => stack.push(bit),
            Mark::End => _ = stack.pop()?,
        }
        Some(())
    }
}

fn stops(function: &Function, block: Block) -> bool {
    use Terminator::*;
    matches!(
        function.blocks[block].terminator,
        Unreachable | Trap | Exit(_)
    )
}

/// Puts the hints on the edge back to the header of the block's loop. Clang may have split that edge.
fn place_hints(function: &mut Function, loops: &Loops, mut block: Block, mut hints: LoopHints) {
    let Some(id) = loops.innermost(block) else {
        return;
    };
    let successors = function.blocks[block].terminator.successors();
    let (inside, outside): (Vec<_>, Vec<_>) = successors.partition(|&to| loops.contains(id, to));
    // A branch that does not leave the loop may be what remains of an inner loop's.
    if outside.is_empty() {
        hints.safe_distance = 0;
    }
    if let [next] = inside[..]
        && next != loops[id].header
        && matches!(function.blocks[next].terminator, Terminator::Jump(_))
    {
        block = next;
    }
    let edges = function.blocks[block].terminator.edges_mut();
    for edge in edges.filter(|edge| edge.to == loops[id].header) {
        edge.hints = hints;
    }
}

/// Whether the pointer changes in an inner loop, where a mask would hide its stride.
fn varies(function: &Function, loops: &Loops, alignment: &Alignment) -> bool {
    let around = loops.innermost(alignment.from.0);
    around.is_some_and(|id| {
        let mut blocks = loops[id].blocks.iter().map(|&it| &function.blocks[it]);
        loops[id].is_innermost
            && blocks.any(|data| {
                let results = data.insts.iter().flat_map(|inst| &inst.results);
                (data.params.iter().chain(results)).any(|&it| it == alignment.pointer)
            })
    })
}

/// Replaces the uses of the pointer that the promise dominates.
fn use_masked(function: &mut Function, dominators: &Dominators, alignment: &Alignment) {
    let (start, index) = alignment.from;
    let replace = |operand: Operand| match operand == alignment.pointer.into() {
        true => alignment.masked.into(),
        false => operand,
    };
    function.pass_name(alignment.pointer, alignment.masked);
    for &block in &function.layout {
        let data = &mut function.blocks[block];
        if block == start {
            let later = data.insts[index..].iter_mut();
            later
                .flat_map(|inst| &mut inst.args)
                .for_each(|arg| *arg = replace(*arg));
            data.terminator.map_operands(replace);
        } else if dominators.dominates(start, block) {
            data.map_operands(replace);
        }
    }
}
