//! What a unit leaves out, as the lists of a tile file's `only` and `without`.

use crate::load::TypeSets;
use bowyer_model::{DataType, Isa, Opcode, Unit};

#[derive(Default)]
pub struct Omissions {
    pub only: Vec<String>,
    pub without: Vec<String>,
}

impl Omissions {
    /// Whole operations are named first, then whole types, and then the forms that remain.
    pub fn of(unit: &Unit, isa: &Isa, sets: &TypeSets) -> Omissions {
        let name = |opcode| isa.operation(opcode).name.to_string();
        let forms = |opcode| (isa.operation(opcode).types.iter()).map(move |&it| (opcode, it));
        let is_omitted = |form: (Opcode, DataType)| unit.omitted.binary_search(&form).is_ok();
        let (absent, present): (Vec<_>, Vec<_>) = (isa.opcodes())
            .filter(|&it| isa.operation(it).unit_types.contains(&unit.unit_type))
            .partition(|&it| forms(it).all(is_omitted));
        let mut lists = Omissions::default();
        if (1..absent.len()).contains(&present.len()) {
            lists.only.extend(present.iter().copied().map(name));
        } else {
            lists.without.extend(absent.into_iter().map(name));
        }
        let remaining = || present.iter().flat_map(|&it| forms(it));
        let is_whole = |data_type: DataType| {
            remaining().all(|it| it.1 != data_type || is_omitted(it))
                && isa.opcode(&data_type.to_string()).is_none()
        };
        let mut named = Vec::new();
        for &opcode in &present {
            let omitted = forms(opcode).filter(|&it| is_omitted(it)).map(|it| it.1);
            let (whole, own): (Vec<_>, Vec<_>) = omitted.partition(|&it| is_whole(it));
            for data_type in whole {
                if !named.contains(&data_type) {
                    named.push(data_type);
                    lists.without.push(data_type.to_string());
                }
            }
            let own = type_names(&own, sets).into_iter();
            lists
                .without
                .extend(own.map(|it| format!("{}.{it}", name(opcode))));
        }
        lists
    }
}

/// The name of the largest set among the types, and then the others.
pub fn type_names(types: &[DataType], sets: &TypeSets) -> Vec<String> {
    let among = sets
        .iter()
        .filter(|it| it.1.len() > 2 && it.1.iter().all(|it| types.contains(it)));
    let set = among.max_by_key(|it| it.1.len());
    let others = types
        .iter()
        .filter(|it| set.is_none_or(|set| !set.1.contains(it)));
    (set.map(|it| it.0.clone())
        .into_iter()
        .chain(others.map(DataType::to_string)))
    .collect()
}
