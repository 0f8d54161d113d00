//! Records what the scheduler needs: each access's footprint, and which loops to pipeline.

use super::Context;
use super::induction::Induction;
use super::survey::Survey;
use bowyer_ir::{Function, Op};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// How often a loop is taken to run when nothing says, as in the default frequencies.
const USUAL_TRIPS: f64 = 10.0;

/// No pass may move or copy an access after this.
pub fn annotate(function: &mut Function, context: &Context) {
    let mut survey = Survey::new(function, context);
    let mut loops = survey.inner_loops(function);
    loops.retain(Induction::is_one_block);
    let loops: FxHashMap<_, _> = loops.iter().map(|own| (own.header, own)).collect();
    for block in function.layout.clone() {
        let induction = loops.get(&block).copied();
        for site in survey.sites(function, block, induction) {
            function.blocks[block].insts[site.index].footprint = Some(Arc::new(site.footprint));
        }
        let trips = induction.map(|induction| expected_trips(function, induction));
        function.blocks[block].trips =
            trips.filter(|&trips| context.scalar.for_speed && trips > 2.0);
    }
}

fn expected_trips(function: &Function, induction: &Induction) -> f64 {
    let [inside, outside] =
        [induction.header, induction.preheader].map(|block| function.blocks[block].frequency);
    let given = inside
        .zip(outside)
        .filter(|&(inside, outside)| inside > outside && outside > 0.0);
    let given = given.map(|(inside, outside)| inside / outside);
    induction
        .trips()
        .map(f64::from)
        .or(given)
        .unwrap_or(USUAL_TRIPS)
}

/// Gives each guard a scratch word of its own, since two stores to one byte may not land
/// together, and footprints leave the scratch words out. Returns how many words are needed.
pub fn deal_scratch(function: &mut Function, context: &Context) -> u32 {
    let mut words = 0;
    function.for_each_operand(|operand| words = words.max(context.is_scratch(operand).into()));
    for &block in &function.layout {
        let insts = function.blocks[block].insts.iter_mut();
        let args = insts
            .filter(|inst| inst.op == Op::Select)
            .flat_map(|inst| &mut inst.args);
        for arg in args.filter(|arg| context.is_scratch(**arg)) {
            *arg = context.scratch(words);
            words += 1;
        }
    }
    words
}
