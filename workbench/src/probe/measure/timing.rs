//! Measures latencies without a clock, on a machine that has no interlocks.
//!
//! A unit issues one operation in each of 64 cycles, with operands that give a different result
//! each time. What its result register holds in the next cycle was issued one latency before.
//!
//! An operation may have fewer than 64 results; a comparison has two. With n results, the latency
//! is written in base n, and one trial finds each digit: the instruction that would be seen at
//! latency l gives the result that stands for that digit of l - 1.
//!
//! An operation that occupies its unit, or uses a state, cannot issue in every cycle. It issues once
//! in each of several listings, which look for its result after different delays.

use super::occupancy::Occupancies;
use super::route::{Place, Routes};
use super::search::largest;
use crate::probe::error::Result;
use crate::probe::limits::MAX_LATENCY;
use crate::probe::listing::{Catalogue, Landing, Listing, Operand, Stimuli, after_setting};
use crate::probe::outline::Form;
use crate::probe::session::Session;
use bowyer_model::{Opcode, OperandKind, UnitId};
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
    NoClock,
    NeverTaken,
}

/// An experiment that finds one digit of an operation's latency minus 1.
struct Trial<'a> {
    form: Form,
    stimuli: &'a Stimuli,
    /// The stimulus that stands for each digit.
    digits: Vec<usize>,
    /// What a 1 in this digit is worth.
    weight: usize,
}

/// Those of all operations but prints and branches.
pub fn latencies(
    session: &mut Session,
    routes: &Routes,
    catalogue: &Catalogue,
    occupancies: &Occupancies,
) -> Result<Latencies> {
    let (mut latencies, mut trials) = (Latencies::new(), Vec::new());
    for form in session.repertoire.simplest_forms() {
        let (stimuli, key) = (catalogue.of(form), (form.unit, form.opcode));
        let occupancy = occupancies.get(&key).copied().flatten();
        let streams = occupancy == Some(1)
            && matches!(stimuli.landing, Landing::Result | Landing::Memory)
            && !session.outline.reads_state(form);
        let latency = match viewpoint(session, form, stimuli).filter(|it| routes.leads_from(it.1)) {
            _ if stimuli.landing == Landing::Nowhere => continue,
            None => Err(Obstacle::NoRoute),
            _ if stimuli.choices.len() < 2 => Err(Obstacle::ConstantResult),
            // The latency starts at 1, for its trials to add to.
            Some(_) if streams => {
                trials.extend(Trial::all(form, stimuli, !session.prints.is_empty()));
                Ok(1)
            }
            Some(view) => one_at_a_time(
                session,
                routes,
                (form, stimuli),
                view,
                occupancy.unwrap_or(1),
            )?,
        };
        latencies.insert(key, latency);
    }
    let digits = match session.prints.is_empty() {
        false => confirmed_digits(session, routes, &trials)?,
        true => digits_by_status(session, routes, &trials)?,
    };
    for (trial, digit) in trials.iter().zip(digits) {
        let add_digit = |so_far: u16| {
            let latency = digit.map(|digit| usize::from(so_far) + digit * trial.weight);
            let latency = latency.filter(|&latency| latency <= MAX_LATENCY);
            Ok(latency.ok_or(Obstacle::WrongResult)? as u16)
        };
        (latencies.entry((trial.form.unit, trial.form.opcode)))
            .and_modify(|it| *it = it.and_then(add_digit));
    }
    Ok(latencies)
}

/// Whether a bus still has its value long after it was written, if a known value can be put on one.
pub fn bus_holds(
    session: &mut Session,
    routes: &Routes,
    catalogue: &Catalogue,
) -> Result<Option<bool>> {
    let outline = session.outline;
    let forms = session.repertoire.simplest_forms().into_iter();
    // Not a small number, which an idle bus might happen to give.
    let mut large_values = forms
        .filter(|it| outline.drives_buses(it.unit))
        .filter_map(|form| {
            let stimuli = catalogue.of(form);
            let large = stimuli.choices.iter().position(|it| it.result > 1 << 30)?;
            (stimuli.landing == Landing::Result).then_some((form, stimuli, large))
        });
    let (Some((form, stimuli, index)), Some(&observer)) =
        (large_values.next(), routes.observers.first())
    else {
        return Ok(None);
    };
    let value = stimuli.choices[index].result;
    let mut listing = Listing::new(outline);
    session.stimulate(&mut listing, form, stimuli, index);
    listing.drain();
    listing.drive_bus(0, form.unit);
    listing.drain();
    routes.show(&mut listing, observer, Operand::Bus(0), value);
    let answer = session.run(&listing)?;
    let shown = session.prints.is_empty() || answer.numbers() == [value];
    Ok(Some(answer.accepted && shown))
}

/// The `get` that must first bring a result out of its state, and the place where it can be seen.
type Viewpoint = (Option<Form>, Place);

fn viewpoint(session: &Session, form: Form, stimuli: &Stimuli) -> Option<Viewpoint> {
    match stimuli.landing {
        Landing::Result | Landing::Memory => Some((None, landing(form.unit, stimuli))),
        Landing::State(state) => {
            let get = session.outline.isa.state(state).get;
            let get = session.repertoire.accessor(form.unit, state, get)?;
            Some((Some(get), Place::Result(get.unit)))
        }
        Landing::File | Landing::Nowhere => None,
    }
}

/// The latency is at least `least`, and the unit is free again by then.
fn one_at_a_time(
    session: &mut Session,
    routes: &Routes,
    (form, stimuli): (Form, &Stimuli),
    (get, place): Viewpoint,
    least: u16,
) -> Result<std::result::Result<u16, Obstacle>> {
    let Some((index, old)) = change(session, form, stimuli) else {
        return Ok(Err(Obstacle::ConstantResult));
    };
    let values = [old, stimuli.choices[index].result];
    let mut is_wrong = false;
    // The longest latency is tried too, so that a result that never lands is noticed.
    let latency = largest(least.into()..=MAX_LATENCY as u32 + 1, |latency| {
        let mut listing = Listing::new(session.outline);
        if let Landing::State(state) = stimuli.landing {
            session.set_state(&mut listing, form.unit, state, 0);
        } else {
            session.stimulate(&mut listing, form, stimuli, 0);
            listing.drain();
        }
        session.stimulate(&mut listing, form, stimuli, index);
        listing.space(latency - 1);
        if let Some(get) = get {
            listing.issue(get, &[]);
            listing.drain();
        }
        let seen = routes.which(session, listing, (place, stimuli.mask), values)?;
        is_wrong |= seen.is_none();
        Ok(seen == Some(0))
    })?;
    Ok(match is_wrong || latency as usize > MAX_LATENCY {
        true => Err(Obstacle::WrongResult),
        false => Ok(latency as u16),
    })
}

/// A stimulus that changes what its landing place holds, and what that holds before: the first
/// stimulus's result, or else what the state was set to.
fn change(session: &Session, form: Form, stimuli: &Stimuli) -> Option<(usize, u32)> {
    let Landing::State(state) = stimuli.landing else {
        return Some((1, stimuli.choices[0].result));
    };
    let mut kinds = session.outline.operation(form).operands.iter();
    let read = kinds.position(|&kind| kind == OperandKind::State(state));
    stimuli
        .choices
        .iter()
        .enumerate()
        .find_map(|(index, choice)| {
            let immediate = read.map_or(0, |at| choice.operands[at]);
            let old = after_setting(&session.outline.isa, state, immediate)? as u32;
            (old != choice.result).then_some((index, old))
        })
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
    match stimuli.landing {
        Landing::Memory => Place::Memory,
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

impl<'a> Trial<'a> {
    /// One for each digit.
    fn all(form: Form, stimuli: &'a Stimuli, prints: bool) -> impl Iterator<Item = Self> {
        let digits = digits(stimuli, prints);
        let base = digits.len();
        let weights = std::iter::successors(Some(1), move |weight| Some(weight * base));
        weights
            .take_while(|&it| it < MAX_LATENCY)
            .map(move |weight| Trial {
                form,
                stimuli,
                digits: digits.clone(),
                weight,
            })
    }

    fn result(&self, digit: usize) -> u32 {
        self.stimuli.choices[self.digits[digit]].result
    }

    fn write(&self, listing: &mut Listing, routes: &Routes) {
        for latency in (1..=MAX_LATENCY).rev() {
            let digit = (latency - 1) / self.weight % self.digits.len();
            listing.stimulate(self.form, self.stimuli, self.digits[digit]);
        }
        let all_landed = listing.bundles() + MAX_LATENCY;
        routes.sample(
            listing,
            landing(self.form.unit, self.stimuli),
            self.result(0),
        );
        listing.wait_until(all_landed);
    }
}
