//! Gives a draft what the cost model says of its parent, to guide the moves.

use super::draft::{Clock, Draft, Price};
use crate::space::Space;
use crate::synth::Report;

impl Draft {
    /// The costs become a linear model of the area near the parent's.
    pub fn take_prices(&mut self, space: &Space, report: &Report) {
        let (isa, path) = (&space.base.isa, &report.critical_path);
        for price in &report.operations {
            let Some(opcode) = isa.opcode(&price.operation) else {
                continue;
            };
            let is_named = path
                .operation
                .iter()
                .chain(&path.shared_with)
                .any(|it| *it == price.operation);
            for &unit in &price.units {
                let slot = &mut self.units[usize::from(unit)];
                let own = Price {
                    area: price.area,
                    own_area: price.own_area,
                    delay: price.delay_ns * f64::from(slot.unit.latency_of(isa, opcode)),
                    sets_period: is_named && path.unit.is_some_and(|it| price.units.contains(&it)),
                };
                slot.prices.insert(opcode, own);
            }
        }
        let in_units = path.steps.iter().filter(|it| it.part.contains("unit "));
        self.clock = Clock {
            period: report.period_ns,
            overhead: report.period_ns - in_units.map(|it| it.ns).sum::<f64>(),
        };
        let (areas, count) = (&report.areas, self.units.len() as f64);
        // Each unit has its fields in a bundle, and so its share of the decoder.
        let share = (areas.fetch + areas.decode) / count;
        for (slot, own) in self.units.iter_mut().zip(&report.units) {
            slot.area = own.area + share;
        }
        for unit_type in 0..isa.unit_types.len() as u16 {
            let own = self
                .of_type(unit_type)
                .map(|at| self.units[at].area + report.units[at].file);
            self.costs.units[usize::from(unit_type)] =
                own.sum::<f64>() / self.count(unit_type).max(1) as f64;
        }
        let links: usize = self.units.iter().map(|it| it.links.len()).sum();
        let registers: f64 = self
            .units
            .iter()
            .map(|it| f64::from(it.unit.registers))
            .sum();
        // A bus is one more input of every unit, and has an input from each.
        self.costs.link =
            areas.interconnect / (links as f64 + 1.5 * count * self.buses.len() as f64).max(1.0);
        self.costs.bus = 1.5 * count * self.costs.link;
        self.costs.register = areas.files / registers.max(1.0);
    }
}
