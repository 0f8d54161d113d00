//! Type-checks a meaning and flattens it, so that the evaluator need check nothing.
//!
//! Checking is bidirectional: `infer` finds a term's type from the operands in it, and a term made
//! only of numbers takes the type that its parent wants. A meaning must hold at each of its
//! operation's types.

use super::syntax::{self, Form, Operator, Result, Term};
use crate::error::suggest;
use bowyer_model::{
    Behaviour, BinaryOp, Comparison, DataType, Element, Expr, Meaning, Node, NodeId, OperandKind,
    Parameter, PrintItem, UnaryOp,
};

const S32: Element = Element::Int {
    signed: true,
    bits: 32,
};

pub struct Signature {
    pub types: Vec<DataType>,
    pub kinds: Vec<OperandKind>,
    pub parameters: Vec<Parameter>,
}

pub fn compile(text: &str, signature: &Signature, may_ignore_operands: bool) -> Result<Meaning> {
    let term = syntax::parse(text)?;
    let mut builder = Builder {
        signature,
        nodes: Vec::new(),
        may_read_state: false,
        is_in_reduction: false,
    };
    let action = builder.behaviour(&term)?;
    if !may_ignore_operands {
        builder.check_operands_used(&term, &action)?;
    }
    Ok(Meaning {
        text: text.split_whitespace().collect::<Vec<_>>().join(" ").into(),
        parameters: signature.parameters.clone().into(),
        nodes: builder.nodes.into(),
        action,
    })
}

/// The element type that a qualifier or a conversion names.
pub fn element_named(name: &str) -> Option<Element> {
    match name.parse() {
        Ok(DataType::Int {
            lanes: 1,
            signed,
            bits,
        }) => Some(Element::Int { signed, bits }),
        Ok(DataType::F32) => Some(Element::Float),
        _ => (name == "own").then_some(Element::Own),
    }
}

#[derive(Clone, Copy)]
enum Function {
    Unary(UnaryOp),
    Binary(BinaryOp),
    Reduce(BinaryOp),
    Select,
    Lanes,
}

const FUNCTIONS: &[(&str, Function)] = &[
    ("abs", Function::Unary(UnaryOp::Abs)),
    ("sqrt", Function::Unary(UnaryOp::Sqrt)),
    ("min", Function::Binary(BinaryOp::Min)),
    ("max", Function::Binary(BinaryOp::Max)),
    ("add_sat", Function::Binary(BinaryOp::AddSat)),
    ("sub_sat", Function::Binary(BinaryOp::SubSat)),
    ("mul_high", Function::Binary(BinaryOp::MulHigh)),
    ("reduce_add", Function::Reduce(BinaryOp::Add)),
    ("reduce_min", Function::Reduce(BinaryOp::Min)),
    ("reduce_max", Function::Reduce(BinaryOp::Max)),
    ("reduce_and", Function::Reduce(BinaryOp::And)),
    ("reduce_or", Function::Reduce(BinaryOp::Or)),
    ("reduce_xor", Function::Reduce(BinaryOp::Xor)),
    ("select", Function::Select),
    ("lanes", Function::Lanes),
];

fn function(name: &str) -> Option<Function> {
    FUNCTIONS
        .iter()
        .find(|(known, _)| *known == name)
        .map(|&(_, function)| function)
}

fn arguments<'t, 'a, const N: usize>(
    call: &Term,
    given: &'t [Term<'a>],
) -> Result<&'t [Term<'a>; N]> {
    let plural = if N == 1 { "" } else { "s" };
    given.try_into().map_err(|_| {
        call.error(format!(
            "this takes {N} argument{plural}, not {}",
            given.len()
        ))
    })
}

struct Builder<'a> {
    signature: &'a Signature,
    nodes: Vec<Node>,
    /// Whether `cycle` and `fetching` may be read. A computation may not, since its result would
    /// then depend on where it is scheduled.
    may_read_state: bool,
    is_in_reduction: bool,
}

impl Builder<'_> {
    fn behaviour(&mut self, term: &Term) -> Result<Behaviour> {
        let address = Element::ADDRESS;
        Ok(match &term.form {
            Form::Call("load", given) => {
                let [at] = arguments(term, given)?;
                self.check_element(term, Element::Own)?;
                Behaviour::Load {
                    address: self.node(at, address)?,
                }
            }
            Form::Call("store", given) => {
                let [at, value] = arguments(term, given)?;
                Behaviour::Store {
                    address: self.node(at, address)?,
                    value: self.node(value, Element::Own)?,
                }
            }
            Form::Call("fetch", given) => {
                let [local, common, bytes] = arguments(term, given)?;
                Behaviour::Fetch {
                    local: self.node(local, address)?,
                    common: self.node(common, address)?,
                    bytes: self.node(bytes, address)?,
                }
            }
            Form::Call("host", given) => {
                let [request, argument] = arguments(term, given)?;
                Behaviour::Host {
                    request: self.node(request, address)?,
                    argument: self.node(argument, address)?,
                }
            }
            Form::Call("branch", given) => {
                let [condition, target] = arguments(term, given)?;
                let is_label = |&index: &usize| self.signature.kinds[index] == OperandKind::Label;
                let index = self.operand(target).filter(is_label);
                let index =
                    index.ok_or_else(|| target.error("a branch goes to a `label` operand"))?;
                self.may_read_state = true;
                Behaviour::Branch {
                    condition: self.condition(condition)?,
                    target: index as u8,
                }
            }
            Form::Call("print", given) => {
                self.may_read_state = true;
                let items = given.iter().map(|item| self.print_items(item));
                Behaviour::Print(items.collect::<Result<Vec<_>>>()?.concat().into())
            }
            _ => {
                let value = self.node_of_any_type(term, Element::Own)?;
                let reduces = self
                    .nodes
                    .iter()
                    .any(|node| matches!(node.expr, Expr::Reduce(..)));
                let scalar = reduces && !self.varies(value);
                if !scalar {
                    self.check_fits(term, self.nodes[usize::from(value)].element)?;
                }
                Behaviour::Compute { value, scalar }
            }
        })
    }

    fn print_items(&mut self, term: &Term) -> Result<Vec<PrintItem>> {
        let (item, value): (fn(NodeId) -> PrintItem, _) = match &term.form {
            Form::Text(bytes) => {
                return Ok(bytes.iter().copied().map(PrintItem::Literal).collect());
            }
            Form::Call("each", given) => (PrintItem::Lanes, &arguments::<1>(term, given)?[0]),
            Form::Call("byte", given) => (PrintItem::Byte, &arguments::<1>(term, given)?[0]),
            _ => (PrintItem::Number, term),
        };
        Ok(vec![item(self.node_of_any_type(value, S32)?)])
    }

    fn operand(&self, term: &Term) -> Option<usize> {
        let Form::Name(name) = term.form else {
            return None;
        };
        self.signature
            .parameters
            .iter()
            .position(|parameter| parameter.name == name)
    }

    /// A term's type, or `None` if it is made of numbers and takes the type of its surroundings.
    fn infer(&self, term: &Term) -> Option<Element> {
        let first = |terms: &[Term]| terms.iter().find_map(|term| self.infer(term));
        if let Some(index) = self.operand(term) {
            return Some(self.signature.parameters[index].element);
        }
        match &term.form {
            Form::Name("cycle" | "fetching") => Some(Element::ADDRESS),
            Form::Name(_) | Form::Integer(_) | Form::Real(_) | Form::Text(_) => None,
            Form::Prefix(_, inner) => self.infer(inner),
            Form::Infix(Operator::Binary(_), sides) => first(&sides[..]),
            Form::Infix(Operator::Index, sides) => first(&sides[..1]),
            Form::Infix(Operator::Compare(_), sides) => {
                first(&sides[..]).map(|element| if self.is_float(element) { S32 } else { element })
            }
            Form::Call("select", given) => first(&given[1..]),
            Form::Call(name, given) => element_named(name).or_else(|| first(given)),
        }
    }

    /// `default` is the type of a term made only of numbers.
    fn node_of_any_type(&mut self, term: &Term, default: Element) -> Result<NodeId> {
        self.node(term, self.infer(term).unwrap_or(default))
    }

    fn condition(&mut self, term: &Term) -> Result<NodeId> {
        if self
            .infer(term)
            .is_some_and(|element| self.is_float(element))
        {
            return Err(term
                .error("expected an integer, found a float")
                .help("compare or convert it"));
        }
        self.node_of_any_type(term, S32)
    }

    fn node(&mut self, term: &Term, wanted: Element) -> Result<NodeId> {
        let element = self.infer(term).unwrap_or(wanted);
        self.check_element(term, element)?;
        let types = &self.signature.types;
        if let Some(&own) = types
            .iter()
            .find(|&&own| element.resolve(own) != wanted.resolve(own))
        {
            let (found, needed) = (element.resolve(own), wanted.resolve(own));
            let conversion = if wanted == Element::Own {
                "own".into()
            } else {
                format!("{needed:#}")
            };
            return Err(term
                .error(format!(
                    "at the type `{own}` this is {found:#}, but {needed:#} is needed"
                ))
                .help(format!(
                    "convert it with `{conversion}(...)`, or give the operand that type"
                )));
        }
        let expr = self.expr(term, element)?;
        self.check_operator(term, expr, element)?;
        self.nodes.push(Node { expr, element });
        Ok(self.nodes.len() as NodeId - 1)
    }

    fn expr(&mut self, term: &Term, element: Element) -> Result<Expr> {
        let is_float = self.is_float(element);
        Ok(match &term.form {
            Form::Name(name) => self.name(term, name, element)?,
            Form::Integer(integer) if is_float => Expr::Constant((*integer as f32).to_bits()),
            Form::Integer(integer) => Expr::Constant(*integer as u32),
            Form::Real(real) if is_float => Expr::Constant(real.to_bits()),
            Form::Real(_) => return Err(term.error("expected an integer, found a float")),
            Form::Text(_) => return Err(term.error("only `print` takes text")),
            Form::Prefix(op, inner) => Expr::Unary(*op, self.node(inner, element)?),
            Form::Infix(operator, sides) => {
                let [a, b] = &**sides;
                match *operator {
                    Operator::Binary(op) => {
                        Expr::Binary(op, self.node(a, element)?, self.node(b, element)?)
                    }
                    Operator::Index => Expr::Extract(self.node(a, element)?, self.condition(b)?),
                    Operator::Compare(_) if is_float => {
                        return Err(term.error("a comparison gives an integer"));
                    }
                    Operator::Compare(comparison) => {
                        let side = self.infer(a).or_else(|| self.infer(b)).unwrap_or(S32);
                        Expr::Compare(comparison, self.node(a, side)?, self.node(b, side)?)
                    }
                }
            }
            Form::Call(name, given) => self.call(term, name, given, element)?,
        })
    }

    fn name(&self, term: &Term, name: &str, element: Element) -> Result<Expr> {
        match (self.operand(term), name) {
            (Some(index), _) if self.signature.kinds[index] == OperandKind::Label => Err(term
                .error(format!(
                    "the label `{name}` can only be where a branch goes"
                ))),
            (Some(index), _) => {
                if !self.signature.parameters[index].scalar {
                    self.check_fits(term, element)?;
                }
                Ok(Expr::Operand(index as u8))
            }
            (_, "lane") if self.is_float(element) => Err(term.error("`lane` is an integer")),
            (_, "lane") => Ok(Expr::Lane),
            (_, "cycle" | "fetching") if !self.may_read_state => {
                Err(term.error(format!("only a print or a branch can read `{name}`")))
            }
            (_, "cycle") => Ok(Expr::Cycle),
            (_, "fetching") => Ok(Expr::Fetching),
            _ => {
                let operands = self
                    .signature
                    .parameters
                    .iter()
                    .map(|parameter| &*parameter.name);
                Err(term
                    .error(format!("unknown operand `{name}`"))
                    .help(suggest(name, operands)))
            }
        }
    }

    fn call(&mut self, term: &Term, name: &str, given: &[Term], element: Element) -> Result<Expr> {
        Ok(match function(name) {
            Some(Function::Unary(op)) => {
                Expr::Unary(op, self.node(&arguments::<1>(term, given)?[0], element)?)
            }
            Some(Function::Binary(op)) => {
                let [a, b] = arguments(term, given)?;
                Expr::Binary(op, self.node(a, element)?, self.node(b, element)?)
            }
            Some(Function::Reduce(op)) => {
                if std::mem::replace(&mut self.is_in_reduction, true) {
                    return Err(term.error("a reduction cannot lie inside another"));
                }
                let inner = self.node(&arguments::<1>(term, given)?[0], element)?;
                self.is_in_reduction = false;
                Expr::Reduce(op, inner)
            }
            Some(Function::Select) => {
                let [condition, a, b] = arguments(term, given)?;
                Expr::Select(
                    self.condition(condition)?,
                    self.node(a, element)?,
                    self.node(b, element)?,
                )
            }
            Some(Function::Lanes) => self.gather(term, given, element)?,
            None if element_named(name).is_some() => {
                Expr::Convert(self.node_of_any_type(&arguments::<1>(term, given)?[0], element)?)
            }
            None if ["load", "store", "fetch", "branch", "print", "host"].contains(&name) => {
                return Err(term.error(format!("`{name}` must be the whole meaning")));
            }
            None => {
                let known = FUNCTIONS.iter().map(|(name, _)| *name);
                return Err(term
                    .error(format!("unknown function `{name}`"))
                    .help(suggest(name, known)));
            }
        })
    }

    fn gather(&self, term: &Term, given: &[Term], element: Element) -> Result<Expr> {
        let first = self.operand(&given[0]).unwrap_or_default();
        let in_place = |(k, term)| {
            let parameter = self
                .operand(term)
                .filter(|&index| index == first + k)
                .map(|index| &self.signature.parameters[index]);
            parameter.is_some_and(|parameter| parameter.scalar && parameter.element == element)
        };
        let fills = |own: &DataType| own.lanes() as usize == given.len();
        if !given.iter().enumerate().all(in_place) || !self.signature.types.iter().all(fills) {
            return Err(term.error(
                "`lanes` takes one `scalar` operand for each lane, of one type and in their order",
            ));
        }
        Ok(Expr::Gather(first as u8))
    }

    fn is_float(&self, element: Element) -> bool {
        element.resolve(self.signature.types[0]).is_float()
    }

    fn is_word(&self, element: Element) -> bool {
        element == Element::Own && self.signature.types.contains(&DataType::Word)
    }

    fn check_element(&self, term: &Term, element: Element) -> Result<()> {
        if element.resolve(self.signature.types[0]) == DataType::None {
            return Err(term
                .error("this has no type, since the operation's is `none`")
                .help("give the operation a type, or the operand one, as in `u32 a`"));
        }
        Ok(())
    }

    fn check_fits(&self, term: &Term, element: Element) -> Result<()> {
        match self
            .signature
            .types
            .iter()
            .find(|&&own| own.lanes() * element.resolve(own).bits() > 128)
        {
            Some(own) => Err(term.error(format!(
                "at the type `{own}`, this does not fit in 128 bits"
            ))),
            None => Ok(()),
        }
    }

    fn check_operator(&self, term: &Term, expr: Expr, element: Element) -> Result<()> {
        use BinaryOp::{Add, And, Div, Max, Min, Mul, Or, Sub, Xor};
        let of = |id: NodeId| self.nodes[usize::from(id)].element;
        let (on_integers, on_floats, on_words) = match expr {
            Expr::Unary(op, _) => (op != UnaryOp::Sqrt, op != UnaryOp::Not, op == UnaryOp::Not),
            Expr::Binary(op, ..) | Expr::Reduce(op, _) => (
                true,
                matches!(op, Add | Sub | Mul | Div | Min | Max),
                matches!(op, And | Or | Xor),
            ),
            Expr::Compare(comparison, ..) => (
                true,
                true,
                matches!(comparison, Comparison::Eq | Comparison::Ne),
            ),
            Expr::Convert(inner) => (true, !self.is_word(of(inner)), false),
            _ => return Ok(()),
        };
        let refused = match self.is_float(element) {
            true => (!on_floats).then_some("floats"),
            false if self.is_word(element) && !on_words => Some("the word type"),
            false => (!on_integers).then_some("integers"),
        };
        refused.map_or(Ok(()), |kind| {
            Err(term.error(format!("this cannot be done on {kind}")))
        })
    }

    /// Whether a node's value can differ between lanes.
    fn varies(&self, id: NodeId) -> bool {
        match self.nodes[usize::from(id)].expr {
            Expr::Operand(index) => !self.signature.parameters[usize::from(index)].scalar,
            Expr::Lane | Expr::Gather(_) => true,
            Expr::Constant(_) | Expr::Cycle | Expr::Fetching | Expr::Reduce(..) => false,
            Expr::Unary(_, a) | Expr::Convert(a) | Expr::Extract(_, a) => self.varies(a),
            Expr::Binary(_, a, b) | Expr::Compare(_, a, b) => self.varies(a) || self.varies(b),
            Expr::Select(condition, a, b) => {
                [condition, a, b].into_iter().any(|id| self.varies(id))
            }
        }
    }

    fn check_operands_used(&self, term: &Term, action: &Behaviour) -> Result<()> {
        let lanes = self.signature.types[0].lanes() as u8;
        for (index, parameter) in (0..).zip(&self.signature.parameters) {
            let reads = |node: &Node| match node.expr {
                Expr::Gather(first) => (first..first + lanes).contains(&index),
                expr => expr == Expr::Operand(index),
            };
            if !self.nodes.iter().any(reads)
                && !matches!(*action, Behaviour::Branch { target, .. } if target == index)
            {
                return Err(term.error(format!(
                    "the meaning does not use the operand `{}`",
                    parameter.name
                )));
            }
        }
        Ok(())
    }
}
