//! The clauses of values: one is in a bank only if it waited there, or a task or a move lands it.

use super::{Definition, Flow};
use crate::problem::*;
use crate::sat::banks::BankId;
use crate::sat::clauses::{ClauseSink, Lit};
use crate::sat::variables::{MoveVar, ValueVars};
use bowyer_model::CopyKind;
use smallvec::SmallVec;

impl<S: ClauseSink> Flow<'_, S> {
    /// Adds a loop invariant, which is in each file or state either throughout or not at all.
    pub fn add_invariant(&mut self, value: Local) {
        let (network, routes) = (self.network, self.block.routes(value, self.network));
        let can_stay = |it| (network.is_file(it) || network.is_state(it)) && routes.admits(it);
        let variable = |bank| match can_stay(self.banks.place(bank)) {
            true => self.sink.variable(),
            false => Lit::FALSE,
        };
        self.vars.values[value] = ValueVars {
            banks: self.banks.all.len(),
            at: self.banks.all.keys().map(variable).collect(),
            is_invariant: true,
            ..ValueVars::default()
        };
        for bank in self
            .banks
            .all
            .keys()
            .filter(|&it| network.is_state(self.banks.place(it)))
        {
            let here = self.vars.values[value].at(bank, 0);
            if !self.banks.is_pool(bank) && !here.is_false() {
                self.holders.iter_mut().for_each(|row| row[bank].push(here));
            }
        }
    }

    /// Adds the results of a task that has been added.
    pub fn add_results(&mut self, id: TaskId, task: &Task) {
        for (index, &value) in task.results.iter().enumerate() {
            let mut definitions = Vec::new();
            for issue in &self.vars.tasks[id].issues {
                let Landing { place, latency } = task.choices[issue.choice].landings[index];
                // Where the model tells a place's registers apart, the result lands in just one.
                let ways: SmallVec<[Lit; 4]> = match self.banks.of([place]).count() {
                    1 => [issue.literal].into_iter().collect(),
                    count => self.sink.one_of(issue.literal, count),
                };
                let ways = self.banks.of([place]).zip(ways);
                definitions.extend(ways.map(|(bank, it)| (issue.cycle + latency, bank, Some(it))));
            }
            self.add_value(value, definitions);
        }
    }

    /// Adds a value, cycle by cycle from its first definition.
    pub fn add_value(&mut self, value: Local, mut definitions: Vec<Definition>) {
        definitions.sort_by_key(|&(cycle, bank, _)| (cycle, bank));
        let horizon = self.timeline.horizon;
        let may_overflow = self.block.values[value].live_out && !self.timeline.overflows.is_false();
        let deadlines = self.deadlines[value].values().copied().flatten();
        let ends = deadlines.chain(definitions.last().map(|it| it.0));
        let Some(last) = ends.chain(may_overflow.then_some(horizon)).max() else {
            return;
        };
        let mut vars = ValueVars {
            first: definitions.first().map_or(horizon, |it| it.0),
            banks: self.banks.all.len(),
            ..ValueVars::default()
        };
        let mut rest = &definitions[..];
        for cycle in vars.first..=last {
            for bank in self.banks.all.keys() {
                let here;
                (here, rest) =
                    rest.split_at(rest.partition_point(|it| (it.0, it.1) <= (cycle, bank)));
                let literal = self.presence(value, &mut vars, (cycle, bank), here);
                vars.at.push(literal);
            }
        }
        self.vars.values[value] = vars;
    }

    /// The variable for the value being in a bank in a cycle, which implies one of its causes.
    fn presence(
        &mut self,
        value: Local,
        vars: &mut ValueVars,
        (cycle, bank): (u32, BankId),
        definitions: &[Definition],
    ) -> Lit {
        let issues = || definitions.iter().filter_map(|it| it.2);
        let is_useful = self.is_useful(value, self.banks.place(bank), cycle);
        let is_given = definitions.iter().any(|it| it.2.is_none()) && (is_useful || cycle > 0);
        let mut causes: SmallVec<[Lit; 8]> = issues().collect();
        if is_useful && !is_given {
            causes.push(self.wait(vars, bank, cycle));
            let routes = self.block.routes(value, self.network);
            let transfers = self.network.places[self.banks.place(bank)]
                .transfers_in
                .iter();
            for &transfer in transfers.filter(|&&it| routes.allows(it)) {
                causes.extend(self.transfer(vars, transfer, bank, cycle));
            }
        }
        if cycle == self.timeline.horizon && self.block.values[value].live_out {
            causes.push(self.timeline.overflows);
        }
        let is_register = !self.banks.is_pool(bank);
        if !is_given && causes.iter().all(|cause| cause.is_false())
            || is_register && (self.block.reserved.iter()).any(|&it| self.banks.at(it) == bank)
        {
            issues().for_each(|issue| self.sink.add([!issue]));
            return Lit::FALSE;
        }
        let (here, row) = (self.sink.variable(), self.row(cycle));
        if !is_given {
            self.sink.implies(here, causes);
        }
        // A result overwrites its register whether it is wanted or not.
        issues().for_each(|issue| self.sink.implies(issue, [here]));
        if is_register {
            self.holders[row][bank].push(here);
        }
        here
    }

    /// That the value is in the bank in `cycle` because it was there before.
    fn wait(&mut self, vars: &ValueVars, bank: BankId, cycle: u32) -> Lit {
        // With a period of one, each cycle brings the next iteration's value.
        if cycle == 0 || self.timeline.period == Some(1) {
            return Lit::FALSE;
        }
        let before = vars.at(bank, cycle - 1);
        if before.is_false() || !self.network.places[self.banks.place(bank)].expires_each_cycle {
            return before;
        }
        let Some(&padding) = self.timeline.padding.get(cycle as usize - 1) else {
            return Lit::FALSE;
        };
        let waits = self.sink.variable();
        self.sink.implies(waits, [before]);
        self.sink.implies(waits, [padding]);
        waits
    }

    /// The variable for a move of the value that lands in the bank, if it can be at a source in time.
    fn transfer(
        &mut self,
        vars: &mut ValueVars,
        transfer: TransferId,
        bank: BankId,
        lands: u32,
    ) -> Option<Lit> {
        let data = &self.network.transfers[transfer];
        let cycle = lands.checked_sub(data.latency)?;
        let sources = self.banks.of(data.sources.iter().copied());
        let sources: SmallVec<[Lit; 16]> = sources.map(|it| vars.at(it, cycle)).collect();
        if sources.iter().all(|source| source.is_false()) {
            return None;
        }
        let literal = self.sink.variable();
        self.sink.implies(literal, sources);
        self.limit_spare(literal, cycle - vars.first);
        self.end_padding(literal, cycle);
        // A bus has one writer, so holding one value already limits it to one start.
        if !matches!(data.kind, CopyKind::Global(_)) {
            self.claim(&data.reservation, cycle, literal);
        }
        vars.moves.push(MoveVar {
            lands,
            bank,
            transfer,
            literal,
        });
        Some(literal)
    }
}
