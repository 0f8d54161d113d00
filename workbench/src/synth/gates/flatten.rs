//! Joins the mapped modules into one netlist.

use super::netlist::{Boundary, Gate, Netlist};
use crate::synth::liberty::{Function, Library};
use crate::synth::mapping::{FALSE, Instance, Module, Modules, Net, Ports, SRAM, TRUE, Variant};
use crate::synth::part::Part;

/// Gives the part of an instance, from that of the module round it.
pub type PartOf<'a> = &'a dyn Fn(Part, &Instance) -> Part;

/// The top module's ports belong to [`Part::Control`]. An SRAM still reads its clock, and a
/// buffer stands for each port that only passes a signal on.
pub fn flatten<'a>(
    library: &'a Library,
    modules: &Modules,
    (top, part): (&Variant, Part),
    part_of: PartOf,
) -> Netlist<'a> {
    let mut netlist = Netlist {
        library,
        nets: TRUE + 1,
        gates: Vec::new(),
        flip_flops: Vec::new(),
        boundaries: Vec::new(),
    };
    let mut fresh = |ports: &Ports| {
        let mut ports = ports.clone();
        (ports.values_mut().flatten()).for_each(|it| *it = netlist.new_net());
        ports
    };
    let (gives, reads) = (fresh(&modules[top].inputs), fresh(&modules[top].outputs));
    let ports = Ports::from_iter(gives.clone().into_iter().chain(reads.clone()));
    netlist.boundaries.push(Boundary {
        part: Part::Control,
        sram: None,
        reads,
        gives,
        on_falling_edge: false,
    });
    let mut builder = Builder {
        netlist,
        modules,
        part_of,
    };
    builder.add(&modules[top], &ports, part);
    builder.netlist
}

struct Builder<'a, 'b> {
    netlist: Netlist<'a>,
    modules: &'b Modules,
    part_of: PartOf<'b>,
}

impl Builder<'_, '_> {
    fn gate(&mut self, function: Function, inputs: &[Net], output: Net, part: Part) {
        let families = &self.netlist.library.families;
        let gate = match function {
            Function::FALSE => Gate::new(families[&Function::BUFFER][0], &[FALSE], output, part),
            Function::TRUE => Gate::new(families[&Function::BUFFER][0], &[TRUE], output, part),
            _ => Gate::new(families[&function][0], inputs, output, part),
        };
        self.netlist.gates.push(gate);
    }

    fn add(&mut self, module: &Module, outside: &Ports, part: Part) {
        let library = self.netlist.library;
        let mut nets = vec![FALSE, TRUE];
        nets.resize_with(module.nets as usize, || self.netlist.new_net());
        let joined = |(name, own): (&String, &Vec<Net>)| {
            let outer = outside.get(name).into_iter().flatten();
            Vec::from_iter(own.iter().map(|&it| it as usize).zip(outer.copied()))
        };
        for (own, outer) in module.inputs.iter().flat_map(joined) {
            nets[own] = outer;
        }
        for (own, outer) in module.outputs.iter().flat_map(joined) {
            self.gate(Function::BUFFER, &[nets[own]], outer, part);
        }
        let all = |own: &[Net]| Vec::from_iter(own.iter().map(|&it| nets[it as usize]));
        for (truth, inputs, output) in &module.gates {
            self.gate(Function(*truth), &all(inputs), nets[*output as usize], part);
        }
        for &(input, output) in &module.flip_flops {
            // The library's flip-flop may invert.
            let (held, function) = (
                self.netlist.new_net(),
                library.cell(library.flip_flop).function,
            );
            let flip_flop = Gate::new(library.flip_flop, &all(&[input]), held, part);
            self.netlist.flip_flops.push(flip_flop);
            self.gate(function, &[held], nets[output as usize], part);
        }
        for instance in &module.instances {
            let ports = instance.ports.iter();
            let ports = Ports::from_iter(ports.map(|(name, own)| (name.clone(), all(own))));
            let part = (self.part_of)(part, instance);
            if instance.variant.module == SRAM {
                let (gives, reads) = ports.into_iter().partition(|it| it.0 == "read_data");
                self.netlist.boundaries.push(Boundary {
                    part,
                    sram: Some(instance.variant.clone()),
                    reads,
                    gives,
                    on_falling_edge: false,
                });
            } else {
                self.add(&self.modules[&instance.variant], &ports, part);
            }
        }
    }
}
