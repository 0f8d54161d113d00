//! The entry point: which function it is, what it takes, and what runs before and after it.

use super::code::{Code, Place, Val, number};
use super::declared::{Declared, inferred_parameter, inferred_result};
use super::global;
use super::header::{Header, Param};
use super::lexer::unescape_name;
use super::link::{Definition, Linker, Signature};
use super::module::{Item, Kind, Linkage, Module};
use super::names::{full_name, short_name};
use super::types::Ty;
use bowyer_ir::diagnostics::{Error, Result};
use bowyer_ir::{
    Element, FunctionId, Location, Op, Operand, Parameter, ResultArea, Scalar, Symbol, Terminator,
    Type,
};
use std::collections::BTreeSet;
use std::rc::Rc;

pub struct Entry {
    /// An index into the modules.
    pub module: usize,
    /// As the source spells it.
    pub name: String,
    symbol: Rc<str>,
    /// Whether clang may leave it out if nothing calls it.
    pub may_be_dropped: bool,
    /// From debug information, if there is any.
    declared: Option<Declared>,
}

/// The function with this symbol or name, and the index of its module.
fn named<'m>(modules: &'m [Rc<Module>], wanted: &str) -> Result<Option<(usize, &'m Item)>> {
    let all = modules.iter().enumerate();
    let all = all.flat_map(|(index, it)| it.defined_functions().map(move |item| (index, item)));
    let spellings: [fn(&str) -> String; 3] = [unescape_name, full_name, short_name];
    for spelling in spellings {
        let found: Vec<_> = all
            .clone()
            .filter(|it| spelling(&it.1.name) == wanted)
            .collect();
        let overloads: BTreeSet<_> = found.iter().map(|it| full_name(&it.1.name)).collect();
        if overloads.len() > 1 {
            let choices = Vec::from_iter(overloads).join("` or `");
            return Err(
                Error::new(format!("several functions are called `{wanted}`"))
                    .help(format!("start in `{choices}`")),
            );
        }
        if let Some(best) = found.into_iter().max_by_key(|(_, item)| item.linkage) {
            return Ok(Some(best));
        }
    }
    Ok(None)
}

impl Entry {
    /// The function asked for, else `main`, else the last in the last module's source text.
    pub fn find(modules: &[Rc<Module>], wanted: Option<&str>) -> Result<Self> {
        let (module, item) = match (named(modules, wanted.unwrap_or("main"))?, wanted) {
            (Some(found), _) => found,
            (None, Some(wanted)) => {
                let error = Error::new(format!("there is no function `{wanted}` to start in"));
                let all = modules.iter().flat_map(|module| module.defined_functions());
                let names: Vec<_> = all.map(|item| short_name(&item.name)).collect();
                return Err(error.suggest(wanted, names.iter().map(|name| &**name)));
            }
            (None, None) => {
                let last = &modules[modules.len() - 1];
                // Without debug information: clang puts static functions after their first user.
                let position =
                    |item: &&Item| (last.source_position(item), item.linkage > Linkage::Internal);
                let item = last.defined_functions().max_by_key(position);
                let path = last.source.path().display();
                (
                    modules.len() - 1,
                    item.ok_or_else(|| Error::new(format!("{path} defines no function")))?,
                )
            }
        };
        let name = unescape_name(&modules[module].readable(&item.name));
        let declared = modules[module].declared(item);
        Ok(Entry {
            module,
            name,
            symbol: item.name.clone(),
            may_be_dropped: item.linkage < Linkage::Strong,
            declared,
        })
    }

    /// Links the entry point, and gives the function in which the program starts, with its signature.
    pub(super) fn link(
        &self,
        linker: &mut Linker,
        modules: &[Rc<Module>],
    ) -> Result<(FunctionId, Vec<Parameter>, Element)> {
        let module = &modules[self.module];
        let item = (module.defined_functions()).find(|item| item.name == self.symbol);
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
        // The caller's room for a struct result is no parameter in the source.
        let room = (header.params.first()).and_then(|first| first.attributes.result.as_ref());
        let params = &header.params[room.is_some().into()..];
        let takes_argv = self.name == "main"
            && matches!(params, [count, strings, ..] if count.pointee.is_none() && strings.pointee.is_some());
        let parameters = if takes_argv {
            Some(Vec::new())
        } else {
            self.parameters(params)
        };
        let result = self.result(module, &header, room.unwrap_or(&header.result));
        let (Some(parameters), Some(result), false) = (parameters, result, header.is_variadic)
        else {
            let cause = format!(
                "a program cannot start in `{}`, because of its parameters or its result",
                self.name
            );
            return Err(linker.error(location, cause).note(format!(
                "an entry point takes numbers and pointers, and returns at most {} bytes",
                ResultArea::LARGEST
            )));
        };

        let constructors = listed(linker, modules, "llvm.global_ctors")?;
        let destructors = listed(linker, modules, "llvm.global_dtors")?;
        let registers = |module: &Rc<Module>| {
            let mut names = ["atexit", "__cxa_atexit", "__cxa_thread_atexit"].into_iter();
            names.any(|name| module.imports(name) && !linker.is_defined(module, name))
        };
        linker.has_exit_handlers = !destructors.is_empty() || modules.iter().any(registers);
        let signature = linker.signatures[id].clone();
        let returns_number = room.is_none()
            && matches!(
                header.result,
                Ty::Void | Ty::Int(1 | 8 | 16 | 32 | 64) | Ty::Float(_)
            );
        if returns_number && constructors.is_empty() && !linker.has_exit_handlers && !takes_argv {
            return Ok((id, parameters, result));
        }

        let mut code = Code::new(&format!("{}.start", self.name), location);
        let mut args = vec![Operand::Address(Symbol::Function(id), 0)];
        let size = result.bytes().next_multiple_of(4) as u32;
        let object = (!returns_number).then(|| code.frame_object(size, 16));
        args.extend(room.and(object));
        let own_params = &signature.params[args.len() - 1..];
        if takes_argv {
            args.extend(command_line(&mut code, linker, own_params));
        } else {
            let add = |&ty| Operand::from(code.function.add_param(code.block, ty));
            args.extend(own_params.iter().map(add));
        }
        initialise(&mut code, linker, &constructors, &destructors)?;
        let mut results = code.emit(Op::Call, &args, &signature.results).to_vec();
        if let Some(place) = object.map(|object| Place::new(object, 16)) {
            if room.is_none() {
                let value = Val::assemble(&header.result, &mut results.into_iter());
                store_result(&mut code, &header.result, &result, place, &value);
            }
            let word = |offset| code.load(&Ty::Int(32), place.plus(offset), false).operand();
            results = (0..size).step_by(4).map(word).collect();
        }
        if linker.has_exit_handlers {
            let handlers = linker.routine("__run_exit_handlers", location)?;
            code.emit(Op::Call, &[handlers], &[]);
        }
        code.function.results = results
            .iter()
            .map(|&it| code.function.type_of(it))
            .collect();
        code.terminate(Terminator::Return(results));
        let start = linker.add_function(code.finish(), Signature::default());
        Ok((start, parameters, result))
    }

    fn parameters(&self, params: &[Param]) -> Option<Vec<Parameter>> {
        match &self.declared {
            // The counts differ if the calling convention has split a parameter.
            Some(Declared { parameters, .. }) if parameters.len() != params.len() => None,
            Some(Declared { parameters, .. }) => parameters.iter().cloned().collect(),
            None => params.iter().map(inferred_parameter).collect(),
        }
    }

    /// `ty` is the result's type in LLVM's terms. `None` if it is too large.
    fn result(&self, module: &Module, header: &Header, ty: &Ty) -> Option<Element> {
        let signed = header.result_attributes.extension != Some(false);
        let result = match self.declared.as_ref().and_then(|it| it.result.clone()) {
            _ if *ty == Ty::Void => Element::INT,
            Some(declared) => declared,
            None => inferred_result(ty, module.layout.size(ty), signed)?,
        };
        let size = module.layout.size(ty) as usize;
        (size <= result.bytes().next_multiple_of(4) && result.bytes() <= ResultArea::LARGEST)
            .then_some(result)
    }
}

/// Registers the destructors, and calls the constructors.
fn initialise(
    code: &mut Code,
    linker: &mut Linker,
    constructors: &[Operand],
    destructors: &[Operand],
) -> Result<()> {
    for &destructor in destructors {
        let atexit = linker.routine("atexit", code.location)?;
        code.emit(Op::Call, &[atexit, destructor], &[Type::I32]);
    }
    for &constructor in constructors {
        if let Operand::Address(Symbol::Function(id), _) = constructor {
            let signature = &linker.signatures[id];
            let zeros = signature.params.iter().map(|&ty| Operand::Const(ty, 0));
            let args = Vec::from_iter([constructor].into_iter().chain(zeros));
            code.emit(Op::Call, &args, &signature.results);
        }
    }
    Ok(())
}

/// An integer of an odd width is extended to fill its C type.
fn store_result(code: &mut Code, ty: &Ty, declared: &Element, place: Place, value: &Val) {
    match (ty, declared.as_scalar()) {
        (&Ty::Int(from), Some(Scalar::Integer { signed, bits })) => {
            let whole = code.resize(from, bits.into(), value, signed);
            code.store(&Ty::Int(bits.into()), place, &whole);
        }
        _ => code.store(ty, place, value),
    }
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
