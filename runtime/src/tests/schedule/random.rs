//! Random programs with several results and scarce state, on random tiles with every limit.

use super::builder::{Builder, Counter, number};
use super::machine::{run, tile};
use crate::{Solver, Target};
use bowyer_machine::lir::{Operand, Program, Value};
use bowyer_random::{pick, sweep};
use fastrand::Rng;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Scalar,
    Pointer,
    Vector,
    Accumulator,
    Flag,
}

struct Generator {
    rng: Rng,
    variables: Vec<(Kind, Value)>,
}

impl Generator {
    fn variable(&mut self, kind: Kind) -> &mut Value {
        let all: Vec<_> = self
            .variables
            .iter_mut()
            .filter(|it| it.0 == kind)
            .collect();
        &mut self.rng.choice(all).unwrap().1
    }

    fn read(&mut self, kind: Kind) -> Operand {
        Operand::Value(*self.variable(kind))
    }

    /// A scalar operand that may be a short or a long immediate, or a value that fits a state.
    fn any(&mut self) -> Operand {
        match self.rng.u8(..8) {
            0 => number(self.rng.i32(-5..5)),
            1 => number(self.rng.i32(1000..)),
            2 => self.read(Kind::Flag),
            _ => self.read(Kind::Scalar),
        }
    }

    fn operation(&mut self, code: &mut Builder) {
        use Kind::*;
        let (a, b) = (self.read(Scalar), self.any());
        let (name, operands, results): (_, _, &[Kind]) = match self.rng.u8(..16) {
            0 => ("iadd.1s32", vec![a, b], &[Scalar]),
            1 => ("divmod.1s32", vec![a, number(7)], &[Scalar, Scalar]),
            2 => ("less.1s32", vec![a, b], &[Flag]),
            3 => ("pick.1s32", vec![a, b, self.read(Flag)], &[Scalar]),
            4 => ("mul.1s32", vec![a, b], &[Accumulator]),
            5 => ("fold.1s64", vec![self.read(Accumulator)], &[Scalar]),
            6 => (
                "iadd.4s32",
                vec![self.read(Vector), self.read(Vector)],
                &[Vector],
            ),
            7 => ("sum.4s32", vec![self.read(Vector)], &[Scalar]),
            8 => (
                "ld.1s32",
                vec![number(16 * self.rng.i32(0..20)), number(0)],
                &[Scalar],
            ),
            9 => (
                "ld.4s32",
                vec![number(16 * self.rng.i32(0..20)), number(0)],
                &[Vector],
            ),
            10 => ("printLn.1s32", vec![b], &[]),
            11 => return self.update(code, Pointer, "ldpi.1s32", |it| vec![it, number(4)]),
            12 => return self.update(code, Pointer, "stpi.1s32", |it| vec![b, it, number(4)]),
            13 => (
                "mac.1s32",
                vec![a, b, self.read(Accumulator)],
                &[Accumulator],
            ),
            _ => return self.update(code, Accumulator, "mac.1s32", |it| vec![a, b, it]),
        };
        for (value, &kind) in code.add(name, &operands).into_iter().zip(results) {
            *self.variable(kind) = value;
        }
    }

    /// Adds an operation whose last result replaces the variable that it reads.
    fn update(
        &mut self,
        code: &mut Builder,
        kind: Kind,
        name: &str,
        operands: impl Fn(Operand) -> Vec<Operand>,
    ) {
        let variable = self.variable(kind);
        let mut results = code.add(name, &operands(Operand::Value(*variable)));
        *variable = results.pop().unwrap();
        results
            .into_iter()
            .for_each(|it| *self.variable(Kind::Scalar) = it);
    }

    fn values(&self, chosen: &[usize]) -> Vec<Value> {
        chosen.iter().map(|&it| self.variables[it].1).collect()
    }

    fn assign(&mut self, chosen: &[usize], values: &[Value]) {
        (chosen.iter().zip(values)).for_each(|(&it, &value)| self.variables[it].1 = value);
    }

    fn statements(&mut self, code: &mut Builder, depth: u32) {
        for _ in 0..self.rng.u32(1..8) {
            let chosen: Vec<usize> = (0..self.variables.len())
                .filter(|_| self.rng.bool())
                .collect();
            let (before, old) = (self.variables.clone(), self.values(&chosen));
            match self.rng.u8(..20) {
                0..4 if depth > 0 => {
                    let counter = pick(
                        &mut self.rng,
                        &[Counter::State, Counter::Printed, Counter::Register],
                    );
                    code.repeat((self.rng.i32(1..4), counter), &old, |code, carried| {
                        self.assign(&chosen, carried);
                        self.statements(code, depth - 1);
                        self.values(&chosen)
                    });
                }
                4 | 5 if depth > 0 => {
                    let is_set = self.rng.bool();
                    let flag = code.value("less.1s32", &[number(0), number(is_set.into())]);
                    self.operation(code);
                    let joined = code.unless((flag, is_set), &old, |code| {
                        self.statements(code, depth - 1);
                        self.values(&chosen)
                    });
                    self.variables = before;
                    self.assign(&chosen, &joined);
                }
                6 => code.call(),
                _ => (0..self.rng.u32(1..4)).for_each(|_| self.operation(code)),
            }
        }
    }
}

fn program(mut rng: Rng, target: &Target) -> Program {
    use Kind::*;
    let (mut code, mut variables) = (Builder::new(target), Vec::new());
    for kind in [Scalar, Scalar, Pointer, Vector, Accumulator, Flag] {
        for _ in 0..rng.u32(1..4) {
            let operand = [number(4 * rng.i32(0..50))];
            let (value, state) = match kind {
                Scalar | Pointer => (code.value("const.1s32", &operand), ""),
                Vector => (code.value("const.4s32", &operand), ""),
                Accumulator => (code.value("wide.1s32", &operand), "acc"),
                Flag => (code.constant(rng.i32(0..2)), "flag"),
            };
            variables.push((kind, code.mark(value, state)));
        }
    }
    let (depth, mut generator) = (rng.u32(0..3), Generator { rng, variables });
    (0..generator.rng.u32(1..4)).for_each(|_| generator.statements(&mut code, depth));
    for (kind, value) in generator.variables {
        let printed = match kind {
            Vector => code.value("sum.4s32", &[Operand::Value(value)]),
            Accumulator => code.value("fold.1s64", &[Operand::Value(value)]),
            _ => value,
        };
        code.add("printLn.1s32", &[Operand::Value(printed)]);
    }
    code.finish()
}

/// The first unit of each type is wide, so that the tile has every operation.
fn tile_keys(rng: &mut Rng) -> String {
    let mut types = vec!["BR", "MEM", "ALU", "MAC"];
    types.extend((0..rng.u32(0..4)).map(|_| pick(rng, &["MEM", "ALU", "MAC"])));
    let mut keys = format!(
        "buses: {}\nregisters: {}\nbus_holds: {}\n{}\n{}\nunits:\n",
        rng.u32(1..3),
        pick(rng, &[2, 3, 4, 8]),
        rng.u8(..4) > 0,
        pick(
            rng,
            &[
                "",
                "immediates: {bits: 8, long: 1}",
                "immediates: {bits: 6, long: 2}"
            ]
        ),
        pick(rng, &["", "", "banks: {count: 2, bytes: 16}"]),
    );
    for (unit, name) in types.iter().enumerate() {
        let neighbours: Vec<_> = (1..types.len()).filter(|_| rng.bool()).collect();
        let width = if unit < 4 {
            128
        } else {
            pick(rng, &[32, 64, 128])
        };
        let width = if *name == "MAC" { width.max(64) } else { width };
        let latency = pick(rng, &[1, 1, 2, 3]);
        let slow = match *name {
            _ if latency == 1 || rng.bool() => "",
            "MEM" => "ld: all, stpi: 2",
            "ALU" => "icopy: 2, less: all",
            "MAC" => "mac: all, icopy: all",
            _ => "",
        };
        keys += &format!(
            "  - {{type: {name}, neighbours: {neighbours:?}, width: {width}, latency: {latency}, \
             occupancies: {{{slow}}}}}\n"
        );
    }
    keys
}

/// The checker proves each schedule, and the simulator confirms its cost.
#[test]
fn both_solvers_give_right_code_whose_cost_is_its_cycles() {
    for seed in sweep(12, 300) {
        let mut rng = Rng::with_seed(seed);
        let counts = [(); 3].map(|_| rng.u32(1..3));
        let tiles = std::iter::repeat_with(|| tile_keys(&mut rng)).take(20);
        let mut valid = tiles.filter_map(|keys| Some((tile(counts, &keys).ok()?, keys)));
        let (target, keys) = valid.next().expect("most of these tiles are valid");
        println!("seed {seed}, states {counts:?}\n{keys}");
        let program = program(Rng::with_seed(seed), &target);
        let [fast, best] =
            [Solver::Fast, Solver::Optimal].map(|it| run(&program, &target, it, 0.02));
        assert_eq!(fast.output, best.output);
        assert!(best.schedule.cost <= fast.schedule.cost);
        for it in [&fast, &best] {
            assert!(it.schedule.lower_bound <= best.schedule.cost);
            match target.datapath.banks {
                None => assert_eq!(it.schedule.cost, it.cycles, "{}", it.listing),
                Some(_) => assert!(it.schedule.cost <= it.cycles),
            }
        }
    }
}
