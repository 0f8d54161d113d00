//! Says what a tile lacks when no instruction covers an operation.

use super::rules::typed;
use bowyer_model::{DataType, Opcode, Operator, Production, Symbol, Target};
use std::collections::BTreeSet;

/// For an operator of the grammar, which rules may also rewrite to other operators.
pub fn for_operator(target: &Target, operator: Operator, data_type: DataType) -> String {
    let what = match data_type {
        DataType::None => operator.to_string(),
        _ => format!("{operator}.{data_type:#}"),
    };
    let mut wanted = vec![(Symbol::Operator(operator), data_type)];
    let mut next = 0;
    while let Some(&root) = wanted.get(next) {
        let mut opcodes = Vec::new();
        for rule in target.grammar.rules.iter() {
            for &own in rule.types.iter() {
                let first = typed(&rule.pattern[..1], own)[0];
                match &rule.production {
                    _ if (first.symbol, first.data_type) != root => {}
                    Production::Instruction { opcode, .. } => opcodes.push(*opcode),
                    Production::Rewrite { tree, .. } => {
                        for term in typed(tree, own) {
                            if !wanted.contains(&(term.symbol, term.data_type)) {
                                wanted.push((term.symbol, term.data_type));
                            }
                        }
                    }
                }
            }
        }
        if let Some(message) = for_operations(target, &opcodes, &what) {
            return message;
        } else if operator == Operator::Branch {
            let tile = &target.name;
            return format!("tile `{tile}` has no branch that tests whether a value is 0");
        } else if let Some(&opcode) = opcodes.first().filter(|_| next == 0) {
            let (tile, name) = (&target.name, &target.isa.operation(opcode).name);
            return format!(
                "tile `{tile}` has no way to do `{what}`: no unit runs `{name}` at that type"
            );
        }
        next += 1;
    }
    let (tile, isa) = (&target.name, &target.isa.name);
    format!("tile `{tile}` has no way to do `{what}`: no operation of `{isa}` does it")
}

/// For an operation that a program names.
pub fn for_form(target: &Target, opcode: Opcode, data_type: DataType) -> String {
    let (tile, name) = (&target.name, &target.isa.operation(opcode).name);
    for_operations(target, &[opcode], name).unwrap_or_else(|| match data_type {
        DataType::None => format!("no unit of tile `{tile}` runs `{name}`"),
        _ => format!("no unit of tile `{tile}` runs `{name}.{data_type:#}`"),
    })
}

/// Names the types of unit that would run these operations, if the tile has no such unit.
fn for_operations(target: &Target, opcodes: &[Opcode], what: &str) -> Option<String> {
    let has_unit = |id: &u16| {
        target
            .datapath
            .units
            .iter()
            .any(|unit| unit.unit_type == *id)
    };
    let operations = opcodes.iter().map(|&opcode| target.isa.operation(opcode));
    let absent = operations.filter(|it| !it.listings_only && !it.unit_types.iter().any(has_unit));
    let types: BTreeSet<&str> = (absent.flat_map(|operation| operation.unit_types.iter()))
        .map(|&index| &*target.isa.unit_type(index).name)
        .collect();
    let (tile, types) = (&target.name, Vec::from_iter(types).join(" or "));
    (!types.is_empty()).then(|| format!("tile `{tile}` has no {types} unit, which `{what}` needs"))
}
