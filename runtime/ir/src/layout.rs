//! Where everything lies in local memory.
//!
//! From address 0: the arguments that find no register and the bytes that the program addresses by
//! number; the result; the globals; and then whatever lowering asks for, such as frames and the
//! stack. Spill slots and array arguments go above all that. What is allocated here steps over the
//! range that the tile reserves.

use crate::{FunctionId, GlobalId, Program, ResultArea, Symbol, Terminator};
use bowyer_model::{Datapath, Target};
use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// No object lies below this, so that none is at or next to the null pointer.
const FIRST_OBJECT: u32 = 16;
const LARGEST_STACK: u32 = 8 << 20;

/// A function's address only tells it from the others. A call through it finds the code by a search or
/// in a table, so it is the same on every tile and a bad one can be caught.
pub fn function_address(id: FunctionId) -> u32 {
    4 * (id.index() as u32 + 1)
}

/// The bytes from address 0 that hold the entry point's arguments which find no register.
fn argument_bytes(program: &Program, target: &Target) -> u32 {
    let count = target.isa.hidden_arguments.len() + program.parameters.len();
    4 * count.saturating_sub(target.tables.arguments.len()) as u32
}

pub struct Layout {
    /// The initial bytes, by address.
    pub data: Vec<(u32, Vec<u8>)>,
    /// Where the program leaves its return value.
    pub result: Option<ResultArea>,
    globals: PrimaryMap<GlobalId, u32>,
    constants: FxHashMap<u128, u32>,
    scratch: Option<u32>,
    /// How many objects have been allocated that are not constants.
    pub variables: usize,
    /// Once streams are lowered, the bytes of each one's stack.
    stream_stack: Option<u32>,
    end: u64,
    argument_bytes: u32,
    datapath: Datapath,
}

impl Layout {
    pub fn new(program: &Program, target: &Target) -> Self {
        let mut layout = Layout {
            data: program.data.clone(),
            result: None,
            globals: PrimaryMap::new(),
            constants: FxHashMap::default(),
            scratch: None,
            variables: 0,
            stream_stack: None,
            end: program.reserved.max(argument_bytes(program, target)).into(),
            argument_bytes: argument_bytes(program, target),
            datapath: target.datapath.clone(),
        };
        let mut blocks = program.functions.values().flat_map(|f| f.blocks.values());
        if !program.functions[program.entry].results.is_empty()
            || blocks.any(|block| matches!(block.terminator, Terminator::Exit(_)))
        {
            let ty = program.result.clone();
            let mut area = ResultArea { address: 0, ty };
            area.address = layout.allocate(area.bytes(), 4);
            layout.result = Some(area);
        }
        for global in program.globals.values() {
            let address = layout.allocate(global.size.max(1), global.align);
            layout.globals.push(address);
        }
        for (id, global) in &program.globals {
            let mut bytes = global.bytes.clone();
            for relocation in &global.relocations {
                let start = relocation.offset as usize;
                let address = layout.address(relocation.symbol);
                bytes.resize(bytes.len().max(start + 4), 0);
                let word = address.wrapping_add_signed(relocation.addend).to_le_bytes();
                bytes[start..start + 4].copy_from_slice(&word);
            }
            bytes.truncate(
                bytes
                    .iter()
                    .rposition(|&b| b != 0)
                    .map_or(0, |last| last + 1),
            );
            if !bytes.is_empty() {
                layout.data.push((layout.globals[id], bytes));
            }
        }
        layout
    }

    /// The address of a global or a function.
    pub fn address(&self, symbol: Symbol) -> u32 {
        match symbol {
            Symbol::Global(id) => self.globals[id],
            Symbol::Function(id) => function_address(id),
            Symbol::Frame(_) => unreachable!("a frame object belongs to a call, not the program"),
        }
    }

    /// The address of the next free bytes. [`Self::size`] tells whether they exist.
    pub fn allocate(&mut self, size: u32, align: u32) -> u32 {
        let from = self.end.max(FIRST_OBJECT.into());
        let start = (self.datapath.reserved).first_fit(from, size.into(), align.max(1).into());
        if size > 0 {
            self.end = start + u64::from(size);
            self.variables += 1;
        }
        start as u32
    }

    /// What is allocated from now on is for one of so many streams alone, but for constants.
    pub fn start_stream(&mut self, streams: usize) {
        self.scratch = None;
        self.stream_stack = self
            .stream_stack
            .or(Some(self.room_for_stacks() / streams as u32));
    }

    /// Half of what is free, which leaves the rest for spill slots and array arguments.
    fn room_for_stacks(&self) -> u32 {
        self.datapath
            .room_from(self.end.try_into().unwrap_or(u32::MAX))
            / 2
    }

    pub fn allocate_stack(&mut self, align: u32) -> Range<u32> {
        let size = self
            .stream_stack
            .unwrap_or(self.room_for_stacks())
            .min(LARGEST_STACK);
        let size = size - size % align;
        let start = self.allocate(size, align);
        start..start.saturating_add(size)
    }

    /// The address of sixteen bytes that hold these bits.
    pub fn constant(&mut self, bits: u128) -> u32 {
        if let Some(&address) = self.constants.get(&bits) {
            return address;
        }
        let address = self.allocate(16, 16);
        self.variables -= 1;
        self.data.push((address, bits.to_le_bytes().into()));
        self.constants.insert(bits, address);
        address
    }

    /// The address of sixteen bytes that any straight run of code may use.
    pub fn scratch(&mut self) -> u32 {
        let address = self.scratch.unwrap_or_else(|| self.allocate(16, 16));
        *self.scratch.insert(address)
    }

    /// How many bytes from address 0 are taken, or why the tile cannot hold them.
    pub fn size(&self) -> Result<u32, String> {
        if self
            .datapath
            .reserved
            .overlaps(0, self.argument_bytes.into())
        {
            return Err(format!(
                "the arguments that find no register need the first {} bytes of memory, and the tile reserves some of those",
                self.argument_bytes
            ));
        }
        let (needed, memory) = (self.end, self.datapath.memory);
        let size = u32::try_from(needed).ok().filter(|&size| size <= memory);
        size.ok_or_else(|| {
            format!("the program's data needs {needed} bytes, but the tile's memory has {memory}")
        })
    }
}
