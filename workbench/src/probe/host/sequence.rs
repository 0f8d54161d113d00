//! Reads a user's sequence. It can name only the known forms, so none of its text is ever run.

use super::forms::{Bank, FORMS, Form, Shape};
use super::instruction::Instruction;
use crate::probe::error::Result;
use bowyer_runtime::Source;

const MAX_INSTRUCTIONS: usize = 16;

/// One instruction a line, in Intel's syntax, with comments after `#` or `;`.
pub fn read(source: &Source, supports: impl Fn(&Form) -> bool) -> Result<Vec<Instruction>> {
    let file = source.path().display();
    let mut sequence = Vec::new();
    for (number, line) in (1..).zip(source.text().lines()) {
        let code = line.split(['#', ';']).next().unwrap_or(line).to_lowercase();
        let words = code.split(|c: char| c == ',' || c.is_whitespace());
        let words: Vec<_> = words.filter(|word| !word.is_empty()).take(4).collect();
        let Some((name, operands)) = words.split_first() else {
            continue;
        };
        let refuse = |cause| format!("{file}:{number}: {cause}");
        let instruction = instruction(name, operands).map_err(refuse)?;
        if !supports(instruction.form) {
            return Err(refuse(format!("this processor has no `{name}`")));
        } else if sequence.len() == MAX_INSTRUCTIONS {
            let cause = format!("a sequence may have up to {MAX_INSTRUCTIONS} instructions");
            return Err(refuse(cause));
        }
        sequence.push(instruction);
    }
    match sequence.is_empty() {
        true => Err(format!("{file} has no instructions")),
        false => Ok(sequence),
    }
}

fn instruction(name: &str, operands: &[&str]) -> Result<Instruction> {
    let forms = || FORMS.iter().filter(|form| form.name == name);
    let Some(first) = forms().next() else {
        let start: String = name.chars().take(40).collect();
        return Err(format!(
            "{start:?} is not one of the instructions that `bowyer probe --host` lists"
        ));
    };
    forms()
        .find_map(|form| with_operands(form, operands))
        .ok_or_else(|| {
            let usages: Vec<_> = forms().map(usage).collect();
            let registers = match first.bank {
                Bank::General => "a 64-bit register other than rsp",
                Bank::Vector => "one of xmm0 to xmm15",
            };
            format!("expected {}, where REG is {registers}", usages.join(" or "))
        })
}

fn with_operands(form: &'static Form, operands: &[&str]) -> Option<Instruction> {
    let register = |word: &str| form.bank.registers().find(|&it| form.bank.name(it) == word);
    let source = match (form.shape, operands) {
        (Shape::Update | Shape::Replace, [_, word]) => register(word)?.into(),
        (Shape::Unary(_), [_]) => 0,
        (Shape::Shift(_), [_, word]) => number(word).filter(|count| (0..64).contains(count))?,
        (Shape::Constant(_), [_, word]) => number(word)?,
        _ => return None,
    };
    Some(Instruction {
        form,
        destination: register(operands[0])?,
        source,
    })
}

fn number(word: &str) -> Option<i32> {
    match word.strip_prefix("0x") {
        Some(hex) => i32::from_str_radix(hex, 16).ok(),
        None => word.parse().ok(),
    }
}

fn usage(form: &Form) -> String {
    let second = match form.shape {
        Shape::Update | Shape::Replace => ", REG",
        Shape::Unary(_) => "",
        Shape::Shift(_) => ", 0..63",
        Shape::Constant(_) => ", INT32",
    };
    format!("`{} REG{second}`", form.name)
}
