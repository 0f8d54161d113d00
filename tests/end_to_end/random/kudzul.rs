//! Random Kudzul-C that is also C, and whose every result C defines once signed overflow wraps.

use super::{number, pick};
use fastrand::Rng;

const TYPES: [&str; 8] = [
    "int",
    "int",
    "int",
    "unsigned",
    "short",
    "unsigned short",
    "signed char",
    "unsigned char",
];
/// Names with the largest index that stays inside. `p`, `q` and `bytes` all point into `words`.
const ARRAYS: [(&str, u32); 5] = [
    ("words", 15),
    ("p", 7),
    ("q", 7),
    ("bytes", 63),
    ("halves", 7),
];

pub fn program(rng: &mut Rng) -> String {
    let variables = pick(rng, &[3, 5, 8, 20]);
    let mut writer = Writer {
        rng,
        variables,
        text: "void generated(int a, int b, int c) {\n".into(),
        loops: 0,
    };
    writer.line("int words[16], i0, i1, i2; short halves[8];");
    writer.line("int *p = words + (a & 7), *q = words + (b & 7);");
    writer.line("unsigned char *bytes = (unsigned char *)words;");
    writer.line("for (i0 = 0; i0 < 16; i0++) { words[i0] = c * i0 + a; halves[i0 & 7] = b - i0; }");
    for index in 0..variables {
        let (storage, kind) = (
            pick(writer.rng, &["register ", "register ", ""]),
            pick(writer.rng, &TYPES),
        );
        let (argument, constant) = (pick(writer.rng, &["a", "b", "c"]), number(writer.rng));
        writer.line(&format!(
            "{storage}{kind} v{index} = {argument} ^ {constant};"
        ));
    }
    (0..writer.rng.usize(3..9)).for_each(|_| writer.statement(3));
    (0..variables).for_each(|index| writer.line(&format!("printLn(v{index});")));
    writer.line("for (i0 = 0; i0 < 16; i0++) printLn(words[i0] + halves[i0 & 7]);");
    writer.text + "}\n"
}

struct Writer<'a> {
    rng: &'a mut Rng,
    variables: usize,
    text: String,
    /// How many loops are open. Each counts in its own variable, which nothing else assigns.
    loops: usize,
}

impl Writer<'_> {
    fn line(&mut self, line: &str) {
        self.text += &format!("  {line}\n");
    }

    fn block(&mut self, head: &str, depth: u32, tail: &str) {
        self.line(&format!("{head} {{"));
        (0..self.rng.usize(1..4)).for_each(|_| self.statement(depth - 1));
        self.line(&format!("}}{tail}"));
    }

    fn statement(&mut self, depth: u32) {
        let line = match self.rng.u8(..if depth == 0 { 8 } else { 12 }) {
            0..=2 => format!("{} = {};", self.place(), self.expression(3)),
            3 => format!(
                "{} {}= {};",
                self.place(),
                pick(self.rng, &["+", "-", "*", "^", "|"]),
                self.expression(2)
            ),
            4 => format!("printLn({});", self.expression(2)),
            5 | 6 => {
                let [x, y, z] = [(); 3].map(|()| self.variable());
                format!("{{ int held = {x}; {x} = {y}; {y} = {z}; {z} = held; }}")
            }
            7 if self.loops > 0 => format!(
                "if ({}) {};",
                self.condition(),
                pick(self.rng, &["break", "continue"])
            ),
            7 => format!("{}++;", self.place()),
            8 | 9 => return self.branch(depth),
            _ => return self.repeat(depth),
        };
        self.line(&line);
    }

    fn branch(&mut self, depth: u32) {
        let head = format!("if ({})", self.condition());
        self.block(&head, depth, "");
        if self.rng.bool() {
            self.block("else", depth, "");
        }
    }

    fn repeat(&mut self, depth: u32) {
        let i = format!("i{}", self.loops);
        let trips = pick(self.rng, &["3", "7", "(a & 7)", "(c & 3)"]);
        let (head, tail) = match self.rng.u8(..3) {
            0 => (
                format!("for ({i} = 0; {i} < {trips}; {i}++)"),
                String::new(),
            ),
            1 => (format!("{i} = {trips}; while ({i}-- > 0)"), String::new()),
            _ => (format!("{i} = 0; do"), format!(" while (++{i} < {trips});")),
        };
        self.loops += 1;
        self.block(&head, depth, &tail);
        self.loops -= 1;
    }

    fn variable(&mut self) -> String {
        format!("v{}", self.rng.usize(..self.variables))
    }

    fn place(&mut self) -> String {
        let (array, last) = pick(self.rng, &ARRAYS);
        match self.rng.u8(..8) {
            0 => format!("{array}[{} & {last}]", self.variable()),
            1 => format!("{array}[{}]", self.rng.u32(..=last)),
            // No counter leaves 0 to 7 inside its loop.
            2 | 3 if self.loops > 0 => format!(
                "{array}[i{} + {}]",
                self.rng.usize(..self.loops),
                self.rng.u32(..=last - 7)
            ),
            _ => self.variable(),
        }
    }

    fn condition(&mut self) -> String {
        let comparison = pick(self.rng, &["<", "<=", ">", ">=", "==", "!="]);
        format!("{} {comparison} {}", self.expression(1), self.expression(1))
    }

    fn expression(&mut self, depth: u32) -> String {
        if depth == 0 || self.rng.u8(..5) == 0 {
            return if self.rng.u8(..4) == 0 {
                format!("({})", number(self.rng))
            } else {
                self.place()
            };
        }
        let (a, b) = (self.expression(depth - 1), self.expression(depth - 1));
        match self.rng.u8(..14) {
            0 => format!("({a} {} (({b} & 15) + 1))", pick(self.rng, &["/", "%"])),
            1 => format!(
                "({a} {} {})",
                pick(self.rng, &["/", "%", "*"]),
                pick(self.rng, &[2, 3, 4, 8, 10])
            ),
            2 => format!("({a} {} ({b} & 31))", pick(self.rng, &["<<", ">>"])),
            3 => format!("({}{a})", pick(self.rng, &["-", "~", "!"])),
            4 => format!("(({}){a})", pick(self.rng, &TYPES)),
            5 => format!("({} ? {a} : {b})", self.condition()),
            6 => format!(
                "({a} {} {b})",
                pick(self.rng, &["&&", "||", "<", "==", ">="])
            ),
            _ => format!(
                "({a} {} {b})",
                pick(self.rng, &["+", "+", "-", "*", "&", "|", "^"])
            ),
        }
    }
}
