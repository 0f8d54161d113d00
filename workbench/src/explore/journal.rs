//! The files that hold an exploration's measurements.
//!
//! A journal is a header and then a line of JSON for each record, and is only ever appended to.
//! A folder has one journal for each shard and each compiler, so no file mixes compilers.

use super::candidate::{Candidate, TileId};
use super::header::Header;
use super::measurements::{Key, Measurement, Measurements, Proposal, Synthesis};
use super::request::{Part, Request};
use crate::space::{Effort, Error, Measure, Space, digest};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

pub struct Journal {
    /// What this compiler has measured.
    pub own: Measurements,
    /// What other compilers have measured, by their digests.
    pub others: BTreeMap<String, Measurements>,
    /// The number of lines that could not be read. What they held is measured again.
    pub damaged: usize,
    header: Header,
    path: PathBuf,
    file: File,
    /// The header is written with the first record, so that a run that measured nothing does not
    /// tie the folder to its space.
    is_empty: bool,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(untagged)]
pub enum Record {
    Run {
        #[serde(flatten)]
        key: Key,
        #[serde(flatten)]
        measurement: Measurement,
    },
    Proposal {
        turn: usize,
        proposal: Proposal,
    },
    Synthesis {
        tile: TileId,
        synthesis: Synthesis,
    },
    Comparison {
        tile: TileId,
        verilog: Result<(), String>,
    },
}

impl Record {
    /// Returns whether it is new.
    fn add_to(self, known: &mut Measurements) -> bool {
        match self {
            Record::Run { key, measurement } => known.runs.insert(key, measurement).is_none(),
            Record::Proposal { turn, proposal } => known.proposals.insert(turn, proposal).is_none(),
            Record::Synthesis { tile, synthesis } => {
                known.syntheses.insert(tile, synthesis).is_none()
            }
            Record::Comparison { tile, verilog } => {
                known.comparisons.insert(tile, verilog).is_none()
            }
        }
    }
}

impl Journal {
    /// Reads every journal of the folder, and locks the one that this part will write.
    pub fn open(space: &Space, request: &Request) -> Result<Self, Error> {
        let (header, folder, part) = (
            Header::of(space, request.model)?,
            request.folder,
            request.part,
        );
        fs::create_dir_all(folder).map_err(|cause| Error::on_file("create", folder, cause))?;
        let mut path = first_journal(folder, part);
        let (mut file, mut text) = lock_and_read(&path)?;
        if header_of(&text, &path)?.is_some_and(|it| it.compiler() != header.compiler()) {
            path.set_extension(format!("{}.jsonl", header.compiler()));
            (file, text) = lock_and_read(&path)?;
        }
        let mut journal = Journal {
            own: Measurements::new(Effort::Draft),
            others: BTreeMap::new(),
            damaged: 0,
            is_empty: lines(&text).next().is_none(),
            header,
            path: path.clone(),
            file,
        };
        journal.load(&text, &path)?;
        for other in journals_in(folder)?.iter().filter(|it| **it != path) {
            journal.load(&read(other)?, other)?;
        }
        if let Part::Merge(sources) = part {
            for source in sources {
                journal.import(source)?;
            }
        }
        // Version 1 has no digest of the base that holds for every compiler, but measures the base first.
        let base = Candidate::base(space).id;
        let lacks_base = |it: &Measurements| {
            it.screening == Effort::Fast && !it.runs.is_empty() && !it.has_tried(space, base)
        };
        if journal.damaged == 0 && journal.others.values().any(lacks_base) {
            return Err(other_exploration(folder, "`base`"));
        }
        // Drops a last line that a kill left unfinished.
        truncate(&path, text.len()).map_err(|cause| Error::on_file("write", &path, cause))?;
        Ok(journal)
    }

    pub fn compiler(&self) -> &str {
        self.header.compiler()
    }

    /// What this or any other compiler proposed at that turn.
    pub fn proposal(&self, turn: usize) -> Option<&Proposal> {
        ([&self.own].into_iter().chain(self.others.values())).find_map(|it| it.proposals.get(&turn))
    }

    /// Keeps it for this process only.
    pub fn note(&mut self, record: Record) {
        record.add_to(&mut self.own);
    }

    /// Once this returns, the record survives a kill.
    pub fn record(&mut self, record: Record) -> Result<(), Error> {
        let header = std::mem::take(&mut self.is_empty).then(|| json_line(&self.header));
        let text = header.unwrap_or_default() + &json_line(&record);
        self.note(record);
        (self.file.write_all(text.as_bytes())).map_err(|it| Error::on_file("write", &self.path, it))
    }

    /// Once this returns, what was recorded survives a power cut.
    pub fn sync(&self) -> Result<(), Error> {
        (self.file.sync_data()).map_err(|cause| Error::on_file("write", &self.path, cause))
    }

    /// Loads another folder's journals. Those with anything new are copied, so that a later run
    /// needs only this folder.
    fn import(&mut self, source: &Path) -> Result<(), Error> {
        let paths = journals_in(source)?;
        if paths.is_empty() {
            return Err(Error::new(format!(
                "there is no journal in {}",
                source.display()
            )));
        }
        for path in paths {
            let text = read(&path)?;
            if self.load(&text, &path)? {
                let name = digest(&String::from_utf8_lossy(&text));
                let copy = (self.path).with_file_name(format!("journal-merged-{name:016x}.jsonl"));
                fs::write(&copy, text).map_err(|cause| Error::on_file("write", &copy, cause))?;
            }
        }
        Ok(())
    }

    /// Adds a journal's measurements to those of its compiler. Returns whether any was new.
    fn load(&mut self, text: &[u8], path: &Path) -> Result<bool, Error> {
        let Some(header) = header_of(text, path)? else {
            return Ok(false);
        };
        if let Some(what) = self.header.change_since(&header) {
            return Err(other_exploration(path, what));
        }
        let screening = if header.version == 1 {
            Effort::Fast
        } else {
            Effort::Draft
        };
        let known = match header.compiler() == self.compiler() {
            true => &mut self.own,
            false => self
                .others
                .entry(header.compiler().into())
                .or_insert_with(|| Measurements::new(screening)),
        };
        let mut has_news = false;
        for line in lines(text).skip(1) {
            match serde_json::from_slice::<Record>(line) {
                Ok(record) => has_news |= record.add_to(known),
                Err(_) => self.damaged += 1,
            }
        }
        Ok(has_news)
    }
}

/// An empty journal has none.
fn header_of(text: &[u8], path: &Path) -> Result<Option<Header>, Error> {
    lines(text)
        .next()
        .map(|line| Header::parse(line, path))
        .transpose()
}

/// The measure of the exploration that these folders hold, if they hold one.
pub fn measure_in(folder: &Path, part: Part) -> Result<Option<Measure>, Error> {
    let sources = if let Part::Merge(sources) = part {
        sources
    } else {
        &[]
    };
    for folder in sources
        .iter()
        .map(PathBuf::as_path)
        .chain([folder])
        .filter(|it| it.is_dir())
    {
        for path in journals_in(folder)? {
            let (mut text, cannot_read) =
                (Vec::new(), |cause| Error::on_file("read", &path, cause));
            let mut file = BufReader::new(File::open(&path).map_err(cannot_read)?);
            while lines(&text).next().is_none()
                && file.read_until(b'\n', &mut text).map_err(cannot_read)? > 0
            {}
            if let Some(header) = text
                .ends_with(b"\n")
                .then(|| header_of(&text, &path))
                .transpose()?
                .flatten()
            {
                return Ok(Some(header.measure));
            }
        }
    }
    Ok(None)
}

fn other_exploration(path: &Path, what: &str) -> Error {
    let path = path.display();
    Error::new(format!(
        "{path} is of another exploration: there is a change in {what}"
    ))
    .help("undo the change to resume, or give `-o` another folder to start afresh")
}

/// The journal of the first compiler to work on this part. A later one adds its digest to the name.
pub fn first_journal(folder: &Path, part: Part) -> PathBuf {
    folder.join(match part {
        Part::Shard(shard) => format!("journal-{}-of-{}.jsonl", shard.number, shard.count),
        Part::Whole | Part::Merge(_) => "journal.jsonl".into(),
    })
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

fn lock_and_read(path: &Path) -> Result<(File, Vec<u8>), Error> {
    let file = (File::options().read(true).append(true).create(true))
        .open(path)
        .map_err(|cause| Error::on_file("write", path, cause))?;
    // Other errors are ignored, since some of a cluster's file systems have no locks.
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        let cause = format!("another exploration is writing {}", path.display());
        return Err(Error::new(cause).help("to share the work, give each its own `--shard`"));
    }
    let text = whole_lines(&file).map_err(|cause| Error::on_file("read", path, cause))?;
    Ok((file, text))
}

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    (File::open(path).and_then(|file| whole_lines(&file)))
        .map_err(|cause| Error::on_file("read", path, cause))
}

/// A last line with no end was cut short by a kill, or is still being written by another shard.
fn whole_lines(mut file: &File) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    file.read_to_end(&mut text)?;
    text.truncate((text.iter().rposition(|&byte| byte == b'\n')).map_or(0, |end| end + 1));
    Ok(text)
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    (text.split(|&byte| byte == b'\n')).filter(|line| !line.trim_ascii().is_empty())
}

fn truncate(path: &Path, length: usize) -> io::Result<()> {
    (File::options().write(true).open(path)?).set_len(length as u64)
}

fn json_line(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("a journal is plain data") + "\n"
}
