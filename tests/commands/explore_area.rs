//! `explore` by run time and area.

use crate::Folder;
use crate::common::available;
use crate::explore::{Row, number};
use serde_json::Value;

const MAC: &str = "name: with-mac\nextends: black-arrow-0.5
operations: {mac: {units: [ALU], types: [1s32], operands: [a, b, c], meaning: a * b + c}}";
/// It needs a shift, which the other programs can do without, and a print of its own.
const CHECKED: &str = "void bits(int n) { while (n) { printChar(48 + n % 2); n >>= 1; } }";
const LIBERTY: &str = "/usr/share/qflow/tech/osu018/osu018_stdcells.lib";

fn tile_file(row: &Row) -> String {
    format!("out/front/{}.yaml", row["tile"])
}

impl Folder {
    fn cycles(&self, program: &str, tile: &str, arguments: &str) -> f64 {
        let line = format!("run {program} --target {tile} --solver fast --verify -- {arguments}");
        self.expect(0, &line)
            .1
            .split(' ')
            .next()
            .unwrap()
            .parse()
            .unwrap()
    }

    fn runs(&self, tile: &str, operation: &str) -> bool {
        let instructions = self.expect(0, &format!("gen {tile} --emit instructions")).0;
        instructions
            .split_whitespace()
            .any(|it| it.starts_with(&format!("{operation}.")))
    }
}

#[test]
fn the_front_is_of_time_against_area_and_its_figures_are_those_of_run_and_synth() {
    let folder = Folder::with_space(
        "check: [{file: bits.kc, arguments: 99}]\nsearch: {tiles: 36, refine: 0}",
    );
    folder.put("bits.kc", CHECKED);
    folder.put("mac.yaml", MAC);
    let (table, _) = folder.expect(0, "explore space.yaml --isa mac.yaml -o out");
    let (all, mut front) = (folder.rows("out/tiles.csv"), folder.rows("out/front.csv"));
    let figures = |row: &Row| {
        (
            number(row, "estimated_cost"),
            number(row, "estimated_time_ns"),
        )
    };
    assert!(
        all.iter().all(|it| it["failure"].is_empty())
            && all.iter().any(|it| it["solver"] == "counted")
    );
    assert!(all.iter().map(figures).all(|own| {
        front
            .iter()
            .map(figures)
            .any(|it| it.0 <= own.0 && it.1 <= own.1)
    }));
    assert!(front.iter().all(|it| it["solver"] == "fast"));
    assert!(
        all.iter()
            .any(|it| it["origin"].contains("add the new operations"))
    );

    front.sort_by(|a, b| (figures(a).0 * figures(a).1).total_cmp(&(figures(b).0 * figures(b).1)));
    let (best, tile) = (&front[0], tile_file(&front[0]));
    assert!(number(best, "estimated_area_time_of_base") < 0.5, "{table}");
    assert_eq!(folder.read("out/best.yaml"), folder.read(&tile));
    assert_eq!(
        folder.cycles("dot.kc", &tile, "@many.txt @many.txt 60"),
        number(best, "cycles:dot")
    );
    assert_eq!(
        folder.cycles("bits.kc", &tile, "99"),
        number(best, "checked:bits")
    );
    let estimate: Value = folder
        .expect(0, &format!("synth {tile} --estimate --report -"))
        .0
        .parse()
        .unwrap();
    let [logic, memories, period] =
        ["area", "memory_area", "period_ns"].map(|it| estimate[it].as_f64().unwrap());
    assert!(
        (logic + memories - figures(best).0).abs() < 0.01
            && period == number(best, "estimated_period_ns")
    );
    assert!(memories < 2.0 * logic, "they are cut to size");
    assert!(folder.runs("tiny", "iadds") && !folder.runs(&tile, "iadds"));

    let line = format!(
        "run sum.kc --target {tile} --solver fast --energy sum.json --report - -- @a.txt 3 -90"
    );
    let report: Value = folder
        .expect(0, &line)
        .0
        .trim_start_matches("-10\n")
        .parse()
        .unwrap();
    assert!(report["code_bytes"].as_f64().unwrap() <= number(best, "code_bytes"));
    folder.expect(
        0,
        &format!(
            "run dot.kc --target {tile} --solver fast --energy dot.json -- @many.txt @many.txt 60"
        ),
    );
    let [dot, sum] = ["dot.json", "sum.json"].map(|it| {
        folder.read(it).parse::<Value>().unwrap()["energy_pj"]
            .as_f64()
            .unwrap()
    });
    assert!((dot.powf(0.75) * sum.powf(0.25) - number(best, "estimated_energy_pj")).abs() < 1.0);

    let page = folder.read("out/front.html");
    assert_eq!(page.matches("<svg").count(), 1 + front.len() + 1);
    assert!(page.contains("operations dropped") && page.contains("bits (only checked)"));
    assert!(table.contains("cycles of bits") && front.iter().all(|it| page.contains(&it["tile"])));
}

#[test]
fn a_general_tile_keeps_every_operation_and_the_limits_bind() {
    let folder = Folder::with_space(
        "general: true\nlimits: {memory: 2048, code_memory: 2048}\nsearch: {tiles: 12, refine: 0}",
    );
    folder.expect(0, "explore space.yaml -o out");
    let front = folder.rows("out/front.csv");
    assert!(
        folder.runs("out/best.yaml", "iadds")
            && folder.read("out/best.yaml").contains("code_memory: 2048")
    );
    for (key, column) in [
        ("area", "estimated_cost"),
        ("energy", "estimated_energy_pj"),
        ("code_bytes", "code_bytes"),
    ] {
        let limit = (front
            .iter()
            .map(|it| number(it, column))
            .fold(0.0, f64::max)
            - 1.0)
            .floor();
        let own = format!("limits: {{{key}: {limit}, ");
        folder.change("space.yaml", "limits: {", &own);
        folder.expect(0, &format!("explore space.yaml -o {key}"));
        assert!(
            folder
                .rows(&format!("{key}/front.csv"))
                .iter()
                .all(|it| number(it, column) <= limit)
        );
        folder.change("space.yaml", &own, "limits: {");
    }
}

#[test]
fn shards_and_another_model_lead_through_the_same_tiles() {
    let folder = Folder::with_space("search: {tiles: 20, refine: 0}");
    folder.expect(0, "explore space.yaml -o whole -j 2");
    for shard in [1, 2] {
        folder.expect(
            0,
            &format!("explore space.yaml -o out -j 1 --shard {shard}/2"),
        );
    }
    folder.expect(0, "explore space.yaml -o out --merge");
    assert_eq!(folder.results("out"), folder.results("whole"));

    let best = folder.read("out/best.yaml") + "# mine\n";
    folder.put("out/best.yaml", &best);
    let mut model: Value = include_str!("../../specs/cost/osu018.json")
        .parse()
        .unwrap();
    model["technology"]["fo4_ns"] = 0.5.into();
    folder.put("slow.json", &model.to_string());
    let summary = folder
        .expect(0, "explore space.yaml -o out --model slow.json")
        .1;
    assert!(
        summary.contains("every figure is this one's") && summary.contains("has been edited"),
        "{summary}"
    );
    assert_eq!(folder.read("out/best.yaml"), best);
    let [new, old] = ["out", "out/earlier-1"].map(|it| folder.rows(&format!("{it}/tiles.csv")));
    assert!(
        new.iter()
            .map(|it| &it["origin"])
            .eq(old.iter().map(|it| &it["origin"]))
    );
    assert!(number(&new[0], "estimated_period_ns") > 2.0 * number(&old[0], "estimated_period_ns"));
}

#[test]
fn the_best_tile_is_synthesised_and_its_verilog_runs_the_programs() {
    if !available("yosys", &["-V"])
        || !available("iverilog", &["-V"])
        || !available("ls", &[LIBERTY])
    {
        return;
    }
    let folder = Folder::new();
    let units = "[{type: BR, only: [brz, brnz]}, {type: MEM, only: [ld, st]}, {type: ALU, only: [iadd, isub, iand, iless, icopy, const]}]";
    folder.put("base.yaml", &format!("{{name: base, isa: black-arrow-0.5, buses: 0, registers: 4, neighbours: all, width: 32, units: {units}}}"));
    folder.put(
        "count.kc",
        "int count(int n) { int sum = 0; while (n) sum += sum + n--; return sum; }",
    );
    folder.put("space.yaml", "base: base.yaml\nprograms: [{file: count.kc, arguments: 9}]\nsearch: {tiles: 0, refine: 0}");
    let mut command = folder.command("explore space.yaml -o out --synth=1 --rtl");
    let output = command
        .env("XDG_CACHE_HOME", folder.path("cache"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    // A later run keeps what was measured.
    let table = folder.expect(0, "explore space.yaml -o out").0;
    let row = &folder.rows("out/front.csv")[0];
    assert!(
        row["verilog"] == "agrees" && table.contains("synthesised logic"),
        "{table}"
    );
    let ratio = number(row, "synthesised_logic_area") / number(row, "estimated_logic_area");
    assert!(ratio != 1.0 && (0.8..1.25).contains(&ratio), "{ratio}");
}
