//! The shape of a space's file. The reader takes its keys from these types and editors their JSON
//! Schema, so each comment below is help that a user reads.

#![expect(
    dead_code,
    reason = "values are read one by one, so that every fault is reported"
)]

use bowyer_specgen::design::{CODE_MEMORY, MEMORY};
use schemars::JsonSchema;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

pub const VERSION: u32 = 1;
pub const MAX_PROGRAMS: usize = 256;
/// In all. Beyond this, choosing among the links would take longer than compiling.
pub const MAX_UNITS: usize = 128;
pub const MAX_BUSES: usize = 64;
pub const REGISTERS: RangeInclusive<usize> = 1..=1024;
pub const WEIGHT: RangeInclusive<f64> = 1e-6..=1e6;
pub const COST: RangeInclusive<f64> = 0.0..=1e6;
pub const BUDGET: RangeInclusive<f64> = 0.0..=1e9;
pub const PERIOD: RangeInclusive<f64> = 1e-3..=1e6;
pub const LIMIT: RangeInclusive<f64> = 1e-6..=1e18;
pub const TILES: RangeInclusive<usize> = 0..=100_000;
pub const WALKS: RangeInclusive<usize> = 1..=4096;
pub const REFINE: RangeInclusive<usize> = 0..=1000;
pub const EFFORT: RangeInclusive<u32> = 1..=10_000;

pub const DEFAULT_BASE: &str = "black-arrow";
pub const DEFAULT_UNIT_COSTS: [(&str, f64); 5] = [
    ("MEM", 12.0),
    ("ALU", 10.0),
    ("SHIFT", 4.0),
    ("BR", 2.0),
    ("DIST", 2.0),
];
pub const DEFAULT_BUS_COST: f64 = 4.0;
pub const DEFAULT_LINK_COST: f64 = 0.5;
pub const DEFAULT_REGISTER_COST: f64 = 0.25;
pub const DEFAULT_TILES: usize = 400;
pub const DEFAULT_REFINE: usize = 1;
pub const DEFAULT_REFINE_BY_WEIGHTS: usize = 12;
pub const DEFAULT_EFFORT: u32 = 100;
/// As multiples of the base's cost.
pub const DEFAULT_BUDGETS: [f64; 4] = [0.5, 0.75, 1.0, 1.5];

/// The programs that a tile must run, and the tiles to look among. Paths are relative to this file.
#[derive(JsonSchema)]
#[schemars(title = "Bowyer design space", deny_unknown_fields)]
pub struct Space {
    /// The version of this file format.
    #[schemars(range(min = 1, max = VERSION), extend("default" = 1))]
    format: Option<u32>,
    /// The plot's title, and the start of each tile's name. The default is this file's name.
    #[schemars(length(min = 1, max = 64))]
    name: Option<String>,
    /// The tile to start from and to compare with: a built-in name, or a path.
    #[schemars(extend("default" = DEFAULT_BASE))]
    base: Option<String>,
    /// A tile's figure is the weighted geometric mean of these programs' cycles.
    #[schemars(length(min = 1, max = MAX_PROGRAMS))]
    programs: Vec<Entry>,
    /// Programs that do not steer the search, and are only run on the tiles of its front.
    #[schemars(length(max = MAX_PROGRAMS))]
    check: Option<Vec<Entry>>,
    /// Whether every tile keeps each operation of the base on some unit, and the base's memories.
    #[schemars(extend("default" = false))]
    general: Option<bool>,
    /// The nanoseconds that an operation's logic may take in one cycle. By default `discover` allows a 32-bit multiplication's, and `explore` varies it.
    #[schemars(range(min = *PERIOD.start(), max = *PERIOD.end()))]
    period: Option<f64>,
    limits: Option<Limits>,
    costs: Option<Costs>,
    search: Option<Search>,
}

#[derive(JsonSchema)]
#[schemars(untagged)]
enum Entry {
    /// The file of a program that takes no arguments.
    File(String),
    Program(Program),
}

/// A program, and the run of it that counts.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Program {
    /// Its source file, or a list of them.
    file: Texts,
    /// As after `--` in `bowyer run`: numbers, and `@FILE` for an array. A list may hold arrays too.
    arguments: Option<Arguments>,
    /// How much it counts beside the others.
    #[schemars(range(min = *WEIGHT.start(), max = *WEIGHT.end()), extend("default" = 1))]
    weight: Option<f64>,
    /// The heading of its column. The default is its first file's name.
    #[schemars(length(min = 1, max = 64))]
    name: Option<String>,
    /// The function to start in. The default is `main`, or else the last.
    entry: Option<String>,
    /// Folders of C headers, as with `-I`.
    include: Option<Texts>,
    /// C macros, each `NAME` or `NAME=VALUE`, as with `-D`.
    define: Option<Texts>,
}

#[derive(JsonSchema)]
#[schemars(untagged)]
enum Texts {
    One(String),
    Several(Vec<String>),
}

#[derive(JsonSchema)]
#[schemars(untagged)]
enum Arguments {
    Words(String),
    One(f64),
    List(Vec<Argument>),
}

#[derive(JsonSchema)]
#[schemars(untagged)]
enum Argument {
    Number(f64),
    File(String),
    Array(Vec<i64>),
}

/// What a tile may have.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Limits {
    /// How many units of each type. The default is up to twice the base's, or two more.
    units: Option<BTreeMap<String, Range>>,
    /// How many buses. The default is from 1 to twice the base's, or two more.
    buses: Option<Range>,
    /// The size of each register file. The default is from 2 to twice the base's largest.
    registers: Option<Range>,
    /// The most links into one unit.
    #[schemars(range(max = MAX_UNITS))]
    neighbours: Option<u16>,
    /// The most places in the row that a link may span, unless it leads to the unit that branches.
    #[schemars(range(max = MAX_UNITS))]
    reach: Option<u16>,
    /// The most area of logic and memories together, in the unit of the library of cells.
    #[schemars(range(min = *LIMIT.start(), max = *LIMIT.end()))]
    area: Option<f64>,
    /// The most energy of a run in picojoules, as the weighted geometric mean over the programs.
    #[schemars(range(min = *LIMIT.start(), max = *LIMIT.end()))]
    energy: Option<f64>,
    /// The most bytes of code of any one program.
    #[schemars(range(min = 1))]
    code_bytes: Option<u32>,
    /// The bytes of local memory. The default is what the programs need.
    #[schemars(range(min = *MEMORY.start(), max = *MEMORY.end()))]
    memory: Option<u32>,
    /// The bytes of code memory. The default is what the programs need on each tile.
    #[schemars(range(min = *CODE_MEMORY.start(), max = *CODE_MEMORY.end()))]
    code_memory: Option<u32>,
}

#[derive(JsonSchema)]
#[schemars(untagged)]
enum Range {
    /// Exactly this.
    Exactly(u16),
    /// The least and the most.
    Between([u16; 2]),
}

/// Your own weights for the hardware, in any one unit of measure. With these the front is of cycles against their sum, and not of time against area.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Costs {
    /// By unit type. The defaults are MEM 12, ALU 10, SHIFT 4, BR 2 and DIST 2.
    units: Option<BTreeMap<String, Cost>>,
    /// The cost of a bus.
    #[schemars(extend("default" = DEFAULT_BUS_COST))]
    bus: Option<Cost>,
    /// The cost of one entry in a unit's neighbours.
    #[schemars(extend("default" = DEFAULT_LINK_COST))]
    link: Option<Cost>,
    /// The cost of one register of a file.
    #[schemars(extend("default" = DEFAULT_REGISTER_COST))]
    register: Option<Cost>,
}

#[derive(JsonSchema)]
#[schemars(inline)]
struct Cost(#[schemars(range(min = *COST.start(), max = *COST.end()))] f64);

/// How hard to look.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Search {
    /// The same seed gives the same tiles.
    #[schemars(extend("default" = 1))]
    seed: Option<u64>,
    /// How many tiles to propose. Raise it to go on with a finished search.
    #[schemars(range(max = *TILES.end()), extend("default" = DEFAULT_TILES))]
    tiles: Option<u32>,
    /// Sums of `costs` that the walks aim at, in turn. With `costs`, the default is 0.5, 0.75, 1 and 1.5 times the base's.
    #[schemars(length(min = 1, max = *WALKS.end()))]
    budgets: Option<Vec<f64>>,
    /// The number of independent searches, and so the most shards. The default is 4, or one a budget.
    #[schemars(range(min = *WALKS.start(), max = *WALKS.end()))]
    walks: Option<u32>,
    /// How many of the best tiles the exact engine compiles for, besides the base. The default is 1, or 12 with `costs` or `budgets`.
    #[schemars(range(max = *REFINE.end()))]
    refine: Option<u32>,
    /// The exact engine's budget, in hundredths of what `bowyer run` gives it.
    #[schemars(range(min = *EFFORT.start(), max = *EFFORT.end()), extend("default" = DEFAULT_EFFORT))]
    effort: Option<u32>,
}
