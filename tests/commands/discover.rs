//! `discover`.

use crate::Folder;
use serde_json::Value;

const HASH: &str = "unsigned hash(unsigned h, int n) {
  while (n--)
    h = (h * h + n) ^ (h >> 13);
  return h;
}";
const MIX: &str = "unsigned mix(unsigned h, int n) {
  while (n--)
    h = (h + n) ^ (h >> 7);
  return h;
}";
const SPACE: &str = "base: base.yaml
programs: [{file: hash.kc, arguments: 5 200}, {file: mix.kc, arguments: 5 200}]
check: [{file: sum.kc, arguments: '@a.txt 3 -90'}]
";
const BASE: &str =
    "{name: base, isa: black-arrow-0.5, buses: 1, registers: 4, neighbours: all, width: 32,
    units: [BR, {type: MEM, latency: 2}, ALU, SHIFT]}";

fn folder() -> Folder {
    let folder = Folder::new();
    for (name, text) in [
        ("hash.kc", HASH),
        ("mix.kc", MIX),
        ("space.yaml", SPACE),
        ("base.yaml", BASE),
    ] {
        folder.put(name, text);
    }
    folder
}

/// The cells of the table's row that starts with this word.
fn row<'t>(table: &'t str, first: &str) -> Vec<&'t str> {
    let mut rows = table
        .lines()
        .map(|it| Vec::from_iter(it.split_whitespace()));
    rows.find(|it| it.first() == Some(&first))
        .unwrap_or_else(|| panic!("no {first} in {table}"))
}

#[test]
fn the_operations_save_what_the_table_says_and_fit_their_cycles() {
    let folder = folder();
    let (table, _) = folder.expect(0, "discover space.yaml --count 2 -o isa.yaml");
    folder.expect(0, "new --from base.yaml --isa isa.yaml -o tile.yaml");
    for program in ["hash", "mix"] {
        let cells = row(&table, program);
        for (tile, cycles) in [("base", cells[1]), ("tile", cells[2])] {
            let line =
                format!("run {program}.kc --target {tile}.yaml --solver fast --verify -- 5 200");
            assert!(
                folder
                    .expect(0, &line)
                    .1
                    .starts_with(&format!("{cycles} cycles")),
                "{table}"
            );
        }
    }
    let left = |program| {
        row(&table, program)[3]
            .trim_end_matches('%')
            .parse::<f64>()
            .unwrap()
    };
    assert!(
        left("mix") < 70.0 && left("hash") <= 100.0 && row(&table, "sum").contains(&"checked"),
        "{table}"
    );
    assert!(
        table.contains("mix.kc:3") && folder.read("isa.yaml").contains("# operation"),
        "{table}"
    );

    let estimate: Value = folder
        .expect(0, "synth tile.yaml --estimate --report -")
        .0
        .parse()
        .unwrap();
    let prices = estimate["operations"].as_array().unwrap();
    let delay = |name| {
        prices.iter().find(|it| it["operation"] == name).unwrap()["delay_ns"]
            .as_f64()
            .unwrap()
    };
    let names = Vec::from_iter(
        table
            .lines()
            .skip(1)
            .map_while(|it| it.split_whitespace().next()),
    );
    assert!((1..=2).contains(&names.len()), "{table}");
    // Each further operation lengthens the multiplexers a little.
    assert!(
        names.iter().all(|&it| delay(it) < 1.1 * delay("imul")),
        "{table}"
    );

    let again = folder
        .expect(0, "discover space.yaml --count 2 --jobs 1 -o -")
        .0;
    assert_eq!(
        again.replace("name: discovered", "name: isa"),
        folder.read("isa.yaml")
    );
}

#[test]
fn a_longer_period_lets_a_longer_chain_pass_as_one_cycle() {
    let folder = folder();
    folder.change("space.yaml", ", {file: mix.kc, arguments: 5 200}", "");
    let product_in_one_cycle = |isa: String| isa.contains("a * a") && isa.contains("latency: 1");
    assert!(!product_in_one_cycle(
        folder.expect(0, "discover space.yaml --count 1 -o -").0
    ));
    folder.change("space.yaml", "check", "period: 30\ncheck");
    assert!(product_in_one_cycle(
        folder.expect(0, "discover space.yaml --count 1 -o -").0
    ));
}

#[test]
fn with_nothing_to_gain_the_set_is_empty_and_no_input_is_replaced() {
    let folder = folder();
    for input in ["space.yaml", "base.yaml", "mix.kc"] {
        let before = folder.read(input);
        folder.expect(2, &format!("discover space.yaml -o {input}"));
        assert_eq!(folder.read(input), before);
    }
    folder.put("one.kc", "int one() { return 1; }");
    folder.put(
        "space.yaml",
        "name: \"a\\\"b: [c\"\nbase: base.yaml\nprograms: [one.kc]",
    );
    assert!(
        folder
            .expect(0, "discover space.yaml -o isa.yaml")
            .0
            .starts_with("None of")
    );
    folder.expect(0, "new --from base.yaml --isa isa.yaml -o tile.yaml");
}
