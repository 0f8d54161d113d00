//! Runs independent jobs on several threads, with their results in the order of the jobs.

use std::sync::{Mutex, mpsc};

/// Fixed, because budgets are per thread and the output must not depend on the host.
const THREADS: usize = 2;

/// Maps the items by `work`. The messages that `work` sends reach `on_progress` on this thread.
pub fn parallel_map<T: Send, R: Send, M: Send>(
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T, &dyn Fn(M)) -> R + Sync,
    on_progress: impl FnMut(M),
) -> Vec<R> {
    let (queue, results) = (Mutex::new(items.enumerate()), Mutex::new(Vec::new()));
    let (sender, receiver) = mpsc::channel();
    let worker = |sender: mpsc::Sender<M>| {
        while let Some((index, item)) = queue.lock().ok().and_then(|mut queue| queue.next()) {
            let result = work(item, &|message| _ = sender.send(message));
            if let Ok(mut results) = results.lock() {
                results.push((index, result));
            }
        }
    };
    std::thread::scope(|scope| {
        for sender in std::iter::repeat_n(sender, THREADS) {
            scope.spawn(|| worker(sender));
        }
        receiver.into_iter().for_each(on_progress);
    });
    let mut results = results.into_inner().unwrap_or_default();
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// The work of the busiest thread, if each job in turn goes to the thread that is free first.
pub fn makespan(spent: impl Iterator<Item = u64>) -> u64 {
    let mut threads = [0; THREADS];
    for spent in spent {
        threads.sort_unstable();
        threads[0] += spent;
    }
    threads.into_iter().max().unwrap_or(0)
}
