//! Runs independent jobs side by side, with their results in the order of the jobs.

use std::collections::BTreeMap;
use std::sync::{Mutex, mpsc};

/// Fixed, because budgets are per lane, and the output must not depend on the machine.
const LANES: usize = 2;

/// Runs `work` on every item, on all lanes, while this thread hands their notes to `heed`.
pub fn in_lanes<T: Send, R: Send, N: Send>(
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T, &dyn Fn(N)) -> R + Sync,
    heed: impl FnMut(N),
) -> Vec<R> {
    let (queue, results) = (Mutex::new(items.enumerate()), Mutex::new(BTreeMap::new()));
    let (sender, receiver) = mpsc::channel();
    let lane = |sender: mpsc::Sender<N>| {
        while let Some((index, item)) = queue.lock().ok().and_then(|mut queue| queue.next()) {
            let result = work(item, &|note| _ = sender.send(note));
            if let Ok(mut results) = results.lock() {
                results.insert(index, result);
            }
        }
    };
    std::thread::scope(|scope| {
        for sender in std::iter::repeat_n(sender, LANES) {
            scope.spawn(|| lane(sender));
        }
        receiver.into_iter().for_each(heed);
    });
    results
        .into_inner()
        .unwrap_or_default()
        .into_values()
        .collect()
}

/// The work of the busiest lane, with the jobs dealt out in order.
pub fn makespan(spent: impl Iterator<Item = u64>) -> u64 {
    let mut lanes = [0; LANES];
    for spent in spent {
        lanes.sort_unstable();
        lanes[0] += spent;
    }
    lanes.into_iter().max().unwrap_or(0)
}
