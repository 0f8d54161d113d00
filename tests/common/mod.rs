//! What every suite of tests may need.

use std::io::Write;
use std::process::Command;

/// Whether a tool that some tests need is there. Those tests are skipped without it, but not in CI.
pub fn available(tool: &str, arguments: &[&str]) -> bool {
    let found = Command::new(tool)
        .args(arguments)
        .output()
        .is_ok_and(|output| output.status.success());
    if !found {
        assert!(
            std::env::var_os("CI").is_none(),
            "CI needs `{tool} {}`",
            arguments.join(" ")
        );
        // Written directly, since the test runner hides what `eprintln!` writes.
        let notice = format!(
            "skipped: what needs `{tool} {}`
",
            arguments.join(" ")
        );
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
    }
    found
}
