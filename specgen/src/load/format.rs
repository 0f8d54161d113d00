//! The shapes of tile and ISA files. The loader takes its keys from these types and editors their
//! JSON Schemas, so each comment below is help that a user reads.

#![expect(
    dead_code,
    reason = "values are read one by one, so that every error is reported"
)]

use crate::links::LinkRule;
use bowyer_model::COPY_STAGES;
use bowyer_model::{DEFAULT_CODE_MEMORY, MOST_SEQUENCERS};
use schemars::JsonSchema;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

/// The newest version of both formats.
pub const VERSION: u32 = 1;
pub const MAX_UNITS: u16 = 512;
pub const BUSES: RangeInclusive<u16> = 0..=256;
pub const REGISTERS: RangeInclusive<u16> = 1..=1024;
pub const LATENCY: RangeInclusive<u16> = 1..=64;
pub const MEMORY: RangeInclusive<u32> = 16..=1 << 30;
pub const DEFAULT_MEMORY: u32 = 1 << 20;
pub const CODE_MEMORY: RangeInclusive<u32> = 64..=1 << 30;
pub const READ_PORTS: RangeInclusive<u8> = 1..=16;
pub const MAX_OPERANDS: usize = 16;
pub const MAX_RESULTS: usize = 2;
pub const STATE_REGISTERS: RangeInclusive<u16> = 1..=64;
pub const IMMEDIATE_BITS: RangeInclusive<u8> = 2..=31;
pub const LONG_IMMEDIATES: RangeInclusive<u16> = 1..=64;
pub const BANKS: RangeInclusive<u16> = 1..=64;
pub const BANK_BYTES: RangeInclusive<u32> = 4..=1 << 30;
pub const COMMON_LATENCY: RangeInclusive<u32> = COPY_STAGES..=1 << 16;
pub const BANDWIDTH: RangeInclusive<u32> = 1..=512;
pub const DEFAULT_BANK_BYTES: u32 = 16;
pub const MAX_HIDDEN_ARGUMENTS: usize = 16;
pub const DEFAULT_HIDDEN_ARGUMENTS: [&str; 2] = ["local_base", "self"];

/// A datapath: a row of units, the links between them, and the buses that they share.
#[derive(JsonSchema)]
#[schemars(title = "Bowyer tile", deny_unknown_fields)]
pub struct Tile {
    /// The version of this file format.
    #[schemars(range(min = 1, max = VERSION), extend("default" = 1))]
    format: Option<u32>,
    /// What `--target` calls the tile once it is built in.
    #[schemars(length(min = 1, max = 64))]
    name: String,
    /// A built-in instruction set, or the path of one, relative to this file.
    #[schemars(example = &"black-arrow-0.5")]
    isa: String,
    /// Global interconnects. Each carries one result a cycle to every unit, one cycle late.
    #[schemars(range(min = *BUSES.start(), max = *BUSES.end()))]
    buses: u16,
    /// Whether a bus keeps its value until it is overwritten, or for one cycle only.
    #[schemars(extend("default" = true))]
    bus_holds: Option<bool>,
    /// The size of each unit's register file, unless the unit gives its own.
    #[schemars(range(min = *REGISTERS.start(), max = *REGISTERS.end()))]
    registers: u16,
    /// Bytes of local memory.
    #[schemars(range(min = *MEMORY.start(), max = *MEMORY.end()), extend("default" = DEFAULT_MEMORY))]
    memory: Option<u32>,
    /// Bytes of code memory.
    #[schemars(range(min = *CODE_MEMORY.start(), max = *CODE_MEMORY.end()), extend("default" = DEFAULT_CODE_MEMORY))]
    code_memory: Option<u32>,
    /// A part of local memory that the compiler leaves alone, for the program to address by number.
    reserved: Option<Reserved>,
    /// Local memory as interleaved banks. Accesses of one cycle that meet in a bank stall the tile.
    banks: Option<Banks>,
    /// The memory that the tiles of a grid share.
    common_memory: Option<CommonMemory>,
    /// Limits the width of immediates, and the number of long ones in a bundle.
    immediates: Option<Immediates>,
    /// The bits in each unit's registers, unless the unit gives its own.
    #[schemars(extend("default" = 128))]
    width: Option<Width>,
    /// The neighbours of every unit that names none of its own.
    neighbours: Option<Neighbours>,
    /// The units, numbered from 0. At least one branches, and at least one loads and stores.
    #[schemars(length(max = MAX_UNITS))]
    units: Vec<Entry>,
}

/// A range of addresses.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Reserved {
    /// Its first address.
    start: u32,
    /// Its size.
    #[schemars(range(min = 1))]
    bytes: u32,
}

/// Banks that take turns along the addresses.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Banks {
    /// How many there are: a power of two.
    #[schemars(range(min = *BANKS.start(), max = *BANKS.end()))]
    count: u16,
    /// The bytes in a row that lie in one bank: a power of two.
    #[schemars(range(min = *BANK_BYTES.start(), max = *BANK_BYTES.end()), extend("default" = DEFAULT_BANK_BYTES))]
    bytes: Option<u32>,
}

/// A memory that serves one copy at a time.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct CommonMemory {
    /// Its size.
    #[schemars(range(min = *MEMORY.start(), max = *MEMORY.end()), extend("default" = bowyer_model::CommonMemory::default().bytes))]
    bytes: Option<u32>,
    /// The cycles from the end of a copy's turn until it is complete.
    #[schemars(range(min = *COMMON_LATENCY.start(), max = *COMMON_LATENCY.end()), extend("default" = bowyer_model::CommonMemory::default().latency))]
    latency: Option<u32>,
    /// The bytes that it moves in a cycle.
    #[schemars(range(min = *BANDWIDTH.start(), max = *BANDWIDTH.end()), extend("default" = bowyer_model::CommonMemory::default().bandwidth))]
    bandwidth: Option<u32>,
}

/// The room that a bundle has for immediates.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Immediates {
    /// The width of an ordinary immediate, whose sign is extended.
    #[schemars(range(min = *IMMEDIATE_BITS.start(), max = *IMMEDIATE_BITS.end()))]
    bits: u8,
    /// How many immediates of one bundle may have all 32 bits.
    #[schemars(range(min = *LONG_IMMEDIATES.start(), max = *LONG_IMMEDIATES.end()), extend("default" = 1))]
    long: Option<u16>,
}

#[derive(JsonSchema)]
#[schemars(inline, extend("enum" = [32, 64, 128]))]
struct Width(u8);

#[derive(JsonSchema)]
#[schemars(untagged)]
enum Entry {
    /// A unit of this type, with every default.
    Type(String),
    Unit(Box<Unit>),
    Group(Group),
}

/// One unit, or several that are alike.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Unit {
    /// A unit type of the instruction set, in any letter case.
    #[schemars(extend("examples" = ["BR", "MEM", "ALU", "SHIFT", "DIST"]))]
    r#type: String,
    /// How many such units stand here in a row.
    #[schemars(range(min = 1, max = MAX_UNITS), extend("default" = 1))]
    repeat: Option<u16>,
    /// Which unit that branches sequences it, counting those from 0. By default, the last one before it.
    #[schemars(range(max = MOST_SEQUENCERS - 1))]
    sequencer: Option<u16>,
    /// The units whose result registers it reads without a bus; its own only if it is among them.
    neighbours: Option<Neighbours>,
    /// The size of its own register file; 0 only for a type that has none.
    #[schemars(range(max = *REGISTERS.end()))]
    registers: Option<u16>,
    /// The bits in its registers. It runs only the forms of operations that fit.
    width: Option<Width>,
    /// Operations, data types, or forms such as `imul.4s32`, that it leaves out.
    without: Option<Vec<String>>,
    /// The only operations or forms that it runs, at only these data types if any are named.
    only: Option<Vec<String>>,
    /// Cycles until its result, or its store, is visible. A taken branch stalls for one less.
    #[schemars(extend("default" = 1))]
    latency: Option<Latency>,
    /// Exceptions to `latency`, by operation, such as `{imul: 3}`.
    latencies: Option<BTreeMap<String, Latency>>,
    /// For how many cycles an operation keeps it from starting another, such as `{idiv: all}`.
    occupancies: Option<BTreeMap<String, Occupancy>>,
}

#[derive(JsonSchema)]
#[schemars(inline, untagged)]
enum Occupancy {
    Cycles(Latency),
    /// All of the operation's latency.
    All(#[schemars(extend("enum" = ["all"]))] String),
}

#[derive(JsonSchema)]
#[schemars(inline)]
struct Latency(#[schemars(range(min = *LATENCY.start(), max = *LATENCY.end()))] u16);

/// A run of units that repeats.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Group {
    /// How many times.
    #[schemars(range(min = 1, max = MAX_UNITS))]
    repeat: u16,
    /// The units of one repetition, which may be groups too.
    units: Vec<Entry>,
}

#[derive(JsonSchema)]
#[schemars(untagged)]
enum Neighbours {
    /// Units by number, counted from 0.
    List(Vec<u16>),
    Name(RuleName),
    Rule(Links),
}

/// `line`: the units within the radius. `ring`: the same, with the row's ends joined. `all`: every
/// unit. `thesis`: the pattern of `black-arrow`.
#[derive(JsonSchema)]
#[schemars(extend("enum" = LinkRule::NAMES))]
struct RuleName(String);

/// Neighbours by rule, with exceptions. With neither `rule` nor `radius`, they are the tile's.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Links {
    /// `line`, `ring`, `all` or `thesis`.
    #[schemars(extend("default" = "line"))]
    rule: Option<RuleName>,
    /// How many places the rule reaches to each side.
    #[schemars(range(max = MAX_UNITS), extend("default" = 1))]
    radius: Option<u16>,
    /// Units to read as well, by number.
    also: Option<Vec<u16>>,
    /// Units not to read, by number.
    except: Option<Vec<u16>>,
}

/// An instruction set: unit types, and operations with their meanings.
#[derive(JsonSchema)]
#[schemars(title = "Bowyer instruction set", deny_unknown_fields)]
pub struct InstructionSet {
    /// The version of this file format.
    #[schemars(range(min = 1, max = VERSION), extend("default" = 1))]
    format: Option<u32>,
    /// What messages and generated files call it.
    #[schemars(length(min = 1, max = 64))]
    name: String,
    /// A set to inherit everything from: a built-in one, or a path relative to this file.
    #[schemars(example = &"black-arrow-0.5")]
    extends: Option<String>,
    /// How many operands of one instruction may come from the register file.
    #[schemars(range(min = *READ_PORTS.start(), max = *READ_PORTS.end()))]
    read_ports: Option<u8>,
    /// The kinds of unit that a tile may have, by name.
    unit_types: Option<BTreeMap<String, UnitType>>,
    /// Names for lists of data types.
    type_sets: Option<BTreeMap<String, DataTypes>>,
    /// Helper functions for meanings, by name. Each may call those before it.
    functions: Option<BTreeMap<String, Function>>,
    /// Registers that meanings use by name, such as accumulators, predicates and loop counters.
    state: Option<BTreeMap<String, State>>,
    /// The operations with which the compiler moves values and prints.
    roles: Option<Roles>,
    /// The names of the arguments that come before a program's own. Each is 0.
    #[schemars(length(max = MAX_HIDDEN_ARGUMENTS), extend("default" = DEFAULT_HIDDEN_ARGUMENTS))]
    hidden_arguments: Option<Vec<String>>,
    /// The operations, by name. One with an inherited name replaces the old one whole.
    operations: Option<BTreeMap<String, Operation>>,
    /// Equalities that instruction selection may use, from pattern to replacement.
    rules: Option<Vec<Rule>>,
}

/// A kind of unit.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct UnitType {
    /// It has a result register.
    #[schemars(extend("default" = true))]
    result: Option<bool>,
    /// It has a register file, and `wreg`.
    #[schemars(extend("default" = true))]
    file: Option<bool>,
    /// A bus can read its result register.
    #[schemars(extend("default" = true))]
    buses: Option<bool>,
    /// The program's arguments arrive in its file.
    #[schemars(extend("default" = false))]
    arguments: Option<bool>,
    /// The last register of the first such unit is the stack pointer.
    #[schemars(extend("default" = false))]
    stack: Option<bool>,
    /// Other operations that it runs too, such as an inherited `icopy`.
    runs: Option<Vec<String>>,
}

/// An expression that meanings can call.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Function {
    /// Plain names. Each takes the type of its argument.
    operands: Vec<String>,
    /// An expression, after any `let`.
    meaning: String,
}

/// A small register file, with the operations `get_NAME` and `set_NAME`.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct State {
    /// What a register holds, such as `s64`, `4s32` or `bool`.
    r#type: String,
    /// The unit types that have it, and run its `get` and `set`. Only a state that is `per_sequencer` has none.
    units: Option<Vec<String>>,
    /// It is one `bool` for each sequencer, and a branch reads them all as the bits of a number.
    #[schemars(extend("default" = false))]
    per_sequencer: Option<bool>,
    /// How many registers it has.
    #[schemars(range(min = *STATE_REGISTERS.start(), max = *STATE_REGISTERS.end()), extend("default" = 1))]
    count: Option<u16>,
    /// The tile has one for all its units, rather than one in each of `units`.
    #[schemars(extend("default" = false))]
    shared: Option<bool>,
    /// Cycles until a write to it is visible, whichever operation writes it.
    latency: Option<Latency>,
}

/// Data types or sets of them: `1s32`, `4u8`, `2f32`, `w` for all 128 bits, or `none`.
#[derive(JsonSchema)]
struct DataTypes(Vec<String>);

/// Each is a name after any of `immediate`, `scalar`, `address`, `label`, a type such as `u8` or `8s16`, or a state.
#[derive(JsonSchema)]
struct Operands(#[schemars(length(max = MAX_OPERANDS))] Vec<String>);

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Roles {
    /// The operation that copies a register.
    copy: Option<String>,
    /// The operation that loads from `base + offset`.
    load: Option<String>,
    /// The operation that stores `value` at `base + offset`.
    store: Option<String>,
    /// The operation that prints an integer in decimal.
    #[schemars(extend("default" = "print"))]
    print: Option<String>,
    /// The operation that prints an integer in decimal, and a newline.
    #[schemars(extend("default" = "printLn"))]
    print_line: Option<String>,
    /// The operation that prints one byte.
    #[schemars(extend("default" = "printChar"))]
    print_char: Option<String>,
}

/// What a unit can start in one cycle.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Operation {
    /// One line, for generated documentation.
    summary: Option<String>,
    /// The unit types that run it.
    units: Vec<String>,
    types: DataTypes,
    operands: Option<Operands>,
    /// Names and types, as for operands. The first goes to the result register, unless it is marked `file`, and the second to the file.
    #[schemars(length(max = MAX_RESULTS))]
    results: Option<Vec<String>>,
    /// What one lane computes, such as `a * b + sum`, or statements such as `load(base); base = base + step`.
    meaning: String,
    /// Cycles until its result is visible, on a unit whose `latencies` do not name it.
    latency: Option<Latency>,
    /// For how many cycles it keeps its unit from starting another: a number, or `all` of its latency.
    #[schemars(extend("default" = 1))]
    occupancy: Option<Occupancy>,
    /// It is accepted in assembly, but never selected or expanded.
    #[schemars(extend("default" = false))]
    listings_only: Option<bool>,
}

/// Two expressions that are always equal.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Rule {
    types: DataTypes,
    operands: Option<Operands>,
    /// What a program may contain.
    pattern: String,
    /// What may be computed instead.
    replacement: String,
}
