//! The cuts of each value of a function, found bottom-up, and the matches of their cones.

use super::cone::{Arg, Cone, Goal, is_step};
use super::forms::{Form, Role};
use super::search::{Guess, Input, Matcher};
use bowyer_ir::definitions::Definitions;
use bowyer_ir::range::Range;
use bowyer_ir::ranges::Ranges;
use bowyer_ir::{Block, Cfg, Function, Global, GlobalId, Inst, Op, Operand, Type, Value};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use smallvec::{SmallVec, smallvec};
use std::rc::Rc;

const MOST_LEAVES: usize = 5;
/// Of a value's cuts with one number of leaves, those with the smallest cones are kept, and those
/// with the largest, which reach back to the operands of a long idiom.
const SMALLEST_KEPT: usize = 10;
const LARGEST_KEPT: usize = 4;
/// A cut that has all the leaves of another is seldom of use, unless its cone is this small.
const REDUNDANT_STEPS: usize = 4;

#[derive(Clone)]
struct Cut {
    /// Sorted.
    leaves: SmallVec<[Operand; 4]>,
    /// At least the size of its cone.
    steps: usize,
}

/// Where an instruction stands.
#[derive(Clone, Copy)]
struct Site<'f> {
    inst: &'f Inst,
    block: Block,
    index: usize,
}

pub struct Cuts<'f> {
    function: &'f Function,
    ranges: Ranges<'f>,
    uses: SecondaryMap<Value, u32>,
    /// The bytes that each use of a value stores, if it has only such uses.
    stored_bytes: SecondaryMap<Value, (u32, u8)>,
    sites: SecondaryMap<Value, Option<Site<'f>>>,
    cuts: SecondaryMap<Value, Vec<Cut>>,
    limits: Limits,
}

/// Which cuts are wanted.
#[derive(Clone, Copy)]
pub struct Limits {
    pub leaves: usize,
    pub steps: usize,
    pub is_step: fn(&Inst, &Function) -> bool,
}

/// A cone, and what it stands for in the function.
pub struct Piece {
    pub cone: Cone,
    pub leaves: SmallVec<[Operand; 4]>,
    /// The result of each step.
    pub values: SmallVec<[Value; 8]>,
}

/// An instruction that seems to do what a piece of the function does. Its guess is yet to be proved.
#[derive(Clone)]
pub struct Match<'t> {
    pub form: Rc<Form<'t>>,
    pub guess: Guess<'t>,
    /// For each of the form's slots.
    pub inputs: SmallVec<[Input; 4]>,
    /// The values below the root, in its block, that nothing else then needs.
    pub spared: Vec<Value>,
}

impl Match<'_> {
    /// The value of the load that the instruction takes over, if it is one that loads.
    pub fn loaded(&self) -> Option<Value> {
        let index = self
            .form
            .slots
            .iter()
            .position(|slot| slot.operand.is_none())?;
        match self.inputs[index] {
            Input::Leaf(operand) => operand.as_value(),
            Input::Constant(_) => None,
        }
    }
}

impl<'f> Cuts<'f> {
    pub fn new(
        function: &'f Function,
        globals: &'f PrimaryMap<GlobalId, Global>,
        matcher: &Matcher,
    ) -> Self {
        Self::with_params(function, globals, matcher, &[])
    }

    /// The same, given ranges for the function's parameters.
    pub fn with_params(
        function: &'f Function,
        globals: &'f PrimaryMap<GlobalId, Global>,
        matcher: &Matcher,
        params: &[Range],
    ) -> Self {
        let has_vectors = function.values.values().any(|ty| !ty.is_scalar());
        let forms = matcher
            .forms()
            .filter(|form| has_vectors || !form.has_long_vectors());
        let leaves = forms.clone().map(Form::registers).max();
        let limits = Limits {
            leaves: leaves.unwrap_or(0).min(MOST_LEAVES),
            steps: forms.map(|form| form.most_steps).max().unwrap_or(0),
            is_step,
        };
        Self::within(limits, function, globals, params)
    }

    pub fn within(
        limits: Limits,
        function: &'f Function,
        globals: &'f PrimaryMap<GlobalId, Global>,
        params: &[Range],
    ) -> Self {
        let (cfg, definitions) = (Cfg::new(function), Definitions::new(function));
        let mut cuts = Cuts {
            function,
            ranges: Ranges::with_params(function, &cfg, &definitions, globals, params),
            uses: function.use_counts(),
            stored_bytes: SecondaryMap::new(),
            sites: SecondaryMap::new(),
            cuts: SecondaryMap::new(),
            limits,
        };
        for &block in &cfg.order {
            for (index, inst) in function.blocks[block].insts.iter().enumerate() {
                cuts.add(Site { inst, block, index });
            }
        }
        cuts
    }

    pub fn range(&self, operand: Operand) -> Range {
        self.ranges.of(operand, &self.function.values)
    }

    pub fn definition(&self, value: Value) -> Option<&'f Inst> {
        self.sites[value].map(|site| site.inst)
    }

    pub fn uses(&self, value: Value) -> u32 {
        self.uses[value]
    }

    /// What an instruction must give in place of this value.
    pub fn goal(&self, value: Value) -> Goal {
        match self.stored_bytes[value] {
            (stores, bytes @ (1 | 2))
                if stores == self.uses[value] && self.function.values[value] == Type::I32 =>
            {
                Goal::LowBytes(bytes)
            }
            _ => Goal::Value,
        }
    }

    /// The cone of each of the value's cuts.
    pub fn pieces(&self, root: Value, goal: Goal) -> impl Iterator<Item = Piece> {
        self.cuts[root]
            .iter()
            .filter_map(move |cut| self.piece(root, cut, goal))
    }

    /// The matches of those pieces that `is_wanted` accepts, smaller ones first.
    pub fn matches<'t>(
        &self,
        root: Value,
        goal: Goal,
        matcher: &mut Matcher<'t>,
        is_wanted: impl Fn(&Piece) -> bool,
    ) -> Vec<Match<'t>> {
        let mut matches = Vec::new();
        for piece in self.pieces(root, goal).filter(is_wanted) {
            for guess in matcher.guess(&piece.cone).iter() {
                let found = Match {
                    form: Rc::clone(&guess.form),
                    guess: guess.clone(),
                    inputs: guess.inputs(&piece.leaves),
                    spared: self.spared(&piece),
                };
                if !matches!(found.form.role, Role::Loads(..)) || self.can_load_at(root, &found) {
                    matches.push(found);
                }
            }
        }
        matches
    }

    /// Whether the match's load is one that only it needs, and that may move down to the root.
    fn can_load_at(&self, root: Value, found: &Match) -> bool {
        let loaded = found
            .loaded()
            .and_then(|value| Some((value, self.sites[value]?, self.sites[root]?)));
        let Some((value, load, root)) = loaded.filter(|(_, load, root)| load.block == root.block)
        else {
            return false;
        };
        let is_plain = |inst: &Inst| matches!(inst.op, Op::Load(access) if !access.volatile);
        let between = &self.function.blocks[load.block].insts[load.index..root.index];
        let readers = found
            .spared
            .iter()
            .filter_map(|&it| self.definition(it))
            .chain([root.inst]);
        let reads = readers
            .flat_map(|inst| &inst.args)
            .filter(|&&arg| arg == value.into());
        load.inst
            .memory_op()
            .is_some_and(|it| u32::from(it.access.bytes) == found.form.data_type.bytes())
            && between
                .iter()
                .all(|inst| is_plain(inst) || is_step(inst, self.function))
            && !self.function.values[value].is_wide_scalar()
            && reads.count() == self.uses[value] as usize
            && found
                .inputs
                .iter()
                .filter(|&&it| it == Input::Leaf(value.into()))
                .count()
                == 1
    }

    /// The values below a piece's root, in its block, that only the piece needs.
    pub fn spared(&self, piece: &Piece) -> Vec<Value> {
        let block = |value| self.sites[value].map(|site: Site| site.block);
        let (last, mut spared) = (piece.values.len() - 1, Vec::new());
        let mut dead_uses = vec![0; piece.values.len()];
        for (index, &value) in piece.values.iter().enumerate().rev() {
            if index == last
                || dead_uses[index] == self.uses[value] && block(value) == block(piece.values[last])
            {
                spared.extend((index < last).then_some(value));
                for &arg in &piece.cone.steps[index].args {
                    if let Arg::Step(read) = arg {
                        dead_uses[usize::from(read)] += 1;
                    }
                }
            }
        }
        spared
    }

    fn add(&mut self, site: Site<'f>) {
        if let (&Op::Store(access), Some(&Operand::Value(value))) =
            (&site.inst.op, site.inst.args.first())
        {
            let (stores, bytes) = self.stored_bytes[value];
            self.stored_bytes[value] = (stores + 1, bytes.max(access.bytes));
        }
        let Some(result) = site.inst.result() else {
            return;
        };
        self.sites[result] = Some(site);
        if !(self.limits.is_step)(site.inst, self.function) {
            return;
        }
        let mut cuts = vec![Cut {
            leaves: SmallVec::new(),
            steps: 1,
        }];
        for &arg in site.inst.args.iter().filter(|arg| arg.as_const().is_none()) {
            cuts = self.merged(&cuts, arg, site.block);
        }
        // A sum of sizes counts a shared step twice, so measure the cones that seem too large.
        cuts.retain_mut(|cut| {
            cut.steps <= self.limits.steps
                || self
                    .piece(result, cut, Goal::Value)
                    .map(|it| cut.steps = it.values.len())
                    .is_some()
        });
        cuts.sort_by_key(|cut| cut.steps);
        self.cuts[result] = cuts;
    }

    /// Each of `cuts` together with each cut of one more operand.
    fn merged(&self, cuts: &[Cut], arg: Operand, block: Block) -> Vec<Cut> {
        let itself = Cut {
            leaves: smallvec![arg],
            steps: 0,
        };
        let below = arg.as_value().map_or(&[][..], |value| &self.cuts[value]);
        let is_near = arg
            .as_value()
            .and_then(|it| self.sites[it])
            .is_some_and(|it| it.block == block);
        // Looking into another block must keep no more values alive.
        let below = below
            .iter()
            .filter(|cut| is_near || cut.leaves.len() <= 1 && cut.steps <= REDUNDANT_STEPS);
        let mut merged = Vec::new();
        for other in below.chain([&itself]) {
            for cut in cuts {
                let mut leaves = cut.leaves.clone();
                leaves.extend(
                    other
                        .leaves
                        .iter()
                        .copied()
                        .filter(|it| !cut.leaves.contains(it)),
                );
                if leaves.len() <= self.limits.leaves {
                    leaves.sort_unstable();
                    merged.push(Cut {
                        leaves,
                        steps: cut.steps + other.steps,
                    });
                }
            }
        }
        pruned(merged)
    }

    /// `None` if the cone is too large for any instruction.
    fn piece(&self, root: Value, cut: &Cut, goal: Goal) -> Option<Piece> {
        let mut piece = Piece {
            cone: Cone::new(goal),
            leaves: SmallVec::new(),
            values: SmallVec::new(),
        };
        self.copy(root.into(), cut, &mut piece, 0)?;
        Some(piece)
    }

    fn copy(&self, operand: Operand, cut: &Cut, piece: &mut Piece, depth: usize) -> Option<Arg> {
        if let Operand::Const(ty, bits) = operand {
            return Some(Arg::Constant(ty, bits));
        } else if let Some(known) = piece.leaves.iter().position(|&it| it == operand) {
            return Some(Arg::Leaf(known as u8));
        } else if let Some(value) = operand.as_value()
            && let Some(known) = piece.values.iter().position(|&it| it == value)
        {
            return Some(Arg::Step(known as u16));
        }
        let ty = self.function.type_of(operand);
        if cut.leaves.contains(&operand) {
            piece.leaves.push(operand);
            Some(piece.cone.leaf(ty, self.range(operand)))
        } else if depth + piece.values.len() < self.limits.steps {
            let value = operand.as_value()?;
            let inst = self.definition(value)?;
            let args = inst
                .args
                .iter()
                .map(|&arg| self.copy(arg, cut, piece, depth + 1));
            let args: SmallVec<[Arg; 3]> = args.collect::<Option<_>>()?;
            piece.values.push(value);
            Some(piece.cone.step(inst.op.clone(), &args, ty))
        } else {
            None
        }
    }
}

fn pruned(mut cuts: Vec<Cut>) -> Vec<Cut> {
    cuts.sort_unstable_by(|a, b| (&a.leaves, a.steps).cmp(&(&b.leaves, b.steps)));
    cuts.dedup_by(|a, b| a.leaves == b.leaves);
    cuts.sort_by_key(|cut| (cut.leaves.len(), cut.steps));
    let mut kept: Vec<Cut> = Vec::new();
    for alike in cuts.chunk_by(|a, b| a.leaves.len() == b.leaves.len()) {
        let contains =
            |cut: &Cut, other: &Cut| other.leaves.iter().all(|it| cut.leaves.contains(it));
        let is_useful =
            |cut: &&Cut| cut.steps <= REDUNDANT_STEPS || !kept.iter().any(|it| contains(cut, it));
        let mut useful = Vec::from_iter(alike.iter().filter(is_useful).cloned());
        if useful.len() > SMALLEST_KEPT + LARGEST_KEPT {
            useful.drain(SMALLEST_KEPT..useful.len() - LARGEST_KEPT);
        }
        kept.append(&mut useful);
    }
    kept
}
