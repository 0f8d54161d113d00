//! Random tiles, down to the least that `check` accepts.

use super::pick;
use bowyer_specgen::Spec;
use fastrand::Rng;

pub fn valid(rng: &mut Rng) -> String {
    // Drawn once, since tiles with no bus or one register are refused more often than the rest.
    let buses = pick(rng, &[0, 1, 1, 2, 3]);
    let registers = pick(rng, &[1, 2, 2, 3, 3, 4, 16]);
    let registers = if buses < 2 {
        registers.max(2)
    } else {
        registers
    };
    loop {
        let text = candidate(rng, buses, registers);
        if Spec::parse(&text, "random.yaml").is_ok() {
            return text;
        }
    }
}

fn candidate(rng: &mut Rng, buses: u32, registers: u32) -> String {
    let mut types = vec!["BR", "MEM", "ALU", "SHIFT"];
    types.extend((0..rng.usize(..6)).map(|_| pick(rng, &["ALU", "ALU", "SHIFT", "MEM", "DIST"])));
    rng.shuffle(&mut types);
    let density = pick(rng, &[0.0, 0.2, 0.4, 0.8]);
    let slowest = pick(rng, &[1, 1, 2, 4, 9]);
    let mut text = format!(
        "name: random\nisa: black-arrow-0.5\nbuses: {buses}\nregisters: {registers}\nunits:\n"
    );
    for &own in &types {
        let neighbours: Vec<_> = (0..types.len())
            .filter(|&unit| types[unit] != "BR" && rng.f64() < density)
            .collect();
        let mut fields = format!(
            "type: {own}, neighbours: {neighbours:?}, latency: {}",
            rng.u32(1..=slowest)
        );
        if own != "DIST" && rng.u8(..5) == 0 {
            fields += &format!(", registers: {}", rng.u32(1..6));
        }
        let exceptions: &[&str] = match own {
            "ALU" => &["imul", "idiv", "icopy", "const", "printLn"],
            "MEM" => &["ld", "st"],
            "SHIFT" => &["ishl", "icopy"],
            _ => &[],
        };
        if !exceptions.is_empty() && rng.u8(..3) == 0 {
            fields += &format!(
                ", latencies: {{{}: {}}}",
                pick(rng, exceptions),
                rng.u32(1..=2 * slowest + 1)
            );
        }
        text += &format!("  - {{{fields}}}\n");
    }
    text
}
