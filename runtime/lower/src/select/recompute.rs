//! Rematerialisation: where a block has more live values than the tile has registers, a cheap one is
//! computed again before its next use, which saves the store and the load of a spill.
//!
//! As in Belady's algorithm, the value that gives up its register is the one that is needed last.

use super::cleanup::for_each_use;
use bowyer_machine::lir::{Block, Function, Operand, Operation, Value, Width};
use bowyer_model::{Effect, OperandKind, Target};
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// A load is not repeated beyond this many stores, which keeps the work linear.
const MOST_STORES: usize = 64;
/// A value with this many readers, such as the base of a table, may stay live for their sake.
const MANY_READERS: usize = 4;

/// Only the operations in `optional` may be repeated, and the repeats are added to it. An original
/// may be left without a reader.
pub fn recompute(function: &mut Function, optional: &mut EntitySet<Value>, target: &Target) {
    // Routes take some of the registers.
    let limit = count_registers(target) * 3 / 4;
    let mut readers = SecondaryMap::<Value, Option<Block>>::new();
    let mut is_shared = EntitySet::new();
    for (block, data) in &mut function.blocks {
        for_each_use(data, |&mut value| {
            if readers[value].replace(block).is_some_and(|it| it != block) {
                is_shared.insert(value);
            }
        });
        let arguments = data
            .exit
            .edges()
            .flat_map(|edge| edge.arguments.iter().copied());
        is_shared.extend(arguments.chain(data.exit.pins().iter().map(|pin| pin.value)));
    }
    for (block, data) in function
        .blocks
        .iter_mut()
        .filter(|it| it.1.operations.len() > limit)
    {
        let outlives =
            |value| is_shared.contains(value) || readers[value].is_some_and(|it| it != block);
        let mut walk = Walk {
            operations: &data.operations,
            target,
            widths: &mut function.values,
            optional,
            lives: lives(&data.operations, outlives),
            stores: Vec::new(),
            candidates: BTreeSet::new(),
            pressure: 0,
            output: Vec::new(),
        };
        walk.run(limit);
        data.operations = walk.output;
    }
}

/// The registers of all the tile's files.
pub fn count_registers(target: &Target) -> usize {
    let units = target.datapath.units.iter();
    units.map(|unit| usize::from(unit.registers)).sum()
}

#[derive(Default)]
struct Life {
    definition: Option<usize>,
    /// The positions of the readers that are still to come, the last first. The block's end is one
    /// if the value outlives it.
    uses: Vec<usize>,
    /// How many operations of the block read it.
    readers: usize,
    /// The value that stands for it in a register, if any does.
    name: Option<Value>,
}

fn lives(operations: &[Operation], outlives: impl Fn(Value) -> bool) -> FxHashMap<Value, Life> {
    let mut lives = FxHashMap::<Value, Life>::default();
    for (position, operation) in operations.iter().enumerate().rev() {
        for value in operation.results().chain(operands(operation)) {
            let life = lives.entry(value).or_insert_with(|| Life {
                uses: Vec::from_iter(outlives(value).then_some(operations.len())),
                name: Some(value),
                ..Life::default()
            });
            match operation.results().any(|it| it == value) {
                true => life.definition = Some(position),
                false => {
                    life.uses.push(position);
                    life.readers += 1;
                }
            }
        }
    }
    lives
}

fn operands(operation: &Operation) -> BTreeSet<Value> {
    operation.alternatives[0].values().collect()
}

struct Walk<'a> {
    operations: &'a [Operation],
    target: &'a Target,
    widths: &'a mut PrimaryMap<Value, Width>,
    optional: &'a mut EntitySet<Value>,
    lives: FxHashMap<Value, Life>,
    /// The positions of the block's stores.
    stores: Vec<usize>,
    /// The cheap values that have registers, by their next uses.
    candidates: BTreeSet<(usize, Value)>,
    pressure: usize,
    output: Vec<Operation>,
}

impl Walk<'_> {
    fn run(&mut self, limit: usize) {
        let is_store = |&it: &usize| self.effect(&self.operations[it]) == Effect::Store;
        self.stores = (0..self.operations.len()).filter(is_store).collect();
        self.pressure = self
            .lives
            .values()
            .filter(|it| it.definition.is_none())
            .count();
        for (position, operation) in self.operations.iter().enumerate() {
            self.emit(operation.clone());
            for value in operands(operation) {
                self.candidates.remove(&(position, value));
                let life = self.lives.entry(value).or_default();
                life.uses.pop();
                self.pressure -= usize::from(life.uses.is_empty());
                self.note_candidate(value);
            }
            for value in operation.results() {
                self.pressure += usize::from(!self.lives[&value].uses.is_empty());
                // What may fault must keep a reader, and so its place among the prints.
                if !operation.may_fault(self.target) {
                    self.note_candidate(value);
                }
            }
            // A value that is needed soon would not leave its register for long enough to help.
            while self.pressure > limit
                && let Some(&(next_use, value)) = self.candidates.last()
                && next_use > position + limit
            {
                self.candidates.pop_last();
                if self.gives_the_same(value, next_use) {
                    self.keep_operands(value, next_use);
                    self.lives.entry(value).or_default().name = None;
                    self.pressure -= 1;
                }
            }
        }
    }

    /// Emits the operation, after those of its operands that have given up their registers.
    fn emit(&mut self, mut operation: Operation) {
        for operand in operation
            .alternatives
            .iter_mut()
            .flat_map(|it| &mut it.operands)
        {
            if let Operand::Value(value) = operand {
                *value = self.resident(*value);
            }
        }
        self.output.push(operation);
    }

    fn resident(&mut self, value: Value) -> Value {
        let Life {
            name: None,
            definition: Some(definition),
            ..
        } = self.lives[&value]
        else {
            return self.lives[&value].name.unwrap_or(value);
        };
        let name = self.widths.push(self.widths[value]);
        self.optional.insert(name);
        self.emit(Operation {
            result: Some(name),
            ..self.operations[definition].clone()
        });
        self.lives.entry(value).or_default().name = Some(name);
        self.pressure += 1;
        name
    }

    fn effect(&self, operation: &Operation) -> Effect {
        self.target
            .isa
            .operation(operation.alternatives[0].opcode)
            .effect()
    }

    fn note_candidate(&mut self, value: Value) {
        let life = &self.lives[&value];
        if let (Some(definition), Some(&next_use)) = (life.definition, life.uses.last())
            && life.uses[0] < self.operations.len()
            && self.optional.contains(value)
            && self.is_cheap(&self.operations[definition])
        {
            self.candidates.insert((next_use, value));
        }
    }

    /// Keeps to the block's end each operand of the value's operation that would die before `position`.
    fn keep_operands(&mut self, value: Value, position: usize) {
        let definition = self.lives[&value].definition;
        for operand in definition
            .into_iter()
            .flat_map(|it| operands(&self.operations[it]))
        {
            let uses = &mut self.lives.entry(operand).or_default().uses;
            if uses.first() < Some(&position) {
                self.pressure += usize::from(uses.is_empty());
                uses.insert(0, self.operations.len());
            }
        }
    }

    /// Whether it is a load, or takes one cycle and reads at most one value.
    fn is_cheap(&self, operation: &Operation) -> bool {
        let form = &operation.alternatives[0];
        let declared = self.target.isa.operation(form.opcode);
        let mut placements = self.target.placements(form.opcode, form.data_type);
        let is_quick = match declared.effect() {
            Effect::Load => true,
            Effect::Pure => placements.any(|it| it.latency == 1) && operands(operation).len() <= 1,
            _ => false,
        };
        is_quick
            && operation.outputs.is_empty()
            && !(declared.operands.iter()).any(|it| matches!(it, OperandKind::State(_)))
            && !declared.meaning.is_volatile()
    }

    /// Whether the value's operation gives the same at `position`, from operands that are live there
    /// anyway or are worth keeping.
    fn gives_the_same(&self, value: Value, position: usize) -> bool {
        let Some(definition) = self.lives[&value].definition else {
            return false;
        };
        let operation = &self.operations[definition];
        let is_live = |it: &Value| {
            let life = &self.lives[it];
            life.uses.first() >= Some(&position) || life.readers >= MANY_READERS
        };
        let [first, end] =
            [definition, position].map(|at| self.stores.partition_point(|&it| it < at));
        let is_apart = |&store: &usize| operation.overlap(&self.operations[store], 0) != Some(0);
        operands(operation).iter().all(is_live)
            && (self.effect(operation) == Effect::Pure
                || end - first <= MOST_STORES && self.stores[first..end].iter().all(is_apart))
    }
}
