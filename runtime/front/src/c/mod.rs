//! C and LLVM IR: has clang compile the C files, and links the modules with the C library.

mod clang;
pub mod dependencies;
mod language;
mod library;
mod tile_header;

pub use language::Language;

use super::llvm::{self, Entry, Module, Origin};
use crate::options::Options;
use bowyer_ir::Program;
use bowyer_ir::diagnostics::{Error, Result, Source};
use bowyer_model::Target;
use clang::{Clang, Job, Purpose};
use library::Library;
use rustc_hash::FxHashSet;
use std::rc::Rc;

const PRINTS: [&str; 2] = ["print", "printLn"];

pub fn read(sources: &[Source], options: &Options, target: &Target) -> Result<Program> {
    let index = |source: &Source| match &*source.extension() {
        _ if Language::of(source).is_some() => Ok(None),
        "ll" => Module::new(source.clone(), Origin::Given).map(|module| Some(Rc::new(module))),
        _ => Err(Error::new(format!(
            "{} cannot be linked with C",
            source.path().display()
        ))
        .help("a program of several files has only C, C++ and .ll files")),
    };
    let given: Vec<_> = sources.iter().map(index).collect::<Result<_>>()?;
    let clang = Clang::new(common_triple(given.iter().flatten())?, options, target);
    let mut units = Units {
        clang: &clang,
        options,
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
    jobs[entry.module].keep = entry.may_be_dropped.then_some(&entry.name);
    // A file that declares `void print();` itself does not compile with the macros.
    match units.compile(|index| Some(jobs[index]).filter(|job| *job != plain)) {
        Ok(typed) => modules = typed,
        Err(_) if !entry.may_be_dropped => {}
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
    options: &'a Options<'a>,
    sources: &'a [Source],
    modules: Vec<Option<Rc<Module>>>,
    warnings: Vec<String>,
}

impl Units<'_> {
    /// Compiles the C files for which there is a job, and gives every file's module.
    fn compile<'j>(&mut self, job: impl Fn(usize) -> Option<Job<'j>>) -> Result<Vec<Rc<Module>>> {
        let sources = self.sources;
        let compiled = (0..sources.len()).filter(|&index| Language::of(&sources[index]).is_some());
        let (indices, jobs): (Vec<_>, Vec<_>) = compiled
            .filter_map(|index| Some((index, (&sources[index], job(index)?))))
            .unzip();
        let outputs = self.clang.compile(&jobs)?;
        for ((index, (source, job)), output) in indices.into_iter().zip(jobs).zip(outputs) {
            let mut module = Module::new(Source::new(source.path(), output.ir), Origin::Compiled)?;
            module.is_cpp = Language::of(source) == Some(Language::Cpp);
            if job.purpose == Purpose::Optimised {
                module.never_inlined = Some(self.marked_noinline(source, job, &module)?);
            }
            self.modules[index] = Some(module.into());
            self.warnings[index] = output.warnings;
        }
        Ok(self.modules.iter().flatten().cloned().collect())
    }

    /// The functions that the source itself marks `noinline`, of which `optimised` is the module.
    fn marked_noinline(
        &self,
        source: &Source,
        job: Job,
        optimised: &Module,
    ) -> Result<FxHashSet<Rc<str>>> {
        let marked = |module: &Module| {
            let functions = module.defined_functions();
            let marked = functions.filter(|function| module.has_attribute(function, "noinline"));
            marked.map(|function| function.name.clone()).collect()
        };
        if !clang::keeps_calls(source) {
            return Ok(marked(optimised));
        }
        // Another run of clang tells. It is spared where no text of the user's can hold the word.
        let includes_own = |line: &str| line.contains("include") && !line.contains('<');
        let text = source.text();
        if !(text.contains("noinline")
            || text.contains("optnone")
            || text.lines().any(includes_own))
            && self.options.include_folders.is_empty()
            && self.options.definitions.is_empty()
        {
            return Ok(FxHashSet::default());
        }
        let purpose = Purpose::Attributes;
        let ir = self
            .clang
            .compile(&[(source, Job { purpose, ..job })])?
            .remove(0)
            .ir;
        Ok(marked(&Module::new(
            Source::new(source.path(), ir),
            Origin::Compiled,
        )?))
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
