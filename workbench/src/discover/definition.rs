//! An operation as an ISA file defines it.

use crate::space::Space;
use bowyer_model::{DataType, Isa, UnitTypeId};
use bowyer_specgen::design::type_names;
use bowyer_specgen::yaml::scalar;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Definition {
    pub name: String,
    pub summary: String,
    pub units: Vec<UnitTypeId>,
    pub types: Vec<DataType>,
    pub operands: Vec<String>,
    pub result: Option<String>,
    /// A statement on each line.
    pub meaning: String,
    /// An access or a branch has none, and takes that of its unit.
    pub latency: Option<u16>,
    pub is_pipelined: bool,
}

impl Definition {
    pub fn new(name: &str, summary: &str, types: Vec<DataType>, meaning: &str) -> Self {
        Definition {
            name: name.into(),
            summary: summary.into(),
            units: Vec::new(),
            types,
            operands: Vec::new(),
            result: None,
            meaning: meaning.into(),
            latency: None,
            is_pipelined: true,
        }
    }

    pub fn with_operands(mut self, operands: &[&str]) -> Self {
        self.operands = operands.iter().map(|&it| it.into()).collect();
        self
    }

    /// What two definitions share if one operation at the types of both would serve.
    pub fn identity(&self) -> String {
        let is_float = self.types.iter().any(|it| it.is_float());
        format!(
            "{:?}",
            (&self.operands, &self.result, &self.meaning, is_float)
        )
    }

    pub fn add_types(&mut self, types: &[DataType]) {
        self.types.extend(types);
        (self.types).sort_by_key(|it| (it.lanes() > 1, it.bits(), it.lanes(), !it.is_signed()));
        self.types.dedup();
    }

    pub fn unit_names(&self, isa: &Isa) -> Vec<String> {
        (self
            .units
            .iter()
            .map(|&it| isa.unit_type(it).name.to_string()))
        .collect()
    }

    fn yaml(&self, name: &str, space: &Space) -> String {
        let isa = &space.base.isa;
        let list = |items: Vec<String>| format!("[{}]", items.join(", "));
        let meaning = match self.meaning.contains('\n') {
            true => format!("|\n      {}", self.meaning.replace('\n', "\n      ")),
            false
                if self.meaning.starts_with(char::is_alphabetic) && !self.meaning.contains(':') =>
            {
                self.meaning.clone()
            }
            false => scalar(&self.meaning),
        };
        let keys = [
            ("summary", Some(self.summary.clone())),
            (
                "units",
                Some(list(
                    self.unit_names(isa).iter().map(|it| scalar(it)).collect(),
                )),
            ),
            (
                "types",
                Some(list(
                    type_names(&self.types, &space.type_sets)
                        .iter()
                        .map(|it| scalar(it))
                        .collect(),
                )),
            ),
            ("operands", Some(list(self.operands.clone()))),
            ("results", self.result.clone().map(|it| list(vec![it]))),
            ("meaning", Some(meaning)),
            ("latency", self.latency.map(|it| it.to_string())),
            ("occupancy", (!self.is_pipelined).then(|| "all".into())),
        ];
        let lines = keys
            .into_iter()
            .filter_map(|(key, value)| Some(format!("    {key}: {}\n", value?)));
        format!("  {name}:\n{}", String::from_iter(lines))
    }
}

/// Each operation's name, with a number if the instruction set or an earlier one has it already.
pub fn distinct_names(definitions: &[Definition], isa: &Isa) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for Definition { name, .. } in definitions {
        let mut numbered = [name.clone()]
            .into_iter()
            .chain((2..).map(|it| format!("{name}_{it}")));
        let free = numbered.find(|it| isa.opcode(it).is_none() && !names.contains(it));
        names.push(free.expect("the numbers do not end"));
    }
    names
}

/// The file of an instruction set that adds the operations to the base's.
pub fn isa_file(name: &str, space: &Space, definitions: &[Definition]) -> String {
    let (isa, extended) = (&space.base.isa, &space.base.origins.isa);
    let names = distinct_names(definitions, isa);
    let operations = definitions
        .iter()
        .zip(&names)
        .map(|(it, name)| it.yaml(name, space));
    format!(
        "name: {}\nextends: {}\noperations:{}\n{}",
        scalar(name),
        scalar(extended),
        if definitions.is_empty() { " {}" } else { "" },
        String::from_iter(operations)
    )
}
