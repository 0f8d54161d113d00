//! Binds the steps of all a unit's forms to shared operators.
//!
//! An operator belongs to fixed stages, so instructions that follow each other never meet in it.
//! Forms are bound one by one, the simplest first. Each step takes the operator that adds the least
//! area, which may be a new one.

use super::bits::{Bit, Bits, ONE, Signal, ZERO, constant, resized, signals, wires};
use super::circuit::Step;
use super::form::{Form, Outcome};
use super::operator::OperatorKind;
use super::paths::Paths;
use super::sink::Sink;
use super::stages::{Window, producers, windows};
use super::unit::{FormUse, Operator, UnitDesign, Write};
use bowyer_model::{Slot, Target, UnitId};
use std::cmp::Reverse;

pub fn bind(target: &Target, unit: UnitId, slot: &Slot, load_stage: u16) -> UnitDesign {
    let mut forms = Vec::new();
    for &opcode in slot.opcodes.iter() {
        let types = target.isa.operation(opcode).types.iter().copied();
        let types = types.filter(|&it| target.runs(unit, opcode, it));
        forms.extend(types.map(|it| Form::new(target, unit, slot, opcode, it)));
    }
    forms.sort_by_key(|it| (it.steps.len(), Reverse(it.data_type.bytes())));
    let windows = Vec::from_iter(forms.iter().map(windows));
    let needed = windows.iter().flatten().filter(|it| !it.is_unused());
    let mut binder = Binder {
        target,
        design: UnitDesign {
            members: vec![unit],
            load_stage,
            ..UnitDesign::default()
        },
        paths: Paths::default(),
        longest: needed.map(|it| it.depth).max().unwrap_or(0),
        bound: Vec::new(),
        follows_load: Vec::new(),
    };
    for (form, windows) in forms.into_iter().zip(windows) {
        binder.form(form, &windows);
    }
    let mut design = binder.design;
    let read = design.reads();
    let is_read = |select| read.contains_key(&Signal::Operand(select));
    design
        .muxes
        .retain(|sink, _| !matches!(*sink, Sink::Spread(select) if !is_read(select)));
    design
}

struct Binder<'a> {
    target: &'a Target,
    design: UnitDesign,
    paths: Paths,
    /// The depth that some stage has in any case, up to which sharing may lengthen a path.
    longest: u32,
    /// The operator of each step of the current form so far.
    bound: Vec<Option<usize>>,
    /// For each operator, whether it reads what is loaded in the cycle of the address. Such an
    /// operator must never compute an address too, which would close a loop through memory.
    follows_load: Vec<bool>,
}

impl Binder<'_> {
    fn form(&mut self, form: Form, windows: &[Window]) {
        self.bound.clear();
        let rests = rests(&form, windows);
        for ((step, &window), rest) in form.steps.iter().zip(windows).zip(rests) {
            let operator =
                (!window.is_unused()).then(|| self.step(step, window, rest, form.occupancy));
            self.bound.push(operator);
        }
        for (sink, bits) in &form.drives {
            self.choose(*sink, 0, self.renamed(bits));
        }
        if form.divides_by_zero != ZERO {
            let fault = self.renamed(&[form.divides_by_zero]);
            let stage = self.ready(&fault);
            self.choose(Sink::DividesByZero(stage), stage, fault);
        }
        form.results.iter().for_each(|it| self.outcome(it));
        self.design.forms.push(FormUse {
            opcode: form.opcode,
            data_type: form.data_type,
            operators: self.bound.iter().flatten().copied().collect(),
        });
    }

    fn choose(&mut self, sink: Sink, stage: u16, bits: Bits) {
        let mux = self.design.muxes.entry(sink).or_default();
        mux.stage = stage;
        mux.choose(self.design.forms.len(), bits);
    }

    /// With the outputs of operators for those of steps.
    fn renamed(&self, bits: &[Bit]) -> Bits {
        let mut bits = bits.to_vec();
        for bit in &mut bits {
            if let Bit::Wire {
                signal: Signal::Output(step, _),
                ..
            } = bit
            {
                *step = self.bound[*step as usize].expect("a step that is read is bound") as u32;
            }
        }
        bits
    }

    /// The first stage that has all these bits.
    fn ready(&self, bits: &[Bit]) -> u16 {
        signals(bits)
            .map(|it| self.design.stage_of(it))
            .max()
            .unwrap_or(0)
    }

    fn reads_load(&self, inputs: &[Bits]) -> bool {
        inputs.iter().flat_map(|it| signals(it)).any(|it| match it {
            Signal::Loaded => self.design.load_stage == 0,
            Signal::Output(operator, _) => self.follows_load[operator as usize],
            _ => false,
        })
    }

    fn step(&mut self, step: &Step, window: Window, rest: u32, occupancy: u16) -> usize {
        let (kind, setting) = (step.setting.kind, step.setting);
        let inputs = Vec::from_iter(step.inputs.iter().map(|it| self.renamed(it)));
        let first = inputs
            .iter()
            .map(|it| self.ready(it))
            .fold(window.first, u16::max);
        let stages = window.last.saturating_sub(first) + 1;
        let fresh = Operator {
            kind,
            first,
            stages,
            is_iterative: kind.can_iterate() && (2..=occupancy).contains(&stages),
            bits: 0,
            lanes: [0; 4],
            modes: 0,
        };
        let mut feeders = Vec::from_iter(inputs.iter().flat_map(producers));
        feeders.retain(|&it| self.design.operators[it].last() == first);
        let shared = self.cheapest(
            step,
            &inputs,
            &fresh,
            &feeders,
            (window.deadline, rest, occupancy),
        );
        let index = shared.unwrap_or_else(|| {
            self.paths.add(kind.depth(), stages);
            self.follows_load.push(self.reads_load(&inputs));
            self.design.operators.push(fresh);
            self.design.operators.len() - 1
        });
        feeders
            .into_iter()
            .for_each(|it| self.paths.connect(it, index));

        let (size, id) = ((setting.size / 8).ilog2(), index as u32);
        let operator = &mut self.design.operators[index];
        operator.bits = operator.bits.max(step.bits());
        operator.lanes[size as usize] = operator.lanes[size as usize].max(step.lanes);
        operator.modes |= 1 << setting.mode;
        let is_staged = operator.stages > 1;
        for (port, bits) in (0..).zip(inputs) {
            self.choose(Sink::Input(id, port), first, bits);
        }
        let controls = [
            (Sink::Mode(id), Some(constant(setting.mode.into(), 4))),
            (
                Sink::Size(id),
                (kind != OperatorKind::Logic).then(|| constant(size.into(), 2)),
            ),
            (
                Sink::IsSigned(id),
                setting.is_signed.map(|it| vec![Bit::Constant(it)]),
            ),
            (Sink::Start(id), is_staged.then(|| vec![ONE])),
        ];
        for (sink, bits) in controls {
            bits.into_iter()
                .for_each(|bits| self.choose(sink, first, bits));
        }
        index
    }

    /// The operator that the step can share at the least cost, unless a new one costs less.
    fn cheapest(
        &self,
        step: &Step,
        inputs: &[Bits],
        fresh: &Operator,
        feeders: &[usize],
        (deadline, rest, occupancy): (u16, u32, u16),
    ) -> Option<usize> {
        let (kind, arrival) = (fresh.kind, self.paths.arrival(feeders));
        let own = arrival
            + kind.depth() / u32::from(fresh.stages)
            + if fresh.stages > 1 { 0 } else { rest };
        let mut is_taken = self.paths.leading_to(feeders);
        self.bound
            .iter()
            .flatten()
            .for_each(|&it| is_taken[it] = true);
        let reads_load = self.reads_load(inputs);
        let fits = |&(index, it): &(usize, &Operator)| {
            let keeps_up = !it.is_iterative || it.stages <= occupancy;
            // Only the largest operators are worth a longer path.
            let slack = if kind.is_staged() {
                kind.depth() / 2
            } else {
                0
            };
            (it.kind, it.first) == (kind, fresh.first)
                && !is_taken[index]
                && (fresh.last()..=deadline.max(fresh.last())).contains(&it.last())
                && self.follows_load[index] == reads_load
                && keeps_up
                && self.paths.through(index, arrival, rest) <= self.longest.max(own) + slack
        };
        let mode = 1 << step.setting.mode;
        let cost = |(index, it): (usize, &Operator)| {
            let arms = (0..).zip(inputs).map(|(port, bits)| {
                let mux = &self.design.muxes[&Sink::Input(index as u32, port)];
                if mux.arm_for(bits).is_some() {
                    0
                } else {
                    bits.len()
                }
            });
            let area = kind.weight(it.modes | mode) * step.bits().max(it.bits);
            (
                arms.sum::<usize>() + area - kind.weight(it.modes) * it.bits,
                index,
            )
        };
        let (cost, index) = self
            .design
            .operators
            .iter()
            .enumerate()
            .filter(fits)
            .map(cost)
            .min()?;
        (cost <= kind.weight(mode) * step.bits()).then_some(index)
    }

    fn outcome(&mut self, outcome: &Outcome) {
        let value = self.renamed(&outcome.value);
        let stage = self.ready(&value);
        let write = Write {
            destination: outcome.destination,
            stage,
            wait: outcome.due - stage,
        };
        let writes = &mut self.design.writes;
        let id = writes
            .iter()
            .position(|&it| it == write)
            .unwrap_or_else(|| {
                writes.push(write);
                writes.len() - 1
            }) as u32;
        let width = write.destination.bits(self.target, self.design.members[0]);
        let mut shaped = wires(Signal::Unshaped(id), 0, value.len());
        if outcome.extends_sign {
            shaped = resized(&shaped, 32, true);
        }
        self.choose(Sink::Writes(id), stage, vec![ONE]);
        self.choose(Sink::Unshaped(id), stage, value);
        self.choose(Sink::Value(id), stage, resized(&shaped, width, false));
        if !outcome.register.is_empty() {
            self.choose(Sink::Register(id), stage, outcome.register.clone());
        }
    }
}

/// For each step, the longest path from its outputs within its last stage.
fn rests(form: &Form, windows: &[Window]) -> Vec<u32> {
    let mut rests = vec![0; windows.len()];
    for (index, step) in form.steps.iter().enumerate().rev() {
        let Window { first, last, .. } = windows[index];
        let own = step.setting.kind.depth() / u32::from(last - first + 1);
        let rest = own + if first == last { rests[index] } else { 0 };
        for input in step
            .inputs
            .iter()
            .flat_map(producers)
            .filter(|&it| windows[it].last == first)
        {
            rests[input] = rest.max(rests[input]);
        }
    }
    rests
}
