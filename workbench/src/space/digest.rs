//! Digests that journals store. They must be the same on every machine and in every version.

use std::fs::File;
use std::hash::Hasher;
use std::io;

pub fn digest(text: &str) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(text.as_bytes());
    hasher.finish()
}

/// A digest of the running program. It is large, so this takes a quicker hash.
pub fn executable_digest() -> io::Result<String> {
    let mut hasher = blake3::Hasher::new();
    hasher.update_reader(File::open(std::env::current_exe()?)?)?;
    Ok(hasher.finalize().to_string())
}
