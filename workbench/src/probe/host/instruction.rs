//! One x86-64 instruction, as text and as bytes.

use super::forms::{Bank, Form, Shape};
use std::fmt;

/// The stack pointer, which no instruction may name.
const RSP: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instruction {
    pub form: &'static Form,
    pub destination: u8,
    /// A register's number or an immediate, as the form's shape says.
    pub source: i32,
}

impl Instruction {
    /// The registers that it reads or writes, the destination first.
    pub fn registers(&self) -> impl Iterator<Item = (Bank, u8)> {
        let second = self.source_register();
        let numbers = [self.destination].into_iter().chain(second);
        numbers.map(|number| (self.form.bank, number))
    }

    /// Whether one writes a register that the other reads or writes.
    pub fn conflicts_with(&self, other: &Instruction) -> bool {
        let disturbs = |writer: &Instruction, user: &Instruction| {
            (user.registers()).any(|it| it == (writer.form.bank, writer.destination))
        };
        disturbs(self, other) || disturbs(other, self)
    }

    fn source_register(&self) -> Option<u8> {
        matches!(self.form.shape, Shape::Update | Shape::Replace).then_some(self.source as u8)
    }

    pub fn encode(&self, code: &mut Vec<u8>) {
        let Form {
            bank, shape, bytes, ..
        } = *self.form;
        assert!(
            self.registers()
                .all(|(bank, it)| bank.registers().any(|known| known == it))
        );
        let (reg, rm) = match shape {
            Shape::Update | Shape::Replace => (self.destination, self.source as u8),
            Shape::Unary(it) | Shape::Shift(it) | Shape::Constant(it) => (it, self.destination),
        };
        let (prefix, opcode) = bytes.split_at(matches!(bytes[0], 0x66 | 0xf2 | 0xf3).into());
        let rex = u8::from(bank == Bank::General) << 3 | (reg >> 3) << 2 | rm >> 3;
        code.extend(prefix);
        code.extend((rex != 0).then_some(0x40 | rex));
        code.extend(opcode);
        code.push(0xc0 | (reg & 7) << 3 | rm & 7);
        match shape {
            Shape::Shift(_) => code.push(self.source as u8),
            Shape::Constant(_) => code.extend(self.source.to_le_bytes()),
            _ => {}
        }
    }
}

impl Bank {
    /// The numbers of those that an instruction may name.
    pub fn registers(self) -> impl Iterator<Item = u8> {
        (0..16).filter(move |&number| self == Bank::Vector || number != RSP)
    }

    pub fn name(self, number: u8) -> String {
        const FIRST: [&str; 8] = ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"];
        match (self, FIRST.get(usize::from(number))) {
            (Bank::General, Some(&name)) => name.into(),
            (Bank::General, None) => format!("r{number}"),
            (Bank::Vector, _) => format!("xmm{number}"),
        }
    }
}

/// In Intel's syntax.
impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Form {
            name, bank, shape, ..
        } = self.form;
        write!(f, "{name} {}", bank.name(self.destination))?;
        match (shape, self.source_register()) {
            (Shape::Unary(_), _) => Ok(()),
            (_, Some(register)) => write!(f, ", {}", bank.name(register)),
            (_, None) => write!(f, ", {}", self.source),
        }
    }
}
