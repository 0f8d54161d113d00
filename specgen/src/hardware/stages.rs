//! Spreads the steps of a form evenly over the stages that its latency gives it.

use super::bits::{Bits, Signal, signals};
use super::form::Form;

/// Logic shallower than this is not worth a stage of its own. It is about an addition.
const LEAST_DEPTH: u32 = 24;

/// Where a step would best lie, if its inputs allow.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub first: u16,
    pub last: u16,
    /// The last stage in which its result is in time.
    pub deadline: u16,
    /// The depth of logic in each stage of the longest path through it.
    pub depth: u32,
}

pub fn producers(bits: &Bits) -> impl Iterator<Item = usize> {
    signals(bits).filter_map(|signal| match signal {
        Signal::Output(step, _) => Some(step as usize),
        _ => None,
    })
}

pub fn windows(form: &Form) -> Vec<Window> {
    let count = form.steps.len();
    let depth = |step: usize| form.steps[step].setting.kind.depth();
    let inputs = |step: usize| form.steps[step].inputs.iter().flat_map(producers);
    let mut before = vec![0; count];
    for step in 0..count {
        before[step] = inputs(step)
            .map(|it| before[it] + depth(it))
            .max()
            .unwrap_or(0);
    }
    let (mut deadline, mut after) = (vec![u16::MAX; count], vec![0; count]);
    // A fault belongs to the cycle in which the instruction issues, as an action does.
    let fault = vec![form.divides_by_zero];
    let at_issue = form
        .drives
        .iter()
        .map(|it| &it.1)
        .chain([&fault])
        .map(|bits| (bits, 0));
    for (bits, due) in at_issue.chain(form.results.iter().map(|it| (&it.value, it.due))) {
        producers(bits).for_each(|step| deadline[step] = deadline[step].min(due));
    }
    for step in (0..count).rev().filter(|&it| inputs(it).next().is_some()) {
        if deadline[step] == u16::MAX {
            continue;
        }
        for input in inputs(step) {
            deadline[input] = deadline[input].min(deadline[step]);
            after[input] = after[input].max(after[step] + depth(step));
        }
    }
    let window = |step: usize| {
        let (stages, end) = (u32::from(deadline[step]) + 1, before[step] + depth(step));
        let each = (end + after[step]).div_ceil(stages).max(LEAST_DEPTH);
        let (first, last) = match form.steps[step].setting.kind.is_staged() {
            true => (before[step], end - 1),
            false => ((before[step] + end) / 2, (before[step] + end) / 2),
        };
        Window {
            first: (first / each) as u16,
            last: (last / each) as u16,
            deadline: deadline[step],
            depth: each,
        }
    };
    (0..count).map(window).collect()
}

impl Window {
    /// Nothing reads a step whose lanes were all left out later.
    pub fn is_unused(self) -> bool {
        self.deadline == u16::MAX
    }
}
