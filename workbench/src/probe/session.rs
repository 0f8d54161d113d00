//! Runs listings on one machine, after checking that its exit status and output can be trusted.

use super::error::Result;
use super::limits::MAX_BUSES;
use super::listing::{Listing, Skip, Stimuli, contents, evaluate};
use super::machine::{Answer, Machine};
use super::outline::{Form, Outline};
use super::repertoire::Repertoire;
use bowyer_model::{
    Behaviour, Element, Expr, Opcode, OperandKind, Outcome, PrintItem, StateId, UnitId,
};
use std::collections::BTreeSet;

pub struct Session<'a> {
    pub outline: &'a Outline,
    machine: &'a mut dyn Machine,
    on_listing: &'a dyn Fn(usize),
    /// How many have been run.
    pub listings: usize,
    pub repertoire: Repertoire<'a>,
    /// A branch that works, if the machine has one.
    pub skip: Option<Skip>,
    /// Forms that print a 32-bit operand on a line, one for each unit that can.
    pub prints: Vec<Form>,
}

impl<'a> Session<'a> {
    pub fn open(
        outline: &'a Outline,
        machine: &'a mut dyn Machine,
        on_listing: &'a dyn Fn(usize),
    ) -> Result<Self> {
        let mut session = Session {
            outline,
            machine,
            on_listing,
            listings: 0,
            repertoire: Repertoire {
                outline,
                refused: BTreeSet::new(),
            },
            skip: None,
            prints: Vec::new(),
        };
        if !session.accepts(|listing| listing.wait_until(1))? {
            let (units, said) = (outline.unit_list(), session.machine.error_output());
            let said: String = said.lines().map(|line| format!("\n  | {line}")).collect();
            return Err(format!(
                "the machine fails even on a listing of one empty bundle; \
                 check the command, and that its units are {units}{said}"
            ));
        }
        if session.accepts(|listing| listing.drive_bus(MAX_BUSES, outline.units().end))? {
            return Err(
                "the machine exits with status 0 on a listing that no tile could run, \
                        so its status shows nothing"
                    .into(),
            );
        }
        session.skip = session.working_skip()?;
        Ok(session)
    }

    pub fn run(&mut self, listing: &Listing) -> Result<Answer> {
        let answer = self.machine.run(&listing.to_string())?;
        self.listings += 1;
        (self.on_listing)(self.listings);
        Ok(answer)
    }

    pub fn accepts(&mut self, write: impl FnOnce(&mut Listing)) -> Result<bool> {
        self.accepts_prepared(|_, listing| write(listing))
    }

    /// The same, for a writer that needs the session to set states.
    pub fn accepts_prepared(&mut self, write: impl FnOnce(&Self, &mut Listing)) -> Result<bool> {
        let mut listing = Listing::new(self.outline);
        write(self, &mut listing);
        Ok(self.run(&listing)?.accepted)
    }

    /// Gives the states that a form reads the immediates that stand for them among these operands.
    pub fn set_states(&self, listing: &mut Listing, form: Form, operands: &[u32]) {
        for (kind, &value) in self.outline.operation(form).operands.iter().zip(operands) {
            if let OperandKind::State(state) = *kind {
                self.set_state(listing, form.unit, state, value);
            }
        }
    }

    pub fn set_state(&self, listing: &mut Listing, user: UnitId, state: StateId, value: u32) {
        let set = self.outline.isa.state(state).set;
        if let Some(form) = self.repertoire.accessor(user, state, set) {
            listing.issue_immediates(form, &[value]);
            listing.drain();
        }
    }

    /// Issues a stimulus after setting the states that it reads.
    pub fn stimulate(&self, listing: &mut Listing, form: Form, stimuli: &Stimuli, index: usize) {
        self.set_states(listing, form, &stimuli.choices[index].operands);
        listing.stimulate(form, stimuli, index);
    }

    fn working_skip(&mut self) -> Result<Option<Skip>> {
        let (outline, isa) = (self.outline, &self.outline.isa);
        for form in outline.units().flat_map(|unit| outline.forms_of(unit)) {
            let operation = outline.operation(form);
            let is_known = |expr| !matches!(expr, Expr::Cycle | Expr::Fetching);
            let is_plain = operation.meaning.plain_branch().is_some()
                && operation
                    .meaning
                    .nodes
                    .iter()
                    .all(|node| is_known(node.expr))
                && !outline.reads_state(form);
            let is_taken = |operands: &u32| {
                let operands = contents(isa, form, |index| Some(operands >> index & 1));
                evaluate(isa, form, &operands) == Ok(Outcome::Branch(true))
            };
            if let Some(operands) = (0..8).filter(|_| is_plain).find(is_taken)
                && self.accepts(|listing| listing.skip(Skip { form, operands }, 0))?
            {
                return Ok(Some(Skip { form, operands }));
            }
        }
        Ok(None)
    }

    pub fn working_prints(&mut self) -> Result<Vec<Form>> {
        const NUMBER: u32 = 1_234_567_890;
        let outline = self.outline;
        for opcode in (outline.isa.opcodes()).filter(|&opcode| prints_line(outline, opcode)) {
            let forms = self.repertoire.on_integers(opcode);
            let Some(&first) = forms.first() else {
                continue;
            };
            let mut listing = Listing::new(outline);
            listing.issue_immediates(first, &[NUMBER]);
            let answer = self.run(&listing)?;
            if !answer.accepted {
                continue;
            }
            if answer.output.trim() != NUMBER.to_string() {
                let start: String = answer.output.chars().take(80).collect();
                return Err(format!(
                    "a listing that prints {NUMBER} gave {start:?}: \
                     the machine's standard output must be the listing's alone"
                ));
            }
            return Ok(forms);
        }
        Ok(Vec::new())
    }
}

impl Answer {
    /// The lines of the output, as far as they are numbers.
    pub(super) fn numbers(&self) -> Vec<u32> {
        let number = |line: &str| Some(line.trim().parse::<i64>().ok()? as u32);
        self.output.lines().map_while(number).collect()
    }
}

fn prints_line(outline: &Outline, opcode: Opcode) -> bool {
    let operation = outline.isa.operation(opcode);
    let Behaviour::Print(items) = &operation.meaning.action else {
        return false;
    };
    let [PrintItem::Number(value), PrintItem::Literal(b'\n')] = **items else {
        return false;
    };
    let value = operation.meaning.node(value);
    (value.expr, value.element) == (Expr::Operand(0), Element::Own)
        && *operation.operands == [OperandKind::Any]
}
