//! Random Kudzul-C programs of loops over pointers that overlap.

use crate::choice::pick;
use crate::input::Input;
use fastrand::Rng;

/// The length of each array. Pointers start near the middle, and subscripts keep within it.
const LENGTH: usize = 160;

/// `a`, `p`, `q`, `h` and `c` share an array. `z` is misaligned unless `m` is positive.
const START: &str = "int global[160];
void f(int *a, int *restrict r, int n, int m) {
  int local[160], *p = a + 80, *q = a + 80 + m, *b = r + 80, *g = global + 80, *l = local + 80;
  int *z = m > 0 ? q : (int *)1, *w, *e = n & 1 ? p : g;
  short *h = (short *)p;
  unsigned char *c = (unsigned char *)p;
  int i = 0, j = 0, k, s = 1, t = m, u = n;
  unsigned v;
  for (k = 0; k < 160; k++) local[k] = global[k] = k;
";

const END: &str = "  printLn(i); printLn(s); printLn(t); printLn(u);
  for (k = 0; k < 160; k++) s = s * 31 + a[k] + 3 * r[k] + 5 * global[k] + 7 * local[k];
  printLn(s);
}";

/// Its arguments are two arrays, `n` in -1..=12 and `m` in -4..=4.
pub fn program(rng: &mut Rng) -> String {
    let mut writer = Writer {
        rng,
        arrays: Vec::new(),
        stride: 1,
    };
    let loops: String = (0..writer.rng.u8(1..=2)).map(|_| writer.nest()).collect();
    format!("{START}{loops}{END}")
}

/// Arguments that make the loops run about once, a few times and many times.
pub fn runs(rng: &mut Rng) -> Vec<Vec<Input>> {
    let run = |counts| {
        let mut array = || Input::Array((0..LENGTH).map(|_| rng.i32(-40..40)).collect());
        let mut arguments = vec![array(), array()];
        arguments.extend([rng.i32(counts), rng.i32(-4..=4)].map(Input::Integer));
        arguments
    };
    [-1..=1, 2..=4, 5..=12].map(run).into()
}

struct Writer<'r> {
    rng: &'r mut Rng,
    /// A loop keeps to a few arrays and mostly to one stride, so that its accesses often meet.
    arrays: Vec<&'static str>,
    stride: i32,
}

impl Writer<'_> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        pick(self.rng, choices)
    }

    fn nest(&mut self) -> String {
        let all = ["p", "p", "q", "b", "g", "l", "h", "c", "e"];
        self.arrays = (0..self.rng.u8(1..=3)).map(|_| self.pick(&all)).collect();
        self.stride = self.pick(&[1, 1, 1, -1, 2, -2, 3]);
        let body: String = (0..self.rng.u8(1..=4))
            .map(|_| format!("\n    {}", self.statement(2)))
            .chain(["\n  ".into()])
            .collect();
        let (low, step) = (self.rng.i32(-3..=3), self.pick(&[1, 1, 1, 2, 3]));
        let high = self.pick(&["n", "n", "n", "m", "2", "5", "12"]);
        let equal = self.pick(&["", "="]);
        let edge = self.pick(&["2147483640", "-2147483647", "-6"]);
        let inner = match self.rng.u8(..10) {
            0..=2 => format!("for (i = {low}; i <{equal} {high}; i += {step}) {{{body}}}"),
            3 => format!("for (i = {high}; i >{equal} {low}; i -= {step}) {{{body}}}"),
            4 => format!("for (i = -2; i != {high} + 2; i++) {{{body}}}"),
            5 => format!("i = {low}; do {{{body} i += {step};}} while (i <{equal} {high});"),
            6 => format!("i = {high}; do {{{body}}} while (--i >{equal} {low});"),
            7 => format!(
                "for (w = p; w <{equal} p + {high}; w += {step}) {{ i = w - p; s += *w; {body}}}"
            ),
            kind => {
                // If the counter wraps, the loop must not end after straying from its arrays.
                let body = body.replace("break;", ";");
                let x = if kind == 8 { "k" } else { "v" };
                let head =
                    format!("{x} = {edge}; {x} <{equal} {edge} + ({high} & 7); {x} += {step}");
                format!("for ({head}) {{ i = {x} - {edge}; {body}}}")
            }
        };
        match self.rng.u8(..5) {
            0 => format!(
                "  for (j = 0; j < {}; j++) {{{inner}}}\n",
                self.pick(&["3", "m"])
            ),
            _ => format!("  {inner}\n"),
        }
    }

    fn statement(&mut self, depth: u32) -> String {
        let (value, variable) = (self.value(2), self.pick(&["s", "t", "u"]));
        match self.rng.u8(..if depth == 0 { 12 } else { 19 }) {
            0..=5 => format!("{} = {value};", self.place()),
            6 => format!("{} += {value};", self.place()),
            7 | 8 => format!(
                "{variable} = {variable} {} {value} + {};",
                self.pick(&["+", "-", "^"]),
                self.value(1)
            ),
            9 => format!("{variable} = {value};"),
            10 => format!(
                "{{ int old = s; s = t; t = {}; }}",
                self.pick(&["old", "u", "7", "m"])
            ),
            11 => format!("printLn({value});"),
            12 | 13 => format!(
                "if ({}) {{{}}}",
                self.condition(),
                self.statement(depth - 1)
            ),
            14 | 15 => {
                let [then, otherwise] = [(); 2].map(|()| self.statement(depth - 1));
                format!("if ({}) {{{then}}} else {{{otherwise}}}", self.condition())
            }
            16 => format!("if (m > 0) {variable} += z[{}];", self.subscript()),
            17 => format!("if ({variable} & 3) s += {value} / ({variable} & 3);"),
            _ => format!("if ({}) break;", self.condition()),
        }
    }

    fn condition(&mut self) -> String {
        let (a, b) = (self.value(1), self.value(0));
        let comparison = format!("{a} {} {b}", self.pick(&["<", ">=", "!=", ">"]));
        match self.rng.u8(..6) {
            0 => format!(
                "{comparison} {} {}",
                self.pick(&["&&", "||"]),
                self.condition()
            ),
            _ => comparison,
        }
    }

    fn value(&mut self, depth: u32) -> String {
        match self.rng.u8(..if depth == 0 { 6 } else { 12 }) {
            0..=3 => self.place(),
            4 => self.pick(&["s", "t", "u", "i", "m"]).to_owned(),
            5 => format!("({})", self.rng.i32(-9..50)),
            _ => {
                let op = self.pick(&["+", "+", "-", "*", "^", "&"]);
                format!("({} {op} {})", self.value(depth - 1), self.value(depth - 1))
            }
        }
    }

    fn place(&mut self) -> String {
        let array = self.arrays[self.rng.usize(..self.arrays.len())];
        format!("{array}[{}]", self.subscript())
    }

    fn subscript(&mut self) -> String {
        let (stride, offset) = (self.stride, self.rng.i32(-2..=2));
        match self.rng.u8(..14) {
            0 | 1 => format!("{}", offset / 2),
            2 => format!("{} * i + {offset}", self.rng.i32(-3..=3)),
            3 => format!("{stride} * i + {}", self.pick(&["j", "m", "8", "-8"])),
            4 => format!("(t & 3) + {offset}"),
            5 => format!("n - i + {offset}"),
            _ => format!("{stride} * i + {offset}"),
        }
    }
}
