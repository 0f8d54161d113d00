//! Selects instructions for what the rest of legalisation would break up beyond recognition: 64-bit
//! arithmetic, operators that the grammar does not cover, and work on single lanes.
//!
//! Each becomes an [`Op::Tile`]. A 64-bit value that one takes or gives is a vector of two halves,
//! with a bitcast at the border.

mod costs;
mod plan;

use super::instruction::write_instruction;
use crate::cuts::{Cuts, Input, Slot};
use crate::select::Rules;
use bowyer_ir::writer::Writer;
use bowyer_ir::{Cfg, Function, Global, GlobalId, Op, Type};
use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

pub fn run(function: &mut Function, globals: &PrimaryMap<GlobalId, Global>, rules: &mut Rules) {
    let expansions = costs::of_expansions(function, rules);
    if expansions.is_empty() {
        return;
    }
    let cuts = Cuts::new(function, globals, &rules.matcher);
    let plan = plan::choose(function, &cuts, &expansions, rules);
    if plan.matches.is_empty() {
        return;
    }
    let mut whole = FxHashMap::default();
    for block in Cfg::new(function).order {
        let (mut writer, insts) = Writer::replacing(function, block);
        for inst in insts {
            writer.location = inst.location;
            match inst.result() {
                Some(result) if plan.unneeded.contains(result) => {}
                Some(result) if let Some(found) = plan.matches.get(&result) => {
                    let input = |(slot, input): (&Slot, _)| {
                        *whole
                            .get(input)
                            .filter(|_| slot.is_wide_scalar())
                            .unwrap_or(input)
                    };
                    let inputs =
                        Vec::from_iter(found.form.slots.iter().zip(&found.inputs).map(input));
                    let computed = write_instruction(&mut writer, &found.form, &inputs);
                    if writer.function.values[result] == Type::I64 {
                        whole.insert(Input::Leaf(result.into()), Input::Leaf(computed));
                    }
                    writer.push(Op::Bitcast, &[computed], Some(result));
                }
                _ => writer.insts.push(inst),
            }
        }
        writer.finish(block);
    }
}
