//! The files of a program, each with its latest module.

use super::clang::Clang;
use super::job::{Job, Purpose};
use super::language::Language;
use crate::llvm::{Module, ModuleKind};
use bowyer_ir::diagnostics::{Result, Source};
use std::rc::Rc;

#[derive(Clone)]
pub struct Units<'a> {
    clang: &'a Clang<'a>,
    sources: &'a [Source],
    /// `None` for a file that has yet to be compiled.
    modules: Vec<Option<Rc<Module>>>,
    pub warnings: Vec<String>,
}

impl<'a> Units<'a> {
    pub fn new(clang: &'a Clang, sources: &'a [Source], modules: Vec<Option<Rc<Module>>>) -> Self {
        let warnings = vec![String::new(); sources.len()];
        Units {
            clang,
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
            module.is_optimised = job.purpose == Purpose::Optimised;
            self.modules[index] = Some(module.into());
            self.warnings[index] = output.warnings;
        }
        Ok(self.modules.iter().flatten().cloned().collect())
    }
}
