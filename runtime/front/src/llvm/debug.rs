//! What debug information says: source lines, and the C types of a function's parameters.

use super::lexer::{Token, unescape_name};
use super::module::{Item, Module};
use super::types::DEEPEST;
use bowyer_ir::Parameter;
use bowyer_model::DataType;
use std::path::Path;

impl Module {
    /// The first token of a field of a metadata node.
    fn field(&self, node: u32, name: &str) -> Option<Token<'_>> {
        let mut lexer = self.lexer(*self.metadata.get(&node)?);
        while !lexer.opens_line && lexer.token != Token::End {
            if lexer.advance() == Token::Label(name) {
                return Some(lexer.token);
            }
        }
        None
    }

    fn child(&self, node: u32, name: &str) -> Option<u32> {
        self.field(node, name)?.node()
    }

    fn number(&self, node: u32, name: &str) -> Option<u32> {
        self.field(node, name)?.word()?.parse().ok()
    }

    fn text(&self, node: u32, name: &str) -> Option<String> {
        match self.field(node, name)? {
            Token::Text(text) => Some(unescape_name(text)),
            _ => None,
        }
    }

    fn tuple(&self, node: u32) -> Vec<Token<'_>> {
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

    /// The line of a location or a function, if it has one.
    pub(super) fn line(&self, node: u32) -> Option<u32> {
        self.number(node, "line").filter(|&line| line > 0)
    }

    pub(super) fn scope(&self, location: u32) -> Option<u32> {
        self.child(location, "scope")
    }

    /// The location of the call that a location was inlined at, if it was.
    pub(super) fn inlined_at(&self, location: u32) -> Option<u32> {
        self.child(location, "inlinedAt")
    }

    /// The node and the name of the function whose source holds a location.
    pub(super) fn function_around(&self, location: u32) -> Option<(u32, String)> {
        let scopes = std::iter::successors(self.scope(location), |&inner| self.scope(inner));
        // Lexical blocks have no names. The limit ends a cycle in malformed metadata.
        let mut scopes = scopes.take(self.metadata.len());
        scopes.find_map(|node| Some((node, self.text(node, "name")?)))
    }

    /// The path of the file that holds a scope or a function.
    pub(super) fn file(&self, scope: u32) -> Option<String> {
        let file = self.child(scope, "file")?;
        let name = self.text(file, "filename")?;
        Some(match self.text(file, "directory") {
            Some(folder) if folder != "." => Path::new(&folder).join(name).display().to_string(),
            _ => name,
        })
    }

    /// The node that describes a defined function.
    pub(super) fn subprogram(&self, function: &Item) -> Option<u32> {
        last_attachment(&self.source.text()[function.start..function.body.start])
    }

    /// Sorts functions as the source has them: first by whether they are in the main file.
    pub(super) fn source_position(&self, function: &Item) -> Option<(bool, u32, u32, u32)> {
        let node = self.subprogram(function)?;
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

    /// How a function's parameters are declared, if the module says. One that the command line
    /// cannot supply is `None`.
    pub(super) fn declared_parameters(&self, function: &Item) -> Option<Vec<Option<Parameter>>> {
        let node = self.subprogram(function)?;
        let types = self.tuple(self.child(self.child(node, "type")?, "types")?);
        if types
            .first()
            .is_none_or(|&result| result == Token::Sign('}'))
        {
            return None;
        }
        let is_common = |&variable: &u32| {
            let is_tag = |tag: Token| {
                tag.node()
                    .is_some_and(|tag| self.tuple(tag).contains(&Token::Meta("common")))
            };
            let tags = self.child(variable, "annotations");
            tags.is_some_and(|tags| self.tuple(tags).into_iter().any(is_tag))
                && self.scope(variable) == Some(node)
        };
        let common = self.metadata.keys().copied().filter(is_common);
        let common: Vec<_> = common
            .filter_map(|variable| self.number(variable, "arg"))
            .collect();
        let declared = (1..).zip(&types[1..]);
        Some(
            declared
                .map(|(position, ty)| self.parameter(ty.node()?, common.contains(&position)))
                .collect(),
        )
    }

    fn parameter(&self, ty: u32, common: bool) -> Option<Parameter> {
        let ty = self.underlying(ty, false)?;
        if self.field(ty, "tag") != Some(Token::Word("DW_TAG_pointer_type")) {
            return self.data_type(ty).map(Parameter::Integer);
        }
        let pointee = self
            .child(ty, "baseType")
            .and_then(|ty| self.underlying(ty, true));
        let element = match pointee.filter(|&ty| self.field(ty, "encoding").is_some()) {
            Some(number) => self.data_type(number)?,
            None => DataType::S32,
        };
        Some(Parameter::Pointer { element, common })
    }

    /// Looks through qualifiers, typedefs and enumerations.
    fn underlying(&self, mut ty: u32, through_arrays: bool) -> Option<u32> {
        for _ in 0..DEEPEST {
            match self.field(ty, "tag").and_then(Token::word) {
                None
                | Some("DW_TAG_pointer_type" | "DW_TAG_structure_type" | "DW_TAG_union_type") => {
                    break;
                }
                Some("DW_TAG_array_type") if !through_arrays => break,
                _ => ty = self.child(ty, "baseType")?,
            }
        }
        Some(ty)
    }

    fn data_type(&self, ty: u32) -> Option<DataType> {
        let encoding = self.field(ty, "encoding")?.word()?;
        match (encoding, self.number(ty, "size")?) {
            ("DW_ATE_float", 32) => Some(DataType::F32),
            ("DW_ATE_float", _) => None,
            (_, bits @ (8 | 16 | 32)) => Some(DataType::int(
                encoding.starts_with("DW_ATE_signed"),
                bits as u8,
            )),
            _ => None,
        }
    }
}

/// The node of the last `!dbg` in the text.
pub fn last_attachment(text: &str) -> Option<u32> {
    let mut marks = text.rmatch_indices('!').map(|(at, _)| &text[at..]);
    let rest = marks.find_map(|rest| rest.strip_prefix("!dbg !"))?;
    rest[..rest.bytes().take_while(u8::is_ascii_digit).count()]
        .parse()
        .ok()
}
