//! Type-checks the expressions of a meaning, and flattens them into nodes. Equal ones share a node.

use super::inference::{Inference, S32};
use super::signature::{Function, Signature, element_named, function};
use super::syntax::{Access, Form, Operator, Result, Term, arguments};
use crate::error::suggest;
use bowyer_model::{
    Behaviour, BinaryOp, BranchTarget, Comparison, DataType, Element, Expr, LaneCount,
    MemoryAccess, Name, Node, NodeId, OperandKind, UnaryOp,
};
use std::collections::HashMap;
use std::rc::Rc;

/// Bounds the time to evaluate a meaning.
const MAX_NODES: usize = 4096;

/// Where a term stands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Context {
    pub lanes: LaneCount,
    /// Whether `cycle`, `fetching` and flags may be read. A result may not, since it would then depend on
    /// where the operation is scheduled.
    pub may_read_machine: bool,
    pub is_in_reduction: bool,
}

impl Context {
    pub fn of(lanes: LaneCount) -> Context {
        Context {
            lanes,
            may_read_machine: false,
            is_in_reduction: false,
        }
    }
}

pub struct Builder<'s> {
    pub inference: Inference<'s>,
    signature: &'s Signature,
    branches: bool,
    nodes: Vec<Node>,
    by_content: HashMap<(Expr, Element, LaneCount), NodeId>,
    by_term: HashMap<(usize, Element, Context), NodeId>,
    /// With the term that it is.
    action: Option<(usize, Behaviour)>,
}

impl<'s> Builder<'s> {
    pub fn new(signature: &'s Signature, flags: &'s [Name], branches: bool) -> Self {
        Builder {
            inference: Inference::new(signature, flags),
            signature,
            branches,
            nodes: Vec::new(),
            by_content: HashMap::new(),
            by_term: HashMap::new(),
            action: None,
        }
    }

    pub fn finish(mut self) -> (Vec<Node>, Behaviour) {
        let mut parents = vec![0u32; self.nodes.len()];
        for child in self.nodes.iter().flat_map(|node| node.expr.children()) {
            parents[usize::from(child)] += 1;
        }
        for (node, parents) in self.nodes.iter_mut().zip(parents) {
            node.is_shared = parents > 1 && node.expr.children().next().is_some();
        }
        (self.nodes, self.action.map_or(Behaviour::None, |it| it.1))
    }

    pub fn get(&self, id: NodeId) -> Node {
        self.nodes[usize::from(id)]
    }

    pub fn set_action(&mut self, term: &Term, action: Behaviour) -> Result<()> {
        match self.action.replace((term.id, action)) {
            Some((other, _)) if other != term.id => Err(term
                .error("an operation can have only one load, store, branch, print or request")
                .help("to use a loaded value twice, name it with `let`")),
            _ => Ok(()),
        }
    }

    /// `Own`, if that is the same count at every type.
    pub fn simplest(&self, lanes: LaneCount) -> LaneCount {
        let is_own = |&own: &DataType| lanes.resolve(own) == own.lanes();
        match self.signature.types.iter().all(is_own) {
            true => LaneCount::Own,
            false => lanes,
        }
    }

    /// `default` is the type of a term made only of numbers.
    pub fn node_of_any_type(
        &mut self,
        term: &Term,
        default: Element,
        context: Context,
    ) -> Result<NodeId> {
        let element = self.inference.of(term).element.unwrap_or(default);
        self.node(term, element, context)
    }

    pub fn condition(&mut self, term: &Term, context: Context) -> Result<NodeId> {
        if (self.inference.of(term).element).is_some_and(|it| self.is_float(it)) {
            return Err(term
                .error("expected an integer, found a float")
                .help("compare or convert it"));
        }
        self.node_of_any_type(term, S32, context)
    }

    pub fn node(&mut self, term: &Term, wanted: Element, context: Context) -> Result<NodeId> {
        let element = self.inference.of(term).element.unwrap_or(wanted);
        self.check_element(term, element)?;
        self.check_same(term, element, wanted)?;
        if let Some(&known) = self.by_term.get(&(term.id, element, context)) {
            return Ok(known);
        }
        let expr = self.expr(term, element, context)?;
        self.check_operator(term, expr, element)?;
        let id = self.add(term, expr, element, context)?;
        self.by_term.insert((term.id, element, context), id);
        Ok(id)
    }

    pub fn add(
        &mut self,
        term: &Term,
        expr: Expr,
        element: Element,
        Context { lanes, .. }: Context,
    ) -> Result<NodeId> {
        if self.nodes.len() == MAX_NODES {
            return Err(term.error(format!("a meaning can have at most {MAX_NODES} steps")));
        }
        let push = || {
            self.nodes.push(Node {
                expr,
                element,
                lanes,
                is_shared: false,
            });
            self.nodes.len() as NodeId - 1
        };
        Ok(*(self.by_content.entry((expr, element, lanes))).or_insert_with(push))
    }

    pub fn access(&mut self, access: &Access, address: &Term) -> Result<MemoryAccess> {
        let own = Context::of(LaneCount::Own);
        let guard = access.guard.as_ref().map(|it| self.condition(it, own));
        Ok(MemoryAccess {
            guard: guard.transpose()?,
            address: self.node(address, Element::ADDRESS, own)?,
            is_unaligned: access.is_unaligned,
            never_faults: access.never_faults,
        })
    }

    fn expr(&mut self, term: &Term, element: Element, context: Context) -> Result<Expr> {
        let is_float = self.is_float(element);
        Ok(match &term.form {
            Form::Name(name) => self.name(term, name, element, context)?,
            Form::Integer(integer) if is_float => {
                Expr::Constant((*integer as f32).to_bits().into())
            }
            Form::Integer(integer) => self.integer(term, *integer, element)?,
            Form::Real(real) if is_float => Expr::Constant(real.to_bits().into()),
            Form::Real(_) => return Err(term.error("expected an integer, found a float")),
            Form::Text(_) => return Err(term.error("only `print` takes text")),
            Form::Prefix(op, inner) => Expr::Unary(*op, self.node(inner, element, context)?),
            Form::Infix(Operator::Binary(op), [a, b]) => {
                self.binary(*op, a, b, element, context)?
            }
            Form::Infix(Operator::Index, [vector, index]) => {
                let within = self.context_within(vector, context);
                let vector = self.node(vector, element, within)?;
                Expr::Extract(vector, self.condition(index, context)?)
            }
            Form::Infix(Operator::Compare(_), _) if is_float => {
                return Err(term.error("a comparison gives an integer"));
            }
            Form::Infix(Operator::Compare(comparison), [a, b]) => {
                let side = (self.inference.of(a).element).or(self.inference.of(b).element);
                let side = side.unwrap_or(S32);
                let (a, b) = (self.node(a, side, context)?, self.node(b, side, context)?);
                Expr::Compare(*comparison, a, b)
            }
            Form::Access(access) if access.is_store => {
                return Err(term.error("`store` gives no value"));
            }
            Form::Access(access) => {
                let [at] = arguments(term, &access.arguments)?;
                self.check_lanes(term, LaneCount::Own, context)?;
                let access = self.access(access, at)?;
                self.set_action(term, Behaviour::Load(access))?;
                Expr::Response
            }
            Form::Call("host", given) => {
                let [request, argument] = arguments(term, given)?;
                let own = Context::of(LaneCount::Own);
                let action = Behaviour::Host {
                    request: self.node(request, Element::ADDRESS, own)?,
                    argument: self.node(argument, Element::ADDRESS, own)?,
                };
                self.set_action(term, action)?;
                Expr::Response
            }
            Form::Call("ticket", given) => {
                let [step] = arguments(term, given)?;
                let step = self.node(step, Element::ADDRESS, Context::of(LaneCount::Own))?;
                self.set_action(term, Behaviour::Ticket { step })?;
                Expr::Response
            }
            Form::Call(name, given) => self.call(term, name, given, element, context)?,
        })
    }

    fn binary(
        &mut self,
        op: BinaryOp,
        a: &Term,
        b: &Term,
        element: Element,
        context: Context,
    ) -> Result<Expr> {
        let a = self.node(a, element, context)?;
        Ok(Expr::Binary(op, a, self.node(b, element, context)?))
    }

    /// The context of a vector that is indexed or reduced, and so may have lanes of its own.
    fn context_within(&mut self, vector: &Term, context: Context) -> Context {
        let lanes = self.inference.of(vector).lanes.unwrap_or(LaneCount::Own);
        Context {
            lanes: self.simplest(lanes),
            ..context
        }
    }

    fn integer(&self, term: &Term, integer: i128, element: Element) -> Result<Expr> {
        let mut types = self.signature.types.iter();
        match types.any(|&own| element.resolve(own).bits() == 64) {
            true => Ok(Expr::Constant(integer as u64)),
            false if integer.unsigned_abs() >> 32 == 0 => {
                Ok(Expr::Constant((integer as u32).into()))
            }
            false => Err(term
                .error(format!("`{integer}` is not a 32-bit number"))
                .help("compute in `s64` or `u64`")),
        }
    }

    fn name(&self, term: &Term, name: &str, element: Element, context: Context) -> Result<Expr> {
        match (self.inference.operand(term), name) {
            (Some(index), _) if self.signature.kinds[index] == OperandKind::Label => Err(term
                .error(format!(
                    "the label `{name}` can only be where a branch goes"
                ))),
            (Some(index), _) => {
                let parameter = &self.signature.parameters[index];
                if !parameter.scalar {
                    self.check_fits(term, element, parameter.lanes)?;
                    self.check_lanes(term, parameter.lanes, context)?;
                }
                Ok(Expr::Operand(index as u8))
            }
            (_, "lane") if self.is_float(element) => Err(term.error("`lane` is an integer")),
            (_, "lane") => Ok(Expr::Lane),
            _ if !context.may_read_machine
                && (matches!(name, "cycle" | "fetching")
                    || self.inference.flag(name).is_some()) =>
            {
                Err(term.error(format!("only a print or a branch can read `{name}`")))
            }
            _ if let Some(flag) = self.inference.flag(name) => Ok(Expr::Flags(flag)),
            (_, "cycle") => Ok(Expr::Cycle),
            (_, "fetching") => Ok(Expr::Fetching),
            (_, "return_address") if self.branches => Ok(Expr::ReturnAddress),
            (_, "return_address") => {
                Err(term.error("only an operation that branches has a `return_address`"))
            }
            _ => {
                let operands = self.signature.parameters.iter().map(|it| &*it.name);
                Err(term
                    .error(format!("unknown operand `{name}`"))
                    .help(suggest(name, operands)))
            }
        }
    }

    fn call(
        &mut self,
        term: &Term,
        name: &str,
        given: &[Rc<Term>],
        element: Element,
        context: Context,
    ) -> Result<Expr> {
        let only = || arguments::<1>(term, given).map(|[it]| it);
        Ok(match function(name) {
            Some(Function::Unary(op)) => Expr::Unary(op, self.node(only()?, element, context)?),
            Some(Function::Binary(op)) => {
                let [a, b] = arguments(term, given)?;
                self.binary(op, a, b, element, context)?
            }
            Some(Function::Reduce(_)) if context.is_in_reduction => {
                return Err(term.error("a reduction cannot lie inside another"));
            }
            Some(Function::Reduce(op)) => {
                let inside = Context {
                    is_in_reduction: true,
                    ..self.context_within(only()?, context)
                };
                Expr::Reduce(op, self.node(only()?, element, inside)?)
            }
            Some(Function::Select) => {
                let [condition, a, b] = arguments(term, given)?;
                Expr::Select(
                    self.condition(condition, context)?,
                    self.node(a, element, context)?,
                    self.node(b, element, context)?,
                )
            }
            Some(Function::Lanes) => self.gather(term, given, element, context)?,
            None if element_named(name).is_some() => {
                Expr::Convert(self.node_of_any_type(only()?, element, context)?)
            }
            None => return Err(term.error(format!("`{name}` cannot give a value here"))),
        })
    }

    fn gather(
        &self,
        term: &Term,
        given: &[Rc<Term>],
        element: Element,
        context: Context,
    ) -> Result<Expr> {
        let first = self.inference.operand(&given[0]).unwrap_or_default();
        let in_place = |(k, term): (usize, &Rc<Term>)| {
            let index = self.inference.operand(term).filter(|&it| it == first + k);
            let parameter = index.map(|index| &self.signature.parameters[index]);
            parameter.is_some_and(|parameter| parameter.scalar && parameter.element == element)
        };
        let fills = |&own: &DataType| context.lanes.resolve(own) as usize == given.len();
        if !given.iter().enumerate().all(in_place) || !self.signature.types.iter().all(fills) {
            return Err(term.error(
                "`lanes` takes one `scalar` operand for each lane, of one type and in their order",
            ));
        }
        Ok(Expr::Gather(first as u8))
    }

    fn is_float(&self, element: Element) -> bool {
        self.inference.is_float(element)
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

    pub fn check_fits(&self, term: &Term, element: Element, lanes: LaneCount) -> Result<()> {
        match self
            .signature
            .types
            .iter()
            .find(|&&own| lanes.resolve(own) * element.resolve(own).bits() > 128)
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
            Expr::Unary(op, _) => (
                op != UnaryOp::Sqrt,
                matches!(op, UnaryOp::Neg | UnaryOp::Abs | UnaryOp::Sqrt),
                op == UnaryOp::Not,
            ),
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

    fn check_same(&self, term: &Term, element: Element, wanted: Element) -> Result<()> {
        let differs = |&&own: &&DataType| element.resolve(own) != wanted.resolve(own);
        let Some(&own) = self.signature.types.iter().find(differs) else {
            return Ok(());
        };
        let (found, needed) = (element.resolve(own), wanted.resolve(own));
        let conversion = match wanted {
            Element::Own => "own".into(),
            _ => format!("{needed:#}"),
        };
        Err(term
            .error(format!(
                "at the type `{own}` this is {found:#}, but {needed:#} is needed"
            ))
            .help(format!(
                "convert it with `{conversion}(...)`, or give the operand that type"
            )))
    }

    fn check_lanes(&self, term: &Term, lanes: LaneCount, context: Context) -> Result<()> {
        let counts = |&own| (own, lanes.resolve(own), context.lanes.resolve(own));
        match self
            .signature
            .types
            .iter()
            .map(counts)
            .find(|it| it.1 != it.2)
        {
            Some((own, has, needed)) => Err(term
                .error(format!(
                    "at the type `{own}` this has {has} lanes, but {needed} are computed here"
                ))
                .help("choose lanes by an index, as in `a[2 * lane]`, or reduce them")),
            None => Ok(()),
        }
    }

    /// Whether the node is an answer of the host or a ticket, or is made of reductions and scalars alone.
    pub fn is_scalar(&self, id: NodeId) -> bool {
        let is_word = matches!(
            self.action,
            Some((_, Behaviour::Host { .. } | Behaviour::Ticket { .. }))
        );
        // For each node: whether its lanes may differ, and whether a reduction lies below it.
        let mut facts: Vec<(bool, bool)> = Vec::new();
        for node in &self.nodes[..=usize::from(id)] {
            let below = node.expr.children().map(|it| facts[usize::from(it)]);
            let below = below.fold((false, false), |a, b| (a.0 | b.0, a.1 | b.1));
            facts.push(match node.expr {
                Expr::Operand(index) => {
                    (!self.signature.parameters[usize::from(index)].scalar, false)
                }
                Expr::Response => (!is_word, is_word),
                Expr::Lane | Expr::Gather(_) => (true, false),
                Expr::Reduce(..) => (false, true),
                Expr::Extract(_, index) => (facts[usize::from(index)].0, below.1),
                _ => below,
            });
        }
        facts[usize::from(id)] == (false, true)
    }

    /// Whether anything so far reads the operand with this index.
    pub fn reads(&self, index: u8) -> bool {
        let reads = |node: &Node| match node.expr {
            Expr::Gather(first) => {
                let count = node.lanes.resolve(self.signature.types[0]) as u8;
                (first..first + count).contains(&index)
            }
            expr => expr == Expr::Operand(index),
        };
        let label = BranchTarget::Label(index);
        self.nodes.iter().any(reads)
            || matches!(self.action, Some((_, Behaviour::Branch { target, .. })) if target == label)
            || matches!(self.action, Some((_, Behaviour::Fork { label, .. })) if label == index)
    }
}
