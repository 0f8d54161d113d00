//! The tile's instructions that are worth a search, each at one type.

use bowyer_ir::Lanes;
use bowyer_model::{
    Behaviour, BinaryOp, DataType, Expr, ISSUE_COST, Meaning, NodeId, Opcode, OperandKind,
    Operation, Storage, Target, UnaryOp, Width,
};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use std::borrow::Cow;
use std::hash::BuildHasher;
use std::mem::discriminant;

/// The ways to bind more operands than this are too many to try.
const MOST_SLOTS: usize = 6;
const MOST_STEPS: usize = 400;

/// An operation at one of its types.
pub struct Form<'t> {
    pub opcode: Opcode,
    pub operation: Cow<'t, Operation>,
    pub data_type: DataType,
    pub role: Role,
    /// The node that gives the result, the stored value or the condition.
    pub node: NodeId,
    pub result_type: DataType,
    /// What that node reads.
    pub slots: SmallVec<[Slot; 4]>,
    pub latency: u16,
    pub cost: i64,
    /// That of the widest unit that runs it.
    pub width: Width,
    /// Whether it multiplies two of its inputs.
    pub multiplies: bool,
    /// Whether it compares its inputs, as a saturation does too.
    pub compares: bool,
    pub shifts_right: bool,
    /// The widths of the lanes of the vectors that it takes or gives, each as one bit.
    pub lane_widths: u32,
    /// The size of the largest cone that might be a spelling of it.
    pub most_steps: usize,
    /// A hash of all that decides which bindings suit it. A collision could only cost a match, since each is proved.
    pub fingerprint: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Computes(Storage),
    /// With the operands whose sum is the address, which are no slots.
    Loads(u8, Option<u8>),
    Stores(u8, Option<u8>),
    Branches,
}

#[derive(Clone, Copy)]
pub struct Slot {
    /// `None` for the loaded value.
    pub operand: Option<u8>,
    pub kind: OperandKind,
    pub data_type: DataType,
    /// If it decides a shift or names a lane: the greatest constant that can make a difference.
    pub most_count: Option<u32>,
}

/// Cheapest first.
pub fn all(target: &Target) -> Vec<Form<'_>> {
    let mut forms = Vec::new();
    for opcode in target.isa.opcodes() {
        let operation = target.isa.operation(opcode);
        if let Some((role, node)) = role(&operation.meaning).filter(|_| !operation.listings_only) {
            let types = operation.types.iter();
            forms.extend(types.filter_map(|&own| Form::new(target, opcode, own, role, node)));
        }
    }
    forms.sort_by_key(|form| {
        (
            form.cost,
            form.slots.len(),
            form.data_type.lanes(),
            !form.data_type.is_signed(),
        )
    });
    forms
}

fn role(meaning: &Meaning) -> Option<(Role, NodeId)> {
    let operand = |id| match meaning.node(id).expr {
        Expr::Operand(index) => Some(index),
        _ => None,
    };
    let address = |id| match meaning.node(id).expr {
        Expr::Binary(BinaryOp::Add, a, b) if a != b => Some((operand(a)?, Some(operand(b)?))),
        _ => Some((operand(id)?, None)),
    };
    Some(match (&meaning.action, &*meaning.results) {
        (Behaviour::None, [only]) if only.storage != Storage::File => {
            (Role::Computes(only.storage), only.value)
        }
        (Behaviour::Load(access), [only])
            if access.is_plain() && only.storage == Storage::Result =>
        {
            let (base, offset) = address(access.address)?;
            (Role::Loads(base, offset), only.value)
        }
        (Behaviour::Store { .. }, _) => {
            let (at, value) = meaning.plain_store()?;
            let (base, offset) = address(at)?;
            (Role::Stores(base, offset), value)
        }
        _ => (Role::Branches, meaning.plain_branch()?),
    })
}

impl<'t> Form<'t> {
    fn new(
        target: &'t Target,
        opcode: Opcode,
        own: DataType,
        role: Role,
        node: NodeId,
    ) -> Option<Self> {
        let operation = target.isa.operation(opcode);
        let meaning = &operation.meaning;
        if is_plain(meaning, node, own, role, uses_state(operation)) {
            return None;
        }
        let placements = target.placements(opcode, own);
        let latency = |unit| match role {
            Role::Computes(to @ Storage::State(_)) => target.destination_latency(unit, opcode, to),
            _ => target.latency(unit, opcode),
        };
        let latency = placements.clone().map(|it| latency(it.unit)).min()?;
        let mut form = Form {
            opcode,
            operation: Cow::Borrowed(operation),
            data_type: own,
            role,
            node,
            result_type: match role {
                Role::Stores(..) => own,
                _ => operation.result_type(own),
            },
            slots: SmallVec::new(),
            latency,
            cost: i64::from(latency) + i64::from(ISSUE_COST),
            width: placements.map(|it| target.unit(it.unit).width).max()?,
            multiplies: false,
            compares: false,
            shifts_right: false,
            lane_widths: 0,
            most_steps: 0,
            fingerprint: 0,
        };
        let states = target.isa.states.iter();
        form.fingerprint = FxBuildHasher.hash_one(Vec::from_iter(states.map(|it| it.is_predicate)));
        form.survey()?;
        let is_slot = |index| form.slots.iter().any(|slot| slot.operand == Some(index));
        let is_bound = |index: u8| match role {
            Role::Loads(base, offset) | Role::Stores(base, offset)
                if index == base || Some(index) == offset =>
            {
                !is_slot(index) && operation.operands[usize::from(index)] == OperandKind::Any
            }
            _ => is_slot(index) || operation.operands[usize::from(index)] == OperandKind::Label,
        };
        let is_complete = (0..operation.operands.len() as u8).all(is_bound);
        (is_complete && form.registers() > 0 && form.slots.len() <= MOST_SLOTS).then_some(form)
    }

    /// The computations that read a vector, on types that the IR has, without state or a fault.
    pub fn on_vectors(target: &'t Target) -> Vec<Self> {
        let is_vector = |ty: DataType| Lanes::new(ty.lanes(), ty.bits()).is_some();
        let is_scalar = |ty: DataType| ty.lanes() == 1 && ty.bits() <= 32;
        let mut forms = all(target);
        forms.retain(|form| {
            form.role == Role::Computes(Storage::Result)
                && !form.uses_state()
                && !form.operation.can_fault()
                && form.slots.iter().any(|it| is_vector(it.data_type))
                && form.types().all(|ty| is_vector(ty) || is_scalar(ty))
                && (is_vector(form.result_type) || form.result_type.bits() == 32)
        });
        forms
    }

    /// The form of an operation on scalars that stands for one lane of this one.
    pub fn of_one_lane(&self, operation: Operation) -> Option<Self> {
        let mut form = Form {
            node: operation.meaning.results[0].value,
            result_type: operation.result_type(self.data_type),
            operation: Cow::Owned(operation),
            slots: SmallVec::new(),
            multiplies: false,
            compares: false,
            shifts_right: false,
            ..*self
        };
        form.survey()?;
        Some(form)
    }

    /// Fills in what follows from the nodes below the root. `None` if one is no integer arithmetic.
    fn survey(&mut self) -> Option<()> {
        use BinaryOp::*;
        let (operation, own) = (self.operation.clone(), self.data_type);
        let meaning = &operation.meaning;
        let mut varies: Vec<bool> = Vec::new();
        for node in meaning.nodes.iter() {
            let is_input = matches!(
                node.expr,
                Expr::Operand(_) | Expr::Response | Expr::Gather(_)
            );
            varies.push(is_input || node.expr.children().any(|it| varies[usize::from(it)]));
        }
        // For each node that the root reads, the greatest count that it may decide, or 0.
        let mut counts: Vec<Option<u32>> = vec![None; meaning.nodes.len()];
        counts[usize::from(self.node)] = Some(0);
        let mut steps = 0;
        for (id, node) in meaning.nodes.iter().enumerate().rev() {
            let Some(count) = counts[id] else { continue };
            let (element, lanes) = (node.element.resolve(own), node.lanes.resolve(own));
            if !matches!(element, DataType::Int { .. }) {
                return None;
            }
            let mut reach = |id: NodeId, count| {
                let known = &mut counts[usize::from(id)];
                *known = Some(count).max(*known);
            };
            node.expr.children().for_each(|child| reach(child, count));
            match node.expr {
                Expr::Cycle | Expr::Fetching | Expr::Flags(_) | Expr::ReturnAddress => return None,
                Expr::Operand(index) => self.add_slot(Some(index), count),
                Expr::Gather(first) => {
                    (0..lanes as u8).for_each(|k| self.add_slot(Some(first + k), count))
                }
                Expr::Response => self.add_slot(None, count),
                Expr::Binary(op @ (Shl | Shr | RotateLeft | RotateRight | ShrRound), _, by) => {
                    self.shifts_right |= op != Shl;
                    reach(by, element.bits());
                }
                Expr::Extract(from, index) => reach(index, meaning.node(from).lanes.resolve(own)),
                Expr::Binary(Mul | MulHigh, a, b) => {
                    self.multiplies |= varies[usize::from(a)] && varies[usize::from(b)]
                }
                Expr::Compare(..) | Expr::Binary(Min | Max | AddSat | SubSat, ..) => {
                    self.compares |= varies[id]
                }
                _ => {}
            }
            if varies[id] {
                steps += spelled_steps(meaning, node.expr, own) * lanes as usize;
            }
        }
        self.most_steps = (8 + 3 * steps).min(MOST_STEPS);
        let vectors = self.types().filter(|ty| ty.lanes() > 1);
        self.lane_widths = vectors.fold(0, |all, ty| all | ty.bits().min(32));
        self.slots.sort_by_key(|slot| slot.operand);
        let nodes = Vec::from_iter(
            meaning
                .nodes
                .iter()
                .map(|it| (it.expr, it.element, it.lanes)),
        );
        let slots = Vec::from_iter(
            self.slots
                .iter()
                .map(|it| (it.operand, it.data_type, discriminant(&it.kind))),
        );
        let types = (own, self.result_type, self.width.bits());
        self.fingerprint = FxBuildHasher.hash_one((
            self.fingerprint,
            nodes,
            self.node,
            slots,
            types,
            discriminant(&self.role),
        ));
        Some(())
    }

    fn add_slot(&mut self, operand: Option<u8>, count: u32) {
        let most_count = (count > 0).then_some(count);
        if let Some(slot) = self.slots.iter_mut().find(|slot| slot.operand == operand) {
            slot.most_count = slot.most_count.max(most_count);
            return;
        }
        let (kind, data_type) = match operand.map(usize::from) {
            Some(index) => {
                let parameter = &self.operation.meaning.parameters[index];
                (
                    self.operation.operands[index],
                    parameter.data_type(self.data_type),
                )
            }
            None => (OperandKind::Any, self.data_type),
        };
        self.slots.push(Slot {
            operand,
            kind,
            data_type,
            most_count,
        });
    }

    /// How many of its slots can take a value.
    pub fn registers(&self) -> usize {
        self.slots
            .iter()
            .filter(|it| it.kind != OperandKind::Immediate)
            .count()
    }

    /// Whether any value that it takes or gives is a vector of more than 32 bits.
    pub fn has_long_vectors(&self) -> bool {
        self.types().any(|ty| ty.lanes() > 1 && ty.bytes() > 4)
    }

    pub fn uses_state(&self) -> bool {
        uses_state(&self.operation)
    }

    fn types(&self) -> impl Iterator<Item = DataType> {
        self.slots
            .iter()
            .map(|slot| slot.data_type)
            .chain([self.result_type])
    }

    pub fn does_more_than_add(&self) -> bool {
        let meaning = &self.operation.meaning;
        meaning
            .nodes
            .iter()
            .filter(|it| it.expr.children().next().is_some())
            .count()
            > 1
    }

    /// Whether its last step is to add or subtract.
    pub fn ends_in_sum(&self) -> bool {
        let expr = |id| self.operation.meaning.node(id).expr;
        let root = match expr(self.node) {
            Expr::Convert(inner) => expr(inner),
            root => root,
        };
        matches!(self.role, Role::Computes(_))
            && matches!(root, Expr::Binary(BinaryOp::Add | BinaryOp::Sub, ..))
    }
}

impl Slot {
    pub fn is_wide_scalar(&self) -> bool {
        self.data_type.lanes() == 1 && self.data_type.bits() == 64
    }
}

fn uses_state(operation: &Operation) -> bool {
    operation
        .operands
        .iter()
        .any(|it| matches!(it, OperandKind::State(_)))
        || operation
            .meaning
            .results
            .iter()
            .any(|it| matches!(it.storage, Storage::State(_)))
}

/// Roughly how many operators a program needs for one lane of a node.
fn spelled_steps(meaning: &Meaning, expr: Expr, own: DataType) -> usize {
    use BinaryOp::*;
    match expr {
        Expr::Unary(UnaryOp::Not | UnaryOp::Neg, _) => 1,
        Expr::Unary(UnaryOp::Abs, _) => 3,
        Expr::Unary(..) => 40,
        Expr::Binary(AddSat | SubSat | MulHigh | RotateLeft | RotateRight | ShrRound, ..) => 3,
        Expr::Reduce(_, inner) => 2 * meaning.node(inner).lanes.resolve(own) as usize,
        Expr::Operand(_) => 0,
        _ => 1,
    }
}

/// Whether it is at most one of the operators that programs have only one way to write. The
/// grammar's patterns find all uses of those.
fn is_plain(meaning: &Meaning, id: NodeId, own: DataType, role: Role, uses_state: bool) -> bool {
    use BinaryOp::*;
    let node = meaning.node(id);
    let is_atom = |id| {
        matches!(
            meaning.node(id).expr,
            Expr::Operand(_) | Expr::Constant(_) | Expr::Response
        )
    };
    let is_constant = |id| matches!(meaning.node(id).expr, Expr::Constant(_));
    let is_wide = |id| meaning.node(id).element.resolve(own).bits() == 64;
    let is_simple = match (role, node.expr) {
        _ if is_atom(id) => return true,
        _ if uses_state => false,
        (Role::Branches, Expr::Compare(_, _, b)) => is_constant(b),
        (Role::Computes(_), Expr::Binary(Shl | Shr, ..)) => own.lanes() > 1 || own.bits() == 32,
        (Role::Computes(_), Expr::Binary(op, ..)) => {
            matches!(op, Add | Sub | Mul | Div | Rem | Min | Max | And | Or | Xor)
        }
        (Role::Computes(_), Expr::Unary(op, _)) => matches!(op, UnaryOp::Not | UnaryOp::Neg),
        (Role::Computes(_), Expr::Compare(..) | Expr::Select(..)) => true,
        (Role::Computes(_), Expr::Extract(from, _)) => {
            meaning.node(from).lanes.resolve(own) == node.lanes.resolve(own)
        }
        _ => false,
    };
    let has_own_lanes = |it: &bowyer_model::Parameter| it.lanes.resolve(own) == own.lanes();
    is_simple
        && meaning.parameters.iter().all(has_own_lanes)
        && node.expr.children().all(|it| is_atom(it) && !is_wide(it))
}
