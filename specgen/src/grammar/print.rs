//! The grammar as text, a rule a line.

use bowyer_model::{Operator, Production, Rule, RuleOperand, Symbol, Target, Term};

pub fn print(target: &Target) -> String {
    let mut text = format!(
        "# The selection grammar of {}: PATTERN => PRODUCTION; COST; the types that T stands for.\n\
         # A variable is a register or an immediate; one with `#` is an immediate.\n",
        target.name
    );
    for rule in &*target.grammar.rules {
        let (production, cost) = match &rule.production {
            Production::Instruction { cost: None, .. } => continue,
            Production::Instruction {
                opcode,
                operands,
                cost: Some(cost),
            } => {
                let operands: Vec<_> = operands.iter().map(|&o| operand(rule, o)).collect();
                let name = &target.isa.operation(*opcode).name;
                let instruction = format!("{name}.T {}", operands.join(", "));
                (instruction, format!("cost {cost}"))
            }
            Production::Rewrite { tree, .. } => {
                let tree = expression(rule, &mut tree.iter());
                (tree, "cost of its cover".to_owned())
            }
        };
        let nonterminal = match rule.pattern[0].symbol {
            Symbol::Operator(Operator::Store | Operator::Branch) => "stmt",
            _ => "reg",
        };
        let pattern = expression(rule, &mut rule.pattern.iter());
        let types: Vec<_> = rule.types.iter().map(|ty| format!("{ty:#}")).collect();
        let types = types.join(" ");
        text += &format!("{nonterminal}: {pattern} => {production}; {cost}; T = {types}\n");
    }
    for joint in &*target.grammar.joint {
        let patterns = joint.parts.iter().map(|it| &it.rules[0]);
        let patterns: Vec<_> = patterns
            .map(|it| expression(it, &mut it.pattern.iter()))
            .collect();
        let (name, cost) = (&target.isa.operation(joint.opcode).name, joint.cost);
        let (patterns, own) = (patterns.join(" and "), joint.data_type);
        text += &format!("joint: {patterns} => {name}.T; cost {cost}; T = {own:#}\n");
    }
    text
}

fn operand(rule: &Rule, operand: RuleOperand) -> &str {
    match operand {
        RuleOperand::Variable(index) => &rule.variables[usize::from(index)],
        RuleOperand::Zero => "0",
        RuleOperand::Target => "label",
    }
}

fn expression(rule: &Rule, terms: &mut std::slice::Iter<Term>) -> String {
    let term = terms.next().expect("a tree has all its subtrees");
    let variable = |index: u8| &rule.variables[usize::from(index)];
    match term.symbol {
        Symbol::Constant(number) => (number as i32).to_string(),
        Symbol::Any(index) => variable(index).to_string(),
        Symbol::Immediate(index) => format!("#{}", variable(index)),
        Symbol::PowerOfTwo(index) => format!("2^#{}", variable(index)),
        Symbol::Operator(operator) => {
            let subtrees = (0..operator.arity()).map(|_| expression(rule, terms));
            let subtrees = subtrees.collect::<Vec<_>>().join(", ");
            let suffix = match term.data_type {
                _ if operator == Operator::Branch => String::new(),
                Some(data_type) => format!(".{data_type:#}"),
                None => ".T".to_owned(),
            };
            format!("{operator}{suffix}({subtrees})")
        }
    }
}
