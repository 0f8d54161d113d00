//! The first line of a journal, which says what its measurements are of.

use super::candidate::Candidate;
use crate::space::{Error, Measure, Space, digest, executable_digest};
use crate::synth::Model;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;

const FORMAT: &str = "bowyer-explore-journal";
const VERSION: u32 = 2;
/// The key for the digest of the compiler.
const COMPILER: &str = "Bowyer's version";

#[derive(Deserialize, Serialize)]
pub struct Header {
    format: String,
    pub version: u32,
    #[serde(default)]
    pub measure: Measure,
    /// A digest of each thing that the measurements or the search depend on.
    #[serde(default)]
    of: BTreeMap<String, String>,
    /// The keys whose digests are of what a compiler made of the files, and so differ between two.
    #[serde(skip)]
    compiled: Vec<String>,
}

impl Header {
    pub fn of(space: &Space, model: &Model) -> Result<Self, Error> {
        let settings = settings(space).map(|(what, text)| (what.into(), digest(&text)));
        let mut compiled = input_digests(space);
        compiled.push((COMPILER.into(), compiler_digest(space, model)?));
        let digests = settings.into_iter().chain(compiled.iter().cloned());
        Ok(Header {
            format: FORMAT.into(),
            version: VERSION,
            measure: space.measure,
            of: (digests.map(|(what, digest)| (what, format!("{digest:016x}")))).collect(),
            compiled: compiled.into_iter().map(|it| it.0).collect(),
        })
    }

    pub fn parse(line: &[u8], path: &Path) -> Result<Self, Error> {
        let header = serde_json::from_slice::<Header>(line).ok();
        let cause = match header.filter(|it| it.format == FORMAT) {
            Some(header) if (1..=VERSION).contains(&header.version) => return Ok(header),
            Some(Header { version, .. }) => {
                format!(
                    "this journal has version {version}, and this Bowyer reads up to version {VERSION}"
                )
            }
            None => "this is not the journal of an exploration".into(),
        };
        Err(Error::new(format!("{}:1: {cause}", path.display())))
    }

    pub fn compiler(&self) -> &str {
        self.of.get(COMPILER).map_or("", String::as_str)
    }

    /// What has changed since a stored journal was begun, if anything that must not.
    pub fn change_since(&self, stored: &Header) -> Option<&str> {
        let is_comparable = |what: &String| match stored.compiler() == self.compiler() {
            true => true,
            false => !self.compiled.contains(what) && stored.of.contains_key(what),
        };
        let mut digests = self.of.iter().filter(|it| is_comparable(it.0));
        digests
            .find(|&(what, own)| stored.of.get(what) != Some(own))
            .map(|it| it.0.as_str())
    }
}

/// The settings that must not change under a journal, each with its name in messages. How far
/// the search goes may change. Stored journals hold digests of these very texts.
fn settings(space: &Space) -> [(&'static str, String); 6] {
    let (costs, limits, search) = (&space.costs, &space.limits, &space.search);
    let shares: Vec<_> = space.programs.iter().map(|it| it.share).collect();
    let mut limits_text = format!(
        "Limits {{ units: {:?}, buses: {:?}, registers: {:?}, neighbours: {}, reach: {}, \
         reads_afar: {:?} }}",
        limits.units,
        limits.buses,
        limits.registers,
        limits.neighbours,
        limits.reach,
        limits.ignores_reach
    );
    let (costs, budgets, options) = match space.measure {
        Measure::Weights => {
            let costs = format!(
                "Costs {{ units: {:?}, bus: {:?}, link: {:?}, register: {:?} }}",
                costs.units, costs.bus, costs.link, costs.register
            );
            (costs, &search.budgets[..], String::new())
        }
        Measure::Area => {
            let it = &limits.physical;
            limits_text += &format!(
                "{:?}",
                (it.area, it.energy, it.code_bytes, it.memory, it.code_memory)
            );
            (
                "area".into(),
                &[][..],
                format!("{:?}", (space.is_general, space.period)),
            )
        }
    };
    [
        ("`costs`", costs),
        ("`limits`", limits_text),
        ("`general` or `period`", options),
        (
            "`base` or `--isa`",
            Candidate::base(space).datapath_yaml(space),
        ),
        ("the programs' number or weights", format!("{shares:?}")),
        (
            "the search's `seed`, `walks` or `budgets`",
            format!("{:?}", (search.seed, search.walks, budgets)),
        ),
    ]
}

/// Digests of the base and the programs, as this compiler has read them.
fn input_digests(space: &Space) -> Vec<(String, u64)> {
    let base = digest(&format!("{:?}", (&space.base.datapath, &space.base.isa)));
    let programs = (space.programs.iter().zip(1..)).map(|(it, number)| {
        (
            format!("the code or arguments of program {number}"),
            it.digest,
        )
    });
    programs.chain([("`base`".into(), base)]).collect()
}

/// Identifies all that turns the programs into figures. A version number would not, since builds
/// between two releases share one. The executable holds the C library, the simulator and the SAT
/// solver too, so only clang and the cost model are outside it.
fn compiler_digest(space: &Space, model: &Model) -> Result<u64, Error> {
    let executable = executable_digest()
        .map_err(|cause| Error::new(format!("cannot read Bowyer's own executable: {cause}")))?;
    let clang = space.programs.iter().find_map(|it| it.clang.as_deref());
    Ok(digest(
        &(executable + clang.unwrap_or_default() + &model.to_json()),
    ))
}
