//! The C function that stands for an operation of the tile at one of its types.

use bowyer_model::{Behaviour, BranchTarget, DataType, Expr, Isa, OperandKind, Operation, Storage};

pub struct Intrinsic {
    pub parameters: Vec<(DataType, OperandKind)>,
    /// Several are the members of a struct. A branch first tells whether it would be taken.
    pub results: Vec<Member>,
}

pub struct Member {
    pub name: String,
    pub data_type: DataType,
    /// A multiple of its size.
    pub offset: u32,
}

impl Intrinsic {
    /// `None` for an operation that C cannot call.
    pub fn new(operation: &Operation, data_type: DataType, isa: &Isa) -> Option<Self> {
        let meaning = &operation.meaning;
        let taken = match meaning.action {
            Behaviour::Branch {
                target: BranchTarget::Computed(_),
                ..
            } => return None,
            Behaviour::Branch { .. } => Some(("taken".to_owned(), DataType::S32)),
            _ => None,
        };
        if operation.listings_only
            || meaning
                .nodes
                .iter()
                .any(|it| it.expr == Expr::ReturnAddress)
        {
            return None;
        }
        let names = meaning.results.iter().map(|it| match it.storage {
            Storage::Result => "result".to_owned(),
            Storage::File => "file".to_owned(),
            Storage::State(state) => format!("new_{}", isa.state(state).name),
        });
        let mut end = 0u32;
        let member = |(name, data_type): (String, DataType)| {
            let offset = end.next_multiple_of(data_type.bytes());
            end = offset + data_type.bytes();
            Member {
                name,
                data_type,
                offset,
            }
        };
        let results = taken
            .into_iter()
            .chain(names.zip(operation.result_types(data_type)));
        let operands = meaning.parameters.iter().zip(operation.operands.iter());
        let parameters = operands.filter_map(|(parameter, &kind)| match kind {
            OperandKind::Label => None,
            OperandKind::Immediate => Some((parameter.data_type(data_type).element(), kind)),
            _ => Some((parameter.data_type(data_type), kind)),
        });
        Some(Intrinsic {
            parameters: parameters.collect(),
            results: results.map(member).collect(),
        })
    }
}
