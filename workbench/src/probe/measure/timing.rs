//! Measures latencies without a clock, on a machine that has no interlocks.
//!
//! A unit issues one operation in each of 64 cycles, with operands that give a different result
//! each time. What its result register holds in the next cycle was issued one latency before.
//!
//! An operation may have fewer than 64 results; a comparison has two. With n results, the latency
//! is written in base n, and one trial finds each digit: the instruction that would be seen at
//! latency l gives the result that stands for that digit of l - 1.

use super::route::{Place, Routes};
use crate::probe::error::Result;
use crate::probe::limits::MAX_LATENCY;
use crate::probe::listing::{Listing, Operand, Stimuli};
use crate::probe::session::Session;
use bowyer_model::{Effect, Opcode, UnitId};
use std::collections::BTreeMap;

/// A listing takes no more trials once it is this long.
const ENOUGH_BUNDLES: usize = 100_000;

/// For each operation that has a latency and that the machine runs, on each unit.
pub type Latencies = BTreeMap<(UnitId, Opcode), std::result::Result<u16, Obstacle>>;

/// Why a latency was not measured.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    ConstantResult,
    NoRoute,
    WrongResult,
}

/// An experiment that finds one digit of an operation's latency minus 1.
struct Trial<'a> {
    unit: UnitId,
    opcode: Opcode,
    stimuli: &'a Stimuli,
    /// The stimulus that stands for each digit.
    digits: Vec<usize>,
    /// What a 1 in this digit is worth.
    weight: usize,
}

/// `stimuli` is by opcode.
pub fn latencies(session: &mut Session, routes: &Routes, stimuli: &[Stimuli]) -> Result<Latencies> {
    let (mut latencies, trials) = plan(session, routes, stimuli);
    let digits = match session.print {
        Some(_) => confirmed_digits(session, routes, &trials)?,
        None => digits_by_status(session, routes, &trials)?,
    };
    for (trial, digit) in trials.iter().zip(digits) {
        let add_digit = |so_far: u16| {
            let latency = digit.map(|digit| usize::from(so_far) + digit * trial.weight);
            let latency = latency.filter(|&latency| latency <= MAX_LATENCY);
            Ok(latency.ok_or(Obstacle::WrongResult)? as u16)
        };
        (latencies.entry((trial.unit, trial.opcode))).and_modify(|it| *it = it.and_then(add_digit));
    }
    Ok(latencies)
}

/// Whether a bus still has its value long after it was written, if a known value can be put on one.
pub fn bus_holds(
    session: &mut Session,
    routes: &Routes,
    stimuli: &[Stimuli],
) -> Result<Option<bool>> {
    let outline = session.outline;
    let drivers = outline.units().filter(|&unit| outline.drives_buses(unit));
    let makers = drivers
        .flat_map(|unit| outline.opcodes_of(unit).map(move |opcode| (unit, opcode)))
        .filter(|&(unit, opcode)| session.runs(unit, opcode))
        .map(|(unit, opcode)| (unit, &stimuli[usize::from(opcode.0)]));
    // Not a small number, which an idle bus might happen to give.
    let mut large_values = makers.filter_map(|(unit, stimuli)| {
        let large = stimuli.choices.iter().position(|it| it.result > 1 << 30)?;
        (stimuli.effect != Effect::Store).then_some((unit, stimuli, large))
    });
    let (Some((unit, stimuli, index)), Some(&observer)) =
        (large_values.next(), routes.observers.first())
    else {
        return Ok(None);
    };
    let value = stimuli.choices[index].result;
    let mut listing = Listing::new(outline);
    listing.stimulate(unit, stimuli, index);
    listing.drain();
    listing.drive_bus(0, unit);
    listing.drain();
    routes.show(&mut listing, observer, Operand::Bus(0), value);
    let answer = session.run(&listing)?;
    let shown = session.print.is_none() || answer.numbers() == [value];
    Ok(Some(answer.accepted && shown))
}

/// Each latency that can be measured starts at 1, for its trials to add to.
fn plan<'a>(
    session: &Session,
    routes: &Routes,
    stimuli: &'a [Stimuli],
) -> (Latencies, Vec<Trial<'a>>) {
    let outline = session.outline;
    let (mut latencies, mut trials) = (Latencies::new(), Vec::new());
    let placed = (outline.units())
        .flat_map(|unit| outline.opcodes_of(unit).map(move |opcode| (unit, opcode)))
        .filter(|&(unit, opcode)| session.runs(unit, opcode) && outline.has_latency(opcode));
    for (unit, opcode) in placed {
        let stimuli = &stimuli[usize::from(opcode.0)];
        let start = if stimuli.choices.len() < 2 {
            Err(Obstacle::ConstantResult)
        } else if !routes.leads_from(landing(unit, stimuli)) {
            Err(Obstacle::NoRoute)
        } else {
            let digits = digits(stimuli, session.print.is_some());
            let weights = std::iter::successors(Some(1), |weight| Some(weight * digits.len()));
            trials.extend(
                weights
                    .take_while(|&it| it < MAX_LATENCY)
                    .map(|weight| Trial {
                        unit,
                        opcode,
                        stimuli,
                        digits: digits.clone(),
                        weight,
                    }),
            );
            Ok(1)
        };
        latencies.insert((unit, opcode), start);
    }
    (latencies, trials)
}

/// An exit status tells only two results apart, and the lesser must be the one that passes.
fn digits(stimuli: &Stimuli, prints: bool) -> Vec<usize> {
    let choices = &stimuli.choices;
    if prints {
        (0..choices.len()).collect()
    } else if choices[1].result.wrapping_sub(choices[0].result) <= 1 << 31 {
        vec![0, 1]
    } else {
        vec![1, 0]
    }
}

fn landing(unit: UnitId, stimuli: &Stimuli) -> Place {
    match stimuli.effect {
        Effect::Store => Place::Memory,
        _ => Place::Result(unit),
    }
}

/// Runs each trial twice, with other operands for the digits. A machine that computes a wrong
/// result may happen to give that of another digit, but is unlikely to do so both times.
fn confirmed_digits(
    session: &mut Session,
    routes: &Routes,
    trials: &[Trial],
) -> Result<Vec<Option<usize>>> {
    let reversed = trials.iter().map(|trial| Trial {
        digits: trial.digits.iter().rev().copied().collect(),
        ..*trial
    });
    let first = digits_by_output(session, routes, trials)?;
    let second = digits_by_output(session, routes, &reversed.collect::<Vec<_>>())?;
    let agreed = |(one, other): (Option<usize>, _)| one.filter(|_| one == other);
    Ok(first.into_iter().zip(second).map(agreed).collect())
}

/// A digit is `None` if the result is none that the operation's meaning gives.
fn digits_by_output(
    session: &mut Session,
    routes: &Routes,
    trials: &[Trial],
) -> Result<Vec<Option<usize>>> {
    let mut digits = Vec::new();
    while digits.len() < trials.len() {
        let (mut listing, mut batch) = (Listing::new(session.outline), Vec::new());
        for trial in &trials[digits.len()..] {
            trial.write(&mut listing, routes);
            batch.push(trial);
            if listing.bundles() >= ENOUGH_BUNDLES {
                break;
            }
        }
        let answer = session.run(&listing)?;
        let numbers = answer.numbers();
        if !answer.accepted || numbers.len() != batch.len() {
            return Err(format!(
                "the machine answered {} of {} trials in a listing of {} bundles, though it had \
                 accepted each operation and link in it",
                numbers.len(),
                batch.len(),
                listing.bundles()
            ));
        }
        digits.extend(batch.iter().zip(numbers).map(|(trial, seen)| {
            let result = seen & trial.stimuli.mask;
            (0..trial.digits.len()).find(|&digit| trial.result(digit) == result)
        }));
    }
    Ok(digits)
}

fn digits_by_status(
    session: &mut Session,
    routes: &Routes,
    trials: &[Trial],
) -> Result<Vec<Option<usize>>> {
    let digit = |trial: &Trial| {
        let passed = session.accepts(|listing| trial.write(listing, routes))?;
        Ok(Some(usize::from(!passed)))
    };
    trials.iter().map(digit).collect()
}

impl Trial<'_> {
    fn result(&self, digit: usize) -> u32 {
        self.stimuli.choices[self.digits[digit]].result
    }

    fn write(&self, listing: &mut Listing, routes: &Routes) {
        for latency in (1..=MAX_LATENCY).rev() {
            let digit = (latency - 1) / self.weight % self.digits.len();
            listing.stimulate(self.unit, self.stimuli, self.digits[digit]);
        }
        let all_landed = listing.bundles() + MAX_LATENCY;
        routes.sample(listing, landing(self.unit, self.stimuli), self.result(0));
        listing.wait_until(all_landed);
    }
}
