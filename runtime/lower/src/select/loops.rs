//! The loops that reports speak of.

use super::selector::Selector;
use bowyer_ir::{Cfg, Dominators, Location, Loop, LoopId, LoopRole, Loops};
use bowyer_machine::lir;

impl Selector<'_, '_> {
    pub(super) fn loops(&self) -> Vec<lir::Loop> {
        let cfg = Cfg::new(self.function);
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        let describe = |(id, it): (LoopId, &Loop)| lir::Loop {
            blocks: it.blocks.iter().map(|&block| self.place(block)).collect(),
            location: self.locate_loop(&cfg, &loops, id),
            is_innermost: it.is_innermost,
            role: self.role_of(it),
        };
        let is_reported = |(_, it): &(LoopId, &Loop)| !self.function.blocks[it.header].is_fallback;
        loops.iter().filter(is_reported).map(describe).collect()
    }

    fn role_of(&self, of: &Loop) -> LoopRole {
        let edges = of
            .blocks
            .iter()
            .flat_map(|&it| self.function.blocks[it].terminator.edges());
        let mut roles = edges
            .filter(|it| it.to == of.header)
            .map(|it| it.hints.role);
        roles.next().unwrap_or_default()
    }

    /// The jump back stands at the loop's keyword or its test, unless it is a `continue`.
    fn locate_loop(&self, cfg: &Cfg, loops: &Loops, id: LoopId) -> Location {
        let header = loops[id].header;
        let sources = cfg.predecessors[header].iter();
        let latches = sources.filter(|&&block| loops.contains(id, block));
        let places = latches.map(|&block| self.function.blocks[block].location);
        let rank = |at: &Location| (self.function.inlined.around(*at).count(), at.line);
        let first = places.filter(|at| at.line > 0).min_by_key(rank);
        first.unwrap_or(self.function.blocks[header].location)
    }
}
