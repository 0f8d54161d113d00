//! Decides where the kernel's pointers point in each call: at what alignment, and how they overlap.
//! The arrays are then made just long enough.

use super::accesses::Pointer;
use super::counts::RUNS;
use super::element::Element;
use super::index::Index;
use crate::choice::{percent, pick};
use fastrand::Rng;
use std::collections::BTreeSet;
use std::ops::Range;

/// The bytes of the widest vector.
const VECTOR: i32 = 16;

pub struct Array {
    pub element: Element,
    pub length: i32,
    pub is_written: bool,
}

/// What a pointer is given at one site. Its offset is counted in the pointer's own elements.
#[derive(Clone, Copy, PartialEq)]
pub struct Place {
    pub array: usize,
    pub constant: i32,
    /// One of the program's arguments that is added, and its factor.
    pub argument: Option<(usize, i32)>,
}

pub struct Layout<'a> {
    pub pointers: &'a [Pointer],
    pub arrays: Vec<Array>,
    /// For each site, the place of each pointer.
    pub sites: Vec<Vec<Place>>,
    /// The value of each argument in each run. Number N is called `pN`.
    pub arguments: Vec<[i32; RUNS]>,
    /// No array has spare elements, so a stray store lands in a neighbour.
    pub is_tight: bool,
}

impl Place {
    /// Its offset in C.
    pub fn offset(&self) -> String {
        let constant = Index::from(self.constant);
        match self.argument {
            None => constant.to_string(),
            Some((number, 1)) => format!("p{number} + {constant}"),
            Some((number, factor)) => format!("{factor} * p{number} + {constant}"),
        }
    }
}

impl<'a> Layout<'a> {
    pub fn random(rng: &mut Rng, pointers: &'a [Pointer], sites: usize) -> Self {
        let mut layout = Layout {
            pointers,
            arrays: Vec::new(),
            sites: Vec::new(),
            arguments: Vec::new(),
            is_tight: percent(rng, 30),
        };
        let (unknown, shared) = (pick(rng, &[0, 0, 30, 90]), pick(rng, &[0, 0, 30, 70]));
        for site in 0..sites {
            if site > 0 && percent(rng, 30) {
                layout.sites.push(layout.sites[0].clone());
                continue;
            }
            layout.sites.push(Vec::new());
            for pointer in 0..pointers.len() {
                let is_unknown = percent(rng, unknown);
                let place = match pointer > 0 && percent(rng, shared) {
                    true => layout.beside_another(rng, site, pointer, is_unknown),
                    false => layout.alone(rng, site, pointer, is_unknown),
                };
                layout.sites[site].push(place);
            }
        }
        (0..layout.arrays.len()).for_each(|array| layout.fit(rng, array));
        layout
    }

    /// The place of a pointer that is the same in every call.
    pub fn fixed_place(&self, pointer: usize) -> Option<Place> {
        let first = self.sites[0][pointer];
        (first.argument.is_none() && self.sites.iter().all(|it| it[pointer] == first))
            .then_some(first)
    }

    /// Whether no call shares a byte that is written between this pointer and another.
    pub fn may_restrict(&self, own: usize) -> bool {
        let conflicts = |writer: usize, reader: usize, call: usize| {
            let (places, footprint) = (&self.sites[call / RUNS], |it: usize| {
                &self.pointers[it].footprints[call]
            });
            let bytes = |pointer: usize, indices: &BTreeSet<i32>| {
                let (start, size) = (self.start(pointer, call), self.size(pointer));
                BTreeSet::from_iter(
                    indices
                        .iter()
                        .flat_map(|it| start + it * size..start + (it + 1) * size),
                )
            };
            places[writer].array == places[reader].array
                && !bytes(writer, &footprint(writer).written)
                    .is_disjoint(&bytes(reader, &footprint(reader).touched))
        };
        let mut others = (0..self.pointers.len()).filter(|&it| it != own);
        !others.any(|other| {
            self.calls()
                .any(|call| conflicts(own, other, call) || conflicts(other, own, call))
        })
    }

    /// The alignment that a pointer has in every call, if the arrays are aligned to a vector.
    pub fn alignment(&self, pointer: usize) -> i32 {
        let bits = self
            .calls()
            .fold(VECTOR, |bits, call| bits | self.start(pointer, call));
        1 << bits.trailing_zeros()
    }

    /// The sites and pointers that use an array.
    pub fn uses(&self, array: usize) -> Vec<(usize, usize)> {
        let all = (0..self.sites.len())
            .flat_map(|site| (0..self.pointers.len()).map(move |it| (site, it)));
        all.filter(|&(site, pointer)| self.sites[site][pointer].array == array)
            .collect()
    }

    fn calls(&self) -> Range<usize> {
        0..self.sites.len() * RUNS
    }

    fn size(&self, pointer: usize) -> i32 {
        self.pointers[pointer].element.bytes
    }

    /// The byte of its array that a pointer points to.
    fn start(&self, pointer: usize, call: usize) -> i32 {
        let place = self.sites[call / RUNS][pointer];
        let variable = place.argument.map_or(0, |(number, factor)| {
            factor * self.arguments[number][call % RUNS]
        });
        (place.constant + variable) * self.size(pointer)
    }

    /// From the first byte that is touched to the last, counted from the pointer.
    fn extent(&self, pointer: usize, call: usize) -> Range<i32> {
        let (touched, size) = (
            &self.pointers[pointer].footprints[call].touched,
            self.size(pointer),
        );
        touched.first().map_or(0, |it| it * size)..touched.last().map_or(0, |it| (it + 1) * size)
    }

    fn argument(&mut self, values: [i32; RUNS], factor: i32) -> Option<(usize, i32)> {
        self.arguments.push(values);
        Some((self.arguments.len() - 1, factor))
    }

    /// In an array that no other pointer has at this site, though it may at another.
    fn alone(&mut self, rng: &mut Rng, site: usize, pointer: usize, is_unknown: bool) -> Place {
        let is_free = |array: &usize| self.sites[site].iter().all(|it| it.array != *array);
        let free = rng.choice(Vec::from_iter((0..self.arrays.len()).filter(is_free)));
        let array = free.unwrap_or_else(|| {
            let element = self.pointers[pointer].element;
            self.arrays.push(Array {
                element,
                length: 0,
                is_written: false,
            });
            self.arrays.len() - 1
        });
        let (values, factor) = (
            [(); RUNS].map(|()| rng.i32(0..=VECTOR)),
            pick(rng, &[1, 1, 1, 1, 2, 4]),
        );
        Place {
            array,
            constant: if rng.bool() { 0 } else { rng.i32(0..VECTOR) },
            argument: if is_unknown {
                self.argument(values, factor)
            } else {
                None
            },
        }
    }

    /// In the array of an earlier pointer, at a distance that is a constant or an argument.
    fn beside_another(
        &mut self,
        rng: &mut Rng,
        site: usize,
        pointer: usize,
        is_unknown: bool,
    ) -> Place {
        let other = rng.usize(..pointer);
        let (anchor, size, stays_apart) = (
            self.sites[site][other],
            self.size(pointer),
            percent(rng, 30),
        );
        let offset = |rng: &mut Rng, run: usize| {
            let call = site * RUNS + run;
            let distance = distance(
                rng,
                self.extent(other, call),
                self.extent(pointer, call),
                size,
                stays_apart,
            );
            (self.start(other, call) + distance).div_euclid(size)
        };
        if is_unknown || anchor.argument.is_some() && size != self.size(other) {
            let values = std::array::from_fn(|run| offset(rng, run));
            return Place {
                array: anchor.array,
                constant: 0,
                argument: self.argument(values, 1),
            };
        }
        // The first run has long loops, so pointers that it keeps apart mostly stay so.
        let shared = anchor
            .argument
            .map_or(0, |(number, factor)| factor * self.arguments[number][0]);
        Place {
            constant: offset(rng, 0) - shared,
            ..anchor
        }
    }

    /// Gives an array its type and length, and moves its pointers so that they stay inside.
    fn fit(&mut self, rng: &mut Rng, array: usize) {
        let uses = self.uses(array);
        let (mut low, mut high) = (0, 0);
        for &(site, pointer) in &uses {
            let Pointer {
                element,
                footprints,
                is_written,
            } = &self.pointers[pointer];
            for (call, footprint) in footprints.iter().enumerate().skip(site * RUNS).take(RUNS) {
                let start = self.start(pointer, call);
                low = low.min(start + footprint.reach.start * element.bytes);
                high = high.max(start + footprint.reach.end * element.bytes);
            }
            let own = &mut self.arrays[array];
            own.is_written |= is_written;
            if element.bytes > own.element.bytes {
                own.element = *element;
            }
        }
        let size = self.arrays[array].element.bytes;
        let spare = if self.arrays[array].is_written && !self.is_tight {
            VECTOR
        } else {
            0
        };
        let unit = if self.is_tight || rng.bool() {
            size
        } else {
            VECTOR
        };
        let shift = (spare - low + unit - 1) / unit * unit;
        self.arrays[array].length = ((shift + high + spare + size - 1) / size).max(1);
        for (site, pointer) in uses {
            self.sites[site][pointer].constant += shift / self.size(pointer);
        }
    }
}

/// The bytes from one pointer to a second, whose elements have this `size`. What they touch starts
/// close together, or meets end to end, give or take an element.
fn distance(
    rng: &mut Rng,
    first: Range<i32>,
    second: Range<i32>,
    size: i32,
    stays_apart: bool,
) -> i32 {
    let gap = size
        * pick(
            rng,
            &[-1, -1, 0, 0, 0, 1, 5][if stays_apart { 2 } else { 0 }..],
        );
    let sign = pick(rng, &[1, -1]);
    match rng.u8(..if stays_apart { 2 } else { 10 }) {
        0 => (first.end - second.start + gap + size - 1).div_euclid(size) * size,
        1 => first.start - second.end - gap,
        2 => 0,
        3..6 => first.start - second.start + sign * size * rng.i32(0..=4),
        6..9 => sign * (pick(rng, &[8, 16, 16, 32, 48, 64, 128]) + size * rng.i32(-1..=1)),
        _ => sign * rng.i32(0..300),
    }
}
