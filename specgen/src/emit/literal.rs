//! The model's values as Rust expressions.
//!
//! Each macro call lists every field or variant of its type, so a change to the model that is not
//! made here too does not compile.

use bowyer_model::*;
use proc_macro2::TokenStream;
use quote::quote;

pub trait Literal {
    fn literal(&self) -> TokenStream;
}

/// A table whose rows lie elsewhere, or are given.
pub fn borrowed(rows: TokenStream) -> TokenStream {
    quote!(Table::Borrowed(&#rows))
}

pub fn array<T: Literal>(rows: &[T]) -> TokenStream {
    let rows = rows.iter().map(T::literal);
    quote!([#(#rows),*])
}

impl<T: Literal + Clone> Literal for Table<T> {
    fn literal(&self) -> TokenStream {
        borrowed(array(self))
    }
}

impl Literal for Name {
    fn literal(&self) -> TokenStream {
        quote!(Name::Borrowed(#self))
    }
}

impl Literal for bool {
    fn literal(&self) -> TokenStream {
        quote!(#self)
    }
}

impl<T: Literal> Literal for Option<T> {
    fn literal(&self) -> TokenStream {
        self.as_ref()
            .map(T::literal)
            .map_or(quote!(None), |value| quote!(Some(#value)))
    }
}

impl<A: Literal, B: Literal> Literal for (A, B) {
    fn literal(&self) -> TokenStream {
        let (a, b) = (self.0.literal(), self.1.literal());
        quote!((#a, #b))
    }
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Literal for $type {
            fn literal(&self) -> TokenStream {
                let number = proc_macro2::Literal::u32_unsuffixed((*self).into());
                quote!(#number)
            }
        }
    )*};
}

/// The expression for a struct or a variant whose fields are bound to their names.
macro_rules! construct {
    ($path:tt) => { quote! $path };
    ([$($path:tt)*] ($($field:ident),*)) => {{
        let fields = [$($field.literal()),*];
        quote!($($path)*(#(#fields),*))
    }};
    ([$($path:tt)*] {$($field:ident),*}) => {{
        let fields = [$({ let value = $field.literal(); quote!($field: #value) }),*];
        quote!($($path)* { #(#fields),* })
    }};
}

macro_rules! structs {
    ($($type:ident $fields:tt)*) => {$(
        impl Literal for $type {
            fn literal(&self) -> TokenStream {
                let $type $fields = self;
                construct!([$type] $fields)
            }
        }
    )*};
}

macro_rules! enums {
    ($($type:ident: $($variant:ident $(($($item:ident),*))? $({$($field:ident),*})?),*;)*) => {$(
        impl Literal for $type {
            fn literal(&self) -> TokenStream {
                match self {$(
                    $type::$variant $(($($item),*))? $({$($field),*})? => {
                        construct!([$type::$variant] $(($($item),*))? $({$($field),*})?)
                    }
                )*}
            }
        }
    )*};
}

numbers!(u8, u16, u32);

structs! {
    Opcode(index)
    ClassId(index)
    ResourceId(index)
    Origins { isa, units, operations }
    Roles { copy, load, store }
    UnitType { name, has_result, has_file, drives_buses, takes_arguments, holds_stack }
    Parameter { name, element, scalar }
    Node { expr, element }
    Unit { unit_type, neighbours, registers, latency, latencies }
    RegisterClass { name, members }
    Resource { name }
    Placement { unit, resource, latency, operands, result }
    CopyInstruction { kind, resource, latency, source, destination }
    Term { symbol, data_type }
}

enums! {
    DataType: None, Word, Int { lanes, signed, bits }, Float { lanes, bits };
    OperandKind: Any, Immediate, Label;
    Element: Own, Int { signed, bits }, Float;
    Expr: Operand(index), Constant(bits), Lane, Cycle, Fetching, Unary(op, a), Binary(op, a, b),
        Compare(op, a, b), Select(c, a, b), Convert(a), Reduce(op, a), Extract(a, b), Gather(first);
    UnaryOp: Not, Neg, Abs, Sqrt;
    BinaryOp: Add, Sub, Mul, MulHigh, Div, Rem, AddSat, SubSat, Min, Max, And, Or, Xor, Shl, Shr;
    Comparison: Eq, Ne, Lt, Le, Gt, Ge;
    Behaviour: Compute { value, scalar }, Load { address }, Store { address, value },
        Branch { condition, target }, Print(items), Host { request, argument },
        Fetch { local, common, bytes };
    PrintItem: Number(a), Lanes(a), Byte(a), Literal(byte);
    Register: Result(unit), Bus(bus), File(unit, index);
    ClassMember: Register(register), File(unit), Memory;
    CopyKind: Copy(unit), Write(unit), Global(bus), Store(unit), Load(unit);
    Production: Instruction { opcode, operands, cost }, Rewrite { tree, least_cost };
    RuleOperand: Variable(index), Zero, Target;
    Symbol: Operator(op), Constant(bits), Any(index), Immediate(index), PowerOfTwo(index);
    Operator: Binary(op), Compare(op), Select, Extend, ToFloat, FromFloat, Move, Load, Store,
        Branch, Splat, Lookup;
}
