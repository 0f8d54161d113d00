//! `synth`, its estimate, and the energy of a run.

use crate::Folder;
use crate::common::available;
use serde_json::Value;
use std::fs;
use std::process::Command;

const LIBERTY: &str = "/usr/share/qflow/tech/osu018/osu018_stdcells.lib";
const MODEL: &str = include_str!("../../specs/cost/osu018.json");

/// Its memory runs on the falling edge.
const SMALL: &str = "{name: small, isa: black-arrow-0.5, buses: 0, registers: 3, neighbours: all,
    width: 32, memory: 256, code_memory: 256, units: [{type: BR, latency: 2, only: [brz]},
    {type: MEM, only: [ld, st, 1s32, 1u32]}, {type: ALU, only: [iadd, imax, icopy, 1s32, 1u32]}]}";

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn assert_near(found: f64, wanted: f64, share: f64) {
    assert!(
        (found / wanted - 1.0).abs() <= share,
        "{found} is not {wanted}"
    );
}

impl Folder {
    fn json(&self, line: &str) -> Value {
        self.expect(0, line).0.parse().unwrap()
    }

    /// With a cache of the folder's own, and odd paths. Gives the report, and the runs of Yosys.
    fn synthesise(&self, options: &str) -> (Value, usize) {
        let (odd, mut command) = (self.path("a b;c"), self.command(options));
        fs::create_dir_all(&odd).unwrap();
        let liberty = odd.join("\"; shell $x.lib");
        fs::copy(LIBERTY, &liberty).unwrap();
        command.args(["--report", "-", "--liberty"]).arg(liberty);
        command.env("XDG_CACHE_HOME", &odd).env("TMPDIR", &odd);
        let output = command.output().unwrap();
        let messages = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{messages}");
        (
            serde_json::from_slice(&output.stdout).unwrap(),
            messages.lines().count(),
        )
    }

    fn tool(&self, program: &str, arguments: &[&str]) -> String {
        let output = Command::new(program)
            .args(arguments)
            .current_dir(&self.0)
            .output()
            .unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.success(), "{text}");
        text
    }
}

#[test]
fn a_small_tile_is_synthesised_once_and_other_tools_agree_with_its_figures() {
    if !available("yosys", &["-V"]) || !available("test", &["-f", LIBERTY]) {
        return;
    }
    let folder = Folder::new();
    folder.put("small.yaml", SMALL);
    let (report, runs) = folder.synthesise("synth small.yaml --netlist gates.v");
    let parts = report["areas"].as_object().unwrap().values();
    assert_near(parts.map(number).sum(), number(&report["area"]), 1e-9);
    assert_eq!(report["critical_path"]["half_period"], true);
    assert_eq!(report["critical_path"]["operation"], "ld");

    // A comment and a name change no module, and a damaged entry is made again.
    folder.put(
        "same.yaml",
        &format!("# The same.\n{}", SMALL.replace("small", "same")),
    );
    let mut cached = fs::read_dir(folder.path("a b;c/bowyer/synth-1")).unwrap();
    let entry = cached.next().unwrap().unwrap().path();
    assert_eq!(cached.count() + 1, runs);
    let mut bytes = fs::read(&entry).unwrap();
    *bytes.iter_mut().rfind(|it| it.is_ascii_digit()).unwrap() ^= 1;
    fs::write(entry, bytes).unwrap();
    let (again, runs) = folder.synthesise("synth same.yaml");
    assert_eq!((&again["areas"], runs), (&report["areas"], 1));

    let estimate = folder.json("synth small.yaml --estimate --report -");
    assert_near(number(&estimate["area"]), number(&report["area"]), 0.15);
    assert_near(
        number(&estimate["period_ns"]),
        number(&report["period_ns"]),
        0.25,
    );
    assert_eq!(estimate["memories"], report["memories"]);

    let (gates, constraints) = without_memories(&folder.read("gates.v"), &report);
    folder.put("logic.v", &gates);
    let script =
        format!("read_liberty -lib {LIBERTY}; read_verilog logic.v; stat -liberty {LIBERTY}");
    let counted = folder.tool("yosys", &["-p", &script]);
    assert_near(
        figure_after(&counted, "'\\tile':"),
        number(&report["area"]),
        1e-9,
    );
    if available("sta", &["-version"]) {
        let script = format!(
            "read_liberty {LIBERTY}\nread_verilog logic.v\nlink_design tile\n{constraints}report_worst_slack -digits 4"
        );
        folder.put("time.tcl", &script);
        let timed = folder.tool("sta", &["-no_init", "-exit", "time.tcl"]);
        assert!(figure_after(&timed, "worst slack").abs() < 0.01, "{timed}");
    }
}

fn figure_after(text: &str, label: &str) -> f64 {
    let rest = text.split_once(label).unwrap_or_else(|| panic!("{text}")).1;
    rest.split_whitespace()
        .find_map(|it| it.parse().ok())
        .unwrap()
}

/// Turns each SRAM's pins into ports. Also gives their constraints, at the report's period.
fn without_memories(netlist: &str, report: &Value) -> (String, String) {
    let technology = &MODEL.parse::<Value>().unwrap()["technology"];
    let (setup, load) = (2.5 * number(&technology["fo4_ns"]), &technology["gate_pf"]);
    let mut constraints = format!("create_clock -period {} clk\n", report["period_ns"]);
    let (mut names, mut lines) = (String::new(), Vec::new());
    for line in netlist
        .lines()
        .filter(|it| !it.contains("inverted_clk;") && !it.contains("!clk"))
    {
        let Some((inputs, outputs)) = line.split_once(".read_data") else {
            lines.push(line.to_owned());
            continue;
        };
        let access = number(&report["memories"][usize::from(line.contains("Code"))]["access_ns"]);
        let edge = if line.contains("inverted_clk") {
            "-clock_fall"
        } else {
            ""
        };
        for (pins, direction, delay) in [(inputs, "output", setup), (outputs, "input", access)] {
            let is_net = |it: &&str| {
                it.strip_prefix('n')
                    .is_some_and(|it| it.parse::<u32>().is_ok())
            };
            for net in pins.split(|it: char| !it.is_alphanumeric()).filter(is_net) {
                let port = format!("p{}", lines.len());
                let (to, from) = if direction == "input" {
                    (net, &*port)
                } else {
                    (&*port, net)
                };
                lines.push(format!("{direction} {port}; assign {to} = {from};"));
                names += &format!("{port}, ");
                constraints += &format!("set_{direction}_delay -clock clk {edge} {delay} {port}\n");
            }
        }
    }
    constraints += &format!("set_load {load} [all_outputs]\n");
    (
        lines.join("\n").replacen('(', &format!("({names}"), 1),
        constraints,
    )
}

#[test]
fn yosys_finds_no_latch_and_no_loop() {
    if available("yosys", &["-V"]) {
        let folder = Folder::new();
        folder.put("small.yaml", SMALL);
        folder.expect(0, "gen small.yaml --emit verilog -o tile.v");
        let script = "read_verilog -defer tile.v; hierarchy -check -top tile; proc; flatten; \
            opt_clean; select -assert-none t:*latch*; check -assert";
        folder.tool("yosys", &["-q", "-p", script]);
    }
}

#[test]
fn what_is_missing_or_damaged_is_named() {
    let folder = Folder::new();
    folder.put("cut.lib", "library(cut) {\n  cell(a) {\n");
    folder.put("later.json", "{\"format\": 99}");
    folder.put(
        "negative.json",
        &MODEL.replace("\"volts\": ", "\"volts\": -"),
    );
    for (status, options, cause) in [
        (1, "--liberty none.lib", "cannot read none.lib"),
        (1, "--liberty cut.lib", "cut.lib:2: `cell` is still open"),
        (1, "--estimate --model later.json", "format 99 is newer"),
        (
            1,
            "--estimate --model negative.json",
            "`volts` cannot be -1.8",
        ),
        (1, "--estimate --model cut.lib", "line 1"),
        (2, "--estimate --liberty cut.lib", "--fit"),
        (2, "--liberty cut.lib --report cut.lib", "also an input"),
    ] {
        let (_, error) = folder.expect(status, &format!("synth tiny {options}"));
        assert!(error.contains(cause), "{error}");
    }
    let without_tools = |line| {
        folder
            .command(line)
            .env("PATH", "")
            .env_remove("BOWYER_YOSYS")
            .output()
            .unwrap()
    };
    let error = String::from_utf8(without_tools("synth tiny").stderr).unwrap();
    assert!(error.contains("apt install"), "{error}");
    assert!(without_tools("synth tiny --estimate").status.success());
}

#[test]
fn a_custom_operation_has_a_price() {
    let folder = Folder::new();
    folder.put("small.yaml", SMALL);
    let plain = folder.json("synth small.yaml --estimate --report -");
    let estimate = |keys: &str| {
        let operation = format!("{{units: [ALU], types: [1s32], operands: [a, b], {keys}}}");
        folder.put(
            "isa.yaml",
            &format!("{{name: own, extends: black-arrow-0.5, operations: {{own: {operation}}}}}"),
        );
        folder.put(
            "own.yaml",
            &SMALL
                .replace("black-arrow-0.5", "isa.yaml")
                .replace("imax", "imax, own"),
        );
        let report = folder.json("synth own.yaml --estimate --report -");
        let mut prices = report["operations"].as_array().unwrap().iter();
        (
            prices.find(|it| it["operation"] == "own").unwrap().clone(),
            report,
        )
    };
    let (cube, report) = estimate("meaning: a * a * b");
    let added = number(&report["area"]) - number(&plain["area"]);
    assert_near(number(&cube["own_area"]), added, 0.1);
    let (product, _) = estimate("meaning: a * b");
    let (staged, _) = estimate("meaning: a * a * b, latency: 2");
    for key in ["own_area", "delay_ns"] {
        assert_near(number(&cube[key]), 2.0 * number(&product[key]), 0.1);
    }
    assert_near(
        number(&staged["delay_ns"]),
        number(&product["delay_ns"]),
        0.1,
    );
    let (_, report) = estimate("meaning: a / b");
    assert_eq!(report["critical_path"]["operation"], "own");
    assert_eq!(report["critical_path"]["unit"], 2);
}

#[test]
fn energy_follows_what_a_run_issues() {
    let folder = Folder::new();
    let energy = |count: u32| {
        let line =
            "run sum.kc --target tiny -O1 --solver fast --report run.json --energy energy.json";
        folder.expect(0, &format!("{line} -- zeros:200 {count} 0"));
        let [run, energy] =
            ["run.json", "energy.json"].map(|it| folder.read(it).parse::<Value>().unwrap());
        assert_eq!(energy["cycles"], run["cycles"]);
        let parts = energy["parts_pj"].as_object().unwrap().values().map(number);
        assert!(parts.clone().all(|it| it > 0.0), "{energy}");
        assert_near(parts.sum(), number(&energy["energy_pj"]), 1e-6);
        energy
    };
    let (short, long) = (energy(100), energy(200));
    assert_near(
        number(&long["energy_pj"]),
        2.0 * number(&short["energy_pj"]),
        0.1,
    );
    let operation = |run: &Value, name| number(&run["operations_pj"][name]);
    assert_near(operation(&long, "ld"), 2.0 * operation(&short, "ld"), 0.05);
    assert_eq!(operation(&long, "idiv"), operation(&short, "idiv"));
}
