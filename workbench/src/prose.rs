//! Words and numbers for people to read.

/// As in "a, b and c".
pub fn listed(items: &[impl AsRef<str>]) -> String {
    let items = Vec::from_iter(items.iter().map(AsRef::as_ref));
    match items.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    (letters
        .next()
        .map(|it| it.to_ascii_uppercase())
        .into_iter()
        .chain(letters))
    .collect()
}

/// With its thousands set apart.
pub fn amount(value: f64) -> String {
    let mut digits = format!("{:.0}", value.abs());
    for place in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(place, ',');
    }
    if value <= -0.5 {
        format!("-{digits}")
    } else {
        digits
    }
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// A file's name may hold anything, but YAML, XML and terminals give some characters a meaning.
pub fn one_line(text: &str) -> String {
    let is_unfit = |c: char| c.is_control() || "\u{2028}\u{2029}\u{fffe}\u{ffff}".contains(c);
    text.replace(is_unfit, " ")
}

/// Each line as a comment of a YAML file.
pub fn as_comment(text: &str) -> String {
    text.lines()
        .map(|it| format!("# {}\n", one_line(it)))
        .collect()
}
