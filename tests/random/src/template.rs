//! Fills in templates of C at random.
//!
//! `<:a|:b:>` is one of its alternatives, and these may nest. `@x` is a fresh choice from the class
//! `x` of some [`Classes`], and `$x` is one choice that is the same throughout the template.

use crate::choice::pick;
use fastrand::Rng;
use std::collections::BTreeMap;

/// The letter of each class, and a template for its members.
pub type Classes = [(char, &'static str)];

pub fn expand(rng: &mut Rng, classes: &Classes, template: &str) -> String {
    fill(rng, classes, template, &mut BTreeMap::new())
}

fn fill(
    rng: &mut Rng,
    classes: &Classes,
    mut rest: &str,
    fixed: &mut BTreeMap<char, String>,
) -> String {
    let mut text = String::new();
    while let Some(first) = rest.chars().next() {
        if let Some(inside) = rest.strip_prefix("<:") {
            let alternatives;
            (alternatives, rest) = split_alternatives(inside);
            let chosen = pick(rng, &alternatives);
            text += &fill(rng, classes, chosen, fixed);
        } else if let '@' | '$' = first {
            let class = classes.iter().find(|it| rest[1..].starts_with(it.0));
            let &(name, choices) = class.expect("a template names known classes");
            let mut chosen = fill(rng, classes, choices, fixed);
            if first == '$' {
                chosen = fixed.entry(name).or_insert(chosen).clone();
            }
            text += &chosen;
            rest = &rest[2..];
        } else {
            text.push(first);
            rest = &rest[first.len_utf8()..];
        }
    }
    text
}

/// The alternatives that start this text, and what follows their end.
fn split_alternatives(text: &str) -> (Vec<&str>, &str) {
    let (mut alternatives, mut start, mut at, mut depth) = (Vec::new(), 0, 0, 0);
    loop {
        match (&text[at..at + 2], depth) {
            (mark @ ("|:" | ":>"), 0) => {
                alternatives.push(&text[start..at]);
                start = at + 2;
                if mark == ":>" {
                    return (alternatives, &text[start..]);
                }
            }
            ("<:", _) => depth += 1,
            (":>", _) => depth -= 1,
            ("|:", _) => {}
            _ => {
                at += 1;
                continue;
            }
        }
        at += 2;
    }
}
