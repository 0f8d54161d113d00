//! Links the library, and supplies the parts of it that depend on the whole program.

use super::definition::Definition;
use super::format;
use super::linker::Linker;
use super::long_jump::LongJump;
use bowyer_ir::diagnostics::Result;
use bowyer_ir::{FunctionId, Global, Location, Operand, Symbol};

/// The library's interpreter of `printf`'s formats.
const WRITE_FORMAT: &str = "__write_format";
const PENDING_JUMP: &str = "__pending_jump";
const HEAP_ALIGN: u32 = 16;

impl Linker<'_> {
    /// A function of the library that the compiler itself calls.
    pub fn routine(&mut self, name: &str, at: Location) -> Result<Operand> {
        let symbol = self
            .in_library(name, at)?
            .ok_or_else(|| self.exports.undefined(name, at, &self.source_map))?;
        Ok(Operand::Address(symbol, 0))
    }

    pub(super) fn in_library(&mut self, name: &str, at: Location) -> Result<Option<Symbol>> {
        let name = match name {
            "exit" if self.has_exit_handlers => "__exit_with_handlers",
            "exit" => "_Exit",
            "abort" if self.handles_signals => "__abort_with_handler",
            "__heap" => return Ok(Some(self.supply("__heap"))),
            "__heap_size" => return Ok(Some(self.supply("__heap_size"))),
            _ => name,
        };
        self.library_definition(name)?
            .map(|definition| self.link(definition, at))
            .transpose()
    }

    fn library_definition(&mut self, name: &str) -> Result<Option<Definition>> {
        let module = self.library.module_defining(name)?;
        // A long double is a double, so `sinl` is `sin`.
        if let (None, Some(stem)) = (&module, name.strip_suffix('l'))
            && self.library.module_defining(&format!("{stem}f"))?.is_some()
        {
            return self.library_definition(stem);
        }
        Ok(module.and_then(|module| self.exports.lookup(&module, name)))
    }

    /// A variable that [`Self::size_heap`] completes.
    fn supply(&mut self, name: &'static str) -> Symbol {
        *self.supplied.entry(name).or_insert_with(|| {
            Symbol::Global(self.globals.push(Global {
                name: name.into(),
                size: 4,
                align: HEAP_ALIGN,
                ..Global::default()
            }))
        })
    }

    /// Whether some format may need more than the library's plain `printf`.
    pub fn has_rare_format(&self, entry: FunctionId) -> bool {
        let text = |address| self.constant_string(address);
        self.stand_ins.iter().any(|(id, stand_in)| {
            &*stand_in.item.name == WRITE_FORMAT
                && !format::are_all_plain(&self.functions, &self.globals, entry, *id, text)
        })
    }

    /// Chooses the definition of one stand-in. Its full version is taken if the program uses anything
    /// else of that version's file, or the feature that it adds. Those that are replaced go first,
    /// since a full version may bring in further files.
    pub fn settle_stand_in(
        &mut self,
        has_rare_format: bool,
    ) -> Result<Option<(FunctionId, Definition)>> {
        let is_replaced = |(_, stand_in): &(_, Definition)| match &*stand_in.item.name {
            "__format_double" => self.passes_double,
            WRITE_FORMAT => has_rare_format,
            name => self.library.has_loaded(name),
        };
        let Some(index) = self.stand_ins.iter().position(is_replaced) else {
            return Ok(self.stand_ins.pop());
        };
        let (id, stand_in) = self.stand_ins.swap_remove(index);
        let full = self.library_definition(&stand_in.item.name)?;
        Ok(Some((id, full.unwrap_or(stand_in))))
    }

    /// If the program uses the library's `longjmp`.
    pub fn long_jump(&mut self) -> Result<Option<LongJump>> {
        let find = |name: &str| {
            let mut functions = self.functions.iter();
            let found = functions.find(|(_, function)| function.name == name);
            found
                .filter(|_| !self.exports.contains(name))
                .map(|(id, _)| id)
        };
        let is_linked = self.globals.values().any(|it| it.name == PENDING_JUMP);
        let (setjmp, Some(longjmp), true) = (find("setjmp"), find("longjmp"), is_linked) else {
            return Ok(None);
        };
        let pending = self.routine(PENDING_JUMP, Location::default())?;
        Ok(Some(LongJump {
            setjmp,
            longjmp,
            pending,
        }))
    }

    /// Gives the heap half of the memory that the other variables leave.
    pub fn size_heap(&mut self) {
        let [Some(&Symbol::Global(heap)), Some(&Symbol::Global(size))] =
            ["__heap", "__heap_size"].map(|name| self.supplied.get(name))
        else {
            return;
        };
        let sizes = self.globals.values().map(|global| global.size);
        let free = self
            .target
            .datapath
            .room_from(sizes.fold(0, u32::saturating_add));
        let bytes = (free / 2 / HEAP_ALIGN).max(2) * HEAP_ALIGN;
        self.globals[heap].size = bytes;
        self.globals[size].bytes = bytes.to_le_bytes().into();
        self.globals[size].constant = true;
    }
}
