//! What all the calls of a function pass it: the same constant or address, or numbers of one range.
//!
//! Functions are analysed once, callers first. So a parameter is known only if every call is direct and
//! comes from an earlier function, or is the function's own and passes the parameter on unchanged.

use super::call_graph::{Reachable, for_each_symbol};
use super::definitions::Definitions;
use super::range::Range;
use super::ranges::Ranges;
use bowyer_ir::{Cfg, Function, FunctionId, Inst, Operand, Program, Symbol, Type};
use cranelift_entity::{EntitySet, SecondaryMap};

/// What holds of one parameter in every call.
#[derive(Clone, Copy)]
pub struct Argument {
    /// It means the same in every function.
    pub constant: Option<Operand>,
    pub range: Range,
}

/// For each function, a fact for each parameter, or none at all.
pub fn find(program: &Program, reachable: &Reachable) -> SecondaryMap<FunctionId, Vec<Argument>> {
    let mut unseen = SecondaryMap::<FunctionId, u32>::new();
    for &within in &reachable.symbols {
        for_each_symbol(program, within, |symbol| {
            if let Symbol::Function(id) = symbol {
                unseen[id] += 1;
            }
        });
    }
    let mut known = SecondaryMap::<FunctionId, Vec<Argument>>::new();
    let mut analysed = EntitySet::new();
    for &id in reachable.functions.iter().rev() {
        analysed.insert(id);
        let function = &program.functions[id];
        let is_seen =
            |inst: &&Inst| inst.callee().is_some() && !program.is_mismatched_call(function, inst);
        let (own, others): (Vec<_>, Vec<_>) =
            (function.insts().filter(is_seen)).partition(|it| it.callee() == Some(id));
        if unseen[id] as usize > own.len() || id == program.entry || function.is_routine() {
            known[id].clear();
        }
        for (index, (fact, &param)) in known[id].iter_mut().zip(function.params()).enumerate() {
            if own.iter().any(|call| call.args[1 + index] != param.into()) {
                *fact = Argument::unknown(function.values[param]);
            } else if function.restrict.contains(&param) {
                // An address that became a constant, here or in a callee that is inlined later, would
                // seem not to alias the parameter. So only the low bits are kept.
                let Range {
                    possible, certain, ..
                } = fact.range;
                let alignment = 1 << (possible ^ certain).trailing_zeros().min(4);
                *fact = Argument::unknown(function.values[param]);
                if function.values[param] == Type::I32 {
                    fact.range = Range::aligned(alignment, certain as i32);
                }
            }
        }
        if others.iter().all(|call| call.args.len() == 1) {
            continue;
        }
        let received = known[id].clone();
        let ranges = ranges_given(function, program, &received);
        for (call, callee) in others.iter().filter_map(|it| Some((it, it.callee()?))) {
            // A callee that has been analysed had this call among its unseen ones, and stays unknown.
            if !analysed.contains(callee) {
                unseen[callee] -= 1;
                let passed = call.args[1..].iter();
                let passed = passed.map(|&it| Argument::of(it, function, &received, &ranges));
                known[callee] = match &known[callee][..] {
                    [] => passed.collect(),
                    earlier => passed.zip(earlier).map(|(a, &b)| a.union(b)).collect(),
                };
            }
        }
    }
    known
}

fn ranges_given<'p>(function: &Function, program: &'p Program, known: &[Argument]) -> Ranges<'p> {
    let (cfg, definitions) = (Cfg::new(function), Definitions::new(function));
    let params = Vec::from_iter(known.iter().map(|it| it.range));
    Ranges::with_params(function, &cfg, &definitions, &program.globals, &params)
}

impl Argument {
    fn unknown(ty: Type) -> Self {
        Argument {
            constant: None,
            range: Range::full(ty),
        }
    }

    fn of(operand: Operand, caller: &Function, received: &[Argument], ranges: &Ranges) -> Self {
        let constant = match operand {
            Operand::Address(Symbol::Frame(_), _) => None,
            Operand::Value(value) => {
                let mut params = caller.params().iter().zip(received);
                params
                    .find(|it| *it.0 == value)
                    .and_then(|it| it.1.constant)
            }
            fixed => Some(fixed),
        };
        let range = ranges.of(operand, &caller.values);
        let computed = range.as_constant();
        let constant = constant.or(computed.map(|it| Operand::Const(caller.type_of(operand), it)));
        Argument { constant, range }
    }

    fn union(self, other: Argument) -> Self {
        Argument {
            constant: self.constant.filter(|_| self.constant == other.constant),
            range: self.range.union(other.range),
        }
    }
}
