//! Finds the instructions that start streams and wait for them, by what their meanings do.

use bowyer_machine::lir::{Alternative, Operand};
use bowyer_model::{Environment, MOST_FLAGS, OperandKind, Outcome, Sequencers, Target, UnitId};

pub struct Signals {
    /// One for each stream. The first stays with the sequencers that no other takes.
    pub streams: Vec<Member>,
    /// Branches until every other stream has set its flag.
    pub wait: Alternative,
    /// Takes all the sequencers.
    pub join: Alternative,
}

pub struct Member {
    /// The unit that branches for it, and that clears and sets its flag.
    pub unit: UnitId,
    pub clear: Alternative,
    pub set: Alternative,
    /// For the first stream's unit, to start this one.
    pub fork: Alternative,
}

impl Signals {
    pub fn find(target: &Target, streams: usize) -> Option<Signals> {
        let clusters = target.clusters.get(..streams).filter(|it| it.len() > 1)?;
        let units = target.branch_units();
        let leader = |sequencers: Sequencers| units[sequencers.trailing_zeros() as usize];
        let fork = |mask| find(target, units[0], mask, |run| run(0) == Outcome::Fork(mask));
        let awaited = clusters[1..]
            .iter()
            .map(|it| 1 << it.sequencers.trailing_zeros())
            .sum();
        let all = target.datapath.all_sequencers();
        (0..target.isa.flags.len() as u8).find_map(|flag| {
            let member = |sequencers: Sequencers| {
                let unit = leader(sequencers);
                let write = |is_set: bool| {
                    find(target, unit, is_set.into(), |run| {
                        run(0) == Outcome::SetFlag { flag, is_set }
                    })
                };
                Some(Member {
                    unit,
                    clear: write(false)?,
                    set: write(true)?,
                    fork: fork(sequencers)?,
                })
            };
            let waits = |run: &dyn Fn(u128) -> Outcome| {
                let outcome =
                    |set: Sequencers| run(u128::from(set) << (Sequencers::BITS * u32::from(flag)));
                (0..=all).all(|set| outcome(set) == Outcome::Branch(set & awaited != awaited))
            };
            Some(Signals {
                streams: clusters
                    .iter()
                    .map(|it| member(it.sequencers))
                    .collect::<Option<_>>()?,
                wait: find(target, units[0], awaited, waits)?,
                join: fork(all)?,
            })
        })
    }
}

/// An instruction of the unit whose one operand, besides a label, is this number. `does` can run it with
/// the bits of all the flags, the first in the lowest.
fn find(
    target: &Target,
    unit: UnitId,
    number: u32,
    does: impl Fn(&dyn Fn(u128) -> Outcome) -> bool,
) -> Option<Alternative> {
    let operand = |kind: &OperandKind| match kind {
        OperandKind::Label => Operand::Target,
        _ => Operand::Immediate(number),
    };
    target.isa.opcodes().find_map(|opcode| {
        let operation = target.isa.operation(opcode);
        let mut inputs = operation
            .operands
            .iter()
            .filter(|&&it| it != OperandKind::Label);
        let is_plain = operation.steers_streams()
            && operation.meaning.results.is_empty()
            && matches!(
                (inputs.next(), inputs.next()),
                (Some(OperandKind::Any | OperandKind::Immediate), None)
            );
        let data_type = *operation
            .types
            .iter()
            .find(|&&it| is_plain && target.runs(unit, opcode, it))?;
        let contents = Vec::from_iter(
            (0..operation.operands.len())
                .map(|it| Some(operation.immediate(data_type, it, number))),
        );
        let run = |bits: u128| {
            let flags = std::array::from_fn::<_, MOST_FLAGS, _>(|it| {
                (bits >> (Sequencers::BITS as usize * it)) as Sequencers
            });
            let outcome = operation.evaluate(
                data_type,
                &contents,
                Environment {
                    flags,
                    ..Environment::default()
                },
            );
            outcome.unwrap_or(Outcome::None)
        };
        does(&run).then(|| Alternative {
            opcode,
            data_type,
            operands: operation.operands.iter().map(operand).collect(),
        })
    })
}
