//! Derives a tile's tree grammar from its operations' meanings and the ISA file's own rules.
//!
//! A meaning is already an expression tree, so each operation gives a rule whose pattern is that
//! tree and whose cost follows from its latency. Loads, stores and branches give a few variants.

mod identity;
mod joint;
mod patterns;
mod print;
mod soundness;
mod trees;

pub use identity::Identity;
pub use print::print;
pub use soundness::counterexample;

use bowyer_model::{
    Grammar, ISSUE_COST, Isa, OperandKind, Operator, Production, Symbol, Tables, Term,
};
use patterns::{instruction, patterns, rules_for};

pub fn derive(isa: &Isa, identities: &[Identity], tables: &Tables) -> Grammar {
    let mut rules = Vec::new();
    for opcode in isa.opcodes() {
        let operation = isa.operation(opcode);
        // A pattern's variable may be an immediate, which a state is not.
        if (operation.operands.iter()).any(|kind| matches!(kind, OperandKind::State(_))) {
            continue;
        }
        let first_result = joint::first_result(operation);
        rules.extend(rules_for(&operation.meaning, &operation.types, |own| {
            let latencies = tables.placements_at(isa, opcode, own).map(|it| it.latency);
            let latency = latencies.min().filter(|_| !operation.listings_only);
            // Its other results take registers, so one that gives this alone is better.
            let cost = latency.map(|it| it + ISSUE_COST + u16::from(first_result.is_some()));
            let instruction = |pattern: Vec<Term>| {
                let production = instruction(opcode, operation, &pattern, cost);
                (pattern, production)
            };
            let patterns = patterns(first_result.as_ref().unwrap_or(operation), own);
            patterns.into_iter().map(instruction).collect()
        }));
    }
    // Several operations may extend a value. The copy comes first, since it is clearest in a listing.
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
        joint: joint::derive(isa, tables).into(),
    }
}
