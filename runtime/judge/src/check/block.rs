//! What can be proved of one block by itself, and its reads and writes for the dataflow.

use super::decode::{Action, Decoder, Definition};
use super::event::Event;
use super::exit;
use super::flights::{Outline, TimedAccess};
use super::reservations::Reservations;
use super::subject::{Place, Subject, Verdict};
use bowyer_machine::asm::Instruction;
use bowyer_machine::lir::{Block, BlockData};
use bowyer_model::{Effect, UnitId};
use smallvec::SmallVec;
use std::collections::BTreeSet;
use std::ops::Range;

pub(super) fn summarise(
    mut decoder: Decoder,
    block: Block,
    bundles: Range<u32>,
) -> Verdict<Outline> {
    let (subject, data) = (decoder.subject, decoder.data);
    let mut checker = BlockChecker {
        subject,
        data,
        end: bundles.end,
        issues: vec![SmallVec::new(); data.operations.len()],
        reads: Vec::new(),
        writes: Vec::new(),
    };
    let mut reservations = Reservations::default();
    for bundle in bundles.clone() {
        let lose = |place| (bundle + 1, place, Event::Lose { place });
        checker
            .writes
            .extend(subject.expiring_buses(bundle).map(lose));
        for instruction in &subject.listing.bundles[bundle as usize] {
            (reservations.issue(instruction, subject.target))
                .and_then(|()| decoder.decode(instruction))
                .and_then(|action| checker.instruction(bundle, instruction, action))
                .map_err(|cause| subject.describe(instruction, bundle, &cause))?;
        }
        reservations.tick();
    }
    checker.check_effect_order()?;
    checker.check_fault_order()?;
    let closing = checker.issues.last().map(|issues| issues[0].instruction);
    exit::check(subject, decoder.function, block, checker.end, closing)?;
    let mut accesses = Vec::new();
    for (operation, issue) in checker.issues.iter().map(|it| it[0]).enumerate() {
        match issue.instruction.effect(subject.target) {
            Effect::Load => accesses.push(TimedAccess {
                operation,
                is_store: false,
                acts: issue.bundle,
            }),
            Effect::Store => accesses.push(TimedAccess {
                operation,
                is_store: true,
                acts: issue.lands,
            }),
            _ => {}
        }
    }
    let events = sort_events(checker.reads, checker.writes)?;
    Ok(Outline {
        bundles,
        events,
        accesses,
        reservations,
    })
}

struct BlockChecker<'a> {
    subject: &'a Subject<'a>,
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

impl<'a> BlockChecker<'a> {
    fn instruction(
        &mut self,
        bundle: u32,
        instruction: &'a Instruction,
        action: Action,
    ) -> Verdict {
        let target = self.subject.target;
        let lands = bundle + instruction.latency(target);
        if matches!(action, Action::Move { latency, .. } if bundle + latency > self.end) {
            return Err("ends after its block".into());
        }
        match action {
            Action::Operation {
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
                for Definition {
                    place,
                    value,
                    latency,
                } in writes
                {
                    self.writes
                        .push((bundle + latency, place, Event::Define { place, value }));
                }
                self.issues[index].push(Issue {
                    instruction,
                    bundle,
                    lands,
                });
            }
            Action::Move {
                from,
                to,
                latency,
                filter,
            } => {
                let transfer = self.reads.len() as u32;
                let send = Event::Send {
                    place: from,
                    transfer,
                    filter,
                };
                self.reads.push((bundle, send));
                self.writes.push((
                    bundle + latency,
                    to,
                    Event::Receive {
                        place: to,
                        transfer,
                    },
                ));
            }
        }
        Ok(())
    }

    /// A load reads when it issues, and a store writes when its latency ends. Only the pairs that the
    /// schedule has reordered are tested for overlap.
    fn check_effect_order(&self) -> Verdict {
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
    fn check_fault_order(&self) -> Verdict {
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
}

/// Sorts the writes that a bundle sees before its reads.
fn sort_events(
    reads: Vec<(u32, Event)>,
    mut writes: Vec<(u32, Place, Event)>,
) -> Verdict<Vec<(u32, Event)>> {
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
    Ok(events)
}
