//! A whole design as gates, each of which knows its part.

use crate::synth::liberty::{CellId, Function, Library, MOST_INPUTS};
use crate::synth::mapping::{FALSE, Net, Ports};
use crate::synth::part::Part;
use bowyer_runtime::Error;

#[derive(Clone, Copy)]
pub struct Gate {
    pub cell: CellId,
    pub output: Net,
    pub part: Part,
    inputs: [Net; MOST_INPUTS],
    count: u8,
}

impl Gate {
    pub fn new(cell: CellId, inputs: &[Net], output: Net, part: Part) -> Gate {
        let mut all = [FALSE; MOST_INPUTS];
        all[..inputs.len()].copy_from_slice(inputs);
        Gate {
            cell,
            output,
            part,
            inputs: all,
            count: inputs.len() as u8,
        }
    }

    pub fn inputs(&self) -> &[Net] {
        &self.inputs[..self.count.into()]
    }

    pub fn inputs_mut(&mut self) -> &mut [Net] {
        &mut self.inputs[..self.count.into()]
    }
}

/// Where paths start and end other than at a flip-flop: an SRAM, or the world beyond the ports.
pub struct Boundary {
    pub part: Part,
    /// An SRAM's instance, but for its ports.
    pub sram: Option<crate::synth::mapping::Variant>,
    /// What it reads from the logic, and what it gives. The clock is not among them.
    pub reads: Ports,
    pub gives: Ports,
    pub on_falling_edge: bool,
}

pub struct Netlist<'a> {
    pub library: &'a Library,
    pub nets: Net,
    /// After [`Netlist::sort`], each comes after those that it reads.
    pub gates: Vec<Gate>,
    pub flip_flops: Vec<Gate>,
    /// The ports come first.
    pub boundaries: Vec<Boundary>,
}

impl Netlist<'_> {
    pub fn new_net(&mut self) -> Net {
        self.nets += 1;
        self.nets - 1
    }

    pub fn by_net<T: Clone>(&self, value: T) -> Vec<T> {
        vec![value; self.nets as usize]
    }

    pub fn cells(&self) -> impl Iterator<Item = &Gate> {
        self.flip_flops.iter().chain(&self.gates)
    }

    pub fn function(&self, gate: &Gate) -> Function {
        self.library.cell(gate.cell).function
    }

    /// The nets that the boundaries read.
    pub fn ends(&self) -> impl Iterator<Item = Net> {
        let ports = self.boundaries.iter().flat_map(|it| it.reads.values());
        ports.flatten().copied()
    }

    /// Fails if there is a combinational loop.
    pub fn sort(&mut self) -> Result<(), Error> {
        #[derive(Clone, Copy, PartialEq)]
        enum State {
            Waiting(usize),
            Open,
            Done,
        }
        let (mut states, mut sorted) = (self.by_net(State::Done), Vec::new());
        for (index, gate) in self.gates.iter().enumerate() {
            states[gate.output as usize] = State::Waiting(index);
        }
        let mut stack: Vec<(&Gate, usize)> = Vec::new();
        for root in &self.gates {
            let mut next = Some(root.output);
            while let Some(net) = next.take() {
                match states[net as usize] {
                    State::Waiting(index) => {
                        states[net as usize] = State::Open;
                        stack.push((&self.gates[index], 0));
                    }
                    State::Open => {
                        let part = stack.last().map_or(root.part, |it| it.0.part);
                        let cause = format!("a combinational loop runs through {part:?}");
                        return Err(Error::new(cause).help("this is a bug in Bowyer"));
                    }
                    State::Done => {}
                }
                while let Some((gate, pin)) = stack.pop() {
                    next = gate.inputs().get(pin).copied();
                    if next.is_some() {
                        stack.push((gate, pin + 1));
                        break;
                    }
                    states[gate.output as usize] = State::Done;
                    sorted.push(*gate);
                }
            }
        }
        self.gates = sorted;
        Ok(())
    }
}
