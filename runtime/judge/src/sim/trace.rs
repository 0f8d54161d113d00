//! The lines that `run --trace` prints for the cycle that is about to run.

use super::decode::{Code, Job};
use super::machine::Machine;
use super::stalls::Stall;
use super::superblock::Site;
use bowyer_machine::asm::Instruction;
use bowyer_model::{Contents, DataType, Fault, Outcome, Target};

/// A line for each instruction, with the cycle, the bundle, the instruction, its operands' values
/// and what comes of it:
///
/// ```text
/// 2    @2  7 idiv s32 2 b 5 b 7             (4, 2) e7 = 2
/// ```
pub fn bundle(machine: &Machine, code: &Code, bundle: usize) -> String {
    let (target, prefix) = (code.target, prefix(machine.cycle(), bundle));
    let steps = code.bundle(bundle).unwrap_or_default().iter();
    let mut issued: Vec<_> = steps
        .filter(|step| matches!(step.job, Job::Move(_) | Job::Act { .. }))
        .filter_map(|step| Some((step.instruction?, step)))
        .collect();
    issued.sort_by_key(|(instruction, _)| instruction.kind.subunit());
    if issued.is_empty() {
        return prefix + "\n";
    }
    let mut text = String::new();
    for (instruction, step) in issued {
        let typed = |index: usize| {
            let (operation, own) = machine.operation(step)?;
            Some(operation.meaning.parameters[index].data_type(own))
        };
        let site = machine.site(step, bundle as u32);
        let operands = machine.operands(&site).into_iter().enumerate();
        let operands: Vec<_> = operands
            .map(|(index, it)| number(it, typed(index)))
            .collect();
        let effects = effects(machine, instruction, &site, target);
        text += &format!(
            "{prefix}  {:<32} ({}) {}\n",
            instruction.display(target).to_string(),
            operands.join(", "),
            effects.map_or_else(|fault| fault.to_string(), |all| all.join("; ")),
        );
    }
    text
}

/// The line for a cycle that this bundle stalls for.
pub fn stall(cycle: u64, bundle: usize, stall: Stall) -> String {
    format!("{}  stall: {stall}\n", prefix(cycle, bundle))
}

fn prefix(cycle: u64, bundle: usize) -> String {
    format!("{cycle:>7} {:>5}", format!("@{bundle}"))
}

/// The instruction's action, and then each register that it writes.
fn effects(
    machine: &Machine,
    instruction: &Instruction,
    site: &Site,
    target: &Target,
) -> Result<Vec<String>, Fault> {
    let outcome = machine.outcome(site)?;
    let (response, mut source) = match outcome {
        Outcome::Load {
            address,
            bytes,
            never_faults,
        } => {
            let bits =
                (machine.memory.holds(address, bytes)).then(|| machine.memory.read(address, bytes));
            (
                bits.or(never_faults.then_some(0)),
                format!("[{address}] = "),
            )
        }
        _ => (Some(0), String::new()),
    };
    let operation = machine.operation(site.step);
    let mut effects = Vec::from_iter(action(
        &outcome,
        operation.map(|it| it.1),
        instruction.latency(target),
    ));
    let meaning = operation.map(|it| &it.0.meaning);
    for (index, write) in instruction.writes(target).into_iter().enumerate() {
        let is_response = meaning.is_some_and(|it| it.reads_response(it.results[index].value));
        let data_type = operation.and_then(|(it, own)| it.result_types(own).nth(index));
        let number = |contents| number(contents, data_type);
        let value = match response {
            _ if !is_response => number(machine.result(site, index, 0)?),
            _ if matches!(outcome, Outcome::Host { .. }) => "the host's answer".into(),
            _ if matches!(outcome, Outcome::Ticket(_)) => "the ticket".into(),
            Some(bits) => std::mem::take(&mut source) + &number(machine.result(site, index, bits)?),
            None => std::mem::take(&mut source) + &number(None),
        };
        let register = target.register_name(write.register);
        effects.push(format!("{register} = {value}{}", after(write.latency)));
    }
    if effects.is_empty() {
        effects.push("no access".into());
    }
    Ok(effects)
}

/// `None` if the results tell all.
fn action(outcome: &Outcome, data_type: Option<DataType>, latency: u32) -> Option<String> {
    Some(match *outcome {
        Outcome::None | Outcome::Load { .. } | Outcome::Host { .. } | Outcome::Ticket(_) => {
            return None;
        }
        Outcome::Grid(call) => call.to_string(),
        Outcome::Fork(mask) => format!("takes the sequencers {mask:#b}"),
        Outcome::SetFlag { is_set, .. } => format!("its sequencer's bit = {}", u8::from(is_set)),
        Outcome::Store {
            address,
            bytes,
            value,
            mask,
        } => {
            let masked = (mask.count_ones() < bytes).then(|| format!(" in the bytes {mask:#b}"));
            let (value, masked) = (number(value, data_type), masked.unwrap_or_default());
            format!("[{address}] = {value}{masked}{}", after(latency))
        }
        Outcome::Fetch {
            local,
            common,
            bytes,
        } => format!(
            "[{local}] = {bytes} bytes from common [{common}]{}",
            after(latency)
        ),
        Outcome::Branch(true) => "taken".to_owned(),
        Outcome::Branch(false) => "not taken".to_owned(),
        Outcome::BranchTo(to) => format!("taken to @{to}"),
        Outcome::Print(ref text) => format!("prints \"{}\"", text.escape_ascii()),
    })
}

fn after(latency: u32) -> String {
    match latency {
        1 => String::new(),
        _ => format!(", after {latency} cycles"),
    }
}

/// Signed decimal for 32 bits and for an integer of 64, hexadecimal for anything else.
fn number(contents: Contents, data_type: Option<DataType>) -> String {
    let is_long = data_type.is_some_and(|it| (it.lanes(), it.bits()) == (1, 64));
    match contents.map(|bits| (bits, u32::try_from(bits))) {
        None => "undefined".to_owned(),
        Some((bits, _)) if is_long => (bits as i64).to_string(),
        Some((_, Ok(scalar))) => scalar.cast_signed().to_string(),
        Some((bits, Err(_))) => format!("{bits:#x}"),
    }
}
