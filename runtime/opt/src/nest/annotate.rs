//! Records what the scheduler needs: each access's footprint, and which loops to pipeline. No pass
//! may move an access after this, and only `version` may copy one, with its whole loop.

use crate::analysis::dependence::{Dependences, Reference};
use crate::analysis::effects::is_print;
use crate::analysis::induction::Induction;
use crate::analysis::{Change, Context};
use bowyer_ir::{Binary, Footprint, Function, Object, Value};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// How often a loop is taken to run when nothing says, as in the default frequencies.
const USUAL_TRIPS: f64 = 10.0;
/// Keeps frequencies finite however deep loops nest.
const DEEPEST_NEST: u32 = 100;

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    let Some(costs) = context.settings.costs else {
        return Change::None;
    };
    let (dependences, inductions) = (context.dependences(function), context.inductions(function));
    let loops = inductions.iter().filter(|it| it.is_one_block());
    let loops: FxHashMap<_, _> = loops.map(|it| (it.header, it)).collect();
    // Faults only constrain the schedule of code that prints.
    let prints = function
        .insts()
        .any(|inst| is_print(inst, context.settings.isa));
    let flow = context.flow(function);
    let bounds = prints.then(|| context.bounds(function));
    for block in function.layout.clone() {
        let references = match loops.get(&block) {
            Some(induction) => dependences.references_of_loop(function, induction, costs.memory),
            None => dependences.references(function, block, None),
        };
        let walks_memory = references
            .iter()
            .any(|it| it.footprint.stride.is_some_and(|it| it != 0));
        for reference in references {
            let name = array_name(&reference, function, &dependences, context);
            let footprint = Footprint {
                name,
                cannot_fault: bounds
                    .as_ref()
                    .is_some_and(|it| it.is_dereferenceable(function, &reference.parts)),
                ..reference.footprint
            };
            function.blocks[block].insts[reference.position].footprint = Some(Arc::new(footprint));
        }
        let Some(induction) = loops.get(&block) else {
            continue;
        };
        let mut trips = induction.known_trips(function);
        function.blocks[block].is_trips_guess = trips.is_none();
        if let Some(step) = catching_up_step(induction).filter(|_| trips.is_none() && !walks_memory)
        {
            let guess = *trips.insert((USUAL_TRIPS / f64::from(step)).max(1.0));
            let around = USUAL_TRIPS.powi(flow.loops.depth(block).min(DEEPEST_NEST) as i32 - 1);
            function.blocks[block]
                .frequency
                .get_or_insert(around * guess);
        }
        let trips = trips.unwrap_or(USUAL_TRIPS);
        function.blocks[block].trips = (context.settings.for_speed && trips > 2.0).then_some(trips);
    }
    Change::Instructions
}

/// The step of a counter that strides until it has passed its limit, as in refilling a buffer of bits.
/// Unless it walks through memory, it is taken to cover the usual distance, in fewer iterations.
fn catching_up_step(induction: &Induction) -> Option<u32> {
    let test = induction.test.as_ref().filter(|it| it.op != Binary::Ne)?;
    Some(test.step.unsigned_abs()).filter(|&step| step > 1)
}

/// The parameter or the global that an access goes through, for the advice about `restrict`.
fn array_name(
    reference: &Reference,
    function: &Function,
    dependences: &Dependences,
    context: &Context,
) -> Option<Arc<str>> {
    let address = dependences.forms.address(reference.parts.address);
    let start = reference
        .affine
        .as_ref()
        .map_or(&address, |affine| &affine.start);
    let objects = &reference.footprint.pointees.objects[..];
    let mut params = function.params().iter().copied();
    let points_there =
        |&param: &Value| dependences.points_to.of(param.into()).objects[..] == *objects;
    let is_added =
        |param: &Value| points_there(param) && start.summands().any(|it| it == (*param).into());
    let param = match (params.clone().find(is_added), objects) {
        (None, &[Object::Global(id)]) => return Some(context.globals[id].name.as_str().into()),
        (None, [_, ..]) => params.find(points_there),
        (added, _) => added,
    };
    function.names[param?].clone()
}
