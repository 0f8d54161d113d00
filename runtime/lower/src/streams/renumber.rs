//! Rewrites a function that was scheduled for a cluster in the whole tile's numbers.

use bowyer_machine::lir::{
    Action, BlockCode, Callee, Exit, Function, FunctionCode, FunctionId, Hop, Location, Scarce,
};
use bowyer_model::{Cluster, CopyKind, Register, UnitId};
use cranelift_entity::EntityRef;

pub struct Renumbering<'a> {
    pub cluster: &'a Cluster,
    /// How many the whole tile has.
    pub units: usize,
    /// How many functions come before the stream's.
    pub functions: usize,
    /// Where the stream goes when it ends.
    pub ending: FunctionId,
}

impl Renumbering<'_> {
    pub fn function(&self, function: &mut Function) {
        let own = std::mem::take(&mut function.register_limits);
        function
            .register_limits
            .resize(own.len().min(1) * self.units, 0);
        for (&unit, limit) in self.cluster.units.iter().zip(own) {
            function.register_limits[usize::from(unit)] = limit;
        }
        let shift = |id: &mut FunctionId| *id = FunctionId::new(id.index() + self.functions);
        for data in function.blocks.values_mut() {
            data.arrivals
                .iter_mut()
                .for_each(|it| self.register(&mut it.register));
            match &mut data.exit {
                Exit::Call {
                    callee, pins, link, ..
                } => {
                    let Callee::Direct(callee) = callee else {
                        unreachable!("no mapped loop calls through a pointer");
                    };
                    shift(callee);
                    let pinned = pins.iter_mut().map(|it| &mut it.register);
                    pinned.chain(link).for_each(|it| self.register(it));
                }
                Exit::Return { to, pins } => {
                    to.iter_mut().for_each(|it| shift(&mut it.0));
                    pins.iter_mut()
                        .for_each(|it| self.register(&mut it.register));
                }
                Exit::End => data.exit = Exit::to_start_of(self.ending),
                Exit::Local { .. } | Exit::Switch { .. } | Exit::Fork { .. } => {}
            }
        }
    }

    pub fn code(&self, code: &mut FunctionCode) {
        code.blocks.values_mut().for_each(|it| self.block(it));
    }

    fn block(&self, code: &mut BlockCode) {
        for step in &mut code.steps {
            match &mut step.action {
                Action::Issue {
                    unit,
                    sources,
                    destinations,
                    ..
                } => {
                    self.unit(unit);
                    (sources.iter_mut().chain(destinations)).for_each(|it| self.register(it));
                }
                Action::Move { kind, from, to } => {
                    self.copy(kind);
                    [from, to].into_iter().for_each(|it| self.location(it));
                }
            }
        }
        if let Some(pipeline) = &mut code.pipeline {
            (pipeline.outputs.iter_mut()).for_each(|it| self.location(&mut it.1));
            for hop in &mut pipeline.hops {
                if let Hop::Leave { unit, .. } = hop {
                    self.unit(unit);
                }
            }
        }
        if let Some(Scarce::Units { units, .. }) =
            code.outcome.as_mut().map(|it| &mut it.shortage.scarce)
        {
            units.iter_mut().for_each(|it| self.unit(it));
        }
    }

    fn unit(&self, unit: &mut UnitId) {
        *unit = self.cluster.units[usize::from(*unit)];
    }

    fn bus(&self, bus: &mut u16) {
        *bus = self.cluster.buses[usize::from(*bus)];
    }

    fn register(&self, register: &mut Register) {
        match register {
            Register::Result(unit) | Register::File(unit, _) => self.unit(unit),
            Register::Bus(bus) => self.bus(bus),
            Register::State(file, _) => file.owner.iter_mut().for_each(|it| self.unit(it)),
        }
    }

    fn location(&self, location: &mut Location) {
        if let Location::Register(register) = location {
            self.register(register);
        }
    }

    fn copy(&self, kind: &mut CopyKind) {
        use CopyKind::*;
        match kind {
            Global(bus) => self.bus(bus),
            Copy(unit) | Write(unit) | Store(unit) | Load(unit) | Get(_, unit) | Set(_, unit) => {
                self.unit(unit)
            }
        }
    }
}
