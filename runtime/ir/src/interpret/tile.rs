//! Runs the operations that a program names, by their meanings.

use super::Interpreter;
use super::memory::{STACK_START, Step};
use crate::{Operand, TileOp, Value};
use bowyer_model::{Environment, GridCall, Operation, Outcome};

impl<'a> Interpreter<'a> {
    /// Gives whether it is a branch that is taken.
    pub(super) fn tile(&mut self, op: &TileOp, args: &[Operand], results: &[Value]) -> Step<bool> {
        let operation = self.operation(op)?;
        let contents = op.contents(operation, self.isa, args, |arg| Some(self.read(arg)));
        let outcome = operation.evaluate(op.data_type, &contents, Environment::default());
        let outcome = outcome.map_err(|fault| fault.to_string())?;
        if let Outcome::Grid(call) = outcome {
            self.copies.complete(call.copies_left(), &mut self.memory)?;
        }
        self.track_tile(operation, op.data_type, &outcome, args, results)?;
        let is_taken = outcome == Outcome::Branch(true);
        let environment = Environment {
            response: self.act(outcome)?,
            ..Environment::default()
        };
        for (index, &result) in results.iter().enumerate() {
            let bits = operation.result(index, op.data_type, &contents, environment);
            self.write(
                &[result],
                &[bits.map_err(|fault| fault.to_string())?.unwrap_or(0)],
            );
        }
        Ok(is_taken)
    }

    fn operation(&mut self, op: &TileOp) -> Step<&'a Operation> {
        if let Some(&operation) = self.operations.get(&op.name.as_ptr()) {
            return Ok(operation);
        }
        let missing = || format!("{} has no operation `{}`", self.isa.name, op.name);
        let operation = op.find(self.isa).ok_or_else(missing)?;
        self.operations.insert(op.name.as_ptr(), operation);
        Ok(operation)
    }

    /// The copies that it waits for must have been completed.
    fn call_grid(&mut self, call: GridCall) -> Step<()> {
        let sent = match call {
            GridCall::Copy(it) if it.is_outward && it.bytes > 0 => {
                self.memory.bytes(it.local, it.bytes)?
            }
            _ => &mut [],
        };
        let received = self.output.call(call, sent)?;
        if let GridCall::Copy(transfer) = call {
            self.copies.start(transfer, received);
        }
        Ok(())
    }

    /// Gives the response.
    fn act(&mut self, outcome: Outcome) -> Step<u128> {
        match outcome {
            Outcome::None | Outcome::Branch(_) => {}
            Outcome::BranchTo(_) => return Err("the IR has no branch to a register".into()),
            Outcome::Fork(_) | Outcome::SetFlag { .. } => {
                return Err("the IR has one stream".into());
            }
            Outcome::Ticket(step) => {
                let next = self.tickets.wrapping_add(step);
                return Ok(std::mem::replace(&mut self.tickets, next).into());
            }
            Outcome::Load {
                address,
                bytes,
                never_faults,
            } => {
                let loaded = self.memory.load(address, bytes);
                return if never_faults {
                    Ok(loaded.unwrap_or(0))
                } else {
                    loaded
                };
            }
            Outcome::Store {
                address,
                bytes,
                value,
                mask,
            } => {
                let stored = value.unwrap_or(0).to_le_bytes();
                // On a tile the stack goes on, so lanes that are not stored may lie past the last object.
                let bytes = if address >= STACK_START {
                    mask.ilog2() + 1
                } else {
                    bytes
                };
                for (k, byte) in self.memory.bytes(address, bytes)?.iter_mut().enumerate() {
                    if mask >> k & 1 != 0 {
                        *byte = stored[k];
                    }
                }
            }
            Outcome::Fetch {
                local,
                common,
                bytes,
            } => self.memory.fetch(local, common, bytes)?,
            Outcome::Grid(call) => self.call_grid(call)?,
            Outcome::Host { request, argument } => {
                return self.output.request(request, argument).map(u128::from);
            }
            Outcome::Print(text) => (self.output.write_all(&text))
                .map_err(|cause| format!("cannot write the program's output: {cause}"))?,
        }
        Ok(0)
    }
}
