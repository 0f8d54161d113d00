//! Runs a range of seeds: catches panics and hangs, and shrinks and saves each failure.

use bowyer_random::Features;
use bowyer_random::tile::{ISA_FILE, Tile};
use fastrand::Rng;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{fmt, fs, io, panic, thread};

pub const FAILED: &str = "failed";
const HANG: &str = "a hang";
/// What the main thread of the `bowyer` command usually has.
const STACK_BYTES: usize = 8 << 20;
/// One fault tends to fail many seeds, so a run shrinks only the first few failures of a kind.
const SHRUNK_OF_A_KIND: u64 = 3;
/// Seeds share a tile, since a tile takes longer to load than a small program to compile.
pub const SEEDS_PER_TILE: u64 = 8;

/// The message of the first panic since it was last taken, from any thread.
static PANIC: Mutex<Option<String>> = Mutex::new(None);

pub trait Case: Clone + Send + 'static {
    /// Runs the case, and counts in `tally` what it turned out to exercise.
    fn check(&self, tally: &mut Tally) -> Result<(), Failure>;
    /// Cases that are one step smaller, the largest step first, from the one at `skip` on. `None`
    /// stands for a step that gives no valid case.
    fn smaller(&self, skip: usize) -> impl Iterator<Item = Option<Self>>;
    /// The name and text of each file that reproduces it.
    fn files(&self) -> Vec<(String, String)>;
}

#[derive(Debug)]
pub struct Failure {
    /// Shrinking keeps to failures of one kind.
    pub kind: String,
    pub details: String,
}

#[derive(Debug, Default)]
pub struct Tally(BTreeMap<String, u64>);

pub struct Driver {
    pub out: PathBuf,
    pub timeout: Duration,
    /// How many smaller cases to try for each failure.
    pub attempts: usize,
}

impl Driver {
    /// A hang ends the run, since its thread cannot be stopped.
    pub fn run<C: Case>(&self, seeds: Range<u64>, mut make: impl FnMut(u64) -> C) -> Tally {
        let mut tally = Tally::default();
        for seed in seeds {
            if seed % 500 == 0 {
                eprintln!("at seed {seed}, {} failed", tally.count(FAILED));
            }
            let case = make(seed);
            tally.add("cases", 1);
            let failure = match self.check(&case) {
                Ok(own) => {
                    own.0.iter().for_each(|(what, &n)| tally.add(what, n));
                    continue;
                }
                Err(failure) => failure,
            };
            tally.add(FAILED, 1);
            let label = format!("{FAILED}: {}", failure.kind);
            let is_shrunk = tally.count(&label) < SHRUNK_OF_A_KIND;
            tally.add(&label, 1);
            let (case, failure) = match is_shrunk {
                true => self.shrink(case, failure),
                false => (case, failure),
            };
            let folder = self.out.join(seed.to_string());
            save(&case, &failure, &folder).expect("the folder for failures can be written");
            let note = if is_shrunk { "" } else { " (not shrunk)" };
            println!(
                "seed {seed}: {}; see {}{note}",
                failure.kind,
                folder.display()
            );
            if failure.kind == HANG {
                println!("stopped; resume from seed {}", seed + 1);
                break;
            }
        }
        tally
    }

    fn check(&self, case: &impl Case) -> Result<Tally, Failure> {
        let (case, (sender, receiver)) = (case.clone(), mpsc::channel());
        let work = move || {
            let mut tally = Tally::default();
            _ = sender.send(case.check(&mut tally).map(|()| tally));
        };
        let builder = thread::Builder::new().stack_size(STACK_BYTES);
        builder.spawn(work).expect("a thread can be started");
        match receiver.recv_timeout(self.timeout) {
            Ok(verdict) => verdict,
            Err(RecvTimeoutError::Timeout) => Err(Failure::new(HANG, "")),
            Err(RecvTimeoutError::Disconnected) => {
                let message = PANIC.lock().unwrap().take().unwrap_or_default();
                let place = message.lines().next().unwrap_or("a panic");
                Err(Failure::new(place, &message))
            }
        }
    }

    /// Goes through the smaller cases again and again, keeping each that fails in the same way.
    fn shrink<C: Case>(&self, mut case: C, mut failure: Failure) -> (C, Failure) {
        let (mut attempts, mut position, mut has_shrunk) = (self.attempts, 0, false);
        while attempts > 0 && failure.kind != HANG {
            let next = case.smaller(position).next();
            match next {
                None if has_shrunk => (position, has_shrunk) = (0, false),
                None => break,
                Some(None) => position += 1,
                Some(Some(smaller)) => {
                    attempts -= 1;
                    match self.check(&smaller) {
                        Err(own) if own.kind == failure.kind || own.kind == HANG => {
                            (case, failure, has_shrunk) = (smaller, own, true);
                        }
                        _ => position += 1,
                    }
                }
            }
        }
        (case, failure)
    }
}

/// Keeps the message of a panic for its failure, instead of printing it.
pub fn record_panics() {
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |info| match thread::current().name() {
        Some("main") => print(info),
        _ => _ = PANIC.lock().unwrap().get_or_insert(info.to_string()),
    }));
}

/// The tile of each seed, with the features that `draw` gave it.
pub fn tiles(draw: impl Fn(&mut Rng) -> (Tile, Features)) -> impl FnMut(u64) -> (Tile, Features) {
    let mut last: Option<(u64, (Tile, Features))> = None;
    move |seed| {
        let group = seed / SEEDS_PER_TILE;
        last.take_if(|(own, _)| *own != group);
        let draw = || (group, draw(&mut Rng::with_seed(!group)));
        last.get_or_insert_with(draw).1.clone()
    }
}

/// The name and text of the tile's file, and of its instruction set's if it has one of its own.
pub fn tile_files(tile: &Tile) -> Vec<(String, String)> {
    let isa = tile.design.isa_file().map(|text| (ISA_FILE.into(), text));
    let files = [("tile.yaml".into(), tile.design.to_string())];
    files.into_iter().chain(isa).collect()
}

fn save(case: &impl Case, failure: &Failure, folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    for (name, text) in case.files() {
        fs::write(folder.join(name), text)?;
    }
    let Failure { kind, details } = failure;
    fs::write(folder.join("failure.txt"), format!("{kind}\n{details}\n"))
}

impl Failure {
    pub fn new(kind: &str, details: impl fmt::Display) -> Self {
        Failure {
            kind: kind.into(),
            details: details.to_string(),
        }
    }

    /// Its kind is the error's words, without the numbers and quotations that shrinking changes.
    pub fn of(stage: &str, error: bowyer_runtime::Error) -> Self {
        let unquoted: String = error.message().split('`').step_by(2).collect();
        let words = unquoted.replace(|it: char| it.is_ascii_digit(), "");
        Failure::new(&format!("{stage}: {words}"), error)
    }
}

impl Tally {
    pub fn add(&mut self, what: &str, count: u64) {
        *self.0.entry(what.into()).or_default() += count;
    }

    pub fn note(&mut self, what: &str, is_so: bool) {
        self.add(what, is_so.into());
    }

    pub fn count(&self, what: &str) -> u64 {
        self.0.get(what).copied().unwrap_or(0)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut rows = Vec::from_iter(self.0.iter().filter(|(what, _)| *what != FAILED));
        rows.sort_by_key(|(what, _)| what.starts_with(FAILED));
        for (what, count) in rows {
            writeln!(f, "{count:>8} {what}")?;
        }
        write!(f, "{:>8} {FAILED}", self.count(FAILED))
    }
}
