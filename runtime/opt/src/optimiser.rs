//! The driver: runs the stages of the pipeline on a program, and keeps the analyses up to date.

use crate::analysis::call_graph::Reachable;
use crate::analysis::summaries::Summaries;
use crate::analysis::{Context, Settings};
use crate::nest::{preheaders, remarks};
use crate::pipeline::{self, Pass, Runner};
use crate::scalar::{arguments, inline::Inliner, prune};
use crate::streams::{self, Mapper, Streams};
use crate::whole::{callbacks, clone::Cloner, constants, early_exits, pad, weigh};
use bowyer_ir::{Function, FunctionId, Inlining, Op, Program};

/// Through how many levels of calls constants in memory are followed, and callees are cloned.
const MOST_ROUNDS: usize = 4;

/// Called with a pass's name each time that the pass has changed a function.
pub type Observer<'a> = &'a dyn Fn(&str, &Program, FunctionId);

/// The stages are meant to run in the order of these methods.
#[derive(Clone, Copy)]
pub struct Optimiser<'a> {
    pub settings: Settings<'a>,
    /// Present if loops may be mapped to several streams.
    pub streams: Option<&'a Streams<'a>>,
    pub observer: Option<Observer<'a>>,
}

impl Optimiser<'_> {
    /// Inlines the `always_inline` functions and does nothing else, as `-O0` must.
    pub fn inline_required(&self, program: &mut Program) {
        let live = Reachable::new(program).functions;
        let mut inliner = Inliner::new(program, &live, false);
        for id in live {
            self.inline_into(program, id, &mut inliner);
            if program.functions[id].inlining == Inlining::Always {
                inliner.offer(id, &program.functions[id]);
            }
        }
    }

    /// The stage that depends on the instruction set alone, and so can serve many tiles.
    pub fn optimise_scalars(&self, program: &mut Program) {
        self.inline_bottom_up(program, |_| true, pipeline::SCALAR);
        if self.settings.for_speed {
            let changed = self.specialise_callbacks(program);
            if !changed.is_empty() {
                self.inline_bottom_up(program, |id| changed.contains(&id), pipeline::SCALAR);
            }
        }
        prune::run(program);
        self.run_on_all(program, |_| pipeline::CANONICAL_LOOPS.to_vec());
        if self.settings.for_speed {
            self.peel_early_exits(program, pipeline::PEELED);
        }
    }

    /// Does nothing without the tile's costs.
    pub fn optimise_nests(&self, program: &mut Program) {
        if let Some(costs) = self.settings.costs {
            if self.settings.for_speed {
                self.spread_constants(program, pipeline::INFORMED);
                self.pad(program);
                if self.clone_callees(program, pipeline::INFORMED) {
                    self.spread_constants(program, pipeline::INFORMED);
                }
            }
            self.map_loops(program);
            let first = if costs.multiplies_by_call() {
                pipeline::PRODUCTS
            } else {
                &[]
            };
            self.run_on_all(program, |_| [first, pipeline::NESTS].concat());
        }
    }

    /// Follows legalisation, which has changed the functions in `legalised`. It turns switches into
    /// branches and adds calls, which gives the inliner and the loop passes new work there.
    pub fn finish(&self, program: &mut Program, legalised: &[FunctionId]) {
        let is_legalised = |id| legalised.contains(&id);
        self.inline_bottom_up(program, is_legalised, pipeline::LEGALISED);
        self.run_on_all(program, |id| {
            match is_legalised(id) && self.settings.costs.is_some() {
                true => [pipeline::NESTS, pipeline::FINAL].concat(),
                false => pipeline::FINAL.to_vec(),
            }
        });
        if self.settings.costs.is_some() && self.settings.for_speed {
            self.weigh(program);
        }
    }

    /// Runs one pass, without its clean-up, on every function.
    ///
    /// # Panics
    /// If the name is not one of [`pass_names`](crate::pass_names).
    pub fn run_pass(&self, program: &mut Program, name: &str) {
        match name {
            pipeline::INLINE => self.inline_bottom_up(program, |_| true, &[]),
            pipeline::CONSTANTS => self.spread_constants(program, &[]),
            pipeline::CALLBACKS => _ = self.specialise_callbacks(program),
            pipeline::EARLY_EXITS => self.peel_early_exits(program, &[]),
            pipeline::PAD => self.pad(program),
            pipeline::MAP => self.map_loops(program),
            pipeline::WEIGH => self.weigh(program),
            pipeline::CLONE => _ = self.clone_callees(program, &[]),
            _ => self.run_alone(program, name),
        }
    }

    fn run_alone(&self, program: &mut Program, name: &str) {
        let pass = pipeline::ALL.iter().find(|pass| pass.name == name);
        let pass = pass.unwrap_or_else(|| panic!("no pass is called `{name}`"));
        let alone = Pass {
            cleanup: &[],
            ..**pass
        };
        self.run_on_all(program, |_| vec![&alone]);
    }

    /// Finds constant globals, and runs the passes wherever those or constant arguments are new.
    fn spread_constants(&self, program: &mut Program, passes: &[&Pass]) {
        for _ in 0..MOST_ROUNDS {
            let (reachable, summaries) = self.analyse(program);
            let mut informed = constants::run(program, &reachable, &summaries);
            (informed.iter()).for_each(|&id| self.note_change(pipeline::CONSTANTS, program, id));
            informed.extend(reachable.functions.iter().filter(|&&id| {
                !arguments::replacements(&program.functions[id], &summaries.arguments[id])
                    .is_empty()
            }));
            informed.sort_unstable();
            informed.dedup();
            if informed.is_empty() || passes.is_empty() {
                return;
            }
            (informed.iter()).for_each(|&id| self.run(program, id, passes, Some(&summaries)));
            prune::run(program);
        }
    }

    /// Takes callers first, since a loop that is mapped takes its callees with it.
    fn map_loops(&self, program: &mut Program) {
        let mapper = (self.streams).and_then(|it| Mapper::new(program, self.settings, it));
        if let Some(mut mapper) = mapper {
            let (mut workers, mut known) = (Vec::new(), None);
            for id in Reachable::new(program).functions.into_iter().rev() {
                let (reachable, summaries) = known.get_or_insert_with(|| self.analyse(program));
                if reachable.functions.contains(&id) && !program.functions[id].is_routine() {
                    let count = workers.len();
                    workers.extend(self.map_loops_of(program, id, &mut mapper, summaries));
                    known.take_if(|_| workers.len() > count);
                }
            }
            if !workers.is_empty() {
                prune::run(program);
                self.run_on_all(program, |id| match workers.contains(&id) {
                    true => pipeline::INFORMED.to_vec(),
                    false => Vec::new(),
                });
            }
        }
        program
            .functions
            .values_mut()
            .for_each(streams::forget_scopes);
    }

    /// Gives the workers. A function with no mapped loop stays just as it would without streams.
    fn map_loops_of(
        &self,
        program: &mut Program,
        id: FunctionId,
        mapper: &mut Mapper,
        summaries: &Summaries,
    ) -> Vec<FunctionId> {
        let original = program.functions[id].clone();
        let add_preheaders = |program: &mut Program| {
            let context = Context::new(self.settings, &program.globals, id, None);
            preheaders::insert(&mut program.functions[id], &context);
        };
        self.run(program, id, pipeline::BEFORE_MAPPING, Some(summaries));
        add_preheaders(program);
        let (choice, mut workers) = (mapper.choose(program, id, summaries), Vec::new());
        for chosen in choice.loops {
            add_preheaders(program);
            let (_, summaries) = self.analyse(program);
            let worker = mapper.map(program, id, &summaries, chosen);
            (worker.iter().flat_map(|&it| [id, it]))
                .for_each(|it| self.note_change(pipeline::MAP, program, it));
            workers.extend(worker);
        }
        if workers.is_empty() {
            program.functions[id] = original;
        }
        (choice.refusals.into_iter()).for_each(|it| remarks::add(&mut program.functions[id], it));
        workers
    }

    fn analyse(&self, program: &Program) -> (Reachable, Summaries) {
        let reachable = Reachable::new(program);
        let summaries = Summaries::new(program, &reachable, self.settings.isa);
        (reachable, summaries)
    }

    fn weigh(&self, program: &mut Program) {
        let reachable = Reachable::new(program);
        weigh::run(program, &reachable);
        (reachable.functions.iter()).for_each(|&id| self.note_change(pipeline::WEIGH, program, id));
    }

    fn specialise_callbacks(&self, program: &mut Program) -> Vec<FunctionId> {
        let mut changed = callbacks::run(program, self.settings);
        changed.sort_unstable();
        changed.dedup();
        (changed.iter()).for_each(|&id| self.note_change(pipeline::CALLBACKS, program, id));
        changed
    }

    fn peel_early_exits(&self, program: &mut Program, passes: &[&Pass]) {
        for id in early_exits::run(program, self.settings) {
            self.note_change(pipeline::EARLY_EXITS, program, id);
            self.run(program, id, passes, None);
        }
    }

    fn pad(&self, program: &mut Program) {
        for id in self
            .settings
            .costs
            .map_or(Vec::new(), |it| pad::run(program, it, self.settings.isa))
        {
            self.note_change(pipeline::PAD, program, id);
        }
    }

    /// Runs the passes on each clone and its original. Returns whether there are any.
    fn clone_callees(&self, program: &mut Program, passes: &[&Pass]) -> bool {
        let (mut cloner, mut changed) = (Cloner::new(program, self.settings), Vec::new());
        for _ in 0..MOST_ROUNDS {
            let level = cloner.run(program);
            if level.is_empty() {
                break;
            }
            (level.iter()).for_each(|&id| self.note_change(pipeline::CLONE, program, id));
            changed.extend(level);
        }
        if !changed.is_empty() {
            self.run_on_all(program, |id| match changed.contains(&id) {
                true => passes.to_vec(),
                false => Vec::new(),
            });
        }
        !changed.is_empty()
    }

    /// Takes callees first, so that each is optimised before it is measured and copied.
    fn inline_bottom_up(
        &self,
        program: &mut Program,
        is_wanted: impl Fn(FunctionId) -> bool,
        passes: &[&Pass],
    ) {
        let live = Reachable::new(program).functions;
        let mut inliner = Inliner::new(program, &live, self.settings.for_speed);
        for id in live {
            for _ in (0..MOST_ROUNDS).filter(|_| is_wanted(id)) {
                self.inline_into(program, id, &mut inliner);
                let before = indirect_calls(&program.functions[id]);
                self.run(program, id, passes, None);
                // A call that has become direct may be inlined in turn.
                if indirect_calls(&program.functions[id]) >= before {
                    break;
                }
            }
            inliner.offer(id, &program.functions[id]);
        }
    }

    fn inline_into(&self, program: &mut Program, id: FunctionId, inliner: &mut Inliner) {
        let mut caller = std::mem::take(&mut program.functions[id]);
        let is_changed = inliner.inline_calls(id, &mut caller, &program.functions);
        program.functions[id] = caller;
        if is_changed {
            self.note_change(pipeline::INLINE, program, id);
        }
    }

    fn run_on_all<'p>(&self, program: &mut Program, passes: impl Fn(FunctionId) -> Vec<&'p Pass>) {
        let (reachable, summaries) = self.analyse(program);
        for id in reachable.functions {
            self.run(program, id, &passes(id), Some(&summaries));
        }
    }

    fn run(
        &self,
        program: &mut Program,
        id: FunctionId,
        passes: &[&Pass],
        summaries: Option<&Summaries>,
    ) {
        let streams = self
            .streams
            .filter(|_| summaries.is_some_and(|it| it.in_streams.contains(&id)));
        let settings = streams.map_or(self.settings, |it| it.settings);
        let mut context = Context::new(settings, &program.globals, id, summaries);
        let mut runner = Runner::new(passes);
        while let Some(pass) = runner.next_change(&mut program.functions[id], &mut context) {
            self.note_change(pass.name, program, id);
        }
    }

    fn note_change(&self, pass: &str, program: &Program, id: FunctionId) {
        let function = &program.functions[id];
        tracing::debug!(
            pass,
            function = function.name,
            instructions = function.insts().count()
        );
        debug_assert_eq!(
            bowyer_ir::verify_function(program, id),
            Ok(()),
            "after `{pass}`"
        );
        if let Some(observer) = self.observer {
            observer(pass, program, id);
        }
    }
}

fn indirect_calls(function: &Function) -> usize {
    let calls = function.insts().filter(|it| it.op == Op::Call);
    calls.filter(|it| it.callee().is_none()).count()
}
