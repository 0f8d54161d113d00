//! The router's modulo mode: places the tasks one by one on a board that is folded every II cycles.

use super::Kernel;
use super::body::{Body, Edge, Timing};
use crate::network::{Network, Spot};
use crate::plan::Issue;
use crate::problem::{Fact, Local};
use crate::router::{Board, CYCLE, Origin, Search, Terms};
use crate::tasks::{Choice, Wait};
use fastrand::Rng;
use smallvec::{SmallVec, smallvec};

/// The attempts at the least interval place about this many tasks between them.
const EFFORT: usize = 200;
/// How many of its best options a task tries before others are taken back.
const OPTIONS: usize = 8;
/// How often an attempt takes tasks back before it is given up.
const RETREATS: usize = 6;
/// What a cycle of delay, or a step away from related tasks, adds to the price of an option.
const DETOUR: u32 = CYCLE / 3;

/// The kernels of the first attempts that succeed. Each interval that has failed halves the effort.
pub fn kernels(body: &Body, interval: u32, failures: u32, network: &Network) -> Vec<Kernel> {
    let Some(Timing {
        heads,
        tails,
        length,
    }) = body.timing(interval)
    else {
        return Vec::new();
    };
    let mut inbound = vec![Vec::new(); body.tasks.len()];
    let mut outbound = inbound.clone();
    for &edge in &body.edges {
        inbound[edge.to].push(edge);
        outbound[edge.from].push(edge);
    }
    let mut folder = Folder {
        body,
        interval,
        network,
        inbound,
        outbound,
        board: Board::new(network),
        terms: Terms::new(network, 0),
        searches: Vec::new(),
        issues: Vec::new(),
        noise: 0,
        effort: (EFFORT >> failures.min(2)).max(3 * heads.len()),
        rng: Rng::with_seed(interval.into()),
    };
    let mut kernels = Vec::new();
    for attempt in 0.. {
        // A task that starts as late as it can keeps its result waiting least.
        let start = |task: usize| match body.tasks[task].is_harmless && task != body.branch {
            true if attempt % 4 != 3 => length - tails[task],
            _ => heads[task],
        };
        let starts: Vec<u32> = (0..heads.len()).map(start).collect();
        if let Some(kernel) = folder.attempt(&starts, &tails) {
            kernels.push(kernel);
            // Another may have a shorter prologue, which is worth a little more.
            folder.effort = folder.effort.min(2 * heads.len());
        }
        if folder.effort < heads.len() {
            break;
        }
    }
    kernels
}

struct Folder<'a> {
    body: &'a Body,
    interval: u32,
    network: &'a Network,
    inbound: Vec<Vec<Edge>>,
    outbound: Vec<Vec<Edge>>,
    board: Board<'a>,
    terms: Terms,
    searches: Vec<Search>,
    issues: Vec<Option<Issue>>,
    /// How much chance may add to the price of an option.
    noise: u32,
    /// How many more tasks may be placed.
    effort: usize,
    rng: Rng,
}

impl Folder<'_> {
    fn attempt(&mut self, starts: &[u32], tails: &[u32]) -> Option<Kernel> {
        self.board
            .reset_folded(self.body.sources.len(), self.interval);
        self.issues = vec![None; starts.len()];
        // The branch goes first, with what it waits for, since every access waits for it in turn.
        let mut order: Vec<usize> = (0..starts.len()).collect();
        let mut steers = vec![false; starts.len()];
        steers[self.body.branch] = true;
        for task in (0..=self.body.branch).rev() {
            steers[task] |= self.outbound[task]
                .iter()
                .any(|edge| edge.distance == 0 && steers[edge.to]);
        }
        let ranks: Vec<u32> = tails
            .iter()
            .map(|tail| 4 * tail + self.rng.u32(0..4))
            .collect();
        order.sort_by_key(|&task| (!steers[task], std::cmp::Reverse(ranks[task])));
        self.place_all(&order, starts)?;
        let stays = self
            .board
            .stays
            .iter()
            .filter(|stay| matches!(stay.origin, Origin::Entry { .. }));
        Some(Kernel {
            interval: self.interval,
            invariants: stays
                .map(|stay| Fact {
                    value: stay.value,
                    spot: stay.spot,
                })
                .collect(),
            issues: self.issues.drain(..).flatten().collect(),
            moves: self.board.needed_moves(),
        })
    }

    /// Where a task finds no room, takes back a few of the last and places them otherwise.
    fn place_all(&mut self, order: &[usize], starts: &[u32]) -> Option<()> {
        let (mut marks, mut retreats) = (Vec::new(), 0);
        while let Some(&task) = order.get(marks.len()) {
            self.effort = self.effort.checked_sub(1)?;
            self.noise = if retreats == 0 { CYCLE / 2 } else { CYCLE };
            let mark = self.board.mark();
            if self.place(task, starts[task]).is_some() {
                marks.push(mark);
                continue;
            }
            retreats += 1;
            if retreats > RETREATS {
                return None;
            }
            let kept = marks.len().saturating_sub(self.rng.usize(1..=retreats + 1));
            self.board.roll_back(*marks.get(kept)?);
            order[kept..].iter().for_each(|&it| self.issues[it] = None);
            marks.truncate(kept);
        }
        Some(())
    }

    fn choice(&self, issue: &Issue) -> Choice {
        self.body.tasks[issue.task].choices[issue.choice]
    }

    /// Whether two issues are as far apart as an edge asks, routing aside.
    fn respects(&self, edge: &Edge, from: &Issue, to: &Issue) -> bool {
        let (later, lands) = (
            to.cycle + edge.distance * self.interval,
            from.cycle + self.choice(from).latency,
        );
        match edge.kind {
            Wait::Value | Wait::Landed => later >= lands,
            Wait::NotBefore => later >= from.cycle,
            Wait::Issued => later > from.cycle,
            Wait::InOrder => later > from.cycle && later + self.choice(to).latency > lands,
        }
    }

    fn place(&mut self, task: usize, start: u32) -> Option<()> {
        let data = &self.body.tasks[task];
        let placed = |edge: &Edge| Some(self.issues[edge.from].as_ref()?.cycle + edge.gap);
        let waits = self.inbound[task]
            .iter()
            .filter_map(|edge| Some(placed(edge)?.saturating_sub(edge.distance * self.interval)));
        let first = waits.fold(start, u32::max);
        let last = first + self.interval.min(12) + self.network.span.min(4 * data.most_latency());

        let known = data
            .uses
            .iter()
            .filter_map(|&value| self.body.sources[value]);
        let known: SmallVec<[_; 3]> = known
            .filter(|source| self.issues[source.task].is_some())
            .collect();
        self.searches
            .resize_with(self.searches.len().max(known.len() + 1), Search::default);
        for (search, source) in self.searches[1..].iter_mut().zip(&known) {
            search.begin(&self.board, &self.terms, source.value, false, 0);
            search.extend(
                &self.board,
                &self.terms,
                last + source.distance * self.interval,
            );
        }
        let mut options = Vec::new();
        for (cycle, (index, choice)) in
            (first..=last).flat_map(|c| data.choices.iter().enumerate().map(move |x| (c, x)))
        {
            let issue = Issue {
                cycle,
                task,
                choice: index,
                sources: SmallVec::new(),
            };
            let is_taken = choice
                .result
                .is_some_and(|place| self.board.row(cycle + choice.latency)[place] != 0);
            if is_taken || !self.board.is_idle(choice.resource, cycle) {
                continue;
            }
            let Some(distance) = self.distance_from_peers(&issue) else {
                continue;
            };
            let reader = self.network.reader(choice.reader);
            let routes = self.searches[1..]
                .iter()
                .zip(&known)
                .map(|(search, source)| {
                    Some(
                        search
                            .cheapest(reader.places(), cycle + source.distance * self.interval)?
                            .0,
                    )
                });
            let noise = self.rng.u32(0..self.noise);
            options.extend(
                routes
                    .sum::<Option<u32>>()
                    .map(|cost| (cost + (cycle + distance) * DETOUR + noise, issue)),
            );
        }
        options.sort_by_key(|option| option.0);
        options.into_iter().take(OPTIONS).find_map(|(_, issue)| {
            let mark = self.board.mark();
            self.commit(issue).or_else(|| {
                self.board.roll_back(mark);
                self.issues[task] = None;
                None
            })
        })
    }

    /// How far the result would be from its readers; nothing if an edge rules the issue out.
    fn distance_from_peers(&self, issue: &Issue) -> Option<u32> {
        let peer = |task: usize| {
            if task == issue.task {
                Some(issue)
            } else {
                self.issues[task].as_ref()
            }
        };
        let keeps = |edge: &Edge| {
            peer(edge.from)
                .zip(peer(edge.to))
                .is_none_or(|(from, to)| self.respects(edge, from, to))
        };
        let mut edges = self.inbound[issue.task]
            .iter()
            .chain(&self.outbound[issue.task]);
        let readers = self.outbound[issue.task]
            .iter()
            .filter(|edge| edge.kind == Wait::Value)
            .map(|edge| {
                let choices = peer(edge.to)
                    .map_or(0..self.body.tasks[edge.to].choices.len(), |to| {
                        to.choice..to.choice + 1
                    });
                let delay = |to: &Choice| {
                    self.choice(issue)
                        .result
                        .map(|place| self.network.reader(to.reader).delay[place])
                };
                self.body.tasks[edge.to].choices[choices]
                    .iter()
                    .filter_map(delay)
                    .min()
                    .unwrap_or(0)
            });
        edges.all(keeps).then(|| readers.sum())
    }

    /// Books the issue, its operands that exist, and the waiting operands that its result is.
    fn commit(&mut self, mut issue: Issue) -> Option<()> {
        let (task, choice) = (issue.task, self.choice(&issue));
        let lands = issue.cycle + choice.latency;
        self.board.occupy(choice.resource, issue.cycle);
        if let Some((value, place)) = self.body.tasks[task].result.zip(choice.result) {
            self.board.add(
                value,
                Spot { place, index: 0 },
                lands..=lands,
                Origin::Result,
            );
        }
        let operands = &self.body.tasks[task].operands[usize::from(choice.alternative)];
        issue.sources = smallvec![Spot { place: self.network.memory, index: 0 }; operands.len()];
        self.issues[task] = Some(issue);
        let mut reads: Vec<(usize, usize)> = (0..operands.len())
            .map(|position| (task, position))
            .collect();
        reads.sort_by_key(|&(_, position)| self.body.sources[operands[position]].is_some());
        for edge in self.outbound[task]
            .iter()
            .filter(|edge| edge.kind == Wait::Value && edge.to != task)
        {
            let Some(reader) = &self.issues[edge.to] else {
                continue;
            };
            let is_result = |&position: &usize| {
                self.body.sources[self.operand(reader, position)].is_some_and(|s| s.task == task)
            };
            reads.extend(
                (0..reader.sources.len())
                    .filter(is_result)
                    .map(|position| (edge.to, position)),
            );
        }
        reads
            .into_iter()
            .try_for_each(|(reader, position)| self.read(reader, position))?;
        (!self.board.is_overbooked).then_some(())
    }

    fn operand(&self, issue: &Issue, position: usize) -> Local {
        self.body.tasks[issue.task].operands[usize::from(self.choice(issue).alternative)][position]
    }

    fn read(&mut self, task: usize, position: usize) -> Option<()> {
        let issue = self.issues[task].as_ref()?;
        let (value, reader) = (
            self.operand(issue, position),
            self.network.reader(self.choice(issue).reader),
        );
        let others = issue
            .sources
            .iter()
            .enumerate()
            .filter(|&(other, _)| other != position);
        let ports = others
            .filter(|(_, spot)| Some(spot.place) == reader.file)
            .count();
        let file = reader.file.filter(|_| ports < self.network.read_ports);
        let stay = match self.body.sources[value] {
            None => self.invariant(value, file?)?,
            Some(source) if self.issues[source.task].is_none() => return Some(()),
            Some(source) => {
                let (cycle, search) = (
                    issue.cycle + source.distance * self.interval,
                    &mut self.searches[0],
                );
                search.begin(&self.board, &self.terms, source.value, false, 0);
                search.extend(&self.board, &self.terms, cycle);
                let (_, place) =
                    search.cheapest(reader.direct.iter().copied().chain(file), cycle)?;
                let stay = search.book(&mut self.board, &self.terms, place, cycle);
                self.board.need(stay, cycle);
                stay
            }
        };
        self.issues[task].as_mut()?.sources[position] = self.board.stays[stay].spot;
        (!self.board.is_overbooked).then_some(())
    }

    fn invariant(&mut self, value: Local, place: usize) -> Option<usize> {
        if let Some((stay, _)) = self
            .board
            .stays_of(value)
            .find(|(_, stay)| stay.spot.place == place)
        {
            return Some(stay);
        }
        let index = self
            .board
            .free(place, 0..=self.interval - 1)
            .checked_ilog2()?;
        Some(self.board.add(
            value,
            Spot { place, index },
            0..=self.interval - 1,
            Origin::Entry { price: 0 },
        ))
    }
}
