//! What debug information says about source lines, and access to its nodes.

use super::lexer::{Token, unescape_name};
use super::module::{Item, Module};
use std::path::Path;

impl Module {
    /// The first token of a field of a metadata node.
    pub fn field(&self, node: u32, name: &str) -> Option<Token<'_>> {
        let mut lexer = self.lexer(*self.metadata.get(&node)?);
        while !lexer.opens_line && lexer.token != Token::End {
            if lexer.advance() == Token::Label(name) {
                return Some(lexer.token);
            }
        }
        None
    }

    pub fn child(&self, node: u32, name: &str) -> Option<u32> {
        self.field(node, name)?.node()
    }

    pub fn number(&self, node: u32, name: &str) -> Option<u32> {
        self.field(node, name)?.word()?.parse().ok()
    }

    pub fn text(&self, node: u32, name: &str) -> Option<String> {
        match self.field(node, name)? {
            Token::Text(text) => Some(unescape_name(text)),
            _ => None,
        }
    }

    pub fn tuple(&self, node: u32) -> Vec<Token<'_>> {
        let mut members = Vec::new();
        if let Some(&start) = self.metadata.get(&node) {
            let mut lexer = self.lexer(start);
            while !lexer.opens_line && lexer.token != Token::End {
                if let Token::Sign('{' | ',') = lexer.advance() {
                    members.push(lexer.token);
                }
            }
        }
        members
    }

    /// The members of a tuple that are nodes.
    pub fn nodes(&self, tuple: u32) -> Vec<u32> {
        self.tuple(tuple)
            .into_iter()
            .filter_map(Token::node)
            .collect()
    }

    /// The number in a tuple such as `!{i64 16}`.
    pub fn last_number(&self, tuple: u32) -> Option<u32> {
        let line = self.lexer(*self.metadata.get(&tuple)?).rest_of_line();
        line.split_once('}')?
            .0
            .split_whitespace()
            .last()?
            .parse()
            .ok()
    }

    /// The line of a location or a function, if it has one.
    pub fn line(&self, node: u32) -> Option<u32> {
        self.number(node, "line").filter(|&line| line > 0)
    }

    pub fn scope(&self, location: u32) -> Option<u32> {
        self.child(location, "scope")
    }

    /// The location of the call that a location was inlined at, if it was.
    pub fn inlined_at(&self, location: u32) -> Option<u32> {
        self.child(location, "inlinedAt")
    }

    /// The node and the name of the function whose source holds a location.
    pub fn function_around(&self, location: u32) -> Option<(u32, String)> {
        let scopes = std::iter::successors(self.scope(location), |&inner| self.scope(inner));
        // Lexical blocks have no names. The limit ends a cycle in malformed metadata.
        let mut scopes = scopes.take(self.metadata.len());
        scopes.find_map(|node| {
            let mangled = self.text(node, "linkageName").filter(|_| self.is_cpp);
            Some((
                node,
                self.readable(&mangled.or_else(|| self.text(node, "name"))?),
            ))
        })
    }

    /// The path of the file that holds a scope or a function.
    pub fn file(&self, scope: u32) -> Option<String> {
        let file = self.child(scope, "file")?;
        let name = self.text(file, "filename")?;
        Some(match self.text(file, "directory") {
            Some(folder) if folder != "." => Path::new(&folder).join(name).display().to_string(),
            _ => name,
        })
    }

    /// The node that describes a defined function.
    pub fn subprogram(&self, function: &Item) -> Option<u32> {
        last_attachment(&self.source.text()[function.start..function.body.start])
    }

    /// Sorts functions as the source has them: first by whether they are in the main file. C++'s
    /// members, lambdas and templates have no position, since no program starts in one unasked.
    pub fn source_position(&self, function: &Item) -> Option<(bool, u32, u32, u32)> {
        let node = self.subprogram(function)?;
        let in_class = self.scope(node).and_then(|scope| self.field(scope, "tag"));
        if in_class.or(self.field(node, "templateParams")).is_some() {
            return None;
        }
        let name = |scope| {
            self.file(scope)
                .map(|path| Path::new(&path).file_name().map(Box::from))
        };
        let in_main_file: Option<Box<std::ffi::OsStr>> = name(node)?;
        let in_main_file = Some(in_main_file) == self.child(node, "unit").and_then(name);
        let inside = last_attachment(&self.source.text()[function.body.clone()]);
        let number = |name| inside.and_then(|node| self.number(node, name)).unwrap_or(0);
        Some((
            in_main_file,
            self.line(node)?,
            number("line"),
            number("column"),
        ))
    }
}

/// The node of the last `!dbg` in the text.
pub fn last_attachment(text: &str) -> Option<u32> {
    attachment(text, "!dbg")
}

/// The node of the last attachment of a kind, such as `!dbg`.
pub fn attachment(text: &str, kind: &str) -> Option<u32> {
    let mut marks = text.rmatch_indices('!').map(|(at, _)| &text[at..]);
    let rest = marks.find_map(|rest| rest.strip_prefix(kind)?.strip_prefix(" !"))?;
    rest[..rest.bytes().take_while(u8::is_ascii_digit).count()]
        .parse()
        .ok()
}
