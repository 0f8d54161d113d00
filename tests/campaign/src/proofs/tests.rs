//! The search on cases that were worked out on paper.

use super::program::{Block, Operation, Phi, Value};
use super::*;
use bowyer_random::tile::{Design, Unit};

/// BR, MEM, ALU and SHIFT with one bus and no links. The argument arrives in the ALU's file.
fn unlinked() -> Design {
    let unit = |kind| Unit {
        kind,
        neighbours: Vec::new(),
        registers: 2,
        latency: 1,
        exception: None,
    };
    Design {
        buses: 1,
        bus_holds: true,
        units: ["BR", "MEM", "ALU", "SHIFT"].map(unit).into(),
    }
}

fn block(operations: &[(&'static str, Option<Value>, Value)], successors: &[usize]) -> Block {
    let operation = |&(name, result, operand)| Operation {
        name,
        result,
        operands: vec![Some(operand)],
    };
    Block {
        phis: Vec::new(),
        operations: operations.iter().map(operation).collect(),
        successors: successors.into(),
        frequency: 1,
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
    let optima = optima(&[block(&[], &[1]), body, exit], &unlinked());
    assert_eq!(optima, [31, 4, 5]);
}
