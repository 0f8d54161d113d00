//! Rewrites preprocessed text so that clang's output shows what it otherwise would not.
//!
//! Clang would act on a loop's pragmas itself or drop them, and says nothing of a local `restrict`
//! pointer. `loops.rs` and `pointers.rs` put marks in their place, which the LLVM reader knows.

mod copies;
mod loops;
mod pointers;
mod tokens;

use crate::options::Options;
use crate::pragma::LoopPragmas;
use bowyer_ir::diagnostics::Source;
use tokens::{Edit, Kind, Token};

/// Whether there may be anything to mark in the file, a header of the user's or a macro.
pub fn may_need_marks(source: &Source, options: &Options) -> bool {
    let includes_own = |line: &str| line.contains("include") && !line.contains('<');
    let text = source.text();
    text.contains("ragma")
        || text.contains("restrict")
        || text.lines().any(includes_own)
        || !options.include_folders.is_empty()
        || !options.definitions.is_empty()
}

/// Whether the text has a word that a mark may stand for. One that only `##` spells is missed, which
/// leaves its pragma or its pointer to clang.
pub fn has_keyword(text: &str) -> bool {
    let mut words = text.split(|c| !tokens::in_word(c));
    words.any(|it| LoopPragmas::KEYWORDS.contains(&it) || pointers::is_restrict(it))
}

/// The texts to try in turn, from the output of `clang -E -dD`. Clang refuses a pointer's marks
/// where a `goto` passes them, so the second text has only those for loops. There is no text if there
/// is nothing to mark.
pub fn marked_texts(preprocessed: &[u8], is_cpp: bool) -> Vec<Vec<u8>> {
    // Each byte is taken as a character, so that strings keep their bytes in any encoding.
    let text: String = preprocessed.iter().map(|&byte| char::from(byte)).collect();
    let tokens = tokens::split(&text);
    let code = tokens.iter().filter(|it| it.kind != Kind::Directive);
    let for_pointers = pointers::edits(&Vec::from_iter(code.copied()), is_cpp);
    let for_loops = loops::edits(&tokens);
    let mut choices = Vec::new();
    if !for_pointers.is_empty() {
        choices.push([&for_pointers[..], &for_loops].concat());
    }
    choices.extend((!for_loops.is_empty()).then_some(for_loops));
    let finish = |mut edits: Vec<Edit>| {
        // The macros have been expanded, and must not be again.
        let definitions = tokens.iter().filter(|it| it.macro_name().is_some());
        edits.extend(definitions.map(Token::removal));
        apply(&text, edits).chars().map(|it| it as u8).collect()
    };
    choices.into_iter().map(finish).collect()
}

fn apply(text: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut edited, mut done) = (String::new(), 0);
    for (range, replacement) in edits {
        edited.extend([&text[done..range.start], &replacement]);
        done = range.end;
    }
    edited + &text[done..]
}
