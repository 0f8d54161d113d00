//! What the environment must not change.

use crate::Folder;

#[test]
fn the_sat_solvers_own_variables_do_not_change_the_code() {
    let (folder, line) = (Folder::new(), "compile sum.kc -O0");
    let mut command = folder.command(line);
    command.envs([
        ("CADICAL_REVERSE", "1"),
        ("CADICAL_FORCEPHASE", "1"),
        ("CADICAL_SCORE", "0"),
        ("CADICAL_CHECK", "1"),
        ("CADICAL_LIDRUP_TRACE", "proof"),
    ]);
    let listing = command.output().unwrap().stdout;
    assert_eq!(String::from_utf8_lossy(&listing), folder.expect(0, line).0);
    assert!(!folder.path("proof").exists());
}
