//! What the tests of the page share.

use crate::browser::Browser;
use crate::common;
use std::fs;
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use tempfile::TempDir;

/// A folder for a test's files, and a browser to open its pages in.
pub struct Fixture {
    pub folder: TempDir,
    browser: Browser,
    _turn: MutexGuard<'static, ()>,
}

impl Fixture {
    /// Without Chromium the test is skipped, but not in CI.
    pub fn new() -> Option<Fixture> {
        /// One browser at a time keeps memory small on a machine of many cores.
        static TURN: Mutex<()> = Mutex::new(());
        if !common::available("chromium", &["--version"]) {
            return None;
        }
        Some(Fixture {
            _turn: TURN.lock().unwrap_or_else(PoisonError::into_inner),
            folder: tempfile::tempdir().unwrap(),
            browser: Browser::start(),
        })
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.folder.path().join(name), text).unwrap();
    }

    /// Runs a command that must exit with `status`, and returns its standard output.
    pub fn bowyer(&self, status: i32, line: &str) -> Vec<u8> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_bowyer"));
        command.args(line.split(' ')).current_dir(&self.folder);
        let output = command.output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(status), "{line}: {errors}");
        output.stdout
    }

    pub fn view(&mut self, status: i32, line: &str) -> &mut Browser {
        self.bowyer(status, &format!("view --solver fast -o page.html {line}"));
        self.browser.open(&self.folder.path().join("page.html"));
        &mut self.browser
    }
}

/// Goes to the first match, and gives the focus back to the grid.
pub fn find(page: &mut Browser, text: &str) {
    page.press("/");
    page.type_text(text);
    page.press("Enter");
    page.press("Escape");
}

/// Opens each tab in turn, and returns all that they say.
pub fn all_panels(page: &mut Browser) -> String {
    for tab in page.texts("#tabs button") {
        page.click(&format!("#tab-{tab}"));
    }
    page.text("#panels")
}

/// The first number in a text, without its commas.
pub fn number(text: &str) -> u64 {
    let digits = text.replace(',', "");
    let mut numbers = digits.split(|it: char| !it.is_ascii_digit());
    numbers.find_map(|it| it.parse().ok()).expect(text)
}
