//! The ways to run an operation: each of its forms on each unit that has it.

use super::index::{InputsId, Place, ValueClass};
use super::network::Network;
use super::place::PlaceKind;
use super::reservation::Reservation;
use super::task::{Choice, Landing};
use bowyer_machine::lir::{Alternative, Operand, Operation, Value};
use bowyer_model::{Effect, OperandKind, Placement, Storage, Target, UnitId};
use smallvec::SmallVec;

pub struct Chooser<'a, F> {
    pub target: &'a Target,
    pub network: &'a Network,
    pub class_of: F,
}

impl<F: Fn(Value) -> ValueClass> Chooser<'_, F> {
    pub fn choices(&self, operation: &Operation) -> Vec<Choice> {
        let mut all = Vec::new();
        for (form, alternative) in operation.alternatives.iter().zip(0..) {
            let placements = self.target.placements(form.opcode, form.data_type);
            all.extend(placements.filter_map(|it| self.choice(operation, alternative, it)));
        }
        if operation.alternatives.len() == 1 {
            return all;
        }
        let is_useful = |own: &&Choice| !all.iter().any(|it| dominates(it, own, operation));
        all.iter().filter(is_useful).cloned().collect()
    }

    /// Returns nothing if the unit cannot hold a result or read an operand.
    fn choice(
        &self,
        operation: &Operation,
        alternative: u8,
        placement: &Placement,
    ) -> Option<Choice> {
        let form = &operation.alternatives[usize::from(alternative)];
        let effect = self.target.isa.operation(form.opcode).effect();
        let own = u32::from(placement.latency);
        let landings = self.landings(operation, form, placement.unit)?;
        let latency = match operation.result {
            Some(_) => landings[0].latency,
            None if effect == Effect::Store => own,
            None => 1,
        };
        let occupancy = placement.occupancy;
        let mut reservation = Reservation::occupying(placement.resource.into(), occupancy);
        let in_file = landings.iter().find(|it| self.network.is_file(it.place));
        if let Some((port, landing)) = placement.write_port.zip(in_file) {
            reservation.add(port.into(), landing.latency as u16 - 1, 1);
        }
        if let Some(fields) = self.network.long_immediates {
            let count = self.long_immediates(form);
            (count <= self.network.capacities[fields])
                .then(|| reservation.add(fields, 0, count))?;
        }
        let landed = landings.iter().map(|it| it.latency).fold(latency, u32::max);
        Some(Choice {
            alternative,
            unit: placement.unit,
            resource: placement.resource.into(),
            reservation,
            latency,
            span: landed.max(occupancy.into()),
            stall: if effect == Effect::Branch { own - 1 } else { 0 },
            inputs: self.inputs(form, placement)?,
            landings,
        })
    }

    fn place(&self, storage: Storage, unit: UnitId) -> Option<Place> {
        self.network.place(match storage {
            Storage::Result => PlaceKind::Result(unit),
            Storage::File => PlaceKind::File(unit),
            Storage::State(state) => PlaceKind::State(self.target.state_file(state, unit)),
        })
    }

    fn landings(
        &self,
        operation: &Operation,
        form: &Alternative,
        unit: UnitId,
    ) -> Option<SmallVec<[Landing; 2]>> {
        let assignments = &self.target.isa.operation(form.opcode).meaning.results;
        let landings = assignments
            .iter()
            .zip(operation.results())
            .map(|(assignment, value)| {
                let place = self.place(assignment.storage, unit)?;
                let latency =
                    (self.target).destination_latency(unit, form.opcode, assignment.storage);
                let fits = self.network.routes((self.class_of)(value)).admits(place);
                let latency = latency.into();
                fits.then_some(Landing { place, latency })
            });
        landings.collect()
    }

    fn inputs(&self, form: &Alternative, placement: &Placement) -> Option<SmallVec<[InputsId; 4]>> {
        let kinds = self.target.isa.operation(form.opcode).operands.iter();
        let mut all = SmallVec::new();
        for (operand, kind) in form.operands.iter().zip(kinds) {
            let Operand::Value(value) = *operand else {
                continue;
            };
            let class = (self.class_of)(value);
            let inputs = match *kind {
                OperandKind::State(state) => {
                    let place = self.place(Storage::State(state), placement.unit)?;
                    self.network.state_inputs(place, class)
                }
                _ => self.network.register_inputs(placement.operands, class),
            };
            self.network.inputs(inputs).places().next()?;
            all.push(inputs);
        }
        Some(all)
    }

    fn long_immediates(&self, form: &Alternative) -> u16 {
        let is_long = |&(index, operand): &(usize, &Operand)| match *operand {
            Operand::Immediate(it) => self.target.is_long(form.opcode, form.data_type, index, it),
            Operand::ReturnAddress => self.target.datapath.immediates.is_some(),
            _ => false,
        };
        form.operands.iter().enumerate().filter(is_long).count() as u16
    }
}

/// Whether `a` can stand in for `b` in any schedule at no cost. Of two equal ones, the first does.
fn dominates(a: &Choice, b: &Choice, operation: &Operation) -> bool {
    let reads = |choice: &Choice| -> SmallVec<[(Value, InputsId); 4]> {
        let values = operation.alternatives[usize::from(choice.alternative)].values();
        values.zip(choice.inputs.iter().copied()).collect()
    };
    let replaces = |a: &Choice, b: &Choice| {
        let reads_no_more = || {
            let (own, others) = (reads(a), reads(b));
            own.len() <= others.len() && own.iter().all(|it| others.contains(it))
        };
        (a.unit, a.latency, &a.landings) == (b.unit, b.latency, &b.landings)
            && a.stall <= b.stall
            && a.reservation.is_within(&b.reservation)
            && reads_no_more()
    };
    replaces(a, b) && (a.alternative < b.alternative || !replaces(b, a))
}
