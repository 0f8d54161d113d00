//! The tokens of textual LLVM IR. A lexer can start anywhere, so text is only read when needed.

use bowyer_ir::diagnostics::{Error, Result, Source};
use std::str::FromStr;

/// Names and text keep their escapes, but lose their sigils and quotes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// A keyword or a number.
    Word(&'a str),
    Local(&'a str),
    Global(&'a str),
    /// What follows a `!`: empty before a brace.
    Meta(&'a str),
    Text(&'a str),
    /// A name and a colon.
    Label(&'a str),
    Sign(char),
    End,
}

#[derive(Clone)]
pub struct Lexer<'a> {
    source: &'a Source,
    pub token: Token<'a>,
    pub start: usize,
    end: usize,
    /// Whether the token is the first of its line.
    pub opens_line: bool,
}

fn in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-' | b'+' | b'#')
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a Source, start: usize) -> Self {
        let mut lexer = Lexer {
            source,
            token: Token::End,
            start,
            end: start,
            opens_line: true,
        };
        lexer.advance();
        lexer
    }

    /// Moves on, and gives the token that was current.
    pub fn advance(&mut self) -> Token<'a> {
        let text = self.source.text();
        let bytes = text.as_bytes();
        self.opens_line = false;
        loop {
            match bytes.get(self.end) {
                Some(b' ' | b'\t' | b'\x0c') => {}
                Some(b'\n') => self.opens_line = true,
                Some(b';') => {
                    self.end = self.line_end(self.end);
                    continue;
                }
                Some(b'/') if let Some(end) = self.comment_end(self.end) => {
                    self.opens_line |= text[self.end..end].contains('\n');
                    self.end = end;
                    continue;
                }
                _ => break,
            }
            self.end += 1;
        }
        self.start = self.end;
        let token = match bytes.get(self.start) {
            None => Token::End,
            Some(b'%') => Token::Local(self.name(1)),
            Some(b'@') => Token::Global(self.name(1)),
            Some(b'!') => Token::Meta(self.name(1)),
            Some(&first) if first == b'"' || in_name(first) => {
                let name = self.name(0);
                if bytes.get(self.end) == Some(&b':') {
                    self.end += 1;
                    Token::Label(name)
                } else if first == b'"' {
                    Token::Text(name)
                } else if matches!(name, "+nan" | "-nan" | "+snan" | "-snan") {
                    // The payload in brackets is part of the number.
                    self.end += text[self.end..self.line_end(self.end)]
                        .find(')')
                        .map_or(0, |n| n + 1);
                    Token::Word(&text[self.start..self.end])
                } else {
                    Token::Word(name)
                }
            }
            Some(_) => {
                let sign = text[self.start..].chars().next().unwrap_or_default();
                self.end += sign.len_utf8();
                Token::Sign(sign)
            }
        };
        std::mem::replace(&mut self.token, token)
    }

    fn name(&mut self, sigil: usize) -> &'a str {
        let rest = &self.source.text()[self.start + sigil..];
        if let Some(quoted) = rest.strip_prefix('"') {
            let length = quoted.find('"');
            self.end = self.start + sigil + length.map_or(rest.len(), |length| length + 2);
            return &quoted[..length.unwrap_or(quoted.len())];
        }
        let length = rest.bytes().take_while(|&byte| in_name(byte)).count();
        self.end = self.start + sigil + length;
        &rest[..length]
    }

    fn line_end(&self, from: usize) -> usize {
        let text = self.source.text();
        text[from..].find('\n').map_or(text.len(), |n| from + n)
    }

    /// Where the `/* */` comment that starts here ends. `None` if there is none, or it is not closed.
    fn comment_end(&self, start: usize) -> Option<usize> {
        let inside = self.source.text()[start..].strip_prefix("/*")?;
        Some(start + inside.find("*/")? + "/**/".len())
    }

    pub fn rest_of_line(&self) -> &'a str {
        &self.source.text()[self.start..self.line_end(self.start)]
    }

    pub fn skip_line(&mut self) {
        // Jumping is faster than reading tokens, but a comment may run past the end of the line.
        if !self.rest_of_line().contains("/*") {
            self.end = self.line_end(self.start);
        }
        self.advance();
        while !self.opens_line && self.token != Token::End {
            self.advance();
        }
    }

    pub fn peek(&self) -> Token<'a> {
        Lexer::new(self.source, self.end).token
    }

    pub fn eat_token(&mut self, token: Token) -> bool {
        let found = self.token == token;
        if found {
            self.advance();
        }
        found
    }

    pub fn eat(&mut self, sign: char) -> bool {
        self.eat_token(Token::Sign(sign))
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.eat_token(Token::Word(word))
    }

    pub fn expect(&mut self, sign: char) -> Result<()> {
        let found = self.eat(sign).then_some(());
        found.ok_or_else(|| self.expected(&format!("`{sign}`")))
    }

    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        let found = self.eat_word(word).then_some(());
        found.ok_or_else(|| self.expected(&format!("`{word}`")))
    }

    /// Takes a token of which `pick` makes something.
    pub fn take<T>(&mut self, what: &str, pick: impl FnOnce(Token<'a>) -> Option<T>) -> Result<T> {
        let picked = pick(self.token).ok_or_else(|| self.expected(what))?;
        self.advance();
        Ok(picked)
    }

    pub fn word(&mut self, what: &str) -> Result<&'a str> {
        self.take(what, Token::word)
    }

    pub fn number<T: FromStr>(&mut self) -> Result<T> {
        self.take("a number in range", |token| token.word()?.parse().ok())
    }

    pub fn local(&mut self) -> Result<&'a str> {
        self.take("a name that starts with `%`", |token| match token {
            Token::Local(name) => Some(name),
            _ => None,
        })
    }

    /// Whether a list has another item. Takes the comma before it, or else the closing sign.
    pub fn has_item(&mut self, close: char, is_first: bool) -> Result<bool> {
        if self.eat(close) {
            Ok(false)
        } else if is_first || self.eat(',') {
            Ok(true)
        } else {
            Err(self.expected(&format!("`,` or `{close}`")))
        }
    }

    /// Skips one token, or a bracket with all that it encloses.
    pub fn skip_group(&mut self) -> Result<()> {
        let (opening, mut depth) = (self.start, 0usize);
        loop {
            let start = self.start;
            match self.advance() {
                Token::Sign('/') => return Err(self.stray_slash(start)),
                Token::Sign('(' | '[' | '{' | '<') => depth += 1,
                Token::Sign(')' | ']' | '}' | '>') if depth > 0 => depth -= 1,
                Token::End if depth > 0 => return Err(self.unclosed(opening)),
                Token::End => return Err(self.expected("more")),
                _ => {}
            }
            if depth == 0 {
                return Ok(());
            }
        }
    }

    /// As [`Self::skip_group`] at a brace, but by bytes, which is several times faster.
    pub fn skip_braces(&mut self) -> Result<()> {
        let (bytes, mut depth) = (self.source.text().as_bytes(), 1usize);
        while depth > 0 {
            let next = |from: usize, wanted: fn(u8) -> bool| {
                let distance = bytes[from..].iter().position(|&byte| wanted(byte));
                let found = distance.ok_or_else(|| self.unclosed(self.start));
                found.map(|distance| from + distance + 1)
            };
            let mut end = next(self.end, |byte| {
                matches!(byte, b'{' | b'}' | b'"' | b';' | b'/')
            })?;
            match bytes[end - 1] {
                b'{' => depth += 1,
                b'}' => depth -= 1,
                b'"' => end = next(end, |byte| byte == b'"')?,
                b'/' => {
                    end = self
                        .comment_end(end - 1)
                        .ok_or_else(|| self.stray_slash(end - 1))?
                }
                _ => end = self.line_end(end),
            }
            self.end = end;
        }
        self.advance();
        Ok(())
    }

    fn stray_slash(&self, at: usize) -> Error {
        self.source
            .error(at..at + 1, "expected a comment between `/*` and `*/`")
    }

    fn unclosed(&self, at: usize) -> Error {
        let error = self
            .source
            .error(at..at + 1, "this bracket is never closed");
        error.help("the file may have been cut short")
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        self.source.error(self.start..self.end, message)
    }

    pub fn expected(&self, what: &str) -> Error {
        self.error(format!("expected {what}"))
    }
}

impl<'a> Token<'a> {
    pub fn word(self) -> Option<&'a str> {
        match self {
            Token::Word(word) => Some(word),
            _ => None,
        }
    }

    /// The number of a metadata node.
    pub fn node(self) -> Option<u32> {
        match self {
            Token::Meta(number) => number.parse().ok(),
            _ => None,
        }
    }
}

/// The bytes of quoted text, in which a backslash precedes two hex digits or another backslash.
pub fn unescape(text: &str) -> Vec<u8> {
    let (mut bytes, mut rest) = (Vec::with_capacity(text.len()), text);
    while let Some((plain, escaped)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let byte = escaped.get(..2).map(|hex| u8::from_str_radix(hex, 16));
        let (byte, after) = match byte {
            Some(Ok(byte)) => (byte, &escaped[2..]),
            _ => (b'\\', escaped.strip_prefix('\\').unwrap_or(escaped)),
        };
        bytes.push(byte);
        rest = after;
    }
    bytes.extend(rest.bytes());
    bytes
}

pub fn unescape_name(text: &str) -> String {
    String::from_utf8_lossy(&unescape(text)).into_owned()
}
