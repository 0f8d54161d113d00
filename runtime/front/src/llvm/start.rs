//! What the entry point takes and returns, and the function that runs before and after it.

use super::code::{Code, Place, Val};
use super::entry::Entry;
use super::link::definition::Definition;
use super::link::linker::{Linker, Signature};
use super::text::declared::{Declared, inferred_parameter, inferred_result};
use super::text::header::{Header, Param};
use super::text::module::{ItemKind, Module};
use super::text::types::Ty;
use super::translate::global::read_variable;
use bowyer_ir::diagnostics::{Error, Result};
use bowyer_ir::writer::number;
use bowyer_ir::{
    Element, FunctionId, Location, Op, Operand, Parameter, ResultArea, Scalar, Symbol, Terminator,
    Type,
};
use std::rc::Rc;

/// How the entry point meets the outside.
struct Interface<'m> {
    header: Header<'m>,
    parameters: Vec<Parameter>,
    result: Element,
    /// Whether it is a `main` with `argc` and `argv`, which the compiler supplies.
    takes_argv: bool,
    /// Whether it stores its result through a first, hidden parameter.
    has_result_pointer: bool,
}

/// Links the entry point, and gives the function in which the program starts, with its signature.
pub fn link_entry(
    entry: &Entry,
    linker: &mut Linker,
    modules: &[Rc<Module>],
) -> Result<(FunctionId, Vec<Parameter>, Element)> {
    let (module, name) = (&modules[entry.module], &entry.name);
    let item = (module.defined_functions()).find(|item| item.name == entry.symbol);
    let item = item.ok_or_else(|| Error::new(format!("clang made no code for `{name}`")))?;
    let definition = Definition::new(module, item);
    let location = linker.source_map.location(&definition);
    let Symbol::Function(mut id) = linker.link(definition, location)? else {
        unreachable!("it is a function")
    };
    let Some(interface) = entry.interface(module, module.header(item)?) else {
        let cause =
            format!("a program cannot start in `{name}`, because of its parameters or its result");
        let most = ResultArea::LARGEST;
        let note =
            format!("an entry point takes numbers and pointers, and returns at most {most} bytes");
        return Err(linker.source_map.error(location, cause).note(note));
    };

    let constructors = listed(linker, modules, "llvm.global_ctors")?;
    let destructors = listed(linker, modules, "llvm.global_dtors")?;
    let registers_handlers = |module: &Rc<Module>| {
        let mut names = ["atexit", "__cxa_atexit", "__cxa_thread_atexit"].into_iter();
        names.any(|name| module.imports(name) && !linker.is_defined(module, name))
    };
    linker.has_exit_handlers = !destructors.is_empty() || modules.iter().any(registers_handlers);
    let needs_startup =
        !constructors.is_empty() || linker.has_exit_handlers || interface.takes_argv;
    if needs_startup || !interface.returns_number() {
        let code = Code::new(&format!("{name}.start"), location);
        id = wrap(code, linker, id, &interface, [&constructors, &destructors])?;
    }
    Ok((id, interface.parameters, interface.result))
}

impl Interface<'_> {
    /// Whether its result, if it has one, is a single operand that needs no conversion.
    fn returns_number(&self) -> bool {
        let result = &self.header.result;
        !self.has_result_pointer
            && matches!(
                result,
                Ty::Void | Ty::Int(1 | 8 | 16 | 32 | 64) | Ty::Float(_)
            )
    }
}

impl Entry {
    /// `None` if no command line could supply its parameters or show its result.
    fn interface<'m>(&self, module: &Module, header: Header<'m>) -> Option<Interface<'m>> {
        let stored = (header.params.first()).and_then(|first| first.attributes.result.as_ref());
        let params = &header.params[stored.is_some().into()..];
        let takes_argv = self.name == "main"
            && matches!(params, [count, strings, ..] if count.pointee.is_none() && strings.pointee.is_some());
        let parameters = match takes_argv {
            _ if header.is_variadic => return None,
            true => Vec::new(),
            false => self.parameters(params)?,
        };
        Some(Interface {
            parameters,
            result: self.result(module, &header, stored.unwrap_or(&header.result))?,
            takes_argv,
            has_result_pointer: stored.is_some(),
            header,
        })
    }

    fn parameters(&self, params: &[Param]) -> Option<Vec<Parameter>> {
        match &self.declared {
            // The counts differ if the calling convention has split a parameter.
            Some(Declared { parameters, .. }) if parameters.len() != params.len() => None,
            Some(Declared { parameters, .. }) => (parameters.iter().zip(params))
                .map(|(declared, param)| match param.ty {
                    // A definition without a prototype takes its `float` as a `double`.
                    Ty::Float(Type::F64) => declared.as_ref().and(inferred_parameter(param)),
                    _ => declared.clone(),
                })
                .collect(),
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

/// Completes a function that runs the constructors, the entry point and the exit handlers. A result
/// that is not a single number passes through memory, and is returned as words.
fn wrap(
    mut code: Code,
    linker: &mut Linker,
    entry: FunctionId,
    interface: &Interface,
    [constructors, destructors]: [&[Operand]; 2],
) -> Result<FunctionId> {
    let signature = linker.signatures[entry].clone();
    let mut args = vec![Operand::Address(Symbol::Function(entry), 0)];
    let size = interface.result.bytes().next_multiple_of(4) as u32;
    let object = (!interface.returns_number()).then(|| code.frame_object(size, 16));
    args.extend(object.filter(|_| interface.has_result_pointer));
    let own_params = &signature.params[args.len() - 1..];
    if interface.takes_argv {
        args.extend(command_line(&mut code, linker, own_params));
    } else {
        let add = |&ty| Operand::from(code.function.add_param(code.block, ty));
        args.extend(own_params.iter().map(add));
    }
    initialise(&mut code, linker, constructors, destructors)?;
    let mut results = code.emit(Op::Call, &args, &signature.results).to_vec();
    if let Some(place) = object.map(|object| Place::new(object, 16)) {
        if !interface.has_result_pointer {
            let ty = &interface.header.result;
            let value = Val::assemble(ty, &mut results.into_iter());
            store_result(&mut code, ty, &interface.result, place, &value);
        }
        let word = |offset| code.load(&Ty::Int(32), place.plus(offset), false).operand();
        results = (0..size).step_by(4).map(word).collect();
    }
    if linker.has_exit_handlers {
        let handlers = linker.routine("__run_exit_handlers", code.location)?;
        code.emit(Op::Call, &[handlers], &[]);
    }
    let types = results.iter().map(|&it| code.function.type_of(it));
    code.function.results = types.collect();
    code.terminate(Terminator::Return(results));
    Ok(linker.add_function(code.finish(), Signature::default()))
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
    for (offset, string) in [(0, linker.add_string(b"program")), (4, Operand::ZERO)] {
        code.store(
            &Ty::POINTER,
            Place::new(strings, 4).plus(offset),
            &string.into(),
        );
    }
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
            .exports
            .lookup(module, name)
            .filter(|it| it.item.kind == ItemKind::Variable)
        else {
            continue;
        };
        let list = read_variable(linker, &definition, Location::default())?;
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
