//! Measures the noise of `--solver fast`: how often a program runs slower on a strictly richer tile.

use crate::driver::{Case, FAILED, Failure, Tally};
use bowyer_random::tile::{Design, ROOMY, Tile, Unit};
use bowyer_random::{Input, pick};
use bowyer_runtime::{Options, RunOptions, Solver, Source, compile};
use fastrand::Rng;
use std::fs;
use std::path::{Path, PathBuf};

/// The percentage of cycles that a richer tile may lose unnoticed.
const TOLERANCE: u64 = 3;
/// The percentage of pairs that may lose more.
const MOST_LOSERS: u64 = 5;
const LOSS: &str = "the richer tile is slower";

#[derive(Clone)]
pub struct Richer {
    program: PathBuf,
    /// The poorer comes first.
    tiles: [Tile; 2],
    gain: &'static str,
}

/// The seeds take the ten loops and the thesis's ten whole programs in turn.
pub fn cases() -> impl FnMut(u64) -> Richer {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../programs");
    let list = |set| fs::read_dir(root.join(set)).expect("the test programs are there");
    let files = ["loops", "set-a"].into_iter().flat_map(list).flatten();
    let mut programs: Vec<_> = files.map(|it| it.path()).collect();
    programs.retain(|it| it.extension().is_some_and(|it| it == "kc"));
    programs.sort();
    move |seed| {
        let rng = &mut Rng::with_seed(seed);
        let poorer = Tile::random(rng, &ROOMY);
        loop {
            let mut design = poorer.design.clone();
            let gain = enrich(&mut design, rng);
            if let Some(richer) = Tile::valid(design).filter(|it| it.design != poorer.design) {
                return Richer {
                    program: programs[seed as usize % programs.len()].clone(),
                    tiles: [poorer, richer],
                    gain,
                };
            }
        }
    }
}

/// Whether only losses failed, and few enough of them.
pub fn meets_goal(tally: &Tally) -> bool {
    let losers = tally.count(&format!("{FAILED}: {LOSS}"));
    losers == tally.count(FAILED) && 100 * losers <= MOST_LOSERS * tally.count("cases")
}

fn enrich(design: &mut Design, rng: &mut Rng) -> &'static str {
    let gain = pick(rng, &["links", "buses", "registers", "units"]);
    let units = &mut design.units;
    match gain {
        "buses" => design.buses += rng.usize(1..=2),
        "registers" => units.iter_mut().for_each(|it| it.registers *= 2),
        "links" => link(units, 0, pick(rng, &[0.1, 0.3, 1.0]), rng),
        _ => {
            let (known, models) = (units.len(), units.iter().filter(|it| it.kind != "BR"));
            let models: Vec<Unit> = models.cloned().collect();
            units.extend((0..rng.u8(1..=3)).map(|_| models[rng.usize(..models.len())].clone()));
            link(units, known, 0.4, rng);
        }
    }
    gain
}

/// Adds links from the units that are numbered `first` or higher, each with this probability.
fn link(units: &mut [Unit], first: usize, probability: f64, rng: &mut Rng) {
    for source in first..units.len() {
        let has_result = units[source].kind != "BR";
        for reader in units.iter_mut().filter(|_| has_result) {
            if rng.f64() < probability && !reader.neighbours.contains(&source) {
                reader.neighbours.push(source);
            }
        }
    }
}

impl Richer {
    fn read(&self, name: &Path) -> String {
        fs::read_to_string(self.program.with_file_name(name)).expect("a test program can be read")
    }

    fn text(&self) -> String {
        fs::read_to_string(&self.program).expect("a test program can be read")
    }

    /// Those that the program's opening comment gives.
    fn inputs(&self) -> Vec<Input> {
        let text = self.text();
        let words = text
            .split("args:")
            .nth(1)
            .and_then(|it| it.split("*/").next());
        let number = |word: &str| word.parse().expect("an argument is a number");
        let input = |word: &str| match word.strip_prefix('@') {
            Some(file) => Input::Array(
                self.read(file.as_ref())
                    .split_whitespace()
                    .map(number)
                    .collect(),
            ),
            None => Input::Integer(number(word)),
        };
        words
            .unwrap_or_default()
            .split_whitespace()
            .map(input)
            .collect()
    }

    fn cycles(&self, tile: &Tile) -> Result<u64, Failure> {
        let (mut options, source) = (Options::default(), Source::new("program.kc", self.text()));
        options.solver = Solver::Fast;
        let arguments = bowyer_random::arguments(&self.inputs());
        let report = compile(&[source], &tile.target, &options)
            .and_then(|it| it.run(&arguments, &mut std::io::sink(), RunOptions::default()));
        let report = report.map_err(|error| Failure::of("the program", error))?;
        Ok(report.cycles.unwrap_or_default())
    }
}

impl Case for Richer {
    fn check(&self, tally: &mut Tally) -> Result<(), Failure> {
        let (poorer, richer) = (self.cycles(&self.tiles[0])?, self.cycles(&self.tiles[1])?);
        if 100 * richer > (100 + TOLERANCE) * poorer {
            let (name, gain) = (self.program.display(), self.gain);
            let details = format!("{name} takes {poorer} cycles, and {richer} with more {gain}");
            return Err(Failure::new(LOSS, details));
        }
        tally.note("faster on the richer tile", richer < poorer);
        Ok(())
    }

    fn smaller(&self, _: usize) -> impl Iterator<Item = Option<Self>> {
        std::iter::empty()
    }

    fn files(&self) -> Vec<(String, String)> {
        let [poorer, richer] = self.tiles.each_ref().map(|it| it.design.to_string());
        let files = [
            ("poorer.yaml", poorer),
            ("richer.yaml", richer),
            ("program.kc", self.text()),
        ];
        files.map(|(name, text)| (name.into(), text)).into()
    }
}
