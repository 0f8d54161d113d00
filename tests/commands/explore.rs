//! `explore`: its results, and that threads, kills and shards do not change them.

use super::Folder;
use std::collections::BTreeMap;
use std::fs;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

const DOT: &str = "void dot(int *restrict x, int *restrict y, int n) {
  int i, sum = 0;
  for (i = 0; i < n; i++) sum = sum * 3 + x[i] * y[i];
  printLn(sum >> n);
}";
pub const PROGRAMS: &str = "programs:
  - {file: dot.kc, arguments: '@many.txt @many.txt 60', weight: 3}
  - {file: sum.kc, arguments: [[10, -20, 70], 3, -90]}
";
const SEARCH: &str = "search: {tiles: 24, budgets: [45, 60, 90], refine: 2, effort: 2}";

pub type Row = BTreeMap<String, String>;

impl Folder {
    pub fn with_space(rest: &str) -> Self {
        let folder = Folder::new();
        folder.put("dot.kc", DOT);
        folder.put("many.txt", &"3 -1 4 ".repeat(20));
        folder.put("space.yaml", &format!("base: tiny\n{PROGRAMS}{rest}"));
        folder
    }

    pub fn change(&self, name: &str, old: &str, new: &str) {
        assert!(self.read(name).contains(old), "{name} has no {old}");
        self.put(name, &self.read(name).replace(old, new));
    }

    pub fn rows(&self, name: &str) -> Vec<Row> {
        let mut reader = csv::Reader::from_path(self.path(name)).unwrap();
        reader.deserialize().map(Result::unwrap).collect()
    }

    /// Every file of a result but the journals.
    pub fn results(&self, name: &str) -> BTreeMap<String, String> {
        let tiles = fs::read_dir(self.path(&format!("{name}/front"))).unwrap();
        let tiles = tiles.map(|it| format!("front/{}", it.unwrap().file_name().display()));
        let files =
            tiles.chain(["front.csv", "tiles.csv", "front.svg", "front.html"].map(String::from));
        (files.map(|file| (file.clone(), self.read(&format!("{name}/{file}"))))).collect()
    }

    /// The measurements on its whole lines.
    fn journal_lines(&self) -> usize {
        let text = fs::read_to_string(self.path("out/journal.jsonl")).unwrap_or_default();
        (text
            .split_inclusive('\n')
            .filter(|it| it.contains("\"solver\"") && it.ends_with('\n')))
        .count()
    }

    /// Starts a search into `out`, and waits until its journal has this many measurements.
    fn explore_until(&self, lines: usize) -> Child {
        let mut command = self.command("explore space.yaml -o out -j 1");
        command.stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        while self.journal_lines() < lines {
            assert!(child.try_wait().unwrap().is_none(), "it ended too soon");
            std::thread::sleep(Duration::from_millis(2));
        }
        child
    }
}

pub fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

#[test]
fn the_front_is_unbeaten_and_its_tiles_run_as_it_says() {
    let folder = Folder::with_space("search: {tiles: 24, budgets: [45, 90], refine: 1}");
    let (table, _) = folder.expect(0, "explore space.yaml -o out");
    let (front, all) = (folder.rows("out/front.csv"), folder.rows("out/tiles.csv"));
    // Two walks may propose the same tile.
    assert!((20..=25).contains(&all.len()) && all[0]["tile"] == "tiny");
    // BR, MEM, ALU and SHIFT; a bus; 8 links; 16 registers.
    assert_eq!(number(&all[0], "estimated_cost"), 28.0 + 4.0 + 4.0 + 4.0);
    let figures = |row: &Row| (number(row, "estimated_cost"), number(row, "cycles"));
    for (cost, cycles) in all
        .iter()
        .filter(|it| it["failure"].is_empty())
        .map(figures)
    {
        let mut front = front.iter().map(figures);
        assert!(front.any(|it| it.0 <= cost && it.1 <= cycles));
    }
    assert!(front.is_sorted_by(|a, b| figures(a).0 < figures(b).0 && figures(a).1 > figures(b).1));
    assert!(
        number(front.last().unwrap(), "share_of_base") < 0.8,
        "{table}"
    );
    assert!(table.contains("estimates") && front.iter().any(|it| it["solver"] == "optimal"));
    assert_eq!(folder.results("out").len(), 4 + front.len());
    for row in front.iter().filter(|row| row["tile"] != "tiny") {
        let (tile, solver) = (&row["tile"], &row["solver"]);
        let (dot, sum) = (number(row, "cycles:dot"), number(row, "cycles:sum"));
        assert!((number(row, "cycles") - dot.powf(0.75) * sum.powf(0.25)).abs() < 0.01);
        let options = format!("--target out/front/{tile}.yaml --solver {solver}");
        let line = format!("run dot.kc {options} -- @many.txt @many.txt 60");
        let summary = folder.expect(0, &line).1;
        assert!(summary.starts_with(&format!("{dot} cycles")), "{summary}");
        assert!(table.contains(tile));
    }
}

#[test]
fn threads_kills_and_damage_leave_the_result_alone() {
    let folder = Folder::with_space(SEARCH);
    folder.expect(0, "explore space.yaml -o whole -j 3");
    for lines in [6, 20] {
        let mut child = folder.explore_until(lines);
        child.kill().unwrap();
        child.wait().unwrap();
        let journal = folder.read("out/journal.jsonl");
        folder.put("out/journal.jsonl", &(journal + "{\"tile\":\"12"));
    }
    let kept = folder.journal_lines();
    let summary = folder.expect(0, "explore space.yaml -o out").1;
    assert!(
        summary.contains(&format!(", {kept} found in the journal\n")),
        "{summary}"
    );
    assert_eq!(folder.results("out"), folder.results("whole"));

    let line = folder
        .read("out/journal.jsonl")
        .lines()
        .filter(|it| it.contains("\"solver\""))
        .nth(9)
        .unwrap()
        .to_owned();
    folder.change("out/journal.jsonl", &line, "\0\0\0");
    let summary = folder.expect(0, "explore space.yaml -o out").1;
    assert!(
        summary.contains(" 1 runs made") && summary.contains("damaged"),
        "{summary}"
    );
    assert_eq!(folder.results("out"), folder.results("whole"));
}

#[test]
fn a_finished_search_goes_further_and_another_seed_goes_elsewhere() {
    let folder = Folder::with_space("search: {tiles: 14, budgets: [60], refine: 0}");
    folder.expect(0, "explore space.yaml -o whole");
    folder.change("space.yaml", "14", "4");
    folder.expect(0, "explore space.yaml -o out");
    folder.put("out/front/notes.yaml", "mine");
    folder.change("space.yaml", "tiles: 4", "tiles: 14");
    let summary = folder.expect(0, "explore space.yaml -o out").1;
    assert!(
        summary.starts_with("15 tiles screened") && !summary.contains(" 0 found"),
        "{summary}"
    );
    assert_eq!(
        folder
            .read("out/journal.jsonl")
            .matches("\"draft\"")
            .count(),
        2 * 15
    );
    fs::remove_file(folder.path("out/front/notes.yaml")).unwrap();
    assert_eq!(folder.results("out"), folder.results("whole"));
    folder.change("space.yaml", "refine", "seed: 2, refine");
    folder.expect(0, "explore space.yaml -o other");
    assert_ne!(folder.read("other/tiles.csv"), folder.read("out/tiles.csv"));
}

#[cfg(unix)]
#[test]
fn ctrl_c_gives_the_front_so_far_and_a_second_run_is_kept_out() {
    let folder = Folder::with_space("search: {tiles: 100000, budgets: [60]}");
    let child = folder.explore_until(12);
    let refusal = folder.expect(1, "explore space.yaml -o out").1;
    let signal = ["-c", &format!("kill -INT {}", child.id())];
    assert!(Command::new("sh").args(signal).status().unwrap().success());
    let output = child.wait_with_output().unwrap();
    assert!(refusal.contains("another exploration"), "{refusal}");
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("resumes"));
    assert!(folder.rows("out/tiles.csv").len() >= 5);
    assert_eq!(folder.rows("out/tiles.csv")[1]["solver"], "counted");
    assert!(!folder.read("out/journal.jsonl").contains("interrupted"));
}

#[test]
fn shards_under_gnu_parallel_merge_to_the_result_of_one_run() {
    if !crate::common::available("parallel", &["--version"]) {
        return;
    }
    let folder = Folder::with_space(SEARCH);
    let mut parallel = Command::new("parallel");
    parallel
        .current_dir(folder.path(""))
        .env("PARALLEL_HOME", folder.path(""));
    parallel.args(["--quote", "-j3", env!("CARGO_BIN_EXE_bowyer")]);
    parallel.args("explore space.yaml -o out -j 1 --shard {}/3 ::: 1 2 3".split(' '));
    let output = parallel.stdin(Stdio::null()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    folder.expect(0, "explore space.yaml -o out --merge");
    assert!(
        !folder.read("out/journal.jsonl").contains("\"draft\""),
        "the merge screens nothing"
    );
    folder.expect(0, "explore space.yaml -o whole");
    assert_eq!(folder.results("out"), folder.results("whole"));
}

#[test]
fn a_merge_takes_other_folders_and_names_what_is_missing() {
    let folder = Folder::with_space("search: {tiles: 6, budgets: [45, 90], refine: 0}");
    folder.expect(0, "explore space.yaml -o a --shard 1/2");
    let refusal = folder.expect(1, "explore space.yaml -o out --merge a").1;
    assert!(refusal.contains("walk 2 of 2"), "{refusal}");
    folder.expect(0, "explore space.yaml -o b --shard 2/2");
    folder.expect(0, "explore space.yaml -o out --merge a b");
    folder.expect(0, "explore space.yaml -o whole");
    assert_eq!(folder.results("out"), folder.results("whole"));
    let warning = folder.expect(0, "explore space.yaml -o c --shard 3/3").1;
    assert!(warning.contains("nothing to do"), "{warning}");
    for shard in ["0/2", "3/2", "1", "1/2 --merge"] {
        folder.expect(2, &format!("explore space.yaml -o c --shard {shard}"));
    }
}

#[test]
fn a_journal_refuses_a_changed_space_or_program() {
    let folder = Folder::with_space("search: {tiles: 1, refine: 0}");
    folder.expect(0, "explore space.yaml -o out");
    let before = (folder.read("out/journal.jsonl"), folder.results("out"));
    for (file, old, new, cause) in [
        ("dot.kc", "sum = 0", "sum = 1", "program 1"),
        ("many.txt", "-1", "-2", "program 1"),
        ("space.yaml", "-90", "-91", "program 2"),
        ("space.yaml", "weight: 3", "weight: 2", "weights"),
        ("space.yaml", "tiny", "dual-port", "`base`"),
        ("space.yaml", "search", "costs: {bus: 5}\nsearch", "`costs`"),
        (
            "space.yaml",
            "search",
            "limits: {reach: 2}\nsearch",
            "`limits`",
        ),
        ("space.yaml", "tiles", "seed: 7, tiles", "`seed`"),
        (
            "out/journal.jsonl",
            "\"version\":2",
            "\"version\":9",
            "version 9",
        ),
    ] {
        folder.change(file, old, new);
        let refusal = folder.expect(1, "explore space.yaml -o out").1;
        assert!(refusal.contains(cause), "{new}: {refusal}");
        folder.change(file, new, old);
    }
    folder.change("dot.kc", "void", "/* A comment changes nothing. */\nvoid");
    folder.expect(0, "explore space.yaml -o out");
    assert_eq!(
        (folder.read("out/journal.jsonl"), folder.results("out")),
        before
    );
    fs::remove_file(folder.path("out/journal.jsonl")).unwrap();
    folder.expect(1, "explore space.yaml -o out");
}

#[test]
fn a_front_tile_that_was_edited_is_neither_replaced_nor_removed() {
    let folder = Folder::with_space("search: {tiles: 12, budgets: [35, 70], refine: 0}");
    folder.expect(0, "explore space.yaml -o out");
    let written = folder.results("out");
    let (file, text) = written
        .iter()
        .find(|it| it.0.starts_with("front/space-"))
        .unwrap();
    let file = format!("out/{file}");
    for edited in [
        format!("{text}# mine\n"),
        format!("# mine\n{text}"),
        text.replacen('\n', " Mine.\n", 1),
        text.replace("name: ", "name: my-"),
        text.replace("isa: ", "isa: my-"),
        text.replace("buses: ", "buses: 1"),
    ] {
        folder.put(&file, &edited);
        let said = folder.expect(0, "explore space.yaml -o out").1;
        assert!(said.contains("has been edited"), "{said}");
        folder.change("space.yaml", "tiles: 12", "tiles: 0");
        folder.expect(0, "explore space.yaml -o out");
        folder.change("space.yaml", "tiles: 0", "tiles: 12");
        assert_eq!(folder.read(&file), edited);
        assert_eq!(
            folder.results("out").len(),
            4 + 2,
            "the base and the edited tile"
        );
    }
    fs::remove_file(folder.path(&file)).unwrap();
    folder.expect(0, "explore space.yaml -o out");
    assert_eq!(folder.results("out"), written);
}

#[test]
fn results_do_not_replace_an_input() {
    let folder = Folder::with_space("search: {tiles: 0, refine: 0}");
    folder.expect(0, "explore space.yaml -o out");
    fs::copy(folder.path("many.txt"), folder.path("out/tiles.csv")).unwrap();
    folder.change("space.yaml", "many.txt", "out/tiles.csv");
    let refusal = folder.expect(2, "explore space.yaml -o out").1;
    assert!(refusal.contains("also an input"), "{refusal}");
    assert_eq!(folder.read("out/tiles.csv"), folder.read("many.txt"));
}

#[test]
fn another_clang_measures_again_and_a_changed_header_is_refused() {
    let &[one, other, ..] = crate::common::clangs() else {
        return;
    };
    let folder = Folder::new();
    folder.put("k.h", "#define K 3");
    folder.put("f.c", "#include \"k.h\"\nint f(int x) { return x * K; }");
    folder.put(
        "space.yaml",
        "programs: [{file: f.c, arguments: 5}]\nsearch: {tiles: 0, refine: 0}",
    );
    let explore = |clang| {
        let mut command = folder.command("explore space.yaml -o out");
        String::from_utf8(command.env("BOWYER_CLANG", clang).output().unwrap().stderr).unwrap()
    };
    assert!(explore(one).contains(" 0 found in"));
    assert!(explore(other).contains(" 0 found in"));
    assert!(explore(one).contains(" 0 runs made"));
    assert!(folder.path("out/earlier-2/front.csv").exists());
    folder.put("k.h", "#define K 4");
    assert!(explore(one).contains("change in the code"));
}

#[test]
fn no_tile_is_proposed_that_cannot_compile_the_programs() {
    let folder = Folder::with_space(
        "limits: {units: {ALU: 0}}\nsearch: {tiles: 3, budgets: [60], refine: 0}",
    );
    let (table, summary) = folder.expect(0, "explore space.yaml -o out");
    assert!(table.contains("No tile within the limits"), "{table}");
    assert!(
        summary.starts_with("1 tiles screened") && summary.contains(" 0 failed"),
        "{summary}"
    );
    assert!(
        summary.contains("3 turns found no new tile that compiles every program, as in dot: "),
        "{summary}"
    );
}

#[test]
fn tiles_that_fail_are_recorded_and_stop_nothing() {
    // Small files make the programs spill, and memory has no room for that.
    let folder =
        Folder::with_space("limits: {registers: 2}\nsearch: {tiles: 4, budgets: [90], refine: 0}");
    let base = folder.expect(0, "gen dual-port --emit tile").0;
    folder.put("base.yaml", &base.replace("memory: 1048576", "memory: 16"));
    let values = Vec::from_iter((0..30).map(|it| format!("v{it} = n * (n ^ {it})"))).join(", ");
    let steps = String::from_iter((0..30).map(|it| format!("v{it} += v{} >> 1; ", (it + 1) % 30)));
    folder.put(
        "wide.kc",
        &format!("void wide(int n) {{ int {values}; while (n--) {{ {steps} }} printLn(v0); }}"),
    );
    folder.change(
        "space.yaml",
        &format!("tiny\n{PROGRAMS}"),
        "base.yaml\nprograms: [{file: wide.kc, arguments: 40}]\n",
    );
    let summary = folder.expect(0, "explore space.yaml -o out").1;
    assert!(
        summary.starts_with("5 tiles screened") && summary.contains(" 4 failed"),
        "{summary}"
    );
    let last = &folder.rows("out/tiles.csv")[4];
    assert!(
        last["failure"].starts_with("wide: ") && last["failure"].contains("memory"),
        "{last:?}"
    );
    let again = folder.expect(
        1,
        &format!(
            "compile wide.kc --solver fast --target out/failed/{}.yaml",
            last["tile"]
        ),
    );
    assert!(again.1.contains("memory"), "{}", again.1);
}

#[test]
fn a_run_that_differs_from_the_interpreter_is_a_failure() {
    let folder = Folder::with_space("");
    folder.put("clock.kc", "void clock() { printLn(1); printCyc(); }");
    folder.put("space.yaml", "programs: [clock.kc]");
    let refusal = folder.expect(1, "explore space.yaml -o out").1;
    assert!(refusal.contains("the interpreter differ"), "{refusal}");
    assert!(
        refusal.contains("`clock` must run on the base"),
        "{refusal}"
    );
    assert_eq!(folder.journal_lines(), 0);
}

#[test]
fn names_stay_text_in_the_csv_the_plot_and_the_tiles() {
    let folder = Folder::with_space("");
    let base = folder.expect(0, "gen tiny --emit tile").0;
    for (name, out) in [("=1+1", "a"), ("</script>&", "b"), ("a\"b,;../c", "c")] {
        folder.put("base.yaml", &base.replace("tiny", &format!("'{name}'")));
        let programs = PROGRAMS.replace("weight: 3", &format!("name: '{name}'"));
        let search = "search: {tiles: 2, refine: 0}";
        let space = format!("name: '{name}'\nbase: base.yaml\n{programs}{search}");
        folder.put("space.yaml", &space);
        folder.expect(0, &format!("explore space.yaml -o {out}"));

        let rows = folder.rows(&format!("{out}/tiles.csv"));
        assert_eq!(rows[0]["tile"], name.replace('=', "'="));
        assert!(rows[0].contains_key(&format!("cycles:{name}")));
        let mut cells = rows.iter().flat_map(|row| row.keys().chain(row.values()));
        assert!(cells.all(|cell| !cell.starts_with(['=', '+', '-', '@'])));

        let results = folder.results(out);
        let plot = roxmltree::Document::parse(&results["front.svg"]).unwrap();
        let texts = plot.descendants().filter(|it| it.has_tag_name("text"));
        assert_eq!(texts.filter(|it| it.text() == Some(name)).count(), 2);
        assert!(!results["front.html"].contains("</script>"));
        for tile in results.keys().filter(|it| it.ends_with(".yaml")) {
            folder.expect(0, &format!("check {out}/{tile}"));
        }
    }
}

#[test]
fn a_faulty_space_is_refused_at_its_line() {
    let folder = Folder::with_space("");
    for (line, cause) in [
        ("limts: {}", "did you mean `limits`?"),
        ("format: 2", "newer"),
        ("base: tinny", "neither a file nor a built-in tile"),
        ("limits: {units: {AUL: 2}}", "did you mean `ALU`?"),
        ("limits: {units: {BR: 2}}", "no valid tile"),
        ("limits: {units: {MEM: 0}}", "no valid tile"),
        ("limits: {units: {ALU: [1, 128]}}", "128 at most"),
        ("limits: {buses: [3, 1]}", "this range is empty"),
        ("limits: {registers: 2..8}", "as in `[1, 4]`"),
        ("costs: {link: -1}", "a cost cannot be -1"),
        ("costs: {bus: .nan}", "a cost cannot be NaN"),
        ("period: 0", "a period cannot be 0"),
        ("limits: {area: -1}", "an area cannot be -1"),
        ("limits: {memory: 8}", "from 16 to"),
        ("general: 3", "true"),
        ("check: [missing.kc]", "cannot read missing.kc"),
        (
            "costs: {}\nlimits: {area: 9}",
            "`area` does not go with `costs`",
        ),
        ("search: {tiles: 1000000}", "from 0 to 100000"),
        ("search: {budgets: []}", "budgets"),
        ("search: {walks: 2}", "from 4 to"),
        ("  - missing.kc", "cannot read missing.kc"),
        ("  - sum.s", "a listing is written for one tile"),
        ("  - {file: sum.kc, weight: 0}", "a weight cannot be 0"),
        (
            "  - {file: sum.kc, arguments: [a.txt]}",
            "not a number, `@FILE`",
        ),
        ("  - {file: sum.kc, arguments: [@a.txt]}", "quotes"),
    ] {
        folder.put("space.yaml", &format!("{PROGRAMS}{line}\n"));
        let refusal = folder.expect(1, "explore space.yaml -o out").1;
        let is_placed = refusal.contains(&format!("space.yaml:{}:", 3 + line.lines().count()));
        assert!(is_placed && refusal.contains(cause), "{line}: {refusal}");
    }
    assert!(!folder.path("out").exists());
}
