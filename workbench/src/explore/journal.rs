//! The measurements so far: a header, then a line of JSON for each, only ever appended.

use super::space::Space;
use super::workload::{Engine, Measurement};
use super::{Error, Part};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

const FORMAT: &str = "bowyer-explore-journal";
const VERSION: u32 = 1;

pub struct Journal {
    path: PathBuf,
    file: File,
    /// The header, until the first record takes it along: a run that measured nothing binds nobody.
    unwritten: Option<String>,
    known: HashMap<Key, Measurement>,
    /// Whole lines that could not be read. What they held is measured again.
    pub damaged: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct Key {
    /// The tile's digest, as text, since many readers of JSON round large numbers.
    tile: String,
    program: usize,
    solver: Engine,
}

#[derive(Deserialize, Serialize)]
struct Header {
    format: String,
    version: u32,
    /// A digest of each thing that the measurements or the search depend on.
    #[serde(default)]
    of: BTreeMap<String, String>,
}

#[derive(Deserialize, Serialize)]
struct Record {
    #[serde(flatten)]
    key: Key,
    #[serde(flatten)]
    measurement: Measurement,
}

impl Key {
    pub fn new(tile: u64, program: usize, solver: Engine) -> Self {
        Key {
            tile: format!("{tile:016x}"),
            program,
            solver,
        }
    }
}

impl Journal {
    /// Locks this part's own journal, and reads every journal of the folder.
    pub fn open(space: &Space, folder: &Path, part: Part) -> Result<Self, Error> {
        let path = folder.join(match part {
            Part::Shard(shard) => format!("journal-{}-of-{}.jsonl", shard.number, shard.count),
            Part::Whole | Part::Merge(_) => "journal.jsonl".into(),
        });
        let header = Header::of(space);
        fs::create_dir_all(folder).map_err(|cause| Error::on_file("create", folder, cause))?;
        let mut journal = Journal {
            file: lock(&path)?,
            path,
            unwritten: Some(json_line(&header)),
            known: HashMap::new(),
            damaged: 0,
        };
        for path in journals_in(folder)? {
            let records = journal.read(&path, &header)?;
            (journal.known).extend(records.into_iter().map(|it| (it.key, it.measurement)));
        }
        if let Part::Merge(others) = part {
            for other in others {
                journal.import(other, &header)?;
            }
        }
        Ok(journal)
    }

    pub fn get(&self, key: &Key) -> Option<&Measurement> {
        self.known.get(key)
    }

    /// Once this returns, the measurement outlives the process.
    pub fn record(&mut self, key: Key, measurement: Measurement) -> Result<(), Error> {
        if self.known.contains_key(&key) {
            return Ok(());
        }
        let record = Record { key, measurement };
        let text = self.unwritten.take().unwrap_or_default() + &json_line(&record);
        let written = self.file.write_all(text.as_bytes());
        self.known.insert(record.key, record.measurement);
        written.map_err(|cause| Error::on_file("write", &self.path, cause))
    }

    /// Once this returns, what was recorded outlives the machine.
    pub fn sync(&self) -> Result<(), Error> {
        (self.file.sync_data()).map_err(|cause| Error::on_file("write", &self.path, cause))
    }

    fn import(&mut self, folder: &Path, ours: &Header) -> Result<(), Error> {
        let paths = journals_in(folder)?;
        if paths.is_empty() {
            return Err(Error::new(format!(
                "there is no journal in {}",
                folder.display()
            )));
        }
        for path in paths {
            for record in self.read(&path, ours)? {
                self.record(record.key, record.measurement)?;
            }
        }
        Ok(())
    }

    /// A last line with no end was torn by a kill, or is still being written by another shard.
    fn read(&mut self, path: &Path, ours: &Header) -> Result<Vec<Record>, Error> {
        let is_own = path == self.path;
        let mut bytes = Vec::new();
        match is_own {
            true => self.file.read_to_end(&mut bytes),
            false => File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)),
        }
        .map_err(|cause| Error::on_file("read", path, cause))?;
        let whole = (bytes.iter().rposition(|&byte| byte == b'\n')).map_or(0, |end| end + 1);
        let text = String::from_utf8_lossy(&bytes[..whole]);
        let mut lines = (text.trim_start_matches('\u{feff}').lines()).filter(|it| !it.is_empty());
        let header = lines.next();
        if let Some(header) = header {
            ours.admit(header, path)?;
        }
        if is_own {
            self.unwritten.take_if(|_| header.is_some());
            if whole < bytes.len() {
                cut(path, whole).map_err(|cause| Error::on_file("write", path, cause))?;
            }
        }
        let records = lines.filter_map(|line| {
            let record = serde_json::from_str(line).ok();
            self.damaged += usize::from(record.is_none());
            record
        });
        Ok(records.collect())
    }
}

impl Header {
    fn of(space: &Space) -> Self {
        let digests = space.digests().into_iter();
        Header {
            format: FORMAT.into(),
            version: VERSION,
            of: (digests.map(|(what, digest)| (what, format!("{digest:016x}")))).collect(),
        }
    }

    fn admit(&self, line: &str, path: &Path) -> Result<(), Error> {
        let path = path.display();
        let theirs = serde_json::from_str::<Header>(line).ok();
        let Some(theirs) = theirs.filter(|it| it.format == FORMAT) else {
            return Err(Error::new(format!(
                "{path}:1: this is not the journal of an exploration"
            )));
        };
        if theirs.version != VERSION {
            return Err(Error::new(format!(
                "{path}:1: this journal has version {}, and this Bowyer reads version {VERSION}",
                theirs.version
            )));
        }
        let differs = |(what, digest): &(&String, &String)| theirs.of.get(*what) != Some(digest);
        match self.of.iter().find(differs) {
            None => Ok(()),
            Some((what, _)) => Err(Error::new(format!(
                "{path} is of another exploration: there is a change in {what}"
            ))
            .help("undo the change to resume, or give `-o` another folder to start afresh")),
        }
    }
}

/// In order of name.
pub fn journals_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let list = || -> io::Result<Vec<_>> { fs::read_dir(folder)?.collect() };
    let mut paths = Vec::new();
    for entry in list().map_err(|cause| Error::on_file("read", folder, cause))? {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with("journal") && name.ends_with(".jsonl") {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

fn lock(path: &Path) -> Result<File, Error> {
    let file = (File::options().read(true).append(true).create(true))
        .open(path)
        .map_err(|cause| Error::on_file("write", path, cause))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(Error::new(format!(
            "another exploration is writing {}",
            path.display()
        ))
        .help("to share the work, give each its own `--shard`")),
        // Some of a cluster's file systems have no locks.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
    }
}

fn cut(path: &Path, length: usize) -> io::Result<()> {
    (File::options().write(true).open(path)?).set_len(length as u64)
}

fn json_line(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("a journal is plain data") + "\n"
}
