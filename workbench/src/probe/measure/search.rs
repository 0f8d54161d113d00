//! Searches that ask few questions, when each answer is only yes or no.

use crate::probe::error::Result;
use std::ops::RangeInclusive;

/// The largest number in the range for which `holds` is true, by exponential search. `holds` must be
/// true of the first number, and stay false once it is false. The commonest answers, the first
/// number and the powers of two, take the fewest questions.
pub fn largest(
    range: RangeInclusive<u32>,
    mut holds: impl FnMut(u32) -> Result<bool>,
) -> Result<u32> {
    let (mut fits, mut beyond) = (*range.start(), range.end() + 1);
    let mut next = fits + 1;
    while next < beyond && holds(next)? {
        fits = next;
        next = (next + 1).next_power_of_two();
    }
    beyond = beyond.min(next);
    next = fits + 1;
    while next < beyond {
        match holds(next)? {
            true => fits = next,
            false => beyond = next,
        }
        next = (fits + beyond).div_ceil(2);
    }
    Ok(fits)
}

/// The claims that are true, by adaptive group testing: a question can only ask whether all the
/// claims of a group are true, and a group that fails is bisected to find its first false claim.
///
/// Each group is sized to pass half the time. The chance that one claim is true starts at
/// `likelihood` and then follows the latest claims, so those that tend to agree should be adjacent.
pub fn true_claims<T: Copy>(
    mut claims: &[T],
    mut likelihood: f64,
    mut all_hold: impl FnMut(&[T]) -> Result<bool>,
) -> Result<Vec<T>> {
    /// The weight of the old estimate when one more claim is known.
    const DECAY: f64 = 0.9;
    let mut truths = Vec::new();
    while !claims.is_empty() {
        let even_chance = 0.5_f64.ln() / likelihood.min(0.999).ln();
        let size = (even_chance as usize).clamp(1, claims.len());
        let passed = all_hold(&claims[..size])?;
        let (mut good, mut bad) = (if passed { size } else { 0 }, size);
        while good + 1 < bad {
            let middle = good.midpoint(bad);
            match all_hold(&claims[good..middle])? {
                true => good = middle,
                false => bad = middle,
            }
        }
        truths.extend(&claims[..good]);
        likelihood = 1.0 - (1.0 - likelihood) * DECAY.powi(good as i32);
        if !passed {
            likelihood *= DECAY;
        }
        claims = &claims[bad..];
    }
    Ok(truths)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_size_is_found_without_a_question_outside_the_range() {
        for size in 3..=70 {
            let holds = |number| {
                assert!((4..=70).contains(&number));
                Ok(number <= size)
            };
            assert_eq!(largest(3..=70, holds), Ok(size));
        }
    }

    #[test]
    fn every_set_of_truths_is_found() {
        let claims: Vec<u32> = (0..9).collect();
        for (set, likelihood) in (0..512).flat_map(|set| [(set, 0.1), (set, 0.99)]) {
            let holds = |claim: &u32| set >> claim & 1 == 1;
            let found = true_claims(&claims, likelihood, |group| Ok(group.iter().all(holds)));
            assert_eq!(found, Ok((0..9).filter(holds).collect()));
        }
    }

    #[test]
    fn a_run_of_truths_takes_few_questions() {
        let mut questions = 0;
        let count = |_: &[u8]| {
            questions += 1;
            Ok(true)
        };
        assert_eq!(true_claims(&[0; 1000], 0.5, count).unwrap().len(), 1000);
        assert!(questions < 20, "{questions}");
    }
}
