//! The tile's calls and its branches to a register, found from their meanings.

use bowyer_ir::forms::{OperandSum, unconverted};
use bowyer_machine::lir::{Alternative, Operand};
use bowyer_model::{
    Behaviour, BranchTarget, DataType, Expr, NodeId, Opcode, OperandKind, Operation, Placement,
    Register, Storage, Target,
};
use smallvec::SmallVec;

/// An operation with immediates that make it always branch.
#[derive(Clone)]
pub struct Jump {
    /// [`Operand::Target`] stands for where it leads.
    form: Alternative,
    /// The kind of that operand.
    kind: OperandKind,
    /// Where it leaves the address of the next bundle.
    link: Option<Register>,
    pub latency: u16,
}

/// The quickest and simplest come first.
pub struct Jumps {
    all: Vec<Jump>,
    /// Whether an address may stand as an ordinary immediate, with no limit on long ones to heed.
    has_free_immediates: bool,
}

impl Jumps {
    pub fn new(target: &Target) -> Self {
        let mut all = Vec::new();
        for opcode in target.isa.opcodes() {
            let mut types = target.isa.operation(opcode).types.iter();
            all.extend(types.find_map(|&data_type| Jump::new(target, opcode, data_type)));
        }
        all.sort_by_key(|it| (it.latency, it.link.is_some(), it.kind != OperandKind::Label));
        Jumps {
            all,
            has_free_immediates: target.datapath.immediates.is_none(),
        }
    }

    /// A branch to an address that has been computed or loaded.
    pub fn to_register(&self) -> Option<&Jump> {
        self.back_from(None, false)
    }

    /// The branch for a function's returns, given where its calls link. One that reads the link's own
    /// state is best if the link is likely to have stayed there.
    pub fn back_from(&self, link: Option<Register>, stays: bool) -> Option<&Jump> {
        let rank = |jump: &Jump| match (jump.kind, link) {
            (OperandKind::Any, _) => Some(1),
            (OperandKind::State(read), Some(Register::State(file, _))) if read != file.state => {
                None
            }
            (OperandKind::State(_), Some(Register::State(..))) if stays => Some(0),
            (OperandKind::State(_), _) => Some(2),
            _ => None,
        };
        let ranked = self.all.iter().filter_map(|it| Some((rank(it)?, it)));
        Some(ranked.min_by_key(|&(rank, it)| (it.latency, rank))?.1)
    }

    /// A call of a known function, or of an address in a register.
    pub fn call(&self, link: Register, is_direct: bool) -> Option<&Jump> {
        let suits = |it: &&Jump| match it.kind {
            OperandKind::Label => is_direct,
            OperandKind::Any => !is_direct || self.has_free_immediates,
            _ => !is_direct,
        };
        (self.all.iter().filter(suits)).find(|it| it.link == Some(link))
    }

    /// A register in which the kinds of call that are needed can link, and to which a branch can return.
    pub fn link(&self, direct: bool, indirect: bool) -> Option<Register> {
        self.all.iter().filter_map(|it| it.link).find(|&link| {
            (!direct || self.call(link, true).is_some())
                && (!indirect || self.call(link, false).is_some())
                && self.back_from(Some(link), true).is_some()
        })
    }
}

impl Jump {
    fn new(target: &Target, opcode: Opcode, data_type: DataType) -> Option<Self> {
        let operation = target.isa.operation(opcode);
        let (meaning, kinds) = (&operation.meaning, &operation.operands);
        let Behaviour::Branch {
            condition,
            target: to,
        } = meaning.action
        else {
            return None;
        };
        let placement = target.placements(opcode, data_type).next()?;
        let address = match to {
            BranchTarget::Label(index) => OperandSum {
                base: index.into(),
                offset: None,
            },
            BranchTarget::Computed(node) => OperandSum::of(meaning, kinds, node, data_type)?,
        };
        let link = match *meaning.results {
            [] => None,
            [_] => Some(link_register(target, opcode, data_type, placement)?),
            _ => return None,
        };
        let operands = always_taken(operation, data_type, condition, address)?;
        (!operation.listings_only).then(|| Jump {
            form: Alternative {
                opcode,
                data_type,
                operands,
            },
            kind: kinds[address.base],
            link,
            latency: placement.latency,
        })
    }

    /// The instruction that leads to this address.
    pub fn to(&self, address: Operand) -> Alternative {
        let mut form = self.form.clone();
        let place = form.operands.iter_mut().find(|it| **it == Operand::Target);
        *place.expect("a jump leads somewhere") = address;
        form
    }
}

/// Operands with which the condition holds whatever the address is, and which add nothing to that.
fn always_taken(
    operation: &Operation,
    data_type: DataType,
    condition: NodeId,
    address: OperandSum,
) -> Option<SmallVec<[Operand; 3]>> {
    let is_free = |index| index != address.base && Some(index) != address.offset;
    let mut kinds = operation.operands.iter().enumerate();
    if kinds.any(|(index, kind)| is_free(index) && matches!(kind, OperandKind::State(_)))
        || operation.meaning.is_volatile()
    {
        return None;
    }
    let first_free = (0..operation.operands.len()).find(|&index| is_free(index));
    [(0, 0), (1, 0), (0, 1), (u32::MAX, 0)]
        .into_iter()
        .find_map(|(first, rest)| {
            let number = |index| match index {
                _ if index == address.base => None,
                _ if !is_free(index) => Some(0),
                _ => Some(if Some(index) == first_free {
                    first
                } else {
                    rest
                }),
            };
            let indices = 0..operation.operands.len();
            let known = |index| Some(operation.immediate(data_type, index, number(index)?));
            let contents = Vec::from_iter(indices.clone().map(known));
            let holds = (operation
                .meaning
                .lane_of(condition, 0, data_type, &contents))
            .ok()??;
            let operand = |index| number(index).map_or(Operand::Target, Operand::Immediate);
            (holds != 0).then(|| indices.map(operand).collect())
        })
}

/// Where the calling convention has a branch put its one result, if that is the whole return address,
/// is there when the callee starts, and can be moved from there to be saved.
fn link_register(
    target: &Target,
    opcode: Opcode,
    data_type: DataType,
    &Placement { unit, .. }: &Placement,
) -> Option<Register> {
    let (isa, own) = (&target.isa, target.unit_type(unit));
    let meaning = &isa.operation(opcode).meaning;
    let assignment = meaning.results[0];
    if unconverted(meaning, assignment.value, data_type)? != Expr::ReturnAddress
        || assignment.lanes.resolve(data_type) != 1
        || target.destination_latency(unit, opcode, assignment.storage) != 1
    {
        return None;
    }
    match assignment.storage {
        Storage::Result => Some(Register::Result(unit)),
        Storage::File => {
            let is_free =
                target.unit(unit).registers > 0 && !own.takes_arguments && !own.holds_stack;
            let can_move = target.runs(unit, isa.roles.copy, DataType::Word);
            (is_free && can_move).then_some(Register::File(unit, 0))
        }
        Storage::State(state) => {
            let file = target.state_file(state, unit);
            let exists = target.state_files().contains(&file) && !isa.state(state).is_predicate;
            exists.then_some(Register::State(file, 0))
        }
    }
}
