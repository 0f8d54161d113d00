//! What the readers, the optimiser and lowering all ask of an instruction set, found from its meanings.
//! Above all, its loads and stores that take a guard, need no alignment or never fault.

use crate::{Access, MemoryOp};
use bowyer_model::{
    Behaviour, BinaryOp, Comparison, DataType, Expr, Isa, Meaning, NodeId, Opcode, OperandKind,
    Storage, Target,
};

/// One operation at one type. Operands go by their index.
#[derive(Clone, Copy, Debug)]
pub struct AccessForm {
    pub opcode: Opcode,
    pub data_type: DataType,
    /// `None` for a load.
    pub stored: Option<usize>,
    pub address: OperandSum,
    pub guard: Option<Guard>,
    pub is_unaligned: bool,
    pub never_faults: bool,
    pub latency: u16,
}

#[derive(Clone, Copy, Debug)]
pub struct Guard {
    pub operand: usize,
    /// The access happens if the operand is 0.
    pub is_negated: bool,
}

/// An address that is one operand, or the sum of two. Only the offset may have to be an immediate.
#[derive(Clone, Copy, Debug)]
pub struct OperandSum {
    pub base: usize,
    pub offset: Option<usize>,
}

/// The simplest and quickest come first.
#[derive(Clone, Debug, Default)]
pub struct AccessForms {
    forms: Vec<AccessForm>,
    /// The latency of a plain load.
    usual_latency: Option<u16>,
}

impl AccessForms {
    /// Those that some unit of the tile runs.
    pub fn of_tile(target: &Target) -> Self {
        Self::new(&target.isa, |opcode, data_type| {
            let placements = target.placements(opcode, data_type);
            placements.map(|it| it.latency).min()
        })
    }

    pub fn of_isa(isa: &Isa) -> Self {
        Self::new(isa, |_, _| Some(1))
    }

    fn new(isa: &Isa, latency: impl Fn(Opcode, DataType) -> Option<u16>) -> Self {
        let mut forms = Vec::new();
        for opcode in isa.opcodes() {
            let operation = isa.operation(opcode);
            let is_special = operation.meaning.access().is_some_and(|it| !it.is_plain());
            if is_special && !operation.listings_only {
                let form = |&ty: &DataType| AccessForm::new(isa, opcode, ty, latency(opcode, ty)?);
                forms.extend(operation.types.iter().filter_map(form));
            }
        }
        forms.sort_by_key(|it| {
            let guard = it.guard.map(|guard| guard.is_negated);
            let lacks_offset = it.address.offset.is_none();
            (guard, it.latency, lacks_offset, it.data_type.lanes())
        });
        let usual_latency = latency(isa.roles.load, DataType::U32);
        AccessForms {
            forms,
            usual_latency,
        }
    }

    /// One that does the access at its alignment, and faults outside memory if any does. It may take
    /// a guard that is not needed.
    pub fn unaligned(&self, access: Access, is_store: bool) -> Option<&AccessForm> {
        let forms = self.moving(access, is_store).filter(|it| it.is_unaligned);
        forms.min_by_key(|it| it.never_faults)
    }

    /// A load that may run where the source would not have run it.
    pub fn nonfaulting(&self, access: Access) -> Option<&AccessForm> {
        let mut forms = self.moving(access, false);
        forms.find(|it| it.never_faults && it.guard.is_none() && !access.volatile)
    }

    /// The same, if it is as quick as a plain load.
    pub fn speculative(&self, access: Access) -> Option<&AccessForm> {
        (self.nonfaulting(access)).filter(|it| Some(it.latency) <= self.usual_latency)
    }

    /// One that does a guarded access by itself. A load that never faults comes first, since it need
    /// not wait for the guard.
    pub fn guarded(&self, parts: &MemoryOp) -> Option<&AccessForm> {
        let is_store = parts.stored.is_some();
        let unguarded = self.nonfaulting(parts.access).filter(|_| !is_store);
        unguarded.or_else(|| (self.moving(parts.access, is_store)).find(|it| it.guard.is_some()))
    }

    fn moving(&self, access: Access, is_store: bool) -> impl Iterator<Item = &AccessForm> {
        self.forms.iter().filter(move |it| {
            let extends_sign = it.data_type.is_signed() && it.data_type.lanes() == 1;
            it.stored.is_some() == is_store
                && it.data_type.bytes() == u32::from(access.bytes)
                && (is_store || access.bytes >= 4 || extends_sign == access.signed)
                && (it.is_unaligned || !access.is_under_aligned())
        })
    }
}

impl AccessForm {
    fn new(isa: &Isa, opcode: Opcode, data_type: DataType, latency: u16) -> Option<Self> {
        let operation = isa.operation(opcode);
        let (meaning, kinds) = (&operation.meaning, &operation.operands);
        let (access, stored) = match (&meaning.action, &*meaning.results) {
            (&Behaviour::Load(access), [only])
                if only.storage == Storage::Result
                    && meaning.node(only.value).expr == Expr::Response =>
            {
                (access, None)
            }
            (&Behaviour::Store { access, value }, []) => {
                let index = operand_index(meaning, value)?;
                let is_whole = meaning.parameters[index].data_type(data_type) == data_type;
                (is_whole && kinds[index] == OperandKind::Any).then_some((access, Some(index)))?
            }
            _ => return None,
        };
        let address = OperandSum::of(meaning, kinds, access.address, data_type)?;
        let guard = match access.guard {
            Some(node) => Some(Guard::of(meaning, node, data_type)?),
            None => None,
        };
        let guarding = guard.map(|it| it.operand);
        let mut roles = [stored, Some(address.base), address.offset, guarding].to_vec();
        roles.retain(Option::is_some);
        roles.sort_unstable();
        let is_usable = roles.into_iter().eq((0..kinds.len()).map(Some))
            && kinds[address.base] == OperandKind::Any
            && guarding.is_none_or(|it| kinds[it] != OperandKind::Immediate);
        is_usable.then_some(AccessForm {
            opcode,
            data_type,
            stored,
            address,
            guard,
            is_unaligned: access.is_unaligned,
            never_faults: access.never_faults,
            latency,
        })
    }
}

impl Guard {
    /// A guard that is one operand for all lanes, or a comparison of one with 0.
    fn of(meaning: &Meaning, node: NodeId, data_type: DataType) -> Option<Self> {
        let (tested, is_negated) = match meaning.node(node).expr {
            Expr::Compare(test @ (Comparison::Eq | Comparison::Ne), tested, zero)
                if meaning.node(zero).expr == Expr::Constant(0) =>
            {
                (tested, test == Comparison::Eq)
            }
            _ => (node, false),
        };
        let operand = operand_index(meaning, tested)?;
        let own = meaning.parameters[operand].data_type(data_type);
        (own.lanes() == 1 && !own.is_float()).then_some(Guard {
            operand,
            is_negated,
        })
    }
}

impl OperandSum {
    /// What a node of a meaning adds up, if it keeps all 32 bits of each operand.
    pub fn of(
        meaning: &Meaning,
        kinds: &[OperandKind],
        node: NodeId,
        data_type: DataType,
    ) -> Option<Self> {
        let operand = |id| match unconverted(meaning, id, data_type)? {
            Expr::Operand(index) => Some(usize::from(index)),
            _ => None,
        };
        let Expr::Binary(BinaryOp::Add, a, b) = unconverted(meaning, node, data_type)? else {
            let (base, offset) = (operand(node)?, None);
            return Some(OperandSum { base, offset });
        };
        let (mut base, mut offset) = (operand(a)?, operand(b)?);
        if kinds[base] == OperandKind::Immediate || matches!(kinds[offset], OperandKind::State(_)) {
            std::mem::swap(&mut base, &mut offset);
        }
        let is_usable = base != offset && !matches!(kinds[offset], OperandKind::State(_));
        is_usable.then_some(OperandSum {
            base,
            offset: Some(offset),
        })
    }
}

/// The cycles for which an ordinary branch stalls if it is taken.
pub fn branch_stall(target: &Target) -> u16 {
    let isa = &target.isa;
    let branches = (isa.opcodes()).filter(|&it| isa.operation(it).meaning.plain_branch().is_some());
    let placements = branches.flat_map(|it| target.tables.placements_of(it));
    let mut latencies: Vec<_> = placements.map(|it| it.latency).collect();
    latencies.sort_unstable();
    latencies.get(latencies.len() / 2).map_or(0, |it| it - 1)
}

/// Whether some branch of the tile compares two values.
pub fn branches_compare(target: &Target) -> bool {
    target.isa.opcodes().any(|opcode| {
        let operation = target.isa.operation(opcode);
        operation.meaning.plain_branch().is_some()
            && operation.register_operands() > 1
            && !target.tables.placements_of(opcode).is_empty()
    })
}

/// The expression below a node's conversions, if it and they are all integers of 32 bits.
pub fn unconverted(meaning: &Meaning, id: NodeId, data_type: DataType) -> Option<Expr> {
    let node = meaning.node(id);
    match (node.element.resolve(data_type), node.expr) {
        (DataType::Int { bits: 32, .. }, Expr::Convert(inner)) => {
            unconverted(meaning, inner, data_type)
        }
        (DataType::Int { bits: 32, .. }, expr) => Some(expr),
        _ => None,
    }
}

fn operand_index(meaning: &Meaning, id: NodeId) -> Option<usize> {
    match meaning.node(id).expr {
        Expr::Operand(index) => Some(index.into()),
        _ => None,
    }
}
