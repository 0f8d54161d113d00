//! The values that pass into, round and out of a loop in registers.

use super::body::{Body, Point, Span};
use crate::analysis::Context;
use crate::analysis::polynomial::Polynomial;
use bowyer_ir::{Binary, Function, Inst, Op, Operand, Type, Value};
use cranelift_entity::{EntitySet, SecondaryMap};

/// A parameter of the header.
pub struct Variable {
    pub param: Value,
    pub first: Operand,
    pub next: Operand,
    pub kind: Kind,
}

pub enum Kind {
    /// With its step. A stream computes it from the iteration's number.
    Induction(Polynomial),
    /// Each stream has a total of its own, and they are combined at the end.
    Reduction(Binary),
    /// Anything else passes through memory, within this span.
    Recurrence(Span),
}

pub struct Variables {
    /// In the order of the header's parameters.
    pub all: Vec<Variable>,
    /// What the loop reads and does not define, apart from the variables' first values.
    pub live_in: Vec<Value>,
    /// What it defines, and what is read after it.
    pub live_out: Vec<Value>,
}

impl Variables {
    pub fn new(function: &Function, body: &Body, context: &Context) -> Self {
        let (induction, mut flow) = (body.induction, Flow::default());
        flow.scan(function, body);
        let params = function.blocks[induction.header].params.iter();
        let variable = |(position, &param): (usize, &Value)| {
            let affine = induction.affine(&Polynomial::of(param.into()));
            let kind = (affine.map(|it| Kind::Induction(it.step))).or_else(|| {
                reduction(function, body, position, &flow.live_out).map(Kind::Reduction)
            });
            let next = body.back.args[position];
            let defined = next
                .as_value()
                .and_then(|it| flow.definitions[it])
                .map(Span::at);
            let span = [flow.uses[param], defined]
                .into_iter()
                .flatten()
                .reduce(Span::hull);
            Variable {
                param,
                first: body.entry.args[position],
                next,
                kind: kind.unwrap_or(Kind::Recurrence(span.unwrap_or_default())),
            }
        };
        let mut all = Vec::from_iter(params.enumerate().map(variable));
        join_chains(&mut all);
        let definitions = context.definitions(function);
        let is_outside =
            |it: &Value| definitions.is_invariant((*it).into(), &body.flow.loops, induction.id);
        let mut live_in = Vec::new();
        for &block in induction.blocks() {
            function.blocks[block]
                .for_each_operand(|it| live_in.extend(it.as_value().filter(is_outside)));
        }
        live_in.sort_unstable();
        live_in.dedup();
        Variables {
            all,
            live_in,
            live_out: flow.live_out,
        }
    }
}

/// A recurrence that takes another's value must have its turn together with that one.
fn join_chains(all: &mut [Variable]) {
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for index in 0..all.len() {
            let source = all.iter().find(|it| all[index].next == it.param.into());
            if let Some(&Kind::Recurrence(other)) = source.map(|it| &it.kind)
                && let Kind::Recurrence(own) = &mut all[index].kind
            {
                has_grown |= std::mem::replace(own, own.hull(other)) != *own;
            }
        }
    }
}

#[derive(Default)]
struct Flow {
    /// From where each of the loop's values is there. The header's parameters have none.
    definitions: SecondaryMap<Value, Option<Point>>,
    /// The point before each value's first use within an iteration.
    uses: SecondaryMap<Value, Option<Span>>,
    live_out: Vec<Value>,
}

impl Flow {
    fn scan(&mut self, function: &Function, body: &Body) {
        let (induction, mut own) = (body.induction, EntitySet::new());
        for &block in induction.blocks() {
            let data = &function.blocks[block];
            own.extend(data.params.iter().copied());
            for &param in data.params.iter().filter(|_| block != induction.header) {
                self.definitions[param] = Some(body.start_of(function, block));
            }
            for (index, inst) in data.insts.iter().enumerate() {
                let span = body.span(function, block, index);
                inst.args.iter().for_each(|&it| self.read(it, span.start));
                inst.results
                    .iter()
                    .for_each(|&it| self.definitions[it] = Some(span.end));
                own.extend(inst.results.iter().copied());
            }
            let point = body.span(function, block, data.insts.len()).start;
            let passed = data.terminator.edges().flat_map(|it| &it.args);
            for &operand in data.terminator.operands().iter().chain(passed) {
                if block != body.latch {
                    self.read(operand, point);
                }
            }
        }
        let mut note = |it: Operand| {
            self.live_out
                .extend(it.as_value().filter(|&it| own.contains(it)))
        };
        body.exit.args.iter().copied().for_each(&mut note);
        for &block in function
            .layout
            .iter()
            .filter(|&&it| !induction.contains(it))
        {
            function.blocks[block].for_each_operand(&mut note);
        }
        self.live_out.sort_unstable();
        self.live_out.dedup();
    }

    fn read(&mut self, operand: Operand, point: Point) {
        if let Some(value) = operand.as_value() {
            let start = self.uses[value].map_or(point, |it| it.start.min(point));
            self.uses[value] = Some(Span::at(start));
        }
    }
}

/// The operator, if every value that is made from this parameter is the parameter combined with terms
/// by that one operator, and serves nothing but the next such value.
fn reduction(
    function: &Function,
    body: &Body,
    position: usize,
    live_out: &[Value],
) -> Option<Binary> {
    let (header, total) = (body.induction.header, body.back.args[position]);
    let param = function.blocks[header].params[position];
    matches!(function.values[param], Type::I32 | Type::I64).then_some(())?;
    let partials = made_from(function, body, param);
    let is_partial = |it: &Operand| it.as_value().is_some_and(|it| partials.contains(it));
    let mut operator = None;
    for data in body
        .induction
        .blocks()
        .iter()
        .map(|&it| &function.blocks[it])
    {
        for inst in data
            .insts
            .iter()
            .filter(|it| it.args.iter().any(is_partial))
        {
            let op = match (
                &inst.op,
                &Vec::from_iter(inst.args.iter().map(is_partial))[..],
            ) {
                (Op::Copy, _) | (Op::Select, [false, true, true]) => continue,
                (Op::Binary(Binary::Sub), [true, false]) => Binary::Add,
                (&Op::Binary(op), [true, false] | [false, true]) => op,
                _ => return None,
            };
            (op.can_reduce() && *operator.get_or_insert(op) == op).then_some(())?;
        }
        (!data.terminator.operands().iter().any(is_partial)).then_some(())?;
        for edge in data
            .terminator
            .edges()
            .filter(|it| body.induction.contains(it.to))
        {
            let mut pairs = function.blocks[edge.to].params.iter().zip(&edge.args);
            pairs
                .all(|(&param, arg)| partials.contains(param) == is_partial(arg))
                .then_some(())?;
        }
    }
    let is_seen = |&it: &Value| partials.contains(it) && total != it.into();
    operator.filter(|_| !live_out.iter().any(is_seen))
}

/// The parameter, and all that depends on it within one iteration.
fn made_from(function: &Function, body: &Body, param: Value) -> EntitySet<Value> {
    let (mut found, mut has_grown) = (EntitySet::new(), true);
    found.insert(param);
    while std::mem::take(&mut has_grown) {
        for data in body
            .induction
            .blocks()
            .iter()
            .map(|&it| &function.blocks[it])
        {
            let of_inst = |it: &'_ Inst| {
                Vec::from_iter(
                    it.args
                        .iter()
                        .flat_map(|&arg| it.results.iter().map(move |&to| (arg, to))),
                )
            };
            let inner = (data.terminator.edges())
                .filter(|it| it.to != body.induction.header && body.induction.contains(it.to));
            let passed = inner.flat_map(|it| {
                it.args
                    .iter()
                    .copied()
                    .zip(function.blocks[it.to].params.iter().copied())
            });
            for (from, to) in data.insts.iter().flat_map(of_inst).chain(passed) {
                has_grown |=
                    from.as_value().is_some_and(|it| found.contains(it)) && found.insert(to);
            }
        }
    }
    found
}
