//! `new`, and the help for shells.

use crate::Folder;
use std::fs;

#[test]
fn a_new_tile_is_valid_commented_and_runs_a_program() {
    let folder = Folder::new();
    folder.expect(
        0,
        "new --units br,MEM,ALU,DIST,ALU,SHIFT --buses 1 -o mine.yaml",
    );
    assert!(
        folder
            .expect(0, "check mine.yaml")
            .0
            .starts_with("mine is valid: 6 units, 1 bus\n")
    );
    let text = folder.read("mine.yaml");
    assert!(text.contains("# Bytes of local memory.\nmemory:"), "{text}");
    assert!(
        text.contains("{type: MEM, neighbours: [1, 2, 4], latency: 2}"),
        "{text}"
    );
    let run = "run sum.kc --target mine.yaml --solver fast -- @a.txt 3 0";
    assert_eq!(folder.expect(0, run).0, "20\n");
}

#[test]
fn a_new_tile_keeps_its_models_limits_and_stalls() {
    let folder = Folder::new();
    let keys = [
        "banks: {count: 2, bytes: 8}",
        "immediates: {bits: 9, long: 2}",
        "width: 64",
        "latency: 3",
        "width: 32, without: [imul], latencies: {idiv: 9}, occupancies: {idiv: all}",
    ];
    let [banks, immediates, width, branch, alu] = keys;
    let model = format!(
        "{{name: model, isa: black-arrow-0.5, buses: 1, registers: 4, neighbours: all, {banks},
          {immediates}, {width}, units: [{{type: BR, {branch}}}, MEM, {{type: ALU, {alu}}}]}}"
    );
    fs::write(folder.path("model.yaml"), model).unwrap();
    for (options, alus) in [("--buses 2", 1), ("--units BR,MEM,ALU,ALU,SHIFT", 2)] {
        let (text, _) = folder.expect(0, &format!("new --from model.yaml {options}"));
        assert_eq!(
            keys.map(|it| text.matches(it).count()),
            [1, 1, 1, 1, alus],
            "{text}"
        );
    }
}

#[test]
fn a_new_tile_differs_from_its_model_only_as_asked() {
    let folder = Folder::new();
    let explicit = |tile| folder.expect(0, &format!("gen {tile} --emit tile")).0;
    folder.expect(0, "new --from tiny --name tiny -o same.yaml");
    assert_eq!(explicit("same.yaml"), explicit("tiny"));
    folder.expect(
        0,
        "new --from same.yaml --name tiny --registers 9 -o roomy.yaml",
    );
    assert_eq!(
        explicit("roomy.yaml"),
        explicit("tiny").replace("registers: 4", "registers: 9")
    );
    folder.expect(
        0,
        "new --from tiny --neighbours all --bus-holds false -o all.yaml",
    );
    let all = explicit("all.yaml");
    assert!(
        all.matches("[1, 2, 3]").count() == 4 && all.contains("bus_holds: false"),
        "{all}"
    );
    let units = "BR,MEM,ALU,DIST,ALU,SHIFT,DIST,ALU,DIST,ALU,SHIFT,DIST,ALU";
    folder.expect(0, &format!("new --units {units} -o black-arrow.yaml"));
    assert_eq!(explicit("black-arrow.yaml"), explicit("black-arrow"));
}

#[test]
fn a_tile_written_in_another_folder_still_finds_its_instruction_set() {
    let folder = Folder::new();
    fs::create_dir(folder.path("in")).unwrap();
    let isa = "{name: more, extends: black-arrow-0.5, unit_types: {NEW: {runs: [icopy]}}}";
    fs::write(folder.path("more.yaml"), isa).unwrap();
    folder.expect(0, "new --isa more.yaml --units BR,MEM,NEW -o in/a.yaml");
    folder.expect(0, "new --from in/a.yaml -o b.yaml");
    folder.expect(0, "gen b.yaml --emit tile -o in/c.yaml");
    assert!(folder.read("in/c.yaml").contains("isa: ../more.yaml\n"));
    folder.expect(0, "check in/c.yaml");
}

#[test]
fn new_overwrites_nothing_unasked_and_writes_nothing_invalid() {
    let folder = Folder::new();
    fs::write(folder.path("kept.yaml"), "kept").unwrap();
    for (options, cause) in [
        ("", "kept.yaml already exists; `--force`"),
        ("--force --units BR,MEM,AUL", "did you mean `ALU`?"),
        ("--force --units MEM,ALU", "no BR unit"),
        ("--force --buses 300", "from 0 to 256"),
        ("--force --buses 0 --radius 0", "no route"),
    ] {
        let (_, error) = folder.expect(1, &format!("new -o kept.yaml {options}"));
        assert!(error.contains(cause), "{options}: {error}");
        assert_eq!(folder.read("kept.yaml"), "kept");
    }
    folder.expect(0, "new -o kept.yaml --force");
    assert_eq!(
        folder.read("kept.yaml"),
        folder.expect(0, "new --name kept").0
    );
}

#[test]
fn a_tile_is_told_which_type_of_unit_it_lacks() {
    let folder = Folder::new();
    for (units, body, lacking) in [
        ("BR,MEM,SHIFT", "return a + b;", "has no ALU unit"),
        ("BR,MEM,SHIFT", "return a >= b;", "has no ALU unit"),
        ("BR,MEM,SHIFT", "printLn(a); return 0;", "has no ALU unit"),
        ("BR,MEM", "return a >> b;", "has no SHIFT unit"),
    ] {
        fs::write(
            folder.path("f.kc"),
            format!("int f(int a, int b) {{ {body} }}"),
        )
        .unwrap();
        folder.expect(0, &format!("new --units {units} --force -o few.yaml"));
        let (_, error) = folder.expect(1, "compile f.kc --target few.yaml");
        assert!(error.contains(lacking), "{body} {error}");
    }
}

#[test]
fn any_name_stays_a_name() {
    let folder = Folder::new();
    for name in ["</script>", "=1+1", "a\"b", "{a:", "#1", "12"] {
        folder.expect(0, &format!("new --name {name} --force -o odd.yaml"));
        assert!(
            folder
                .expect(0, "check odd.yaml")
                .0
                .starts_with(&format!("{name} is valid"))
        );
    }
    let output = folder
        .command("new --name")
        .arg("a\nbuses: 9")
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("a name is one line"));
}

#[cfg(unix)]
#[test]
fn bash_completes_commands_options_and_values() {
    let folder = Folder::new();
    fs::write(
        folder.path("bowyer.bash"),
        folder.expect(0, "completions bash").0,
    )
    .unwrap();
    for (words, completed) in [
        ("sch", "schema"),
        ("new --un", "--units"),
        ("compile --emit ba", "bach"),
    ] {
        let script = format!(
            r#"source bowyer.bash; COMP_WORDS=(bowyer {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _bowyer bowyer "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD - 1]}}"; echo "${{COMPREPLY[@]}}""#
        );
        let mut bash = std::process::Command::new("bash");
        let output = bash
            .args(["-c", &script])
            .current_dir(&folder.0)
            .output()
            .unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), completed);
    }
}
