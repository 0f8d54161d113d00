//! What a drawing of the datapath says in words, for want of room in the units' boxes.

use super::omissions::Omissions;
use super::text::joined;
use bowyer_model::{State, Target, UnitId, Width};

/// Lines of at most `columns` characters, unless one word is longer.
pub fn notes(target: &Target, columns: usize) -> Vec<String> {
    let immediates = (target.datapath.immediates).map(|it| {
        format!(
            "An immediate has {} bits, but {} of a bundle may have 32.",
            it.bits, it.long
        )
    });
    let states = target.isa.states.iter().filter_map(|it| state(target, it));
    let mut alike: Vec<(String, Vec<UnitId>)> = Vec::new();
    for id in 0..target.datapath.units.len() as UnitId {
        let facts = unit_facts(target, id);
        match alike.iter_mut().find(|it| it.0 == facts) {
            Some((_, units)) => units.push(id),
            None if !facts.is_empty() => alike.push((facts, vec![id])),
            None => {}
        }
    }
    let units = alike.iter().map(|(facts, units)| {
        let plural = if units.len() == 1 { "" } else { "s" };
        format!("Unit{plural} {}: {facts}.", joined(units, ", "))
    });
    let sentences = immediates.into_iter().chain(states).chain(units);
    sentences.flat_map(|it| wrapped(&it, columns)).collect()
}

fn state(target: &Target, state: &State) -> Option<String> {
    let mut units = target.datapath.units.iter();
    units.find(|it| state.unit_types.contains(&it.unit_type))?;
    let types = state
        .unit_types
        .iter()
        .map(|&it| &target.isa.unit_type(it).name);
    let holder = match state.is_shared {
        true => "which all units share".to_owned(),
        false => format!("in each {} unit", joined(types, " or ")),
    };
    let data_type = match state.is_predicate {
        true => "bool".to_owned(),
        false => format!("{:#}", state.data_type),
    };
    Some(format!(
        "State {}: {} × {data_type}, {holder}.",
        state.name, state.registers
    ))
}

fn unit_facts(target: &Target, id: UnitId) -> String {
    let (isa, unit, mut facts) = (&target.isa, target.unit(id), Vec::new());
    if unit.width != Width::Word {
        facts.push(format!("{} bits", unit.width.bits()));
    }
    for opcode in isa.opcodes().filter(|&it| unit.runs_at_some_type(isa, it)) {
        let (name, cycles) = (&isa.operation(opcode).name, target.occupancy(id, opcode));
        facts.extend((cycles > 1).then(|| format!("busy for {cycles} cycles with {name}")));
    }
    let Omissions { only, without } = Omissions::of(unit, isa, &Default::default());
    for (word, names) in [("only", only), ("without", without)] {
        facts
            .extend((!names.is_empty()).then(|| format!("{word} {}", abridged(&names).join(", "))));
    }
    facts.join("; ")
}

/// Many forms of one operation become their number.
fn abridged(names: &[String]) -> Vec<String> {
    const MOST_FORMS: usize = 3;
    let operation = |name: &String| name.split_once('.').map(|it| it.0.to_owned());
    let runs = names.chunk_by(|a, b| operation(a) == operation(b));
    let shown = runs.flat_map(|run| match operation(&run[0]) {
        Some(name) if run.len() > MOST_FORMS => vec![format!("{name} at {} types", run.len())],
        _ => run.to_vec(),
    });
    shown.collect()
}

fn wrapped(sentence: &str, columns: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in sentence.split(' ') {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < columns => *line += &format!(" {word}"),
            _ => lines.push(word.into()),
        }
    }
    lines
}
