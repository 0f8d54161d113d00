//! A tile that the search tries, and what became of it.

use crate::space::{Effort, Measure, Space, digest};
use bowyer_model::{Datapath, Target};
use bowyer_specgen::Spec;
use bowyer_specgen::design::TileFile;
use bowyer_specgen::yaml::scalar;
use serde::{Deserialize, Serialize};

const BASE_ORIGIN: &str = "the base";

/// A digest of a tile's datapath. It is stored as text, since many readers of JSON round large numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct TileId(u64);

#[derive(Clone)]
pub struct Candidate {
    pub id: TileId,
    pub name: String,
    pub datapath: Datapath,
    /// The sum of its weights, or in a trial by the measure of area, its area.
    pub cost: f64,
    /// Its parent and the changes made to that, in words.
    pub origin: String,
}

/// A tile with its outcome at each effort that it has had.
pub struct Trial {
    pub tile: Candidate,
    /// Only the measure of area has it.
    pub hardware: Option<Hardware>,
    pub screened: Outcome,
    pub verified: Option<Outcome>,
    pub refined: Option<Outcome>,
    /// For the base and the front: the cycles of each program that is only checked, or its error.
    pub checked: Vec<Result<u64, String>>,
}

/// As the cost model estimates it.
#[derive(Clone, Copy)]
pub struct Hardware {
    pub logic_area: f64,
    pub memory_area: f64,
    pub period_ns: f64,
}

pub type Outcome = Result<Figures, Failure>;

#[derive(Clone)]
pub struct Figures {
    pub by_program: Vec<u64>,
    /// Each program's result, if it has one and was run.
    pub returned: Vec<Option<String>>,
    /// The weighted geometric mean of the cycles.
    pub mean: f64,
    /// Of the largest program.
    pub code_bytes: u64,
    /// The same mean. Only the measure of area has it.
    pub energy_pj: Option<f64>,
    pub effort: Effort,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Failure {
    pub program: usize,
    /// As the compiler or the simulator shows it.
    pub error: String,
}

impl TryFrom<String> for TileId {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u64::from_str_radix(&text, 16).map(TileId)
    }
}

impl From<TileId> for String {
    fn from(TileId(id): TileId) -> String {
        format!("{id:016x}")
    }
}

impl Candidate {
    pub fn new(space: &Space, datapath: Datapath, origin: String) -> Self {
        let id = id_of(&yaml(space, &datapath, "unnamed"));
        Candidate {
            id,
            name: format!("{}-{}", slug(&space.name), suffix(id)),
            cost: space.costs.of(&datapath),
            datapath,
            origin,
        }
    }

    /// By the measure of area a tile is screened with room for any code, and gets its code memory afterwards.
    pub fn base(space: &Space) -> Self {
        let mut datapath = space.base.datapath.clone();
        datapath
            .code_memory
            .take_if(|_| space.measure == Measure::Area);
        Candidate {
            name: space.base.name.to_string(),
            ..Candidate::new(space, datapath, BASE_ORIGIN.into())
        }
    }

    /// From what [`Self::datapath_yaml`] gave, perhaps for another size of local memory.
    pub fn stored(space: &Space, datapath: &str, origin: &str) -> Option<Self> {
        let text = format!(
            "name: stored\nisa: {}\n{datapath}",
            scalar(&space.base.origins.isa)
        );
        let mut datapath = Spec::parse(&text, "the journal")
            .ok()?
            .into_target()
            .datapath;
        datapath.memory = space.base.datapath.memory;
        Some(Candidate::new(space, datapath, origin.into()))
    }

    pub fn with_datapath(&self, space: &Space, datapath: Datapath) -> Self {
        let new = Candidate::new(space, datapath, self.origin.clone());
        match self.origin == BASE_ORIGIN {
            true => Candidate {
                name: self.name.clone(),
                ..new
            },
            false => new,
        }
    }

    pub fn datapath_yaml(&self, space: &Space) -> String {
        without_labels(&self.yaml(space))
    }

    /// Its name is made from its datapath, even if it is the base.
    pub fn renamed(&self, space: &Space) -> Self {
        Candidate::new(space, self.datapath.clone(), String::new())
    }

    pub fn yaml(&self, space: &Space) -> String {
        yaml(space, &self.datapath, &self.name)
    }

    /// Goes through the tile's text, so that what is measured is what the user gets.
    pub fn target(&self, space: &Space) -> Result<Target, bowyer_specgen::Error> {
        Spec::parse(&self.yaml(space), self.file_name()).map(Spec::into_target)
    }

    pub fn file_name(&self) -> String {
        match self.name.ends_with(&suffix(self.id)) && !self.name.contains(is_unsafe) {
            true => format!("{}.yaml", self.name),
            false => format!("{}-{}.yaml", slug(&self.name), suffix(self.id)),
        }
    }

    pub fn links(&self) -> usize {
        let units = self.datapath.units.iter();
        units.map(|unit| unit.neighbours.len()).sum()
    }

    pub fn registers(&self) -> usize {
        let units = self.datapath.units.iter();
        units.map(|unit| usize::from(unit.registers)).sum()
    }
}

impl Trial {
    pub fn new(tile: Candidate, screened: Outcome) -> Self {
        Trial {
            tile,
            hardware: None,
            screened,
            verified: None,
            refined: None,
            checked: Vec::new(),
        }
    }

    /// The better solver's figures, or the counted ones if it has not run. A tile that has failed at
    /// any effort has none.
    pub fn best(&self) -> Result<&Figures, &Failure> {
        let screened = self.screened.as_ref()?;
        let [verified, refined] =
            [&self.verified, &self.refined].map(|it| it.as_ref().map(Result::as_ref).transpose());
        let solved = [refined?, verified?].into_iter().flatten();
        Ok(solved
            .min_by(|a, b| a.mean.total_cmp(&b.mean))
            .unwrap_or(screened))
    }

    /// In nanoseconds, or by weights in cycles.
    pub fn time(&self, figures: &Figures) -> f64 {
        figures.mean * self.hardware.map_or(1.0, |it| it.period_ns)
    }

    /// How far it is beyond the limits on area, energy and code, as a sum of logarithms. It is 0 within them.
    pub fn excess(&self, space: &Space, figures: &Figures) -> f64 {
        let limits = &space.limits.physical;
        let pairs = [
            (Some(self.tile.cost), limits.area),
            (figures.energy_pj, limits.energy),
            (
                Some(figures.code_bytes as f64),
                limits.code_bytes.or(limits.code_memory).map(f64::from),
            ),
        ];
        let over = pairs
            .into_iter()
            .filter_map(|(figure, limit)| Some(libm::log(figure? / limit?).max(0.0)));
        over.sum()
    }
}

impl Figures {
    /// As `--solver` names it, or `counted` for figures that come from no run.
    pub fn solver(&self) -> &'static str {
        match self.effort {
            Effort::Draft => "counted",
            Effort::Fast => "fast",
            Effort::Optimal(_) => "optimal",
        }
    }
}

/// Whether these lines are a tile's text as [`Candidate::yaml`] gave it. Its file has the `stem`, if that
/// is to tell its name.
pub fn is_unedited(space: &Space, stem: Option<&str>, text: &str) -> bool {
    let own = suffix(id_of(text));
    let has_name = |name: &str| {
        let expected = yaml(space, &space.base.datapath, name);
        (expected.lines().filter(is_label)).eq(text.lines().filter(is_label))
    };
    match stem {
        Some(stem) => stem.ends_with(&own) && (has_name(stem) || has_name(&space.base.name)),
        None => has_name(&format!("{}-{own}", slug(&space.name))),
    }
}

fn yaml(space: &Space, datapath: &Datapath, name: &str) -> String {
    let file = TileFile {
        name,
        datapath,
        type_sets: &space.type_sets,
        ..TileFile::of(&space.base)
    };
    file.plain()
}

fn id_of(yaml: &str) -> TileId {
    TileId(digest(&without_labels(yaml)))
}

fn without_labels(yaml: &str) -> String {
    Vec::from_iter(yaml.lines().filter(|line| !is_label(line))).join("\n")
}

/// Whether a line says nothing of the datapath, or differs between machines.
fn is_label(line: &&str) -> bool {
    ["#", "name:", "isa:"].iter().any(|it| line.starts_with(it))
}

fn suffix(TileId(id): TileId) -> String {
    format!("{:08x}", (id ^ id >> 32) as u32)
}

fn is_unsafe(c: char) -> bool {
    !c.is_ascii_alphanumeric() && c != '-'
}

/// A name that is safe for a file and in a command.
fn slug(name: &str) -> String {
    const LONGEST: usize = 40;
    let words = name.split(|c: char| !c.is_ascii_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let mut slug = words.join("-").to_ascii_lowercase();
    slug.truncate(LONGEST);
    if slug.is_empty() { "tile".into() } else { slug }
}
