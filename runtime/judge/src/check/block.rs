//! What can be proved of one block by itself, and its reads and writes for the dataflow.

use super::decode::{Decoder, Deed};
use super::{Place, Subject, Verdict};
use bowyer_machine::asm::Instruction;
use bowyer_machine::lir::{Block, BlockData, Exit, FunctionId, Value};
use bowyer_model::{Effect, UnitId};
use smallvec::SmallVec;
use std::collections::BTreeSet;
use std::ops::Range;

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
    /// The place holds nothing known.
    Lose { place: Place },
    /// A pipelined loop renews a parameter, so that no place holds it.
    Forget { value: Value },
}

pub(super) fn examine(
    mut decoder: Decoder,
    block: Block,
    bundles: Range<u32>,
) -> Verdict<Vec<Event>> {
    let (subject, data) = (decoder.subject, decoder.data);
    let mut examiner = Examiner {
        subject,
        function: decoder.function,
        data,
        end: bundles.end,
        issues: vec![SmallVec::new(); data.operations.len()],
        reads: Vec::new(),
        writes: Vec::new(),
    };
    for bundle in bundles {
        let lose = |place| (bundle + 1, place, Event::Lose { place });
        examiner.writes.extend(subject.lapsing(bundle).map(lose));
        for instruction in &subject.listing.bundles[bundle as usize] {
            (decoder.decode(instruction))
                .and_then(|deed| examiner.instruction(bundle, instruction, deed))
                .map_err(|cause| subject.blame(instruction, bundle, &cause))?;
        }
    }
    examiner.effects_keep_their_order()?;
    examiner.faults_keep_their_place_among_prints()?;
    examiner.control_leaves_as_it_should(block)?;
    in_order_of_time(examiner.reads, examiner.writes)
}

struct Examiner<'a> {
    subject: &'a Subject<'a>,
    function: FunctionId,
    data: &'a BlockData,
    end: u32,
    /// For each operation, its instructions, earliest first.
    issues: Vec<SmallVec<[Issue<'a>; 1]>>,
    /// Each with its bundle.
    reads: Vec<(u32, Event)>,
    /// Each with the first bundle that sees it, and its place.
    writes: Vec<(u32, Place, Event)>,
}

#[derive(Clone, Copy)]
struct Issue<'a> {
    instruction: &'a Instruction,
    bundle: u32,
    lands: u32,
}

impl<'a> Examiner<'a> {
    fn instruction(&mut self, bundle: u32, instruction: &'a Instruction, deed: Deed) -> Verdict {
        let target = self.subject.target;
        let lands = bundle + instruction.latency(target);
        let acts_later = instruction.destination(target).is_some()
            || instruction.effect(target) == Effect::Store;
        if lands > self.end && acts_later {
            return Err("ends after its block".into());
        }
        match deed {
            Deed::Operation {
                index,
                reads,
                writes,
            } => {
                let read = |(place, value)| {
                    (
                        bundle,
                        Event::Use {
                            place,
                            value,
                            bundle,
                        },
                    )
                };
                self.reads.extend(reads.into_iter().map(read));
                let write = |(place, value)| (lands, place, Event::Define { place, value });
                self.writes.extend(writes.map(write));
                self.issues[index].push(Issue {
                    instruction,
                    bundle,
                    lands,
                });
            }
            Deed::Move { from, to, narrow } => {
                let parcel = self.reads.len() as u32;
                let send = Event::Send {
                    place: from,
                    parcel,
                    narrow,
                };
                self.reads.push((bundle, send));
                self.writes
                    .push((lands, to, Event::Receive { place: to, parcel }));
            }
        }
        Ok(())
    }

    /// A load reads as it issues, and a store writes as it lands. Only the pairs that the schedule
    /// has turned round are asked whether they overlap.
    fn effects_keep_their_order(&self) -> Verdict {
        let operations = &self.data.operations;
        // The accesses so far, by the bundle in which each acts.
        let (mut loads, mut stores) = (BTreeSet::new(), BTreeSet::new());
        let mut last_print: Option<(u32, Option<UnitId>)> = None;
        for (index, issues) in self.issues.iter().enumerate() {
            let (Some(first), Some(last)) = (issues.first(), issues.last()) else {
                return Err(format!("operation {index} never issues"));
            };
            let effect = first.instruction.effect(self.subject.target);
            if issues.len() > 1 && !matches!(effect, Effect::Pure | Effect::Load) {
                return Err(format!("operation {index} has its effect twice"));
            }
            let overtakes = |accesses: &BTreeSet<(u32, usize)>, from: u32| {
                let mut overtaken = accesses.range((from, 0)..);
                overtaken.any(|&(_, it)| operations[it].overlap(&operations[index], 0) == Some(0))
            };
            let in_order = match effect {
                Effect::Pure => true,
                Effect::Load => {
                    loads.insert((last.bundle, index));
                    !overtakes(&stores, first.bundle + 1)
                }
                Effect::Store => {
                    let is_early =
                        overtakes(&loads, first.lands) || overtakes(&stores, first.lands);
                    stores.insert((first.lands, index));
                    !is_early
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

    /// A bundle's prints are written before anything in it faults.
    fn faults_keep_their_place_among_prints(&self) -> Verdict {
        let target = self.subject.target;
        // The latest bundles so far with a print, and with something else that may fault.
        let (mut print, mut fault) = (None, None);
        for (index, issues) in self.issues.iter().enumerate() {
            let bundle = Some(issues[0].bundle);
            if issues[0].instruction.effect(target) == Effect::Print {
                if bundle <= fault {
                    return Err(format!(
                        "operation {index} prints ahead of a possible fault"
                    ));
                }
                print = bundle;
            } else if self.data.operations[index].may_fault(target) {
                if bundle < print {
                    return Err(format!("operation {index} may fault ahead of a print"));
                }
                fault = fault.max(bundle);
            }
        }
        Ok(())
    }

    fn control_leaves_as_it_should(&self, block: Block) -> Verdict {
        let Subject {
            layout,
            listing,
            target,
            ..
        } = self.subject;
        let starts = &layout.starts;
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
            None if branch.and_then(|it| it.fixed_direction(target, None)) == Some(true) => Ok(()),
            _ => Err("control can fall into the wrong block".into()),
        }
    }
}

/// Sorts the writes that a bundle sees before its reads.
fn in_order_of_time(
    reads: Vec<(u32, Event)>,
    mut writes: Vec<(u32, Place, Event)>,
) -> Verdict<Vec<Event>> {
    let slot = |&(bundle, place, _): &(u32, Place, Event)| (bundle, place);
    writes.sort_unstable_by_key(slot);
    if let Some(pair) = writes.windows(2).find(|it| slot(&it[0]) == slot(&it[1])) {
        let bundle = pair[0].0;
        return Err(format!(
            "two results reach one place just before bundle {bundle}"
        ));
    }
    let writes = writes.into_iter().map(|(bundle, _, event)| (bundle, event));
    let mut events: Vec<_> = writes.chain(reads).collect();
    events.sort_by_key(|&(bundle, _)| bundle);
    Ok(events.into_iter().map(|(_, event)| event).collect())
}
