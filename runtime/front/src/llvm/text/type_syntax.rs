//! Reads types from the text.

use super::lexer::{Lexer, Token};
use super::module::Module;
use super::types::{Half, MAX_NESTING, Ty};
use bowyer_ir::diagnostics::Result;

const MAX_INTEGER_BITS: u32 = 1024;
const MAX_LANES: u32 = 256;

/// Whether a type starts with this word, which no attribute does.
pub fn starts_type(word: &str) -> bool {
    matches!(
        word,
        "void" | "ptr" | "half" | "bfloat" | "float" | "double" | "label" | "metadata" | "token"
    ) || word
        .strip_prefix(['i', 'b'])
        .is_some_and(|bits| bits.parse::<u32>().is_ok())
        || unsupported_type(word).is_some()
}

fn unsupported_type(word: &str) -> Option<&'static str> {
    match word {
        "x86_fp80" | "fp128" | "ppc_fp128" => Some("floating point wider than `double`"),
        "x86_mmx" | "x86_amx" => Some("an x86 register type"),
        _ => None,
    }
}

/// Skips a type if it is a pointer, whose target is never needed and may be recursive.
pub fn eat_pointer(lexer: &mut Lexer) -> Result<bool> {
    let mut ahead = lexer.clone();
    let mut is_pointer = ahead.token == Token::Word("ptr");
    ahead.skip_group()?;
    loop {
        match ahead.token {
            Token::Sign('*') => is_pointer = true,
            Token::Word("addrspace") => drop(ahead.advance()),
            Token::Sign('(') => {
                let mut after = ahead.clone();
                after.skip_group()?;
                if after.token != Token::Sign('*') {
                    break;
                }
            }
            _ => break,
        }
        ahead.skip_group()?;
    }
    if is_pointer {
        *lexer = ahead;
    }
    Ok(is_pointer)
}

impl Module {
    /// Reads a type. For a function type, it reads only the type of the result.
    pub fn read_type(&self, lexer: &mut Lexer) -> Result<Ty> {
        self.nested_type(lexer, 0)
    }

    fn nested_type(&self, lexer: &mut Lexer, depth: u32) -> Result<Ty> {
        if eat_pointer(lexer)? {
            return Ok(Ty::POINTER);
        }
        let start = lexer.clone();
        let too_deep = || start.error(format!("types nest more than {MAX_NESTING} deep"));
        if depth > MAX_NESTING {
            return Err(too_deep());
        }
        let ty = match lexer.advance() {
            Token::Word(word) => return simple_type(word).map_err(|cause| start.error(cause)),
            Token::Local(name) => return self.named_type(name, &start, depth),
            Token::Sign('{') => self.layout.record(self.fields(lexer, depth)?, false),
            Token::Sign('<') if lexer.eat('{') => {
                let fields = self.fields(lexer, depth)?;
                lexer.expect('>')?;
                self.layout.record(fields, true)
            }
            Token::Sign(open @ ('[' | '<')) => {
                let count = lexer.number()?;
                lexer.expect_word("x")?;
                let element = self.nested_type(lexer, depth + 1)?;
                lexer.expect(if open == '[' { ']' } else { '>' })?;
                if open == '[' {
                    self.layout.sequence(element, count, false).map(Ty::Array)
                } else if (1..=MAX_LANES).contains(&count)
                    && matches!(element, Ty::Int(_) | Ty::Float(_) | Ty::Half(_))
                {
                    self.layout.sequence(element, count, true).map(Ty::Vector)
                } else {
                    return Err(
                        start.error(format!("a vector must have 1 to {MAX_LANES} scalar lanes"))
                    );
                }
            }
            _ => return Err(start.expected("a type")),
        };
        let ty = ty.ok_or_else(|| start.error("this type is larger than the address space"))?;
        if ty.depth() > MAX_NESTING {
            Err(too_deep())
        } else {
            Ok(ty)
        }
    }

    fn fields(&self, lexer: &mut Lexer, depth: u32) -> Result<Vec<Ty>> {
        let mut fields = Vec::new();
        while lexer.has_item('}', fields.is_empty())? {
            fields.push(self.nested_type(lexer, depth + 1)?);
        }
        Ok(fields)
    }

    fn named_type(&self, name: &str, at: &Lexer, depth: u32) -> Result<Ty> {
        let Some((start, known)) = self.types.get(name) else {
            return Err(at.error(format!("the type `%{name}` is not defined")));
        };
        if let Some(ty) = known.get() {
            return Ok(ty.clone());
        }
        let ty = self.nested_type(&mut self.lexer(*start), depth + 1)?;
        Ok(known.get_or_init(|| ty).clone())
    }
}

fn simple_type(word: &str) -> std::result::Result<Ty, String> {
    // `b8`, LLVM's type for raw bytes, differs from `i8` only in what an optimiser may assume.
    match (word, word.strip_prefix(['i', 'b']).map(str::parse)) {
        (_, Some(Ok(bits @ 1..=MAX_INTEGER_BITS))) => Ok(Ty::Int(bits)),
        (_, Some(Ok(_))) => Err(format!("an integer must have 1 to {MAX_INTEGER_BITS} bits")),
        ("void" | "opaque", _) => Ok(Ty::Void),
        ("half", _) => Ok(Ty::Half(Half::Ieee)),
        ("bfloat", _) => Ok(Ty::Half(Half::Brain)),
        ("float", _) => Ok(Ty::FLOAT),
        ("double", _) => Ok(Ty::DOUBLE),
        _ => Err(match unsupported_type(word) {
            Some(what) => format!("{what} (`{word}`) is not supported"),
            None => "expected a type".into(),
        }),
    }
}
