//! Runs stock clang, as a program, to turn C and C++ into textual IR.

use super::language::{Language, refusal};
use super::{PRINTS, library, tile_header};
use crate::options::Options;
use bowyer_ir::diagnostics::{Error, Result, Source};
use bowyer_model::Target;
use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};
use tempfile::TempDir;

/// Names the program to run instead of the one on the `PATH`.
const VARIABLE: &str = "BOWYER_CLANG";
/// The versions to look for under a name such as `clang-19`, if there is no plain `clang`.
const VERSIONS: std::ops::RangeInclusive<u32> = 14..=23;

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
/// Clang 14 has `_Float16` only together with these instructions, which never reach the IR.
const FLOAT16: &str = "-mavx512fp16 -U__SSE3__ -U__SSSE3__ -U__SSE4_1__ -U__SSE4_2__ -U__AVX__ -U__AVX2__ \
    -U__AVX512F__ -U__AVX512BW__ -U__AVX512DQ__ -U__AVX512VL__ -U__AVX512FP16__ -U__F16C__ -U__FMA__";
/// What a clang says that needs them.
const LACKS_FLOAT16: [&str; 3] = [
    "_Float16 is not supported",
    "invalid suffix 'f16'",
    "invalid suffix 'F16'",
];
/// Loops are left for Bowyer to transform.
const OPTIMISE: &str = "-O2 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops";

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Unoptimised,
    Optimised,
    /// Every function, used or not, with its place and its C types.
    Description,
    /// The functions with the attributes that the source gives them, and no others.
    Attributes,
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

pub struct Output {
    pub ir: String,
    pub warnings: String,
}

/// Nothing is looked for or written until it is needed.
pub struct Clang<'a> {
    triple: String,
    options: &'a Options<'a>,
    target: &'a Target,
    program: OnceCell<Result<PathBuf>>,
    headers: OnceCell<Result<TempDir>>,
}

pub fn architecture(triple: &str) -> &str {
    match triple.split('-').next().unwrap_or_default() {
        "i486" | "i586" | "i686" => "i386",
        other => other,
    }
}

impl<'a> Clang<'a> {
    pub fn new(triple: String, options: &'a Options, target: &'a Target) -> Self {
        Clang {
            triple,
            options,
            target,
            program: OnceCell::new(),
            headers: OnceCell::new(),
        }
    }

    pub fn program(&self) -> Result<&PathBuf> {
        self.program
            .get_or_init(find)
            .as_ref()
            .map_err(Error::clone)
    }

    /// Runs as many jobs at once as there are cores.
    pub fn compile(&self, jobs: &[(&Source, Job)]) -> Result<Vec<Output>> {
        let mut outputs = Vec::new();
        let cores = if jobs.len() > 1 {
            std::thread::available_parallelism().map_or(1, usize::from)
        } else {
            1
        };
        for batch in jobs.chunks(cores) {
            let mut copies = Vec::new();
            let commands = batch
                .iter()
                .map(|&(source, job)| self.command(source, job, &mut copies));
            let commands: Vec<_> = commands.collect::<Result<_>>()?;
            std::thread::scope(|scope| {
                let threads: Vec<_> = (commands.into_iter().zip(batch))
                    .map(|(command, &(source, _))| scope.spawn(move || run(command, source)))
                    .collect();
                for thread in threads {
                    outputs.push(thread.join().expect("running a program does not panic")?);
                }
                Ok(())
            })?;
        }
        Ok(outputs)
    }

    /// All that decides the code, apart from the files.
    pub fn flags(&self, purpose: Purpose) -> Vec<String> {
        let machine = if architecture(&self.triple) == "i386" {
            X86
        } else {
            ""
        };
        let (level, extra) = match purpose {
            Purpose::Unoptimised => ("-O0", "-gline-tables-only"),
            Purpose::Optimised => (OPTIMISE, "-gline-tables-only"),
            Purpose::Description => ("-O0", "-g -femit-all-decls"),
            Purpose::Attributes => (OPTIMISE, "-Xclang -disable-llvm-passes"),
            Purpose::Library => (OPTIMISE, "-w"),
            Purpose::Headers if self.options.optimise => (OPTIMISE, "-M -MT program"),
            Purpose::Headers => ("-O0", "-M -MT program"),
        };
        let words = [LANGUAGE, LENIENCE, machine, level, extra]
            .into_iter()
            .flat_map(str::split_whitespace);
        words
            .map(String::from)
            .chain([format!("--target={}", self.triple)])
            .collect()
    }

    fn command(&self, source: &Source, job: Job, copies: &mut Vec<TempDir>) -> Result<Command> {
        let mut command = Command::new(self.program()?);
        let headers = self
            .headers
            .get_or_init(|| self.write_headers().map_err(no_scratch));
        let headers = headers.as_ref().map_err(Error::clone)?.path();
        let language = Language::of(source).unwrap_or(Language::C);
        command.args(language.flags()).args(self.flags(job.purpose));
        if language == Language::Cpp {
            command.arg("-isystem").arg(headers.join("c++"));
        }
        command.arg("-isystem").arg(headers.join("include"));
        for variable in ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"] {
            command.env_remove(variable);
        }
        let mut folder = source.path().parent().unwrap_or(Path::new("")).to_owned();
        if job.purpose == Purpose::Library {
            folder = headers.join("src");
        } else {
            // Joined to their options, so that no name is taken for an option itself.
            for include in self.options.include_folders {
                command.arg(joined("-I", &Path::new(".").join(include)));
            }
            command.args(
                self.options
                    .definitions
                    .iter()
                    .map(|define| joined("-D", Path::new(define))),
            );
        }
        if job.purpose == Purpose::Optimised && keeps_calls(source) {
            command.arg("-fno-inline-functions");
        }
        if job.prints.contains(&true) {
            command.arg("-include").arg(headers.join("src/print.h"));
            for (name, _) in PRINTS.iter().zip(job.prints).filter(|(_, wanted)| *wanted) {
                command.arg(format!("-D{name}(x)=__print_by_type(__{name}, x)"));
            }
        }
        let stored = stored_bytes(source).filter(|_| job.purpose != Purpose::Library);
        let name = source
            .path()
            .file_name()
            .unwrap_or_default()
            .as_encoded_bytes();
        let is_plain = |name: &[u8]| !name.starts_with(b"-") && !name.starts_with(b"@");
        if stored.is_some()
            && job.keep.is_none()
            && is_plain(name)
            && is_plain(source.path().as_os_str().as_encoded_bytes())
        {
            command.arg(source.path());
        } else {
            let copy = write_copy(source, stored, job.keep).map_err(no_scratch)?;
            command
                .arg("-iquote")
                .arg(Path::new(".").join(folder))
                .arg(copy.path().join(COPY));
            copies.push(copy);
        }
        Ok(command)
    }

    fn write_headers(&self) -> std::io::Result<TempDir> {
        let folder = tempfile::Builder::new().prefix("bowyer").tempdir()?;
        for (name, text) in library::HEADERS {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            fs::write(path, text)?;
        }
        fs::write(
            folder.path().join("include/tile.h"),
            tile_header::generate(self.target),
        )?;
        Ok(folder)
    }
}

/// Whether clang is told not to inline. It would turn `restrict` into metadata, which the reader
/// skips. Clang then marks every function `noinline`.
pub fn keeps_calls(source: &Source) -> bool {
    source.text().contains("restrict")
}

fn joined(option: &str, value: &Path) -> std::ffi::OsString {
    [option.as_ref(), value.as_os_str()].into_iter().collect()
}

fn no_scratch(cause: std::io::Error) -> Error {
    Error::new(format!("cannot write the files that clang needs: {cause}"))
        .help("set TMPDIR to a writable folder")
}

/// The file as it is stored, if that is the source and clang can read it. Its strings then keep
/// their bytes in any encoding.
fn stored_bytes(source: &Source) -> Option<Vec<u8>> {
    let same = source.path().is_file()
        && Source::read(source.path()).is_ok_and(|stored| stored.text() == source.text());
    same.then(|| fs::read(source.path()).ok())?
        .filter(|bytes| !bytes.contains(&0))
}

/// Deep enough that an `#include "../x.h"` finds nothing of anyone else's.
const COPY: &str = "1/2/3/4/copy.c";

fn write_copy(
    source: &Source,
    stored: Option<Vec<u8>>,
    keep: Option<&str>,
) -> std::io::Result<TempDir> {
    // Clang 23 takes no numeric escape here, so every other character stands for itself.
    let name = (source.path().display().to_string())
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('\n', "\\n")
        .replace('\r', "\\r");
    let bytes = stored.as_deref().unwrap_or(source.text().as_bytes());
    let mut text = format!("#line 1 \"{name}\"\n").into_bytes();
    text.extend(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes));
    if let Some(name) = keep {
        let pointer = match Language::of(source) {
            Some(Language::Cpp) => "auto __entry = &",
            _ => "void *__entry = (void *)",
        };
        let name = name.replace("(anonymous namespace)::", "");
        text.extend(format!("\n\n__attribute__((used)) static {pointer}{name};\n").bytes());
    }
    let folder = tempfile::Builder::new().prefix("bowyer").tempdir()?;
    let path = folder.path().join(COPY);
    fs::create_dir_all(path.parent().unwrap_or(&path))?;
    fs::write(path, text)?;
    Ok(folder)
}

fn run(mut command: Command, source: &Source) -> Result<Output> {
    let mut outcome = execute(&mut command)?;
    if let Err(said) = &outcome
        && LACKS_FLOAT16.iter().any(|words| said.contains(words))
    {
        outcome = execute(command.args(FLOAT16.split_whitespace()))?;
    }
    outcome.map_err(|said| refusal(source, said, library::HEADERS.iter().map(|it| it.0)))
}

/// The inner error is what clang said when it refused the file.
fn execute(command: &mut Command) -> Result<std::result::Result<Output, String>> {
    let output = command.stdin(Stdio::null()).output();
    let program = command.get_program().display();
    let output = output.map_err(|cause| Error::new(format!("cannot run {program}: {cause}")))?;
    let [ir, warnings] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ok(match output.status.success() {
        true => Ok(Output { ir, warnings }),
        false if warnings.trim().is_empty() => {
            Err(format!("{program} ended with {}", output.status))
        }
        false => Err(warnings),
    })
}

fn find() -> Result<PathBuf> {
    let folders = env::var_os("PATH").unwrap_or_default();
    let on_path = |name: &Path| {
        let candidates = env::split_paths(&folders).map(|folder| folder.join(name));
        candidates
            .flat_map(|path| [path.with_added_extension(env::consts::EXE_EXTENSION), path])
            .find(|path| path.is_file())
    };
    match env::var_os(VARIABLE)
        .filter(|name| !name.is_empty())
        .map(PathBuf::from)
    {
        Some(name) => {
            let found = if name.components().count() > 1 {
                Some(name.clone()).filter(|path| path.is_file())
            } else {
                on_path(&name)
            };
            found.ok_or_else(|| {
                missing(format!(
                    "{VARIABLE} names {}, which was not found",
                    name.display()
                ))
            })
        }
        None => std::iter::once("clang".to_owned())
            .chain(VERSIONS.rev().map(|version| format!("clang-{version}")))
            .find_map(|name| on_path(name.as_ref()))
            .ok_or_else(|| {
                missing("C and its library are compiled by clang, which was not found".into())
            }),
    }
}

fn missing(message: String) -> Error {
    Error::new(message).help(format!(
        "install clang 14 or later (on Debian or Ubuntu: `sudo apt install clang`), or set {VARIABLE} to its path"
    ))
}
