//! `analyze`, against schedules worked out by hand and against runs on larger tiles.

use crate::Folder;
use serde_json::Value;
use std::fs;

const SCALAR: &str = "#pragma clang loop vectorize(disable) unroll(disable)";

/// On `black-arrow`, an access takes two cycles and all else one.
const BLOCK: &str = "name: block
body: |
  bb.0:
    %a = ld.1s32 %r5_0, 4
    %b = ld.1s32 %r5_0, 8
    %d = isub.1s32 %r7_0, 1
    %p = imul.1s32 %a, %b
    %s = iadd.1s32 %p, %d
    st.1s32 %s, %r5_0, 0
    brnz.1s32 %d, %bb.0
  bb.1:
    RET
";

fn analysis(folder: &Folder, line: &str) -> Value {
    let (json, _) = folder.expect(0, &format!("analyze --report - {line}"));
    json.parse().unwrap()
}

#[test]
fn a_block_has_its_worked_schedules() {
    let folder = Folder::new();
    fs::write(folder.path("block.mir"), BLOCK).unwrap();
    let block = |options: &str| {
        let all = analysis(&folder, &format!("block.mir -O0 {options}"));
        let mut blocks = all["blocks"].as_array().unwrap().iter();
        let found = blocks.find(|it| it["operations"].as_array().unwrap().len() == 7);
        found.unwrap().clone()
    };
    let column = |block: &Value, key: &str| -> Vec<u64> {
        let operations = block["operations"].as_array().unwrap().iter();
        operations.map(|it| it[key].as_u64().unwrap()).collect()
    };
    let wide = block("--resources 3");
    assert_eq!(column(&wide, "asap"), [0, 0, 0, 2, 3, 4, 1]);
    assert_eq!(column(&wide, "alap"), [0, 0, 2, 2, 3, 4, 5]);
    assert_eq!(column(&wide, "slack"), [0, 0, 2, 0, 0, 0, 4]);
    assert_eq!(column(&wide, "list"), [0, 0, 0, 2, 3, 4, 5]);
    assert_eq!([&wide["serial"], &wide["critical_path"]], [10.0, 6.0]);
    let one_port = block("--resources 3 --memory-ports 1");
    assert_eq!(column(&one_port, "list"), [0, 1, 0, 3, 4, 5, 6]);
    assert_eq!(column(&block(""), "list"), [0, 1, 2, 3, 4, 5, 6]);
}

#[test]
fn a_tiles_cycles_are_those_of_its_run_and_exceed_each_bound() {
    let folder = Folder::new();
    let line = "sum.kc --target tiny --solver fast";
    let tile = &analysis(&folder, &format!("{line} -- @a.txt 3 0"))["tile"];
    let (_, summary) = folder.expect(0, &format!("run {line} -- @a.txt 3 0"));
    let keys = ["dependences", "unit_bound", "unit_schedule", "cycles"];
    let cycles = keys.map(|key| tile[key].as_f64().unwrap());
    assert!(
        cycles.is_sorted() && 0.0 < cycles[0] && cycles[0] < cycles[3],
        "{tile}"
    );
    assert!(
        summary.starts_with(&format!("{} cycles", cycles[3])),
        "{summary}"
    );
}

/// A recurrence that is short beside the rest of the iteration, which `tiny` cannot pipeline well.
const FILTER: &str = "void f(int *restrict x, int *restrict y, int n) {
  int x1 = 0, x2 = 0, x3 = 0, y1 = 0;
  for (int i = 0; i < n; i++) {
    int v = x[i], a = ((v * x[256] + x1 * x[257]) >> 3) * x[258] + x2 * x[259] + (x3 * x[260] >> 5);
    x3 = x2; x2 = x1; x1 = v;
    y[i] = y1 = (a + y1) >> 1;
  }
}";
/// Only a large tile gains by running both sides, which lets it pipeline the loop.
const BRANCHES: &str = "void f(int *restrict x, int *restrict y, int n) {
  for (int i = 0; i < n; i++)
    if (x[i] & 1) y[i] = x[i + 1] * x[i + 3] + x[2 * i & 127] + x[5 * i & 127] + x[7 * i & 127];
    else y[i] = x[3 * i & 63] - x[3 * i & 127] - x[9 * i & 127] - x[11 * i & 127];
}";
const ARGUMENTS: &str = "--solver fast -- @ramp.txt @ramp.txt 200";

impl Folder {
    fn with_loop(source: &str) -> Self {
        let folder = Folder::new();
        folder.put("f.kc", source);
        folder.put(
            "ramp.txt",
            &(0..300).map(|it| format!("{it} ")).collect::<String>(),
        );
        folder
    }

    /// Writes a tile with every link and this many MEM, ALU and SHIFT units, and gives its name.
    fn linked_tile(&self, [mem, alu, shift]: [u32; 3], latency: u32) -> &'static str {
        let text = format!(
            "{{name: linked, isa: black-arrow-0.5, buses: 4, registers: 32, neighbours: all, units: [
              BR, {{type: MEM, latency: {latency}, repeat: {mem}}},
              {{type: ALU, repeat: {alu}}}, {{type: SHIFT, repeat: {shift}}}]}}"
        );
        self.put("linked.yaml", &text);
        "linked.yaml"
    }

    fn cycles_on(&self, program: &str, tile: &str) -> f64 {
        let summary = self
            .expect(0, &format!("run {program} --target {tile} {ARGUMENTS}"))
            .1;
        summary.split(' ').next().unwrap().parse().unwrap()
    }

    fn figures_on(&self, program: &str, tile: &str) -> Value {
        analysis(self, &format!("{program} --target {tile} {ARGUMENTS}"))["tile"].take()
    }

    /// No larger tile with the same latencies beats the bounds, and the largest comes near them.
    #[track_caller]
    fn assert_bounds_hold(&self, program: &str, tile: &str, units: [u32; 3], latency: u32) {
        let figures = self.figures_on(program, tile);
        let [any_units, own_units] =
            ["dependences", "unit_bound"].map(|it| figures[it].as_f64().unwrap());
        let cycles = |units| self.cycles_on(program, self.linked_tile(units, latency));
        let (own, larger, largest) = (
            cycles(units),
            cycles([units[0], 20, 6]),
            cycles([16, 48, 16]),
        );
        let runs = format!("{figures}, but the runs take {own}, {larger} and {largest}");
        assert!(
            own_units <= own && any_units <= larger.min(largest),
            "{runs}"
        );
        assert!(largest < 4.0 * any_units, "{runs}");
    }
}

#[test]
fn no_larger_tile_beats_the_bounds() {
    for source in [FILTER, BRANCHES] {
        Folder::with_loop(source).assert_bounds_hold("f.kc", "tiny", [1, 1, 1], 3);
    }
}

#[test]
fn the_bounds_allow_for_a_pipeline_that_this_tile_did_not_get() {
    if !crate::common::available("clang", &["--version"]) {
        return;
    }
    let folder = Folder::with_loop("");
    let biquad = "void f(int *restrict x, const int *restrict c, int n) {
      int b0 = c[0], b1 = c[1], b2 = c[2], a1 = c[3], a2 = c[4], x1 = 0, x2 = 0, y1 = 0, y2 = 0;
      for (int i = 0; i < n; i++) {
        int v = x[i];
        long long a = 1LL * b0 * v + 1LL * b1 * x1 + 1LL * b2 * x2 + 1LL * a1 * y1 + 1LL * a2 * y2;
        x2 = x1, x1 = v, y2 = y1, x[i] = y1 = a >> 30;
      }
    }";
    folder.put("f.c", biquad);
    folder.assert_bounds_hold("f.c", "black-arrow", [1, 5, 2], 2);
}

#[test]
fn more_units_of_the_scarcest_type_save_about_what_is_said() {
    for (body, scarcest, more) in [
        (
            "s += x[i] + y[i] + x[i + 50] + y[i + 70];",
            "MEM",
            [8, 4, 2],
        ),
        (
            "int v = x[i]; s += (v * v ^ 5) * (v * 7 ^ 9) * (v * 11 ^ 3) * (v * 13 ^ 17) * (v * 19 ^ 1) * (v * 23 ^ 21);",
            "ALU",
            [1, 24, 2],
        ),
    ] {
        let folder = Folder::with_loop(&format!(
            "int f(int *x, int *y, int n) {{ int s = 0;\n{SCALAR}\nfor (int i = 0; i < n; i++) {{ {body} }} return s; }}"
        ));
        let figures = folder.figures_on("f.kc", folder.linked_tile([1, 4, 2], 2));
        let [cycles, said] = ["cycles", "scarcest_saving"].map(|it| figures[it].as_f64().unwrap());
        let saved = cycles - folder.cycles_on("f.kc", folder.linked_tile(more, 2));
        assert_eq!(figures["scarcest"], scarcest);
        assert!(
            said > cycles / 4.0 && (saved / said - 1.0).abs() < 0.5,
            "{figures}: {saved}"
        );
    }
}

#[test]
fn a_recurrence_is_not_blamed_on_the_tile() {
    let source = "int f(int *x, int *y, int n) { int s = 1; while (n--) s = (s * s ^ 5) * s + 3; return s; }";
    let figures = Folder::with_loop(source).figures_on("f.kc", "black-arrow");
    let [dependences, cycles] = ["dependences", "cycles"].map(|it| figures[it].as_f64().unwrap());
    assert!(
        dependences >= 4.0 * 199.0 && dependences > 0.95 * cycles,
        "{figures}"
    );
}

#[test]
fn a_slow_branch_stalls_and_an_old_listing_keeps_its_result() {
    let folder = Folder::with_loop(
        "int f(int *a, int *b, int n) { int s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }",
    );
    let tile = folder.linked_tile([1, 4, 2], 2);
    folder.put(
        "slow.yaml",
        &folder.read(tile).replace("BR,", "{type: BR, latency: 3},"),
    );
    let report = |program: &str, tile: &str, options: &str| -> Value {
        let line = format!(
            "run {program} --target {tile} --report - {options} -- @ramp.txt @ramp.txt 200"
        );
        folder.expect(0, &line).0.parse().unwrap()
    };
    let (quick, slow) = (
        report("f.kc", tile, "--solver fast -o f.s"),
        report("f.s", "slow.yaml", ""),
    );
    let stalls = slow["stalls"]["branch"].as_u64().unwrap();
    assert!(stalls > 2 * 40 && quick["stalls"].is_null(), "{slow}");
    assert_eq!(slow["cycles"], quick["cycles"].as_u64().unwrap() + stalls);
    assert_eq!([&quick["returned"], &slow["returned"]], [19900, 19900]);

    let run = report("f.kc", "slow.yaml", "--solver fast");
    let figures = folder.figures_on("f.kc", "slow.yaml");
    let [bound, estimate, cycles] =
        ["unit_bound", "unit_schedule", "cycles"].map(|it| figures[it].as_f64().unwrap());
    let stalls = run["stalls"]["branch"].as_f64().unwrap();
    assert_eq!(
        [cycles, stalls],
        [&run["cycles"], &figures["stalls"]["branch"]].map(|it| it.as_f64().unwrap())
    );
    assert!(
        bound <= estimate && estimate + stalls <= cycles,
        "{figures}"
    );
}

#[test]
fn a_unit_that_is_not_pipelined_raises_the_bound_on_this_tile_only() {
    let folder = Folder::with_loop(&format!(
        "int f(int *a, int *b, int n) {{ int s = 0;\n{SCALAR}\nfor (int i = 0; i < n; i++) s += a[i] / n; return s; }}",
    ));
    let divider = "type: ALU, latencies: {idiv: 8}, occupancies: {idiv: all},";
    let tile = folder
        .read(folder.linked_tile([1, 2, 1], 2))
        .replace("type: ALU,", divider);
    folder.put("divider.yaml", &tile);
    let figures = folder.figures_on("f.kc", "divider.yaml");
    let [any_units, own_units, cycles] =
        ["dependences", "unit_bound", "cycles"].map(|it| figures[it].as_f64().unwrap());
    assert!(
        any_units < 800.0 && (800.0..=cycles).contains(&own_units),
        "{figures}"
    );
}
