//! The files that hold an exploration's measurements.
//!
//! A journal is a header and then a line of JSON for each measurement, and is only ever appended to.
//! A folder has one journal for each shard and each compiler, so no file mixes compilers.

use super::candidate::Candidate;
use super::digest::{digest, executable_digest};
use super::error::Error;
use super::measurements::{Key, Measurements};
use super::request::Part;
use super::space::Space;
use super::workload::Measurement;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

const FORMAT: &str = "bowyer-explore-journal";
const VERSION: u32 = 1;
/// The header's key for the digest of the compiler.
const COMPILER: &str = "Bowyer's version";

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

impl Journal {
    /// Reads every journal of the folder, and locks the one that this part will write.
    pub fn open(space: &Space, folder: &Path, part: Part) -> Result<Self, Error> {
        let header = Header::of(space)?;
        fs::create_dir_all(folder).map_err(|cause| Error::on_file("create", folder, cause))?;
        let mut path = first_journal(folder, part);
        let (mut file, mut text) = lock_and_read(&path)?;
        if Header::read(&text, &path)?.is_some_and(|it| it.compiler() != header.compiler()) {
            path.set_extension(format!("{}.jsonl", header.compiler()));
            (file, text) = lock_and_read(&path)?;
        }
        let mut journal = Journal {
            own: Measurements::default(),
            others: BTreeMap::new(),
            damaged: 0,
            is_empty: lines(&text).next().is_none(),
            header,
            path: path.clone(),
            file,
        };
        journal.load(space, &text, &path)?;
        for other in journals_in(folder)?.iter().filter(|it| **it != path) {
            journal.load(space, &read(other)?, other)?;
        }
        if let Part::Merge(sources) = part {
            for source in sources {
                journal.import(space, source)?;
            }
        }
        // Every exploration measures its base first, so that shows which base it had.
        let base = Candidate::base(space).id;
        let lacks_base = |it: &Measurements| !it.0.is_empty() && !it.has_tried(space, base);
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

    /// Once this returns, the measurement survives a kill.
    pub fn record(&mut self, key: Key, measurement: Measurement) -> Result<(), Error> {
        let record = Record { key, measurement };
        let header = std::mem::take(&mut self.is_empty).then(|| json_line(&self.header));
        let text = header.unwrap_or_default() + &json_line(&record);
        self.own.0.insert(record.key, record.measurement);
        (self.file.write_all(text.as_bytes())).map_err(|it| Error::on_file("write", &self.path, it))
    }

    /// Once this returns, what was recorded survives a power cut.
    pub fn sync(&self) -> Result<(), Error> {
        (self.file.sync_data()).map_err(|cause| Error::on_file("write", &self.path, cause))
    }

    /// Loads another folder's journals. Those with anything new are copied, so that a later run
    /// needs only this folder.
    fn import(&mut self, space: &Space, source: &Path) -> Result<(), Error> {
        let paths = journals_in(source)?;
        if paths.is_empty() {
            return Err(Error::new(format!(
                "there is no journal in {}",
                source.display()
            )));
        }
        for path in paths {
            let text = read(&path)?;
            if self.load(space, &text, &path)? {
                let name = digest(&String::from_utf8_lossy(&text));
                let copy = (self.path).with_file_name(format!("journal-merged-{name:016x}.jsonl"));
                fs::write(&copy, text).map_err(|cause| Error::on_file("write", &copy, cause))?;
            }
        }
        Ok(())
    }

    /// Adds a journal's measurements to those of its compiler. Returns whether any was new.
    fn load(&mut self, space: &Space, text: &[u8], path: &Path) -> Result<bool, Error> {
        let Some(header) = Header::read(text, path)? else {
            return Ok(false);
        };
        let is_own = header.compiler() == self.compiler();
        // The other digests are of what a compiler made of the files, and so differ between two.
        let is_comparable = |what: &str| is_own || space.settings().iter().any(|it| it.0 == what);
        let mut digests = self.header.of.iter().filter(|it| is_comparable(it.0));
        if let Some((what, _)) = digests.find(|(what, own)| header.of.get(*what) != Some(own)) {
            return Err(other_exploration(path, what));
        }
        let known = match is_own {
            true => &mut self.own,
            false => self.others.entry(header.compiler().into()).or_default(),
        };
        let before = known.0.len();
        for line in lines(text).skip(1) {
            match serde_json::from_slice(line) {
                Ok(Record { key, measurement }) => _ = known.0.insert(key, measurement),
                Err(_) => self.damaged += 1,
            }
        }
        Ok(known.0.len() > before)
    }
}

impl Header {
    fn of(space: &Space) -> Result<Self, Error> {
        let settings = space
            .settings()
            .map(|(what, text)| (what.into(), digest(&text)));
        let compiler = (COMPILER.into(), compiler_digest(space)?);
        let digests = (settings.into_iter().chain(space.input_digests())).chain([compiler]);
        Ok(Header {
            format: FORMAT.into(),
            version: VERSION,
            of: (digests.map(|(what, digest)| (what, format!("{digest:016x}")))).collect(),
        })
    }

    /// An empty journal has none.
    fn read(text: &[u8], path: &Path) -> Result<Option<Self>, Error> {
        let Some(line) = lines(text).next() else {
            return Ok(None);
        };
        let header = serde_json::from_slice::<Header>(line).ok();
        let cause = match header.filter(|it| it.format == FORMAT) {
            Some(header) if header.version == VERSION => return Ok(Some(header)),
            Some(Header { version, .. }) => {
                format!(
                    "this journal has version {version}, and this Bowyer reads version {VERSION}"
                )
            }
            None => "this is not the journal of an exploration".into(),
        };
        Err(Error::new(format!("{}:1: {cause}", path.display())))
    }

    fn compiler(&self) -> &str {
        self.of.get(COMPILER).map_or("", String::as_str)
    }
}

/// Identifies all that turns the programs into figures. A version number would not, since builds
/// between two releases share one. The executable holds the C library, the simulator and the SAT
/// solver too, so only clang is outside it.
fn compiler_digest(space: &Space) -> Result<u64, Error> {
    let executable = executable_digest()
        .map_err(|cause| Error::new(format!("cannot read Bowyer's own executable: {cause}")))?;
    let clang = space.programs.iter().find_map(|it| it.clang.as_deref());
    Ok(digest(&(executable + clang.unwrap_or_default())))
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
