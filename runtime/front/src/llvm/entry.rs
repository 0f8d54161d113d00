//! The entry point: which function it is, what it takes, and what runs before and after it.

use super::code::{Code, Place, number};
use super::global;
use super::header::Param;
use super::lexer::{Token, unescape_name};
use super::link::{Definition, Linker, Signature};
use super::module::{Item, Kind, Linkage, Module};
use super::types::Ty;
use bowyer_ir::diagnostics::{Error, Result};
use bowyer_ir::{FunctionId, Location, Op, Operand, Parameter, Symbol, Terminator, Type};
use bowyer_model::DataType;
use std::rc::Rc;

pub struct Entry {
    /// An index into the modules.
    pub module: usize,
    pub name: String,
    pub is_static: bool,
    /// From debug information, if there is any.
    declared: Option<Vec<Option<Parameter>>>,
}

fn functions(module: &Module) -> impl Iterator<Item = &Item> {
    module
        .items
        .iter()
        .filter(|item| item.kind == Kind::Function && item.is_defined())
}

impl Entry {
    /// The function asked for, else `main`, else the last in the last module's source text.
    pub fn find(modules: &[Rc<Module>], wanted: Option<&str>) -> Result<Self> {
        let all = || {
            modules
                .iter()
                .enumerate()
                .flat_map(|(index, module)| functions(module).map(move |item| (index, item)))
        };
        let named = all().filter(|(_, item)| unescape_name(&item.name) == wanted.unwrap_or("main"));
        let (module, item) = match (named.max_by_key(|(_, item)| item.linkage), wanted) {
            (Some(found), _) => found,
            (None, Some(wanted)) => {
                let error = Error::new(format!("there is no function `{wanted}` to start in"));
                return Err(error.suggest(wanted, all().map(|(_, item)| &*item.name)));
            }
            (None, None) => {
                let last = &modules[modules.len() - 1];
                // Without debug information: clang puts static functions after their first user.
                let position =
                    |item: &&Item| (last.source_position(item), item.linkage > Linkage::Internal);
                let item = functions(last).max_by_key(position);
                let path = last.source.path().display();
                (
                    modules.len() - 1,
                    item.ok_or_else(|| Error::new(format!("{path} defines no function")))?,
                )
            }
        };
        let (name, declared) = (
            unescape_name(&item.name),
            modules[module].declared_parameters(item),
        );
        Ok(Entry {
            module,
            name,
            is_static: item.linkage == Linkage::Internal,
            declared,
        })
    }

    /// Links the entry point, and gives the function in which the program starts.
    pub(super) fn link(
        &self,
        linker: &mut Linker,
        modules: &[Rc<Module>],
    ) -> Result<(FunctionId, Vec<Parameter>)> {
        let module = &modules[self.module];
        let item = functions(module).find(|item| unescape_name(&item.name) == self.name);
        let item =
            item.ok_or_else(|| Error::new(format!("clang made no code for `{}`", self.name)))?;
        let definition = Definition {
            module: module.clone(),
            item: item.clone(),
        };
        let location = linker.location(&definition);
        let Symbol::Function(id) = linker.link(definition, location)? else {
            unreachable!("it is a function")
        };
        let header = module.header(item)?;
        let takes_argv = self.name == "main"
            && matches!(&header.params[..], [count, strings, ..] if count.pointee.is_none() && strings.pointee.is_some());
        let parameters = if takes_argv {
            Some(Vec::new())
        } else {
            self.parameters(&header.params)
        };
        let parameters = parameters.filter(|_| !header.is_variadic).ok_or_else(|| {
            linker
                .error(location, format!("a program cannot start in `{}`, because of its parameters or its result", self.name))
                .note("an entry point takes numbers of up to 32 bits and pointers to them, and returns no struct")
        })?;

        let constructors = listed(linker, modules, "llvm.global_ctors")?;
        let destructors = listed(linker, modules, "llvm.global_dtors")?;
        let registers =
            |module: &Rc<Module>| module.imports("atexit") && !linker.is_defined(module, "atexit");
        linker.has_exit_handlers = !destructors.is_empty() || modules.iter().any(registers);
        let signature = linker.signatures[id].clone();
        let returns_word = signature.results == [Type::I32];
        let is_plain = constructors.is_empty() && !linker.has_exit_handlers && !takes_argv;
        if is_plain && (returns_word || signature.results.is_empty()) {
            return Ok((id, parameters));
        }

        let mut code = Code::new(&format!("{}.start", self.name), location);
        let mut args = vec![Operand::Address(Symbol::Function(id), 0)];
        if takes_argv {
            args.extend(command_line(&mut code, linker, &signature.params));
        } else {
            for param in &header.params {
                let value = code.parameter(code.block, &param.ty).operand().into();
                args.push(match param.ty {
                    Ty::Int(bits) => {
                        code.extended(bits, &value, param.attributes.extension == Some(true))
                    }
                    _ => value.operand(),
                });
            }
        }
        for destructor in destructors {
            code.emit(
                Op::Call,
                &[linker.routine("atexit", location)?, destructor],
                &[Type::I32],
            );
        }
        for constructor in constructors {
            if let Operand::Address(Symbol::Function(id), _) = constructor {
                let Signature {
                    params, results, ..
                } = &*linker.signatures[id];
                let zeros = params.iter().map(|&ty| Operand::Const(ty, 0));
                code.emit(
                    Op::Call,
                    &Vec::from_iter([constructor].into_iter().chain(zeros)),
                    results,
                );
            }
        }
        let mut results = code.emit(Op::Call, &args, &signature.results).to_vec();
        results.truncate(returns_word.into());
        if linker.has_exit_handlers {
            let status = results.first().copied().unwrap_or(Operand::ZERO);
            code.emit(Op::Call, &[linker.routine("exit", location)?, status], &[]);
        }
        code.function.results = vec![Type::I32; results.len()];
        code.terminate(Terminator::Return(results));
        Ok((
            linker.add_function(code.finish(), Signature::default()),
            parameters,
        ))
    }

    fn parameters(&self, params: &[Param]) -> Option<Vec<Parameter>> {
        let inferred: Vec<_> = params
            .iter()
            .map(inferred_parameter)
            .collect::<Option<_>>()?;
        match &self.declared {
            Some(declared) => declared
                .iter()
                .copied()
                .collect::<Option<Vec<_>>>()
                .filter(|declared| declared.len() == params.len()),
            None => Some(inferred),
        }
    }
}

/// As far as the IR's own types tell.
fn inferred_parameter(param: &Param) -> Option<Parameter> {
    if param.attributes.by_value.is_some() || param.attributes.is_result {
        return None;
    }
    let element = match (&param.ty, param.pointee) {
        (_, Some(Token::Word("i8"))) => DataType::int(true, 8),
        (_, Some(Token::Word("i16"))) => DataType::int(true, 16),
        (_, Some(Token::Word("float"))) => DataType::F32,
        (_, Some(_)) => DataType::S32,
        (Ty::Int(..=32), None) => return Some(Parameter::Integer(DataType::S32)),
        (Ty::Float(Type::F32), None) => return Some(Parameter::Integer(DataType::F32)),
        _ => return None,
    };
    Some(Parameter::Pointer {
        element,
        common: false,
    })
}

/// `argc`, `argv` and `envp`: a program's name, and nothing else.
fn command_line(code: &mut Code, linker: &mut Linker, params: &[Type]) -> Vec<Operand> {
    let strings = code.frame_object(8, 4);
    code.store(
        &Ty::POINTER,
        Place::new(strings, 4),
        &linker.add_string(b"program").into(),
    );
    code.store(
        &Ty::POINTER,
        Place::new(strings, 4).plus(4),
        &Operand::ZERO.into(),
    );
    let none = code.binary(bowyer_ir::Binary::Add, strings, number(4));
    let args = [number(1), strings]
        .into_iter()
        .chain(std::iter::repeat(none));
    args.zip(params)
        .map(|(arg, &ty)| code.reinterpret(arg, ty))
        .collect()
}

/// The functions in the modules' lists of constructors or destructors, by priority.
fn listed(linker: &mut Linker, modules: &[Rc<Module>], name: &str) -> Result<Vec<Operand>> {
    let mut functions = Vec::new();
    for module in modules {
        let Some(definition) = linker
            .lookup(module, name)
            .filter(|it| it.item.kind == Kind::Variable)
        else {
            continue;
        };
        let list = global::read(linker, &definition, Location::default())?;
        // Each element is a priority, a function, and a pointer that C leaves null.
        for pointer in list
            .relocations
            .iter()
            .filter(|pointer| pointer.offset % 12 == 4)
        {
            let priority = list.bytes.iter().skip(pointer.offset as usize - 4).take(4);
            let priority = priority
                .rev()
                .fold(0u32, |number, &byte| number << 8 | u32::from(byte));
            functions.push((priority, Operand::Address(pointer.symbol, 0)));
        }
    }
    functions.sort_by_key(|&(priority, _)| priority);
    Ok(functions
        .into_iter()
        .map(|(_, function)| function)
        .collect())
}
