//! The source line of each instruction, and the inlined call that it lies in.

use super::reader::Reader;
use crate::llvm::text::debug::last_attachment;
use crate::llvm::text::module::ModuleKind;
use crate::llvm::text::types::MAX_NESTING;
use bowyer_ir::{InlinedCall, InlinedCallId, Location};

impl Reader<'_, '_> {
    /// Takes the source line of the instruction that starts here.
    pub fn locate(&mut self) {
        if self.module.kind == ModuleKind::Library || self.lexer.start < self.located_until {
            return;
        }
        let line = self.lexer.rest_of_line();
        self.located_until = self.lexer.start + line.len();
        let (module, linker) = (self.module, &mut *self.linker);
        if module.kind == ModuleKind::UserIr
            && self.code.function.location.file == linker.source_map.file_of(module)
        {
            self.code.location.line = module.line_of(self.lexer.start);
        } else if let Some(node) = last_attachment(line)
            && let Some(location) = self.source_line(node, module.scope(node))
        {
            let inlined = self.inlined_call(node, MAX_NESTING).into();
            self.code.location = Location {
                inlined,
                ..location
            };
        }
    }

    /// The line of a metadata node, in the file of `scope`.
    fn source_line(&mut self, node: u32, scope: Option<u32>) -> Option<Location> {
        let (line, scope) = (self.module.line(node)?, scope?);
        let find = || {
            self.module
                .file(scope)
                .map(|path| self.linker.source_map.file(path))
        };
        let file = (*self.files.entry(scope).or_insert_with(find))?;
        Some(Location::new(file, line))
    }

    /// The inlined call that holds the location `node`. Up to `depth` calls are followed outwards.
    fn inlined_call(&mut self, node: u32, depth: u32) -> Option<InlinedCallId> {
        let site = self.module.inlined_at(node)?;
        if let Some(&known) = self.inlined.get(&site) {
            return Some(known);
        }
        let (callee, name) = self.module.function_around(node)?;
        let call = InlinedCall {
            callee: name.into(),
            definition: self.source_line(callee, Some(callee)).unwrap_or_default(),
            site: Location {
                inlined: self.inlined_call(site, depth.checked_sub(1)?).into(),
                ..self
                    .source_line(site, self.module.scope(site))
                    .unwrap_or_default()
            },
        };
        let id = self.code.function.inlined.add(call);
        self.inlined.insert(site, id);
        Some(id)
    }
}
