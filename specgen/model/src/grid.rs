//! What a tile shares with the others of a grid: common memory, and a barrier.

use std::fmt;
use std::str::FromStr;

/// A tile has at most so many copies in flight. Starting another first waits for the oldest.
pub const MOST_COPIES: u32 = 8;

/// The cycles that hardware takes to move bytes between the two memories, and so the least latency.
pub const COPY_STAGES: u32 = 3;

/// The kinds of request with which a tile asks its host for its number, and for the count of tiles.
pub const ASK_TILE_NUMBER: u32 = 12;
pub const ASK_TILE_COUNT: u32 = 13;

/// The memory of a grid, which serves one copy at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CommonMemory {
    pub bytes: u32,
    /// The cycles from the end of a copy's turn until it is complete.
    pub latency: u32,
    /// The bytes that it moves in a cycle.
    pub bandwidth: u32,
}

impl Default for CommonMemory {
    fn default() -> Self {
        CommonMemory {
            bytes: 1 << 24,
            latency: 20,
            bandwidth: 16,
        }
    }
}

/// The actions that address the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GridAction {
    CopyIn,
    CopyOut,
    AwaitCopies,
    Barrier,
}

impl GridAction {
    /// Each with its name in a meaning, and its number of operands.
    pub const ALL: [(GridAction, &str, usize); 4] = [
        (GridAction::CopyIn, "copy_in", 3),
        (GridAction::CopyOut, "copy_out", 3),
        (GridAction::AwaitCopies, "await_copies", 1),
        (GridAction::Barrier, "barrier", 0),
    ];

    pub fn with(self, operands: &[u32]) -> GridCall {
        match self {
            GridAction::CopyIn | GridAction::CopyOut => GridCall::Copy(Transfer {
                is_outward: self == GridAction::CopyOut,
                local: operands[0],
                common: operands[1],
                bytes: operands[2],
            }),
            GridAction::AwaitCopies => GridCall::Await(operands[0]),
            GridAction::Barrier => GridCall::Barrier,
        }
    }
}

/// Such an action, with its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GridCall {
    Copy(Transfer),
    /// Waits until at most so many of the tile's copies are in flight.
    Await(u32),
    Barrier,
}

/// A copy between local and common memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// It writes common memory.
    pub is_outward: bool,
    pub local: u32,
    pub common: u32,
    pub bytes: u32,
}

impl GridCall {
    /// How many of the tile's earlier copies may stay in flight. It waits for the others, the oldest first.
    pub fn copies_left(self) -> usize {
        match self {
            GridCall::Copy(_) => MOST_COPIES as usize - 1,
            GridCall::Await(count) => count as usize,
            GridCall::Barrier => 0,
        }
    }
}

/// It leaves out the local address, which depends on how a program was compiled.
impl fmt::Display for GridCall {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            GridCall::Copy(it) => {
                let way = if it.is_outward { "to" } else { "from" };
                write!(
                    f,
                    "copies {} bytes {way} common address {}",
                    it.bytes, it.common
                )
            }
            GridCall::Await(count) => write!(f, "waits for all copies but {count}"),
            GridCall::Barrier => f.write_str("waits at the barrier"),
        }
    }
}

/// How many tiles run a program. It is read and shown as in `2x2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    across: u16,
    down: u16,
}

impl Grid {
    /// The most tiles of a grid.
    pub const MOST_TILES: usize = 256;

    /// An error says that there would be no tiles, or too many.
    pub fn new(across: u32, down: u32) -> Result<Grid, String> {
        match u64::from(across) * u64::from(down) {
            count if (1..=Self::MOST_TILES as u64).contains(&count) => Ok(Grid {
                across: across as u16,
                down: down as u16,
            }),
            _ => Err(format!("a grid has 1 to {} tiles", Self::MOST_TILES)),
        }
    }

    /// The tiles across, and down.
    pub fn sides(self) -> [u32; 2] {
        [self.across.into(), self.down.into()]
    }

    /// Their product.
    pub fn tiles(self) -> usize {
        usize::from(self.across) * usize::from(self.down)
    }
}

impl Default for Grid {
    fn default() -> Self {
        Grid { across: 1, down: 1 }
    }
}

impl FromStr for Grid {
    type Err = String;

    fn from_str(text: &str) -> Result<Grid, String> {
        let sides = text.split_once(['x', 'X', '×']);
        let sides = sides.and_then(|(a, d)| a.trim().parse().ok().zip(d.trim().parse().ok()));
        let (across, down) = sides.ok_or("expected the tiles across and down, as in `2x2`")?;
        Grid::new(across, down)
    }
}

impl fmt::Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}x{}", self.across, self.down)
    }
}
