//! The two languages that clang compiles, and what to tell a user who leaves our subset of them.

use bowyer_ir::diagnostics::{Error, Source};

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    C,
    Cpp,
}

/// One standard for every clang, and as lenient as g++ is by default. The debugging option names
/// inlined functions with their classes. An endless loop, as firmware ends in, is kept.
const CPP: &str = "-xc++ -std=gnu++20 -fno-exceptions -fno-rtti -fno-threadsafe-statics -fsized-deallocation \
    -fdebug-info-for-profiling -Wno-deprecated -Wno-error=register -Wno-error=c++11-narrowing \
    -Wno-error=dynamic-exception-spec -fno-finite-loops";

const NO_EXCEPTIONS: &str = "C++ for a tile has no exceptions: return an error, or call `abort`";
const NO_RTTI: &str = "C++ for a tile has no run-time type information: use a virtual function";

/// Words in clang's errors, each with the advice that goes with it.
const ADVICE: [(&str, &str); 7] = [
    ("with exceptions disabled", NO_EXCEPTIONS),
    ("'exception' file not found", NO_EXCEPTIONS),
    ("'stdexcept' file not found", NO_EXCEPTIONS),
    ("requires -frtti", NO_RTTI),
    ("before using the 'typeid' operator", NO_RTTI),
    ("'typeinfo' file not found", NO_RTTI),
    (
        "__bf16 is not supported on this target",
        "`__bf16` needs clang 17 or later; BOWYER_CLANG chooses the one to use",
    ),
];

impl Language {
    pub fn of(source: &Source) -> Option<Self> {
        match &*source.extension() {
            "c" => Some(Language::C),
            "cpp" | "cc" | "cxx" | "c++" => Some(Language::Cpp),
            _ => None,
        }
    }

    /// The option that overrides the language, for text that is preprocessed already.
    pub fn preprocessed(self) -> &'static str {
        match self {
            Language::C => "-xcpp-output",
            Language::Cpp => "-xc++-cpp-output",
        }
    }

    pub fn flags(self) -> impl Iterator<Item = &'static str> {
        let flags = if self == Language::C { "-xc" } else { CPP };
        flags.split_whitespace()
    }
}

/// The error for a file that clang refused. `headers` are the paths of the library's headers.
pub fn refusal<'h>(source: &Source, said: String, headers: impl Iterator<Item = &'h str>) -> Error {
    let mut error = Error::new(format!("clang cannot compile {}", source.path().display()));
    let is_cpp = Language::of(source) == Some(Language::Cpp);
    let missing = said.split_once("' file not found");
    let missing = missing.and_then(|(before, _)| before.rsplit('\'').next());
    if let Some(name) = missing.filter(|name| is_cpp && !name.contains(['.', '/'])) {
        let own = headers.filter_map(|path| path.strip_prefix("c++/"));
        let own = own.filter(|name| !name.starts_with('c') && !name.ends_with(".h"));
        error = error.note(format!(
            "Bowyer's C++ library has no <{name}>; it has C's headers, such as <cstdio>, and <{}>",
            Vec::from_iter(own).join(">, <")
        ));
    }
    if let Some((_, advice)) = ADVICE.iter().find(|(words, _)| said.contains(words)) {
        error = error.help(*advice);
    }
    error.quoting(said)
}
