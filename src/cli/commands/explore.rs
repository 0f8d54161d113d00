//! `explore`.

use crate::cli::failure::Failure;
use crate::cli::outputs::{self, Output};
use crate::cli::{files, terminal};
use bowyer_workbench::explore::{self, Part, Progress, Request, Shard, Space};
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
    let space = Space::load(&job.space, bowyer::targets())?;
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
    outputs::check(outputs, &space.files())?;
    let progress_log = ProgressLog::start();
    let request = Request {
        folder: &job.output,
        part,
        jobs: job.jobs.map(usize::from),
        interrupt: terminal::interrupt(),
        on_progress: &|progress| progress_log.show(progress),
    };
    let findings = explore::explore(&space, &request)?;
    progress_log.bar.finish_and_clear();
    if job.shard.is_none() {
        let results = findings.prepare_folder(&job.output)?;
        (results.notes.iter()).for_each(|note| terminal::tell(format_args!("note: {note}")));
        for (path, text) in results.files {
            files::write(Some(&path), &text)?;
        }
        files::write(None, &findings.table())?;
    }
    terminal::tell(findings.summary());
    match findings.is_interrupted() {
        true => Err(Failure::message(
            "the search was interrupted; the same command resumes it".into(),
        )),
        false => Ok(()),
    }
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
            Progress::Best(share) => {
                let message = format!("best: {:.1}% of the base's cycles", 100.0 * share);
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

impl From<explore::Error> for Failure {
    fn from(error: explore::Error) -> Self {
        Failure::Input(error.0)
    }
}
