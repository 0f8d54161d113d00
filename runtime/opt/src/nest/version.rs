//! Loop versioning, which frees a loop's accesses from its prints.
//!
//! An access that may fault must keep its place among the prints, so a loop that prints what it loads
//! would wait for each load. Instead, one test before the loop checks that every address will be aligned
//! and within memory. If it fails, a copy of the loop runs that keeps the order, and is about to fault.
//!
//! This edits footprints, so it follows `annotate`. Its clean-up moves no access.

use super::expand::{Expander, append_to};
use crate::analysis::effects::is_print;
use crate::analysis::induction::Induction;
use crate::analysis::polynomial::Polynomial;
use crate::analysis::{Change, Context};
use bowyer_ir::writer::number;
use bowyer_ir::{Binary, Edge, Function, Op, Operand, Terminator, Value};
use cranelift_entity::EntitySet;
use std::sync::Arc;

/// Each access adds a few operations to the test.
const MOST_ACCESSES: usize = 4;
/// Next to nothing, but enough that the search has a reason to settle the fallback's length.
const FALLBACK_FREQUENCY: f64 = 1.0 / 64.0;

/// An access whose address moves steadily from `first` to `first + scale * distance`.
struct Sweep {
    position: usize,
    first: Polynomial,
    scale: i32,
    bytes: u32,
    alignment: u32,
}

/// A loop that ends when its counter has moved by `distance`, in steps of size `step`.
struct Plan<'i> {
    induction: &'i Induction,
    distance: Polynomial,
    step: u32,
    sweeps: Vec<Sweep>,
}

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    // In a larger memory the arithmetic of the test could wrap.
    let Some(costs) = context.costs_for_speed().filter(|it| it.memory <= 1 << 30) else {
        return Change::None;
    };
    let prints = |inst| is_print(inst, context.settings.isa);
    if !function.insts().any(prints) {
        return Change::None;
    }
    let inductions = context.inductions(function);
    let suits = |it: &&Induction| {
        function.blocks[it.header].trips.is_some()
            && it.insts(function).any(prints)
            && !context.has_calls(function, it.id)
    };
    let plans = inductions
        .iter()
        .filter(suits)
        .filter_map(|it| Plan::new(function, it, context));
    let plans: Vec<_> = plans.collect();
    let is_leaf = function.insts().all(|inst| inst.op != Op::Call);
    for plan in &plans {
        // The entry usually has idle slots, but a call on the way would lose the result's register.
        let is_early = is_leaf && plan.needs_only(function.params());
        let block = if is_early {
            function.entry()
        } else {
            plan.induction.preheader
        };
        let may_fault = append_to(function, block, |code| plan.test(code, costs.memory));
        if may_fault.as_const().is_none_or(|bits| bits == 0) {
            plan.split(function, may_fault);
        }
    }
    if !plans.is_empty() {
        function.restore_ssa(&EntitySet::new());
    }
    Change::ControlFlow.when(!plans.is_empty())
}

impl<'i> Plan<'i> {
    fn new(function: &Function, induction: &'i Induction, context: &Context) -> Option<Self> {
        let test = induction.test.as_ref().filter(|it| it.op == Binary::Ne)?;
        let step = Some(test.step.unsigned_abs()).filter(|it| it.is_power_of_two())?;
        let insts = &function.blocks[induction.header].insts;
        let references =
            context
                .dependences(function)
                .references(function, induction.header, Some(induction));
        let mut sweeps = Vec::new();
        for reference in references {
            if insts[reference.position].footprint.as_ref()?.cannot_fault {
                continue;
            }
            // An access that is seldom made may well have addresses outside memory.
            let stride = reference
                .footprint
                .stride
                .filter(|_| !reference.is_guarded())?;
            let bytes = u32::from(reference.footprint.size);
            let alignment = reference.parts.access.alignment();
            (stride.unsigned_abs() % step.max(alignment) == 0).then_some(())?;
            sweeps.push(Sweep {
                position: reference.position,
                first: reference.affine?.start,
                scale: stride / step as i32,
                bytes,
                alignment,
            });
        }
        let distance = test
            .limit
            .clone()
            .plus(&test.start, -1)
            .times(test.step.signum());
        let plan = Plan {
            induction,
            distance,
            step,
            sweeps,
        };
        (1..=MOST_ACCESSES)
            .contains(&plan.sweeps.len())
            .then_some(plan)
    }

    /// Whether the test reads no other values than these.
    fn needs_only(&self, values: &[Value]) -> bool {
        let polynomials = self
            .sweeps
            .iter()
            .map(|it| &it.first)
            .chain([&self.distance]);
        let mut read = polynomials
            .flat_map(Polynomial::factors)
            .filter_map(Operand::as_value);
        read.all(|value| values.contains(&value))
    }

    /// A value that is 0 only if no access will fault.
    fn test(&self, code: &mut Expander, memory: u32) -> Operand {
        let distance = code.expand(&self.distance);
        let widest = self
            .sweeps
            .iter()
            .map(|it| it.scale.unsigned_abs())
            .fold(1, u32::max);
        // The counter meets its limit, and does so before any address can have wrapped.
        let mut failures = vec![
            (Binary::And, distance, self.step - 1),
            (Binary::GtU, distance, memory / widest),
        ];
        for sweep in &self.sweeps {
            let (first, highest) = (
                code.expand(&sweep.first),
                memory.saturating_sub(sweep.bytes),
            );
            failures.push((Binary::And, first, sweep.alignment - 1));
            let span = self.distance.times(sweep.scale);
            match span
                .as_constant()
                .and_then(|span| highest.checked_sub(span as u32))
            {
                Some(highest_first) => failures.push((Binary::GtU, first, highest_first)),
                None => {
                    let last = code.expand(&span.plus(&sweep.first, 1));
                    failures.extend([first, last].map(|end| (Binary::GtU, end, highest)));
                }
            }
        }
        failures.retain(|&(op, _, bits)| (op, bits) != (Binary::And, 0));
        let mut flags: Vec<_> = (failures.into_iter())
            .map(|(op, value, limit)| code.binary(op, value, number(limit)))
            .collect();
        flags.retain(|&flag| flag != Operand::ZERO);
        let any = flags
            .into_iter()
            .reduce(|a, b| code.binary(Binary::Or, a, b));
        any.unwrap_or(Operand::ZERO)
    }

    /// Leaves the loop's values defined twice, for SSA construction to mend.
    fn split(&self, function: &mut Function, may_fault: Operand) {
        let Induction {
            header, preheader, ..
        } = *self.induction;
        if may_fault != Operand::ZERO {
            let fallback = function.blocks.push(function.blocks[header].clone());
            function.layout.push(fallback);
            let data = &mut function.blocks[fallback];
            (data.frequency, data.trips, data.is_fallback) = (Some(FALLBACK_FREQUENCY), None, true);
            let back = data.terminator.edges_mut().filter(|edge| edge.to == header);
            back.for_each(|edge| edge.to = fallback);
            let entry = &mut function.blocks[preheader].terminator;
            let otherwise = entry.edges().next().expect("a preheader jumps").clone();
            let then = Edge {
                to: fallback,
                ..otherwise.clone()
            };
            *entry = Terminator::Branch {
                condition: may_fault,
                then,
                otherwise,
            };
        }
        for sweep in &self.sweeps {
            if let Some(footprint) = &mut function.blocks[header].insts[sweep.position].footprint {
                Arc::make_mut(footprint).cannot_fault = true;
            }
        }
    }
}
