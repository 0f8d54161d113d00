//! Depth-first search of any graph, without recursion, so that a deep graph cannot overflow the stack.

use cranelift_entity::{EntityRef, EntitySet};

/// The nodes that `root` reaches, in the order in which a depth-first search finishes them.
/// `successors` is called once for each of them, and the last one that it lists is searched first.
pub fn postorder<N: EntityRef, S: IntoIterator<Item = N>>(
    root: N,
    mut successors: impl FnMut(N) -> S,
) -> Vec<N> {
    let (mut order, mut seen) = (Vec::new(), EntitySet::new());
    let mut stack = vec![(root, false)];
    while let Some((node, finished)) = stack.pop() {
        if finished {
            order.push(node);
        } else if seen.insert(node) {
            stack.push((node, true));
            stack.extend(successors(node).into_iter().map(|next| (next, false)));
        }
    }
    order
}
