//! Values as sums of multiples of other values, modulo 2^32.

use bowyer_ir::{Binary, Cfg, Function, Inst, Op, Operand, Type, Value};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

/// A longer sum is taken as a term of its own.
const MOST_TERMS: usize = 6;

/// Each is a value or the address of a symbol, with a factor other than 0. Sorted.
pub type Terms = SmallVec<[(Operand, i32); 2]>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Linear {
    pub terms: Terms,
    pub constant: i32,
}

/// The sum that each `I32` of a function equals.
pub struct Forms {
    sums: SecondaryMap<Value, Option<Linear>>,
    alignments: Alignments,
}

impl Forms {
    pub fn new(function: &Function, cfg: &Cfg) -> Self {
        let mut forms = Forms {
            sums: SecondaryMap::new(),
            alignments: Alignments::new(function, cfg),
        };
        for inst in cfg.order.iter().flat_map(|&b| &function.blocks[b].insts) {
            let is_i32 = |&arg: &Operand| function.type_of(arg) == Type::I32;
            if let Some(result) = inst.result().filter(|&result| is_i32(&result.into()))
                && inst.args.iter().all(is_i32)
            {
                forms.sums[result] = forms.derive(inst).filter(|f| f.terms.len() <= MOST_TERMS);
            }
        }
        forms
    }

    pub fn of(&self, operand: Operand) -> Linear {
        match operand {
            Operand::Const(_, bits) => Linear::default().offset(bits as i32),
            Operand::Address(symbol, offset) => {
                Linear::term(Operand::Address(symbol, 0)).offset(offset)
            }
            Operand::Value(value) => self.sums[value].clone().unwrap_or(Linear::term(operand)),
        }
    }

    fn derive(&self, inst: &Inst) -> Option<Linear> {
        let (op, a, b) = match (&inst.op, &inst.args[..]) {
            (Op::Copy, &[only]) => return Some(self.of(only)),
            (&Op::Binary(op), &[a, b]) => (op, self.of(a), self.of(b)),
            _ => return None,
        };
        Some(match (op, a.as_constant(), b.as_constant()) {
            (Binary::Add, ..) => a.plus(&b, 1),
            (Binary::Sub, ..) => a.plus(&b, -1),
            (Binary::Mul, _, Some(factor)) => a.times(factor),
            (Binary::Mul, Some(factor), _) => b.times(factor),
            (Binary::Shl, _, Some(count)) => a.times(1i32.wrapping_shl(count as u32)),
            (Binary::Xor, _, Some(-1)) => b.plus(&a, -1),
            (Binary::Or, _, Some(bits)) if self.lacks(&a, bits) => a.offset(bits),
            _ => return None,
        })
    }

    /// Whether all these bits are sure to be 0 in the sum.
    fn lacks(&self, sum: &Linear, bits: i32) -> bool {
        let zeros =
            |&(atom, factor): &(Operand, i32)| factor.trailing_zeros() + self.alignments.of(atom);
        let fixed = sum.terms.iter().map(zeros).min();
        sum.constant & bits == 0 && 32 - bits.leading_zeros() <= fixed.unwrap_or(32)
    }
}

impl Linear {
    pub fn term(atom: Operand) -> Self {
        Linear {
            terms: [(atom, 1)][..].into(),
            constant: 0,
        }
    }

    pub fn as_constant(&self) -> Option<i32> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn offset(mut self, amount: i32) -> Self {
        self.constant = self.constant.wrapping_add(amount);
        self
    }

    pub fn times(&self, factor: i32) -> Self {
        Linear::default().plus(self, factor)
    }

    /// Adds `factor` times the other.
    pub fn plus(mut self, other: &Linear, factor: i32) -> Self {
        for &(atom, own) in &other.terms {
            let more = own.wrapping_mul(factor);
            match self.terms.binary_search_by_key(&atom, |term| term.0) {
                Ok(index) => self.terms[index].1 = self.terms[index].1.wrapping_add(more),
                Err(index) => self.terms.insert(index, (atom, more)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self.offset(other.constant.wrapping_mul(factor))
    }
}

/// For each value, how many of its low bits are sure to be 0. Clang writes `i + 1` as `i | 1` where
/// it knows that of `i`.
struct Alignments(SecondaryMap<Value, u32>);

impl Alignments {
    /// Starts from all bits, so that a counter keeps what its start and its step have in common.
    fn new(function: &Function, cfg: &Cfg) -> Self {
        let mut known = Alignments(SecondaryMap::with_default(u32::BITS));
        function.params().iter().for_each(|&it| known.0[it] = 0);
        let mut is_open = function.insts().any(|it| it.op == Op::Binary(Binary::Or));
        while std::mem::take(&mut is_open) {
            for &block in &cfg.order {
                let data = &function.blocks[block];
                for inst in &data.insts {
                    let zeros = known.of_result(inst);
                    inst.results.iter().for_each(|&it| known.0[it] = zeros);
                }
                for edge in data.terminator.edges() {
                    for (&param, &arg) in function.blocks[edge.to].params.iter().zip(&edge.args) {
                        let zeros = known.of(arg);
                        if zeros < known.0[param] {
                            is_open |= cfg.rank(edge.to) <= cfg.rank(block);
                            known.0[param] = zeros;
                        }
                    }
                }
            }
        }
        known
    }

    fn of(&self, operand: Operand) -> u32 {
        match operand {
            Operand::Value(value) => self.0[value],
            Operand::Const(Type::I32, bits) => (bits as u32).trailing_zeros(),
            _ => 0,
        }
    }

    fn of_result(&self, inst: &Inst) -> u32 {
        let arg = |index: usize| self.of(inst.args[index]);
        let zeros = match (&inst.op, inst.args.get(1)) {
            (Op::Binary(Binary::Add | Binary::Sub | Binary::Or), _) => arg(0).min(arg(1)),
            (Op::Binary(Binary::And), _) => arg(0).max(arg(1)),
            (Op::Binary(Binary::Mul), _) => arg(0) + arg(1),
            (Op::Binary(Binary::Shl), Some(&Operand::Const(Type::I32, count))) => {
                arg(0) + count as u32 % u32::BITS
            }
            _ => 0,
        };
        zeros.min(u32::BITS)
    }
}
