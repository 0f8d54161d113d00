//! Bundles to statements. A result is computed where it issues, and assigned where it lands.
//!
//! What is in flight at a branch belongs to the state of the machine, so a block that is entered
//! with different things in flight becomes a node for each.

use super::flow::{Exit, Flow, Input, Node, NodeData, Operation, Statement, Variable};
use super::parts::Parts;
use bowyer_ir::diagnostics::{Error, Result};
use bowyer_machine::asm::{Instruction, Kind, Listing, Operand, Write, argument_registers};
use bowyer_model::{Behaviour, DataType, Effect, Opcode, Register, Target, UnitId, Width};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::collections::BTreeMap;

pub fn remove_timing(listing: &Listing, tile: &Target, parts: &Parts) -> Result<Flow> {
    let branches = listing
        .instructions()
        .filter_map(|instruction| instruction.branch_target(tile));
    let mut reader = Reader {
        listing,
        tile,
        parts,
        targets: branches.collect(),
        flow: Flow::default(),
        variables: FxHashMap::default(),
        nodes: FxHashMap::default(),
        waiting: Vec::new(),
        statements: Vec::new(),
    };
    reader.start();
    // Real code repeats a block only a few times.
    let mut budget = 16 * listing.bundles.len() + 100_000;
    while let Some((node, in_flight)) = reader.waiting.pop() {
        let first = reader.flow.nodes[node].bundle;
        let (exit, cycles) = reader.block(first, in_flight);
        reader.flow.nodes[node] = NodeData {
            statements: std::mem::take(&mut reader.statements),
            exit,
            bundle: first,
        };
        budget = budget.checked_sub(cycles as usize).ok_or_else(|| {
            Error::new(
                "the listing has too many different sets of results in flight across its branches",
            )
        })?;
    }
    reader.flow.drop_needless_narrowing(&parts.isa);
    Ok(reader.flow)
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Name {
    Cell(Cell),
    /// A part of what lands in that cycle, counted from the start of the node.
    Pending {
        lands: u32,
        writeback: Writeback,
        part: usize,
    },
    /// An operand of the node's branch, as it was at the start of the cycle.
    Condition(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Cell {
    Register(Register),
    /// What `g` reads.
    Earlier(UnitId),
}

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Writeback {
    Result(Cell),
    /// A store or a fetch, with those of its operands that are immediates.
    Store {
        unit: UnitId,
        opcode: Opcode,
        data_type: DataType,
        immediates: SmallVec<[Option<u32>; 3]>,
    },
}

/// By the cycle that it lands in, with the line that issued it.
type InFlight = BTreeMap<(u32, Writeback), u32>;

struct Reader<'a> {
    listing: &'a Listing,
    tile: &'a Target,
    parts: &'a Parts,
    targets: FxHashSet<u32>,
    flow: Flow,
    variables: FxHashMap<Name, Variable>,
    nodes: FxHashMap<(u32, Vec<(u32, Writeback)>), Node>,
    waiting: Vec<(Node, InFlight)>,
    /// The statements of the current node.
    statements: Vec<Statement>,
}

impl Reader<'_> {
    /// Puts the arguments where the listing's own tile has them.
    fn start(&mut self) {
        let start = self.flow.nodes.push(NodeData::default());
        self.flow.arguments = self
            .listing
            .arguments
            .iter()
            .map(|_| self.flow.variables.push(()))
            .collect();
        let words = self
            .listing
            .result
            .as_ref()
            .map_or(0, |area| area.bytes() / 4);
        self.flow.result = (0..words).map(|_| self.flow.variables.push(())).collect();
        let mut values = vec![Input::Immediate(0); self.tile.isa.hidden_arguments.len()];
        values.extend(self.flow.arguments.iter().copied().map(Input::Variable));
        let mut values = values.into_iter();
        for (register, from) in argument_registers(self.tile).zip(&mut values) {
            let to = self.variable(Name::Cell(Cell::Register(register)));
            self.statements.push(Statement::Move { to, from });
        }
        for (address, value) in (0..).step_by(4).zip(values) {
            self.statements.push(Statement::word_access(
                self.tile.isa.roles.store,
                Some(value),
                address,
                None,
            ));
        }
        self.flow.nodes[start].statements = std::mem::take(&mut self.statements);
        self.flow.nodes[start].exit = Exit::Jump(self.node(0, &InFlight::new()));
    }

    /// Reads up to the next branch or branch target, and counts the cycles.
    fn block(&mut self, first: u32, mut in_flight: InFlight) -> (Exit, u32) {
        for (cycle, address) in (0..).zip(first..) {
            let Some(bundle) = self.listing.bundles.get(address as usize) else {
                return (self.end(&in_flight), cycle);
            };
            let branch = bundle
                .iter()
                .find(|it| it.effect(self.tile) == Effect::Branch);
            let branch = branch.map(|branch| self.branch(branch, &in_flight));
            if !self.issue(address, cycle, &mut in_flight) {
                return (Exit::Trap, cycle);
            }
            self.land(cycle + 1, &mut in_flight);
            if branch.is_some() || self.targets.contains(&(address + 1)) {
                let in_flight = self.carry_over(in_flight, cycle + 1);
                let exit = match branch {
                    None | Some((_, _, Some(false))) => {
                        Exit::Jump(self.node(address + 1, &in_flight))
                    }
                    Some((_, to, Some(true))) => Exit::Jump(self.node(to, &in_flight)),
                    Some((operation, to, None)) => Exit::Branch {
                        operation,
                        taken: self.node(to, &in_flight),
                        next: self.node(address + 1, &in_flight),
                    },
                };
                return (exit, cycle + 1);
            }
        }
        unreachable!("a listing has fewer bundles than that")
    }

    fn end(&mut self, in_flight: &InFlight) -> Exit {
        if in_flight
            .keys()
            .any(|(_, writeback)| matches!(writeback, Writeback::Store { .. }))
        {
            return Exit::Trap;
        }
        let start = self.listing.result.as_ref().map_or(0, |area| area.address);
        for (address, &word) in (start..).step_by(4).zip(&self.flow.result) {
            let load = self.tile.isa.roles.load;
            self.statements
                .push(Statement::word_access(load, None, address, Some(word)));
        }
        Exit::End
    }

    /// The branch, its target, and whether it is taken if that is already known.
    fn branch(
        &mut self,
        branch: &Instruction,
        in_flight: &InFlight,
    ) -> (Operation, u32, Option<bool>) {
        let mut operation = self.action(branch).expect("a branch is an action");
        for (index, operand) in operation.operands.iter_mut().enumerate() {
            self.save_operand(operand, Name::Condition(index));
        }
        let is_fetch = |(_, writeback): &(u32, Writeback)| {
            matches!(writeback, Writeback::Store { opcode, .. }
            if matches!(self.parts.isa.operation(*opcode).meaning.action, Behaviour::Fetch { .. }))
        };
        let fetching = in_flight.keys().any(is_fetch);
        let direction = branch.fixed_direction(self.tile, Some(fetching));
        (
            operation,
            branch.branch_target(self.tile).unwrap_or(0),
            direction,
        )
    }

    /// Issues all but the branch itself. False if two results would land in one register.
    fn issue(&mut self, address: u32, cycle: u32, in_flight: &mut InFlight) -> bool {
        for unit in self.listing.sent_ahead(address as usize, self.tile) {
            let result = self.variable(Name::Cell(Cell::Register(Register::Result(unit))));
            self.implied_move(
                Input::Variable(result),
                Cell::Earlier(unit),
                cycle,
                in_flight,
            );
        }
        for bus in self.listing.lapsing_buses(address as usize, self.tile) {
            let cell = Cell::Register(Register::Bus(bus));
            self.implied_move(Input::Immediate(0), cell, cycle, in_flight);
        }
        // As in the simulator, a bundle prints before anything in it can fault.
        let mut bundle: Vec<_> = self.listing.bundles[address as usize].iter().collect();
        bundle.sort_by_key(|it| it.effect(self.tile) != Effect::Print);
        for instruction in bundle {
            let action = self.act(instruction, cycle);
            let writes = (0..).zip(instruction.writes(self.tile));
            let results =
                writes.map(|(index, write)| self.result(instruction, index, write, cycle));
            for due in results.chain(action) {
                if in_flight.insert(due, instruction.location.line).is_some() {
                    return false;
                }
            }
        }
        true
    }

    fn implied_move(&mut self, from: Input, cell: Cell, cycle: u32, in_flight: &mut InFlight) {
        let writeback = Writeback::Result(cell);
        let to = self.pending(cycle + 1, &writeback, 0);
        self.statements.push(Statement::Move { to, from });
        in_flight.insert((cycle + 1, writeback), 0);
    }

    /// Computes one of the instruction's results, and says when and where it lands.
    fn result(
        &mut self,
        instruction: &Instruction,
        index: usize,
        write: Write,
        cycle: u32,
    ) -> (u32, Writeback) {
        let lands = cycle + write.latency;
        let writeback = Writeback::Result(Cell::Register(write.register));
        let to = self.pending(lands, &writeback, 0);
        let statement = match instruction.kind {
            Kind::Main {
                opcode, data_type, ..
            } if (opcode, data_type) != (self.tile.isa.roles.copy, DataType::Word) => {
                let part = self.parts.of(opcode).results[index];
                Statement::Operation {
                    to: Some(to),
                    operation: self.operation(instruction, part, data_type),
                }
            }
            kind => {
                let width = kind
                    .unit()
                    .map_or(Width::Word, |it| self.tile.unit(it).width);
                match self.input(instruction, instruction.operands[0]) {
                    Input::Variable(from) if width < Width::Word => {
                        Statement::Narrow { to, from, width }
                    }
                    from => Statement::Move { to, from },
                }
            }
        };
        self.statements.push(statement);
        (lands, writeback)
    }

    /// Does an action that gives no result. A store is only prepared, and this says when it lands.
    fn act(&mut self, instruction: &Instruction, cycle: u32) -> Option<(u32, Writeback)> {
        let mut operation = self.action(instruction)?;
        match instruction.effect(self.tile) {
            Effect::Branch => return None,
            Effect::Store => {}
            _ => {
                self.statements.push(Statement::Operation {
                    to: None,
                    operation,
                });
                return None;
            }
        }
        let lands = cycle + instruction.latency(self.tile);
        let writeback = Writeback::Store {
            unit: instruction.kind.unit()?,
            opcode: operation.opcode,
            data_type: operation.data_type,
            immediates: operation.operands.iter().map(|it| it.immediate()).collect(),
        };
        for (part, operand) in operation.operands.iter_mut().enumerate() {
            let writeback = writeback.clone();
            self.save_operand(
                operand,
                Name::Pending {
                    lands,
                    writeback,
                    part,
                },
            );
        }
        Some((lands, writeback))
    }

    fn land(&mut self, cycle: u32, in_flight: &mut InFlight) {
        while let Some(due) = in_flight
            .first_entry()
            .filter(|entry| entry.key().0 == cycle)
        {
            let ((_, writeback), line) = due.remove_entry();
            let statement = match writeback {
                Writeback::Result(cell) => {
                    let from = Input::Variable(self.pending(cycle, &writeback, 0));
                    Statement::Move {
                        to: self.variable(Name::Cell(cell)),
                        from,
                    }
                }
                Writeback::Store {
                    opcode,
                    data_type,
                    ref immediates,
                    ..
                } => {
                    let operand = |(part, immediate): (usize, &Option<u32>)| {
                        immediate.map_or_else(
                            || Input::Variable(self.pending(cycle, &writeback, part)),
                            Input::Immediate,
                        )
                    };
                    let operands = immediates.iter().enumerate().map(operand).collect();
                    Statement::Operation {
                        to: None,
                        operation: Operation {
                            opcode,
                            data_type,
                            operands,
                            line,
                        },
                    }
                }
            };
            self.statements.push(statement);
        }
    }

    /// Renumbers what is in flight from the next node's start. The soonest goes first, so that no move
    /// overwrites a variable that is still needed.
    fn carry_over(&mut self, in_flight: InFlight, cycles: u32) -> InFlight {
        let mut carried = InFlight::new();
        for ((lands, writeback), line) in in_flight {
            let parts = match &writeback {
                Writeback::Result(_) => 1,
                Writeback::Store { immediates, .. } => immediates.len(),
            };
            for part in 0..parts {
                let from = Input::Variable(self.pending(lands, &writeback, part));
                let to = self.pending(lands - cycles, &writeback, part);
                self.statements.push(Statement::Move { to, from });
            }
            carried.insert((lands - cycles, writeback), line);
        }
        carried
    }

    fn node(&mut self, bundle: u32, in_flight: &InFlight) -> Node {
        let mut new = || {
            let node = self.flow.nodes.push(NodeData {
                bundle,
                ..NodeData::default()
            });
            self.waiting.push((node, in_flight.clone()));
            node
        };
        // Any procedure may end the program, and a shared end would tie them together.
        if bundle as usize == self.listing.bundles.len() {
            return new();
        }
        *self
            .nodes
            .entry((bundle, in_flight.keys().cloned().collect()))
            .or_insert_with(new)
    }

    fn action(&mut self, instruction: &Instruction) -> Option<Operation> {
        let Kind::Main {
            opcode, data_type, ..
        } = instruction.kind
        else {
            return None;
        };
        Some(self.operation(instruction, self.parts.of(opcode).action?, data_type))
    }

    /// One part of an instruction, with its operands.
    fn operation(
        &mut self,
        instruction: &Instruction,
        opcode: Opcode,
        data_type: DataType,
    ) -> Operation {
        let operands = instruction
            .operands
            .iter()
            .map(|&operand| self.input(instruction, operand))
            .collect();
        Operation {
            opcode,
            data_type,
            operands,
            line: instruction.location.line,
        }
    }

    fn input(&mut self, instruction: &Instruction, operand: Operand) -> Input {
        let cell = match operand {
            Operand::Immediate(value) => return Input::Immediate(value),
            Operand::Earlier(unit) => Cell::Earlier(unit),
            _ => Cell::Register(
                instruction
                    .register(operand, self.tile)
                    .expect("the listing is legal"),
            ),
        };
        Input::Variable(self.variable(Name::Cell(cell)))
    }

    /// Saves an operand under a name that later writebacks leave alone.
    fn save_operand(&mut self, operand: &mut Input, name: Name) {
        if operand.variable().is_some() {
            let to = self.variable(name);
            let from = std::mem::replace(operand, Input::Variable(to));
            self.statements.push(Statement::Move { to, from });
        }
    }

    fn pending(&mut self, lands: u32, writeback: &Writeback, part: usize) -> Variable {
        self.variable(Name::Pending {
            lands,
            writeback: writeback.clone(),
            part,
        })
    }

    fn variable(&mut self, name: Name) -> Variable {
        *self
            .variables
            .entry(name)
            .or_insert_with(|| self.flow.variables.push(()))
    }
}
