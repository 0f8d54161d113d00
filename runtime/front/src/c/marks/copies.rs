//! Whether a file's OpenMP clauses may give threads their own copies of memory, which streams would share.

use super::tokens::{Kind, Token};
use crate::pragma::COPYING;

/// These follow only the name of a number or a pointer.
const ARITHMETIC: [&str; 13] = [
    "+=", "-=", "*=", "|=", "&=", "^=", "++", "--", "*", "/", "%", "<", ">",
];

/// A loop's mark has the compiler test the variables of its own clauses. But another directive may
/// run within that loop, and in C++ a name may be a member or a reference, which no type shows.
pub fn may_copy_memory(tokens: &[Token]) -> bool {
    let directives = tokens
        .iter()
        .filter(|it| it.kind == Kind::Directive && it.text.starts_with("#pragma"));
    let directives = directives
        .map(Token::words)
        .filter(|it| it.get(1) == Some(&"omp"));
    let directives = Vec::from_iter(directives);
    let is_cpp = tokens
        .iter()
        .any(|it| it.macro_name() == Some("__cplusplus"));
    let mut names = directives.iter().flat_map(|it| copied_names(it));
    names.any(|name| is_cpp || directives.len() > 1 && !is_used_as_scalar(name, tokens))
}

fn copied_names<'a>(words: &[&'a str]) -> Vec<&'a str> {
    let clauses = (0..words.len()).filter(|&it| COPYING.contains(&words[it]));
    let lists = clauses.flat_map(|it| words.get(it + 2..)?.split(|&it| it == ")").next());
    let lists = lists.flat_map(|list| list.rsplit(|&it| it == ":").next());
    lists.flatten().copied().filter(|&it| it != ",").collect()
}

fn is_used_as_scalar(name: &str, tokens: &[Token]) -> bool {
    let uses = tokens.windows(2).filter(|it| it[0].text == name);
    let next = Vec::from_iter(uses.map(|it| it[1].text));
    next.iter().any(|it| ARITHMETIC.contains(it)) && !next.iter().any(|&it| it == "[" || it == ".")
}
