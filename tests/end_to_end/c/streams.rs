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
        ("rows.loop", "mapped to 4 streams."),
        ("overlapping", "would have to take turns for memory"),
        ("recursive.loop", "with a reduction"),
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

#[test]
fn what_threads_would_copy_is_not_shared_by_streams() {
    let steps = "#include <stdio.h>
        __attribute__((noinline)) void fill(int *to, unsigned n) {
          for (to[0] = n, to[1] = 0; n != 1; to[1]++) n = n & 1 ? 3 * n + 1 : n >> 1;
        }";
    let member = "struct Stats {
          int total, rest[9];
          __attribute__((noinline)) void run(int *out) {
            _Pragma(\"omp parallel for reduction(+:total)\")
            for (int i = 0; i < 9; i++) {
              int own[2];
              fill(own, i + 1);
              total += out[i] = own[1];
            }
          }
        } a, b;
        int main() { a.run(b.rest); b.run(a.rest); printf(\"%d\", a.total + b.total); }";
    let nested = "int shared[2], out[40];
        int main(void) {
          _Pragma(\"omp parallel for\")
          for (int i = 0; i < 40; i++) {
            int sum = 0;
            _Pragma(\"omp parallel for private(shared) reduction(+:sum)\")
            for (int j = 0; j < 2; j++) fill(shared, i + j + 2), sum += shared[0] + shared[1];
            out[i] = sum;
          }
          printf(\"%d\", out[25]);
        }";
    for (name, text, expected) in [("a.cpp", member, "122"), ("a.c", nested, "184")] {
        for project in projects(&[(name, &format!("{steps}\n{text}"))]) {
            let output = project.run(&format!("{name} {ON_XIMD} --map-eagerly"));
            assert_eq!(
                printed(&output).as_deref(),
                Ok(expected),
                "{}",
                project.clang
            );
        }
    }
}
