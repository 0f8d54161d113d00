//! Random MIR, with the same program in C for the host's compiler to run.
//!
//! The loops pose the two classic problems of leaving SSA form. Phis take each other's values on the
//! back edge (the swap problem), and are read after the loop, where their next values already exist
//! (the lost-copy problem).

use crate::choice::{number, pick};
use fastrand::Rng;

/// Each type in MIR and in C, and its size in bytes.
const TYPES: [(&str, &str, u32); 8] = [
    ("1s32", "int", 4),
    ("1s32", "int", 4),
    ("1s32", "int", 4),
    ("1u32", "unsigned", 4),
    ("1s16", "short", 2),
    ("1u16", "unsigned short", 2),
    ("1s8", "signed char", 1),
    ("1u8", "unsigned char", 1),
];

/// Each operation in C, on operands of its type. `W` stands for the width.
const OPERATIONS: [(&str, usize, &str); 17] = [
    ("const", 1, "x"),
    ("icopy", 1, "x"),
    ("inot", 1, "~x"),
    ("iadd", 2, "x + y"),
    ("isub", 2, "x - y"),
    ("imul", 2, "x * y"),
    ("iand", 2, "x & y"),
    ("ixor", 2, "x ^ y"),
    ("imin", 2, "x < y ? x : y"),
    ("imax", 2, "x > y ? x : y"),
    ("imask", 2, "y ? x : 0"),
    ("iless", 2, "x < y"),
    ("igtrEq", 2, "x >= y"),
    ("iequal", 2, "x == y"),
    ("ishl", 2, "x << (y & (W - 1))"),
    ("ishr", 2, "x >> (y & (W - 1))"),
    ("blend", 3, "x ? y : z"),
];

#[derive(Clone, Copy)]
enum Operand {
    Value(usize),
    Immediate(i32),
}

impl Operand {
    fn mir(self) -> String {
        match self {
            Operand::Value(value) => format!("%{value}"),
            Operand::Immediate(number) => number.to_string(),
        }
    }

    fn c(self) -> String {
        match self {
            Operand::Value(value) => format!("v[{value}]"),
            Operand::Immediate(number) => format!("({number})"),
        }
    }
}

/// The program in MIR and in C. It takes three integers.
pub fn program(rng: &mut Rng) -> (String, String) {
    let mut writer = Writer {
        rng,
        mir: Vec::new(),
        c: String::new(),
        values: 3,
        scope: vec![0, 1, 2],
        block: 0,
    };
    (0..writer.rng.usize(1..4)).for_each(|_| writer.region(2));
    writer.open_block();
    writer.mir.push("  exit".into());
    for _ in 0..writer.rng.usize(2..10) {
        let value = Operand::Value(writer.value());
        writer.print(value);
    }
    let mir = format!(
        "---\nname: generated\nbody: |\n  bb.0:\n    liveins: %r5_0, %r7_0, %r9_0\n    \
         %0 = COPY %r5_0\n    %1 = COPY %r7_0\n    %2 = COPY %r9_0\n  {}\n    RET\n...\n",
        writer.mir.join("\n  ")
    );
    let c = format!(
        "void generated(int a, int b, int c) {{\n  int v[{}] = {{a, b, c}}, memory[32] = {{0}};\n{}}}\n",
        writer.values, writer.c
    );
    (mir, c)
}

struct Writer<'a> {
    rng: &'a mut Rng,
    mir: Vec<String>,
    c: String,
    values: usize,
    /// The values whose definitions dominate this point.
    scope: Vec<usize>,
    block: usize,
}

impl Writer<'_> {
    fn region(&mut self, depth: u32) {
        (0..self.rng.usize(1..7)).for_each(|_| self.operation());
        match self.rng.u8(..3) {
            0 if depth > 0 => self.repeat(depth),
            1 if depth > 0 => self.skip(depth),
            _ => {}
        }
    }

    fn open_block(&mut self) -> usize {
        self.block += 1;
        self.mir.push(format!("bb.{}:", self.block));
        self.block
    }

    fn fresh(&mut self) -> usize {
        self.scope.push(self.values);
        self.values += 1;
        self.values - 1
    }

    /// Recent as often as not, so that there are both chains and long lives.
    fn value(&mut self) -> usize {
        let from = if self.rng.bool() {
            self.scope.len().saturating_sub(4)
        } else {
            0
        };
        pick(self.rng, &self.scope[from..])
    }

    fn operand(&mut self) -> Operand {
        if self.rng.u8(..5) == 0 {
            Operand::Immediate(number(self.rng))
        } else {
            Operand::Value(self.value())
        }
    }

    fn compute(
        &mut self,
        name: &str,
        (mir_type, c_type, size): (&str, &str, u32),
        operands: &[Operand],
        in_c: &str,
    ) -> usize {
        let result = self.fresh();
        let spelled: Vec<_> = operands.iter().map(|operand| operand.mir()).collect();
        self.mir.push(format!(
            "  %{result} = {name}.{mir_type} {}",
            spelled.join(", ")
        ));
        let reads = ["x", "y", "z"]
            .iter()
            .zip(operands)
            .map(|(name, operand)| format!("T {name} = {}; ", operand.c()));
        let line = format!(
            "  {{ {}v[{result}] = (T)({in_c}); }}\n",
            reads.collect::<String>()
        );
        self.c += &line
            .replace('T', c_type)
            .replace('W', &(8 * size).to_string());
        result
    }

    fn operation(&mut self) {
        let data_type = pick(self.rng, &TYPES);
        match self.rng.u8(..10) {
            0 => {
                let value = self.operand();
                self.print(value);
            }
            1..=3 => self.access(data_type),
            _ => {
                let (name, count, in_c) = pick(self.rng, &OPERATIONS);
                let operands: Vec<_> = match name {
                    "const" => vec![Operand::Immediate(number(self.rng))],
                    _ => (0..count).map(|_| self.operand()).collect(),
                };
                self.compute(name, data_type, &operands, in_c);
            }
        }
    }

    fn print(&mut self, value: Operand) {
        self.mir.push(format!("  printLn.1s32 {}", value.mir()));
        self.c += &format!("  printLn({});\n", value.c());
    }

    /// Addresses fall within a few words, so that accesses often overlap.
    fn access(&mut self, (mir_type, c_type, size): (&str, &str, u32)) {
        let mut part = |least: u32| match self.rng.bool() {
            true => Operand::Immediate((least + (self.rng.u32(..12) & !(size - 1))) as i32),
            false => {
                let operands = [
                    Operand::Value(self.value()),
                    Operand::Immediate((7 & !(size - 1)) as i32),
                ];
                let masked = self.compute("iand", TYPES[0], &operands, "x & y");
                let operands = [Operand::Value(masked), Operand::Immediate(least as i32)];
                Operand::Value(if least == 0 {
                    masked
                } else {
                    self.compute("iadd", TYPES[0], &operands, "x + y")
                })
            }
        };
        // Arguments that find no register lie in the first words.
        let (base, offset) = (part(16), part(0));
        let place = format!(
            "*({c_type} *)((char *)memory + {} + {})",
            base.c(),
            offset.c()
        );
        if self.rng.bool() {
            let value = self.operand();
            self.mir.push(format!(
                "  st.{mir_type} {}, {}, {}",
                value.mir(),
                base.mir(),
                offset.mir()
            ));
            self.c += &format!("  {place} = {};\n", value.c());
        } else {
            let result = self.fresh();
            self.mir.push(format!(
                "  %{result} = ld.{mir_type} {}, {}",
                base.mir(),
                offset.mir()
            ));
            self.c += &format!("  v[{result}] = {place};\n");
        }
    }

    /// A region that may be skipped, over a critical edge.
    fn skip(&mut self, depth: u32) {
        let (branch, test) = pick(
            self.rng,
            &[
                ("brz", "=="),
                ("brnz", "!="),
                ("brlz", "<"),
                ("brgez", ">="),
            ],
        );
        let (condition, from, outer) = (self.value(), self.block, self.scope.len());
        let skipped: Vec<_> = (0..self.rng.usize(1..4)).map(|_| self.value()).collect();
        let branch_line = self.mir.len();
        self.c += &format!("  if (!(v[{condition}] {test} 0)) {{\n");
        self.open_block();
        self.region(depth - 1);
        let (last, taken): (_, Vec<_>) =
            (self.block, skipped.iter().map(|_| self.value()).collect());
        let join = self.open_block();
        self.mir.insert(
            branch_line,
            format!("  {branch}.1s32 %{condition}, %bb.{join}"),
        );
        self.scope.truncate(outer);
        let phis: Vec<_> = skipped.iter().map(|_| self.fresh()).collect();
        self.mir
            .extend(phi_lines(&phis, (from, &skipped), (last, &taken)));
        self.c += &format!(
            "  {} }} else {{ {} }}\n",
            assign(&phis, &taken),
            assign(&phis, &skipped)
        );
    }

    fn repeat(&mut self, depth: u32) {
        let trips = [Operand::Immediate(self.rng.i32(1..6))];
        let mut first = vec![self.compute("const", TYPES[0], &trips, "x")];
        first.extend((0..self.rng.usize(1..6)).map(|_| self.value()));
        let (from, header) = (self.block, self.open_block());
        let phis: Vec<_> = first.iter().map(|_| self.fresh()).collect();
        let top = self.mir.len();
        self.c += &format!("  {} for (;;) {{\n", assign(&phis, &first));
        self.region(depth - 1);
        let mut next = vec![self.compute(
            "isub",
            TYPES[0],
            &[Operand::Value(phis[0]), Operand::Immediate(1)],
            "x - y",
        )];
        next.extend((1..phis.len()).map(|_| {
            if self.rng.bool() {
                pick(self.rng, &phis)
            } else {
                self.value()
            }
        }));
        let last = self.block;
        let lines = phi_lines(&phis, (from, &first), (last, &next));
        self.mir.splice(top..top, lines);
        self.mir
            .push(format!("  brgz.1s32 %{}, %bb.{header}", next[0]));
        self.c += &format!(
            "  if (v[{}] <= 0) break; {} }}\n",
            next[0],
            assign(&phis, &next)
        );
        self.open_block();
        self.print(Operand::Value(phis[1]));
    }
}

/// A predecessor, and the value that it gives each phi.
type Incoming<'a> = (usize, &'a [usize]);

fn phi_lines(phis: &[usize], (one, ones): Incoming, (other, others): Incoming) -> Vec<String> {
    let line = |((phi, a), b)| format!("  %{phi} = PHI %{a}, %bb.{one}, %{b}, %bb.{other}");
    phis.iter().zip(ones).zip(others).map(line).collect()
}

/// C for giving phis their values, all at once.
fn assign(phis: &[usize], values: &[usize]) -> String {
    let reads = values
        .iter()
        .enumerate()
        .map(|(k, value)| format!("int t{k} = v[{value}]; "));
    let writes = phis
        .iter()
        .enumerate()
        .map(|(k, phi)| format!("v[{phi}] = t{k}; "));
    format!("{{ {}}}", reads.chain(writes).collect::<String>())
}
