//! Tells [`bounds`] what the interpreter does. In a run that does not check bounds, this does nothing.

use super::Interpreter;
use super::bounds::{self, Provenance, Reach};
use super::memory::Step;
use crate::input::Input;
use crate::{Binary, Function, Inst, MemoryOp, Op, Operand, Parameter, Symbol, Value};
use bowyer_model::{Behaviour, DataType, Expr, GridCall, Operation, Outcome};
use cranelift_entity::EntityRef;
use smallvec::{SmallVec, smallvec};

impl Interpreter<'_> {
    /// `reserved` is the end of what the compiler places.
    pub(super) fn declare_objects(&mut self, inputs: &[Input], reserved: u32) {
        let Some(bounds) = &mut self.bounds else {
            return;
        };
        bounds.compiler_end = reserved;
        bounds.reserved = vec![
            0..self.program.reserved,
            self.tile_reserved.start..self.tile_reserved.end(),
        ];
        for (id, global) in &self.program.globals {
            let (name, size, stride) = (format!("`{}`", global.name), global.size, None);
            let address = self.layout.address(Symbol::Global(id));
            bounds
                .objects
                .insert(address, bounds::Object { name, size, stride });
            for relocation in &global.relocations {
                if let Symbol::Global(_) = relocation.symbol {
                    let pointee = Provenance::object(self.layout.address(relocation.symbol));
                    bounds.store(
                        Reach {
                            kind: "store",
                            address: address + relocation.offset,
                            bytes: 4,
                        },
                        pointee,
                    );
                }
            }
        }
        for (index, (input, &address)) in inputs.iter().zip(&self.arguments).enumerate() {
            let Input::Array { bytes, common } = input else {
                continue;
            };
            let array = bounds::Object {
                name: format!("argument {}", index + 1),
                size: bytes.len() as u32,
                stride: match &self.program.parameters[index] {
                    Parameter::Pointer { element, .. } => Some(element.bytes() as u32),
                    _ => Some(4),
                },
            };
            if *common {
                bounds.common.insert(address, array);
            } else {
                bounds.objects.insert(address, array);
                self.provenance[self.call.function.params()[index].index()] =
                    Provenance::object(address);
            }
        }
    }

    fn provenance_of(&self, operand: Operand) -> Provenance {
        match operand {
            Operand::Value(value) => self.provenance[self.call.first_register + value.index()],
            Operand::Const(..) | Operand::Address(Symbol::Function(_), _) => Provenance::NUMBER,
            Operand::Address(symbol, _) => {
                Provenance::object(self.read(Operand::Address(symbol, 0)) as u32)
            }
        }
    }

    pub(super) fn provenance_of_all(&self, operands: &[Operand]) -> SmallVec<[Provenance; 8]> {
        match self.bounds {
            Some(_) => operands.iter().map(|&it| self.provenance_of(it)).collect(),
            None => SmallVec::new(),
        }
    }

    pub(super) fn set_provenance(&mut self, values: &[Value], provenance: &[Provenance]) {
        for (value, &provenance) in values
            .iter()
            .zip(provenance)
            .filter(|_| self.bounds.is_some())
        {
            self.provenance[self.call.first_register + value.index()] = provenance;
        }
    }

    /// Checks an instruction that is about to run, and gives its result a provenance.
    pub(super) fn track(&mut self, inst: &Inst) -> Step<()> {
        let of = |index: usize| self.provenance_of(inst.args[index]);
        let provenance = match (&inst.op, inst.memory_op()) {
            (_, Some(access)) => self.track_access(access)?,
            (&Op::Binary(op), _) => Provenance::of_binary(op, of(0), of(1)),
            (Op::Copy, _) => of(0),
            (Op::Select, _) => of(if self.read(inst.args[0]) as u32 != 0 {
                1
            } else {
                2
            }),
            _ => Provenance::of_any((0..inst.args.len()).map(of)),
        };
        self.set_provenance(&inst.results, &[provenance]);
        Ok(())
    }

    fn track_access(&mut self, op: MemoryOp) -> Step<Provenance> {
        let is_skipped = op.guard.is_some_and(|guard| self.read(guard) as u32 == 0);
        if is_skipped || op.access.speculation.is_some() {
            return Ok(Provenance::UNKNOWN);
        }
        let [base, offset] = op.address;
        let reach = Reach {
            kind: if op.stored.is_some() { "store" } else { "load" },
            address: (self.read(base) as u32).wrapping_add(self.read(offset) as u32),
            bytes: op.access.bytes.into(),
        };
        let address = Provenance::of_binary(
            Binary::Add,
            self.provenance_of(base),
            self.provenance_of(offset),
        );
        self.check(
            reach,
            address,
            op.stored.map(|value| self.provenance_of(value)),
        )
    }

    /// Which of a tile operation's operands make its address is not followed.
    pub(super) fn track_tile(
        &mut self,
        operation: &Operation,
        data_type: DataType,
        outcome: &Outcome,
        args: &[Operand],
        results: &[Value],
    ) -> Step<()> {
        if self.bounds.is_none() {
            return Ok(());
        }
        let any = Provenance::of_any(self.provenance_of_all(args));
        let meaning = &operation.meaning;
        // These loads are meant to reach past the end of an object.
        let may_stray = (meaning.access())
            .is_some_and(|it| it.never_faults || it.guard.is_some() && data_type.lanes() > 1);
        if let Behaviour::Grid { operands, .. } = &meaning.action
            && let Some(Expr::Operand(index)) = operands.get(1).map(|&it| meaning.node(it).expr)
            && self.provenance_of(args[usize::from(index)]).is_object()
        {
            self.is_out_of_bounds = true;
            return Err("this copy takes a local object for common memory, where only a `common` parameter of the entry point points".into());
        }
        let loaded = match outcome {
            Outcome::Load { .. } if may_stray => Some(Provenance::UNKNOWN),
            _ => self.track_action(outcome, any)?,
        };
        for (&result, assignment) in results.iter().zip(meaning.results.iter()) {
            let provenance = match loaded.filter(|_| meaning.reads_response(assignment.value)) {
                Some(loaded) if meaning.node(assignment.value).expr == Expr::Response => loaded,
                Some(loaded) => Provenance::of_any([any, loaded]),
                None => any,
            };
            self.set_provenance(&[result], &[provenance]);
        }
        Ok(())
    }

    /// Gives the provenance of what is loaded.
    fn track_action(&mut self, outcome: &Outcome, any: Provenance) -> Step<Option<Provenance>> {
        let bounds = self.bounds.as_ref().expect("only a checked run tracks");
        let (kind, address, bytes, stored) = match *outcome {
            Outcome::Load { address, bytes, .. } => ("load", address, bytes, None),
            Outcome::Store { address, mask, .. } => {
                let (first, last) = (mask.trailing_zeros(), mask.ilog2());
                (
                    "store",
                    address.wrapping_add(first),
                    last + 1 - first,
                    Some(any),
                )
            }
            Outcome::Fetch {
                local,
                common: address,
                bytes,
            } if bytes > 0 => {
                let checked = bounds.check_common(Reach {
                    kind: "fetch",
                    address,
                    bytes,
                });
                checked.inspect_err(|_| self.is_out_of_bounds = true)?;
                ("fetch", local, bytes, None)
            }
            Outcome::Grid(GridCall::Copy(it)) if it.bytes > 0 => {
                let checked = bounds.check_common(Reach {
                    kind: "copy",
                    address: it.common,
                    bytes: it.bytes,
                });
                checked.inspect_err(|_| self.is_out_of_bounds = true)?;
                let stored = (!it.is_outward).then_some(Provenance::UNKNOWN);
                ("copy", it.local, it.bytes, stored)
            }
            _ => return Ok(None),
        };
        let reach = Reach {
            kind,
            address,
            bytes,
        };
        self.check(reach, any, stored).map(Some)
    }

    /// Gives the provenance of what is loaded.
    fn check(
        &mut self,
        reach: Reach,
        address: Provenance,
        stored: Option<Provenance>,
    ) -> Step<Provenance> {
        let bounds = self.bounds.as_mut().expect("only a checked run tracks");
        (bounds.check(reach, address))
            .and_then(|()| self.copies.check(reach, stored.is_some()))
            .inspect_err(|_| self.is_out_of_bounds = true)?;
        Ok(match stored {
            Some(value) => {
                bounds.store(reach, value);
                value
            }
            None => bounds.load(reach),
        })
    }

    /// The allocator reaches outside a block for its header, so it sees only the whole heap.
    pub(super) fn track_call(&mut self) {
        let function = self.call.function;
        if self.bounds.is_none() || !is_allocator(function) {
            return;
        }
        for &param in function.params() {
            let provenance = Provenance::of_any([self.provenance_of(param.into())]);
            self.set_provenance(&[param], &[provenance]);
        }
        if let ("free", &[block]) = (&*function.name, function.params()) {
            let address = self.read(block.into()) as u32;
            self.resize_block(address, 0);
        }
    }

    /// The provenance of what the current call returns. A block of the heap becomes an object.
    pub(super) fn track_return(&mut self, results: &[Operand]) -> SmallVec<[Provenance; 8]> {
        let function = self.call.function;
        let is_outermost = || {
            !self
                .callers
                .last()
                .is_some_and(|it| is_allocator(it.function))
        };
        if self.bounds.is_some() && is_allocator(function) && is_outermost() {
            let word = |value: Value| self.read(value.into()) as u32;
            let size = match (&*function.name, function.params()) {
                ("malloc" | "realloc" | "aligned_alloc", &[.., size]) => Some(word(size)),
                ("calloc", &[count, size]) => Some(word(count).wrapping_mul(word(size))),
                _ => None,
            };
            if let (Some(size), &[result]) = (size, results)
                && let address @ 1.. = self.read(result) as u32
            {
                self.resize_block(address, size);
                return smallvec![Provenance::object(address)];
            }
        }
        self.provenance_of_all(results)
    }

    pub(super) fn resize_block(&mut self, address: u32, size: u32) {
        if let Some(bounds) = &mut self.bounds {
            bounds.blocks.insert(address, size);
        }
    }
}

/// Whether the function is part of the C library's allocator. Only the library has no source lines.
fn is_allocator(function: &Function) -> bool {
    const NAMES: [&str; 6] = [
        "malloc",
        "calloc",
        "realloc",
        "aligned_alloc",
        "posix_memalign",
        "free",
    ];
    function.location.line == 0 && NAMES.contains(&&*function.name)
}
