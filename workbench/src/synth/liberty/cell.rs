//! The cells that synthesis can use: gates with one output, and plain flip-flops.

use super::function::{Function, MOST_INPUTS};
use super::syntax::{Group, Mistake};
use super::table::{Table, Units};

/// A figure for a rising signal, and one for a falling.
pub type Edges<T> = [T; 2];

pub struct Cell {
    pub name: String,
    pub area: f64,
    /// In nanowatts.
    pub leakage: f64,
    /// A flip-flop has only its data input here.
    pub inputs: Vec<Pin>,
    pub output: String,
    pub function: Function,
    /// A flip-flop's. Its `function` says whether the output is inverted.
    pub clocking: Option<Clocking>,
    /// The picojoules that it takes within when its output changes, by several causes.
    energies: Vec<Table>,
}

pub struct Pin {
    pub name: String,
    pub capacitance: Edges<f64>,
    pub arcs: Vec<Arc>,
    /// The picojoules that the cell takes when this input changes, whatever the output does.
    energies: Vec<Table>,
}

/// How an input's change brings one edge of the output.
pub struct Arc {
    /// The input's edges that do.
    pub from: Edges<bool>,
    pub to: usize,
    pub delay: Table,
    pub slew: Table,
}

pub struct Clocking {
    pub clock: Pin,
    pub setup: Edges<Table>,
    /// Any inputs that set or clear it, each with its inactive value.
    pub ties: Vec<(String, bool)>,
}

fn mean(tables: &[Table], load: f64, slew: f64) -> f64 {
    let sum: f64 = tables.iter().map(|it| it.at(load, slew)).sum();
    sum.max(0.0) / tables.len().max(1) as f64
}

impl Pin {
    pub fn load(&self) -> f64 {
        self.capacitance[0].max(self.capacitance[1])
    }

    /// The mean over its arcs.
    pub fn delay(&self, load: f64, slew: f64) -> f64 {
        let delays = self.arcs.iter().map(|it| it.delay.at(load, slew));
        delays.sum::<f64>() / self.arcs.len() as f64
    }

    pub fn energy(&self, slew: f64) -> f64 {
        mean(&self.energies, 0.0, slew)
    }
}

impl Cell {
    /// The pins from which its output is timed.
    pub fn triggers(&self) -> &[Pin] {
        (self.clocking.as_ref()).map_or(&self.inputs, |it| std::slice::from_ref(&it.clock))
    }

    pub fn delay(&self, load: f64, slew: f64) -> f64 {
        let delays = self.triggers().iter().map(|it| it.delay(load, slew));
        delays.fold(0.0, f64::max)
    }

    pub fn energy(&self, load: f64, slew: f64) -> f64 {
        mean(&self.energies, load, slew)
    }
}

pub struct Reader<'a> {
    pub library: &'a Group<'a>,
    pub units: Units,
}

/// A pin's group may name several.
type Named<'a> = (&'a str, &'a Group<'a>);

impl<'a> Reader<'a> {
    /// `None` for a cell of another sort.
    pub fn cell(&self, cell: &'a Group<'a>) -> Result<Option<Cell>, Mistake> {
        let special = [
            "dont_use",
            "pad_cell",
            "is_isolation_cell",
            "is_level_shifter",
        ];
        let others = ["latch", "statetable", "bus", "bundle", "test_cell"];
        let area = cell.number("area")?.unwrap_or(0.0);
        if special.iter().any(|it| cell.text(it) == Some("true"))
            || others.iter().any(|it| cell.get(it).is_some())
            || area <= 0.0
        {
            return Ok(None);
        }
        let pins = |direction| {
            let own = (cell.all("pin")).filter(|it| it.text("direction") == Some(direction));
            Vec::from_iter(own.flat_map(|pin| pin.arguments.iter().map(move |&name| (name, pin))))
        };
        let (mut inputs, outputs) = (pins("input"), pins("output"));
        let (output, function, clocking) = if let Some(state) = cell.get("ff") {
            let function = |it: &Named<'a>| {
                let function = Function::parse(it.1.text("function")?, &state.arguments)?;
                // The second variable is the inverse of the first.
                let follows = function.at(0b01) && !function.at(0b10);
                Some((!follows, *it))
            };
            let best = outputs.iter().filter_map(function).min_by_key(|it| it.0);
            let Some((is_inverted, output)) = best else {
                return Ok(None);
            };
            let Some(clocking) = self.clocking(state, &mut inputs, output.1)? else {
                return Ok(None);
            };
            let function = [Function::BUFFER, Function::INVERTER][usize::from(is_inverted)];
            (output, function, Some(clocking))
        } else if let ([output], 1..=MOST_INPUTS) = (&outputs[..], inputs.len())
            && let Some(formula) = output.1.get("function")
            && output.1.get("three_state").is_none()
        {
            let names = Vec::from_iter(inputs.iter().map(|it| it.0));
            let wrong = || formula.mistake("is not an expression in the cell's inputs");
            let function = Function::parse(formula.name(), &names).ok_or_else(wrong)?;
            (*output, function, None)
        } else {
            return Ok(None);
        };
        let inputs = inputs.iter().map(|&it| self.pin(it, output.1));
        let cell = Cell {
            name: cell.name().into(),
            area,
            leakage: self.leakage(cell)?,
            inputs: inputs.collect::<Result<_, _>>()?,
            output: output.0.into(),
            function,
            clocking,
            energies: self.energies(output.1)?,
        };
        let is_timed = cell.triggers().iter().all(|it| !it.arcs.is_empty());
        let reads_all = (0..cell.inputs.len()).all(|it| function.depends_on(it));
        Ok((is_timed && reads_all).then_some(cell))
    }

    /// `None` unless it takes its one data input on each rising edge. Leaves that in `inputs`.
    fn clocking(
        &self,
        state: &Group,
        inputs: &mut Vec<Named<'a>>,
        output: &Group,
    ) -> Result<Option<Clocking>, Mistake> {
        let mut take = |kind, function| {
            let text = state.text(kind)?;
            let is_it = |it: &Named| Function::parse(text, &[it.0]) == Some(function);
            Some(inputs.remove(inputs.iter().position(is_it)?))
        };
        let (clock, data) = (
            take("clocked_on", Function::BUFFER),
            take("next_state", Function::BUFFER),
        );
        let mut ties = Vec::new();
        for kind in ["clear", "preset"] {
            for (function, inactive) in [(Function::BUFFER, false), (Function::INVERTER, true)] {
                ties.extend(take(kind, function).map(|it| (it.0.to_owned(), inactive)));
            }
        }
        let (Some(clock), Some(data), []) = (clock, data, &inputs[..]) else {
            return Ok(None);
        };
        inputs.push(data);
        let setup = |edge| {
            let checks = data.1.all("timing");
            let mut checks = checks.filter(|it| it.text("timing_type") == Some("setup_rising"));
            Some(self.time(checks.find_map(|it| it.get(edge))?))
        };
        let (Some(rise), Some(fall)) = (setup("rise_constraint"), setup("fall_constraint")) else {
            return Ok(None);
        };
        Ok(Some(Clocking {
            clock: self.pin(clock, output)?,
            setup: [rise?, fall?],
            ties,
        }))
    }

    fn time(&self, table: &Group) -> Result<Table, Mistake> {
        Table::read(table, self.library, self.units, self.units.time)
    }

    fn pin(&self, (name, pin): Named, output: &Group) -> Result<Pin, Mistake> {
        let usual = pin.number("capacitance")?;
        let usual = usual.or(self.library.number("default_input_pin_cap")?);
        let capacitance = |edge| match pin.number(edge)?.or(usual) {
            Some(value) if value > 0.0 => Ok(value * self.units.capacitance),
            _ => Err(pin.mistake("needs a `capacitance` above 0")),
        };
        let mut arcs = Vec::new();
        for timing in output.all("timing") {
            let related = timing.text("related_pin").unwrap_or_default();
            if related.split_whitespace().all(|it| it != name) {
                continue;
            }
            let edges = [
                ("cell_rise", "rise_transition"),
                ("cell_fall", "fall_transition"),
            ];
            for (to, (delay, slew)) in edges.into_iter().enumerate() {
                if let (Some(delay), Some(slew)) = (timing.get(delay), timing.get(slew)) {
                    let from = [0, 1].map(|from| match timing.text("timing_sense") {
                        Some("positive_unate") => from == to,
                        Some("negative_unate") => from != to,
                        _ => true,
                    });
                    let (delay, slew) = (self.time(delay)?, self.time(slew)?);
                    arcs.push(Arc {
                        from,
                        to,
                        delay,
                        slew,
                    });
                }
            }
        }
        Ok(Pin {
            name: name.into(),
            capacitance: [
                capacitance("rise_capacitance")?,
                capacitance("fall_capacitance")?,
            ],
            arcs,
            energies: self.energies(pin)?,
        })
    }

    fn energies(&self, pin: &Group) -> Result<Vec<Table>, Mistake> {
        let scale = self.units.capacitance * self.units.voltage.powi(2);
        let tables = pin.all("internal_power").flat_map(|it| &it.members);
        let tables = tables.filter(|it| ["rise_power", "fall_power", "power"].contains(&it.kind));
        (tables.map(|it| Table::read(it, self.library, self.units, scale))).collect()
    }

    fn leakage(&self, cell: &Group) -> Result<f64, Mistake> {
        let states = cell.all("leakage_power").map(|it| it.number("value"));
        let states = Vec::from_iter(states.collect::<Result<Vec<_>, _>>()?.into_iter().flatten());
        let mean = states.iter().sum::<f64>() / states.len().max(1) as f64;
        Ok(cell.number("cell_leakage_power")?.unwrap_or(mean) * self.units.leakage)
    }
}
