//! A library of standard cells, from a Liberty file. Times are in nanoseconds and loads in
//! picofarads, whatever the file's units. Areas stay in its own.

mod cell;
mod function;
mod syntax;
mod table;

pub use cell::{Cell, Edges};
pub use function::{Function, MOST_INPUTS};

use bowyer_runtime::Error;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;
use syntax::{Group, Mistake};

/// Where Debian's `qflow-tech-osu018` puts its cells.
pub const DEFAULT_LIBERTY: &str = "/usr/share/qflow/tech/osu018/osu018_stdcells.lib";

pub type CellId = u32;

pub struct Library {
    pub(super) cells: Vec<Cell>,
    /// The gates of each function, the smallest first.
    pub(super) families: BTreeMap<Function, Vec<CellId>>,
    pub(super) flip_flop: CellId,
    pub(super) technology: Technology,
}

/// The figures of a library by which whatever is not synthesised is scaled.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Technology {
    pub library: String,
    /// That of the smallest NAND gate with two inputs.
    pub gate_area: f64,
    /// The load of one of its inputs.
    pub gate_pf: f64,
    /// The delay of an inverter that drives four like itself.
    pub fo4_ns: f64,
    pub volts: f64,
    /// What a flip-flop takes in each cycle, whether or not its value changes.
    pub clock_pj: f64,
}

impl Library {
    /// Reads [`DEFAULT_LIBERTY`] if there is no path.
    pub fn load(path: Option<&Path>) -> Result<Library, Error> {
        if path.is_none() && !Path::new(DEFAULT_LIBERTY).exists() {
            let help = "install it with `apt install qflow-tech-osu018`, or name your own with \
                `--liberty FILE`; `--estimate` needs none";
            let cause = format!("the default library of cells, {DEFAULT_LIBERTY}, is missing");
            return Err(Error::new(cause).help(help));
        }
        let path = path.unwrap_or(DEFAULT_LIBERTY.as_ref());
        let unreadable =
            |cause: String| Error::new(format!("cannot read {}: {cause}", path.display()));
        if path.exists() && !path.is_file() {
            return Err(unreadable("it is not a regular file".into()));
        }
        let bytes = std::fs::read(path).map_err(|cause| unreadable(cause.to_string()))?;
        if bytes.starts_with(b"\x1f\x8b") {
            return Err(unreadable("it is compressed".into()).help("`gunzip` it first"));
        }
        Library::parse(&String::from_utf8_lossy(&bytes))
            .map_err(|(line, cause)| Error::new(format!("{}:{line}: {cause}", path.display())))
    }

    fn parse(text: &str) -> Result<Library, Mistake> {
        let file = syntax::parse(text)?;
        let library = (file.get("library")).ok_or((1, "the file has no `library`".to_owned()))?;
        let units = table::Units::of(library)?;
        let (reader, mut cells) = (cell::Reader { library, units }, Vec::new());
        for group in library.all("cell") {
            cells.extend(reader.cell(group)?);
        }
        let speed = |it: &Cell| it.delay(4.0 * it.inputs[0].load(), 0.0);
        cells.sort_by(|a, b| (a.area.total_cmp(&b.area)).then(speed(a).total_cmp(&speed(b))));
        let mut families = BTreeMap::<_, Vec<_>>::new();
        for (id, cell) in (0..).zip(&cells).filter(|it| it.1.clocking.is_none()) {
            families.entry(cell.function).or_default().push(id);
        }
        let lacks = |what| library.mistake(format!("has no {what} with an area and delay tables"));
        let smallest = |function, what| match families.get(&function) {
            Some(family) => Ok(&cells[family[0] as usize]),
            None => Err(lacks(what)),
        };
        let inverter = smallest(Function::INVERTER, "inverter")?;
        let nand = smallest(Function::NAND, "NAND gate of two inputs")?;
        smallest(Function::BUFFER, "buffer")?;
        let (flip_flop, clocking) = (0..)
            .zip(&cells)
            .find_map(|(id, cell)| Some((id, cell.clocking.as_ref()?)))
            .ok_or_else(|| lacks("plain flip-flop on the rising edge"))?;
        let (fo4_ns, volts) = (fo4(inverter), voltage(library)? * units.voltage);
        if !(1e-6..1e6).contains(&fo4_ns) {
            return Err(library.mistake(format!("gives an inverter a delay of {fo4_ns} ns")));
        }
        let technology = Technology {
            library: library.name().into(),
            gate_area: nand.area,
            gate_pf: nand.inputs[0].load(),
            fo4_ns,
            volts,
            clock_pj: clocking.clock.load() * volts * volts + 2.0 * clocking.clock.energy(fo4_ns),
        };
        Ok(Library {
            cells,
            families,
            flip_flop,
            technology,
        })
    }

    pub(super) fn cell(&self, id: CellId) -> &Cell {
        &self.cells[id as usize]
    }
}

/// Follows a chain of inverters, in which the slew soon settles.
fn fo4(inverter: &Cell) -> f64 {
    let (pin, load) = (&inverter.inputs[0], 4.0 * inverter.inputs[0].load());
    let next = |slew: f64, _| {
        let slews = pin.arcs.iter().map(|it| it.slew.at(load, slew));
        slews.sum::<f64>() / pin.arcs.len() as f64
    };
    pin.delay(load, (0..4).fold(0.0, next))
}

fn voltage(library: &Group) -> Result<f64, Mistake> {
    let conditions = library.get("operating_conditions").unwrap_or(library);
    let given = (library.number("nom_voltage")?).or(conditions.number("voltage")?);
    (given.filter(|&it| it > 0.0)).ok_or_else(|| library.mistake("needs a `nom_voltage` above 0"))
}

#[cfg(test)]
mod tests;
