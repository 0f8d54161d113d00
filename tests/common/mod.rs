//! What every suite of tests may need.

use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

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

/// The clangs to test with, as values for `BOWYER_CLANG`: the oldest and the newest, and in a
/// thorough run one between. Any that is missing is left out, as [`available`] describes.
#[allow(dead_code, reason = "not every suite compiles C")]
pub fn clangs() -> &'static [&'static str] {
    /// Where `.ci/run` installs the one that Debian lacks.
    const INSTALLED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/clang-23/bin/clang-23");
    static FOUND: LazyLock<Vec<&str>> = LazyLock::new(|| {
        let is_installed = Path::new(INSTALLED).exists();
        let mut clangs = vec![
            "clang-14",
            if is_installed { INSTALLED } else { "clang-23" },
        ];
        clangs.extend(bowyer_random::thorough().then_some("clang-19"));
        clangs.retain(|clang| available(clang, &["--version"]));
        clangs
    });
    &FOUND
}
