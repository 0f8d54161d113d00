//! Code that was written aside, to be weighed, and that may then be put into its function.

use crate::analysis::effects::Effect;
use bowyer_ir::{Block, BlockData, Function, Operand, Value};
use bowyer_model::Isa;
use cranelift_entity::{EntityRef, SecondaryMap};

#[derive(Clone)]
pub struct Fragment {
    /// Its values below `first_value` are those of the function that it was written for.
    pub function: Function,
    pub first_value: usize,
}

impl Fragment {
    pub fn remove_dead_code(&mut self, isa: &Isa) {
        self.function
            .remove_dead_code(|inst| Effect::of(inst, isa).is_needed());
    }

    /// Its blocks with the host's values and blocks. `known` gives those that stand for blocks of the
    /// host; the others become new ones, which the caller must fill.
    pub fn relocate(
        mut self,
        host: &mut Function,
        known: &[(Block, Block)],
    ) -> Vec<(Block, BlockData)> {
        let shift = host.values.len() - self.first_value;
        self.function
            .values
            .values()
            .skip(self.first_value)
            .for_each(|&ty| _ = host.values.push(ty));
        let moved = |value: Value| {
            Value::new(
                value.index()
                    + if value.index() < self.first_value {
                        0
                    } else {
                        shift
                    },
            )
        };
        let mut places = SecondaryMap::<Block, Option<Block>>::new();
        known
            .iter()
            .for_each(|&(own, place)| places[own] = Some(place));
        for &block in &self.function.layout {
            places[block].get_or_insert_with(|| host.add_block());
        }
        let place = |block: Block| places[block].expect("each block is laid out");
        let relocate = |&block: &Block| {
            let mut data = std::mem::take(&mut self.function.blocks[block]);
            data.map_operands(|operand| {
                operand
                    .as_value()
                    .map_or(operand, |it| Operand::from(moved(it)))
            });
            let results = data.insts.iter_mut().flat_map(|inst| &mut inst.results);
            data.params
                .iter_mut()
                .chain(results)
                .for_each(|value| *value = moved(*value));
            data.terminator
                .edges_mut()
                .for_each(|edge| edge.to = place(edge.to));
            (place(block), data)
        };
        self.function.layout.iter().map(relocate).collect()
    }
}
