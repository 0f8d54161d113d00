//! Removes a store that a later one of its block overwrites before anything could see it.

use super::Context;
use super::alias::{Aliases, Region};
use super::effects::Effect;
use bowyer_ir::{Cfg, Function, Op};

/// How many later stores are kept in mind.
const FOLLOWED: usize = 16;

pub fn run(function: &mut Function, context: &Context) -> bool {
    let cfg = Cfg::new(function);
    let (aliases, mut changed) = (Aliases::new(function, &cfg), false);
    for &block in &cfg.order {
        let mut doomed: Vec<Region> = Vec::new();
        let insts = &mut function.blocks[block].insts;
        insts.reverse();
        insts.retain(|inst| {
            match (&inst.op, context.effect(inst), aliases.region(inst)) {
                (_, Effect::Pure | Effect::MayFault, _) => {}
                (_, Effect::Load, Some(read)) => {
                    doomed.retain(|region| !aliases.may_overlap(region, &read))
                }
                (Op::Store(access), _, Some(written)) if !access.volatile => {
                    if doomed.contains(&written) {
                        changed = true;
                        return false;
                    }
                    doomed.truncate(FOLLOWED - 1);
                    doomed.insert(0, written);
                }
                _ => doomed.clear(),
            }
            true
        });
        insts.reverse();
    }
    changed
}
