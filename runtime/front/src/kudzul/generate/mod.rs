//! Checks the syntax tree's types and turns it into IR: programs and functions here.

mod call;
mod declaration;
mod expression;
mod initialiser;
mod intrinsic;
mod operator;
mod place;
mod restrict;
mod state;
mod statement;

use super::dialect::{STANDARD_CONSTANTS, STANDARD_TYPES};
use super::parse::parse;
use super::scopes::Scopes;
use super::syntax::*;
use super::types::CType;
use crate::entry::{choose_entry, pass_words};
use bowyer_ir::diagnostics::{Result, Source};
use bowyer_ir::*;
use bowyer_model::Isa;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};
use state::*;
use std::collections::BTreeMap;

/// Reads one or more files as one program.
pub fn read(sources: &[Source], entry: Option<&str>, isa: &Isa) -> Result<Program> {
    let files = sources.iter().map(parse).collect::<Result<Vec<_>>>()?;
    let own_functions = files.iter().flatten().filter_map(|item| match item {
        Item::Function(definition) => Some(definition.head.declarator.at.text),
        Item::Declaration(_) => None,
    });
    let mut generator = Generator {
        own_functions: own_functions.collect(),
        source: &sources[0],
        isa,
        functions: PrimaryMap::new(),
        globals: PrimaryMap::new(),
        common: Vec::new(),
        externals: FxHashMap::default(),
        defined: FxHashSet::default(),
        first_uses: BTreeMap::new(),
        initialised: SecondaryMap::new(),
        definitions: Vec::new(),
        scopes: Scopes::new(),
        builder: Builder::new("", Location::default()),
        body: Body::default(),
    };
    for (name, ty) in STANDARD_TYPES {
        generator.scopes.declare(name, Entity::Type(ty.into()));
    }
    for (name, value) in STANDARD_CONSTANTS {
        generator.scopes.declare(name, Entity::Constant(value));
    }
    for ((source, items), file) in sources.iter().zip(files).zip(0..) {
        generator.file(source, items, file)?;
    }
    generator.finish(sources, entry)
}

impl<'a> Generator<'a> {
    fn file(&mut self, source: &'a Source, items: Vec<Item<'a>>, file: u32) -> Result<()> {
        self.source = source;
        self.builder.location.file = file;
        self.scopes.open();
        for item in items {
            match item {
                Item::Declaration(declaration) => self.declaration(&declaration)?,
                Item::Function(definition) => self.function(definition)?,
            }
        }
        self.scopes.close();
        Ok(())
    }

    fn function(&mut self, definition: FunctionDefinition<'a>) -> Result<()> {
        let TypeName {
            specifiers,
            declarator,
        } = &definition.head;
        let (name, base) = (declarator.at, self.base_type(specifiers)?);
        let (id, signature) = self.declare_function(base, declarator, specifiers.storage)?;
        if !self.defined.insert(Symbol::Function(id)) {
            return Err(self.error(name, format!("`{}` is defined twice", name.text)));
        }
        self.definitions
            .push((id, signature.clone(), self.source, name));
        self.locate(name);
        let builder = Builder::new(name.text, self.builder.location);
        let scratch = std::mem::replace(&mut self.builder, builder);
        self.body = Body {
            result: Some(signature.result.clone()),
            addressed: definition.addressed,
            ..Body::default()
        };
        self.scopes.open();
        for (parameter, ty) in declarator
            .parameters
            .iter()
            .flatten()
            .zip(&signature.parameters)
        {
            self.parameter(&parameter.declarator, ty)?;
        }
        definition
            .body
            .iter()
            .try_for_each(|statement| self.statement(statement))?;
        self.scopes.close();
        let results: Vec<_> = (!signature.result.is_void())
            .then(|| signature.result.ir_type())
            .into_iter()
            .collect();
        if self.builder.is_open() {
            self.builder.terminate(Terminator::Return(
                results.iter().map(|&ty| Operand::Const(ty, 0)).collect(),
            ));
        }
        self.builder.function.results = results;
        self.functions[id] = std::mem::replace(&mut self.builder, scratch).finish();
        std::mem::take(&mut self.body).declare_restrict(&mut self.functions[id]);
        Ok(())
    }

    fn parameter(&mut self, declarator: &Declarator<'a>, ty: &CType) -> Result<()> {
        let param = self.builder.add_entry_param(ty.ir_type());
        if ty.qualifiers.restrict {
            self.builder.function.restrict.push(param);
        }
        if declarator.is_named {
            self.builder.function.names[param] = Some(declarator.at.text.into());
            // Any function may be the entry point, whose arguments arrive with all 32 bits.
            let arrives_as = ty
                .integer()
                .map_or(ty.clone(), |integer| integer.promoted().into());
            let value = self.convert(Typed::new(param.into(), arrives_as), ty, declarator.at)?;
            let place = self.declare_local(declarator.at, ty.clone())?;
            self.write(&place, value.operand);
        }
        Ok(())
    }

    fn finish(mut self, sources: &[Source], entry: Option<&str>) -> Result<Program> {
        if let Some((_, (source, name))) = self
            .first_uses
            .iter()
            .find(|(symbol, _)| !self.defined.contains(symbol))
        {
            return Err(source.error_in(
                name.site,
                format!("`{}` is declared but never defined", name.text),
            ));
        }
        for function in self
            .functions
            .values_mut()
            .filter(|function| function.layout.is_empty())
        {
            *function = Builder::new(&function.name, Location::default()).finish();
        }
        let names: Vec<_> = self
            .definitions
            .iter()
            .map(|(.., name)| name.text)
            .collect();
        let (entry, signature, ..) = &self.definitions[choose_entry(self.source, &names, entry)?];
        let parameter = |ty: &CType| match ty.pointee() {
            Some(to) => Parameter::Pointer {
                element: match to.innermost().number_type() {
                    Scalar::Address => Element::opaque(),
                    number => number.into(),
                },
                common: to.qualifiers.common,
            },
            None => Parameter::Scalar(ty.number_type()),
        };
        let files = sources
            .iter()
            .map(|source| source.path().display().to_string())
            .collect();
        let mut program = Program {
            functions: self.functions,
            globals: self.globals,
            entry: *entry,
            parameters: signature.parameters.iter().map(parameter).collect(),
            result: signature.result.number_type().into(),
            reserved: 0,
            data: Vec::new(),
            common: self.common,
            files,
        };
        pass_words(&mut program);
        Ok(program)
    }
}
