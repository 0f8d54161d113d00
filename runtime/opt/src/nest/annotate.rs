//! Records what the scheduler needs: each access's footprint, and which loops to pipeline. No pass
//! may move an access after this, and only `version` may copy one, with its whole loop.

use crate::analysis::chances::guessed_trips;
use crate::analysis::dependence::{Dependences, Reference};
use crate::analysis::effects::is_print;
use crate::analysis::{Change, Context};
use bowyer_ir::{Footprint, Function, Object, Value};
use rustc_hash::FxHashMap;
use std::sync::Arc;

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
    let bounds = prints.then(|| context.bounds(function));
    for block in function.layout.clone() {
        let references = match loops.get(&block) {
            Some(induction) => dependences.references_of_loop(function, induction, costs.memory),
            None => dependences.references(function, block, None),
        };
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
        let known = induction.known_trips(function);
        function.blocks[block].is_trips_guess = known.is_none();
        let trips = known.unwrap_or_else(|| guessed_trips(function, induction, context));
        function.blocks[block].trips = (context.settings.for_speed && trips > 2.0).then_some(trips);
    }
    Change::Instructions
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
