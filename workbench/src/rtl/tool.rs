//! The two Verilog simulators: finding them, choosing between them, and building a design with them.

use crate::process::Workspace;
use bowyer_runtime::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// In the time that Verilator takes to build a tile, Icarus runs about so many of its cycles.
const CYCLES_PER_BUILD: u64 = 50_000;

const VERILATOR_OPTIONS: [&str; 13] = [
    "--binary",
    "-DCOMPARE",
    // An idle operator then has inputs of 0, and is passed over.
    "--x-assign",
    "0",
    "-Wno-fatal",
    "-Wno-lint",
    "-Wno-style",
    "--top-module",
    "testbench",
    "-j",
    "0",
    "-MAKEFLAGS",
    "OPT_FAST=-O1",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Icarus,
    Verilator,
}

impl Tool {
    pub fn name(self) -> &'static str {
        match self {
            Tool::Icarus => "Icarus",
            Tool::Verilator => "Verilator",
        }
    }

    /// The installed tools, or just the one that is `wanted`. It is an error if there is none.
    pub fn installed(wanted: Option<Tool>) -> Result<Vec<Tool>, Error> {
        let candidates = wanted.map_or(vec![Tool::Icarus, Tool::Verilator], |it| vec![it]);
        let found = Vec::from_iter(candidates.into_iter().filter(|it| it.is_installed()));
        let (missing, packages) = match wanted {
            _ if !found.is_empty() => return Ok(found),
            Some(Tool::Icarus) => ("Icarus Verilog (`iverilog`)", "iverilog"),
            Some(Tool::Verilator) => ("Verilator 5 (`verilator`)", "verilator g++ make"),
            None => ("Icarus Verilog (`iverilog`) or Verilator 5", "iverilog"),
        };
        Err(Error::new(format!(
            "running the Verilog needs {missing}, which is not on the path"
        ))
        .help(format!(
            "on Debian or Ubuntu, run `sudo apt install {packages}`"
        )))
    }

    /// The command that runs what it has built.
    pub(super) fn command(self, built: &Path) -> Command {
        if self == Tool::Verilator {
            return Command::new(built);
        }
        let mut command = Command::new("vvp");
        command.arg("-n").arg(built);
        command
    }

    fn is_installed(self) -> bool {
        let says = |program: &str, option: &str| {
            let run = Command::new(program)
                .arg(option)
                .stdin(Stdio::null())
                .output();
            Some(String::from_utf8_lossy(&run.ok()?.stdout).into_owned())
        };
        let major = |text: String| text.split([' ', '.']).nth(1)?.parse::<u32>().ok();
        match self {
            Tool::Icarus => says("vvp", "-V").and(says("iverilog", "-V")).is_some(),
            Tool::Verilator => {
                says("verilator", "--version").and_then(major) >= Some(5)
                    && says("make", "--version").is_some()
            }
        }
    }
}

/// A tile's Verilog with its testbench.
pub struct Design<'a> {
    pub tile: String,
    pub testbench: String,
    /// The folder that keeps Verilator's builds.
    pub cache: Option<&'a Path>,
}

impl Design<'_> {
    pub const FILES: [&'static str; 2] = ["tile.v", "testbench.v"];

    /// The tool for a run of so many cycles.
    pub fn choose(&self, wanted: Option<Tool>, cycles: u64) -> Result<Tool, Error> {
        if wanted != Some(Tool::Icarus) && self.cached().is_some_and(|it| it.is_file()) {
            return Ok(Tool::Verilator);
        }
        Ok(match Tool::installed(wanted)?[..] {
            [only] => only,
            _ if cycles < CYCLES_PER_BUILD => Tool::Icarus,
            _ => Tool::Verilator,
        })
    }

    /// Builds the design for comparisons, and gives the file that results.
    pub fn build(&self, tool: Tool, workspace: &Workspace) -> Result<PathBuf, Error> {
        let build = |program: &str, options: &[&str]| {
            workspace.write(Self::FILES[0], &self.tile)?;
            workspace.write(Self::FILES[1], &self.testbench)?;
            let mut command = Command::new(program);
            command.args(options).args(Self::FILES);
            workspace.complete(
                command,
                &format!("{} cannot build the Verilog", tool.name()),
            )
        };
        Ok(match (tool, self.cached()) {
            (Tool::Icarus, _) => {
                build("iverilog", &["-g2012", "-DCOMPARE", "-s", "testbench"])?;
                workspace.path("a.out")
            }
            (Tool::Verilator, Some(kept)) if kept.is_file() => kept,
            (Tool::Verilator, place) => {
                build("verilator", &VERILATOR_OPTIONS)?;
                let built = workspace.path("obj_dir/Vtestbench");
                // A cache that cannot be written only costs time.
                _ = place.map(|place| keep(&built, &place));
                built
            }
        })
    }

    /// Where Verilator's build of this design is kept.
    fn cached(&self) -> Option<PathBuf> {
        let mut hasher = blake3::Hasher::new();
        let machine = [std::env::consts::ARCH, std::env::consts::OS];
        for part in [
            &[&*self.tile, &self.testbench][..],
            &VERILATOR_OPTIONS,
            &machine,
        ]
        .concat()
        {
            hasher.update(part.as_bytes()).update(&[0]);
        }
        let name = format!("verilated-{}", &hasher.finalize().to_hex()[..32]);
        std::path::absolute(self.cache?.join(name)).ok()
    }
}

/// Copies a file so that another process sees all of it or nothing.
fn keep(file: &Path, place: &Path) -> std::io::Result<()> {
    let folder = place.parent().unwrap_or(place);
    fs::create_dir_all(folder)?;
    let draft = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
    fs::copy(file, &draft)?;
    Ok(draft.persist(place)?)
}
