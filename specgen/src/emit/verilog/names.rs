//! The names of signals. A user's name is a letter, then letters, digits and `_`. Each stands after
//! a prefix with a number, so that it can be no keyword and no other name.

use crate::hardware::{Destination, Port, Signal, Sink, UnitDesign};
use bowyer_model::{Register, SlotKind, StateFile, StateId, Target, UnitId};

pub fn unit(target: &Target, unit: UnitId) -> String {
    format!("u{unit}_{}", target.unit_type(unit).name.to_lowercase())
}

/// What the names of a slot's fields start with.
pub fn slot(target: &Target, kind: SlotKind) -> String {
    match kind {
        SlotKind::Main(id) => unit(target, id),
        SlotKind::Write(id) => format!("wreg{id}"),
        SlotKind::Global(bus) => format!("gl{bus}"),
    }
}

pub fn file(unit: UnitId) -> String {
    format!("file{unit}")
}

pub fn state(target: &Target, state: StateId) -> String {
    format!("s{}_{}", state.0, target.isa.state(state).name)
}

pub fn flag(target: &Target, flag: u8) -> String {
    format!("flags{flag}_{}", target.isa.flags[usize::from(flag)])
}

/// Something that each sequencer has one of.
pub fn of_sequencer(target: &Target, name: &str, sequencer: u16) -> String {
    match target.datapath.sequencers() {
        1 => name.into(),
        _ => format!("{name}_of{sequencer}"),
    }
}

pub fn state_file(target: &Target, file: StateFile) -> String {
    let owner = file.owner.map(|unit| format!("_of{unit}"));
    state(target, file.state) + &owner.unwrap_or_default()
}

/// A register's name below the module `tile`. `None` for one that the hardware lacks.
pub fn register_path(target: &Target, register: Register) -> Option<String> {
    match register {
        Register::Result(unit) => target
            .unit_type(unit)
            .has_result
            .then(|| register.to_string()),
        Register::Bus(_) => Some(register.to_string()),
        Register::File(unit, index) => Some(format!("{}.r[{index}]", file(unit))),
        Register::State(file, index) => Some(format!("{}.r[{index}]", state_file(target, file))),
    }
}

pub fn destination(target: &Target, destination: Destination) -> String {
    match destination {
        Destination::Result => "result".into(),
        Destination::File => "file".into(),
        Destination::State { state: id, latency } => {
            format!("{}_after{latency}", state(target, id))
        }
        Destination::Fetch { latency } => format!("copy_after{latency}"),
    }
}

pub fn port(port: Port) -> String {
    match port {
        Port::Loads => "loads".into(),
        Port::Stores(latency) => format!("stores_after{latency}"),
        Port::Address => "address".into(),
        Port::AccessSize => "access_size".into(),
        Port::AnyAddress => "any_address".into(),
        Port::NeverFaults => "never_faults".into(),
        Port::Mask => "mask".into(),
        Port::Stored => "stored".into(),
        Port::Taken => "taken".into(),
        Port::IsComputed => "is_computed".into(),
        Port::Target => "target".into(),
        Port::Stall => "stall".into(),
        Port::Forks => "forks".into(),
        Port::Forked => "forked".into(),
        Port::SetsFlag(flag) => format!("sets_flag{flag}"),
        Port::Flag => "flag".into(),
        Port::TicketStep => "ticket_step".into(),
        Port::Fetches => "fetches".into(),
        Port::Fetch => "fetch".into(),
        Port::CallsGrid => "calls_grid".into(),
        Port::GridCall => "grid_call".into(),
        Port::Requests => "requests".into(),
        Port::LastRequest => "last_item".into(),
        Port::Request(item) => format!("item{item}"),
        Port::RequestData(item) => format!("item{item}_data"),
    }
}

/// The instance of an operator, such as `adder0`.
pub fn operator(design: &UnitDesign, index: usize) -> String {
    let kind = design.operators[index].kind;
    let before = design.operators[..index]
        .iter()
        .filter(|it| it.kind == kind);
    format!("{}{}", kind.name(), before.count())
}

pub const INPUTS: [&str; 3] = ["a", "b", "c"];
pub const OUTPUTS: [&str; 2] = ["y", "z"];

/// The names within one kind of unit.
pub struct UnitNames<'a> {
    target: &'a Target,
    design: &'a UnitDesign,
    operators: Vec<String>,
}

impl<'a> UnitNames<'a> {
    pub fn new(target: &'a Target, design: &'a UnitDesign) -> Self {
        let operators = (0..design.operators.len())
            .map(|it| operator(design, it))
            .collect();
        UnitNames {
            target,
            design,
            operators,
        }
    }

    pub fn operator(&self, index: u32) -> &str {
        &self.operators[index as usize]
    }

    fn write(&self, index: u32) -> String {
        let write = self.design.writes[index as usize];
        format!(
            "write{index}_{}",
            destination(self.target, write.destination)
        )
    }

    pub fn signal(&self, signal: Signal) -> String {
        match signal {
            Signal::Operand(select) => format!("operand{select}"),
            Signal::Immediate(select) => format!("immediate{select}"),
            Signal::Constants => "constants".into(),
            Signal::Index(field) => format!("index{field}"),
            Signal::State(id, field) => state_operand(self.target, id, field),
            Signal::Cycle => "cycle".into(),
            Signal::Fetching => "fetching".into(),
            Signal::Flags(index) => flag(self.target, index),
            Signal::Ticket => "ticket".into(),
            Signal::Loaded => "loaded".into(),
            Signal::Answer => "answer".into(),
            Signal::Output(index, output) => {
                format!("{}_{}", self.operator(index), OUTPUTS[usize::from(output)])
            }
            Signal::Unshaped(write) => self.sink(Sink::Unshaped(write)),
        }
    }

    pub fn sink(&self, sink: Sink) -> String {
        match sink {
            Sink::Spread(select) => format!("immediate{select}_lanes"),
            Sink::Input(index, input) => {
                format!("{}_{}", self.operator(index), INPUTS[usize::from(input)])
            }
            Sink::Mode(index) => format!("{}_mode", self.operator(index)),
            Sink::Size(index) => format!("{}_size", self.operator(index)),
            Sink::IsSigned(index) => format!("{}_is_signed", self.operator(index)),
            Sink::Start(index) => format!("{}_start", self.operator(index)),
            Sink::Writes(write) => format!("{}_valid", self.write(write)),
            Sink::Register(write) => format!("{}_register", self.write(write)),
            Sink::Unshaped(write) => format!("{}_lanes", self.write(write)),
            Sink::Value(write) => format!("{}_value", self.write(write)),
            Sink::DividesByZero(stage) => format!("zero_divisor{stage}"),
            Sink::Port(it) => port(it),
        }
    }
}

pub fn state_operand(target: &Target, id: StateId, field: u8) -> String {
    format!("{}_operand{field}", state(target, id))
}
