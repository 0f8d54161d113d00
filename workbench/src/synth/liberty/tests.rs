use super::*;

/// Four cells. Each takes 0.02 ns, and 2 ns more for each picofarad, in whatever units.
fn text(time_unit: &str, per_ns: f64, load_unit: &str, per_pf: f64) -> String {
    let table = |kind| {
        let (light, heavy) = (0.02 * per_ns, 0.22 * per_ns);
        format!("{kind}(t) {{ values(\"{light}, {heavy}\", \\\n \"{light}, {heavy}\"); }}\n")
    };
    let tables = [
        "cell_rise",
        "cell_fall",
        "rise_transition",
        "fall_transition",
    ]
    .map(table);
    let output = |function, related| {
        let timing = format!(
            "timing() {{ related_pin : \"{related}\"; {} }}",
            tables.concat()
        );
        format!("pin(Y) {{ direction : output; function : \"{function}\"; {timing} }}")
    };
    let input = |names, rest: &str| {
        format!(
            "pin({names}) {{ direction : input; capacitance : {}; {rest} }}",
            0.01 * per_pf
        )
    };
    let setup = ["rise", "fall"].map(|it| format!("{it}_constraint(scalar) {{ values(\"0\"); }}"));
    let setup = format!(
        "timing() {{ timing_type : setup_rising; {} }}",
        setup.concat()
    );
    let state = "ff(S, T) { next_state : D; clocked_on : C; clear : \"R'\"; }";
    let cells = [
        ("NOT", input("A", "") + &output("A'", "A")),
        ("BUF", input("A", "") + &output("A", "A")),
        ("NAND", input("A, B", "") + &output("!(A B)", "A B")),
        (
            "DFF",
            input("C, R", "") + &input("D", &setup) + state + &output("T", "C"),
        ),
    ];
    let cells = cells.map(|(name, pins)| format!("cell({name}) {{ area : 3; {pins} }}\n"));
    format!(
        "/* A sample. */ library(small) {{\n time_unit : \"{time_unit}\"\n nom_voltage : 2;
        capacitive_load_unit({load_unit});
        lu_table_template(t) {{ variable_1 : input_net_transition; index_1(\"0, {per_ns}\");
          variable_2 : total_output_net_capacitance; index_2(\"0, {}\"); }}\n{}}}",
        0.1 * per_pf,
        cells.concat()
    )
}

#[test]
fn any_units_give_the_same_figures() {
    for text in [
        text("1ns", 1.0, "1, pf", 1.0),
        text("1ps", 1e3, "1, ff", 1e3),
        text("100ps", 10.0, "10.0, fF", 100.0),
    ] {
        let it = Library::parse(&text).unwrap().technology;
        for (found, wanted) in [(it.fo4_ns, 0.1), (it.gate_pf, 0.01), (it.clock_pj, 0.04)] {
            assert!((found - wanted).abs() < 1e-9, "{it:?}");
        }
    }
}

#[test]
fn a_flip_flop_may_invert_and_have_a_reset() {
    let library = Library::parse(&text("1ns", 1.0, "1, pf", 1.0)).unwrap();
    let cell = library.cell(library.flip_flop);
    assert_eq!(cell.function, Function::INVERTER);
    assert_eq!(
        cell.clocking.as_ref().unwrap().ties,
        [("R".to_owned(), true)]
    );
}

#[test]
fn damage_is_named_with_its_line() {
    let good = text("1ns", 1.0, "1, pf", 1.0);
    for (from, to, line, cause) in [
        ("1ns", "1 week", 2, "unknown unit"),
        ("0.02, 0.22", "0.02", 7, "has 3 values, and needs 4"),
        ("0.02, 0.22", "0.02, nan", 7, "not a number"),
        ("0, 0.1", "0.1, 0", 7, "rising values"),
        ("\"A'\"", "\"Z\"", 7, "not an expression"),
        ("clocked_on : C", "clocked_on : !C", 1, "no plain flip-flop"),
        (
            "cell(NAND) {",
            "cell(NAND) { dont_use : true;",
            1,
            "no NAND gate",
        ),
    ] {
        let mistake = Library::parse(&good.replacen(from, to, 1)).err().unwrap();
        assert!(
            mistake.0 == line && mistake.1.contains(cause),
            "{mistake:?}"
        );
    }
    for length in 0..good.len() {
        assert!(Library::parse(&good[..length]).is_err());
    }
}
