//! How a unit's values wait for their latency to pass, and then land.

use super::module::{Module, Role, any_of, first_of, line};
use super::names::{self, UnitNames};
use crate::encoding::bits_for;
use crate::hardware::{Destination, Sink, UnitDesign};
use bowyer_model::Target;
use std::collections::BTreeSet;

/// The signals of a value on its way.
struct Flight {
    valid: String,
    register: String,
    value: String,
}

impl Flight {
    fn named(name: &str) -> Flight {
        Flight {
            valid: format!("{name}_valid"),
            register: format!("{name}_register"),
            value: format!("{name}_value"),
        }
    }
}

pub fn write(module: &mut Module, target: &Target, design: &UnitDesign, names: &UnitNames) {
    let (unit, mut fetching) = (design.members[0], Vec::new());
    for destination in design.destinations().into_keys() {
        let name = names::destination(target, destination);
        let own = (0..)
            .zip(&design.writes)
            .filter(|it| it.1.destination == destination);
        let flight = |id| Flight {
            valid: names.sink(Sink::Writes(id)),
            register: names.sink(Sink::Register(id)),
            value: names.sink(Sink::Value(id)),
        };
        let line = Line {
            name: &name,
            register_bits: bits_for(destination.registers(target, unit).into()).into(),
            value_bits: destination.bits(target, unit),
            is_output: destination != Destination::Result,
        };
        module.section(&format!(
            "Values on their way to {name}. Those that land together would be a fault of the code."
        ));
        let entries = Vec::from_iter(own.map(|(id, write)| (write.wait, flight(id))));
        if let Destination::Fetch { latency } = destination {
            fetching.extend(line.copy(module, &entries[0].1, latency));
            continue;
        }
        let landing = line.write(module, entries);
        if destination == Destination::Result {
            module.declare(Role::OutputRegister, "result", line.value_bits);
            line!(
                module,
                "always @(posedge clk) if (advance && {}) result <= {};",
                landing.valid,
                landing.value
            );
            module.start_at_zero("result");
        }
    }
    if !fetching.is_empty() {
        module.assign(Role::Output, "is_fetching", 1, &any_of(fetching));
    }
}

/// A shift register that values enter by how long they have to wait.
struct Line<'a> {
    name: &'a str,
    register_bits: usize,
    value_bits: usize,
    is_output: bool,
}

impl Line<'_> {
    /// Gives what lands at the end of this cycle.
    fn write(&self, module: &mut Module, mut entries: Vec<(u16, Flight)>) -> Flight {
        let waits = BTreeSet::from_iter(entries.iter().map(|it| it.0).chain([0]));
        let mut earlier: Option<(u16, Flight)> = None;
        for wait in waits.into_iter().rev() {
            let mut arrivals =
                Vec::from_iter(entries.extract_if(.., |it| it.0 == wait).map(|it| it.1));
            if let Some((longer, from)) = earlier {
                let to = Flight::named(&format!("{}_held{wait}", self.name));
                module.delay_flag(&from.valid, &to.valid, longer - wait);
                module.delay(&from.value, &to.value, self.value_bits, longer - wait);
                if self.register_bits > 0 {
                    module.delay(
                        &from.register,
                        &to.register,
                        self.register_bits,
                        longer - wait,
                    );
                }
                arrivals.push(to);
            }
            earlier = Some((wait, self.merge(module, &arrivals, wait)));
        }
        earlier.expect("a wait of 0 is among them").1
    }

    fn merge(&self, module: &mut Module, arrivals: &[Flight], wait: u16) -> Flight {
        let merged = Flight::named(&match wait {
            0 => self.name.into(),
            _ => format!("{}_wait{wait}", self.name),
        });
        let role = Role::of(self.is_output && wait == 0, false);
        let chosen = |part: fn(&Flight) -> &String| {
            first_of(
                arrivals
                    .iter()
                    .map(|it| (it.valid.clone(), part(it).clone())),
            )
            .unwrap_or_default()
        };
        module.assign(
            role,
            &merged.valid,
            1,
            &any_of(arrivals.iter().map(|it| it.valid.clone())),
        );
        module.assign(
            role,
            &merged.value,
            self.value_bits,
            &chosen(|it| &it.value),
        );
        if self.register_bits > 0 {
            module.assign(
                role,
                &merged.register,
                self.register_bits,
                &chosen(|it| &it.register),
            );
        }
        merged
    }

    /// Carries a fetch until the host is asked for it. Gives whether one is still in flight.
    fn copy(&self, module: &mut Module, issued: &Flight, latency: u16) -> Vec<String> {
        let (due, mut flags) = (Flight::named(self.name), vec![issued.valid.clone()]);
        module.declare(Role::Output, &due.valid, 1);
        module.declare(Role::Output, &due.value, self.value_bits);
        module.delay(&issued.value, &due.value, self.value_bits, latency);
        flags.extend((1..latency).map(|age| format!("{}_age{age}", self.name)));
        flags.push(due.valid);
        flags
            .windows(2)
            .for_each(|pair| module.delay_flag(&pair[0], &pair[1], 1));
        flags[1..usize::from(latency)].into()
    }
}
