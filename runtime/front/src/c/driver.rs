//! Compiles a program's files, finds its entry point, and links.
//!
//! Most files are compiled once. One is compiled again if the first result shows that it needs the
//! macros for `print`, or that clang must be made to keep its entry point.

use super::clang::Clang;
use super::job::{Job, PRINTS, Purpose, architecture};
use super::language::Language;
use super::library::Library;
use super::marks::may_need_marks;
use super::units::Units;
use crate::llvm::{self, Entry, Module, ModuleKind, TRIPLE};
use crate::options::Options;
use bowyer_ir::Program;
use bowyer_ir::diagnostics::{Error, Result, Source};
use bowyer_model::Target;
use std::rc::Rc;

pub fn read(sources: &[Source], options: &Options, target: &Target) -> Result<Program> {
    let given: Vec<_> = sources.iter().map(given_module).collect::<Result<_>>()?;
    let clang = Clang::new(common_triple(given.iter().flatten())?, options, target);
    let mut units = Units::new(&clang, sources, given);
    let plain = Job::new(match options.optimise {
        true => Purpose::Optimised,
        false => Purpose::Unoptimised,
    });
    let mut modules = units.compile(|_| Some(plain))?;
    let entry = find_entry(&units, &modules, sources, options.entry)?;

    let job = |module| Job {
        prints: undeclared_prints(module, &modules),
        ..plain
    };
    let mut jobs: Vec<_> = modules.iter().map(job).collect();
    jobs[entry.module].keep = entry.may_be_dropped.then_some(&entry.name);
    match units.compile(|index| Some(jobs[index]).filter(|job| *job != plain)) {
        Ok(again) => modules = again,
        // A file that declares `void print();` itself does not compile with the macros.
        Err(_) if !entry.may_be_dropped => {}
        Err(error) => return Err(error),
    }
    if let Some(warn) = options.on_warning {
        let warnings = units.warnings.iter().filter(|text| !text.is_empty());
        warnings.for_each(|text| warn(text));
    }
    let library = &mut Library::new(&clang);
    llvm::link(&modules, sources, &entry, library, target, options.optimise)
}

/// Whether the program may have loop pragmas, `restrict` or assumed alignments that reach the LLVM reader.
pub fn may_have_promises(sources: &[Source], options: &Options) -> bool {
    sources.iter().any(|source| match Language::of(source) {
        Some(_) => may_need_marks(source, options) || source.text().contains("align"),
        None => source.extension() == "ll",
    })
}

/// The module of a `.ll` file, or `None` for a file that clang has to compile.
fn given_module(source: &Source) -> Result<Option<Rc<Module>>> {
    if Language::of(source).is_some() {
        return Ok(None);
    }
    if source.extension() != "ll" {
        let error = Error::new(format!(
            "{} cannot be linked with C",
            source.path().display()
        ));
        return Err(error.help("a program of several files has only C, C++ and .ll files"));
    }
    Ok(Some(
        Module::new(source.clone(), ModuleKind::UserIr)?.into(),
    ))
}

/// Which of [`PRINTS`] the module calls without a prototype, while no module defines them.
fn undeclared_prints(module: &Rc<Module>, all: &[Rc<Module>]) -> [bool; 2] {
    PRINTS.map(|name| {
        module.imports(name)
            && module.lacks_prototype(name)
            && !all.iter().any(|it| it.exports(name))
    })
}

/// Any entry point but the usual `main` takes another run of clang, which tells its C types.
fn find_entry(
    units: &Units,
    modules: &[Rc<Module>],
    sources: &[Source],
    wanted: Option<&str>,
) -> Result<Entry> {
    let main = (modules.iter().position(|module| module.exports("main")))
        .filter(|_| wanted.is_none_or(|name| name == "main"));
    if main.is_some_and(|index| declares_int_main(sources[index].text())) {
        return Entry::find(modules, wanted);
    }
    let describe = |index| {
        let may_hold_it = wanted.is_some() || index == main.unwrap_or(sources.len() - 1);
        may_hold_it.then(|| Job::new(Purpose::Description))
    };
    Entry::find(&units.clone().compile(describe)?, wanted)
}

/// Whether `main` follows an `int` that starts its line, which may be the line above.
fn declares_int_main(text: &str) -> bool {
    text.match_indices("main").any(|(at, _)| {
        let line = text[..at].trim_end().lines().next_back();
        line.is_some_and(|line| line.trim_start() == "int")
    })
}

/// Targets pass structs and variable arguments differently, so the C files and the library are
/// compiled for the one that the `.ll` files name.
fn common_triple<'m>(modules: impl Iterator<Item = &'m Rc<Module>>) -> Result<String> {
    let mut named = modules
        .filter_map(|module| Some((module.triple.as_deref()?, module.source.path().display())));
    let Some((triple, path)) = named.next() else {
        return Ok(TRIPLE.into());
    };
    match named.find(|(other, _)| architecture(other) != architecture(triple)) {
        Some((other, other_path)) => Err(Error::new(format!(
            "{path} is for {triple}, but {other_path} is for {other}"
        ))
        .help("make every .ll file of a program for one target")),
        None => Ok(triple.into()),
    }
}
