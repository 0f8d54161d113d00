//! A whole program: its functions, its data and its entry point.

use crate::{Element, Function, FunctionId, GlobalId, Inst, Parameter, Symbol};
use cranelift_entity::PrimaryMap;

/// A whole program.
#[derive(Clone, Debug)]
pub struct Program {
    pub functions: PrimaryMap<FunctionId, Function>,
    pub globals: PrimaryMap<GlobalId, Global>,
    pub entry: FunctionId,
    /// How each parameter of the entry point was declared.
    pub parameters: Vec<Parameter>,
    /// The source type of the entry point's result. The function may return it in several values,
    /// whose bytes are joined in order. It is `int` if the function returns nothing.
    pub result: Element,
    /// How many bytes from address 0 the program uses through literal addresses, as MIR does. The
    /// compiler puts everything else above them.
    pub reserved: u32,
    /// What the reserved bytes hold at the start, by address, where that is not zero.
    pub data: Vec<(u32, Vec<u8>)>,
    /// The initial bytes of common memory, which is outside the tile. Array arguments that lie
    /// there go above them.
    pub common: Vec<u8>,
    /// The names that [`Location::file`](crate::Location::file) indexes.
    pub files: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Global {
    pub name: String,
    pub size: u32,
    pub align: u32,
    /// The initial contents. Any bytes after these, up to `size`, are zero.
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    /// Whether the program never stores to it.
    pub constant: bool,
}

impl Global {
    /// The start of the name of each variable of the C library.
    pub const LIBRARY_PREFIX: &str = "__";

    pub fn is_library_state(&self) -> bool {
        !self.constant && self.name.starts_with(Self::LIBRARY_PREFIX)
    }
}

/// Four bytes of a global that start as the address of a global or a function, plus `addend`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u32,
    pub symbol: Symbol,
    pub addend: i32,
}

impl Program {
    /// A program of one function with untyped parameters.
    pub fn of_function(function: Function, file: &str) -> Self {
        let parameters = vec![Parameter::Untyped; function.params().len()];
        let mut functions = PrimaryMap::new();
        let entry = functions.push(function);
        Self {
            functions,
            globals: PrimaryMap::new(),
            entry,
            parameters,
            result: Element::INT,
            reserved: 0,
            data: Vec::new(),
            common: Vec::new(),
            files: vec![file.to_owned()],
        }
    }

    /// Whether this is a direct call whose arguments or results differ in number or type from its
    /// callee's, as they may in old C.
    pub fn is_mismatched_call(&self, caller: &Function, inst: &Inst) -> bool {
        let callee = inst.callee().and_then(|id| self.functions.get(id));
        // A callee without blocks is a placeholder for the function that is being optimised.
        callee
            .filter(|it| !it.layout.is_empty())
            .is_some_and(|callee| {
                let args = inst.args[1..].iter().map(|&arg| caller.type_of(arg));
                let results = inst.results.iter().map(|&result| &caller.values[result]);
                !args.eq(callee.params().iter().map(|&param| callee.values[param]))
                    || !results.eq(&callee.results)
            })
    }
}
