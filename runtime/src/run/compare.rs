//! `run --verify`: the simulated run beside the interpreter's run of the program as it was read.

use bowyer_ir::diagnostics::Error;
use bowyer_ir::input::Outputs;
use bowyer_ir::{Element, Number, Parameter, Scalar};
use std::io::{self, Write};
use std::ops::Range;

/// How much of the output is kept to be compared. Of the rest, only the length is.
const KEPT: usize = 64 << 20;

/// What can be seen of a run.
pub struct Observed {
    pub output: Recording,
    /// A digest of what went to standard error and to files.
    pub written: u64,
    /// An `Err` is the cause of the fault.
    pub ending: Result<Ending, String>,
}

/// What a run that has finished leaves, less what may rightly differ between two.
pub struct Ending {
    result: String,
    /// For each argument, its elements' type and its bytes.
    arrays: Vec<(Element, Vec<u8>)>,
}

impl Ending {
    /// `arrays` is where array arguments lie. Other objects move when a program is optimised, so an
    /// address of one is not compared.
    pub fn new(outputs: Outputs, parameters: &[Parameter], arrays: Range<u32>) -> Self {
        let show = |typed: (Scalar, Number)| match typed {
            (Scalar::Address, Number::Integer(at @ 1..)) if !arrays.contains(&(at as u32)) => {
                "an address".into()
            }
            (_, number) => number.to_string(),
        };
        // The optimiser may find that a program without a result never calls `exit`.
        let (ty, bytes) = outputs.result.unwrap_or((Element::INT, vec![0; 4]));
        let element = |parameter: &Parameter| match parameter {
            Parameter::Pointer { element, .. } => element.clone(),
            _ => Element::INT,
        };
        Ending {
            result: Vec::from_iter(ty.read(&bytes).map(show)).join(", "),
            arrays: parameters.iter().map(element).zip(outputs.arrays).collect(),
        }
    }

    /// The first number of an array that differs: where it is, and what each run leaves there.
    fn array_difference(&self, other: &Ending) -> Option<(String, String, String)> {
        let mut pairs = (1..).zip(self.arrays.iter().zip(&other.arrays));
        pairs.find_map(|(position, ((ty, ours), (_, theirs)))| {
            let mut numbers =
                (ours != theirs).then(|| ty.read(ours).zip(ty.read(theirs)).enumerate())?;
            // As text, all NaNs are alike, and the two zeros are not.
            let (index, (a, b)) = numbers.find(|(_, (a, b))| a.1.to_string() != b.1.to_string())?;
            let what = format!("element {} of argument {position}", index / ty.width());
            Some((
                what,
                format!("leaves {} there", a.1),
                format!("leaves {}", b.1),
            ))
        })
    }
}

#[derive(Default)]
pub struct Recording {
    start: Vec<u8>,
    length: u64,
}

/// The first difference, in the order that it would be seen.
pub fn difference(simulated: &Observed, interpreted: &Observed) -> Option<Error> {
    let (ours, theirs) = (&simulated.output, &interpreted.output);
    let shared = ours
        .start
        .iter()
        .zip(&theirs.start)
        .take_while(|(a, b)| a == b)
        .count();
    let conflicts = shared < ours.start.len().min(theirs.start.len());
    let (what, ours, theirs) = match (&simulated.ending, &interpreted.ending) {
        // The two stacks differ in size, so they overflow at different depths.
        (Err(a), Err(b)) if !conflicts && a == "stack overflow" && b.starts_with(a) => return None,
        (a, b) if !conflicts && (a.is_err() != b.is_err() || ours.length == theirs.length) => {
            // Two faults with no print between them keep no order, so their causes may differ.
            if ending(a) != ending(b) && (a.is_ok() || b.is_ok()) {
                ("how they end".to_owned(), ending(a), ending(b))
            } else if simulated.written != interpreted.written {
                let what = "what they write to standard error or to files";
                (what.to_owned(), ending(a), "writes other bytes".to_owned())
            } else {
                a.as_ref().ok()?.array_difference(b.as_ref().ok()?)?
            }
        }
        _ => {
            let line = ours.start[..shared]
                .iter()
                .filter(|&&byte| byte == b'\n')
                .count()
                + 1;
            (
                format!("line {line} of their output"),
                simulated.around(shared),
                interpreted.around(shared),
            )
        }
    };
    let error = Error::new(format!(
        "the simulator and the interpreter differ in {what}"
    ));
    Some(error.note(format!("the simulated program {ours}\nthe interpreted program {theirs}")).help(
        "unless the program depends on timing, addresses, the stack's size or undefined behaviour, this is a bug in Bowyer",
    ))
}

fn ending(ending: &Result<Ending, String>) -> String {
    match ending {
        Ok(Ending { result, .. }) => format!("returns {result}"),
        Err(cause) => format!("faults: {cause}"),
    }
}

impl Observed {
    /// What the run prints near this byte, and its fault if it gets no further.
    fn around(&self, at: usize) -> String {
        match &self.ending {
            Err(cause) if self.output.length == at as u64 => {
                format!("{}, and faults: {cause}", self.output.around(at))
            }
            _ => self.output.around(at),
        }
    }
}

impl Recording {
    pub fn add(&mut self, bytes: &[u8]) {
        self.start
            .extend(bytes.iter().take(KEPT - self.start.len()));
        self.length += bytes.len() as u64;
    }

    /// The line that holds this byte, or as much of it as is near.
    fn around(&self, at: usize) -> String {
        const NEAR: usize = 40;
        let is_text = |byte: &&u8| **byte != b'\n';
        let before = self.start[..at]
            .iter()
            .rev()
            .take(NEAR)
            .take_while(is_text)
            .count();
        let after = self.start[at..]
            .iter()
            .take(NEAR)
            .take_while(is_text)
            .count();
        match &self.start[at - before..self.start.len().min(at + after + 1)] {
            [] => "prints no more".to_owned(),
            text => format!("prints \"{}\"", text.escape_ascii()),
        }
    }
}

/// Records what passes through to `onward`.
pub struct Recorder<'a> {
    pub recording: &'a mut Recording,
    pub onward: &'a mut dyn Write,
}

impl Write for Recorder<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.onward.write_all(bytes)?;
        self.recording.add(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.onward.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Run<'a> = (&'a str, Result<Option<i32>, &'a str>);

    fn compare(simulated: Run, interpreted: Run) -> String {
        let observe = |(text, ending): Run| Observed {
            output: Recording {
                start: text.into(),
                length: text.len() as u64,
            },
            written: 0,
            ending: ending
                .map(|it| Ending {
                    result: it.unwrap_or(0).to_string(),
                    arrays: Vec::new(),
                })
                .map_err(str::to_owned),
        };
        difference(&observe(simulated), &observe(interpreted))
            .map_or(String::new(), |error| error.to_string())
    }

    #[test]
    fn the_first_difference_is_named() {
        let cases: [(Run, Run, &[&str]); 6] = [
            (
                ("1\n23\n4\n", Ok(Some(1))),
                ("1\n24\n5\n", Ok(Some(2))),
                &["line 2", "prints \"23\\n\"", "prints \"24\\n\""],
            ),
            (
                ("1\n", Ok(None)),
                ("1\n2", Ok(None)),
                &["line 2", "prints no more", "prints \"2\""],
            ),
            (
                ("1\n", Ok(Some(1))),
                ("1\n", Ok(Some(2))),
                &["how they end", "returns 1", "returns 2"],
            ),
            (
                ("", Err("stack overflow")),
                ("1\n", Ok(None)),
                &["faults: stack overflow", "returns 0"],
            ),
            (("1", Err("x")), ("2", Err("x")), &["line 1"]),
            (
                ("1\n", Err("x")),
                ("1\n2\n", Err("x")),
                &["line 2", "prints no more, and faults: x"],
            ),
        ];
        for (simulated, interpreted, parts) in cases {
            let text = compare(simulated, interpreted);
            assert!(parts.iter().all(|part| text.contains(part)), "{text}");
        }
    }

    #[test]
    fn arrays_are_compared_by_their_numbers() {
        let ending = |bytes: &[u8]| Ending {
            result: "0".into(),
            arrays: vec![("{u8,pad}".parse().unwrap(), bytes.to_vec())],
        };
        let ours = ending(&[1, 0, 2, 0]);
        assert_eq!(ours.array_difference(&ending(&[1, 9, 2, 9])), None);
        let (what, _, theirs) = ours.array_difference(&ending(&[1, 0, 3, 0])).unwrap();
        assert_eq!((&*what, &*theirs), ("element 1 of argument 1", "leaves 3"));
    }

    #[test]
    fn runs_that_agree_have_none() {
        assert_eq!(compare(("1\n", Ok(Some(3))), ("1\n", Ok(Some(3)))), "");
        assert_eq!(compare(("1\n", Err("x")), ("1\n", Err("y"))), "");
    }
}
