//! Schedules a short sequence by timing its legal orders, with no model of the processor.

use super::harness::{Clock, Kernel, cycles};
use super::instruction::Instruction;
use crate::probe::error::Result;
use std::fmt;

/// With more legal orders than this, one is built an instruction at a time.
const MOST_ORDERS: usize = 240;
/// How many of the fastest are timed again, since the best of many figures is partly luck.
const FINALISTS: usize = 4;
/// The written order stays unless another saves this many cycles.
const LEAST_GAIN: f64 = 0.5;

type Order = Vec<Instruction>;

pub struct Choice {
    pub order: Order,
    pub cycles: f64,
    pub cycles_as_written: f64,
    /// How many legal orders there are, if all were timed.
    pub among: Option<usize>,
}

pub fn fastest(clock: &mut impl Clock, written: &[Instruction]) -> Result<Choice> {
    let mut orders = Vec::new();
    extend_orders(written.into(), 0, &mut orders);
    let among = (orders.len() <= MOST_ORDERS).then_some(orders.len());
    let finalists = match among {
        Some(_) => ranked(clock, orders)?,
        None => vec![stepwise(clock, written)?],
    };
    let mut orders = vec![Order::new(), written.into()];
    orders.extend(finalists.into_iter().take(FINALISTS));
    let times = time(clock, &orders)?;
    let gains = |&index: &usize| orders[index] != written && times[index] < times[1] - LEAST_GAIN;
    let better = (2..orders.len()).filter(gains);
    let best = better
        .min_by(|&a, &b| times[a].total_cmp(&times[b]))
        .unwrap_or(1);
    // The empty order gives the cost of the fence alone.
    let net = |index: usize| (times[index] - times[0]).max(0.0);
    Ok(Choice {
        order: orders.swap_remove(best),
        cycles: net(best),
        cycles_as_written: net(1),
        among,
    })
}

/// Collects the legal orders that start with these `placed` instructions, until there are too many.
fn extend_orders(order: Order, placed: usize, orders: &mut Vec<Order>) {
    if placed == order.len() {
        return orders.push(order);
    }
    for next in continuations(&order, placed) {
        if orders.len() <= MOST_ORDERS {
            extend_orders(next, placed + 1, orders);
        }
    }
}

/// For each instruction that is ready after the first `placed`, the order with that one next.
fn continuations(order: &[Instruction], placed: usize) -> Vec<Order> {
    let is_ready = |&index: &usize| {
        !(order[placed..index].iter()).any(|earlier| earlier.conflicts_with(&order[index]))
    };
    let with_next = |index| {
        let mut order = order.to_vec();
        order[placed..=index].rotate_right(1);
        order
    };
    (placed..order.len())
        .filter(is_ready)
        .map(with_next)
        .collect()
}

/// Times each ready instruction in the next place, with all the rest after it to look ahead.
fn stepwise(clock: &mut impl Clock, written: &[Instruction]) -> Result<Order> {
    (0..written.len()).try_fold(written.to_vec(), |order, placed| {
        Ok(ranked(clock, continuations(&order, placed))?.swap_remove(0))
    })
}

/// The fastest first.
fn ranked(clock: &mut impl Clock, orders: Vec<Order>) -> Result<Vec<Order>> {
    let mut timed: Vec<_> = time(clock, &orders)?.into_iter().zip(orders).collect();
    timed.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(timed.into_iter().map(|(_, order)| order).collect())
}

/// Each copy starts with the processor's pipeline empty. If copies overlapped, all orders would
/// take the same time.
fn time(clock: &mut impl Clock, orders: &[Order]) -> Result<Vec<f64>> {
    let kernels: Vec<_> = orders.iter().cloned().map(Kernel::fenced).collect();
    cycles(clock, &kernels)
}

/// It reads back as a sequence.
impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.among {
            Some(1) => write!(f, "# The only legal order")?,
            Some(count) => write!(f, "# The fastest of {count} legal orders")?,
            None => write!(f, "# The fastest found of over {MOST_ORDERS} legal orders")?,
        }
        let (cycles, before) = (self.cycles, self.cycles_as_written);
        writeln!(f, ": {cycles:.1} cycles, against {before:.1} as written.")?;
        (self.order.iter()).try_for_each(|instruction| writeln!(f, "{instruction}"))
    }
}
