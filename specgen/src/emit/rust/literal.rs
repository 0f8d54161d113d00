//! The model's values as Rust expressions.
//!
//! Each macro call lists every field or variant of its type, so a change to the model that is not
//! made here too does not compile.

use super::pool::Pool;
use bowyer_model::*;
use proc_macro2::TokenStream;
use quote::quote;

pub trait Literal {
    /// The type's name. Only a type that is the row of a named table needs one.
    const TYPE: &str = "";

    fn literal(&self, pool: &mut Pool) -> TokenStream;
}

/// An expression that has been made already.
impl Literal for TokenStream {
    fn literal(&self, _: &mut Pool) -> TokenStream {
        self.clone()
    }
}

impl<T: Literal + Clone> Literal for Table<T> {
    fn literal(&self, pool: &mut Pool) -> TokenStream {
        let rows: Vec<_> = self.iter().map(|row| row.literal(pool)).collect();
        let array = pool.array(T::TYPE, &rows);
        quote!(Table::Borrowed(&#array))
    }
}

impl Literal for Name {
    const TYPE: &str = "Name";

    fn literal(&self, _: &mut Pool) -> TokenStream {
        quote!(Name::Borrowed(#self))
    }
}

impl<T: Literal> Literal for Option<T> {
    fn literal(&self, pool: &mut Pool) -> TokenStream {
        let value = self.as_ref().map(|value| value.literal(pool));
        value.map_or(quote!(None), |value| quote!(Some(#value)))
    }
}

impl<A: Literal, B: Literal> Literal for (A, B) {
    fn literal(&self, pool: &mut Pool) -> TokenStream {
        let (a, b) = (self.0.literal(pool), self.1.literal(pool));
        quote!((#a, #b))
    }
}

macro_rules! primitives {
    ($($type:ty),*) => {$(
        impl Literal for $type {
            fn literal(&self, _: &mut Pool) -> TokenStream {
                self.to_string().parse().expect("it is one token")
            }
        }
    )*};
}

/// The expression for a struct or a variant whose fields are bound to their names.
macro_rules! construct {
    ($pool:expr, $path:tt) => { quote! $path };
    ($pool:expr, [$($path:tt)*] ($($field:ident),*)) => {{
        let fields = [$($field.literal($pool)),*];
        quote!($($path)*(#(#fields),*))
    }};
    ($pool:expr, [$($path:tt)*] {$($field:ident),*}) => {{
        let fields = [$({ let value = $field.literal($pool); quote!($field: #value) }),*];
        quote!($($path)* { #(#fields),* })
    }};
}
pub(super) use construct;

macro_rules! structs {
    ($($type:ident $fields:tt)*) => {$(
        impl Literal for $type {
            const TYPE: &str = stringify!($type);

            fn literal(&self, pool: &mut Pool) -> TokenStream {
                let $type $fields = self;
                construct!(pool, [$type] $fields)
            }
        }
    )*};
}

macro_rules! enums {
    ($($type:ident: $($variant:ident $(($($item:ident),*))? $({$($field:ident),*})?),*;)*) => {$(
        impl Literal for $type {
            const TYPE: &str = stringify!($type);

            #[allow(unused_variables, reason = "some enums have no fields")]
            fn literal(&self, pool: &mut Pool) -> TokenStream {
                match self {$(
                    $type::$variant $(($($item),*))? $({$($field),*})? => {
                        construct!(pool, [$type::$variant] $(($($item),*))? $({$($field),*})?)
                    }
                )*}
            }
        }
    )*};
}

primitives!(bool, u8, u16, u32, u64);

structs! {
    Opcode(index)
    ClassId(index)
    ResourceId(index)
    StateId(index)
    StateFile { state, owner }
    State { name, data_type, is_predicate, registers, unit_types, is_shared, latency, get, set }
    Immediates { bits, long }
    Banks { count, bytes }
    CommonMemory { bytes, latency, bandwidth }
    Origins { isa, units, operations }
    AddressRange { start, bytes }
    Roles { copy, load, store, print, print_line, print_char }
    UnitType { name, has_result, has_file, drives_buses, takes_arguments, holds_stack }
    Operation { name, unit_types, types, operands, meaning, latency, occupancy, summary, listings_only }
    Meaning { text, parameters, nodes, results, action }
    Assignment { storage, value, lanes }
    MemoryAccess { address, guard, is_unaligned, never_faults }
    Parameter { name, element, scalar, lanes }
    Node { expr, element, lanes, is_shared }
    Unit { unit_type, sequencer, neighbours, registers, latency, latencies, occupancies, width, omitted }
    Datapath { buses, bus_holds, memory, code_memory, reserved, immediates, banks, common_memory, units }
    Tables { classes, resources, placements, copies, arguments, stack_pointer }
    Grammar { rules, joint }
    Cluster { sequencers, units, buses, datapath, tables, grammar, encoding }
    RegisterClass { name, members }
    Resource { name }
    Placement { unit, types, resource, latency, occupancy, write_port, operands, result }
    CopyInstruction { kind, resource, latency, occupancy, width, source, destination }
    Rule { types, variables, pattern, production }
    JointRule { opcode, data_type, cost, parts }
    Part { result, rules }
    Encoding { slots, address_bytes, longest, has_directory }
    Slot { kind, bytes, opcodes, opcode, types, data_type, registers, sources, selects, indices }
    Field { offset, bits }
    Term { symbol, data_type }
}

enums! {
    DataType: None, Word, Int { lanes, signed, bits }, Float { lanes, bits };
    OperandKind: Any, Immediate, Label, State(id);
    Storage: Result, File, State(id);
    LaneCount: Own, Fixed(count);
    Width: Scalar, Double, Word;
    BranchTarget: Label(index), Computed(address);
    Element: Own, Int { signed, bits }, Float;
    Expr: Operand(index), Constant(bits), Lane, Cycle, Fetching, Flags(flag), ReturnAddress, Response,
        Unary(op, a), Binary(op, a, b),
        Compare(op, a, b), Select(c, a, b), Convert(a), Reduce(op, a), Extract(a, b), Gather(first);
    UnaryOp: Not, Neg, Abs, Sqrt, LeadingZeros, TrailingZeros, Popcount, BitReverse, ByteSwap;
    BinaryOp: Add, Sub, Mul, MulHigh, Div, Rem, AddSat, SubSat, Min, Max, And, Or, Xor, Shl, Shr,
        RotateLeft, RotateRight, ShrRound;
    Comparison: Eq, Ne, Lt, Le, Gt, Ge;
    Behaviour: None, Load(access), Store { access, value },
        Branch { condition, target }, Print(items), Host { request, argument },
        Fetch { local, common, bytes }, Fork { mask, label }, SetFlag { flag, value }, Ticket { step },
        Grid { action, operands };
    GridAction: CopyIn, CopyOut, AwaitCopies, Barrier;
    PrintItem: Number(a), Lanes(a), Byte(a), Literal(byte);
    Register: Result(unit), Bus(bus), File(unit, index), State(file, index);
    SlotKind: Main(unit), Write(unit), Global(bus);
    Source: File(index), Result(unit), Bus(bus), Immediate(bytes);
    ClassMember: Register(register), File(unit), State(file), Memory;
    CopyKind: Copy(unit), Write(unit), Global(bus), Store(unit), Load(unit),
        Get(state, unit), Set(state, unit);
    Production: Instruction { opcode, operands, cost }, Rewrite { tree, least_cost };
    RuleOperand: Variable(index), Zero, Target;
    Symbol: Operator(op), Constant(bits), Any(index), Immediate(index), PowerOfTwo(index);
    Operator: Unary(op), Binary(op), Compare(op), Select, Extend, ToFloat, FromFloat, Move, Load, Store,
        Branch, Splat, Lookup, Resize(bits), Reduce(op);
}
