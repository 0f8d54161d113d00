//! Checks a meaning's statements, which give its action and its results.

use super::expression::{Builder, Context};
use super::inference::S32;
use super::parser::{Parsed, parse};
use super::signature::{Signature, state_parameter};
use super::syntax::{Form, Helper, MeaningError, Result, Statement, Term, arguments};
use crate::error::suggest;
use bowyer_model::{
    Assignment, Behaviour, BranchTarget, Comparison, Element, Expr, GridAction, LaneCount, Meaning,
    Name, NodeId, OperandKind, PrintItem, State, StateId, Storage,
};
use std::rc::Rc;

/// What an instruction set has defined for its meanings to use.
#[derive(Clone, Copy)]
pub struct Definitions<'a> {
    pub helpers: &'a [Helper],
    pub states: &'a [State],
    pub flags: &'a [Name],
}

/// Each state that the meaning reads by name is added to the signature, as an operand.
pub fn compile(
    text: &str,
    signature: &mut Signature,
    definitions: Definitions,
    may_ignore_operands: bool,
) -> Result<Meaning> {
    let Parsed {
        statements,
        names,
        text,
    } = parse(text, definitions.helpers)?;
    for (id, state) in (0..).zip(definitions.states) {
        let is_operand = signature.parameters.iter().any(|it| it.name == state.name);
        if names.contains(&&*state.name) && !is_operand {
            signature.kinds.push(OperandKind::State(StateId(id)));
            signature
                .parameters
                .push(state_parameter(&state.name, state));
        }
    }
    let is_branch = |it: &Statement| matches!(it.term.form, Form::Call("branch", _));
    let mut checker = Checker {
        builder: Builder::new(
            signature,
            definitions.flags,
            statements.iter().any(is_branch),
        ),
        signature,
        states: definitions.states,
        results: Vec::new(),
        assigned: Vec::new(),
    };
    for statement in &statements {
        checker.statement(statement)?;
    }
    let whole = statements[0].term.span.start..statements[statements.len() - 1].term.span.end;
    if let Some(problem) = checker.incompleteness(may_ignore_operands) {
        return Err(MeaningError::new(&whole, problem));
    }
    let mut results = checker.results;
    results.sort_by_key(|it| it.storage != Storage::Result);
    let (nodes, action) = checker.builder.finish();
    Ok(Meaning {
        text: text.into(),
        parameters: signature.parameters.clone().into(),
        nodes: nodes.into(),
        results: results.into(),
        action,
    })
}

struct Checker<'s> {
    builder: Builder<'s>,
    signature: &'s Signature,
    states: &'s [State],
    results: Vec<Assignment>,
    assigned: Vec<String>,
}

/// What is declared of the place that a value goes to.
struct Destination {
    storage: Storage,
    element: Option<Element>,
    lanes: Option<LaneCount>,
}

impl Checker<'_> {
    fn statement(&mut self, Statement { target, term }: &Statement) -> Result<()> {
        if target.is_none()
            && let Some(action) = self.action(term)?
        {
            return self.builder.set_action(term, action);
        }
        if let Some(flag) = (target.as_ref()).and_then(|it| self.builder.inference.flag(it.0)) {
            let value = self.builder.condition(term, Context::of(LaneCount::Own))?;
            return self
                .builder
                .set_action(term, Behaviour::SetFlag { flag, value });
        }
        let first = self.signature.results.first().map_or("", |it| &it.name);
        let (name, span) = target.clone().unwrap_or((first, term.span.clone()));
        let Some(destination) = self.destination(name) else {
            let known = (self.signature.results.iter().map(|it| &*it.name))
                .chain(self.states.iter().map(|it| &*it.name))
                .chain(self.signature.parameters.iter().map(|it| &*it.name));
            let message = format!("`{name}` is no result, state or register operand");
            return Err(MeaningError::new(&span, message).help(suggest(name, known)));
        };
        if self
            .results
            .iter()
            .any(|it| it.storage == destination.storage)
        {
            let place = match destination.storage {
                Storage::Result => "the result register".into(),
                Storage::File => "the unit's file, which has one write port,".into(),
                Storage::State(_) => format!("`{name}`"),
            };
            return Err(MeaningError::new(
                &span,
                format!("{place} is written twice"),
            ));
        }
        let assignment = self.assignment(term, &destination)?;
        self.results.push(assignment);
        self.assigned.push(name.into());
        Ok(())
    }

    /// An empty name stands for the result register, where `results` does not describe it.
    fn destination(&self, name: &str) -> Option<Destination> {
        let Signature {
            kinds,
            parameters,
            results,
            ..
        } = self.signature;
        let place = |storage, element, lanes| Destination {
            storage,
            element,
            lanes,
        };
        if let Some(index) = results.iter().position(|it| it.name == name) {
            let declared = &results[index];
            let storage = match index == 0 && !declared.is_in_file {
                true => Storage::Result,
                false => Storage::File,
            };
            return Some(place(storage, declared.element, declared.lanes));
        }
        let (kind, parameter) = match parameters.iter().position(|it| it.name == name) {
            Some(index) => (kinds[index], parameters[index].clone()),
            None if name.is_empty() => return Some(place(Storage::Result, None, None)),
            None => {
                let (id, state) = (0..).zip(self.states).find(|it| it.1.name == name)?;
                (
                    OperandKind::State(StateId(id)),
                    state_parameter(name, state),
                )
            }
        };
        let storage = match kind {
            OperandKind::Any => Storage::File,
            OperandKind::State(id) => Storage::State(id),
            OperandKind::Immediate | OperandKind::Label => return None,
        };
        Some(place(
            storage,
            Some(parameter.element),
            Some(parameter.lanes),
        ))
    }

    fn assignment(&mut self, term: &Term, destination: &Destination) -> Result<Assignment> {
        let (builder, storage) = (&mut self.builder, destination.storage);
        let mut lanes = builder.simplest(destination.lanes.unwrap_or(LaneCount::Own));
        let context = Context::of(lanes);
        let value = match (storage, destination.element) {
            (Storage::State(id), _) if self.states[usize::from(id.0)].is_predicate => {
                predicate(builder, term, context)?
            }
            (_, Some(element)) => builder.node(term, element, context)?,
            (_, None) => builder.node_of_any_type(term, Element::Own, context)?,
        };
        if destination.lanes.is_none() && builder.is_scalar(value) {
            lanes = builder.simplest(LaneCount::ONE);
        }
        builder.check_fits(term, builder.get(value).element, lanes)?;
        Ok(Assignment {
            storage,
            value,
            lanes,
        })
    }

    /// `None` if the term gives a value.
    fn action(&mut self, term: &Term) -> Result<Option<Behaviour>> {
        let (address, own) = (Element::ADDRESS, Context::of(LaneCount::Own));
        let watching = Context {
            may_read_machine: true,
            ..own
        };
        let builder = &mut self.builder;
        Ok(Some(match &term.form {
            Form::Access(access) if access.is_store => {
                let [at, value] = arguments(term, &access.arguments)?;
                Behaviour::Store {
                    access: builder.access(access, at)?,
                    value: builder.node(value, Element::Own, own)?,
                }
            }
            Form::Call("fetch", given) => {
                let [local, common, bytes] = arguments(term, given)?;
                Behaviour::Fetch {
                    local: builder.node(local, address, own)?,
                    common: builder.node(common, address, own)?,
                    bytes: builder.node(bytes, address, own)?,
                }
            }
            Form::Call("branch", given) => {
                let [condition, target] = arguments(term, given)?;
                Behaviour::Branch {
                    target: self.branch_target(target)?,
                    condition: self.builder.condition(condition, watching)?,
                }
            }
            Form::Call(name, given)
                if let Some(&(action, _, count)) =
                    GridAction::ALL.iter().find(|it| it.1 == *name) =>
            {
                if given.len() != count {
                    return Err(super::syntax::wrong_count(&term.span, count, given.len()));
                }
                let operands = given.iter().map(|it| builder.node(it, address, own));
                let operands = operands.collect::<Result<Vec<_>>>()?.into();
                Behaviour::Grid { action, operands }
            }
            Form::Call("fork", given) => {
                let [mask, target] = arguments(term, given)?;
                let mask = builder.node(mask, address, own)?;
                let BranchTarget::Label(label) = self.branch_target(target)? else {
                    return Err(target.error("a fork goes to a `label` operand"));
                };
                Behaviour::Fork { mask, label }
            }
            Form::Call("print", given) => {
                let items = given.iter().map(|it| print_items(builder, it, watching));
                Behaviour::Print(items.collect::<Result<Vec<_>>>()?.concat().into())
            }
            _ => return Ok(None),
        }))
    }

    fn branch_target(&mut self, term: &Term) -> Result<BranchTarget> {
        let kinds = &self.signature.kinds;
        match self.builder.inference.operand(term) {
            Some(index) if kinds[index] == OperandKind::Label => {
                Ok(BranchTarget::Label(index as u8))
            }
            _ if self.builder.inference.of(term).element != Some(Element::ADDRESS) => {
                Err(term.error("a branch goes to a `label` operand, or to an `address`"))
            }
            _ => {
                let context = Context::of(LaneCount::Own);
                let address = self.builder.node(term, Element::ADDRESS, context)?;
                Ok(BranchTarget::Computed(address))
            }
        }
    }

    /// Names a result that nothing gives, or an operand that nothing reads.
    fn incompleteness(&self, may_ignore_operands: bool) -> Option<String> {
        let mut results = self.signature.results.iter();
        if let Some(result) = results.find(|it| !self.assigned.contains(&it.name)) {
            return Some(format!(
                "the meaning does not give the result `{}`",
                result.name
            ));
        }
        let mut parameters = (0..).zip(&self.signature.parameters);
        let unused = parameters.find(|&(index, _)| !self.builder.reads(index));
        let (_, parameter) = unused.filter(|_| !may_ignore_operands)?;
        Some(format!(
            "the meaning does not use the operand `{}`",
            parameter.name
        ))
    }
}

/// The `u32` 1 if the term is not 0.
fn predicate(builder: &mut Builder, term: &Term, context: Context) -> Result<NodeId> {
    let mut value = builder.condition(term, context)?;
    let node = builder.get(value);
    if !matches!(node.expr, Expr::Compare(..)) {
        let zero = builder.add(term, Expr::Constant(0), node.element, context)?;
        let differs = Expr::Compare(Comparison::Ne, value, zero);
        value = builder.add(term, differs, node.element, context)?;
    }
    match node.element {
        Element::ADDRESS => Ok(value),
        _ => builder.add(term, Expr::Convert(value), Element::ADDRESS, context),
    }
}

fn print_items(builder: &mut Builder, term: &Rc<Term>, context: Context) -> Result<Vec<PrintItem>> {
    let (item, value): (fn(NodeId) -> PrintItem, _) = match &term.form {
        Form::Text(bytes) => return Ok(bytes.iter().copied().map(PrintItem::Literal).collect()),
        Form::Call("each", given) => (PrintItem::Lanes, &arguments::<1>(term, given)?[0]),
        Form::Call("byte", given) => (PrintItem::Byte, &arguments::<1>(term, given)?[0]),
        _ => (PrintItem::Number, term),
    };
    Ok(vec![item(builder.node_of_any_type(value, S32, context)?)])
}
