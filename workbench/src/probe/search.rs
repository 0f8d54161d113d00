//! Searches that ask few questions, when each answer is only yes or no.

use super::Result;
use std::ops::RangeInclusive;

/// The largest number in the range of which `holds` is true. It is known of the first, and is true
/// up to some number and false beyond. The first and the powers of two are found soonest.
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
        *(if holds(next)? { &mut fits } else { &mut beyond }) = next;
        next = (fits + beyond).div_ceil(2);
    }
    Ok(fits)
}

/// The claims that are true, when a question can only ask whether all of a group are.
///
/// A group is as large as has an even chance, judged by the latest claims and at first by
/// `likelihood`. So claims that tend to agree should be next to each other.
pub fn sift<T: Copy>(
    mut claims: &[T],
    mut likelihood: f64,
    mut all_hold: impl FnMut(&[T]) -> Result<bool>,
) -> Result<Vec<T>> {
    /// The share of the estimate that outlasts each claim.
    const MEMORY: f64 = 0.9;
    let mut truths = Vec::new();
    while !claims.is_empty() {
        let even_chance = 0.5_f64.ln() / likelihood.min(0.999).ln();
        let size = (even_chance as usize).clamp(1, claims.len());
        let passed = all_hold(&claims[..size])?;
        let (mut good, mut bad) = (if passed { size } else { 0 }, size);
        while good + 1 < bad {
            let middle = good.midpoint(bad);
            *(if all_hold(&claims[good..middle])? {
                &mut good
            } else {
                &mut bad
            }) = middle;
        }
        truths.extend(&claims[..good]);
        likelihood = 1.0 - (1.0 - likelihood) * MEMORY.powi(good as i32);
        if !passed {
            likelihood *= MEMORY;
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
    fn every_set_of_truths_is_sifted_out() {
        let claims: Vec<u32> = (0..9).collect();
        for (set, likelihood) in (0..512).flat_map(|set| [(set, 0.1), (set, 0.99)]) {
            let holds = |claim: &u32| set >> claim & 1 == 1;
            let found = sift(&claims, likelihood, |group| Ok(group.iter().all(holds)));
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
        assert_eq!(sift(&[0; 1000], 0.5, count).unwrap().len(), 1000);
        assert!(questions < 20, "{questions}");
    }
}
