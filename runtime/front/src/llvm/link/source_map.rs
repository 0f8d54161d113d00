//! The program's source files, and errors that point into them.

use super::definition::Definition;
use crate::llvm::text::module::{Module, ModuleKind};
use bowyer_ir::Location;
use bowyer_ir::diagnostics::{Error, Source};

pub struct SourceMap<'s> {
    /// What [`Location::file`] indexes.
    pub files: Vec<String>,
    /// The texts that were given. Any other file is read again if an error must show it.
    sources: &'s [Source],
}

impl<'s> SourceMap<'s> {
    pub fn new(sources: &'s [Source]) -> Self {
        let files = Vec::new();
        SourceMap { files, sources }
    }

    /// The index of a file, which is added if it is new.
    pub fn file(&mut self, path: String) -> u32 {
        let known = self.files.iter().position(|file| *file == path);
        known.unwrap_or_else(|| {
            self.files.push(path);
            self.files.len() - 1
        }) as u32
    }

    pub fn file_of(&mut self, module: &Module) -> u32 {
        self.file(module.source.path().display().to_string())
    }

    /// Where something is defined: in the source if that is known, and otherwise in the user's IR.
    pub fn location(&mut self, Definition { module, item }: &Definition) -> Location {
        let in_source = module
            .subprogram(item)
            .and_then(|node| module.file(node).zip(module.line(node)));
        match (in_source, module.kind) {
            (Some((file, line)), _) => Location::new(self.file(file), line),
            (None, ModuleKind::UserIr) => {
                Location::new(self.file_of(module), module.line_of(item.start))
            }
            (None, _) => Location::default(),
        }
    }

    pub fn error(&self, at: Location, message: String) -> Error {
        at.error(&self.files, self.sources, message)
    }

    /// Moves an error out of clang's output, which the user never sees, to the C source.
    pub fn in_source(&self, module: &Module, at: Location, error: Error) -> Error {
        if module.kind == ModuleKind::UserSource && error.is_in(module.source.text()) {
            return self.error(at, error.message().into());
        }
        error
    }
}
