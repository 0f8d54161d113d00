//! How long the kernel's loops are in each of its calls.

use super::index::{Index, Point};
use crate::choice::{percent, pick, weighted};
use fastrand::Rng;

/// How many sets of arguments a program is run on.
pub const RUNS: usize = 6;

/// The kernel has a long count `n` and a short one `m`.
pub struct Counts {
    /// How deep its nests may be.
    pub depth: usize,
    limits: [i32; 2],
    /// The program's own `n` and `m` in each run.
    pub runs: [[i32; 2]; RUNS],
    /// The two arguments at each place that calls the kernel, in C.
    pub sites: Vec<[String; 2]>,
    /// The start of each call. The one at site S in run R is number `S * RUNS + R`.
    pub calls: Vec<Point>,
}

impl Counts {
    pub fn random(rng: &mut Rng) -> Counts {
        let depth = weighted(rng, &[(13, 1), (6, 2), (1, 3)]);
        let limits = match depth {
            // Past 256 iterations, a count or an index no longer fits a lane of bytes.
            1 => weighted(rng, &[(24, [70, 20]), (1, [300, 20])]),
            2 => pick(rng, &[[40, 5], [40, 5], [20, 17]]),
            _ => pick(rng, &[[20, 4], [9, 9]]),
        };
        let mut runs = [(); RUNS].map(|()| limits.map(|it| count(rng, it)));
        runs[0] = limits.map(|it| rng.i32(it * 3 / 4..=it));
        runs[1][0] = rng.i32(0..4);
        let mut counts = Counts {
            depth,
            limits,
            runs,
            sites: Vec::new(),
            calls: Vec::new(),
        };
        for _ in 0..weighted(rng, &[(15, 1), (4, 2), (1, 3)]) {
            counts.add_site(rng);
        }
        counts
    }

    /// About how many iterations each loop of a nest has, from the outermost in.
    pub fn spans(&self, rng: &mut Rng, depth: usize) -> Vec<Index> {
        let mut span = |name: char, limit: i32, constants: u8| match percent(rng, constants) {
            true if rng.bool() => pick(rng, &[2, 3, 4, 4, 8, 8, 16]).min(limit).into(),
            true => count(rng, limit).max(2).into(),
            false => Index::from(name),
        };
        let mut spans = vec![span('n', self.limits[0], 30), span('m', self.limits[1], 60)];
        spans.push(rng.i32(2..=4).into());
        spans.truncate(depth);
        rng.shuffle(&mut spans);
        spans
    }

    /// A count is passed on as it is, with some bits known, or is a constant.
    fn add_site(&mut self, rng: &mut Rng) {
        let [(n, ns), (m, ms)] = [0, 1].map(|which| {
            let (name, given) = (["n", "m"][which], self.runs.map(|it| it[which]));
            let (mask, constant) = (
                pick(rng, &[-4, -8, -16, 7, 31]),
                count(rng, self.limits[which]),
            );
            match rng.u8(..10) {
                0 if self.limits[which] > 16 => {
                    (format!("{name} & {mask}"), given.map(|it| it & mask))
                }
                1..4 => (constant.to_string(), [constant; RUNS]),
                _ => (name.to_string(), given),
            }
        });
        self.sites.push([n, m]);
        for (n, m) in ns.into_iter().zip(ms) {
            let start = Point {
                call: self.calls.len(),
                ..Point::default()
            };
            self.calls.push(start.with('n', n).with('m', m));
        }
    }
}

/// Half are at or beside a multiple of a vector's lanes.
fn count(rng: &mut Rng, limit: i32) -> i32 {
    let lanes = pick(rng, &[4, 8, 16, 16]);
    match rng.bool() && limit >= lanes {
        true => (lanes * rng.i32(1..=limit / lanes) + pick(rng, &[-1, 0, 0, 1])).min(limit),
        false => rng.i32(0..=limit),
    }
}
