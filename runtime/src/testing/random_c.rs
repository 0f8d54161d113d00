//! Seeded random programs that mean the same in Kudzul-C and in the host's C with `-fwrapv`.

use fastrand::Rng;

const TYPES: [&str; 12] = [
    "int",
    "int",
    "int",
    "int",
    "unsigned",
    "char",
    "unsigned char",
    "short",
    "unsigned short",
    "_Bool",
    "long long",
    "unsigned long long",
];
const NUMBERS: [&str; 20] = [
    "0",
    "0",
    "1",
    "1",
    "2",
    "3",
    "4",
    "7",
    "8",
    "31",
    "255",
    "-1",
    "-8",
    "'\\xe9'",
    "0x8000",
    "010u",
    "2147483647",
    "0x80000000",
    "0xffffffff",
    "0x123456789ll",
];
const OPERATORS: [&str; 17] = [
    "+", "+", "+", "-", "-", "*", "&", "|", "^", "<", "<=", ">", ">=", "==", "!=", "&&", "||",
];
const FUNCTIONS: usize = 3;

/// Its entry point is `f2_SEED(int, int)`. Every name at file scope ends in the seed.
pub fn program(seed: u64) -> String {
    let mut writer = Writer {
        rng: Rng::with_seed(seed),
        seed,
        function: 0,
        counters: 0,
    };
    let (element, scalar) = (writer.pick(&TYPES), writer.pick(&TYPES));
    let mut text = format!(
        "typedef {element} T_{seed};\n{scalar} s_{seed} = 9;\nT_{seed} g_{seed}[64] = {{5, -3, [9] = 300, 1}};\n\
         const short k_{seed}[2][4] = {{{{1, -2}}, 3, 4, 5}};\n"
    );
    for function in 0..FUNCTIONS {
        writer.function = function;
        text += &writer.function();
    }
    text
}

struct Writer {
    rng: Rng,
    seed: u64,
    function: usize,
    /// How many loops enclose the statement. Each has a counter `iN` from 0 to 7.
    counters: usize,
}

impl Writer {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }

    fn function(&mut self) -> String {
        let (seed, number, is_entry) =
            ({ self.seed }, self.function, self.function + 1 == FUNCTIONS);
        let head = match is_entry {
            true => {
                format!("int f{number}_{seed}(int a, int b) {{\nT_{seed} *q = g_{seed} + (a & 1);")
            }
            false => format!(
                "{} f{number}_{seed}({} a, int b, T_{seed} *q) {{",
                self.pick(&TYPES),
                self.pick(&TYPES)
            ),
        };
        let locals = format!(
            "{} c = a + 1; {} d = 3; int e = b, *r = &e, pair[2] = {{b}}; T_{seed} l[64] = {{1, a}}, *p = b & 2 ? l : q;",
            self.pick(&TYPES),
            self.pick(&TYPES)
        );
        let count = self.rng.usize(1..if is_entry { 12 } else { 4 });
        let body: String = (0..count).map(|_| self.statement(3)).collect();
        let sum = format!("for (int i = 0; i < 64; i++) b = b * 3 + l[i] + g_{seed}[i];");
        format!(
            "{head}\n{locals}\n{body}{}\nreturn a + b + c + d + e + s_{seed};\n}}\n",
            if is_entry { &sum } else { "" }
        )
    }

    fn statement(&mut self, depth: u32) -> String {
        let text = match self.rng.u32(..if depth == 0 { 10 } else { 18 }) {
            0..=2 => format!("{} = {};", self.place(), self.expression(3)),
            3 | 4 => format!(
                "{} {} {};",
                self.place(),
                self.pick(&["+=", "-=", "*=", "^=", "|="]),
                self.expression(2)
            ),
            5 => format!("{}{};", self.pick(&["++", "--"]), self.place()),
            6 => format!(
                "printLn(({}){});",
                self.pick(&["int", "unsigned", "char", "unsigned short"]),
                self.expression(3)
            ),
            7 if self.function > 0 && self.counters < 2 => {
                let (callee, seed) = (self.rng.usize(..self.function), self.seed);
                format!(
                    "d = f{callee}_{seed}({}, {}, {});",
                    self.expression(1),
                    self.expression(1),
                    self.pick(&["p", "q", "l"])
                )
            }
            8 if self.counters > 0 => format!(
                "if ({}) {};",
                self.expression(2),
                self.pick(&["break", "continue", "return b"])
            ),
            7..=9 => format!(
                "c = {}++, b = {};",
                self.pick(&["d", "e", "p[1]"]),
                self.pick(&["0", "1", "a", "b + 2"])
            ),
            10 | 11 => format!("if ({}) {}", self.expression(2), self.block(depth)),
            12 => format!(
                "if ({}) {} else {}",
                self.expression(2),
                self.block(depth),
                self.block(depth)
            ),
            13 => format!(
                "switch ({} % 3) {{ case -1: {} case 2: {} break; default: {} }}",
                self.expression(1),
                self.block(depth),
                self.block(depth),
                self.block(depth)
            ),
            _ => self.repetition(depth),
        };
        text + "\n"
    }

    fn block(&mut self, depth: u32) -> String {
        let count = self.rng.usize(1..4);
        format!(
            "{{\n{}}}",
            (0..count)
                .map(|_| self.statement(depth - 1))
                .collect::<String>()
        )
    }

    fn repetition(&mut self, depth: u32) -> String {
        let (i, limit) = (
            format!("i{}", self.counters),
            format!("({} & 7)", self.expression(1)),
        );
        self.counters += 1;
        let body = self.block(depth);
        self.counters -= 1;
        match self.rng.u32(..6) {
            0 => format!("for (int {i} = {limit}; {i} > 0; {i}--) {body}"),
            1 => format!("for (unsigned {i} = 0; {i} != 6; {i} += 2) {body}"),
            2 => format!("{{ int {i} = -1, n = {limit}; while (++{i} < n) {body} }}"),
            3 => format!("{{ int n = {limit} - 2, {i} = 1; do {body} while (++{i} < n); }}"),
            _ => format!("for (int n = {limit}, {i} = 1; {i} < n; {i}++) {body}"),
        }
    }

    fn counter(&mut self) -> String {
        match self.counters {
            0 => self.rng.u32(..3).to_string(),
            count => format!("i{}", self.rng.usize(..count)),
        }
    }

    /// Below 60.
    fn index(&mut self) -> String {
        match self.rng.u32(..6) {
            0 => self.rng.u32(..3).to_string(),
            1 => format!("{} & 7", self.pick(&["a", "b", "c"])),
            2 => format!("{} * (b & 3) + {} + 2", self.counter(), self.counter()),
            3 => format!("40 - ({} << 1) - {}", self.counter(), self.counter()),
            _ => format!("{} + {}", self.counter(), self.rng.u32(..6)),
        }
    }

    fn place(&mut self) -> String {
        let seed = self.seed;
        match self.rng.u32(..12) {
            0 => format!("s_{}", self.seed),
            1 => format!("g_{seed}[{}]", self.index()),
            2..=4 => format!("{}[{}]", self.pick(&["l", "p", "q"]), self.index()),
            5 => self
                .pick(&["*r", "pair[0]", "*(pair + 1)", "*p", "*q"])
                .into(),
            _ => self.pick(&["a", "b", "c", "d", "e"]).into(),
        }
    }

    fn expression(&mut self, depth: u32) -> String {
        let seed = self.seed;
        let operand = |writer: &mut Self| writer.expression(depth - 1);
        match self.rng.u32(..if depth == 0 { 6 } else { 20 }) {
            0 | 1 => format!("({})", self.pick(&NUMBERS)),
            2 if self.rng.bool() => self.counter(),
            2 => format!("k_{seed}[1][{} & 3]", self.counter()),
            3..=5 => format!("({})", self.place()),
            6 => format!(
                "({} {})",
                self.pick(&["-", "~", "!", "+", "(int) sizeof"]),
                operand(self)
            ),
            7 => format!("(({}){})", self.pick(&TYPES), operand(self)),
            8 => format!(
                "({} ? {} : {})",
                operand(self),
                operand(self),
                operand(self)
            ),
            9 => format!(
                "({} {} ({} & 31))",
                operand(self),
                self.pick(&["<<", ">>"]),
                operand(self)
            ),
            10 => format!(
                "({} {} (({} & 15) + 1))",
                operand(self),
                self.pick(&["/", "%"]),
                operand(self)
            ),
            11 => {
                let (a, b) = (operand(self), operand(self));
                format!(
                    "({a} {} {b} ? {a} : {b})",
                    self.pick(&["<", ">=", "==", "!="])
                )
            }
            _ => format!(
                "({} {} {})",
                operand(self),
                self.pick(&OPERATORS),
                operand(self)
            ),
        }
    }
}
