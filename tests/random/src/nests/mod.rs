//! Random loop nests, for the vectoriser and the passes that reshape loops.
//!
//! A program calls one kernel, and then prints checksums of whole arrays. The counts of every run are
//! chosen first, so the generator knows each element that a call touches. It places the pointers
//! afterwards, which keeps every access in bounds and every `restrict` true, however closely they
//! overlap. So a program is defined only for its own runs, where it means the same in the host's C
//! with `-fwrapv`.

mod accesses;
mod body;
mod counts;
mod element;
mod idioms;
mod index;
mod kernel;
mod layout;
mod scope;
mod spelling;
mod storage;

use crate::choice::{number, percent, pick};
use crate::input::Input;
use counts::{Counts, RUNS};
use fastrand::Rng;
use layout::Layout;
use storage::{Home, Storage};

/// Its text, whose last function is the entry point, and the arguments of each run.
pub fn program(rng: &mut Rng, uses_clang: bool) -> (String, Vec<Vec<Input>>) {
    let counts = Counts::random(rng);
    let (statements, pointers) = kernel::statements(rng, &counts, uses_clang);
    let layout = Layout::random(rng, &pointers, counts.sites.len());
    let arrays = storage::choose(rng, &layout, uses_clang);
    let mut order = Vec::from_iter(&arrays);
    rng.shuffle(&mut order);
    let is_global = |it: &Storage| it.home == Home::Global;
    let mut writer = Writer {
        promises_alignment: uses_clang && arrays.iter().all(is_global) && rng.bool(),
        rng,
        uses_clang,
        counts: &counts,
        layout: &layout,
        arrays: &arrays,
        order,
        parameters: Vec::new(),
    };
    let text = writer.globals() + &writer.kernel(&statements) + &writer.entry();
    (
        indented(&text),
        (0..RUNS).map(|run| writer.inputs(run)).collect(),
    )
}

struct Writer<'a> {
    rng: &'a mut Rng,
    uses_clang: bool,
    promises_alignment: bool,
    counts: &'a Counts,
    layout: &'a Layout<'a>,
    arrays: &'a [Storage],
    /// The arrays as they are declared.
    order: Vec<&'a Storage>,
    /// The pointers that the kernel takes as parameters.
    parameters: Vec<usize>,
}

impl<'a> Writer<'a> {
    fn arrays_in(&self, home: Home) -> Vec<&'a Storage> {
        self.order
            .iter()
            .copied()
            .filter(|it| it.home == home)
            .collect()
    }

    fn address(&self, site: usize, pointer: usize) -> String {
        let place = self.layout.sites[site][pointer];
        self.arrays[place.array].address(self.layout.pointers[pointer].element, place)
    }

    fn globals(&mut self) -> String {
        let mut text = String::new();
        let alignment = if self.promises_alignment {
            "_Alignas(16) "
        } else {
            ""
        };
        for array in self.arrays_in(Home::Global) {
            text += &format!(
                "{alignment}{} = {};\n",
                array.declarator(),
                array.initialiser(self.rng)
            );
        }
        let members = self.arrays_in(Home::Member);
        if !members.is_empty() {
            let fields = Vec::from_iter(members.iter().map(|it| it.declarator()));
            let values = Vec::from_iter(members.iter().map(|it| it.initialiser(self.rng)));
            text += &format!(
                "struct {{ {}; }} all = {{{}}};\n",
                fields.join("; "),
                values.join(", ")
            );
        }
        text
    }

    /// A pointer is a parameter, a local, or a macro that names its array.
    fn kernel(&mut self, statements: &str) -> String {
        let (mut macros, mut parameters) = (String::new(), String::new());
        let locals = self.arrays_in(Home::Kernel);
        let mut start: String = locals
            .iter()
            .map(|it| it.local_definition(self.rng))
            .collect();
        let (restricted, named) = (
            pick(self.rng, &[0, 0, 50, 100]),
            pick(self.rng, &[0, 0, 50, 100]),
        );
        for (number, pointer) in self.layout.pointers.iter().enumerate() {
            let home = self
                .layout
                .fixed_place(number)
                .map(|it| self.arrays[it.array].home);
            let is_restricted = percent(self.rng, restricted) && self.layout.may_restrict(number);
            let qualifier = if is_restricted { "restrict " } else { "" };
            let (declarator, address) = (
                format!("{} *{qualifier}a{number}", pointer.element),
                self.address(0, number),
            );
            let is_named =
                matches!(home, Some(Home::Global | Home::Member)) && percent(self.rng, named);
            if home == Some(Home::Kernel) || is_named && !is_restricted {
                macros += &format!("#define a{number} ({address})\n");
            } else if is_named {
                start += &format!("{declarator} = {address};\n");
            } else {
                self.parameters.push(number);
                parameters += &format!("{declarator}, ");
                if self.promises_alignment {
                    let alignment = self.layout.alignment(number);
                    start +=
                        &format!("a{number} = __builtin_assume_aligned(a{number}, {alignment});\n");
                }
            }
        }
        let attributes = [
            "",
            "static ",
            "__attribute__((noinline)) ",
            "static __attribute__((noinline)) ",
        ];
        let attribute = if self.uses_clang {
            pick(self.rng, &attributes)
        } else {
            ""
        };
        let end: String = locals.iter().map(|it| it.checksum()).collect();
        format!(
            "{macros}{attribute}int kernel({parameters}int n, int m, int k) {{\n\
             int r = 0;\n{start}{statements}{end}return r;\n}}\n"
        )
    }

    fn entry(&mut self) -> String {
        let mut text = "int start(int n, int m, int k".to_string();
        text.extend((0..self.layout.arguments.len()).map(|it| format!(", int p{it}")));
        text.extend(
            self.arrays_in(Home::Argument)
                .iter()
                .map(|it| format!(", int *g{}", it.number)),
        );
        text += ") {\nint r = 0;\n";
        text.extend(
            self.arrays_in(Home::Entry)
                .iter()
                .map(|it| it.local_definition(self.rng)),
        );
        let initialised = [self.arrays_in(Home::Global), self.arrays_in(Home::Member)].concat();
        text.extend(
            initialised
                .iter()
                .filter(|_| percent(self.rng, 85))
                .map(|it| it.disturbance()),
        );
        for (site, [n, m]) in self.counts.sites.iter().enumerate() {
            let addresses: String = self
                .parameters
                .iter()
                .map(|&it| self.address(site, it) + ", ")
                .collect();
            let k = if percent(self.rng, 25) {
                number(self.rng).to_string()
            } else {
                "k".into()
            };
            text += &format!("printLn(kernel({addresses}{n}, {m}, {k}));\n");
        }
        let checked = self
            .order
            .iter()
            .filter(|it| it.is_checked && it.home != Home::Kernel);
        text.extend(checked.map(|it| it.checksum() + "printLn(r);\n"));
        text + "return r;\n}\n"
    }

    fn inputs(&mut self, run: usize) -> Vec<Input> {
        let offsets = self.layout.arguments.iter().map(|it| it[run]);
        let integers = self.counts.runs[run]
            .into_iter()
            .chain([number(self.rng)])
            .chain(offsets);
        let arrays = self
            .arrays_in(Home::Argument)
            .into_iter()
            .map(|it| it.argument(self.rng));
        integers.map(Input::Integer).chain(arrays).collect()
    }
}

fn indented(text: &str) -> String {
    let (mut result, mut depth) = (String::new(), 0);
    for line in text.lines() {
        depth -= usize::from(line.starts_with('}'));
        result += &format!("{}{line}\n", "  ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
    }
    result
}
