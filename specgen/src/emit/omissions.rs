//! What a unit leaves out, as the lists of a tile file's `only` and `without`.

use bowyer_model::{DataType, Isa, Opcode, Unit};

#[derive(Default)]
pub struct Omissions {
    pub only: Vec<String>,
    pub without: Vec<String>,
}

impl Omissions {
    /// Whole operations are named first, then whole types, and then the forms that remain.
    pub fn of(unit: &Unit, isa: &Isa) -> Omissions {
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
        let mut named = Vec::new();
        for (opcode, data_type) in remaining().filter(|&it| is_omitted(it)) {
            let is_whole = remaining().all(|it| it.1 != data_type || is_omitted(it))
                && isa.opcode(&data_type.to_string()).is_none();
            if !is_whole {
                lists.without.push(format!("{}.{data_type}", name(opcode)));
            } else if !named.contains(&data_type) {
                named.push(data_type);
                lists.without.push(data_type.to_string());
            }
        }
        lists
    }
}
