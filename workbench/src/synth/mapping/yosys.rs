//! Runs Yosys on one module.
//!
//! Each run has a folder of its own, with files of fixed names, and the cells are named after their
//! functions. So no path or name of the user's stands in a script.

use super::module::Module;
use super::source::Files;
use crate::process::Workspace;
use crate::synth::liberty::Library;
use bowyer_runtime::Error;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::AtomicBool;

/// `-mux_undef` lets an x be whatever is cheapest. ABC keeps the operators' structure, since its
/// stronger passes take many times as long, and turn fast adders into slow ones.
///
/// Yosys would give ABC unquoted absolute paths, but for `-nocleanup` and our own `read_library`.
const SCRIPT: &str = "\
read_verilog -lib ports.v
read_verilog -defer module.v
hierarchy -check -top stub
delete stub
hierarchy -auto-top
proc -norom
flatten
opt_expr -mux_undef -undriven
opt_reduce -fine
opt_clean
memory_collect
memory_map
opt_expr -mux_undef -undriven
opt_merge
wreduce
alumacc
opt_clean
techmap -map choice.v t:$pmux
techmap
opt_expr -mux_undef -undriven
opt_merge t:$_DFF_P_
opt_dff -nodffe -nosdff
opt_clean -purge
setundef -zero
abc -nocleanup -script +read_library,cells.genlib;strash;balance;rewrite;balance;&get,-n;&nf,-R,10;&put
opt_clean -purge
write_json module.json
";

/// A `case` as a sum of products. Yosys's own form has a further multiplexer for the default.
const CHOICE: &str = "\
(* techmap_celltype = \"$pmux\" *)
module choice #(parameter WIDTH = 1, parameter S_WIDTH = 1) (
    input [WIDTH-1:0] A, input [WIDTH*S_WIDTH-1:0] B, input [S_WIDTH-1:0] S, output [WIDTH-1:0] Y
);
  wire [WIDTH*(S_WIDTH+1)-1:0] sums;
  assign sums[0+:WIDTH] = A & {WIDTH{!S}};
  genvar i;
  for (i = 0; i < S_WIDTH; i = i + 1)
    assign sums[(i+1)*WIDTH+:WIDTH] = sums[i*WIDTH+:WIDTH] | B[i*WIDTH+:WIDTH] & {WIDTH{S[i]}};
  assign Y = sums[S_WIDTH*WIDTH+:WIDTH];
endmodule
";

pub struct Yosys {
    program: PathBuf,
    version: String,
    genlib: String,
}

impl Yosys {
    pub fn find(library: &Library) -> Result<Yosys, Error> {
        let named = std::env::var_os("BOWYER_YOSYS").filter(|it| !it.is_empty());
        let mut program = PathBuf::from(named.unwrap_or(OsString::from("yosys")));
        if program.components().count() > 1 {
            program = std::path::absolute(&program).unwrap_or(program);
        }
        let version = match Command::new(&program).arg("-V").output() {
            Ok(output) if output.status.success() => Ok(output.stdout),
            Ok(output) => Err(output.status.to_string()),
            Err(cause) => Err(cause.to_string()),
        };
        let help = "install Yosys with `apt install yosys`, or set BOWYER_YOSYS to its path; \
            `--estimate` needs no tool";
        let version = version.map_err(|cause| {
            Error::new(format!("cannot run {}: {cause}", program.display())).help(help)
        })?;
        Ok(Yosys {
            program,
            version: String::from_utf8_lossy(&version).into(),
            genlib: genlib(library),
        })
    }

    /// All that a run's result depends on.
    pub fn inputs<'a>(&'a self, files: &'a Files) -> [(&'static str, &'a str); 6] {
        [
            ("version", &self.version),
            ("script.ys", SCRIPT),
            ("choice.v", CHOICE),
            ("cells.genlib", &self.genlib),
            ("ports.v", &files.ports),
            ("module.v", &files.module),
        ]
    }

    pub fn run(&self, name: &str, files: &Files, interrupt: &AtomicBool) -> Result<Module, Error> {
        let workspace = Workspace::new(interrupt)?;
        for (name, text) in self.inputs(files) {
            workspace.write(name, text)?;
        }
        let mut command = Command::new(&self.program);
        command.args(["-q", "-s", "script.ys"]);
        workspace.complete(command, &format!("Yosys failed on the module {name}"))?;
        let json = std::fs::read(workspace.path("module.json")).map_err(|it| it.to_string());
        json.and_then(|it| Module::from_yosys(&it))
            .map_err(|cause| {
                Error::new(format!(
                    "cannot read Yosys's netlist of the module {name}: {cause}"
                ))
            })
    }
}

/// The smallest gate of each function, in ABC's format, with its delays at a usual load. A NAND
/// gate's area and an FO4 delay are each 100, whatever the library's units.
fn genlib(library: &Library) -> String {
    let technology = &library.technology;
    let mut text = "GATE gate0 0 y=CONST0;\nGATE gate65535 0 y=CONST1;\n".to_owned();
    for (function, family) in &library.families {
        let cell = library.cell(family[0]);
        let pins = || (0..cell.inputs.len()).zip('a'..);
        let product = |row: usize| {
            let literal = |(bit, name)| format!("{}{name}", ["!", ""][row >> bit & 1usize]);
            Vec::from_iter(pins().map(literal)).join("*")
        };
        let rows = (0..1 << cell.inputs.len()).filter(|&row| function.at(row));
        let formula = Vec::from_iter(rows.map(product)).join("+");
        let area = 100.0 * cell.area / technology.gate_area;
        text += &format!("GATE gate{} {area:.0} y={formula};\n", function.0);
        for (index, name) in pins() {
            let delay = cell.inputs[index].delay(3.0 * technology.gate_pf, technology.fo4_ns);
            let delay = (100.0 * delay / technology.fo4_ns).max(1.0);
            text += &format!("  PIN {name} UNKNOWN 1 999 {delay:.0} 0 {delay:.0} 0\n");
        }
    }
    text
}
