//! The router: a greedy scheduler that succeeds on every valid tile.
//!
//! It gives each value a home at block borders, and routes each block between those borders. Then
//! it improves the blocks that cost most: it routes one again, letting it name the places where it
//! would like its values, and keeps the outcome if its predecessors can oblige at no net cost.

mod agenda;
mod block;
mod board;
mod homes;
mod keep;
mod leave;
mod offers;
mod outlook;
mod search;

pub use board::{Board, Origin};
pub use search::{CYCLE, Search, Terms};

use super::Objective;
use super::budget::Budget;
use super::network::Network;
use super::plan::{BlockPlan, Plan};
use super::problem::{Fact, Problem};
use super::webs::Webs;
use block::{Request, Style, Workspace};
use outlook::Outlook;

/// Blocks with more predecessors than this keep their first borders.
const MOST_SELLERS: usize = 12;

pub struct Router<'a> {
    problem: &'a Problem,
    network: &'a Network,
    workspace: Workspace<'a>,
    plan: Plan,
    /// For each block, the attempts at it since it or a neighbour last got cheaper.
    failures: Vec<u32>,
}

impl<'a> Router<'a> {
    /// Makes the first schedule. That fails only on a tile that `check` refuses.
    pub fn new(problem: &'a Problem, webs: &Webs, network: &'a Network) -> Option<Self> {
        let entries = homes::entries(problem, webs, network).into_iter();
        let blocks = entries.map(|entry| BlockPlan {
            entry,
            ..BlockPlan::default()
        });
        let mut router = Router {
            problem,
            network,
            workspace: Workspace::new(network, webs.scratch_slot(), 0),
            plan: Plan {
                blocks: blocks.collect(),
            },
            failures: vec![0; problem.blocks.len()],
        };
        // Backwards, so that a block need not deliver what its successors turn out not to read.
        for block in (0..problem.blocks.len()).rev() {
            router.plan.blocks[block] = router.reroute(block, None, Style::default())?;
        }
        Some(router)
    }

    /// Spends the budget on one attempt at a block, with as many rehearsals as it pays for.
    pub fn rework(
        problem: &'a Problem,
        plan: &mut Plan,
        block: usize,
        network: &'a Network,
        budget: &mut Budget,
    ) {
        let mut workspace = Workspace::new(
            network,
            plan.scratch_slot(network).max(problem.pinned_slots),
            budget.seed,
        );
        workspace.alarm = budget.alarm.clone();
        let mut router = Router {
            problem,
            network,
            workspace,
            plan: std::mem::take(plan),
            failures: Vec::new(),
        };
        router.reroute(block, None, Style::default());
        let price = budget_per_work(network);
        let rehearsal = router.work() * price * (agenda::REHEARSED / agenda::KEPT) as u64;
        let noise = router.workspace.rng.u32(10..24);
        let style = Style {
            noise,
            rehearsals: (budget.left() / rehearsal) as u32,
            in_source_order: false,
        };
        let score = |code: &BlockPlan| code.score(&problem.blocks[block], problem.objective);
        if let Some(code) = router
            .reroute(block, None, style)
            .filter(|code| score(code) <= score(&router.plan.blocks[block]))
        {
            router.plan.blocks[block] = code;
        }
        budget.spent += router.work() * price;
        *plan = router.plan;
    }

    pub fn work(&self) -> u64 {
        self.workspace.work()
    }

    /// How much cheaper the schedule could at most become.
    pub fn gap(&self) -> f64 {
        (0..self.failures.len())
            .map(|block| self.excess(block))
            .sum()
    }

    pub fn finish(mut self) -> Plan {
        self.plan.prune(self.problem, self.network);
        self.plan
    }

    /// Spends about `work` more on the blocks that promise most.
    pub fn improve(&mut self, work: u64) {
        let end = self.work() + work;
        while self.work() < end {
            let promise = |block: usize| {
                let size = self.problem.blocks[block].tasks.len() as f64 + 4.0;
                let failures = f64::from(self.failures[block]) + 2.0;
                (self.excess(block) / (size * failures * failures), block)
            };
            let mut ranking: Vec<_> = (0..self.failures.len()).map(promise).collect();
            ranking.retain(|&(promise, block)| promise > 0.0 && self.failures[block] < 400);
            ranking.sort_by(|a, b| b.0.total_cmp(&a.0));
            if ranking.is_empty() {
                return;
            }
            for &(_, block) in &ranking[..ranking.len().div_ceil(4)] {
                if self.work() < end {
                    self.step(block);
                }
            }
        }
    }

    fn excess(&self, block: usize) -> f64 {
        let cost = self.plan.score_of(self.problem, [block]).0;
        cost.saturating_sub(self.problem.floor_of(block)) as f64
    }

    /// A block is too long for its own sake, or for what it is given, or for what it must deliver.
    fn step(&mut self, block: usize) {
        let data = &self.problem.blocks[block];
        let rng = &mut self.workspace.rng;
        let border = match rng.u32(0..8) {
            0..3 => Some(block),
            3..6 => rng
                .choice(&data.successors)
                .map(|successor| successor.block),
            6 => rng.choice(&data.predecessors).map(|edge| edge.0),
            _ => None,
        };
        let is_negotiable = |&border: &usize| {
            let edges = &self.problem.blocks[border].predecessors;
            (1..=MOST_SELLERS).contains(&edges.len()) && self.problem.edge(edges[0]).keeps_all()
        };
        let (focus, negotiates) = border
            .filter(is_negotiable)
            .map_or((block, false), |b| (b, true));
        let mut touched = vec![focus];
        if negotiates {
            let sellers = self.problem.blocks[focus]
                .predecessors
                .iter()
                .map(|edge| edge.0);
            touched.extend(sellers.filter(|&seller| seller != focus));
            touched.dedup();
        }
        let before = self.plan.score_of(self.problem, touched.iter().copied());
        let saved: Vec<BlockPlan> = touched
            .iter()
            .map(|&b| self.plan.blocks[b].clone())
            .collect();
        let outcome = if negotiates {
            self.negotiate(&touched)
        } else {
            self.retry(focus, 0, 1)
        };
        let after = self.plan.score_of(self.problem, touched.iter().copied());
        self.failures[block] += 1;
        // Equal cost is accepted with a move more, so that the search can cross level ground.
        let slack = if negotiates {
            super::problem::COST_UNIT
        } else {
            0
        };
        if outcome.is_none() || after > (before.0, before.1 + slack) {
            touched
                .iter()
                .zip(saved)
                .for_each(|(&b, plan)| self.plan.blocks[b] = plan);
        } else if after.0 < before.0 {
            touched.iter().for_each(|&b| self.failures[b] /= 2);
        }
    }

    /// Lets the first block choose its entry, then routes its predecessors to match.
    fn negotiate(&mut self, touched: &[usize]) -> Option<()> {
        let (focus, problem) = (touched[0], self.problem);
        let block = &problem.blocks[focus];
        let market = offers::market(
            problem,
            &self.plan,
            focus,
            self.network,
            &mut self.workspace.rng,
        );
        let loops = block.predecessors.iter().any(|edge| edge.0 == focus);
        let mut demands = self
            .plan
            .demands(problem, focus, |successor| successor != focus);
        if loops {
            // The entry is not known yet, but each value must at least survive the round.
            let mut all = self.plan.demands(problem, focus, |_| true);
            all.retain(|fact| fact.value < block.live_in);
            demands.extend(all);
            demands.sort_unstable();
            demands.dedup();
        }
        let heaviest = touched.iter().map(|&b| problem.blocks[b].weight).max();
        let allowance = |b: usize| {
            if Some(problem.blocks[b].weight) < heaviest {
                3
            } else {
                1
            }
        };
        let request = Request {
            block,
            entry: &market.entry,
            demands: &demands,
            outlook: &Outlook::new(block, &demands, self.network),
            limit: Some(self.plan.blocks[focus].length + allowance(focus)),
            style: self.style(),
        };
        self.workspace.terms.offers = market.offers;
        let routed = self.workspace.route(&request);
        self.workspace.terms.offers.clear();
        let old = std::mem::replace(&mut self.plan.blocks[focus], routed?);
        if loops {
            self.keep_alive(focus, &old)?;
        }
        let sellers = touched.iter().skip(usize::from(!loops));
        sellers
            .into_iter()
            .try_for_each(|&seller| self.retry(seller, allowance(seller), 2))
    }

    /// Restores entry facts for the values that a loop of one block only passes on to itself.
    fn keep_alive(&mut self, block: usize, old: &BlockPlan) -> Option<()> {
        let entry = &mut self.plan.blocks[block].entry;
        for &fact in &old.entry {
            if entry.iter().all(|kept| kept.value != fact.value) {
                entry
                    .iter()
                    .all(|kept| kept.spot != fact.spot)
                    .then(|| entry.push(fact))?;
            }
        }
        Some(())
    }

    /// Routes the block between its present borders, up to `allowance` cycles longer than before.
    fn retry(&mut self, block: usize, allowance: u32, attempts: u32) -> Option<()> {
        let length = self.plan.blocks[block].length;
        let allowance = allowance
            + if self.problem.objective == Objective::Instructions {
                2
            } else {
                0
            };
        let mut best: Option<BlockPlan> = None;
        for _ in 0..attempts {
            let limit = best
                .as_ref()
                .map_or(length + allowance, |best| best.length - 1);
            let style = self.style();
            best = self.reroute(block, Some(limit), style).or(best);
            let enough = length
                .saturating_sub(1)
                .max(self.problem.blocks[block].floor);
            if best.as_ref().is_some_and(|best| best.length <= enough) {
                break;
            }
        }
        self.plan.blocks[block] = best?;
        Some(())
    }

    fn reroute(&mut self, index: usize, limit: Option<u32>, style: Style) -> Option<BlockPlan> {
        let block = &self.problem.blocks[index];
        let demands = self.plan.demands(self.problem, index, |_| true);
        let facts = self.plan.blocks[index].entry.iter();
        let entry: Vec<(Fact, u32)> = facts.map(|&fact| (fact, 0)).collect();
        let outlook = &Outlook::new(block, &demands, self.network);
        self.workspace.route(&Request {
            block,
            entry: &entry,
            demands: &demands,
            outlook,
            limit,
            style,
        })
    }

    fn style(&mut self) -> Style {
        let rng = &mut self.workspace.rng;
        Style {
            noise: rng.u32(2..16),
            in_source_order: rng.u32(0..16) == 0,
            rehearsals: 0,
        }
    }
}

/// One unit of the router's work, in the units of a [`Budget`]. It is a cycle of one search, which
/// visits every place, and its share of comparing the units in pairs.
fn budget_per_work(network: &Network) -> u64 {
    let places = network.places.len() as u64;
    (places / 7 + places * places / 1300).max(4)
}
