//! Probes of the simulator, through the interface that a command has too.

use super::listing::Landing;
use super::outline::Form;
use super::*;
use bowyer_model::{DataType, Effect, Target, UnitId};
use bowyer_random::tile::{Design, EXTREME, ISA_FILE, ROOMY, Tile};
use bowyer_random::{Features, pick, sweep};
use bowyer_specgen::Spec;
use fastrand::Rng;
use std::path::Path;

const THESIS_TILE: &str = include_str!("../../../specs/tiles/black-arrow.yaml");

fn tile(text: &str) -> Target {
    let spec = Spec::parse(text, "tile.yaml");
    spec.unwrap_or_else(|error| panic!("{error}")).into_target()
}

fn probe<'a>(outline: &'a Outline, machine: &mut dyn Machine) -> Findings<'a> {
    recover(outline, machine, &|_| ()).unwrap()
}

/// All of a tile that a listing can show. Stalls show only if it can print the cycle.
fn behaviour(tile: &Target) -> Vec<String> {
    let (outline, datapath, isa) = (Outline::of(tile), &tile.datapath, &tile.isa);
    let runs = |it: &Form| tile.runs(it.unit, it.opcode, it.data_type);
    let forms = Vec::from_iter(
        outline
            .units()
            .flat_map(|it| outline.forms_of(it))
            .filter(runs),
    );
    let has = |name| forms.iter().any(|it| Some(it.opcode) == isa.opcode(name));
    let timing = |&form: &Form| {
        let (
            Form {
                unit,
                opcode,
                data_type,
            },
            operation,
        ) = (form, outline.operation(form));
        let is_seen = match operation.effect() {
            Effect::Branch => has("printCyc") && operation.name != "brgout",
            _ => Landing::of(isa, opcode) != Landing::Nowhere,
        };
        let latency = is_seen.then(|| tile.latency(unit, opcode));
        format!(
            "{unit} {}.{data_type} {latency:?} {}",
            operation.name,
            tile.occupancy(unit, opcode)
        )
    };
    let wiring = |id: UnitId| {
        let mut neighbours = tile.unit(id).neighbours.to_vec();
        neighbours.sort_unstable();
        format!("{neighbours:?} {}", tile.unit(id).registers)
    };
    let holds = (datapath.buses > 0).then_some(datapath.bus_holds);
    let whole = format!(
        "{} {holds:?} {} {:?}",
        datapath.buses, datapath.memory, datapath.immediates
    );
    (forms
        .iter()
        .map(timing)
        .chain(outline.units().map(wiring))
        .chain([whole]))
    .collect()
}

/// The file that a probe writes must load, and behave as the hidden tile does. Gives that tile.
fn assert_recovered(hidden: &Target, path: &Path, context: &str) -> Target {
    let outline = Outline::of(hidden);
    let findings = probe(&outline, &mut Simulator(hidden));
    let clock = hidden.isa.opcode("printCyc");
    let has_clock = clock.is_some_and(|it| hidden.placements(it, DataType::None).next().is_some());
    let mut gaps = findings.gaps();
    gaps.retain(|it| has_clock || !it.ends_with("no operation prints the cycle"));
    gaps.retain(|it| hidden.datapath.buses > 0 || !it.starts_with("the width of"));
    assert_eq!(gaps, [""; 0], "{context}");
    assert_eq!(findings.differences(hidden), Ok(vec![]), "{context}");
    let file = findings.tile_file("recovered", &hidden.origins.isa);
    let recovered = Spec::parse(&file, path).unwrap_or_else(|error| panic!("{error}\n{context}"));
    let (ours, theirs) = (behaviour(recovered.target()), behaviour(hidden));
    let first_difference = ours.iter().zip(&theirs).find(|(a, b)| a != b);
    assert_eq!(first_difference, None, "{context}\n{file}");
    recovered.into_target()
}

#[test]
fn random_tiles_with_instruction_sets_of_their_own_are_recovered() {
    for seed in sweep(3, 16) {
        let rng = &mut Rng::with_seed(seed);
        // A random meaning may be constant, and then nothing shows its latency.
        let features: Features = "all,no-fused,no-simd".parse().unwrap();
        let Tile { design, target } = Tile::with(features.some(rng), rng, &ROOMY);
        let (folder, isa) = (
            tempfile::tempdir().unwrap(),
            design.isa_file().unwrap_or_default(),
        );
        std::fs::write(folder.path().join(ISA_FILE), &isa).unwrap();
        let context = format!("seed {seed}:\n{design}{isa}");
        let recovered = assert_recovered(&target, &folder.path().join("out.yaml"), &context);
        let copiers = design
            .units
            .iter()
            .zip(0..)
            .filter(|it| it.0.kind == "SHIFT");
        for (_, unit) in copiers {
            assert_eq!(
                recovered.unit(unit).width,
                target.unit(unit).width,
                "{context}"
            );
        }
    }
}

const KEYS_TILE: &str = "{name: keys, isa: black-arrow-0.5, buses: 1, registers: 3, neighbours: all,
    immediates: {bits: 9, long: 2}, banks: {count: 4, bytes: 8}, units: [
    {type: BR, latency: 3, latencies: {brgz: 2}}, {type: MEM, latency: 2}, {type: MEM, without: [st], width: 32},
    {type: ALU, width: 32, without: [imul], latencies: {idiv: 9}, occupancies: {idiv: 7}},
    {type: SHIFT, without: [vectors]}, {type: SHIFT, width: 64, without: [ishl.1s8, 4u8]}]}";

#[test]
fn a_narrow_unit_is_told_from_one_that_leaves_out_vectors() {
    let hidden = tile(KEYS_TILE);
    let recovered = assert_recovered(&hidden, "out.yaml".as_ref(), KEYS_TILE);
    let widths = recovered.datapath.units.iter().map(|it| it.width.bits());
    assert_eq!(Vec::from_iter(widths), [128, 128, 32, 32, 128, 64]);
    assert_eq!(recovered.datapath.banks, hidden.datapath.banks);
}

#[test]
fn each_wrong_limit_or_stall_of_a_claim_is_named_alone() {
    let hidden = tile(KEYS_TILE);
    let outline = Outline::of(&hidden);
    let findings = probe(&outline, &mut Simulator(&hidden));
    for case in [
        "bits: 9 | bits: 10 | immediates: claimed 10 bits with 2 long, measured 9 bits with 2 long",
        "long: 2 | long: 1 | immediates: claimed 9 bits with 1 long, measured 9 bits with 2 long",
        "count: 4 | count: 2 | banks: claimed 2 of 8 bytes, measured 4 of 8 bytes",
        "banks: {count: 4, bytes: 8}, |  | banks: claimed none, measured 4 of 8 bytes",
        "brgz: 2 | brgz: 4 | unit 0 (BR): latency of brgz: claimed 4, measured 2",
        "idiv: 7 | idiv: all | unit 3 (ALU): occupancy of idiv: claimed 9, measured 7",
        "idiv: 9 | idiv: 8 | unit 3 (ALU): latency of idiv: claimed 8, measured 9",
        "[imul] | [] | unit 3 (ALU): imul: claimed, but not found",
        "[imul] | [imul, 1u8] | unit 3 (ALU): 1u8: found, but not claimed",
        "ishl.1s8, |  | unit 5 (SHIFT): ishl.1s8: claimed, but not found",
        "ALU, width: 32 | ALU | unit 3 (ALU): width: claimed 128, measured 32",
        "[st], width: 32 | [st], width: 64 | unit 2 (MEM): width: claimed 64, measured 32",
        "without: [vectors] | width: 32 | unit 4 (SHIFT): width: claimed 32, measured 128",
    ] {
        let [right, wrong, difference] = Vec::from_iter(case.split(" | "))[..] else {
            panic!("{case}");
        };
        let differences = findings
            .differences(&tile(&KEYS_TILE.replace(right, wrong)))
            .unwrap();
        assert_eq!(differences[..1], [difference]);
        // The claim that unit 4 is narrow gives it the vectors of 32 bits too.
        assert_eq!(
            differences.len(),
            1 + usize::from(difference.starts_with("unit 4")),
            "{differences:?}"
        );
    }
}

#[test]
fn an_operations_own_latency_is_checked() {
    let folder = tempfile::tempdir().unwrap();
    let with_latency = |latency: u16| {
        let isa = format!(
            "{{name: mac, extends: black-arrow-0.5, state: {{acc: {{type: s64, units: [ALU]}}}}, operations: {{
              mac: {{units: [ALU], types: [1s32], operands: [a, b], latency: {latency},
                     meaning: 'acc = acc + s64(a) * s64(b)'}}}}}}"
        );
        std::fs::write(folder.path().join("mac.yaml"), isa).unwrap();
        let text = SMALL_TILE.replace("black-arrow-0.5", "mac.yaml");
        Spec::parse(&text, folder.path().join("tile.yaml"))
            .unwrap()
            .into_target()
    };
    let (hidden, claim) = (with_latency(3), with_latency(2));
    let outline = Outline::of(&claim);
    let differences = probe(&outline, &mut Simulator(&hidden))
        .differences(&claim)
        .unwrap();
    assert_eq!(
        differences,
        [2, 4].map(|it| format!("unit {it} (ALU): latency of mac: claimed 2, measured 3"))
    );
}

#[test]
fn random_tiles_are_recovered() {
    for seed in sweep(12, 100) {
        let rng = &mut Rng::with_seed(seed);
        // The seeds take turns at the three kinds of buses, with and without a unit that prints.
        let buses = [(false, true), (true, true), (true, false)][seed as usize % 3];
        let is_wanted = |it: &Design| {
            let prints = it.units.iter().any(|unit| unit.kind == "ALU");
            (it.buses > 0, it.bus_holds) == buses && prints == (seed % 2 == 0)
        };
        let mut designs = (0..1000).map(|_| Tile::random(rng, &EXTREME).design);
        let design = designs.find(is_wanted).unwrap();
        let memory = pick(rng, &[16, 19, 33, 1000, 65536, 1 << 20, 3_000_001]);
        let text = format!("memory: {memory}\n{design}");
        assert_recovered(
            &tile(&text),
            "out.yaml".as_ref(),
            &format!("seed {seed}:\n{text}"),
        );
    }
}

#[test]
fn a_result_is_followed_through_copies_and_memory() {
    let text = "{name: far, isa: black-arrow-0.5, buses: 0, registers: 2, memory: 16, units: [
        {type: BR, neighbours: [1]},
        {type: MEM, neighbours: [5], latency: 64, latencies: {st: 1}},
        {type: ALU, neighbours: [1], latency: 5, latencies: {igtr: 64}},
        {type: DIST, neighbours: [1], latency: 33},
        {type: SHIFT, neighbours: [2, 3], latency: 64},
        {type: SHIFT, neighbours: [4], latency: 2, latencies: {icopy: 63}}]}";
    assert_recovered(&tile(text), "out.yaml".as_ref(), text);
}

#[test]
fn operations_are_known_by_their_meanings_and_not_their_names() {
    const ISA: &str = "
name: other
read_ports: 2
unit_types: {JUMP: {result: false, file: false}, RAM: {stack: true}, CORE: {}, REAL: {buses: false}}
roles: {copy: move, load: get, store: put}
operations:
  when: {units: [JUMP], types: [1u32], operands: [a, label to], meaning: 'branch(a != 0, to)'}
  get: {units: [RAM], types: [1u8, 1u32, w], operands: [address a, address b], meaning: load(a + b)}
  put: {units: [RAM], types: [1u32, w], operands: [v, address a, address b], meaning: 'store(a + b, v)'}
  poke: {units: [RAM], types: [1u8], operands: [address a, v], meaning: 'store(a, ~v)'}
  move: {units: [CORE], types: [1u32, w], operands: [a], meaning: a}
  upper: {units: [CORE], types: [1s32], operands: [immediate a], meaning: a << 16}
  say: {units: [CORE], types: [1s32], operands: [a], meaning: 'print(a, \"\\n\")'}
  over: {units: [REAL], types: [4f32], operands: [a, b], meaning: a / b}
  whole: {units: [REAL], types: [1f32], operands: [a], meaning: s32(a)}
";
    let text = "{name: other, isa: isa.yaml, buses: 1, registers: 2, units: [
        {type: JUMP, neighbours: [1, 3]},
        {type: RAM, neighbours: [], latency: 2, latencies: {poke: 7}},
        {type: CORE, neighbours: [3], latencies: {upper: 4}},
        {type: REAL, neighbours: [2], latency: 3, latencies: {over: 19}}]}";
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("isa.yaml"), ISA).unwrap();
    let path = folder.path().join("tile.yaml");
    let hidden = Spec::parse(text, &path).unwrap_or_else(|error| panic!("{error}"));
    assert_recovered(hidden.target(), &path, text);
}

#[test]
fn each_wrong_fact_of_a_claim_is_named_alone() {
    let hidden = tile(THESIS_TILE);
    let outline = Outline::of(&hidden);
    let findings = probe(&outline, &mut Simulator(&hidden));
    let (memory, shifter) = ("[1, 2, 4], latency: 2", "[4, 5, 7]}");
    for (right, wrong, difference) in [
        (
            memory,
            "[1, 2, 4], latency: 3",
            "unit 1 (MEM): latency: claimed 3, measured 2",
        ),
        (
            memory,
            "[1, 2, 4], latency: 2, latencies: {st: 1}",
            "unit 1 (MEM): latency of st: claimed 1, measured 2",
        ),
        (
            shifter,
            "[4, 5, 7], latencies: {ishl: 2}}",
            "unit 5 (SHIFT): latency of ishl: claimed 2, measured 1",
        ),
        (
            shifter,
            "[4, 5, 7], registers: 8}",
            "unit 5 (SHIFT): registers: claimed 8, measured 16",
        ),
        (
            shifter,
            "[4, 5]}",
            "unit 5 (SHIFT): neighbour 7: found, but not claimed",
        ),
        (
            shifter,
            "[4, 5, 7, 9]}",
            "unit 5 (SHIFT): neighbour 9: claimed, but not found",
        ),
        ("buses: 2", "buses: 3", "buses: claimed 3, measured 2"),
        (
            "buses: 2",
            "buses: 2\nbus_holds: false",
            "bus_holds: claimed false, measured true",
        ),
        (
            "buses: 2",
            "buses: 2\nmemory: 4096",
            "memory: claimed 4096, measured 1048576",
        ),
    ] {
        let claim = tile(&THESIS_TILE.replace(right, wrong));
        assert_eq!(findings.differences(&claim).unwrap(), [difference]);
    }
    let slow_branches = tile(&THESIS_TILE.replace("type: BR,", "type: BR, latency: 9,"));
    assert_eq!(
        findings.differences(&slow_branches).unwrap(),
        ["unit 0 (BR): latency: claimed 9, measured 1"]
    );
    let other_units = tile(&THESIS_TILE.replace("SHIFT", "ALU"));
    assert!(
        findings
            .differences(&other_units)
            .unwrap_err()
            .contains("units of")
    );
    // Each of its 106 missing links takes a listing of its own.
    assert!(findings.listings < 220, "{}", findings.listings);
}

const SMALL_TILE: &str = "{name: small, isa: black-arrow-0.5, buses: 1, registers: 4, memory: 1001,
    units: [{type: BR, neighbours: []}, {type: MEM, neighbours: [], latency: 2},
            {type: ALU, neighbours: [3], latencies: {imul: 3, idiv: 3}}, {type: DIST, neighbours: [2]},
            {type: ALU, neighbours: [], latencies: {imul: 4, idiv: 4, iand: 2}}]}";

#[test]
fn operations_that_behave_alike_share_a_category() {
    let hidden = tile(SMALL_TILE);
    let outline = Outline::of(&hidden);
    let categories = probe(&outline, &mut Simulator(&hidden)).categories();
    for start in [
        "load on unit 1 with latency 2: ld",
        "compute on units 2 4 with latency 1: const, iadd, isub, idtx, iadds,",
        "compute on unit 2 with latency 3, and on unit 4 with latency 4: imul, idiv",
        "compute on unit 2 with latency 1, and on unit 4 with latency 2: iand",
    ] {
        assert!(
            categories.iter().any(|it| it.starts_with(start)),
            "{categories:#?}"
        );
    }
}

/// The simulator, with a change to what it is given or what it answers.
struct Quirky<F>(F);

impl<F: FnMut(&str) -> Result<Answer>> Machine for Quirky<F> {
    fn run(&mut self, listing: &str) -> Result<Answer> {
        self.0(listing)
    }
}

#[test]
fn what_a_machine_lacks_or_gets_wrong_is_reported_and_not_guessed() {
    let hidden = tile(SMALL_TILE);
    let outline = Outline::of(&hidden);
    let quirks = |listing: &str| {
        let listing = (listing
            .replace("2 ixor", "2 iand")
            .replace(" dist ", " unknown "))
        .replace("ld s8", "unknown")
        .replace("ld u8", "unknown")
        .replace("hostCall", "unknown");
        let mut answer = Simulator(&hidden).run(&listing)?;
        answer.output = match answer.accepted {
            true => answer.output.replace('\n', "\r\n"),
            false => "error\n".into(),
        };
        Ok(answer)
    };
    let findings = probe(&outline, &mut Quirky(quirks));
    assert_eq!(findings.uncompared(&hidden), "hostCall");
    let gaps = findings.gaps();
    let starts = [
        "the latency of ixor on unit 2 (ALU): the result is not",
        "the neighbours of unit 3 (DIST)",
        "the size of memory, from 1000 to 1001",
    ];
    assert!(
        gaps.len() == 3
            && gaps
                .iter()
                .zip(starts)
                .all(|(gap, start)| gap.starts_with(start)),
        "{gaps:?}"
    );
    assert_eq!(
        findings.differences(&hidden).unwrap(),
        [
            "unit 1 (MEM): ld.1s8, ld.1u8: claimed, but not found",
            "unit 3 (DIST): dist: claimed, but not found"
        ]
    );
}

#[test]
fn a_machine_whose_answers_mean_nothing_is_refused() {
    let hidden = tile(SMALL_TILE);
    let outline = Outline::of(&hidden);
    type Change = fn(&mut Answer);
    let changes: [(Change, &str); 3] = [
        (|answer| answer.accepted = false, "fails even on"),
        (|answer| answer.accepted = true, "its status shows nothing"),
        (
            |answer| answer.output.insert_str(0, "hello\n"),
            "gave \"hello",
        ),
    ];
    for (change, cause) in changes {
        let quirks = |listing: &str| {
            let mut answer = Simulator(&hidden).run(listing)?;
            change(&mut answer);
            Ok(answer)
        };
        let error = recover(&outline, &mut Quirky(quirks), &|_| ())
            .err()
            .unwrap();
        assert!(error.contains(cause), "{error}");
    }
}
