//! What a profile says of one block.

use bowyer_ir::{Block, Function};
use cranelift_entity::SecondaryMap;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, Serialize)]
pub struct Row {
    pub function: String,
    /// 0 in the C library. It is no part of the shape, so that a comment can be added to the source.
    pub line: Option<u32>,
    pub size: usize,
    pub next: Vec<usize>,
    pub count: u64,
}

/// The readers may wrap an entry point in functions that are named after it.
pub fn unwrapped(name: &str) -> &str {
    name.trim_end_matches(".start")
}

impl Row {
    /// Whether the block is Bowyer's own, which another version may have written differently.
    pub fn is_supplied(&self) -> bool {
        self.line == Some(0) || unwrapped(&self.function) != self.function
    }
}

/// The function's blocks in layout order, with no counts yet.
pub fn rows(function: &Function) -> impl Iterator<Item = Row> {
    let mut positions = SecondaryMap::<Block, usize>::new();
    for (position, &block) in function.layout.iter().enumerate() {
        positions[block] = position;
    }
    function.layout.iter().map(move |&block| {
        let data = &function.blocks[block];
        Row {
            function: function.name.clone(),
            line: Some(
                data.insts
                    .first()
                    .map_or(data.location, |it| it.location)
                    .line,
            ),
            size: data.insts.len(),
            next: data
                .terminator
                .successors()
                .map(|it| positions[it])
                .collect(),
            count: 0,
        }
    })
}
