//! The log on standard error, and the time that each stage takes.

use super::terminal::tell;
use clap::Args;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tracing::Subscriber;
use tracing::span::Id;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

#[derive(Args)]
pub struct Logging {
    /// Log on standard error: a level such as debug, or CRATE=LEVEL,...
    #[arg(
        long,
        global = true,
        help_heading = "Looking inside",
        value_name = "FILTER"
    )]
    log: Option<Targets>,
    /// Print the time that each stage of the compiler took
    #[arg(long, global = true, help_heading = "Looking inside")]
    time_stages: bool,
}

impl Logging {
    /// Runs a command with the log that was asked for, and then prints the times.
    pub fn around<T>(self, command: impl FnOnce() -> T) -> T {
        let log = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
        let log = self.log.map(|filter| {
            log.with_timer(tracing_subscriber::fmt::time::uptime())
                .with_filter(filter)
        });
        let (times, stages) = (
            StageTimes::default(),
            Targets::new().with_target("stage", LevelFilter::INFO),
        );
        let timer = self.time_stages.then(|| times.clone().with_filter(stages));
        tracing_subscriber::registry().with(log).with(timer).init();
        let result = command();
        for (stage, time) in times.totals().iter() {
            tell(format!("{stage:<10} {:>9.1} ms", time.as_secs_f64() * 1e3));
        }
        result
    }
}

/// The wall time spent in the spans of each name, in the order in which they first ended.
#[derive(Clone, Default)]
struct StageTimes(Arc<Mutex<Vec<(&'static str, Duration)>>>);

impl StageTimes {
    fn totals(&self) -> std::sync::MutexGuard<'_, Vec<(&'static str, Duration)>> {
        self.0
            .lock()
            .expect("no thread panics while it adds a time")
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for StageTimes {
    fn on_enter(&self, id: &Id, context: Context<S>) {
        if let Some(span) = context.span(id) {
            span.extensions_mut().replace(Instant::now());
        }
    }

    fn on_exit(&self, id: &Id, context: Context<S>) {
        let Some(span) = context.span(id) else { return };
        let elapsed = span
            .extensions()
            .get()
            .map_or(Duration::ZERO, Instant::elapsed);
        let mut totals = self.totals();
        match totals.iter_mut().find(|total| total.0 == span.name()) {
            Some(total) => total.1 += elapsed,
            None => totals.push((span.name(), elapsed)),
        }
    }
}
