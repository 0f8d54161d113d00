//! Rewrites what the grammar cannot cover, until only the tile's own operations and widths remain.

mod accesses;
mod fuse;
mod guards;
mod indirect;
mod instruction;
mod named;
mod narrow;
mod operators;
mod routines;
mod scalar;
mod sub_word;
mod unaligned;
mod vectors;
mod wide;

pub use accesses::name_accesses;
pub use indirect::{find_live, resolve_pointers};
pub use routines::Library;
pub use scalar::{Planner, estimate};

use crate::branching::Branching;
use crate::select::Rules;
use crate::switch;
use crate::unsupported::Unsupported;
use bowyer_ir::{Function, FunctionId, Global, GlobalId, Inst, Program};
use cranelift_entity::{EntityRef, EntitySet, PrimaryMap};
use narrow::Widths;
use routines::Routines;

type Globals = PrimaryMap<GlobalId, Global>;

/// What follows legalisation.
#[derive(Clone, Copy, PartialEq)]
pub enum Next {
    /// If `for_speed`, operations may be replaced by several that are quicker.
    Optimiser {
        for_speed: bool,
    },
    Selection,
}

pub struct Legaliser<'a> {
    next: Next,
    branching: &'a Branching,
    widths: Widths,
    planner: Planner,
    routines: Routines<'a>,
}

impl<'a> Legaliser<'a> {
    pub fn new(
        program: &Program,
        rules: &Rules,
        branching: &'a Branching,
        library: Library<'a>,
        next: Next,
    ) -> Self {
        Legaliser {
            next,
            branching,
            widths: Widths::of(rules.target),
            planner: Planner::new(next == Next::Optimiser { for_speed: true }),
            routines: Routines::new(program, library),
        }
    }

    /// Legalises every function that can run, including the support routines that this adds calls
    /// to. Gives the functions that changed. Calls through pointers can only reach those in `pointed_to`.
    pub fn run(
        &mut self,
        program: &mut Program,
        pointed_to: Vec<FunctionId>,
        rules: &mut Rules,
    ) -> Result<Vec<FunctionId>, Unsupported> {
        let sizes: Vec<_> = program
            .functions
            .values()
            .map(|it| it.values.len())
            .collect();
        let (mut roots, mut named) = (pointed_to, EntitySet::new());
        roots.push(program.entry);
        self.visit(program, &roots, |this, id, function, globals| {
            named.insert(id);
            this.name_operations(function, globals, rules)
        })?;
        let aligned = wide::aligned_accesses(program, rules);
        let mut changed = bowyer_ir::keep_whole(program, |at| aligned.contains(&at));
        self.visit(program, &roots, |this, id, function, globals| {
            if !named.contains(id) {
                this.name_operations(function, globals, rules)?;
            }
            this.expand(function, globals, rules)?;
            let has_grown = sizes
                .get(id.index())
                .is_none_or(|&size| function.values.len() > size);
            changed.extend(has_grown.then_some(id));
            Ok(())
        })?;
        Ok(changed)
    }

    /// Rewrites the roots, and each function that a rewritten one calls.
    fn visit(
        &mut self,
        program: &mut Program,
        roots: &[FunctionId],
        mut rewrite: impl FnMut(
            &mut Self,
            FunctionId,
            &mut Function,
            &Globals,
        ) -> Result<(), Unsupported>,
    ) -> Result<(), Unsupported> {
        let (mut pending, mut seen) = (roots.to_vec(), EntitySet::new());
        while let Some(id) = pending.pop() {
            if seen.insert(id) {
                rewrite(self, id, &mut program.functions[id], &program.globals)?;
                pending.extend(program.functions[id].insts().filter_map(Inst::callee));
                self.routines.add_to(program);
            }
        }
        Ok(())
    }

    /// Settles which operations of the tile the function names, and so which 64-bit values are whole.
    fn name_operations(
        &mut self,
        function: &mut Function,
        globals: &Globals,
        rules: &mut Rules,
    ) -> Result<(), Unsupported> {
        switch::expand(function, self.branching);
        named::expand(function, rules.target, self.widths, &mut self.routines)?;
        unaligned::expand(function, rules);
        fuse::run(function, globals, rules);
        Ok(())
    }

    /// Each step may leave work for those after it.
    fn expand(
        &mut self,
        function: &mut Function,
        globals: &Globals,
        rules: &mut Rules,
    ) -> Result<(), Unsupported> {
        operators::expand(function, rules);
        vectors::expand(function, rules, self.widths);
        self.routines.call_from(function, rules)?;
        let values = function.values.len();
        wide::split(function, rules);
        narrow::split(function, self.widths);
        if function.values.len() > values {
            unaligned::expand(function, rules);
            vectors::expand(function, rules, self.widths);
        }
        if self.next == Next::Selection {
            sub_word::widen(function, rules);
        }
        scalar::replace(
            function,
            &mut self.planner,
            rules,
            globals,
            &mut self.routines,
        )
    }

    /// For what guards and the calling convention have added, none of which needs a routine. The
    /// blocks must be in their final order.
    pub fn finish(
        &mut self,
        function: &mut Function,
        globals: &Globals,
        rules: &mut Rules,
    ) -> Result<(), Unsupported> {
        if !vectors::has_long_accesses(rules) {
            vectors::expand(function, rules, self.widths);
        }
        scalar::fit_branches(function, rules);
        scalar::replace(
            function,
            &mut self.planner,
            rules,
            globals,
            &mut self.routines,
        )
    }
}
