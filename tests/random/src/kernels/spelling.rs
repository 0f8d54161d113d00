//! Spells the meaning of an operation in C, each time in another way.
//!
//! Now and then a constant, a sign or a comparison is changed on purpose. The operation then almost
//! fits, and selecting it would be wrong.

use crate::choice::pick;
use bowyer_model::{
    BinaryOp, Comparison, DataType, Effect, Expr, Isa, Meaning, NodeId, OperandKind, Operation,
    Storage, UnaryOp,
};
use fastrand::Rng;

/// A [template](crate::template) that computes what one of the operations does. Those with the
/// larger meanings are likelier.
pub fn use_of_an_operation(rng: &mut Rng, isa: &Isa, uses_clang: bool) -> Option<String> {
    let is_fused = |it: &&Operation| {
        let is_simple = |expr| matches!(expr, Expr::Operand(_) | Expr::Binary(BinaryOp::Add, ..));
        // The built-in operations are those with a summary.
        it.effect() == Effect::Pure
            && (it.summary.is_empty() || it.meaning.nodes.len() > 4)
            && !it.meaning.nodes.iter().all(|node| is_simple(node.expr))
    };
    let operation = rng.choice(Vec::from_iter(isa.operations.iter().filter(is_fused)))?;
    let scalars = operation
        .types
        .iter()
        .filter(|it| matches!(it, DataType::Int { lanes: 1, .. }));
    let own = *rng.choice(Vec::from_iter(scalars))?;
    let in_loop = rng.bool();
    let mut speller = Speller {
        slip: (rng.u8(..4) == 0).then(|| rng.usize(..operation.meaning.nodes.len())),
        rng,
        meaning: &operation.meaning,
        own,
        uses_clang,
        lines: vec![if in_loop { "@f {" } else { "{" }.into()],
    };
    let operands = (operation
        .operands
        .iter()
        .zip(&*operation.meaning.parameters))
    .map(
        |(kind, parameter)| match (kind, parameter.element.resolve(own).bits()) {
            (OperandKind::Immediate, _) => "@s",
            (OperandKind::State(_), 64) => "$w",
            (OperandKind::State(state), _) if isa.state(*state).is_predicate => "@e @c @e",
            (OperandKind::State(_), _) => "$v",
            (_, 64) => "<:@w|:@w|:@e:>",
            _ if in_loop => "<:@l|:@l|:@e:>",
            _ => "<:@e|:@e|:@e|:@e|:@k:>",
        },
    );
    for (index, source) in operands.enumerate() {
        let element = operation.meaning.parameters[index].element.resolve(own);
        (speller.lines).push(format!("{} p{index} = {source};", c_type(element)?));
    }
    for id in 0..operation.meaning.nodes.len() {
        speller.define(id as NodeId)?;
    }
    for result in operation.meaning.results.iter() {
        let place = match (result.storage, speller.element(result.value).bits()) {
            (Storage::State(_), 64) => "$w =",
            (Storage::State(_), _) => "$v =",
            (_, 64) => "@w <:=|:^=:>",
            _ => "@v <:=|:+=|:^=:>",
        };
        speller.lines.push(format!("{place} t{};", result.value));
    }
    Some(speller.lines.join("\n") + "\n}")
}

fn c_type(element: DataType) -> Option<String> {
    let name = match element {
        DataType::Int { bits: 8, .. } => "char",
        DataType::Int { bits: 16, .. } => "short",
        DataType::Int { bits: 32, .. } => "int",
        DataType::Int { .. } => "long long",
        _ => return None,
    };
    let sign = if element.is_signed() {
        "signed"
    } else {
        "unsigned"
    };
    Some(format!("{sign} {name}"))
}

/// Node N becomes the variable `tN`.
struct Speller<'a> {
    rng: &'a mut Rng,
    meaning: &'a Meaning,
    own: DataType,
    uses_clang: bool,
    /// The node that is spelled wrongly, if it can be.
    slip: Option<usize>,
    lines: Vec<String>,
}

impl Speller<'_> {
    fn element(&self, id: NodeId) -> DataType {
        self.meaning.node(id).element.resolve(self.own)
    }

    /// `None` if it works across lanes.
    fn define(&mut self, id: NodeId) -> Option<()> {
        let (expr, mut element) = (self.meaning.node(id).expr, self.element(id));
        let slips = self.slip == Some(id.into());
        if slips && !matches!(expr, Expr::Constant(_) | Expr::Compare(..)) {
            element = DataType::int(!element.is_signed(), element.bits() as u8);
        }
        let value = match expr {
            Expr::Operand(index) => format!("p{index}"),
            Expr::Constant(bits) => format!("{}ull", bits.wrapping_add(slips.into())),
            Expr::Convert(_) => "A".into(),
            Expr::Unary(op, _) => self.unary(op, element)?.into(),
            Expr::Binary(op, a, b) => self.binary(op, element, [a, b]),
            Expr::Compare(comparison, ..) => compare(comparison, slips).into(),
            Expr::Select(..) => {
                "<:A ? B : C|:A == 0 ? C : B|:C; if (A) R = B|:B; if (!A) R = C:>".into()
            }
            _ => return None,
        };
        let unsigned = c_type(DataType::int(false, element.bits() as u8))?;
        let mut line = format!("T R = {value};")
            .replace('T', &c_type(element)?)
            .replace('U', &unsigned)
            .replace('W', &element.bits().to_string())
            .replace('R', &format!("t{id}"));
        for (letter, child) in ['A', 'B', 'C'].into_iter().zip(expr.children()) {
            line = line.replace(letter, &format!("t{child}"));
        }
        self.lines.push(line);
        Some(())
    }

    /// In these spellings `A`, `B` and `C` are the children and `R` the result. `T` is its type, `U`
    /// that type without a sign, and `W` its width.
    fn unary(&self, op: UnaryOp, element: DataType) -> Option<&'static str> {
        let has_builtins = self.uses_clang && element.bits() == 32;
        Some(match op {
            UnaryOp::Not => "<:~A|:-1 - A|:A ^ -1:>",
            UnaryOp::Neg => "<:-A|:0 - A|:~A + 1|:A * -1:>",
            UnaryOp::Abs => "<:A < 0 ? -A : A|:A > 0 ? A : -A|:A; if (R < 0) R = -R:>",
            UnaryOp::LeadingZeros if has_builtins => "A ? __builtin_clz(A) : 32",
            UnaryOp::TrailingZeros if has_builtins => "A == 0 ? 32 : __builtin_ctz(A)",
            UnaryOp::Popcount if has_builtins => "__builtin_popcount(A)",
            UnaryOp::ByteSwap if has_builtins => "__builtin_bswap32(A)",
            UnaryOp::LeadingZeros => "W; for (U k = A; k; k >>= 1) R--",
            UnaryOp::TrailingZeros => "W; for (U k = A; k; k <<= 1) R--",
            UnaryOp::Popcount => "0; for (U k = A; k; k &= k - 1) R++",
            UnaryOp::ByteSwap => {
                "0; for (int k = 0; k < W; k += 8) R = (U)R << 8 | (U)A >> k & 255"
            }
            UnaryOp::BitReverse if element.bits() == 32 => {
                "A; R = (U)R >> 1 & 0x55555555 | (R & 0x55555555u) << 1; \
                 R = (U)R >> 2 & 0x33333333 | (R & 0x33333333u) << 2; \
                 R = (U)R >> 4 & 0x0f0f0f0f | (R & 0x0f0f0f0fu) << 4; \
                 R = (U)R >> 8 & 0x00ff00ff | (R & 0x00ff00ffu) << 8; R = (U)R >> 16 | (U)R << 16"
            }
            UnaryOp::BitReverse => "0; for (int k = 0; k < W; k++) R = (U)R << 1 | A >> k & 1",
            UnaryOp::Sqrt => return None,
        })
    }

    fn binary(&mut self, op: BinaryOp, element: DataType, [a, b]: [NodeId; 2]) -> String {
        use BinaryOp::*;
        let most = u64::MAX >> (64 - element.bits()) >> u32::from(element.is_signed());
        let least = if element.is_signed() {
            format!("(-{most}ll - 1)")
        } else {
            "0".into()
        };
        let clamp = |sum: &str| {
            let (high, low) = (
                format!("{sum} > {most} ? {most}"),
                format!("{sum} < {least} ? {least}"),
            );
            format!("<:{high} : {low}|:{low} : {high}:> : {sum}")
        };
        if let (Add | Mul | And | Or | Xor, Expr::Binary(inner, x, y)) =
            (op, self.meaning.node(a).expr)
            && inner == op
            && self.rng.bool()
        {
            let sign = match op {
                Add => '+',
                Mul => '*',
                And => '&',
                Or => '|',
                _ => '^',
            };
            let (x, y) = pick(self.rng, &[(x, y), (y, x)]);
            return format!("t{x} {sign} (t{b} {sign} t{y})");
        }
        let is_narrow = element.bits() < 64;
        match op {
            Add => "<:A + B|:B + A|:A - -B:>",
            Sub => "<:A - B|:A - B|:-B + A|:A + ~B + 1|:-(B - A):>",
            Mul => "<:A * B|:B * A:>",
            And => "<:A & B|:B & A|:~(~A | ~B):>",
            Or => "<:A | B|:B | A:>",
            Xor => "<:A ^ B|:B ^ A|:(A | B) - (A & B):>",
            // A divisor is made positive where it is defined, so that all its uses share it.
            Div | Rem => {
                let positive = format!("t{b} = (t{b} & 127 | 1);");
                if !self.lines.contains(&positive) {
                    self.lines.push(positive);
                }
                if op == Div {
                    "A / B"
                } else {
                    "<:A % B|:A - A / B * B:>"
                }
            }
            Min => "<:A < B ? A : B|:B <= A ? B : A|:A > B ? B : A|:A; if (B < R) R = B:>",
            Max => "<:A > B ? A : B|:B >= A ? B : A|:A < B ? B : A|:B; if (R <= A) R = A:>",
            Shl => "<:(U)A << (B & W - 1)|:A * ((U)1 << (B & W - 1)):>",
            Shr => "A >> (B & W - 1)",
            RotateLeft => "(U)A << (B & W - 1) | (U)A >> (-B & W - 1)",
            RotateRight => "(U)A << (-B & W - 1) | (U)A >> (B & W - 1)",
            ShrRound if is_narrow && self.rng.bool() => {
                "A + (1ll << (B & W - 1) >> 1) >> (B & W - 1)"
            }
            ShrRound => "B & W - 1 ? (A >> (B & W - 1)) + (A >> (B - 1 & W - 1) & 1) : A",
            MulHigh if is_narrow && element.is_signed() => "(long long)A * B >> W",
            MulHigh if is_narrow => "(unsigned long long)A * B >> W",
            AddSat if is_narrow => return clamp("(long long)A + B"),
            SubSat if is_narrow => return clamp("(long long)A - B"),
            // C has no type that is wide enough, so these only come near.
            MulHigh => "(A >> 32) * (B >> 32)",
            AddSat => "A + B",
            SubSat => "A - B",
        }
        .into()
    }
}

fn compare(comparison: Comparison, slips: bool) -> &'static str {
    match comparison {
        _ if slips => "A @c B",
        Comparison::Eq => "<:A == B|:!(A ^ B)|:!(B != A):>",
        Comparison::Ne => "<:A != B|:!(B == A)|:0; if (A - B) R = 1:>",
        Comparison::Lt => "<:A < B|:B > A|:!(A >= B)|:0; if (A < B) R = 1:>",
        Comparison::Le => "<:A <= B|:B >= A|:!(A > B):>",
        Comparison::Gt => "<:A > B|:B < A|:!(A <= B):>",
        Comparison::Ge => "<:A >= B|:B <= A|:1 - (A < B):>",
    }
}
