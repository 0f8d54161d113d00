//! Random programs that mean the same in Kudzul-C and in the host's C with `-fwrapv`.
//!
//! Each has its own mix of calls, recursion, aliasing pointers, narrow and wide types, swaps and
//! live values. Most are small. A statement has a line of its own, so that it can be dropped.

use crate::choice::pick;
use fastrand::Rng;

/// The last two have 64 bits.
const TYPES: &str = "_Bool,int,int,int,int,unsigned,char,unsigned char,short,unsigned short,\
    long long,unsigned long long";
const NUMBERS: &str = "0 0 1 1 2 3 4 7 8 31 255 -1 -8 '\\xe9' 0x8000 010u 2147483647 0x80000000 \
    0xffffffff 0x123456789ll";
const OPERATORS: &str = "+ + + - - * & | ^ < <= > >= == != && ||";

/// Its last function is the entry point, and takes two integers.
pub fn program(rng: &mut Rng) -> String {
    let (mut types, mut numbers): (Vec<_>, Vec<_>) =
        (TYPES.split(',').collect(), NUMBERS.split(' ').collect());
    if rng.u8(..4) > 0 {
        types.truncate(types.len() - 2);
        numbers.pop();
    }
    let mut writer = Writer {
        types,
        numbers,
        helpers: pick(rng, &[0, 0, 0, 1, 1, 2]),
        has_memory: rng.bool(),
        depth: pick(rng, &[1, 1, 2, 2, 3]),
        rng,
        text: String::new(),
        function: 0,
        variables: 0,
        counters: 0,
    };
    writer.file();
    writer.text
}

struct Writer<'r> {
    rng: &'r mut Rng,
    types: Vec<&'static str>,
    numbers: Vec<&'static str>,
    /// The functions before the entry point.
    helpers: usize,
    has_memory: bool,
    /// How deeply statements and expressions nest.
    depth: u32,
    text: String,
    function: usize,
    /// The function's variables `vN`, besides `a` and `b`.
    variables: usize,
    /// How many loops enclose the statement. Each has a counter `iN` from 0 to 7.
    counters: usize,
}

impl Writer<'_> {
    /// One of these words.
    fn pick(&mut self, words: &'static str) -> &'static str {
        pick(self.rng, &Vec::from_iter(words.split(' ')))
    }

    fn any_type(&mut self) -> &'static str {
        pick(self.rng, &self.types)
    }

    fn line(&mut self, line: &str) {
        self.text += &format!("  {line}\n");
    }

    fn file(&mut self) {
        // Writing its bytes could give a `_Bool` a third value.
        let (element, scalar) = (pick(self.rng, &self.types[1..]), self.any_type());
        self.text += &format!(
            "typedef {element} T;\n{scalar} s = 9;\nT g[32] = {{5, -3, [9] = 300, 1}};\n\
             const short k[2][4] = {{{{1, -2}}, 3, 4, 5}};\n"
        );
        let mut headers = Vec::new();
        for number in 0..self.helpers {
            let (result, first) = (self.any_type(), self.any_type());
            let header = format!("{result} f{number}({first} a, int b, T *q, int fuel)");
            self.text += &format!("{header};\n");
            headers.push(header);
        }
        headers.push("int start(int a, int b)".into());
        for (number, header) in headers.iter().enumerate() {
            self.function = number;
            self.text += &format!("{header} {{\n");
            self.body();
            self.text += "}\n";
        }
    }

    fn body(&mut self) {
        let is_entry = self.function == self.helpers;
        if is_entry {
            self.line("T *q = g + (a & 1); int fuel = 2;");
        }
        if self.has_memory {
            self.line("int e = b, *r = &e, pair[2] = {b};");
            match self.rng.bool() {
                true => self.line("T l[32] = {1, a}, *p = b & 2 ? l : q;"),
                false => self.line("T *l = g, *p = q;"),
            }
            self.line("unsigned char *bytes = (unsigned char *)p;");
        }
        self.variables = pick(self.rng, &[1, 2, 3, 3, 5, if is_entry { 18 } else { 7 }]);
        for number in 0..self.variables {
            let (kind, from, mixed) = (self.any_type(), self.pick("a b"), self.number());
            self.line(&format!("{kind} v{number} = {from} ^ {mixed};"));
        }
        let most = pick(self.rng, &[2, 3, if is_entry { 8 } else { 3 }]);
        (0..self.rng.usize(1..=most)).for_each(|_| self.statement(self.depth));
        (0..self.variables).for_each(|number| self.line(&format!("b = b * 3 + v{number};")));
        if self.has_memory {
            self.line("b += e - pair[0] + 3 * pair[1] + s;");
            if is_entry {
                self.line("for (int i = 0; i < 32; i++) b = b * 3 + l[i] + g[i];");
            }
        }
        if is_entry {
            self.line("printLn(b);");
        }
        self.line("return a + b;");
    }

    fn statement(&mut self, depth: u32) {
        let line = match self.rng.u32(..if depth == 0 { 13 } else { 20 }) {
            0..=2 => format!("{} = {};", self.place(), self.expression(self.depth)),
            3 | 4 => {
                let (place, operator) = (self.place(), self.pick("+= -= *= ^= |="));
                format!("{place} {operator} {};", self.expression(2))
            }
            5 => format!("{}{};", self.pick("++ --"), self.place()),
            6 => {
                let kind = self.pick("int unsigned char short");
                format!("printLn(({kind}){});", self.expression(self.depth))
            }
            7..=9 if self.helpers > 0 && self.counters < 2 => self.call(),
            10 if self.counters > 0 => {
                let leave = pick(self.rng, &["break", "continue", "return b"]);
                format!("if ({}) {leave};", self.expression(1))
            }
            7 => format!("a = {}++, b = {};", self.numbered(), self.pick("0 1 a b+2")),
            8..=12 => {
                let [x, y, z] = [(); 3].map(|()| self.variable());
                format!("{{ int held = {x}; {x} = {y}; {y} = {z}; {z} = held; }}")
            }
            13..=15 => return self.choice(depth),
            _ => return self.repetition(depth),
        };
        self.line(&line);
    }

    /// A call that may recurse counts `fuel` down, so that the recursion ends.
    fn call(&mut self) -> String {
        let callee = self.rng.usize(..self.helpers);
        let (guard, fuel) = match callee < self.function {
            true => ("", "fuel"),
            false if self.counters == 0 => ("if (fuel > 0) ", "fuel - 1"),
            false => ("if (fuel > 0) ", "0"),
        };
        let pointer = self.pick(if self.has_memory { "p q l" } else { "q" });
        let (result, a, b) = (self.variable(), self.expression(1), self.expression(1));
        format!("{guard}{result} = f{callee}({a}, {b}, {pointer}, {fuel});")
    }

    fn block(&mut self, head: &str, depth: u32, tail: &str) {
        self.line(&format!("{head} {{"));
        (0..pick(self.rng, &[1, 1, 2, 3])).for_each(|_| self.statement(depth - 1));
        self.line(&format!("}}{tail}"));
    }

    fn choice(&mut self, depth: u32) {
        let condition = self.expression(self.depth.min(2));
        if self.rng.u8(..5) == 0 {
            self.line(&format!("switch ({condition} % 3) {{"));
            for (label, tail) in [("case -1:", ""), ("case 2:", " break;"), ("default:", "")] {
                self.block(label, depth, tail);
            }
            return self.line("}");
        }
        self.block(&format!("if ({condition})"), depth, "");
        if self.rng.bool() {
            self.block("else", depth, "");
        }
    }

    fn repetition(&mut self, depth: u32) {
        let i = format!("i{}", self.counters);
        let limit = format!("({} & 7)", self.expression(1));
        let again = format!(" while (++{i} < n); }}");
        let (head, tail) = match self.rng.u32(..6) {
            0 => (format!("for (int {i} = {limit}; {i} > 0; {i}--)"), ""),
            1 => (format!("for (unsigned {i} = 0; {i} != 6; {i} += 2)"), ""),
            2 => (format!("{{ int {i} = {limit}; while ({i}-- > 0)"), " }"),
            3 => (format!("{{ int n = {limit} - 2, {i} = 1; do"), &*again),
            _ => (
                format!("for (int n = {limit}, {i} = 1; {i} < n; {i}++)"),
                "",
            ),
        };
        self.counters += 1;
        self.block(&head, depth, tail);
        self.counters -= 1;
    }

    fn counter(&mut self) -> String {
        match self.counters {
            0 => self.rng.u32(..3).to_string(),
            count => format!("i{}", self.rng.usize(..count)),
        }
    }

    /// Below 31.
    fn index(&mut self) -> String {
        match self.rng.u32(..6) {
            0 => self.rng.u32(..3).to_string(),
            1 => format!("{} & 7", self.variable()),
            2 => format!("{} * (b & 3) + {} + 2", self.counter(), self.counter()),
            3 => format!("24 - ({} << 1) - {}", self.counter(), self.counter()),
            _ => format!("{} + {}", self.counter(), self.rng.u32(..6)),
        }
    }

    fn numbered(&mut self) -> String {
        format!("v{}", self.rng.usize(..self.variables))
    }

    fn variable(&mut self) -> String {
        match self.rng.u8(..3) {
            0 => self.pick("a b").into(),
            _ => self.numbered(),
        }
    }

    fn place(&mut self) -> String {
        if !self.has_memory || self.rng.bool() {
            return self.variable();
        }
        match self.rng.u8(..3) {
            0 => self.pick("s e *r pair[0] 1[pair] *p *q").into(),
            _ => format!("{}[{}]", self.pick("g l p p q bytes"), self.index()),
        }
    }

    fn number(&mut self) -> String {
        format!("({})", pick(self.rng, &self.numbers))
    }

    fn expression(&mut self, depth: u32) -> String {
        if depth == 0 || self.rng.u8(..10) < 3 {
            return match self.rng.u8(..12) {
                0..=2 => self.number(),
                3 if self.has_memory => format!("k[1][{} & 3]", self.counter()),
                3 | 4 => self.counter(),
                _ => format!("({})", self.place()),
            };
        }
        let [a, b] = [(); 2].map(|()| self.expression(depth - 1));
        match self.rng.u32(..15) {
            0 => format!("({} {a})", self.pick("- ~ ! + (int)sizeof")),
            1 => format!("(({}){a})", self.any_type()),
            2 => format!("({} ? {a} : {b})", self.expression(depth - 1)),
            3 => format!("({a} {} ({b} & 31))", self.pick("<< >>")),
            4 => format!("({a} {} (({b} & 15) + 1))", self.pick("/ %")),
            5 => format!("({a} {} {})", self.pick("/ % *"), self.pick("2 3 4 8 10")),
            6 => format!("({a} {} {b} ? {a} : {b})", self.pick("< >= == !=")),
            _ => format!("({a} {} {b})", self.pick(OPERATORS)),
        }
    }
}
