//! Keeps within a tile's limit on long immediates, by putting constants in registers.
//!
//! No instruction may have more than a bundle can. A loop may, but it would wait for them, so there
//! the constants are made before the loop.

use super::selector::Selector;
use crate::unsupported::Unsupported;
use bowyer_ir::Location;
use bowyer_machine::lir::{Alternative, Block, Operand, Operation, Value, Width};
use bowyer_model::{DataType, OperandKind, Target};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// The indices of the long immediates.
fn long_operands(form: &Alternative, target: &Target) -> SmallVec<[usize; 2]> {
    let is_long = |&index: &usize| match form.operands[index] {
        Operand::Immediate(number) => target.is_long(form.opcode, form.data_type, index, number),
        operand => operand == Operand::ReturnAddress,
    };
    (0..form.operands.len()).filter(is_long).collect()
}

/// The last long immediate that could be a register, with that register's contents.
fn replaceable(form: &Alternative, target: &Target) -> Option<(usize, u128)> {
    let operation = target.isa.operation(form.opcode);
    let contents = |index| match (form.operands[index], operation.operands[index]) {
        (Operand::Immediate(it), OperandKind::Any) => {
            Some((index, operation.immediate(form.data_type, index, it)))
        }
        _ => None,
    };
    long_operands(form, target)
        .into_iter()
        .rev()
        .find_map(contents)
}

/// The fewest cycles that the units need for these operations.
fn unit_cycles(operations: &[Operation], target: &Target) -> usize {
    let mut counts = FxHashMap::<Vec<u16>, usize>::default();
    for operation in operations {
        let forms = operation.alternatives.iter();
        let placements = forms.flat_map(|it| target.placements(it.opcode, it.data_type));
        let mut units: Vec<_> = placements.map(|it| it.unit).collect();
        units.sort_unstable();
        units.dedup();
        *counts.entry(units).or_default() += 1;
    }
    let cycles = counts
        .iter()
        .map(|(units, count)| count.div_ceil(units.len().max(1)));
    cycles.max().unwrap_or(1)
}

impl Selector<'_, '_> {
    pub(super) fn limit_immediates(&mut self) -> Result<(), Unsupported> {
        let Some(limit) = self
            .target
            .datapath
            .immediates
            .map(|it| usize::from(it.long))
        else {
            return Ok(());
        };
        let mut entries = SecondaryMap::<Block, SmallVec<[Block; 2]>>::new();
        for (from, data) in &self.output.blocks {
            data.exit
                .edges()
                .filter(|it| it.to != from)
                .for_each(|it| entries[it.to].push(from));
        }
        for block in self.output.blocks.keys() {
            if let [entry] = entries[block][..]
                && self.function.blocks[self.function.layout[block.as_u32() as usize]]
                    .trips
                    .is_some()
            {
                self.hoist_immediates(block, entry, limit);
            }
        }
        for block in self.output.blocks.keys() {
            let mut operations = Vec::new();
            for mut operation in std::mem::take(&mut self.output.blocks[block].operations) {
                self.fit_bundle(&mut operation, limit, &mut operations)?;
                operations.push(operation);
            }
            self.output.blocks[block].operations = operations;
        }
        Ok(())
    }

    fn hoist_immediates(&mut self, block: Block, entry: Block, limit: usize) {
        let (target, mut operations) = (
            self.target,
            std::mem::take(&mut self.output.blocks[block].operations),
        );
        let count = |it: &Operation| long_operands(&it.alternatives[0], target).len();
        let room = limit * unit_cycles(&operations, target);
        let mut excess = operations
            .iter()
            .map(count)
            .sum::<usize>()
            .saturating_sub(room);
        let (mut registers, mut made) = (FxHashMap::default(), Vec::new());
        for operation in &mut operations {
            let form = &operation.alternatives[0];
            let is_constant = form.values().next().is_none();
            if let Some((index, bits)) =
                replaceable(form, target).filter(|_| excess > 0 && !is_constant)
            {
                let location = operation.location;
                let make = || self.make_constant(bits, location, &mut made);
                let value = *registers.entry(bits).or_insert_with(make);
                operation.alternatives.truncate(1);
                operation.alternatives[0].operands[index] = Operand::Value(value);
                excess -= 1;
            }
        }
        self.output.blocks[block].operations = operations;
        let before = &mut self.output.blocks[entry];
        let end = before.operations.len() - usize::from(before.branches(&target.isa));
        before.operations.splice(end..end, made);
    }

    /// Adds to `before` what the operation then needs.
    fn fit_bundle(
        &mut self,
        operation: &mut Operation,
        limit: usize,
        before: &mut Vec<Operation>,
    ) -> Result<(), Unsupported> {
        let (target, location) = (self.target, operation.location);
        let fits = |form: &Alternative| long_operands(form, target).len() <= limit;
        if operation.alternatives.iter().any(fits) {
            operation.alternatives.retain(|form| fits(form));
            return Ok(());
        }
        operation.alternatives.truncate(1);
        let form = &mut operation.alternatives[0];
        if let Some(bits) = form.constant(&target.isa) {
            operation.alternatives = self.ways_to_make(bits);
            return Ok(());
        }
        while !fits(form) {
            let Some((index, bits)) = replaceable(form, target) else {
                let name = &target.isa.operation(form.opcode).name;
                let why = format!(
                    "`{name}` has more long immediates here than the {limit} that a bundle may have"
                );
                return Err(Unsupported::at(location, why));
            };
            form.operands[index] = Operand::Value(self.make_constant(bits, location, before));
        }
        Ok(())
    }

    fn make_constant(
        &mut self,
        bits: u128,
        location: Location,
        operations: &mut Vec<Operation>,
    ) -> Value {
        let value = self.output.values.push(Width::Scalar);
        operations.push(Operation {
            alternatives: self.ways_to_make(bits),
            result: Some(value),
            outputs: Default::default(),
            location,
            footprint: None,
        });
        value
    }

    /// Operations that read no value, and have one long immediate at most.
    fn ways_to_make(&mut self, bits: u128) -> SmallVec<[Alternative; 1]> {
        let (target, isa) = (self.target, &self.target.isa);
        if let Ok(number) = u32::try_from(bits) {
            let node = self.number(number);
            let mut covers = self.labeller.dag.nodes[node].covers.clone();
            covers.retain(|it| {
                it.constant(isa) == Some(bits) && long_operands(it, target).len() <= 1
            });
            if !covers.is_empty() {
                return covers;
            }
        }
        let words = (128 - bits.leading_zeros())
            .div_ceil(32)
            .max(1)
            .next_power_of_two();
        smallvec![Alternative {
            opcode: isa.roles.load,
            data_type: isa.width_of(DataType::U32.with_lanes(words)).spill_type(),
            operands: [self.layout.constant(bits), 0]
                .map(Operand::Immediate)
                .into_iter()
                .collect(),
        }]
    }
}
