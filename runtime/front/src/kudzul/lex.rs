//! Text to tokens, with the little preprocessing that Kudzul-C has: `#define NAME tokens`.

use super::dialect::unsupported;
use crate::pragma::{self, LoopPragmas};
use bowyer_ir::diagnostics::{Result, Source};
use rustc_hash::FxHashMap;

/// How many tokens all macros together may expand to.
const EXPANSION_LIMIT: usize = 1 << 22;

/// Longer ones first.
const PUNCTUATION: [&str; 46] = [
    "<<=", ">>=", "...", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=",
    "-=", "*=", "/=", "%=", "&=", "|=", "^=", "(", ")", "[", "]", "{", "}", ";", ",", "?", ":",
    "+", "-", "*", "/", "%", "&", "|", "^", "~", "!", "<", ">", "=", ".",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Number,
    Character,
    String,
    Punctuation,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// What an error underlines: the text, or the use of the macro that it came from.
    pub site: &'a str,
    pub line: u32,
    /// What the loop pragmas just before it ask for, as a packed number.
    pub pragmas: u32,
}

/// The last token is [`Kind::End`].
pub fn tokens(source: &Source) -> Result<Vec<Token<'_>>> {
    let mut lexer = Lexer {
        source,
        rest: source.text(),
        line: 1,
        macros: FxHashMap::default(),
        expanded: 0,
        pragmas: LoopPragmas::default(),
        has_copies: false,
    };
    let mut tokens = Vec::new();
    loop {
        lexer.skip_space(true)?;
        if lexer.rest.starts_with('#') {
            lexer.directive()?;
            continue;
        }
        let (token, first) = (lexer.token()?, tokens.len());
        lexer.expand(token, &mut tokens)?;
        if let Some(next) = tokens.get_mut(first) {
            next.pragmas = std::mem::take(&mut lexer.pragmas).number();
        }
        if token.kind == Kind::End {
            if lexer.has_copies {
                (tokens.iter_mut()).for_each(|it| it.pragmas = pragma::in_order(it.pragmas));
            }
            return Ok(tokens);
        }
    }
}

struct Lexer<'a> {
    source: &'a Source,
    rest: &'a str,
    line: u32,
    macros: FxHashMap<&'a str, Vec<Token<'a>>>,
    expanded: usize,
    /// Those since the last token.
    pragmas: LoopPragmas,
    /// Some pragma would give threads copies of a variable, which streams might share.
    has_copies: bool,
}

impl<'a> Lexer<'a> {
    fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        self.line += taken.bytes().filter(|&byte| byte == b'\n').count() as u32;
        taken
    }

    /// Up to the end of the line, which a backslash continues.
    fn line_length(&self) -> usize {
        let mut ends = self.rest.match_indices('\n').map(|(end, _)| end);
        ends.find(|&end| !self.rest[..end].ends_with('\\'))
            .unwrap_or(self.rest.len())
    }

    fn skip_space(&mut self, across_lines: bool) -> Result<()> {
        loop {
            let length = match self.rest.as_bytes() {
                [b'/', b'/', ..] => self.line_length(),
                [b'/', b'*', ..] => match self.rest[2..].find("*/") {
                    Some(length) => length + 4,
                    None => {
                        return Err(self
                            .source
                            .error_in(&self.rest[..2], "this comment never ends"));
                    }
                },
                [b'\\', b'\n', ..] => 2,
                [b'\n', ..] if !across_lines => return Ok(()),
                _ => match self.rest.chars().next().filter(|c| c.is_whitespace()) {
                    Some(space) => space.len_utf8(),
                    None => return Ok(()),
                },
            };
            self.take(length);
        }
    }

    /// At the end of a line too, gives [`Kind::End`].
    fn token(&mut self) -> Result<Token<'a>> {
        let rest = self.rest;
        let run = |also: char| {
            rest.find(|c: char| !(c.is_alphanumeric() || c == '_' || c == also))
                .unwrap_or(rest.len())
        };
        let (kind, length) = match rest.chars().next() {
            None | Some('\n') => (Kind::End, 0),
            Some('0'..='9') => (Kind::Number, run('.')),
            Some('\'') => (Kind::Character, self.quoted(b'\'')?),
            Some('"') => (Kind::String, self.quoted(b'"')?),
            Some(c) if c.is_alphabetic() || c == '_' => (Kind::Word, run('_')),
            Some(c) => match PUNCTUATION.iter().find(|mark| rest.starts_with(**mark)) {
                Some(mark) => (Kind::Punctuation, mark.len()),
                None => {
                    return Err(self
                        .source
                        .error_in(&rest[..c.len_utf8()], format!("unexpected character {c:?}")));
                }
            },
        };
        let line = self.line;
        let text = self.take(length);
        Ok(Token {
            kind,
            text,
            site: text,
            line,
            pragmas: 0,
        })
    }

    fn quoted(&self, quote: u8) -> Result<usize> {
        let mut length = 1;
        loop {
            match self.rest.as_bytes().get(length) {
                Some(&byte) if byte == quote => return Ok(length + 1),
                Some(b'\\') => length += 2,
                None | Some(b'\n') => {
                    return Err(self
                        .source
                        .error_in(&self.rest[..1], "this quote is never closed"));
                }
                Some(_) => length += 1,
            }
        }
    }

    fn directive_token(&mut self) -> Result<Token<'a>> {
        self.skip_space(false)?;
        self.token()
    }

    fn directive(&mut self) -> Result<()> {
        self.take(1);
        let directive = self.directive_token()?;
        self.skip_space(false)?;
        match directive.text {
            "define" | "undef" => {
                let name = self.token()?;
                if name.kind != Kind::Word {
                    return Err(self.source.error_in(name.site, "expected a macro's name"));
                } else if self.rest.starts_with('(') {
                    return Err(unsupported(
                        self.source,
                        name.site,
                        "macros with parameters",
                    ));
                }
                let mut body = Vec::new();
                while let Some(token) =
                    Some(self.directive_token()?).filter(|token| token.kind != Kind::End)
                {
                    body.push(token);
                }
                match directive.text {
                    "define" => self.macros.insert(name.text, body),
                    _ => self.macros.remove(name.text),
                };
            }
            "include" if !self.rest.starts_with('<') => {
                return Err(unsupported(self.source, directive.site, "included files"));
            }
            "pragma" => self.pragma()?,
            "include" | "" => drop(self.take(self.line_length())),
            other => {
                return Err(unsupported(
                    self.source,
                    directive.site,
                    &format!("`#{other}`"),
                ));
            }
        }
        Ok(())
    }

    /// Any pragma but a loop's is passed over, whatever characters it has.
    fn pragma(&mut self) -> Result<()> {
        let (start, mut tokens) = ((self.rest, self.line), Vec::new());
        while let Ok(token) = self.directive_token()
            && token.kind != Kind::End
        {
            self.expand(token, &mut tokens)?;
        }
        self.has_copies |= tokens.iter().any(|it| pragma::COPYING.contains(&it.text));
        if !self
            .pragmas
            .add(&Vec::from_iter(tokens.iter().map(|it| it.text)))
        {
            (self.rest, self.line) = start;
        }
        self.take(self.line_length());
        Ok(())
    }

    /// A macro is taken out of the table while it expands, so that it cannot expand within itself.
    fn expand(&mut self, origin: Token<'a>, tokens: &mut Vec<Token<'a>>) -> Result<()> {
        let mut active = Vec::new();
        let mut next = Some(origin);
        loop {
            if let Some(token) = next {
                match self.macros.remove(token.text) {
                    Some(body) => active.push((token.text, body, 0)),
                    None => tokens.push(Token {
                        site: origin.site,
                        line: origin.line,
                        ..token
                    }),
                }
            }
            let Some((name, body, position)) = active.pop() else {
                return Ok(());
            };
            next = body.get(position).copied();
            match next {
                Some(_) => active.push((name, body, position + 1)),
                None => drop(self.macros.insert(name, body)),
            }
            self.expanded += 1;
            if self.expanded > EXPANSION_LIMIT {
                return Err(self.source.error_in(
                    origin.site,
                    format!("macros expand to more than {EXPANSION_LIMIT} tokens"),
                ));
            }
        }
    }
}
