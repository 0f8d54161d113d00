//! Marks the scope of each local `restrict` pointer with two calls, across which clang moves no
//! access that matters. One takes the pointer's first value and returns it. The other is the
//! variable's clean-up, so it runs on every way out of the block.

use super::tokens::{Edit, Kind, Token, until};
use crate::llvm::{RESTRICT_END, RESTRICT_START};

const QUALIFIERS: [&str; 5] = [
    "const",
    "volatile",
    "restrict",
    "__restrict",
    "__restrict__",
];
/// A declaration with one of these is not of an ordinary local variable with a stated type.
const SPECIAL: [&str; 8] = [
    "static",
    "extern",
    "thread_local",
    "_Thread_local",
    "__thread",
    "constexpr",
    "auto",
    "cleanup",
];
/// What may stand between a function's parameters and its body.
const BEFORE_BODY: [&str; 6] = [")", "const", "noexcept", "override", "final", "mutable"];

pub fn is_restrict(word: &str) -> bool {
    QUALIFIERS.contains(&word) && word.contains("restrict")
}

/// `tokens` has no directives.
pub fn edits(tokens: &[Token], is_cpp: bool) -> Vec<Edit> {
    let mut edits = Vec::new();
    // The opening brackets around the current token.
    let mut open: Vec<usize> = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        match token.nesting() {
            1 => open.push(index),
            -1 => drop(open.pop()),
            _ if token.text == "=" && is_in_statement(tokens, &open) => {
                edits.extend(mark(tokens, index).into_iter().flatten());
            }
            _ => {}
        }
    }
    if !edits.is_empty() {
        edits.push(tokens[0].preceded_by(declarations(is_cpp)));
    }
    edits
}

/// On one line, so that no other line moves.
fn declarations(is_cpp: bool) -> String {
    // The clean-up gets the address of a pointer of any type. Only a `bool` can take them all.
    let (external, flag) = match is_cpp {
        true => ("extern \"C\"", "bool"),
        false => ("extern", "_Bool"),
    };
    format!(
        "{external} void *{RESTRICT_START}(void *); {external} void {RESTRICT_END}(void); \
        __attribute__((always_inline, nodebug)) static inline void \
        {RESTRICT_END}_of({flag} address) {{ {RESTRICT_END}(); }} "
    )
}

/// Whether the innermost bracket is a block or the head of a `for`, within a function.
fn is_in_statement(tokens: &[Token], open: &[usize]) -> bool {
    let before = |at: usize| tokens[at.saturating_sub(1)].text;
    let is_body = |&at: &usize| tokens[at].text == "{" && BEFORE_BODY.contains(&before(at));
    let holds_statements = |&at: &usize| tokens[at].text == "{" || before(at) == "for";
    open.last().is_some_and(holds_statements) && open.iter().any(is_body)
}

/// The edits for a `restrict` pointer whose initialiser follows the `=` at this index, if one does.
fn mark(tokens: &[Token], equals: usize) -> Option<[Edit; 2]> {
    let (before, after) = (&tokens[..equals], &tokens[equals + 1..]);
    let name = restricted_name(before)?;
    let mut declaration =
        (before.iter().rev()).take_while(|it| !matches!(it.text, ";" | "{" | "}"));
    let value = until(after, &[",", ";"]);
    let rest = &after[value.len()..];
    if declaration.any(|it| SPECIAL.contains(&it.text))
        || value.first()?.text == "{"
        || may_be_redirected(name, rest)
    {
        return None;
    }
    let cast = format!("(__typeof__({name}))");
    let start = format!(
        " __attribute__((cleanup({RESTRICT_END}_of))) = {cast}{RESTRICT_START}((void *){cast}("
    );
    let at = tokens[equals].start;
    Some([(at..at + 1, start), rest.first()?.preceded_by("))".into())])
}

/// The name in the declarator that the tokens end with, as in `*restrict p` or `(*restrict p)[8]`.
fn restricted_name<'a>(mut tokens: &[Token<'a>]) -> Option<&'a str> {
    while tokens.last()?.text == "]" {
        tokens = &tokens[..tokens.iter().rposition(|it| it.text == "[")?];
    }
    let mut earlier = tokens.iter().rev().skip_while(|it| it.text == ")");
    let name = earlier.next().filter(|it| it.kind == Kind::Word)?;
    let mut qualifiers = earlier
        .clone()
        .take_while(|it| QUALIFIERS.contains(&it.text));
    let sign = earlier.find(|it| !QUALIFIERS.contains(&it.text))?;
    (sign.text == "*" && qualifiers.any(|it| is_restrict(it.text))).then_some(name.text)
}

/// Whether the rest of the block may give the pointer a value that does not come from its first.
/// Accesses through it would then seem to avoid it.
fn may_be_redirected(name: &str, rest: &[Token]) -> bool {
    let mut depth = 0;
    let block = rest.iter().take_while(|token| {
        depth += i32::from(token.text == "{") - i32::from(token.text == "}");
        depth >= 0
    });
    let texts: Vec<_> = block.map(|it| it.text).collect();
    (1..texts.len()).any(|at| match (texts[at - 1], &texts[at..]) {
        _ if texts[at] != name => false,
        ("*" | "." | "->", _) | (_, [_, "[" | "->", ..]) => false,
        (_, [_, "=", own, "+" | "-", ..]) => *own != name,
        ("&", _) | (_, [_, "=", ..] | [_, ")", "=", ..]) => true,
        _ => false,
    })
}
