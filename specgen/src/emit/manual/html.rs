//! The pieces of a page. Text from a tile or an ISA goes through [`code`] or `escaped`, and never
//! into an attribute. All other arguments are HTML.

use crate::emit::svg::escaped;
use crate::emit::text::joined;
use bowyer_model::{DataType, Opcode, Target};
use std::collections::HashMap;
use std::fmt::Display;
use std::hash::Hash;

/// A whole page, with `links` to its parts along the top.
pub fn document(title: &str, links: &str, main: &str) -> String {
    let style = include_str!("style.css");
    format!(
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
{style}</style>
</head>
<body>
<nav>{links}</nav>
<main>
{main}</main>
</body>
</html>
"#
    )
}

pub fn code(text: impl Display) -> String {
    format!("<code>{}</code>", escaped(&text.to_string()))
}

pub fn link(anchor: &str, label: &str) -> String {
    format!("<a href=\"#{anchor}\">{label}</a>")
}

pub fn operation_anchor(opcode: Opcode) -> String {
    format!("operation-{}", opcode.0)
}

pub fn operation_link(target: &Target, opcode: Opcode) -> String {
    let name = code(&target.isa.operation(opcode).name);
    link(&operation_anchor(opcode), &name)
}

pub fn operation_links(target: &Target, opcodes: impl IntoIterator<Item = Opcode>) -> String {
    joined(
        opcodes.into_iter().map(|it| operation_link(target, it)),
        ", ",
    )
}

/// As a listing spells it.
pub fn data_type(data_type: DataType) -> String {
    code(format_args!("{data_type:#}"))
}

pub fn paragraph(content: &str) -> String {
    format!("<p>{content}</p>\n")
}

pub fn heading(content: &str) -> String {
    format!("<h3>{content}</h3>\n")
}

pub fn table<Row: IntoIterator<Item = String>>(
    headings: &[&str],
    rows: impl IntoIterator<Item = Row>,
) -> String {
    let mut table = String::from("<div class=\"scroll\"><table>\n<tr>");
    table.extend(headings.iter().map(|it| format!("<th>{it}</th>")));
    for row in rows {
        table += "</tr>\n<tr>";
        table.extend(row.into_iter().map(|it| format!("<td>{it}</td>")));
    }
    table + "</tr>\n</table></div>\n"
}

/// Terms, each with its description.
pub fn definitions<'a>(entries: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let entry = |(term, description)| format!("<dt>{term}</dt><dd>{description}</dd>\n");
    format!(
        "<dl>\n{}</dl>\n",
        String::from_iter(entries.into_iter().map(entry))
    )
}

/// As in "1 byte" and "2 bytes".
pub fn counted(count: impl Into<u64>, noun: &str) -> String {
    match count.into() {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}

/// `first` alone, or from it to `last`.
pub fn span(first: impl Display, last: impl Display) -> String {
    let (first, last) = (first.to_string(), last.to_string());
    match first == last {
        true => first,
        false => format!("{first}–{last}"),
    }
}

/// Numbers with their runs shortened, as in "1, 2, 4–9".
pub fn numbers(numbers: &[u16]) -> String {
    if numbers.is_empty() {
        return "none".into();
    }
    let runs = numbers.chunk_by(|&a, &b| a + 1 == b).map(|run| match run {
        [first, _, .., last] => span(first, last),
        _ => joined(run, ", "),
    });
    joined(runs, ", ")
}

/// The items of each key, in the order in which the keys first occur.
pub fn grouped<Key: Clone + Eq + Hash, Item>(
    pairs: impl IntoIterator<Item = (Key, Item)>,
) -> Vec<(Key, Vec<Item>)> {
    let (mut groups, mut places) = (Vec::new(), HashMap::new());
    for (key, item) in pairs {
        let place = *places.entry(key).or_insert_with_key(|key| {
            groups.push((key.clone(), Vec::new()));
            groups.len() - 1
        });
        groups[place].1.push(item);
    }
    groups
}
