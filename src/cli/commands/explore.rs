//! `explore`.

use crate::cli::failure::Failure;
use crate::cli::outputs::{self, Output};
use crate::cli::{cost, files, synthesis, terminal};
use bowyer_runtime::inspect;
use bowyer_workbench::explore::{self, Part, Progress, Request, Shard};
use bowyer_workbench::rtl::{self, Tool};
use bowyer_workbench::space::{self, Space};
use bowyer_workbench::synth::{Flow, Library};
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

#[derive(Args)]
pub struct Explore {
    /// The programs, and the tiles to look among
    #[arg(value_name = "SPACE.yaml")]
    space: PathBuf,
    /// The folder for the results; if it has a journal, the search resumes
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Let the tiles have the operations of this instruction set too, as from `discover`
    #[arg(long, value_name = "ISA.yaml")]
    isa: Option<PathBuf>,
    /// Estimate area, period and energy with this model, from `synth --fit` [default: one fitted to osu018]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// Synthesise the base and the front, or only its COUNT tiles with the least area times run time
    #[arg(long, value_name = "COUNT", num_args = 0..=1, require_equals = true, conflicts_with = "shard")]
    synth: Option<Option<usize>>,
    /// Do that with this library of cells [default: that of Debian's qflow-tech-osu018]
    #[arg(long, value_name = "FILE", requires = "synth")]
    liberty: Option<PathBuf>,
    /// Run the programs on the Verilog of the front, or of as many tiles, and compare with the simulator
    #[arg(long, value_name = "COUNT", num_args = 0..=1, require_equals = true, conflicts_with = "shard")]
    rtl: Option<Option<usize>>,
    /// How many programs to compile at once [default: one for each core]
    #[arg(short, long, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Screen only part I of N, counted from 1, for a later `--merge`
    #[arg(long, value_name = "I/N", value_parser = shard, conflicts_with = "merge")]
    shard: Option<Shard>,
    /// Finish what shards have screened, in the output folder and in these
    #[arg(long, value_name = "DIR", num_args = 0..)]
    merge: Option<Vec<PathBuf>>,
}

pub fn explore(job: &Explore) -> Result<(), Failure> {
    let model = cost::model(job.model.as_deref())?;
    let mut space = Space::load(&job.space, bowyer::targets(), job.isa.as_deref())?;
    let part = match (job.shard, &job.merge) {
        (Some(shard), _) if shard.number > space.walks() => {
            terminal::tell(format!(
                "warning: this shard has nothing to do, as the space has {} walks; \
                 raise its `search.walks` to {} to use every shard",
                space.walks(),
                shard.count
            ));
            return Ok(());
        }
        (Some(shard), _) => Part::Shard(shard),
        (None, Some(folders)) => Part::Merge(folders),
        (None, None) => Part::Whole,
    };
    let replaceable = explore::replaceable_files(&job.output, part);
    let outputs = replaceable.iter().map(|path| Output::new(path, "tile"));
    let inputs = space
        .files()
        .into_iter()
        .chain(&job.model)
        .chain(&job.liberty);
    outputs::check(outputs, &Vec::from_iter(inputs))?;
    // A missing tool is refused before a long search.
    let (interrupt, synthesis_log) = (terminal::interrupt(), synthesis::Log::default());
    let library = job
        .synth
        .map(|_| Library::load(job.liberty.as_deref()))
        .transpose()?;
    let show = |event: bowyer_workbench::synth::Event| synthesis_log.show(event);
    let flow = library
        .as_ref()
        .map(|it| Flow::new(it, &interrupt, &show))
        .transpose()?;
    job.rtl.map(|_| Tool::installed(None)).transpose()?;
    let progress_log = ProgressLog::start();
    let request = Request {
        folder: &job.output,
        part,
        model: &model,
        jobs: job.jobs.map(usize::from),
        interrupt: interrupt.clone(),
        on_progress: &|progress| progress_log.show(progress),
    };
    let mut findings = explore::explore(&mut space, &request)?;
    progress_log.bar.finish_and_clear();
    // Whatever the tools make of them, the results so far are written.
    let mut confirm = || {
        if let Some((count, flow)) = job
            .synth
            .zip(flow.as_ref())
            .filter(|_| !findings.is_interrupted())
        {
            let tell = |name: &str| terminal::tell(format_args!("synthesising {name}"));
            findings.synthesise(count.unwrap_or(usize::MAX), flow, &tell)?;
        }
        if let Some(count) = job.rtl.filter(|_| !findings.is_interrupted()) {
            let options = rtl::Options {
                cache: inspect::cache_folder(),
                interrupt: interrupt.clone(),
                ..rtl::Options::default()
            };
            let tell = |name: &str| terminal::tell(format_args!("running the Verilog of {name}"));
            findings.run_verilog(count.unwrap_or(usize::MAX), &options, &tell)?;
        }
        Ok::<_, space::Error>(())
    };
    let confirmed = confirm();
    synthesis_log.finish();
    if job.shard.is_none() {
        let results = findings.prepare_folder(&job.output)?;
        (results.notes.iter()).for_each(|note| terminal::tell(format_args!("note: {note}")));
        for (path, text) in results.files {
            files::write(Some(&path), &text)?;
        }
        files::write(None, &findings.table())?;
    }
    terminal::tell(findings.summary());
    confirmed?;
    let interrupted = findings
        .is_interrupted()
        .then(|| "the search was interrupted; the same command resumes it".into());
    interrupted
        .or(findings.verilog_difference())
        .map_or(Ok(()), |cause| Err(Failure::message(cause)))
}

/// A bar on a terminal. Elsewhere, as in a batch job's log, a line now and then.
struct ProgressLog {
    bar: ProgressBar,
    last_line: Mutex<Instant>,
}

impl ProgressLog {
    fn start() -> Self {
        let template = "{prefix} {bar:24} {percent:>3}% {elapsed}, {eta} left  {wide_msg}";
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let bar = ProgressBar::new(1).with_style(style);
        bar.enable_steady_tick(Duration::from_millis(250));
        ProgressLog {
            bar: bar.with_finish(ProgressFinish::AndClear),
            last_line: Mutex::new(Instant::now()),
        }
    }

    fn show(&self, progress: Progress) {
        match progress {
            Progress::Stage(name, steps) => {
                self.bar.reset();
                self.bar.set_length(steps as u64);
                self.bar.set_prefix(name);
            }
            Progress::Step => self.bar.inc(1),
            Progress::Best(share, figure) => {
                let message = format!("best: {:.1}% of the base's {figure}", 100.0 * share);
                self.bar.set_message(message);
            }
        }
        if self.bar.is_hidden() {
            self.log();
        }
    }

    fn log(&self) {
        const PAUSE: Duration = Duration::from_secs(10);
        let mut last_line = self.last_line.lock().expect("printing does not panic");
        if last_line.elapsed() >= PAUSE {
            *last_line = Instant::now();
            let (stage, best) = (self.bar.prefix(), self.bar.message());
            let (done, all) = (self.bar.position(), self.bar.length().unwrap_or(0));
            terminal::tell(format!("{stage}: {done} of {all} runs  {best}").trim_end());
        }
    }
}

fn shard(text: &str) -> Result<Shard, &'static str> {
    let parse = || {
        let (number, count) = text.split_once('/')?;
        let (number, count) = (number.trim().parse().ok()?, count.trim().parse().ok()?);
        (1..=count)
            .contains(&number)
            .then_some(Shard { number, count })
    };
    parse().ok_or("expected I/N with I from 1 to N, such as 1/4")
}
