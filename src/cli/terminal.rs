//! What a person at a terminal sees and presses.

use bowyer::Progress;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// Writes a line to standard error. A failure is ignored, since it could not be reported.
pub fn tell(line: impl Display) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

pub fn wants_colour() -> bool {
    io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// A flag that Ctrl-C sets. Pressing it again while the flag is still set ends the process.
pub fn interrupt() -> Arc<AtomicBool> {
    /// One press can send two signals, one to the process and one to its group. Signals this close
    /// together count as one.
    const SAME_PRESS: Duration = Duration::from_millis(500);
    let flag = Arc::new(AtomicBool::new(false));
    let (shared, mut last) = (flag.clone(), None::<Instant>);
    // Without a handler Ctrl-C just ends the process, which is no reason to refuse the job.
    let _ = ctrlc::set_handler(move || {
        let is_repeat = last.is_some_and(|last| last.elapsed() < SAME_PRESS);
        if !is_repeat {
            last = Some(Instant::now());
            if shared.swap(true, Ordering::Relaxed) {
                std::process::exit(130);
            }
        }
    });
    flag
}

/// A live line on some work. It shows only on a terminal, and only once the work is long.
pub struct Status(Option<ProgressBar>);

impl Status {
    pub fn start(message: &'static str) -> Self {
        const DELAY: Duration = Duration::from_millis(300);
        Status(io::stderr().is_terminal().then(|| {
            let style = ProgressStyle::with_template("{spinner} {elapsed} {msg}");
            let bar = ProgressBar::hidden().with_style(style.expect("the template is valid"));
            bar.set_message(message);
            let shown = bar.clone();
            std::thread::spawn(move || {
                std::thread::sleep(DELAY);
                shown.set_draw_target(ProgressDrawTarget::stderr());
                while !shown.is_finished() {
                    shown.tick();
                    std::thread::sleep(Duration::from_millis(100));
                }
            });
            bar
        }))
    }

    pub fn say(&self, message: String) {
        if let Some(bar) = &self.0 {
            bar.set_message(message);
        }
    }

    pub fn finish(&self) {
        if let Some(bar) = &self.0 {
            bar.finish_and_clear();
        }
    }

    /// Shows a search's cost and bound.
    pub fn show(&self, progress: Progress) {
        let rounded = |figure: f64| (figure * 10.0).round() / 10.0;
        let (cost, bound) = (rounded(progress.cost), rounded(progress.lower_bound));
        self.say(format!(
            "cost {cost}, lower bound {bound}; Ctrl-C takes this schedule"
        ));
    }
}

impl Drop for Status {
    fn drop(&mut self) {
        self.finish();
    }
}
