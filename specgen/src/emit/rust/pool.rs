//! Arrays that many rows and tiles have in common. Each is written once, which keeps the generated
//! code quick to compile.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use std::collections::BTreeMap;

/// The element types whose arrays are shared, each with the name and comment of such an array.
const SHARED: [(&str, &str, &str); 7] = [
    ("DataType", "TYPES", "A list of data types."),
    ("Name", "NAMES", "A list of names."),
    ("Node", "NODES", "An operation's meaning, children first."),
    (
        "Parameter",
        "PARAMETERS",
        "How an operation reads its operands.",
    ),
    (
        "Placement",
        "PLACEMENTS",
        "Each unit that runs an operation.",
    ),
    ("Slot", "SLOTS", "The slots of a bundle."),
    ("Term", "TREE", "A side of a rule, in prefix order."),
];

#[derive(Default)]
pub struct Pool {
    pub items: TokenStream,
    /// By element type, and then by the text of the array.
    names: BTreeMap<&'static str, BTreeMap<String, Ident>>,
}

impl Pool {
    /// An expression for an array: the name of a static if it is shared, and else the array itself.
    pub fn array(&mut self, element: &'static str, rows: &[TokenStream]) -> TokenStream {
        let array = quote!([#(#rows),*]);
        let Some((_, prefix, about)) = SHARED.iter().find(|it| it.0 == element) else {
            return array;
        };
        let known = self.names.entry(element).or_default();
        let name = format_ident!("{prefix}_{}", known.len());
        let name = known.entry(array.to_string()).or_insert_with(|| {
            self.items.extend(static_array(&name, about, element, rows));
            name
        });
        quote!(#name)
    }
}

pub fn static_array(name: &Ident, about: &str, element: &str, rows: &[TokenStream]) -> TokenStream {
    let (about, count) = (
        doc(about),
        proc_macro2::Literal::usize_unsuffixed(rows.len()),
    );
    let element: TokenStream = element.parse().expect("it is a type's name");
    quote!(#about pub(super) static #name: [#element; #count] = [#(#rows),*];)
}

/// A comment in which rustdoc finds no tag or link, and rustc no character that it refuses, such as
/// one that changes the direction of text.
pub fn doc(text: impl AsRef<str>) -> TokenStream {
    let (text, mut line) = (text.as_ref(), String::from(" "));
    for (at, c) in text.char_indices() {
        let opens_tag = c == '<' && !text[at + 1..].starts_with([' ', '=', '<']);
        match c {
            _ if opens_tag || c == '[' || c == '\\' => line.extend(['\\', c]),
            ' '..='~' => line.push(c),
            _ => line.extend(c.escape_debug()),
        }
    }
    quote!(#[doc = #line])
}
