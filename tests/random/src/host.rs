//! The host's C compiler, as the reference for what a program prints.

use std::fmt::Display;
use std::fs;
use std::process::Command;

const PRELUDE: &str = r#"#include <stdio.h>
#define print(x) printf(_Generic((x) + 0, unsigned: "%u", default: "%d"), (x))
#define printLn(x) (print(x), putchar(10))
"#;

/// They make C mean what it does in Bowyer.
const FLAGS: &str = "-w -fwrapv -fsigned-char -fno-strict-aliasing -ffp-contract=off";

/// What the source's last function prints, given arguments that display as C. Its header must be
/// the last unindented line with a parenthesis.
pub fn output(source: &str, arguments: &[impl Display]) -> Result<String, String> {
    let headers = (source.lines()).filter(|line| line.starts_with(char::is_alphabetic));
    let (start, _) = (headers.rev().find_map(|line| line.split_once('(')))
        .ok_or("the program has no function")?;
    let entry = start.rsplit([' ', '*']).next().unwrap_or(start);
    let arguments: Vec<_> = arguments.iter().map(ToString::to_string).collect();
    let main = format!("int main(void) {{ {entry}({}); }}", arguments.join(", "));

    let folder = tempfile::tempdir().map_err(|cause| cause.to_string())?;
    let [file, executable] = ["native.c", "native"].map(|name| folder.path().join(name));
    fs::write(&file, format!("{PRELUDE}{source}\n{main}\n")).map_err(|cause| cause.to_string())?;
    let mut compiler = Command::new("cc");
    compiler.args(FLAGS.split(' ')).arg(file);
    printed(compiler.arg("-o").arg(&executable))?;
    printed(&mut Command::new(executable))
}

fn printed(command: &mut Command) -> Result<String, String> {
    let output = (command.output()).map_err(|cause| format!("{command:?}: {cause}"))?;
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    match output.status.success() {
        true => Ok(text(&output.stdout)),
        false => Err(format!("{}: {}", output.status, text(&output.stderr))),
    }
}
