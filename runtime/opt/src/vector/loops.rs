//! The pass that widens loops: it puts the plans that the survey has chosen into the function.

use super::machine::Machine;
use super::plan::Choice;
use super::survey::{Survey, may_widen};
use crate::analysis::induction::Induction;
use crate::analysis::{Change, Context};
use crate::nest::close;
use crate::nest::remarks::{refuse, remark};
use bowyer_ir::{Block, Function, LoopRole, Terminator};
use cranelift_entity::EntityRef;

/// How much of a profile's count is left to the plain loop.
const PLAIN_SHARE: f64 = 1.0 / 8.0;

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    if context.costs_for_speed().is_none() {
        return Change::None;
    }
    let (inductions, mut has_candidates) = (context.inductions(function), false);
    for induction in inductions.iter() {
        match may_widen(function, induction, context) {
            Ok(()) => has_candidates = true,
            Err(cause) if induction.is_innermost() => refuse(function, induction, &cause),
            Err(_) => {}
        }
    }
    let Some(machine) = has_candidates.then(|| Machine::new(context)).flatten() else {
        return Change::None;
    };
    // Closing the loops changes blocks, so the copy is kept only if something comes of it.
    let (mut closed, context) = close::closed(function, context);
    let mut survey = Survey::new(&closed, &context, machine);
    let (inductions, flow) = (survey.inductions.clone(), survey.flow.clone());
    for induction in inductions
        .iter()
        .filter(|it| may_widen(&closed, it, &context).is_ok())
    {
        survey.cycles(induction.id);
    }
    let (mut choices, mut widened) = (survey.choices, Vec::new());
    for induction in inductions.iter().rev() {
        let is_covered = flow
            .loops
            .around(induction.header)
            .any(|it| widened.contains(&it));
        match choices.remove(&induction.id).filter(|_| !is_covered) {
            Some(Ok(choice)) => {
                widened.push(induction.id);
                install(&mut closed, induction, choice);
                let inner = inductions
                    .iter()
                    .filter(|it| it.id != induction.id && induction.contains(it.header));
                inner.for_each(|it| {
                    remark(
                        &mut closed,
                        it,
                        "It serves several iterations of the loop around it at once.",
                    )
                });
            }
            Some(Err(cause)) if inductions[induction.id.index()].is_innermost() => {
                refuse(&mut closed, induction, &cause)
            }
            _ => {}
        }
    }
    if widened.is_empty() {
        function.remarks = closed.remarks;
        return Change::None;
    }
    closed.remove_unreachable_blocks();
    *function = closed;
    Change::ControlFlow
}

fn install(function: &mut Function, induction: &Induction, choice: Choice) {
    let (header, preheader, skeleton) = (induction.header, induction.preheader, &choice.skeleton);
    remark(function, induction, &describe(&choice, induction));
    let size = skeleton.plan.iterations as f64;
    let frequency = |block: Block| function.blocks[block].frequency;
    let weights = Vec::from_iter(skeleton.fragment.function.layout.iter().map(|&own| {
        let source = skeleton.repeated.iter().find(|it| *it.1 == own);
        source.map_or(frequency(preheader), |it| {
            frequency(*it.0).map(|it| it / size)
        })
    }));
    for &block in induction.blocks() {
        let data = &mut function.blocks[block];
        data.frequency = data.frequency.map(|it| it * PLAIN_SHARE);
    }
    let mut exit = header;
    for edge in function.blocks[induction.latches[0]].terminator.edges_mut() {
        match edge.to == header {
            true => edge.hints.role = LoopRole::Remainder,
            false => exit = edge.to,
        }
    }
    let known = [(skeleton.plain, header), (skeleton.exit, exit)];
    let blocks = choice.skeleton.fragment.relocate(function, &known);
    function.blocks[preheader].terminator = Terminator::Jump(bowyer_ir::Edge::to(blocks[0].0));
    let place = function
        .layout
        .iter()
        .position(|&it| it == header)
        .unwrap_or(1);
    let new = blocks
        .into_iter()
        .zip(weights)
        .filter(|it| ![header, exit].contains(&it.0.0));
    let new = Vec::from_iter(new.map(|((block, data), frequency)| {
        function.blocks[block] = bowyer_ir::BlockData { frequency, ..data };
        block
    }));
    function.layout.splice(place..place, new);
}

fn describe(choice: &Choice, induction: &Induction) -> String {
    let (skeleton, count) = (&choice.skeleton, choice.skeleton.plan.iterations);
    let mut text = match (choice.has_vectors, induction.is_one_block(), count) {
        (true, _, 1) => "Its like statements are vectorised.".into(),
        (true, ..) => format!("It is vectorised, {count} iterations at a time."),
        (false, _, 1) => "It has a copy whose loads may pass its stores.".into(),
        (false, true, _) => format!("It is unrolled {count} times."),
        (false, false, _) => {
            format!("It is unrolled {count} times, and its inner loops are jammed.")
        }
    };
    let is_short = (skeleton.count.as_const().is_none())
        .then(|| format!("there are fewer than {} iterations", choice.least));
    let overlaps = skeleton.has_checks.then(|| "its arrays overlap".to_owned());
    let cases = Vec::from_iter(is_short.into_iter().chain(overlaps));
    if !cases.is_empty() {
        text += &format!(" The plain loop runs if {}.", cases.join(", or if "));
    }
    text
}
