//! Declares the arrays of a layout, gives them data, and sums them up afterwards.

use super::element::Element;
use super::layout::{Array, Layout, Place};
use crate::choice::{percent, weighted};
use crate::input::Input;
use fastrand::Rng;

#[derive(Clone, Copy, PartialEq)]
pub enum Home {
    Global,
    /// A member of the one global structure.
    Member,
    /// A local of the entry point.
    Entry,
    /// A local of the kernel.
    Kernel,
    /// An argument of the program.
    Argument,
}

pub struct Storage {
    pub home: Home,
    /// Number N is called `gN`.
    pub number: usize,
    element: Element,
    length: i32,
    pub is_checked: bool,
}

/// The storage of each of the layout's arrays, and after them any arrays that only guard others.
pub fn choose(rng: &mut Rng, layout: &Layout, uses_clang: bool) -> Vec<Storage> {
    let members = if uses_clang && rng.bool() { 40 } else { 0 };
    let mut all = Vec::new();
    for (
        number,
        &Array {
            element,
            length,
            is_written,
        },
    ) in layout.arrays.iter().enumerate()
    {
        let is_fixed = layout
            .uses(number)
            .iter()
            .all(|it| layout.fixed_place(it.1).is_some());
        let homes = [
            (14, Home::Global),
            (members, Home::Member),
            (2, Home::Entry),
            (
                if is_fixed && is_written && length <= 32 {
                    14
                } else {
                    0
                },
                Home::Kernel,
            ),
            (if element.bytes < 8 { 3 } else { 0 }, Home::Argument),
        ];
        let (home, is_checked) = (weighted(rng, &homes), is_written || layout.is_tight);
        all.push(Storage {
            home,
            number,
            element,
            length,
            is_checked,
        });
    }
    let written = all
        .iter()
        .zip(&layout.arrays)
        .filter(|it| layout.is_tight && it.1.is_written);
    for home in Vec::from_iter(
        written
            .map(|it| it.0.home)
            .filter(|&it| it != Home::Argument)
            .take(2),
    ) {
        let (number, element, length) = (all.len(), Element::signed(1), rng.i32(2..8));
        all.push(Storage {
            home,
            number,
            element,
            length,
            is_checked: true,
        });
    }
    all
}

impl Storage {
    fn name(&self) -> String {
        match self.home {
            Home::Member => format!("all.g{}", self.number),
            Home::Argument => format!("(({} *)g{})", self.element, self.number),
            _ => format!("g{}", self.number),
        }
    }

    /// The address of a place in it, as a pointer to `element`.
    pub fn address(&self, element: Element, place: Place) -> String {
        let array = match element == self.element {
            true => self.name(),
            false => format!("(({element} *){})", self.name()),
        };
        format!("&{array}[{}]", place.offset())
    }

    pub fn declarator(&self) -> String {
        format!("{} g{}[{}]", self.element, self.number, self.length)
    }

    pub fn initialiser(&self, rng: &mut Rng) -> String {
        let data = self.element.data(rng, self.length);
        format!(
            "{{{}}}",
            Vec::from_iter(data.iter().map(i64::to_string)).join(",")
        )
    }

    /// It is one line, so that the shrinker cannot leave the array undefined.
    pub fn local_definition(&self, rng: &mut Rng) -> String {
        let (declarator, name, length) = (self.declarator(), self.name(), self.length);
        match self.home == Home::Kernel && percent(rng, 70) {
            true => format!("{declarator} = {{0}};\n"),
            false => format!(
                "{declarator}; for (int i = 0; i < {length}; i++) {name}[i] = (i * i + k) * 0x3779b1 >> 5;\n"
            ),
        }
    }

    /// A store at an unknown index, so that the compiler cannot know any element.
    pub fn disturbance(&self) -> String {
        format!(
            "{}[k & {}] = k;\n",
            self.name(),
            (1 << self.length.ilog2()) - 1
        )
    }

    pub fn argument(&self, rng: &mut Rng) -> Input {
        let (data, size) = (
            self.element.data(rng, self.length),
            self.element.bytes as usize,
        );
        let bytes = Vec::from_iter(
            data.iter()
                .flat_map(|it| it.to_le_bytes().into_iter().take(size)),
        );
        let word = |bytes: &[u8]| {
            bytes
                .iter()
                .rev()
                .fold(0, |word, &it| word << 8 | i32::from(it))
        };
        Input::Array(bytes.chunks(4).map(word).collect())
    }

    /// The loop that adds every element to the checksum `r`.
    pub fn checksum(&self) -> String {
        let statement = self.element.mixed_in(&format!("{}[i]", self.name()));
        format!("for (int i = 0; i < {}; i++) {statement}\n", self.length)
    }
}
