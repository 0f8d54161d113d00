//! Streams never contend, however far they drift apart.
//!
//! Each block is given the one set of sequencers that runs it, by following the exits from the program's
//! start. Its instructions may then use only those sequencers' units, and no bus or shared state that a
//! block of other sequencers uses. A memory port is a unit, and the hardware arbitrates the banks.
//! A fork may take a sequencer from another stream only once that stream is known to be idle.

use super::subject::{Subject, Verdict};
use bowyer_machine::asm::{Instruction, Operand};
use bowyer_machine::lir::{Block, Exit, FunctionId};
use bowyer_model::{Effect, Environment, MOST_FLAGS, Outcome, Register, Sequencers, Target};
use cranelift_entity::EntityRef;
use std::collections::BTreeMap;

type Site = (FunctionId, Block);

/// The exits must have been proved to be what the listing does.
pub fn check(subject: &Subject) -> Verdict {
    if subject.target.datapath.sequencers() == 1 {
        return Ok(());
    }
    let mut checker = Checker {
        subject,
        owners: BTreeMap::new(),
        forked: Vec::new(),
        joins: Vec::new(),
    };
    checker.find_owners()?;
    let mut users = BTreeMap::<Register, Vec<Sequencers>>::new();
    for (&site, &owner) in &checker.owners {
        for instruction in checker.instructions(site) {
            let describe = |cause| format!("`{}` {cause}", instruction.display(subject.target));
            for register in
                shared_registers(instruction, owner, subject.target).map_err(describe)?
            {
                let others = users.entry(register).or_default();
                if others.iter().any(|it| it & owner == 0) {
                    return Err(describe("uses a register that another stream uses"));
                } else if !others.contains(&owner) {
                    others.push(owner);
                }
            }
        }
    }
    (checker.joins.iter()).try_for_each(|&it| {
        checker
            .check_join(it)
            .ok_or("a fork takes sequencers that may be busy".into())
    })
}

/// The buses and shared states that an instruction uses. An error says what else it uses, and may not.
fn shared_registers(
    instruction: &Instruction,
    owner: Sequencers,
    target: &Target,
) -> Result<Vec<Register>, &'static str> {
    let sequencer = |unit| u32::from(target.unit(unit).sequencer);
    let read = instruction
        .operands
        .iter()
        .filter_map(|&it| instruction.register(it, target));
    let (mut units, mut shared) = (Vec::from_iter(instruction.kind.unit()), Vec::new());
    for register in read.chain(instruction.writes(target).iter().map(|it| it.register)) {
        match register {
            Register::Result(unit) | Register::File(unit, _) => units.push(unit),
            Register::State(file, _) if file.owner.is_some() => units.extend(file.owner),
            Register::State(file, _) => shared.push(Register::State(file, 0)),
            Register::Bus(_) => shared.push(register),
        }
    }
    if units.iter().any(|&it| owner >> sequencer(it) & 1 == 0) {
        Err("uses a unit of another stream")
    } else if instruction.effect(target) == Effect::Branch
        && sequencer(units[0]) != owner.trailing_zeros()
    {
        Err("branches for a sequencer that follows another")
    } else {
        Ok(shared)
    }
}

struct Checker<'s> {
    subject: &'s Subject<'s>,
    owners: BTreeMap<Site, Sequencers>,
    /// The forks that part a stream, each with the sequencers that it sends away.
    forked: Vec<(Site, Sequencers)>,
    /// Those that take all the sequencers back.
    joins: Vec<Site>,
}

impl<'s> Checker<'s> {
    fn exit(&self, (function, block): Site) -> &'s Exit {
        &self.subject.program.functions[function].blocks[block].exit
    }

    fn instructions(
        &self,
        (function, block): Site,
    ) -> impl Iterator<Item = &'s Instruction> + use<'s> {
        let (starts, bundles) = (&self.subject.layout.starts, &self.subject.listing.bundles);
        let later = starts
            .get(FunctionId::new(function.index() + 1))
            .and_then(|it| it.values().next());
        let end = starts[function]
            .get(Block::new(block.index() + 1))
            .or(later);
        bundles[starts[function][block] as usize..end.map_or(bundles.len(), |&it| it as usize)]
            .iter()
            .flatten()
    }

    /// What an instruction does, if its immediates and these flags decide that.
    fn outcome(
        &self,
        instruction: &Instruction,
        flags: [Sequencers; MOST_FLAGS],
    ) -> Option<Outcome> {
        let bowyer_machine::asm::Kind::Main {
            opcode, data_type, ..
        } = instruction.kind
        else {
            return None;
        };
        let operation = self.subject.target.isa.operation(opcode);
        let known = |(index, operand): (usize, &Operand)| match *operand {
            Operand::Immediate(number) => Some(operation.immediate(data_type, index, number)),
            _ => None,
        };
        let operands = Vec::from_iter(instruction.operands.iter().enumerate().map(known));
        operation
            .evaluate(
                data_type,
                &operands,
                Environment {
                    flags,
                    ..Environment::default()
                },
            )
            .ok()
    }

    fn outcomes(&self, site: Site) -> impl Iterator<Item = (&'s Instruction, Option<Outcome>)> {
        self.instructions(site)
            .map(|it| (it, self.outcome(it, [0; MOST_FLAGS])))
    }

    fn find_owners(&mut self) -> Verdict {
        let (program, all) = (
            self.subject.program,
            self.subject.target.datapath.all_sequencers(),
        );
        let start = |function: FunctionId| (function, Block::new(0));
        let mut pending = vec![(start(FunctionId::new(0)), all)];
        while let Some((site, mut owner)) = pending.pop() {
            match self.owners.insert(site, owner) {
                Some(known) if known == owner => continue,
                Some(_) => {
                    return Err(format!(
                        "two streams run {} {}",
                        program.functions[site.0].name, site.1
                    ));
                }
                None => {}
            }
            match self.exit(site) {
                Exit::Call { callee, resume, .. } => {
                    let entries = program.callees(callee).iter().map(|&it| start(it));
                    pending.extend(entries.chain([(site.0, *resume)]).map(|it| (it, owner)));
                }
                Exit::Return { to, .. } => pending.push((to.unwrap_or(start(site.0)), owner)),
                Exit::Fork { to, next } => {
                    let taken = self.outcomes(site).find_map(|it| match it.1 {
                        Some(Outcome::Fork(mask)) => Some(mask & all),
                        _ => None,
                    });
                    match taken.ok_or("a fork's sequencers are not known")? {
                        taken if taken == all && next.is_none() => self.joins.push(site),
                        taken
                            if taken != 0
                                && taken & !owner == 0
                                && taken != owner
                                && next.is_some() =>
                        {
                            self.forked.push((site, taken))
                        }
                        _ => return Err("a fork takes the wrong sequencers".into()),
                    }
                    let taken = next
                        .as_ref()
                        .map_or(all, |_| self.forked[self.forked.len() - 1].1);
                    pending.push((*to, taken));
                    owner &= !taken;
                }
                Exit::End if owner != all => return Err("one stream ends the program".into()),
                Exit::Local { .. } | Exit::Switch { .. } | Exit::End => {}
            }
            pending.extend(self.exit(site).edges().map(|it| ((site.0, it.to), owner)));
        }
        Ok(())
    }

    /// A join comes only after a wait for a flag of every stream that is forked. That flag is cleared by
    /// the stream's fork, and is set only where the stream has nothing left to do.
    fn check_join(&self, (function, block): Site) -> Option<()> {
        let (target, wait) = (
            self.subject.target,
            (function, Block::new(block.index().checked_sub(1)?)),
        );
        let leads_here = |&&site: &&Site| match self.exit(site) {
            Exit::Return { to: Some(to), .. } | Exit::Fork { to, .. }
                if *to == (function, block) =>
            {
                true
            }
            Exit::Call { resume, .. } => (site.0, *resume) == (function, block),
            exit => exit.edges().any(|it| (site.0, it.to) == (function, block)),
        };
        self.owners
            .keys()
            .filter(leads_here)
            .eq([&wait])
            .then_some(())?;
        let branch = self.only_instruction_of_loop(wait)?;
        for &(fork, sequencers) in &self.forked {
            let leader = sequencers.trailing_zeros();
            let is_leaders = |it: &Instruction| {
                it.kind
                    .unit()
                    .is_some_and(|unit| u32::from(target.unit(unit).sequencer) == leader)
            };
            let flag = self.outcomes(fork).find_map(|it| match it.1 {
                Some(Outcome::SetFlag {
                    flag,
                    is_set: false,
                }) if is_leaders(it.0) => Some(flag),
                _ => None,
            })?;
            for set in (0..=target.datapath.all_sequencers()).filter(|it| it >> leader & 1 == 0) {
                for mut flags in [[0; MOST_FLAGS], [Sequencers::MAX; MOST_FLAGS]] {
                    flags[usize::from(flag)] = set;
                    (self.outcome(branch, flags)? == Outcome::Branch(true)).then_some(())?;
                }
            }
            let signals = |it: &Instruction| {
                is_leaders(it)
                    && it.effect(target) == Effect::Print
                    && it.operation(target).is_some_and(|it| it.steers_streams())
            };
            let mut setters = self
                .owners
                .keys()
                .filter(|&&it| it != fork && self.instructions(it).any(signals));
            setters
                .all(|&it| self.owners[&it] == sequencers && self.is_last_work(it))
                .then_some(())?;
        }
        Some(())
    }

    /// The branch of a block that has nothing else, and that leads back to it.
    fn only_instruction_of_loop(&self, site: Site) -> Option<&'s Instruction> {
        let mut instructions = self.instructions(site);
        let repeats =
            matches!(self.exit(site), Exit::Local { taken: Some(edge), .. } if edge.to == site.1);
        instructions
            .next()
            .filter(|_| repeats && instructions.next().is_none())
    }

    /// Whether the block starts a function, so that nothing is in flight, has one instruction, and is followed by a spin.
    fn is_last_work(&self, site: Site) -> bool {
        let spin = (site.0, Block::new(1));
        site.1.index() == 0
            && self.instructions(site).count() == 1
            && self.exit(site).edges().map(|it| it.to).eq([spin.1])
            && self.exit(spin).edges().count() == 1
            && self.only_instruction_of_loop(spin).is_some()
    }
}
