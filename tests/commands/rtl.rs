//! `rtl` and `run --rtl`: the testbench under both tools, and the comparison with the simulator.

use crate::Folder;
use crate::common::available;
use std::fs::{self, File};
use std::process::{Command, Output, Stdio};

const HEADER: &str = "1 1\n4 BR MEM ALU SHIFT\n0\n";

/// A tile with few operations, which the tools build quickly.
const TILE: &str = "{name: small, isa: isa.yaml, buses: 1, registers: 4, memory: 4096, code_memory: 16384,
  neighbours: all, units: [BR, {type: MEM, latency: 3},
  {type: ALU, only: [icopy, const, iadd.1s32, idiv.1s32, print, printLn, printChar, vprintLn, hostCall, show, wide]},
  {type: SHIFT, only: [icopy, ishl.1s32]}]}";
const ISA: &str = r#"{name: showing, extends: black-arrow-0.5, operations: {
  show: {units: [ALU], types: [4f32], operands: [a], meaning: 'print(each(a), "\n")'},
  wide: {units: [ALU], types: [1s64, 1u64, w], operands: [a], meaning: 'print(a, "\n")'}}}"#;

impl Folder {
    /// `None` if Icarus is missing.
    fn for_verilog() -> Option<Self> {
        let folder = available("iverilog", &["-V"]).then(Folder::new)?;
        folder.put("tile.yaml", TILE);
        folder.put("isa.yaml", ISA);
        Some(folder)
    }

    /// `;` breaks a line.
    fn put_listing(&self, body: &str) {
        self.put("a.s", &format!("{HEADER}{}", body.replace(';', "\n")));
    }

    /// Runs a command in the folder `out`, with `a.txt` as its input.
    fn shell(&self, line: &str) -> Output {
        let mut command = Command::new("sh");
        command.args(["-c", line]).current_dir(self.path("out"));
        command
            .stdin(File::open(self.path("a.txt")).unwrap())
            .output()
            .unwrap()
    }
}

fn hex(bytes: impl IntoIterator<Item = u8>) -> String {
    bytes.into_iter().map(|it| format!("{it:02x}")).collect()
}

/// A listing that prints and returns numbers of every kind, and all that the testbench must print for it.
fn numbers() -> (String, String) {
    let mut rng = fastrand::Rng::with_seed(1);
    let edges = [
        0.0,
        -0.0,
        1.0,
        0.1,
        1e-4,
        9.9e-5,
        1e16,
        1e15,
        1e-45,
        16_777_216.0,
        8_388_608.5,
        2_097_152.25,
    ];
    let mut floats = Vec::from(edges.map(|it: f64| it as f32));
    floats.extend([f32::NAN, f32::NEG_INFINITY, f32::MAX, f32::MIN_POSITIVE]);
    floats.extend(
        (1..255)
            .step_by(bowyer_random::stride(16))
            .map(|it| f32::from_bits(it << 23)),
    );
    floats.resize_with(if bowyer_random::thorough() { 600 } else { 80 }, || {
        f32::from_bits(rng.u32(..))
    });
    let mut doubles = Vec::from(edges);
    doubles.extend([f64::INFINITY, f64::MAX, f64::MIN_POSITIVE, 5e-324, 1e23]);
    doubles.extend((0..8).map(|_| f64::from_bits(rng.u64(..0x7ff << 52))));

    let mut body = format!(
        ".data 1024 {};",
        hex(floats.iter().flat_map(|it| it.to_le_bytes()))
    );
    let mut printed = String::new();
    for (address, four) in (1024..).step_by(16).zip(floats.chunks(4)) {
        body += &format!("* 1 ld u128 2 i {address} i 0;*;*;* 2 show 4f32 1 b 1;");
        printed += &(Vec::from_iter(four.iter().map(f32::to_string)).join(" ") + "\n");
    }
    body += "* 2 const 4s32 1 i -2;* 2 wide u128 1 b 2;* 2 wide s64 1 b 2;* 2 wide u64 1 b 2;* 2 vprintLn 4s8 1 b 2;\
             * 2 printChar u8 1 i 0;* 2 printChar u8 1 i 200;* 2 print s32 1 i -2147483648;";
    printed += "340282366841710300930663525760219742206\n-4294967298\n18446744069414584318\n-2 -1 -1 -1\n\0\u{fffd}-2147483648\n";

    let rest = "ffffffffffffffff 0100 007c cdbd 02 80 0000803f".replace(' ', "");
    body += &format!(
        ".data 16 {}{rest};",
        hex(doubles.iter().flat_map(|it| it.to_le_bytes()))
    );
    body += &format!(
        ".result 16 {{f64[{}],u64,f16[2],bf16,bool,s8,f32}}",
        doubles.len()
    );
    let doubles = Vec::from_iter(doubles.iter().map(|it| format!("{it:?}"))).join(", ");
    let cycles = floats.len() + 8;
    let rest = "18446744073709551615, 5.9604645e-8, inf, -0.100097656, 1, -128, 1.0";
    (
        body,
        printed + &format!("cycles={cycles} returned={{{doubles}, {rest}}}\n"),
    )
}

/// Copies a byte of input to standard error, tries a file, and fetches seven bytes to an odd address.
const REQUESTS: &str = ".common 000102030405060708; .result 4; * 2 hostCall u32 2 i 2 i 0; * 2 hostCall u32 2 i 513 b 2;\
    * 2 hostCall u32 2 i 776 i 102; * 2 hostCall u32 2 i 777 i 22; 1 cmGetD none 3 i 3 i 2 i 7;\
    * 2 printLn s32 1 b 2; * 2 hostCall u32 2 i 769 i 33; *";

/// One build of the testbench runs several programs.
fn check_testbench(folder: &Folder, build: &str, run: &str) {
    let mut design = None;
    let mut outcome = |body: &str| {
        folder.put_listing(body);
        folder.expect(0, "rtl a.s --target tile.yaml --max-cycles 700 -o out");
        let texts = ["out/tile.v", "out/testbench.v"].map(|it| folder.read(it));
        let first = design.get_or_insert_with(|| {
            let built = folder.shell(build);
            assert!(
                built.status.success(),
                "{}",
                String::from_utf8_lossy(&built.stderr)
            );
            texts.clone()
        });
        assert!(*first == texts, "the Verilog depends on the program");
        let output = folder.shell(run);
        let [printed, errors] =
            [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
        (output.status.code().unwrap(), printed, errors)
    };
    let (body, printed) = numbers();
    assert_eq!(outcome(&body), (0, printed, String::new()));
    let printed = format!("-13\ncycles=7 returned={}\n", 0x0605_0403);
    assert_eq!(outcome(REQUESTS), (0, printed, "1".into()));
    assert_eq!(outcome("").1, "cycles=0\n");
    let exited = ".data 0 feffffff0000000001; .result 0 f64; *";
    assert_eq!(outcome(exited).1, "cycles=1 returned=-2\n");
    for (fault, cause) in [
        ("2 idiv s32 2 i 1 i 0", "division by zero, in cycle 1"),
        ("1 ld s32 2 i 0 i 3735879681", "stack overflow"),
        (
            "1 st s32 3 i 0 i 4096 i 0",
            "address 4096 reaches outside local",
        ),
        ("0 brz s32 2 i 0 i 1", "cycle limit of 700"),
    ] {
        let (status, printed, errors) = outcome(&format!("* 2 print s32 1 i 5; * {fault}; *; *"));
        assert!(
            status == 1 && printed == "5" && errors.contains(cause),
            "{status} {printed} {errors}"
        );
    }
}

#[test]
fn the_testbench_runs_under_icarus() {
    if let Some(folder) = Folder::for_verilog() {
        check_testbench(
            &folder,
            "iverilog -g2012 tile.v testbench.v",
            "vvp -n a.out",
        );
    }
}

#[test]
fn the_testbench_runs_under_verilator() {
    if let Some(folder) = Folder::for_verilog().filter(|_| available("verilator", &["--version"])) {
        let build = "verilator --binary --x-assign 0 --top-module testbench tile.v testbench.v -MAKEFLAGS 'OPT_FAST=-O0 OPT_GLOBAL=-O0'";
        check_testbench(&folder, build, "obj_dir/Vtestbench");
    }
}

#[test]
fn a_compiled_program_agrees_with_its_arguments_and_its_faults() {
    let Some(folder) = Folder::for_verilog() else {
        return;
    };
    let line = "run sum.kc --target tiny --solver fast --rtl-tool icarus --verify --report r.json -- @a.txt";
    let (printed, summary) = folder.expect(0, &format!("{line} 3 -90"));
    assert!(
        printed == "-10\n" && summary.ends_with("verified, the Verilog agrees under Icarus\n"),
        "{summary}"
    );
    assert!(folder.read("r.json").contains(r#""rtl": "Icarus""#));
    let (_, error) = folder.expect(1, &format!("{line} 0 0"));
    assert!(
        error.contains("agrees up to") && error.contains("division by zero"),
        "{error}"
    );
}

#[test]
fn input_and_files_are_used_once() {
    let Some(folder) = Folder::for_verilog() else {
        return;
    };
    folder.put_listing(REQUESTS);
    let mut command = folder.command("run a.s --target tile.yaml --rtl --files .");
    let output = command
        .stdin(File::open(folder.path("a.txt")).unwrap())
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.stdout == b"0\n" && errors.starts_with("17 cycles") && errors.contains("agrees"),
        "{errors}"
    );
    assert_eq!(folder.read("f"), "!");
}

#[test]
fn a_broken_operation_link_or_latency_is_named() {
    let Some(folder) = Folder::for_verilog() else {
        return;
    };
    folder.put_listing(
        ".data 8 05; * 1 ld s32 2 i 8 i 0; * 3 ishl s32 2 i 1 i 4; * 2 iadd s32 2 b 3 i 3; * 1 st s32 3 b 2 i 32 i 0;\
         * 2 printLn s32 1 b 1; *",
    );
    let (tile, _) = folder.expect(0, "gen tile.yaml --emit verilog");
    let compare = |status, text: &str| {
        folder.put("mine.v", text);
        folder
            .expect(status, "run a.s --target tile.yaml --rtl-file mine.v")
            .1
    };
    compare(0, &tile);
    let adder = "register e2, in cycle 3 at bundle 3";
    for (module, old, new, difference) in [
        ("tile_u2_alu", ".b(adder0_b)", ".b(~adder0_b)", adder),
        (
            "tile_interconnect",
            "u2_alu_source0 = e3",
            "u2_alu_source0 = e1",
            adder,
        ),
        (
            "tile_u1_mem",
            "(1)) result_held0",
            "(2)) result_held0",
            "register e1, in cycle 3 at bundle 3",
        ),
        (
            "tile_memory",
            ".LATENCY(3)",
            ".LATENCY(4)",
            "the byte at address 32",
        ),
        (
            "tile_control",
            "cycles + 1'b1",
            "cycles + 2'd2",
            "has counted 12 cycles, but its clock gave 6",
        ),
        (
            "tile_control",
            "issuing && !contended",
            "1'b0",
            "how they end, in cycle 0",
        ),
        ("tile_control", "endmodule", "", "Icarus cannot build"),
    ] {
        let start = tile.find(&format!("module {module} ")).unwrap();
        let end = start + tile[start..].find("endmodule").unwrap() + "endmodule".len();
        assert!(tile[start..end].contains(old), "{old}");
        let error = compare(
            1,
            &[
                &tile[..start],
                &tile[start..end].replace(old, new),
                &tile[end..],
            ]
            .concat(),
        );
        assert!(error.contains(difference), "{new}: {error}");
    }
}

#[test]
fn a_program_that_divides_by_an_undefined_value_is_not_blamed_on_the_verilog() {
    let Some(folder) = Folder::for_verilog() else {
        return;
    };
    folder.put_listing("* 2 idiv s32 2 i 1 r 3");
    let (_, error) = folder.expect(1, "run a.s --target tile.yaml --rtl");
    assert!(error.contains("uses an undefined value"), "{error}");
}

#[test]
fn a_load_of_one_cycle_closes_no_loop_through_an_adder() {
    let Some(folder) = Folder::for_verilog().filter(|_| available("verilator", &["--version"]))
    else {
        return;
    };
    let fused = r#"operations: {
      ldadd: {units: [MEM], types: [1s32], operands: [a, address at], meaning: a + load(at)},"#;
    folder.put("isa.yaml", &ISA.replace("operations: {", fused));
    folder.put("tile.yaml", &TILE.replace("latency: 3", "latency: 1"));
    folder.put_listing(
        ".data 8 05; * 1 ldadd s32 2 i 2 i 8; * 1 ld s32 2 b 1 i 1; * 2 printLn s32 1 b 1",
    );
    assert_eq!(
        folder.expect(0, "run a.s --target tile.yaml --rtl").0,
        "5\n"
    );
    folder.expect(0, "rtl a.s --target tile.yaml -o out");
    let lint = folder.shell("verilator --lint-only -Wall tile.v");
    assert!(
        lint.status.success(),
        "{}",
        String::from_utf8_lossy(&lint.stderr)
    );
}

#[test]
fn a_missing_tool_is_named_with_its_package() {
    let folder = Folder::new();
    for (option, package) in [("--rtl", "iverilog"), ("--rtl-tool verilator", "verilator")] {
        let output = folder
            .command(&format!("run forever.kc {option}"))
            .env("PATH", "")
            .output()
            .unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(1) && error.contains(&format!("apt install {package}")),
            "{error}"
        );
    }
}

#[test]
fn no_input_is_written_over() {
    let folder = Folder::new();
    folder.put("local.hex", "1 2 3");
    let (_, error) = folder.expect(2, "rtl sum.kc -o . -- @local.hex 3 0");
    assert!(
        error.contains("also an input") && !folder.path("tile.v").exists(),
        "{error}"
    );
    folder.expect(2, "run forever.kc --rtl-file local.hex -o local.hex");
    folder.expect(2, "rtl forever.kc -o local.hex");
    assert_eq!(folder.read("local.hex"), "1 2 3");
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_a_comparison_and_leaves_nothing_behind() {
    let Some(folder) = Folder::for_verilog() else {
        return;
    };
    folder.put_listing("* 0 brz s32 2 i 0 i 0");
    fs::create_dir(folder.path("tmp")).unwrap();
    let mut command =
        folder.command("run a.s --target tile.yaml --rtl-tool icarus --max-cycles 3000000");
    let mut child = command
        .env("TMPDIR", folder.path("tmp"))
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let workspaces = || fs::read_dir(folder.path("tmp")).unwrap().flatten();
    while !workspaces().any(|it| it.path().join("answers.hex").exists())
        && child.try_wait().unwrap().is_none()
    {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    Command::new("sh")
        .args(["-c", &format!("kill -INT {}", child.id())])
        .status()
        .unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("interrupted"));
    assert_eq!((output.status.code(), workspaces().count()), (Some(1), 0));
}
