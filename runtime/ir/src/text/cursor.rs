//! Splits the text into tokens, and reads the smallest pieces of the grammar.

use crate::diagnostics::{Error, Result, Source};
use std::str::FromStr;

/// A place in the text. A token is a slice of it: a word or a number, a name with its sigil, a
/// string with its quotes, `->`, or any other one character. The end is an empty token.
#[derive(Clone)]
pub struct Cursor<'a> {
    pub source: &'a Source,
    pub token: &'a str,
    /// The line of `token`, counted from 1.
    pub line: u32,
    rest: &'a str,
}

pub fn is_name_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '.'
}

impl<'a> Cursor<'a> {
    pub fn new(source: &'a Source) -> Self {
        let mut cursor = Cursor {
            source,
            token: "",
            line: 1,
            rest: source.text(),
        };
        cursor.advance();
        cursor
    }

    /// Returns the current token and moves to the next.
    pub fn advance(&mut self) -> &'a str {
        let mut rest = (self.rest).trim_start_matches(|c: char| c.is_whitespace() && c != '\n');
        if rest.starts_with(';') {
            rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
        }
        let (token, rest) = rest.split_at(token_length(rest));
        self.rest = rest;
        self.line += u32::from(self.token == "\n");
        std::mem::replace(&mut self.token, token)
    }

    /// The token after the current one.
    pub fn peek(&self) -> &'a str {
        let mut ahead = self.clone();
        ahead.advance();
        ahead.token
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.token == token;
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        match self.eat(token) {
            true => Ok(()),
            false => Err(self.expected(&format!("`{token}`"))),
        }
    }

    pub fn at_line_end(&self) -> bool {
        matches!(self.token, "\n" | "")
    }

    pub fn skip_blank_lines(&mut self) {
        while self.eat("\n") {}
    }

    pub fn end_line(&mut self) -> Result<()> {
        if !self.at_line_end() {
            return Err(self.expected("the end of the line"));
        }
        self.skip_blank_lines();
        Ok(())
    }

    /// A name with this sigil, which is included.
    pub fn name(&mut self, sigil: char, what: &str) -> Result<&'a str> {
        if self.token.len() < 2 || !self.token.starts_with(sigil) {
            return Err(self.expected(what));
        }
        Ok(self.advance())
    }

    /// The token as `read` takes it.
    pub fn take<T>(&mut self, what: &str, read: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        let value = read(self.token).ok_or_else(|| self.expected(what))?;
        self.advance();
        Ok(value)
    }

    pub fn parse<T: FromStr>(&mut self, what: &str) -> Result<T> {
        self.take(what, |token| token.parse().ok())
    }

    pub fn integer<T: TryFrom<i128>>(&mut self, what: &str) -> Result<T> {
        self.take(what, |token| integer(token)?.try_into().ok())
    }

    /// The `+4` or `-4` that may follow a symbol.
    pub fn offset(&mut self) -> Result<i32> {
        if !self.token.starts_with(['+', '-']) {
            return Ok(0);
        }
        self.integer("an offset of 32 bits, such as `+4`")
    }

    /// The `align N` that may follow a size.
    pub fn alignment(&mut self) -> Result<u32> {
        if !self.eat("align") {
            return Ok(DEFAULT_ALIGNMENT);
        }
        self.take("a power of two up to 2^28", |token| {
            let align = u32::try_from(integer(token)?).ok()?;
            (align.is_power_of_two() && align <= 1 << 28).then_some(align)
        })
    }

    /// Moves to the next of `stops` outside brackets, or to the line's end, and returns the text
    /// that it passed.
    pub fn text_until(&mut self, stops: &[&str]) -> &'a str {
        let text = self.source.text();
        let position = |token: &str| token.as_ptr() as usize - text.as_ptr() as usize;
        let start = position(self.token);
        let (mut end, mut depth) = (start, 0);
        while !self.at_line_end() && (depth > 0 || !stops.contains(&self.token)) {
            let token = self.advance();
            depth += i32::from(token == "{") - i32::from(token == "}");
            end = position(token) + token.len();
        }
        &text[start..end]
    }

    pub fn expected(&self, what: &str) -> Error {
        let found = match self.token {
            "" => "the end of the file".to_owned(),
            "\n" => "the end of the line".to_owned(),
            token => format!("`{token:.40}`"),
        };
        self.error(self.token, format!("expected {what}, not {found}"))
    }

    /// An error that underlines a token.
    pub fn error(&self, token: &str, cause: impl Into<String>) -> Error {
        self.source.error_in(token, cause)
    }
}

pub const DEFAULT_ALIGNMENT: u32 = 4;

fn token_length(text: &str) -> usize {
    let Some(first) = text.chars().next() else {
        return 0;
    };
    let is_number = first.is_ascii_digit() || matches!(first, '+' | '-');
    let mut previous = first;
    let mut rest = text.char_indices().skip(1);
    let end = match first {
        '-' if text.starts_with("->") => return 2,
        '"' => {
            let close = rest.find(|&(_, c)| c == '"' || c == '\n');
            close.map(|(index, c)| index + usize::from(c == '"'))
        }
        _ if is_number || is_name_character(first) || matches!(first, '%' | '@' | '$') => {
            let past = rest.find(|&(_, c)| {
                let follows_e = std::mem::replace(&mut previous, c).eq_ignore_ascii_case(&'e');
                !(is_name_character(c) || is_number && follows_e && matches!(c, '+' | '-'))
            });
            past.map(|(index, _)| index)
        }
        _ => return first.len_utf8(),
    };
    end.unwrap_or(text.len())
}

/// A decimal or hexadecimal number with an optional sign.
pub fn integer(token: &str) -> Option<i128> {
    let digits = token.strip_prefix(['-', '+']).unwrap_or(token);
    let magnitude = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    let magnitude = i128::from(magnitude.ok()?);
    Some(if token.starts_with('-') {
        -magnitude
    } else {
        magnitude
    })
}

/// The low `bits` of a number, if it fits that many bits as a signed or as an unsigned one.
pub fn wrap(number: i128, bits: u32) -> Option<u64> {
    let span = 1 << bits;
    let fits = (-span / 2..span).contains(&number);
    fits.then_some((number & (span - 1)) as u64)
}
