//! The registers that a call of each function may write, read from the listing itself.

use super::subject::{Place, Subject};
use bowyer_machine::asm::all_registers;
use bowyer_machine::lir::{Exit, FunctionId};
use bowyer_model::Register;
use cranelift_entity::{EntitySet, SecondaryMap};

pub struct Writes {
    /// The registers of files and states in which an instruction or a convention puts a value.
    lasting: EntitySet<Place>,
    /// Those that a function writes, or that any function does which its calls lead to.
    by_function: SecondaryMap<FunctionId, EntitySet<Place>>,
}

impl Writes {
    /// The blocks must fill the listing in order.
    pub fn new(subject: &Subject, callers: &SecondaryMap<FunctionId, Vec<FunctionId>>) -> Self {
        let mut writes = Writes {
            lasting: EntitySet::new(),
            by_function: SecondaryMap::new(),
        };
        let mut end = subject.listing.bundles.len();
        for (id, starts) in subject.layout.starts.iter().rev() {
            let start = starts.values().next().map_or(end, |&it| it as usize);
            let instructions = subject.listing.bundles[start..end].iter().flatten();
            for write in instructions.flat_map(|it| it.writes(subject.target)) {
                if let Register::File(..) | Register::State(..) = write.register {
                    writes.add(id, subject.place(write.register), callers);
                }
            }
            end = start;
        }
        // What the streams write is not followed: a function that forks may write every register.
        for (id, function) in &subject.program.functions {
            if function
                .blocks
                .values()
                .any(|it| matches!(it.exit, Exit::Fork { .. }))
            {
                let registers = all_registers(subject.target).into_iter();
                let lasting =
                    registers.filter(|it| matches!(it, Register::File(..) | Register::State(..)));
                lasting.for_each(|it| writes.add(id, subject.place(it), callers));
            }
        }
        let blocks = (subject.program.functions.values()).flat_map(|it| it.blocks.values());
        let arrivals = blocks.flat_map(|it| &it.arrivals).map(|pin| pin.register);
        let files = arrivals.filter(|it| matches!(it, Register::File(..)));
        writes.lasting.extend(files.map(|it| subject.place(it)));
        writes
    }

    fn add(
        &mut self,
        writer: FunctionId,
        place: Place,
        callers: &SecondaryMap<FunctionId, Vec<FunctionId>>,
    ) {
        self.lasting.insert(place);
        let mut pending = vec![writer];
        while let Some(id) = pending.pop() {
            if self.by_function[id].insert(place) {
                pending.extend(&callers[id]);
            }
        }
    }

    /// Whether the place is a register that keeps its contents while any of these functions runs.
    pub fn spare(&self, callees: &[FunctionId], place: Place) -> bool {
        let is_written = |&id: &FunctionId| self.by_function[id].contains(place);
        self.lasting.contains(place) && !callees.iter().any(is_written)
    }
}
