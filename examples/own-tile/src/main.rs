//! Compiles a program for the tile that `build.rs` generated, and runs it.

use bowyer::{Argument, Options, RunOptions, Source};
use std::io::Write;

include!(concat!(env!("OUT_DIR"), "/targets.rs"));

const FACTORIAL: &str = "
void factorial(int n) {
  int product = 1;
  for (; n > 1; n--) product *= n;
  printLn(product);
}";

fn main() -> Result<(), bowyer::Error> {
    let report = factorial(10, &mut std::io::stdout())?;
    println!("{report}");
    Ok(())
}

fn factorial(n: i32, output: &mut dyn Write) -> Result<bowyer::Report, bowyer::Error> {
    let source = Source::new("factorial.kc", FACTORIAL);
    let program = bowyer::compile(&[source], &short_bow::TARGET, &Options::default())?;
    program.run(
        &[Argument::Integer(n.into())],
        output,
        RunOptions::default(),
    )
}

#[test]
fn the_generated_tile_runs_the_program() {
    let mut output = Vec::new();
    factorial(10, &mut output).unwrap();
    assert_eq!(output, b"3628800\n");
}
