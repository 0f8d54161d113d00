use super::change;
use super::draft::{Draft, Use};
use crate::explore::candidate::Candidate;
use crate::explore::usage::Usage;
use crate::space::{Measure, Space, count};
use crate::synth::Model;
use bowyer_model::{Datapath, Target, Unit, Width};
use fastrand::Rng;
use std::collections::BTreeSet;

const BASE: &str = "name: base
isa: black-arrow-0.5
buses: 2
registers: 8
units:
  - {type: BR, neighbours: [2, 3]}
  - {type: MEM, neighbours: [1, 2], latency: 2}
  - {type: ALU, neighbours: [1, 2, 3]}
  - {type: ALU, neighbours: [2, 3, 4]}
  - {type: SHIFT, neighbours: [3, 4, 5]}
  - {type: DIST, neighbours: [3, 4]}";
const MEM: u16 = 1;
const DIST: u16 = 3;

fn space(limits: &str) -> Space {
    space_around(BASE, limits)
}

fn space_around(base: &str, limits: &str) -> Space {
    let folder = tempfile::tempdir().unwrap();
    let space = format!("base: base.yaml\nprograms: [one.kc]\nlimits: {{{limits}}}");
    let program = "void one() { printLn(1); }";
    for (name, text) in [("base.yaml", base), ("one.kc", program), ("s.yaml", &space)] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let mut space = Space::load(&folder.path().join("s.yaml"), &[], None).unwrap();
    space.measure = Measure::Weights;
    space
}

/// A run of 100 cycles with no bottleneck, and the DIST unit is idle.
fn no_bottleneck() -> Usage {
    Usage {
        units: [vec![(30, 0, 2); 5], vec![(0, 0, 0)]].concat(),
        links: vec![(2, 0, 30), (2, 1, 30), (1, 2, 30), (2, 3, 30), (3, 4, 30)],
        detours: Vec::new(),
        buses: vec![10, 5],
        scarcity: vec![0; 5],
        ..Usage::default()
    }
}

fn children(space: &Space, usage: Usage, budget: f64) -> Vec<Datapath> {
    let parent = Draft::new(space, &space.base.datapath, &[(0.01, &usage)]);
    let child = |seed| {
        let mut draft = parent.clone();
        change::within_budget(&mut draft, space, budget, &mut Rng::with_seed(seed));
        draft.datapath(space)
    };
    (0..200).map(child).collect()
}

#[test]
fn every_child_keeps_the_limits_and_the_budget() {
    let space = space(
        "units: {ALU: [3, 5], DIST: 0}, buses: 1, registers: [3, 5], neighbours: 3, reach: 2",
    );
    assert!(!space.limits.admit(&space.base.datapath));
    for child in children(&space, no_bottleneck(), 75.0) {
        assert!(space.costs.of(&child) <= 75.0, "{child:?}");
        assert!((3..=5).contains(&count(&child, 2)) && count(&child, DIST) == 0);
        assert_eq!(child.buses, 1);
        for (to, unit) in (0u16..).zip(child.units.iter()) {
            let is_near = |from: &u16| from.abs_diff(to) <= 2 || unit.unit_type == 0;
            assert!(unit.neighbours.len() <= 3 && unit.neighbours.iter().all(is_near));
            assert!((3..=5).contains(&unit.registers));
            assert_eq!(unit.latency, if unit.unit_type == MEM { 2 } else { 1 });
        }
    }
}

#[test]
fn the_moves_answer_what_limits_the_parent() {
    let space = space("");
    let budget = space.costs.of(&space.base.datapath) + 10.0;
    let how_many = |usage, has_it: fn(&Datapath) -> bool| {
        let children = children(&space, usage, budget);
        children.iter().filter(|child| has_it(child)).count()
    };
    let wants = |change: fn(&mut Usage), has_it: fn(&Datapath) -> bool| {
        let mut usage = no_bottleneck();
        change(&mut usage);
        let (guided, unguided) = (how_many(usage, has_it), how_many(no_bottleneck(), has_it));
        assert!(guided > unguided + 30, "{guided} against {unguided}");
    };
    wants(|it| it.scarcity[1] = 40, |it| count(it, MEM) > 1);
    wants(|it| it.buses = vec![100, 100], |it| it.buses > 2);
    wants(
        |it| (it.spills, it.units[2].2) = (20, 8),
        |it| it.units[2].registers > 8,
    );
    let has_link = |it: &Datapath| it.units[1].neighbours.contains(&4);
    wants(|it| it.detours = vec![(4, 1, 50)], has_link);
}

#[test]
fn a_tight_budget_takes_the_unused_parts_first() {
    let space = space("");
    let budget = space.costs.of(&space.base.datapath) - 12.0;
    let children = children(&space, no_bottleneck(), budget);
    let without = |unit_type| {
        children
            .iter()
            .filter(|it| count(it, unit_type) == 0)
            .count()
    };
    assert!(without(DIST) > 140 && without(4) < 20);
}

#[test]
fn tiles_keep_the_bases_limits_and_stalls_and_are_told_apart_by_them() {
    let changes = [
        ("buses: 2", "buses: 2\nwidth: 64"),
        ("buses: 2", "buses: 2\nbanks: {count: 2}"),
        ("buses: 2", "buses: 2\nimmediates: {bits: 8}"),
        ("BR,", "BR, latency: 3,"),
        ("DIST,", "DIST, width: 32,"),
        ("ALU,", "ALU, without: [imul.4u8, imin],"),
        ("ALU,", "ALU, latencies: {idiv: 9},"),
        ("ALU,", "ALU, occupancies: {idiv: all},"),
    ];
    let (mut base, mut space) = (BASE.to_owned(), space(""));
    for (old, new) in changes {
        base = base.replace(old, new);
        let before =
            std::mem::replace(&mut space, space_around(&base, "units: {ALU: 3, SHIFT: 2}"));
        assert!(
            Candidate::base(&before).id != Candidate::base(&space).id,
            "{new}"
        );
    }
    let children = children(&space, no_bottleneck(), 200.0).into_iter().take(8);
    let written = children.filter_map(|it| {
        Candidate::new(&space, it, String::new())
            .target(&space)
            .ok()
    });
    let base = &space.base.datapath;
    let checked = written.inspect(|Target { datapath, .. }| {
        assert_eq!(
            (datapath.banks, datapath.immediates),
            (base.banks, base.immediates)
        );
        for unit in datapath.units.iter() {
            let model = base
                .units
                .iter()
                .find(|it| it.unit_type == unit.unit_type)
                .unwrap();
            let (neighbours, registers) = (unit.neighbours.clone(), unit.registers);
            assert_eq!(
                *unit,
                Unit {
                    neighbours,
                    registers,
                    ..model.clone()
                }
            );
        }
    });
    assert!(checked.count() > 4);
}

#[test]
fn by_area_the_children_vary_everything_and_survive_the_journal() {
    let base = BASE
        .replace("black-arrow-0.5", "dsp-1.0")
        .replace("DIST", "MAC")
        .replace("buses: 2", "buses: 3");
    let mut space = space_around(
        &(base + "\n  - {type: MEM, neighbours: [1, 2, 6], latency: 2}"),
        "",
    );
    space.measure = Measure::Area;
    let model = Model::parse(include_str!("../../../../specs/cost/osu018.json")).unwrap();
    let mut parent = Draft::new(&space, &space.base.datapath, &[(0.01, &no_bottleneck())]);
    parent.take_prices(&space, &model.estimate(&space.base));
    let isa = &space.base.isa;
    let [product, division, unneeded] = ["mac", "idiv", "cmul"].map(|it| isa.opcode(it).unwrap());
    for opcode in [product, division, isa.opcode("sad").unwrap()] {
        let used = Use {
            load: 0.1,
            width: Width::Word,
        };
        parent
            .units
            .iter_mut()
            .for_each(|it| _ = it.uses.insert(opcode, used));
    }
    let child = |seed| {
        let mut draft = parent.clone();
        change::freely(&mut draft, &space, &mut Rng::with_seed(seed));
        let tile = Candidate::new(&space, draft.datapath(&space), String::new());
        let stored = Candidate::stored(&space, &tile.datapath_yaml(&space), "")?;
        assert_eq!(stored.id, tile.id, "{}", tile.yaml(&space));
        Some(stored.datapath)
    };
    let children = Vec::from_iter((0..160).filter_map(child));
    assert!(children.len() > 130, "{}", children.len());
    let some_unit = |has: &dyn Fn(&Unit) -> bool| {
        children
            .iter()
            .filter(|it| it.units.iter().any(has))
            .count()
    };
    assert!(some_unit(&|it| it.runs_at_some_type(isa, unneeded)) < 8);
    assert!(some_unit(&|it| it.width == Width::Scalar) > 0);
    assert!(
        some_unit(&|it| it.runs_at_some_type(isa, product) && it.latency_of(isa, product) != 2) > 0
    );
    assert!(
        some_unit(&|it| it.runs_at_some_type(isa, division) && it.occupancy_of(isa, division) == 1)
            > 0
    );
    assert!(some_unit(&|it| isa.can_branch(it.unit_type) && it.latency == 2) > 0);
    assert!(
        children.iter().any(|it| it.banks.is_some())
            && children.iter().any(|it| it.immediates.is_some())
    );
}

#[test]
fn sequencers_come_and_go_with_the_units_of_a_stream() {
    let base = "{name: base, isa: ximd-1.0, buses: 2, registers: 8, neighbours: {radius: 3},
        units: [{repeat: 2, units: [BR, {type: MEM, latency: 2}, ALU, SHIFT]}]}";
    let usage = || Usage {
        units: vec![(30, 0, 2); 8],
        buses: vec![10, 5],
        ..Usage::default()
    };
    let streams = |limits: &str| {
        let space = space_around(base, limits);
        let of = |datapath| {
            let tile = Candidate::new(&space, datapath, String::new());
            let target = tile.target(&space).ok()?;
            Some((target.datapath.sequencers(), target.clusters.len().max(1)))
        };
        BTreeSet::from_iter(children(&space, usage(), 1e4).into_iter().filter_map(of))
    };
    let found = streams("units: {BR: [1, 3]}");
    assert!(
        found.is_superset(&[(1, 1), (2, 2), (3, 3)].into()),
        "{found:?}"
    );
    assert!(found.iter().all(|it| it.0 <= 3));
    assert!(streams("units: {BR: 2}").iter().all(|it| it.0 == 2));
    assert!(streams("units: {BR: 4}").contains(&(4, 4)));
}
