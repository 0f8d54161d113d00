//! What an ISA file adds to `black-arrow-0.5`.

use fastrand::Rng;
use std::fmt;

/// It displays as an ISA file. Lists are kept as YAML writes them between its brackets.
#[derive(Clone, Default, PartialEq)]
pub struct Extension {
    /// BR has a result register and `icopy`, so that what a branch writes can leave the unit.
    pub branch_unit_copies: bool,
    pub functions: Vec<Function>,
    pub states: Vec<State>,
    pub operations: Vec<Operation>,
}

#[derive(Clone, PartialEq)]
pub struct Function {
    pub name: String,
    pub operands: String,
    pub meaning: String,
}

#[derive(Clone, PartialEq)]
pub struct State {
    pub name: &'static str,
    pub data_type: &'static str,
    pub units: &'static str,
    pub shared: bool,
    pub count: usize,
    pub latency: Option<usize>,
}

#[derive(Clone, Default, PartialEq)]
pub struct Operation {
    pub name: String,
    /// What kind of operation it is, in words.
    pub kind: &'static str,
    pub units: &'static str,
    pub types: &'static str,
    pub operands: String,
    pub results: String,
    pub meaning: String,
    pub latency: Option<usize>,
    pub occupancy: Option<Occupancy>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Occupancy {
    All,
    Cycles(usize),
}

impl Occupancy {
    /// For an operation of this latency.
    pub(crate) fn random(rng: &mut Rng, latency: usize) -> Occupancy {
        match rng.bool() {
            true => Occupancy::All,
            false => Occupancy::Cycles(rng.usize(latency.min(2)..=latency)),
        }
    }
}

impl fmt::Display for Occupancy {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Occupancy::All => f.write_str("all"),
            Occupancy::Cycles(cycles) => cycles.fmt(f),
        }
    }
}

impl Extension {
    /// Whether it needs the unit type MAC, which `black-arrow-0.5` lacks.
    pub fn has_mac_unit(&self) -> bool {
        let states = self.states.iter().map(|it| it.units);
        (states.chain(self.operations.iter().map(|it| it.units))).any(|it| it.contains("MAC"))
    }

    pub fn operation(&self, name: &str) -> Option<&Operation> {
        self.operations.iter().find(|it| it.name == name)
    }

    /// The extensions that are simpler in one way, the largest step first. Some may be invalid.
    pub fn simpler(&self) -> Vec<Extension> {
        let mut extensions = Vec::new();
        let mut offer = |change: &dyn Fn(&mut Extension)| {
            let mut extension = self.clone();
            change(&mut extension);
            extension.drop_unused();
            extensions.extend((extension != *self).then_some(extension));
        };
        let count = self.operations.len();
        for size in [count, 6, 1]
            .into_iter()
            .filter(|it| (1..=count).contains(it))
        {
            for start in (0..count).step_by(size) {
                offer(&|it| _ = it.operations.drain(start..count.min(start + size)));
            }
        }
        offer(&|it| it.branch_unit_copies = false);
        for at in 0..count {
            offer(&|it| it.operations[at].occupancy = None);
            offer(&|it| it.operations[at].latency = None);
        }
        for at in 0..self.states.len() {
            offer(&|it| it.states[at].count = 1);
            offer(&|it| it.states[at].latency = None);
        }
        extensions
    }

    /// A function calls only those before it.
    pub(super) fn drop_unused(&mut self) {
        let mut text: String =
            (self.operations.iter().map(|it| it.meaning.clone() + " ")).collect();
        let names = |text: &str, name: &str| {
            (text.split(|it: char| !it.is_alphanumeric())).any(|word| word == name)
        };
        self.states.retain(|it| names(&text, it.name));
        for at in (0..self.functions.len()).rev() {
            match names(&text, &self.functions[at].name) {
                true => text += &format!("{} ", self.functions[at].meaning),
                false => _ = self.functions.remove(at),
            }
        }
    }
}

impl fmt::Display for Extension {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let unit_types = [
            self.branch_unit_copies.then_some("BR: {runs: [icopy]}"),
            self.has_mac_unit().then_some("MAC: {runs: [icopy]}"),
        ];
        section(
            f,
            "unit_types",
            &Vec::from_iter(unit_types.iter().flatten()),
        )?;
        section(f, "functions", &self.functions)?;
        section(f, "state", &self.states)?;
        section(f, "operations", &self.operations)
    }
}

fn section(f: &mut fmt::Formatter, key: &str, entries: &[impl fmt::Display]) -> fmt::Result {
    if !entries.is_empty() {
        writeln!(f, "{key}:")?;
    }
    entries.iter().try_for_each(|it| writeln!(f, "  {it}"))
}

/// A key after the first of a mapping, or nothing.
pub fn optional(key: &str, value: Option<impl fmt::Display>) -> String {
    value.map_or(String::new(), |value| format!(", {key}: {value}"))
}

/// The same, for a list that may be empty.
pub fn list(key: &str, items: &str) -> String {
    optional(key, (!items.is_empty()).then(|| format!("[{items}]")))
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (name, operands, meaning) = (&self.name, &self.operands, &self.meaning);
        write!(
            f,
            "{name}: {{operands: [{operands}], meaning: \"{meaning}\"}}"
        )
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (name, data_type, units) = (self.name, self.data_type, self.units);
        write!(f, "{name}: {{type: {data_type}, units: [{units}]")?;
        f.write_str(&optional("shared", self.shared.then_some(true)))?;
        f.write_str(&optional("count", (self.count > 1).then_some(self.count)))?;
        write!(f, "{}}}", optional("latency", self.latency))
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (name, units, types) = (&self.name, self.units, self.types);
        write!(f, "{name}: {{units: [{units}], types: [{types}]")?;
        f.write_str(&list("operands", &self.operands))?;
        f.write_str(&list("results", &self.results))?;
        f.write_str(&optional("latency", self.latency))?;
        f.write_str(&optional("occupancy", self.occupancy.as_ref()))?;
        write!(f, ", meaning: \"{}\"}}", self.meaning)
    }
}
