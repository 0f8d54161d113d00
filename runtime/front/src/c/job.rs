//! What a run of clang is for, and the options that follow from that.

/// The functions that a C program may call without declaring them.
pub const PRINTS: [&str; 2] = ["print", "printLn"];

/// What C means on a tile. The library is ordinary code, of which clang is to assume nothing.
const LANGUAGE: &str = "-S -emit-llvm -o - -nostdlibinc -D__bowyer__ -fwrapv -fsigned-char -ffp-contract=off \
    -fno-strict-aliasing -fno-builtin -fno-pic -fno-stack-protector -fno-asynchronous-unwind-tables \
    -fno-discard-value-names -fdebug-compilation-dir=. -fno-crash-diagnostics -fno-color-diagnostics";
/// Newer versions refuse much older C by default.
const LENIENCE: &str = "-Wno-unknown-warning-option -Wno-unused-command-line-argument -Wno-main-return-type \
    -Wno-error=implicit-function-declaration -Wno-error=implicit-int -Wno-error=int-conversion \
    -Wno-error=incompatible-function-pointer-types -Wno-error=incompatible-pointer-types \
    -Wno-error=return-type -Wno-error=return-mismatch";
/// Floats without excess precision, and no sign of x86 for the preprocessor to act on.
const X86: &str = "-mlong-double-64 -msse2 -mno-mmx -Ui386 -U__i386 -U__i386__ -U__SSE__ -U__SSE2__ \
    -U__SSE_MATH__ -U__SSE2_MATH__";
/// Loops are left for Bowyer to transform.
const OPTIMISE: &str = "-O2 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops";

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Unoptimised,
    Optimised,
    /// Every function, used or not, with its place and its C types.
    Description,
    /// The preprocessed text with its macros' definitions, in place of the IR.
    Preprocessed,
    /// Only the warnings and errors.
    Diagnostics,
    /// As `Optimised`, from preprocessed text.
    Marked,
    Library,
    /// A rule for Make that lists the included files, in place of the IR.
    Headers,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Job<'a> {
    pub purpose: Purpose,
    /// Which of [`PRINTS`] are to be declared.
    pub prints: [bool; 2],
    /// A static or inline function that must come out whole, though nothing calls it.
    pub keep: Option<&'a str>,
}

impl Job<'_> {
    pub fn new(purpose: Purpose) -> Self {
        Job {
            purpose,
            prints: [false; 2],
            keep: None,
        }
    }
}

impl Purpose {
    /// All the options that decide the code, apart from the language. `optimise` says whether the
    /// program is to be optimised, which a header can test.
    pub fn flags(self, triple: &str, optimise: bool) -> Vec<String> {
        let machine = if architecture(triple) == "i386" {
            X86
        } else {
            ""
        };
        let (level, extra) = match self {
            Purpose::Unoptimised => ("-O0", "-gline-tables-only"),
            Purpose::Optimised => (OPTIMISE, "-gline-tables-only"),
            Purpose::Description => ("-O0", "-g -femit-all-decls"),
            Purpose::Preprocessed => (OPTIMISE, "-E -dD"),
            Purpose::Diagnostics => (OPTIMISE, "-fsyntax-only"),
            Purpose::Marked => (OPTIMISE, "-gline-tables-only -undef -w"),
            Purpose::Library => (OPTIMISE, "-w"),
            Purpose::Headers if optimise => (OPTIMISE, "-M -MT program"),
            Purpose::Headers => ("-O0", "-M -MT program"),
        };
        let groups = [LANGUAGE, LENIENCE, machine, level, extra].into_iter();
        let words = groups.flat_map(str::split_whitespace).map(String::from);
        words.chain([format!("--target={triple}")]).collect()
    }
}

pub fn architecture(triple: &str) -> &str {
    match triple.split('-').next().unwrap_or_default() {
        "i486" | "i586" | "i686" => "i386",
        other => other,
    }
}
