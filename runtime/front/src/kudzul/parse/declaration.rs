//! Specifiers, declarators and initialisers.

use super::parser::Parser;
use crate::kudzul::dialect::unsupported;
use crate::kudzul::lex::{Kind, Token};
use crate::kudzul::syntax::*;
use crate::kudzul::types::{Integer, Qualifiers};
use bowyer_ir::diagnostics::Result;

const STATEMENT_KEYWORDS: [&str; 12] = [
    "if", "else", "while", "do", "for", "switch", "case", "default", "break", "continue", "return",
    "sizeof",
];

const TYPE_WORDS: [&str; 8] = [
    "void", "_Bool", "char", "short", "int", "long", "signed", "unsigned",
];
const OTHER_WORDS: [&str; 16] = [
    "const",
    "volatile",
    "restrict",
    "__restrict",
    "__restrict__",
    "static",
    "extern",
    "typedef",
    "register",
    "auto",
    "inline",
    "enum",
    "struct",
    "union",
    "float",
    "double",
];

pub fn is_keyword(word: &str) -> bool {
    TYPE_WORDS.contains(&word) || OTHER_WORDS.contains(&word)
}

impl<'a> Parser<'a> {
    pub(super) fn is_name(&self, token: Token) -> bool {
        token.kind == Kind::Word
            && !STATEMENT_KEYWORDS.contains(&token.text)
            && !is_keyword(token.text)
    }

    pub(super) fn starts_type(&self, ahead: usize) -> bool {
        let word = self.peek_at(ahead);
        word.kind == Kind::Word
            && (is_keyword(word.text)
                || self.is_type.get(word.text) == Some(&true)
                || word.text == "common" && self.peek_at(ahead + 1).kind == Kind::Word)
    }

    pub(super) fn specifiers(&mut self) -> Result<Specifiers<'a>> {
        let (mut qualifiers, mut storage) = (Qualifiers::default(), Storage::Default);
        let (mut words, mut base, first) = (Vec::new(), None, self.position);
        loop {
            qualifiers = qualifiers.with(self.qualifiers());
            let token = self.peek();
            let is_first_type = words.is_empty() && base.is_none();
            match token.text {
                "static" => storage = Storage::Static,
                "extern" => storage = Storage::Extern,
                "typedef" => storage = Storage::Typedef,
                "register" | "auto" | "inline" => {}
                "struct" | "union" => {
                    return Err(unsupported(self.source, token.site, "structures or unions"));
                }
                "float" | "double" => {
                    return Err(unsupported(self.source, token.site, "floating point"));
                }
                "enum" if is_first_type => {
                    base = Some(self.enumeration()?);
                    continue;
                }
                word if TYPE_WORDS.contains(&word) && base.is_none() => words.push(word),
                word if is_first_type && self.is_type.get(word) == Some(&true) => {
                    base = Some(Base::Typedef(token))
                }
                // As in `register i;`.
                _ if is_first_type && self.position > first && !self.is_name(self.peek_at(1)) => {
                    break;
                }
                word if is_first_type => {
                    let known = self
                        .is_type
                        .names()
                        .filter(|name| self.is_type.get(name) == Some(&true));
                    return Err(self
                        .expected("a type")
                        .suggest(word, known.chain(TYPE_WORDS).chain(OTHER_WORDS)));
                }
                _ => break,
            }
            self.advance();
        }
        match base.or_else(|| base_type(&mut words)) {
            Some(base) => Ok(Specifiers {
                base,
                qualifiers,
                storage,
            }),
            None => Err(self
                .source
                .error_in(self.tokens[first].site, "these words do not make a type")),
        }
    }

    fn qualifiers(&mut self) -> Qualifiers {
        let mut qualifiers = Qualifiers::default();
        loop {
            match self.peek().text {
                "const" => qualifiers.constant = true,
                "volatile" => qualifiers.volatile = true,
                "restrict" | "__restrict" | "__restrict__" => qualifiers.restrict = true,
                // Not reserved, so that C which has a variable of this name still reads.
                "common" if self.peek_at(1).kind == Kind::Word || self.peek_at(1).text == "*" => {
                    qualifiers.common = true
                }
                _ => return qualifiers,
            }
            self.advance();
        }
    }

    fn enumeration(&mut self) -> Result<Base<'a>> {
        self.advance();
        if self.is_name(self.peek()) {
            self.advance();
        }
        if !self.eat("{") {
            return Ok(Base::Enum(Vec::new()));
        }
        let constant = |parser: &mut Self| {
            if !parser.is_name(parser.peek()) {
                return Err(parser.expected("a name"));
            }
            let name = parser.advance();
            parser.is_type.declare(name.text, false);
            Ok((
                name,
                parser.eat("=").then(|| parser.assignment()).transpose()?,
            ))
        };
        self.list_until("}", constant).map(Base::Enum)
    }

    /// Items between commas. Only a list in braces may end with one.
    pub(super) fn list_until<T>(
        &mut self,
        end: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !((items.is_empty() || end == "}") && self.peek().text == end) {
            items.push(item(self)?);
            if !self.eat(",") {
                break;
            }
        }
        self.expect(end)?;
        Ok(items)
    }

    pub(super) fn declaration_from(
        &mut self,
        specifiers: Specifiers<'a>,
        mut first: Option<Declarator<'a>>,
    ) -> Result<Declaration<'a>> {
        let mut items = Vec::new();
        let mut has_more = first.is_some() || self.peek().text != ";";
        while has_more {
            let declarator = first
                .take()
                .map_or_else(|| self.named_declarator(&specifiers), Ok)?;
            items.push((
                declarator,
                self.eat("=").then(|| self.initialiser()).transpose()?,
            ));
            has_more = self.eat(",");
        }
        self.expect(";")?;
        Ok(Declaration { specifiers, items })
    }

    pub(super) fn named_declarator(&mut self, specifiers: &Specifiers) -> Result<Declarator<'a>> {
        let declarator = self.nested(Self::declarator)?;
        if !declarator.is_named {
            return Err(self.source.error_in(declarator.at.site, "expected a name"));
        }
        self.is_type
            .declare(declarator.at.text, specifiers.storage == Storage::Typedef);
        Ok(declarator)
    }

    pub(super) fn type_name(&mut self) -> Result<TypeName<'a>> {
        let (specifiers, declarator) = (self.specifiers()?, self.nested(Self::declarator)?);
        if declarator.parameters.is_some() {
            return Err(unsupported(
                self.source,
                declarator.at.site,
                "pointers to functions",
            ));
        }
        Ok(TypeName {
            specifiers,
            declarator,
        })
    }

    fn declarator(&mut self) -> Result<Declarator<'a>> {
        let mut derivations = Vec::new();
        while self.eat("*") {
            derivations.push(Derivation::Pointer(self.qualifiers()));
        }
        let mut inner = Declarator {
            at: self.peek(),
            is_named: self.is_name(self.peek()),
            derivations: Vec::new(),
            parameters: None,
        };
        if inner.is_named {
            self.advance();
        } else if self.eat("(") {
            inner = self.nested(Self::declarator)?;
            self.expect(")")?;
        }
        if self.eat("(") {
            if !inner.derivations.is_empty() || inner.parameters.is_some() {
                return Err(unsupported(
                    self.source,
                    inner.at.site,
                    "pointers to functions",
                ));
            }
            inner.parameters = Some(self.parameters()?);
        }
        let pointers = derivations.len();
        while inner.parameters.is_none() && self.eat("[") {
            self.eat("static");
            derivations.push(Derivation::Array(
                self.qualifiers(),
                self.expression_until("]")?,
            ));
        }
        derivations[pointers..].reverse();
        derivations.append(&mut inner.derivations);
        Ok(Declarator {
            derivations,
            ..inner
        })
    }

    fn parameters(&mut self) -> Result<Vec<TypeName<'a>>> {
        if self.peek_at(1).text == ")" {
            self.eat("void");
        }
        self.list_until(")", |parser| match parser.peek() {
            dots @ Token { text: "...", .. } => {
                Err(unsupported(parser.source, dots.site, "variadic functions"))
            }
            _ => parser.type_name(),
        })
    }

    fn initialiser(&mut self) -> Result<Initialiser<'a>> {
        let brace = self.peek();
        if !self.eat("{") {
            return self.assignment().map(Initialiser::Value);
        }
        let item = |parser: &mut Self| {
            let mut designators = Vec::new();
            while parser.eat("[") {
                designators.push(parser.assignment()?);
                parser.expect("]")?;
            }
            if !designators.is_empty() {
                parser.expect("=")?;
            }
            Ok((designators, parser.nested(Self::initialiser)?))
        };
        Ok(Initialiser::List(brace, self.list_until("}", item)?))
    }
}

fn base_type(words: &mut [&str]) -> Option<Base<'static>> {
    words.sort_unstable();
    let (signed, size) = match &*words {
        ["void"] => return Some(Base::Void),
        ["_Bool"] => return Some(Base::Integer(Integer::BOOL)),
        [size @ .., "unsigned"] => (false, size),
        [size @ .., "signed"] | size => (true, size),
    };
    let bits = match size {
        ["char"] => 8,
        ["short"] | ["int", "short"] => 16,
        [] | ["int"] | ["long"] | ["int", "long"] => 32,
        ["long", "long"] | ["int", "long", "long"] => 64,
        _ => return None,
    };
    Some(Base::Integer(Integer::new(signed, bits)))
}
