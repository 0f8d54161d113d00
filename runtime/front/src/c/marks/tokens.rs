//! The tokens of preprocessed C and C++, which has no comments and no continued lines.

use std::ops::Range;

/// Text to take the place of a range of bytes.
pub type Edit = (Range<usize>, String);

/// The signs of several characters that matter here, longer ones first.
const SIGNS: [&str; 24] = [
    "<<=", ">>=", "<=>", "...", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||",
    "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "::",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Word,
    /// A whole line that starts with `#`.
    Directive,
    Other,
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
    /// In its own file, as the line markers tell.
    pub line: u32,
}

impl<'a> Token<'a> {
    /// The tokens of a directive, after the `#`.
    pub fn words(&self) -> Vec<&'a str> {
        split(&self.text[1..]).iter().map(|it| it.text).collect()
    }

    /// The macro that a directive defines or undefines.
    pub fn macro_name(&self) -> Option<&'a str> {
        let rest = (self.text.strip_prefix("#define ")).or(self.text.strip_prefix("#undef "))?;
        rest.split([' ', '(', '\r']).next()
    }

    pub fn removal(&self) -> Edit {
        (self.start..self.start + self.text.len(), String::new())
    }

    pub fn preceded_by(&self, text: String) -> Edit {
        (self.start..self.start, text)
    }

    /// 1 for an opening bracket, and -1 for a closing one.
    pub fn nesting(&self) -> i32 {
        match self.text {
            "(" | "[" | "{" => 1,
            ")" | "]" | "}" => -1,
            _ => 0,
        }
    }
}

/// The tokens before the first of `stops` outside brackets, or before a bracket that they did not open.
pub fn until<'t, 'a>(tokens: &'t [Token<'a>], stops: &[&str]) -> &'t [Token<'a>] {
    let mut depth = 0;
    let end = tokens.iter().position(|token| {
        depth += token.nesting();
        depth < 0 || depth == 0 && stops.contains(&token.text)
    });
    &tokens[..end.unwrap_or(tokens.len())]
}

pub fn split(text: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut start, mut line) = (Vec::new(), 0, 1u32);
    while let Some(first) = text[start..].chars().next() {
        let opens_line = start == 0 || text[..start].ends_with('\n');
        let (kind, length) = measure(&text[start..], opens_line);
        let text = &text[start..start + length];
        if !first.is_ascii_whitespace() {
            tokens.push(Token {
                kind,
                text,
                start,
                line,
            });
        }
        line = match text
            .strip_prefix("# ")
            .and_then(|it| it.split(' ').next()?.parse().ok())
        {
            Some(next) => u32::wrapping_sub(next, 1),
            None => line.wrapping_add(text.matches('\n').count() as u32),
        };
        start += length;
    }
    tokens
}

pub fn in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '$') || !c.is_ascii()
}

/// The kind and the length of the token that the text starts with.
fn measure(text: &str, opens_line: bool) -> (Kind, usize) {
    let up_to = |ends: &dyn Fn(char) -> bool| text.find(ends).unwrap_or(text.len());
    match text.chars().next().unwrap_or_default() {
        '#' if opens_line => (Kind::Directive, up_to(&|c| c == '\n')),
        quote @ ('"' | '\'') => (Kind::Other, quoted_length(text, quote)),
        '0'..='9' => (
            Kind::Other,
            up_to(&|c| !in_word(c) && !matches!(c, '.' | '\'')),
        ),
        first if in_word(first) => {
            let length = up_to(&|c| !in_word(c));
            raw_string_length(text, length).map_or((Kind::Word, length), |it| (Kind::Other, it))
        }
        _ => {
            let sign = SIGNS.iter().find(|&sign| text.starts_with(sign));
            (Kind::Other, sign.map_or(1, |it| it.len()))
        }
    }
}

fn quoted_length(text: &str, quote: char) -> usize {
    let mut is_escaped = true;
    let close = text.find(|c| {
        let ends = c == '\n' || c == quote && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        ends
    });
    close.map_or(text.len(), |at| at + 1)
}

/// For a string such as `R"x(...)x"`, whose prefix has this length.
fn raw_string_length(text: &str, prefix: usize) -> Option<usize> {
    let is_raw = matches!(&text[..prefix], "R" | "LR" | "uR" | "UR" | "u8R");
    let rest = text[prefix..].strip_prefix('"').filter(|_| is_raw)?;
    let close = format!("){}\"", rest.split_once('(')?.0);
    Some(prefix + 1 + rest.find(&close)? + close.len())
}
