//! What the metadata of a branch asks for its loop, and expects of its edges.

use super::debug::attachment;
use super::lexer::Token;
use super::module::{Module, ModuleKind};
use crate::pragma::unpack;
use bowyer_ir::{LoopHints, Unrolling, Vectorising};

impl Module {
    /// The hints on the branch that is this line of text, if its metadata has any.
    pub fn loop_hints(&self, branch: &str) -> Option<LoopHints> {
        let members = self.nodes(attachment(branch, "!llvm.loop")?);
        let mut hints = LoopHints::default();
        for &member in &members {
            let Some((name, number)) = self.loop_property(member) else {
                continue;
            };
            match (self.kind, name) {
                (ModuleKind::UserSource, "pipeline.initiationinterval") => hints = unpack(number),
                (ModuleKind::UserIr, _) => add_request(&mut hints, name, number),
                _ => {}
            }
        }
        // LLVM can leave one loop's metadata on the branch of another. A loop's own test has the place
        // at which the metadata says that the loop starts.
        let place = |node| ["line", "column", "inlinedAt"].map(|name| self.field(node, name));
        let is_own = || attachment(branch, "!dbg").map(place) == members.get(1).copied().map(place);
        if hints.safe_distance > 0 && !is_own() {
            hints.safe_distance = 0;
        }
        Some(hints).filter(|it| *it != LoopHints::default())
    }

    /// The weight of each edge, if the attachments in this text give any, as `__builtin_expect` does.
    pub fn branch_weights(&self, attachments: &str) -> Option<Vec<f64>> {
        let node = attachment(attachments, "!prof")?;
        let line = self.lexer(*self.metadata.get(&node)?).rest_of_line();
        let members = line.split_once("\"branch_weights\"")?.1.split_once('}')?.0;
        let numbers = members
            .split(',')
            .filter_map(|it| it.trim().strip_prefix("i32 "));
        // A weight is unsigned, though it is printed with a sign.
        let weights = numbers.map(|it| it.parse().ok().map(|it: i64| f64::from(it as u32)));
        weights
            .collect::<Option<Vec<_>>>()
            .filter(|it| it.len() > 1)
    }

    /// The name after `llvm.loop.`, and the number that follows it. `true` and no number give 1.
    fn loop_property(&self, node: u32) -> Option<(&str, u32)> {
        let mut lexer = self.lexer(*self.metadata.get(&node)?);
        let tokens = std::iter::from_fn(|| {
            (!lexer.opens_line && lexer.token != Token::End).then(|| lexer.advance())
        });
        let mut tokens = tokens.skip_while(|&it| it != Token::Sign('{')).skip(1);
        let Token::Meta(name) = tokens.next()? else {
            return None;
        };
        let number = match tokens.filter_map(Token::word).last() {
            None | Some("true") => 1,
            Some(word) => word.parse().unwrap_or(0),
        };
        Some((name.strip_prefix("llvm.loop.")?, number))
    }
}

/// `unroll.disable` is no request, since `-fno-unroll-loops` puts it on every loop.
fn add_request(hints: &mut LoopHints, name: &str, number: u32) {
    let count = u16::try_from(number).unwrap_or(u16::MAX);
    match (name, count) {
        ("unroll.enable" | "unroll.full", _) => hints.unrolling = Unrolling::Full,
        ("unroll.count", 1) => hints.unrolling = Unrolling::Never,
        ("unroll.count", 2..) => hints.unrolling = Unrolling::By(count),
        ("vectorize.enable", 0) | ("vectorize.width" | "vectorize.disable", 1) => {
            hints.vectorising = Vectorising::Never;
        }
        ("vectorize.width", 2..) => hints.vectorising = Vectorising::By(count),
        ("vectorize.enable", _) if hints.vectorising == Vectorising::Auto => {
            hints.vectorising = Vectorising::Wanted;
        }
        _ => {}
    }
}
