//! Small instruction sets that each write some hardware in another way.

use crate::harness::{Case, ROOT, Run, bowyer, printed};
use std::fs;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// An extension of the stock instruction set, on a small tile.
pub struct Style {
    pub declarations: &'static str,
    pub operations: &'static [&'static str],
    /// Further keys of the branch unit.
    pub branch_unit: &'static str,
}

pub const STOCK: Style = Style {
    declarations: "",
    operations: &[],
    branch_unit: "",
};

impl Style {
    pub fn tile(&self, folder: &TempDir) -> PathBuf {
        let (declarations, operations) = (self.declarations, self.operations.join(", "));
        let isa = format!(
            "name: own\nextends: black-arrow-0.5\n{declarations}\noperations: {{{operations}}}\n"
        );
        let tile = format!(
            "{{name: own, isa: isa.yaml, buses: 2, registers: 6, units: [{{type: BR, neighbours: [1, 2, 3]{}}},
            {{type: MEM, neighbours: [1, 2, 3], latency: 2}}, {{type: ALU, neighbours: [1, 2, 3, 4]}},
            {{type: ALU, neighbours: [1, 2, 3, 4]}}, {{type: SHIFT, neighbours: [1, 2, 3, 4]}}]}}",
            self.branch_unit
        );
        fs::write(folder.path().join("isa.yaml"), isa).unwrap();
        fs::write(folder.path().join("tile.yaml"), tile).unwrap();
        folder.path().join("tile.yaml")
    }

    /// The program must print what it should, and so must its listing when that is run again.
    pub fn run(&self, case: &Case, level: &str) -> Result<Run, String> {
        let folder = TempDir::new().unwrap();
        let (tile, listing) = (self.tile(&folder), folder.path().join("again.s"));
        let run = case.run(&tile, &["--solver", "fast", level])?;
        fs::write(&listing, &run.listing).unwrap();
        let [tile, listing] = [&tile, &listing].map(|it| it.to_str().unwrap());
        let words = ["run", listing, "--target", tile, "--"].into_iter();
        let again = printed(&bowyer(
            words.chain(case.arguments.iter().map(String::as_str)),
        ))?;
        (again == case.expected)
            .then_some(run)
            .ok_or(format!("the listing prints {again}"))
    }

    /// It must also use every operation of the style.
    pub fn run_with_all(&self, case: &Case, level: &str) -> Result<(), String> {
        let run = self.run(case, level)?;
        let mut names = self.operations.iter().filter_map(|it| it.split(':').next());
        match names.find(|name| uses(&run, name) == 0) {
            Some(name) => Err(format!("`{name}` is not used at {level}")),
            None => Ok(()),
        }
    }
}

pub fn case(name: &str) -> Case {
    let path = Path::new(ROOT).join("tests/programs/machine").join(name);
    Case::from_source(&path, &path)
}

pub fn uses(run: &Run, operation: &str) -> usize {
    run.listing
        .split_whitespace()
        .filter(|&word| word == operation)
        .count()
}
