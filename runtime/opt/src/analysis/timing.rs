//! Estimates when the values of a block are ready.

use super::costs::Costs;
use bowyer_ir::{Binary, Block, Function, Inst, Op, Operand, Value};
use rustc_hash::FxHashMap;

/// Iterations that are timed, so that values on a recurrence fall behind all the others.
const ROUNDS: usize = 8;

/// When each value of a block is ready, if only the accesses have to wait for a unit.
#[derive(Default)]
pub struct Times {
    ready: FxHashMap<Value, u32>,
    accesses: u32,
    /// When the iteration starts. Each is taken to start a cycle after the one before.
    start: u32,
}

impl Times {
    /// Gives the parameters of a block that repeats their times after a few iterations.
    pub fn run_to_steady_state(&mut self, function: &Function, block: Block, costs: &Costs) {
        let data = &function.blocks[block];
        let Some(back) = data.terminator.edges().find(|edge| edge.to == block) else {
            return;
        };
        let steps = data.insts.iter().filter(|inst| {
            matches!(inst.op, Op::Binary(Binary::Add)) && inst.args[1].as_const().is_some()
        });
        let stepped: FxHashMap<Operand, Operand> = steps
            .map(|inst| (inst.results[0].into(), inst.args[0]))
            .collect();
        for _ in 0..ROUNDS {
            data.insts.iter().for_each(|inst| self.run(inst, costs));
            let carried = data.params.iter().zip(&back.args);
            // A counter can run as far ahead as it must.
            let waiting = carried.filter(|&(&p, arg)| stepped.get(arg) != Some(&p.into()));
            self.ready = waiting.map(|(&p, &arg)| (p, self.of(arg))).collect();
            (self.accesses, self.start) = (0, self.start + 1);
        }
    }

    pub fn run(&mut self, inst: &Inst, costs: &Costs) {
        let mut issue = costs.earliest_issue(inst, |arg| self.of(arg));
        if matches!(inst.op, Op::Load(_) | Op::GuardedLoad(_)) {
            issue = issue.max(self.start + costs.access_slot(self.accesses));
            self.accesses += 1;
        }
        self.ready.extend(
            inst.results
                .iter()
                .map(|&it| (it, issue + costs.latency(inst))),
        );
    }

    pub fn set(&mut self, value: Value, time: u32) {
        self.ready.insert(value, time);
    }

    pub fn of(&self, operand: Operand) -> u32 {
        operand
            .as_value()
            .and_then(|v| self.ready.get(&v))
            .map_or(0, |&time| time)
    }
}
