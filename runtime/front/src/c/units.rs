//! The files of a program, each with its latest module.

use super::clang::Clang;
use super::job::{Job, Purpose, keeps_calls};
use super::language::Language;
use crate::llvm::{Module, ModuleKind};
use crate::options::Options;
use bowyer_ir::diagnostics::{Result, Source};
use rustc_hash::FxHashSet;
use std::rc::Rc;

#[derive(Clone)]
pub struct Units<'a> {
    clang: &'a Clang<'a>,
    options: &'a Options<'a>,
    sources: &'a [Source],
    /// `None` for a file that has yet to be compiled.
    modules: Vec<Option<Rc<Module>>>,
    pub warnings: Vec<String>,
}

impl<'a> Units<'a> {
    pub fn new(
        clang: &'a Clang,
        options: &'a Options,
        sources: &'a [Source],
        modules: Vec<Option<Rc<Module>>>,
    ) -> Self {
        let warnings = vec![String::new(); sources.len()];
        Units {
            clang,
            options,
            sources,
            modules,
            warnings,
        }
    }

    /// Compiles the C files for which there is a job, and gives every file's module.
    pub fn compile<'j>(
        &mut self,
        job: impl Fn(usize) -> Option<Job<'j>>,
    ) -> Result<Vec<Rc<Module>>> {
        let sources = self.sources;
        let compiled = (0..sources.len()).filter(|&index| Language::of(&sources[index]).is_some());
        let (indices, jobs): (Vec<_>, Vec<_>) = compiled
            .filter_map(|index| Some((index, (&sources[index], job(index)?))))
            .unzip();
        let outputs = self.clang.compile(&jobs)?;
        for ((index, (source, job)), output) in indices.into_iter().zip(jobs).zip(outputs) {
            let mut module = Module::new(
                Source::new(source.path(), output.ir),
                ModuleKind::UserSource,
            )?;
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
        if !keeps_calls(source) {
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
        let mut outputs = self.clang.compile(&[(source, Job { purpose, ..job })])?;
        let ir = Source::new(source.path(), outputs.remove(0).ir);
        Ok(marked(&Module::new(ir, ModuleKind::UserSource)?))
    }
}
