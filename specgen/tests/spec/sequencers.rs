//! Tiles with several sequencers, and the clusters that they part into.

use crate::{assert_refused, load};
use bowyer_model::Target;
use bowyer_specgen::Error;

fn tile(buses: u16, units: &str) -> Result<Target, Error> {
    load(&format!(
        "{{name: t, isa: ximd-1.0, buses: {buses}, registers: 4, neighbours: all, units: [{units}]}}"
    ))
}

#[test]
fn a_unit_follows_the_last_branch_unit_before_it_unless_it_names_another() {
    let target = tile(2, "MEM, BR, ALU, BR, SHIFT, {type: ALU, sequencer: 0}, BR").unwrap();
    let sequencers = target.datapath.units.iter().map(|it| it.sequencer);
    assert_eq!(Vec::from_iter(sequencers), [0, 0, 0, 1, 1, 0, 2]);
}

#[test]
fn a_cluster_takes_sequencers_until_it_is_a_whole_tile() {
    let clusters = |buses, units: &str| {
        let target = tile(buses, units).unwrap();
        let parts = target.clusters.iter();
        Vec::from_iter(parts.map(|it| (it.sequencers, it.units.to_vec(), it.buses.to_vec())))
    };
    let (whole, halves) = ("BR, MEM, ALU, SHIFT", "BR, MEM, BR, ALU, SHIFT");
    assert_eq!(
        clusters(2, &format!("{whole}, {halves}")),
        [
            (0b001, vec![0, 1, 2, 3], vec![0]),
            (0b110, vec![4, 5, 7, 8], vec![1])
        ]
    );
    assert_eq!(clusters(2, halves), []);
}

#[test]
fn sequencers_are_checked() {
    let refuses = |units: &str, phrase| assert_refused(tile(1, units), &[phrase]);
    refuses("BR, MEM, ALU, {type: SHIFT, sequencer: 1}", "sequencer");
    refuses(
        "BR, MEM, ALU, SHIFT, {type: BR, sequencer: 0}",
        "unit 4 branches, and is sequencer 1",
    );
    refuses(
        "MEM, ALU, SHIFT, {repeat: 17, units: [BR]}",
        "at most 16 units can branch",
    );
}
