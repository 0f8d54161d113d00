//! The loops that reports speak of.

use super::Selector;
use bowyer_ir::{Cfg, Dominators, Loop, Loops};
use bowyer_machine::lir::InnerLoop;

impl Selector<'_, '_> {
    pub(super) fn inner_loops(&self) -> Vec<InnerLoop> {
        let cfg = Cfg::new(self.function);
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        let is_innermost = |&(index, it): &(usize, &Loop)| {
            (it.blocks.iter()).all(|&block| loops.innermost(block) == Some(index))
        };
        let describe = |(index, it): (usize, &Loop)| {
            // The jump back stands at the loop's keyword or its test, unless it is a `continue`.
            let sources = cfg.predecessors[it.header].iter();
            let latches = sources.filter(|&&block| loops.contains(index, block));
            let places = latches.map(|&block| self.function.blocks[block].location);
            let first = places.filter(|at| at.line > 0).min_by_key(|at| at.line);
            let location = first.unwrap_or(self.function.blocks[it.header].location);
            InnerLoop {
                blocks: it.blocks.iter().map(|&block| self.place(block)).collect(),
                file: location.file,
                line: location.line,
            }
        };
        let all = loops.loops.iter().enumerate();
        all.filter(is_innermost).map(describe).collect()
    }
}
