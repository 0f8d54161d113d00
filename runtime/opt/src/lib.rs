//! `-O1`: scalar optimisation of the IR, one pass a file.
//!
//! The passes assume the tile's economy: immediates and an access's `base + offset` are free, each
//! dependent operation costs a cycle, independent ones cost little, and calls cost much.

mod addresses;
mod alias;
mod branches;
mod countdown;
mod effects;
mod forward;
mod hoist;
mod inline;
pub mod loops;
mod nest;
mod overwritten;
mod promote;
mod prune;
mod raise;
mod rotate;
mod selects;
mod simplify;
mod strength;
#[cfg(test)]
mod tests;
mod thread;

pub use inline::inline_required;

use bowyer_ir::{Function, FunctionId, Global, GlobalId, Program};
use bowyer_model::Isa;
use cranelift_entity::PrimaryMap;

/// What a pass knows besides its function.
pub struct Context<'a> {
    isa: &'a Isa,
    globals: &'a PrimaryMap<GlobalId, Global>,
    /// Whether code may grow to run faster.
    for_speed: bool,
}

/// Keeps the function valid, and returns whether it changed anything.
type Pass = fn(&mut Function, &Context) -> bool;

/// Run on each function before it is inlined anywhere, so that its true size is known.
const SCALAR_PASSES: [Pass; 5] = [
    promote::run,
    forward::run,
    promote::run,
    selects::run,
    thread::run,
];

const LOOP_PASSES: [Pass; 11] = [
    rotate::run,
    thread::run,
    // Threading a flag's test away can leave another test at the top.
    rotate::run,
    selects::run,
    hoist::run_with_loads,
    overwritten::run,
    hoist::run,
    addresses::run,
    hoist::run,
    strength::run,
    countdown::run,
];

const LEGAL_PASSES: [Pass; 4] = [promote::run, thread::run, selects::run, hoist::run];

/// One tidying can open the way for the next, but seldom more often than this.
const TIDYING_ROUNDS: usize = 4;

pub fn optimise(program: &mut Program, isa: &Isa, for_speed: bool) {
    callees_first(program, isa, for_speed, |_, function, context, inline| {
        raise::run(function, context);
        inline(function);
        tidy(function, context);
        run_passes(function, context, &SCALAR_PASSES);
    });
    for id in prune::run(program) {
        let context = Context {
            isa,
            globals: &program.globals,
            for_speed,
        };
        run_passes(&mut program.functions[id], &context, &LOOP_PASSES);
        branches::run(&mut program.functions[id], &context);
    }
    debug_assert_eq!(bowyer_ir::verify(program), Ok(()));
}

/// For the functions that legalising has changed: halves of 64-bit values are often constant or
/// unused, and support routines may be worth inlining.
pub fn optimise_again(program: &mut Program, changed: &[FunctionId], isa: &Isa, for_speed: bool) {
    callees_first(program, isa, for_speed, |id, function, context, inline| {
        if changed.contains(&id) {
            inline(function);
            tidy(function, context);
            run_passes(function, context, &LEGAL_PASSES);
        }
    });
    debug_assert_eq!(bowyer_ir::verify(program), Ok(()));
}

/// Visits each live function, with a way to inline into it those that were visited before.
fn callees_first(
    program: &mut Program,
    isa: &Isa,
    for_speed: bool,
    visit: impl Fn(FunctionId, &mut Function, &Context, &mut dyn FnMut(&mut Function)),
) {
    let live = prune::live_functions(program);
    let mut inliner = inline::Inliner::new(program, &live, for_speed);
    for id in live {
        let mut function = std::mem::take(&mut program.functions[id]);
        let context = Context {
            isa,
            globals: &program.globals,
            for_speed,
        };
        visit(id, &mut function, &context, &mut |caller| {
            inliner.inline_calls(caller, &program.functions);
        });
        inliner.measure(id, &function);
        program.functions[id] = function;
    }
}

fn run_passes(function: &mut Function, context: &Context, passes: &[Pass]) {
    for pass in passes {
        if pass(function, context) {
            tidy(function, context);
        }
    }
}

fn tidy(function: &mut Function, context: &Context) {
    for _ in 0..TIDYING_ROUNDS {
        let exposed_more = simplify::run(function, context);
        branches::run(function, context);
        if !exposed_more {
            break;
        }
    }
}
