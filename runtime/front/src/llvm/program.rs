//! Reads a whole program, from its entry point outwards.

use super::entry::Entry;
use super::link::definition::Library;
use super::link::linker::Linker;
use super::start::link_entry;
use super::text::module::{Module, ModuleKind};
use super::translate::function::read_function;
use super::translate::global::read_variable;
use bowyer_ir::diagnostics::{Error, Result, Source};
use bowyer_ir::{FunctionId, Operand, Program, Symbol, support_routine};
use bowyer_model::Target;
use std::rc::Rc;

/// `sources` are the files that the modules came from.
pub fn link(
    modules: &[Rc<Module>],
    sources: &[Source],
    entry: &Entry,
    library: &mut dyn Library,
    target: &Target,
    optimises: bool,
) -> Result<Program> {
    let mut linker = Linker::new(modules, sources, library, target)?;
    linker.optimises = optimises;
    let (entry, parameters, result) = link_entry(entry, &mut linker, modules)?;
    read_functions(&mut linker, entry)?;
    let has_rare_format = linker.has_rare_format(entry);
    while let Some(function) = linker.settle_stand_in(has_rare_format)? {
        linker.unread_functions.push_back(function);
        read_functions(&mut linker, entry)?;
    }
    let long_jump = linker.long_jump()?;
    linker.size_heap();
    let mut program = Program {
        common: Vec::new(),
        functions: linker.functions,
        globals: linker.globals,
        entry,
        parameters,
        result,
        reserved: 0,
        data: Vec::new(),
        files: linker.source_map.files,
    };
    // Reading does not notice a value that is used where its definition may not have run.
    if let Some(given) = modules.iter().find(|it| it.kind == ModuleKind::UserIr) {
        bowyer_ir::verify(&program).map_err(|cause| {
            let error = Error::new(format!(
                "{} is not valid LLVM IR",
                given.source.path().display()
            ));
            error.note(cause.lines().next().unwrap_or_default())
        })?;
    }
    bowyer_ir::keep_whole(&mut program, |access| linker.aligned.contains(&access));
    if let Some(long_jump) = long_jump {
        long_jump.rewrite(&mut program.functions);
        // A jump back to `setjmp` can run any scope again.
        (program.functions.values_mut()).for_each(|it| it.restrict_once = 0);
    }
    crate::entry::pass_words(&mut program);
    Ok(program)
}

/// Reads the functions that have been linked, and all that they need in turn.
fn read_functions(linker: &mut Linker, entry: FunctionId) -> Result<()> {
    while let Some((id, definition)) = linker.unread_functions.pop_front() {
        let function = read_function(linker, &definition, id, id == entry)?;
        // Only lowering knows whether the tile needs these. It could get them without clang, but
        // those that clang has optimised are quicker.
        for inst in function.insts() {
            if let Some(name) = support_routine(inst, &function) {
                linker.routine(&name, inst.location)?;
            }
        }
        let mut symbols = Vec::new();
        function.for_each_operand(|operand| {
            if let Operand::Address(symbol, _) = operand {
                symbols.push(symbol);
            }
        });
        linker.functions[id] = function;
        read_variables(linker, symbols)?;
    }
    Ok(())
}

/// Reads only the variables that the code still uses. A format that was printed in line is left out.
fn read_variables(linker: &mut Linker, mut symbols: Vec<Symbol>) -> Result<()> {
    while let Some(symbol) = symbols.pop() {
        if let Symbol::Global(id) = symbol
            && let Some((definition, used_at)) = linker.take_unread_variable(id)
        {
            let global = read_variable(linker, &definition, used_at)?;
            symbols.extend(global.relocations.iter().map(|it| it.symbol));
            linker.globals[id] = global;
        }
    }
    Ok(())
}
