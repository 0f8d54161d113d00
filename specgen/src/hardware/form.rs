//! All that one operation does at one type, as a circuit and the values that leave it.

use super::bits::{Bit, Bits, ONE, Signal, ZERO, constant, resized, slice, wires};
use super::circuit::Step;
use super::lower::Lowering;
use super::request;
use super::sink::{Destination, Port, Sink, state_bits};
use crate::encoding::bits_for;
use bowyer_model::{
    Behaviour, BranchTarget, DataType, Layout, MOST_SEQUENCERS, MemoryAccess, NodeId, Opcode,
    OperandKind, Operation, Place, Slot, Storage, Target, UnitId,
};

pub struct Form {
    pub opcode: Opcode,
    pub data_type: DataType,
    pub occupancy: u16,
    pub steps: Vec<Step>,
    /// What is needed in the cycle in which it issues.
    pub drives: Vec<(Sink, Bits)>,
    pub results: Vec<Outcome>,
    pub divides_by_zero: Bit,
}

/// A value on its way to a destination.
pub struct Outcome {
    pub destination: Destination,
    /// The last stage, in which the value is written.
    pub due: u16,
    pub value: Bits,
    /// It is a narrow signed scalar, which a register holds in 32 bits.
    pub extends_sign: bool,
    /// Empty where there is one register to choose from.
    pub register: Bits,
}

impl Form {
    pub fn new(
        target: &Target,
        unit: UnitId,
        slot: &Slot,
        opcode: Opcode,
        data_type: DataType,
    ) -> Form {
        let operation = target.isa.operation(opcode);
        let layout = slot.layout(&target.isa, opcode, target.encoding.address_bytes);
        let form = Form {
            opcode,
            data_type,
            occupancy: target.occupancy(unit, opcode),
            steps: Vec::new(),
            drives: Vec::new(),
            results: Vec::new(),
            divides_by_zero: ZERO,
        };
        let site = Site {
            target,
            unit,
            operation,
            layout,
        };
        Builder::new(site, form).finish()
    }
}

/// An operation on a unit.
struct Site<'a> {
    target: &'a Target,
    unit: UnitId,
    operation: &'a Operation,
    layout: Layout,
}

impl Site<'_> {
    fn width(&self) -> usize {
        self.target.unit(self.unit).width.bits() as usize
    }

    /// The register contents that an immediate stands for, as far as the operand reads them.
    fn spread(&self, immediate: &[Bit], operand: DataType) -> Bits {
        let size = (operand.bits() as usize).min(self.width());
        let lane = resized(&slice(immediate, 0, 32), size, operand != DataType::Word);
        lane.repeat(operand.lanes() as usize)
    }

    /// The operand's register contents, and what its select must make of an immediate.
    fn operand(&self, index: usize, own: DataType) -> (Bits, Option<(Sink, Bits)>) {
        let operand = self.operation.meaning.parameters[index].data_type(own);
        let spread = |immediate: Bits| self.spread(&immediate, operand);
        let immediate = |select: usize| spread(wires(Signal::Immediate(select as u8), 0, 32));
        match (self.operation.operands[index], self.layout.operands[index]) {
            (OperandKind::Any, Place::Select(select)) => (
                wires(Signal::Operand(select as u8), 0, self.width()),
                Some((Sink::Spread(select as u8), immediate(select))),
            ),
            (_, Place::Select(select)) => (immediate(select), None),
            (OperandKind::Label, Place::Fixed { offset, bytes }) => (fixed(offset, bytes), None),
            (_, Place::Fixed { offset, bytes }) => (spread(fixed(offset, bytes)), None),
            (OperandKind::State(state), Place::Index(field)) => {
                let bits = state_bits(self.target.isa.state(state));
                (wires(Signal::State(state, field as u8), 0, bits), None)
            }
            (_, Place::Index(_)) => unreachable!("only a state is named by an index"),
        }
    }
}

fn fixed(offset: u8, bytes: u8) -> Bits {
    wires(
        Signal::Constants,
        8 * usize::from(offset),
        8 * usize::from(bytes),
    )
}

struct Builder<'a> {
    site: Site<'a>,
    form: Form,
    lowering: Lowering<'a>,
    label: Bits,
    /// Each is set if something divides by 0.
    faults: Bits,
}

impl<'a> Builder<'a> {
    fn new(site: Site<'a>, mut form: Form) -> Self {
        let (meaning, mut operands, mut label) = (&site.operation.meaning, Vec::new(), Bits::new());
        for (index, kind) in site.operation.operands.iter().enumerate() {
            let (bits, spread) = site.operand(index, form.data_type);
            form.drives.extend(spread);
            if matches!(meaning.action,
                Behaviour::Branch { target: BranchTarget::Label(it), .. } | Behaviour::Fork { label: it, .. }
                    if usize::from(it) == index)
            {
                label.clone_from(&bits);
            }
            operands.push(if *kind == OperandKind::Label {
                Bits::new()
            } else {
                bits
            });
        }
        let bytes = site.target.encoding.address_bytes;
        let return_address = site.layout.return_address.map(|it| fixed(it, bytes));
        Builder {
            lowering: Lowering::new(
                meaning,
                form.data_type,
                operands,
                return_address.unwrap_or_default(),
            ),
            site,
            form,
            label,
            faults: Bits::new(),
        }
    }

    fn finish(mut self) -> Form {
        self.action();
        self.results();
        self.form.divides_by_zero = self.lowering.circuit.any(&self.faults);
        self.form.steps = self.lowering.circuit.steps;
        self.form
    }

    fn latency(&self) -> u16 {
        self.site.target.latency(self.site.unit, self.form.opcode)
    }

    fn drive(&mut self, port: Port, bits: Bits) {
        self.form.drives.push((Sink::Port(port), bits));
    }

    /// Whether a node divides by 0, where it is computed only if `when` is set.
    fn fault(&mut self, id: NodeId, lanes: usize, when: Bit) -> Bit {
        if !self.site.operation.divides() {
            return ZERO;
        }
        let fault = self.lowering.divides_by_zero(id, lanes);
        self.lowering.circuit.and(fault, when)
    }

    fn check(&mut self, id: NodeId, lanes: usize, when: Bit) {
        let fault = self.fault(id, lanes, when);
        self.faults.push(fault);
    }

    fn word(&mut self, id: NodeId, when: Bit) -> Bits {
        self.check(id, 1, when);
        self.lowering.word(id)
    }

    fn action(&mut self) {
        let lanes = self.form.data_type.lanes() as usize;
        match self.site.operation.meaning.action {
            Behaviour::None => {}
            Behaviour::Load(access) => _ = self.access(access, Port::Loads),
            Behaviour::Store { access, value } => {
                let (guards, happens) = self.access(access, Port::Stores(self.latency()));
                let bytes = self.form.data_type.bits() as usize / 8;
                let mask = Bits::from_iter(guards.into_iter().flat_map(|it| vec![it; bytes]));
                self.drive(Port::Mask, resized(&mask, 16, false));
                self.check(value, lanes, happens);
                let stored = self.lowering.value(value, lanes).concat();
                self.drive(Port::Stored, stored);
            }
            Behaviour::Branch { condition, target } => {
                self.check(condition, 1, ONE);
                let taken = self.lowering.holds(condition, 1);
                let (to, is_computed) = match target {
                    BranchTarget::Label(_) => (resized(&self.label, 32, false), ZERO),
                    BranchTarget::Computed(to) => (self.word(to, taken[0]), ONE),
                };
                self.drive(Port::Taken, taken);
                self.drive(Port::Target, to);
                self.drive(Port::IsComputed, vec![is_computed]);
                self.drive(Port::Stall, constant((self.latency() - 1).into(), 6));
            }
            Behaviour::Fork { mask, .. } => {
                let mask = self.word(mask, ONE);
                self.drive(Port::Forks, vec![ONE]);
                self.drive(Port::Forked, resized(&mask, MOST_SEQUENCERS.into(), false));
                self.drive(Port::Target, resized(&self.label, 32, false));
                self.drive(Port::Stall, constant((self.latency() - 1).into(), 6));
            }
            Behaviour::SetFlag { flag, value } => {
                self.check(value, 1, ONE);
                let bit = self.lowering.holds(value, 1);
                self.drive(Port::SetsFlag(flag), vec![ONE]);
                self.drive(Port::Flag, bit);
            }
            Behaviour::Ticket { step } => {
                let step = self.word(step, ONE);
                self.drive(Port::TicketStep, step);
            }
            Behaviour::Print(ref items) => {
                for (id, lanes) in request::printed(items, lanes) {
                    self.check(id, lanes, ONE);
                }
                let requests = request::of_print(items, lanes, &mut self.lowering);
                self.request(requests);
            }
            Behaviour::Host { request, argument } => {
                let words = [request, argument].map(|it| self.word(it, ONE));
                self.request(vec![request::of_call(words.concat())]);
            }
            Behaviour::Grid {
                action,
                ref operands,
            } => {
                let mut call = constant(action as u128, 2);
                call.extend(operands.iter().flat_map(|&it| self.word(it, ONE)));
                self.drive(Port::CallsGrid, vec![ONE]);
                self.drive(Port::GridCall, resized(&call, 2 + 3 * 32, false));
            }
            Behaviour::Fetch {
                local,
                common,
                bytes,
            } => {
                let value = [local, common, bytes].map(|it| self.word(it, ONE)).concat();
                self.drive(Port::Fetches, vec![ONE]);
                self.drive(Port::Fetch, value.clone());
                // The host is asked just before the first bundle that may see the bytes.
                let latency = self.latency();
                self.form.results.push(Outcome {
                    destination: Destination::Fetch { latency },
                    due: latency,
                    value,
                    extends_sign: false,
                    register: Bits::new(),
                });
            }
        }
    }

    /// Gives whether each lane is accessed, and whether any is.
    fn access(&mut self, access: MemoryAccess, port: Port) -> (Bits, Bit) {
        let lanes = self.form.data_type.lanes() as usize;
        let guards = access
            .guard
            .map_or(vec![ONE; lanes], |it| self.lowering.holds(it, lanes));
        let mut happens = self.lowering.circuit.any(&guards);
        let in_guard = access.guard.map_or(ZERO, |it| self.fault(it, lanes, ONE));
        let in_address = self.fault(access.address, 1, happens);
        if access.never_faults {
            happens = self.lowering.circuit.and(happens, !in_address);
        }
        self.faults.extend([
            in_guard,
            if access.never_faults {
                ZERO
            } else {
                in_address
            },
        ]);
        let address = self.lowering.word(access.address);
        self.drive(port, vec![happens]);
        self.drive(Port::Address, address);
        self.drive(
            Port::AccessSize,
            constant(self.form.data_type.bytes().ilog2().into(), 3),
        );
        self.drive(Port::AnyAddress, vec![Bit::Constant(access.is_unaligned)]);
        self.drive(Port::NeverFaults, vec![Bit::Constant(access.never_faults)]);
        (guards, happens)
    }

    fn request(&mut self, requests: Vec<request::Request>) {
        let Some(last) = requests.len().checked_sub(1) else {
            return;
        };
        let fails = self.lowering.circuit.any(&self.faults);
        self.drive(Port::Requests, vec![!fails]);
        self.drive(Port::LastRequest, constant(last as u128, 16));
        for (number, request) in (0..).zip(requests) {
            self.drive(Port::Request(number), request.descriptor);
            self.drive(Port::RequestData(number), request.data);
        }
    }

    fn results(&mut self) {
        let Site {
            target,
            unit,
            operation,
            ..
        } = self.site;
        let (own, mut fields) = (self.form.data_type, self.site.layout.first_destination..);
        for (result, data_type) in operation
            .meaning
            .results
            .iter()
            .zip(operation.result_types(own))
        {
            let latency = target.destination_latency(unit, self.form.opcode, result.storage);
            let destination = match result.storage {
                Storage::Result => Destination::Result,
                Storage::File => Destination::File,
                Storage::State(state) => Destination::State { state, latency },
            };
            let field = (result.storage != Storage::Result).then(|| fields.next());
            let bits = bits_for(destination.registers(target, unit).into()).into();
            let register = field
                .flatten()
                .map(|it| wires(Signal::Index(it as u8), 0, bits));
            let lanes = data_type.lanes() as usize;
            self.check(result.value, lanes, ONE);
            let mut value = self.lowering.value(result.value, lanes).concat();
            value.truncate(destination.bits(target, unit));
            self.form.results.push(Outcome {
                destination,
                due: latency - 1,
                extends_sign: lanes == 1 && data_type.is_signed() && data_type.bits() < 32,
                value,
                register: register.unwrap_or_default(),
            });
        }
    }
}
