//! The C library. Its sources are part of the binary; a file is compiled when a program first needs
//! it, and the result is kept in the user's cache folder.

use super::clang::Clang;
use super::headers::HEADERS;
use super::job::{Job, Purpose};
use crate::llvm::{self, Module, ModuleKind};
use bowyer_ir::diagnostics::{Result, Source};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::{env, fs};

const SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sources.rs"));
/// Each exported name in order, with the index of the source that defines it.
const DEFINITIONS: &[(&str, usize)] = include!(concat!(env!("OUT_DIR"), "/definitions.rs"));

pub struct Library<'a> {
    clang: &'a Clang<'a>,
    modules: Vec<Option<Rc<Module>>>,
}

impl<'a> Library<'a> {
    pub fn new(clang: &'a Clang) -> Self {
        Library {
            clang,
            modules: vec![None; SOURCES.len()],
        }
    }

    fn load(&self, (name, text): (&str, &str)) -> Result<Module> {
        let cached = self.cache_file(text)?;
        let ir = match cached.as_deref().and_then(read_cached) {
            Some(ir) => ir,
            None => {
                let job = (&Source::new(name, text), Job::new(Purpose::Library));
                let ir = self.clang.compile(&[job])?.remove(0).ir;
                // Without a cache, compiling is only slower.
                cached.map(|path| write_cached(&path, &ir));
                ir
            }
        };
        Module::new(Source::new(name, ir), ModuleKind::Library)
    }

    /// Named after everything that decides its contents.
    fn cache_file(&self, text: &str) -> Result<Option<PathBuf>> {
        let program = self.clang.program()?;
        let version = fs::metadata(program)
            .ok()
            .map(|file| (file.len(), file.modified().ok()));
        let key = hash((
            text,
            HEADERS,
            self.clang.flags(Purpose::Library),
            program,
            version,
        ));
        Ok(cache_folder().map(|folder| folder.join(format!("{key:016x}.ll"))))
    }
}

/// Where Bowyer keeps what is slow to make.
pub fn cache_folder() -> Option<PathBuf> {
    let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let chosen = chosen.filter(|folder| folder.is_absolute());
    Some(
        chosen
            .or_else(|| Some(env::home_dir()?.join(".cache")))?
            .join("bowyer"),
    )
}

impl llvm::Library for Library<'_> {
    fn module_defining(&mut self, name: &str) -> Result<Option<Rc<Module>>> {
        let Some(index) = source_defining(name) else {
            return Ok(None);
        };
        if self.modules[index].is_none() {
            self.modules[index] = Some(self.load(SOURCES[index])?.into());
        }
        Ok(self.modules[index].clone())
    }

    fn has_loaded(&self, name: &str) -> bool {
        source_defining(name).is_some_and(|index| self.modules[index].is_some())
    }
}

fn source_defining(name: &str) -> Option<usize> {
    let found = DEFINITIONS.binary_search_by_key(&name, |&(defined, _)| defined);
    found.ok().map(|row| DEFINITIONS[row].1)
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The first line is a comment with a hash of the rest, so that a damaged file is made again.
fn checksum(ir: &str) -> String {
    format!("; {:016x}", hash(ir))
}

fn read_cached(path: &Path) -> Option<String> {
    let text = fs::read_to_string(path).ok()?;
    text.split_once('\n')
        .is_some_and(|(first, ir)| first == checksum(ir))
        .then_some(text)
}

/// The file appears whole or not at all, so several compilers may share the cache.
fn write_cached(path: &Path, ir: &str) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    write!(file, "{}\n{ir}", checksum(ir))?;
    file.persist(path)?;
    Ok(())
}
