//! Replaces the pragmas before each loop by one that only a pipeliner would read. Clang runs none,
//! and passes the pragma's number on in the loop's metadata.

use super::copies::may_copy_memory;
use super::tokens::{Edit, Kind, Token, split, until};
use crate::pragma::LoopPragmas;
use rustc_hash::FxHashMap;

/// Within a loop, these OpenMP directives allow dependences that the loop's own otherwise rules out.
const ORDERING: [&str; 6] = [
    "ordered",
    "atomic",
    "scan",
    "critical",
    "flush",
    "threadprivate",
];
/// So do the words that start with these.
const ATOMICS: [&str; 6] = [
    "_Atomic",
    "__atomic_",
    "__c11_atomic_",
    "__sync_",
    "_Thread_local",
    "__thread",
];

pub fn edits(tokens: &[Token]) -> Vec<Edit> {
    let is_pragma =
        |token: &Token| token.kind == Kind::Directive && token.text.starts_with("#pragma");
    let orders = |token: &Token| matches!(token.words()[..], [_, "omp", word, ..] if ORDERING.contains(&word));
    let is_atomic = |token: &Token| {
        token.text == "thread_local" || ATOMICS.iter().any(|it| token.text.starts_with(it))
    };
    let has_ordering = tokens
        .iter()
        .any(|it| is_pragma(it) && orders(it) || is_atomic(it));
    let copies_memory = may_copy_memory(tokens);
    let (mut edits, mut macros) = (Vec::new(), FxHashMap::default());
    let mut pending: Option<LoopPragmas> = None;
    for (index, token) in tokens.iter().enumerate() {
        if let Some(name) = token.macro_name() {
            macros.insert(name, token.text);
        } else if is_pragma(token) {
            let mut pragmas = pending.clone().unwrap_or_default();
            if pragmas.add(&token.words()[1..]) {
                pending = Some(pragmas);
                edits.push(token.removal());
            }
        } else if token.kind != Kind::Directive
            && let Some(mut pragmas) = pending.take()
            && matches!(token.text, "for" | "while" | "do")
        {
            let test = condition(&tokens[index..]);
            // In an endless loop, all up to the first `break` is moved as a test would be.
            let is_endless = token.text != "do"
                && test
                    .iter()
                    .all(|it| it.kind != Kind::Word || it.text == "true");
            if has_ordering || is_endless || may_store(test) {
                pragmas.drop_promise();
            } else if copies_memory {
                pragmas.keep_in_order();
            }
            edits.push(token.preceded_by(mark(&pragmas, &macros, token.line)));
        }
    }
    edits
}

/// The test at the top of the loop that the tokens start with.
fn condition<'t, 'a>(tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    let head = until(tokens.get(2..).unwrap_or_default(), &[]);
    match tokens[0].text {
        "for" => until(
            head.get(until(head, &[";"]).len() + 1..)
                .unwrap_or_default(),
            &[";"],
        ),
        "while" => head,
        _ => &[],
    }
}

/// Clang moves a loop's test into the iteration before, where a store would break the promise.
fn may_store(test: &[Token]) -> bool {
    let compares = |text: &str| matches!(text, "==" | "!=" | "<=" | ">=");
    let assigns = |token: &Token| token.text.ends_with('=') && !compares(token.text);
    let steps = |token: &Token| matches!(token.text, "++" | "--");
    let reaches_memory = |token: &Token| matches!(token.text, "*" | "[" | "->");
    let calls =
        |run: &[Token]| run[0].kind == Kind::Word && run[0].text != "sizeof" && run[1].text == "(";
    test.iter().any(|it| assigns(it) || steps(it)) && test.iter().any(reaches_memory)
        || test.windows(2).any(calls)
}

/// The preprocessor leaves the macros in a pragma as they are. So those that it needs are defined
/// around it, from the latest directive for each name.
fn mark(pragmas: &LoopPragmas, macros: &FxHashMap<&str, &str>, line: u32) -> String {
    let number = pragmas.expression();
    let (mut needed, mut unread) = (Vec::new(), vec![&*number]);
    while let Some(text) = unread.pop() {
        for token in split(text.trim_start_matches('#')) {
            if let Some(&directive) = macros.get(token.text)
                && !needed.contains(&(token.text, directive))
            {
                needed.push((token.text, directive));
                unread.push(directive);
            }
        }
    }
    let mut lines = Vec::from_iter(needed.iter().map(|it| it.1.to_owned()));
    lines.push(format!(
        "#pragma clang loop pipeline_initiation_interval({number})"
    ));
    lines.extend(needed.iter().map(|it| format!("#undef {}", it.0)));
    format!("\n{}\n# {line}\n", lines.join("\n"))
}
