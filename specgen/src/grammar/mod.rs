//! Derives a tile's tree grammar from its operations' meanings and the ISA file's own rules.

mod print;
mod soundness;
mod trees;

pub use print::print;
pub use soundness::counterexample;

use bowyer_model::{
    Behaviour, BinaryOp, Comparison, DataType, Expr, Grammar, Isa, Meaning, NodeId, Opcode,
    OperandKind, Operation, Operator, Production, Rule, RuleOperand, Symbol, Tables, Term,
};
use trees::{Bits, CLAMPS, Translator, constant, tree};

/// An explicit rule: two expressions over the same variables that always have the same value.
#[derive(Clone, Debug, PartialEq)]
pub struct Identity {
    pub types: Vec<DataType>,
    /// What each variable may stand for.
    pub kinds: Vec<OperandKind>,
    pub pattern: Meaning,
    pub replacement: Meaning,
}

/// What an instruction costs besides its latency: a slot, and a register for its result.
const ISSUE_COST: u16 = 1;

pub fn derive(isa: &Isa, identities: &[Identity], tables: &Tables) -> Grammar {
    let mut rules = Vec::new();
    for opcode in isa.opcodes() {
        let operation = isa.operation(opcode);
        let latencies = tables.placements_of(opcode).iter().map(|p| p.latency);
        let latency = latencies.min().filter(|_| !operation.listings_only);
        let cost = latency.map(|latency| latency.saturating_add(ISSUE_COST));
        rules.extend(rules_for(&operation.meaning, &operation.types, |own| {
            let instruction = |pattern: Vec<Term>| {
                let production = instruction(opcode, operation, &pattern, cost);
                (pattern, production)
            };
            let patterns = patterns(operation, own);
            patterns.into_iter().map(instruction).collect()
        }));
    }
    // Whatever else passes its operand on, a copy reads best as the way to extend a value.
    rules.sort_by_key(|rule| {
        rule.pattern[0].symbol != Symbol::Operator(Operator::Extend)
            || !matches!(rule.production, Production::Instruction { opcode, .. } if opcode == isa.roles.copy)
    });
    for identity in identities {
        rules.extend(rules_for(&identity.pattern, &identity.types, |own| {
            identity.rewrite(own).into_iter().collect()
        }));
    }
    Grammar {
        rules: rules.into(),
    }
}

/// Gathers the productions at each type, sharing one rule among the types that give the same one.
fn rules_for(
    meaning: &Meaning,
    types: &[DataType],
    productions: impl Fn(DataType) -> Vec<(Vec<Term>, Production)>,
) -> Vec<Rule> {
    let mut types = types.to_vec();
    types.sort_by_key(|ty| (ty.lanes() > 1, ty.bits() != 32, !ty.is_signed()));
    let mut rules: Vec<Rule> = Vec::new();
    for own in types {
        for (pattern, production) in productions(own) {
            let same = |rule: &&mut Rule| rule.pattern == pattern && rule.production == production;
            match rules.iter_mut().find(same) {
                Some(rule) if rule.types.contains(&own) => {}
                Some(rule) => rule.types.to_mut().push(own),
                None => rules.push(Rule {
                    types: vec![own].into(),
                    variables: meaning.parameters.iter().map(|p| p.name.clone()).collect(),
                    pattern: pattern.into(),
                    production,
                }),
            }
        }
    }
    rules
}

fn instruction(
    opcode: Opcode,
    operation: &Operation,
    pattern: &[Term],
    cost: Option<u16>,
) -> Production {
    let operand = |(index, kind): (u8, &OperandKind)| match kind {
        OperandKind::Label => RuleOperand::Target,
        _ if variables(pattern).any(|variable| variable == index) => RuleOperand::Variable(index),
        _ => RuleOperand::Zero,
    };
    Production::Instruction {
        opcode,
        operands: (0..).zip(&*operation.operands).map(operand).collect(),
        cost,
    }
}

fn variables(terms: &[Term]) -> impl Iterator<Item = u8> + '_ {
    terms.iter().filter_map(|term| match term.symbol {
        Symbol::Any(index) | Symbol::Immediate(index) | Symbol::PowerOfTwo(index) => Some(index),
        _ => None,
    })
}

/// The trees that one instruction computes, the most general first.
fn patterns(operation: &Operation, own: DataType) -> Vec<Vec<Term>> {
    let meaning = &operation.meaning;
    let values = Translator {
        meaning,
        kinds: &operation.operands,
        own,
        vector: own.lanes() > 1,
        clamp: 0,
    };
    let mut patterns = Vec::new();
    match meaning.action {
        Behaviour::Compute { value, scalar }
            if own != DataType::Word && !(scalar && values.vector) =>
        {
            patterns = computations(values, value);
        }
        Behaviour::Load { address } => {
            let load = |address| tree(Operator::Load, None, &[address]);
            patterns.extend(addresses(values, address).into_iter().map(load));
        }
        Behaviour::Store { address, value } => {
            if let Some(value) = values.translate(value, Bits::Low) {
                let store = |address| tree(Operator::Store, None, &[value.clone(), address]);
                patterns.extend(addresses(values, address).into_iter().map(store));
            }
        }
        Behaviour::Branch { condition, .. } if own != DataType::Word && !values.vector => {
            let branch = |condition| tree(Operator::Branch, None, &[condition]);
            patterns.extend(conditions(values, condition).into_iter().map(branch));
        }
        _ => {}
    }
    patterns
}

fn computations(values: Translator, value: NodeId) -> Vec<Vec<Term>> {
    let saturates = |expr| matches!(expr, Expr::Binary(BinaryOp::AddSat | BinaryOp::SubSat, ..));
    let clamps = if values.meaning.nodes.iter().any(|node| saturates(node.expr)) {
        CLAMPS
    } else {
        1
    };
    let spelt = |clamp| Translator { clamp, ..values }.translate(value, Bits::All);
    let mut trees: Vec<_> = (0..clamps).filter_map(spelt).collect();
    // An operation that only passes its operand on loads a constant, or cuts a word to 32 bits.
    if let Some(&[term]) = trees.first().map(Vec::as_slice) {
        trees.clear();
        if let Symbol::Any(index) | Symbol::Immediate(index) = term.symbol {
            let symbol = Symbol::Immediate(index);
            trees.push(tree(Operator::Move, None, &[vec![Term { symbol, ..term }]]));
        }
        if matches!(term.symbol, Symbol::Any(_)) && !values.vector {
            trees.push(tree(Operator::Extend, None, &[vec![term]]));
        }
    }
    trees
}

/// The address as written and, if it is a sum with an operand, as it is when that operand is 0.
fn addresses(values: Translator, address: NodeId) -> Vec<Vec<Term>> {
    let scalars = Translator {
        vector: false,
        ..values
    };
    let mut trees = Vec::from_iter(scalars.translate(address, Bits::All));
    if let Expr::Binary(BinaryOp::Add, base, offset) = values.meaning.node(address).expr
        && let Expr::Operand(offset) = values.meaning.node(offset).expr
        && let Some(base) = scalars.translate(base, Bits::All)
        && variables(&base).all(|variable| variable != offset)
    {
        trees.push(base);
    }
    trees
}

/// A test against zero both with its comparison and without.
fn conditions(values: Translator, condition: NodeId) -> Vec<Vec<Term>> {
    let meaning = values.meaning;
    let tested = match meaning.node(condition).expr {
        Expr::Compare(Comparison::Ne, a, b)
            if meaning.node(b).expr == Expr::Constant(0) && !values.own.is_float() =>
        {
            a
        }
        Expr::Compare(..) => return Vec::from_iter(values.translate(condition, Bits::All)),
        _ => condition,
    };
    let Some(tested) = values.translate(tested, Bits::All) else {
        return Vec::new();
    };
    let differs = Operator::Compare(Comparison::Ne);
    let compared = tree(differs, Some(DataType::U32), &[tested.clone(), constant(0)]);
    vec![compared, tested]
}

impl Identity {
    /// The rule at one type, or `None` if a side is no operation of the grammar, or the replacement
    /// has a variable of its own.
    pub fn rewrite(&self, own: DataType) -> Option<(Vec<Term>, Production)> {
        let side = |meaning: &Meaning| {
            let Behaviour::Compute { value, .. } = meaning.action else {
                return None;
            };
            let translator = Translator {
                meaning,
                kinds: &self.kinds,
                own,
                vector: own.lanes() > 1,
                clamp: 0,
            };
            let terms = translator.translate(value, Bits::All);
            terms.filter(|terms| terms.len() > 1)
        };
        let pattern = with_powers_of_two(&side(&self.pattern)?);
        let tree = side(&self.replacement)?;
        let bound = |wanted| variables(&pattern).any(|variable| variable == wanted);
        let complete = variables(&tree).all(bound);
        let least_cost = operators(&mut tree.iter()).unwrap_or(0) * (ISSUE_COST + 1);
        let tree = tree.into();
        complete.then_some((pattern, Production::Rewrite { tree, least_cost }))
    }
}

/// Programs hold no `1 << k` with an immediate `k`, only its value, so a pattern asks for that.
fn with_powers_of_two(mut terms: &[Term]) -> Vec<Term> {
    let mut pattern = Vec::new();
    while let [term, rest @ ..] = terms {
        if term.symbol == Symbol::Operator(Operator::Binary(BinaryOp::Shl))
            && let [one, count, rest @ ..] = rest
            && let (Symbol::Constant(1), Symbol::Immediate(index)) = (one.symbol, count.symbol)
        {
            let symbol = Symbol::PowerOfTwo(index);
            pattern.push(Term { symbol, ..*count });
            terms = rest;
        } else {
            pattern.push(*term);
            terms = rest;
        }
    }
    pattern
}

/// How many operators of the next tree are left once constants are folded; `None` if it is one.
fn operators(terms: &mut std::slice::Iter<Term>) -> Option<u16> {
    match terms.next()?.symbol {
        Symbol::Any(_) => Some(0),
        Symbol::Operator(operator) => {
            let below = (0..operator.arity()).filter_map(|_| operators(terms));
            below.reduce(|a, b| a + b).map(|count| count + 1)
        }
        _ => None,
    }
}
