//! Loops on tiles with slow, busy or scarce parts: their size, their speed and what is said of them.

use crate::{Argument, LoopReport, Options, Report, RunOptions, Solver, Source, Target};
use bowyer_specgen::Spec;
use std::num::Wrapping;

/// With more keys for its branch unit, for its ALUs and for itself.
fn tile(branch: &str, arithmetic: &str, keys: &str) -> Target {
    let text = format!(
        "name: t\nisa: black-arrow-0.5\nbuses: 2\nregisters: 16\nneighbours: all\n{keys}\nunits:
  - {{type: BR, {branch}}}
  - {{repeat: 2, units: [{{type: MEM, latency: 2}}, {{type: SHIFT}}]}}
  - {{repeat: 4, units: [{{type: ALU, {arithmetic}}}]}}"
    );
    Spec::parse(&text, "t.yaml").unwrap().into_target()
}

/// The reports of runs over the numbers from 0, for each of the counts. `d` is 7.
fn runs<const N: usize>(test: &str, body: &str, target: &Target, counts: [i64; N]) -> [Report; N] {
    let text = format!(
        "int f(int *restrict a, int n, int d) {{ int s = 0;
#pragma clang loop vectorize(disable) unroll(disable)
for (int i = 0; {test}; i++) {{ {body} }} return s; }}"
    );
    let options = Options {
        solver: Solver::Fast,
        ..Options::default()
    };
    let program = crate::compile(&[Source::new("f.kc", text)], target, &options).unwrap();
    counts.map(|count| {
        let arguments = [
            Argument::Array((0..400).collect()),
            Argument::Integer(count),
            Argument::Integer(7),
        ];
        program
            .run(&arguments, &mut Vec::new(), RunOptions::default())
            .unwrap()
    })
}

/// The loop's report, once its II is found to be what an iteration takes.
fn measured(body: &str, target: &Target) -> LoopReport {
    let [short, long] = runs("i < n", body, target, [100, 200]);
    let report = long.loops[0].clone();
    let cycles = long.cycles.unwrap() - short.cycles.unwrap();
    assert_eq!(
        Some(cycles),
        report.ii.map(|it| 100 * u64::from(it)),
        "{report}"
    );
    report
}

#[test]
fn size_is_linear_in_the_latency() {
    for latency in [4, 8, 16, 32, 64] {
        let target = tile("", &format!("latencies: {{idiv: {latency}}}"), "");
        let counts: [i64; 75] = std::array::from_fn(|it| it as i64);
        let reports = runs("i < n", "s += a[i] / d;", &target, counts);
        for (count, report) in counts.into_iter().zip(&reports) {
            let sum: i64 = (0..count).map(|it| it / 7).sum();
            assert_eq!(
                report.returned.as_ref().map(ToString::to_string),
                Some(sum.to_string())
            );
        }
        assert_eq!(reports[0].loops[0].ii, Some(1));
        assert!(
            reports[0].bundles <= (36 + 4 * latency).max(100),
            "{latency}: {}",
            reports[0].bundles
        );
    }
}

#[test]
fn copies_of_a_loop_keep_their_own_values() {
    let text = "int a[60];
int pass(int n, int s, int k, int m) {
#pragma clang loop vectorize(disable) unroll(disable)
  for (int i = 0; i < n; i++) { a[i] = (a[i] + i) * k ^ m; s += a[i]; }
  return s;
}
int f(int n, int x, int y) { int s = pass(n, x, x, y); return pass(n, s, y, x) - pass(n, y, s, s + x) + s; }";
    let options = Options {
        solver: Solver::Fast,
        ..Options::default()
    };
    let target = tile("", "", "");
    let program = crate::compile(&[Source::new("f.kc", text)], &target, &options).unwrap();
    for n in [0, 1, 2, 3, 50] {
        let mut a = vec![Wrapping(0); n as usize];
        let mut pass = |mut s: Wrapping<i32>, k, m| {
            for (it, i) in a.iter_mut().zip(0..) {
                *it = ((*it + Wrapping(i)) * k) ^ m;
                s += *it;
            }
            s
        };
        let (x, y) = (Wrapping(3), Wrapping(10));
        let s = pass(x, x, y);
        let wanted = pass(s, y, x) - pass(y, s, s + x) + s;
        let arguments = [n, 3, 10].map(Argument::Integer);
        let report = program.run(&arguments, &mut Vec::new(), RunOptions::default());
        let Report {
            returned, loops, ..
        } = report.unwrap();
        assert_eq!(returned.unwrap().to_string(), wanted.to_string());
        assert_eq!(loops.iter().filter(|it| it.ii.is_some()).count(), 3);
    }
}

#[test]
fn a_known_count_never_restarts() {
    let target = tile("", "latencies: {idiv: 64}", "");
    let [report] = runs("i < 20", "s += a[i] / d;", &target, [0]);
    assert!(
        report.cycles < Some(160) && report.bundles < 600,
        "{report}"
    );
    assert!(
        report.loops[0].limit.contains("too much code"),
        "{}",
        report.loops[0]
    );
}

#[test]
fn constants_that_would_limit_a_loop_are_made_before_it() {
    let target = tile("", "", "immediates: {bits: 8, long: 1}");
    assert_eq!(
        measured("s += (a[i] + 1000 ^ 2000) & 3000;", &target).ii,
        Some(2)
    );
}

#[test]
fn the_tile_s_limits_are_named() {
    let division = "latencies: {idiv: 16}, occupancies: {idiv: all}";
    let constants = "volatile int *p = (volatile int *)1000; s += p[0] + p[100] + p[200];";
    for (target, body, ii, limit) in [
        (
            tile("", division, ""),
            "s += a[i] / d;",
            16,
            "`idiv` keeps its unit busy for 16 cycles.",
        ),
        (
            tile("", "", "immediates: {bits: 8, long: 1}"),
            constants,
            3,
            "3 long immediates need 3 cycles, since a bundle has room for 1.",
        ),
        (
            tile("", "", "banks: {count: 1, bytes: 16}"),
            "s += a[i] ^ a[i + 100];",
            2,
            "2 accesses to one bank of memory need 2 cycles.",
        ),
        (
            tile("latency: 3", "", ""),
            "s += a[i];",
            3,
            "Every iteration needs a cycle for its branch. The taken branch stalls for 2 cycles, which the II includes.",
        ),
    ] {
        let report = measured(body, &target);
        assert_eq!(
            (report.ii, &*report.limit, report.optimal),
            (Some(ii), limit, true)
        );
    }
}

/// Eight products of neighbouring vectors keep the stock tile's ALUs and both its shifters busy.
#[test]
fn a_large_loop_on_vectors_comes_near_its_resource_bound() {
    let taps = String::from_iter((0..8).map(|k| format!("%t{k}: i32x4 = load [@x+{}]\n", 16 * k)));
    let terms = String::from_iter((0..8).map(|k| {
        let (sources, lane) = (["%a, %b", "%b, %c"][k / 4], k % 4);
        format!(
            "%w{k}: i32x4 = shuffle {sources} {:?}
            %p{k}: i32x4 = vmul %w{k}, %t{k}
            %s{}: i32x4 = vadd %s{k}, %p{k}\n",
            [0, 1, 2, 3].map(|it| it + lane),
            k + 1
        )
    }));
    let text = format!(
        "global @x[1024] align 16 {{ 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16 }}
        function @main(%end) -> i32 {{
            {taps}
            jump filter(0, %t0, %t1, 0:i32x4)
        filter(%i, %a: i32x4, %b: i32x4, %most: i32x4):
            %s0: i32x4 = splat 0
            %c: i32x4 = load [@x+32, %i]
            {terms}
            %greater: i32x4 = vsmax %most, %s8
            %next = add %i, 16
            %more = ne %next, %end
            branch %more, filter(%next, %b, %c, %greater), done
        done:
            %sum = reduce_add %greater
            return %sum
        }}"
    );
    let target = bowyer_testing::tile("black-arrow");
    let options = Options {
        solver: Solver::Fast,
        ..Options::default()
    };
    let program = crate::compile(&[Source::new("f.ir", text)], &target, &options).unwrap();
    let x = |at: i64| if at < 16 { at + 1 } else { 0 };
    for trips in [1, 2, 3, 20] {
        let arguments = [Argument::Integer(16 * trips)];
        let report = (program.run(&arguments, &mut Vec::new(), RunOptions::default())).unwrap();
        let output = |at: i64| (0..8).map(|k| x(at + k) * x(4 * k + at % 4)).sum::<i64>();
        let sum: i64 = (0..4)
            .filter_map(|lane| (0..trips).map(|it| output(4 * it + lane)).max())
            .sum();
        assert_eq!(
            report.returned.map(|it| it.to_string()),
            Some(sum.to_string())
        );
        assert!(report.loops[0].ii <= Some(6), "{}", report.loops[0]);
    }
}
