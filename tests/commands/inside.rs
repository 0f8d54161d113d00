//! The options that show what the compiler does.

use super::Folder;

#[test]
fn a_dump_shows_the_named_pass_only() {
    let folder = Folder::new();
    let (_, dump) = folder.expect(0, "compile sum.kc --solver fast --dump-after rotate");
    assert!(dump.starts_with("; after rotate\nfunction @sum("), "{dump}");
    assert_eq!(dump.matches("; after ").count(), 1, "{dump}");
    let (_, all) = folder.expect(0, "compile sum.kc --solver fast --dump-after all");
    assert!(
        all.contains("; after rotate") && all.contains("; after counters"),
        "{all}"
    );
    let (_, error) = folder.expect(1, "compile sum.kc --dump-after rotation");
    assert!(
        error.contains("no pass is called `rotation`") && error.contains("rotate, "),
        "{error}"
    );
}

#[test]
fn the_log_and_the_times_appear_only_when_asked_for() {
    let folder = Folder::new();
    let errors = |options| {
        folder
            .expect(0, &format!("compile sum.kc --solver fast {options}"))
            .1
    };
    assert_eq!(errors("").lines().count(), 1);
    assert!(errors("--log bowyer_opt=debug").contains("pass=\"rotate\" function=\"sum\""));
    let times = errors("--time-stages");
    let timed = times.lines().filter(|line| line.ends_with(" ms"));
    let stages: Vec<_> = timed.filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(
        stages,
        ["read", "optimise", "lower", "schedule", "link", "check"]
    );
}
