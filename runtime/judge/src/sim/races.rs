//! Finds two tiles that touch one byte of common memory between two barriers, if either writes it.
//!
//! Only barriers order tiles, so such a pair is a race however the copies happened to be timed.

use bowyer_machine::asm::Instruction;
use bowyer_model::Transfer;
use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Clone, Copy, Debug)]
pub struct Access<'a> {
    pub tile: usize,
    pub transfer: Transfer,
    pub instruction: &'a Instruction,
    pub cycle: u64,
}

#[derive(Debug)]
pub struct Race<'a> {
    pub address: u32,
    pub earlier: Access<'a>,
    pub later: Access<'a>,
}

/// What has been touched since the last barrier.
#[derive(Default)]
pub struct Detector<'a> {
    /// By tile, and by whether it was written.
    touched: BTreeMap<(usize, bool), Ranges<'a>>,
}

/// Disjoint ranges by their starts, each with its end and an access that covers it.
#[derive(Default)]
struct Ranges<'a>(BTreeMap<u32, (u32, Access<'a>)>);

impl<'a> Detector<'a> {
    /// The access must lie within common memory.
    pub fn add(&mut self, later: Access<'a>) -> Result<(), Box<Race<'a>>> {
        let Transfer {
            is_outward,
            common,
            bytes,
            ..
        } = later.transfer;
        let range = common..common + bytes;
        for (&(tile, was_written), ranges) in &self.touched {
            if tile != later.tile
                && (is_outward || was_written)
                && let Some((shared, earlier)) = ranges.overlaps(range.clone()).next()
            {
                let address = shared.start.max(common);
                return Err(Box::new(Race {
                    address,
                    earlier,
                    later,
                }));
            }
        }
        let own = self.touched.entry((later.tile, is_outward)).or_default();
        own.fill(range, later);
        Ok(())
    }

    pub fn pass_barrier(&mut self) {
        self.touched.clear();
    }
}

impl<'a> Ranges<'a> {
    /// The last comes first.
    fn overlaps(&self, range: Range<u32>) -> impl Iterator<Item = (Range<u32>, Access<'a>)> {
        let before = self.0.range(..range.end).rev();
        before
            .map(|(&start, &(end, access))| (start..end, access))
            .take_while(move |(it, _)| it.end > range.start && !range.is_empty())
    }

    /// Gives the access those parts of the range that no other has.
    fn fill(&mut self, mut range: Range<u32>, access: Access<'a>) {
        let mut gaps = Vec::new();
        for (known, _) in self.overlaps(range.clone()) {
            gaps.push(known.end..range.end);
            range.end = known.start;
        }
        for gap in gaps.into_iter().chain([range]).filter(|it| !it.is_empty()) {
            self.0.insert(gap.start, (gap.end, access));
        }
    }
}
