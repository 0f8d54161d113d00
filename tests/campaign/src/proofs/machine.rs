//! A tile as places that hold one value each, and the ways in which an instruction can run.

use super::program::{STEP, STEPPING_LOAD};
use bowyer_random::tile::Design;

pub type Place = usize;
/// A subunit or a bus, which starts one instruction a cycle.
pub type Port = usize;

/// How many operands of an instruction may come from the file.
pub const READ_PORTS: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Result(usize),
    Bus,
    File(usize),
    Slot,
}

pub struct Machine<'d> {
    design: &'d Design,
    pub places: Vec<Kind>,
    /// Where the program's arguments are at the start.
    pub arrivals: Vec<Place>,
}

/// One way to run an instruction.
#[derive(Clone)]
pub struct Placement {
    pub port: Port,
    pub latency: usize,
    /// For how many cycles it keeps its port from starting another.
    pub occupancy: usize,
    /// Whether it has a long immediate.
    pub is_long: bool,
    /// Where an operand may be.
    pub from: Vec<Place>,
    pub to: Option<Place>,
}

impl Placement {
    fn transfer(port: Port, from: Vec<Place>, to: Place) -> Self {
        Placement {
            port,
            latency: 1,
            occupancy: 1,
            is_long: false,
            from,
            to: Some(to),
        }
    }
}

impl<'d> Machine<'d> {
    /// The first `hidden` registers that take arguments are not the program's.
    pub fn new(design: &'d Design, hidden: usize, slots: usize) -> Self {
        let mut places = vec![Kind::Bus; design.buses];
        let mut argument_registers = Vec::new();
        for (index, unit) in design.units.iter().enumerate() {
            places.extend((unit.kind != "BR").then_some(Kind::Result(index)));
            for register in 0..unit.registers {
                if matches!(unit.kind, "ALU" | "SHIFT") {
                    argument_registers.push((register, places.len()));
                }
                places.push(Kind::File(index));
            }
        }
        places.extend(vec![Kind::Slot; slots]);
        argument_registers.sort_unstable();
        let arrivals = argument_registers.into_iter().skip(hidden);
        Machine {
            design,
            places,
            arrivals: arrivals.map(|(_, place)| place).collect(),
        }
    }

    /// Whether the place has a value only in the cycle after it is written.
    pub fn expires_each_cycle(&self, place: Place) -> bool {
        self.places[place] == Kind::Bus && !self.design.bus_holds
    }

    /// How many immediates of a bundle may be long.
    pub fn long_immediates(&self) -> usize {
        self.design.immediates.map_or(usize::MAX, |(_, long)| long)
    }

    /// The cycles that a taken branch adds.
    pub fn stall(&self) -> u32 {
        let branch_unit = self.design.units.iter().find(|unit| unit.kind == "BR");
        branch_unit.map_or(0, |unit| unit.latency_of("brnz") as u32 - 1)
    }

    /// The port through which a unit's file is written.
    pub fn write_port(&self, unit: usize) -> Port {
        self.design.units.len() + unit
    }

    /// One for each unit that has the operation, and for a step one for each register that it may write.
    pub fn placements(&self, name: &str) -> Vec<Placement> {
        if name == STEP {
            let loads = self.placements(STEPPING_LOAD).into_iter();
            let steps = loads.flat_map(|Placement { port: unit, .. }| {
                let registers = self.all(Kind::File(unit));
                registers.map(move |to| Placement::transfer(self.write_port(unit), Vec::new(), to))
            });
            return steps.collect();
        }
        let kinds: &[&str] = match name {
            "brnz" => &["BR"],
            "ld" | "st" | STEPPING_LOAD => &["MEM"],
            "ishl" => &["SHIFT"],
            "icopy" | "blend" => &["ALU", "SHIFT"],
            _ => &["ALU"],
        };
        let units = self.design.units.iter().enumerate();
        let able = units.filter(|(_, unit)| kinds.contains(&unit.kind));
        able.map(|(index, unit)| {
            let result = self.all(Kind::Result(index)).next();
            let own_file = self.all(Kind::File(index));
            Placement {
                port: index,
                latency: match name {
                    "brnz" | "printLn" => 1,
                    _ => unit.latency_of(name),
                },
                occupancy: unit.occupancy_of(name),
                is_long: false,
                from: self.outside(index).chain(own_file).collect(),
                to: result.filter(|_| !matches!(name, "brnz" | "printLn" | "st")),
            }
        })
        .collect()
    }

    /// Every way to copy a value: `icopy`, a spill, a reload, `wreg` and `gl`. Spill slots lie
    /// high in memory, so their addresses are long.
    pub fn moves(&self) -> Vec<Placement> {
        let units = self.design.units.len();
        let mut placements = self.placements("icopy");
        for store in self.placements("st") {
            placements.extend(self.all(Kind::Slot).map(|slot| Placement {
                to: Some(slot),
                is_long: true,
                ..store.clone()
            }));
        }
        placements.extend(self.placements("ld").into_iter().map(|load| Placement {
            from: self.all(Kind::Slot).collect(),
            is_long: true,
            ..load
        }));
        let drives_buses = |&unit: &usize| self.design.units[unit].kind != "DIST";
        for (place, &kind) in self.places.iter().enumerate() {
            let (port, from) = match kind {
                Kind::File(unit) => (self.write_port(unit), self.outside(unit).collect()),
                Kind::Bus => {
                    let results = (0..units).filter(drives_buses).map(Kind::Result);
                    let from = results.flat_map(|result| self.all(result));
                    (2 * units + place, from.collect())
                }
                Kind::Result(_) | Kind::Slot => continue,
            };
            placements.push(Placement::transfer(port, from, place));
        }
        placements
    }

    /// What a unit reads besides its file.
    fn outside(&self, unit: usize) -> impl Iterator<Item = Place> {
        let neighbours = self.design.units[unit].neighbours.iter();
        let results = neighbours.flat_map(|&other| self.all(Kind::Result(other)));
        results.chain(self.all(Kind::Bus))
    }

    fn all(&self, kind: Kind) -> impl Iterator<Item = Place> {
        (0..self.places.len()).filter(move |&place| self.places[place] == kind)
    }
}
