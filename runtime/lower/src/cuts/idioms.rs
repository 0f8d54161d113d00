//! Finds the vector instructions whose lanes do what the values of a scalar function do.
//!
//! The function of one lane stands in for each instruction, and is matched as any scalar one is.

use super::cone::Goal;
use super::enumerate::Cuts;
use super::forms::Form;
use super::lanes::{LaneFunction, lane_functions};
use super::search::{Input, Matcher};
use bowyer_ir::range::Range;
use bowyer_ir::selection::{Idiom, IdiomOperand, IdiomOutcome, Idioms};
use bowyer_ir::{Function, Inst, Lanes, Operand, TileOp, Type, Value};
use bowyer_model::{DataType, Expr, Operation, Target};
use cranelift_entity::PrimaryMap;
use std::rc::Rc;

pub struct IdiomFinder<'t> {
    entries: Vec<Entry<'t>>,
    matcher: Matcher<'t>,
}

/// A function of one lane, and the types at which one operation applies it.
struct Entry<'t> {
    form: Rc<Form<'t>>,
    operation: &'t Operation,
    instances: Vec<Instance>,
}

struct Instance {
    data_type: DataType,
    outcome: IdiomOutcome,
    count: u8,
}

impl<'t> IdiomFinder<'t> {
    pub fn new(target: &'t Target) -> Self {
        let mut entries = Vec::<Entry>::new();
        for whole in Form::on_vectors(target) {
            let operation = target.isa.operation(whole.opcode);
            for function in lane_functions(operation, whole.data_type) {
                let LaneFunction {
                    operation: scalar,
                    outcome,
                    count,
                } = function;
                let instance = Instance {
                    data_type: whole.data_type,
                    outcome,
                    count: count as u8,
                };
                if let Some(same) = entries.iter_mut().find(|it| *it.form.operation == scalar) {
                    same.instances.push(instance);
                } else if let Some(form) = whole.of_one_lane(scalar) {
                    entries.push(Entry {
                        form: Rc::new(form),
                        operation,
                        instances: vec![instance],
                    });
                }
            }
        }
        let searched = entries.iter().filter(|it| it.extended_type().is_none());
        let matcher = Matcher::of_lanes(target, searched.map(|it| Rc::clone(&it.form)).collect());
        IdiomFinder { entries, matcher }
    }

    pub fn find(&mut self, function: &Function, params: &[Range]) -> Idioms {
        let globals = PrimaryMap::new();
        let cuts = Cuts::with_params(function, &globals, &self.matcher, params);
        let computed = function.insts().filter_map(Inst::result);
        let values = function.params().iter().copied().chain(computed);
        let mut idioms = Idioms::default();
        for value in values.filter(|&it| function.values[it] == Type::I32) {
            let mut found = self.matched(function, &cuts, value);
            let range = cuts.range(value.into());
            for entry in self.entries.iter().filter(|it| it.keeps(range)) {
                found.extend(entry.idioms(&[Input::Leaf(value.into())]));
            }
            idioms.extend((!found.is_empty()).then_some((value, found)));
        }
        idioms
    }

    fn matched(&mut self, function: &Function, cuts: &Cuts, value: Value) -> Vec<Idiom> {
        let is_word = |&leaf: &Operand| function.type_of(leaf) == Type::I32;
        let mut idioms = Vec::new();
        for mut piece in cuts.pieces(value, Goal::Value) {
            if !piece.leaves.iter().all(is_word) {
                continue;
            }
            for goal in [Goal::LowBytes(1), Goal::LowBytes(2), Goal::Value] {
                piece.cone.goal = goal;
                for guess in self.matcher.guess(&piece.cone).iter() {
                    let entries = self.entries.iter();
                    let entries = entries.filter(|it| Rc::ptr_eq(&it.form, &guess.form));
                    let inputs = guess.inputs(&piece.leaves);
                    let mut new = Vec::from_iter(entries.flat_map(|it| it.idioms(&inputs)));
                    new.retain(|it| !idioms.contains(it));
                    if !new.is_empty() && self.matcher.proves(guess) {
                        idioms.append(&mut new);
                    }
                }
            }
        }
        idioms
    }
}

impl Entry<'_> {
    /// The type of its one operand, if all it does is to extend or truncate that.
    fn extended_type(&self) -> Option<DataType> {
        let exprs = Vec::from_iter(self.form.operation.meaning.nodes.iter().map(|it| it.expr));
        matches!(
            exprs[..],
            [Expr::Operand(_)] | [Expr::Operand(_), Expr::Convert(_)]
        )
        .then(|| self.form.slots[0].data_type)
    }

    /// Whether it gives each number of the range as it is, in all the bits of its result.
    fn keeps(&self, range: Range) -> bool {
        self.extended_type().is_some_and(|ty| {
            ty.bits() >= self.form.result_type.bits()
                || range.is_within(Range::extended(ty.is_signed(), ty.bits()))
        })
    }

    /// There is an input for each of the form's slots.
    fn idioms(&self, inputs: &[Input]) -> Vec<Idiom> {
        let is_conversion =
            |it: &Instance| it.outcome == IdiomOutcome::Lanewise && self.extended_type().is_some();
        let instances = self.instances.iter().filter(|it| !is_conversion(it));
        instances.map(|it| self.idiom(it, inputs)).collect()
    }

    fn idiom(&self, instance: &Instance, inputs: &[Input]) -> Idiom {
        let (operation, own) = (self.operation, instance.data_type);
        let mut operands = vec![IdiomOperand::Total; operation.operands.len()];
        for (slot, &input) in self.form.slots.iter().zip(inputs) {
            let index = usize::from(slot.operand.expect("a computation loads nothing"));
            let ty = operation.meaning.parameters[index].data_type(own);
            operands[index] = match (input, Lanes::new(ty.lanes(), ty.bits())) {
                (Input::Constant(number), _) => IdiomOperand::Immediate(number as i32),
                (Input::Leaf(leaf), Some(shape)) => IdiomOperand::Lanes(leaf, shape),
                (Input::Leaf(leaf), None) => IdiomOperand::Scalar(leaf),
            };
        }
        Idiom {
            op: TileOp::of(operation, own),
            operands,
            count: instance.count,
            result: Type::of_tile_result(operation.result_type(own)),
            outcome: instance.outcome,
        }
    }
}
