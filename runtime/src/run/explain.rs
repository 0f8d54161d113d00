//! The message for a simulation that did not finish.

use crate::program::Program;
use bowyer_ir::diagnostics::Error;
use bowyer_judge::sim::{Access, Awaited, Cause, Race, Stop, Wait};
use bowyer_machine::asm::Instruction;
use bowyer_model::{Fault, GridCall, Sequencers};

pub fn explain(program: &Program, stop: Stop, cycle_limit: u64) -> Error {
    match stop {
        Stop::Refused(cause) => Error::new(cause),
        Stop::Fault {
            cause,
            instruction,
            bundle,
            cycle,
        } => {
            let text = instruction.display(program.target);
            let bundle = describe_bundle(program, bundle);
            let error = error_at(program, instruction, cause.to_string())
                .note(format!("in cycle {cycle}, at `{text}` in {bundle}"));
            if cause == Cause::Meaning(Fault::Undefined) && !program.target.datapath.bus_holds {
                return error
                    .help("on this tile a bus is defined only in the cycle after its `gl`");
            }
            error
        }
        Stop::Deadlock { cycle, waits } => {
            let lines = Vec::from_iter(waits.iter().map(|it| describe_wait(program, it)));
            Error::new(format!("the streams are in a deadlock, by cycle {cycle}"))
                .note(lines.join("\n"))
        }
        Stop::Race(race) => {
            let Race {
                address,
                earlier,
                later,
            } = *race;
            let place = (earlier.instruction.location.line > 0)
                .then(|| format!(", at line {}", earlier.instruction.location.line));
            let tell = |it: Access| {
                format!(
                    "tile {} {} in cycle {}",
                    it.tile,
                    GridCall::Copy(it.transfer),
                    it.cycle
                )
            };
            let message = format!(
                "a race: tiles {} and {} both touch common address {address}, and one writes it",
                earlier.tile, later.tile
            );
            error_at(program, later.instruction, message)
                .note(format!(
                    "{}{}\n{}, here",
                    tell(earlier),
                    place.unwrap_or_default(),
                    tell(later)
                ))
                .help("put `tile_barrier()` between the two")
        }
        Stop::Abandoned { waiting, ended } => Error::new(format!(
            "the tiles are in a deadlock: tile {waiting} waits at the barrier, but tile {ended} has ended"
        )),
        Stop::OnTile(tile, stop) => on_tile(explain(program, *stop, cycle_limit), tile),
        Stop::CycleLimit => Error::new(format!(
            "the program is still running at the cycle limit of {cycle_limit}"
        ))
        .help("if it should take longer, raise `--max-cycles`"),
        Stop::Interrupted { cycle } => {
            Error::new(format!("the run was interrupted in cycle {cycle}"))
        }
        Stop::Host(cause, instruction) => error_at(program, instruction, cause),
        Stop::Output(cause) => Error::new(format!("cannot write the program's output: {cause}")),
    }
}

pub fn on_tile(error: Error, tile: usize) -> Error {
    error.note(format!("on tile {tile}"))
}

fn describe_bundle(program: &Program, bundle: usize) -> String {
    let label = (program.listing.labels.iter()).rfind(|(start, _)| *start as usize <= bundle);
    let block = label.map_or(String::new(), |(_, name)| format!(" ({name})"));
    format!("bundle {bundle}{block}")
}

fn describe_wait(program: &Program, wait: &Wait) -> String {
    let target = program.target;
    let what = wait
        .awaited
        .map_or("spins".into(), |(awaited, instruction)| {
            let instruction = instruction.display(target);
            match awaited {
                Awaited::Flag(flag, set) => {
                    let name = &target.isa.flags[usize::from(flag)];
                    format!(
                        "waits for `{name}`, which is set in {}, by `{instruction}`",
                        sequencers(set)
                    )
                }
                Awaited::Memory(address) => {
                    format!("waits for memory at address {address} to change, by `{instruction}`")
                }
            }
        });
    let (own, bundle) = (
        sequencers(wait.sequencers),
        describe_bundle(program, wait.bundle),
    );
    format!("the stream of {own} {what} in {bundle}")
}

fn sequencers(set: Sequencers) -> String {
    let members = (0..Sequencers::BITS).filter(|it| set >> it & 1 == 1);
    match &Vec::from_iter(members.map(|it| it.to_string()))[..] {
        [] => "no sequencer".into(),
        [one] => format!("sequencer {one}"),
        [others @ .., last] => format!("sequencers {} and {last}", others.join(", ")),
    }
}

/// An error at the instruction's line, in the source or else in the listing.
fn error_at(program: &Program, instruction: &Instruction, message: String) -> Error {
    let at = instruction.location;
    match &program.compiled {
        Some(compiled) => at.error(&compiled.as_read.files, &program.sources, message),
        None => program.sources[0].error_on_line(at.line, message),
    }
}
