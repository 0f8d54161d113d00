//! C and LLVM IR: has clang compile the C files, and links the modules with the C library.

mod clang;
pub mod dependencies;
mod library;
mod tile_header;

use super::llvm::{self, Entry, Module, Origin};
use crate::options::Options;
use bowyer_ir::Program;
use bowyer_ir::diagnostics::{Error, Result, Source};
use bowyer_model::Target;
use clang::{Clang, Job, Purpose};
use library::Library;
use std::rc::Rc;

const PRINTS: [&str; 2] = ["print", "printLn"];

pub fn read(sources: &[Source], options: &Options, target: &Target) -> Result<Program> {
    let index = |source: &Source| match &*source.extension() {
        "c" => Ok(None),
        "ll" => Module::new(source.clone(), Origin::Given).map(|module| Some(Rc::new(module))),
        _ => Err(Error::new(format!(
            "{} cannot be linked with C",
            source.path().display()
        ))
        .help("a program of several files has only .c and .ll files")),
    };
    let given: Vec<_> = sources.iter().map(index).collect::<Result<_>>()?;
    let clang = Clang::new(common_triple(given.iter().flatten())?, options, target);
    let mut units = Units {
        clang: &clang,
        sources,
        warnings: vec![String::new(); sources.len()],
        modules: given,
    };
    let optimises = options.optimise;
    let plain = Job::new(if optimises {
        Purpose::Optimised
    } else {
        Purpose::Unoptimised
    });
    let mut jobs = vec![plain; sources.len()];
    let mut modules = units.compile(|_| Some(plain))?;

    // Only now is it known that the program does not have a `print` of its own.
    let is_ours = |name: &&str| !modules.iter().any(|module| module.exports(name));
    for (job, module) in jobs.iter_mut().zip(&modules) {
        job.prints = PRINTS
            .map(|name| is_ours(&name) && module.imports(name) && module.lacks_prototype(name));
    }
    let wanted = options.entry;
    let main = (modules.iter().position(|module| module.exports("main")))
        .filter(|_| wanted.is_none_or(|name| name == "main"));
    // The usual `main` needs no second run of clang to tell its types.
    let is_usual = |line: &str| line.trim_start().starts_with("int main");
    let entry = if main.is_some_and(|index| sources[index].text().lines().any(is_usual)) {
        Entry::find(&modules, wanted)?
    } else {
        let describe = |index| {
            let may_hold_it = wanted.is_some() || index == main.unwrap_or(sources.len() - 1);
            may_hold_it.then(|| Job::new(Purpose::Description))
        };
        Entry::find(&units.clone().compile(describe)?, wanted)?
    };
    jobs[entry.module].keep = entry.is_static.then_some(&entry.name);
    // A file that declares `void print();` itself does not compile with the macros.
    match units.compile(|index| Some(jobs[index]).filter(|job| *job != plain)) {
        Ok(typed) => modules = typed,
        Err(_) if !entry.is_static => {}
        Err(error) => return Err(error),
    }
    if let Some(warn) = options.on_warning {
        units
            .warnings
            .iter()
            .filter(|text| !text.is_empty())
            .for_each(|text| warn(text));
    }
    llvm::link(
        &modules,
        sources,
        &entry,
        &mut Library::new(&clang),
        target,
        optimises,
    )
}

/// The latest result for each file.
#[derive(Clone)]
struct Units<'a> {
    clang: &'a Clang<'a>,
    sources: &'a [Source],
    modules: Vec<Option<Rc<Module>>>,
    warnings: Vec<String>,
}

impl Units<'_> {
    /// Compiles the C files for which there is a job, and gives every file's module.
    fn compile<'j>(&mut self, job: impl Fn(usize) -> Option<Job<'j>>) -> Result<Vec<Rc<Module>>> {
        let in_c = (0..self.sources.len()).filter(|&index| self.sources[index].extension() == "c");
        let (indices, jobs): (Vec<_>, Vec<_>) = in_c
            .filter_map(|index| Some((index, (&self.sources[index], job(index)?))))
            .unzip();
        for (index, output) in indices.into_iter().zip(self.clang.compile(&jobs)?) {
            let ir = Source::new(self.sources[index].path(), output.ir);
            self.modules[index] = Some(Module::new(ir, Origin::Compiled)?.into());
            self.warnings[index] = output.warnings;
        }
        Ok(self.modules.iter().flatten().cloned().collect())
    }
}

/// Targets pass structs and variable arguments differently, so the C files and the library are
/// compiled for the one that the `.ll` files name.
fn common_triple<'m>(modules: impl Iterator<Item = &'m Rc<Module>>) -> Result<String> {
    let mut named = modules
        .filter_map(|module| Some((module.triple.as_deref()?, module.source.path().display())));
    let Some((triple, path)) = named.next() else {
        return Ok(llvm::TRIPLE.into());
    };
    match named.find(|(other, _)| clang::architecture(other) != clang::architecture(triple)) {
        Some((other, other_path)) => Err(Error::new(format!(
            "{path} is for {triple}, but {other_path} is for {other}"
        ))
        .help("make every .ll file of a program for one target")),
        None => Ok(triple.into()),
    }
}
