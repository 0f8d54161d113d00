//! A weighted random choice.

use fastrand::Rng;

/// Picks each choice with a probability in proportion to its weight.
pub fn weighted<T>(choices: impl IntoIterator<Item = (T, f64)>, random: &mut Rng) -> Option<T> {
    let (mut total, mut chosen) = (0.0, None);
    for (choice, weight) in choices.into_iter().filter(|choice| choice.1 > 0.0) {
        total += weight;
        if random.f64() * total < weight {
            chosen = Some(choice);
        }
    }
    chosen
}
