//! Runs stock clang, as a program, to turn C and C++ into textual IR.

use super::copy::{COPY, looks_like_option, stored_bytes, write_copy};
use super::headers::{HEADERS, header_folder};
use super::job::{Job, PRINTS, Purpose};
use super::language::{Language, refusal};
use super::locate::find_clang;
use super::marks::{has_keyword, marked_texts, may_need_marks};
use crate::options::Options;
use bowyer_ir::diagnostics::{Error, Result, Source};
use bowyer_model::Target;
use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use tempfile::TempDir;

/// Clang 14 has `_Float16` only together with these instructions, which never reach the IR.
const FLOAT16: &str = "-mavx512fp16 -U__SSE3__ -U__SSSE3__ -U__SSE4_1__ -U__SSE4_2__ -U__AVX__ -U__AVX2__ \
    -U__AVX512F__ -U__AVX512BW__ -U__AVX512DQ__ -U__AVX512VL__ -U__AVX512FP16__ -U__F16C__ -U__FMA__";
/// What a clang says that needs them.
const LACKS_FLOAT16: [&str; 3] = [
    "_Float16 is not supported",
    "invalid suffix 'f16'",
    "invalid suffix 'F16'",
];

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
    scratch: OnceCell<Result<TempDir>>,
}

impl<'a> Clang<'a> {
    pub fn new(triple: String, options: &'a Options, target: &'a Target) -> Self {
        Clang {
            triple,
            options,
            target,
            program: OnceCell::new(),
            scratch: OnceCell::new(),
        }
    }

    pub fn program(&self) -> Result<&PathBuf> {
        self.program
            .get_or_init(find_clang)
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
            let (mut copies, mut rules, mut commands) = (Vec::new(), Vec::new(), Vec::new());
            for &(source, job) in batch {
                let mut plain = self.command(source, job, &mut copies)?;
                let mut marking = self.marking(source, job, &mut copies)?;
                let is_checked =
                    self.options.check_header.is_some() && job.purpose != Purpose::Library;
                let rule = self.scratch()?.join(format!("{}.d", commands.len()));
                if is_checked || marking.is_some() {
                    // The system's headers have nothing to mark.
                    let listing = if is_checked { "-MD" } else { "-MMD" };
                    let check = marking.as_mut().map(|it| &mut it.check);
                    for command in [&mut plain].into_iter().chain(check) {
                        command.args([listing, "-MT", "program"]);
                        command.arg(joined("-MF", &rule));
                    }
                }
                rules.extend(is_checked.then(|| rule.clone()));
                commands.push((plain, marking, rule));
            }
            std::thread::scope(|scope| {
                let threads: Vec<_> = (commands.into_iter().zip(batch))
                    .map(|((mut plain, marking, rule), &(source, _))| {
                        scope.spawn(move || match marking {
                            Some(marking) => marking.run_if_needed(plain, &rule, source),
                            None => run(&mut plain, source),
                        })
                    })
                    .collect();
                for thread in threads {
                    outputs.push(thread.join().expect("running a program does not panic")?);
                }
                Ok(())
            })?;
            for (rule, check) in rules.iter().zip(self.options.check_header.iter().cycle()) {
                let rule = std::fs::read(rule).map_err(no_scratch)?;
                prerequisites(&String::from_utf8_lossy(&rule))
                    .iter()
                    .try_for_each(|path| check(path))?;
            }
        }
        Ok(outputs)
    }

    pub fn flags(&self, purpose: Purpose) -> Vec<String> {
        purpose.flags(&self.triple, self.options.optimise)
    }

    fn scratch(&self) -> Result<&Path> {
        let root =
            (self.scratch).get_or_init(|| TempDir::with_prefix("bowyer").map_err(no_scratch));
        root.as_ref().map(TempDir::path).map_err(Error::clone)
    }

    fn headers(&self, folder: &str) -> Result<PathBuf> {
        header_folder(self.scratch()?, folder, self.target).map_err(no_scratch)
    }

    /// `None` if the job is sure to need no marks.
    fn marking(
        &self,
        source: &Source,
        job: Job,
        copies: &mut Vec<TempDir>,
    ) -> Result<Option<Marking>> {
        if job.purpose != Purpose::Optimised || !may_need_marks(source, self.options) {
            return Ok(None);
        }
        let language = Language::of(source).unwrap_or(Language::C);
        let folder = TempDir::with_prefix("bowyer").map_err(no_scratch)?;
        let file = folder.path().join("marked.i");
        copies.push(folder);
        let mut compile = Command::new(self.program()?);
        compile
            .args(language.flags())
            .args(self.flags(Purpose::Marked));
        compile.arg(language.preprocessed()).arg(&file);
        let mut command = |purpose| self.command(source, Job { purpose, ..job }, copies);
        let mut definitions = self.options.definitions.iter();
        Ok(Some(Marking {
            is_due: has_keyword(source.text()) || definitions.any(|it| has_keyword(it)),
            preprocess: command(Purpose::Preprocessed)?,
            check: command(Purpose::Diagnostics)?,
            compile,
            file,
        }))
    }

    /// The folders in `copies` must last until the command has run.
    fn command(&self, source: &Source, job: Job, copies: &mut Vec<TempDir>) -> Result<Command> {
        let mut command = Command::new(self.program()?);
        let language = Language::of(source).unwrap_or(Language::C);
        command.args(language.flags()).args(self.flags(job.purpose));
        if language == Language::Cpp {
            command.arg("-isystem").arg(self.headers("c++")?);
        }
        command.arg("-isystem").arg(self.headers("include")?);
        for variable in ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"] {
            command.env_remove(variable);
        }
        let mut folder = source.path().parent().unwrap_or(Path::new("")).to_owned();
        if job.purpose == Purpose::Library {
            folder = self.headers("src")?;
        } else {
            // Joined to their options, so that no name is taken for an option itself.
            for include in self.options.include_folders {
                command.arg(joined("-I", &Path::new(".").join(include)));
            }
            for definition in self.options.definitions {
                command.arg(joined("-D", Path::new(definition)));
            }
        }
        if job.prints.contains(&true) {
            command
                .arg("-include")
                .arg(self.headers("include")?.join("bits/print.h"));
            for (name, _) in PRINTS.iter().zip(job.prints).filter(|(_, wanted)| *wanted) {
                command.arg(format!("-D{name}(x)=__print_by_type(__{name}, x)"));
            }
        }
        let stored = stored_bytes(source).filter(|_| job.purpose != Purpose::Library);
        if stored.is_some() && job.keep.is_none() && !looks_like_option(source.path()) {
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
}

/// The runs of clang for a source that may need [marks](super::marks).
struct Marking {
    /// Whether the source or the command line has a keyword. Otherwise only a header can.
    is_due: bool,
    preprocess: Command,
    /// The user sees the diagnostics of the original text.
    check: Command,
    compile: Command,
    /// What `compile` reads.
    file: PathBuf,
}

impl Marking {
    /// Starting clang takes longer than compiling most files, so `plain` goes first unless marks are
    /// likely. It lists its headers in the file `rule`.
    fn run_if_needed(self, mut plain: Command, rule: &Path, source: &Source) -> Result<Output> {
        if self.is_due {
            return self
                .run(source)?
                .map_or_else(|| run(&mut plain, source), Ok);
        }
        let output = run(&mut plain, source)?;
        let text = |path: &Path| {
            let bytes = std::fs::read(path.is_file().then_some(path)?).ok()?;
            Some(String::from_utf8_lossy(&bytes).into_owned())
        };
        let is_plain = |path: &PathBuf| text(path).is_some_and(|it| !has_keyword(&it));
        match text(rule).is_some_and(|it| prerequisites(&it).iter().all(is_plain)) {
            true => Ok(output),
            false => Ok(self.run(source)?.unwrap_or(output)),
        }
    }

    /// `None` if the source is to be compiled as it is.
    fn run(mut self, source: &Source) -> Result<Option<Output>> {
        let preprocessed = self.preprocess.stdin(Stdio::null()).output().ok();
        let preprocessed = preprocessed.filter(|it| it.status.success());
        let is_cpp = Language::of(source) == Some(Language::Cpp);
        let texts = preprocessed.map_or(Vec::new(), |it| marked_texts(&it.stdout, is_cpp));
        if texts.is_empty() {
            return Ok(None);
        }
        let warnings = run(&mut self.check, source)?.warnings;
        for text in texts {
            std::fs::write(&self.file, text).map_err(no_scratch)?;
            if let Ok(output) = run(&mut self.compile, source) {
                return Ok(Some(Output { warnings, ..output }));
            }
        }
        Ok(None)
    }
}

fn joined(option: &str, value: &Path) -> std::ffi::OsString {
    [option.as_ref(), value.as_os_str()].into_iter().collect()
}

fn no_scratch(cause: std::io::Error) -> Error {
    Error::new(format!("cannot write the files that clang needs: {cause}"))
        .help("set TMPDIR to a writable folder")
}

fn run(command: &mut Command, source: &Source) -> Result<Output> {
    let mut outcome = execute(command)?;
    if let Err(said) = &outcome
        && LACKS_FLOAT16.iter().any(|words| said.contains(words))
    {
        outcome = execute(command.args(FLOAT16.split_whitespace()))?;
    }
    outcome.map_err(|said| refusal(source, said, HEADERS.iter().map(|it| it.0)))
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

/// The files that a rule for Make lists. Clang writes a space in a path as `\ `,
/// `#` as `\#` and `$` as `$$`.
pub fn prerequisites(rule: &str) -> Vec<PathBuf> {
    // No path holds a zero byte, so one can stand for an escaped space.
    let rule = rule.replace("\\ ", "\0");
    let words = rule.split([' ', '\r', '\n']).skip(1);
    let unescape = |word: &str| word.replace('\0', " ").replace("\\#", "#");
    (words.filter(|word| !["", "\\"].contains(word)))
        .map(|word| unescape(word).replace("$$", "$").into())
        .collect()
}
