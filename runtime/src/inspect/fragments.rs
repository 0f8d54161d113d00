//! The pieces of a program's hot code that one new instruction could do, with what that would spare.

use crate::arguments::{Argument, Bound};
use crate::compile::Prepared;
use crate::optimise;
use crate::options::Options;
use crate::run::{RunOptions, count_blocks};
use bowyer_ir as ir;
use bowyer_ir::diagnostics::Result;
use bowyer_ir::input::Input;
use bowyer_lower::Adviser;
use bowyer_lower::fragments::{Finder, Shape};
use bowyer_model::Target;
use rustc_hash::FxHashMap;

/// A block that runs less of the program's instructions is not looked at.
const LEAST_SHARE: f64 = 0.002;

/// How far the program has been optimised. Each phase shows what the later ones have taken apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Loops run one iteration at a time, and values have the source's types and ranges.
    Scalar,
    /// Loops have their vectors, whose lanes move by shuffles.
    Vectorised,
    /// As selection gets it.
    Legal,
}

pub struct HotCode {
    pub phase: Phase,
    /// In the order in which they first occur.
    pub fragments: Vec<Fragment>,
}

/// All occurrences of one shape.
pub struct Fragment {
    pub shape: Shape,
    /// An estimate of the share of the run's operations that an instruction for it would spare.
    pub saving: f64,
    /// The share of the run's operations that it stands for, if it counts as one.
    pub frequency: f64,
    /// Some step of it is more than one operation by itself.
    pub has_costly_step: bool,
}

/// Optimises the program for the tile, and interprets it in each phase to learn what is hot. A fragment
/// reads at most so many `values`.
pub fn hot_code(
    prepared: &Prepared,
    target: &Target,
    arguments: &[Argument],
    values: usize,
    phases: &[Phase],
    options: &RunOptions,
) -> Result<Vec<HotCode>> {
    let scalar = &*prepared.0.program;
    let inputs = Bound::new(arguments, &scalar.parameters)?.inputs;
    let (mut legal, mut vectorised) = (scalar.clone(), None);
    let keep = |program: &ir::Program| vectorised = Some(program.clone());
    optimise::for_tile_observed(&mut legal, target, &Options::default(), keep)?;
    let of_phase = |&phase: &Phase| {
        let program = match phase {
            Phase::Scalar => scalar,
            Phase::Vectorised => vectorised.as_ref().unwrap_or(scalar),
            Phase::Legal => &legal,
        };
        let fragments = fragments(program, target, &inputs, values, options)?;
        Ok(HotCode { phase, fragments })
    };
    phases.iter().map(of_phase).collect()
}

fn fragments(
    program: &ir::Program,
    target: &Target,
    inputs: &[Input],
    values: usize,
    options: &RunOptions,
) -> Result<Vec<Fragment>> {
    let counts = count_blocks(program, target, inputs, 0, options)?;
    let steps = |(id, function): (_, &ir::Function)| -> f64 {
        let blocks = function.layout.iter();
        (blocks.map(|&it| counts[id][it] as f64 * (1 + function.blocks[it].insts.len()) as f64))
            .sum()
    };
    let least = LEAST_SHARE * program.functions.iter().map(steps).sum::<f64>();
    let (adviser, mut operations) = (Adviser::new(target), 0.0);
    let (mut fragments, mut places) = (Vec::<Fragment>::new(), FxHashMap::default());
    for (id, function) in program.functions.iter().filter(|&it| steps(it) >= least) {
        let finder = Finder::new(function, &program.globals, &adviser, values);
        for &block in &function.layout {
            let (count, insts) = (counts[id][block] as f64, &function.blocks[block].insts);
            if count * ((1 + insts.len()) as f64) < least {
                continue;
            }
            operations +=
                count * f64::from(1 + insts.iter().map(|it| finder.price(it)).sum::<u32>());
            for found in finder.in_block(block) {
                let place = *places.entry(found.shape.clone()).or_insert(fragments.len());
                if place == fragments.len() {
                    fragments.push(Fragment {
                        shape: found.shape,
                        saving: 0.0,
                        frequency: 0.0,
                        has_costly_step: false,
                    });
                }
                let fragment = &mut fragments[place];
                fragment.saving += count * f64::from(found.saving);
                fragment.frequency += count;
                fragment.has_costly_step |= found.has_costly_step;
            }
        }
    }
    for fragment in &mut fragments {
        fragment.saving /= operations;
        fragment.frequency /= operations;
    }
    Ok(fragments)
}
