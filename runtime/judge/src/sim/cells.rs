//! The simulator's storage: registers, constants and temporaries, each in a numbered cell.

use bowyer_model::Contents;

pub type Cell = u32;

/// The parts of a value lie in arrays of their own, so that scalar code moves single words. The
/// arrays' length is a power of two, so that a mask can stand for a check of the bounds.
pub struct Cells {
    low: Vec<u64>,
    high: Vec<u64>,
    defined: Vec<bool>,
    count: usize,
}

impl Cells {
    pub fn new(contents: &[Contents]) -> Cells {
        let mut cells = Cells {
            low: vec![0],
            high: vec![0],
            defined: vec![false],
            count: 0,
        };
        contents.iter().for_each(|&it| _ = cells.add(it));
        cells
    }

    pub fn add(&mut self, contents: Contents) -> Cell {
        if self.count == self.low.len() {
            self.low.resize(2 * self.count, 0);
            self.high.resize(2 * self.count, 0);
            self.defined.resize(2 * self.count, false);
        }
        self.count += 1;
        self.set(self.count as Cell - 1, contents);
        self.count as Cell - 1
    }

    #[inline]
    pub fn get(&self, cell: Cell) -> Contents {
        let at = cell as usize;
        self.defined[at].then(|| u128::from(self.high[at]) << 64 | u128::from(self.low[at]))
    }

    #[inline]
    pub fn set(&mut self, cell: Cell, contents: Contents) {
        self.view()
            .set(cell, contents.unwrap_or(0), contents.is_some());
    }

    #[inline(always)]
    pub fn view(&mut self) -> View<'_> {
        let mask = self.low.len() - 1;
        View {
            low: &mut self.low[..=mask],
            high: &mut self.high[..=mask],
            defined: &mut self.defined[..=mask],
            mask,
        }
    }
}

/// The cells, for the inner loop. The bits of an undefined cell mean nothing.
pub struct View<'a> {
    low: &'a mut [u64],
    high: &'a mut [u64],
    defined: &'a mut [bool],
    mask: usize,
}

impl View<'_> {
    #[inline(always)]
    pub fn word(&self, cell: Cell) -> u32 {
        self.low(cell) as u32
    }

    #[inline(always)]
    pub fn low(&self, cell: Cell) -> u64 {
        self.low[cell as usize & self.mask]
    }

    #[inline(always)]
    pub fn high(&self, cell: Cell) -> u64 {
        self.high[cell as usize & self.mask]
    }

    #[inline(always)]
    pub fn bits(&self, cell: Cell) -> u128 {
        u128::from(self.high(cell)) << 64 | u128::from(self.low(cell))
    }

    #[inline(always)]
    pub fn is_defined(&self, cell: Cell) -> bool {
        self.defined[cell as usize & self.mask]
    }

    #[inline(always)]
    pub fn set(&mut self, cell: Cell, bits: u128, is_defined: bool) {
        let at = cell as usize & self.mask;
        (self.low[at], self.high[at]) = (bits as u64, (bits >> 64) as u64);
        self.defined[at] = is_defined;
    }
}
