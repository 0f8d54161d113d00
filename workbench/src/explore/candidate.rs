//! A tile that the search tries, and what became of it.

use super::digest::digest;
use super::space::Space;
use bowyer_model::{Datapath, Target};
use bowyer_specgen::Spec;
use bowyer_specgen::design::TileFile;

/// A digest of a tile's datapath.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TileId(pub u64);

#[derive(Clone)]
pub struct Candidate {
    pub id: TileId,
    pub name: String,
    pub datapath: Datapath,
    pub cost: f64,
    /// Its parent and the changes made to that, in words.
    pub origin: String,
}

/// A tile with its outcome under the fast solver, and under the optimal one if it was refined.
pub struct Trial {
    pub tile: Candidate,
    pub screened: Outcome,
    pub refined: Option<Outcome>,
}

pub type Outcome = Result<Cycles, Failure>;

#[derive(Clone)]
pub struct Cycles {
    pub by_program: Vec<u64>,
    /// Each program's result, if it has one.
    pub returned: Vec<Option<String>>,
    /// The weighted geometric mean.
    pub mean: f64,
    /// As `--solver` names it.
    pub solver: &'static str,
}

#[derive(Clone)]
pub struct Failure {
    pub program: usize,
    /// As the compiler or the simulator shows it.
    pub error: String,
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

    pub fn base(space: &Space) -> Self {
        Candidate {
            name: space.base.name.to_string(),
            ..Candidate::new(space, space.base.datapath.clone(), "the base".into())
        }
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
            screened,
            refined: None,
        }
    }

    /// The better solver's figures. A tile on which either failed has none.
    pub fn best(&self) -> Result<&Cycles, &Failure> {
        let screened = self.screened.as_ref()?;
        let refined = self.refined.as_ref().map(Result::as_ref).transpose()?;
        Ok(refined
            .filter(|refined| refined.mean <= screened.mean)
            .unwrap_or(screened))
    }
}

/// Whether these lines are a tile's text as [`Candidate::yaml`] gave it for a file of this name.
pub fn is_unedited(space: &Space, file_name: &str, text: &str) -> bool {
    let Some(stem) = file_name.strip_suffix(".yaml") else {
        return false;
    };
    let has_name = |name| {
        let expected = yaml(space, &space.base.datapath, name);
        (expected.lines().filter(is_label)).eq(text.lines().filter(is_label))
    };
    stem.ends_with(&suffix(id_of(text))) && (has_name(stem) || has_name(&space.base.name))
}

fn yaml(space: &Space, datapath: &Datapath, name: &str) -> String {
    let file = TileFile {
        name,
        datapath,
        ..TileFile::of(&space.base)
    };
    file.plain()
}

fn id_of(yaml: &str) -> TileId {
    let lines: Vec<_> = yaml.lines().filter(|line| !is_label(line)).collect();
    TileId(digest(&lines.join("\n")))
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
