//! Which values a block, or one that follows it, may still read.

use bowyer_machine::lir::{Block, Exit, Function, Value};
use cranelift_entity::SecondaryMap;

/// For each block, in ascending order, the values defined elsewhere that are live on entry.
///
/// The checker only forgets with this, so a mistake here could refuse good code but not pass bad
/// code, provided that a block's own values are never listed.
pub fn live_in(function: &Function) -> SecondaryMap<Block, Vec<Value>> {
    let mut home = SecondaryMap::<Value, Option<Block>>::new();
    let mut predecessors = SecondaryMap::<Block, Vec<Block>>::new();
    let mut uses = Vec::new();
    for (block, data) in &function.blocks {
        let arrivals = data.arrivals.iter().map(|pin| pin.value);
        let results = data
            .operations
            .iter()
            .filter_map(|operation| operation.result);
        for value in data.params.iter().copied().chain(arrivals).chain(results) {
            home[value] = Some(block);
        }
        for form in data
            .operations
            .iter()
            .flat_map(|operation| &operation.alternatives)
        {
            uses.extend(form.values().map(|value| (value, block)));
        }
        uses.extend(data.exit.pins().iter().map(|pin| (pin.value, block)));
        for edge in data.exit.edges() {
            predecessors[edge.to].push(block);
            uses.extend(edge.arguments.iter().map(|&value| (value, block)));
        }
        if let Exit::Call { resume, .. } = data.exit {
            predecessors[resume].push(block);
        }
    }
    uses.sort_unstable();
    let mut live = SecondaryMap::<Block, Vec<Value>>::new();
    let mut waiting = Vec::new();
    for (value, block) in uses {
        waiting.push(block);
        while let Some(block) = waiting.pop() {
            if home[value] != Some(block) && live[block].last() != Some(&value) {
                live[block].push(value);
                waiting.extend(&predecessors[block]);
            }
        }
    }
    live
}
