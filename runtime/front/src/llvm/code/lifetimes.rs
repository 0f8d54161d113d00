//! Tells each loop which frame objects its iterations inherit, from LLVM's marks of their lifetimes.

use bowyer_ir::{Block, Cfg, Dominators, FrameId, FrameSet, Function, frame_bit};
use cranelift_entity::SecondaryMap;

#[derive(Default)]
pub struct Lifetimes {
    /// By block, the objects whose last mark there is a start, and those for which it is an end.
    marks: SecondaryMap<Block, (FrameSet, FrameSet)>,
    marked: FrameSet,
    /// Some mark names no object plainly.
    is_unclear: bool,
}

impl Lifetimes {
    pub fn mark(&mut self, block: Block, object: Option<FrameId>, starts: bool) {
        let (bit, (started, ended)) = (object.map_or(0, frame_bit), &mut self.marks[block]);
        (*started, *ended) = match starts {
            true => (*started | bit, *ended & !bit),
            false => (*started & !bit, *ended | bit),
        };
        self.marked |= if starts { bit } else { 0 };
        self.is_unclear |= object.is_none();
    }

    pub fn apply(self, function: &mut Function) {
        let cfg = Cfg::new(function);
        let (dominators, mut live_out) = (
            Dominators::new(&cfg),
            SecondaryMap::<Block, FrameSet>::new(),
        );
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for &block in &cfg.order {
                let live_in = cfg.predecessors[block]
                    .iter()
                    .fold(0, |all, &it| all | live_out[it]);
                let (started, ended) = self.marks[block];
                has_grown |= std::mem::replace(&mut live_out[block], live_in & !ended | started)
                    != live_out[block];
            }
        }
        function.scoped = if self.is_unclear { 0 } else { self.marked };
        for &block in &cfg.order {
            for edge in function.blocks[block].terminator.edges_mut() {
                if dominators.dominates(edge.to, block) {
                    edge.hints.live_objects = Some(live_out[block]);
                }
            }
        }
    }
}
