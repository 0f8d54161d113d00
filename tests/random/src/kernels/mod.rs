//! Random programs made of the idioms that a tile's [`Features`] are meant for, and of the meanings
//! of its own operations.
//!
//! They mean the same in the host's C with `-fwrapv`. A statement has a line of its own, so that it
//! can be dropped.

mod idioms;
mod spelling;

use crate::choice::{number, pick};
use crate::features::Features;
use crate::template::expand;
use bowyer_model::Isa;
use fastrand::Rng;
use idioms::{CLASSES, IDIOMS, Idiom};

/// The elements of each array. Idioms index below this.
const LENGTH: usize = 48;
/// The tables that idioms read. They write `y`, `z` and `m`, and accumulate in variables.
const TABLES: [(&str, &str); 4] = [
    ("int", "x"),
    ("short", "h"),
    ("unsigned char", "c"),
    ("signed char", "d"),
];
const FOR_CLANG: &str =
    "struct __attribute__((packed)) P { char tag; int word; short half; unsigned short pair[2]; };
typedef int V __attribute__((vector_size(16)));
typedef short H __attribute__((vector_size(16)));
typedef short Q __attribute__((vector_size(8)));
typedef unsigned char B __attribute__((vector_size(8)));
typedef V UV __attribute__((aligned(1)));
";

/// Its last function is the entry point, and takes two integers.
pub fn program(rng: &mut Rng, isa: &Isa, features: Features, uses_clang: bool) -> String {
    let mut writer = Writer {
        helpers: pick(rng, &[0, 0, 0, 1, 2]),
        rng,
        isa,
        features,
        uses_clang,
        text: String::new(),
    };
    if features.iter().any(|it| idioms::CALLS.contains(&it)) {
        writer.helpers = writer.rng.usize(1..=3);
    }
    writer.globals();
    (0..=writer.helpers).for_each(|number| writer.function(number));
    writer.text
}

struct Writer<'a> {
    rng: &'a mut Rng,
    isa: &'a Isa,
    features: Features,
    uses_clang: bool,
    /// The functions before the entry point.
    helpers: usize,
    text: String,
}

impl Writer<'_> {
    fn line(&mut self, line: &str) {
        self.text += &format!("  {line}\n");
    }

    fn globals(&mut self) {
        let align = if self.uses_clang { "_Alignas(16) " } else { "" };
        self.text += if self.uses_clang { FOR_CLANG } else { "" };
        for (element, name) in TABLES {
            let values = Vec::from_iter((0..LENGTH).map(|_| number(self.rng).to_string()));
            self.text += &format!(
                "{align}{element} {name}[{LENGTH}] = {{{}}};\n",
                values.join(",")
            );
        }
        self.text +=
            &format!("{align}int y[{LENGTH}];\n{align}short z[{LENGTH}];\nlong long m[4];\n");
        let attribute = if self.uses_clang {
            "__attribute__((noinline)) "
        } else {
            ""
        };
        for number in 0..self.helpers {
            self.text += &format!("{attribute}int f{number}(int a, int b, int fuel);\n");
        }
    }

    fn function(&mut self, number: usize) {
        let is_entry = number == self.helpers;
        match is_entry {
            true => self.text += "int start(int a, int b) {\n  int fuel = 2;\n",
            false => self.text += &format!("int f{number}(int a, int b, int fuel) {{\n"),
        }
        self.line("int n = a & 7, i = 0, j = 0, v0 = a, v1 = b, v2 = a ^ b;");
        self.line("long long w0 = b, w1 = 0;");
        let start = self.text.len();
        let count = if is_entry {
            pick(self.rng, &[1, 2, 2, 3, 4])
        } else {
            1
        };
        let calls = if is_entry {
            self.helpers
        } else {
            self.rng.usize(..2)
        };
        let mut parts = [vec![false; count], vec![true; calls]].concat();
        self.rng.shuffle(&mut parts);
        let repeats = is_entry && self.rng.u8(..4) == 0;
        if repeats {
            self.line("for (int round = b & 1; round < 3; round++) {");
        }
        for is_call in parts {
            let text = if is_call {
                self.call(is_entry)
            } else {
                self.statement()
            };
            text.lines().for_each(|line| self.line(line.trim()));
        }
        if repeats {
            self.line("}");
        }
        self.ending(start, is_entry);
        self.text += "}\n";
    }

    /// Sums up whatever the text from `start` on, or any function before, may have changed.
    fn ending(&mut self, start: usize, is_entry: bool) {
        self.line("b = v0 + 3 * v1 + 5 * v2;");
        for name in ["w0", "w1"] {
            if self.text[start..].contains(name) {
                self.line(&format!(
                    "b = b * 3 + (int){name} + 7 * (int)({name} >> 32);"
                ));
            }
        }
        if is_entry {
            let (_, code) = self.text.split_once(") {\n").expect("there is a function");
            let words = Vec::from_iter(code.split(|it: char| !it.is_alphanumeric()));
            let mut elements = vec![
                ("y", " + y[i]"),
                ("z", " + z[i]"),
                ("m", " + (m[i & 3] >> 16)"),
            ];
            elements.retain(|it| words.contains(&it.0));
            let sum: String = elements.iter().map(|it| it.1).collect();
            if !sum.is_empty() {
                self.line(&format!("for (i = 0; i < 36; i++) b = b * 3{sum};"));
            }
            self.line("printLn(b);");
        }
        self.line("return b;");
    }

    fn statement(&mut self) -> String {
        if self.rng.u8(..3) == 0
            && let Some(text) = spelling::use_of_an_operation(self.rng, self.isa, self.uses_clang)
        {
            return expand(self.rng, CLASSES, &text);
        }
        let possible = IDIOMS
            .iter()
            .filter(|it| self.uses_clang || !it.needs_clang);
        let weighted = possible.flat_map(|it: &Idiom| {
            let is_wanted = it.features.iter().any(|&it| self.features.has(it));
            let weight = if is_wanted { 8 } else { 1 } * if it.needs_clang { 3 } else { 1 };
            vec![it.template; weight]
        });
        let template = pick(self.rng, &Vec::from_iter(weighted));
        expand(self.rng, CLASSES, template)
    }

    /// A helper's calls count `fuel` down, so that any recursion ends.
    fn call(&mut self, is_entry: bool) -> String {
        let [f, g] = [(); 2].map(|()| format!("f{}", self.rng.usize(..self.helpers)));
        let arguments = if is_entry {
            "(@e, @v, fuel)"
        } else {
            "(@e, @v, fuel - 1)"
        };
        let call = match self.uses_clang && self.rng.bool() {
            true => {
                let table = format!("((int (*[])(int, int, int)){{{f}, {g}, {f}, f0}})[@v & 3]");
                format!("<:(@v & 1 ? {f} : {g})|:{table}:>{arguments}")
            }
            false => f + arguments,
        };
        let template = match is_entry {
            true => format!(
                "<:@v += {call};|:@w += (long long)@v * {call};\
                 |:for (i = 0; i < (n & 3); i++) @w += (long long)x[i] * {call};\
                 |:{{ int less = @v < @v; @v ^= {call}; v2 = less ? v2 : v0; }}:>"
            ),
            false => format!("if (fuel > 0) <:@v += {call};|:return {call};:>"),
        };
        expand(self.rng, CLASSES, &template)
    }
}
