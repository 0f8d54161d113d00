//! Loops that are mapped to the streams of `ximd`.

use super::programs::prepared;
use super::projects;
use crate::harness::{ROOT, printed};

const ON_XIMD: &str = "--target ximd";

fn cycles(said: &str) -> u64 {
    let figures = said.lines().last().unwrap();
    figures.split(' ').next().unwrap().parse().unwrap()
}

#[test]
fn results_do_not_depend_on_the_number_of_streams() {
    for ((project, expected), streams) in prepared("streams.c").zip([3, 2, 4]) {
        let output = project.run(&format!("streams.c {ON_XIMD} --streams {streams}"));
        assert_eq!(printed(&output), Ok(expected), "{}", project.clang);
    }
}

#[test]
fn each_loop_says_how_it_is_mapped_or_why_not() {
    let Some((project, _)) = prepared("streams.c").next() else {
        return;
    };
    let said = project.explains(&format!("streams.c {ON_XIMD}"));
    for (function, remark) in [
        ("calls.loop", "The plain loop runs if"),
        ("reductions.loop", "4 streams, with 2 reductions"),
        ("private_array.loop", "mapped to 4 streams."),
        ("distance.loop", "4 iterations apart"),
        ("promised.loop", "mapped to 4 streams."),
        ("printing.loop", "take turns for the output"),
        ("chained", "would have to take turns for `value`"),
    ] {
        let mut loops = said.split("loop in `").skip(1);
        assert!(
            loops.any(|it| it.starts_with(function) && it.contains(remark)),
            "{function}: {said}"
        );
    }
}

#[test]
fn iterations_that_branch_apart_run_side_by_side() {
    let Some(project) = projects(&[]).next() else {
        return;
    };
    let line = format!("{ROOT}/tests/programs/branchy/orbits.c {ON_XIMD}");
    let [alone, mapped] = [1, 4].map(|it| project.explains(&format!("{line} --streams {it}")));
    assert!(mapped.contains("returned 1842539"), "{mapped}");
    assert!(cycles(&alone) > 3 * cycles(&mapped), "{alone}{mapped}");
}
