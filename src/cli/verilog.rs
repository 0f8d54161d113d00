//! The options with which `run` also runs the tile's Verilog.

use super::failure::Failure;
use super::program::Inputs;
use super::terminal::{self, Status};
use bowyer::{Report, Source};
use bowyer_runtime::inspect;
use bowyer_workbench::rtl::{self, Run, Tool};
use clap::{Args, ValueEnum};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

#[derive(Args)]
#[command(next_help_heading = "Running the Verilog")]
pub struct Comparison {
    /// Also run the tile's Verilog, and compare it with the simulator cycle by cycle
    #[arg(long)]
    rtl: bool,
    /// Do that with this tool [default: the quicker for the run's length]
    #[arg(long, value_name = "TOOL", ignore_case = true)]
    rtl_tool: Option<Simulator>,
    /// Do that with this file in place of the generated tile.v
    #[arg(long, value_name = "FILE")]
    rtl_file: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Simulator {
    /// Starts at once
    #[value(alias = "iverilog")]
    Icarus,
    /// Builds the tile once, and then runs much faster
    Verilator,
}

impl Comparison {
    /// `None` unless a comparison is asked for. A missing file or tool is refused before a long search.
    pub fn prepare(
        &self,
        inputs: &mut Inputs,
        interrupt: &Arc<AtomicBool>,
    ) -> Result<Option<rtl::Options<'static>>, Failure> {
        if !self.rtl && self.rtl_tool.is_none() && self.rtl_file.is_none() {
            return Ok(None);
        }
        let tile = self.rtl_file.as_ref().map(Source::read).transpose()?;
        tile.iter().try_for_each(|it| inputs.add(it.path()))?;
        let tool = self.rtl_tool.map(|it| match it {
            Simulator::Icarus => Tool::Icarus,
            Simulator::Verilator => Tool::Verilator,
        });
        Tool::installed(tool)?;
        Ok(Some(rtl::Options {
            tool,
            tile: tile.map(|it| it.text().into()),
            cache: inspect::cache_folder(),
            interrupt: interrupt.clone(),
            ..rtl::Options::default()
        }))
    }
}

/// Compares, and shows the progress on a terminal.
pub fn compare(run: Run, options: rtl::Options) -> Result<Report, Failure> {
    let status = Status::start("choosing a tool");
    let options = rtl::Options {
        grid: inspect::grid(run.program),
        on_progress: Some(&|text| status.say(text)),
        ..options
    };
    let bench = rtl::Bench::new(inspect::target(run.program), run.ending.cycles(), &options)?;
    bench.compare(&run)?;
    status.finish();
    let tool = bench.tool.name();
    let agrees = |_: &_| {
        terminal::tell(format!(
            "note: under {tool}, the Verilog agrees up to this error"
        ))
    };
    let mut report = run.report.inspect_err(agrees)?;
    report.rtl = Some(tool);
    Ok(report)
}
