//! The search on cases that were worked out on paper.

use super::program::{Block, Operation, Phi, STEP, Value};
use super::*;
use bowyer_random::isa::Occupancy;
use bowyer_random::tile::{Design, Unit};

/// BR, MEM, ALU and SHIFT with one bus and no links. The argument arrives in the ALU's file.
fn unlinked() -> Design {
    let unit = |kind| Unit {
        kind,
        neighbours: Vec::new(),
        registers: 2,
        latency: 1,
        ..Unit::default()
    };
    Design {
        buses: 1,
        bus_holds: true,
        units: ["BR", "MEM", "ALU", "SHIFT"].map(unit).into(),
        ..Design::default()
    }
}

fn block(operations: &[(&'static str, Option<Value>, Value)], successors: &[usize]) -> Block {
    let operation = |&(name, result, operand)| Operation::new(name, result, vec![Some(operand)]);
    Block {
        phis: Vec::new(),
        operations: operations.iter().map(operation).collect(),
        successors: successors.into(),
        frequency: 1,
        taken: 0,
    }
}

/// Under the three objectives.
fn optima(blocks: &[Block], design: &Design) -> [u32; 3] {
    let program = Program {
        arguments: 1,
        values: 3,
        blocks: blocks.into(),
    };
    let machine = Machine::new(design, 2, 1);
    [Objective::Time, Objective::Bundles, Objective::Instructions].map(|objective| {
        let within =
            |limit| function::least_cost(&program, &machine, objective, limit, USUAL_STEPS);
        (0..).find_map(|limit| within(limit).unwrap()).unwrap()
    })
}

#[test]
fn a_value_takes_the_shortest_route() {
    let program = [block(&[("ishl", Some(1), 0), ("printLn", None, 1)], &[])];
    let mut design = unlinked();
    // icopy, gl, ishl, gl, printLn
    assert_eq!(optima(&program, &design), [5, 5, 5]);
    design.units[3].latency = 3;
    assert_eq!(optima(&program, &design), [7, 7, 5]);
    design.units[2].neighbours.push(3);
    assert_eq!(optima(&program, &design), [6, 6, 4]);
}

#[test]
fn a_loop_agrees_with_itself_on_where_its_phi_is() {
    let mut body = block(&[("iadd", Some(2), 1), ("brnz", None, 2)], &[1, 2]);
    body.frequency = 10;
    body.phis.push(Phi {
        result: 1,
        sources: vec![(0, 0), (1, 2)],
    });
    let exit = block(&[("printLn", None, 2)], &[]);
    // Either the body reads the bus, which the entry then fills in two moves, or it adds a `wreg`.
    let (mut program, mut design) = ([block(&[], &[1]), body, exit], unlinked());
    assert_eq!(optima(&program, &design), [31, 4, 5]);
    (program[1].taken, design.units[0].latency) = (9, 3);
    assert_eq!(optima(&program, &design), [31 + 9 * 2, 4, 5]);
}

#[test]
fn a_unit_that_is_occupied_starts_nothing_else() {
    let program = [block(&[("imul", Some(1), 0), ("imul", Some(2), 0)], &[])];
    let mut design = unlinked();
    design.units[2].latency = 3;
    for (occupancy, cycles) in [(1, 4), (2, 5), (3, 6)] {
        design.units[2].occupancies = vec![("imul".into(), Occupancy::Cycles(occupancy))];
        assert_eq!(optima(&program, &design), [cycles, cycles, 2]);
    }
}

#[test]
fn long_immediates_take_turns() {
    let mut program = [block(&[("iadd", Some(1), 0), ("ishl", Some(2), 0)], &[])];
    for operation in &mut program[0].operations {
        (operation.operands, operation.is_long) = (vec![None], true);
    }
    let mut design = unlinked();
    for (long, cycles) in [(2, 1), (1, 2)] {
        design.immediates = Some((8, long));
        assert_eq!(optima(&program, &design), [cycles, cycles, 2]);
    }
}

#[test]
fn a_stepped_address_is_ready_before_what_was_loaded() {
    let mut program = [block(
        &[
            (STEPPING_LOAD, Some(1), 0),
            (STEP, Some(2), 0),
            ("ld", None, 2),
        ],
        &[],
    )];
    program[0].operations[1].operands.clear();
    let mut design = unlinked();
    design.units[1].latency = 3;
    // icopy, gl, ldpi, ld, and two more cycles for that to land
    assert_eq!(optima(&program, &design), [6, 6, 4]);
}
