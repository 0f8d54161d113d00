//! A function's control-flow graph, with its dominator tree and its loop tree.

use bowyer_ir::{Block, Cfg, Dominators, Function, LoopId, Loops};

pub struct ControlFlow {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
}

impl ControlFlow {
    pub fn new(function: &Function) -> Self {
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        ControlFlow {
            cfg,
            dominators,
            loops,
        }
    }

    /// The blocks that enter the loop from outside, once for each edge.
    pub fn entries(&self, id: LoopId) -> impl Iterator<Item = Block> {
        self.predecessors_of_header(id, false)
    }

    /// The blocks that lead back to the loop's header, once for each edge.
    pub fn latches(&self, id: LoopId) -> impl Iterator<Item = Block> {
        self.predecessors_of_header(id, true)
    }

    /// For passes that have asked for preheaders.
    pub fn preheader(&self, id: LoopId) -> Block {
        self.entries(id).next().expect("the loop is reachable")
    }

    fn predecessors_of_header(&self, id: LoopId, inside: bool) -> impl Iterator<Item = Block> {
        let header = self.loops[id].header;
        let sources = self.cfg.predecessors[header].iter().copied();
        sources.filter(move |&from| self.dominators.dominates(header, from) == inside)
    }
}
