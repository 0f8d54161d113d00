//! What can be proved of one block by itself, and its reads and writes for the dataflow.

use super::{Place, Slots, Subject, Verdict};
use crate::asm::{Claim, Instruction, Kind, Operand};
use crate::lir::{self, Block, BlockData, Exit, FunctionId, Value};
use bowyer_model::{DataType, Effect, UnitId};
use smallvec::SmallVec;

/// What happens to places in a block, in order of time.
#[derive(Clone, Copy)]
pub enum Event {
    /// The place must hold the value.
    Use {
        place: Place,
        value: Value,
        bundle: u32,
    },
    /// A move reads a place. `narrow` if it carries only 32 bits.
    Send {
        place: Place,
        parcel: u32,
        narrow: bool,
    },
    /// That move lands.
    Receive { place: Place, parcel: u32 },
    /// An operation's result lands.
    Define { place: Place, value: Value },
}

pub(super) fn examine(
    subject: &Subject,
    function: FunctionId,
    block: Block,
    end: u32,
    slots: &mut Slots,
) -> Verdict<Vec<Event>> {
    let data = &subject.program.functions[function].blocks[block];
    let mut examiner = Examiner {
        subject,
        function,
        data,
        end,
        slots,
        issues: vec![SmallVec::new(); data.operations.len()],
        events: Vec::new(),
    };
    for bundle in subject.starts[function][block]..end {
        for instruction in &subject.listing.bundles[bundle as usize] {
            examiner.instruction(bundle, instruction).map_err(|cause| {
                format!(
                    "`{}` in bundle {bundle} {cause}",
                    instruction.display(subject.target)
                )
            })?;
        }
    }
    examiner.effects_keep_their_order()?;
    examiner.control_leaves_as_it_should(block)?;
    in_order_of_time(examiner.events)
}

struct Examiner<'a> {
    subject: &'a Subject<'a>,
    function: FunctionId,
    data: &'a BlockData,
    end: u32,
    slots: &'a mut Slots,
    /// For each operation, its instructions, earliest first.
    issues: Vec<SmallVec<[Issue<'a>; 1]>>,
    /// Each with its bundle. A write is dated by the first bundle that sees it.
    events: Vec<(u32, Event)>,
}

#[derive(Clone, Copy)]
struct Issue<'a> {
    instruction: &'a Instruction,
    bundle: u32,
    lands: u32,
}

impl<'a> Examiner<'a> {
    fn instruction(&mut self, bundle: u32, instruction: &'a Instruction) -> Verdict {
        let target = self.subject.target;
        let lands = bundle + instruction.latency(target);
        if lands > self.end && !matches!(instruction.effect(target), Effect::Print | Effect::Branch)
        {
            return Err("ends after its block".into());
        }
        let issue = Issue {
            instruction,
            bundle,
            lands,
        };
        match instruction.claim {
            Some(claim) => self.operation(issue, claim),
            None => self.added_move(issue),
        }
    }

    fn operation(&mut self, issue: Issue<'a>, claim: Claim) -> Verdict {
        let Issue {
            instruction,
            bundle,
            lands,
        } = issue;
        let differs = || format!("is not operation {}", claim.operation);
        let operation = self
            .data
            .operations
            .get(claim.operation as usize)
            .ok_or_else(differs)?;
        let form = operation
            .alternatives
            .get(usize::from(claim.alternative))
            .ok_or_else(differs)?;
        let same_kind = matches!(instruction.kind, Kind::Main { opcode, data_type, .. }
            if (opcode, data_type) == (form.opcode, form.data_type));
        if !same_kind || form.operands.len() != instruction.operands.len() {
            return Err(differs());
        }
        for (&intended, &operand) in form.operands.iter().zip(&instruction.operands) {
            match (intended, operand, self.read(instruction, operand)) {
                (lir::Operand::Value(value), _, Some(place)) => {
                    self.events.push((
                        bundle,
                        Event::Use {
                            place,
                            value,
                            bundle,
                        },
                    ));
                }
                (lir::Operand::Immediate(wanted), Operand::Immediate(given), _)
                    if wanted == given => {}
                (lir::Operand::Target, Operand::Immediate(_), _) => {}
                _ => return Err(differs()),
            }
        }
        match (self.written(instruction), operation.result) {
            (Some(place), Some(value)) => self.events.push((lands, Event::Define { place, value })),
            (None, None) => {}
            _ => return Err(differs()),
        }
        self.issues[claim.operation as usize].push(issue);
        Ok(())
    }

    fn added_move(
        &mut self,
        Issue {
            instruction,
            bundle,
            lands,
        }: Issue,
    ) -> Verdict {
        use Operand::Immediate;
        let roles = self.subject.target.isa.roles;
        let (from, to, narrow) = match (instruction.kind, &instruction.operands[..]) {
            (Kind::Write { .. } | Kind::Global { .. }, &[from]) => (
                self.read(instruction, from),
                self.written(instruction),
                false,
            ),
            (
                Kind::Main {
                    opcode,
                    data_type: DataType::Word,
                    ..
                },
                &[from],
            ) if opcode == roles.copy => (
                self.read(instruction, from),
                self.written(instruction),
                false,
            ),
            (
                Kind::Main {
                    opcode, data_type, ..
                },
                &[from, Immediate(address), Immediate(0)],
            ) if opcode == roles.store => (
                self.read(instruction, from),
                self.slot(address, data_type)?,
                data_type != DataType::Word,
            ),
            (
                Kind::Main {
                    opcode, data_type, ..
                },
                &[Immediate(address), Immediate(0)],
            ) if opcode == roles.load => (
                self.slot(address, data_type)?,
                self.written(instruction),
                data_type != DataType::Word,
            ),
            _ => (None, None, false),
        };
        let (from, to) = from.zip(to).ok_or("is neither an operation nor a move")?;
        let parcel = self.events.len() as u32;
        self.events.push((
            bundle,
            Event::Send {
                place: from,
                parcel,
                narrow,
            },
        ));
        self.events
            .push((lands, Event::Receive { place: to, parcel }));
        Ok(())
    }

    fn read(&self, instruction: &Instruction, operand: Operand) -> Option<Place> {
        instruction
            .register(operand)
            .map(|register| self.subject.numbers.of(register))
    }

    fn written(&self, instruction: &Instruction) -> Option<Place> {
        instruction
            .destination(self.subject.target)
            .map(|register| self.subject.numbers.of(register))
    }

    fn slot(&mut self, address: u32, data_type: DataType) -> Verdict<Option<Place>> {
        let whole = matches!(data_type, DataType::U32 | DataType::Word);
        whole
            .then(|| {
                self.slots
                    .place(self.subject, self.function, address, data_type.bytes())
            })
            .transpose()
    }

    /// Memory counts as one object. A load reads as it issues, and a store writes as it lands.
    fn effects_keep_their_order(&self) -> Verdict {
        let (mut last_read, mut last_write) = (0, 0);
        let mut last_print: Option<(u32, Option<UnitId>)> = None;
        for (index, issues) in self.issues.iter().enumerate() {
            let (Some(first), Some(last)) = (issues.first(), issues.last()) else {
                return Err(format!("operation {index} never issues"));
            };
            let effect = first.instruction.effect(self.subject.target);
            if issues.len() > 1 && !matches!(effect, Effect::Pure | Effect::Load) {
                return Err(format!("operation {index} has its effect twice"));
            }
            let in_order = match effect {
                Effect::Pure => true,
                Effect::Load => {
                    last_read = last_read.max(last.bundle);
                    first.bundle >= last_write
                }
                Effect::Store => {
                    first.lands > last_read.max(std::mem::replace(&mut last_write, first.lands))
                }
                Effect::Print => {
                    let moment = (first.bundle, first.instruction.kind.unit());
                    last_print.replace(moment) < Some(moment)
                }
                Effect::Branch => first.bundle + 1 == self.end && index + 1 == self.issues.len(),
            };
            if !in_order {
                return Err(format!(
                    "operation {index}, in bundle {}, is out of order",
                    first.bundle
                ));
            }
        }
        Ok(())
    }

    fn control_leaves_as_it_should(&self, block: Block) -> Verdict {
        let Subject {
            starts,
            listing,
            target,
            ..
        } = self.subject;
        let own = &starts[self.function];
        let closing = self.issues.last().map(|issues| issues[0].instruction);
        let branch = closing.filter(|it| it.effect(target) == Effect::Branch);
        let (taken, next) = match &self.data.exit {
            Exit::Local { taken, next } => (
                taken.as_ref().map(|it| own[it.to]),
                next.as_ref().map(|it| it.to),
            ),
            Exit::Call { callee, .. } => (Some(starts[*callee][Block::from_u32(0)]), None),
            Exit::Return { to, .. } => (Some(starts[to.0][to.1]), None),
            Exit::End if branch.is_none() && self.end as usize == listing.bundles.len() => {
                return Ok(());
            }
            Exit::End => (Some(listing.bundles.len() as u32), None),
        };
        if branch.and_then(|it| it.branch_target(target)) != taken {
            return Err(format!("its branch should lead to {taken:?}"));
        }
        match next {
            Some(next) if own[next] == self.end && next > block => Ok(()),
            None if branch.and_then(|it| it.fixed_direction(target)) == Some(true) => Ok(()),
            _ => Err("control can fall into the wrong block".into()),
        }
    }
}

/// Sorts the writes that a bundle sees before its reads.
fn in_order_of_time(mut events: Vec<(u32, Event)>) -> Verdict<Vec<Event>> {
    let key = |&(bundle, event): &(u32, Event)| match event {
        Event::Receive { place, .. } | Event::Define { place, .. } => (bundle, false, place),
        Event::Use { place, .. } | Event::Send { place, .. } => (bundle, true, place),
    };
    events.sort_unstable_by_key(key);
    for pair in events.windows(2) {
        if let (bundle, false, _) = key(&pair[0])
            && key(&pair[0]) == key(&pair[1])
        {
            return Err(format!(
                "two results reach one place just before bundle {bundle}"
            ));
        }
    }
    Ok(events.into_iter().map(|(_, event)| event).collect())
}
